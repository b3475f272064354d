#include "ext/chain/follower.h"

#include "ext/base/clock.h"
#include "ext/chain/cache.h"
#include "ext/chain/chain_id.h"
#include "ext/chain/tracker.h"
#include "ext/codec/number.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    ENOUGH_QUEUED = 2, // updates, for the thread to fetch no more
    REMEMBERED_BLOCKS = 256,
    LONG_SCAN = 1000000, // blocks
};

// What a checkpoint holds, after POSITION_FORMAT.
typedef struct {
    int64_t start;       // the run's first block
    int64_t update;      // the last that was handed out
    int64_t oldest_kept; // as that update says
    int64_t next;        // the first block that was not; version 0.1 did not save it
} FollowerPosition;

#define POSITION_FORMAT "node1"

struct Follower {
    const DatasetScan *scan;
    size_t block_column;
    ChainClient client;
    FollowerPosition position;
    BlockLink given[REMEMBERED_BLOCKS]; // recent blocks that were handed out, by their numbers
    ChainUpdate front; // what is left of the update that is being handed out, if `steps` > 0
    size_t rows_given; // of that update
    Arena arena;
    Tracker tracker; // the thread's, once it runs
    pthread_t thread;
    bool has_thread, has_started;
    atomic_bool is_closing;
    _Atomic int64_t head, blocks_given;

    pthread_mutex_t lock; // for the rest
    pthread_cond_t changed;
    Buffer queue;          // of ChainUpdate
    FollowerStatus ending; // FOLLOWER_IDLE while the thread goes on
    Error error;
};

static const ChainFamily *family_of(const Dataset *dataset) {
    return dataset_is_solana(dataset) ? &solana_family : &evm_family;
}

static size_t queued(const Follower *follower) {
    return follower->queue.size / sizeof(ChainUpdate);
}

static ChainUpdate *queued_at(const Follower *follower, size_t index) {
    return (ChainUpdate *)(void *)follower->queue.data + index;
}

// With the lock held. False once the deadline, on clock_milliseconds, has passed.
static bool await_change(Follower *follower, int64_t deadline) {
    struct timespec time = {deadline / 1000, deadline % 1000 * 1000000};
    return pthread_cond_clockwait(&follower->changed, &follower->lock, CLOCK_MONOTONIC, &time) == 0;
}

// From either thread, so that the lag grows also while nothing is taken.
static void report_progress(const Follower *follower) {
    const DatasetScan *scan = follower->scan;
    int64_t head = follower->head, done = follower->blocks_given;
    int64_t total = (scan->last < head ? scan->last : head) + 1 - follower->position.start;
    scan->host.set_progress(scan->host.context, (uint64_t)done,
                            (uint64_t)(total > done ? total : done));
}

// ---- The thread

static bool is_cancelled(const Follower *follower) {
    return fetcher_is_cancelled(&follower->tracker.fetcher);
}

static void pause_for(Follower *follower, int64_t milliseconds) {
    int64_t deadline = clock_milliseconds() + milliseconds;
    pthread_mutex_lock(&follower->lock);
    while (!is_cancelled(follower) && await_change(follower, deadline)) {
    }
    pthread_mutex_unlock(&follower->lock);
}

static bool enqueue(void *context, ChainUpdate *update) {
    Follower *follower = context;
    pthread_mutex_lock(&follower->lock);
    buffer_append(&follower->queue, (Text){(const char *)update, sizeof *update});
    bool is_queued = !follower->queue.failed;
    if (is_queued)
        update->block.rows = (RowBuffer){0};
    pthread_cond_broadcast(&follower->changed);
    pthread_mutex_unlock(&follower->lock);
    return is_queued;
}

// False if there is still none when it is time to look for a reorg.
static bool await_room(Follower *follower) {
    int64_t deadline = clock_milliseconds() + follower->scan->poll_interval + 1;
    pthread_mutex_lock(&follower->lock);
    while (queued(follower) >= ENOUGH_QUEUED && !is_cancelled(follower) &&
           await_change(follower, deadline)) {
    }
    bool has_room = queued(follower) < ENOUGH_QUEUED;
    pthread_mutex_unlock(&follower->lock);
    return has_room;
}

