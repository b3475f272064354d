// turbo_source shows CSV or JSON files as a table, with no import step:
//
//     CREATE VIRTUAL TABLE temp.logs USING turbo_source(path='logs.csv', schema='value U256');
//
// The columns are inferred once, and kept in the table NAME_columns. So nothing but a scan reads
// the files, and the table can be dropped when they are gone. Each cursor has a reader of its own.
#include "ext/types/sqlite_api.h"

#include "ext/types/carrier.h"
#include "ext/types/stored.h"
#include "ext/vtab/source.h"
#include "ext/vtab/table.h"

#include <stdlib.h>

enum { PIPE_WAIT_MS = 1000 };

#define SHADOW_SUFFIX "columns"
#define SHADOW_TABLE "\"%w\".\"%w_" SHADOW_SUFFIX "\""

typedef struct {
    ReaderOptions options;
    Schema schema;
    bool is_stored; // values are shown as types/stored.h has them, rather than as carried
    Reader *pipe;   // open since its columns were inferred, until a cursor takes it
    bool is_spent;  // a pipe that has been scanned
    Arena arena;
} Source;

typedef struct {
    sqlite3_vtab base;
    Source *source;
    sqlite3 *db;
    const char *database, *name;
} Table;

typedef struct {
    sqlite3_vtab_cursor base;
    Source *source;
    Reader *reader;
    Chunk *chunk;
    Rows *rows; // NULL at the end
    size_t row;
    int64_t rowid;
    Buffer scratch;
} Cursor;

static void source_free(void *pointer) {
    Source *source = pointer;
    if (!source)
        return;
    reader_close(source->pipe);
    arena_free(&source->arena);
    free(source);
}

static bool set_columns(Source *source, Text columns, Error *error) {
    source->options.columns = arena_copy(&source->arena, columns);
    return reader_parse_columns(columns, &source->arena, &source->schema, error);
}

static bool infer_columns(Source *source, Error *error) {
    Reader *reader = reader_open(&source->options, error);
    if (!reader)
        return false;
    Buffer columns = {0};
    reader_append_columns(reader, &columns);
    bool ok = buffer_check(&columns, error) && set_columns(source, buffer_text(&columns), error);
    buffer_free(&columns);
    if (reader_is_pipe(reader))
        source->pipe = reader;
    else
        reader_close(reader);
    return ok;
}

// ---- Tables

static bool read_options(int argc, const char *const *argv, Arena *arena, ReaderOptions *options,
                         Error *error) {
    const char *format = NULL, *delimiter = NULL, *schema = NULL;
    const TableArgument arguments[] = {
        {"path", &options->path, .is_required = true},
        {"format", &format},
        {"schema", &schema},
        {"delimiter", &delimiter},
        {"encoding", &options->encoding},
        {0},
    };
    return table_read_arguments(argc, argv, arguments, arena, error) &&
           (!format || file_format_parse(text_of(format), &options->format, error)) &&
           (!delimiter || file_delimiter_parse(text_of(delimiter), &options->delimiter, error)) &&
           (!schema || table_read_columns(text_of(schema), NULL, arena, &options->schema, error));
}

// Runs and frees `sql`. Its parameter, if it has one, is the columns; and so is its result.
static bool run_on_shadow(Table *table, char *sql, Error *error) {
    if (!sql)
        return error_set_memory(error);
    sqlite3_stmt *statement = NULL;
    int status = sqlite3_prepare_v2(table->db, sql, -1, &statement, NULL);
    sqlite3_free(sql);
    if (status == SQLITE_OK && sqlite3_bind_parameter_count(statement))
        status = carrier_bind(statement, 1, &type_text, value_bytes(table->source->options.columns),
                              SQLITE_STATIC);
    status = status == SQLITE_OK ? sqlite3_step(statement) : status;
    Value columns = value_null();
    if (status == SQLITE_ROW && sqlite3_column_type(statement, 0) == SQLITE_TEXT) {
        const char *text = (const char *)sqlite3_column_text(statement, 0);
        if (text)
            columns = value_bytes((Text){text, (size_t)sqlite3_column_bytes(statement, 0)});
    }
    bool ok = columns.tag == VALUE_BYTES ? set_columns(table->source, columns.bytes, error)
                                         : status == SQLITE_DONE || carrier_error(table->db, error);
    sqlite3_finalize(statement);
    return ok;
}

