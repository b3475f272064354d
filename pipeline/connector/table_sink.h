// The body of every sink that keeps a database's table. It decides what is the same for all: keys,
// deletes, when rows are written, the position that makes that exactly once, what a reorg takes
// back, rebuilding, and retries. A TableDriver supplies the SQL and the wire format; sinks/sqlite.c
// is the simplest.
//
// Workers encode the rows, which then wait in order. Each flush is one transaction, which applies
// whole batches and stores the position that they bring the sink to. A thread of the sink's own
// runs it, while the next rows are gathered.
//
//   table_sink.c       gathers rows, and writes them
//   table_opening.c    checks that the table is as the run left it, and ends a rebuild
//   table_position.c   what is stored beside the rows
#pragma once

#include "pipeline/connector/changes.h"
#include "pipeline/connector/sink.h"
#include "pipeline/connector/table.h"

#include <pthread.h>

typedef struct TableSink TableSink;

// Beside the table, a sink keeps notes: short ASCII texts, each in a slot. A run's position is in
// the slot that its id names. These two belong to the sink, whichever run writes them.
#define SLOT_SHARED "shared" // the offsets of origins that several runners take turns to read
#define SLOT_INPUTS "inputs" // the files that have been appended to a table without a key

// Tentative blocks of one origin.
typedef struct {
    uint64_t origin;
    uint64_t first, last;
} BlockRange;

// All but `open`, `begin` and `close` are called within a transaction. After an ERROR_TRANSIENT,
// the transaction is ended and tried again.
typedef struct {
    // Whether rows change totals, rather than the table's row with their key.
    bool folds_rows;

    // Called once, and needs no server.
    bool (*open)(TableSink *sink, Error *error);
    void (*close)(TableSink *sink);

    // Begins a durable transaction, connecting if need be. No other transaction of this sink may go
    // on beside it, not even another runner's or that of a process which has been killed.
    bool (*begin)(TableSink *sink, Error *error);

    // Commits if `ok`, and else rolls back. True only if it has committed.
    bool (*end)(TableSink *sink, bool ok, Error *error);

    // Ensures `table`, and whatever else the driver needs. In a rebuild it also ensures `side`,
    // which it makes anew and empty unless `resumes`. `is_new` is about the one that rows go to.
    bool (*set_up)(TableSink *sink, bool resumes, bool *is_new, Error *error);

    // Whether the table that rows go to has any.
    bool (*has_rows)(TableSink *sink, bool *has_rows, Error *error);

    // Loading appends nothing if the slot is empty. Forgetting also drops the slot's undo log.
    bool (*load_note)(TableSink *sink, const char *slot, Buffer *note, Error *error);
    bool (*store_note)(TableSink *sink, const char *slot, const char *note, Error *error);
    bool (*forget_note)(TableSink *sink, const char *slot, Error *error);

    // Runs in the workers, whose `local` is a TableTask.
    RowEncoder *encode;

    // Has the effect of upserting and deleting the rows one by one, so that each key's last wins.
    // For a tentative block it adds to the undo log of the sink's `slot` what `undo` will need.
    bool (*apply)(TableSink *sink, const Change *change, Error *error);

    // Leaves the table as if those blocks had never been applied, and takes them out of the log.
    bool (*undo)(TableSink *sink, BlockRange blocks, Error *error);

    // Takes them out of the log, since they are final.
    bool (*settle)(TableSink *sink, BlockRange blocks, Error *error);

    // Replaces the rows of `table` by those of `side`, which it drops, and hands the undo log of
    // the sink's `slot` to `live_slot`. All else that hangs on `table` stays.
    bool (*swap)(TableSink *sink, const char *live_slot, Error *error);
} TableDriver;

// What a run's slot holds: "RUN commits=7 rows", and then the marks.
typedef struct {
    bool exists;
    int64_t commits;   // how many transactions have been written
    bool has_rows;     // the last of them left some in the table
    char backfill[24]; // the id of the backfill that wrote it, whose offsets it has; or empty
    Marks marks;
} TablePosition;