// Advances the tracker until it ends, fails for good, or is cancelled.
static void *follow(void *context) {
    Follower *follower = context;
    Tracker *tracker = &follower->tracker;
    FollowerStatus ending = FOLLOWER_IDLE;
    Error error = {0};
    while (ending == FOLLOWER_IDLE && !is_cancelled(follower)) {
        bool has_room = await_room(follower), had_caught_up = tracker->has_caught_up;
        TrackerStatus status = follower->scan->purpose == SCAN_BACKFILL
                                   ? tracker_backfill(tracker, has_room, &error)
                                   : tracker_advance(tracker, has_room, &error);
        follower->head = tracker->watch.highest;
        report_progress(follower);
        if (status != TRACKER_FAILED)
            fetcher_note_success(&tracker->fetcher);
        if (status == TRACKER_AT_HEAD && !had_caught_up)
            dataset_scan_inform(follower->scan, "following the chain, whose head is block %" PRId64,
                                tracker->head.number);
        if (status == TRACKER_AT_HEAD)
            pause_for(follower, follower->scan->poll_interval);
        else if (status == TRACKER_ENDED)
            ending = FOLLOWER_END;
        else if (status == TRACKER_FAILED && error.kind == ERROR_TRANSIENT)
            fetcher_back_off(&tracker->fetcher, &error);
        else if (status == TRACKER_FAILED && !is_cancelled(follower))
            ending = FOLLOWER_FAILED;
    }
    pthread_mutex_lock(&follower->lock);
    follower->ending = ending;
    follower->error = error;
    pthread_cond_broadcast(&follower->changed);
    pthread_mutex_unlock(&follower->lock);
    return NULL;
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
                   .tracker = {.context = follower, .send = enqueue},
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
    report_progress(follower);
    return follower;
}

