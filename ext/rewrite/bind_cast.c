// Giving expressions the types that they need: literals, casts, and common types.
#include "ext/codec/number.h"
#include "ext/rewrite/binder.h"
#include "ext/types/cast.h"
#include "ext/types/order.h"
#include "ext/types/type_name.h"
#include "ext/types/value_text.h"

static int digit_count(Text digits) {
    while (text_consume(&digits, TEXT("0"))) {
    }
    return digits.size > DECIMAL_MAX_PRECISION ? DECIMAL_MAX_PRECISION + 1 : (int)digits.size;
}

static const Type *number_type(Binder *binder, Text spelling) {
    bool is_flink = binder->dialect == DIALECT_FLINK;
    int64_t integer = 0;
    if (number_parse_integer(spelling, &integer))
        return is_flink && integer == (int32_t)integer ? &type_int32 : &type_int64;
    NumberParts parts;
    if (!number_split(spelling, &parts) || strpbrk(spelling.data, is_flink ? "eE" : ".eE"))
        return &type_double;
    int scale = parts.fraction.size > DECIMAL_MAX_PRECISION ? DECIMAL_MAX_PRECISION
                                                            : (int)parts.fraction.size;
    Value value;
    if (!is_flink && value_parse_text(&type_uint64, spelling, binder->arena, &value, binder->error))
        return &type_uint64;
    int whole = digit_count(parts.whole);
    return type_decimal(binder->arena, (whole ? whole : 1) + scale, scale);
}

Expr *bind_number(Binder *binder, Text spelling) {
    const Type *type = number_type(binder, spelling);
    Value value;
    if (!type || !value_parse_text(type, spelling, binder->arena, &value, binder->error))
        return binder_locate(binder);
    Expr *number = expr_constant(binder, type, value);
    if (number)
        number->name = spelling;
    return number;
}

static bool reread(Binder *binder, Expr *number, const Type *type) {
    Value value;
    if (!type || !value_parse_text(type, number->name, binder->arena, &value, binder->error))
        return false;
    number->type = type;
    number->value = value;
    return true;
}

void expr_keep_exact(Binder *binder, Expr *expr, const Type *wanted) {
    if (expr->kind != EXPR_CONSTANT || expr->type->kind != TYPE_DOUBLE || !expr->name.size ||
        wanted->kind < TYPE_DECIMAL || wanted->kind > TYPE_I256)
        return;
    if (wanted->kind != TYPE_DECIMAL || !reread(binder, expr, wanted))
        reread(binder, expr, type_decimal(binder->arena, DECIMAL_MAX_PRECISION, wanted->scale));
}

// Runs a cast of a constant that is not NULL.
static bool fold(Binder *binder, const Expr *cast, Value *result) {
    const Expr *operand = cast->arguments.items[0];
    Buffer out = {0};
    Call call = {.function = cast->function,
                 .count = 1,
                 .arguments = &operand->value,
                 .types = &operand->type,
                 .result_type = cast->type,
                 .out = &out,
                 .scratch = binder->arena,
                 .error = binder->error};
    bool succeeded = cast->function->body(&call) && value_keep(&call.result, binder->arena);
    binder->arena->failed |= out.failed;
    buffer_free(&out);
    *result = call.result;
    return succeeded;
}

// A constant that does not convert is an error now if `must_fit`, and else if it is ever reached.
static Expr *convert(Binder *binder, Expr *operand, const Type *type, const char *function,
                     bool must_fit) {
    if (!operand || !type || type_equal(operand->type, type))
        return type ? operand : NULL;
    bool is_constant = operand->kind == EXPR_CONSTANT;
    if (is_constant && value_is_null(operand->value) && cast_is_allowed(operand->type, type))
        return expr_constant(binder, type, value_null());

    Expr *call = expr_call(binder, text_of(function), EXPRS(operand, expr_type_name(binder, type)));
    if (!call)
        return NULL;
    call->type = type; // which, unlike its name, knows its fields' aliases
    if (!is_constant)
        return call;
    Value value;
    if (fold(binder, call, &value))
        return expr_constant(binder, type, value);
    binder->offset = must_fit ? operand->offset : binder->offset;
    return must_fit ? binder_locate(binder) : call;
}

Expr *expr_cast(Binder *binder, Expr *operand, const Type *type, bool is_lenient) {
    if (operand && type)
        expr_keep_exact(binder, operand, type);
    return convert(binder, operand, type, is_lenient ? "try_cast" : "cast", false);
}

Expr *expr_coerce(Binder *binder, Expr *operand, const Type *type) {
    return convert(binder, operand, type, "implicit_cast", true);
}

Expr *expr_condition(Binder *binder, Expr *operand, const char *clause) {
    if (!operand)
        return NULL;
    TypeKind kind = operand->type->kind;
    if (kind == TYPE_BOOLEAN || kind == TYPE_NULL || kind == TYPE_VARIANT)
        return expr_coerce(binder, operand, &type_boolean);
    binder->offset = operand->offset;
    binder_fail(binder, "%s needs a BOOLEAN, and this is of type %s", clause,
                type_name(operand->type).string);
    error_format_hint(binder->error, "compare it with something, or write IS NOT NULL");
    return NULL;
}

