// The contract between the engine and every connector. A connector is a source (source.h), a
// transform (transform.h) or a sink (sink.h), and is registered by one line in load/node_types.def.
//
// All workers are the same. Each takes the next batch from a source, under a lock that also gives
// the batch its sequence number, and carries it through every node, upstream first. At each node
// the worker calls two callbacks:
//
//   work     runs in parallel with other workers, on other batches
//   commit   runs for one batch at a time, in sequence order; this is the batch's "turn"
//
// So do CPU-heavy work in `work`, leave its result in the task's `local`, and cause side effects in
// `commit`. Idle ticks, checkpoints and the end of the run travel through the nodes in the same
// way, as batches without a source.
#pragma once

#include "ext/types/rows.h"
#include "pipeline/config/config.h"
#include "pipeline/config/settings.h"

#include <sqlite3.h>

typedef struct Node Node;
typedef struct NodeType NodeType;

// ---- A pipeline and its nodes. They do not change once rows move.

typedef VECTOR(Node *) Nodes;

// Why the nodes are being opened. One command may make several passes, and each has its own nodes.
typedef enum {
    PASS_LIVE,
    PASS_CHECK,   // before a --restart: the nodes are only opened, as for a fresh run
    PASS_RETRACT, // before a --restart: sources give only the retractions that they owe, and end

    // Backfills, in which the graph has only some sinks and the nodes upstream of them. Each source
    // replays from its start up to the live run's position, or to its end if there is no live run.
    PASS_REBUILD, // the sinks write to a new table or file, and swap it in at `finish`
    PASS_REPAIR,  // the sinks write the rows that their database has lost
} Pass;

typedef struct {
    const char *name;
    const char *path; // of its file
    const Settings *settings;
    bool is_job;   // `job: true`: every source must end
    bool is_trial; // --redirect or --test: it must not disturb the real run's data

    Pass pass;

    // From `open` on.
    bool is_endless;      // some source never ends
    bool is_resumed;      // this run continues an interrupted one
    bool keeps_state;     // it has a state file, and so can be resumed
    const char *run_id;   // the same after a resume, and new for a fresh run
    const char *pass_id;  // equal to `run_id`, except in a backfill
    bool goes_on;         // a backfill after which the live run will be resumed
    const char *identity; // if it keeps state: unique among pipelines of this name

    struct Graph *graph; // the engine's
} Pipeline;

static inline bool pipeline_is_backfill(const Pipeline *pipeline) {
    return pipeline->pass == PASS_REBUILD || pipeline->pass == PASS_REPAIR;
}

// The columns of a `primary_key`, as indexes into the node's schema.
typedef struct {
    const size_t *columns;
    size_t count;
} PrimaryKey;

struct Node {
    const NodeType *type;
    const char *name;
    const Config *config; // the node's map
    Pipeline *pipeline;
    Arena *arena; // outlives the run; not thread-safe, so not for callbacks that workers call
    void *self;   // `size` zeroed bytes, with the declared keys filled in
    Nodes inputs; // `from`, or the tables of a query

    // `plan` sets these. They start as the first input's, so in a sink they describe its input.
    Schema schema; // may lack OP_COLUMN, and then every row is an insert
    bool shows_op; // OP_COLUMN matters: there may be more than inserts, or a query names it

    // These come from the traits of the sources upstream.
    bool is_endless, is_partitioned;
    bool has_assumed_columns; // see source_assume_columns

    // The engine sets these after `plan`.
    size_t op_column; // SIZE_MAX if there is none
    PrimaryKey key;   // the node's own, or else its input's; may be empty

    // `batch_size` and `batch_flush_interval` (in milliseconds), or the type's defaults.
    int64_t batch_size, flush_interval;

    const char *dead_letter; // the path in `on_error`, or NULL
    Text saved;  // for `open`: what `save` wrote at the last checkpoint; empty in a fresh run
    Text former; // for `open` under --restart: the same, from the run being discarded

    struct Vertex *vertex; // the engine's
};

// ---- A batch on its way through a node

// Whether a reorg may still retract a batch's rows. A source with reorgs emits each unfinalised
// ("tentative") block as a batch of its own. It numbers those blocks upward from 1 and never reuses
// a number, so these are not the chain's block numbers.
typedef struct {
    enum {
        BATCH_FINAL,
        BATCH_TENTATIVE,
        BATCH_RETRACTION, // retracts the newest tentative block, and holds its rows as deletes
    } kind;
    uint64_t block;           // the block that this batch holds or retracts
    uint64_t first_tentative; // after this batch, blocks of a lower number are final; or 0
} Finality;

