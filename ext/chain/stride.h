// How many blocks to ask a node for at once. It grows while answers are small, and closes in on the
// node's cap. Several ranges may be under way, but only one that is wider than any answered so far.
#pragma once

#include "ext/chain/rpc.h"

typedef struct {
    int64_t most;    // that may be asked for; the caller sets this, and zeroes the rest
    int64_t width;   // to ask for next
    int64_t widest;  // that was answered
    int64_t refused; // the narrowest that was refused for its width alone, or 0
    int trusted;     // answers for which that is still believed: it may have been a bad moment
    int holding;     // answers for which `width` is not to grow
    bool is_probing; // a range wider than `widest` is under way
} Stride;

typedef struct {
    int64_t width;
    bool is_probe;
} StrideStep;

// The next range, of the `available` blocks. Its width is 0 if it should wait for the probe.
StrideStep stride_start(Stride *stride, int64_t available);

// One of these ends each step. An answer was `size` bytes for the first `covered` of its blocks.
void stride_answer(Stride *stride, StrideStep step, int64_t covered, size_t size);
void stride_refuse(Stride *stride, StrideStep step, RpcOutcome refusal);
void stride_abandon(Stride *stride, StrideStep step);
