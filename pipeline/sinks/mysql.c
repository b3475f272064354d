// Keeps a table of MySQL or MariaDB in step with its input: upserts and deletes by key, or without
// a key appends.
//
//     sinks:
//       db: {type: mysql, from: transfers, secret_name: MYSQL, schema: chain, table: transfers}
//
// Any CREATE, ALTER or DROP commits the transaction. So tables are made when the sink opens and
// dropped after a commit, and the lock that keeps transactions apart is the session's.
#include "pipeline/clients/mysql/undo.h"

typedef enum { ON_CONFLICT_UPDATE, ON_CONFLICT_NOTHING } OnConflict;

typedef struct {
    MysqlWriter writer;
    const char *table_name;
    OnConflict on_conflict;

    Table log;
    bool is_set_up;
    struct {
        bool side, log;
    } drops; // once this transaction has committed
} MysqlSink;

static MysqlSink *sink_of(TableSink *body) {
    return (MysqlSink *)body;
}

static MysqlWriter *writer_of(TableSink *body) {
    return &sink_of(body)->writer;
}

// ---- The connection

static bool open_sink(TableSink *body, Error *error) {
    MysqlWriter *writer = writer_of(body);
    MysqlLogin *login = &writer->link.login;
    SqlTerms *terms = &writer->terms;
    Arena *arena = body->node->arena;
    writer->link.node = body->node;
    if (!mysql_login_complete(login, arena, error))
        return false;
    if (!login->database) {
        error_format(error, "neither the sink nor its secret names a database");
        return error_hint(error, "add `schema: NAME`");
    }
    body->table.schema = body->side.schema = text_of(login->database);
    terms->table = &body->table;
    table_append_pattern(sql_term(terms, "schema"), "#", body->table.schema);
    table_append_name(sql_term(terms, "table"), &body->table);
    table_append_name(sql_term(terms, "target"), body->target);
    table_notes_define_terms(body, terms);
    buffer_append_quoted(sql_term(terms, "schema_name"), body->table.schema, '\'');
    // Locks are the whole server's, and their names are short.
    sql_define(terms, "lock", "left(sha2(concat('turbo/', $schema_name, '/', $sink), 256), 64)");
    sink_of(body)->log = mysql_undo_define(writer);
    writer->columns = arena_array(arena, MysqlColumn, body->table.columns.count);
    return !arena->failed || error_set_memory(error);
}

static void close_sink(TableSink *body) {
    MysqlWriter *writer = writer_of(body);
    mysql_link_close(&writer->link);
    sql_terms_free(&writer->terms);
    buffer_free(&writer->statement);
}

// A DELETE that joins tables needs a current database, even if it names its own.
static bool enter_database(MysqlSink *sink, Error *error) {
    TableColumn columns[] = {
        {TEXT("sink"), "VARBINARY(2048)", .is_key = true},
        {TEXT("run"), "VARBINARY(512)", .is_key = true},
        {TEXT("note"), "LONGTEXT CHARACTER SET ascii NOT NULL"},
        {TEXT("updated_at"), "DATETIME NOT NULL"},
    };
    MysqlWriter *writer = &sink->writer;
    Table positions = {writer->body.table.schema, TEXT("_turbo_positions"),
                       .columns = {columns, COUNT_OF(columns)}};
    Arena arena = {0};
    FoundTable log = {0};
    bool ok = mysql_table_ensure(&writer->link, &positions, NULL, error) &&
              mysql_writer_run(writer, "USE $schema", error) &&
              mysql_table_describe(&writer->link, &sink->log, &arena, &log, error);
    writer->has_log = log.columns.count > 0;
    arena_free(&arena);
    return ok;
}

static bool begin(TableSink *body, Error *error) {
    MysqlSink *sink = sink_of(body);
    MysqlWriter *writer = &sink->writer;
    bool is_new, is_locked;
    sink->drops.side = sink->drops.log = false;
    if (!mysql_link_connect(&writer->link, &is_new, error) ||
        !mysql_writer_ask(writer, "SELECT nullif(get_lock($lock, 86400), 0)", &is_locked, error))
        return false;
    if (is_locked)
        return !is_new || enter_database(sink, error);
    error_format(error, "MySQL: another runner keeps this sink's lock");
    error->kind = ERROR_TRANSIENT;
    return false;
}

// The log stays for as long as any run has a position. A space marks a note that is none.
static bool drop_tables(MysqlSink *sink, Error *error) {
    MysqlWriter *writer = &sink->writer;
    bool has_runs = true;
    if ((sink->drops.side && !mysql_writer_run(writer, "DROP TABLE $target", error)) ||
        (sink->drops.log &&
         !mysql_writer_ask(writer,
                           "SELECT 1 FROM $positions WHERE sink = $sink AND locate(' ', run) = 0",
                           &has_runs, error)))
        return false;
    writer->has_log &= has_runs;
    return has_runs || mysql_writer_run(writer, "DROP TABLE $undo", error);
}

