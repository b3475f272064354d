// Mathematics. Where a DOUBLE has no answer it gives NaN or an infinity, never NULL or an error.
#include "ext/functions/families/arithmetic.h"
#include "ext/functions/families/exact.h"
#include "ext/types/coerce.h"
#include "ext/types/type_name.h"

#include <inttypes.h>
#include <math.h>
#include <sys/random.h>

enum { MAX_DECIMALS = 400 }; // rounding any further to either side gives the same

// ---- Functions of doubles

typedef struct {
    double (*of_one)(double);
    double (*of_two)(double, double);
} Formula;

static bool apply(Call *call) {
    const Formula *formula = call->function->data;
    return call_return_real(call, call->count == 1
                                      ? formula->of_one(call_real(call, 0))
                                      : formula->of_two(call_real(call, 0), call_real(call, 1)));
}

static double cotangent(double x) {
    return 1 / tan(x);
}

static double degrees(double x) {
    return x * (180 / M_PI);
}

static double radians(double x) {
    return x * (M_PI / 180);
}

static double signum(double x) {
    return isnan(x) ? x : (x > 0) - (x < 0);
}

static double logarithm(double base, double x) {
    return log(x) / log(base);
}

// Not log10, from which DataFusion's answer differs in the last digit.
static double common_logarithm(double x) {
    return logarithm(10, x);
}

static double unless_nan(double x, double otherwise) {
    return isnan(x) ? otherwise : x;
}

static bool is_nan(Call *call) {
    return call_return_boolean(call, isnan(call_real(call, 0)));
}

static bool is_zero(Call *call) {
    return call_return_boolean(call, call_real(call, 0) == 0);
}

static bool pi(Call *call) {
    return call_return_real(call, M_PI);
}

static bool euler(Call *call) {
    return call_return_real(call, M_E);
}

static bool random_fraction(Call *call) {
    uint64_t bits = 0;
    if (getentropy(&bits, sizeof bits) != 0)
        return error_set_errno(call->error, "no random numbers");
    return call_return_real(call, (double)(bits >> 11) * 0x1p-53);
}

// ---- Magnitude and rounding

static bool resolve_absolute(Resolution *resolution) {
    const Type *type = resolution->arguments[0].type;
    resolution->result = type;
    return type_is_numeric(type) || type->kind == TYPE_NULL ||
           error_set(resolution->error, "expected a number, not %s", type_name(type).string);
}

static bool sign(Call *call) {
    if (call->result_type->kind == TYPE_DOUBLE)
        return call_return_real(call, signum(call_real(call, 0)));
    Wide number;
    call_exact(call, 0, &number);
    wide_from_integer(&number, number.negative ? -1 : number.size > 0);
    wide_rescale(&number, call->result_type->scale, ROUND_TOWARD_ZERO);
    return call_return_exact(call, &number);
}

static bool absolute(Call *call) {
    return call->result_type->kind == TYPE_DOUBLE ? call_return_real(call, fabs(call_real(call, 0)))
                                                  : exact_absolute(call);
}

static int clamp(int64_t number, int least, int most) {
    return number < least ? least : number > most ? most : (int)number;
}

static int decimals_of(const Call *call) {
    return call->count > 1 ? clamp(call_integer(call, 1), -MAX_DECIMALS, MAX_DECIMALS) : 0;
}

// Each step of arithmetic on a REAL gives a REAL.
static double narrowed(const Call *call, double x) {
    return call->result_type->bits == 32 ? (float)x : x;
}

static bool round_real(Call *call) {
    double x = call_real(call, 0);
    int decimals = decimals_of(call);
    double unit = pow(10, decimals < 0 ? -decimals : decimals);
    if (decimals < 0)
        x = isfinite(unit) ? round(narrowed(call, x / unit)) * unit : x * 0;
    else if (fabs(x * unit) < 0x1p53)
        x = round(narrowed(call, x * unit)) / unit;
    return call_return_real(call, narrowed(call, x));
}

