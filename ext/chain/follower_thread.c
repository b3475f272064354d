// The thread that drives a follower's tracker, and the queue of updates between it and the caller.
#include "ext/base/clock.h"
#include "ext/chain/follower_state.h"

#include <errno.h>
#include <inttypes.h>

enum {
    ENOUGH_QUEUED = 2,   // updates, for the thread to fetch no more
    LONG_SCAN = 1000000, // blocks
};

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

void follower_report_progress(const Follower *follower) {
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

bool follower_enqueue(void *context, ChainUpdate *update) {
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
        follower_report_progress(follower);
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

// ---- The caller's side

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

bool follower_will_retract(Follower *follower) {
    bool will = false;
    pthread_mutex_lock(&follower->lock);
    for (size_t i = 0; i < queued(follower); i++)
        will |= queued_at(follower, i)->kind == UPDATE_RETRACT &&
                queued_at(follower, i)->tentative == follower->front.tentative;
    pthread_mutex_unlock(&follower->lock);
    return will;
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