void follower_halt(Follower *follower) {
    pthread_mutex_lock(&follower->lock);
    follower->is_closing = true;
    pthread_cond_broadcast(&follower->changed);
    pthread_mutex_unlock(&follower->lock);
    if (follower->has_thread)
        pthread_join(follower->thread, NULL);
    follower->has_thread = false;
    prefetch_close(follower->tracker.prefetch);
    follower->tracker.prefetch = NULL;
    for (size_t i = 0; i < queued(follower); i++)
        row_buffer_free(&queued_at(follower, i)->block.rows);
    buffer_free(&follower->queue);
    row_buffer_free(&follower->front.block.rows);
    follower->front.steps = 0;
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

// ---- Handing out updates

// With the lock held.
static void dequeue(Follower *follower) {
    row_buffer_free(&follower->front.block.rows);
    follower->front = *queued_at(follower, 0);
    follower->rows_given = 0;
    follower->queue.size -= sizeof(ChainUpdate);
    memmove(queued_at(follower, 0), queued_at(follower, 1), follower->queue.size);
    pthread_cond_broadcast(&follower->changed);
}

static void warn_if_unfiltered(const Follower *follower) {
    const DatasetScan *scan = follower->scan;
    const Tracker *tracker = &follower->tracker;
    const ChainFamily *family = follower->client.family;
    int64_t last = tracker->last < tracker->watch.highest ? tracker->last : tracker->watch.highest;
    int64_t count = last + 1 - follower->position.next;
    if (count >= LONG_SCAN && scan->purpose != SCAN_RETRACT &&
        (!family->is_unfiltered || family->is_unfiltered(scan)))
        dataset_scan_warn(scan,
                          "all of %s will be fetched for %" PRId64 " blocks, as no condition "
                          "can go to the node; %sa later start_at would cost less",
                          scan->name, count,
                          dataset_is_from_logs(scan->dataset) ? "an address, a topic or " : "");
}

// Not in follower_open, since no update may be journalled before the start has been saved.
static bool start_thread(Follower *follower, Error *error) {
    if (!follower->has_started)
        warn_if_unfiltered(follower);
    follower->has_started = follower->has_thread = true;
    errno = pthread_create(&follower->thread, NULL, follow, follower);
    if (errno == 0)
        return true;
    follower->has_thread = false;
    return error_set_errno(error, "cannot start a thread");
}

FollowerStatus follower_wait(Follower *follower, int wait_ms, Error *error) {
    if (follower->front.steps > 0)
        return FOLLOWER_ROWS;
    if (!follower->has_thread && !start_thread(follower, error))
        return FOLLOWER_FAILED;
    int64_t deadline = clock_milliseconds() + wait_ms;
    pthread_mutex_lock(&follower->lock);
    while (!queued(follower) && follower->ending == FOLLOWER_IDLE &&
           await_change(follower, deadline)) {
    }
    FollowerStatus status = queued(follower) ? FOLLOWER_ROWS : follower->ending;
    if (status == FOLLOWER_ROWS)
        dequeue(follower);
    else if (status == FOLLOWER_FAILED)
        *error = follower->error;
    pthread_mutex_unlock(&follower->lock);
    return status;
}

const ChainUpdate *follower_peek(const Follower *follower, size_t *row) {
    assert(follower->front.steps > 0);
    *row = follower->rows_given;
    return &follower->front;
}

bool follower_will_retract(Follower *follower) {
    bool will = false;
    pthread_mutex_lock(&follower->lock);
    for (size_t i = 0; i < queued(follower); i++)
        will |= queued_at(follower, i)->kind == UPDATE_RETRACT &&
                queued_at(follower, i)->tentative == follower->front.tentative;
    pthread_mutex_unlock(&follower->lock);
    return will;
}

static int64_t block_of_row(const Follower *follower, size_t row) {
    return row_buffer_row(&follower->front.block.rows, row)[follower->block_column].integer;
}

// The last block of the front update that is within the limits.
static int64_t choose_last(const Follower *follower, FollowerLimits limits) {
    const ChainUpdate *front = &follower->front;
    int64_t last = front->block.link.number;
    if (!chain_update_is_divisible(front))
        return last;
    if (limits.offset < (uint64_t)front->number)
        last -= front->number - (int64_t)limits.offset;
    if (limits.rows < front->block.rows.rows.count - follower->rows_given) {
        int64_t overflowing = block_of_row(follower, follower->rows_given + limits.rows);
        int64_t fitting =
            overflowing - (overflowing > block_of_row(follower, follower->rows_given));
        last = fitting < last ? fitting : last;
    }
    last = limits.last_block < last ? limits.last_block : last;
    assert(last >= front->first);
    return last;
}

static bool take_rows(Follower *follower, int64_t last, RowBuffer *rows, Error *error) {
    RowBuffer *all = &follower->front.block.rows;
    if (follower->rows_given == 0 && last == follower->front.block.link.number) {
        row_buffer_free(rows);
        *rows = *all;
        *all = (RowBuffer){0};
        return true;
    }
    row_buffer_reset(rows, all->width);
    for (; follower->rows_given < all->rows.count &&
           block_of_row(follower, follower->rows_given) <= last;
         follower->rows_given++)
        if (!row_buffer_add(rows, row_buffer_row(all, follower->rows_given), error))
            return false;
    return true;
}

bool follower_take(Follower *follower, FollowerLimits limits, RowBuffer *rows, FollowerCut *cut,
                   Error *error) {
    ChainUpdate *front = &follower->front;
    const BlockLink *link = &front->block.link;
    assert(front->steps > 0);
    int64_t last = choose_last(follower, limits), left = link->number - last;
    if (!take_rows(follower, last, rows, error))
        return false;
    bool is_retraction = front->kind == UPDATE_RETRACT;
    FollowerPosition *position = &follower->position;
    position->update = front->number - left;
    position->oldest_kept = front->kind == UPDATE_FINAL ? position->update : front->oldest_kept;
    position->next = last + !is_retraction;
    follower->given[last % REMEMBERED_BLOCKS] =
        front->kind == UPDATE_RECENT ? *link : (BlockLink){0};
    *cut = (FollowerCut){.kind = front->kind,
                         .offset = (uint64_t)position->update,
                         .history = (uint64_t)tracker_backfill_offset(front->first_open - left),
                         .tentative = (uint64_t)front->tentative,
                         .first_tentative = (uint64_t)front->first_tentative,
                         .is_partial = left > 0 && last < limits.last_block};
    front->first = last + 1;
    front->steps = left;
    follower->blocks_given = position->next - position->start;
    report_progress(follower);
    return true;
}

FollowerStatus follower_next(Follower *follower, int wait_ms, RowBuffer *rows, Error *error) {
    FollowerStatus status = follower_wait(follower, wait_ms, error);
    if (status != FOLLOWER_ROWS)
        return status;
    return follower_take(follower, FOLLOWER_NO_LIMITS, rows, &(FollowerCut){0}, error)
               ? FOLLOWER_ROWS
               : FOLLOWER_FAILED;
}
