// turbo_sink writes what is inserted into it to a CSV, JSON Lines or Parquet file:
//
//     CREATE VIRTUAL TABLE temp.out USING turbo_sink(path='out.jsonl', columns='id, amount U256');
//     INSERT INTO out SELECT id, to_u256(value) FROM transfers;
//
// Like any table it starts empty and is transactional: rows wait in a temporary file, and are
// appended when they are committed. In Parquet they take the place of the footer, and a new one
// follows them.
#include "ext/types/sqlite_api.h"

#include "ext/base/temporary.h"
#include "ext/base/utf8.h"
#include "ext/files/output.h"
#include "ext/files/writer.h"
#include "ext/types/carrier.h"
#include "ext/types/stored.h"
#include "ext/types/value_text.h"
#include "ext/vtab/table.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    COPY_SIZE = 256 << 10,
    JSON_SUBTYPE = 'J', // marks the results of SQLite's JSON functions
    FIRST_COLUMN = 2,   // among xUpdate's arguments, after the old and the new rowid
};

typedef struct {
    sqlite3_vtab base;
    const char *path;
    Schema declared; // a column without a type has type_null
    Field *written;  // the writer's columns, with the types of the row at hand
    Value *row;
    WriterOptions options;
    Writer *writer;
    Buffer bytes, packed;
    Arena arena, scratch;
    bool is_new; // the next commit starts the file afresh

    // A table that was created within a transaction: where, and what tells it from any other.
    sqlite3 *db;
    const char *database, *identity;

    // The transaction.
    FILE *stage;
    off_t staged;
    VECTOR(off_t) savepoints; // `staged` at each
    Output output;            // open from xSync on
    uint64_t committed;       // its size before, less the footer
    Buffer footer;            // which a rollback puts back
} Sink;

static int status_of(Sink *sink, bool ok, const Error *error) {
    return ok ? SQLITE_OK : vtab_fail(&sink->base.zErrMsg, error);
}

// ---- Transactions

static bool refuse_stage(const Sink *sink, Error *error) {
    return error_set_errno(error, "cannot hold the rows for %s in a temporary file", sink->path);
}

static bool write_bytes(Sink *sink, Text bytes, Error *error) {
    return output_compress(file_compression_of(sink->path), &bytes, &sink->packed, error) &&
           output_write(&sink->output, bytes, error);
}

static bool write_header(Sink *sink, Error *error) {
    buffer_clear(&sink->bytes);
    writer_append_header(sink->writer, &sink->bytes);
    return buffer_check(&sink->bytes, error) && write_bytes(sink, buffer_text(&sink->bytes), error);
}

static bool write_footer(Sink *sink, Error *error) {
    Text held;
    if (!writer_flush(sink->writer, &held, error) || !output_write(&sink->output, held, error))
        return false;
    buffer_clear(&sink->bytes);
    writer_append_footer(sink->writer, &sink->bytes);
    return buffer_check(&sink->bytes, error) &&
           output_write(&sink->output, buffer_text(&sink->bytes), error);
}

static bool copy_stage(Sink *sink, Error *error) {
    if (sink->staged && (fseeko(sink->stage, 0, SEEK_SET) != 0 || ferror(sink->stage)))
        return refuse_stage(sink, error);
    for (off_t left = sink->staged; left > 0; left -= (off_t)sink->bytes.size) {
        size_t size = left < COPY_SIZE ? (size_t)left : COPY_SIZE;
        buffer_clear(&sink->bytes);
        char *room = buffer_reserve(&sink->bytes, size);
        if (!room)
            return error_set_memory(error);
        sink->bytes.size = fread(room, 1, size, sink->stage);
        if (sink->bytes.size < size)
            return refuse_stage(sink, error);
        Text bytes = buffer_text(&sink->bytes);
        if (!writer_pack(sink->writer, &bytes, error) || !write_bytes(sink, bytes, error))
            return false;
    }
    return true;
}

