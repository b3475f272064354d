#include "ext/chain/evm/block.h"

#include "ext/chain/evm/quirks.h"
#include "ext/chain/reply.h"
#include "ext/codec/hex.h"

#include <inttypes.h>

// Far above any chain's height, and low enough to reckon with.
#define MAX_NUMBER (INT64_C(1) << 48)

enum {
    BLOOM_DIGITS = 512,
    LONGEST_GAP = 4096, // of heights without a block
};

EvmBlock evm_block_read(Text json) {
    return (EvmBlock){json,
                      reply_member(json, "number"),
                      reply_member(json, "hash"),
                      reply_member(json, "parentHash"),
                      reply_member(json, "timestamp"),
                      reply_member(json, "transactions")};
}

// Some chains fill their blooms with 0 or with 1.
Text evm_block_bloom(const EvmBlock *block) {
    Text bloom = hex_strip_prefix(reply_text(reply_member(block->json, "logsBloom")));
    bool is_telling = bloom.size == BLOOM_DIGITS &&
                      memcmp(bloom.data, bloom.data + 1, bloom.size - 1) != 0 &&
                      reply_count(block->transactions) > 0;
    return is_telling ? bloom : TEXT("");
}

void evm_ask_block(Rpc *rpc, RpcCall *call, int64_t number, bool with_transactions) {
    const char *method = "eth_getBlockByNumber", *full = with_transactions ? "true" : "false";
    if (number == BLOCK_LATEST)
        rpc_prepare(rpc, call, method, "[\"latest\",%s]", full);
    else
        rpc_prepare(rpc, call, method, "[\"0x%" PRIx64 "\",%s]", number, full);
}

static bool read_answer(const Rpc *rpc, const RpcCall *call, int64_t number, EvmBlock *block,
                        BlockLink *link, Error *error) {
    if (!chain_check(rpc, call, error))
        return false;
    *block = evm_block_read(call->result);
    BlockLink found = {reply_number(block->number), block_hash_of(block->hash),
                       block_hash_of(block->parent)};
    if (found.number < 0 || found.number > MAX_NUMBER || !found.hash.string[0] ||
        !found.parent.string[0] || (number != BLOCK_LATEST && found.number != number))
        return chain_inconsistent(error, "%s %.*s did not give that block", call->method,
                                  TEXT_ARGS(call->params));
    *link = found;
    return true;
}

// ---- Heights without a block

// The nearest block before `number`, or after it. `is_there` stays false if there is none within
// `reach` heights.
static bool find_neighbour(Rpc *rpc, int64_t number, int step, int reach, BlockLink *link,
                           bool *is_there, Error *error) {
    *is_there = false;
    for (int64_t at = number + step; at >= 0 && reach-- > 0 && !*is_there; at += step) {
        RpcCall call;
        evm_ask_block(rpc, &call, at, false);
        if (!rpc_run(rpc, &call, 1, error))
            return false;
        *is_there = call.outcome != RPC_SKIPPED && call.outcome != RPC_MISSING;
        if (*is_there && !read_answer(rpc, &call, at, &(EvmBlock){0}, link, error))
            return false;
    }
    return true;
}

// A node need not say that a height has no block. If it keeps giving none, a later block may show
// it, by naming an earlier one as its parent.
static bool bridge(Fetcher *fetcher, const RpcCall *call, int64_t number, BlockLink *link,
                   Error *error) {
    enum { LONGEST_SILENT_GAP = 16 };
    bool is_said = call->outcome == RPC_SKIPPED, has_later = false, has_earlier = false;
    BlockLink earlier = {0}, later = {0};
    if (!is_said &&
        !find_neighbour(fetcher->rpc, number, 1, LONGEST_SILENT_GAP, &later, &has_later, error))
        return false;
    if ((is_said || has_later) &&
        !find_neighbour(fetcher->rpc, number, -1, is_said ? LONGEST_GAP : LONGEST_SILENT_GAP,
                        &earlier, &has_earlier, error))
        return false;
    *link = (BlockLink){number, earlier.hash, earlier.hash};
    return (has_earlier && (is_said || block_hash_equal(&later.parent, &earlier.hash))) ||
           chain_check(fetcher->rpc, call, error);
}

bool evm_take_block(Fetcher *fetcher, const RpcCall *call, int64_t number, EvmBlock *block,
                    BlockLink *link, Error *error) {
    *block = evm_block_read(TEXT(""));
    bool may_be_gap =
        call->outcome == RPC_SKIPPED || (call->outcome == RPC_MISSING && fetcher->failures > 1);
    return may_be_gap && number != BLOCK_LATEST
               ? bridge(fetcher, call, number, link, error)
               : read_answer(fetcher->rpc, call, number, block, link, error);
}

// ---- What belongs to a block

// A block lists either its transactions or their hashes.
static Text hash_of(Text transaction) {
    return json_kind(transaction) == JSON_KIND_STRING ? transaction
                                                      : reply_member(transaction, "hash");
}

