// The names that Goldsky's newest engine has for wide numbers. Its decimal_arb is our DECIMAL.
#include "ext/functions/families/arithmetic.h"
#include "ext/functions/families/exact.h"
#include "ext/types/coerce.h"
#include "ext/types/order.h"
#include "ext/types/value_text.h"

enum { MAX_DECLARED_PRECISION = 65535, QUOTIENT_SCALE = 18 };

// ---- Types

// In plain SQLite a DECIMAL is text, and has as many decimals as that shows.
static bool resolve_operands(Resolution *resolution) {
    for (size_t i = 0; i < resolution->count; i++) {
        Argument *argument = &resolution->arguments[i];
        NumberParts parts;
        if (argument->type->kind != TYPE_DECIMAL || !argument->is_literal ||
            argument->literal.tag != VALUE_BYTES ||
            !number_split(text_trim(argument->literal.bytes), &parts))
            continue;
        int64_t scale = (int64_t)parts.fraction.size - parts.exponent;
        if (scale > DECIMAL_MAX_PRECISION)
            return error_set(resolution->error, "a number has more than %d decimals",
                             DECIMAL_MAX_PRECISION);
        argument->type =
            type_decimal(resolution->arena, DECIMAL_MAX_PRECISION, scale > 0 ? (int)scale : 0);
        if (!argument->type)
            return error_set_memory(resolution->error);
    }
    return true;
}

static bool resolve_declared(Resolution *resolution) {
    Value precision, scale;
    if (!resolve_operands(resolution) || !resolution_literal(resolution, 1, &precision) ||
        !resolution_literal(resolution, 2, &scale))
        return false;
    if (precision.tag != VALUE_INTEGER || scale.tag != VALUE_INTEGER || precision.integer < 1 ||
        precision.integer > MAX_DECLARED_PRECISION || scale.integer < 0 ||
        scale.integer > precision.integer || scale.integer > DECIMAL_MAX_PRECISION)
        return error_set(resolution->error,
                         "the precision must be from 1 to %d, and the scale from 0 to the "
                         "precision, but at most %d",
                         MAX_DECLARED_PRECISION, DECIMAL_MAX_PRECISION);
    return resolution_return(
        resolution, type_decimal(resolution->arena, (int)precision.integer, (int)scale.integer));
}

// Gives all arguments one type, which is also that of a DECIMAL result.
static bool resolve_common(Resolution *resolution) {
    if (!resolve_operands(resolution))
        return false;
    const Type *common = &type_null;
    for (size_t i = 0; common && i < resolution->count; i++)
        common =
            coerce_common(common, resolution->arguments[i].type, COERCE_TO_TEXT, resolution->arena);
    if (!common)
        return error_set_memory(resolution->error);
    for (size_t i = 0; i < resolution->count; i++)
        resolution->arguments[i].type = common;
    if (resolution->result->kind == TYPE_DECIMAL)
        resolution->result = common;
    return true;
}

static bool resolve_operator(Resolution *resolution) {
    return resolve_operands(resolution) && arithmetic_resolve_decimal(resolution);
}

static bool resolve_quotient(Resolution *resolution) {
    if (!resolve_operands(resolution))
        return false;
    const Type *a = resolution->arguments[0].type;
    const Type *b = resolution->arguments[1].type;
    int whole = a->precision - a->scale + b->scale;
    int scale = a->scale > QUOTIENT_SCALE ? a->scale : QUOTIENT_SCALE;
    return resolution_return(resolution, type_decimal(resolution->arena, whole + scale, scale));
}

// ---- Bodies

static bool from_string(Call *call) {
    return value_parse_text(call->result_type, text_trim(call_text(call, 0)), call->scratch,
                            &call->result, call->error);
}

