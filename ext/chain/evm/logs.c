#include "ext/chain/evm/logs.h"

#include "ext/chain/evm/log_pushdown.h"
#include "ext/chain/evm/quirks.h"
#include "ext/chain/reply.h"

#include <inttypes.h>

enum {
    MOST_VALUES = 1000, // geth takes no more
    MOST_REQUESTS = 4,  // for one block
};

// ---- Requests

LogFilter evm_logs_plan(Fetcher *fetcher, LogFilter filter, size_t most_requests) {
    size_t most_values = evm_quirks(fetcher)->most_values;
    return log_filter_fit(filter, most_requests, most_values ? most_values : MOST_VALUES,
                          rpc_arena(fetcher->rpc));
}

bool evm_logs_shorten_lists(Fetcher *fetcher, LogFilter requests) {
    EvmQuirks *quirks = evm_quirks(fetcher);
    size_t longest = log_filter_longest_list(requests), shorter = (longest + 1) / 2;
    if (longest > 1 && (quirks->most_values == 0 || shorter < quirks->most_values))
        quirks->most_values = shorter;
    return longest > 1;
}

void evm_logs_ask(Rpc *rpc, RpcCall *call, const LogClause *clause, int64_t first, int64_t last,
                  const EvmBlock *block) {
    Buffer params = {0};
    if (block)
        buffer_format(&params, "[{\"blockHash\":%.*s", TEXT_ARGS(block->hash));
    else
        buffer_format(&params, "[{\"fromBlock\":\"0x%" PRIx64 "\",\"toBlock\":\"0x%" PRIx64 "\"",
                      first, last);
    log_clause_append(&params, clause);
    buffer_append_string(&params, "}]");
    *call = (RpcCall){"eth_getLogs",     buffer_move(&params, rpc_arena(rpc)), .may_split = true,
                      .is_tied = !block, .is_optional = block != NULL,         .takes_null = true};
}

// Some providers truncate a long answer without an error, at a round number.
bool evm_logs_look_capped(const Fetcher *fetcher, const RpcCall *call, size_t count) {
    const UrlQuirks *quirks = evm_url_quirks(fetcher, call);
    return count > 0 && !fetcher->scan->trusts_node &&
           (count == quirks->cap || count % 1000 == 0 ||
            (count % 100 == 0 && count >= quirks->longest));
}

// ---- Receipts

static bool take_receipts(Fetcher *fetcher, const EvmBlock *block, Text receipts, Logs *logs,
                          Error *error) {
    int64_t number = reply_number(block->number);
    Arena *arena = rpc_arena(fetcher->rpc);
    bool is_sound = evm_block_has_enough(fetcher, block, "receipt", reply_count(receipts));
    JsonCursor cursor = reply_elements(receipts);
    for (Text receipt; is_sound && json_next_element(&cursor, &receipt);) {
        Text own = reply_member(receipt, "logs");
        LogsFault fault = own.size ? logs_add_answer(logs, own, number, number, arena) : LOGS_SOUND;
        is_sound = (fault == LOGS_SOUND || fault == LOGS_REPEATED) &&
                   evm_block_owns(fetcher, block, reply_member(receipt, "blockHash"),
                                  reply_member(receipt, "transactionHash"));
    }
    if (arena->failed)
        return error_set_memory(error);
    return is_sound || evm_dispute(fetcher, "receipts", block, error);
}

bool evm_logs_add_receipts(Fetcher *fetcher, const EvmBlock *block, Logs *logs, Error *error) {
    Text receipts = {0};
    if (evm_fetch_receipts(fetcher, block, 1, &receipts, error))
        return take_receipts(fetcher, block, receipts, logs, error);
    return error_prefix(error, "the logs of block %" PRId64 " need its receipts",
                        reply_number(block->number));
}

static bool ask_about_block(Rpc *rpc, RpcCall *call, const LogClause *clause, int64_t number,
                            Error *error) {
    evm_logs_ask(rpc, call, clause, number, number, NULL);
    call->is_tied = false;
    call->is_optional = true;
    return chain_ask(rpc, call, 1, error);
}

