// Compiles Flink queries over streams into steps. SQLite sees one batch at a time, so whatever must
// remember rows (a window, a join, OVER) is cut out of its query and becomes a step of its own:
//
//     SELECT window_end, count(*) * 2 FROM TABLE(TUMBLE(TABLE logs, …)) WHERE ok GROUP BY …
//
//     step 0  INPUT
//     step 1  GROUP    fed by  SELECT eventtimestamp FROM step 0 WHERE ok
//     step 2  OUTPUT   fed by  SELECT window_end, result_0 * 2 FROM step 1
//
// A feed gives the same rows however its tables are cut into batches. Everything lives in the
// plan's arena, and an error has an offset into the statement that was being added.
#pragma once

#include "ext/rewrite/rewrite.h"

typedef struct Step Step;
typedef struct StreamTable StreamTable;
typedef VECTOR(const Step *) Steps;

#define STREAM_NO_COLUMN SIZE_MAX

// The most windows that a row may be copied into, and that an aggregate may span.
enum { STREAM_MAX_OVERLAP = 100000, STREAM_MAX_KEYS = 64, STREAM_MAX_GROUPING_SETS = 1024 };

typedef struct {
    Statement statement;
    Steps reads;
    Text table;         // HOLD and JOIN: what the step's own statements call these rows,
    Schema shown;       // and its columns
    size_t time_column; // what places a row in time, if anything does
} Feed;

// Some columns of a feed.
typedef struct {
    size_t first, count;
} Span;

typedef enum { CALL_AGGREGATE, CALL_LAG, CALL_ROW_NUMBER } CallKind;

typedef struct {
    CallKind kind;
    Site site;
    Span arguments;
    size_t filter; // a column, or STREAM_NO_COLUMN
    bool is_distinct;
    int64_t distance; // LAG
} StepCall;

typedef enum {
    WINDOW_WHOLE, // all of the input
    WINDOW_GIVEN, // the time column is the window's end, and the next one its start
    WINDOW_TUMBLE,
    WINDOW_HOP,
    WINDOW_CUMULATE,
    WINDOW_SESSION,
} WindowKind;

// In milliseconds. `step` is HOP's slide, and `size` is SESSION's gap.
typedef struct {
    WindowKind kind;
    int64_t step, size, offset;
} Window;

typedef enum {
    STEP_INPUT,
    STEP_GROUP, // gives the columns of GroupColumn, the keys, and each call's result
    STEP_HOLD,  // keeps rows until their window ends, and then gives its `result` over them
    STEP_JOIN,  // gives its `result` over new rows and the other feed's earlier ones
    STEP_OVER,  // gives its feed's first `width` columns in order of time, and each call's result
    STEP_OUTPUT,
} StepKind;

// GROUP_SET is the number of the row's grouping set.
typedef enum { GROUP_START, GROUP_END, GROUP_TIME, GROUP_SET, GROUP_FIRST_KEY } GroupColumn;

struct Step {
    StepKind kind;
    size_t index;
    Text table; // what feeds call its rows
    Schema schema;
    Extractions extractions; // that they ask of it
    VECTOR(Feed) feeds;
    size_t offset;
    const char *needs_end; // if it gives nothing until its input ends, what it is, in words
    bool is_timeless;      // it has no watermark until then
    bool is_on_clock;      // its time is PROCTIME()

    Window window;                  // GROUP; HOLD, which is WHOLE or GIVEN
    Span keys;                      // GROUP
    VECTOR(uint64_t) grouping_sets; // GROUP: a bit for each key that is in the set
    Span partition;                 // GROUP by session, and OVER
    VECTOR(StepCall) calls;         // GROUP and OVER

    // OVER. A frame reaches back so many rows or milliseconds, or INT64_MAX.
    size_t width;
    bool counts_rows;
    int64_t frame;

    // HOLD and JOIN.
    Statement result;

    // JOIN. A feed's rows end in `key_count` keys, and the tables of the statements have the row's
    // position as one more column.
    size_t key_count;
    int64_t reach[2];  // with time columns: how far ahead of a row its last partner may lie
    bool is_outer[2];  // rows without a partner are kept…
    Statement matches; // …so this gives the positions of the pairs,
    Statement padded;  // and this the result for such rows, with the other table empty
};

// Set the first members, and zero the rest.
typedef struct {
    Arena *arena;
    const char *prefix; // of its tables' names in SQLite
    void *context;
    void (*warn)(void *context, Error *warning);

    VECTOR(Step *) steps; // each after those that it reads
    VECTOR(StreamTable *) tables;
} StreamPlan;

// `time_column` is the event time, a TIMESTAMP(3).
bool stream_add_input(StreamPlan *plan, Text name, Schema schema, size_t time_column, Error *error);
bool stream_add_view(StreamPlan *plan, Text name, Text sql, Error *error);
bool stream_add_output(StreamPlan *plan, Text sql, Error *error); // becomes the last step
