// One SELECT: its list, and the order in which its clauses are bound.
#include "ext/codec/number.h"
#include "ext/rewrite/binder.h"
#include "ext/types/rows.h"

// ---- The select list

static const Item *find_replacement(const Item *star, Text name) {
    for (size_t i = 0; i < star->replaced.count; i++)
        if (name_matches(&star->replaced.items[i].name, name))
            return &star->replaced.items[i];
    return NULL;
}

static bool add_fields(Binder *binder, const BoundColumn *whole, const Name *table,
                       BoundColumns *columns) {
    Schema members = whole->value->type->members;
    for (size_t i = 0; i < members.count; i++) {
        Name field = {members.fields[i].name, true, table->offset};
        Expr *value = expr_field(binder, column_use(binder, whole), &field);
        if (!value || !binder_push(binder, columns, (BoundColumn){field.text, value, table->text}))
            return false;
    }
    return true;
}

// The columns that a star stands for, before EXCEPT and REPLACE.
static bool expand_star(Binder *binder, const Scope *scope, const Item *star,
                        BoundColumns *columns) {
    const Name *table = &star->name;
    for (size_t i = 0; i < scope->columns.count; i++) {
        BoundColumn column = scope->columns.items[i];
        if (!column_is_reached(&column, table->text.data ? table : NULL))
            continue;
        column.visibility = COLUMN_VISIBLE;
        bool is_spread =
            table->text.data && column.is_element && column.value->type->kind == TYPE_STRUCT;
        if (is_spread ? !add_fields(binder, &column, table, columns)
                      : !binder_push(binder, columns, column))
            return false;
    }
    if (columns->count || !table->text.data)
        return true;

    Node name = {NODE_NAME, table->offset, .name = *table};
    Expr *whole = bind_name(binder, scope, &name);
    if (!whole || whole->type->kind != TYPE_STRUCT)
        return binder_fail(binder, "there is no table or struct '%.*s'", TEXT_BRIEF(table->text));
    binder_note_extension(binder, table->offset, "struct.*", "name the fields one by one");
    return add_fields(binder, &(BoundColumn){.value = whole}, table, columns);
}

static bool check_star_name(Binder *binder, BoundColumns columns, const Name *name,
                            bool is_excluded) {
    bool is_known = false;
    for (size_t i = 0; i < columns.count; i++) {
        if (!name_matches(name, columns.items[i].name))
            continue;
        is_known = true;
        columns.items[i].visibility = is_excluded ? COLUMN_HIDDEN : columns.items[i].visibility;
    }
    return is_known || (is_excluded && binder_is_op(binder, name)) ||
           columns_refuse(binder, columns, name);
}

static bool add_star(Binder *binder, const Scope *scope, const Item *star, Query *query) {
    BoundColumns columns = {0};
    if (!expand_star(binder, scope, star, &columns))
        return false;
    for (size_t i = 0; i < star->excluded.count; i++)
        if (!check_star_name(binder, columns, &star->excluded.items[i], true))
            return false;
    for (size_t i = 0; i < star->replaced.count; i++)
        if (!check_star_name(binder, columns, &star->replaced.items[i].name, false))
            return false;

    for (size_t i = 0; i < columns.count; i++) {
        const BoundColumn *from = &columns.items[i];
        if (from->visibility == COLUMN_HIDDEN)
            continue;
        const Item *replacement = find_replacement(star, from->name);
        binder->offset = star->name.offset;
        BoundColumn column = {from->name,
                              replacement ? bind_expression(binder, scope, replacement->value)
                                          : column_use(binder, from),
                              .alias = from->alias};
        if (from->table.size)
            column.spare_name = arena_format(binder->arena, "%.*s.%.*s", TEXT_ARGS(from->table),
                                             TEXT_ARGS(from->name));
        if (!query_add_column(binder, query, column))
            return false;
    }
    return true;
}

static bool add_item(Binder *binder, const Scope *scope, const Item *item, Query *query) {
    if (!item->value)
        return add_star(binder, scope, item, query);
    BoundColumn column = {item->name.text, bind_expression(binder, scope, item->value)};
    if (!item->name.text.data) {
        const Node *node = item->value;
        while (node->kind == NODE_CAST)
            node = node->arguments.items[0];
        bool has_name = node->kind == NODE_NAME || node->kind == NODE_FIELD;
        column.name = has_name ? node->name.text : item->spelling;
        column.spare_name = item->spelling;
    }
    binder->names_op |= text_is(column.name, OP_COLUMN);
    return query_add_column(binder, query, column);
}

static bool add_items(Binder *binder, const Scope *scope, const Select *select, Query *query) {
    for (size_t i = 0; i < select->items.count; i++)
        if (!add_item(binder, scope, &select->items.items[i], query))
            return false;
    binder->offset = select->offset;
    if (!query->columns.count)
        return binder_fail(binder, select->from.count ? "the select list has no column left"
                                                      : "SELECT * needs a FROM");
    Text name;
    for (size_t i = 0; binder_carried(binder, i, &name); i++) {
        const BoundColumn *input = columns_find_carried(scope->columns, name);
        if (input && !columns_find_carried(query->columns, name) &&
            !query_add_column(
                binder, query,
                (BoundColumn){input->name, column_use(binder, input), .visibility = COLUMN_HIDDEN}))
            return false;
    }
    return true;
}

// ---- GROUP BY and ORDER BY

