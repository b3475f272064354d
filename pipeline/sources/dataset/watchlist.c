#include "ext/chain/evm/log_pushdown.h"
#include "ext/chain/prefetch.h"
#include "pipeline/sources/dataset/source.h"

// With more, a request would be larger than most answers to it.
enum { MAX_KEYS = 20000 };

#define FROM_THE_START INT64_C(-1)

typedef struct {
    Text key;
    int64_t block; // that adds it
} WatchedKey;

// Reads ahead in a source that fills the table. The follower's thread drives it.
typedef struct {
    DatasetScan scan;
    ChainClient client;
    Prefetch *prefetch;
    Rehearsal *rehearsal;
    int64_t next;
} Scout;

struct Watch {
    Watchlist *watchlist;
    Node *table;
    VECTOR(Scout *) scouts;
    bool heeds_stream; // it has keys from the stream that no scout foresees
    uint64_t version;  // of the table, when it was last listed

    HashTable keys; // to a WatchedKey
    Arena arena;
    _Atomic int64_t known_before; // from this block on, the table may have any key
};

// ---- Keys

typedef struct {
    Watch *watch;
    int64_t block;
    int64_t needed_from; // a key that is foreseen for this block or earlier is no surprise
    bool is_news;
} Sighting;

// With the lock held.
static bool add_key(Sighting *sighting, Text key) {
    Watch *watch = sighting->watch;
    WatchedKey *known = hash_table_get(&watch->keys, key);
    if (sighting->block >= watch->known_before || (known && known->block <= sighting->needed_from))
        return true;
    sighting->is_news = true;
    if (known) {
        known->block = sighting->block;
    } else if (watch->keys.count == MAX_KEYS) {
        watch->known_before = sighting->block;
    } else if ((known = arena_new(&watch->arena, WatchedKey))) {
        *known = (WatchedKey){arena_copy(&watch->arena, key), sighting->block};
        return known->key.data && hash_table_put(&watch->keys, known->key, known);
    }
    return !watch->arena.failed;
}

static bool sight_key(void *context, Text key, Error *error) {
    Sighting *sighting = context;
    pthread_mutex_lock(&sighting->watch->watchlist->lock);
    bool ok = add_key(sighting, key);
    pthread_mutex_unlock(&sighting->watch->watchlist->lock);
    return ok || error_set_memory(error);
}

static Watch *find_watch(const Watchlist *watchlist, Text table) {
    for (size_t i = 0; i < watchlist->watches.count; i++)
        if (text_is(table, watchlist->watches.items[i]->table->name))
            return watchlist->watches.items[i];
    return NULL;
}

static bool list_keys(void *node, Text table, int64_t block, Arena *arena, const Text **keys,
                      size_t *count) {
    Watchlist *watchlist = &dataset_source_of(node)->watchlist;
    Watch *watch = find_watch(watchlist, table);
    pthread_mutex_lock(&watchlist->lock);
    Text *listed = watch && block < watch->known_before
                       ? arena_array(arena, Text, watch->keys.count + 1)
                       : NULL;
    *count = 0;
    for (HashEntry *entry = NULL; listed && (entry = hash_table_next(&watch->keys, entry));)
        if (((const WatchedKey *)entry->value)->block <= block)
            listed[(*count)++] = entry->key;
    pthread_mutex_unlock(&watchlist->lock);
    *keys = listed;
    return listed;
}

static uint64_t key_generation(void *node) {
    return dataset_source_of(node)->watchlist.generation;
}

bool watchlist_update(Task *task, Error *error) {
    DatasetSource *source = task->self;
    Watchlist *watchlist = &source->watchlist;
    for (size_t i = 0; i < watchlist->watches.count; i++) {
        Watch *watch = watchlist->watches.items[i];
        Sighting sighting = {watch, FROM_THE_START, follower_next_block(source->follower)};
        if (watch->known_before == FROM_THE_START)
            continue;
        if ((watch->heeds_stream && !lookup_await(task, watch->table, error)) ||
            !lookup_list(watch->table, watch->heeds_stream, &watch->version,
                         (KeyVisitor){sight_key, &sighting}, error))
            return false;
        watchlist->generation += sighting.is_news;
    }
    return true;
}

// ---- Scouts

// A query that fails here will fail for the source too, or have the row set aside.
static void rehearse(Watch *watch, const Scout *scout, RowBuffer *rows) {
    size_t column = dataset_column(scout->scan.dataset, scout->scan.dataset->block_column);
    for (size_t start = 0, end = 0; start < rows->rows.count; start = end) {
        int64_t block = row_buffer_row(rows, start)[column].integer;
        while (end < rows->rows.count && row_buffer_row(rows, end)[column].integer == block)
            end++;
        if (block >= watch->known_before)
            return;
        KeyVisitor visitor = {sight_key, &(Sighting){watch, block, block}};
        if (rehearsal_run(scout->rehearsal, slice_of(&(Slice){0}, &rows->rows, start, end - start),
                          visitor, &(Error){0}))
            continue;
        pthread_mutex_lock(&watch->watchlist->lock);
        watch->known_before = block < watch->known_before ? block : watch->known_before;
        pthread_mutex_unlock(&watch->watchlist->lock);
    }
}

static bool is_done(const Watch *watch, const Scout *scout) {
    return scout->next > scout->scan.last || scout->next >= watch->known_before;
}

static bool advance(Watch *watch, Scout *scout, int64_t wished, int64_t limit, Error *error) {
    BlockRows span = {0};
    limit = scout->scan.last < limit ? scout->scan.last : limit;
    bool ok = scout->prefetch || (scout->prefetch = prefetch_open(&scout->client, error));
    while (ok && scout->next <= wished && scout->next <= limit && !is_done(watch, scout)) {
        ok = prefetch_take(scout->prefetch, scout->next, limit, &span, error);
        if (ok) {
            rehearse(watch, scout, &span.rows);
            scout->next = span.link.number + 1;
        }
    }
    row_buffer_free(&span.rows);
    return ok;
}

