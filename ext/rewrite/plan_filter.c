// Moves a filter into the stage that it reads, so that the stage computes its columns only for the
// rows that pass. Here the logs of other contracts are never decoded:
//
//     WITH d AS (SELECT address, evm_log_decode(…) AS evt FROM logs)
//     SELECT evt.name FROM d WHERE address = '0x…'
//
// A term that moves comes after the stage's own, so it still sees no row that those exclude.
#include "ext/rewrite/plan.h"

enum { MAX_TERM_DEPTH = 32, MAX_COLUMN_SIZE = 16 };

bool plan_is_light(const Expr *expr) {
    static const char *const functions[] = {"get", "text_element", "lower", "upper"};
    bool is_known = expr->kind <= EXPR_CASE && expr->kind != EXPR_CALL;
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        is_known |= expr_is_call(expr, functions[i]);
    for (size_t i = 0; is_known && i < expr->arguments.count; i++)
        is_known = plan_is_light(expr->arguments.items[i]);
    return is_known;
}

// Whether `expr` is small and reads at most one column, so that copies of copies stay small.
static bool is_small(const Expr *expr, int *nodes, int *columns) {
    *columns += expr->kind == EXPR_COLUMN;
    bool fits = ++*nodes <= MAX_COLUMN_SIZE && *columns <= 1;
    for (size_t i = 0; fits && i < expr->arguments.count; i++)
        fits = is_small(expr->arguments.items[i], nodes, columns);
    return fits;
}

// Whether `term` reads only `source`, and only such columns as `input` could compute again.
static bool can_rewrite(const Expr *term, const Source *source, const Query *input, int depth) {
    if (term->kind == EXPR_COLUMN) {
        const Expr *value =
            term->source == source ? input->columns.items[term->column].value : NULL;
        return value && (expr_is_decoding(value) ||
                         (is_small(value, &(int){0}, &(int){0}) && plan_is_light(value)));
    }
    if (term->kind > EXPR_CASE || depth == MAX_TERM_DEPTH ||
        (term->kind == EXPR_CALL && term->function->flags & FUNCTION_VOLATILE &&
         input->sources.count > 1))
        return false;
    for (size_t i = 0; i < term->arguments.count; i++)
        if (!can_rewrite(term->arguments.items[i], source, input, depth + 1))
            return false;
    return true;
}

static bool can_take(const Query *input, const Expr *term, const Source *source) {
    if (input->is_grouped || input->is_limited || (input->set && input->set != SET_UNION_ALL) ||
        (query_is_join(input) && !plan_is_light(term))) // a join's terms run in any order
        return false;
    for (size_t i = 0; i < input->columns.count; i++)
        if (input->columns.items[i].value->kind == EXPR_WINDOW)
            return false;
    for (size_t i = 0; i < input->arms.count; i++)
        if (!can_take(input->arms.items[i], term, source))
            return false;
    return input->set || can_rewrite(term, source, input, 0);
}

static Expr *rewrite(Arena *arena, Expr *term, const Query *input) {
    if (term->kind == EXPR_COLUMN)
        return input->columns.items[term->column].value;
    if (!term->arguments.count)
        return term;
    Expr *copy = expr_copy_node(term, arena);
    for (size_t i = 0; copy && i < term->arguments.count; i++)
        copy->arguments.items[i] = rewrite(arena, term->arguments.items[i], input);
    return arena->failed ? NULL : copy;
}

static bool give(const Plan *plan, const Query *input, Expr *term) {
    for (size_t i = 0; i < input->arms.count; i++)
        if (!give(plan, input->arms.items[i], term))
            return false;
    if (input->set)
        return true;
    Expr *own = rewrite(plan->arena, term, input);
    return own && vector_push(plan->arena, &plan_step(plan, input)->terms, own);
}

// The stage that could test `term` in `query`'s place, or NULL.
static const Query *find_taker(const Plan *plan, const Query *query, const Expr *term) {
    const Query *taker = NULL;
    for (size_t i = 0; i < query->sources.count; i++) {
        const Source *source = query->sources.items[i];
        if (source->join > JOIN_LEFT) // which pads the rows before it
            taker = NULL;
        else if (!taker && source->query && !source->lookup.answers_in &&
                 source->join != JOIN_LEFT && plan_step(plan, source->query)->reader_count == 1 &&
                 can_take(source->query, term, source))
            taker = source->query;
    }
    return taker;
}

bool plan_move_filters(const Plan *plan, PlanStep *step) {
    size_t kept = 0;
    for (size_t i = 0; i < step->terms.count; i++) {
        Expr *term = step->terms.items[i];
        bool is_guarded = kept || query_is_join(step->query);
        bool is_for_each_row = step->query->sources.count > 1 && expr_find_random(term);
        const Query *taker = is_for_each_row || (is_guarded && !plan_is_light(term))
                                 ? NULL
                                 : find_taker(plan, step->query, term);
        if (!taker)
            step->terms.items[kept++] = term;
        else if (!give(plan, taker, term))
            return false;
    }
    step->terms.count = kept;
    return true;
}
