// The inside of a running pipeline, shared by the engine's own files:
//
//   engine.c       decides which passes to make
//   edits.c        compares the pipeline with the one that saved the state
//   generations.c  remembers which nodes an edit has added
//   run.c          one pass: opens the nodes, starts the workers, and winds up
//   intake.c       decides what the next batch is
//   pace.c         decides how large it may be
//   worker.c       sets up a worker, and takes one batch after another
//   walk.c         carries a batch through the nodes
//   query.c        runs a node's query
//   trace.c        says what became of some rows, for --trace
//   position.c     withholds what a sink already has
//   retraction.c   takes back what a sink had from an orphaned block
//   rejects.c      sets bad rows aside
//   checkpoint.c   gathers what the nodes save
//   health.c       keeps count of the nodes' faults and successes
//   services.c     answers the connectors' small requests
#pragma once

#include "ext/files/output.h"
#include "ext/query/scan.h"
#include "pipeline/engine/engine.h"
#include "pipeline/engine/state.h"

#include <pthread.h>
#include <stdatomic.h>

// What a pass starts from. All but `id` may be NULL.
typedef struct {
    const char *id;
    const Checkpoint *resumed;
    const Checkpoint *live;   // of the run that a backfill serves
    const Checkpoint *former; // of the run that --restart gives up
} PassPlan;

// A node downstream of a source that declares a capacity.
typedef struct {
    const Node *node;
    double source_rows_for_one; // of the node's
    double measured_rows;       // that it takes in good time
    double recent_rows, recent_ms;
} Bottleneck;

// How large a source's batches may be. It is under the run's `pace_lock`, but for `limit`.
typedef struct {
    VECTOR(Bottleneck) bottlenecks;
    size_t measured_limit; // for the sake of other nodes
    _Atomic size_t limit;
} Pace;

// How a node is doing. Moments are on node_clock, and 0 stands for none.
typedef struct {
    _Atomic uint64_t errors;
    _Atomic int64_t succeeded_at, failing_since, progress_base;
    _Atomic int64_t *called_at; // for each worker, while it is in one of the node's callbacks
    pthread_mutex_t lock;       // for `fault`
    char fault[ENGINE_FAULT_SIZE];
} Health;

// What all workers share about one node.
typedef struct Lane {
    _Atomic uint64_t turn; // the batch that may commit
    struct Lane *gate;     // the lane whose turn it waits for: itself, as a rule

    // A sink's, from `open` on.
    Marks withheld;
    bool needs_repair;

    // These belong to whoever has the turn.
    int64_t waiting_rows, waiting_since; // committed, but not flushed

    Output *dead_letter, own_dead_letter; // written as batches retire
    _Atomic int64_t inspected_at;

    // A source's, under the intake's lock.
    _Atomic uint64_t offset;
    uint64_t first_tentative;
    _Atomic uint64_t ended_at; // the batch before which it ended, or 0
    int64_t asked_at, ask_again_at;
    _Atomic int64_t listened; // see transform_listened
    Pace pace;

    // A source's, in a run that began with state format 1.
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
    bool is_recorded;            // in the state file; it belongs to the last lane's turn
    atomic_bool has_left_traces; // a checkpoint is saved, or a sink has stored a position

    pthread_mutex_t pace_lock;
    _Atomic size_t most_under_way; // batches

    pthread_mutex_t intake_lock; // for all of this paragraph
    uint64_t sequence;           // of the last batch taken
    size_t next_source;
    int64_t taken_at, checkpointed_at;
    bool has_started; // this process has taken a batch
    bool must_reopen; // see edits_recall_reopening
    bool was_checkpoint, is_closed, is_complete;

    pthread_mutex_t lock;       // for waiting, and for all of this paragraph
    _Atomic uint64_t failed_at; // the first batch that failed, or UINT64_MAX
    Error error;
    bool is_stop_only; // nothing had failed when it was abandoned
    size_t busy_workers;
    pthread_cond_t finished, retired;
    pthread_cond_t turned[ENGINE_MAX_THREADS]; // see run_turned
} Run;

typedef struct Tracer Tracer;
typedef struct Worker Worker;

// A task, and the engine's part of it.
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
    uint64_t rows_withheld;   // that are still to come
    Slice unseen;             // the rest
    bool takes_computed_rows; // in a retraction
    Buffer sent;

    // At a checkpoint.
    Buffer saved;
    SavedNode part; // the same, with the engine's own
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
    bool is_needless;       // a repair has no use for its rows
    size_t next_source;     // the intake's, at a checkpoint
    bool is_opening;        // a SELECT without FROM gives its row
    bool is_reopening;      // but only for the sake of lookup tables
    size_t first_with_rows; // in this walk, the nodes before this one have given nothing
    Scan *once_table;
    Tracer *tracer;        // under --trace
    const Node *node;      // whose callback is running
    Node *last_table;      // the dynamic table last checked
    bool has_table_failed; // by the time the error has come through SQLite, it looks like a row's
};

static inline Slot *slot_of(Task *task) {
    return (Slot *)task;
}

