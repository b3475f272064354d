// Sends calls in waves of requests, and tries again: smaller, later, or at another URL.
#include "ext/chain/reply.h"
#include "ext/chain/rpc_state.h"
#include "ext/net/backoff.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_REPLY_SIZE = 256 << 20,
    MAX_SPLITTABLE_SIZE = 8 << 20, // so that memory stays flat where a quiet chain turns busy
    FAIL_FAST_TIMEOUT_MS = 5000,
    FEW_FAILURES = 5,   // in a row, of a kind that is not known to pass
    QUIET_FAILURES = 2, // in a row, before there is a warning
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
};

static bool has_other_urls(const Rpc *rpc) {
    return rpc->pinned == RPC_ANY_URL && provider_options(rpc->options->provider)->url_count > 1;
}

static void warn(const Rpc *rpc, const Error *error) {
    if (!rpc->options->is_cancelled(rpc->options->context) &&
        provider_may_warn(rpc->options->provider))
        rpc->options->warn(rpc->options->context, error->message);
}

// ---- Requests

static bool fails_fast(const Rpc *rpc) {
    return rpc->options->fails_fast || rpc->pinned != RPC_ANY_URL;
}

static long timeout_of(const Rpc *rpc) {
    long timeout = rpc->options->timeout_ms;
    return fails_fast(rpc) && timeout > FAIL_FAST_TIMEOUT_MS ? FAIL_FAST_TIMEOUT_MS : timeout;
}

static void write_request(Rpc *rpc, size_t index) {
    RpcRequest *request = &rpc->requests[index];
    Buffer *body = &request->body;
    bool may_split = request->calls[request->count - 1]->may_split;
    buffer_clear(body);
    buffer_append_string(body, request->count > 1 ? "[" : "");
    for (size_t i = 0; i < request->count; i++)
        buffer_format(body, "%s{\"jsonrpc\":\"2.0\",\"id\":%zu,\"method\":\"%s\",\"params\":%.*s}",
                      i ? "," : "", i, request->calls[i]->method,
                      TEXT_ARGS(request->calls[i]->params));
    buffer_append_string(body, request->count > 1 ? "]" : "");
    rpc->exchanges[index] =
        (HttpExchange){.url = rpc_url(rpc),
                       .headers = rpc->headers,
                       .header_count = 1 + provider_sends_header(rpc->options->provider, rpc->url),
                       .body = buffer_text(body),
                       .timeout_ms = timeout_of(rpc),
                       .max_reply_size = may_split ? MAX_SPLITTABLE_SIZE : MAX_REPLY_SIZE,
                       .reply = rpc->exchanges[index].reply};
}

static size_t count_pending(const RpcCall *calls, size_t count) {
    size_t pending = 0;
    for (size_t i = 0; i < count; i++)
        pending += calls[i].outcome == RPC_PENDING;
    return pending;
}

// How many calls, from the first on, should share a request.
static size_t count_tied(const RpcCall *calls, size_t count, size_t most) {
    size_t size = 1;
    while (size < count && size < most && calls[size].is_tied)
        size++;
    return size;
}

// Spreads the first pending calls over at most `places` requests, and gives the number of those.
static size_t plan_wave(Rpc *rpc, RpcCall *calls, size_t count, size_t places) {
    size_t batch_size = provider_batch_size(rpc->options->provider, rpc->url);
    size_t tied_size = provider_tied_size(rpc->options->provider, rpc->url);
    size_t share = (count_pending(calls, count) + places - 1) / places;
    size_t used = 0;
    RpcRequest *request = NULL;
    for (size_t i = 0, size; i < count; i += size) {
        size = count_tied(&calls[i], count - i, tied_size);
        if (count_pending(&calls[i], size) == 0)
            continue;
        if (!request || request->count >= share || request->count + size > batch_size) {
            if (used == places)
                break;
            request = &rpc->requests[used++];
            request->count = 0;
        }
        for (size_t j = i; j < i + size; j++) {
            calls[j].outcome = RPC_PENDING;
            calls[j].url = rpc->url;
            request->calls[request->count++] = &calls[j];
        }
    }
    return used;
}

