// Keeps running totals in a Postgres table.
//
//     sinks:
//       balances:
//         type: postgres_aggregate
//         from: movements
//         secret_name: PG
//         agg_table: balances
//         group_by: {account: {type: text}}
//         aggregate: {balance: {fn: sum, from: amount}, movements: {fn: count}}
//
// Each batch is staged, grouped, and added to the totals by one statement. It is the stored
// position that keeps a replay from counting twice. postgres/ledger.h says how rows are taken back.
#include "ext/types/type_name.h"
#include "pipeline/clients/postgres/ledger.h"
#include "pipeline/clients/postgres/notes.h"

#include <math.h>

typedef enum { FOLD_SUM, FOLD_COUNT, FOLD_AVG, FOLD_MIN, FOLD_MAX } FoldFunction;

// An entry of `group_by` or `aggregate`.
typedef struct {
    const char *from, *type;
    FoldFunction function;
    bool is_exact; // neither its input nor its `type` asks for floats
    size_t staged; // as in a TableColumn
} Entry;

typedef struct {
    Ledger ledger;
    const Config *group_by, *aggregate;
} AggregateSink;

// ---- Reading the entries

// A type goes into statements as written, so it may hold nothing that could end it.
static bool is_type_name(const char *type) {
    bool is_inside = false;
    for (const char *c = type; *c; c++) {
        if (*c == (is_inside ? ')' : '('))
            is_inside = !is_inside;
        else if (is_inside ? !strchr("0123456789, ", *c)
                           : !ascii_is_word(*c) && !strchr(" .[]", *c))
            return false;
    }
    return ascii_is_letter(*type) && !is_inside;
}

static bool read_entry(Node *node, const Config *config, bool is_group, Entry *entry,
                       Error *error) {
    static const Key keys[] = {
        {"from", KEY_TEXT, offsetof(Entry, from)},
        {"type", KEY_TEXT, offsetof(Entry, type)},
        {"fn", KEY_CHOICE, offsetof(Entry, function), .is_required = true,
         .choices = "sum|count|avg|min|max"},
    };
    *entry = (Entry){.from = config->key.data};
    if (config->kind != CONFIG_MAP && config->kind != CONFIG_NULL)
        return config_error(config, error, "'%s' must be a map, such as %s", config->key.data,
                            is_group ? "{from: address}" : "{fn: sum, from: amount}");
    for (size_t i = 0; i < COUNT_OF(keys) - is_group; i++)
        if (!config_read_key(config, &keys[i], entry, node->arena, error))
            return false;
    return !entry->type || is_type_name(entry->type) ||
           config_error(config, error, "'%s' is not the name of a Postgres type", entry->type);
}

static bool add_total(Node *node, Text name, const Entry *entry, TotalKind kind, const char *value,
                      Error *error) {
    AggregateSink *sink = node->self;
    Table *table = &sink->ledger.writer.body.table;
    if (node->arena->failed)
        return error_set_memory(error);
    for (size_t i = 0; i < table->columns.count; i++)
        if (text_equal(table->columns.items[i].name, name))
            return config_error(sink->aggregate, error, "two columns are called '%.*s'",
                                TEXT_BRIEF(name));
    TableColumn column = {name, entry->type, .is_key = kind == TOTAL_GROUP, .staged = entry->staged,
                          .is_exact = entry->is_exact};
    if (entry->is_exact && entry->staged)
        column.type =
            node->schema.fields[sink->ledger.writer.body.fields.items[entry->staged - 1]].type;
    return (vector_push(node->arena, &table->columns, column) &&
            vector_push(node->arena, &sink->ledger.totals, (Total){kind, value})) ||
           error_set_memory(error);
}