static bool read_footer(Sink *sink, Error *error) {
    if (!sink->output.is_regular)
        return error_set(error, "rows cannot be added to Parquet that has gone to %s", sink->path);
    StoredFile *file = store_open(sink->path, error);
    bool ok = file && writer_read_footer(sink->writer, file, &sink->footer, error);
    store_release(file);
    if (ok)
        sink->committed -= sink->footer.size;
    else
        buffer_clear(&sink->footer);
    return ok;
}

// The packer is made anew, so that it keeps nothing of a commit that has failed.
static bool start_packing(Sink *sink, bool is_first, Error *error) {
    Writer *writer = writer_new(&sink->options, error);
    if (!writer)
        return false;
    writer_free(sink->writer);
    sink->writer = writer;
    if (is_first || !writer_has_footer(sink->options.format))
        return true;
    return (sink->footer.size || read_footer(sink, error)) &&
           (writer_resume(writer, sink->committed, buffer_text(&sink->footer), error) ||
            error_prefix(error, "%s", sink->path));
}

static bool publish(Sink *sink, Error *error) {
    Output *output = &sink->output;
    // A COMMIT that found the database busy is tried again, and publishes again.
    if (!output->name) {
        if (!output_open(output, sink->path, sink->path, error))
            return false;
        sink->committed = sink->is_new ? 0 : output->size;
    }
    bool is_first = sink->is_new || (output->is_regular && sink->committed == 0);
    return start_packing(sink, is_first, error) &&
           output_truncate(output, sink->committed, error) &&
           (!is_first || write_header(sink, error)) && copy_stage(sink, error) &&
           write_footer(sink, error);
}

static int sink_begin(sqlite3_vtab *vtab) {
    (void)vtab;
    return SQLITE_OK;
}

// A row of sqlite_schema, whatever the table is renamed to.
#define IDENTITY "rowid || substr(sql, instr(sql, '('))"

// Sets `*identity` to that of the table whose `key` is `value`, or to NULL if there is none.
static bool find_identity(Sink *sink, const char *key, const char *value, const char **identity,
                          Error *error) {
    char *sql = sqlite3_mprintf("SELECT " IDENTITY " FROM \"%w\".sqlite_schema WHERE %s = %Q",
                                sink->database, key, value);
    if (!sql)
        return error_set_memory(error);
    sqlite3_stmt *query = NULL;
    int status = sqlite3_prepare_v2(sink->db, sql, -1, &query, NULL);
    sqlite3_free(sql);
    status = status == SQLITE_OK ? sqlite3_step(query) : status;
    const char *found = status == SQLITE_ROW ? (const char *)sqlite3_column_text(query, 0) : NULL;
    *identity = found ? arena_copy(&sink->arena, text_of(found)).data : NULL;
    bool ok = *identity || status == SQLITE_DONE ||
              error_set(error, "cannot look up the table for %s: %s", sink->path,
                        sqlite3_errmsg(sink->db));
    sqlite3_finalize(query);
    return ok;
}

// SQLite does not tell a new table that a ROLLBACK TO has undone it, and goes on to commit it.
static int sink_sync(sqlite3_vtab *vtab) {
    Sink *sink = (Sink *)vtab;
    Error error;
    if (sink->is_new && sink->identity) {
        const char *found = NULL;
        bool ok = find_identity(sink, IDENTITY, sink->identity, &found, &error);
        if (!found)
            return status_of(sink, ok, &error);
    }
    return status_of(sink, publish(sink, &error), &error);
}

static int sink_commit(sqlite3_vtab *vtab) {
    Sink *sink = (Sink *)vtab;
    output_close(&sink->output);
    buffer_clear(&sink->footer);
    if (sink->stage)
        (void)fclose(sink->stage);
    sink->stage = NULL;
    sink->staged = 0;
    sink->savepoints.count = 0;
    sink->is_new = false;
    return SQLITE_OK;
}

static int sink_rollback(sqlite3_vtab *vtab) {
    Sink *sink = (Sink *)vtab;
    Error error;
    bool ok =
        output_truncate(&sink->output, sink->committed, &error) &&
        (!sink->footer.size || output_write(&sink->output, buffer_text(&sink->footer), &error));
    int status = status_of(sink, ok, &error);
    sink_commit(vtab);
    return status;
}

