// Calls: of scalar functions, aggregates and window functions.
#include "ext/functions/families/pick.h"
#include "ext/functions/site.h"
#include "ext/rewrite/binder.h"

static bool find_function(Binder *binder, Text name, Overloads *overloads) {
    for (size_t i = 0; i < binder->functions.count; i++) {
        *overloads = binder->functions.items[i];
        if (text_equal(overloads->name, name))
            return true;
    }
    if (!registry_find(name, binder->dialect, binder->arena, overloads, binder->error))
        return false;
    if (overloads->signatures.count)
        return binder_push(binder, &binder->functions, *overloads);
    Suggestion suggestion = {.typed = name};
    registry_suggest(&suggestion, binder->dialect);
    binder_fail(binder, "unknown function '%.*s'", TEXT_BRIEF(name));
    return suggestion_hint(&suggestion, binder->error);
}

static Argument describe(const Expr *expr) {
    TypeKind kind = expr->type->kind;
    bool is_literal = expr->kind == EXPR_CONSTANT && (kind <= TYPE_INTEGER || kind == TYPE_TEXT);
    return (Argument){expr->type, is_literal, .literal = expr->value};
}

Expr *expr_call(Binder *binder, Text name, Exprs arguments) {
    Overloads overloads;
    Expr *call = expr_new(binder, EXPR_CALL, &type_null, arguments);
    if (!call || !find_function(binder, name, &overloads))
        return NULL;
    if (arguments.count > SITE_MAX_ARGUMENTS)
        return binder_fail(binder, "a call may have at most %d arguments", SITE_MAX_ARGUMENTS);
    Resolution resolution = {.arguments = arena_array(binder->arena, Argument, arguments.count + 1),
                             .count = arguments.count,
                             .is_binding = true,
                             .arena = binder->arena,
                             .error = binder->error};
    if (!resolution.arguments)
        return NULL;
    for (size_t i = 0; i < arguments.count; i++)
        resolution.arguments[i] = describe(arguments.items[i]);
    unsigned flags = overloads.signatures.items[0]->function->flags;
    if (flags & (FUNCTION_READS_ABI | FUNCTION_NEEDS_ABI) && arguments.count &&
        !binder_fetch_abi(binder, arguments.items[0], flags & FUNCTION_NEEDS_ABI,
                          &resolution.arguments[0]))
        return NULL;
    if (!registry_resolve(&overloads, &resolution))
        return binder_locate(binder);

    call->function = resolution.function;
    call->type = resolution.result;
    for (size_t i = 0; i < arguments.count; i++) {
        Expr **argument = &call->arguments.items[i];
        *argument = expr_coerce(binder, *argument, resolution.arguments[i].type);
        if (!*argument)
            return NULL;
        // An ABI that was fetched is known to `resolve`, but is still passed as a call.
        (*argument)->is_pinned =
            resolution.arguments[i].is_pinned && (*argument)->kind == EXPR_CONSTANT;
    }
    return call;
}

static Expr *make_native(Expr *call, const char *name) {
    call->kind = EXPR_NATIVE;
    call->name = text_of(name);
    return call;
}

// ---- Scalar functions

// These must not evaluate the arguments that they do not need.
static Expr *make_lazy(Binder *binder, Expr *call) {
    Expr **arguments = call->arguments.items;
    if (expr_is_call(call, "coalesce") || expr_is_call(call, "nvl"))
        return call->arguments.count == 1 ? arguments[0] : make_native(call, "coalesce");
    if (!expr_is_call(call, "nvl2"))
        return call;
    Expr *null = expr_constant(binder, &type_null, value_null());
    Expr *is_absent = expr_test(binder, "IS", EXPRS(arguments[0], null));
    return expr_new(binder, EXPR_CASE, call->type, EXPRS(is_absent, arguments[2], arguments[1]));
}

// The column or field called `name` that lies beside the one that `node` names, or NULL.
static Expr *find_sibling(Binder *binder, const Scope *scope, const Node *node, const char *name) {
    if (node->kind != NODE_NAME && node->kind != NODE_FIELD)
        return NULL;
    Node sibling = *node;
    sibling.name = (Name){text_of(name), .offset = node->offset};
    return bind_name(binder, scope, &sibling);
}