static bool has_point(const Expr *number) {
    return text_find(number->name, TEXT(".")) != TEXT_NOT_FOUND;
}

bool exprs_keep_exact(Binder *binder, Exprs exprs, bool are_compared) {
    static const Type double_as_decimal = {TYPE_DECIMAL, .precision = 30, .scale = 15};
    const Type *wanted = &type_null;
    for (size_t i = 0; i < exprs.count; i++) {
        if (!exprs.items[i])
            return false;
        TypeKind kind = exprs.items[i]->type->kind;
        if (type_is_256(exprs.items[i]->type))
            wanted = &type_i256;
        else if (kind == TYPE_DECIMAL && wanted == &type_null && binder->dialect == DIALECT_TURBO)
            wanted = &double_as_decimal;
    }
    for (size_t i = 0; i < exprs.count; i++)
        if (are_compared || wanted != &type_i256 || !has_point(exprs.items[i]))
            expr_keep_exact(binder, exprs.items[i], wanted);
    return true;
}

// Text is compared with an integer as a DECIMAL, which is slower. `n = '5'` has no need of that.
static bool read_short_integers(Binder *binder, Exprs exprs) {
    bool has_integer = false, has_other = false;
    for (size_t i = 0; i < exprs.count; i++) {
        const Type *type = exprs.items[i]->type;
        has_integer |= type_is_integer(type);
        has_other |= !type_is_integer(type) && type->kind != TYPE_TEXT && type->kind != TYPE_NULL;
    }
    for (size_t i = 0; has_integer && !has_other && i < exprs.count; i++) {
        Expr *expr = exprs.items[i];
        if (expr->kind != EXPR_CONSTANT || expr->type->kind != TYPE_TEXT ||
            expr->value.bytes.size >= NUMBER_SAFE_DIGITS)
            continue;
        exprs.items[i] = expr_coerce(binder, expr, &type_int64);
        if (!exprs.items[i])
            return false;
    }
    return true;
}

// The coarsest unit that holds the time in a text: any, unless it is a literal.
static int scale_of_time(const Expr *text) {
    enum { FINEST = 9, STEP = 3 };
    if (text->kind != EXPR_CONSTANT)
        return FINEST;
    Text time = value_is_null(text->value) ? TEXT("") : text->value.bytes;
    size_t point = text_find(time, TEXT("."));
    int scale = 0;
    for (size_t i = point + 1; point != TEXT_NOT_FOUND && i < time.size && i - point <= FINEST &&
                               ascii_is_digit(time.data[i]);
         i++)
        scale = time.data[i] == '0' ? scale : (int)(i - point + STEP - 1) / STEP * STEP;
    return scale;
}

// Text is read in the unit of the timestamp that it is compared with, unless that would cut it.
static bool read_fine_times(Binder *binder, Exprs exprs) {
    const Type *coarse = NULL;
    for (size_t i = 0; i < exprs.count; i++)
        coarse = exprs.items[i]->type->kind == TYPE_TIMESTAMP ? exprs.items[i]->type : coarse;
    for (Expr **expr = exprs.items; coarse && expr < exprs.items + exprs.count; expr++) {
        int scale = (*expr)->type->kind == TYPE_TEXT ? scale_of_time(*expr) : 0;
        const Type *fine =
            scale > coarse->scale ? type_zoned(binder->arena, scale, coarse->zone) : NULL;
        if (fine && !(*expr = expr_coerce(binder, *expr, fine)))
            return false;
    }
    return true;
}

const Type *exprs_unify(Binder *binder, Exprs exprs, TextCoercion text, const char *what) {
    bool are_compared = text == COERCE_TO_COMPARE;
    if (!exprs_keep_exact(binder, exprs, are_compared) ||
        (are_compared && !(read_short_integers(binder, exprs) && read_fine_times(binder, exprs))))
        return NULL;
    const Type *common = &type_null;
    // Twice, because text that has given way to an integer must still meet a later DECIMAL.
    for (size_t i = 0; i < 2 * exprs.count; i++) {
        const Type *next = exprs.items[i % exprs.count]->type;
        const Type *merged = coerce_common(common, next, text, binder->arena);
        if (!merged) {
            binder_fail(binder, "%s have no common type: %s and %s", what, type_name(common).string,
                        type_name(next).string);
            error_format_hint(binder->error, "CAST one to the type that you mean");
            return NULL;
        }
        common = merged;
    }
    for (size_t i = 0; i < exprs.count; i++) {
        exprs.items[i] = expr_coerce(binder, exprs.items[i], common);
        if (!exprs.items[i])
            return NULL;
    }
    return common;
}

Expr *expr_comparable(Binder *binder, Expr *operand) {
    return operand && order_needs_key(operand->type)
               ? expr_call(binder, TEXT("order_key"), EXPRS(operand))
               : operand;
}

bool exprs_make_comparable(Binder *binder, Exprs exprs, const char *what) {
    return exprs_unify(binder, exprs, COERCE_TO_COMPARE, what) &&
           exprs_map(binder, exprs, expr_comparable);
}
