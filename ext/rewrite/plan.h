// Plans a bound query for emitting. The plan lists the query's stages so that each comes before
// those that read it, pushes filters down, and finds which columns of each stage are used.
//
// Unused columns matter because most stages are emitted with a fence (`LIMIT -1 OFFSET 0`), which
// stops SQLite from inlining them. SQLite computes every column of a fenced stage, needed or not.
#pragma once

#include "ext/base/hash_table.h"
#include "ext/rewrite/query.h"

// SQLite copies a stage for each reference to it, and recurses into each copy. A step's weight is
// the size of that expansion, and its height is the depth. Past these limits a query is refused.
enum { PLAN_MAX_WEIGHT = 20000, PLAN_MAX_HEIGHT = 950 };

// A chain of AND, OR, || or coalesce with more operands than this is emitted as a tree.
enum { PLAN_CHAIN_SIZE = 32 };

typedef struct {
    const Query *query;
    size_t number;
    size_t weight, height;
    size_t reader_count;
    bool is_cte, is_arm; // how it is emitted; neither if it is the root or is unused
    bool gives_rowid;    // it also returns its first source's rowid, after its columns
    Exprs terms;         // of its WHERE, after plan_move_filters
    bool *uses;          // whether each column is used; a set's arms share one array

    // These are set only by edit_replan.
    bool is_correlated; // it, or a stage inside it, reads a column of an enclosing query
    size_t reach;       // the highest number among the enclosing sources that it reads
} PlanStep;

typedef struct {
    VECTOR(PlanStep *) steps; // each before those that read it; the root is last
    HashTable by_query;
    Arena *arena;
    Error *error;
    bool is_unlimited; // do not enforce the limits of weight and height
} Plan;

// The caller sets the plan's `arena` and `error`, and must call plan_free even if this fails. With
// `gives_rowid`, every step from the root down to the input table also returns that table's rowid.
bool plan_make(Plan *plan, const Query *root, bool gives_rowid);
PlanStep *plan_step(const Plan *plan, const Query *query);
void plan_free(Plan *plan);

// Pushes the terms of a step's WHERE into the steps that it reads, where that is safe. False when
// memory has run out.
bool plan_move_filters(const Plan *plan, PlanStep *step);

// Whether an expression is cheap and cannot fail, so that it may be evaluated twice, or on rows
// that a filter would have dropped.
bool plan_is_light(const Expr *expr);

// Whether it is one of $1, $2, …, which are bound as text when the query runs. A parameter's
// `column` is its index, from 0.
static inline bool expr_is_parameter(const Expr *expr) {
    return expr->kind == EXPR_NATIVE && expr->name.size && expr->name.data[0] == '$';
}

// A copy of one node and of its list of arguments. NULL when memory has run out.
Expr *expr_copy_node(const Expr *expr, Arena *arena);

// Whether it decodes a log straight from a scan's columns. The scan can then do the decoding
// itself, once for each row.
bool expr_is_decoding(const Expr *expr);
