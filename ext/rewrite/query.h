// A bound query: every name is resolved, every expression has a type, and every conversion is
// spelt out. Each Query is one simple SELECT, so what the user wrote as one may be several stages,
// each reading the one before.
#pragma once

#include "ext/rewrite/syntax.h"

enum { QUERY_MAX_COLUMNS = 2000, QUERY_MAX_SOURCES = 60, QUERY_MAX_ARMS = 500 }; // SQLite's
enum { QUERY_MAX_LISTS = 24 };

typedef struct Expr Expr;
typedef struct Source Source;

typedef VECTOR(Expr *) Exprs;

typedef enum {
    EXPR_CONSTANT,  // `value`; `name` has a number's spelling, or how bytes began
    EXPR_COLUMN,    // `column` of `source`
    EXPR_CALL,      // of our `function`
    EXPR_NATIVE,    // of SQLite's function `name`
    EXPR_OPERATOR,  // `name`: a comparison, AND, OR, NOT, ||, BETWEEN, IN, IN QUERY, EXISTS
    EXPR_CASE,      // as NODE_CASE
    EXPR_SUBQUERY,  // `query`; the arguments are the very nodes in it that read outer columns
    EXPR_AGGREGATE, // a call, then any filter
    EXPR_WINDOW,    // a call, its EXPR_KEYs, then any filter; `name` is the frame
    EXPR_KEY,       // sorts in the direction that `name` says; without one, it partitions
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
    bool is_pinned;   // a constant that stands in its call's site (functions/site.h)
    bool is_distinct; // of a native count
    bool has_filter;
};

// Set only by plan_lookup.h. The source's stage ends in a column for each key, and is computed
// beforehand. The source then gives the rows in which those columns equal `keys`.
typedef struct {
    bool is_lookup;
    Exprs keys;
    uint32_t null_keys; // a bit for each key in which NULL equals NULL
    bool answers_in;    // it gives one row instead, whose first column says whether the key is IN
} SourceLookup;

// What a query reads: another query, lists to unnest, or else a table.
struct Source {
    size_t number; // tells it from any other that is in scope
    const Query *query;
    Exprs lists; // column 0 is the position, and the elements follow
    Relation table;
    JoinKind join; // with those before it
    Expr *condition;
    SourceLookup lookup;
};

typedef enum {
    COLUMN_VISIBLE,
    COLUMN_QUALIFIED, // one side of USING, which only `table.name` reaches
    COLUMN_HIDDEN,    // carried along, and reached by no name
} Visibility;

// A column of a result, or one that is in scope.
typedef struct {
    Text name;
    Expr *value; // in a set's result, only its type and offset count
    Text table;
    Text alias;      // as in a Field
    Text spare_name; // for when another column of the statement's result has taken `name`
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

    SetKind set; // in place of all but `columns`; never SET_UNION
    VECTOR(Query *) arms;

    Schema schema; // these are set only in a whole statement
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
