// A position: how much of each origin a sink has. An origin is a source, or one of a source's parts
// that are read side by side, such as a followed file or a Kafka partition. It is known by a hash
// of those names, so a position survives any edit that keeps them.
#pragma once

#include "ext/base/buffer.h"

// The origin of the rows that no source gives: those of a SELECT without FROM when a run opens, and
// what windows still hold when it completes.
enum { ORIGIN_OF_RUN = 1 };

// That of what windows give because their input is quiet. Its offsets are those of checkpoints.
enum { ORIGIN_OF_TIMERS = 2 };

// That of the windows which a backfill gives at its end, because the live run has given them.
enum { ORIGIN_OF_CATCHING_UP = 3 };

// The `history` of a mark that state format 1 stored.
#define HISTORY_UNKNOWN UINT64_MAX

typedef struct {
    uint64_t origin;
    uint64_t offset;  // the sink has all that the origin gave up to here
    uint64_t history; // it has all that is final up to here, as a backfill counts
    uint64_t rows;    // and so many rows of the next batch, which only state format 1 allowed
} Mark;

// Zeroed, it is empty.
typedef struct {
    Buffer sorted; // by origin
} Marks;

// Connectors use source_origin.
uint64_t marks_origin(Text source, Text part);

static inline size_t marks_count(const Marks *marks) {
    return marks->sorted.size / sizeof(Mark);
}

static inline Mark *marks_at(const Marks *marks, size_t index) {
    return (Mark *)(void *)marks->sorted.data + index;
}

// All zero but for `origin`, if there is none.
Mark marks_get(const Marks *marks, uint64_t origin);

// Keeps the later of `mark` and the one of its origin. Running out of memory is sticky, as in a
// Buffer, and marks_append passes it on.
void marks_advance(Marks *marks, Mark mark);
void marks_merge(Marks *marks, const Marks *more);

void marks_remove(Marks *marks, uint64_t origin);

// As words such as " 9f3c0a7e5b1d2468=1048576/1048576+0". Parsing passes over other words.
void marks_append(Buffer *out, const Marks *marks);
void marks_parse(Marks *marks, Text words);

void marks_clear(Marks *marks);
void marks_free(Marks *marks);
