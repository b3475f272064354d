// The private state of a running pipeline, shared by the engine's own files.
//
// A Run is one pass over the graph. It has a Lane for each node, with what all workers share about
// that node. Each Worker has a Slot for each node, with that worker's own data there. Batches are
// numbered in the order in which they are taken. A batch has its "turn" at a lane when all earlier
// batches have passed that lane, and it "retires" when it has passed the last one.
//
//   engine.c       decides which passes to make
//   edits.c        compares the pipeline with the one that saved the state
//   generations.c  remembers which nodes an edit has added
//   run.c          makes one pass: opens the nodes, starts the workers, and shuts down
//   intake.c       decides which source gives the next batch, and when to checkpoint
//   pace.c         limits the size of batches upstream of a slow node
//   worker.c       sets up a worker, and takes one batch after another
//   walk.c         carries a batch through the nodes
//   query.c        runs a node's query
//   trace.c        reports what happened to chosen rows, for --trace
//   position.c     withholds the batches that a sink already has
//   retraction.c   sends deletes for the rows that a sink got from an orphaned block
//   rejects.c      writes bad rows to the dead-letter files
//   checkpoint.c   collects the nodes' saved state, and stores it
//   health.c       counts each node's failures and successes
//   services.c     implements the small functions that connectors call
#pragma once

#include "ext/files/output.h"
#include "ext/query/scan.h"
#include "pipeline/engine/engine.h"
#include "pipeline/engine/state.h"

#include <pthread.h>
#include <stdatomic.h>

// The saved state that a pass starts from. Any member but `id` may be NULL.
typedef struct {
    const char *id;
    const Checkpoint *resumed;
    const Checkpoint *live;   // in a backfill: the live run's last checkpoint
    const Checkpoint *former; // under --restart: that of the run being discarded
} PassPlan;

// A slow node downstream of a source: one that declares a `capacity`.
typedef struct {
    const Node *node;
    double source_rows_for_one; // source rows read for each row that reaches this node
    double measured_rows;       // how many rows it can handle within the target time
    double recent_rows, recent_ms;
} Bottleneck;

// How many rows a source's batches may have. The run's `pace_lock` guards all but `limit`.
typedef struct {
    VECTOR(Bottleneck) bottlenecks;
    size_t measured_limit; // from the measured time of nodes without a `capacity`
    _Atomic size_t limit;
} Pace;

// A node's recent failures and successes. Times are on node_clock, and 0 means none.
typedef struct {
    _Atomic uint64_t errors;
    _Atomic int64_t succeeded_at, failing_since, progress_base;
    _Atomic int64_t *called_at; // for each worker, when its current callback began
    pthread_mutex_t lock;       // for `fault`
    char fault[ENGINE_FAULT_SIZE];
} Health;

// What all workers share about one node.
typedef struct Lane {
    _Atomic uint64_t turn; // the sequence number of the batch that may commit next
    struct Lane *gate;     // the lane whose turn it waits for; usually itself

    // For a sink, set in `open`: what it already has, and whether it has lost rows.
    Marks withheld;
    bool needs_repair;

    // Only the worker that has the turn may use these.
    int64_t waiting_rows, waiting_since; // committed, but not flushed

    Output *dead_letter, own_dead_letter; // written as batches retire
    _Atomic int64_t inspected_at;

    // For a source. The intake's lock guards these.
    _Atomic uint64_t offset;
    uint64_t first_tentative;
    _Atomic uint64_t ended_at; // the batch before which it ended, or 0
    int64_t asked_at, ask_again_at;
    _Atomic int64_t listened; // see transform_listened
    Pace pace;

    // For a source, in a run that began with state format 1.
    uint64_t half_written_at; // a sink has a part of the batch that starts here; or UINT64_MAX
    uint64_t
        last_unrecorded_block; // blocks up to this one are retracted by computing their deletes

    _Atomic uint64_t rows_in, rows_out, rows_rejected, rows_late, done, total, logs_undecoded;
    _Atomic uint64_t nanoseconds, serial_nanoseconds; // see NodeFigures
    Health health;
} Lane;

