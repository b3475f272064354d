// A set of keys for dynamic_table_check, filled from the stream, from outside, or both.
//
//     transforms:
//       pools:
//         type: dynamic_table
//         backend_type: InMemory
//         backend_entity_name: pools
//         sql: SELECT pool FROM creations
//
// Checks are answered from memory. A key from the stream carries the number of its batch, so an
// earlier batch on a slower worker does not see it. A tentative block's keys are kept apart until
// it is final, so that a reorg can take them back.
#include <config.h>

#include "pipeline/transforms/dynamic_table/dynamic_table.h"

#include "ext/types/type_name.h"
#include "pipeline/connector/marks.h"

typedef struct {
    QueryRunner runner;
    Rows *keys; // from `work` to `commit`
} DynamicTask;

// ---- Planning

static bool choose_store(Node *node, Error *error) {
    DynamicTable *table = node->self;
    if (table->backend == BACKEND_SQLITE) {
        table->store_type = &sqlite_store;
        if (!table->options.path)
            return config_error(node->config, error,
                                "a table in SQLite needs the `path` of its file");
    } else if (table->backend == BACKEND_POSTGRES) {
#ifdef HAVE_POSTGRES
        table->store_type = &postgres_store;
#else
        return config_error(node->config, error, "this build has no Postgres: it needs libpq-dev");
#endif
    } else if (!table->sql) {
        node_warn(node, "an InMemory table without `sql` stays empty");
    }
    return true;
}

static bool dynamic_configure(Node *node, Error *error) {
    DynamicTable *table = node->self;
    pthread_mutex_init(&table->store_lock, NULL);

    // Checks never pause, and by default they would keep a writer waiting for ever.
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&table->keys_lock, &attributes);
    pthread_rwlockattr_destroy(&attributes);

    if (node->dead_letter) {
        error_format(error, "a dynamic_table cannot set rows aside");
        error_format_hint(error, "compute the keys in a sql transform, and give that the on_error");
        return config_locate(config_get(node->config, "on_error"), error);
    }
    if (!table->options.table)
        table->options.table = node->name;
    if (table->backend == BACKEND_SQLITE)
        node_note_extension(node, config_get(node->config, "backend_type"),
                            "dynamic tables in SQLite");
    // A test has no store: the engine adds the keys that its case gives.
    return (node->pipeline->settings->fixture || choose_store(node, error)) &&
           (!table->sql || node_query_parse(node, table->sql, &table->query, error));
}

static bool dynamic_plan(Node *node, Error *error) {
    DynamicTable *table = node->self;
    if (!table->sql)
        return true;
    if (node->is_partitioned && table->backend != BACKEND_POSTGRES)
        node_warn(node, "if several runners share the topic, each sees only the keys from its own "
                        "partitions; `backend_type: Postgres` shares them");
    if (!node_query_bind(node, &table->query, error))
        return false;
    Schema result = table->query.schema;
    table->key_column = text_is(result.fields[0].name, OP_COLUMN);
    if (result.count != 2)
        return config_error(table->sql, error, "the query must select one column, the key");
    const Type *type = result.fields[table->key_column].type;
    if (type->kind == TYPE_TEXT || node->has_assumed_columns)
        return true;
    error_format(error, "a key must be text, and this one is %s", type_name(type).string);
    error_format_hint(error, "select CAST(… AS VARCHAR)");
    return config_locate(table->sql, error);
}

// ---- Checks

static bool is_final(const DynamicTable *table, Text key, uint64_t sequence) {
    return key_set_has(&table->streamed, key, sequence) ||
           (key_set_has(&table->stored.firm, key, sequence) &&
            !key_set_has(&table->hidden, key, UINT64_MAX));
}

// Anyone may delete a key from the store, also a tentative one.
static bool was_deleted(const DynamicTable *table, const TentativeKey *stay) {
    return stay->added_at <= table->stored_until && !key_set_has(&table->stored.own, stay->key, 0);
}

static bool has_key(const DynamicTable *table, Text key, uint64_t sequence) {
    if (is_final(table, key, sequence) || key_set_has(&table->stored.foreign, key, sequence))
        return true;
    for (const TentativeKey *stay = tentative_find(&table->tentative, key); stay;
         stay = stay->former)
        if (tentative_is_seen_by(stay, sequence) && !was_deleted(table, stay))
            return true;
    return false;
}

static bool dynamic_contains(Node *node, const Batch *batch, Text key, bool *found, Error *error) {
    DynamicTable *table = node->self;
    if (!dynamic_refresh(node, error))
        return false;
    pthread_rwlock_rdlock(&table->keys_lock);
    *found = has_key(table, key, batch->sequence);
    pthread_rwlock_unlock(&table->keys_lock);
    return true;
}

