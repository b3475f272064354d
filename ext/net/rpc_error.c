#include "ext/net/rpc_error.h"

#include "ext/base/utf8.h"
#include "ext/codec/json/json.h"
#include "ext/codec/number.h"

#include <stdio.h>

enum { METHOD_NOT_FOUND = -32601, TOO_LARGE = 413, TOO_MANY_REQUESTS = 429, SERVER_ERROR = 500 };

// The first match wins. A contract chooses its own words, so those of a halt come first.
static const struct {
    const char *words;
    RpcErrorKind kind;
    bool is_vague; // with the status 429 it speaks of the rate
} phrases[] = {
    {"revert", RPC_ERROR_HALTED},
    {"invalid opcode", RPC_ERROR_HALTED},
    {"InvalidFEOpcode", RPC_ERROR_HALTED},
    {"OpcodeNotFound", RPC_ERROR_HALTED},
    {"invalid jump", RPC_ERROR_HALTED},
    {"InvalidJump", RPC_ERROR_HALTED},
    {"stack underflow", RPC_ERROR_HALTED},
    {"StackUnderflow", RPC_ERROR_HALTED},
    {"per second", RPC_ERROR_BUSY},
    {"rate limit", RPC_ERROR_BUSY},
    {"rate exceeded", RPC_ERROR_BUSY},
    {"request limit", RPC_ERROR_BUSY},
    {"request count", RPC_ERROR_BUSY},
    {"credits limited", RPC_ERROR_BUSY},
    {"too many requests", RPC_ERROR_BUSY},
    {"node is behind", RPC_ERROR_BUSY},
    {"node is unhealthy", RPC_ERROR_BUSY},
    {"query long-term storage", RPC_ERROR_BUSY},
    {"no backend", RPC_ERROR_BUSY},
    {"temporarily", RPC_ERROR_BUSY},
    {"service unavailable", RPC_ERROR_BUSY},
    {"bad gateway", RPC_ERROR_BUSY},
    {"overloaded", RPC_ERROR_BUSY},
    {"capacity", RPC_ERROR_BUSY},
    {"throttl", RPC_ERROR_BUSY},
    {"try again later", RPC_ERROR_BUSY},
    {"batch", RPC_ERROR_BATCH},
    {"was skipped", RPC_ERROR_SKIPPED},
    {"null round", RPC_ERROR_SKIPPED},
    {"header not found", RPC_ERROR_MISSING},
    {"block not found", RPC_ERROR_MISSING},
    {"block not available", RPC_ERROR_MISSING},
    {"not yet available", RPC_ERROR_MISSING},
    {"unknown block", RPC_ERROR_MISSING},
    {"beyond current head", RPC_ERROR_MISSING},
    {"outofrange", RPC_ERROR_MISSING},
    {"block is out of range", RPC_ERROR_MISSING},
    {"results", RPC_ERROR_TOO_MUCH},
    {"response size", RPC_ERROR_TOO_MUCH},
    {"logs matched", RPC_ERROR_TOO_MUCH},
    {"specify an address", RPC_ERROR_UNSUPPORTED},
    {"range", RPC_ERROR_TOO_WIDE},
    {"addresses", RPC_ERROR_TOO_MANY_KEYS},
    {"address count", RPC_ERROR_TOO_MANY_KEYS},
    {"address limit", RPC_ERROR_TOO_MANY_KEYS},
    {"address list", RPC_ERROR_TOO_MANY_KEYS},
    {"topics", RPC_ERROR_TOO_MANY_KEYS},
    {"at most", RPC_ERROR_TOO_WIDE, true},
    {"too large", RPC_ERROR_TOO_MUCH},
    {"too big", RPC_ERROR_TOO_MUCH},
    {"too many", RPC_ERROR_TOO_MUCH, true},
    {"limit exceeded", RPC_ERROR_TOO_MUCH, true},
    {"timeout", RPC_ERROR_TOO_MUCH},
    {"timed out", RPC_ERROR_TOO_MUCH},
    {"method not", RPC_ERROR_UNSUPPORTED},
    {"unsupported method", RPC_ERROR_UNSUPPORTED},
    {"not supported", RPC_ERROR_UNSUPPORTED},
    {"not available", RPC_ERROR_UNSUPPORTED},
    {"not found", RPC_ERROR_MISSING},
};

static Text member(Text object, const char *name) {
    Text value;
    return json_find_member(object, text_of(name), &value) ? value : TEXT("");
}

static int64_t integer_member(Text object, const char *name) {
    int64_t integer;
    return number_parse_integer(member(object, name), &integer) ? integer : 0;
}

static RpcErrorKind kind_of_words(const char *message, bool is_throttled) {
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (strcasestr(message, phrases[i].words))
            return phrases[i].is_vague && is_throttled ? RPC_ERROR_BUSY : phrases[i].kind;
    return RPC_ERROR_UNKNOWN;
}

static Text unquoted(Text json) {
    return json_kind(json) == JSON_KIND_STRING ? (Text){json.data + 1, json.size - 2} : json;
}

static bool is_busy_status(int64_t status) {
    return status == TOO_MANY_REQUESTS || (status >= SERVER_ERROR && status < SERVER_ERROR + 100);
}

RpcError rpc_error_read(const HttpExchange *exchange, Text failure) {
    RpcError rpc_error = {0};
    // Some nodes have one message for everything, and the cause in `data`.
    Text said = member(failure, "message"), data = member(failure, "data");
    bool has_cause = said.size && json_kind(data) == JSON_KIND_STRING;
    char words[8 * sizeof rpc_error.message];
    snprintf(words, sizeof words, "%.*s%s%.*s", TEXT_ARGS(unquoted(said.size ? said : failure)),
             has_cause ? ": " : "", TEXT_ARGS(has_cause ? unquoted(data) : TEXT("")));

    // Inside a batch, a gateway puts the status that it would have sent in the place of the code.
    int64_t code = integer_member(failure, "code");
    bool is_busy = is_busy_status(exchange->status) || is_busy_status(code);
    RpcErrorKind kind =
        kind_of_words(words, exchange->status == TOO_MANY_REQUESTS || code == TOO_MANY_REQUESTS);
    if (code == METHOD_NOT_FOUND)
        kind = RPC_ERROR_UNSUPPORTED;
    else if (kind == RPC_ERROR_UNKNOWN && exchange->status == TOO_LARGE)
        kind = RPC_ERROR_TOO_MUCH;
    else if (is_busy && (kind == RPC_ERROR_UNKNOWN || kind == RPC_ERROR_UNSUPPORTED))
        kind = RPC_ERROR_BUSY; // its "not available" speaks of the moment and not of the method

    int64_t seconds = integer_member(member(data, "rate"), "backoff_seconds");
    bool names_wait = seconds > 0 && seconds < INT32_MAX;
    rpc_error.kind = kind;
    rpc_error.may_pass = is_busy || kind == RPC_ERROR_BUSY;
    rpc_error.wait_ms = names_wait ? 1000 * seconds : exchange->retry_after_ms;

    // Redacted before it is cut, so that the cut cannot leave half a secret.
    http_redact(exchange, words);
    memcpy(rpc_error.message, words,
           utf8_valid_size(text_take(text_of(words), sizeof rpc_error.message - 1)));
    return rpc_error;
}
