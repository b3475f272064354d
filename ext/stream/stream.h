// The stream planner's public interface. It compiles Flink queries over streams into a list of
// steps.
//
// SQLite sees only one batch at a time. So each stateful part of a query (a window, a join, OVER)
// is cut out and becomes a step, which the engine runs in C. The stateless SQL between steps
// becomes their feeds:
//
//     SELECT window_end, count(*) * 2 FROM TABLE(TUMBLE(TABLE logs, …)) WHERE ok GROUP BY …
//
//     step 0  INPUT
//     step 1  GROUP    fed by  SELECT eventtimestamp FROM step 0 WHERE ok
//     step 2  OUTPUT   fed by  SELECT window_end, result_0 * 2 FROM step 1
//
// Everything lives in the plan's arena. An error has an offset into the statement that was being
// added.
#pragma once

#include "ext/rewrite/rewrite.h"

typedef struct Step Step;
typedef struct StreamTable StreamTable;
typedef VECTOR(const Step *) Steps;

#define STREAM_NO_COLUMN SIZE_MAX

// STREAM_MAX_OVERLAP is the most windows that one row may belong to.
enum { STREAM_MAX_OVERLAP = 100000, STREAM_MAX_KEYS = 64, STREAM_MAX_GROUPING_SETS = 1024 };

typedef struct {
    // A stateless query over the output of earlier steps. It gives the same rows however that
    // output is cut into batches.
    Statement statement;
    Steps reads;
    Text table;         // HOLD and JOIN: the name of these rows in the step's own statements
    Schema shown;       // and the columns that they have there
    size_t time_column; // the row's event time, or STREAM_NO_COLUMN
} Feed;

// A range of a feed's columns.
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
    WINDOW_WHOLE, // one window over all of the input
    WINDOW_GIVEN, // the time column holds the window's end, and the next column its start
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
    STEP_GROUP, // emits the columns of GroupColumn, the keys, and each call's result
    STEP_HOLD,  // buffers rows until their window ends, and then runs `result` over them
    STEP_JOIN,  // runs `result` over new rows and the other feed's earlier ones
    STEP_OVER,  // emits its feed's first `width` columns and each call's result, by time
    STEP_OUTPUT,
} StepKind;

// GROUP_SET is the number of the row's grouping set.
typedef enum { GROUP_START, GROUP_END, GROUP_TIME, GROUP_SET, GROUP_FIRST_KEY } GroupColumn;

struct Step {
    StepKind kind;
    size_t index;
    Text table; // the name by which feeds read its output
    Schema schema;
    Extractions extractions; // the parts of its cells that those feeds read
    VECTOR(Feed) feeds;
    size_t offset;
    const char *needs_end; // if it emits only when its input ends: the reason, for messages
    bool is_timeless;      // it has no watermark until its input ends
    bool is_on_clock;      // its time is PROCTIME()

    Window window;                  // GROUP; HOLD, which is WHOLE or GIVEN
    Span keys;                      // GROUP
    VECTOR(uint64_t) grouping_sets; // GROUP: a bit for each key that is in the set
    Span partition;                 // GROUP by session, and OVER
    VECTOR(StepCall) calls;         // GROUP and OVER

    // OVER. `frame` is how far back the frame reaches, in rows if `counts_rows` and otherwise in
    // milliseconds. INT64_MAX means unbounded.
    size_t width;
    bool counts_rows;
    int64_t frame;

    // HOLD and JOIN.
    Statement result;

    // JOIN. The last `key_count` columns of each feed are the join keys. In the tables that the
    // statements read, each row also has its position as one more column.
    size_t key_count;
    int64_t reach[2];  // in a join on time: how much later than a row its matches can be
    bool is_outer[2];  // whether that feed's unmatched rows are emitted too
    Statement matches; // in an outer join: returns the positions of the matching pairs
    Statement padded;  // and the result for unmatched rows, run with the other table empty
};

// The caller sets the members above the blank line, and zeroes the rest.
typedef struct {
    Arena *arena;
    const char *prefix; // of the names that its tables get in SQLite
    void *context;
    void (*warn)(void *context, Error *warning);

    VECTOR(Step *) steps; // each after those that it reads
    VECTOR(StreamTable *) tables;
} StreamPlan;

// `time_column` is the event time, a TIMESTAMP(3).
bool stream_add_input(StreamPlan *plan, Text name, Schema schema, size_t time_column, Error *error);
bool stream_add_view(StreamPlan *plan, Text name, Text sql, Error *error);
bool stream_add_output(StreamPlan *plan, Text sql, Error *error); // becomes the last step