// For a reply that was too large or too slow. False if there is no point in trying again.
static bool ask_for_less(Rpc *rpc, const HttpExchange *exchange, Error *error) {
    const RpcRequest *request = &rpc->requests[exchange - rpc->exchanges];
    RpcCall last = *request->calls[request->count - 1];
    last.message = exchange->is_too_slow ? arena_format(&rpc->arena, "no reply within %g s",
                                                        (double)exchange->timeout_ms / 1000)
                                         : arena_format(&rpc->arena, "the reply is over %zu MiB",
                                                        exchange->max_reply_size >> 20);
    rpc_format_refusal(rpc, &last, error);
    error->kind = exchange->is_too_slow ? ERROR_TRANSIENT : ERROR_INVALID;
    if (fails_fast(rpc) || (exchange->is_too_large && request->count == 1 && !last.may_split))
        return false;
    if (exchange->is_too_slow) {
        warn(rpc, error);
        rpc_distrust(rpc);
    }
    rpc_take_common_failure(rpc, exchange, TEXT("too large"));
    return true;
}

// False if there is no point in trying again.
static bool send_wave(Rpc *rpc, size_t count, Error *error) {
    WaveFailure *wave = &rpc->wave;
    *wave = (WaveFailure){0};
    error_format(&wave->error, "%s: the reply is not JSON-RPC, or lacks some answers",
                 http_origin(rpc_url(rpc)).string);
    for (size_t i = 0; i < count; i++) {
        write_request(rpc, i);
        if (rpc->arena.failed || rpc->requests[i].body.failed)
            return error_set_memory(error);
    }
    if (http_send(rpc->http, rpc->exchanges, count, error))
        return !rpc->arena.failed || error_set_memory(error);

    bool is_too_much = false, may_be_proxy = false;
    for (const HttpExchange *exchange = rpc->exchanges; exchange < rpc->exchanges + count;
         exchange++) {
        if (exchange->is_too_large || exchange->is_too_slow) {
            if (!ask_for_less(rpc, exchange, error))
                return false;
            is_too_much = true;
        }
        // A proxy sends these for a moment while the node behind it is being replaced.
        may_be_proxy |= exchange->status == HTTP_FORBIDDEN || exchange->status == HTTP_NOT_FOUND;
        if (exchange->retry_after_ms > wave->wait_ms)
            wave->wait_ms = exchange->retry_after_ms;
    }
    wave->error = *error;
    wave->may_pass = error->kind == ERROR_TRANSIENT;
    return is_too_much || wave->may_pass || (may_be_proxy && !fails_fast(rpc));
}

static bool report_cancelled(Error *error) {
    error_format(error, "the request was cancelled");
    error->kind = ERROR_TRANSIENT;
    return false;
}

// What came of one wave of requests.
typedef struct {
    size_t largest;  // the most calls in one of them
    bool is_settled; // all of those have an outcome
} WaveResult;

// Waits until the provider admits a wave, and sends it. False if there is no point in trying that
// URL again.
static bool run_wave(Rpc *rpc, RpcCall *calls, size_t count, WaveResult *result, Error *error) {
    const RpcOptions *options = rpc->options;
    size_t groups = 0, places = 0;
    for (size_t i = 0; i < count && groups < RPC_IN_FLIGHT; i++)
        groups += calls[i].outcome == RPC_PENDING && (!calls[i].is_tied || groups == 0);
    while ((places = provider_acquire(options->provider, groups)) == 0)
        if (options->is_cancelled(options->context))
            return report_cancelled(error);

    size_t requests = plan_wave(rpc, calls, count, places), total = 0;
    for (size_t i = 0; i < requests; i++)
        total += rpc->requests[i].count;
    int64_t delay = provider_book(options->provider, total);
    bool ok = delay <= 0 || options->sleep(options->context, delay) || report_cancelled(error);
    ok = ok && send_wave(rpc, requests, error);

    *result = (WaveResult){.is_settled = true};
    for (const RpcRequest *request = rpc->requests; request < rpc->requests + requests; request++) {
        result->largest = request->count > result->largest ? request->count : result->largest;
        for (size_t i = 0; i < request->count; i++)
            result->is_settled &= request->calls[i]->outcome != RPC_PENDING;
    }
    provider_release(options->provider, rpc->url, places, !result->is_settled && rpc->wave.may_pass,
                     rpc->wave.wait_ms > 0 ? backoff_milliseconds(1, rpc->wave.wait_ms) : 0);
    return ok;
}

// ---- Trying again