static bool visit_keys(const KeySet *keys, const KeySet *hidden, KeyVisitor visitor, Error *error) {
    for (HashEntry *entry = NULL; (entry = hash_table_next(&keys->table, entry));)
        if (!key_set_has(hidden, entry->key, UINT64_MAX) &&
            !visitor.visit(visitor.context, entry->key, error))
            return false;
    return true;
}

static bool visit_all(const DynamicTable *table, KeyVisitor visitor, Error *error) {
    const KeySet none = {0};
    for (size_t i = 0; i < table->tentative.all.count; i++)
        if (!visitor.visit(visitor.context, table->tentative.all.items[i]->key, error))
            return false;
    return visit_keys(&table->streamed, &none, visitor, error) &&
           visit_keys(&table->stored.firm, &table->hidden, visitor, error) &&
           visit_keys(&table->stored.foreign, &none, visitor, error);
}

static bool dynamic_list(Node *node, bool heeds_stream, uint64_t *version, KeyVisitor visitor,
                         Error *error) {
    DynamicTable *table = node->self;
    if (!dynamic_refresh(node, error))
        return false;
    pthread_rwlock_rdlock(&table->keys_lock);
    uint64_t current = 1 + table->reloads + (heeds_stream ? table->additions : 0);
    bool ok = *version == current || visit_all(table, visitor, error);
    *version = current;
    pthread_rwlock_unlock(&table->keys_lock);
    return ok;
}

// ---- Keys from the stream

static uint64_t origin_of(const Batch *batch) {
    return batch->source ? source_origin(batch->source, TEXT("")) : 0;
}

static bool dynamic_work(Task *task, Error *error) {
    const DynamicTable *table = task->self;
    DynamicTask *local = task->local;
    if (task->batch->finality.kind == BATCH_RETRACTION)
        return true;
    local->keys = node_query_run(task, &table->query, &local->runner, error);
    return local->keys;
}

static bool add_final(DynamicTable *table, Text key, Buffer *list, uint64_t sequence,
                      Error *error) {
    key_list_append(list, key);
    table->last_change = sequence;
    return buffer_check(list, error) && key_set_add(&table->streamed, key, sequence, error);
}

// Blocks are retracted newest first, so an earlier block of the same source keeps the key for at
// least as long.
static bool add_tentative(DynamicTable *table, TentativeKey fresh, Error *error) {
    for (const TentativeKey *stay = tentative_find(&table->tentative, fresh.key); stay;
         stay = stay->former)
        if (stay->fate == FATE_OPEN && stay->origin == fresh.origin && !was_deleted(table, stay))
            return true;
    table->last_change = fresh.added_at;
    return tentative_add(&table->tentative, fresh, error);
}

static bool add_keys(DynamicTable *table, Rows *keys, const Batch *batch, Error *error) {
    TentativeKey stay = {
        .origin = origin_of(batch), .block = batch->finality.block, .added_at = batch->sequence};
    for (size_t row = 0; row < keys->count; row++) {
        Value key;
        if (!rows_cell(keys, row, table->key_column, &key, error))
            return false;
        if (value_is_null(key) || is_final(table, key.bytes, batch->sequence))
            continue;
        if (table->store_type && table->store_type->check_key &&
            !table->store_type->check_key(key.bytes, error))
            return false;
        stay.key = key.bytes;
        table->additions++;
        if (batch->finality.kind == BATCH_TENTATIVE
                ? !add_tentative(table, stay, error)
                : !add_final(table, key.bytes, &table->final, batch->sequence, error))
            return false;
    }
    return true;
}

// No retraction can come after the end of the run, or from a source that an edit has taken away.
static Fate fate_after(const Node *node, const Batch *batch, uint64_t origin,
                       const TentativeKey *stay) {
    const Finality *finality = &batch->finality;
    if (batch->is_complete || (batch->is_checkpoint && !transform_is_fed_by(node, stay->origin)))
        return FATE_FINAL;
    if (stay->origin != origin)
        return FATE_OPEN;
    if (finality->kind == BATCH_RETRACTION && stay->block == finality->block)
        return FATE_ORPHANED;
    return stay->block < finality->first_tentative ? FATE_FINAL : FATE_OPEN;
}

static bool settle(DynamicTable *table, const TentativeKey *stay, Error *error) {
    if (was_deleted(table, stay) || key_set_has(&table->streamed, stay->key, stay->decided_at))
        return true;
    Buffer *list = stay->added_at > table->saved_until ? &table->final : &table->settled;
    return add_final(table, stay->key, list, stay->decided_at, error);
}

