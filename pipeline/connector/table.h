// A database table that a node needs: how its columns are spelt out in SQL, and what it takes for
// an existing table to fit. Each database supplies a TableCatalog.
#pragma once

#include "ext/types/type.h"

typedef struct {
    Text name;
    const char *declaration; // its type in the database, and any constraints
    const Type *type;        // of the values that will be written; NULL if any column will do
    bool is_key;
    bool is_optional; // an existing table may lack it
    size_t staged; // if the database computes its values: 1 + the field that they come from, or 0
    bool is_exact; // the database computes its values, so an existing column may hold no floats

    // Set by table_ensure, if an existing column would change values of `type`.
    enum {
        ROUNDS_NEVER,
        ROUNDS_TO_FLOAT,
        ROUNDS_TO_SCALE,
        ROUNDS_TO_TEXT,
        ROUNDS_KEY_TIME, // a key's fraction of a second
        ROUNDS_OFF_ZONE, // text goes into a timestamp without a zone
        ROUNDS_OFF_TIME, // text goes into a date
    } rounds;
    int precision; // the float's bits, or the scale
} TableColumn;

typedef struct {
    Text schema, name; // `schema` may be empty
    VECTOR(TableColumn) columns;
    bool key_may_be_null;
    bool is_only_read; // so an existing table needs no key, and may have any other columns
    Text indexed;      // a column that a new table gets an index on, or empty
} Table;

// ---- SQL

void table_append_name(Buffer *sql, const Table *table);

// Appends `pattern` with `name`, quoted, in place of every `#`.
void table_append_pattern(Buffer *sql, const char *pattern, Text name);

typedef enum { COLUMNS_KEY = 1, COLUMNS_OTHER = 2, COLUMNS_ALL = 3 } ColumnChoice;

// Appends `pattern` for each chosen column, with `separator` in between. `#` stands for the
// column's name, `@` for its number from 1, and `^` for its declaration.
void table_append_columns(Buffer *sql, const Table *table, ColumnChoice choice, const char *pattern,
                          const char *separator);

size_t table_count_columns(const Table *table, ColumnChoice choice);

// ---- Fitting

// What `create` leaves on a table, as a comment. Only such a table is given new columns.
#define TABLE_MARK "Created by Turbo"

// A column of an existing table.
typedef struct {
    Text name, type;
    bool is_required; // NOT NULL, and without a default
    char category;    // these two are the catalog's own
    int64_t scale;
} FoundColumn;

typedef struct {
    VECTOR(FoundColumn) columns; // none if there is no such table
    bool is_ours;                // it bears TABLE_MARK
} FoundTable;

// `database` is whatever was given to table_ensure.
typedef struct {
    bool ignores_case; // in the names of columns
    bool (*describe)(void *database, const Table *table, Arena *arena, FoundTable *found,
                     Error *error);
    bool (*create)(void *database, const Table *table, Error *error);

    // Appends the statement that adds a column, which `run` runs.
    void (*append_addition)(Buffer *sql, const Table *table, const TableColumn *column);
    bool (*run)(void *database, const char *sql, Error *error);

    // Refuses a column that cannot hold the values, and sets `rounds` if it holds only some.
    bool (*fit_column)(TableColumn *column, const FoundColumn *found, Error *error);

    // Refuses a table that cannot be upserted by the key's columns.
    bool (*check_key)(void *database, const Table *table, Error *error);
} TableCatalog;

// Within a transaction: creates the table, or fits the existing one, or says how it does not fit.
// `is_new` may be NULL.
bool table_ensure(Table *table, const TableCatalog *catalog, void *database, bool *is_new,
                  Error *error);

// Refuses a number that the column would round. `digits` is the value as it will be sent.
bool table_column_admit(const TableColumn *column, Text digits, Error *error);