static bool has_transaction(const EvmBlock *block, Text hash) {
    JsonCursor cursor = reply_elements(block->transactions);
    for (Text transaction; json_next_element(&cursor, &transaction);)
        if (text_equal_any_case(hash_of(transaction), hash))
            return true;
    return false;
}

bool evm_block_owns(Fetcher *fetcher, const EvmBlock *block, Text hash, Text transaction) {
    EvmQuirks *quirks = evm_quirks(fetcher);
    if (text_equal_any_case(hash, block->hash) || fetcher->scan->trusts_node)
        return true;
    if (!(quirks->has_own_hashes || chain_is_stubborn(fetcher)) ||
        !has_transaction(block, transaction))
        return false;
    quirks->has_own_hashes = true;
    return true;
}

bool evm_dispute(Fetcher *fetcher, const char *what, const EvmBlock *block, Error *error) {
    return chain_dispute(fetcher, error, "the node's %s do not match its block %" PRId64, what,
                         reply_number(block->number));
}

// ---- Receipts

// A node that has pruned them never will have them, so waiting must come to an end.
static bool check_receipts(Fetcher *fetcher, const RpcCall *call, Error *error) {
    if (chain_check(fetcher->rpc, call, error))
        return true;
    if (call->outcome == RPC_MISSING)
        chain_count_dispute(fetcher, error);
    return false;
}

// What eth_getBlockReceipts would have given.
static bool fetch_each_receipt(Fetcher *fetcher, const EvmBlock *block, Text *receipts,
                               Error *error) {
    Rpc *rpc = fetcher->rpc;
    size_t count = 0;
    RpcCall *calls = rpc_new_calls(rpc, reply_count(block->transactions), error);
    JsonCursor cursor = reply_elements(block->transactions);
    for (Text transaction; calls && json_next_element(&cursor, &transaction);)
        rpc_prepare(rpc, &calls[count++], "eth_getTransactionReceipt", "[%.*s]",
                    TEXT_ARGS(hash_of(transaction)));
    if (!calls || !chain_ask(rpc, calls, count, error))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!check_receipts(fetcher, &calls[i], error))
            return false;
    Buffer list = {0};
    buffer_append_byte(&list, '[');
    for (size_t i = 0; i < count; i++) {
        json_append_comma(&list);
        buffer_append(&list, calls[i].result);
    }
    buffer_append_byte(&list, ']');
    return rpc_keep(rpc, &list, receipts, error);
}

bool evm_fetch_receipts(Fetcher *fetcher, const EvmBlock *blocks, size_t count, Text *receipts,
                        Error *error) {
    Rpc *rpc = fetcher->rpc;
    EvmQuirks *quirks = evm_quirks(fetcher);
    RpcCall *calls = rpc_new_calls(rpc, count, error);
    for (size_t i = 0; calls && i < count; i++) {
        if (receipts[i].size || reply_count(blocks[i].transactions) == 0)
            calls[i] = (RpcCall){.outcome = RPC_ANSWERED,
                                 .result = receipts[i].size ? receipts[i] : TEXT("[]")};
        else if (quirks->lacks_block_receipts)
            calls[i] = (RpcCall){.outcome = RPC_UNSUPPORTED};
        else
            rpc_prepare(rpc, &calls[i], "eth_getBlockReceipts", "[%.*s]",
                        TEXT_ARGS(blocks[i].number));
    }
    bool ok = calls && chain_ask(rpc, calls, count, error);
    for (size_t i = 0; ok && i < count; i++) {
        receipts[i] = calls[i].result;
        if (calls[i].outcome == RPC_UNSUPPORTED)
            quirks->lacks_block_receipts = true;
        ok = calls[i].outcome == RPC_UNSUPPORTED
                 ? fetch_each_receipt(fetcher, &blocks[i], &receipts[i], error)
                 : check_receipts(fetcher, &calls[i], error);
    }
    return ok;
}

bool evm_block_has_enough(Fetcher *fetcher, const EvmBlock *block, const char *what, size_t count) {
    enum { PATIENT_DISPUTES = 8 }; // which take about ten seconds
    size_t wanted = reply_count(block->transactions);
    if (count >= wanted || fetcher->scan->trusts_node)
        return true;
    bool may_be_late = count == 0 && fetcher->is_near_head;
    if (count + 1 < wanted ||
        fetcher->disputes < (may_be_late ? PATIENT_DISPUTES : CHAIN_STUBBORN_DISPUTES))
        return false;
    if (!atomic_exchange(&evm_quirks(fetcher)->has_warned_of_omission, true))
        dataset_scan_warn(fetcher->scan,
                          "block %" PRId64
                          " has a transaction without a %s, which is taken for one that the chain "
                          "adds by itself; so are any later ones",
                          reply_number(block->number), what);
    return true;
}
