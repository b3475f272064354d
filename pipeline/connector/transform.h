// The contract with a transform. transforms/throttle.c is the smallest.
//
// A transform may give its output in pieces, so that memory does not grow with it. Its `commit`, or
// its `work` if transform_may_give_pieces, sets the task's `has_more`. The piece goes downstream,
// and the same callback is called again with `has_more` cleared and `piece` one higher.
#pragma once

#include "pipeline/connector/node.h"

// What the planner may assume of a transform's output.
typedef enum {
    OUTPUT_UNKNOWN,
    OUTPUT_OF_QUERY, // the result of the NodeQuery that is its `self`
    OUTPUT_AS_INPUT, // its input's rows, unchanged and unread
} OutputKind;

// `visit` is given one key after another.
typedef struct {
    bool (*visit)(void *context, Text key, Error *error);
    void *context;
} KeyVisitor;

// A node that dynamic_table_check looks in. It gives no rows and needs no reader, and it takes each
// batch before all nodes that are not upstream of it. Its `self` begins with the NodeQuery that
// fills it, if it has inputs.
typedef struct {
    // Any worker may call it at any time.
    bool (*contains)(Node *node, const Batch *batch, Text key, bool *found, Error *error);

    // Visits at least the keys that a check could find now, unless `*version`, which starts as 0,
    // shows that it has gained none since. Keys from the stream count only if it `heeds_stream`.
    bool (*list)(Node *node, bool heeds_stream, uint64_t *version, KeyVisitor visitor,
                 Error *error);

    // After `work`, in the place of `commit`: visits the keys that it would have added.
    bool (*show)(Task *task, KeyVisitor visitor, Error *error);
} LookupTable;

typedef struct {
    NodeType node;
    OutputKind output;
    const LookupTable *lookup; // if it is one
    bool is_default;           // a transform without `type` is one of these
    bool names_inputs;         // it has no `from`: `configure` finds its inputs, if any
    bool holds_rows;           // from batch to batch, so no edit may change what they mean
    bool sets_op;              // it may give updates and deletes, or turn deletes into inserts
    bool wants_ticks;          // `commit` is called for every batch, with rows or not

    // Adds the nodes that do this one's work, with transform_add_part. It is called before any node
    // has its keys or inputs, so that others can name those parts.
    bool (*expand)(Node *node, Error *error);

    // Sets the node's `schema`. Its inputs are planned.
    bool (*plan)(Node *node, Error *error);

    // Whether a replay of its input might give other rows, or give them with other batches. Sinks
    // downstream then get rows at least once. It is asked when all nodes are planned.
    bool (*depends_on_timing)(const Node *node);

    // Called when the batch brings it rows.
    bool (*work)(Task *task, Error *error);
    bool (*commit)(Task *task, Error *error);
} TransformType;

// ---- For `expand` and `configure`

// NULL on failure. A part shares the whole's `on_error`, and an output also its `primary_key`. No
// other key is read for it.
Node *transform_add_part(Node *whole, const TransformType *type, Text name, bool is_output,
                         Error *error);

// A number that no other transform has, for names that must be the pipeline's only ones.
size_t transform_number(const Node *node);

// Makes `input` an input of `node`, unless it is one.
bool transform_connect(Node *input, Node *node, Error *error);

// The same by name. An error is located at `where`.
bool transform_add_input(Node *node, Text name, const Config *where, Error *error);

// Says which columns the node takes its input to have. A source that would infer its own uses these
// instead, if all its readers agree.
void transform_expect(Node *node, Schema columns);

// ---- From `plan` on

// The nodes that have this one as an input.
const Nodes *transform_readers(const Node *node);

// How many sources the pipeline has.
size_t transform_count_sources(const Node *node);

// Whether a source upstream of the node has this source_origin.
bool transform_is_fed_by(const Node *node, uint64_t origin);

// Those upstream of the node, once all nodes are planned; and whether one of them `mixes_parts`.
const Nodes *transform_sources(const Node *node);
bool transform_mixes_parts(const Node *node);

// The first column that a query downstream would miss if the node gave its `schema` as it stands,
// in `arena`. Empty if there is none.
Text transform_find_missed_column(const Node *node, Arena *arena);

// ---- While rows move

// Whether `work` may set `has_more`. Only for a transform that has no `commit`.
bool transform_may_give_pieces(const Node *node);

// This worker's task at one of the task's inputs.
Task *transform_input_task(Task *task, size_t index);

// Whether it is certain that `input` gives no rows from this batch on.
bool transform_input_has_ended(const Node *input, const Batch *batch);

// Whether a source can fall silent without ending, and for how many milliseconds it has been asked
// for rows. That clock stands still while something downstream holds the source up.
bool transform_may_be_quiet(const Node *source);
int64_t transform_listened(const Node *source);

// For the metrics: how many rows have come too late, in this process.
void transform_set_late_rows(const Node *node, uint64_t count);

// From `commit`, if the node has a `dead_letter`: sets aside a row of the input. The engine does
// this itself for the rows on which `work` fails.
bool transform_reject(Task *task, size_t input, size_t row, const Error *reason, Error *error);
