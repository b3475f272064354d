// What the binder does with an ABI that it can know: it hands it to the decoder's `resolve`, and
// afterwards warns of what can only give NULL or match nothing:
//
//     WHERE decoded.event_signature = 'Tranfser'
//     SELECT decoded.event_params[4] … WHERE decoded.event_signature = 'Transfer'
#include "ext/functions/families/evm_abi.h"
#include "ext/rewrite/binder.h"

// ---- Knowing the ABI

bool binder_fetch_abi(Binder *binder, const Expr *expr, bool may_download, Argument *argument) {
    if (!binder->options->host || !expr_is_call(expr, "fetch_abi"))
        return true;
    Exprs arguments = expr->arguments;
    for (size_t i = 0; i < arguments.count; i++)
        if (!expr_is_text_literal(arguments.items[i]))
            return true;
    Text format = arguments.count > 1 ? arguments.items[1]->value.bytes : TEXT("");
    Text abi;
    if (!fetch_abi_early(binder->options->host, arguments.items[0]->value.bytes, format,
                         may_download, &abi, binder->error)) {
        binder->offset = expr->offset;
        return binder_locate(binder);
    }
    if (abi.data)
        *argument = (Argument){expr->type, .is_literal = true, .literal = value_bytes(abi)};
    return true;
}

// ---- Checking its uses

// A condition that holds where an expression is computed: a WHERE, or the WHEN before a THEN.
typedef struct Guard {
    const Expr *condition;
    const Expr *operand; // of a CASE that has one, which then equals `condition`
    const struct Guard *outer;
} Guard;

// A field of a decoder's result.
typedef struct {
    const AbiOutline *outline; // NULL if the expression is no such thing
    size_t index;
} DecodedField;

// The query that computes a column, unless that is a table or a set.
static const Query *query_of(const Expr *column) {
    const Query *query = column->kind == EXPR_COLUMN ? column->source->query : NULL;
    return query && !query->set ? query : NULL;
}

// A step `whole[key]` or `whole.key` is get(whole, type, key).
enum { STEP_WHOLE, STEP_TYPE, STEP_KEY, STEP_ARGUMENT_COUNT };

static bool is_step(const Expr *expr) {
    return expr_is_call(expr, "get") && expr->arguments.count == STEP_ARGUMENT_COUNT &&
           expr->arguments.items[STEP_KEY]->kind == EXPR_CONSTANT;
}

static DecodedField decoded_field(const Expr *expr) {
    while (query_of(expr))
        expr = query_of(expr)->columns.items[expr->column].value;
    const Type *whole = is_step(expr) ? expr->arguments.items[STEP_WHOLE]->type : NULL;
    if (!whole || !whole->outline)
        return (DecodedField){0};
    Text name = expr->arguments.items[STEP_KEY]->value.bytes;
    return (DecodedField){whole->outline, schema_find(whole->members, name, true)};
}

static bool is_name_of(const Expr *expr, const AbiOutline *outline) {
    DecodedField field = decoded_field(expr);
    return field.outline == outline && field.index == DECODED_NAME;
}

static bool may_equal(const Expr *expr, Text name) {
    return !expr_is_text_literal(expr) || text_equal(expr->value.bytes, name);
}

// Whether `condition` can be true where the decoder has found the entry called `name`.
static bool allows(const Expr *condition, const AbiOutline *outline, Text name) {
    Exprs operands = condition->arguments;
    bool is_and = expr_is_operator(condition, "AND");
    if (is_and || expr_is_operator(condition, "OR")) {
        for (size_t i = 0; i < operands.count; i++)
            if (allows(operands.items[i], outline, name) != is_and)
                return !is_and;
        return is_and;
    }
    if (expr_is_operator(condition, "=") && is_name_of(operands.items[1], outline))
        return may_equal(operands.items[0], name);
    if ((!expr_is_operator(condition, "=") && !expr_is_operator(condition, "IN")) ||
        !is_name_of(operands.items[0], outline))
        return true;
    for (size_t i = 1; i < operands.count; i++)
        if (may_equal(operands.items[i], name))
            return true;
    return false;
}

