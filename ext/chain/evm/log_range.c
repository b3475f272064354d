#include "ext/chain/cache.h"
#include "ext/chain/evm/log_pushdown.h"
#include "ext/chain/evm/logs.h"
#include "ext/chain/evm/quirks.h"
#include "ext/chain/evm/timestamps.h"
#include "ext/chain/reply.h"

#include <inttypes.h>

enum {
    MOST_REQUESTS = 48, // for one range; with its last block, they fit one batch
    LOWEST_CAP = 100,   // that is looked for
};

typedef struct {
    Fetcher *fetcher;
    int64_t first, last;
    LogFilter wanted, missing; // of the cache
    LogFilter requests;        // for those
    Logs cached, fetched;
    BlockLink link;
} LogRange;

// ---- The cache

static LogFilter filter_of(Fetcher *fetcher, const CacheSegment *segment) {
    return log_filter_parse(cache_peek_label(fetcher, segment), rpc_arena(fetcher->rpc));
}

// Where the keys of dynamic tables count, a shorter range may want fewer logs.
static void end_at(LogRange *range, int64_t last) {
    range->last = last;
    range->wanted = log_pushdown(range->fetcher->scan, last, rpc_arena(range->fetcher->rpc));
}

// A segment that is being used.
typedef struct {
    LogFilter filter;
    Text records;
} Holding;

typedef VECTOR(Holding) Holdings;

static LogFilter missing_after(const LogRange *range, const Holdings *holdings) {
    LogFilter missing = range->wanted;
    for (size_t i = 0; i < holdings->count; i++)
        log_filter_subtract(&missing, holdings->items[i].filter, rpc_arena(range->fetcher->rpc));
    return missing;
}

// Ends the range where a useful segment ends, or before one begins, so that the same logs are
// missing all through it.
static bool consider(LogRange *range, const CacheSegment *segment, Holdings *holdings,
                     Error *error) {
    Arena *arena = rpc_arena(range->fetcher->rpc);
    Holding holding = {filter_of(range->fetcher, segment)};
    LogFilter rest = range->missing;
    if (!log_filter_subtract(&rest, holding.filter, arena))
        return true;
    if (!cache_read(range->fetcher, segment, &holding.records, error))
        return false;
    if (!holding.records.data)
        return true;
    bool is_later = (int64_t)segment->first > range->first;
    int64_t last = is_later ? (int64_t)segment->first - 1 : (int64_t)segment->last;
    if (last < range->last)
        end_at(range, last);
    if (!is_later && !vector_push(arena, holdings, holding))
        return error_set_memory(error);
    range->missing = missing_after(range, holdings);
    return true;
}

static bool take_cached(LogRange *range, Error *error) {
    Fetcher *fetcher = range->fetcher;
    CacheSegments segments;
    Holdings holdings = {0};
    range->missing = range->wanted;
    if (!cache_list(fetcher, CACHE_LOGS, range->first, range->last, &segments, error))
        return false;
    for (const CacheSegment *segment = segments.items; segment != vector_end(&segments); segment++)
        if (range->missing.count > 0 && (int64_t)segment->first <= range->last &&
            !consider(range, segment, &holdings, error))
            return false;

    for (size_t i = 0; i < holdings.count; i++) {
        int64_t block;
        for (Text json; cache_next_record(&holdings.items[i].records, &block, &json);) {
            if (block < range->first || block > range->last)
                continue;
            rpc_add_received(fetcher->rpc, json.size);
            (void)vector_push(rpc_arena(fetcher->rpc), &range->cached, log_read(json));
        }
    }
    return !rpc_arena(fetcher->rpc)->failed || error_set_memory(error);
}

static void store_fetched(const LogRange *range) {
    if (range->requests.count == 0 || !cache_takes(range->fetcher, range->last))
        return;
    Buffer label = {0}, records = {0};
    log_filter_append(&label, range->requests);
    for (const Log *log = range->fetched.items; log != vector_end(&range->fetched); log++)
        cache_append_record(&records, log->block, log->json);
    records.failed |= label.failed;
    cache_write(range->fetcher, CACHE_LOGS, range->first, range->last, buffer_text(&label),
                &records);
    buffer_free(&label);
}

// ---- Answers that were cut short
//
// Some providers truncate a long answer without an error. Their cap cannot be below the length of
// an earlier answer, so only an answer that is the longest so far has to be checked. But behind one
// URL there may be servers with different caps, so thousands are always checked.

