// The inside of the stream planner (stream.h), shared by these files:
//
//   stream.c  statements, and the choice of a step for each SELECT
//   table.c   tables, and what is known of their columns
//   window.c  TUMBLE, HOP, CUMULATE and SESSION
//   split.c   what GROUP BY and OVER have in common
//   group.c   GROUP BY
//   over.c    OVER
//   join.c    joins, and other queries that need all of a window's rows at once
//
// The planner rewrites the syntax tree in place, innermost query first; the functions that do so
// are called lower_*. Each item of a FROM clause is replaced by a StreamTable, which is either a
// step's output or a stateless view of such outputs. It is bound at once, so that the enclosing
// query knows its columns.
#pragma once

#include "ext/rewrite/parse_nodes.h"
#include "ext/stream/stream.h"

// How a column relates to the watermark: not at all, as a row's event time, or as a window's
// window_start, window_end or window_time.
typedef enum { TIME_NONE, TIME_ROW, TIME_WINDOW_START, TIME_WINDOW_END, TIME_WINDOW } TimeKind;

// Whether the watermark bounds such a column, so that rows can be windowed or ordered by it.
static inline bool time_is_instant(TimeKind kind) {
    return kind == TIME_ROW || kind == TIME_WINDOW;
}

typedef struct {
    TimeKind kind;
    bool is_on_clock;
    size_t window; // the same for a window's columns and its time column; 0 if there is none
} TimeRole;

struct StreamTable {
    Text name; // "#" and its index, unless it is an input or a named view
    Relation relation;
    TimeRole *roles; // for each column
    Steps reads;
};

typedef struct {
    Parser maker; // used to make syntax nodes and to report errors
    StreamPlan *plan;
    StreamTable **ctes; // by their index, once they have been used
} Planner;

#define planner_push(planner, vector, ...) parser_push(&(planner)->maker, vector, __VA_ARGS__)

// A function that returns a table or a step returns NULL on failure, with the error in `maker`.
#define planner_fail(planner, ...) (parser_fail(&(planner)->maker, __VA_ARGS__), NULL)

// A new value for a TimeRole's `window`, which is unique to the table that was made last.
static inline size_t window_number(const Planner *planner) {
    return planner->plan->tables.count;
}

// ---- table.c

StreamTable *table_new(Planner *planner, Relation relation);
StreamTable *table_named(const StreamPlan *plan, Text name);

// Binds a query whose FROM clauses name only StreamTables.
StreamTable *table_of_query(Planner *planner, Select *select);

Step *step_new(Planner *planner, StepKind kind, size_t offset);
StreamTable *table_of_step(Planner *planner, Step *step, Schema schema);
bool table_emit(Planner *planner, const StreamTable *table, Statement *statement);

// Adds `table` as the step's next feed. It may be NULL after a failure, and then this fails too.
bool step_add_feed(Planner *planner, Step *step, const StreamTable *table, size_t time_column);

void from_set_table(From *from, const StreamTable *table);
Select *select_all(Planner *planner, const StreamTable *table);
Node *column_node(Planner *planner, Text name, size_t offset);

// Adds an item with a generated name to the select list, and returns its position.
size_t select_add(Planner *planner, Select *select, Node *value);

// A column of one of a select's tables.
typedef struct {
    size_t from;
    size_t index; // STREAM_NO_COLUMN if the expression is anything else
    TimeRole role;
} FromColumn;

FromColumn select_find_column(const Planner *planner, const Select *select, const Node *node);
bool select_same_value(const Planner *planner, const Select *select, const Node *a, const Node *b);

// The TimeRole of an expression after the select's tables have been joined.
TimeRole select_role(const Planner *planner, const Select *select, const Node *value);

// The TimeRole of a column after a step has held its rows until the watermark passed the column
// `awaited`. Other time columns may then lie behind the watermark, and lose their role.
TimeRole role_after_waiting(const TimeRole *roles, size_t column, size_t awaited);

// In HAVING and QUALIFY, replaces each alias with its expression, unless a column has that name.
void select_expand_aliases(Planner *planner, Select *select);

// These list every node of an expression, or of a select's expressions, except within subqueries.
void node_flatten(Planner *planner, Node *node, Nodes *nodes);
Nodes select_flatten(Planner *planner, const Select *select);

// The names that a select mentions, including in its arms and subqueries. A step that buffers rows
// need not store any other column.
typedef struct {
    Nodes nodes;
    bool has_all; // there is a `*`, or the like
} Mentions;

void mentions_add(Planner *planner, const Select *select, Mentions *mentions);

// Adds the columns of a From's StreamTable to the select list. Unmentioned ones become NULL.
void select_add_mentioned(Planner *planner, Select *select, const From *from,
                          const Mentions *mentions);

// ---- stream.c

StreamTable *lower_select(Planner *planner, Select *select);

// These turn a From into a StreamTable. The first ignores the From's `windowing`, and the second
// applies it.
StreamTable *lower_plain_from(Planner *planner, From *from);
StreamTable *lower_from(Planner *planner, From *from);

// ---- window.c

// Reads the windowing of a From that names a StreamTable.
bool lower_windowing(Planner *planner, const From *from, Window *window, TimeRole *role);

// Returns a table that has a copy of each row for every window that the row belongs to.
StreamTable *lower_windowed_rows(Planner *planner, const From *from);

// The names of the columns that a window adds, and the TimeKind of such a name (else TIME_NONE).
extern const char *const window_columns[3];
TimeKind window_column_kind(Text name);

// ---- split.c, group.c and over.c

bool node_is_aggregate(const Node *node);

StreamTable *lower_group(Planner *planner, Select *select);

// Whether the select's window functions can be computed incrementally. If so, call lower_over.
bool can_lower_over(Planner *planner, const Select *select);
StreamTable *lower_over(Planner *planner, Select *select);

// ---- join.c

// Whether the select's joins, window functions and DISTINCT only combine rows of the same window.
bool keeps_within_windows(Planner *planner, const Select *select);

// Makes a STEP_HOLD. If `needs_end` is NULL, it runs the select for each window. Otherwise it waits
// for the end of its input, and `needs_end` names the clause that requires that.
StreamTable *lower_hold(Planner *planner, Select *select, const char *needs_end);

// Makes a STEP_JOIN for a select over two tables, in which nothing else needs a step.
StreamTable *lower_join(Planner *planner, Select *select);
