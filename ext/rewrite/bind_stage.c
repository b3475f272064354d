// Splits a SELECT into stages that SQLite cannot get wrong, each of one kind:
//
//     SELECT lower(a), sum(b * 2) + 1 FROM t WHERE c GROUP BY 1
//
//     rows:    SELECT lower(a), b * 2 FROM t WHERE c
//     groups:  SELECT c0, sum(c1) FROM rows GROUP BY c0
//     result:  SELECT c0, c1 + 1 FROM groups
//
// So each expression is evaluated once, and SQLite's sorter holds only what is needed.
#include "ext/rewrite/binder.h"

typedef struct {
    Query *query;
    const Source *source; // through which the next stage reads it
} Stage;

typedef struct {
    Binder *binder;
    Stage rows;          // computes the keys and the arguments
    Stage summary;       // computes the aggregates, or the window functions
    ExprKind kind;       // which of those
    Exprs keys;          // of GROUP BY, over the input
    size_t *key_columns; // of the summary
} Staging;

// Moves `query`'s FROM and WHERE into a new stage, which it then reads.
static bool split(Binder *binder, Query *query, Stage *stage) {
    stage->query = arena_new(binder->arena, Query);
    if (!stage->query)
        return false;
    *stage->query = (Query){.sources = query->sources, .where = query->where};
    *query = (Query){.columns = query->columns};
    stage->source = query_add_source(binder, query, (Source){.query = stage->query});
    return stage->source;
}

static Expr *reference(Binder *binder, const Stage *stage, size_t column) {
    const Expr *value = stage->query->columns.items[column].value;
    binder->offset = value->offset;
    return expr_column(binder, stage->source, column, value->type);
}

// Has `stage` compute `value`, and gives the expression that reads it in the next.
static Expr *export(Binder *binder, const Stage *stage, Expr *value) {
    BoundColumns *columns = &stage->query->columns;
    size_t i = 0;
    while (value && i < columns->count && !expr_equal(columns->items[i].value, value))
        i++;
    if (!value || (i == columns->count &&
                   !query_add_column(binder, stage->query, (BoundColumn){.value = value})))
        return NULL;
    return reference(binder, stage, i);
}

// Leaves an aggregate or a window function with only columns and constants under it.
static bool export_operands(Staging *staging, Expr *expr) {
    Binder *binder = staging->binder;
    Expr **parts = expr->arguments.items;
    Expr *filter = expr->has_filter ? parts[expr->arguments.count - 1] : NULL;
    Exprs operands = parts[0]->arguments;
    // SQLite's min and max forget their FILTER when a frame's start moves.
    bool ignores_filter = filter && expr->kind == EXPR_WINDOW && parts[0]->kind == EXPR_NATIVE &&
                          (text_is(parts[0]->name, "min") || text_is(parts[0]->name, "max"));
    for (size_t i = 0; i < operands.count; i++) {
        Expr *operand = operands.items[i];
        if (operand->kind == EXPR_CONSTANT && !ignores_filter)
            continue;
        if (ignores_filter || (filter && operand->kind != EXPR_COLUMN)) {
            Expr *null = expr_constant(binder, operand->type, value_null());
            operand = expr_new(binder, EXPR_CASE, operand->type, EXPRS(filter, operand, null));
        }
        operands.items[i] = export(binder, &staging->rows, operand);
        if (!operands.items[i])
            return false;
    }
    for (size_t i = 1; i < expr->arguments.count; i++) {
        Expr **operand = parts[i]->kind == EXPR_KEY ? &parts[i]->arguments.items[0] : &parts[i];
        *operand = export(binder, &staging->rows, *operand);
        if (!*operand)
            return false;
    }
    return true;
}

static bool reads(const Query *query, const Expr *column) {
    for (size_t i = 0; i < query->sources.count; i++)
        if (query->sources.items[i] == column->source)
            return true;
    return false;
}

static Expr *lift_column(Staging *staging, const Expr *column) {
    Binder *binder = staging->binder;
    binder->offset = column->offset;
    if (staging->kind == EXPR_AGGREGATE) {
        binder_fail(binder, "this column must appear in GROUP BY, or be used in an aggregate");
        return NULL;
    }
    Expr *twin = expr_column(binder, column->source, column->column, column->type);
    return export(binder, &staging->summary, export(binder, &staging->rows, twin));
}

// Rewrites an expression over the input as one over the summary.
static Expr *lift(Staging *staging, Expr *expr) {
    Binder *binder = staging->binder;
    for (size_t i = 0; expr->kind != EXPR_CONSTANT && i < staging->keys.count; i++)
        if (expr_equal(expr, staging->keys.items[i]))
            return reference(binder, &staging->summary, staging->key_columns[i]);
    if (expr->kind == staging->kind)
        return export_operands(staging, expr) ? export(binder, &staging->summary, expr) : NULL;
    if (expr->kind == EXPR_COLUMN && reads(staging->rows.query, expr))
        return lift_column(staging, expr);

    for (size_t i = 0; i < expr->arguments.count; i++) {
        Expr *lifted = lift(staging, expr->arguments.items[i]);
        if (!lifted)
            return NULL;
        if (expr->kind == EXPR_SUBQUERY) // whose query holds that very node
            *expr->arguments.items[i] = *lifted;
        else
            expr->arguments.items[i] = lifted;
    }
    return expr;
}

