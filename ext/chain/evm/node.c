// The EVM datasets from a node. Blocks are fetched first, and then whatever else the dataset needs
// of each; only logs that are final can be had by the range.
#include "ext/chain/cache.h"
#include "ext/chain/evm/log_pushdown.h"
#include "ext/chain/evm/logs.h"
#include "ext/chain/evm/quirks.h"
#include "ext/chain/evm/traces.h"
#include "ext/chain/reply.h"

#include <assert.h>
#include <inttypes.h>

enum {
    MAX_BLOCKS_AT_ONCE = 200,
    MAX_DOUBTED_AT_ONCE = 16, // each needs all its receipts
    USUAL_LAG = 3,
};

typedef struct {
    RowMaker maker;
    int64_t more_recent; // blocks to fetch along with the next one
} Evm;

// One kind of JSON for each block of a run.
typedef struct {
    CacheKind kind;
    Text json[MAX_BLOCKS_AT_ONCE];
    bool is_cached[MAX_BLOCKS_AT_ONCE];
    int64_t first;
} RunPart;

// Blocks that follow each other.
typedef struct {
    int64_t first;
    size_t count;
    bool is_final;
    EvmBlock blocks[MAX_BLOCKS_AT_ONCE];
    BlockLink links[MAX_BLOCKS_AT_ONCE];
    RunPart headers, details; // the latter are receipts or traces
    Logs logs[MAX_BLOCKS_AT_ONCE];
} BlockRun;

static bool find_block(Fetcher *fetcher, int64_t number, BlockLink *link, Error *error) {
    RpcCall call;
    evm_ask_block(fetcher->rpc, &call, number, false);
    return chain_ask(fetcher->rpc, &call, 1, error) &&
           evm_take_block(fetcher, &call, number, &(EvmBlock){0}, link, error);
}

static bool find_head(Fetcher *fetcher, BlockLink *head, Error *error) {
    return find_block(fetcher, BLOCK_LATEST, head, error);
}

// ---- The cache

static void take_cached(void *context, int64_t block, Text json) {
    RunPart *part = context;
    part->json[block - part->first] = json;
    part->is_cached[block - part->first] = true;
}

static bool recall(Fetcher *fetcher, const BlockRun *run, CacheKind kind, RunPart *part,
                   Error *error) {
    *part = (RunPart){kind, .first = run->first};
    return !run->is_final ||
           cache_visit(fetcher, kind, run->first, run->first + (int64_t)run->count - 1, take_cached,
                       part, error);
}

static void remember(Fetcher *fetcher, const BlockRun *run, const RunPart *part) {
    int64_t last = run->first + (int64_t)run->count - 1;
    Buffer records = {0};
    for (size_t i = 0; i < run->count && cache_takes(fetcher, last); i++)
        if (part->json[i].size && !part->is_cached[i])
            cache_append_record(&records, run->first + (int64_t)i, part->json[i]);
    if (records.size > 0)
        cache_write(fetcher, part->kind, run->first, last, TEXT(""), &records);
    buffer_free(&records);
}

// ---- Fetching

static bool fetch_blocks(Fetcher *fetcher, BlockRun *run, Error *error) {
    Rpc *rpc = fetcher->rpc;
    bool is_full = fetcher->scan->dataset->kind == DATASET_TRANSACTIONS;
    RpcCall *calls = rpc_new_calls(rpc, run->count, error);
    if (!calls ||
        !recall(fetcher, run, is_full ? CACHE_FULL_BLOCKS : CACHE_HEADERS, &run->headers, error))
        return false;
    for (size_t i = 0; i < run->count; i++) {
        evm_ask_block(rpc, &calls[i], run->first + (int64_t)i, is_full);
        calls[i].result = run->headers.json[i];
        calls[i].outcome = run->headers.is_cached[i] ? RPC_ANSWERED : RPC_PENDING;
    }
    if (!chain_ask(rpc, calls, run->count, error))
        return false;
    for (size_t i = 0; i < run->count; i++) {
        BlockLink *link = &run->links[i];
        if (!evm_take_block(fetcher, &calls[i], run->first + (int64_t)i, &run->blocks[i], link,
                            error))
            return false;
        run->headers.json[i] = run->blocks[i].json;
        if (i && !block_hash_equal(&link[-1].hash, &link->parent) && !fetcher->scan->trusts_node)
            return chain_dispute(fetcher, error,
                                 "block %" PRId64 " does not follow the one before it",
                                 link->number);
    }
    return true;
}