// Has the entry's input staged, settles its type, and gives its value as SQL. Addends become
// NUMERIC by way of their digits, so that even doubles cancel exactly.
static const char *stage_input(Node *node, const Config *config, Entry *entry, bool is_addend,
                               Error *error) {
    PostgresWriter *writer = node->self;
    size_t column = schema_find(node->schema, text_of(entry->from), false);
    if (column == SIZE_MAX) {
        error_format(error, "there is no column '%s'", entry->from);
        schema_suggest(node->schema, text_of(entry->from), error);
        config_format_location(config, error);
        return NULL;
    }
    const Type *type = node->schema.fields[column].type;
    if (is_addend && !type_is_numeric(type) && type->kind != TYPE_TEXT && type->kind != TYPE_NULL) {
        error_format(error, "cannot add up '%s', which is %s", entry->from, type_name(type).string);
        config_format_location(config, error);
        return NULL;
    }
    entry->is_exact = !entry->type && type->kind != TYPE_DOUBLE;
    if (!entry->type)
        entry->type = is_addend ? "NUMERIC" : postgres_type(type, node->arena);
    const char *value = NULL;
    if (entry->type && vector_push(node->arena, &writer->body.fields, column))
        value = arena_format(node->arena, "CAST(c%zu%s AS %s)", writer->body.fields.count,
                             is_addend ? "::text::numeric" : "", entry->type)
                    .data;
    if (!value)
        error_format_memory(error);
    entry->staged = writer->body.fields.count;
    return value;
}

static bool add_group(Node *node, const Config *config, Error *error) {
    Entry entry;
    if (!read_entry(node, config, true, &entry, error))
        return false;
    const char *value = stage_input(node, config, &entry, false, error);
    return value && add_total(node, config->key, &entry, TOTAL_GROUP, value, error);
}

static bool add_aggregate(Node *node, const Config *config, Error *error) {
    static const TotalKind kinds[] = {
        [FOLD_SUM] = TOTAL_SUM, [FOLD_MIN] = TOTAL_MIN, [FOLD_MAX] = TOTAL_MAX};
    Entry entry;
    Text name = config->key;
    if (!read_entry(node, config, false, &entry, error))
        return false;
    if (entry.function == FOLD_COUNT) {
        Entry count = {.type = entry.type ? entry.type : "BIGINT", .is_exact = !entry.type};
        return add_total(node, name, &count, TOTAL_COUNT, "1", error);
    }
    bool is_addend = entry.function == FOLD_SUM || entry.function == FOLD_AVG;
    const char *value = stage_input(node, config, &entry, is_addend, error);
    if (!value)
        return false;
    if (entry.function != FOLD_AVG)
        return add_total(node, name, &entry, kinds[entry.function], value, error);
    return add_total(node, arena_format(node->arena, "%s_sum", name.data), &entry, TOTAL_SUM, value,
                     error) &&
           add_total(node, arena_format(node->arena, "%s_count", name.data),
                     &(Entry){.type = "BIGINT"}, TOTAL_COUNT,
                     arena_format(node->arena, "num_nonnulls(%s)", value).data, error);
}

// ---- The driver

static bool open_sink(TableSink *body, Error *error) {
    if (!postgres_writer_open(body, error))
        return false;
    ledger_define_terms(ledger_of(body));
    return true;
}

static bool forget_note(TableSink *body, const char *slot, Error *error) {
    return postgres_notes_forget(body, slot, error) && ledger_forget(ledger_of(body), slot, error);
}

static bool check_update(Task *task, size_t row, Error *error) {
    const PrimaryKey *key = &task->node->key;
    for (size_t i = 0; i < key->count; i++) {
        Value value;
        if (!rows_cell(task->input, row, key->columns[i], &value, error))
            return false;
        if (!value_is_null(value))
            return true;
    }
    error_format(error, "an update has no key, so it is not known which row it replaces");
    error_format_hint(error, key->count ? "filter such rows out, or coalesce the key"
                                        : "give the sink a primary_key");
    return rows_blame(task->input, row, error);
}