// Hanging up rolls back, and gives up the lock.
static bool end(TableSink *body, bool ok, Error *error) {
    MysqlSink *sink = sink_of(body);
    MysqlWriter *writer = &sink->writer;
    if (!ok || !mysql_writer_run(writer, "COMMIT", error)) {
        mysql_link_close(&writer->link);
        return false;
    }
    sink->is_set_up = true;
    Error later;
    bool is_tidy = drop_tables(sink, &later);
    if (!is_tidy)
        node_warn(body->node, "cannot drop a table that it no longer needs: %s", later.message);
    if (!is_tidy || !mysql_writer_run(writer, "DO release_lock($lock)", &later))
        mysql_link_close(&writer->link);
    return true;
}

// ---- Tables

// A server may insist on a primary key.
static bool set_up_side(MysqlWriter *writer, bool resumes, bool *is_new, Error *error) {
    const TableSink *body = &writer->body;
    FoundTable side = {0};
    if (!mysql_table_describe(&writer->link, &body->side, body->node->arena, &side, error))
        return false;
    *is_new = !resumes || side.columns.count == 0;
    const char *create =
        body->node->key.count
            ? "CREATE TABLE $target ($definitions, PRIMARY KEY ($indexed))" MYSQL_TABLE_OPTIONS
            : "CREATE TABLE $target ($definitions, _gs_entry BIGINT AUTO_INCREMENT PRIMARY "
              "KEY)" MYSQL_TABLE_OPTIONS;
    return !*is_new || (mysql_writer_run(writer, "DROP TABLE IF EXISTS $target", error) &&
                        mysql_writer_run(writer, create, error));
}

static bool set_up(TableSink *body, bool resumes, bool *is_new, Error *error) {
    MysqlSink *sink = sink_of(body);
    MysqlWriter *writer = &sink->writer;
    MysqlLink *link = &writer->link;
    const Node *node = body->node;
    if (!mysql_declare_columns(&body->table, link, node->arena, error) ||
        !mysql_table_ensure(link, &body->table, is_new, error) ||
        !mysql_table_read_columns(link, &body->table, node->arena, writer->columns, error) ||
        !mysql_writer_check_loading(writer, error))
        return false;
    mysql_writer_define_terms(writer, sink->on_conflict == ON_CONFLICT_UPDATE);
    bool needs_log = sink_has_reorgs(node) && node->key.count > 0;
    return (!needs_log || mysql_undo_set_up(writer, &sink->log, error)) &&
           (body->target != &body->side || set_up_side(writer, resumes, is_new, error));
}

static bool has_rows(TableSink *body, bool *answer, Error *error) {
    return mysql_writer_ask(writer_of(body), "SELECT 1 FROM $target LIMIT 1", answer, error);
}

// With a key, rows that stay as they are keep what refers to them.
static bool swap(TableSink *body, const char *live_slot, Error *error) {
    static const char *const by_key[] = {
        "DELETE kept FROM $table AS kept WHERE NOT EXISTS"
        " (SELECT 1 FROM $target AS entry WHERE {key AND: entry.# = kept.#})",
        "INSERT INTO $table ({all: #}) SELECT {all: entry.#} FROM $target AS entry"
        " ON DUPLICATE KEY UPDATE {all: # = entry.#}",
    };
    static const char *const whole[] = {
        "DELETE FROM $table",
        "INSERT INTO $table ({all: #}) SELECT {all: #} FROM $target ORDER BY _gs_entry",
    };
    MysqlWriter *writer = writer_of(body);
    const char *const *statements = body->node->key.count ? by_key : whole;
    sink_of(body)->drops.side = true;
    table_notes_choose_slot(body, &writer->terms, live_slot);
    return mysql_writer_run(writer, statements[0], error) &&
           mysql_writer_run(writer, statements[1], error) &&
           (!writer->has_log ||
            mysql_writer_run(writer, "UPDATE $undo SET _gs_run = $slot WHERE _gs_run = $run",
                             error));
}

// ---- Notes

static bool load_note(TableSink *body, const char *slot, Buffer *note, Error *error) {
    MysqlWriter *writer = writer_of(body);
    table_notes_choose_slot(body, &writer->terms, slot);
    return mysql_writer_fetch(writer,
                              "SELECT substring_index(note, '" TABLE_SIGNATURE_START "', 1)"
                              " FROM $positions WHERE sink = $sink AND run = $slot",
                              note, error);
}

static bool forget_earlier_runs(MysqlWriter *writer, Error *error) {
    static const char positions[] =
        "DELETE FROM $positions WHERE sink = $sink AND locate(' ', run) = 0 AND"
        " (locate($signature, note) OR updated_at < now() - INTERVAL " TABLE_POSITION_DAYS " DAY)";
    static const char entries[] = "DELETE FROM $undo WHERE _gs_run <> $run AND _gs_run NOT IN"
                                  " (SELECT run FROM $positions WHERE sink = $sink)";
    return mysql_writer_run(writer, positions, error) &&
           (!writer->has_log || mysql_writer_run(writer, entries, error));
}

