#include "ext/chain/cache.h"
#include "ext/chain/chain_id.h"
#include "ext/chain/follower_state.h"
#include "ext/codec/number.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

// A saved FollowerPosition starts with this.
#define POSITION_FORMAT "node1"

static const ChainFamily *family_of(const Dataset *dataset) {
    return dataset_is_solana(dataset) ? &solana_family : &evm_family;
}

// ---- Positions

static bool parse_position(Text saved, FollowerPosition *position, Error *error) {
    int64_t *numbers[] = {&position->start, &position->update, &position->oldest_kept};
    bool ok = text_consume(&saved, TEXT(POSITION_FORMAT " "));
    Text piece;
    for (size_t i = 0; ok && i < COUNT_OF(numbers); i++)
        ok = text_split(&saved, ' ', &piece) && number_parse_integer(piece, numbers[i]);
    if (!text_split(&saved, ' ', &piece) || !number_parse_integer(piece, &position->next))
        position->next = BLOCK_UNKNOWN;
    return ok || error_set(error, "the interrupted run did not read this dataset from a node") ||
           error_hint(error, "bind it as before, or start afresh with --restart");
}

void follower_append_position(const Follower *follower, Buffer *out) {
    const FollowerPosition *position = &follower->position;
    buffer_format(out, POSITION_FORMAT " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64,
                  position->start, position->update, position->oldest_kept, position->next);
}

bool follower_oldest_entry(Text position, int64_t *number, Error *error) {
    FollowerPosition parsed = {0};
    bool ok = parse_position(position, &parsed, error);
    *number = parsed.oldest_kept;
    return ok;
}

bool follower_read_blocks(Text position, int64_t *start, int64_t *next) {
    FollowerPosition parsed = {0};
    bool ok = parse_position(position, &parsed, &(Error){0});
    *start = parsed.start;
    *next = parsed.next;
    return ok;
}

uint64_t follower_offset(const Follower *follower) {
    return (uint64_t)follower->position.update;
}

int64_t follower_next_block(const Follower *follower) {
    return follower->position.next;
}

BlockHash follower_given_hash(const Follower *follower, int64_t number) {
    bool is_given = number >= 0 && number < follower->position.next &&
                    follower->given[number % REMEMBERED_BLOCKS].number == number;
    return is_given ? follower->given[number % REMEMBERED_BLOCKS].hash : (BlockHash){""};
}

bool follower_fetch_hash(Follower *follower, int64_t number, BlockHash *hash, Error *error) {
    Fetcher fetcher;
    BlockLink link = {0};
    bool ok = fetcher_open(&fetcher, &follower->client, error);
    fetcher.options.fails_fast = true;
    ok = ok && follower->client.family->find_block(&fetcher, number, &link, error);
    fetcher_close(&fetcher);
    *hash = link.hash;
    return ok;
}

// ---- Opening and closing

static const Demand *block_demand(const DatasetScan *scan) {
    return dataset_scan_demand(scan, scan->dataset->block_column);
}

void follower_narrow(DatasetScan *scan) {
    const Demand *blocks = block_demand(scan);
    if (scan->first != BLOCK_LATEST && blocks->low > scan->first)
        scan->first = blocks->low;
    scan->last = blocks->high < scan->last ? blocks->high : scan->last;
}

void follower_explain(const DatasetScan *scan, Buffer *out) {
    const ChainFamily *family = family_of(scan->dataset);
    buffer_format(out, "%s from ", scan->name);
    if (scan->first == BLOCK_LATEST)
        buffer_append_string(out, "the latest block");
    else
        buffer_format(out, "block %" PRId64, scan->first);
    if (scan->last != BLOCK_NEVER)
        buffer_format(out, " to %" PRId64, scan->last);
    buffer_append_byte(out, '\n');
    if (family->explain)
        family->explain(scan, out);
}

static void choose_start(Follower *follower, int64_t head) {
    const DatasetScan *scan = follower->scan;
    int64_t start = scan->first;
    if (start == BLOCK_LATEST) {
        int64_t lowest = block_demand(scan)->low > 0 ? block_demand(scan)->low : 0;
        start = head - scan->confirmations;
        start = start > lowest ? start : lowest;
    }
    if (start > scan->last)
        dataset_scan_warn(
            scan, "there is nothing to read: it starts at block %" PRId64 " and ends at %" PRId64,
            start, scan->last);
    follower->position = (FollowerPosition){.start = start, .update = 0, .oldest_kept = 1};
}

static bool recall(Follower *follower, const FollowerPosition *position, Error *error) {
    Tracker *tracker = &follower->tracker;
    tracker->start = tracker->history.next = position->start;
    return chain_journal_recall(follower->scan, tracker->schema, position->oldest_kept,
                                position->update, &tracker->history, error);
}

static bool find_start(Follower *follower, Text position, int64_t head, Error *error) {
    if (position.size == 0)
        choose_start(follower, head);
    else if (!parse_position(position, &follower->position, error))
        return false;
    if (!recall(follower, &follower->position, error))
        return false;
    const ChainHistory *history = &follower->tracker.history;
    follower->position.next = history->next;
    for (int64_t i = 0; i < chain_history_count(history); i++) {
        BlockLink link = chain_history_at(history, i)->link;
        follower->given[link.number % REMEMBERED_BLOCKS] = link;
    }
    return true;
}