static bool make_columns(Table *table, Error *error) {
    const char *sql = "CREATE TABLE " SHADOW_TABLE " AS SELECT ? AS type";
    return infer_columns(table->source, error) &&
           table_declare_stored(table->db, table->source->schema, error) &&
           run_on_shadow(table, sqlite3_mprintf(sql, table->database, table->name), error);
}

static bool recall_columns(Table *table, Error *error) {
    const char *sql = "SELECT type FROM " SHADOW_TABLE;
    return run_on_shadow(table, sqlite3_mprintf(sql, table->database, table->name), error) &&
           (table->source->schema.count || set_columns(table->source, TEXT(""), error)) &&
           table_declare_stored(table->db, table->source->schema, error);
}

static int source_disconnect(sqlite3_vtab *vtab) {
    Source *source = ((Table *)vtab)->source;
    if (source && source->is_stored) // the other kind belongs to its module
        source_free(source);
    free(vtab);
    return SQLITE_OK;
}

static bool read_table(Table *table, int argc, const char *const *argv, Error *error) {
    Source *source = table->source = calloc(1, sizeof *source);
    if (!source)
        return error_set_memory(error);
    *source = (Source){.options.user = READER_FOR_SQL, .is_stored = true};
    table->database = arena_copy(&source->arena, text_of(argv[1])).data;
    table->name = arena_copy(&source->arena, text_of(argv[2])).data;
    return (!source->arena.failed || error_set_memory(error)) &&
           read_options(argc, argv, &source->arena, &source->options, error);
}

// `ready` is the Source of source_table_create, or NULL for turbo_source.
static int open_table(sqlite3 *db, Source *ready, int argc, const char *const *argv,
                      bool (*find_columns)(Table *, Error *), sqlite3_vtab **vtab, char **message) {
    Table *table = malloc(sizeof *table);
    if (!table)
        return SQLITE_NOMEM;
    *table = (Table){.source = ready, .db = db};
    Error error;
    if (!(ready ? table_declare_numbered(db, ready->schema.count, TEXT(""), &error)
                : read_table(table, argc, argv, &error) && find_columns(table, &error))) {
        source_disconnect(&table->base);
        return table_fail(message, &error);
    }
    sqlite3_vtab_config(db, SQLITE_VTAB_DIRECTONLY);
    *vtab = &table->base;
    return SQLITE_OK;
}

static int source_create(sqlite3 *db, void *ready, int argc, const char *const *argv,
                         sqlite3_vtab **vtab, char **message) {
    return open_table(db, ready, argc, argv, make_columns, vtab, message);
}

static int source_connect(sqlite3 *db, void *ready, int argc, const char *const *argv,
                          sqlite3_vtab **vtab, char **message) {
    return open_table(db, ready, argc, argv, recall_columns, vtab, message);
}

static int source_destroy(sqlite3_vtab *vtab) {
    Table *table = (Table *)vtab;
    char *sql = sqlite3_mprintf("DROP TABLE " SHADOW_TABLE, table->database, table->name);
    Error error;
    return run_on_shadow(table, sql, &error) ? source_disconnect(vtab)
                                             : table_fail(&vtab->zErrMsg, &error);
}

static int source_rename(sqlite3_vtab *vtab, const char *name) {
    Table *table = (Table *)vtab;
    char *sql = sqlite3_mprintf("ALTER TABLE " SHADOW_TABLE " RENAME TO \"%w_" SHADOW_SUFFIX "\"",
                                table->database, table->name, name);
    Error error;
    return run_on_shadow(table, sql, &error) ? SQLITE_OK : table_fail(&vtab->zErrMsg, &error);
}

static int source_is_shadow(const char *suffix) {
    return sqlite3_stricmp(suffix, SHADOW_SUFFIX) == 0;
}

// A scan is dear, so in a join the files should be the outer loop.
static int source_best_index(sqlite3_vtab *vtab, sqlite3_index_info *info) {
    (void)vtab;
    info->estimatedRows = 1000 * 1000;
    info->estimatedCost = 1e9;
    return SQLITE_OK;
}

// ---- Cursors

static int cursor_open(sqlite3_vtab *vtab, sqlite3_vtab_cursor **opened) {
    Cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor || !(cursor->chunk = chunk_new())) {
        free(cursor);
        return SQLITE_NOMEM;
    }
    cursor->source = ((Table *)vtab)->source;
    *opened = &cursor->base;
    return SQLITE_OK;
}