static void ask_for_traces(Rpc *rpc, RpcCall *call, const BlockRun *run, size_t index) {
    const EvmBlock *block = &run->blocks[index];
    bool is_frames = run->details.kind == CACHE_CALL_FRAMES;
    // Only trace_block shows rewards, which a block has even without transactions.
    bool may_have_any = reply_count(block->transactions) > 0 ||
                        (!is_frames && block->json.size && run->links[index].number > 0);
    if (run->details.is_cached[index] || !may_have_any)
        *call = (RpcCall){.outcome = RPC_ANSWERED,
                          .result = may_have_any ? run->details.json[index] : TEXT("[]")};
    else if (is_frames)
        rpc_prepare(rpc, call, "debug_traceBlockByHash", "[%.*s,{\"tracer\":\"callTracer\"}]",
                    TEXT_ARGS(block->hash));
    else
        rpc_prepare(rpc, call, "trace_block", "[%.*s]", TEXT_ARGS(block->number));
    call->is_tree = is_frames;
}

static bool fetch_traces(Fetcher *fetcher, BlockRun *run, Error *error) {
    Rpc *rpc = fetcher->rpc;
    EvmQuirks *quirks = evm_quirks(fetcher);
    bool is_frames = quirks->lacks_trace_block;
    RpcCall *calls = rpc_new_calls(rpc, run->count, error);
    if (!calls ||
        !recall(fetcher, run, is_frames ? CACHE_CALL_FRAMES : CACHE_TRACES, &run->details, error))
        return false;
    for (size_t i = 0; i < run->count; i++)
        ask_for_traces(rpc, &calls[i], run, i);
    if (!chain_ask(rpc, calls, run->count, error))
        return false;
    for (size_t i = 0; i < run->count; i++) {
        if (calls[i].outcome == RPC_UNSUPPORTED && !is_frames) {
            quirks->lacks_trace_block = true;
            return fetch_traces(fetcher, run, error);
        }
        if (!chain_check(rpc, &calls[i], error))
            return error_hint(error,
                              "traces need a node that has trace_block or debug_traceBlockByHash");
        run->details.json[i] = calls[i].result;
    }
    return true;
}

static bool reads_receipts(const DatasetScan *scan) {
    for (size_t i = 0; i < scan->dataset->count; i++)
        if (scan->demands[i].is_read && dataset_column_is_of_receipt(&scan->dataset->columns[i]))
            return true;
    return false;
}

// It is too large for a thread's stack.
static BlockRun *fetch_run(Fetcher *fetcher, int64_t first, int64_t last, bool is_final,
                           Error *error) {
    const DatasetScan *scan = fetcher->scan;
    assert(first <= last && last - first < MAX_BLOCKS_AT_ONCE);
    BlockRun *run = arena_new(rpc_arena(fetcher->rpc), BlockRun);
    if (!run) {
        error_format_memory(error);
        return NULL;
    }
    run->first = first;
    run->count = (size_t)(last - first + 1);
    run->is_final = is_final;
    fetcher->is_near_head = !is_final;
    bool ok = fetch_blocks(fetcher, run, error);
    if (ok && dataset_is_from_logs(scan->dataset))
        ok = evm_logs_fetch_blocks(fetcher, run->blocks, run->count, run->logs, error);
    else if (ok && scan->dataset->kind == DATASET_TRACES)
        ok = fetch_traces(fetcher, run, error);
    else if (ok && reads_receipts(scan))
        ok = recall(fetcher, run, CACHE_RECEIPTS, &run->details, error) &&
             evm_fetch_receipts(fetcher, run->blocks, run->count, run->details.json, error);
    return ok ? run : NULL;
}

// ---- Rows

static bool is_in_block(Fetcher *fetcher, Text json, const EvmBlock *block) {
    return evm_block_owns(fetcher, block, reply_member(json, "blockHash"),
                          reply_member(json, "transactionHash"));
}