static bool foresee(void *node, int64_t wished, int64_t *limit, Error *error) {
    const Watchlist *watchlist = &dataset_source_of(node)->watchlist;
    int64_t whole_limit = *limit;
    for (size_t i = 0; i < watchlist->watches.count; i++) {
        Watch *watch = watchlist->watches.items[i];
        for (size_t k = 0; k < watch->scouts.count; k++) {
            Scout *scout = watch->scouts.items[k];
            if (!advance(watch, scout, wished, whole_limit, error))
                return false;
            if (!is_done(watch, scout) && scout->next <= *limit)
                *limit = scout->next - 1;
        }
    }
    return true;
}

// ---- Opening and closing

static DatasetScan scan_for(const Node *filler, const Node *table) {
    DatasetScan scan = dataset_source_of(filler)->scan;
    dataset_source_ask(filler, table, &scan);
    scan.selection = source_selection(filler, table);
    scan.host.find_readers = NULL;
    scan.host.list_keys = NULL;
    scan.host.key_generation = NULL;
    return scan;
}

// There is no point in a scout that fetches all that its keys could save.
static bool is_worth_scouting(const Node *node, const Node *filler, const Node *table) {
    const DatasetScan scan = scan_for(filler, table);
    if (!dataset_is_from_logs(scan.dataset) || !rehearsal_is_possible(filler, table))
        return false;
    Arena arena = {0};
    LogFilter rest = log_pushdown(&dataset_source_of(node)->scan, BLOCK_NEVER, &arena);
    log_filter_subtract(&rest, log_pushdown(&scan, BLOCK_NEVER, &arena), &arena);
    arena_free(&arena);
    return rest.count > 0;
}

static bool add_scout(const Node *node, Watch *watch, const Node *filler, Error *error) {
    Scout *scout = arena_new(node->arena, Scout);
    if (!scout || !vector_push(node->arena, &watch->scouts, scout))
        return error_set_memory(error);
    scout->scan = scan_for(filler, watch->table);
    scout->client = *follower_client(dataset_source_of(node)->follower);
    scout->client.scan = &scout->scan;
    // A reorg may have replaced the last blocks that the filler gave before a stop.
    int64_t next = follower_next_block(dataset_source_of(filler)->follower);
    int64_t oldest = next - scout->scan.reorg_depth,
            first = scout->scan.first > 0 ? scout->scan.first : 0;
    scout->next = next <= first ? next : oldest > first ? oldest : first;
    scout->rehearsal = rehearsal_open(filler, watch->table, error);
    return scout->rehearsal;
}

static bool add_watch(Node *node, Node *table, Error *error) {
    Watchlist *watchlist = &dataset_source_of(node)->watchlist;
    const Nodes *nodes = lookups_all_nodes(node);
    for (size_t i = 0; i < nodes->count; i++)
        if (lookup_is_filled_by(table, nodes->items[i]) &&
            dataset_source_shares_chain(node, nodes->items[i]) &&
            !is_worth_scouting(node, nodes->items[i], table))
            return true;
    Watch *watch = arena_new(node->arena, Watch);
    if (!watch || !vector_push(node->arena, &watchlist->watches, watch))
        return error_set_memory(error);
    *watch = (Watch){watchlist, table, .heeds_stream = lookup_has_constants(table),
                     .known_before = BLOCK_NEVER};
    for (size_t i = 0; i < nodes->count; i++) {
        const Node *filler = nodes->items[i];
        if (!lookup_is_filled_by(table, filler))
            continue;
        if (!dataset_source_shares_chain(node, filler))
            watch->heeds_stream = true;
        else if (!add_scout(node, watch, filler, error))
            return false;
    }
    return true;
}

static bool narrows_filter(const DatasetScan *scan, const Node *table) {
    for (size_t i = 0; i < scan->selection.count; i++) {
        const SelectionTerm *term = &scan->selection.terms[i];
        for (const Criterion *one = term->criteria; one < term->criteria + term->count; one++)
            if (text_is(one->table, table->name) && log_pushdown_takes(scan->dataset, one))
                return true;
    }
    return false;
}

bool watchlist_open(Node *node, Error *error) {
    DatasetSource *source = node->self;
    const Nodes *nodes = lookups_all_nodes(node);
    pthread_mutex_init(&source->watchlist.lock, NULL);
    for (size_t i = 0; i < nodes->count; i++) {
        Node *table = nodes->items[i];
        if (lookup_checks_source(table, node) && narrows_filter(&source->scan, table) &&
            !add_watch(node, table, error))
            return false;
    }
    source->scan.host.foresee = foresee;
    source->scan.host.list_keys = list_keys;
    source->scan.host.key_generation = key_generation;
    return true;
}

void watchlist_halt(Watchlist *watchlist) {
    for (size_t i = 0; i < watchlist->watches.count; i++) {
        const Watch *watch = watchlist->watches.items[i];
        for (size_t k = 0; k < watch->scouts.count; k++) {
            prefetch_close(watch->scouts.items[k]->prefetch);
            watch->scouts.items[k]->prefetch = NULL;
        }
    }
}

void watchlist_close(Watchlist *watchlist) {
    watchlist_halt(watchlist);
    for (size_t i = 0; i < watchlist->watches.count; i++) {
        Watch *watch = watchlist->watches.items[i];
        for (size_t k = 0; k < watch->scouts.count; k++)
            rehearsal_close(watch->scouts.items[k]->rehearsal);
        hash_table_free(&watch->keys);
        arena_free(&watch->arena);
    }
}
