// Shows any Rows to SQL, without copying them, as a table whose columns are c0, c1, …
//
//     BatchTable table = {.schema = schema};
//     batch_table_create(db, "input_0", &table, error);      // then prepare statements, once
//     batch_table_show(&table, rows);                        // for each batch
//     if (sqlite3_step(statement) == SQLITE_ERROR) {
//         carrier_error(db, error);
//         batch_table_blame(&table, error);                  // "logs.csv:12: division by zero"
//     }
//
// The columns have no affinity, and the rowid is the row's index. The table itself tests what a
// WHERE compares with a literal, and shows only the rows that pass.
#pragma once

#include "ext/functions/extractor.h"
#include "ext/types/rows.h"

#include <sqlite3.h>

#define BATCH_NO_ROW SIZE_MAX

// The caller owns it, and keeps it where it is until the connection is closed.
typedef struct {
    Schema schema;
    const Extractions *extractions; // further columns; or NULL
    Session *session;               // the connection's, if there are any
    Rows *rows;                     // NULL: the table is empty
    size_t first, end;              // the rows on show; narrow them to run a statement over a part
    size_t current;   // the row that SQLite last moved to; BATCH_NO_ROW before and after a scan
    bool cell_failed; // the statement's error is `cell_error`, which already says where
    Error cell_error;
} BatchTable;

// Makes `name` a table of the connection. It is in no schema, so nothing is written anywhere.
bool batch_table_create(sqlite3 *db, const char *name, BatchTable *table, Error *error);

// Shows all of `rows`, which must stay valid until the statements that read them are reset.
void batch_table_show(BatchTable *table, Rows *rows);

// Reads a cell of the rows on show. If that fails, so does the statement.
static inline bool batch_table_cell(BatchTable *table, size_t row, size_t column, Value *value) {
    return rows_cell(table->rows, row, column, value, &table->cell_error) ||
           !(table->cell_failed = true);
}

// After a statement has failed with `error`, says in it which row was being read, if that is known.
void batch_table_blame(const BatchTable *table, Error *error);
