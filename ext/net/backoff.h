// How long to wait before trying a server again.
#pragma once

#include <stdint.h>

enum {
    BACKOFF_FIRST_MS = 100,
    BACKOFF_LONGEST_MS = 30000,        // by our own choice
    BACKOFF_LONGEST_ASKED_MS = 300000, // at the server's request
};

// The wait doubles with each of the `failures`, which count from 1. `asked` is the least that the
// server wants, or 0.
static inline int64_t backoff_milliseconds(int failures, int64_t asked) {
    int64_t wait = BACKOFF_FIRST_MS;
    for (int i = 1; i < failures && wait < BACKOFF_LONGEST_MS; i++)
        wait *= 2;
    wait = wait < BACKOFF_LONGEST_MS ? wait : BACKOFF_LONGEST_MS;
    asked = asked < BACKOFF_LONGEST_ASKED_MS ? asked : BACKOFF_LONGEST_ASKED_MS;
    return asked > wait ? asked : wait;
}