static bool store_note(TableSink *body, const char *slot, const char *note, Error *error) {
    MysqlWriter *writer = writer_of(body);
    table_notes_choose_slot(body, &writer->terms, slot);
    buffer_append_quoted(sql_term(&writer->terms, "note"), text_of(note), '\'');
    return (!table_slot_starts_run(body, slot) || forget_earlier_runs(writer, error)) &&
           mysql_writer_run(
               writer,
               "INSERT INTO $positions (sink, run, note, updated_at)"
               " VALUES ($sink, $slot, concat($note, $signature), now()) ON DUPLICATE KEY"
               " UPDATE note = concat($note, $signature), updated_at = now()",
               error);
}

static bool forget_note(TableSink *body, const char *slot, Error *error) {
    MysqlSink *sink = sink_of(body);
    MysqlWriter *writer = &sink->writer;
    table_notes_choose_slot(body, &writer->terms, slot);
    sink->drops.log = writer->has_log && sink->is_set_up;
    return mysql_writer_run(writer, "DELETE FROM $positions WHERE sink = $sink AND run = $slot",
                            error) &&
           (!writer->has_log ||
            mysql_writer_run(writer, "DELETE FROM $undo WHERE _gs_run = $slot", error));
}

// ---- Rows

static bool apply(TableSink *body, const Change *change, Error *error) {
    MysqlWriter *writer = writer_of(body);
    return (!table_sink_logs_change(body, change) || mysql_undo_note(writer, change, error)) &&
           mysql_writer_apply(writer, &change->rows, error);
}

static bool keeps_log(TableSink *body) {
    return writer_of(body)->has_log && body->node->key.count > 0;
}

static bool undo(TableSink *body, BlockRange blocks, Error *error) {
    return !keeps_log(body) || mysql_undo_blocks(writer_of(body), blocks, error);
}

static bool settle(TableSink *body, BlockRange blocks, Error *error) {
    return !keeps_log(body) || mysql_undo_settle(writer_of(body), blocks, error);
}

// ---- The node

static const TableDriver driver = {
    .open = open_sink,
    .close = close_sink,
    .begin = begin,
    .end = end,
    .set_up = set_up,
    .has_rows = has_rows,
    .load_note = load_note,
    .store_note = store_note,
    .forget_note = forget_note,
    .encode = mysql_writer_encode,
    .apply = apply,
    .undo = undo,
    .settle = settle,
    .swap = swap,
};

static bool plan(Node *node, Error *error) {
    MysqlSink *sink = node->self;
    Table *table = &sink->writer.body.table;
    table->name = text_of(sink->table_name);
    if (!table_sink_plan(node, &driver, error))
        return false;
    MysqlLogin *login = &sink->writer.link.login;
    if (!mysql_login_check(login, error) || !mysql_table_check_names(table, error))
        return config_locate(node->config, error);
    Buffer destination = {0};
    const char *parts[] = {"mysql",     login->secret_name, login->host,
                           login->port, login->database,    sink->table_name};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_format(&destination, "%s\n", parts[i] ? parts[i] : "");
    return sink_set_destination(node, buffer_move(&destination, node->arena), error);
}

#define LOGIN(member) KEY_TEXT, offsetof(MysqlSink, writer.link.login.member)

static const Key keys[] = {
    {"secret_name", LOGIN(secret_name), .is_tuning = true,
     .help = "The secret that holds the server's address and credentials; by default MYSQL."},
    {"database", LOGIN(database), .is_identity = true, .help = "Another name for schema."},
    {"schema", LOGIN(database), .is_identity = true,
     .help = "The table's database, created if missing. By default, the secret's."},
    {"table", KEY_TEXT, offsetof(MysqlSink, table_name), .is_identity = true, .is_required = true,
     .help = "The table, created if missing."},
    {"on_conflict", KEY_CHOICE, offsetof(MysqlSink, on_conflict), .fallback = "update",
     .choices = "update|nothing", .help = "What a row does to a stored one with its key."},
    {"host", LOGIN(host), .is_tuning = true, .help = "The server, in the place of a secret's."},
    {"port", LOGIN(port), .is_tuning = true, .help = "By default 3306."},
    {"user", LOGIN(user), .is_tuning = true, .help = "Who logs in."},
    {"password", LOGIN(password), .is_tuning = true, .help = "Better kept in a secret."},
    {"sslmode", LOGIN(sslmode), .is_tuning = true,
     .help = "One of " MYSQL_TLS_MODES "; by default preferred."},
    {0},
};

const SinkType mysql_sink = {
    TABLE_SINK_MEMBERS,
    .node.name = "mysql",
    .node.plugin_name = "mysql_sink",
    .node.help = "Upserts and deletes rows in a MySQL or MariaDB table, exactly once.",
    .node.keys = keys,
    .node.size = sizeof(MysqlSink),
    .node.batch_size = 10000,
    .plan = plan,
};