// For a node that wants an address in every filter: asks for a log that the receipts have.
static bool add_all_by_receipts(Fetcher *fetcher, const EvmBlock *block, Logs *logs,
                                bool *is_denied, Error *error) {
    size_t before = logs->count;
    if (!evm_logs_add_receipts(fetcher, block, logs, error))
        return false;
    if (logs->count == before)
        return true;
    Text address = reply_text(logs->items[before].address);
    RpcCall call;
    if (!ask_about_block(fetcher->rpc, &call, &(LogClause){{[LOG_FIELD_ADDRESS] = {&address, 1}}},
                         reply_number(block->number), error))
        return false;
    *is_denied = call.outcome == RPC_ANSWERED && reply_count(call.result) == 0;
    return true;
}

// A bloom may promise a wanted log by chance, but a log of any kind only if it is that of another
// block, as on Avalanche.
bool evm_logs_add_all(Fetcher *fetcher, const EvmBlock *block, Logs *logs, bool *is_denied,
                      Error *error) {
    Rpc *rpc = fetcher->rpc;
    int64_t number = reply_number(block->number);
    RpcCall call;
    *is_denied = false;
    if (!ask_about_block(rpc, &call, &(LogClause){0}, number, error))
        return false;
    if (call.outcome >= RPC_UNSUPPORTED)
        return add_all_by_receipts(fetcher, block, logs, is_denied, error);
    Logs all = {0};
    LogsFault fault = logs_add_answer(&all, call.result, number, number, rpc_arena(rpc));
    bool is_believed = fault == LOGS_SOUND && all.count > 0 &&
                       !evm_logs_look_capped(fetcher, &call, all.count) &&
                       logs_fit_block(fetcher, all, block);
    size_t before = logs->count;
    if (is_believed)
        logs_add_answer(logs, call.result, number, number, rpc_arena(rpc));
    else if (!evm_logs_add_receipts(fetcher, block, logs, error))
        return false;
    *is_denied = all.count == 0 && logs->count > before;
    return !rpc_arena(rpc)->failed || error_set_memory(error);
}

// ---- Block by block

typedef struct {
    Fetcher *fetcher;
    LogFilter wanted, requests;
    bool is_by_number; // with the block's header in the same request, to show whose logs they are
} Inquiry;

static size_t calls_for_one(const Inquiry *inquiry) {
    return inquiry->is_by_number + inquiry->requests.count;
}

static void ask_block(const Inquiry *inquiry, const EvmBlock *block, RpcCall *calls) {
    Rpc *rpc = inquiry->fetcher->rpc;
    int64_t number = reply_number(block->number);
    for (size_t i = 0; i < calls_for_one(inquiry); i++)
        calls[i] = (RpcCall){.outcome = RPC_ANSWERED};
    if (!block->json.size)
        return;
    if (inquiry->is_by_number)
        evm_ask_block(rpc, calls++, number, false);
    for (size_t i = 0; i < inquiry->requests.count; i++)
        evm_logs_ask(rpc, &calls[i], &inquiry->requests.items[i], number, number,
                     inquiry->is_by_number ? NULL : block);
}

static bool check_header(Fetcher *fetcher, const RpcCall *call, const EvmBlock *block,
                         Error *error) {
    if (call->outcome >= RPC_TOO_MUCH) // along with the logs
        return true;
    return chain_check(fetcher->rpc, call, error) &&
           (text_equal_any_case(reply_member(call->result, "hash"), block->hash) ||
            chain_inconsistent(error, "block %" PRId64 " has been replaced",
                               reply_number(block->number)));
}

// Adds one answer's logs, or else sets `*needs_receipts`.
static bool take_answer(const Inquiry *inquiry, const RpcCall *call, const EvmBlock *block,
                        Logs *logs, bool *needs_receipts, Error *error) {
    Fetcher *fetcher = inquiry->fetcher;
    int64_t number = reply_number(block->number);
    if (call->outcome == RPC_TOO_MANY_KEYS && evm_logs_shorten_lists(fetcher, inquiry->requests))
        return chain_inconsistent(error, "the node takes fewer addresses or topics");
    *needs_receipts |= call->outcome >= RPC_TOO_MUCH;
    if (call->outcome >= RPC_TOO_MUCH)
        return true;
    if (!chain_check(fetcher->rpc, call, error)) {
        if (!inquiry->is_by_number)
            chain_count_dispute(fetcher, error);
        return false;
    }
    size_t before = logs->count;
    LogsFault fault = logs_add_answer(logs, call->result, number, number, rpc_arena(fetcher->rpc));
    if (fault == LOGS_SOUND && !logs_fit_block(fetcher, *logs, block))
        fault = LOGS_OF_TWO_FORKS;
    *needs_receipts |=
        fault != LOGS_SOUND || evm_logs_look_capped(fetcher, call, logs->count - before);
    if (fault == LOGS_SOUND)
        return true;
    logs->count = before;
    return chain_is_stubborn(fetcher) || logs_dispute(fetcher, fault, number, number, error);
}