// `receipts` is empty if they are not needed.
static bool add_transactions(Fetcher *fetcher, RowMaker *maker, const EvmBlock *block,
                             Text receipts, Error *error) {
    if (receipts.size && !evm_block_has_enough(fetcher, block, "receipt", reply_count(receipts)))
        return evm_dispute(fetcher, "receipts", block, error);
    JsonCursor cursor = reply_elements(block->transactions), rest = reply_elements(receipts);
    for (Text transaction; json_next_element(&cursor, &transaction);) {
        Text hash = reply_member(transaction, "hash"), receipt;
        if (!hash.size)
            return evm_dispute(fetcher, "transactions", block, error);
        if (!json_next_element(&rest, &receipt))
            receipt = TEXT("");
        else if (!text_equal_any_case(reply_member(receipt, "transactionHash"), hash) ||
                 !is_in_block(fetcher, receipt, block))
            return evm_dispute(fetcher, "receipts", block, error);
        if (!evm_rows_add_transaction(maker, block, transaction, receipt, error))
            return false;
    }
    return true;
}

// Every transaction has a trace at the top level. A chain that adds one by itself, with a trace too
// few or too many, does so all the time, and is then believed at once.
static bool are_all_traced(Fetcher *fetcher, const EvmBlock *block, size_t traced) {
    EvmQuirks *quirks = evm_quirks(fetcher);
    size_t count = reply_count(block->transactions);
    if (traced == count || fetcher->scan->trusts_node)
        return true;
    bool is_usual = quirks->omits_traces && (traced > 0 || !fetcher->is_near_head);
    bool is_excused = traced > count
                          ? traced == count + 1 && (is_usual || chain_is_stubborn(fetcher))
                          : (is_usual && traced + 1 == count) ||
                                evm_block_has_enough(fetcher, block, "trace", traced);
    if (is_excused)
        quirks->omits_traces = true;
    return is_excused;
}

// Among what trace_block gave. A reward has no transaction.
static size_t count_top_traces(Text traces) {
    size_t count = 0;
    JsonCursor cursor = reply_elements(traces);
    for (Text trace; json_next_element(&cursor, &trace);)
        count += reply_count(reply_member(trace, "traceAddress")) == 0 &&
                 reply_member(trace, "transactionHash").size > 0;
    return count;
}

static bool add_traces(Fetcher *fetcher, RowMaker *maker, const EvmBlock *block, Text traces,
                       CacheKind kind, Error *error) {
    if (kind == CACHE_CALL_FRAMES)
        return are_all_traced(fetcher, block, reply_count(traces))
                   ? evm_traces_add_call_frames(maker, block, traces, error)
                   : evm_dispute(fetcher, "traces", block, error);
    Text first;
    size_t traced = count_top_traces(traces), count = reply_count(block->transactions);
    if ((json_find_element(traces, 0, &first) && !is_in_block(fetcher, first, block)) ||
        (traced < count && !are_all_traced(fetcher, block, traced)))
        return evm_dispute(fetcher, "traces", block, error);
    return evm_traces_add(maker, block, traces, error);
}

static RowMaker *maker_for(Fetcher *fetcher, RowBuffer *out) {
    RowMaker *maker = &((Evm *)fetcher->self)->maker;
    maker->dataset = fetcher->scan->dataset;
    maker->demands = fetcher->scan->demands;
    maker->out = out;
    return maker;
}

static bool add_rows(Fetcher *fetcher, const BlockRun *run, size_t index, BlockRows *out,
                     Error *error) {
    RowMaker *maker = maker_for(fetcher, &out->rows);
    const EvmBlock *block = &run->blocks[index];
    Text details = run->details.json[index];
    out->link = run->links[index];
    if (!block->json.size)
        return true;
    switch (maker->dataset->kind) {
    case DATASET_BLOCKS:
        return evm_rows_add_block(maker, block, error);
    case DATASET_TRANSACTIONS:
        return add_transactions(fetcher, maker, block, details, error);
    case DATASET_TRACES:
        return add_traces(fetcher, maker, block, details, run->details.kind, error);
    default:
        return logs_add_rows(maker, run->logs[index], error);
    }
}