static inline Lane *lane_of(const Node *node) {
    return &graph_of(node)->run->lanes[node->vertex->index];
}

// What batch `sequence` waits on. The batches under way are consecutive, so each has its own, and
// passing a turn wakes one thread rather than all.
static inline pthread_cond_t *run_turned(Run *run, uint64_t sequence) {
    return &run->turned[sequence % ENGINE_MAX_THREADS];
}

// Makes one pass, and closes the nodes.
Outcome run_execute(Graph *graph, const PassPlan *plan, const Supervisor *supervisor, Error *error);

// Whether a source's end in this pass is the end of its input.
bool run_is_true_end(const Node *source);

// Whether few enough batches are under way for batch `sequence` to be taken. It waits a moment.
bool run_await_room(Run *run, uint64_t sequence);

// A line for the user, about no node.
PRINTF_LIKE(2) void run_inform(const Graph *graph, const char *format, ...);
PRINTF_LIKE(2) void run_warn(const Graph *graph, const char *format, ...);

// On a clock that never goes back.
int64_t run_nanoseconds(void);

// Records that batch `sequence` has failed. Earlier batches still finish; later ones are dropped.
void run_fail(Run *run, uint64_t sequence, const Error *error);

// Puts the node's name before an error. Always false.
bool run_blame(const Node *node, Error *error);

// Fills the worker's `batch`. False when there are no more.
bool intake_next(Worker *worker);

bool worker_open(Worker *worker, Run *run, Error *error);
void worker_run(Worker *worker);
void worker_close(Worker *worker);

// Waits until the worker's batch has its turn at the lane. False if an earlier batch has failed;
// the error then matters to nobody.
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

// How many of the batch's rows the sink has had: as a rule 0 or ALL_ROWS.
#define ALL_ROWS UINT64_MAX
uint64_t position_rows_withheld(const Node *sink, const BatchPlace *place);

// Makes the slot's batch final, if the sink is to take the rows that are computed for it.
void retraction_decide(Slot *slot);

// For a sink without an undo log, in its turn: keeps the task's input, and gives it back as
// deletes.
bool retraction_record(Slot *slot, Error *error);
bool retraction_recall(Slot *slot, Rows **deletes, Error *error);

// Forget what a sink no longer has after a resume, and the blocks that have become final.
bool retraction_roll_back(const Node *sink, uint64_t sequence, Error *error);
bool retraction_settle(const Node *source, uint64_t first_tentative, Error *error);

bool health_init(Health *health, size_t threads, Arena *arena);

// Around each call of a callback that may have to wait.
void health_enter(const Node *node, size_t worker);
void health_leave(const Node *node, size_t worker);

// Calls `open`, `start` or `finish`, which may be NULL, while no worker runs.
bool health_call(bool (*callback)(Node *, Error *), Node *node, Error *error);

// A source that has nothing to give is well, unless it has said that it is failing.
void health_note_idle(const Node *source);

bool pace_plan(const Node *source, Error *error);

// Whether the nodes downstream can take a batch of the source now. If so, sets its row limit.
bool pace_admits(const Node *source);

// Learns from the worker's batch, as it retires.
void pace_observe(Worker *worker);

// Whether the graph differs at all from the one that saved the checkpoint.
bool edits_exist(const Graph *graph, const Checkpoint *checkpoint);

// Refuses edits that the run cannot go on with, even if those sinks are rebuilt.
bool edits_check(Graph *graph, const Checkpoint *checkpoint, const SinkNames *rebuilt,
                 Error *error);

// The node's part of the checkpoint, unless an edit has made that useless.
const SavedNode *edits_find_state(const Checkpoint *checkpoint, const Node *node);

// When the run goes ahead: drops the state that no node has taken, and says what has changed.
bool edits_drop_state(const Graph *graph, const Checkpoint *checkpoint, Error *error);
void edits_report(const Graph *graph, const Checkpoint *checkpoint);

// Whether the constants that fill lookup tables must be given again, because an edit has touched
// those tables. The second records that, in case the process dies before its first checkpoint.
bool edits_recall_reopening(Run *run, Error *error);
bool edits_record_reopening(const Run *run, Error *error);

// Sets the vertex's `generation` before the node is opened, and keeps it when the run goes ahead.
bool generation_recall(const Node *node, Error *error);
bool generation_record(const Node *node, Error *error);

// The sink has been rebuilt, and so has the rows of the whole run.
bool generation_clear(const Node *sink, const char *run_id, Error *error);

// Opens the node's `dead_letter`, if any; and then cuts it back to its size at the checkpoint.
bool rejects_open(const Node *node, Error *error);
bool rejects_start(const Node *node, const Checkpoint *checkpoint, Error *error);

// After `work` has failed with `error`, runs it row by row and sets aside the rows that fail.
bool rejects_sift(Slot *slot, Error *error);

// These two as a batch retires.
bool rejects_write(Worker *worker, Error *error);
bool rejects_save(const Node *node, SavedNode *part, Error *error);
