// For the passes that change a bound query in place (plan_lookup.h).
//
// Running out of memory is sticky, in the arena. Spare nodes are then handed out, so nothing checks
// for NULL, but a walk must not begin once the arena has failed.
#pragma once

#include "ext/rewrite/plan.h"

typedef struct {
    Plan plan; // as of the start of the pass, so it lacks the stages that the pass has made
    Arena *arena;
    Expr spare_expr;
    Source spare_source;
    Query spare_query;
} Editor;

// Plans `root` anew. Each stage's WHERE becomes the terms that the plan left it, and the steps get
// `is_correlated`. The editor's plan must be freed even if this fails.
bool edit_replan(Editor *editor, Query *root);

#define edit_push(editor, vector, ...) (void)vector_push((editor)->arena, vector, __VA_ARGS__)

// Each of these makes a node. A list of arguments is copied.
Expr *edit_expr(Editor *editor, Expr expr);
Expr *edit_column(Editor *editor, const Source *source, size_t column, const Type *type);
Expr *edit_constant(Editor *editor, const Type *type, Value value);
Expr *edit_operator(Editor *editor, const char *name, Expr *left, Expr *right); // `right` or NULL
Expr *edit_conjunction(Editor *editor, Exprs terms);                            // NULL of none
Query *edit_query(Editor *editor, Query query);
Source *edit_add_source(Editor *editor, Query *query, Source source);
void edit_add_column(Editor *editor, Query *query, Expr *value);

// A copy of `expr`, which has no subquery, that reads `to` wherever it read `from`.
Expr *edit_copy(Editor *editor, const Expr *expr, const Source *from, const Source *to);

// A new stage that reads what `source` does, as its only source, and gives all of its columns.
Query *edit_read(Editor *editor, const Source *source);

// Moves all of a stage into a new one, which it gives. The stage then passes on that one's columns.
Query *edit_detach(Editor *editor, Query *stage);

// Appends the terms of an AND; `condition` may be NULL.
void edit_add_terms(Editor *editor, Exprs *terms, Expr *condition);

// The expressions of all of a stage's clauses.
Exprs edit_list_exprs(Editor *editor, const Query *stage);

// Whether it has a subquery or a volatile call, so that a copy of it would not do.
bool expr_is_opaque(const Expr *expr);