// Sets `*column` to NO_COLUMN unless `node` is a whole number.
static bool find_numbered(Binder *binder, const Query *query, const Node *node, size_t *column) {
    int64_t position = 0;
    *column = NO_COLUMN;
    if (node->kind != NODE_NUMBER || !number_parse_integer(node->name.text, &position))
        return true;
    binder->offset = node->offset;
    *column = (size_t)position - 1;
    return *column < query_visible_count(query) ||
           binder_fail(binder, "there is no column %.*s: the select list has %zu",
                       TEXT_BRIEF(node->name.text), query_visible_count(query));
}

bool find_sort_column(Binder *binder, const Query *query, const Node *key, size_t *column) {
    BoundColumn *named = NULL;
    if (!find_numbered(binder, query, key, column) ||
        (key->kind == NODE_NAME && !columns_find(binder, query->columns, NULL, &key->name, &named)))
        return false;
    *column = named ? (size_t)(named - query->columns.items) : *column;
    return true;
}

static bool is_selected(const Query *query, const Expr *random) {
    for (size_t i = 0; i < query_visible_count(query); i++) {
        const Expr *own = expr_find_random(query->columns.items[i].value);
        if (own && expr_equal(own, random))
            return true;
    }
    return false;
}

static bool add_sort_column(Binder *binder, const Scope *scope, const Select *select,
                            const Node *key, Query *query, size_t *column) {
    if (!find_sort_column(binder, query, key, column))
        return false;
    if (*column != NO_COLUMN)
        return true;
    Expr *value = bind_expression(binder, scope, key);
    for (*column = 0; value && *column < query->columns.count; ++*column)
        if (expr_equal(value, query->columns.items[*column].value))
            return true;
    const Expr *random = value ? expr_find_random(value) : NULL;
    if (random && is_selected(query, random) && !select->groups.count) {
        binder_fail(binder, "this key would draw the random value of an alias anew");
        return error_hint(binder->error, "compute it in a CTE or a subquery, and sort that");
    }
    if (value && select->is_distinct)
        return binder_fail(binder, "with DISTINCT, ORDER BY may use only the selected columns");
    return query_add_column(binder, query,
                            (BoundColumn){.value = value, .visibility = COLUMN_HIDDEN});
}

static bool is_scalar(const Expr *expr) {
    return !expr_contains(expr, EXPR_AGGREGATE) && !expr_contains(expr, EXPR_WINDOW) &&
           !expr_contains(expr, EXPR_UNNEST);
}

static bool bind_groups(Binder *binder, Scope scope, const Select *select, const Query *query,
                        Exprs *keys) {
    for (size_t i = 0; select->groups_all && i < query_visible_count(query); i++)
        if (is_scalar(query->columns.items[i].value) &&
            !binder_push(binder, keys, query->columns.items[i].value))
            return false;
    scope.clause = "GROUP BY";
    scope.allowed = 0;
    for (size_t i = 0; i < select->groups.count; i++) {
        size_t column = 0;
        if (!find_numbered(binder, query, select->groups.items[i], &column))
            return false;
        Expr *key = column == NO_COLUMN ? bind_expression(binder, &scope, select->groups.items[i])
                                        : query->columns.items[column].value;
        if (key && !is_scalar(key))
            return binder_fail(binder, "GROUP BY cannot name an aggregate, a window or an unnest");
        if (!key || !binder_push(binder, keys, key))
            return false;
    }
    return true;
}

// ---- The whole

static bool uses(const Query *query, const Expr *qualify, ExprKind kind) {
    for (size_t i = 0; i < query->columns.count; i++)
        if (expr_contains(query->columns.items[i].value, kind))
            return true;
    return qualify && expr_contains(qualify, kind);
}

// The clauses that may name the select list's aliases.
static bool bind_later_clauses(Binder *binder, Scope scope, const Select *select, Query *query,
                               size_t *sort_columns) {
    Exprs keys = {0};
    scope.aliases = select;
    if (!bind_groups(binder, scope, select, query, &keys))
        return false;
    scope.allowed = ALLOW_AGGREGATE;
    Expr *having = bind_condition(binder, scope, select->having, "HAVING");
    if (select->having && !having)
        return false;
    scope.allowed |= ALLOW_WINDOW;
    Expr *qualify = bind_condition(binder, scope, select->qualify, "QUALIFY");
    if (select->qualify && !qualify)
        return false;
    scope.allowed |= ALLOW_UNNEST;
    scope.prefers_aliases = true;
    for (size_t i = 0; i < select->order.count; i++)
        if (!add_sort_column(binder, &scope, select, select->order.items[i].key, query,
                             &sort_columns[i]))
            return false;

    bool is_grouped = keys.count || having || uses(query, qualify, EXPR_AGGREGATE);
    if (is_grouped && !stage_groups(binder, query, keys, having, &qualify))
        return false;
    if ((qualify || uses(query, NULL, EXPR_WINDOW)) && !stage_windows(binder, query, qualify))
        return false;
    return stage_unnests(binder, query);
}

Query *bind_select(Binder *binder, const Select *select, size_t *sort_columns) {
    Query *query = arena_new(binder->arena, Query);
    Scope scope = {.clause = "FROM", .enclosing = binder->enclosing};
    if (!query || !bind_from(binder, select, query, &scope))
        return NULL;
    query->where = bind_condition(binder, scope, select->where, "WHERE");
    if (select->where && !query->where)
        return NULL;
    scope.clause = "a select list";
    scope.allowed = ALLOW_AGGREGATE | ALLOW_WINDOW | ALLOW_UNNEST;
    if (!add_items(binder, &scope, select, query) ||
        !bind_later_clauses(binder, scope, select, query, sort_columns))
        return NULL;
    return select->is_distinct ? stage_distinct(binder, query) : query;
}
