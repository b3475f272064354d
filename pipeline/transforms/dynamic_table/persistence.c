// How a dynamic table outlives the process. Keys reach the store only after a checkpoint has passed
// them, so that a replay does not see them early.
//
// The journal has the final keys that the stream gave, under the number of a batch. For a table in
// memory, those are its keys. For one in a store, they tell a backfill which keys to hide.
//
// A backfill does not write to the store, as others read it and the backfill may yet fail. It
// journals what the store lacks under negative numbers, and the live run writes that as it starts.
#include "ext/codec/number.h"
#include "pipeline/connector/server_wait.h"
#include "pipeline/connector/source.h"
#include "pipeline/transforms/dynamic_table/dynamic_table.h"

// How old the copy of a store may be when a check reads it.
enum { REFRESH_INTERVAL_MS = 500 };

// The batch that restored keys count as added by, which is before any that checks them.
enum { FIRST_BATCH = 1 };

// The journal entry with the `last_change` of the last checkpoint whose keys reached the store.
// Writing those again would bring back any that someone has deleted since.
enum { RECEIPT = 0 };

static bool serves_live_run(const Node *node) {
    return pipeline_is_backfill(node->pipeline) && node->pipeline->goes_on;
}

// ---- What a checkpoint saves

typedef struct {
    Text claimant;
    uint64_t last_change;
    StoreChange change;
    Text blocks; // of the open keys
} Saved;

// A list of these parts: an empty one, the claimant, `last_change`, and then the fields below.
static const size_t saved_lists[] = {offsetof(Saved, change.final), offsetof(Saved, change.settled),
                                     offsetof(Saved, change.tentative),
                                     offsetof(Saved, change.open), offsetof(Saved, blocks)};

static void saved_append(Buffer *out, const Saved *saved) {
    Buffer digits = {0};
    number_append_unsigned(&digits, saved->last_change);
    key_list_append(out, TEXT(""));
    key_list_append(out, saved->claimant);
    key_list_append(out, buffer_text(&digits));
    for (size_t i = 0; i < COUNT_OF(saved_lists); i++)
        key_list_append(out, *(const Text *)(const void *)((const char *)saved + saved_lists[i]));
    out->failed |= digits.failed;
    buffer_free(&digits);
}

// State format 1 had only `last_change`, and then the final keys.
static Saved saved_parse(Text parts) {
    Saved saved = {0};
    Text digits;
    if (!key_list_next(&parts, &digits))
        return saved;
    if (digits.size > 0) {
        saved.change.final = parts;
    } else {
        key_list_next(&parts, &saved.claimant);
        key_list_next(&parts, &digits);
        for (size_t i = 0; i < COUNT_OF(saved_lists); i++)
            key_list_next(&parts, (Text *)(void *)((char *)&saved + saved_lists[i]));
    }
    int64_t number;
    saved.last_change = number_parse_integer(digits, &number) ? (uint64_t)number : 0;
    return saved;
}

// ---- The journal

static bool write_entry(const Node *node, int64_t number, const Buffer *entry, Error *error) {
    return buffer_check(entry, error) &&
           (entry->size == 0 || node_journal_write(node, number, buffer_text(entry), error));
}

static bool write_receipt(const Node *node, uint64_t last_change, Error *error) {
    Buffer digits = {0};
    number_append_unsigned(&digits, last_change);
    bool ok = write_entry(node, RECEIPT, &digits, error);
    buffer_free(&digits);
    return ok;
}

// Takes the keys out of a Saved if the receipt is for it.
static bool apply_receipt(void *context, int64_t number, Text receipt, Error *error) {
    (void)number, (void)error;
    Saved *saved = context;
    int64_t last_change;
    if (number_parse_integer(receipt, &last_change) && (uint64_t)last_change == saved->last_change)
        saved->change = (StoreChange){.open = saved->change.open};
    return true;
}

// ---- The store

static void exchange(KeySet *one, KeySet *other) {
    KeySet first = *one;
    *one = *other;
    *other = first;
}

static bool reload(DynamicTable *table, Error *error) {
    StoreCopy read = {0};
    StoreNews news;
    bool is_loaded = table->store_type->load(table->store, &read, &news, error);
    if (is_loaded && news != STORE_UNCHANGED) {
        pthread_rwlock_wrlock(&table->keys_lock);
        table->reloads++;
        exchange(&table->stored.own, &read.own);
        exchange(&table->stored.foreign, &read.foreign);
        if (news == STORE_READ_ALL)
            exchange(&table->stored.firm, &read.firm);
        pthread_rwlock_unlock(&table->keys_lock);
    }
    store_copy_free(&read);
    if (is_loaded)
        table->next_refresh = node_clock() + REFRESH_INTERVAL_MS;
    return is_loaded;
}

