// UUIDs.
#include "ext/codec/uuid.h"
#include "ext/functions/session.h"

static bool uuid(Call *call) {
    return uuid_append_random(call->out, call->error) && call_return_out(call);
}

static bool uuid7(Call *call) {
    return uuid_append_timed(call->out, session_clock() / 1000000, call->error) &&
           call_return_out(call);
}

static const Function functions[] = {
    {"uuid() -> VARCHAR", uuid, .flags = FUNCTION_VOLATILE | FUNCTION_RANDOM,
     .help = "A random UUID (version 4), new for each row.", .example = "length(uuid()) => 36"},
    {"uuid7() -> VARCHAR", uuid7, .flags = FUNCTION_VOLATILE | FUNCTION_RANDOM,
     .help = "A UUID that begins with the time in milliseconds (version 7), new for each row.",
     .example = "substr(uuid7(), 15, 1) => 7"},
};

const FunctionFamily uuid_functions = {"Text", functions, COUNT_OF(functions)};
