#include "ext/rewrite/plan_edit.h"

// ---- Making nodes

Expr *edit_expr(Editor *editor, Expr expr) {
    Expr *made = expr_copy_node(&expr, editor->arena);
    if (made)
        return made;
    editor->spare_expr = (Expr){EXPR_CONSTANT, &type_null};
    return &editor->spare_expr;
}

Expr *edit_column(Editor *editor, const Source *source, size_t column, const Type *type) {
    return edit_expr(editor, (Expr){EXPR_COLUMN, type, .source = source, .column = column});
}

Expr *edit_constant(Editor *editor, const Type *type, Value value) {
    return edit_expr(editor, (Expr){EXPR_CONSTANT, type, .value = value});
}

Expr *edit_operator(Editor *editor, const char *name, Expr *left, Expr *right) {
    Exprs operands = {(Expr *[]){left, right}, right ? 2 : 1};
    return edit_expr(
        editor, (Expr){EXPR_OPERATOR, &type_boolean, .arguments = operands, .name = text_of(name)});
}

Expr *edit_conjunction(Editor *editor, Exprs terms) {
    if (terms.count <= 1)
        return terms.count ? terms.items[0] : NULL;
    return edit_expr(editor,
                     (Expr){EXPR_OPERATOR, &type_boolean, .arguments = terms, .name = TEXT("AND")});
}

Query *edit_query(Editor *editor, Query query) {
    Query *made = arena_new(editor->arena, Query);
    made = made ? made : &editor->spare_query;
    *made = query;
    return made;
}

Source *edit_add_source(Editor *editor, Query *query, Source source) {
    Source *added = arena_new(editor->arena, Source);
    added = added ? added : &editor->spare_source;
    *added = source;
    edit_push(editor, &query->sources, added);
    return added;
}

void edit_add_column(Editor *editor, Query *query, Expr *value) {
    edit_push(editor, &query->columns, (BoundColumn){.value = value});
}

Expr *edit_copy(Editor *editor, const Expr *expr, const Source *from, const Source *to) {
    Expr *copy = edit_expr(editor, *expr);
    if (copy->kind == EXPR_COLUMN && copy->source == from)
        copy->source = to;
    for (size_t i = 0; i < copy->arguments.count; i++)
        copy->arguments.items[i] = edit_copy(editor, expr->arguments.items[i], from, to);
    return copy;
}

// ---- Stages

static const Type *column_type(const Source *source, size_t column) {
    if (source->query)
        return source->query->columns.items[column].value->type;
    if (source->lists.count)
        return column ? source->lists.items[column - 1]->type->element : &type_int64;
    return source->table.schema.fields[column].type;
}

Query *edit_read(Editor *editor, const Source *source) {
    Query *query = edit_query(editor, (Query){0});
    const Source *own = edit_add_source(
        editor, query,
        (Source){.query = source->query, .lists = source->lists, .table = source->table});
    for (size_t i = 0; !editor->arena->failed && i < source_width(source); i++)
        edit_add_column(editor, query, edit_column(editor, own, i, column_type(source, i)));
    return query;
}

Query *edit_detach(Editor *editor, Query *stage) {
    Query *moved = edit_query(editor, *stage);
    Query *reader = edit_read(editor, &(Source){.query = moved});
    if (!editor->arena->failed)
        *stage = (Query){reader->columns, reader->sources, .schema = stage->schema};
    return moved;
}

void edit_add_terms(Editor *editor, Exprs *terms, Expr *condition) {
    if (condition && !expr_is_operator(condition, "AND"))
        edit_push(editor, terms, condition);
    else
        for (size_t i = 0; condition && i < condition->arguments.count; i++)
            edit_add_terms(editor, terms, condition->arguments.items[i]);
}

static void add_all(Editor *editor, Exprs *all, Exprs more) {
    for (size_t i = 0; i < more.count; i++)
        edit_push(editor, all, more.items[i]);
}

Exprs edit_list_exprs(Editor *editor, const Query *stage) {
    Exprs all = {0};
    for (size_t i = 0; i < stage->columns.count; i++)
        edit_push(editor, &all, stage->columns.items[i].value);
    for (size_t i = 0; i < stage->sources.count; i++) {
        const Source *source = stage->sources.items[i];
        add_all(editor, &all, source->lists);
        add_all(editor, &all, source->lookup.keys);
        edit_add_terms(editor, &all, source->condition);
    }
    edit_add_terms(editor, &all, stage->where);
    add_all(editor, &all, stage->groups);
    add_all(editor, &all, stage->order);
    return all;
}

bool expr_is_opaque(const Expr *expr) {
    for (size_t i = 0; i < expr->arguments.count; i++)
        if (expr_is_opaque(expr->arguments.items[i]))
            return true;
    return expr->kind == EXPR_SUBQUERY ||
           (expr->kind == EXPR_CALL && expr->function->flags & FUNCTION_VOLATILE);
}

// ---- Planning anew

static void raise_reach(PlanStep *step, size_t reach) {
    step->reach = reach > step->reach ? reach : step->reach;
}

static void find_reach(const Plan *plan, PlanStep *step, const Expr *expr) {
    if (expr->kind == EXPR_SUBQUERY) {
        raise_reach(step, plan_step(plan, expr->query)->reach);
        return;
    }
    if (expr->kind == EXPR_COLUMN)
        raise_reach(step, expr->source->number);
    for (size_t i = 0; i < expr->arguments.count; i++)
        find_reach(plan, step, expr->arguments.items[i]);
}

// The sources are numbered in the order of the steps, in which a stage follows all that lie inside
// it. So a stage is correlated if it reaches a number beyond those of its own sources.
static void find_correlations(Editor *editor) {
    const Plan *plan = &editor->plan;
    for (size_t i = 0, number = 0; i < plan->steps.count; i++) {
        const Query *stage = plan->steps.items[i]->query;
        for (size_t k = 0; k < stage->sources.count; k++)
            stage->sources.items[k]->number = ++number;
    }
    for (size_t i = 0, number = 0; i < plan->steps.count; i++) {
        PlanStep *step = plan->steps.items[i];
        const Query *stage = step->query;
        Exprs exprs = edit_list_exprs(editor, stage);
        for (size_t k = 0; k < exprs.count; k++)
            find_reach(plan, step, exprs.items[k]);
        for (size_t k = 0; k < stage->arms.count; k++)
            raise_reach(step, plan_step(plan, stage->arms.items[k])->reach);
        for (size_t k = 0; k < stage->sources.count; k++)
            if (stage->sources.items[k]->query)
                raise_reach(step, plan_step(plan, stage->sources.items[k]->query)->reach);
        number += stage->sources.count;
        step->is_correlated = step->reach > number;
    }
}

// Only the query as it was written is held to the limits, which are those of one statement.
bool edit_replan(Editor *editor, Query *root) {
    Plan *plan = &editor->plan;
    Plan fresh = {.arena = editor->arena, .error = plan->error, .is_unlimited = plan->steps.count};
    plan_free(plan);
    *plan = fresh;
    if (editor->arena->failed)
        return error_set_memory(plan->error);
    if (!plan_make(plan, root, false))
        return false;
    for (size_t i = 0; i < plan->steps.count; i++)
        ((Query *)plan->steps.items[i]->query)->where =
            edit_conjunction(editor, plan->steps.items[i]->terms);
    find_correlations(editor);
    return !editor->arena->failed || error_set_memory(plan->error);
}