// Cuts the digits that the number prints with: 1.15 times 100 is a little less than 115.
static bool truncate_real(Call *call) {
    double x = call_real(call, 0);
    if (!isfinite(x))
        return call_return_real(call, x);
    Shortest number =
        call->result_type->bits == 32 ? number_shortest_float((float)x) : number_shortest_double(x);
    for (int last = -decimals_of(call); number.digits && number.exponent < last; number.exponent++)
        number.digits /= 10;
    Wide digits;
    wide_from_unsigned(&digits, number.digits);
    x = copysign(wide_to_double(&digits, -number.exponent), x);
    return call_return_real(call, narrowed(call, x));
}

// The result may have one more whole digit.
static bool return_rounded_type(Resolution *resolution, int scale) {
    const Type *type = resolution->arguments[0].type;
    int whole = type->precision - type->scale + 1;
    return resolution_return(resolution,
                             coerce_decimal_result(type, type, whole, scale, resolution->arena));
}

// round() with literal decimals keeps only those.
static bool resolve_rounding(Resolution *resolution) {
    const Argument *decimals = resolution->count > 1 ? &resolution->arguments[1] : NULL;
    int scale = resolution->arguments[0].type->scale;
    Value literal = value_integer(0);
    if (resolution->function->variant == ROUND_HALF_AWAY &&
        (!decimals || (decimals->is_literal && decimals->literal.tag == VALUE_INTEGER &&
                       resolution_literal(resolution, 1, &literal))))
        scale = clamp(literal.integer, 0, scale);
    return return_rounded_type(resolution, scale);
}

static bool resolve_whole(Resolution *resolution) {
    return return_rounded_type(resolution, 0);
}

static bool round_exact(Call *call) {
    int scale = call->types[0]->scale;
    int kept = clamp(decimals_of(call), -MAX_DECIMALS, scale);
    Wide number;
    call_exact(call, 0, &number);
    wide_rescale(&number, kept - scale, (Rounding)call->function->variant);
    wide_rescale(&number, call->result_type->scale - kept, ROUND_TOWARD_ZERO);
    return call_return_exact(call, &number);
}

// ---- Powers of a DECIMAL

// `digits` divided by 10^`scale`.
typedef struct {
    Wide digits;
    int64_t scale;
} Scaled;

// Keeps more digits than any DECIMAL has, and few enough for a Wide to hold the next product.
static void multiply_scaled(Scaled *product, Scaled factor) {
    enum { KEPT_DIGITS = 115, STEP = 2 };
    wide_multiply(&product->digits, &product->digits, &factor.digits);
    product->scale += factor.scale;
    for (; !wide_fits_digits(&product->digits, KEPT_DIGITS); product->scale -= STEP)
        wide_rescale(&product->digits, -STEP, ROUND_TOWARD_ZERO);
}

static bool shift_digits(Wide *number, int64_t digits) {
    return wide_rescale(number, clamp(digits, -MAX_DECIMALS, MAX_DECIMALS), ROUND_TOWARD_ZERO);
}

static bool return_reciprocal(Call *call, Scaled divisor) {
    if (!divisor.digits.size)
        return arithmetic_refuse_zero(call);
    Wide quotient, remainder;
    wide_from_integer(&quotient, 1);
    // One more decimal decides the rounding.
    if (!shift_digits(&quotient, divisor.scale + call->result_type->scale + 1))
        return error_set(call->error, "overflow");
    wide_divide(&quotient, &remainder, &quotient, &divisor.digits);
    wide_rescale(&quotient, -1, ROUND_HALF_AWAY);
    if (quotient.size)
        return call_return_exact(call, &quotient);
    error_format(call->error, "the result is too small for %s",
                 type_name(call->result_type).string);
    return error_hint(call->error, "divide by the positive power, or CAST the base AS DOUBLE");
}

