#include "ext/rewrite/plan.h"

static Text key_of(const Query *const *query) {
    return (Text){(const char *)query, sizeof *query};
}

PlanStep *plan_step(const Plan *plan, const Query *query) {
    return hash_table_get(&plan->by_query, key_of(&query));
}

Expr *expr_copy_node(const Expr *expr, Arena *arena) {
    size_t count = expr->arguments.count;
    Expr *copy = arena_new(arena, Expr);
    Expr **arguments = arena_array(arena, Expr *, count + 1);
    if (!copy || !arguments)
        return NULL;
    for (size_t i = 0; i < count; i++)
        arguments[i] = expr->arguments.items[i];
    *copy = *expr;
    copy->arguments = (Exprs){arguments, count, count};
    return copy;
}

// ---- Listing the steps

// A walk over one step, which lies `depth` below the root.
typedef struct {
    Plan *plan;
    PlanStep *step;
    size_t depth;
} Walk;

static PlanStep *list_step(Plan *plan, const Query *query, size_t depth);

static bool reach(Walk *walk, size_t height) {
    walk->step->height = height > walk->step->height ? height : walk->step->height;
    if (walk->plan->is_unlimited ||
        (walk->depth + height <= PLAN_MAX_HEIGHT && walk->step->weight <= PLAN_MAX_WEIGHT))
        return true;
    error_format(walk->plan->error, "the query is too complex: its stages and expressions %s",
                 walk->step->weight > PLAN_MAX_WEIGHT ? "are too many" : "are nested too deep");
    return error_hint(walk->plan->error, "split it into several transforms");
}

static bool list_input(Walk *walk, const Query *input, size_t height) {
    PlanStep *step =
        reach(walk, height + 1) ? list_step(walk->plan, input, walk->depth + height + 1) : NULL;
    if (!step)
        return false;
    step->reader_count++;
    walk->step->weight += step->weight - (walk->step->query->set == SET_VALUES); // rows are free
    return reach(walk, height + 1 + step->height);
}

static bool list_expr(Walk *walk, const Expr *expr, size_t height) {
    if (!expr)
        return true;
    if (expr->kind == EXPR_SUBQUERY)
        return list_input(walk, expr->query, height);
    height++;
    if (expr_is_operator(expr, "AND") || expr_is_operator(expr, "OR"))
        for (size_t rest = expr->arguments.count; rest > 2; rest /= PLAN_CHAIN_SIZE)
            height += rest < PLAN_CHAIN_SIZE ? rest : PLAN_CHAIN_SIZE;
    if (!reach(walk, height))
        return false;
    for (size_t i = 0; i < expr->arguments.count; i++)
        if (!list_expr(walk, expr->arguments.items[i], height))
            return false;
    return true;
}

static bool list_exprs(Walk *walk, Exprs exprs) {
    for (size_t i = 0; i < exprs.count; i++)
        if (!list_expr(walk, exprs.items[i], 0))
            return false;
    return true;
}

// Sources come before expressions, since a subquery may read their columns.
static bool list_parts(Walk *walk, const Query *query) {
    bool ok = true;
    for (size_t i = 0; ok && i < query->arms.count; i++)
        ok = list_input(walk, query->arms.items[i], 0);
    for (size_t i = 0; ok && i < query->sources.count; i++)
        ok = !query->sources.items[i]->query || list_input(walk, query->sources.items[i]->query, 0);
    for (size_t i = 0; ok && i < query->sources.count; i++)
        ok = list_exprs(walk, query->sources.items[i]->lists) &&
             list_exprs(walk, query->sources.items[i]->lookup.keys) &&
             list_expr(walk, query->sources.items[i]->condition, 0);
    for (size_t i = 0; ok && i < query->columns.count; i++)
        ok = list_expr(walk, query->columns.items[i].value, 0);
    return ok && list_expr(walk, query->where, 0) && list_exprs(walk, query->groups) &&
           list_exprs(walk, query->order);
}

static bool add_terms(Arena *arena, Exprs *terms, Expr *condition) {
    if (!expr_is_operator(condition, "AND"))
        return vector_push(arena, terms, condition);
    for (size_t i = 0; i < condition->arguments.count; i++)
        if (!add_terms(arena, terms, condition->arguments.items[i]))
            return false;
    return true;
}

