// The EVM datasets from a node. Blocks are fetched first, and then whatever else the dataset needs
// of each; only logs that are final can be had by the range.
#include "pipeline/sources/dataset/evm_logs.h"
#include "pipeline/sources/dataset/log_filter.h"
#include "pipeline/sources/dataset/reply.h"

#include <inttypes.h>

enum { MAX_BLOCKS_AT_ONCE = 200 };

typedef struct {
    RowMaker maker;
    LogHabits habits;
    int64_t blocks_at_once; // less one
    bool lacks_block_receipts, lacks_trace_block;
} Evm;

// Blocks that follow each other, and for each the JSON of its logs, receipts or traces.
typedef struct {
    size_t count;
    EvmBlock blocks[MAX_BLOCKS_AT_ONCE];
    BlockLink links[MAX_BLOCKS_AT_ONCE];
    Text details[MAX_BLOCKS_AT_ONCE];
} Stretch;

static bool find_block(Fetcher *fetcher, int64_t number, BlockLink *link, Error *error) {
    RpcCall call;
    evm_ask_block(fetcher->rpc, &call, number, false);
    return chain_ask(fetcher->rpc, &call, 1, error) &&
           evm_take_block(fetcher->rpc, &call, number, &(EvmBlock){0}, link, error);
}

static bool find_head(Fetcher *fetcher, BlockLink *head, Error *error) {
    return find_block(fetcher, BLOCK_LATEST, head, error);
}

static bool fetch_blocks(Fetcher *fetcher, int64_t first, Stretch *stretch, Error *error) {
    Rpc *rpc = fetcher->rpc;
    RpcCall *calls = rpc_new_calls(rpc, stretch->count, error);
    for (size_t i = 0; calls && i < stretch->count; i++)
        evm_ask_block(rpc, &calls[i], first + (int64_t)i,
                      fetcher->source->dataset->kind == DATASET_TRANSACTIONS);
    if (!calls || !chain_ask(rpc, calls, stretch->count, error))
        return false;
    for (size_t i = 0; i < stretch->count; i++) {
        BlockLink *link = &stretch->links[i];
        if (!evm_take_block(rpc, &calls[i], first + (int64_t)i, &stretch->blocks[i], link, error))
            return false;
        if (i && !block_hash_equal(&link[-1].hash, &link->parent))
            return chain_doubt(error, "block %" PRId64 " does not follow the one before it",
                               link->number);
    }
    return true;
}

// ---- Details

typedef struct {
    const char *name;
    const char *more_params;
    bool is_by_hash;
    bool skips_empty; // a block without transactions is not asked about
    bool is_tree;
} Method;

static const Method block_receipts = {"eth_getBlockReceipts", "", .skips_empty = true};
static const Method trace_block = {"trace_block", ""};
static const Method call_tracer = {"debug_traceBlockByHash", ",{\"tracer\":\"callTracer\"}",
                                   .is_by_hash = true, .skips_empty = true, .is_tree = true};

// If the node has no such method, this only sets `*is_lacking`; unless that is NULL.
static bool fetch_details(Rpc *rpc, const Method *method, Stretch *stretch, bool *is_lacking,
                          Error *error) {
    RpcCall *calls = rpc_new_calls(rpc, stretch->count, error);
    for (size_t i = 0; calls && i < stretch->count; i++) {
        const EvmBlock *block = &stretch->blocks[i];
        if ((method->skips_empty || stretch->links[i].number == 0) &&
            !reply_count(block->transactions))
            calls[i] = (RpcCall){.outcome = RPC_ANSWERED, .result = TEXT("[]")};
        else
            rpc_prepare(rpc, &calls[i], method->name, "[%.*s%s]",
                        TEXT_ARGS(method->is_by_hash ? block->hash : block->number),
                        method->more_params);
        calls[i].is_tree = method->is_tree;
    }
    if (!calls || !chain_ask(rpc, calls, stretch->count, error))
        return false;
    for (size_t i = 0; i < stretch->count; i++) {
        if (is_lacking && calls[i].outcome == RPC_UNSUPPORTED)
            return *is_lacking = true;
        if (!chain_check(rpc, &calls[i], error))
            return false;
        stretch->details[i] = calls[i].result;
    }
    return true;
}

static bool reads_receipts(const DatasetSource *source) {
    for (size_t i = 0; i < source->dataset->count; i++)
        if (source->demands[i].is_read && column_is_of_receipt(&source->dataset->columns[i]))
            return true;
    return false;
}

static bool fetch_receipts(Fetcher *fetcher, Stretch *stretch, Error *error) {
    bool *is_lacking = &((Evm *)fetcher->self)->lacks_block_receipts;
    bool ok =
        *is_lacking || fetch_details(fetcher->rpc, &block_receipts, stretch, is_lacking, error);
    for (size_t i = 0; ok && *is_lacking && i < stretch->count; i++)
        ok = evm_fetch_each_receipt(fetcher->rpc, &stretch->blocks[i], &stretch->details[i], error);
    return ok;
}

static bool fetch_traces(Fetcher *fetcher, Stretch *stretch, Error *error) {
    bool *is_lacking = &((Evm *)fetcher->self)->lacks_trace_block;
    if (!*is_lacking && !fetch_details(fetcher->rpc, &trace_block, stretch, is_lacking, error))
        return false;
    return !*is_lacking || fetch_details(fetcher->rpc, &call_tracer, stretch, NULL, error) ||
           error_hint(error, "traces need a node that has trace_block or debug_traceBlockByHash");
}

