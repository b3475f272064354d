// The binder turns a Syntax (syntax.h) into a Query (query.h). It resolves names and overloads,
// gives every expression a type, and makes every conversion explicit. This header is shared by the
// bind_*.c files, and has a section for each.
//
// A function that fails sets the binder's error, and returns NULL or false. A function that builds
// an expression from others returns NULL if any of them is NULL, so calls can be nested without
// checks in between. Running out of memory sets no error here: rewrite_bind finds it in the arena.
#pragma once

#include "ext/base/hash_table.h"
#include "ext/functions/registry.h"
#include "ext/rewrite/query.h"
#include "ext/types/coerce.h"

enum { BINDER_MAX_NODES = 2000000 };
#define NO_COLUMN SIZE_MAX

// Flags for what a clause may contain besides scalar expressions.
enum { ALLOW_AGGREGATE = 1 << 0, ALLOW_WINDOW = 1 << 1, ALLOW_UNNEST = 1 << 2 };

// The names that are visible in one clause of a SELECT.
typedef struct Scope {
    BoundColumns columns;
    const Select *aliases; // the SELECT whose aliases are visible here, or NULL
    bool prefers_aliases;
    const char *clause; // for messages
    unsigned allowed;
    const struct Enclosing *enclosing;
} Scope;

// Links a subquery to the scope that contains it, for resolving correlated names.
typedef struct Enclosing {
    const Scope *scope;
    Expr *subquery;
} Enclosing;

typedef struct {
    const BindOptions *options;
    Dialect dialect;
    const Query **ctes; // by index
    const Enclosing *enclosing;
    VECTOR(Overloads) functions; // a cache of the functions looked up so far
    size_t offset;               // of the syntax being bound; new nodes and errors get it
    size_t node_count, source_count;
    HashTable warned; // the offsets that have had a warning
    bool names_op, reads_once;
    Arena *arena;
    Error *error;
} Binder;

#define binder_push(binder, vector, ...) vector_push((binder)->arena, vector, __VA_ARGS__)

// Both return NULL, which also converts to false, so a caller can write `return binder_fail(…)`.
PRINTF_LIKE(2) void *binder_fail(Binder *binder, const char *format, ...);
void *binder_locate(Binder *binder); // adds the current offset to an error that is already set

// Reports a warning, at most once for each offset. False when memory has run out.
bool binder_warn(Binder *binder, Error *warning);

// A short list of expressions, which lasts to the end of the block.
#define EXPRS(...) ((Exprs){(Expr *[]){__VA_ARGS__}, COUNT_OF(((Expr *[]){__VA_ARGS__}))})

// ---- binder.c: making nodes. Each copies the list of arguments that it is given.

Expr *expr_new(Binder *binder, ExprKind kind, const Type *type, Exprs arguments);
Expr *expr_named(Binder *binder, ExprKind kind, const char *name, const Type *type,
                 Exprs arguments);
Expr *expr_constant(Binder *binder, const Type *type, Value value);
Expr *expr_text(Binder *binder, Text text);
Expr *expr_type_name(Binder *binder, const Type *type);
Expr *expr_column(Binder *binder, const Source *source, size_t column, const Type *type);
Expr *expr_test(Binder *binder, const char *name, Exprs arguments); // an operator giving BOOLEAN

// Replaces each expression with the result of calling `change` on it.
bool exprs_map(Binder *binder, Exprs exprs, Expr *(*change)(Binder *, Expr *));

Source *query_add_source(Binder *binder, Query *query, Source source);
Source *query_add_unnest(Binder *binder, Query *query, Exprs lists);
bool query_add_column(Binder *binder, Query *query, BoundColumn column);
size_t query_visible_count(const Query *query);

// A new query that selects all of `input`'s columns.
Query *query_over(Binder *binder, const Query *input);

// ---- bind_portable.c

// Reports something that Goldsky does not have, for --portable. `instead` may be NULL.
void binder_note_extension(Binder *binder, size_t offset, const char *what, const char *instead);

// The same for an explicit CAST to a type that Goldsky lacks.
void binder_note_cast(Binder *binder, const Type *type);

// The same for everything that the syntax alone shows: functions, and forms that the parser marked.
void binder_note_extensions(Binder *binder, const Syntax *syntax);

// ---- bind_abi.c

// If `expr` is a call of fetch_abi that can be evaluated now, sets `argument` to the ABI's text, as
// if it were a literal.
bool binder_fetch_abi(Binder *binder, const Expr *expr, bool may_download, Argument *argument);

// Warns if a SELECT uses an event name or a parameter index that a decoder's ABI does not have.
bool binder_check_abi_uses(Binder *binder, const Query *query);

// ---- bind_cast.c

Expr *bind_number(Binder *binder, Text spelling);
Expr *expr_cast(Binder *binder, Expr *operand, const Type *type, bool is_lenient); // explicit
Expr *expr_coerce(Binder *binder, Expr *operand, const Type *type);                // implicit
Expr *expr_condition(Binder *binder, Expr *operand, const char *clause);