static PlanStep *list_step(Plan *plan, const Query *query, size_t depth) {
    PlanStep *step = plan_step(plan, query);
    if (step)
        return step;
    step = arena_new(plan->arena, PlanStep);
    if (step)
        *step = (PlanStep){query, .weight = 1,
                           .uses = arena_array(plan->arena, bool, query->columns.count + 1)};
    if (step && step->uses && !list_parts(&(Walk){plan, step, depth}, query))
        return NULL;
    if (!step || !step->uses ||
        (query->where && !add_terms(plan->arena, &step->terms, query->where)) ||
        !vector_push(plan->arena, &plan->steps, step) ||
        !hash_table_put(&plan->by_query, key_of(&step->query), step)) {
        error_format_memory(plan->error);
        return NULL;
    }
    return step;
}

// ---- Marking what is used

static void mark_expr(const Plan *plan, const Expr *expr) {
    if (!expr)
        return;
    if (expr->kind == EXPR_COLUMN && expr->source->query)
        plan_step(plan, expr->source->query)->uses[expr->column] = true;
    if (expr->kind == EXPR_SUBQUERY) {
        PlanStep *step = plan_step(plan, expr->query);
        step->is_cte = step->uses[0] = true;
        return;
    }
    for (size_t i = 0; i < expr->arguments.count; i++)
        mark_expr(plan, expr->arguments.items[i]);
}

static void mark_exprs(const Plan *plan, Exprs exprs) {
    for (size_t i = 0; i < exprs.count; i++)
        mark_expr(plan, exprs.items[i]);
}

static void mark_input(const Plan *plan, const Source *source) {
    PlanStep *step = plan_step(plan, source->query);
    size_t width = source->query->columns.count;
    step->is_cte = true;
    for (size_t i = width - source->lookup.keys.count; i < width; i++)
        step->uses[i] = true;
}

static bool draws_randomly(const PlanStep *step) {
    const Query *query = step->query;
    bool draws = false;
    for (size_t i = 0; !query->set && i < query->columns.count; i++)
        draws |= step->uses[i] && expr_find_random(query->columns.items[i].value);
    for (size_t i = 0; i < step->terms.count; i++)
        draws |= expr_find_random(step->terms.items[i]) != NULL;
    for (size_t i = 0; i < query->sources.count; i++) {
        const Source *source = query->sources.items[i];
        draws |= source->condition && expr_find_random(source->condition);
        for (size_t k = 0; k < source->lists.count; k++)
            draws |= expr_find_random(source->lists.items[k]) != NULL;
        for (size_t k = 0; k < source->lookup.keys.count; k++)
            draws |= expr_find_random(source->lookup.keys.items[k]) != NULL;
    }
    return draws;
}

static void mark_step(const Plan *plan, const PlanStep *step) {
    const Query *query = step->query;
    for (size_t i = 0; i < query->columns.count; i++) {
        step->uses[i] |= query->set > SET_UNION; // INTERSECT and EXCEPT compare whole rows
        if (step->uses[i])
            mark_expr(plan, query->columns.items[i].value);
    }
    for (size_t i = 0; i < query->arms.count; i++) {
        PlanStep *arm = plan_step(plan, query->arms.items[i]);
        arm->is_arm = true;
        arm->uses = step->uses;
    }
    for (size_t i = 0; i < query->sources.count; i++) {
        const Source *source = query->sources.items[i];
        if (source->query)
            mark_input(plan, source);
        if (source->query && source->query->columns.count && draws_randomly(step)) // see emit_tied
            plan_step(plan, source->query)->uses[0] = true;
        mark_exprs(plan, source->lookup.keys);
        mark_exprs(plan, source->lists);
        mark_expr(plan, source->condition);
    }
    mark_exprs(plan, step->terms);
    mark_exprs(plan, query->groups);
    mark_exprs(plan, query->order);
}

bool plan_make(Plan *plan, const Query *root, bool gives_rowid) {
    PlanStep *last = list_step(plan, root, 0);
    if (!last)
        return false;
    memset(last->uses, true, root->columns.count);
    for (const Query *query = root; gives_rowid && query; query = query->sources.items[0]->query)
        plan_step(plan, query)->gives_rowid = true;
    for (size_t i = plan->steps.count; i-- > 0;) {
        PlanStep *step = plan->steps.items[i];
        if (step != last && !step->is_cte && !step->is_arm)
            continue;
        if (!plan_move_filters(plan, step))
            return error_set_memory(plan->error);
        mark_step(plan, step);
    }
    for (size_t i = 0, number = 0; i < plan->steps.count; i++) {
        number += plan->steps.items[i]->is_cte;
        plan->steps.items[i]->number = number;
    }
    return true;
}

void plan_free(Plan *plan) {
    hash_table_free(&plan->by_query);
}
