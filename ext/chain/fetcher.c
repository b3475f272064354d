#include "ext/chain/fetcher.h"

#include "ext/base/clock.h"
#include "ext/chain/reply.h"
#include "ext/net/backoff.h"

#include <stdlib.h>

enum {
    AIMED_SIZE = 1280 << 10, // of an answer. Eight threads each hold several copies of one
    ASKINGS = 3,
    NAP_MS = 25,
    QUIET_FAILURES = 4, // a node that is late usually catches up in a moment
    MOST_DISPUTES = 12, // which take about a minute
};

BlockHash block_hash_of(Text json) {
    BlockHash hash = {""};
    Text text = reply_text(json);
    for (size_t i = 0; i < text.size; i++) {
        if (i == sizeof hash.string - 1 || !ascii_is_word(text.data[i]))
            return (BlockHash){""};
        hash.string[i] = ascii_lower(text.data[i]);
    }
    return hash;
}

// ---- Driving a fetcher

bool fetcher_is_cancelled(const Fetcher *fetcher) {
    const ChainHost *host = &fetcher->scan->host;
    return *fetcher->client->is_closing || host->is_stopping(host->context);
}

static bool is_cancelled(void *fetcher) {
    return fetcher_is_cancelled(fetcher);
}

static bool pause_for(void *fetcher, int64_t milliseconds) {
    for (int64_t end = clock_milliseconds() + milliseconds; !fetcher_is_cancelled(fetcher);) {
        int64_t left = end - clock_milliseconds();
        if (left <= 0)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = (left < NAP_MS ? left : NAP_MS) * 1000000}, NULL);
    }
    return false;
}

static void warn(void *context, const char *message) {
    dataset_scan_warn(((const Fetcher *)context)->scan, "%s; trying again", message);
}

static void note_fault(void *context, const char *message) {
    dataset_scan_note_fault(((const Fetcher *)context)->scan, message);
}

bool fetcher_open(Fetcher *fetcher, const ChainClient *client, Error *error) {
    const ChainFamily *family = client->family;
    *fetcher = (Fetcher){client, client->scan,
                         .options = {.provider = client->provider,
                                     .ping = family->ping,
                                     .ping_params = family->ping_params,
                                     .has_chain_id = family->has_chain_id,
                                     .timeout_ms = client->scan->timeout,
                                     .context = fetcher,
                                     .is_cancelled = is_cancelled,
                                     .sleep = pause_for,
                                     .warn = warn,
                                     .note_fault = note_fault},
                         .self = calloc(1, family->size)};
    if (!fetcher->self)
        return error_set_memory(error);
    fetcher->rpc = rpc_open(&fetcher->options, error);
    return fetcher->rpc;
}

void fetcher_close(Fetcher *fetcher) {
    if (fetcher->self)
        fetcher->client->family->close(fetcher);
    free(fetcher->self);
    rpc_close(fetcher->rpc);
    *fetcher = (Fetcher){0};
}

Fetcher *fetcher_reset(Fetcher *fetcher) {
    rpc_reset(fetcher->rpc);
    fetcher->refusal = RPC_ANSWERED;
    fetcher->is_near_head = false;
    return fetcher;
}

void fetcher_note_success(Fetcher *fetcher) {
    fetcher->failures = fetcher->disputes = 0;
    dataset_scan_note_success(fetcher->scan);
}

void fetcher_back_off(Fetcher *fetcher, const Error *error) {
    fetcher->failures++;
    if (fetcher_is_cancelled(fetcher))
        return;
    note_fault(fetcher, error->message);
    if (fetcher->failures > QUIET_FAILURES && provider_may_warn(fetcher->client->provider))
        warn(fetcher, error->message);
    pause_for(fetcher, backoff_milliseconds(fetcher->failures, 0) / 2);
}

// ---- For a family

void chain_count_dispute(Fetcher *fetcher, Error *error) {
    fetcher->disputes++;
    if (fetcher->disputes > 1)
        rpc_distrust(fetcher->rpc);
    error->kind = fetcher->disputes < MOST_DISPUTES ? ERROR_TRANSIENT : ERROR_INVALID;
    error_format_hint(error, "use another node; or, if this chain is just like that, take its "
                             "answers unchecked with `trust_node: true`");
}

bool chain_check(const Rpc *rpc, const RpcCall *call, Error *error) {
    if (call->outcome == RPC_ANSWERED)
        return true;
    rpc_format_refusal(rpc, call, error);
    error->kind = call->outcome == RPC_MISSING ? ERROR_TRANSIENT : ERROR_INVALID;
    return false;
}

bool chain_ask(Rpc *rpc, RpcCall *calls, size_t count, Error *error) {
    for (int round = 0; round < ASKINGS; round++) {
        bool is_missing = false;
        for (size_t i = 0; i < count; i++) {
            is_missing |= calls[i].outcome == RPC_MISSING;
            calls[i].outcome = calls[i].outcome == RPC_MISSING ? RPC_PENDING : calls[i].outcome;
        }
        if (is_missing)
            rpc_distrust(rpc);
        if (!rpc_run(rpc, calls, count, error))
            return false;
    }
    return true;
}

bool chain_run(Rpc *rpc, RpcCall *calls, size_t count, Error *error) {
    bool ok = chain_ask(rpc, calls, count, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = chain_check(rpc, &calls[i], error);
    return ok;
}

int64_t chain_fitting_count(int64_t count, size_t size) {
    double fitting = (double)count * AIMED_SIZE / (double)(size + 1);
    return fitting < 1 ? 1 : fitting > INT32_MAX ? INT32_MAX : (int64_t)fitting;
}
