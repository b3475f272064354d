// The watermark of one of an operation's inputs. Rows come in order, more or less, only within one
// file or partition. So each of those has a track of its own, and the slowest counts.
#pragma once

#include "pipeline/transforms/operation/part.h"

typedef struct {
    uint64_t origin, source; // see marks.h; `source` is the origin of that source without a part
    int64_t mark;
    int64_t leap;       // the time of its last row, if the next must confirm it; or WATERMARK_NONE
    int64_t heard_at;   // on its source's transform_listened
    bool is_idle;       // it holds nothing back
    bool has_own_times; // so the times of reading, which rows without one get, do not count
} Track;

// Zeroed, it is ready for watermark_open.
typedef struct {
    const Node *input;
    int64_t delay;
    Buffer tracks;
    Track *current; // the batch's, if its times count
    int64_t others; // the least mark of the other tracks that are not idle
    int64_t now;
} Watermark;

// After any watermark_load. Until a source has been heard from, it holds the watermark back.
void watermark_open(Watermark *watermark, const Node *input, int64_t delay);

// Starts on a batch, whose rows `outlet` describes if it is not NULL. Says what the watermark may
// move to after them, besides what the outlet says.
int64_t watermark_begin(Watermark *watermark, const Batch *batch, const Outlet *outlet,
                        int64_t now);

// Moves the batch's track, if `mark` is ahead of it, and gives the input's watermark.
int64_t watermark_move(Watermark *watermark, int64_t mark);

// Whether a track has been quiet for `timeout` milliseconds. With `retires`, such tracks become
// idle.
bool watermark_find_quiet(Watermark *watermark, int64_t timeout, bool retires);

bool watermark_is_idle(const Watermark *watermark);

void watermark_save(const Watermark *watermark, Buffer *out);
bool watermark_load(Watermark *watermark, Text *rest);
