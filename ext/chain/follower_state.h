// The inside of a Follower, which three files share:
//
//   follower.c          opens and closes it, and saves its position
//   follower_thread.c   the thread that fetches updates, and the queue that it fills
//   follower_take.c     hands out an update's rows, in parts if need be
#pragma once

#include "ext/chain/follower.h"
#include "ext/chain/tracker.h"

#include <pthread.h>
#include <stdatomic.h>

enum { REMEMBERED_BLOCKS = 256 };

// What a checkpoint holds.
typedef struct {
    int64_t start;       // the run's first block
    int64_t update;      // the last that was handed out
    int64_t oldest_kept; // as that update says
    int64_t next;        // the first block that was not; version 0.1 did not save it
} FollowerPosition;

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

// The tracker's `send`.
bool follower_enqueue(void *follower, ChainUpdate *update);

// From either thread, so that the lag grows also while nothing is taken.
void follower_report_progress(const Follower *follower);