// While the store is out of reach checks wait, rather than answer from an old copy.
bool dynamic_refresh(Node *node, Error *error) {
    DynamicTable *table = node->self;
    if (!table->store || node_clock() < table->next_refresh)
        return true;
    bool is_fresh = true;
    pthread_mutex_lock(&table->store_lock);
    if (node_clock() >= table->next_refresh)
        for (int attempts = 0; is_fresh && !reload(table, error);)
            is_fresh = node_retry(node, &attempts, error);
    pthread_mutex_unlock(&table->store_lock);
    return is_fresh;
}

static bool write_change(Node *node, const StoreChange *change, Error *error) {
    DynamicTable *table = node->self;
    for (int attempts = 0; !table->store_type->write(table->store, change, error);)
        if (!node_retry(node, &attempts, error))
            return false;
    return true;
}

// ---- Opening and closing

static bool open_store(Node *node, const Saved *saved, Error *error) {
    DynamicTable *table = node->self;
    StoreOptions *options = &table->options;
    // If an edit has taken the query away, the keys that it gave must still be made firm.
    bool has_stream = table->sql || saved->change.final.size || saved->change.settled.size ||
                      saved->change.open.size;
    options->is_untouchable = node->pipeline->is_trial || serves_live_run(node);
    options->is_filled = has_stream && !options->is_untouchable;
    if (has_stream && !node->pipeline->is_trial)
        options->claimant =
            arena_format(node->arena, "%s %s", node->pipeline->run_id, node->name).data;
    table->store = arena_allocate(node->arena, 1, table->store_type->size);
    if (node->arena->failed)
        return error_set_memory(error);
    for (int attempts = 0;
         !(table->store_type->open(table->store, node, options, error) && reload(table, error));)
        if (!node_retry_opening(node, &attempts, error))
            return false;
    if (node->pipeline->is_trial) {
        table->store_type->close(table->store);
        table->store = NULL;
    }
    return true;
}

static bool add_entry(void *set, int64_t number, Text keys, Error *error) {
    (void)number;
    return key_set_add_list(set, keys, FIRST_BATCH, error);
}

static bool recall_live_keys(Node *node, Error *error) {
    DynamicTable *table = node->self;
    Saved last = saved_parse(node_live_saved(node));
    return node_live_journal_read(node, RECEIPT, RECEIPT, apply_receipt, &last, error) &&
           node_live_journal_read(node, 1, INT64_MAX, add_entry, &table->hidden, error) &&
           node_live_journal_read(node, INT64_MIN, -1, add_entry, &table->unwritten, error) &&
           key_set_add_list(&table->unwritten, last.change.final, FIRST_BATCH, error) &&
           key_set_add_list(&table->unwritten, last.change.settled, FIRST_BATCH, error);
}

bool dynamic_open(Node *node, Error *error) {
    DynamicTable *table = node->self;
    Saved saved = saved_parse(node->saved);
    table->last_change = table->written_change = saved.last_change;
    if (!tentative_restore(&table->tentative, saved.change.open, saved.blocks, FIRST_BATCH,
                           error) ||
        (table->store_type && !open_store(node, &saved, error)))
        return false;
    if (table->store && !serves_live_run(node))
        return true;
    if (table->store && !recall_live_keys(node, error))
        return false;
    return node_journal_read(node, 1, (int64_t)saved.last_change, add_entry, &table->streamed,
                             error);
}

// The last checkpoint may not have been acknowledged, or may be a backfill's. A run that --restart
// gives up can retract nothing any more, so its keys stay.
static bool bring_store_up_to_date(Node *node, Error *error) {
    DynamicTable *table = node->self;
    Saved saved = saved_parse(node->saved);
    if (!node_journal_read(node, RECEIPT, RECEIPT, apply_receipt, &saved, error))
        return false;
    StoreChange change = saved.change;
    Text given_up = saved_parse(node->former).claimant;
    change.given_up = given_up.size ? arena_copy(node->arena, given_up).data : NULL;
    Buffer final = {0};
    buffer_append(&final, change.final);
    bool ok = node_journal_read(node, INT64_MIN, -1, node_journal_append, &final, error) &&
              buffer_check(&final, error);
    change.final = buffer_text(&final);
    if (change.final.size || change.settled.size || change.tentative.size || change.given_up ||
        table->stored.own.table.count) {
        ok = ok && write_change(node, &change, error) &&
             write_receipt(node, saved.last_change, error) &&
             node_journal_erase(node, INT64_MIN, -1, error);
        table->store_type->forget(table->store);
        ok = ok && reload(table, error);
    }
    buffer_free(&final);
    table->stored_until = table->saved_until = table->last_change;
    return ok;
}