static bool fetch_stretch(Fetcher *fetcher, int64_t first, int64_t limit, Stretch *stretch,
                          Error *error) {
    const DatasetSource *source = fetcher->source;
    Evm *evm = fetcher->self;
    int64_t count = 1 + (limit - first < evm->blocks_at_once ? limit - first : evm->blocks_at_once);
    stretch->count = (size_t)count;
    bool ok = fetch_blocks(fetcher, first, stretch, error);
    if (ok && dataset_is_from_logs(source->dataset))
        ok = evm_logs_fetch_blocks(fetcher, &evm->habits, stretch->blocks, stretch->count,
                                   stretch->details, error);
    else if (ok && source->dataset->kind == DATASET_TRACES)
        ok = fetch_traces(fetcher, stretch, error);
    else if (ok && reads_receipts(source))
        ok = fetch_receipts(fetcher, stretch, error);
    if (ok)
        evm->blocks_at_once =
            chain_next_count(count, rpc_received(fetcher->rpc), MAX_BLOCKS_AT_ONCE) - 1;
    return ok;
}

// ---- Rows

static bool is_in_block(Text json, const EvmBlock *block) {
    return text_equal_any_case(reply_member(json, "blockHash"), block->hash);
}

static bool doubt_details(const char *what, const EvmBlock *block, Error *error) {
    return chain_doubt(error, "the node's %s do not match its block %" PRId64, what,
                       reply_number(block->number));
}

// `receipts` is empty if they are not needed.
static bool add_transactions(RowMaker *maker, const EvmBlock *block, Text receipts, Error *error) {
    JsonCursor cursor = reply_elements(block->transactions), rest = reply_elements(receipts);
    for (Text transaction; json_next_element(&cursor, &transaction);) {
        Text hash = reply_member(transaction, "hash"), receipt = TEXT("");
        if (!hash.size)
            return doubt_details("transactions", block, error);
        if (receipts.size && !(json_next_element(&rest, &receipt) && is_in_block(receipt, block) &&
                               text_equal_any_case(reply_member(receipt, "transactionHash"), hash)))
            return doubt_details("receipts", block, error);
        if (!evm_rows_add_transaction(maker, block, transaction, receipt, error))
            return false;
    }
    return true;
}

// Every transaction has a trace at the top level, but for those that a chain adds by itself.
static bool add_traces(Evm *evm, const EvmBlock *block, Text traces, Error *error) {
    size_t count = reply_count(block->transactions);
    if (evm->lacks_trace_block)
        return reply_count(traces) == count
                   ? evm_rows_add_call_frames(&evm->maker, block, traces, error)
                   : doubt_details("traces", block, error);
    Text first;
    if (json_find_element(traces, 0, &first) ? !is_in_block(first, block) : count > 0)
        return doubt_details("traces", block, error);
    return evm_rows_add_traces(&evm->maker, block, traces, error);
}

static RowMaker *maker_for(Fetcher *fetcher, RowBuffer *out) {
    RowMaker *maker = &((Evm *)fetcher->self)->maker;
    maker->dataset = fetcher->source->dataset;
    maker->out = out;
    return maker;
}

static bool add_rows(Fetcher *fetcher, const Stretch *stretch, size_t index, Block *out,
                     Error *error) {
    RowMaker *maker = maker_for(fetcher, &out->rows);
    const EvmBlock *block = &stretch->blocks[index];
    Text details = stretch->details[index];
    out->link = stretch->links[index];
    switch (maker->dataset->kind) {
    case DATASET_BLOCKS:
        return evm_rows_add_block(maker, block, error);
    case DATASET_TRANSACTIONS:
        return add_transactions(maker, block, details, error);
    case DATASET_TRACES:
        return add_traces(fetcher->self, block, details, error);
    default:
        return evm_logs_add(fetcher, maker, block, details, error);
    }
}

static bool fetch_final(Fetcher *fetcher, int64_t first, int64_t limit, Block *span, Error *error) {
    if (dataset_is_from_logs(fetcher->source->dataset))
        return evm_logs_fetch_range(fetcher, &((Evm *)fetcher->self)->habits, first, limit,
                                    maker_for(fetcher, &span->rows), &span->link, error);
    Stretch stretch = {0};
    bool ok = fetch_stretch(fetcher, first, limit, &stretch, error);
    for (size_t i = 0; ok && i < stretch.count; i++)
        ok = add_rows(fetcher, &stretch, i, span, error);
    return ok;
}

static bool fetch_recent(Fetcher *fetcher, int64_t first, Block *blocks, size_t *count,
                         Error *error) {
    Stretch stretch = {0};
    bool ok = fetch_stretch(fetcher, first, first + (int64_t)*count - 1, &stretch, error);
    for (size_t i = 0; ok && i < stretch.count; i++)
        ok = add_rows(fetcher, &stretch, i, &blocks[i], error);
    *count = stretch.count;
    return ok;
}

static void close_evm(Fetcher *fetcher) {
    row_maker_free(&((Evm *)fetcher->self)->maker);
}

static void explain(const DatasetSource *source, Buffer *out) {
    if (!dataset_is_from_logs(source->dataset))
        return;
    buffer_append_string(out, "eth_getLogs {\"fromBlock\":…,\"toBlock\":…");
    log_filter_append(source, out);
    buffer_append_string(out, "}\n");
}

const Chain evm_chain = {
    .size = sizeof(Evm),
    .find_head = find_head,
    .fetch_final = fetch_final,
    .find_block = find_block,
    .fetch_recent = fetch_recent,
    .close = close_evm,
    .explain = explain,
};
