// What the fetchers of an EVM scan have learnt of their node. It starts zeroed.
#pragma once

#include "ext/chain/fetcher.h"

// What holds for one URL only. A spare may have another cap, or have pruned more.
typedef struct {
    _Atomic size_t longest;      // the most logs in one answer
    _Atomic size_t cap;          // at which it truncated an answer without an error, or 0
    _Atomic int64_t proven_from; // it has shown logs of the block before this one; or 0
} UrlQuirks;

typedef struct {
    UrlQuirks urls[PROVIDER_MAX_URLS];
    _Atomic size_t most_values;     // in one list of a filter; 0 until a list is refused
    _Atomic int64_t doubted_before; // receipts decide the logs of all blocks before this one

    _Atomic int unasked_ranges; // to come, for which the host is not asked which rows it keeps

    atomic_bool ignores_block_hash; // in eth_getLogs
    atomic_bool has_own_hashes;     // its logs and receipts have another hash than their block
    atomic_bool omits_traces;       // of a transaction that the chain adds by itself
    atomic_bool has_warned_of_omission;
    atomic_bool lacks_block_receipts, lacks_trace_block;
} EvmQuirks;

static inline EvmQuirks *evm_quirks(const Fetcher *fetcher) {
    return fetcher->client->quirks;
}

// Those of the URL that answered the call.
static inline UrlQuirks *evm_url_quirks(const Fetcher *fetcher, const RpcCall *call) {
    return &evm_quirks(fetcher)->urls[call->url];
}
