// Runs a pipeline that graph.h has loaded. node.h describes how.
#pragma once

#include "pipeline/load/graph.h"

#include <stdatomic.h>

enum { ENGINE_MAX_THREADS = 256, ENGINE_FAULT_SIZE = 256 };

typedef enum {
    OUTCOME_COMPLETE,
    OUTCOME_STOPPED, // in good order, before the sources ended
    OUTCOME_FAILED,
    OUTCOME_REFUSED, // before any row moved
    OUTCOME_AGAIN,   // within the engine: another pass must follow
} Outcome;

// What a node has done so far.
typedef struct {
    uint64_t rows_in, rows_out, rows_rejected, rows_late;
    uint64_t nanoseconds;        // in its callbacks, over all workers
    uint64_t serial_nanoseconds; // of those, in the callbacks that run for one batch at a time
    uint64_t done, total;        // a source's progress
    uint64_t logs_undecoded;     // that had the topic of an ABI's event, but did not decode
    int64_t progress_base;       // `done` and `total` count from here
    uint64_t errors;             // failed attempts

    // Moments on node_clock, or 0 for none.
    int64_t succeeded_at;
    int64_t failing_since; // all its attempts since then have failed, the last with `fault`
    int64_t busy_since;    // its oldest call that has not returned
    char fault[ENGINE_FAULT_SIZE];
} NodeFigures;

typedef enum { PHASE_OPENING, PHASE_BACKFILLING, PHASE_RUNNING, PHASE_STOPPING } Phase;

typedef struct {
    // Setting it, as a signal handler may, asks for an orderly stop.
    const atomic_bool *interrupted;

    // Called on the caller's thread: when the nodes of a pass are open, and then a few times a
    // second. The graph of an earlier pass is gone by then.
    void (*begin)(void *context, const Graph *graph);
    void (*watch)(void *context, const Graph *graph);
    void *context;

    // Optional: called before the nodes of a pass are opened, and before they are closed.
    void (*enter)(void *context, const Graph *graph);
    void (*leave)(void *context);
} Supervisor;

// It may load the graph anew, and closes the nodes before it returns.
Outcome engine_run(Graph *graph, const Supervisor *supervisor, Error *error);

// Any thread may call these between `enter` and `leave`. The figures also outlast the run.
NodeFigures engine_figures(const Node *node);
Phase engine_phase(const Graph *graph);