// The range of a source that a batch was made from. marks.h explains origins and offsets.
typedef struct {
    uint64_t origin; // 0 in a tick, or if a replay might give other rows
    uint64_t start, offset, history;
    bool is_shared;   // other runners read this origin at other times
    bool ends_origin; // the batch has no rows, and the origin will never give more
} BatchPlace;

typedef struct {
    uint64_t sequence;  // from 1, over all sources; it goes on from the checkpoint after a resume
    const Node *source; // NULL in a tick, which is sent about every 100 ms while sources are idle
    BatchPlace place;
    Finality finality;
    bool has_backlog; // as in its SourceCut
    bool
        follows_checkpoint; // a tick that comes next once a checkpoint is on disk, also in a resume
    bool has_more;          // a node upstream emits it in pieces, and more will follow
    bool is_checkpoint;     // a tick after which every node is flushed and saved
    bool is_last;           // the checkpoint that ends this process's work
    bool is_complete;       // the last batch of the whole run, which will not be resumed
    bool has_caught_up;     // the last batch of a backfill, which has reached the live run
    bool is_cut_short;      // complete at a node's request, although the input goes on
} Batch;

// One worker's view of one node, which the callbacks receive.
typedef struct {
    Node *node;
    void *self;              // the node's
    void *local;             // `local_size` zeroed bytes, kept from batch to batch
    sqlite3 *db;             // the worker's connection
    struct Session *session; // and that connection's
    const Batch *batch;

    // The rows that each input emitted for this batch, or NULL if it emitted none. `input` is the
    // first of `inputs`. The rows stay valid until the worker has carried the batch through every
    // node.
    Rows *input;
    Rows *const *inputs;

    // The node sets this to the rows that it emits, which usually live in `local`. It may also pass
    // `input` on. It is NULL at the start of each batch.
    Rows *output;

    // A transform sets `has_more` to give its output in pieces, as transform.h describes.
    bool has_more;
    size_t piece;
} Task;

// ---- What a connector of any role declares

typedef enum { ROLE_SOURCE, ROLE_TRANSFORM, ROLE_SINK } Role;

typedef enum {
    KEY_NEED_NONE,
    KEY_NEED_ANY, // its own `primary_key`, or its input's
    KEY_NEED_OWN,
} KeyNeed;

// How many rows a slow node can accept. The engine uses this to keep batches small, so that
// checkpoints come on time and a stop is quick.
typedef struct {
    size_t rows;    // in one batch, or 0 if it can accept none right now
    int64_t period; // how many milliseconds that takes; 0 if the engine is to measure it
} Capacity;

// The first member of a SourceType, a TransformType or a SinkType. Every callback is optional. When
// one fails, the engine prefixes its error with the node's name.
struct NodeType {
    Role role;
    const char *name; // the `type:`
    const char *help;
    bool is_extension; // Goldsky does not have it, so --portable refuses it

    // If Goldsky runs it as a plugin, this is the plugin's name, which is also accepted as the
    // `type:`. A plugin's keys may be nested under `options:`.
    const char *plugin_name;

    // The type's own keys. The engine reads `type`, `from`, `primary_key`, `batch_size`,
    // `batch_flush_interval`, `on_error` and a source's `filter`.
    const Key *keys;
    size_t size, local_size;
    int64_t batch_size, flush_interval; // the defaults
    KeyNeed key_need;

    // Checks the node's keys. Other nodes are not ready yet. This callback and the role's `plan`
    // also run under --validate, so they must not use secrets or the network, or write anything.
    bool (*configure)(Node *node, Error *error);

    // Connects, and restores the state in `saved`. It must not destroy anything, because another
    // node may still refuse the run.
    bool (*open)(Node *node, Error *error);

    // Called when all nodes are open and the run is sure to start. Now the node may discard what
    // the run replaces, such as an old output file.
    bool (*start)(Node *node, Error *error);

    // For a node that may be much slower than its input. Any thread may call it at any time.
    Capacity (*capacity)(const Node *node);

    // Appends the state that `open` would need to resume from this point. It is called once after
    // `start`, and then at each checkpoint: for a source instead of `next`, and for other nodes in
    // their turn.
    bool (*save)(Node *node, Buffer *out, Error *error);

    // Tells the node that the checkpoint at which it wrote `saved` is on disk, and that every sink
    // has delivered all earlier rows. It may run at the same time as the callbacks for later
    // batches.
    bool (*acknowledge)(Node *node, Text saved, Error *error);

    // `release` frees what a task's `local` holds, and `close` then frees what the node's `self`
    // holds. Both are always called, even if that memory is still zeroed or the node was never
    // opened.
    void (*release)(Task *task);
    void (*close)(Node *node);