// ---- The family

// Whether eth_getLogs has failed these blocks so often that it is not asked about them any more.
static bool are_doubted(Fetcher *fetcher, int64_t first, int64_t last) {
    EvmQuirks *quirks = evm_quirks(fetcher);
    // The first attempt of a stubborn node may yet show that it has hashes of its own.
    if (fetcher->disputes > CHAIN_STUBBORN_DISPUTES && last >= quirks->doubted_before &&
        atomic_exchange(&quirks->doubted_before, last + 1) == 0)
        dataset_scan_warn(fetcher->scan,
                          "eth_getLogs keeps disagreeing with the node's blocks up to %" PRId64
                          ", so their logs are taken from their receipts, which is slow",
                          last);
    return first < quirks->doubted_before;
}

static bool fetch_final(Fetcher *fetcher, int64_t first, int64_t limit, BlockRows *span,
                        Error *error) {
    bool is_logs = dataset_is_from_logs(fetcher->scan->dataset);
    if (is_logs && !are_doubted(fetcher, first, limit))
        return evm_logs_fetch_range(fetcher, first, limit, maker_for(fetcher, &span->rows),
                                    &span->link, error);
    if (is_logs && limit - first >= MAX_DOUBTED_AT_ONCE)
        limit = first + MAX_DOUBTED_AT_ONCE - 1;
    BlockRun *run = fetch_run(fetcher, first, limit, true, error);
    bool ok = run;
    for (size_t i = 0; ok && i < run->count; i++)
        ok = add_rows(fetcher, run, i, span, error);
    if (ok) {
        remember(fetcher, run, &run->headers);
        remember(fetcher, run, &run->details);
    }
    return ok;
}

static bool fetch_recent(Fetcher *fetcher, int64_t first, BlockRows *blocks, size_t *count,
                         Error *error) {
    Evm *evm = fetcher->self;
    int64_t more = (int64_t)*count - 1 < evm->more_recent ? (int64_t)*count - 1 : evm->more_recent;
    BlockRun *run = fetch_run(fetcher, first, first + more, false, error);
    bool ok = run;
    for (size_t i = 0; ok && i < run->count; i++)
        ok = add_rows(fetcher, run, i, &blocks[i], error);
    *count = (size_t)more + 1;
    if (ok)
        evm->more_recent = chain_fitting_count(more + 1, rpc_received(fetcher->rpc)) - 1;
    return ok;
}

static int64_t most_blocks(const DatasetScan *scan) {
    return dataset_is_from_logs(scan->dataset) ? scan->max_block_range : MAX_BLOCKS_AT_ONCE;
}

static void close_evm(Fetcher *fetcher) {
    row_maker_free(&((Evm *)fetcher->self)->maker);
}

static void explain(const DatasetScan *scan, Buffer *out) {
    if (dataset_is_from_logs(scan->dataset))
        log_pushdown_explain(scan, out);
}

// The topic that makes a log a transfer is no choice of the user's.
static bool is_unfiltered(const DatasetScan *scan) {
    if (!dataset_is_from_logs(scan->dataset))
        return true;
    Arena arena = {0};
    LogFilter filter = log_pushdown(scan, 0, &arena);
    for (size_t i = 0; i < filter.count && dataset_is_transfers(scan->dataset); i++)
        filter.items[i].fields[LOG_FIELD_TOPIC_0] = (LogValues){0};
    bool takes_all = log_filter_matches_all(filter);
    arena_free(&arena);
    return takes_all;
}

const ChainFamily evm_family = {
    .size = sizeof(Evm),
    .quirks_size = sizeof(EvmQuirks),
    .ping = "eth_blockNumber",
    .ping_params = "[]",
    .has_chain_id = true,
    .usual_lag = USUAL_LAG,
    .find_head = find_head,
    .most_blocks = most_blocks,
    .fetch_final = fetch_final,
    .find_block = find_block,
    .fetch_recent = fetch_recent,
    .close = close_evm,
    .explain = explain,
    .is_unfiltered = is_unfiltered,
};
