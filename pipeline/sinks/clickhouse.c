// Writes rows to a ReplacingMergeTree table, at least once; the table keeps each key's last row.
//
//     sinks:
//       lake: {type: clickhouse, from: transfers, secret_name: CH, table: transfers}
//
// A delete is one more row, with is_deleted set. Without `append_only_mode` it is a mutation.
#include "pipeline/clients/clickhouse/table.h"
#include "pipeline/connector/outbox.h"
#include "pipeline/connector/sink.h"

enum { BATCH_SIZE = 100000, FLUSH_INTERVAL_MS = 1000, MAX_GZIP_LEVEL = 9 };

// A server's max_query_size is 256 KiB, and its max_ast_elements 50,000, unless they were changed.
enum { MAX_DELETE_SIZE = 64 << 10 };

typedef struct {
    ClickHouseTable table;
    const char *secret_name;
    bool deduplicate;

    ClickHouse server;
    bool has_deduplicate_insert; // the server knows this setting
    Outbox outbox; // each row is a line of TabSeparated, or for a mutation its key as a tuple
    Buffer statement;
} ClickHouseSink;

typedef struct {
    Outbox outbox;
    Arena scratch;
} ClickHouseTask;

static bool sink_plan(Node *node, Error *error) {
    const ClickHouseSink *sink = node->self;
    if (sink->server.gzip_level > MAX_GZIP_LEVEL)
        return config_error(config_get(node->config, "compression_level"), error,
                            "compression_level must be from 0 to %d", MAX_GZIP_LEVEL);
    return clickhouse_table_plan(&sink->table, node, error);
}

static bool sink_open(Node *node, Error *error) {
    ClickHouseSink *sink = node->self;
    if (sink->table.version_column && sink->table.marks_deletes && sink_has_reorgs(node))
        node_warn(node,
                  "a reorg's delete has the version of its row, so it also hides a later row "
                  "of that key whose %s is lower",
                  sink->table.version_column);
    return clickhouse_connect(&sink->server, node, sink->secret_name, error) &&
           clickhouse_table_open(&sink->table, node, &sink->server, error);
}

// ---- Encoding

static bool is_mutation(const ClickHouseSink *sink, char op) {
    return op == 'd' && !sink->table.marks_deletes;
}

static bool encode_cell(Task *task, size_t row, const ClickHouseColumn *column, bool is_constant,
                        Buffer *out, Error *error) {
    Arena *scratch = &((ClickHouseTask *)task->local)->scratch;
    Value value;
    if (!rows_cell(task->input, row, column->source, &value, error))
        return false;
    bool ok = (!column->is_key || clickhouse_target_admit_key(&column->target, value, error)) &&
              (is_constant ? clickhouse_append_constant
                           : clickhouse_append_field)(out, &column->target, value, scratch, error);
    return ok || error_prefix(error, "column '%.*s'",
                              TEXT_BRIEF(task->node->schema.fields[column->source].name));
}

static bool encode(Task *task, size_t row, char op, Buffer *out, Error *error) {
    const ClickHouseSink *sink = task->self;
    bool is_tuple = is_mutation(sink, op);
    buffer_append_string(out, is_tuple ? "(" : "");
    for (size_t i = 0, count = 0; i < sink->table.columns.count; i++) {
        const ClickHouseColumn *column = &sink->table.columns.items[i];
        if (is_tuple && !column->is_key)
            continue;
        if (count++)
            buffer_append_byte(out, is_tuple ? ',' : '\t');
        if (!encode_cell(task, row, column, is_tuple, out, error))
            return false;
    }
    if (sink->table.marks_deletes)
        buffer_append(out, op == 'd' ? TEXT("\t1") : TEXT("\t0"));
    buffer_append_byte(out, is_tuple ? ')' : '\n');
    return true;
}

static bool sink_work(Task *task, Error *error) {
    ClickHouseTask *local = task->local;
    arena_reset(&local->scratch);
    return outbox_fill(&local->outbox, task, OUTBOX_KEEPS_KEYS, encode, error);
}

static bool sink_commit(Task *task, Error *error) {
    ClickHouseSink *sink = task->self;
    const ClickHouseTask *local = task->local;
    return outbox_append(&sink->outbox, &local->outbox, error);
}

// ---- Statements

// For a mutation, only those of the key.
static void append_columns(Buffer *sql, const Node *node, bool for_mutation) {
    const ClickHouseSink *sink = node->self;
    for (size_t i = 0, count = 0; i < sink->table.columns.count; i++) {
        const ClickHouseColumn *column = &sink->table.columns.items[i];
        Text name = node->schema.fields[column->source].name;
        if (for_mutation && !column->is_key)
            continue;
        buffer_append_string(sql, count++ ? ", " : "");
        if (for_mutation)
            clickhouse_append_operand(sql, &column->target, name);
        else
            clickhouse_append_name(sql, name);
    }
}

// Deletes some keys from `*next` on, as many as a statement has room for.
static bool delete_keys(const Node *node, size_t *next, Error *error) {
    ClickHouseSink *sink = node->self;
    Buffer *sql = &sink->statement;
    buffer_clear(sql);
    buffer_format(sql, "ALTER TABLE %.*s DELETE WHERE (",
                  TEXT_ARGS(buffer_text(&sink->table.full_name)));
    append_columns(sql, node, true);
    size_t count = 0, limit = sql->size + MAX_DELETE_SIZE;
    for (char op; *next < outbox_count(&sink->outbox) && sql->size < limit; ++*next) {
        Text key = outbox_row(&sink->outbox, *next, &op);
        if (is_mutation(sink, op)) {
            buffer_append_string(sql, count++ ? "," : ") IN (");
            buffer_append(sql, key);
        }
    }
    buffer_append_string(sql, ") SETTINGS mutations_sync = 1");
    return count == 0 || clickhouse_run(&sink->server, sql, error);
}