// SQLite also sets one around each statement of a transaction, and goes back to it on failure.
static int sink_savepoint(sqlite3_vtab *vtab, int level) {
    Sink *sink = (Sink *)vtab;
    if (sink->savepoints.count > (size_t)level)
        sink->savepoints.count = (size_t)level;
    while (sink->savepoints.count <= (size_t)level)
        if (!vector_push(&sink->arena, &sink->savepoints, sink->staged))
            return SQLITE_NOMEM;
    return SQLITE_OK;
}

static int sink_rollback_to(sqlite3_vtab *vtab, int level) {
    Sink *sink = (Sink *)vtab;
    bool is_known = level >= 0 && (size_t)level < sink->savepoints.count;
    sink->staged = is_known ? sink->savepoints.items[level] : 0;
    Error error;
    bool ok = !sink->stage || fseeko(sink->stage, sink->staged, SEEK_SET) == 0 ||
              refuse_stage(sink, &error);
    return status_of(sink, ok, &error);
}

// ---- Rows

static bool read_value(Sink *sink, size_t column, sqlite3_value *carrier, Error *error) {
    const Type *type = sink->declared.fields[column].type;
    Value *value = &sink->row[column];
    const Type *found = carrier_read_any(carrier, value);
    if (found->kind == TYPE_TEXT && utf8_valid_size(value->bytes) < value->bytes.size)
        return error_set(error, "the text is not UTF-8");
    if (type->kind == TYPE_NULL)
        type = sqlite3_value_subtype(carrier) == JSON_SUBTYPE ? &type_variant : found;
    sink->written[column].type = type;
    return stored_read(type, found, *value, &sink->scratch, value, error);
}

static bool stage_row(Sink *sink, sqlite3_value **carriers, Error *error) {
    arena_reset(&sink->scratch);
    for (size_t i = 0; i < sink->declared.count; i++)
        if (!read_value(sink, i, carriers[i], error))
            return error_prefix(error, "column '%.*s'", TEXT_BRIEF(sink->written[i].name));
    Buffer *line = &sink->bytes;
    buffer_clear(line);
    if (!writer_encode_row(sink->writer, sink->row, line, error))
        return false;
    if (!sink->stage)
        sink->stage = temporary_open_stream();
    if (!sink->stage || fwrite(line->data, 1, line->size, sink->stage) < line->size)
        return refuse_stage(sink, error);
    sink->staged += (off_t)line->size;
    return true;
}

// Only an INSERT comes here, since the others would have to read the table first.
static int sink_update(sqlite3_vtab *vtab, int argc, sqlite3_value **argv, sqlite3_int64 *rowid) {
    (void)argc;
    *rowid = 0;
    Error error;
    return status_of((Sink *)vtab, stage_row((Sink *)vtab, argv + FIRST_COLUMN, &error), &error);
}

static int sink_best_index(sqlite3_vtab *vtab, sqlite3_index_info *info) {
    (void)info;
    Error error;
    error_format(&error, "a turbo_sink table takes only INSERT");
    error_format_hint(&error, "read its file through turbo_source");
    return vtab_fail(&vtab->zErrMsg, &error);
}

// ---- Tables

static bool read_options(Sink *sink, int argc, const char *const *argv, WriterOptions *options,
                         Error *error) {
    const char *columns = NULL, *format = NULL, *delimiter = NULL, *spreadsheet = "false";
    const TableArgument arguments[] = {
        {"path", &sink->path, .is_required = true},
        {"columns", &columns, .is_required = true},
        {"format", &format},
        {"delimiter", &delimiter},
        {"spreadsheet", &spreadsheet},
        {0},
    };
    Value flag;
    if (!table_read_arguments(argc, argv, arguments, &sink->arena, error) ||
        !table_read_columns(text_of(columns), &type_null, &sink->arena, &sink->declared, error) ||
        !value_parse_text(&type_boolean, text_of(spreadsheet), &sink->arena, &flag, error))
        return false;
    options->spreadsheet = flag.integer;
    return writer_choose_format(options, sink->path, format, delimiter, error);
}

