// The engine's public interface: it runs a pipeline that load/graph.h has loaded, and reports on
// its progress. connector/node.h describes how batches move, and run.h lists the engine's own
// files.
//
// One call of engine_run may make several passes over the graph, such as a --rebuild and then the
// live run. Each pass opens its nodes, runs the workers, and closes the nodes again.
#pragma once

#include "pipeline/load/graph.h"

#include <stdatomic.h>

enum { ENGINE_MAX_THREADS = 256, ENGINE_FAULT_SIZE = 256 };

typedef enum {
    OUTCOME_COMPLETE,
    OUTCOME_STOPPED, // an orderly stop, before the sources ended
    OUTCOME_FAILED,
    OUTCOME_REFUSED, // it failed before any row moved, and retrying would not help
    OUTCOME_AGAIN,   // internal: the engine has to make another pass
} Outcome;

// A node's counters and health, for the progress line, --stats and the metrics.
typedef struct {
    uint64_t rows_in, rows_out, rows_rejected, rows_late;
    uint64_t nanoseconds;        // spent in its callbacks, summed over all workers
    uint64_t serial_nanoseconds; // the part of that which no other worker could share
    uint64_t done, total;        // a source's progress
    uint64_t logs_undecoded;     // logs that matched an event's topic, but did not decode
    int64_t progress_base;       // `done` and `total` count from here
    uint64_t errors;             // failed attempts

    // Moments on node_clock, or 0 for none.
    int64_t succeeded_at;
    int64_t failing_since; // all its attempts since then have failed, the last with `fault`
    int64_t busy_since;    // when its oldest unfinished callback began
    char fault[ENGINE_FAULT_SIZE];
} NodeFigures;

typedef enum { PHASE_OPENING, PHASE_BACKFILLING, PHASE_RUNNING, PHASE_STOPPING } Phase;

typedef struct {
    // The caller sets this to ask for an orderly stop. A signal handler may do so.
    const atomic_bool *interrupted;

    // Both are called on the caller's thread: `begin` once the nodes of a pass are open, and then
    // `watch` a few times a second. By then, the graph of any earlier pass has been freed.
    void (*begin)(void *context, const Graph *graph);
    void (*watch)(void *context, const Graph *graph);
    void *context;

    // Optional: called before the nodes of a pass are opened, and before they are closed.
    void (*enter)(void *context, const Graph *graph);
    void (*leave)(void *context);
} Supervisor;

// Runs the pipeline until it completes, stops or fails, and closes its nodes. Between passes it may
// reload `graph` in place, so the caller must not keep pointers to its nodes.
Outcome engine_run(Graph *graph, const Supervisor *supervisor, Error *error);

// Any thread may call these between the supervisor's `enter` and `leave`. The figures can also be
// read after the run has returned.
NodeFigures engine_figures(const Node *node);
Phase engine_phase(const Graph *graph);