// A table with a deduplication window, as every replicated one has, would skip a block that equals
// an earlier one, though its rows have changed in between. From 26.2 on, `deduplicate_insert`
// overrides the older setting. An older server is asked each time, as it may be upgraded mid-run.
static bool append_insert_settings(ClickHouseSink *sink, Buffer *sql, Error *error) {
    if (!sink->has_deduplicate_insert &&
        !clickhouse_has_setting(&sink->server, "deduplicate_insert", &sink->has_deduplicate_insert,
                                error))
        return false;
    buffer_append_string(sql, " SETTINGS insert_deduplicate = 0");
    if (sink->has_deduplicate_insert)
        buffer_append_string(sql, ", deduplicate_insert = 'disable'");
    buffer_append_string(
        sql, ", date_time_input_format = 'best_effort', input_format_tsv_detect_header = 0");
    return true;
}

static bool insert_rows(const Node *node, Error *error) {
    ClickHouseSink *sink = node->self;
    Buffer *sql = &sink->statement;
    buffer_clear(sql);
    buffer_format(sql, "INSERT INTO %.*s (", TEXT_ARGS(buffer_text(&sink->table.full_name)));
    append_columns(sql, node, false);
    buffer_append_string(sql, sink->table.marks_deletes ? ", " CLICKHOUSE_DELETED_COLUMN ")" : ")");
    if (!append_insert_settings(sink, sql, error))
        return false;
    buffer_append_string(sql, " FORMAT TabSeparated\n");
    size_t count = 0;
    for (size_t i = 0; i < outbox_count(&sink->outbox); i++) {
        char op;
        Text line = outbox_row(&sink->outbox, i, &op);
        if (!is_mutation(sink, op)) {
            buffer_append(sql, line);
            count++;
        }
    }
    return count == 0 || clickhouse_run(&sink->server, sql, error);
}

// Mutations can all go first, once the rows that they would have deleted are dropped.
static bool sink_flush(Task *task, Error *error) {
    ClickHouseSink *sink = task->self;
    if (outbox_count(&sink->outbox) == 0)
        return true;
    bool mutates = !sink->table.marks_deletes;
    // With a version column it is the server that knows which row wins.
    bool keeps_last = sink->deduplicate && !sink->table.version_column;
    if ((keeps_last || mutates) &&
        !outbox_drop_superseded(&sink->outbox, keeps_last ? "iud" : "d", error))
        return false;
    for (size_t next = 0; mutates && next < outbox_count(&sink->outbox);)
        if (!delete_keys(task->node, &next, error))
            return false;
    bool ok = insert_rows(task->node, error);
    outbox_clear(&sink->outbox);
    return ok;
}

static void sink_release(Task *task) {
    ClickHouseTask *local = task->local;
    outbox_free(&local->outbox);
    arena_free(&local->scratch);
}

static void sink_close(Node *node) {
    ClickHouseSink *sink = node->self;
    clickhouse_disconnect(&sink->server);
    outbox_free(&sink->outbox);
    buffer_free(&sink->statement);
    buffer_free(&sink->table.full_name);
}

static const Key sink_keys[] = {
    {"secret_name", KEY_TEXT, offsetof(ClickHouseSink, secret_name), .is_tuning = true,
     .fallback = "CLICKHOUSE",
     .help = "The secret that holds the server's address and credentials."},
    {"table", KEY_TEXT, offsetof(ClickHouseSink, table.name), .is_identity = true,
     .is_required = true, .help = "The table, created if missing."},
    {"append_only_mode", KEY_BOOLEAN, offsetof(ClickHouseSink, table.marks_deletes),
     .fallback = "true", .help = "Writes a delete as a row with is_deleted, not as a mutation."},
    {"version_column_name", KEY_TEXT, offsetof(ClickHouseSink, table.version_column),
     .help = "The column whose highest value wins, in place of insert_time."},
    {"schema_override", KEY_CONFIG, offsetof(ClickHouseSink, table.overrides),
     .help = "Column to ClickHouse type, for a new table."},
    {"schema_overrides", KEY_CONFIG, offsetof(ClickHouseSink, table.overrides),
     .help = "The same as schema_override."},
    {"compression", KEY_CHOICE, offsetof(ClickHouseSink, server.encoding), .fallback = "none",
     .choices = "none|gzip|zstd|lz4", .help = "How requests are compressed."},
    {"compression_level", KEY_COUNT, offsetof(ClickHouseSink, server.gzip_level), .is_tuning = true,
     .fallback = "6", .help = "For gzip, from 0 to 9."},
    {"deduplicate", KEY_BOOLEAN, offsetof(ClickHouseSink, deduplicate), .fallback = "true",
     .help = "Sends only each key's last row in a batch."},
    {0},
};

const SinkType clickhouse_sink = {
    .node.role = ROLE_SINK,
    .node.name = "clickhouse",
    .node.help = "Writes rows to a ClickHouse table, which keeps each key's last.",
    .node.keys = sink_keys,
    .node.size = sizeof(ClickHouseSink),
    .node.local_size = sizeof(ClickHouseTask),
    .node.batch_size = BATCH_SIZE,
    .node.flush_interval = FLUSH_INTERVAL_MS,
    .node.key_need = KEY_NEED_ANY,
    .node.open = sink_open,
    .node.release = sink_release,
    .node.close = sink_close,
    .plan = sink_plan,
    .work = sink_work,
    .commit = sink_commit,
    .flush = sink_flush,
};
