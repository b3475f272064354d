// The compiler's public interface. It turns a query in Turbo's dialect into one SQLite statement:
//
//     Syntax *syntax = rewrite_parse(sql, DIALECT_TURBO, arena, error);
//     Query *query = rewrite_bind(syntax, &options, arena, error);
//     rewrite_emit(query, &sqlite_text, error);
//
// Parsing builds a tree (syntax.h). Binding resolves its names and types (binder.h, query.h).
// rewrite_emit then plans the stages (plan.h) and writes them as SQL (emitter.h).
//
// All results live in the arena and may point into `sql`, so keep both. A function that fails
// returns NULL or false. Its error has an offset into `sql`, which error_locate turns into a line
// and a caret.
#pragma once

#include "ext/base/suggest.h"
#include "ext/functions/extractor.h"

enum { REWRITE_MAX_SIZE = 16 << 20 };

typedef struct Syntax Syntax;
typedef struct Query Query;

// A table's name as the query wrote it. `a.b` is one name, and it is in lower case unless quoted.
typedef struct {
    Text name;
    bool is_exact;  // quoted, so that no other letter case will do
    bool is_string; // written as 'logs.csv'
    size_t offset;
} TableName;

// What a table's name resolves to: a SQLite table, or a bound query that is inlined as a view.
typedef struct {
    Schema schema;
    Text sqlite_name;         // the table's name in SQL, already quoted
    bool is_numbered;         // its columns are called c0, c1, … rather than as in `schema`
    bool is_stored;           // its values are encoded as in types/stored.h, not types/carrier.h
    const Query *view;        // if this is set, the members above are unused
    Extractions *extractions; // set if it is a scan (query/scan.h) that supports pushdown
} Relation;

typedef struct {
    void *context;

    // Looks a table up, and fills `relation` with memory that outlives the query. If there is no
    // such table, it fails with an error that says so.
    bool (*find_table)(void *context, const TableName *name, Relation *relation, Error *error);

    // Set this for a transform's query, which has passed rewrite_check_streaming. The result then
    // has `_gs_op`, as its last column unless the query selects it elsewhere. It is "i" if the
    // input has no such column.
    bool is_streaming;

    // Input columns that are added to the result even if the query does not select them, such as
    // the primary key.
    const Text *carried;
    size_t carried_count;

    // Optional: the SQL name of a table that has a row only once in a run. A SELECT without FROM
    // reads from it, so that it does not emit its row again for every batch.
    Text once_table;

    // Optional: receives the column's name if binding fails on an unknown column.
    Text *unknown_column;

    // Optional: called for SQL that is valid but probably a mistake. A warning has an offset, as an
    // error does.
    void (*warn)(void *context, Error *warning);

    // Optional: called in the same way for each thing in the query that Goldsky would not run.
    void (*note_extension)(void *context, Error *note);

    // Lets the binder evaluate fetch_abi. Without it, only literal ABIs are known at compile time.
    const Host *host;
} BindOptions;

Syntax *rewrite_parse(Text sql, Dialect dialect, Arena *arena, Error *error);

// Parses a predicate, as the query  SELECT * FROM table WHERE predicate.
Syntax *rewrite_parse_filter(Text predicate, Text table, Arena *arena, Error *error);

// Lists each reference to a table, other than to the query's own CTEs.
const TableName *rewrite_tables(const Syntax *syntax, size_t *count);

// Iterates over the dynamic tables that the query names with a literal. Start `*cursor` at 0.
bool rewrite_next_dynamic_table(const Syntax *syntax, size_t *cursor, TableName *table);

// Whether the query also checks a dynamic table whose name is computed.
bool rewrite_computes_dynamic_table(const Syntax *syntax);

// Checks that the query can run batch by batch, with a result that does not depend on where the
// batches end. It fails on a join, an aggregate and the like.
bool rewrite_check_streaming(const Syntax *syntax, Error *error);

Query *rewrite_bind(const Syntax *syntax, const BindOptions *options, Arena *arena, Error *error);

Schema rewrite_schema(const Query *query);

// Whether `_gs_op` is selected by name, in the query or in a view that it reads.
bool rewrite_names_op(const Query *query);

// Whether the query, or a view that it reads, has a SELECT without FROM: see `once_table`.
bool rewrite_reads_once(const Query *query);

// Appends the SQLite statement. It returns the columns of rewrite_schema, with values encoded as in
// types/carrier.h.
bool rewrite_emit(const Query *query, Buffer *out, Error *error);

// Where a result column comes from: the SQL statement, the input table, or a constant.
typedef struct {
    enum { ORIGIN_COMPUTED, ORIGIN_TABLE, ORIGIN_CONSTANT } kind;
    size_t column; // an index into `computed`, or into the table's columns
    Text site;     // if not empty, a call site that extracts a part of that column
    Value constant;
} Origin;

// A compiled query with pushdown. Its SQL returns only the columns that SQLite has to compute, and
// ext/query/cursor.h fills in the others from their `origins`.
typedef struct {
    Text sql;
    Schema schema;
    const Origin *origins;    // for each column of `schema`
    Schema computed;          // the columns that the SQL returns
    const Extractions *table; // if set, the SQL also returns the rowid of this scan, last
} Statement;

// Like rewrite_emit, but leaves out of the SQL the result columns that need no computing.
bool rewrite_compile(const Query *query, Statement *statement, Arena *arena, Error *error);
