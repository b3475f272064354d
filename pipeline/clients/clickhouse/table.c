#include "pipeline/clients/clickhouse/table.h"

#include "ext/codec/json/json.h"
#include "pipeline/connector/table.h"

#define TIME_COLUMN "insert_time"

// ---- Planning

static bool has_column(const Node *node, Text name) {
    return schema_find(node->schema, name, true) != SIZE_MAX && !text_is(name, OP_COLUMN);
}

static bool check_column(const Node *node, Text name, const Config *where, Error *error) {
    if (has_column(node, name))
        return true;
    error_format(error, "there is no column '%.*s'", TEXT_BRIEF(name));
    schema_suggest(node->schema, name, error);
    return config_locate(where, error);
}

static bool check_free(const Node *node, const char *name, Error *error) {
    if (!has_column(node, text_of(name)))
        return true;
    error_format(error, "the rows have a column '%s', and the sink adds one of that name", name);
    return error_hint(error, "rename it with AS, or set `append_only_mode: false`");
}

bool clickhouse_table_plan(const ClickHouseTable *table, const Node *node, Error *error) {
    const Config *map = table->overrides;
    if (map && map->kind != CONFIG_MAP)
        return config_error(map, error, "%s must be a map from column to type", map->key.data);
    for (size_t i = 0; map && i < map->count; i++) {
        const Config *item = &map->items[i];
        if (!check_column(node, item->key, item, error))
            return false;
        if (item->kind != CONFIG_SCALAR || !clickhouse_is_type_name(item->text))
            return config_error(item, error, "'%.*s' is not the name of a ClickHouse type",
                                TEXT_BRIEF(item->text));
    }
    if (table->version_column &&
        !check_column(node, text_of(table->version_column),
                      config_get(node->config, "version_column_name"), error))
        return false;
    return !table->marks_deletes ||
           (check_free(node, CLICKHOUSE_DELETED_COLUMN, error) &&
            (table->version_column || check_free(node, TIME_COLUMN, error)));
}

// ---- A new table

static void append_declaration(Buffer *sql, const ClickHouseTable *table, const Node *node,
                               size_t column) {
    const Field *field = &node->schema.fields[column];
    const Config *map = table->overrides;
    clickhouse_append_name(sql, field->name);
    buffer_append_byte(sql, ' ');
    for (size_t i = 0; map && i < map->count; i++) {
        if (text_equal(map->items[i].key, field->name)) {
            buffer_append(sql, map->items[i].text);
            return;
        }
    }
    bool is_version = table->version_column && text_is(field->name, table->version_column);
    clickhouse_append_type(sql, field->type, !node_is_key(node, column) && !is_version);
}

static void append_creation(Buffer *sql, const ClickHouseTable *table, const Node *node) {
    const char *version = table->version_column;
    buffer_format(sql, "CREATE TABLE IF NOT EXISTS %.*s",
                  TEXT_ARGS(buffer_text(&table->full_name)));
    for (size_t column = 0, count = 0; column < node->schema.count; column++) {
        if (column == node->op_column)
            continue;
        buffer_append_string(sql, count++ ? ", " : " (");
        append_declaration(sql, table, node, column);
    }
    if (table->marks_deletes)
        buffer_append_string(sql, ", " CLICKHOUSE_DELETED_COLUMN " UInt8");
    if (table->marks_deletes && !version) {
        buffer_append_string(sql, ", " TIME_COLUMN " DateTime DEFAULT now()");
        version = TIME_COLUMN;
    }
    buffer_append_string(sql, ") ENGINE = ReplacingMergeTree(");
    if (version)
        clickhouse_append_name(sql, text_of(version));
    if (table->marks_deletes)
        buffer_append_string(sql, ", " CLICKHOUSE_DELETED_COLUMN);
    for (size_t i = 0; i < node->key.count; i++) {
        buffer_append_string(sql, i ? ", " : ") ORDER BY (");
        clickhouse_append_name(sql, node->schema.fields[node->key.columns[i]].name);
    }
    buffer_append_string(sql, ") COMMENT '" TABLE_MARK "'");
}

// ---- An existing table

static void append_lookup(Buffer *sql, const ClickHouseTable *table, const ClickHouse *server) {
    buffer_append_string(sql, " WHERE database = ");
    if (server->database)
        clickhouse_append_string(sql, text_of(server->database));
    else
        buffer_append_string(sql, "currentDatabase()");
    buffer_append_string(sql, " AND table = ");
    clickhouse_append_string(sql, text_of(table->name));
}

// Leaves a line ["NAME", "TYPE"] in the reply for each column that can be written.
static bool describe(const ClickHouseTable *table, ClickHouse *server, Error *error) {
    Buffer sql = {0};
    buffer_append_string(&sql, "SELECT name, type FROM system.columns");
    append_lookup(&sql, table, server);
    buffer_append_string(&sql, " AND default_kind NOT IN ('MATERIALIZED', 'ALIAS')"
                               " FORMAT JSONCompactEachRow");
    bool ok = clickhouse_run(server, &sql, error);
    buffer_free(&sql);
    return ok;
}

// The type of a column in what `describe` gave; without `data` if there is no such column.
static Text find_declared(Text description, Text name, Arena *arena) {
    for (Text line, found, type; text_split(&description, '\n', &line);)
        if (json_find_element(line, 0, &found) && json_find_element(line, 1, &type) &&
            json_key_is(found, name))
            return json_read_string(type, arena);
    return (Text){0};
}

