// What a family of chains must do for its nodes to feed a dataset. tracker.h, prefetch.h and
// follower.h do the rest: the order of blocks, waiting at the head, retries, reorgs and resuming.
//
// A callback that gets an answer which is late fails with chain_inconsistent, and one that gets a
// wrong answer with chain_dispute. Either way it is called again after a pause.
#pragma once

#include "ext/chain/rpc.h"
#include "ext/chain/scan.h"

#include <stdatomic.h>

// In lower case. Empty if it is unknown.
typedef struct {
    char string[72];
} BlockHash;

// From a JSON string; empty unless that could be a hash.
BlockHash block_hash_of(Text json);

static inline bool block_hash_equal(const BlockHash *a, const BlockHash *b) {
    return strcmp(a->string, b->string) == 0;
}

// A chain without forks needs only the number. A height without a block has the hash of the last
// block before it, both as its own and as its parent.
typedef struct {
    int64_t number;
    BlockHash hash, parent;
} BlockLink;

// Rows in the dataset's columns and then OP_COLUMN, which is "i".
typedef struct {
    BlockLink link;
    RowBuffer rows;
    uint64_t key_generation; // the host's, before they were fetched
} BlockRows;

typedef struct ChainFamily ChainFamily;

// What all the fetchers of one scan share.
typedef struct {
    const DatasetScan *scan;
    const ChainFamily *family;
    Provider *provider;
    struct Cache *cache; // or NULL
    void *quirks;        // what has been learnt of the node: `quirks_size` bytes, zeroed at first
    atomic_bool *is_closing;
} ChainClient;

// One thread's line to the node.
typedef struct {
    const ChainClient *client;
    const DatasetScan *scan;
    RpcOptions options;
    Rpc *rpc;   // reset before each callback
    void *self; // `size` zeroed bytes

    int failures;       // of the callbacks in a row
    int disputes;       // how many of those were with chain_dispute
    bool is_near_head;  // the blocks at hand are so new that parts of them may be late
    RpcOutcome refusal; // see fetch_final
} Fetcher;

struct ChainFamily {
    size_t size, quirks_size;
    const char *ping, *ping_params; // as in RpcOptions
    bool has_chain_id;              // likewise
    int64_t usual_lag;              // by how many blocks two sound nodes may differ

    // The newest block that may be fetched.
    bool (*find_head)(Fetcher *fetcher, BlockLink *head, Error *error);

    // The most blocks that fetch_final should be asked for.
    int64_t (*most_blocks)(const DatasetScan *scan);

    // Adds to `span` the rows of blocks that can no longer change, from `first` up to `limit` or to
    // an earlier one. Its link is set to the last of them, whose hash may be left unknown. If the
    // node refuses so many blocks at once, this adds none and sets the fetcher's `refusal`.
    bool (*fetch_final)(Fetcher *fetcher, int64_t first, int64_t limit, BlockRows *span,
                        Error *error);

    // These two are NULL if every block up to the head is final. fetch_recent fills one or more of
    // `*count` blocks, from `first` on, and sets `*count`.
    bool (*find_block)(Fetcher *fetcher, int64_t number, BlockLink *link, Error *error);
    bool (*fetch_recent)(Fetcher *fetcher, int64_t first, BlockRows *blocks, size_t *count,
                         Error *error);

    void (*close)(Fetcher *fetcher);                       // frees what `self` holds
    void (*explain)(const DatasetScan *scan, Buffer *out); // appends lines; optional
    bool (*is_unfiltered)(const DatasetScan *scan);        // a filter would help; optional
};

extern const ChainFamily evm_family, solana_family;

// ---- For those who drive a fetcher

// The fetcher must not move afterwards. Close it even if this fails.
bool fetcher_open(Fetcher *fetcher, const ChainClient *client, Error *error);
void fetcher_close(Fetcher *fetcher);

// Resets its Rpc.
Fetcher *fetcher_reset(Fetcher *fetcher);

bool fetcher_is_cancelled(const Fetcher *fetcher);

// Call one of these after each step. The second is for an ERROR_TRANSIENT, and pauses.
void fetcher_note_success(Fetcher *fetcher);
void fetcher_back_off(Fetcher *fetcher, const Error *error);

// ---- For a family

// Both set a transient error, and are always false. But a node that keeps giving wrong answers
// stops the run in the end.
#define chain_inconsistent(error, ...)                                                             \
    (error_format(error, __VA_ARGS__), (error)->kind = ERROR_TRANSIENT, error_failure())
#define chain_dispute(fetcher, error, ...)                                                         \
    (error_format(error, __VA_ARGS__), chain_count_dispute(fetcher, error), error_failure())
void chain_count_dispute(Fetcher *fetcher, Error *error);

// Whether asking again has not helped, so that the chain or its node is just like that.
enum { CHAIN_STUBBORN_DISPUTES = 3 };

static inline bool chain_is_stubborn(const Fetcher *fetcher) {
    return fetcher->disputes >= CHAIN_STUBBORN_DISPUTES;
}

// Whether the call was answered. The error is transient if the node lacks the block.
bool chain_check(const Rpc *rpc, const RpcCall *call, Error *error);

// rpc_run, but what is missing is asked for a few times more: behind one URL there are often many
// servers, and only some lag.
bool chain_ask(Rpc *rpc, RpcCall *calls, size_t count, Error *error);

// chain_ask, and chain_check of each call.
bool chain_run(Rpc *rpc, RpcCall *calls, size_t count, Error *error);

// How many blocks make a megabyte or so, if `count` of them came to `size` bytes; at least 1.
int64_t chain_fitting_count(int64_t count, size_t size);
