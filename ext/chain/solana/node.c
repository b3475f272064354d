// A Solana node. Only finalized blocks are read, so nothing is ever taken back.
//
// A node says "skipped" both of a slot that had no block and of one whose block it has lost. So a
// slot counts as skipped only when a later block names a parent before it.
#include "ext/chain/fetcher.h"
#include "ext/chain/reply.h"

#include "ext/chain/solana/rows.h"

#include <inttypes.h>

enum { MOST_SLOTS = 200, USUAL_LAG = 32 };

#define FINALIZED "\"commitment\":\"finalized\""

typedef struct {
    atomic_bool has_warned;
} SolanaQuirks;

static bool find_head(Fetcher *fetcher, BlockLink *head, Error *error) {
    RpcCall call;
    rpc_prepare(fetcher->rpc, &call, "getSlot", "[{" FINALIZED "}]");
    if (!chain_run(fetcher->rpc, &call, 1, error))
        return false;
    *head = (BlockLink){reply_number(call.result)};
    return head->number >= 0 || error_set(error, "getSlot gave %.*s", TEXT_BRIEF(call.result));
}

// A node refuses a whole block that holds a transaction of a version later than the one named.
static void ask_for_block(Rpc *rpc, RpcCall *call, int64_t slot, const char *details,
                          bool rewards) {
    rpc_prepare(rpc, call, "getBlock",
                "[%" PRId64 ",{" FINALIZED ",\"encoding\":\"json\",\"transactionDetails\":\"%s\","
                "\"rewards\":%s,\"maxSupportedTransactionVersion\":1}]",
                slot, details, rewards ? "true" : "false");
}

// ---- Proving that slots were skipped

static bool read_parent(const RpcCall *call, int64_t *parent, Error *error) {
    *parent = reply_number(reply_member(call->result, "parentSlot"));
    return *parent >= 0 || error_set(error, "getBlock gave %.*s", TEXT_BRIEF(call->result));
}

// The parent of the first block after `slot`.
static bool find_next_parent(Rpc *rpc, int64_t slot, int64_t *parent, Error *error) {
    RpcCall call;
    Text next;
    rpc_prepare(rpc, &call, "getBlocksWithLimit", "[%" PRId64 ",1,{" FINALIZED "}]", slot + 1);
    if (!chain_run(rpc, &call, 1, error))
        return false;
    if (!json_find_element(call.result, 0, &next) || reply_number(next) <= slot)
        return chain_inconsistent(error, "the node has no block in slot %" PRId64 " or after it",
                                  slot);
    ask_for_block(rpc, &call, reply_number(next), "none", false);
    if (!rpc_run(rpc, &call, 1, error))
        return false;
    // Behind one URL there may be several nodes.
    call.outcome = call.outcome == RPC_SKIPPED ? RPC_MISSING : call.outcome;
    return chain_check(rpc, &call, error) && read_parent(&call, parent, error);
}

static bool check_gaps(Rpc *rpc, const RpcCall *calls, int64_t first, int64_t last, Error *error) {
    int64_t parent = last;
    if (calls[last - first].outcome != RPC_ANSWERED && !find_next_parent(rpc, last, &parent, error))
        return false;
    for (int64_t slot = last; slot >= first; slot--) {
        const RpcCall *call = &calls[slot - first];
        bool has_block = call->outcome == RPC_ANSWERED;
        if (!has_block && parent >= slot)
            return chain_inconsistent(error, "slot %" PRId64 " has a block, but the node lacks it",
                                      parent);
        if (has_block && parent != slot)
            return chain_inconsistent(error, "the node's block in slot %" PRId64 " is on a fork",
                                      slot);
        if (has_block && !read_parent(call, &parent, error))
            return false;
    }
    return true;
}

// ---- Fetching

static bool fetch_slots(Fetcher *fetcher, RpcCall *calls, int64_t first, int64_t last,
                        Error *error) {
    DatasetKind kind = fetcher->scan->dataset->kind;
    bool needs_rewards = kind == DATASET_SOLANA_BLOCKS || kind == DATASET_SOLANA_REWARDS;
    const char *details = !needs_rewards                  ? "full"
                          : kind == DATASET_SOLANA_BLOCKS ? "signatures"
                                                          : "none";
    size_t count = (size_t)(last - first + 1);
    for (size_t i = 0; i < count; i++)
        ask_for_block(fetcher->rpc, &calls[i], first + (int64_t)i, details, needs_rewards);
    if (!rpc_run(fetcher->rpc, calls, count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (calls[i].outcome == RPC_UNSUPPORTED)
            return chain_check(fetcher->rpc, &calls[i], error);
    if (check_gaps(fetcher->rpc, calls, first, last, error))
        return true;
    rpc_distrust(fetcher->rpc);
    return false;
}

static bool fetch_final(Fetcher *fetcher, int64_t first, int64_t limit, BlockRows *span,
                        Error *error) {
    RowMaker *maker = fetcher->self;
    SolanaQuirks *quirks = fetcher->client->quirks;
    int64_t count = limit - first + 1;
    RpcCall *calls = rpc_new_calls(fetcher->rpc, (size_t)count, error);
    if (!calls || !fetch_slots(fetcher, calls, first, first + count - 1, error))
        return false;

    maker->dataset = fetcher->scan->dataset;
    maker->out = &span->rows;
    for (int64_t i = 0; i < count; i++) {
        SolanaBlock block = solana_block_read(calls[i].result);
        if (!solana_rows_add_slot(maker, first + i, &block, error))
            return false;
        solana_rows_warn_if_incomplete(fetcher->scan, first + i, &block, &quirks->has_warned);
    }
    span->link = (BlockLink){first + count - 1};
    return true;
}

static int64_t most_blocks(const DatasetScan *scan) {
    (void)scan;
    return MOST_SLOTS;
}

static void close_solana(Fetcher *fetcher) {
    row_maker_free(fetcher->self);
}

const ChainFamily solana_family = {
    .size = sizeof(RowMaker),
    .quirks_size = sizeof(SolanaQuirks),
    .ping = "getSlot",
    .ping_params = "[{" FINALIZED "}]",
    .usual_lag = USUAL_LAG,
    .find_head = find_head,
    .most_blocks = most_blocks,
    .fetch_final = fetch_final,
    .close = close_solana,
};