// A number that is too long only for our DECIMAL, and not for the declared one, stays an error.
static bool try_from_string(Call *call) {
    if (from_string(call))
        return true;
    NumberParts parts;
    int64_t room = call_integer(call, 1) - call_integer(call, 2);
    int64_t digits = 0;
    if (number_split(text_trim(call_text(call, 0)), &parts)) {
        while (text_consume(&parts.whole, TEXT("0"))) {
        }
        digits = (int64_t)parts.whole.size + parts.exponent;
    }
    bool is_past_our_limit =
        digits <= room && digits > call->result_type->precision - call->result_type->scale;
    return call->error->kind == ERROR_INVALID && !is_past_our_limit && call_return_null(call);
}

// Going through the text refuses to drop a digit, where CAST would round.
static bool rescale(Call *call) {
    value_append_text(call->out, call->types[0], call->arguments[0]);
    return buffer_check(call->out, call->error) &&
           value_parse_text(call->result_type, buffer_text(call->out), call->scratch, &call->result,
                            call->error);
}

static bool unchanged(Call *call) {
    return call_return(call, call->arguments[0]);
}

static bool divide(Call *call) {
    Wide dividend, divisor, quotient, remainder;
    call_exact(call, 0, &dividend);
    call_exact(call, 1, &divisor);
    if (!divisor.size)
        return arithmetic_refuse_zero(call);
    int shift = call->result_type->scale - call->types[0]->scale + call->types[1]->scale;
    if (!wide_rescale(&dividend, shift, ROUND_TOWARD_ZERO))
        return error_set(call->error, "overflow");
    Wide step;
    wide_from_integer(&step, dividend.negative == divisor.negative ? 1 : -1);
    wide_divide(&quotient, &remainder, &dividend, &divisor);

    // A half goes to the even neighbour.
    remainder.negative = divisor.negative = false;
    wide_add(&remainder, &remainder, &remainder);
    int past_half = wide_compare(&remainder, &divisor);
    bool is_odd = quotient.size && quotient.limbs[0] % 2;
    if (past_half > 0 || (past_half == 0 && is_odd))
        wide_add(&quotient, &quotient, &step);
    return call_return_exact(call, &quotient);
}

enum { BELOW = 1 << 0, EQUAL = 1 << 1, ABOVE = 1 << 2 };

// Whether `a` stands to `b` in one of the ways that the variant has.
static bool holds(const Call *call, Value a, Value b) {
    int order = order_compare_scalars(a, b);
    return call->function->variant & (order < 0 ? BELOW : order > 0 ? ABOVE : EQUAL);
}

static bool compare(Call *call) {
    return call_return_boolean(call, holds(call, call->arguments[0], call->arguments[1]));
}

static bool extreme(Call *call) {
    for (size_t i = 0; i < call->count; i++)
        if (call_has(call, i) &&
            (value_is_null(call->result) || holds(call, call->arguments[i], call->result)))
            call->result = call->arguments[i];
    return true;
}

#define DECLARED "precision BIGINT, scale BIGINT"

#define OPERATOR(name, operation)                                                                  \
    name "(a DECIMAL, b DECIMAL) -> DECIMAL", arithmetic_exact, .variant = (operation),            \
                                                                .resolve = resolve_operator

#define COMPARISON(name, sign, ways, answer)                                                       \
    {                                                                                              \
        name "(a DECIMAL, b DECIMAL) -> BOOLEAN", compare,                                         \
            .variant = (ways), .resolve = resolve_common, .help = "`a " sign " b`.",               \
            .example = name "(1, 2) => " answer                                                    \
    }