// Text can take each value as it comes, but a Parquet file has one type for a column.
static bool check_types(const Sink *sink, Error *error) {
    for (size_t i = 0; writer_has_footer(sink->options.format) && i < sink->declared.count; i++) {
        Text name = sink->declared.fields[i].name;
        if (sink->declared.fields[i].type->kind == TYPE_NULL) {
            error_format(error, "Parquet needs the type of the column '%.*s'", TEXT_BRIEF(name));
            return error_hint(error, "give each one, as in columns='%.*s VARCHAR, …'",
                              TEXT_BRIEF(name));
        }
    }
    return true;
}

static bool open_sink(Sink *sink, sqlite3 *db, int argc, const char *const *argv, Error *error) {
    if (!read_options(sink, argc, argv, &sink->options, error) || !check_types(sink, error))
        return false;
    size_t count = sink->declared.count;
    sink->written = arena_array(&sink->arena, Field, count);
    sink->row = arena_array(&sink->arena, Value, count);
    if (!sink->written || !sink->row)
        return error_set_memory(error);
    memcpy(sink->written, sink->declared.fields, count * sizeof(Field));
    sink->options.schema = (Schema){sink->written, count};
    sink->writer = writer_new(&sink->options, error);
    return sink->writer && table_declare_stored(db, sink->declared, error);
}

static int sink_disconnect(sqlite3_vtab *vtab) {
    Sink *sink = (Sink *)vtab;
    sink_rollback(vtab);
    writer_free(sink->writer);
    buffer_free(&sink->bytes);
    buffer_free(&sink->packed);
    buffer_free(&sink->footer);
    arena_free(&sink->arena);
    arena_free(&sink->scratch);
    sqlite3_free(vtab->zErrMsg);
    free(sink);
    return SQLITE_OK;
}

// A dropped table hears of no COMMIT, so its rows would be lost. SQLite shows no message from here.
static int sink_destroy(sqlite3_vtab *vtab) {
    return ((Sink *)vtab)->staged ? SQLITE_LOCKED : sink_disconnect(vtab);
}

static int sink_connect(sqlite3 *db, void *unused, int argc, const char *const *argv,
                        sqlite3_vtab **vtab, char **message) {
    (void)unused;
    Sink *sink = calloc(1, sizeof *sink);
    if (!sink)
        return SQLITE_NOMEM;
    Error error;
    if (!open_sink(sink, db, argc, argv, &error)) {
        sink_disconnect(&sink->base);
        return vtab_fail(message, &error);
    }
    sqlite3_vtab_config(db, SQLITE_VTAB_DIRECTONLY);
    *vtab = &sink->base;
    return SQLITE_OK;
}

// SQLite makes a new table part of the transaction that creates it.
static int sink_create(sqlite3 *db, void *unused, int argc, const char *const *argv,
                       sqlite3_vtab **vtab, char **message) {
    int status = sink_connect(db, unused, argc, argv, vtab, message);
    if (status != SQLITE_OK)
        return status;
    Sink *sink = (Sink *)*vtab;
    sink->is_new = true;
    if (sqlite3_get_autocommit(db))
        return SQLITE_OK;
    Error error;
    sink->db = db;
    sink->database = arena_copy(&sink->arena, text_of(argv[1])).data;
    if (sink->database ? find_identity(sink, "name", argv[2], &sink->identity, &error)
                       : error_set_memory(&error))
        return SQLITE_OK;
    sink_disconnect(*vtab);
    return vtab_fail(message, &error);
}

int sink_register(sqlite3 *db) {
    static const sqlite3_module module = {
        .iVersion = 2,
        .xCreate = sink_create,
        .xConnect = sink_connect,
        .xBestIndex = sink_best_index,
        .xDisconnect = sink_disconnect,
        .xDestroy = sink_destroy,
        .xUpdate = sink_update,
        .xBegin = sink_begin,
        .xSync = sink_sync,
        .xCommit = sink_commit,
        .xRollback = sink_rollback,
        .xSavepoint = sink_savepoint,
        .xRollbackTo = sink_rollback_to,
    };
    return sqlite3_create_module(db, "turbo_sink", &module, NULL);
}