bool dynamic_start(Node *node, Error *error) {
    const DynamicTable *table = node->self;
    int64_t past_checkpoint = (int64_t)table->last_change + 1;
    return node_journal_erase(node, past_checkpoint, INT64_MAX, error) &&
           node_journal_erase(node, INT64_MIN, -past_checkpoint, error) &&
           (!table->options.is_filled || bring_store_up_to_date(node, error));
}

void dynamic_close(Node *node) {
    DynamicTable *table = node->self;
    if (table->store)
        table->store_type->close(table->store);
    store_copy_free(&table->stored);
    key_set_free(&table->streamed);
    key_set_free(&table->hidden);
    key_set_free(&table->unwritten);
    tentative_free(&table->tentative);
    buffer_free(&table->final);
    buffer_free(&table->settled);
}

// ---- Checkpoints

static bool journal_final_keys(const Node *node, Error *error) {
    const DynamicTable *table = node->self;
    Buffer all = {0}, lacking = {0};
    buffer_append(&all, buffer_text(&table->final));
    buffer_append(&all, buffer_text(&table->settled));
    Text list = table->store && serves_live_run(node) ? buffer_text(&all) : TEXT("");
    for (Text key; key_list_next(&list, &key);)
        if (!key_set_has(&table->hidden, key, FIRST_BATCH) ||
            key_set_has(&table->unwritten, key, FIRST_BATCH))
            key_list_append(&lacking, key);
    bool ok = write_entry(node, (int64_t)table->last_change, &all, error) &&
              write_entry(node, -(int64_t)table->last_change, &lacking, error);
    buffer_free(&all);
    buffer_free(&lacking);
    return ok;
}

static void append_unsaved_tentative(Buffer *list, const DynamicTable *table) {
    for (size_t i = 0; table->store && i < table->tentative.all.count; i++) {
        const TentativeKey *stay = table->tentative.all.items[i];
        if (stay->fate == FATE_OPEN && stay->added_at > table->saved_until)
            key_list_append(list, stay->key);
    }
}

bool dynamic_save(Node *node, Buffer *out, Error *error) {
    DynamicTable *table = node->self;
    Buffer tentative = {0}, open = {0}, blocks = {0};
    pthread_rwlock_rdlock(&table->keys_lock);
    append_unsaved_tentative(&tentative, table);
    tentative_save(&table->tentative, &open, &blocks);
    pthread_rwlock_unlock(&table->keys_lock);

    Saved saved = {.claimant = text_of(table->options.claimant ? table->options.claimant : ""),
                   .last_change = table->last_change,
                   .change = {.tentative = buffer_text(&tentative), .open = buffer_text(&open)},
                   .blocks = buffer_text(&blocks)};
    if (table->options.is_filled) {
        saved.change.final = buffer_text(&table->final);
        saved.change.settled = buffer_text(&table->settled);
        table->saved_until = table->last_change;
    }
    saved_append(out, &saved);
    bool ok = buffer_check(&tentative, error) && buffer_check(&open, error) &&
              buffer_check(&blocks, error) && journal_final_keys(node, error);
    buffer_free(&tentative);
    buffer_free(&open);
    buffer_free(&blocks);
    buffer_clear(&table->final);
    buffer_clear(&table->settled);
    return ok;
}

// From now on it is the store that says whether these keys are there.
static bool hand_over(DynamicTable *table, const Saved *saved, Error *error) {
    table->stored_until = saved->last_change;
    return key_set_add_list(&table->stored.firm, saved->change.final, 0, error) &&
           key_set_add_list(&table->stored.firm, saved->change.settled, 0, error) &&
           key_set_add_list(&table->stored.own, saved->change.tentative, 0, error) &&
           key_set_drop_until(&table->streamed, saved->last_change, error);
}

bool dynamic_acknowledge(Node *node, Text text, Error *error) {
    DynamicTable *table = node->self;
    Saved saved = saved_parse(text);
    if (saved.last_change == table->written_change)
        return true;
    table->written_change = saved.last_change;
    bool is_filled = table->options.is_filled;
    pthread_mutex_lock(&table->store_lock);
    bool ok = !is_filled || (write_change(node, &saved.change, error) &&
                             write_receipt(node, saved.last_change, error));
    pthread_rwlock_wrlock(&table->keys_lock);
    ok = ok && (!is_filled || hand_over(table, &saved, error)) &&
         tentative_drop_until(&table->tentative, saved.last_change, error);
    pthread_rwlock_unlock(&table->keys_lock);
    pthread_mutex_unlock(&table->store_lock);
    return ok;
}
