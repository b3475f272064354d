// A bound query as one SQLite statement: a flat list of CTEs, one for each step of its plan.
//
//     WITH q1(c0, c2) AS (SELECT t1.c0, turbo_call(…) FROM logs t1 WHERE … LIMIT -1 OFFSET 0)
//     SELECT t2.c0, turbo_call(…, t2.c2) FROM q1 t2
//
// The LIMIT is a fence: without it SQLite would merge the stages, evaluate a column once for each
// mention, and run an outer filter on rows that an inner one excludes. A correlated subquery is in
// the same list, since SQLite resolves a CTE's names where it is used.
#include "ext/rewrite/emitter.h"
#include "ext/types/type_name.h"

#include <inttypes.h>

enum { MAX_TABLE_TESTS = 8 };

static void emit_expressions(Emitter *emitter, const char *clause, Exprs exprs) {
    for (size_t i = 0; i < exprs.count; i++) {
        emit(emitter, i ? ", " : clause);
        emit_expression(emitter, exprs.items[i]);
    }
}

static void emit_unnest(Emitter *emitter, Exprs lists) {
    Buffer type = {0};
    buffer_append_string(&type, "STRUCT<");
    for (size_t i = 0; i < lists.count; i++) {
        buffer_format(&type, "%sc%zu ", i ? ", " : "", i + 1);
        type_append(&type, lists.items[i]->type->element);
    }
    buffer_append_byte(&type, '>');
    emit(emitter, "turbo_unnest(");
    buffer_append_quoted(emitter->out, buffer_text(&type), '\'');
    emitter->out->failed |= type.failed;
    buffer_free(&type);
    emit_expressions(emitter, ", ", lists);
    emit(emitter, ")");
}

static void emit_source(Emitter *emitter, const Source *source, bool is_first) {
    static const char *const joins[] = {[JOIN_CROSS] = " JOIN ",
                                        [JOIN_INNER] = " JOIN ",
                                        [JOIN_LEFT] = " LEFT JOIN ",
                                        [JOIN_RIGHT] = " RIGHT JOIN ",
                                        [JOIN_FULL] = " FULL JOIN "};
    // CROSS JOIN fixes the order of the loops, so that what comes before it streams.
    bool is_fixed = source->join <= JOIN_INNER && (source->lists.count || source->lookup.is_lookup);
    emit(emitter, is_first ? " FROM " : is_fixed ? " CROSS JOIN " : joins[source->join]);
    if (source->query)
        buffer_format(emitter->out, "q%zu", plan_step(&emitter->plan, source->query)->number);
    else if (source->lists.count)
        emit_unnest(emitter, source->lists);
    else
        buffer_append(emitter->out, source->table.sqlite_name);
    emit_expressions(emitter, "(", source->lookup.keys);
    buffer_format(emitter->out, "%s t%zu", source->lookup.keys.count ? ")" : "", source->number);
    if (source->condition) {
        emit(emitter, " ON ");
        emit_expression(emitter, source->condition);
    }
    emit_holders(emitter, source);
}

static bool reads_elements(const Expr *expr) {
    for (size_t i = 0; i < expr->arguments.count; i++)
        if (reads_elements(expr->arguments.items[i]))
            return true;
    return expr->kind == EXPR_COLUMN && expr->source->lists.count;
}

// SQLite would reorder the terms of an AND, though an earlier one may guard a later; CASE stops it.
static void emit_guarded(Emitter *emitter, Exprs terms) {
    emit(emitter, terms.count > 1 ? "CASE WHEN " : "");
    emit_conjunction(emitter, terms);
    emit(emitter, terms.count > 1 ? " THEN 1 END" : "");
}

