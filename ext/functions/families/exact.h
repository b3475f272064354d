// Arguments and results of the exact numeric types (integers, DECIMAL, U256, I256), as their
// unscaled numbers.
#pragma once

#include "ext/functions/function.h"
#include "ext/types/packed.h"
#include "ext/types/value_text.h"

static inline void call_exact(const Call *call, size_t index, Wide *number) {
    packed_read_number(call->types[index], call->arguments[index], number);
}

// Fails if the result's type does not hold the number.
static inline bool call_return_exact(Call *call, const Wide *number) {
    return packed_make_number(call->result_type, number, call->scratch, &call->result, call->error);
}

static inline bool exact_absolute(Call *call) {
    Wide number;
    call_exact(call, 0, &number);
    number.negative = false;
    return call_return_exact(call, &number);
}

static inline bool exact_to_string(Call *call) {
    value_append_text(call->out, call->types[0], call->arguments[0]);
    return call_return_out(call);
}