typedef struct Run {
    Graph *graph;
    const PassPlan *plan;
    Lane *lanes; // one for each node, and a last one at which batches retire
    const atomic_bool *interrupted;
    _Atomic int64_t saved_size; // of the last checkpoint
    atomic_bool has_begun, stop_requested, checkpoint_requested, resume_requested, is_abandoned;
    bool is_recorded;            // it is in the state file; guarded by the last lane's turn
    atomic_bool has_left_traces; // a checkpoint is saved, or a sink has stored a position

    pthread_mutex_t pace_lock;
    _Atomic size_t most_under_way; // batches

    pthread_mutex_t intake_lock; // guards the members down to the next blank line
    uint64_t sequence;           // of the last batch taken
    size_t next_source;
    int64_t taken_at, checkpointed_at;
    bool has_started; // this process has taken a batch
    bool must_reopen; // see edits_recall_reopening
    bool was_checkpoint, is_closed, is_complete;

    pthread_mutex_t lock;       // guards the rest, and goes with the conditions
    _Atomic uint64_t failed_at; // the first batch that failed, or UINT64_MAX
    Error error;
    bool is_stop_only; // it was abandoned before anything had failed, and can be resumed
    size_t busy_workers;
    pthread_cond_t finished, retired;
    pthread_cond_t turned[ENGINE_MAX_THREADS]; // see run_turned
} Run;

typedef struct Tracer Tracer;
typedef struct Worker Worker;

// One worker's data at one node: the Task that the connector sees, and the engine's private part.
typedef struct {
    Task task;
    Worker *worker;
    Rows **inputs;
    Scan *table; // shows this node's rows to queries; made when one needs it
    Buffer rejects;
    RowBuffer survivors; // a transform's output less its bad rows, or a sink's deletes

    // For the batch under way.
    uint64_t rows_taken, nanoseconds;
    Batch batch;              // a sink's view of it
    uint64_t rows_withheld;   // how many more of its rows the sink already has
    Slice unseen;             // the rows that the sink does not have yet
    bool takes_computed_rows; // see retraction_decide
    Buffer sent;

    // At a checkpoint.
    Buffer saved;
    SavedNode part; // `saved`, together with the engine's own state for the node
    uint64_t first_tentative;
} Slot;

struct Worker {
    Run *run;
    size_t number; // from 0
    pthread_t thread;
    sqlite3 *db;
    struct Session *session;
    Slot *slots; // one for each node
    Batch batch;
    bool is_needless;       // in a repair: no sink is missing this batch's rows
    size_t next_source;     // the intake's, at a checkpoint
    bool is_opening;        // in this batch, a SELECT without FROM emits its row
    bool is_reopening;      // it does so again after an edit, for lookup tables only
    size_t first_with_rows; // in this walk, the nodes before this one have given nothing
    Scan *once_table;
    Tracer *tracer;        // under --trace
    const Node *node;      // whose callback is running
    Node *last_table;      // the dynamic table last checked
    bool has_table_failed; // a dynamic table failed, which SQLite reports like a bad row
};

static inline Slot *slot_of(Task *task) {
    return (Slot *)task;
}

static inline Lane *lane_of(const Node *node) {
    return &graph_of(node)->run->lanes[node->vertex->index];
}

// The condition variable that batch `sequence` waits on. The batches in flight have consecutive
// numbers, so each gets its own, and passing a turn wakes one thread rather than all.
static inline pthread_cond_t *run_turned(Run *run, uint64_t sequence) {
    return &run->turned[sequence % ENGINE_MAX_THREADS];
}

// Makes one pass over the graph, and closes the nodes.
Outcome run_execute(Graph *graph, const PassPlan *plan, const Supervisor *supervisor, Error *error);

// Whether the source's end in this pass is the real end of its input, rather than the point at
// which a backfill catches up with the live run.
bool run_is_true_end(const Node *source);

// Whether few enough batches are in flight for batch `sequence` to be taken. If not, it waits
// briefly before it answers.
bool run_await_room(Run *run, uint64_t sequence);

// A message for the user that is not about any one node.
PRINTF_LIKE(2) void run_inform(const Graph *graph, const char *format, ...);
PRINTF_LIKE(2) void run_warn(const Graph *graph, const char *format, ...);

// A monotonic clock.
int64_t run_nanoseconds(void);

// Records that batch `sequence` has failed. Earlier batches still finish; later ones are dropped.
void run_fail(Run *run, uint64_t sequence, const Error *error);

// Prefixes the error with the node's name. Always returns false.
bool run_blame(const Node *node, Error *error);

// Takes the next batch, and describes it in the worker's `batch`. False when there are no more.
bool intake_next(Worker *worker);

bool worker_open(Worker *worker, Run *run, Error *error);
void worker_run(Worker *worker);
void worker_close(Worker *worker);

