// RIGHT JOIN, FULL JOIN, INTERSECT and EXCEPT, in terms of what has lookups and parallel grouping.
#include "ext/rewrite/plan_lookup.h"
#include "ext/types/order.h"

static Query *make_union(Editor *editor, const Query *model) {
    Query *all = edit_query(editor, (Query){.set = SET_UNION_ALL});
    for (size_t i = 0; !editor->arena->failed && i < model->columns.count; i++)
        edit_add_column(editor, all,
                        edit_constant(editor, model->columns.items[i].value->type, value_null()));
    return all;
}

// ---- RIGHT and FULL joins:
//
//     SELECT a.*, b.* FROM a [LEFT] JOIN b ON condition
//     UNION ALL SELECT NULL, b.* FROM b WHERE NOT EXISTS (SELECT FROM a WHERE condition)

// The binder has seen to it that such a join is the first of its stage.
typedef struct {
    const Source *left, *right;
    const Query *left_rows, *right_rows;
} OuterJoin;

static Expr *copy_condition(Editor *editor, const OuterJoin *join, const Source *left,
                            const Source *right) {
    if (!join->right->condition)
        return NULL;
    return edit_copy(editor, edit_copy(editor, join->right->condition, join->left, left),
                     join->right, right);
}

// With no `source`, the columns are NULL.
static void add_columns(Editor *editor, Query *query, const Query *rows, const Source *source) {
    for (size_t i = 0; !editor->arena->failed && i < rows->columns.count; i++) {
        const Type *type = rows->columns.items[i].value->type;
        edit_add_column(editor, query,
                        source ? edit_column(editor, source, i, type)
                               : edit_constant(editor, type, value_null()));
    }
}

static Query *find_matches(Editor *editor, const OuterJoin *join) {
    Query *arm = edit_query(editor, (Query){0});
    const Source *left = edit_add_source(editor, arm, (Source){.query = join->left_rows});
    Source *right = edit_add_source(editor, arm, (Source){.query = join->right_rows});
    right->join = join->right->join == JOIN_FULL ? JOIN_LEFT : JOIN_INNER;
    right->condition = copy_condition(editor, join, left, right);
    add_columns(editor, arm, join->left_rows, left);
    add_columns(editor, arm, join->right_rows, right);
    return arm;
}

static Query *find_unmatched(Editor *editor, const OuterJoin *join) {
    Query *arm = edit_query(editor, (Query){0});
    const Source *right = edit_add_source(editor, arm, (Source){.query = join->right_rows});
    add_columns(editor, arm, join->left_rows, NULL);
    add_columns(editor, arm, join->right_rows, right);

    Query *matches = edit_query(editor, (Query){0});
    const Source *left = edit_add_source(editor, matches, (Source){.query = join->left_rows});
    edit_add_column(editor, matches, edit_constant(editor, &type_null, value_null()));
    matches->where = copy_condition(editor, join, left, right);
    Expr *subquery = edit_expr(editor, (Expr){EXPR_SUBQUERY, &type_null, .query = matches});
    arm->where =
        edit_operator(editor, "NOT", edit_operator(editor, "EXISTS", subquery, NULL), NULL);
    return arm;
}

// Has the columns of the right side read from the left, which is about to have them after its own.
static void move_columns(Expr *expr, const OuterJoin *join) {
    for (size_t i = 0; i < expr->arguments.count; i++)
        move_columns(expr->arguments.items[i], join);
    if (expr->kind == EXPR_COLUMN && expr->source == join->right) {
        expr->source = join->left;
        expr->column += source_width(join->left);
    }
}

void plan_outer_join(Editor *editor, const PlanStep *step) {
    Query *stage = (Query *)step->query;
    if (stage->sources.count < 2 || stage->sources.items[1]->join <= JOIN_LEFT)
        return;
    Source *left = stage->sources.items[0], *right = stage->sources.items[1];
    if (step->is_correlated || (right->condition && expr_is_opaque(right->condition)) ||
        source_width(left) + source_width(right) > QUERY_MAX_COLUMNS)
        return;
    OuterJoin join = {left, right, edit_read(editor, left), edit_read(editor, right)};
    Query *matches = find_matches(editor, &join);
    Query *all = make_union(editor, matches);
    edit_push(editor, &all->arms, matches);
    edit_push(editor, &all->arms, find_unmatched(editor, &join));

    Exprs exprs = edit_list_exprs(editor, stage);
    for (size_t i = 0; i < exprs.count; i++)
        move_columns(exprs.items[i], &join);
    *left = (Source){left->number, all};
    stage->sources.count--;
    for (size_t i = 1; i < stage->sources.count; i++)
        stage->sources.items[i] = stage->sources.items[i + 1];
}

// ---- INTERSECT and EXCEPT group the rows of all the arms, each with the number of its arm

static Expr *make_aggregate(Editor *editor, const char *name, bool is_distinct, Expr *argument) {
    Expr *call = edit_expr(editor, (Expr){EXPR_NATIVE, &type_int64, .arguments = {&argument, 1},
                                          .name = text_of(name), .is_distinct = is_distinct});
    return edit_expr(editor, (Expr){EXPR_AGGREGATE, &type_int64, .arguments = {&call, 1}});
}

void plan_set_comparison(Editor *editor, const PlanStep *step) {
    Query *stage = (Query *)step->query;
    size_t width = stage->columns.count;
    if (stage->set <= SET_UNION || step->is_correlated || width == QUERY_MAX_COLUMNS)
        return;
    // Such values are grouped by a key, but compared here as they are.
    for (size_t i = 0; i < width; i++)
        if (order_needs_key(stage->columns.items[i].value->type))
            return;
    bool is_except = stage->set == SET_EXCEPT;
    Query *all = edit_detach(editor, stage);
    all->set = SET_UNION_ALL;
    edit_add_column(editor, all, edit_constant(editor, &type_int64, value_null()));
    for (size_t i = 0; i < all->arms.count; i++)
        edit_add_column(editor, all->arms.items[i],
                        edit_constant(editor, &type_int64, value_integer((int64_t)i)));

    Query *groups = edit_read(editor, &(Source){.query = all});
    groups->is_grouped = true;
    if (editor->arena->failed)
        return;
    for (size_t i = 0; i < width; i++)
        edit_push(editor, &groups->groups, groups->columns.items[i].value);
    Expr **arms = &groups->columns.items[width].value;
    *arms = make_aggregate(editor, is_except ? "max" : "count", !is_except, *arms);

    Source *source = stage->sources.items[0];
    source->query = groups;
    Value wanted = value_integer(is_except ? 0 : (int64_t)all->arms.count);
    stage->where = edit_operator(editor, "=", edit_column(editor, source, width, &type_int64),
                                 edit_constant(editor, &type_int64, wanted));
}
