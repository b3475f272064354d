#include "ext/rewrite/query.h"

#include "ext/functions/registry.h"
#include "ext/types/order.h"

#include <math.h>

bool query_is_join(const Query *query) {
    size_t count = 0;
    for (size_t i = 0; i < query->sources.count; i++)
        count += !query->sources.items[i]->lists.count;
    return count > 1;
}

static bool same_node(const Expr *a, const Expr *b) {
    switch (a->kind) {
    case EXPR_CONSTANT:
        return order_compare_scalars(a->value, b->value) == 0 &&
               (a->value.tag != VALUE_REAL || !signbit(a->value.real) == !signbit(b->value.real));
    case EXPR_COLUMN:
        return a->source == b->source && a->column == b->column;
    case EXPR_CALL: // a select item that is named again is bound again, from the same place
        return a->function == b->function &&
               (!(a->function->flags & FUNCTION_VOLATILE) || a->offset == b->offset);
    case EXPR_SUBQUERY:
        return a->offset == b->offset;
    default:
        return text_equal(a->name, b->name) && a->is_distinct == b->is_distinct &&
               a->has_filter == b->has_filter;
    }
}

bool expr_equal(const Expr *a, const Expr *b) {
    if (a->kind != b->kind || a->arguments.count != b->arguments.count ||
        !type_equal(a->type, b->type) || !same_node(a, b))
        return false;
    for (size_t i = 0; i < a->arguments.count; i++)
        if (!expr_equal(a->arguments.items[i], b->arguments.items[i]))
            return false;
    return true;
}

bool expr_contains(const Expr *expr, ExprKind kind) {
    for (size_t i = 0; i < expr->arguments.count; i++)
        if (expr_contains(expr->arguments.items[i], kind))
            return true;
    return expr->kind == kind;
}

const Expr *expr_find_random(const Expr *expr) {
    const Expr *found =
        expr->kind == EXPR_CALL && expr->function->flags & FUNCTION_RANDOM ? expr : NULL;
    for (size_t i = 0; !found && i < expr->arguments.count; i++)
        found = expr_find_random(expr->arguments.items[i]);
    return found;
}

size_t source_width(const Source *source) {
    if (source->query)
        return source->query->columns.count;
    return source->lists.count ? source->lists.count + 1 : source->table.schema.count;
}

bool expr_is_text_literal(const Expr *expr) {
    return expr->kind == EXPR_CONSTANT && expr->type->kind == TYPE_TEXT &&
           !value_is_null(expr->value);
}

bool expr_is_operator(const Expr *expr, const char *name) {
    return expr->kind == EXPR_OPERATOR && text_is(expr->name, name);
}

bool expr_is_call(const Expr *expr, const char *name) {
    return expr->kind == EXPR_CALL && text_is(function_name(expr->function), name);
}
