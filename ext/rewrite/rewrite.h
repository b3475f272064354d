// Compiles a query in Turbo's dialect into one SQLite statement:
//
//     Syntax *syntax = rewrite_parse(sql, DIALECT_TURBO, arena, error);
//     Query *query = rewrite_bind(syntax, &options, arena, error);
//     rewrite_emit(query, &sqlite_text, error);
//
// Everything lives in the arena, and points into `sql`. An error has an offset into `sql`, which
// error_locate turns into a line and a caret.
#pragma once

#include "ext/base/suggest.h"
#include "ext/functions/extractor.h"

enum { REWRITE_MAX_SIZE = 16 << 20 };

typedef struct Syntax Syntax;
typedef struct Query Query;

// A table as the query names it: `a.b` with its dot, and in lower case unless it was quoted.
typedef struct {
    Text name;
    bool is_exact;  // quoted, so that no other letter case will do
    bool is_string; // written as 'logs.csv'
    size_t offset;
} TableName;

// What a table's name stands for: a SQLite table, or a bound query, which is then inlined.
typedef struct {
    Schema schema;
    Text sqlite_name;  // as SQL, quoted; its columns are named as in `schema`, unless `is_numbered`
    bool is_numbered;  // its columns are c0, c1, …
    bool is_stored;    // it holds values as types/stored.h has them, rather than as carried
    const Query *view; // in place of all of the above
    Extractions *extractions; // of a scan (query/scan.h) that offers them
} Relation;

typedef struct {
    void *context;

    // Fills `relation`, with memory that outlives the query, or says that there is no such table.
    bool (*find_table)(void *context, const TableName *name, Relation *relation, Error *error);

    // Whether the query has passed rewrite_check_streaming. Then `_gs_op` is the result's last
    // column unless the query puts it elsewhere, and is "i" where the input has none.
    bool is_streaming;

    // Columns to add to the result where the query drops them but its input has them.
    const Text *carried;
    size_t carried_count;

    // What a SELECT without FROM reads, as SQL: a table that has a row only once in a run.
    // Optional.
    Text once_table;

    // Gets the name, if binding fails on a column that does not exist. Optional.
    Text *unknown_column;

    // Hears of what is valid but doubtful. The warning has an offset, as an error does. Optional.
    void (*warn)(void *context, Error *warning);

    // Hears, in the same way, of each thing in the query that Goldsky would not run. Optional.
    void (*note_extension)(void *context, Error *note);

    // Where fetch_abi finds its files. Without it, only an ABI that is written out is known.
    const Host *host;
} BindOptions;

Syntax *rewrite_parse(Text sql, Dialect dialect, Arena *arena, Error *error);

// Parses a predicate, as the query  SELECT * FROM table WHERE predicate.
Syntax *rewrite_parse_filter(Text predicate, Text table, Arena *arena, Error *error);

// Each mention of a table that is not one of the query's own CTEs.
const TableName *rewrite_tables(const Syntax *syntax, size_t *count);

// Steps through the dynamic tables that the query names by a literal. `*cursor` starts at 0.
bool rewrite_next_dynamic_table(const Syntax *syntax, size_t *cursor, TableName *table);

// Whether it also checks one whose name is computed.
bool rewrite_computes_dynamic_table(const Syntax *syntax);

// Whether the query keeps the streaming rules, so that it gives the same rows batch by batch.
bool rewrite_check_streaming(const Syntax *syntax, Error *error);

Query *rewrite_bind(const Syntax *syntax, const BindOptions *options, Arena *arena, Error *error);

Schema rewrite_schema(const Query *query);

// Whether the select list, or that of a view it reads, spells out `_gs_op`.
bool rewrite_names_op(const Query *query);

// Whether the query, or a view that it reads, has a SELECT without FROM: see `once_table`.
bool rewrite_reads_once(const Query *query);

// Appends the statement. Its columns are those of rewrite_schema, as types/carrier.h has them.
bool rewrite_emit(const Query *query, Buffer *out, Error *error);

// Where a column of a Statement's result is found.
typedef struct {
    enum { ORIGIN_COMPUTED, ORIGIN_TABLE, ORIGIN_CONSTANT } kind;
    size_t column; // of `computed`, or of the table
    Text site;     // if it is not empty, the part of that column that this extracts
    Value constant;
} Origin;

// A query whose SQL gives only what has to be computed. ext/query/cursor.h fills in the
// rest.
typedef struct {
    Text sql;
    Schema schema;
    const Origin *origins;    // for each column of `schema`
    Schema computed;          // the columns that the SQL gives,
    const Extractions *table; // and then, if this is set, the rowid in the table that has these
} Statement;

bool rewrite_compile(const Query *query, Statement *statement, Arena *arena, Error *error);