// A literal such as 1e24 is a DOUBLE, which would round it. These turn it into an exact number
// where the context calls for one.
//
// The first does so if `wanted` is an exact type with room for its digits. The second does so if
// any of `exprs` has an exact type. Beside a 256-bit integer, a literal with a decimal point stays
// a DOUBLE, since it asks for a fraction, unless the values are only compared.
void expr_keep_exact(Binder *binder, Expr *expr, const Type *wanted);
bool exprs_keep_exact(Binder *binder, Exprs exprs, bool are_compared);

// Casts the expressions, in place, to their common type, and returns that type. `what` names them
// in an error.
const Type *exprs_unify(Binder *binder, Exprs exprs, TextCoercion text, const char *what);

// Wraps `operand`, if necessary, so that SQLite compares and sorts it in its type's order.
Expr *expr_comparable(Binder *binder, Expr *operand);

// Applies exprs_unify and expr_comparable, in place, to values that are compared with each other.
bool exprs_make_comparable(Binder *binder, Exprs exprs, const char *what);

// ---- bind_hex.c

const Type *hex_literal_type(Text text);

// If a call or a `||` slices or concatenates lower-case hex, marks its result as such hex too.
Expr *expr_follow_hex(Binder *binder, Expr *expr);

// Rewrites checksummed literals so that they match lower-case hex: the first in the operands of a
// comparison, and the second in the arguments of a function that compares. An IN list may grow.
bool exprs_match_hex(Binder *binder, Exprs *operands, bool is_in_list);
bool call_match_hex(Binder *binder, Expr *call);

// ---- bind_name.c

// Finds the column that `table.name`, or `name` if `table` is NULL, means among `columns`. Sets
// `*found` to NULL if there is none, and fails if there are several.
bool columns_find(Binder *binder, BoundColumns columns, const Name *table, const Name *name,
                  BoundColumn **found);

// Both return the first column with exactly that name, even a hidden one. If there is none, the
// second also accepts another letter case.
const BoundColumn *columns_find_named(BoundColumns columns, Text name);
const BoundColumn *columns_find_carried(BoundColumns columns, Text name);

bool binder_is_op(const Binder *binder, const Name *name);
bool name_matches(const Name *name, Text known);
bool column_is_reached(const BoundColumn *column, const Name *table); // which may be NULL
void *columns_refuse(Binder *binder, BoundColumns columns, const Name *name);
Expr *column_use(Binder *binder, const BoundColumn *column);
Expr *bind_name(Binder *binder, const Scope *scope, const Node *node); // also NODE_FIELD
Expr *expr_field(Binder *binder, Expr *operand, const Name *name);
Expr *expr_index(Binder *binder, Expr *operand, Expr *index);

// ---- bind_call.c, bind_operator.c, bind_expression.c

Expr *expr_call(Binder *binder, Text name, Exprs arguments);
Expr *bind_call(Binder *binder, const Scope *scope, const Node *node);

Expr *expr_operate(Binder *binder, Text name, Exprs operands);
Expr *expr_compare(Binder *binder, const char *name, Exprs operands);

Expr *bind_expression(Binder *binder, const Scope *scope, const Node *node);
bool bind_expressions(Binder *binder, const Scope *scope, Nodes nodes, Exprs *exprs);

// Also returns NULL, without an error, if `node` is NULL.
Expr *bind_condition(Binder *binder, Scope scope, const Node *node, const char *clause);
Expr *expr_sort_key(Binder *binder, Expr *operand, const SortNode *sort);

// ---- bind_from.c

bool bind_from(Binder *binder, const Select *select, Query *query, Scope *scope);
bool columns_rename(Binder *binder, BoundColumns columns, Names names);
Expr *expr_unnestable(Binder *binder, Expr *operand); // as a list
bool query_read_once(Binder *binder, Query *query);

// ---- bind_stage.c
//
// Each of these splits a SELECT: it moves one part of `query`'s work into new stages, which `query`
// then reads. The query's `where` moves with that part, and `after`, which may be NULL, becomes the
// new `where`. `pending` is a condition for a still later stage, such as QUALIFY. It is rewritten
// to read the new stages, as the columns are.

bool stage_groups(Binder *binder, Query *query, Exprs keys, Expr *after, Expr **pending);
bool stage_windows(Binder *binder, Query *query, Expr *after);
bool stage_unnests(Binder *binder, Query *query);
Query *stage_distinct(Binder *binder, const Query *input);

// Moves the joins so far into a stage, and rewrites `columns` to read from it.
bool stage_joins(Binder *binder, Query *query, BoundColumns columns);

// ---- bind_select.c, bind_set.c, bind_query.c

// For each key of ORDER BY, `sort_columns` receives the index of its result column, which may be a
// hidden one.
Query *bind_select(Binder *binder, const Select *select, size_t *sort_columns);
Query *bind_set(Binder *binder, const Select *select);
Query *bind_query(Binder *binder, const Select *select);

// Finds the result column that a key of ORDER BY refers to by name or position, or NO_COLUMN.
bool find_sort_column(Binder *binder, const Query *query, const Node *key, size_t *column);

// Iterates over the names of the columns that a streaming query always passes on. `_gs_op` is last.
bool binder_carried(const Binder *binder, size_t index, Text *name);