// Only arguments that are converted to a type of the function's choosing meet one another.
static bool keep_exact(Binder *binder, const Signature *signature, Exprs arguments) {
    Exprs converted = {0};
    for (size_t i = 0; signature_takes(signature, arguments.count) && i < arguments.count; i++) {
        const Pattern *parameter = signature_parameter(signature, i);
        const Type *result = signature->result ? signature->result->type : NULL;
        if (parameter->kind == PATTERN_ANY && arguments.count == 1 && result) // as to_u256
            expr_keep_exact(binder, arguments.items[i], result);
        if (parameter->kind == PATTERN_TYPE && type_is_256(parameter->type)) // as u256_mul
            expr_keep_exact(binder, arguments.items[i], parameter->type);
        if ((parameter->kind == PATTERN_TYPE || parameter->kind == PATTERN_VARIABLE) &&
            !binder_push(binder, &converted, arguments.items[i]))
            return false;
    }
    return exprs_keep_exact(binder, converted, false);
}

// Whether a function of DOUBLEs is given a REAL, and otherwise only integers.
static bool is_real_call(const Binder *binder, const Expr *call, Exprs arguments) {
    bool has_real = false;
    for (size_t i = 0; i < arguments.count; i++) {
        const Type *type = arguments.items[i]->type;
        if (type_equal(type, &type_float))
            has_real = true;
        else if (!type_is_integer(type))
            return false;
    }
    return has_real && call->function->flags & FUNCTION_KEEPS_REAL &&
           binder->dialect == DIALECT_TURBO;
}

// Goldsky's JSON functions read only text.
static void note_nested_json(Binder *binder, const Node *node, Exprs arguments) {
    static const char *const readers[] = {"is_json", "json_exists", "json_query", "json_value"};
    if (arguments.count && type_is_json(arguments.items[0]->type) &&
        text_is_among(node->name.text, readers, COUNT_OF(readers)))
        binder_note_extension(binder, node->offset, "JSON functions on a struct, list or map",
                              "read its fields directly, or pass it through json_string()");
}

// A literal default of lag or lead takes the type of the column, which thus stays as it is.
static bool fit_default(Binder *binder, const Expr *value, Expr **otherwise) {
    if ((*otherwise)->kind != EXPR_CONSTANT || value->type->kind == TYPE_NULL)
        return true;
    expr_keep_exact(binder, *otherwise, value->type);
    *otherwise = expr_coerce(binder, *otherwise, value->type);
    return *otherwise;
}

static Expr *bind_scalar(Binder *binder, const Scope *scope, const Node *node,
                         const Signature *signature) {
    const Function *function = signature->function;
    Exprs arguments = {0};
    if (!bind_expressions(binder, scope, node->arguments, &arguments) ||
        (node->gives_default && !fit_default(binder, arguments.items[0], &arguments.items[1])))
        return NULL;
    note_nested_json(binder, node, arguments);
    Expr *sibling = function->sibling && arguments.count == 1
                        ? find_sibling(binder, scope, node->arguments.items[0], function->sibling)
                        : NULL;
    if (sibling && !binder_push(binder, &arguments, sibling))
        return NULL;
    binder->offset = node->offset;
    Expr *call = keep_exact(binder, signature, arguments)
                     ? expr_call(binder, node->name.text, arguments)
                     : NULL;
    if (!call || !call_match_hex(binder, call))
        return NULL;
    if (is_real_call(binder, call, arguments))
        return expr_coerce(binder, call, &type_float);
    return expr_follow_hex(binder, make_lazy(binder, call));
}

static bool check_allowed(Binder *binder, const Scope *scope, unsigned what, const char *name) {
    if (scope->allowed & what)
        return true;
    binder_fail(binder, "%s is not allowed in %s", name, scope->clause);
    return error_hint(binder->error, "compute it in a CTE or a subquery, and use its column");
}

static Expr *bind_unnest(Binder *binder, const Scope *scope, const Node *node) {
    if (!check_allowed(binder, scope, ALLOW_UNNEST, "unnest"))
        return NULL;
    if (node->arguments.count != 1)
        return binder_fail(binder, "in a select list, unnest takes one list");
    Expr *list = expr_unnestable(binder, bind_expression(binder, scope, node->arguments.items[0]));
    return list ? expr_new(binder, EXPR_UNNEST, list->type->element, EXPRS(list)) : NULL;
}

