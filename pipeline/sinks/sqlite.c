// Keeps a table of a SQLite database, which it creates if need be. With a primary key, rows are
// upserted and deleted by it; without one they are appended.
//
//     sinks:
//       store: {type: sqlite, from: transfers, path: out.db, table: transfers}
//
// The file is locked only during a transaction, so other sinks and programs can use it too.
#include "ext/types/record.h"
#include "ext/types/stored.h"
#include "ext/types/value_text.h"
#include "pipeline/clients/sqlite/notes.h"
#include "pipeline/clients/sqlite/table.h"
#include "pipeline/clients/sqlite/undo.h"
#include "pipeline/connector/connection.h"
#include "pipeline/connector/table_notes.h"

#include <sys/stat.h>

typedef struct {
    TableSink body;
    const char *path, *table_name;
    SqliteTarget target;
} SqliteSink;

static SqliteSink *sqlite_of(TableSink *body) {
    return (SqliteSink *)body;
}

static SqliteTarget *target_of(TableSink *body) {
    return &sqlite_of(body)->target;
}

// ---- The connection

static bool sqlite_open(TableSink *body, Error *error) {
    SqliteSink *sink = sqlite_of(body);
    sink->target.sink = body;
    // The state file, which is locked, may only now have come to be.
    if (!sink_check_output(body->node, sink->path, error))
        return false;
    if (!connection_open_file(sink->path, &sink->target.db, error))
        return error_prefix(error, "%s", sink->path);
    sqlite3_busy_timeout(sink->target.db, CONNECTION_BUSY_TIMEOUT_MS);
    // A new file gets a write-ahead log, so that readers and the sink do not hold each other up,
    // and large pages, which take fewer system calls.
    struct stat file;
    if (stat(sink->path, &file) == 0 && file.st_size == 0)
        sqlite3_exec(sink->target.db, "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL", NULL,
                     NULL, NULL);
    return true;
}

static bool sqlite_begin(TableSink *body, Error *error) {
    return connection_execute(target_of(body)->db, "BEGIN IMMEDIATE", error);
}

static bool sqlite_end(TableSink *body, bool ok, Error *error) {
    const SqliteSink *sink = sqlite_of(body);
    bool is_about_file = ok || sqlite3_errcode(sink->target.db) != SQLITE_OK;
    return connection_conclude(sink->target.db, ok, error) ||
           (is_about_file && error_prefix(error, "%s", sink->path));
}

static void finalize_statements(SqliteTarget *target) {
    sqlite3_finalize(target->select);
    sqlite3_finalize(target->upsert);
    sqlite3_finalize(target->delete);
    target->select = target->upsert = target->delete = NULL;
}

static bool sqlite_set_up(TableSink *body, bool resumes, bool *is_new, Error *error) {
    SqliteTarget *target = target_of(body);
    sqlite3 *db = target->db;
    finalize_statements(target);
    if (!table_ensure(&body->table, &sqlite_catalog, db, is_new, error) ||
        (*is_new && !notes_forget_all(db, body, error)))
        return false;
    if (body->target == &body->side) {
        *is_new =
            !resumes || sqlite3_table_column_metadata(db, NULL, body->side.name.data, NULL, NULL,
                                                      NULL, NULL, NULL, NULL) != SQLITE_OK;
        if (*is_new && !sqlite_create_side(db, &body->table, &body->side, error))
            return false;
    }
    return sqlite_prepare_upsert(db, body->target, &target->upsert, error) &&
           (body->node->key.count == 0 ||
            (sqlite_prepare_delete(db, body->target, &target->delete, error) &&
             sqlite_prepare_select(db, body->target, &target->select, error)));
}

static void sqlite_close(TableSink *body) {
    finalize_statements(target_of(body));
    sqlite3_close(target_of(body)->db);
}

// ---- What is kept beside the rows

static bool has_rows(TableSink *body, bool *answer, Error *error) {
    return sqlite_has_rows(target_of(body)->db, body->target->name, answer, error);
}

static bool load_note(TableSink *body, const char *slot, Buffer *note, Error *error) {
    return notes_load(target_of(body)->db, body, slot, note, error);
}

static bool store_note(TableSink *body, const char *slot, const char *note, Error *error) {
    bool is_first = table_slot_starts_run(body, slot);
    return notes_store(target_of(body)->db, body, slot, note, error) &&
           (!is_first || undo_forget_other_runs(target_of(body), error));
}

static bool forget_note(TableSink *body, const char *slot, Error *error) {
    return notes_forget(target_of(body)->db, body, slot, error) &&
           undo_forget(target_of(body), slot, error);
}

static bool undo(TableSink *body, BlockRange blocks, Error *error) {
    return undo_blocks(target_of(body), blocks, error);
}