// Given `n = 7`, SQLite would put 7 for n in later terms, and test what is then constant before any
// row. It does not for IS, which means the same here.
static void emit_table_test(Emitter *emitter, const Expr *term) {
    const Expr *decoding = emit_tested_decoding(term);
    if (decoding) { // whose text is never empty
        emit_expression(emitter, decoding);
        emit(emitter, " > ''");
        return;
    }
    if (!expr_is_operator(term, "=")) {
        emit_expression(emitter, term);
        return;
    }
    emit_expression(emitter, term->arguments.items[0]);
    emit(emitter, " IS ");
    emit_expression(emitter, term->arguments.items[1]);
}

// Emits the first terms if a batch table can test them, which it does before it shows a row, and
// gives the rest. A term that reads no column is tested before any row, so none comes next.
static Exprs emit_table_tests(Emitter *emitter, Exprs terms) {
    size_t count = 0;
    while (count < terms.count && count < MAX_TABLE_TESTS &&
           emit_is_table_test(emitter, terms.items[count]))
        count++;
    if (count && count < terms.count && !expr_contains(terms.items[count], EXPR_COLUMN))
        count--;
    for (size_t i = 0; i < count; i++) {
        emit_table_test(emitter, terms.items[i]);
        emit(emitter, i + 1 < terms.count ? " AND " : "");
    }
    return (Exprs){terms.items + count, terms.count - count};
}

// A join's planner must see the terms. Those that need no element are tested before unnesting.
static void emit_where(Emitter *emitter, Exprs terms, bool is_join) {
    emit(emitter, " WHERE ");
    if (is_join) {
        emit_conjunction(emitter, terms);
        return;
    }
    terms = emit_table_tests(emitter, terms);
    size_t early = 0;
    while (early < terms.count && !reads_elements(terms.items[early]))
        early++;
    if (early)
        emit_guarded(emitter, (Exprs){terms.items, early});
    emit(emitter, early && early < terms.count ? " AND " : "");
    if (early < terms.count)
        emit_guarded(emitter, (Exprs){terms.items + early, terms.count - early});
}

static void emit_columns(Emitter *emitter, const PlanStep *step) {
    const Query *query = step->query;
    bool is_first = true;
    for (size_t i = 0; i < query->columns.count; i++) {
        if (!step->uses[i])
            continue;
        emit(emitter, is_first ? "" : ", ");
        emit_expression(emitter, query->columns.items[i].value);
        is_first = false;
    }
    if (step->gives_rowid)
        buffer_format(emitter->out, "%st%zu.rowid", is_first ? "" : ", ",
                      query->sources.items[0]->number);
    else if (is_first) // only the number of rows matters
        emit(emitter, query->is_grouped ? "count(*)" : "NULL");
}

static void emit_select(Emitter *emitter, const PlanStep *step) {
    const Query *query = step->query;
    emit_find_indexings(emitter, step);
    emit(emitter, "SELECT ");
    emitter->sources = (SourcesInScope){query->sources.items, query->sources.count};
    emit_columns(emitter, step);
    for (size_t i = 0; i < query->sources.count; i++) {
        const Source *source = query->sources.items[i];
        emitter->may_be_hoisted =
            i > 0 && source->condition && !source->lists.count && !source->lookup.keys.count;
        emitter->sources.count = emitter->may_be_hoisted ? i + 1 : i;
        emit_source(emitter, source, i == 0);
    }
    emitter->sources.count = query->sources.count;
    emitter->may_be_hoisted = query->sources.count > 1;
    if (step->terms.count)
        emit_where(emitter, step->terms, query_is_join(query));
    emitter->may_be_hoisted = false;
    emitter->sources.count = 0; // the keys are columns
    emit_expressions(emitter, " GROUP BY ", query->groups);
    emit_expressions(emitter, " ORDER BY ", query->order);
}