// A sink's `self` begins with this.
struct TableSink {
    Node *node;
    const TableDriver *driver;
    Table table;           // the user's
    VECTOR(size_t) fields; // the input's columns that are sent

    // From the driver's `open` on.
    Table side;               // in a rebuild: the same columns under another name
    Table *target;            // where rows go: one of those two
    const char *slot;         // of the position and the undo log that go with `target`
    const char *swapped_slot; // takes its place after a rebuild that no live run follows

    // The rest is the body's. These belong to whoever has the node's turn:
    struct TableTransaction {
        Changes changes;
        Marks marks;      // where they bring the sink
        Marks shared;     // the same for shared origins; `history` is where the rows start
        Marks settled;    // by origin, the first block that is still tentative
        bool drops_marks; // which is worth a transaction at a checkpoint, even without rows
    } gathered;
    bool has_warned;
    bool is_complete; // the run is, so `finish` comes next
    pthread_t thread;
    bool has_thread; // and until it is joined, the driver and all below are that thread's

    struct TableTransaction writing;
    TablePosition position; // as stored
    Marks shared;           // as stored
    Buffer inputs;          // for SLOT_INPUTS; empty if the sink keeps none
    Buffer note;            // the last that was loaded or stored
    bool is_swapped;        // a rebuild's rows have taken their place
    bool is_finished;       // before the process died, or another sink's `finish` failed
    bool has_failed;
    Error failure;
};

typedef struct {
    Outbox outbox;
    Buffer scratch; // the driver's
} TableTask;

// For `plan`. Unless the driver folds rows, the table gets a column for each of the input's, whose
// `declaration` the caller fills in.
bool table_sink_plan(Node *node, const TableDriver *driver, Error *error);

// The other callbacks.
bool table_sink_open(Node *node, Error *error);
bool table_sink_work(Task *task, Error *error);
bool table_sink_commit(Task *task, Error *error);
bool table_sink_flush(Task *task, Error *error);
bool table_sink_save(Node *node, Buffer *out, Error *error);
bool table_sink_finish(Node *node, Error *error);
void table_sink_release(Task *task);
void table_sink_close(Node *node);

// The members of the SinkType that every table sink has.
#define TABLE_SINK_MEMBERS                                                                         \
    .node.role = ROLE_SINK, .node.local_size = sizeof(TableTask), .node.flush_interval = 1000,     \
    .node.open = table_sink_open, .node.save = table_sink_save,                                    \
    .node.release = table_sink_release, .node.close = table_sink_close,                            \
    .delivery = DELIVERY_TRANSACTIONAL, .can_rebuild = true, .wants_ticks = true,                  \
    .work = table_sink_work, .commit = table_sink_commit, .flush = table_sink_flush,               \
    .finish = table_sink_finish

// Whether a change concerns the undo log: it is tentative, or it may overwrite what another source
// has written tentatively.
static inline bool table_sink_logs_change(const TableSink *sink, const Change *change) {
    const Node *node = sink->node;
    return sink_has_reorgs(node) && (sink->driver->folds_rows || node->key.count > 0) &&
           (change->finality.kind == BATCH_TENTATIVE || sink_has_many_sources(node));
}

// ---- Between the body's own files

typedef bool TableRetry(const Node *node, int *attempts, const Error *error);

// Runs `body` in a transaction, and again for as long as `retry` says so.
bool table_sink_transact(TableSink *sink, bool (*body)(TableSink *, Error *), TableRetry *retry,
                         Error *error);

// Whether a row that came twice would show twice.
static inline bool table_sink_counts_rows(const TableSink *sink) {
    return sink->driver->folds_rows || sink->node->key.count == 0;
}

// Fails if the database has lost transactions. `is_written` says that it has the one under way.
bool table_position_check(TableSink *sink, bool *is_written, Error *error);

bool table_note_load(TableSink *sink, const char *slot, Error *error); // into `note`
bool table_shared_store(TableSink *sink, Error *error);                // from `shared`
bool table_position_load(TableSink *sink, const char *slot, TablePosition *position, Error *error);
bool table_position_store(TableSink *sink, const char *slot, const TablePosition *position,
                          Error *error);
