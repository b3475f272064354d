// One run of a function on SQLite's behalf: what typed.c and plain.c, the two ways in, share.
#pragma once

#include "ext/functions/session.h"
#include "ext/functions/site.h"

typedef struct {
    Call call;
    sqlite3_context *context;
    Site *site;        // of a scalar in a rewritten query; else NULL
    int first_carrier; // where SQLite has the call's first argument; -1 if it cannot cache for us
    bool is_nested;    // inside another call, so with memory of its own
    Value few[8];      // the arguments, if they fit
    Buffer out;
    Arena scratch;
    Error error;
} Invocation;

// This runs for every call of every row, so what is set later is not cleared first.
static inline void invocation_begin(Invocation *invocation, sqlite3_context *context,
                                    Session *session) {
    invocation->context = context;
    invocation->site = NULL;
    invocation->first_carrier = -1;
    invocation->is_nested = session->is_busy;
    invocation->call.out = &session->out;
    invocation->call.scratch = &session->scratch;
    invocation->call.error = &invocation->error;
    invocation->call.session = session;
    invocation->call.context = invocation;
    invocation->call.result = value_null();
    if (invocation->is_nested) {
        invocation->out = (Buffer){0};
        invocation->scratch = (Arena){0};
        invocation->call.out = &invocation->out;
        invocation->call.scratch = &invocation->scratch;
    }
    session->is_busy = true;
}

// Readies the call for `site`, and gives room for its arguments. NULL on failure.
static inline Value *invocation_prepare(Invocation *invocation, const Site *site) {
    Call *call = &invocation->call;
    Value *arguments = site->count <= COUNT_OF(invocation->few)
                           ? invocation->few
                           : arena_array(call->scratch, Value, site->count);
    if (!arguments)
        error_format_memory(call->error);
    call->function = site->function;
    call->count = site->count;
    call->arguments = arguments;
    call->types = site->types;
    call->result_type = site->result;
    return arguments;
}

// The slow half of invocation_conclude. Always false.
bool invocation_fail(Call *call, bool succeeded);

// Whether a body that has returned `succeeded` has a result; if not, completes the error.
static inline bool invocation_conclude(Call *call, bool succeeded) {
    return (succeeded && !call->out->failed && !call->scratch->failed &&
            (call->result.tag != VALUE_BYTES || call->result.bytes.size <= VALUE_MAX_SIZE)) ||
           invocation_fail(call, succeeded);
}

// Runs the body, or with `step` that part of an aggregate, unless a NULL argument forbids it.
bool invocation_run(Invocation *invocation);
bool invocation_step(Invocation *invocation, bool (*step)(void *state, Call *call), void *state);
bool invocation_result(Invocation *invocation, void *state);

// Gives SQLite the result of a run.
void invocation_return(Invocation *invocation);

// Gives SQLite the error, if the invocation has failed.
void invocation_end(Invocation *invocation, bool succeeded);