// Waits until the worker's batch has its turn at the lane. False if an earlier batch has failed;
// that batch's error is then the one to report.
bool worker_await_turn(Worker *worker, Lane *lane, Error *error);
void worker_pass_turn(Worker *worker, Lane *lane);

// Carries the worker's batch through every node.
bool walk_batch(Worker *worker, Error *error);

// Asks the node for its part of a checkpoint, and keeps it in the slot.
bool slot_save(Slot *slot, Error *error);

// Stores the parts that the worker's slots hold, as the checkpoint at batch `sequence`.
bool worker_checkpoint(Worker *worker, uint64_t sequence, Error *error);

// Tells the nodes that the worker's checkpoint is on disk.
bool worker_acknowledge(Worker *worker, Error *error);

// How many of the batch's rows the sink already has. That is 0 or ALL_ROWS, except for a position
// that was stored with state format 1.
#define ALL_ROWS UINT64_MAX
uint64_t position_rows_withheld(const Node *sink, const BatchPlace *place);

// Decides how a sink handles a reorg. If the pipeline computes its own response to deletes, the
// sink just takes those rows, and this marks the slot's batch as final.
void retraction_decide(Slot *slot);

// For a sink without an undo log, called in its turn. The first stores the rows of a tentative
// block that the sink receives. The second returns them as deletes when that block is retracted.
bool retraction_record(Slot *slot, Error *error);
bool retraction_recall(Slot *slot, Rows **deletes, Error *error);

// These discard stored rows: the first those that a resume has rolled back, and the second those of
// blocks that have become final.
bool retraction_roll_back(const Node *sink, uint64_t sequence, Error *error);
bool retraction_settle(const Node *source, uint64_t first_tentative, Error *error);

bool health_init(Health *health, size_t threads, Arena *arena);

// Call these around each callback that may block, so that a stuck node can be detected.
void health_enter(const Node *node, size_t worker);
void health_leave(const Node *node, size_t worker);

// Calls `open`, `start` or `finish`, which may be NULL, while no worker runs.
bool health_call(bool (*callback)(Node *, Error *), Node *node, Error *error);

// Counts an idle source as healthy, unless it has reported that it is failing.
void health_note_idle(const Node *source);

// Finds the source's bottlenecks, before the run begins.
bool pace_plan(const Node *source, Error *error);

// Whether the nodes downstream can take a batch of the source now. If so, sets its row limit.
bool pace_admits(const Node *source);

// Updates the bottlenecks' measured speed from the worker's batch, as it retires.
void pace_observe(Worker *worker);

// Whether the graph differs at all from the one that saved the checkpoint.
bool edits_exist(const Graph *graph, const Checkpoint *checkpoint);

// Fails if the run cannot be resumed after these edits, even with the `rebuilt` sinks refilled.
bool edits_check(Graph *graph, const Checkpoint *checkpoint, const SinkNames *rebuilt,
                 Error *error);

// The node's saved state, or NULL if it has none or an edit has invalidated it.
const SavedNode *edits_find_state(const Checkpoint *checkpoint, const Node *node);

// Once the run is sure to start: drop the state of nodes that an edit has removed or invalidated,
// and tell the user what changed.
bool edits_drop_state(const Graph *graph, const Checkpoint *checkpoint, Error *error);
void edits_report(const Graph *graph, const Checkpoint *checkpoint);

// The first finds out whether each SELECT without FROM that fills a lookup table must emit its row
// again, because an edit has changed such a table or a node upstream of one. The second records
// that, in case the process dies before its first checkpoint.
bool edits_recall_reopening(Run *run, Error *error);
bool edits_record_reopening(const Run *run, Error *error);

// The first sets the vertex's `generation` before the node is opened. The second stores it, once
// the run is sure to start.
bool generation_recall(const Node *node, Error *error);
bool generation_record(const Node *node, Error *error);

// Records that the sink has been rebuilt, so that it no longer counts as added late.
bool generation_clear(const Node *sink, const char *run_id, Error *error);

// The first opens the node's dead-letter file, if it has one. The second truncates that file to its
// size at the checkpoint.
bool rejects_open(const Node *node, Error *error);
bool rejects_start(const Node *node, const Checkpoint *checkpoint, Error *error);

// After `work` has failed with `error`, runs it row by row and sets aside the rows that fail.
bool rejects_sift(Slot *slot, Error *error);

// Called as a batch retires: write its bad rows, and at a checkpoint record the file's size.
bool rejects_write(Worker *worker, Error *error);
bool rejects_save(const Node *node, SavedNode *part, Error *error);
