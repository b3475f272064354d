// Asking an EVM node for a block, and for its receipts.
#pragma once

#include "ext/chain/fetcher.h"

// A block's JSON, and the members that its rows share. Each is empty if it is unknown, and all are
// for a height without a block.
typedef struct {
    Text json;
    Text number, hash, parent, timestamp, transactions;
} EvmBlock;

EvmBlock evm_block_read(Text json);

// The digits of its logsBloom if that says that it has logs, and else empty.
Text evm_block_bloom(const EvmBlock *block);

// `number` may be BLOCK_LATEST.
void evm_ask_block(Rpc *rpc, RpcCall *call, int64_t number, bool with_transactions);

// Reads the answer, if it is the block that was asked for, or shows that there is none.
bool evm_take_block(Fetcher *fetcher, const RpcCall *call, int64_t number, EvmBlock *block,
                    BlockLink *link, Error *error);

// Whether a log, a receipt or a trace that names this block's hash and transaction is of `block`.
// On some chains those have a hash of their own for it, and then the transaction decides.
bool evm_block_owns(Fetcher *fetcher, const EvmBlock *block, Text hash, Text transaction);

// Sets `receipts[i]` for each of the blocks that has transactions, unless it is set already.
bool evm_fetch_receipts(Fetcher *fetcher, const EvmBlock *blocks, size_t count, Text *receipts,
                        Error *error);

// As chain_dispute, about `what` the node gave for a block. Always false.
bool evm_dispute(Fetcher *fetcher, const char *what, const EvmBlock *block, Error *error);

// Whether `count` receipts or traces are enough for the block's transactions. One that a chain adds
// by itself, as Polygon does for its state syncs, may have none. That is believed once asking again
// has not helped; and near the head, an empty list is more likely late, and gets longer.
bool evm_block_has_enough(Fetcher *fetcher, const EvmBlock *block, const char *what, size_t count);