static bool decide_blocks(const Node *node, const Batch *batch, Error *error) {
    DynamicTable *table = node->self;
    uint64_t origin = origin_of(batch);
    for (size_t i = 0; i < table->tentative.all.count; i++) {
        TentativeKey *stay = table->tentative.all.items[i];
        Fate fate = stay->fate == FATE_OPEN ? fate_after(node, batch, origin, stay) : FATE_OPEN;
        if (fate == FATE_OPEN)
            continue;
        stay->fate = fate;
        stay->decided_at = table->last_change = batch->sequence;
        if (fate == FATE_FINAL && !settle(table, stay, error))
            return false;
        // Others who read the store should not go on seeing the key.
        if (fate == FATE_ORPHANED && table->options.is_filled)
            node_request_checkpoint(node);
    }
    return true;
}

static bool dynamic_commit(Task *task, Error *error) {
    DynamicTable *table = task->self;
    DynamicTask *local = task->local;
    const Batch *batch = task->batch;
    Rows *keys = local->keys && local->keys->count > 0 ? local->keys : NULL;
    local->keys = NULL;
    bool may_decide = batch->is_checkpoint || batch->finality.first_tentative > 0 ||
                      batch->finality.kind == BATCH_RETRACTION;
    if (!keys && !may_decide)
        return true;
    if (keys && !dynamic_refresh(task->node, error))
        return false;
    pthread_rwlock_wrlock(&table->keys_lock);
    bool ok = (!keys || add_keys(table, keys, batch, error)) &&
              (!may_decide || decide_blocks(task->node, batch, error));
    pthread_rwlock_unlock(&table->keys_lock);
    return ok;
}

static bool dynamic_show(Task *task, KeyVisitor visitor, Error *error) {
    const DynamicTable *table = task->self;
    Rows *keys = ((const DynamicTask *)task->local)->keys;
    for (size_t row = 0; row < keys->count; row++) {
        Value key;
        if (!rows_cell(keys, row, table->key_column, &key, error) ||
            (!value_is_null(key) && !visitor.visit(visitor.context, key.bytes, error)))
            return false;
    }
    return true;
}

static void dynamic_release(Task *task) {
    DynamicTask *local = task->local;
    query_runner_free(&local->runner);
}

static const Key dynamic_keys[] = {
    {"backend_type", KEY_CHOICE, offsetof(DynamicTable, backend), .is_identity = true,
     .is_required = true, .choices = "InMemory|Postgres|SQLite",
     .help = "Where the keys are kept."},
    {"backend_entity_name", KEY_TEXT, offsetof(DynamicTable, options.table), .is_identity = true,
     .help = "The table there; by default, the transform's name."},
    {"sql", KEY_CONFIG, offsetof(DynamicTable, sql), .holds_sql = true,
     .help = "A query whose one column gives keys."},
    {"secret_name", KEY_TEXT, offsetof(DynamicTable, options.secret_name), .is_tuning = true,
     .fallback = "POSTGRES",
     .help = "Postgres: the secret that holds the server's address and credentials."},
    {"schema", KEY_TEXT, offsetof(DynamicTable, options.schema), .is_identity = true,
     .fallback = "streamling", .help = "Postgres: the table's schema."},
    {"path", KEY_PATH, offsetof(DynamicTable, options.path), .is_identity = true,
     .help = "SQLite: the file."},
    {"column", KEY_TEXT, offsetof(DynamicTable, options.column), .is_identity = true,
     .fallback = "value", .help = "The column of keys."},
    {"time_column", KEY_TEXT, offsetof(DynamicTable, options.time_column), .fallback = "updated_at",
     .help = "The column in which a new table records when each key came."},
    {"cache", KEY_IGNORED},
    {"cache_refresh_debounce_ms", KEY_IGNORED},
    {0},
};

const TransformType dynamic_table_transform = {
    .node.role = ROLE_TRANSFORM,
    .node.name = "dynamic_table",
    .node.help = "A set of keys that dynamic_table_check looks in.",
    .node.keys = dynamic_keys,
    .node.size = sizeof(DynamicTable),
    .node.local_size = sizeof(DynamicTask),
    .node.configure = dynamic_configure,
    .node.open = dynamic_open,
    .node.start = dynamic_start,
    .node.save = dynamic_save,
    .node.acknowledge = dynamic_acknowledge,
    .node.release = dynamic_release,
    .node.close = dynamic_close,
    .names_inputs = true,
    .wants_ticks = true,
    .plan = dynamic_plan,
    .work = dynamic_work,
    .commit = dynamic_commit,
    .lookup = &(const LookupTable){dynamic_contains, dynamic_list, dynamic_show},
};