static void emit_body(Emitter *emitter, const PlanStep *step, bool is_fenced) {
    static const char *const between[] = {[SET_VALUES] = "), (",
                                          [SET_UNION_ALL] = "\n    UNION ALL ",
                                          [SET_INTERSECT] = "\n    INTERSECT ",
                                          [SET_EXCEPT] = "\n    EXCEPT "};
    const Query *query = step->query;
    bool is_values = query->set == SET_VALUES;
    if (!query->set)
        emit_select(emitter, step);
    emit(emitter, is_values ? "SELECT * FROM (VALUES (" : "");
    for (size_t i = 0; i < query->arms.count; i++) {
        emit(emitter, i ? between[query->set] : "");
        (is_values ? emit_columns : emit_select)(emitter,
                                                 plan_step(&emitter->plan, query->arms.items[i]));
    }
    emit(emitter, is_values ? "))" : "");
    if (is_fenced || query->is_limited)
        buffer_format(emitter->out, " LIMIT %" PRId64 " OFFSET %" PRId64,
                      query->is_limited ? query->limit : -1, query->skip);
}

static void emit_cte(Emitter *emitter, const PlanStep *step) {
    buffer_format(emitter->out, "q%zu", step->number);
    bool is_first = true;
    for (size_t i = 0; i < step->query->columns.count; i++) {
        if (step->uses[i])
            buffer_format(emitter->out, "%sc%zu", is_first ? "(" : ", ", i);
        is_first &= !step->uses[i];
    }
    if (step->gives_rowid)
        emit(emitter, is_first ? "(rowid" : ", rowid");
    emit(emitter, is_first && !step->gives_rowid ? " AS (" : ") AS (");
    emit_body(emitter, step, true);
    emit(emitter, ")");
}

// The root is written first, into a buffer of its own, since its spills must stand before it.
static void emit_statement(Emitter *emitter, Buffer *out) {
    Buffer root = {0};
    size_t last = emitter->plan.steps.count - 1;
    emitter->out = &root;
    emit_body(emitter, emitter->plan.steps.items[last], false);

    emitter->out = out;
    size_t start = out->size;
    for (size_t i = 0; i < last; i++) {
        if (!emitter->plan.steps.items[i]->is_cte)
            continue;
        emit(emitter, out->size == start ? "WITH " : ",\n  ");
        emit_cte(emitter, emitter->plan.steps.items[i]);
    }
    for (size_t i = 0; i < emitter->spills.count; i++) {
        buffer_format(out, "%sx%zu(x) AS (SELECT ", out->size == start ? "WITH " : ",\n  ", i + 1);
        emitter->sources = emitter->spills.items[i].sources;
        emitter->may_be_hoisted = true;
        emit_expression(emitter, emitter->spills.items[i].expr);
        emit(emitter, ")");
    }
    emit(emitter, out->size == start ? "" : "\n");
    buffer_append(out, buffer_text(&root));
    out->failed |= root.failed;
    buffer_free(&root);
}

static bool emit_query(const Query *query, bool gives_rowid, Buffer *out, Error *error) {
    Arena arena = {0};
    Emitter emitter = {.plan = {.arena = &arena, .error = error}};
    bool is_planned = plan_make(&emitter.plan, query, gives_rowid);
    if (is_planned)
        emit_statement(&emitter, out);
    out->failed |= arena.failed;
    plan_free(&emitter.plan);
    arena_free(&arena);
    return is_planned && buffer_check(out, error) &&
           (out->size <= EMIT_MAX_SIZE ||
            error_set(error, "the query is too large: rewritten, it exceeds %d MiB",
                      EMIT_MAX_SIZE >> 20));
}

bool rewrite_emit(const Query *query, Buffer *out, Error *error) {
    return emit_query(query, false, out, error);
}

bool rewrite_compile(const Query *query, Statement *statement, Arena *arena, Error *error) {
    query = emit_lift_results(query, statement, arena);
    if (!query)
        return error_set_memory(error);
    Buffer sql = {0};
    bool ok = emit_query(query, statement->table, &sql, error);
    statement->sql = buffer_move(&sql, arena);
    return ok && (statement->sql.data || error_set_memory(error));
}
