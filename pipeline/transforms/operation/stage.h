// The parts that remember rows. Workers run a stage's feeds side by side; then, in the order of the
// batches, its method takes their rows and gives what the watermark allows. So the result does not
// depend on the number of workers.
#pragma once

#include "ext/base/heap.h"
#include "ext/types/record.h"
#include "pipeline/transforms/operation/pane.h"
#include "pipeline/transforms/operation/watermark.h"

// A method gives its rows in pieces of about this many.
enum { STAGE_PIECE_SIZE = 4096 };

typedef struct Stage Stage;

// Some rows of a feed, one after another. They last until `give` has been called to its end.
typedef struct {
    size_t feed;
    const Value *values;
    size_t width, count;

    // The stage's; or, for rows straight from the operation's inputs, that of those alone. The
    // stage's may lag behind it for no better reason than that another stage has yet to report.
    int64_t watermark;

    Panes partial; // what `aggregate` made of the rows; or empty
} Arrivals;

typedef struct {
    size_t size; // of `state`, which starts zeroed
    bool (*open)(Stage *stage, Error *error);

    // Rows whose time, if they have one, is not NULL and in range.
    bool (*take)(Stage *stage, Arrivals rows, Error *error);

    // Gives all that is due, unless stage_is_full first: it is then called again.
    bool (*give)(Stage *stage, Error *error);

    // `load` takes what `save` wrote off `*rest`. It need set no error if that is damaged.
    bool (*save)(Stage *stage, Buffer *out, Error *error);
    bool (*load)(Stage *stage, Text *rest, Error *error);
    void (*close)(Stage *stage);

    // Optional: partial aggregation. It runs beside other workers, before `take`, and fills
    // `rows->partial`, so that `take` has only to merge. It gives false if that failed or was not
    // worth while, and `take` then goes through the rows itself.
    bool (*aggregate)(Grouper *grouper, Arrivals *rows);
} Method;

extern const Method slice_method, session_method, hold_method, join_method, over_method;

typedef struct {
    int64_t mark;
    bool is_idle;
    Watermark tracks; // if it is one of the operation's own inputs
} StageInput;

struct Stage {
    Part part;
    const Method *method;
    void *state;
    int64_t watermark;
    int64_t lag;       // how far behind the watermark a row that it gives may be; set by `open`
    int64_t now;       // by the clock, in milliseconds
    int64_t ttl_clock; // the same, less the time in which the run was stopped or held up
    int64_t late;      // how many rows were too late
    bool *expires;     // for each feed, whether it is endless, so that globalStateTtl applies
    Task *task;        // whose turn it is
    RowBuffer *out;    // that task's
    RowKey key;        // for stage_key
    Value *values;     // for kept_values

    // The rest is not the method's.
    StageInput *inputs;
    int64_t last_due;       // the watermark at which all that it holds will have been given
    int64_t clock_mark;     // the clock at the last checkpoint, less the delay
    int64_t live_watermark; // in a backfill, where the live run's stands
    const struct Move *taking;
    int64_t late_before, late_reported, reported_at;
};

// For `take`: counts a row that is dropped, and sets its event aside if there is a dead-letter
// file.
bool stage_drop_late(Stage *stage, const Value *row, Error *error);

// For `take`: what a row at `time` is part of will be given when the watermark is at `due`. A quiet
// stream moves on that far, but not for the sake of a row from the future.
static inline void stage_note_due(Stage *stage, int64_t time, int64_t due) {
    enum { MOST_AHEAD_MS = 24 * 60 * 60 * 1000 };
    if (due > stage->last_due && time <= stage->now + MOST_AHEAD_MS)
        stage->last_due = due;
}

static inline bool stage_is_full(const Stage *stage) {
    return stage->out->rows.count >= STAGE_PIECE_SIZE;
}

// A clock that is set back must not make rows late.
static inline int64_t stage_row_time(const Stage *stage, Value time) {
    return stage->part.step->is_on_clock && time.integer <= stage->watermark ? stage->watermark + 1
                                                                             : time.integer;
}

// Sets `stage->key` to some columns of a feed's row.
bool stage_key(Stage *stage, size_t feed, const Value *row, Span columns, Error *error);

// ---- For a method whose step has statements of its own

// What those statements see of a feed. Empty it with row_buffer_reset; it is on show from the next
// stage_show on.
RowBuffer *stage_table(Stage *stage, size_t feed);
bool stage_show(Stage *stage, Error *error);

// The next row of one of the step's statements, as cursor_next gives it.
bool stage_next(Stage *stage, const Statement *statement, const Value **row, Error *error);

// Gives the rows of `*running`, if it is not NULL, and sets it to NULL after the last.
bool stage_drain(Stage *stage, const Statement **running, Error *error);

// A row that waits in a heap. Its record (types/record.h) follows it.
typedef struct Kept {
    HeapItem item;
    struct Kept *previous, *next; // these four are the method's
    void *owner;
    uint64_t round;
    uint32_t feed;
    bool is_matched;
    size_t size;
    char record[];
} Kept;

// A new row, in `heap`; NULL on failure. It is freed with free.
Kept *kept_add(Stage *stage, Heap *heap, size_t feed, const Value *row, int64_t due, Error *error);

// The row's values, with room for one more. They last until the next call.
Value *kept_values(Stage *stage, const Kept *kept);

// A loaded row is in no heap; NULL on failure.
void kept_save(const Kept *kept, Buffer *out);
Kept *kept_load(const Stage *stage, Text *rest, Error *error);

bool kept_save_all(const Heap *heap, Buffer *out, Error *error);
bool kept_load_all(Stage *stage, Heap *heap, Text *rest, Error *error);
void kept_free_all(Heap *heap);