static int cursor_close(sqlite3_vtab_cursor *base) {
    Cursor *cursor = (Cursor *)base;
    reader_close(cursor->reader);
    chunk_free(cursor->chunk);
    buffer_free(&cursor->scratch);
    free(cursor);
    return SQLITE_OK;
}

static bool start_reading(Cursor *cursor, Error *error) {
    Source *source = cursor->source;
    if (source->is_spent) {
        error_format(error, "a pipe can be read only once");
        return error_hint(error, "save it as a file first");
    }
    if (cursor->reader) {
        reader_rewind(cursor->reader);
        return true;
    }
    cursor->reader = source->pipe ? source->pipe : reader_open(&source->options, error);
    source->pipe = NULL;
    source->is_spent = cursor->reader && reader_is_pipe(cursor->reader);
    return cursor->reader;
}

static bool read_rows(Cursor *cursor, Error *error) {
    cursor->row = 0;
    cursor->rows = NULL;
    while (!cursor->rows || cursor->rows->count == 0) {
        cursor->rows = NULL;
        ReadStatus status = reader_next(cursor->reader, cursor->chunk, PIPE_WAIT_MS, error);
        if (status == READ_END || status == READ_FAILED)
            return status == READ_END;
        if (status == READ_CHUNK && !(cursor->rows = chunk_index(cursor->chunk, NULL, error)))
            return false;
    }
    return true;
}

static int cursor_filter(sqlite3_vtab_cursor *base, int plan, const char *plan_text, int argc,
                         sqlite3_value **argv) {
    (void)plan, (void)plan_text, (void)argc, (void)argv;
    Cursor *cursor = (Cursor *)base;
    cursor->rowid = 1;
    Error error;
    return start_reading(cursor, &error) && read_rows(cursor, &error)
               ? SQLITE_OK
               : table_fail(&base->pVtab->zErrMsg, &error);
}

static int cursor_next(sqlite3_vtab_cursor *base) {
    Cursor *cursor = (Cursor *)base;
    cursor->rowid++;
    Error error;
    return ++cursor->row < cursor->rows->count || read_rows(cursor, &error)
               ? SQLITE_OK
               : table_fail(&base->pVtab->zErrMsg, &error);
}

static int cursor_eof(sqlite3_vtab_cursor *base) {
    return !((Cursor *)base)->rows;
}

static int cursor_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    Cursor *cursor = (Cursor *)base;
    bool is_stored = cursor->source->is_stored;
    const Type *type = cursor->source->schema.fields[column].type;
    Value value;
    Error error;
    if (!rows_cell(cursor->rows, cursor->row, (size_t)column, &value, &error) ||
        (is_stored && !stored_write(type, value, &cursor->scratch, &value, &error)))
        return table_fail(&base->pVtab->zErrMsg, &error);
    // SQLite may hold a value, as max() does, for longer than its chunk lasts.
    carrier_return(context, is_stored ? stored_carrier(type) : type, value, SQLITE_TRANSIENT);
    return SQLITE_OK;
}

static int cursor_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
    *rowid = ((Cursor *)base)->rowid;
    return SQLITE_OK;
}

#define SOURCE_METHODS                                                                             \
    .xConnect = source_connect, .xBestIndex = source_best_index, .xDisconnect = source_disconnect, \
    .xOpen = cursor_open, .xClose = cursor_close, .xFilter = cursor_filter, .xNext = cursor_next,  \
    .xEof = cursor_eof, .xColumn = cursor_column, .xRowid = cursor_rowid

int source_register(sqlite3 *db) {
    static const sqlite3_module module = {
        .iVersion = 3,
        SOURCE_METHODS,
        .xCreate = source_create,
        .xDestroy = source_destroy,
        .xRename = source_rename,
        .xShadowName = source_is_shadow,
    };
    return sqlite3_create_module(db, "turbo_source", &module, NULL);
}

bool source_table_create(sqlite3 *db, const char *name, const ReaderOptions *options,
                         Schema *schema, Error *error) {
    static const sqlite3_module module = {SOURCE_METHODS};
    Source *source = calloc(1, sizeof *source);
    if (!source)
        return error_set_memory(error);
    source->options = *options;
    if (!infer_columns(source, error)) {
        source_free(source);
        return false;
    }
    *schema = source->schema;
    return sqlite3_create_module_v2(db, name, &module, source, source_free) == SQLITE_OK ||
           carrier_error(db, error);
}