static bool power_exact(Call *call) {
    int64_t exponent = call_integer(call, 1);
    if (exponent < -INT32_MAX || exponent > INT32_MAX)
        return error_set(call->error, "the exponent %" PRId64 " is out of range", exponent);
    Scaled base = {.scale = call->types[0]->scale}, power = {0};
    call_exact(call, 0, &base.digits);
    wide_from_integer(&power.digits, 1);
    for (int64_t rest = exponent < 0 ? -exponent : exponent; rest; rest /= 2) {
        if (rest % 2)
            multiply_scaled(&power, base);
        if (rest > 1)
            multiply_scaled(&base, base);
    }
    if (exponent < 0)
        return return_reciprocal(call, power);
    return shift_digits(&power.digits, call->result_type->scale - power.scale)
               ? call_return_exact(call, &power.digits)
               : error_set(call->error, "overflow");
}

static bool resolve_power(Resolution *resolution) {
    const Type *base = resolution->arguments[0].type;
    return resolution_return(resolution, coerce_decimal_result(base, base, DECIMAL_MAX_PRECISION,
                                                               base->scale, resolution->arena));
}

// ---- Whole numbers

static uint64_t magnitude_of(const Call *call, size_t index) {
    int64_t integer = call_integer(call, index);
    return integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
}

