// The connection on which queries run, and the files that it shows as tables. The tables and
// views in its database are database.h's.
#pragma once

#include "ext/query/file_batches.h"
#include "ext/rewrite/rewrite.h"
#include "shell/database.h"
#include "shell/options.h"

#include <sqlite3.h>
#include <time.h>

typedef struct {
    Text name; // empty if a query named the file itself
    const char *path;
    BatchSource *source;     // NULL until the table is first used
    Relation relation;       // only its schema is set
    struct timespec changed; // when its file last did, as of `source`
    uint64_t statement;      // in which `source` was made
} CatalogTable;

typedef struct {
    sqlite3 *db;
    VECTOR(CatalogTable) tables;
    ReaderOptions reading; // all but the path
    const Options *options;
    uint64_t statement;   // how many have been begun
    VECTOR(Text) dropped; // by a dry run, which leaves them in the database
    _Atomic bool
        is_interrupted; // a signal handler sets it, to cancel the statement that is running
    Arena arena;
} Catalog;

// It must then stay where it is, and be closed even if this fails.
bool catalog_open(Catalog *catalog, const Options *options, Error *error);
void catalog_close(Catalog *catalog);

// Whether --table has given this name, in any letter case.
bool catalog_has_name(const Catalog *catalog, Text name);

// As database_list, less what a dry run has dropped.
bool catalog_list_kept(const Catalog *catalog, Text name, DatabaseEntries *entries, Arena *arena,
                       Error *error);

// Sets the table's source: afresh if its files may have changed, since its columns may have too.
bool catalog_open_table(Catalog *catalog, CatalogTable *table, Error *error);

// Finds and opens a table, which stays where it is until the next is looked up. NULL on failure.
CatalogTable *catalog_look_up(Catalog *catalog, const TableName *name, Error *error);

// The same, for one who wants only its columns.
bool catalog_find(Catalog *catalog, const TableName *name, Relation *relation, Error *error);