// ---- Aggregates and window functions

// Hands DISTINCT and ORDER BY to `arrange` (functions/aggregate_arrange.c).
static Expr *arrange(Binder *binder, const Scope *scope, const Node *node, Expr *call) {
    char *directions = arena_bytes(binder->arena, node->order.count + 1);
    Exprs arguments = {0};
    bool ok =
        directions &&
        binder_push(binder, &arguments, expr_text(binder, function_name(call->function))) &&
        binder_push(binder, &arguments,
                    expr_constant(binder, &type_boolean, value_integer(node->is_distinct))) &&
        binder_push(binder, &arguments, expr_text(binder, (Text){directions, node->order.count}));
    for (size_t i = 0; ok && i < call->arguments.count; i++)
        ok = binder_push(binder, &arguments, call->arguments.items[i]);
    for (size_t i = 0; ok && i < node->order.count; i++) {
        const SortNode *sort = &node->order.items[i];
        directions[i] = (sort->has_nulls_first ? "AD" : "ad")[sort->is_descending];
        Expr *key = bind_expression(binder, scope, sort->key);
        ok = key && binder_push(binder, &arguments, key);
    }
    binder->offset = node->offset;
    return ok ? expr_call(binder, TEXT("arrange"), arguments) : NULL;
}

// SQLite's lag does not see the rows ahead, which a negative offset asks for. Its lead sees both
// ways, at the cost of keeping the whole partition.
static Expr *make_lag(Binder *binder, Expr *call) {
    Expr **offset = call->arguments.count > 1 ? &call->arguments.items[1] : NULL;
    if (!offset || ((*offset)->kind == EXPR_CONSTANT && (*offset)->value.integer >= 0))
        return make_native(call, "lag");
    *offset = expr_call(binder, TEXT("-"), EXPRS(*offset));
    return *offset ? make_native(call, "lead") : NULL;
}

static bool fit_arguments(Binder *binder, Text name, Exprs arguments) {
    enum { VALUE, POSITION, OTHERWISE };
    Expr **items = arguments.items;
    if (text_is_any_case(name, "nth_value") && arguments.count > POSITION &&
        items[POSITION]->kind == EXPR_CONSTANT && items[POSITION]->value.tag == VALUE_INTEGER &&
        items[POSITION]->value.integer < 1) {
        binder->offset = items[POSITION]->offset;
        binder_fail(binder, "nth_value() counts from 1");
        return error_hint(binder->error,
                          "to count from the end, reverse the ORDER BY and the frame");
    }
    return (!text_is_any_case(name, "lag") && !text_is_any_case(name, "lead")) ||
           arguments.count <= OTHERWISE || fit_default(binder, items[VALUE], &items[OTHERWISE]);
}

static Expr *bind_accumulation(Binder *binder, const Scope *scope, const Node *node) {
    Exprs arguments = {0};
    if (!bind_expressions(binder, scope, node->arguments, &arguments) ||
        !fit_arguments(binder, node->name.text, arguments))
        return NULL;
    binder->offset = node->offset;
    Expr *call = expr_call(binder, node->name.text, arguments);
    if (!call)
        return NULL;
    const Function *function = call->function;
    // A picker cannot take back a row that leaves a frame, so `arrange` keeps the rows for it.
    bool is_arranged = node->is_distinct || node->order.count ||
                       (node->window && function->accumulator == &picker);
    if (!function->native || (function->accumulator && !node->window))
        return is_arranged ? arrange(binder, scope, node, call) : call;
    bool is_distinct = node->is_distinct || expr_is_call(call, "approx_distinct");
    if (node->window && (is_distinct || node->order.count))
        return binder_fail(binder, "with OVER, %.*s() takes no DISTINCT or ORDER BY",
                           TEXT_ARGS(node->name.text));
    call->is_distinct = is_distinct && arguments.count && strcmp(function->native, "count") == 0;
    if (call->is_distinct && !exprs_map(binder, call->arguments, expr_comparable))
        return NULL;
    return expr_is_call(call, "lag") ? make_lag(binder, call) : make_native(call, function->native);
}