// Whether batches were made smaller, after a wave whose largest had `largest` calls.
static bool shrink_batches(Rpc *rpc, size_t largest, int failures) {
    // A rate limit may be below what one batch holds, and then waiting never helps.
    bool is_starved = failures > QUIET_FAILURES && rpc->exchanges[0].status && largest > 2;
    if (largest <= 1 || !(rpc->wave.is_batch_too_large || is_starved))
        return false;
    provider_limit_batch_size(rpc->options->provider, rpc->url,
                              largest > 3 ? largest / 2 : largest - 1);
    return true;
}

// Asks the URL in use one question, once.
static bool ask_aside(Rpc *rpc, RpcCall *call, Error *error) {
    WaveFailure failure = rpc->wave;
    WaveResult result;
    bool ok = run_wave(rpc, call, 1, &result, error);
    if (ok && !result.is_settled)
        *error = rpc->wave.error;
    rpc->wave = failure;
    return ok && result.is_settled;
}

// Providers have many words for an outage. What tells it from a bad question is that a trivial one
// fails too.
static bool is_down(Rpc *rpc) {
    const RpcOptions *options = rpc->options;
    return options->ping &&
           !ask_aside(rpc, &(RpcCall){options->ping, text_of(options->ping_params)}, &(Error){0});
}

static bool lacks_identity(const Rpc *rpc) {
    return rpc->options->has_chain_id && !provider_is_identified(rpc->options->provider, rpc->url);
}

static bool take_identity(const Rpc *rpc, const RpcCall *call, Error *error) {
    int64_t id = reply_number(call->result);
    return provider_identify(rpc->options->provider, call->url, id > 0 ? id : 0, error);
}

bool rpc_identify(Rpc *rpc, Error *error) {
    RpcCall call = {"eth_chainId", TEXT("[]"), .is_optional = true};
    // If it fails now, so will what follows, and it is asked again before the next attempt.
    return !lacks_identity(rpc) || !ask_aside(rpc, &call, &(Error){0}) ||
           take_identity(rpc, &call, error);
}

bool rpc_await_identity(Rpc *rpc, Error *error) {
    RpcCall call = {"eth_chainId", TEXT("[]"), .is_optional = true};
    return !lacks_identity(rpc) ||
           (rpc_run(rpc, &call, 1, error) && take_identity(rpc, &call, error));
}

// A run's count of the waves in a row that got nowhere.
typedef struct {
    int failures;
    int refusals;     // of a kind that is not known to pass, while the node was otherwise working
    size_t dead_ends; // after which there was no point in asking that URL again
} Attempts;

// Whether to try again, after a wave that left calls pending.
static bool recover(Rpc *rpc, Attempts *attempts, Error *error) {
    const RpcOptions *options = rpc->options;
    *error = rpc->wave.error;
    if (rpc->pinned != RPC_ANY_URL)
        return false;
    if (options->note_fault && !options->is_cancelled(options->context))
        options->note_fault(options->context, error->message);
    if (attempts->failures > 0 && has_other_urls(rpc) &&
        provider_set_aside(options->provider, rpc->url)) {
        warn(rpc, error);
        return true;
    }
    attempts->refusals += attempts->failures > 0 && !rpc->wave.may_pass;
    if (attempts->refusals == FEW_FAILURES && !options->fails_fast && is_down(rpc))
        attempts->refusals--;
    if ((options->fails_fast ? attempts->failures : attempts->refusals) > FEW_FAILURES)
        return false;
    if (attempts->failures > QUIET_FAILURES && !options->fails_fast)
        warn(rpc, error);
    if (options->sleep(options->context,
                       backoff_milliseconds(attempts->failures, rpc->wave.wait_ms)))
        return true;
    error->kind = ERROR_TRANSIENT;
    return false;
}

// Whether to go on at another URL, after one has failed for good.
static bool fail_over(Rpc *rpc, Attempts *attempts, const Error *error) {
    Provider *provider = rpc->options->provider;
    if (!has_other_urls(rpc) || error->kind == ERROR_MEMORY ||
        rpc->options->is_cancelled(rpc->options->context) ||
        ++attempts->dead_ends > FEW_FAILURES * provider_options(provider)->url_count)
        return false;
    warn(rpc, error);
    return provider_set_aside(provider, rpc->url) ||
           rpc->options->sleep(rpc->options->context,
                               backoff_milliseconds((int)attempts->dead_ends, 0));
}