static bool bears_mark(const ClickHouseTable *table, ClickHouse *server, bool *answer,
                       Error *error) {
    Buffer sql = {0};
    buffer_append_string(&sql, "SELECT 1 FROM (SELECT database, name AS table, comment"
                               " FROM system.tables)");
    append_lookup(&sql, table, server);
    buffer_append_string(&sql, " AND startsWith(comment, '" TABLE_MARK "')");
    bool ok = clickhouse_run(server, &sql, error);
    *answer = ok && clickhouse_reply(server).size > 0;
    buffer_free(&sql);
    return ok;
}

// The statement that adds the columns which the table lacks, but for the key's. Empty if none.
static void append_additions(Buffer *sql, const ClickHouseTable *table, Node *node,
                             Text description) {
    for (size_t i = 0; i < node->schema.count; i++) {
        if (i == node->op_column || node_is_key(node, i) ||
            find_declared(description, node->schema.fields[i].name, node->arena).data)
            continue;
        if (sql->size == 0)
            buffer_format(sql, "ALTER TABLE %.*s", TEXT_ARGS(buffer_text(&table->full_name)));
        else
            buffer_append_byte(sql, ',');
        buffer_append_string(sql, " ADD COLUMN IF NOT EXISTS ");
        append_declaration(sql, table, node, i);
    }
}

// Only a table that Turbo created gains columns. Leaves its description in the reply.
static bool add_columns(const ClickHouseTable *table, Node *node, ClickHouse *server,
                        const Buffer *additions, Error *error) {
    bool is_ours;
    if (!bears_mark(table, server, &is_ours, error))
        return false;
    if (!is_ours) {
        node_warn(node, "the table %s lacks some columns; to keep them, run %.*s", table->name,
                  TEXT_ARGS(buffer_text(additions)));
    } else if (!clickhouse_run(server, additions, error)) {
        error_format_hint(error, "%.*s", TEXT_ARGS(buffer_text(additions)));
        return error_prefix(error, "cannot add columns to the table %s", table->name);
    }
    return describe(table, server, error);
}

static bool match_columns(ClickHouseTable *table, Node *node, Text description, Error *error) {
    for (size_t i = 0; i < node->schema.count; i++) {
        const Field *field = &node->schema.fields[i];
        if (i == node->op_column)
            continue;
        Text declared = find_declared(description, field->name, node->arena);
        if (declared.data) {
            ClickHouseColumn column = {i, node_is_key(node, i),
                                       clickhouse_target(field->type, declared, node->arena)};
            if (!vector_push(node->arena, &table->columns, column))
                break;
        } else if (node_is_key(node, i)) {
            return error_set(error, "the table %s has no column '%.*s' for the primary_key",
                             table->name, TEXT_BRIEF(field->name));
        } else {
            node_warn(node, "the table %s has no column '%.*s', so it is left out", table->name,
                      TEXT_BRIEF(field->name));
        }
    }
    if (table->marks_deletes &&
        !find_declared(description, TEXT(CLICKHOUSE_DELETED_COLUMN), node->arena).data) {
        node_warn(node,
                  "the table %s has no column " CLICKHOUSE_DELETED_COLUMN
                  ", so deletes will use ALTER TABLE",
                  table->name);
        table->marks_deletes = false;
    }
    return !node->arena->failed || error_set_memory(error);
}

// A ReplacingMergeTree keeps one row for each sorting key, so that must tell all the keys apart.
static bool check_sorting_key(const ClickHouseTable *table, const Node *node, ClickHouse *server,
                              Error *error) {
    Buffer sql = {0};
    buffer_append_string(&sql, "SELECT name, type FROM system.columns");
    append_lookup(&sql, table, server);
    buffer_append_string(&sql, " AND NOT is_in_sorting_key AND (SELECT count() FROM"
                               " (SELECT database, name AS table, engine FROM system.tables)");
    append_lookup(&sql, table, server);
    buffer_append_string(&sql, " AND engine LIKE '%Replacing%') > 0 FORMAT JSONCompactEachRow");
    bool ok = clickhouse_run(server, &sql, error);
    buffer_free(&sql);
    for (size_t i = 0; ok && i < node->key.count; i++) {
        Text name = node->schema.fields[node->key.columns[i]].name;
        if (!find_declared(clickhouse_reply(server), name, node->arena).data)
            continue;
        error_format(
            error,
            "the table %s is not ordered by '%.*s', so it would merge rows that differ only there",
            table->name, TEXT_BRIEF(name));
        return error_hint(
            error,
            "give the sink a primary_key of the table's ORDER BY columns, or write to a new table");
    }
    return ok;
}

// Asking first spares a writer the privilege to create tables.
bool clickhouse_table_open(ClickHouseTable *table, Node *node, ClickHouse *server, Error *error) {
    if (server->database) {
        clickhouse_append_name(&table->full_name, text_of(server->database));
        buffer_append_byte(&table->full_name, '.');
    }
    clickhouse_append_name(&table->full_name, text_of(table->name));
    if (!buffer_check(&table->full_name, error) || !describe(table, server, error))
        return false;
    if (clickhouse_reply(server).size == 0) {
        Buffer sql = {0};
        append_creation(&sql, table, node);
        bool is_created = clickhouse_run(server, &sql, error);
        buffer_free(&sql);
        if (!is_created || !describe(table, server, error))
            return error_prefix(error, "cannot create the table %s", table->name);
    }
    Buffer additions = {0};
    append_additions(&additions, table, node, clickhouse_reply(server));
    bool is_fitted = buffer_check(&additions, error) &&
                     (additions.size == 0 || add_columns(table, node, server, &additions, error));
    buffer_free(&additions);
    return is_fitted && match_columns(table, node, clickhouse_reply(server), error) &&
           check_sorting_key(table, node, server, error);
}
