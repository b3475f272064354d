// The lowering that GROUP BY and OVER have in common. It splits a select into three parts:
//
//   1. a feed, which computes the keys and the arguments of the aggregate or window calls;
//   2. a step, which runs those calls;
//   3. the rest of the select, rewritten to read the step's columns in place of the calls.
#pragma once

#include "ext/stream/planner.h"

enum { WINDOW_WIDTH = COUNT_OF(window_columns) };

typedef struct {
    Planner *planner;
    Select written; // a copy of the original select, for resolving its names
    Step *step;
    Select *feed;
    Nodes calls;
    Nodes keys;
    const Node *bounds[WINDOW_WIDTH]; // the GROUP BY keys that are the window's columns
} Split;

static inline bool is_call(const Node *node, const char *name) {
    return node->kind == NODE_CALL && text_is_any_case(node->name.text, name);
}

// Starts a split: makes the step, and a feed with the select's FROM and WHERE.
bool split_begin(Split *split, Planner *planner, const Select *select, StepKind kind);

// Returns the position of an expression in `nodes`, and adds it there if it is new.
size_t split_intern(Split *split, Nodes *nodes, Node *node);

// The name of one of the step's columns. `kind` is "key", "result" or "set".
Text split_column(const Split *split, const char *kind, size_t index);

// These rewrite an expression, or a select's items and ORDER BY, to read the step's columns. Both
// add the calls that they find to `calls`.
Node *split_substitute(Split *split, Node *node);
void split_substitute_items(Split *split, Select *select);

// These add columns to the feed: the given values, or the arguments of the calls found so far.
Span split_add_columns(Split *split, Nodes values);
void split_add_calls(Split *split);

// Binds the feed as it is so far, only to learn the types of its columns.
StreamTable *split_draft(Split *split);

// Completes the step. Its columns are those of `first`, followed by the results of the calls.
StreamTable *split_finish(Split *split, const StreamTable *draft, Schema first, size_t time_column);

// Lowers what is left of the select, which now reads `table`.
StreamTable *split_lower_rest(Planner *planner, Select *select, const StreamTable *table,
                              Name alias);
