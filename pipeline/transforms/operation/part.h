// An operation runs as several nodes, its parts: one for each step of its plan (stream/stream.h).
//
//   operation.c   reads the keys, makes the plan and adds the parts
//   input.c       shows another node's rows as events, and finds the watermark in them
//   watermark.c   follows that watermark for each file and partition
//   feed.c        runs a part's statements
//   output.c      turns a result into events (event.h)
//   stage*.c      the parts that remember rows (stage.h)
//
// A watermark says that no more rows are expected up to that time. Each part leaves its own in its
// task's `local`, where its readers find it beside its rows.
#pragma once

#include "ext/query/cursor.h"
#include "ext/stream/stream.h"
#include "pipeline/connector/transform.h"
#include "pipeline/transforms/operation/event.h"

#define WATERMARK_NONE INT64_MIN
#define WATERMARK_END INT64_MAX

// Times stay within this of 1970, so that sums of a few cannot overflow.
#define MAX_EVENT_TIME (INT64_C(1) << 60)

// A row that is this far ahead of all before it may come from a wrong clock. It moves the watermark
// only if the next row is not this far behind it.
enum { WATERMARK_LEAP_MS = 15 * 60 * 1000 };

static inline bool watermark_is_leap(int64_t from, int64_t to) {
    return from == WATERMARK_NONE || to - from > WATERMARK_LEAP_MS;
}

typedef struct {
    int64_t delay, ttl, idle_timeout; // watermarkDelay, globalStateTtl and idleTimeout, in ms
    const Node *whole;
    StreamPlan plan;
    Node **parts; // by the index of their step; NULL for one that no output needs
} Operation;

// The first member of a part's `self`.
typedef struct {
    const Operation *operation;
    const Step *step;
    const Config *origin; // its entry in `inputs`, or its query
    EventKind kind;       // of an input or an output
} Part;

extern const TransformType input_part, output_part, window_part, hold_part, join_part, over_part;

// Whether the part is one that remembers rows.
static inline bool part_is_stage(const Node *part) {
    return part->type != &input_part.node && part->type != &output_part.node;
}

// From `row` on, rows are judged by this watermark. Those before the first cut of a batch are
// judged by that of earlier batches.
typedef struct {
    size_t row;
    int64_t watermark;
} Cut;

// The first member of a part's `local`.
typedef struct {
    Scan table; // shows its rows to its readers' feeds
    bool has_table;
    Buffer cuts;       // an input's
    int64_t watermark; // after its rows; for an input, by this batch alone and less its last row
    int64_t first_time, last_time; // an input's; WATERMARK_NONE if no row has one
    bool is_by_clock;              // and each is only the time at which its row was read
    bool is_idle;                  // a stage's inputs are quiet, and it has given all that it held
    bool has_watermark;            // a stage has had a turn on this worker
    bool gave_rows;                // along with that watermark
} Outlet;

// ---- feed.c

// The place of the task's input `index` on this worker.
Outlet *part_outlet(Task *task, size_t index);

// Whether the feed reads the task's input `index`.
bool feed_reads(const Task *task, const Feed *feed, size_t index);

// Some rows of one of a task's inputs.
typedef struct {
    size_t input;
    size_t first, end;
} Stretch;

typedef bool RowTaker(void *context, const Value *row, Error *error);

// Runs a feed over a stretch, with its other tables empty. An error says which row caused it.
bool feed_run(Task *task, const Feed *feed, Cursor *cursor, Stretch stretch, RowTaker *take,
              void *context, Error *error);

// For NodeType's `explain`.
bool part_explain(Node *node, Buffer *out, Error *error);