static bool settle(TableSink *body, BlockRange blocks, Error *error) {
    return undo_settle(target_of(body), blocks, error);
}

static bool swap(TableSink *body, const char *live_slot, Error *error) {
    return sqlite_swap(target_of(body)->db, &body->table, &body->side, error) &&
           undo_move(target_of(body), live_slot, error);
}

// ---- Rows. Each is a record (types/record.h) of its values as they are stored.

static bool store_value(const TableColumn *column, Value value, Buffer *scratch, Value *stored,
                        Error *error) {
    if (!stored_write(column->type, value, scratch, stored, error))
        return false;
    if (value_is_null(value) || column->rounds == ROUNDS_NEVER)
        return true;
    if (column->rounds == ROUNDS_TO_TEXT) {
        value_append_text(scratch, column->type, value);
        *stored = value_bytes(buffer_text(scratch));
        return buffer_check(scratch, error);
    }
    double real = (double)value.integer;
    if (real < 0x1p63 && (int64_t)real == value.integer)
        return true;
    error_format(error, "the column '%.*s' holds floats, and would round %lld",
                 TEXT_BRIEF(column->name), (long long)value.integer);
    return error_hint(error, "declare it INTEGER, or cast the value to DOUBLE");
}

static bool sqlite_encode(Task *task, size_t row, char op, Buffer *out, Error *error) {
    (void)op;
    const TableSink *body = task->self;
    Buffer *scratch = &((TableTask *)task->local)->scratch;
    for (size_t i = 0; i < body->fields.count; i++) {
        Value value, stored;
        if (!rows_cell(task->input, row, body->fields.items[i], &value, error) ||
            !store_value(&body->table.columns.items[i], value, scratch, &stored, error))
            return false;
        record_append(out, &stored, 1);
    }
    return true;
}

static bool sqlite_apply(TableSink *body, const Change *change, Error *error) {
    const SqliteTarget *target = target_of(body);
    bool is_logged = table_sink_logs_change(body, change);
    for (size_t i = 0; i < outbox_count(&change->rows); i++) {
        char op;
        Text record = outbox_row(&change->rows, i, &op);
        sqlite3_stmt *statement = op == 'd' ? target->delete : target->upsert;
        if ((is_logged && !undo_note_row(target, change, record, error)) ||
            !sqlite_bind_record(statement, body->target, record, COLUMNS_ALL, error) ||
            !connection_step(statement, error))
            return false;
    }
    return true;
}

// ---- The node

static const TableDriver sqlite_driver = {
    .open = sqlite_open,
    .begin = sqlite_begin,
    .end = sqlite_end,
    .set_up = sqlite_set_up,
    .has_rows = has_rows,
    .load_note = load_note,
    .store_note = store_note,
    .forget_note = forget_note,
    .encode = sqlite_encode,
    .apply = sqlite_apply,
    .undo = undo,
    .settle = settle,
    .swap = swap,
    .close = sqlite_close,
};

static bool sqlite_plan(Node *node, Error *error) {
    SqliteSink *sink = node->self;
    Table *table = &sink->body.table;
    table->name = text_of(sink->table_name ? sink->table_name : node->name);
    if (strcmp(sink->path, "-") == 0 || strcmp(sink->path, ":memory:") == 0)
        return error_set(error, "path must name a database file");
    if (!table_sink_plan(node, &sqlite_driver, error))
        return false;
    for (size_t i = 0; i < table->columns.count; i++) {
        Buffer declaration = {0};
        stored_append_declaration(&declaration, table->columns.items[i].type);
        table->columns.items[i].declaration = buffer_move(&declaration, node->arena).data;
    }
    return node->arena->failed
               ? error_set_memory(error)
               : sink_check_output(node, sink->path, error) &&
                     sink_set_destination(
                         node,
                         arena_format(node->arena, "sqlite\n%s\n%s", sink->path, table->name.data),
                         error);
}

static const Key sqlite_keys[] = {
    {"path", KEY_PATH, offsetof(SqliteSink, path), .is_required = true, .is_identity = true,
     .help = "The database file."},
    {"table", KEY_TEXT, offsetof(SqliteSink, table_name), .is_identity = true,
     .help = "By default, the sink's name."},
    {0},
};

const SinkType sqlite_sink = {
    TABLE_SINK_MEMBERS,
    .node.name = "sqlite",
    .node.is_extension = true,
    .node.help = "Keeps a table of a SQLite database file up to date, exactly once.",
    .node.keys = sqlite_keys,
    .node.size = sizeof(SqliteSink),
    .node.batch_size = 20000,
    .plan = sqlite_plan,
};
