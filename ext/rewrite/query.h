// The binder's output. In a bound query, every name is resolved, every expression has a type, and
// every conversion is explicit.
//
// Each Query is one simple SELECT, called a stage. A SELECT that the user wrote may become several
// stages, each reading the one before: for example one that groups, one that computes window
// functions, and one that sorts.
#pragma once

#include "ext/rewrite/syntax.h"

enum { QUERY_MAX_COLUMNS = 2000, QUERY_MAX_SOURCES = 60, QUERY_MAX_ARMS = 500 }; // SQLite's
enum { QUERY_MAX_LISTS = 24 };

typedef struct Expr Expr;
typedef struct Source Source;

typedef VECTOR(Expr *) Exprs;

typedef enum {
    EXPR_CONSTANT,  // `value`; `name` keeps a number's spelling, or the prefix of bytes
    EXPR_COLUMN,    // `column` of `source`
    EXPR_CALL,      // of our `function`
    EXPR_NATIVE,    // of SQLite's function `name`
    EXPR_OPERATOR,  // `name`: a comparison, AND, OR, NOT, ||, BETWEEN, IN, IN QUERY, EXISTS
    EXPR_CASE,      // as NODE_CASE
    EXPR_SUBQUERY,  // `query`; the arguments point at its nodes that read outer columns
    EXPR_AGGREGATE, // a call, then any filter
    EXPR_WINDOW,    // a call, its EXPR_KEYs, then any filter; `name` is the frame
    EXPR_KEY,       // a sort key, whose direction is `name`; without one, a partition key
    EXPR_UNNEST,    // in a select list, until it becomes a Source
} ExprKind;

struct Expr {
    ExprKind kind;
    const Type *type;
    size_t offset;
    Exprs arguments;
    Text name;
    Value value;
    const Function *function;
    const Source *source;
    size_t column;
    const Query *query;
    bool is_pinned;   // a constant that is written into its call's site (functions/site.h)
    bool is_distinct; // of a native count
    bool has_filter;
};

// Makes a source a hash lookup; only plan_lookup.h sets it. The source's stage is computed
// beforehand, and its last columns are the keys. For each outer row, the source then returns the
// rows in which those columns equal `keys`.
typedef struct {
    bool is_lookup;
    Exprs keys;
    uint32_t null_keys; // a bit for each key in which NULL equals NULL
    bool answers_in;    // it returns one row instead, whose first column is the result of IN
} SourceLookup;

// One item of a FROM clause: another query, lists to unnest, or else a table.
struct Source {
    size_t number; // unique among the sources in scope
    const Query *query;
    Exprs lists; // column 0 is the position, and the elements follow
    Relation table;
    JoinKind join; // how it is joined to the sources before it
    Expr *condition;
    SourceLookup lookup;
};

typedef enum {
    COLUMN_VISIBLE,
    COLUMN_QUALIFIED, // one side of USING, which is visible only as `table.name`
    COLUMN_HIDDEN,    // passed on between stages, but not visible by any name
} Visibility;

// A column of a result, or one that is in scope.
typedef struct {
    Text name;
    Expr *value; // in a set's result, only its type and offset count
    Text table;
    Text alias;      // as in a Field
    Text spare_name; // used if another column of the statement's result is called `name`
    Visibility visibility;
    Text dotted_table; // `a.b`, where `table` is only its last part
    bool is_element;   // of UNNEST(…) AS name, so that `name.*` spreads it
} BoundColumn;

typedef VECTOR(BoundColumn) BoundColumns;

struct Query {
    BoundColumns columns; // the hidden ones come last
    VECTOR(Source *) sources;
    Expr *where;
    bool is_grouped;
    Exprs groups;
    Exprs order; // EXPR_KEYs
    bool is_limited;
    int64_t limit, skip;

    SetKind set; // if set, only `columns` and `arms` apply; never SET_UNION
    VECTOR(Query *) arms;

    Schema schema; // these three are set only in the statement's outermost query
    bool names_op, reads_once;
};

// Whether it reads more than one source, not counting lists.
bool query_is_join(const Query *query);

size_t source_width(const Source *source);

// Whether the two give the same value on every row.
bool expr_equal(const Expr *a, const Expr *b);

// Whether there is a node of that kind in `expr`, not counting its subqueries.
bool expr_contains(const Expr *expr, ExprKind kind);

// A call of random() or uuid() in `expr`, not counting its subqueries; or NULL.
const Expr *expr_find_random(const Expr *expr);

bool expr_is_text_literal(const Expr *expr); // that is not NULL
bool expr_is_operator(const Expr *expr, const char *name);
bool expr_is_call(const Expr *expr, const char *name); // by the function's first name
