// Feeds a dataset from a chain's node. A thread of its own talks to the node and stays a few steps
// ahead of the workers, so that they never wait for the network with the intake locked.
#include "ext/codec/number.h"
#include "ext/net/backoff.h"
#include "ext/net/http.h"
#include "pipeline/sources/dataset/tracker.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum { QUEUE_SIZE = 2, IDLE_WAIT_MS = 20, QUIET_DOUBTS = 4 };

// What a checkpoint holds, after POSITION_FORMAT.
typedef struct {
    int64_t start;       // the run's first block
    int64_t step;        // the last that was handed to a worker
    int64_t oldest_kept; // as that step says
} Position;

#define POSITION_FORMAT "node1"

typedef struct {
    Node *node;
    RpcOptions options;
    Position position;
    Tracker tracker; // the thread's, once it runs
    pthread_t thread;
    bool has_thread;
    atomic_bool is_closing;

    pthread_mutex_t lock; // for the rest
    pthread_cond_t changed;
    Step queue[QUEUE_SIZE];
    size_t queued;
    int64_t head;
    SourceStatus ending; // SOURCE_IDLE while the thread goes on
    Error error;
} Follower;

static const Chain *chain_of(const Dataset *dataset) {
    return dataset_is_solana(dataset) ? &solana_chain : &evm_chain;
}

static Follower *follower_of(const Node *node) {
    return ((const DatasetSource *)node->self)->feed;
}

// With the lock held. False once the deadline, on node_clock, has passed.
static bool await_change(Follower *follower, int64_t deadline) {
    struct timespec time = {deadline / 1000, deadline % 1000 * 1000000};
    return pthread_cond_clockwait(&follower->changed, &follower->lock, CLOCK_MONOTONIC, &time) == 0;
}

// ---- The thread

static bool is_cancelled(void *context) {
    const Follower *follower = context;
    return follower->is_closing || node_is_stopping(follower->node);
}

static bool pause_for(void *context, int64_t milliseconds) {
    Follower *follower = context;
    if (!follower->has_thread)
        return node_sleep(follower->node, milliseconds);
    int64_t deadline = node_clock() + milliseconds;
    pthread_mutex_lock(&follower->lock);
    while (!is_cancelled(follower) && await_change(follower, deadline)) {
    }
    pthread_mutex_unlock(&follower->lock);
    return !is_cancelled(follower);
}

static void warn(void *context, const char *message) {
    node_warn(((const Follower *)context)->node, "%s; trying again", message);
}

static bool enqueue(void *context, Step *step) {
    Follower *follower = context;
    pthread_mutex_lock(&follower->lock);
    while (follower->queued == QUEUE_SIZE && !follower->is_closing)
        pthread_cond_wait(&follower->changed, &follower->lock);
    bool has_room = follower->queued < QUEUE_SIZE;
    if (has_room) {
        follower->queue[follower->queued++] = *step;
        follower->head = follower->tracker.head.number;
        step->block.rows = (RowBuffer){0};
        pthread_cond_broadcast(&follower->changed);
    }
    pthread_mutex_unlock(&follower->lock);
    return has_room;
}

// A node that is late usually catches up in a moment, so the first doubts are not worth a warning.
static void wait_out_doubt(Follower *follower, int doubts, const Error *error) {
    int64_t delay = backoff_milliseconds(doubts, 0) / 2;
    if (doubts > QUIET_DOUBTS && !is_cancelled(follower))
        warn(follower, error->message);
    pause_for(follower, delay);
}

