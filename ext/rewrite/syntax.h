// A query as it was written. Syntax that only spells a function (LIKE, EXTRACT, [1, 2]) is a call
// by now.
#pragma once

#include "ext/rewrite/rewrite.h"

// How deep expressions and queries may nest; `a + b + c` is two deep.
enum { SYNTAX_MAX_DEPTH = 400 };

typedef struct Node Node;
typedef struct Select Select;

typedef struct {
    Text text; // in lower case, unless it is exact
    bool is_exact;
    size_t offset;
    Text spelling; // before it was folded; only of what the user wrote
} Name;

typedef VECTOR(Name) Names;
typedef VECTOR(Node *) Nodes;

typedef struct {
    Node *key;
    bool is_descending;
    bool has_nulls_first;
} SortNode;

typedef VECTOR(SortNode) SortNodes;

typedef struct {
    Nodes partition;
    SortNodes order;
    Text frame;                    // "ROWS 1 PRECEDING", in SQL that has been checked; or empty
    bool has_distance;             // a RANGE frame that subtracts from its key
    bool has_number, has_interval; // how the frame's distances are written
    bool counts_rows;              // a ROWS or GROUPS frame
    int64_t start, end; // how far the frame's bounds precede the row, or ±FRAME_UNBOUNDED
    Name name;          // OVER name, while the parser has not met its definition
} WindowNode;

#define FRAME_UNBOUNDED INT64_MAX

typedef enum {
    NODE_LITERAL,   // `type` and `value`
    NODE_NUMBER,    // `name` is its spelling
    NODE_NAME,      // a column
    NODE_PARAMETER, // `name` is its spelling, and `value` its number
    NODE_FIELD,     // arguments[0].name
    NODE_INDEX,     // arguments[0][arguments[1]]
    NODE_CALL,      // name(arguments)
    NODE_OPERATOR,  // `name` is an arithmetic or bit operator, or ||
    NODE_LOGIC,     // `name` is AND or OR, over any number of arguments
    NODE_NOT,
    NODE_COMPARE,  // `name` is SQLite's =, <>, <, <=, >, >=, IS, IN or BETWEEN
    NODE_CASE,     // [operand] {when then} else; there is an operand if the count is even
    NODE_CAST,     // to `type`; `name` is cast or try_cast
    NODE_SUBQUERY, // `name` is empty, EXISTS or IN
} NodeKind;

struct Node {
    NodeKind kind;
    size_t offset;
    size_t depth;
    Text spelling; // of an operand or a whole expression, for messages; may be empty
    Name name;
    Nodes arguments;
    const Type *type;
    Value value;
    Select *query;
    bool is_distinct; // the rest is for aggregates and window functions
    bool ignores_nulls;
    bool gives_default; // a coalesce that stands for the last argument of lag or lead
    SortNodes order;
    Node *filter;
    WindowNode *window;
};

// One entry of a select list.
typedef struct Item {
    Node *value;   // NULL for a star
    Name name;     // the alias; of a star, the table
    Text spelling; // names the column if nothing else does
    Names excluded;
    VECTOR(struct Item) replaced;
} Item;

typedef struct {
    Name name;
    Names columns;
    Select *query;
    size_t index; // among all of the statement's
} Cte;

typedef enum { JOIN_CROSS, JOIN_INNER, JOIN_LEFT, JOIN_RIGHT, JOIN_FULL } JoinKind;

// Flink's TUMBLE(TABLE t, DESCRIPTOR(time), lengths) and its kin. The binder never sees one: see
// stream.h.
typedef struct {
    Name name;
    Nodes partition;
    Name time;
    Nodes lengths;
    Names labels; // for each length, the SIZE of `SIZE => …`; or empty
} Windowing;

enum { TABLE_NAME_MAX_PARTS = 3 };

// `a.b`, as one name.
static inline Name name_join(Name a, Name b, Arena *arena) {
    return (Name){arena_format(arena, "%.*s.%.*s", TEXT_ARGS(a.text), TEXT_ARGS(b.text)),
                  a.is_exact && b.is_exact, a.offset};
}

// One table of a FROM clause: a CTE, a query, lists to unnest, or else a table.
typedef struct {
    size_t offset;
    const Cte *cte;
    Select *query;
    Nodes lists;
    bool has_ordinality;
    Text series; // the function that gives the list, which also names its column
    TableName table;
    const Windowing *windowing; // around the table or the query
    Name alias;
    Text dotted_name; // of a table `a.b` without an alias, which then is `b`
    Names columns;
    JoinKind join; // with those before it
    bool is_natural;
    Node *condition;
    Names shared; // USING
} From;

typedef enum { SET_NONE, SET_VALUES, SET_UNION_ALL, SET_UNION, SET_INTERSECT, SET_EXCEPT } SetKind;

// A SELECT, or else a `set` of arms. Each row of VALUES is an arm.
struct Select {
    size_t offset;
    size_t depth;
    VECTOR(const Cte *) ctes;

    bool is_distinct;
    Nodes distinct_on;
    VECTOR(Item) items;
    VECTOR(From) from;
    Node *where;
    Nodes groups;
    bool groups_all;
    Node *having;
    Node *qualify;

    SetKind set;
    bool is_by_name;
    VECTOR(Select *) arms;

    SortNodes order;
    Node *limit, *skip;
};

// Syntax that Goldsky does not have: see parser_note_extension.
typedef struct {
    size_t offset;
    const char *what;
} Extension;

struct Syntax {
    Dialect dialect;
    Select *root;
    size_t cte_count;
    size_t parameter_count;
    VECTOR(TableName) tables;

    // Wherever they stand, for the streaming rules.
    VECTOR(const Select *) selects;
    VECTOR(const Node *) calls;
    const Node *subquery;

    VECTOR(Extension) extensions;
};

enum { SYNTAX_MAX_PARAMETERS = 16 }; // SQLite would test any further arguments of a table itself

// As rewrite_parse in Turbo's dialect, but the query may have the parameters $1, $2, …, which are
// VARCHAR. The statements that are emitted for it have SQLite's ?1, ?2, … in their places.
Syntax *rewrite_parse_with_parameters(Text sql, Arena *arena, Error *error);

// The length of a literal INTERVAL; false for anything else, and for months.
bool syntax_milliseconds(const Node *node, Arena *arena, int64_t *milliseconds);
