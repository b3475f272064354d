// Reads a node's reply to one HTTP request, which may answer some calls and refuse others.
#include "ext/chain/reply.h"
#include "ext/chain/rpc_state.h"
#include "ext/net/rpc_error.h"

enum {
    MAX_TREE_DEPTH = 4096, // the EVM's calls go 1,024 deep, and each is an object in an array
    HTTP_TOO_LARGE = 413,
};

void rpc_format_refusal(const Rpc *rpc, const RpcCall *call, Error *error) {
    Text message = call->message.size ? call->message : TEXT("no result");
    error_format(error, "%s: %s %.*s: %.*s", http_origin(rpc_url(rpc)).string, call->method,
                 TEXT_BRIEF(call->params), TEXT_ARGS(message));
}

static void take_failure(Rpc *rpc, const HttpExchange *exchange, RpcCall *call, Text failure) {
    static const RpcOutcome outcomes[] = {
        [RPC_ERROR_MISSING] = RPC_MISSING,         [RPC_ERROR_SKIPPED] = RPC_SKIPPED,
        [RPC_ERROR_UNSUPPORTED] = RPC_UNSUPPORTED, [RPC_ERROR_TOO_MUCH] = RPC_TOO_MUCH,
        [RPC_ERROR_TOO_WIDE] = RPC_TOO_WIDE,       [RPC_ERROR_TOO_MANY_KEYS] = RPC_TOO_MANY_KEYS,
        [RPC_ERROR_HALTED] = RPC_PENDING,
    };
    RpcError rpc_error = rpc_error_read(exchange, failure);
    RpcOutcome outcome = outcomes[rpc_error.kind];
    if (call->is_optional && rpc_error.kind == RPC_ERROR_UNKNOWN && !rpc_error.may_pass)
        outcome = RPC_UNSUPPORTED;
    call->message = arena_copy(&rpc->arena, text_of(rpc_error.message));
    if (outcome != RPC_PENDING && (outcome < RPC_TOO_MUCH || call->may_split)) {
        call->outcome = outcome;
        return;
    }
    WaveFailure *wave = &rpc->wave;
    rpc_format_refusal(rpc, call, &wave->error);
    wave->may_pass |= rpc_error.may_pass;
    wave->is_batch_too_large |= rpc_error.kind == RPC_ERROR_BATCH || outcome != RPC_PENDING;
    wave->wait_ms = rpc_error.wait_ms > wave->wait_ms ? rpc_error.wait_ms : wave->wait_ms;
}

static void take_answer(Rpc *rpc, const HttpExchange *exchange, RpcCall *call, Text answer) {
    Text result = reply_member(answer, "result");
    Text failure = result.size ? TEXT("") : reply_member(answer, "error");
    if (failure.size) {
        take_failure(rpc, exchange, call, failure);
        return;
    }
    if (!result.size && call->takes_null && reply_has(answer, "result"))
        result = TEXT("null");
    call->outcome = result.size ? RPC_ANSWERED : RPC_MISSING;
    call->result = arena_copy(&rpc->arena, result);
    call->message = TEXT("");
    rpc->received += result.size;
}

void rpc_take_common_failure(Rpc *rpc, const HttpExchange *exchange, Text failure) {
    const RpcRequest *request = &rpc->requests[exchange - rpc->exchanges];
    for (size_t i = 0; i < request->count; i++) {
        RpcCall *call = request->calls[i];
        if (!call->may_split)
            continue;
        take_failure(rpc, exchange, call, failure);
        if (call->outcome == RPC_PENDING)
            break;
        // Those that are tied to it are of no use without it.
        if (call->is_tied && call[-1].outcome == RPC_PENDING)
            call[-1].outcome = call->outcome;
        for (size_t j = i + 1; j < request->count && request->calls[j]->is_tied; j++)
            request->calls[j]->outcome = call->outcome;
        return;
    }
    for (size_t i = 0; i < request->count; i++)
        take_failure(rpc, exchange, request->calls[i], failure);
    // A refusal of batches need not say so.
    rpc->wave.is_batch_too_large |= request->count > 1 && !rpc->wave.may_pass;
}

bool rpc_judge(void *context, HttpExchange *exchange, Error *error) {
    Rpc *rpc = context;
    const RpcRequest *request = &rpc->requests[exchange - rpc->exchanges];
    Text reply = text_trim(buffer_text(&exchange->reply));
    int max_depth = request->calls[0]->is_tree ? MAX_TREE_DEPTH : JSON_MAX_DEPTH;
    bool is_json = json_validate_to_depth(reply, max_depth, error);
    Text failure = is_json ? reply_member(reply, "error") : TEXT("");
    if (failure.size || exchange->status == HTTP_TOO_LARGE) {
        rpc_take_common_failure(rpc, exchange,
                                failure.size ? failure : TEXT("HTTP 413, too large"));
    } else if (is_json && json_kind(reply) == JSON_KIND_ARRAY) {
        JsonCursor cursor = json_open(reply);
        for (Text answer; json_next_element(&cursor, &answer);) {
            int64_t id = reply_number(reply_member(answer, "id"));
            if (id >= 0 && (size_t)id < request->count)
                take_answer(rpc, exchange, request->calls[id], answer);
            else if (reply_member(answer, "error").size)
                rpc_take_common_failure(rpc, exchange, reply_member(answer, "error"));
        }
    } else if (!http_expect_success(exchange, error)) {
        return false;
    } else if (!is_json) {
        error_format(&rpc->wave.error, "%s: the reply is not JSON-RPC: %s",
                     http_origin(rpc_url(rpc)).string, error->message);
    } else if (request->count == 1 && json_find_member(reply, TEXT("result"), &failure)) {
        take_answer(rpc, exchange, request->calls[0], reply);
    }
    return true;
}