static bool take_block(const Inquiry *inquiry, const RpcCall *calls, const EvmBlock *block,
                       Logs *logs, Error *error) {
    Fetcher *fetcher = inquiry->fetcher;
    if (inquiry->is_by_number && !check_header(fetcher, calls++, block, error))
        return false;
    bool needs_receipts = false, is_denied;
    for (size_t i = 0; i < inquiry->requests.count; i++)
        if (!take_answer(inquiry, &calls[i], block, logs, &needs_receipts, error))
            return false;
    // Those of the answers stay, as a chain may add logs of its own that no receipt has.
    if (needs_receipts)
        return evm_logs_add_receipts(fetcher, block, logs, error);
    return logs->count > 0 || fetcher->scan->trusts_node ||
           !log_filter_fits_bloom(inquiry->wanted, evm_block_bloom(block)) ||
           evm_logs_add_all(fetcher, block, logs, &is_denied, error);
}

static bool fetch_by_filter(Inquiry *inquiry, const EvmBlock *blocks, size_t count, Logs *logs,
                            Error *error) {
    Fetcher *fetcher = inquiry->fetcher;
    EvmQuirks *quirks = evm_quirks(fetcher);
    inquiry->requests = evm_logs_plan(fetcher, inquiry->wanted, MOST_REQUESTS);
    inquiry->is_by_number = quirks->ignores_block_hash || fetcher->disputes > 0;
    size_t each = calls_for_one(inquiry);
    RpcCall *calls = rpc_new_calls(fetcher->rpc, count * each, error);
    for (size_t i = 0; calls && i < count; i++)
        ask_block(inquiry, &blocks[i], &calls[i * each]);
    if (!calls || !chain_ask(fetcher->rpc, calls, count * each, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!blocks[i].json.size ||
            take_block(inquiry, &calls[i * each], &blocks[i], &logs[i], error))
            continue;
        // A node that has never heard of blockHash refuses it, or answers for its latest block.
        Text first;
        const RpcCall *call = &calls[i * each];
        if (!inquiry->is_by_number && (call->outcome == RPC_UNSUPPORTED ||
                                       (json_find_element(call->result, 0, &first) &&
                                        log_read(first).block > reply_number(blocks[i].number))))
            quirks->ignores_block_hash = true;
        return false;
    }
    return true;
}

static bool fetch_by_receipts(Fetcher *fetcher, const EvmBlock *blocks, size_t count, Logs *logs,
                              Error *error) {
    Text *receipts = arena_array(rpc_arena(fetcher->rpc), Text, count);
    bool ok = (receipts || error_set_memory(error)) &&
              evm_fetch_receipts(fetcher, blocks, count, receipts, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = take_receipts(fetcher, &blocks[i], receipts[i], &logs[i], error);
    return ok;
}

bool evm_logs_fetch_blocks(Fetcher *fetcher, const EvmBlock *blocks, size_t count, Logs *logs,
                           Error *error) {
    Arena *arena = rpc_arena(fetcher->rpc);
    Inquiry inquiry = {fetcher, log_pushdown(fetcher->scan, BLOCK_NEVER, arena)};
    int64_t first = -1;
    for (size_t i = 0; i < count && first < 0; i++)
        first = reply_number(blocks[i].number);
    if (!(first < evm_quirks(fetcher)->doubted_before
              ? fetch_by_receipts(fetcher, blocks, count, logs, error)
              : fetch_by_filter(&inquiry, blocks, count, logs, error)))
        return false;
    for (size_t i = 0; i < count; i++) {
        logs_keep_matching(&logs[i], inquiry.wanted);
        logs_merge(&logs[i]);
        for (size_t k = 0; k < logs[i].count; k++)
            logs[i].items[k].timestamp = blocks[i].timestamp;
    }
    return !arena->failed || error_set_memory(error);
}