static bool lift_query(Staging *staging, Query *query, Expr *after) {
    for (size_t i = 0; i < query->columns.count; i++) {
        BoundColumn *column = &query->columns.items[i];
        column->value = lift(staging, column->value);
        if (!column->value)
            return false;
    }
    query->where = after ? lift(staging, after) : NULL;
    return !after || query->where;
}

static bool begin(Staging *staging, Query *query) {
    return split(staging->binder, query, &staging->rows) &&
           split(staging->binder, query, &staging->summary);
}

bool stage_groups(Binder *binder, Query *query, Exprs keys, Expr *after, Expr **pending) {
    Staging staging = {binder, .kind = EXPR_AGGREGATE, .keys = keys,
                       .key_columns = arena_array(binder->arena, size_t, keys.count + 1)};
    if (!staging.key_columns || !begin(&staging, query))
        return false;
    Query *groups = staging.summary.query;
    groups->is_grouped = true;
    for (size_t i = 0; i < keys.count; i++) {
        Expr *key = export(binder, &staging.rows, keys.items[i]);
        Expr *comparable = expr_comparable(binder, key);
        Expr *result = export(binder, &staging.summary, key);
        if (!comparable || !result || !binder_push(binder, &groups->groups, comparable))
            return false;
        staging.key_columns[i] = result->column;
    }
    bool is_lifted = lift_query(&staging, query, after);
    if (!is_lifted || !*pending)
        return is_lifted;
    *pending = lift(&staging, *pending);
    return *pending;
}

bool stage_windows(Binder *binder, Query *query, Expr *after) {
    Staging staging = {binder, .kind = EXPR_WINDOW};
    return begin(&staging, query) && lift_query(&staging, query, after);
}

Query *stage_distinct(Binder *binder, const Query *input) {
    Query *query = query_over(binder, input);
    for (size_t i = 0; query && i < query_visible_count(query); i++) {
        Expr *key = expr_comparable(binder, query->columns.items[i].value);
        if (!key || !binder_push(binder, &query->groups, key))
            return NULL;
        query->is_grouped = true;
    }
    return query;
}

bool stage_joins(Binder *binder, Query *query, BoundColumns columns) {
    Stage joins;
    if (!split(binder, query, &joins))
        return false;
    size_t offset = binder->offset;
    for (size_t i = 0; i < columns.count; i++) {
        columns.items[i].value = export(binder, &joins, columns.items[i].value);
        if (!columns.items[i].value)
            return false;
    }
    binder->offset = offset;
    return true;
}

// ---- unnest in a select list

// Collects each run of directly nested calls that has no other call inside it, by its outermost.
static bool find_runs(Binder *binder, Expr *expr, Exprs *runs) {
    const Expr *inside = expr;
    while (inside->kind == EXPR_UNNEST)
        inside = inside->arguments.items[0];
    size_t before = runs->count;
    for (size_t i = 0; i < inside->arguments.count; i++)
        if (!find_runs(binder, inside->arguments.items[i], runs))
            return false;
    return inside == expr || runs->count > before || binder_push(binder, runs, expr);
}

// The call that lies `depth` deep in a run, or NULL if the run is shorter.
static Expr *call_at(Expr *run, size_t depth) {
    for (; depth && run->kind == EXPR_UNNEST; depth--)
        run = run->arguments.items[0];
    return run->kind == EXPR_UNNEST ? run : NULL;
}

// Runs the calls side by side; the shorter lists are padded with NULL.
static bool unnest_together(Binder *binder, Query *query, Exprs calls) {
    Exprs lists = {0};
    for (size_t i = 0; i < calls.count; i++) {
        Expr *call = calls.items[i], *list = call->arguments.items[0];
        while (call->column < lists.count && !expr_equal(lists.items[call->column], list))
            call->column++;
        if (call->column == lists.count && !binder_push(binder, &lists, list))
            return false;
    }
    const Source *source = query_add_unnest(binder, query, lists);
    for (size_t i = 0; source && i < calls.count; i++) {
        Expr *call = calls.items[i];
        *call = (Expr){EXPR_COLUMN, call->type, call->offset, .source = source,
                       .column = call->column + 1};
    }
    return source;
}

// Runs are lined up by their outermost calls: in `unnest(a), unnest(unnest(b))`, the inner call on
// `b` runs alone, and the other two together.
static bool unnest_runs(Binder *binder, Query *query, Exprs runs, size_t depth) {
    Exprs calls = {0};
    for (size_t i = 0; i < runs.count; i++) {
        Expr *call = call_at(runs.items[i], depth);
        if (call && !binder_push(binder, &calls, call))
            return false;
    }
    return !calls.count ||
           (unnest_runs(binder, query, runs, depth + 1) && unnest_together(binder, query, calls));
}

bool stage_unnests(Binder *binder, Query *query) {
    for (;;) {
        Exprs runs = {0};
        for (size_t i = 0; i < query->columns.count; i++)
            if (!find_runs(binder, query->columns.items[i].value, &runs))
                return false;
        if (!runs.count)
            return true;
        if (!unnest_runs(binder, query, runs, 0))
            return false;
    }
}
