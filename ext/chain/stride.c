#include "ext/chain/stride.h"

#include "ext/chain/fetcher.h"

enum {
    FIRST_WIDTH = 4,
    GROWTH = 16,
    WIDE = 64, // such a range shrinks to a quarter when it holds too much, and others to half
    HOLDING_ANSWERS = 32,
    TRUSTED_ANSWERS = 256,
    CLOSE_ENOUGH = 16, // within so many parts of the cap, finding it is not worth more refusals
};

static int64_t lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

StrideStep stride_start(Stride *stride, int64_t available) {
    if (stride->width == 0)
        stride->width = lesser(FIRST_WIDTH, stride->most);
    int64_t width = lesser(stride->width, available);
    if (width <= stride->widest)
        return (StrideStep){width};
    if (stride->is_probing)
        return (StrideStep){width <= 2 * stride->widest ? stride->widest : 0};
    stride->is_probing = true;
    return (StrideStep){width, .is_probe = true};
}

void stride_abandon(Stride *stride, StrideStep step) {
    if (step.is_probe)
        stride->is_probing = false;
}

// Halfway to the width that was refused.
static int64_t ceiling(const Stride *stride) {
    if (stride->holding > 0)
        return stride->width;
    if (!stride->refused)
        return stride->most;
    int64_t gap = stride->refused - stride->widest;
    return stride->widest + (gap * CLOSE_ENOUGH > stride->widest ? gap / 2 : 0);
}

void stride_answer(Stride *stride, StrideStep step, int64_t covered, size_t size) {
    stride_abandon(stride, step);
    if (covered > stride->widest && (!stride->refused || covered < stride->refused))
        stride->widest = covered;
    stride->holding -= stride->holding > 0;
    if (stride->refused && --stride->trusted == 0)
        stride->refused = 0;

    // A short range says little of a long one, unless it is too large already.
    int64_t fitting = chain_fitting_count(covered, size);
    int64_t wanted = lesser(lesser(fitting, GROWTH * covered), ceiling(stride));
    if (wanted > stride->width || (fitting < stride->width && 2 * fitting < GROWTH * covered))
        stride->width = wanted;
}

void stride_refuse(Stride *stride, StrideStep step, RpcOutcome refusal) {
    stride_abandon(stride, step);
    int64_t narrower = step.width / (step.width >= WIDE ? 4 : 2);
    if (refusal == RPC_TOO_WIDE) {
        stride->refused = stride->refused ? lesser(stride->refused, step.width) : step.width;
        stride->trusted = TRUSTED_ANSWERS;
        stride->widest = stride->widest < stride->refused ? stride->widest : 0;
        narrower = stride->widest ? ceiling(stride) : narrower;
    } else {
        stride->holding = HOLDING_ANSWERS;
    }
    stride->width = lesser(stride->width, narrower > 0 ? narrower : 1);
}