// A backfill starts where a fresh run would, unless that depends on the moment.
static bool find_backfill_start(Follower *follower, Text position, Error *error) {
    const DatasetScan *scan = follower->scan;
    FollowerPosition live;
    if (!parse_position(scan->live_position, &live, error) || !recall(follower, &live, error))
        return false;
    int64_t start = scan->first == BLOCK_LATEST ? live.start : scan->first;
    follower->position = (FollowerPosition){start, tracker_backfill_offset(start), .next = start};
    if (position.size && !parse_position(position, &follower->position, error))
        return false;
    follower->tracker.backfilled = follower->position.next;
    return true;
}

void follower_skip(Follower *follower, uint64_t offset) {
    assert(follower->scan->purpose == SCAN_BACKFILL && !follower->has_thread);
    if (offset <= (uint64_t)follower->position.update)
        return;
    follower->position.update = (int64_t)offset;
    follower->position.next = tracker_backfill_next((int64_t)offset);
    follower->tracker.backfilled = follower->position.next;
}

static bool open_client(Follower *follower, Error *error) {
    const DatasetScan *scan = follower->scan;
    ChainClient *client = &follower->client;
    *client = (ChainClient){scan, family_of(scan->dataset), .is_closing = &follower->is_closing};
    client->quirks = arena_allocate(&follower->arena, 1, client->family->quirks_size);
    if (!client->quirks)
        return error_set_memory(error);
    client->provider = scan->provider
                           ? provider_retain(scan->provider)
                           : provider_open(&(ProviderOptions){{scan->location}, 1}, error);
    return client->provider && fetcher_open(&follower->tracker.fetcher, client, error);
}

// Unless the key is wrong, a node's fault is no mistake of the user's, and may be gone in a minute.
static bool reach_node(Follower *follower, BlockLink *head, Error *error) {
    Tracker *tracker = &follower->tracker;
    Fetcher *fetcher = &tracker->fetcher;
    fetcher->options.fails_fast = true;
    if (!head_watch_look(&tracker->watch, fetcher, head, error)) {
        error->is_external = !tracker->watch.has_wrong_chain && !rpc_is_unauthorized(fetcher->rpc);
        return false;
    }
    Text name = text_of(follower->scan->name), chain = follower->scan->chain;
    if (!rpc_await_identity(fetcher->rpc, error)) {
        error->is_external = true;
        return false;
    }
    bool ok = chain_id_check(chain.size ? chain : text_take(name, text_find(name, TEXT("."))),
                             provider_chain_id(follower->client.provider), error);
    fetcher->options.fails_fast = false;
    return ok;
}

static bool start_tracker(Follower *follower, Text position, Error *error) {
    const DatasetScan *scan = follower->scan;
    ChainClient *client = &follower->client;
    Tracker *tracker = &follower->tracker;
    BlockLink head = {0};
    if (!dataset_schema(scan->dataset, &follower->arena, &tracker->schema, error) ||
        !open_client(follower, error) || !reach_node(follower, &head, error))
        return false;
    if (scan->shared_cache)
        client->cache = cache_retain(scan->shared_cache);
    else if (scan->cache && client->family->find_block &&
             !(client->cache = cache_open(scan, provider_chain_id(client->provider), error)))
        return false;
    // A fresh run has no block to check against the head, and so need not ask for it again.
    if (position.size == 0 && scan->purpose != SCAN_BACKFILL)
        tracker->head = head;
    int64_t newest = head.number - scan->confirmations;
    tracker->last = scan->ends_at_head && newest < scan->last ? newest : scan->last;
    tracker->prefetch = prefetch_open(client, error);
    return tracker->prefetch &&
           (scan->purpose == SCAN_BACKFILL ? find_backfill_start(follower, position, error)
                                           : find_start(follower, position, head.number, error));
}

Follower *follower_open(const DatasetScan *scan, Text position, Error *error) {
    Follower *follower = malloc(sizeof *follower);
    if (!follower) {
        error_format_memory(error);
        return NULL;
    }
    *follower =
        (Follower){.scan = scan,
                   .block_column = dataset_column(scan->dataset, scan->dataset->block_column),
                   .tracker = {.context = follower, .send = follower_enqueue},
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .changed = PTHREAD_COND_INITIALIZER,
                   .ending = FOLLOWER_IDLE};
    if (!start_tracker(follower, position, error)) {
        follower_close(follower);
        return NULL;
    }
    follower->head = follower->tracker.watch.highest;
    follower->blocks_given = follower->position.next - follower->position.start;
    if (scan->host.set_progress_base)
        scan->host.set_progress_base(scan->host.context, follower->position.start - 1);
    follower_report_progress(follower);
    return follower;
}

// A final update ends the history of recent blocks, so there is none to recall.
bool follower_rewind(Follower *follower, Error *error) {
    Tracker *tracker = &follower->tracker;
    const FollowerPosition *position = &follower->position;
    assert(!follower->has_thread && !tracker->prefetch);
    tracker->backfilled = position->next;
    if (follower->scan->purpose != SCAN_BACKFILL) {
        chain_history_free(&tracker->history);
        tracker->history = (ChainHistory){position->update, position->next};
        tracker->is_live = false;
    }
    follower->is_closing = false;
    follower->ending = FOLLOWER_IDLE;
    tracker->prefetch = prefetch_open(&follower->client, error);
    return tracker->prefetch;
}

const ChainClient *follower_client(const Follower *follower) {
    return &follower->client;
}

void follower_close(Follower *follower) {
    if (!follower)
        return;
    follower_halt(follower);
    fetcher_close(&follower->tracker.fetcher);
    cache_close(follower->client.cache);
    provider_close(follower->client.provider);
    chain_history_free(&follower->tracker.history);
    arena_free(&follower->arena);
    free(follower);
}