static uint64_t common_divisor(uint64_t a, uint64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

static bool gcd(Call *call) {
    Wide divisor;
    wide_from_unsigned(&divisor, common_divisor(magnitude_of(call, 0), magnitude_of(call, 1)));
    return call_return_exact(call, &divisor);
}

static bool lcm(Call *call) {
    uint64_t a = magnitude_of(call, 0);
    uint64_t b = magnitude_of(call, 1);
    Wide multiple, factor;
    wide_from_unsigned(&multiple, a ? a / common_divisor(a, b) : 0);
    wide_from_unsigned(&factor, b);
    wide_multiply(&multiple, &multiple, &factor);
    return call_return_exact(call, &multiple);
}

static bool factorial(Call *call) {
    int64_t n = call_integer(call, 0);
    int64_t product = 1;
    for (int64_t factor = 2; factor <= n; factor++)
        if (__builtin_mul_overflow(product, factor, &product))
            return error_set(call->error, "overflow: %" PRId64 "! is out of range for BIGINT", n);
    return call_return_integer(call, product);
}

// The start of a declaration whose body is a C function of one double, or of two.
#define OF_ONE(names, function)                                                                    \
    names "(x DOUBLE) -> DOUBLE", apply, .flags = FUNCTION_KEEPS_REAL, .data = &(const Formula) {  \
        .of_one = (function)                                                                       \
    }
#define OF_TWO(signature, function)                                                                \
    signature " -> DOUBLE", apply, .data = &(const Formula) {                                      \
        .of_two = (function)                                                                       \
    }

static const Function functions[] = {
    {"abs(x ANY) -> ANY", absolute, .resolve = resolve_absolute,
     .help = "The magnitude of any number, in its own type.", .example = "abs(-7) => 7"},
    {OF_ONE("signum", signum), .help = "-1, 0 or 1.", .example = "signum(-7) => -1.0"},
    {"floor(x DECIMAL) -> DECIMAL", round_exact, .variant = ROUND_FLOOR, .resolve = resolve_whole,
     .dialect = DIALECT_FLINK, .help = "Rounds down, and leaves no decimals.",
     .example = "floor(-2.5) => -3"},
    {"ceil(x DECIMAL) -> DECIMAL", round_exact, .variant = ROUND_CEILING, .resolve = resolve_whole,
     .dialect = DIALECT_FLINK, .help = "Rounds up, and leaves no decimals.",
     .example = "ceil(-2.5) => -2"},
    {"floor ceil(x BIGINT) -> BIGINT", round_exact, .dialect = DIALECT_FLINK,
     .help = "Returns an integer unchanged.", .example = "floor(7) => 7"},
    {"round(x BIGINT, decimals BIGINT?) -> BIGINT", round_exact, .variant = ROUND_HALF_AWAY,
     .dialect = DIALECT_FLINK, .help = "Rounds half away from zero. The result is an integer too.",
     .example = "round(1250, -2) => 1300"},
    {"trunc(x BIGINT, decimals BIGINT?) -> BIGINT", round_exact, .variant = ROUND_TOWARD_ZERO,
     .dialect = DIALECT_FLINK, .help = "Rounds toward zero. The result is an integer too.",
     .example = "trunc(9007199254740999, -1) => 9007199254740990"},
    {"sign(x ANY) -> ANY", sign, .resolve = resolve_absolute, .dialect = DIALECT_FLINK,
     .help = "-1, 0 or 1, of the same type.", .example = "sign(-7) => -1"},

    {"round(x DOUBLE, decimals BIGINT?) -> DOUBLE", round_real,
     .help = "Rounds half away from zero; `decimals` is 0 by default, and may be negative.",
     .example = "round(1234.5, -2) => 1200.0"},
    {"round(x REAL, decimals BIGINT?) -> REAL", round_real, .help = "The same, in 32 bits.",
     .example = "round(3.27::REAL, 1) => 3.3"},
    {"round(x DECIMAL, decimals BIGINT?) -> DECIMAL", round_exact, .variant = ROUND_HALF_AWAY,
     .resolve = resolve_rounding, .help = "The same, exactly.",
     .example = "round('1.005'::DECIMAL(4, 3), 2) => 1.01"},
    {"trunc(x DOUBLE, decimals BIGINT?) -> DOUBLE", truncate_real, .help = "Rounds toward zero.",
     .example = "trunc(1.567, 2) => 1.56"},
    {"trunc(x REAL, decimals BIGINT?) -> REAL", truncate_real, .help = "The same, in 32 bits.",
     .example = "trunc(1.15::REAL, 2) => 1.15"},
    {"trunc(x DECIMAL, decimals BIGINT?) -> DECIMAL", round_exact, .variant = ROUND_TOWARD_ZERO,
     .resolve = resolve_rounding, .help = "The same, exactly.",
     .example = "trunc('1.567'::DECIMAL(4, 3), 2) => 1.560"},
    {OF_ONE("floor", floor), .help = "Rounds down.", .example = "floor(-2.5) => -3.0"},
    {"floor(x DECIMAL) -> DECIMAL", round_exact, .variant = ROUND_FLOOR,
     .resolve = resolve_rounding, .help = "The same, exactly.",
     .example = "floor('-2.5'::DECIMAL(2, 1)) => -3.0"},
    {OF_ONE("ceil", ceil), .help = "Rounds up.", .example = "ceil(-2.5) => -2.0"},
    {"ceil(x DECIMAL) -> DECIMAL", round_exact, .variant = ROUND_CEILING,
     .resolve = resolve_rounding, .help = "The same, exactly.",
     .example = "ceil('9.5'::DECIMAL(2, 1)) => 10.0"},

    {OF_TWO("power pow(x DOUBLE, exponent DOUBLE)", pow), .help = "`x` to the power `exponent`.",
     .example = "power(2, 10) => 1024.0"},
    {"power pow(x DECIMAL, exponent BIGINT) -> DECIMAL", power_exact, .flags = FUNCTION_TAKES_AS_IS,
     .resolve = resolve_power, .help = "The same, exactly, to as many decimals as `x` has.",
     .example = "power(10::DECIMAL(38, 0), 24) => 1000000000000000000000000"},
    {OF_ONE("sqrt", sqrt), .help = "The square root.", .example = "sqrt(16) => 4.0"},
    {OF_ONE("cbrt", cbrt), .help = "The cube root.", .example = "cbrt(-8) => -2.0"},
    {OF_ONE("exp", exp), .help = "e to the power `x`.", .example = "exp(0) => 1.0"},
    {OF_ONE("ln", log), .help = "The natural logarithm.", .example = "ln(1) => 0.0"},
    {OF_ONE("log2", log2), .help = "The logarithm to base 2.", .example = "log2(1024) => 10.0"},
    {OF_ONE("log10", log10), .help = "The logarithm to base 10.", .example = "log10(1000) => 3.0"},
    {OF_ONE("log", common_logarithm), .help = "The logarithm to base 10, as `ln(x) / ln(10)`.",
     .example = "log(100) => 2.0"},
    {OF_ONE("log", log), .dialect = DIALECT_FLINK, .help = "The natural logarithm.",
     .example = "log(e()) => 1.0"},
    {"e() -> DOUBLE", euler, .dialect = DIALECT_FLINK, .help = "The base of the natural logarithm.",
     .example = "e() => 2.718281828459045"},
    {OF_TWO("log(base DOUBLE, x DOUBLE)", logarithm), .flags = FUNCTION_KEEPS_REAL,
     .help = "The logarithm to `base`.", .example = "log(2, 64) => 6.0"},

    {"pi() -> DOUBLE", pi, .help = "π.", .example = "pi() => 3.141592653589793"},
    {OF_ONE("degrees", degrees), .help = "Radians as degrees.",
     .example = "degrees(pi()) => 180.0"},
    {OF_ONE("radians", radians), .help = "Degrees as radians.",
     .example = "radians(180) => 3.141592653589793"},
    {OF_ONE("sin", sin), .help = "The sine of an angle in radians.", .example = "sin(0) => 0.0"},
    {OF_ONE("cos", cos), .help = "The cosine.", .example = "cos(0) => 1.0"},
    {OF_ONE("tan", tan), .help = "The tangent.", .example = "tan(0) => 0.0"},
    {OF_ONE("cot", cotangent), .help = "The cotangent.", .example = "round(cot(1), 3) => 0.642"},
    {OF_ONE("asin", asin), .help = "The inverse sine.", .example = "degrees(asin(1)) => 90.0"},
    {OF_ONE("acos", acos), .help = "The inverse cosine.", .example = "acos(1) => 0.0"},
    {OF_ONE("atan", atan), .help = "The inverse tangent.", .example = "degrees(atan(1)) => 45.0"},
    {OF_TWO("atan2(y DOUBLE, x DOUBLE)", atan2), .flags = FUNCTION_KEEPS_REAL,
     .help = "The angle of the point (`x`, `y`).", .example = "degrees(atan2(1, -1)) => 135.0"},
    {OF_ONE("sinh", sinh), .help = "The hyperbolic sine.", .example = "sinh(0) => 0.0"},
    {OF_ONE("cosh", cosh), .help = "The hyperbolic cosine.", .example = "cosh(0) => 1.0"},
    {OF_ONE("tanh", tanh), .help = "The hyperbolic tangent.", .example = "tanh(100) => 1.0"},
    {OF_ONE("asinh", asinh), .help = "The inverse of `sinh`.", .example = "asinh(0) => 0.0"},
    {OF_ONE("acosh", acosh), .help = "The inverse of `cosh`.", .example = "acosh(1) => 0.0"},
    {OF_ONE("atanh", atanh), .help = "The inverse of `tanh`.", .example = "atanh(0) => 0.0"},

    {"isnan(x DOUBLE) -> BOOLEAN", is_nan, .help = "Whether `x` is NaN.",
     .example = "isnan(sqrt(-1)) => true"},
    {"iszero(x DOUBLE) -> BOOLEAN", is_zero, .help = "Whether `x` is zero, of either sign.",
     .example = "iszero(-0.0) => true"},
    {OF_TWO("nanvl(x DOUBLE, otherwise DOUBLE)", unless_nan), .flags = FUNCTION_KEEPS_REAL,
     .help = "`x`, or `otherwise` if that is NaN.", .example = "nanvl(0.0 / 0, 1) => 1.0"},
    {"random rand() -> DOUBLE", random_fraction, .flags = FUNCTION_VOLATILE | FUNCTION_RANDOM,
     .help = "A number from 0 up to 1, new for each row.", .example = "random() < 1 => true"},

    {"gcd(a BIGINT, b BIGINT) -> BIGINT", gcd, .help = "The greatest common divisor.",
     .example = "gcd(-12, 18) => 6"},
    {"lcm(a BIGINT, b BIGINT) -> BIGINT", lcm, .help = "The least common multiple.",
     .example = "lcm(4, 6) => 12"},
    {"factorial(n BIGINT) -> BIGINT", factorial,
     .help = "The product of 1 to `n`; an error above 20.", .example = "factorial(5) => 120"},
};

const FunctionFamily math_functions = {"Math", functions, COUNT_OF(functions)};
