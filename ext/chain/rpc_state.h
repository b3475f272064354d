// The inside of an Rpc. rpc.c sends requests and tries again; rpc_reply.c reads what comes back.
#pragma once

#include "ext/chain/rpc.h"
#include "ext/net/http.h"

// The calls of one HTTP request. A call's id is its place among them.
typedef struct {
    RpcCall *calls[PROVIDER_MAX_BATCH_SIZE];
    size_t count;
    Buffer body;
} RpcRequest;

// What went wrong in one wave of requests.
typedef struct {
    Error error;
    bool may_pass;
    bool is_batch_too_large;
    int64_t wait_ms;
} WaveFailure;

struct Rpc {
    const RpcOptions *options;
    HttpClient *http;
    HttpExchange exchanges[RPC_IN_FLIGHT];
    RpcRequest requests[RPC_IN_FLIGHT];
    HttpHeader headers[2];
    size_t url, pinned; // the last one that was used; the one to use, or RPC_ANY_URL
    WaveFailure wave;
    Arena arena;
    size_t received;
};

static inline const char *rpc_url(const Rpc *rpc) {
    return provider_options(rpc->options->provider)->urls[rpc->url];
}

// HttpOptions' `judge`: gives each call of the request its outcome, or notes in the wave why not.
bool rpc_judge(void *rpc, HttpExchange *exchange, Error *error);

// One failure for a whole request. If a call that can be split explains it, the others stay
// pending.
void rpc_take_common_failure(Rpc *rpc, const HttpExchange *exchange, Text failure);