// An update or a delete subtracts what its row added, which does not undo a NaN or an infinity.
static bool check_addends(Task *task, size_t row, Error *error) {
    const Ledger *ledger = task->self;
    const TableSink *body = task->self;
    for (size_t i = 0; sink_takes_changes(task->node) && i < ledger->totals.count; i++) {
        if (ledger->totals.items[i].kind != TOTAL_SUM)
            continue;
        size_t field = body->fields.items[body->table.columns.items[i].staged - 1];
        Value value;
        if (!rows_cell(task->input, row, field, &value, error))
            return false;
        if (value.tag == VALUE_REAL && !isfinite(value.real)) {
            error_format(error,
                         "'%.*s' is not finite, so it could never be taken out of its sum again",
                         TEXT_BRIEF(task->node->schema.fields[field].name));
            error_format_hint(error, "filter such rows out, or make the value NULL");
            return rows_blame(task->input, row, error);
        }
    }
    return true;
}

static bool encode(Task *task, size_t row, char op, Buffer *out, Error *error) {
    return (op != 'u' || check_update(task, row, error)) && check_addends(task, row, error) &&
           postgres_writer_encode(task, row, op, out, error);
}

static const TableDriver driver = {
    .folds_rows = true,
    .open = open_sink,
    .close = postgres_writer_close,
    .begin = postgres_writer_begin,
    .end = postgres_writer_end,
    .set_up = ledger_set_up,
    .has_rows = postgres_writer_has_rows,
    .load_note = postgres_notes_load,
    .store_note = postgres_notes_store,
    .forget_note = forget_note,
    .encode = encode,
    .apply = ledger_apply,
    .undo = ledger_undo,
    .settle = ledger_settle,
    .swap = ledger_swap,
};

// ---- The node

static bool aggregate_plan(Node *node, Error *error) {
    AggregateSink *sink = node->self;
    const Config *groups = sink->group_by, *aggregates = sink->aggregate;
    if (!table_sink_plan(node, &driver, error))
        return false;
    if (groups && groups->kind != CONFIG_MAP)
        return config_error(groups, error, "group_by must be a map, such as {account: {}}");
    if (aggregates->kind != CONFIG_MAP || aggregates->count == 0)
        return config_error(aggregates, error, "aggregate must be a map, such as {n: {fn: count}}");
    for (size_t i = 0; groups && i < groups->count; i++)
        if (!add_group(node, &groups->items[i], error))
            return false;
    if (sink->ledger.totals.count == 0 && !add_total(node, TEXT("key"), &(Entry){.type = "TEXT"},
                                                     TOTAL_GROUP, "'value'::text", error))
        return false;
    for (size_t i = 0; i < aggregates->count; i++)
        if (!add_aggregate(node, &aggregates->items[i], error))
            return false;
    sink->ledger.writer.body.table.key_may_be_null = groups && groups->count;
    return postgres_writer_plan(node, error);
}

static const Key aggregate_keys[] = {
    {"secret_name", KEY_TEXT, offsetof(PostgresWriter, secret_name), .is_tuning = true,
     .fallback = "POSTGRES", .help = "The secret that holds the server's address and credentials."},
    {"schema", KEY_TEXT, offsetof(PostgresWriter, schema_name), .is_identity = true,
     .fallback = "public", .help = "The table's schema, created if missing."},
    {"agg_table", KEY_TEXT, offsetof(PostgresWriter, table_name), .is_identity = true,
     .is_required = true, .help = "The table of totals, created if missing."},
    {"group_by", KEY_CONFIG, offsetof(AggregateSink, group_by), .help = "Name to {from, type}."},
    {"aggregate", KEY_CONFIG, offsetof(AggregateSink, aggregate), .is_required = true,
     .help = "Name to {fn, from, type}, where fn is sum, count, avg, min or max."},
    {"landing_table", KEY_IGNORED},
    {"deduplicate", KEY_IGNORED},
    {0},
};

const SinkType postgres_aggregate_sink = {
    TABLE_SINK_MEMBERS,
    .node.name = "postgres_aggregate",
    .node.help =
        "Keeps sums, counts, minima and maxima by group in a Postgres table, exactly once.",
    .node.keys = aggregate_keys,
    .node.size = sizeof(AggregateSink),
    .node.batch_size = POSTGRES_BATCH_SIZE,
    .plan = aggregate_plan,
};