// Asks again from the last block in the answer. If more comes, that answer was at the cap.
static bool check_tail(LogRange *range, const RpcCall *asked, const LogClause *clause, Logs answer,
                       bool *is_cut, Error *error) {
    Fetcher *fetcher = range->fetcher;
    int64_t tail = answer.items[answer.count - 1].block;
    size_t tail_count = 0;
    for (size_t i = 0; i < answer.count; i++)
        tail_count += answer.items[i].block == tail;
    // Any cap would cut that block again if it fills the whole answer, so only the rest can tell.
    if (tail_count == answer.count) {
        *is_cut = evm_logs_look_capped(fetcher, asked, answer.count);
        tail++;
        tail_count = 0;
    }
    if (*is_cut || tail > range->last)
        return true;
    RpcCall call;
    evm_logs_ask(fetcher->rpc, &call, clause, tail, range->last, NULL);
    call.is_tied = false;
    if (!chain_ask(fetcher->rpc, &call, 1, error) ||
        (call.outcome < RPC_TOO_MUCH && !chain_check(fetcher->rpc, &call, error)))
        return false;
    *is_cut = call.outcome != RPC_ANSWERED || reply_count(call.result) > tail_count;
    if (*is_cut)
        evm_url_quirks(fetcher, asked)->cap = answer.count;
    return true;
}

static bool check_cut(LogRange *range, const RpcCall *call, const LogClause *clause, Logs answer,
                      bool *is_cut, Error *error) {
    UrlQuirks *quirks = evm_url_quirks(range->fetcher, call);
    size_t count = answer.count;
    *is_cut = count > 0 && count == quirks->cap;
    bool is_suspect = count >= LOWEST_CAP && (count >= quirks->longest || count % 1000 == 0);
    if (!*is_cut && is_suspect && !check_tail(range, call, clause, answer, is_cut, error))
        return false;
    if (!*is_cut && count > quirks->longest)
        quirks->longest = count;
    return true;
}

// ---- Answers that are empty

static void note_proof(UrlQuirks *url, int64_t block) {
    if (url->proven_from == 0 || block < url->proven_from)
        url->proven_from = block + 1;
}

// Whether the node has shown a log as old as that block, and so has not pruned it.
static bool is_proven(const UrlQuirks *url, int64_t block) {
    return url->proven_from > 0 && url->proven_from <= block + 1;
}

// The answers had no log of this block, and are held against its bloom. A node that has pruned its
// old logs may say that there are none, so until it has shown one that old, any log is a test.
static bool check_empty(LogRange *range, UrlQuirks *url, const EvmBlock *block, int64_t number,
                        Error *error) {
    Fetcher *fetcher = range->fetcher;
    Text bloom = evm_block_bloom(block);
    if (!bloom.size && !is_proven(url, number) && evm_quirks(fetcher)->doubted_before > 0)
        return chain_dispute(
            fetcher, error,
            "the node gave no logs up to block %" PRId64 ", and has denied earlier ones", number);
    if (!bloom.size || fetcher->scan->trusts_node ||
        (is_proven(url, number) && !log_filter_fits_bloom(range->requests, bloom)))
        return true;
    Logs all = {0};
    bool is_denied;
    if (!evm_logs_add_all(fetcher, block, &all, &is_denied, error))
        return false;
    logs_keep_matching(&all, range->requests);
    if (is_denied || all.count > 0)
        return chain_dispute(fetcher, error,
                             "the node gave no logs for block %" PRId64
                             ", which has some; old logs may be pruned",
                             number);
    note_proof(url, number);
    return true;
}

// A range may begin among the pruned blocks and end after them. Its first block is tested, and the
// one before its first log too if that has no logs to test with.
static bool check_start(LogRange *range, UrlQuirks *url, Error *error) {
    Fetcher *fetcher = range->fetcher;
    int64_t last_empty = range->last - 1;
    for (const Log *log = range->fetched.items; log != vector_end(&range->fetched); log++)
        last_empty = log->block <= last_empty ? log->block - 1 : last_empty;
    if (fetcher->scan->trusts_node || last_empty < range->first || is_proven(url, range->first))
        return true;
    const int64_t numbers[] = {range->first, last_empty};
    size_t count = last_empty > range->first ? 2 : 1;
    RpcCall calls[COUNT_OF(numbers)];
    for (size_t i = 0; i < count; i++)
        evm_ask_block(fetcher->rpc, &calls[i], numbers[i], false);
    if (!chain_ask(fetcher->rpc, calls, count, error))
        return false;
    for (size_t i = 0; i < count && !is_proven(url, range->first); i++) {
        EvmBlock block;
        if (!evm_take_block(fetcher, &calls[i], numbers[i], &block, &(BlockLink){0}, error) ||
            !check_empty(range, url, &block, numbers[i], error))
            return false;
    }
    return true;
}

// ---- Asking the node