// Sends the pending calls in waves of up to RPC_IN_FLIGHT requests. After a wave that left some
// pending, it makes the batches smaller, turns to another URL, or backs off.
bool rpc_run(Rpc *rpc, RpcCall *calls, size_t count, Error *error) {
    Attempts attempts = {0};
    for (size_t pending; (pending = count_pending(calls, count));) {
        rpc->url =
            rpc->pinned != RPC_ANY_URL ? rpc->pinned : provider_choose(rpc->options->provider);
        if (has_other_urls(rpc) && !rpc_identify(rpc, error))
            return false;
        WaveResult result;
        if (!run_wave(rpc, calls, count, &result, error)) {
            if (!fail_over(rpc, &attempts, error))
                return false;
            continue;
        }
        if (count_pending(calls, count) < pending)
            attempts = (Attempts){0};
        else
            attempts.failures++;
        if (shrink_batches(rpc, result.largest, attempts.failures))
            attempts.failures = 0;
        else if (!result.is_settled && !recover(rpc, &attempts, error))
            return false;
    }
    return true;
}

void rpc_pin(Rpc *rpc, size_t url) {
    rpc->pinned = url;
}

void rpc_distrust(Rpc *rpc) {
    if (has_other_urls(rpc))
        provider_set_aside(rpc->options->provider, rpc->url);
}

// ---- The client

RpcCall *rpc_new_calls(Rpc *rpc, size_t count, Error *error) {
    RpcCall *calls = arena_array(&rpc->arena, RpcCall, count + 1);
    if (!calls)
        error_format_memory(error);
    return calls;
}

void rpc_prepare(Rpc *rpc, RpcCall *call, const char *method, const char *params, ...) {
    va_list arguments;
    va_start(arguments, params);
    char *string;
    bool is_made = vasprintf(&string, params, arguments) >= 0;
    va_end(arguments);
    *call = (RpcCall){method, arena_copy(&rpc->arena, is_made ? text_of(string) : TEXT(""))};
    rpc->arena.failed |= !is_made;
    if (is_made)
        free(string);
}

// No memory is kept for the next time: a scan has many Rpcs, and each has held megabytes.
void rpc_reset(Rpc *rpc) {
    for (size_t i = 0; i < RPC_IN_FLIGHT; i++)
        buffer_free(&rpc->exchanges[i].reply);
    arena_free(&rpc->arena);
    rpc->received = 0;
}

Arena *rpc_arena(Rpc *rpc) {
    return &rpc->arena;
}

bool rpc_keep(Rpc *rpc, Buffer *buffer, Text *kept, Error *error) {
    *kept = buffer_move(buffer, &rpc->arena);
    return !rpc->arena.failed || error_set_memory(error);
}

bool rpc_is_unauthorized(const Rpc *rpc) {
    return rpc->exchanges[0].status == HTTP_UNAUTHORIZED;
}

size_t rpc_received(const Rpc *rpc) {
    return rpc->received;
}

void rpc_add_received(Rpc *rpc, size_t size) {
    rpc->received += size;
}

static bool is_cancelled(void *context) {
    const RpcOptions *options = ((const Rpc *)context)->options;
    return options->is_cancelled(options->context);
}

Rpc *rpc_open(const RpcOptions *options, Error *error) {
    Rpc *rpc = calloc(1, sizeof *rpc);
    if (!rpc) {
        error_format_memory(error);
        return NULL;
    }
    rpc->options = options;
    rpc->pinned = RPC_ANY_URL;
    rpc->headers[0] = (HttpHeader){TEXT("Content-Type"), TEXT("application/json")};
    rpc->headers[1] = provider_options(options->provider)->header;
    // One quick retry, so that a cut connection does not take the whole wave with it.
    rpc->http = http_open(&(HttpOptions){.max_in_flight = RPC_IN_FLIGHT,
                                         .retries = 1,
                                         .is_timeout_final = true,
                                         .context = rpc,
                                         .judge = rpc_judge,
                                         .is_cancelled = is_cancelled},
                          error);
    if (rpc->http)
        return rpc;
    free(rpc);
    return NULL;
}

void rpc_close(Rpc *rpc) {
    if (!rpc)
        return;
    http_close(rpc->http);
    for (size_t i = 0; i < RPC_IN_FLIGHT; i++) {
        buffer_free(&rpc->exchanges[i].reply);
        buffer_free(&rpc->requests[i].body);
    }
    arena_free(&rpc->arena);
    free(rpc);
}