static void *follow(void *context) {
    Follower *follower = context;
    Tracker *tracker = &follower->tracker;
    SourceStatus ending = SOURCE_IDLE;
    Error error = {0};
    bool has_caught_up = false;
    for (int doubts = 0; ending == SOURCE_IDLE && !is_cancelled(follower);) {
        TrackerStatus status = tracker_advance(tracker, &error);
        doubts = status == TRACKER_FAILED ? doubts + 1 : 0;
        if (status == TRACKER_AT_HEAD && !has_caught_up) {
            has_caught_up = true;
            node_inform(follower->node, "following the chain, whose head is block %" PRId64,
                        tracker->head.number);
        }
        if (status == TRACKER_AT_HEAD)
            pause_for(follower, tracker->fetcher.source->poll_interval);
        else if (status == TRACKER_ENDED)
            ending = SOURCE_END;
        else if (doubts && error.kind == ERROR_TRANSIENT)
            wait_out_doubt(follower, doubts, &error);
        else if (doubts && !is_cancelled(follower))
            ending = SOURCE_FAILED;
    }
    pthread_mutex_lock(&follower->lock);
    follower->ending = ending;
    follower->error = error;
    pthread_cond_broadcast(&follower->changed);
    pthread_mutex_unlock(&follower->lock);
    return NULL;
}

// ---- Positions

static bool parse_position(Text saved, Position *position, Error *error) {
    int64_t *numbers[] = {&position->start, &position->step, &position->oldest_kept};
    bool ok = text_consume(&saved, TEXT(POSITION_FORMAT " "));
    Text piece;
    for (size_t i = 0; ok && i < COUNT_OF(numbers); i++)
        ok = text_split(&saved, ' ', &piece) && number_parse_integer(piece, numbers[i]);
    return ok || error_set(error, "the interrupted run did not read this dataset from a node") ||
           error_hint(error, "bind it as before, or start afresh with --restart");
}

static bool save(Node *node, Buffer *out, Error *error) {
    const Position *position = &follower_of(node)->position;
    buffer_format(out, POSITION_FORMAT " %" PRId64 " %" PRId64 " %" PRId64, position->start,
                  position->step, position->oldest_kept);
    return buffer_check(out, error);
}

static bool acknowledge(Node *node, Text saved, Error *error) {
    Position position;
    return parse_position(saved, &position, error) &&
           node_journal_erase(node, 0, position.oldest_kept - 1, error);
}

// ---- The node

static const Demand *block_demand(const DatasetSource *source) {
    return dataset_source_demand(source, source->dataset->block_column);
}

static bool plan(Node *node, Error *error) {
    DatasetSource *source = node->self;
    if (!dataset_source_plan(node, error))
        return false;
    const Demand *blocks = block_demand(source);
    if (source->first != BLOCK_LATEST && blocks->low > source->first)
        source->first = blocks->low;
    source->last = blocks->high < source->last ? blocks->high : source->last;
    node->lag_unit = dataset_is_solana(source->dataset) ? "slots" : "blocks";
    node->shows_op = !dataset_is_solana(source->dataset);
    if (!source->place)
        return true;
    node->is_endless = source->last == BLOCK_NEVER;
    if (node->is_endless && node->pipeline->is_job) {
        error_format(error, "the pipeline is a job, but this source never ends");
        return error_hint(error, "give it a last block, as in `filter: %s <= 1000000`",
                          source->dataset->block_column);
    }
    return http_check_url(source->place, error) || error_prefix(error, "--rpc");
}

static bool find_start(Follower *follower, Error *error) {
    Node *node = follower->node;
    const DatasetSource *source = node->self;
    Tracker *tracker = &follower->tracker;
    BlockLink head = {0};
    if (!tracker->chain->find_head(&tracker->fetcher, &head, error))
        return false;
    if (node->saved.size)
        return parse_position(node->saved, &follower->position, error);
    int64_t start = source->first;
    if (start == BLOCK_LATEST) {
        int64_t lowest = block_demand(source)->low > 0 ? block_demand(source)->low : 0;
        start = head.number - source->confirmations;
        start = start > lowest ? start : lowest;
    }
    if (start > source->last)
        node_warn(node,
                  "there is nothing to read: it starts at block %" PRId64 " and ends at %" PRId64,
                  start, source->last);
    follower->position = (Position){start, 0, 1};
    return true;
}