// Whether a row of the entry called `name` can get to where `expr` is computed.
static bool can_reach(const Expr *expr, const Guard *guard, const AbiOutline *outline, Text name) {
    for (; guard; guard = guard->outer) {
        if (guard->operand
                ? is_name_of(guard->operand, outline) && !may_equal(guard->condition, name)
                : guard->condition && !allows(guard->condition, outline, name))
            return false;
    }
    while (is_step(expr) || query_of(expr)) {
        const Query *query = query_of(expr);
        if (query && query->where && !allows(query->where, outline, name))
            return false;
        expr = query ? query->columns.items[expr->column].value : expr->arguments.items[STEP_WHOLE];
    }
    return true;
}

static bool check_index(Binder *binder, const Expr *step, const Guard *guard) {
    const Expr *list = step->arguments.items[STEP_WHOLE], *key = step->arguments.items[STEP_KEY];
    DecodedField field = decoded_field(list);
    if (!field.outline || field.index == DECODED_NAME || key->value.tag != VALUE_INTEGER)
        return true;
    const OutlineEntry *longest = NULL;
    size_t count = 0;
    for (size_t i = 0; i < field.outline->count; i++) {
        const OutlineEntry *entry = &field.outline->entries[i];
        if (!can_reach(list, guard, field.outline, entry->name))
            continue;
        count++;
        if (!longest || entry->lengths[field.index] > longest->lengths[field.index])
            longest = entry;
    }
    int64_t length = longest ? (int64_t)longest->lengths[field.index] : 0;
    int64_t index = key->value.integer;
    if (!longest || (index != 0 && index <= length && index >= -length))
        return true;
    Error warning;
    error_format_at(&warning, step->offset, "this is always NULL: %.*s has %d %s%s%s",
                    TEXT_BRIEF(longest->name), (int)length,
                    field.index == DECODED_INPUTS ? "parameter" : "result", length == 1 ? "" : "s",
                    count > 1 ? ", and no other in the ABI has more" : "");
    error_format_hint(&warning, "they count from 1, in the order of the ABI");
    return binder_warn(binder, &warning);
}

static bool check_name(Binder *binder, const Expr *subject, const Expr *literal) {
    DecodedField field = expr_is_text_literal(literal) ? decoded_field(subject) : (DecodedField){0};
    if (!field.outline || field.index != DECODED_NAME)
        return true;
    Text name = literal->value.bytes;
    // A signature is a likely mistake, for which the name before its bracket is the suggestion.
    Suggestion suggestion = {.typed = text_take(name, text_find(name, TEXT("(")))};
    for (size_t i = 0; i < field.outline->count; i++) {
        if (text_equal(field.outline->entries[i].name, name))
            return true;
        suggestion_consider(&suggestion, field.outline->entries[i].name);
    }
    Error warning;
    error_format_at(&warning, literal->offset, "the ABI has no %s '%.*s', so this matches nothing",
                    field.outline->kind, TEXT_BRIEF(name));
    suggestion_format_hint(&suggestion, &warning);
    return binder_warn(binder, &warning);
}

static bool check_comparison(Binder *binder, const Expr *expr) {
    if (!expr_is_operator(expr, "=") && !expr_is_operator(expr, "<>") &&
        !expr_is_operator(expr, "IN"))
        return true;
    Expr *const *operands = expr->arguments.items;
    for (size_t i = 1; i < expr->arguments.count; i++)
        if (!check_name(binder, operands[0], operands[i]) ||
            !check_name(binder, operands[i], operands[0]))
            return false;
    return true;
}

static bool check_expr(Binder *binder, const Expr *expr, const Guard *guard) {
    if ((is_step(expr) && !check_index(binder, expr, guard)) || !check_comparison(binder, expr))
        return false;
    Exprs parts = expr->arguments;
    const Expr *operand = expr->kind == EXPR_CASE && parts.count % 2 == 0 ? parts.items[0] : NULL;
    size_t first_when = operand ? 1 : 0;
    for (size_t i = 0; i < parts.count; i++) {
        bool is_then = expr->kind == EXPR_CASE && i > first_when && (i - first_when) % 2;
        Guard inner = {is_then ? parts.items[i - 1] : NULL, is_then ? operand : NULL, guard};
        if (is_then && operand && !check_name(binder, operand, inner.condition))
            return false;
        if (!check_expr(binder, parts.items[i], is_then ? &inner : guard))
            return false;
    }
    return true;
}

bool binder_check_abi_uses(Binder *binder, const Query *query) {
    if (!binder->options->warn)
        return true;
    Guard guard = {query->where};
    for (size_t i = 0; i < query->columns.count; i++)
        if (!check_expr(binder, query->columns.items[i].value, &guard))
            return false;
    return !query->where || check_expr(binder, query->where, &guard);
}
