// JSON-RPC over HTTP, as providers really speak it. Calls go out in batches, several at once. Rate
// limits, limits on a batch's size, cut connections and failing over are dealt with here. A client
// belongs to one thread, and the clients of a run share a Provider.
//
//     RpcCall *calls = rpc_new_calls(rpc, 1, error);
//     rpc_prepare(rpc, &calls[0], "eth_getBlockByNumber", "[\"0x%x\",false]", 5);
//     if (rpc_run(rpc, calls, 1, error) && calls[0].outcome == RPC_ANSWERED) …
#pragma once

#include "ext/chain/provider.h"

enum { RPC_IN_FLIGHT = 4 }; // for one client

// The last four are refusals of the question itself.
typedef enum {
    RPC_PENDING,
    RPC_ANSWERED,
    RPC_MISSING,       // null, or a block that this node does not have yet
    RPC_SKIPPED,       // a height without a block, as on Solana and Filecoin
    RPC_UNSUPPORTED,   // no such method here
    RPC_TOO_MUCH,      // too many results; only if the call `may_split`
    RPC_TOO_WIDE,      // too many blocks; likewise
    RPC_TOO_MANY_KEYS, // too many addresses or topics in a filter; likewise
} RpcOutcome;

typedef struct {
    const char *method;
    Text params;
    bool may_split;
    bool is_tied;     // it shares a request, and so a server, with the call before it
    bool is_tree;     // its result may be nested more deeply than a value may
    bool is_optional; // an error that we do not know makes it RPC_UNSUPPORTED
    bool takes_null;  // as a result, rather than as RPC_MISSING

    RpcOutcome outcome;
    size_t url;   // which of the provider's gave it
    Text result;  // well-formed JSON
    Text message; // of the node's error, without secrets
} RpcCall;

typedef struct {
    Provider *provider;
    const char *ping, *ping_params; // a trivial call, which any working node answers; or NULL
    bool has_chain_id;              // each URL is asked for eth_chainId before it is used
    long timeout_ms;                // for one request
    bool fails_fast;                // gives up after a few seconds of failures, rather than never
    void *context;
    bool (*is_cancelled)(void *context);
    bool (*sleep)(void *context, int64_t milliseconds); // false if cancelled
    void (*warn)(void *context, const char *message);
    void (*note_fault)(void *context, const char *message); // each one; may be NULL
} RpcOptions;

typedef struct Rpc Rpc;

// `options` must outlive the client, and may change between runs.
Rpc *rpc_open(const RpcOptions *options, Error *error);
void rpc_close(Rpc *rpc);

// Frees all calls and their results.
void rpc_reset(Rpc *rpc);

// The bytes of results since the last reset. The caller may add those that it had from elsewhere.
size_t rpc_received(const Rpc *rpc);
void rpc_add_received(Rpc *rpc, size_t size);

// Memory that lasts until the next reset.
Arena *rpc_arena(Rpc *rpc);

// Moves what `buffer` holds into that memory, and frees the buffer.
bool rpc_keep(Rpc *rpc, Buffer *buffer, Text *kept, Error *error);

RpcCall *rpc_new_calls(Rpc *rpc, size_t count, Error *error);
PRINTF_LIKE(4)
void rpc_prepare(Rpc *rpc, RpcCall *call, const char *method, const char *params, ...);

// Returns once every call has an outcome.
bool rpc_run(Rpc *rpc, RpcCall *calls, size_t count, Error *error);

// Makes the next runs go to one URL, and give up at the first failure; or undoes that.
#define RPC_ANY_URL SIZE_MAX
void rpc_pin(Rpc *rpc, size_t url);

// Asks the URL that was last used for its chain's id, unless that has been done. It fails only if
// that is another chain's. The second tries again as rpc_run does, and fails if it gets no answer.
bool rpc_identify(Rpc *rpc, Error *error);
bool rpc_await_identity(Rpc *rpc, Error *error);

// Sets aside the URL that was last used, if there are several: it lags, or its answer was wrong.
void rpc_distrust(Rpc *rpc);

// Whether the last run failed because the node does not accept its key.
bool rpc_is_unauthorized(const Rpc *rpc);

// Sets `error` to what the node said to a call that it did not answer.
void rpc_format_refusal(const Rpc *rpc, const RpcCall *call, Error *error);