static bool open_node(Node *node, Error *error) {
    DatasetSource *source = node->self;
    const Chain *chain = chain_of(source->dataset);
    Follower *follower = arena_new(node->arena, Follower);
    void *self = arena_allocate(node->arena, 1, chain->size + 1);
    if (!follower || !self)
        return error_set_memory(error);
    source->feed = follower;
    *follower = (Follower){
        .node = node,
        .options = {source->place, source->timeout, true, follower, is_cancelled, pause_for, warn},
        .tracker = {chain, {node, source, NULL, self}, .context = follower, .send = enqueue},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .ending = SOURCE_IDLE};
    Tracker *tracker = &follower->tracker;
    if (!(tracker->fetcher.rpc = rpc_open(&follower->options, error)) ||
        !find_start(follower, error))
        return false;
    follower->options.is_impatient = false;
    tracker->start = tracker->next = follower->position.start;
    tracker->sent = follower->position.step;
    tracker->replayed = follower->position.oldest_kept - 1;
    return true;
}

static void hand_out(Follower *follower, Task *task) {
    const DatasetSource *source = task->self;
    const Step *step = follower->queue;
    RowBuffer *rows = task->local;
    row_buffer_free(rows);
    *rows = step->block.rows;
    task->output = rows->rows.count ? &rows->rows : NULL;
    task->offset = (uint64_t)step->number;
    follower->position.step = step->number;
    follower->position.oldest_kept = step->oldest_kept;

    int64_t done = step->block.link.number + 1 - follower->position.start;
    int64_t total = (source->last < follower->head ? source->last : follower->head) + 1 -
                    follower->position.start;
    node_set_progress(task->node, (uint64_t)done, (uint64_t)(total > done ? total : done));
    memmove(follower->queue, step + 1, --follower->queued * sizeof *step);
    pthread_cond_broadcast(&follower->changed);
}

// The thread starts only here, for no step may be journalled before the start has been saved.
static SourceStatus next(Task *task, Error *error) {
    Follower *follower = follower_of(task->node);
    if (!follower->has_thread) {
        follower->has_thread = true;
        if ((errno = pthread_create(&follower->thread, NULL, follow, follower))) {
            follower->has_thread = false;
            error_format_errno(error, "cannot start a thread");
            return SOURCE_FAILED;
        }
    }
    int64_t deadline = node_clock() + IDLE_WAIT_MS;
    pthread_mutex_lock(&follower->lock);
    while (!follower->queued && follower->ending == SOURCE_IDLE &&
           await_change(follower, deadline)) {
    }
    SourceStatus status = follower->queued ? SOURCE_BATCH : follower->ending;
    if (status == SOURCE_BATCH)
        hand_out(follower, task);
    else if (status == SOURCE_FAILED)
        *error = follower->error;
    pthread_mutex_unlock(&follower->lock);
    return status;
}

static void release(Task *task) {
    row_buffer_free(task->local);
}

static void close_node(Node *node) {
    Follower *follower = follower_of(node);
    if (!follower)
        return;
    pthread_mutex_lock(&follower->lock);
    follower->is_closing = true;
    pthread_cond_broadcast(&follower->changed);
    pthread_mutex_unlock(&follower->lock);
    if (follower->has_thread)
        pthread_join(follower->thread, NULL);
    while (follower->queued)
        row_buffer_free(&follower->queue[--follower->queued].block.rows);
    Tracker *tracker = &follower->tracker;
    if (tracker->chain->close)
        tracker->chain->close(&tracker->fetcher);
    rpc_close(tracker->fetcher.rpc);
    tracker_free(tracker);
}

static bool explain(Node *node, Buffer *out, Error *error) {
    const DatasetSource *source = node->self;
    const Chain *chain = chain_of(source->dataset);
    buffer_format(out, "%s from ", source->name);
    if (source->first == BLOCK_LATEST)
        buffer_append_string(out, "the latest block");
    else
        buffer_format(out, "block %" PRId64, source->first);
    if (source->last != BLOCK_NEVER)
        buffer_format(out, " to %" PRId64, source->last);
    buffer_append_byte(out, '\n');
    if (chain->explain)
        chain->explain(source, out);
    return buffer_check(out, error);
}

const NodeType dataset_follower = {
    .role = ROLE_SOURCE,
    .name = "dataset",
    .local_size = sizeof(RowBuffer),
    .plan = plan,
    .open = open_node,
    .next = next,
    .save = save,
    .acknowledge = acknowledge,
    .release = release,
    .close = close_node,
    .explain = explain,
};