// The key from which a RANGE frame subtracts its distances, in their unit.
static Expr *measure(Binder *binder, const WindowNode *window, Expr *key) {
    TypeKind kind = key->type->kind;
    if (!window->has_interval && (kind == TYPE_INTEGER || kind == TYPE_DOUBLE))
        return key;
    if (!window->has_number && (kind == TYPE_DATE || kind == TYPE_TIMESTAMP))
        return expr_coerce(binder, key, type_timestamp(binder->dialect == DIALECT_FLINK ? 3 : 9));
    return binder_fail(binder, "RANGE takes a number beside an ORDER BY key that is BIGINT or "
                               "DOUBLE, and an INTERVAL beside a DATE or TIMESTAMP");
}

static bool add_window_keys(Binder *binder, const Scope *scope, const WindowNode *window,
                            Exprs *parts) {
    if (window->has_distance && window->order.count != 1)
        return binder_fail(binder, "RANGE with a distance needs one ORDER BY key");
    size_t partitions = window->partition.count;
    for (size_t i = 0; i < partitions + window->order.count; i++) {
        const SortNode *sort = i < partitions ? NULL : &window->order.items[i - partitions];
        Expr *key = bind_expression(binder, scope, sort ? sort->key : window->partition.items[i]);
        if (key && sort && window->has_distance)
            key = measure(binder, window, key);
        key = expr_sort_key(binder, key, sort);
        if (!key || !binder_push(binder, parts, key))
            return false;
    }
    return true;
}

static Expr *bind_aggregate(Binder *binder, const Scope *scope, const Node *node,
                            const Function *function) {
    const WindowNode *window = node->window;
    if (!window && function->flags & FUNCTION_WINDOW)
        return binder_fail(binder, "%.*s() needs OVER (…)", TEXT_ARGS(node->name.text));
    if (window && node->filter && function->native && !(function->flags & FUNCTION_AGGREGATE))
        return binder_fail(binder, "%.*s() takes no FILTER", TEXT_ARGS(node->name.text));
    if (!check_allowed(binder, scope, window ? ALLOW_WINDOW : ALLOW_AGGREGATE,
                       window ? "a window function" : "an aggregate"))
        return NULL;
    Scope inner = *scope;
    inner.clause = window ? "a window function" : "an aggregate";
    inner.allowed &= window ? ALLOW_AGGREGATE : 0;
    inner.prefers_aliases = false;

    Exprs parts = {0};
    Expr *call = bind_accumulation(binder, &inner, node);
    if (!call || !binder_push(binder, &parts, call) ||
        (window && !add_window_keys(binder, &inner, window, &parts)))
        return NULL;
    if (node->filter &&
        !binder_push(binder, &parts, bind_condition(binder, inner, node->filter, "FILTER")))
        return NULL;
    binder->offset = node->offset;
    Expr *expr = expr_new(binder, window ? EXPR_WINDOW : EXPR_AGGREGATE, call->type, parts);
    if (expr) {
        expr->name = window ? window->frame : TEXT("");
        expr->has_filter = node->filter;
    }
    return expr;
}

Expr *bind_call(Binder *binder, const Scope *scope, const Node *node) {
    binder->offset = node->offset;
    bool is_unnest = text_is_any_case(node->name.text, "unnest");
    Overloads overloads = {0};
    if (!is_unnest && !find_function(binder, node->name.text, &overloads))
        return NULL;
    const Function *function = is_unnest ? NULL : overloads.signatures.items[0]->function;
    if (function && (function_is_aggregate(function) || function->flags & FUNCTION_WINDOW))
        return bind_aggregate(binder, scope, node, function);
    if (node->window || node->filter || node->is_distinct || node->order.count)
        return binder_fail(binder,
                           "%.*s() is no aggregate, so it takes no DISTINCT, ORDER BY, "
                           "FILTER or OVER",
                           TEXT_ARGS(node->name.text));
    return function ? bind_scalar(binder, scope, node, overloads.signatures.items[0])
                    : bind_unnest(binder, scope, node);
}
