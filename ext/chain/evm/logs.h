// Asks an EVM node for logs, and believes its answer only if that is consistent. Where it is not,
// and asking again does not help, the block's receipts decide.
//
//   logs.c        block by block, as near the head
//   log_range.c   by the range, for final blocks
#pragma once

#include "ext/chain/evm/log_list.h"

// As ChainFamily's fetch_final, into the maker's rows.
bool evm_logs_fetch_range(Fetcher *fetcher, int64_t first, int64_t limit, RowMaker *maker,
                          BlockLink *last, Error *error);

// Sets `logs[i]`, which is zeroed, to the wanted logs of `blocks[i]`, with their timestamps. They
// are asked for by the block's hash, since a node that lacks a block must then say so.
bool evm_logs_fetch_blocks(Fetcher *fetcher, const EvmBlock *blocks, size_t count, Logs *logs,
                           Error *error);

// ---- What the two files share

// The requests for a filter, within what the node is known to take.
LogFilter evm_logs_plan(Fetcher *fetcher, LogFilter filter, size_t most_requests);

// After RPC_TOO_MANY_KEYS. False if the lists cannot be any shorter.
bool evm_logs_shorten_lists(Fetcher *fetcher, LogFilter requests);

// With a `block`, it asks by that block's hash in place of the range.
void evm_logs_ask(Rpc *rpc, RpcCall *call, const LogClause *clause, int64_t first, int64_t last,
                  const EvmBlock *block);

// Whether the node may have truncated its answer to the call, which has so many logs.
bool evm_logs_look_capped(const Fetcher *fetcher, const RpcCall *call, size_t count);

// Adds all the logs that the block's receipts have.
bool evm_logs_add_receipts(Fetcher *fetcher, const EvmBlock *block, Logs *logs, Error *error);

// Adds all of a block's logs, to test an answer that gave none. `*is_denied` is set if eth_getLogs
// said that there are none, and the receipts have some.
bool evm_logs_add_all(Fetcher *fetcher, const EvmBlock *block, Logs *logs, bool *is_denied,
                      Error *error);