static const Function functions[] = {
    {"to_decimal_arb_from_string(s VARCHAR, " DECLARED ", kind VARCHAR?) -> DECIMAL", from_string,
     .resolve = resolve_declared,
     .help = "Text as a `DECIMAL(precision, scale)`, of at most 100 digits; an error if a digit "
             "would be lost. `kind` is ignored.",
     .example = "to_decimal_arb_from_string('12.5', 78, 2) => 12.50"},
    {"try_to_decimal_arb_from_string(s VARCHAR, " DECLARED ", kind VARCHAR?) -> DECIMAL",
     try_from_string, .resolve = resolve_declared,
     .help = "The same, or NULL if the text is no such number.",
     .example = "try_to_decimal_arb_from_string('n/a', 78, 0) => NULL"},
    {"decimal_arb_rescale to_decimal_arb_from_int(x DECIMAL, " DECLARED ") -> DECIMAL", rescale,
     .resolve = resolve_declared,
     .help = "A number as a `DECIMAL(precision, scale)`; an error if a digit would be lost.",
     .example = "decimal_arb_rescale(7, 78, 2) => 7.00"},
    {"to_decimal_arb_from_decimal128 to_decimal_arb_from_decimal256(x DECIMAL) -> DECIMAL",
     unchanged, .resolve = resolve_common, .help = "`x` itself.",
     .example = "to_decimal_arb_from_decimal128('1.5'::DECIMAL(2, 1)) => 1.5"},
    {"decimal_arb_to_string(x DECIMAL) -> VARCHAR", exact_to_string, .resolve = resolve_common,
     .help = "The digits, with all the decimals of its type.",
     .example = "decimal_arb_to_string('1.5'::DECIMAL(78, 2)) => 1.50"},

    {OPERATOR("decimal_arb_add", ADD), .help = "`a + b`.", .example = "decimal_arb_add(7, 2) => 9"},
    {OPERATOR("decimal_arb_sub", SUBTRACT), .help = "`a - b`.",
     .example = "decimal_arb_sub(2, 7) => -5"},
    {OPERATOR("decimal_arb_mul", MULTIPLY), .help = "`a * b`.",
     .example = "decimal_arb_mul(7, 2) => 14"},
    {"decimal_arb_div(a DECIMAL, b DECIMAL) -> DECIMAL", divide, .resolve = resolve_quotient,
     .help = "The quotient, with 18 decimals or as many as `a` has, rounded half to even.",
     .example = "decimal_arb_div(2, 3) => 0.666666666666666667"},
    {OPERATOR("decimal_arb_mod", MODULO), .help = "`a % b`.",
     .example = "decimal_arb_mod(7, 2) => 1"},
    {"decimal_arb_neg(x DECIMAL) -> DECIMAL", arithmetic_negate, .resolve = resolve_common,
     .help = "`-x`.", .example = "decimal_arb_neg(7) => -7"},
    {"decimal_arb_abs(x DECIMAL) -> DECIMAL", exact_absolute, .resolve = resolve_common,
     .help = "The magnitude.", .example = "decimal_arb_abs(-7) => 7"},
    {"decimal_arb_greatest(x DECIMAL...) -> DECIMAL", extreme, .variant = ABOVE,
     .flags = FUNCTION_TAKES_NULL, .resolve = resolve_common,
     .help = "The largest value that is not NULL.", .example = "decimal_arb_greatest(9, 10) => 10"},
    {"decimal_arb_least(x DECIMAL...) -> DECIMAL", extreme, .variant = BELOW,
     .flags = FUNCTION_TAKES_NULL, .resolve = resolve_common,
     .help = "The smallest value that is not NULL.", .example = "decimal_arb_least(9, 10) => 9"},

    COMPARISON("decimal_arb_eq", "=", EQUAL, "false"),
    COMPARISON("decimal_arb_neq", "<>", BELOW | ABOVE, "true"),
    COMPARISON("decimal_arb_lt", "<", BELOW, "true"),
    COMPARISON("decimal_arb_lte", "<=", BELOW | EQUAL, "true"),
    COMPARISON("decimal_arb_gt", ">", ABOVE, "false"),
    COMPARISON("decimal_arb_gte", ">=", ABOVE | EQUAL, "false"),
};

const FunctionFamily decimal_arb_functions = {"Wide decimals", functions, COUNT_OF(functions)};