    // Appends lines for --explain.
    bool (*explain)(Node *node, Buffer *out, Error *error);
};

// ---- Rows

// Whether the column is part of the node's primary key.
bool node_is_key(const Node *node, size_t column);

// 'i', 'u' or 'd', for a row in the node's schema.
bool node_row_op(const Node *node, Rows *rows, size_t row, char *op, Error *error);

// A range of another Rows, without a copy.
typedef struct {
    Rows rows;
    Rows *whole;
    size_t first;
} Slice;

Rows *slice_of(Slice *slice, Rows *whole, size_t first, size_t count);

// The origin (marks.h) of a source's rows, or of one of its parts. From `open` on.
uint64_t source_origin(const Node *source, Text part);

// ---- Messages

// A line for the user, after the node's name.
PRINTF_LIKE(2) void node_warn(const Node *node, const char *format, ...);
PRINTF_LIKE(2) void node_inform(const Node *node, const char *format, ...);

// Before `open`: warnings about the pipeline file. They are shown among any errors, in the order of
// the file's lines.
void node_warn_at(const Node *node, const Config *where, Error *warning);
void node_warn_of_unknown_keys(const Node *node, const Config *map, const Key *keys);

// Before `open`: under --portable, refuses something that Goldsky does not have, such as "the
// format tsv". A whole type or key is declared `is_extension` instead.
void node_note_extension(const Node *node, const Config *where, const char *what);

// ---- Waiting and stopping

// Asks for an orderly end, as SIGTERM does: batches under way are finished, flushed and saved.
void node_request_stop(const Node *node);

// Asks for a checkpoint before the next batch, rather than when its interval has passed.
void node_request_checkpoint(const Node *node);

// Whether the run is ending, on request or because something has failed.
bool node_is_stopping(const Node *node);

// Whether a stop has taken so long that the batches in flight are abandoned. A node that is still
// waiting for something must then give up and fail.
bool node_is_abandoned(const Node *node);

// Milliseconds on a clock that never goes back.
int64_t node_clock(void);

// Sleeps. Returns false early if the run is ending.
bool node_sleep(const Node *node, int64_t milliseconds);

// Sleeps even while the run is ending. Returns false early only if the run is abandoned.
bool node_pause(const Node *node, int64_t milliseconds);

// Whether to try again after `error`. If it is ERROR_TRANSIENT and the run is not ending, this
// warns and waits: 100 ms at first, doubling up to 30 s.
//
//     for (int attempts = 0; !send(sink, error);)
//         if (!node_retry(node, &attempts, error))
//             return false;
bool node_retry(const Node *node, int *attempts, const Error *error);

// Only logs node_retry's warning, for a node that does its own waiting.
void node_warn_of_retry(const Node *node, const Error *error, int64_t milliseconds);

// ---- The journal

// Each node has a journal of numbered entries in the state file, for data that must be on disk
// before the next checkpoint. It is empty in a fresh run. Any thread may use it from `open` on.
// Writing an entry replaces any earlier entry with that number.
typedef bool JournalVisitor(void *context, int64_t number, Text entry, Error *error);
bool node_journal_write(const Node *node, int64_t number, Text entry, Error *error);
bool node_journal_erase(const Node *node, int64_t first, int64_t last, Error *error);
bool node_journal_read(const Node *node, int64_t first, int64_t last, JournalVisitor *visit,
                       void *context, Error *error);

// A JournalVisitor that appends each entry to a Buffer.
JournalVisitor node_journal_append;

// ---- In a backfill that `goes_on`, from `open` on

// What the node has saved in the live run. For a source, that is where the backfill must end.
Text node_live_saved(const Node *node);

// node_journal_read, in the live run's journal.
bool node_live_journal_read(const Node *node, int64_t first, int64_t last, JournalVisitor *visit,
                            void *context, Error *error);

// The offset in `part` from which some node downstream needs rows. The source may skip to there.
uint64_t source_first_needed(const Node *node, Text part);

// ---- While rows move

// After a resume, a sink may be ahead of the checkpoint. This returns the next sink's position in
// `part` after `offset`, or UINT64_MAX if there is none. A batch must end at that position rather
// than cross it, because a sink takes whole batches.
uint64_t source_next_stop(const Node *node, Text part, uint64_t offset);

// The most rows that the next batch should have; usually SIZE_MAX. Any thread may call it.
size_t source_row_limit(const Node *node);

// How far the source is, in any unit, for the progress line. `total` is 0 if unknown.
void source_set_progress(const Node *node, uint64_t done, uint64_t total);

// From `work`, if the node has a `dead_letter`: sets aside a record that cannot be read.
bool source_reject(Task *task, Text record, const Error *reason, Error *error);