// Sets the fetcher's `refusal` if the range must be split. One block cannot be, so its receipts
// complete what has been cut.
static bool take_answer(LogRange *range, const RpcCall *call, const LogClause *clause, bool *is_cut,
                        Error *error) {
    Fetcher *fetcher = range->fetcher;
    Logs *logs = &range->fetched;
    *is_cut = call->outcome >= RPC_TOO_MUCH;
    if (!*is_cut) {
        if (!chain_check(fetcher->rpc, call, error))
            return false;
        size_t start = logs->count;
        LogsFault fault =
            logs_add_answer(logs, call->result, range->first, range->last, rpc_arena(fetcher->rpc));
        if (rpc_arena(fetcher->rpc)->failed)
            return error_set_memory(error);
        if (fault != LOGS_SOUND && !(fault >= LOGS_OF_TWO_FORKS && fetcher->scan->trusts_node))
            return logs_dispute(fetcher, fault, range->first, range->last, error);
        if (logs->count == start)
            return true;
        note_proof(evm_url_quirks(fetcher, call), logs->items[start].block);
        if (!check_cut(range, call, clause, (Logs){logs->items + start, logs->count - start},
                       is_cut, error))
            return false;
    }
    if (*is_cut && range->last > range->first)
        fetcher->refusal = call->outcome == RPC_TOO_WIDE ? RPC_TOO_WIDE : RPC_TOO_MUCH;
    return true;
}

// The range's last block is asked for in the same request as its logs. That shows that the server
// which answered has got so far.
static RpcCall *ask(LogRange *range, Error *error) {
    Fetcher *fetcher = range->fetcher;
    for (;;) {
        range->requests = evm_logs_plan(fetcher, range->missing, MOST_REQUESTS);
        size_t count = 1 + range->requests.count;
        RpcCall *calls = rpc_new_calls(fetcher->rpc, count, error);
        if (!calls)
            return NULL;
        evm_ask_block(fetcher->rpc, calls, range->last, false);
        for (size_t i = 1; i < count; i++)
            evm_logs_ask(fetcher->rpc, &calls[i], &range->requests.items[i - 1], range->first,
                         range->last, NULL);
        if (!chain_ask(fetcher->rpc, calls, count, error))
            return NULL;
        bool has_too_many = false;
        for (size_t i = 1; i < count; i++)
            has_too_many |= calls[i].outcome == RPC_TOO_MANY_KEYS;
        if (!has_too_many || !evm_logs_shorten_lists(fetcher, range->requests))
            return calls;
    }
}

static bool fetch_missing(LogRange *range, Error *error) {
    Fetcher *fetcher = range->fetcher;
    RpcCall *calls = ask(range, error);
    if (!calls)
        return false;
    bool needs_receipts = false;
    for (size_t i = 0; i < range->requests.count && fetcher->refusal == RPC_ANSWERED; i++) {
        bool is_cut;
        if (!take_answer(range, &calls[i + 1], &range->requests.items[i], &is_cut, error))
            return false;
        needs_receipts |= is_cut;
    }
    if (fetcher->refusal != RPC_ANSWERED)
        return true;
    if (calls->outcome >= RPC_TOO_MUCH) // along with the logs
        calls->outcome = RPC_PENDING;
    EvmBlock block;
    if (!rpc_run(fetcher->rpc, calls, 1, error) ||
        !evm_take_block(fetcher, calls, range->last, &block, &range->link, error))
        return false;
    if (!logs_fit_block(fetcher, range->fetched, &block))
        return logs_dispute(fetcher, LOGS_OF_TWO_FORKS, range->first, range->last, error);
    if (needs_receipts)
        return evm_logs_add_receipts(fetcher, &block, &range->fetched, error);
    UrlQuirks *url = evm_url_quirks(fetcher, &calls[1]);
    return check_start(range, url, error) &&
           (range->fetched.count > 0 || check_empty(range, url, &block, range->last, error));
}

static Logs join(Logs first, Logs second, Arena *arena) {
    size_t count = first.count + second.count;
    Logs all = {arena_array(arena, Log, count), 0, count};
    for (; all.items && all.count < count; all.count++)
        all.items[all.count] = all.count < first.count ? first.items[all.count]
                                                       : second.items[all.count - first.count];
    return all;
}

bool evm_logs_fetch_range(Fetcher *fetcher, int64_t first, int64_t limit, RowMaker *maker,
                          BlockLink *last, Error *error) {
    Arena *arena = rpc_arena(fetcher->rpc);
    LogRange range = {fetcher, first};
    end_at(&range, limit);
    if (!take_cached(&range, error))
        return false;
    range.link = (BlockLink){range.last};
    if (range.missing.count > 0 && !fetch_missing(&range, error))
        return false;
    if (fetcher->refusal != RPC_ANSWERED)
        return true;

    Logs logs = join(range.cached, range.fetched, arena);
    if (arena->failed)
        return error_set_memory(error);
    logs_keep_matching(&logs, range.wanted);
    logs_merge(&logs);
    if (!evm_timestamps_fetch(fetcher, logs, maker, error) || !logs_add_rows(maker, logs, error))
        return false;
    store_fetched(&range);
    *last = range.link;
    return true;
}
