// What every connector is given, and what it must declare. A connector is a source (source.h), a
// transform (transform.h) or a sink (sink.h), and one line in load/node_types.def.
//
// Workers are alike. Each takes the next batch from a source, under a lock that also numbers it,
// and carries it through every node, upstream first. At a node it calls `work`, which runs beside
// other workers' calls, and then `commit`, which runs alone and in the order of the numbers. So
// put what costs CPU in `work`, with its result in the task's `local`, and what has an effect in
// `commit`. Ticks, checkpoints and the end travel the same way, as batches without a source.
#pragma once

#include "ext/types/rows.h"
#include "pipeline/config/config.h"
#include "pipeline/config/settings.h"

#include <sqlite3.h>

typedef struct Node Node;
typedef struct NodeType NodeType;

// ---- A pipeline and its nodes. They do not change once rows move.

typedef VECTOR(Node *) Nodes;

// What the nodes are opened for. One command may make several passes, each with nodes of its own.
typedef enum {
    PASS_LIVE,
    PASS_CHECK,   // before a --restart: the nodes are only opened, as for a fresh run
    PASS_RETRACT, // before a --restart: sources give only the retractions that they owe, and end

    // Backfills. There are only some sinks and what is upstream of them. Each source gives all from
    // its start up to where the live run is, or to its end if there is no live run.
    PASS_REBUILD, // the sinks write on the side, and replace their rows in `finish`
    PASS_REPAIR,  // they write in place what their database has lost
} Pass;

typedef struct {
    const char *name;
    const char *path; // of its file
    const Settings *settings;
    bool is_job;   // `job: true`: every source must end
    bool is_trial; // --redirect, --test: it must leave alone all that the real run reads or writes

    Pass pass;

    // From `open` on.
    bool is_endless;      // some source never ends
    bool is_resumed;      // this run continues an interrupted one
    bool keeps_state;     // it could be resumed
    const char *run_id;   // the same after a resume, and new for a fresh run
    const char *pass_id;  // the same but for a backfill, which has one of its own
    bool goes_on;         // a backfill after which the live run will be resumed
    const char *identity; // if it keeps state: tells it from other pipelines of its name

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
    Arena *arena; // outlives the run; not for `work`, `commit` or others that workers call
    void *self;   // `size` zeroed bytes, with the declared keys filled in
    Nodes inputs; // `from`, or the tables of a query

    // `plan` sets these. They start as those of the first input, so a sink sees what it receives.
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
    Text former; // for `open` under --restart: the same, of the run that is given up

    struct Vertex *vertex; // the engine's
};

// ---- A batch on its way through a node

// Whether a batch's rows may yet be taken back. A source with reorgs gives each tentative block as
// a batch of its own, and numbers them upward from 1, never using a number again.
typedef struct {
    enum {
        BATCH_FINAL,
        BATCH_TENTATIVE,
        BATCH_RETRACTION, // takes back the newest tentative block, and has its rows as deletes
    } kind;
    uint64_t block;           // the one that it is, or takes back
    uint64_t first_tentative; // after this batch, blocks of a lower number are final; or 0
} Finality;

// The stretch of a source that a batch was made from. marks.h explains the words.
typedef struct {
    uint64_t origin; // 0 if replays differ, and in a tick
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
    bool has_more;          // a node upstream is giving it in pieces, and this is not the last
    bool is_checkpoint;     // a tick after which every node is flushed and saved
    bool is_last;           // the checkpoint that ends this process's work
    bool is_complete;       // the last of the whole run, which will not be resumed
    bool has_caught_up;     // the last of a backfill, which now stands where the live run does
    bool is_cut_short;      // complete at a node's request, although the input goes on
} Batch;

// One worker's place at one node.
typedef struct {
    Node *node;
    void *self;              // the node's
    void *local;             // `local_size` zeroed bytes, kept from batch to batch
    sqlite3 *db;             // the worker's connection
    struct Session *session; // and that connection's
    const Batch *batch;

    // What each input gave for this batch, or NULL for no rows; `input` is the first. Rows stay
    // valid until the worker has taken the batch through every node.
    Rows *input;
    Rows *const *inputs;

    // What the node gives, usually kept in `local`, or `input` itself. NULL before each batch.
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

// What a slow node can take, so that the engine can keep batches small enough for checkpoints to
// come on time and for a stop to be quick.
typedef struct {
    size_t rows;    // in one go, or 0 if it can take none just now
    int64_t period; // how many milliseconds that takes; 0 if the engine is to measure it
} Capacity;

// The first member of a SourceType, a TransformType or a SinkType. Every callback is optional, and
// the engine puts the node's name before its error.
struct NodeType {
    Role role;
    const char *name; // the `type:`
    const char *help;
    bool is_extension; // Goldsky does not have it, so --portable refuses it

    // If Goldsky runs it as a plugin: that one's name, which may be the `type:` too. A plugin's
    // keys may also sit under `options:`.
    const char *plugin_name;

    // The type's own keys. The engine reads `type`, `from`, `primary_key`, `batch_size`,
    // `batch_flush_interval`, `on_error` and a source's `filter`.
    const Key *keys;
    size_t size, local_size;
    int64_t batch_size, flush_interval; // the defaults
    KeyNeed key_need;

    // Checks the keys; other nodes are not ready. This and the role's `plan` also run under
    // --validate, so they use no secret and no network, and write nothing.
    bool (*configure)(Node *node, Error *error);

    // Connects, and resumes from `saved`. It destroys nothing, since the run may yet be refused.
    bool (*open)(Node *node, Error *error);

    // All nodes are open, and the run goes ahead: drop what it replaces.
    bool (*start)(Node *node, Error *error);

    // For a node that may be much slower than its input. Any thread may call it at any time.
    Capacity (*capacity)(const Node *node);

    // Appends what `open` needs to go on from here. It is called once after `start`, and then at
    // each checkpoint: for a source in the place of `next`, for others in their turn.
    bool (*save)(Node *node, Buffer *out, Error *error);

    // The checkpoint at which `save` wrote `saved` is on disk, and every sink has all before it.
    // This may overlap the calls for later batches.
    bool (*acknowledge)(Node *node, Text saved, Error *error);

    // Frees a task's `local`, then the node's `self`. Both are called whatever has happened, even
    // on memory that is still zeroed or a node that was never opened.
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

// Some of another's rows, without a copy.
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

// Before `open`: warnings about the file, which are shown in its order among any errors.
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

// Whether a stop has taken too long, so that the batches under way are given up. A node that is
// still waiting for something must then fail.
bool node_is_abandoned(const Node *node);

// Milliseconds on a clock that never goes back.
int64_t node_clock(void);

// Waits. False, and early, if the run is ending.
bool node_sleep(const Node *node, int64_t milliseconds);

// Waits also while the run is ending. False, and early, only if it is abandoned.
bool node_pause(const Node *node, int64_t milliseconds);

// Whether to try again after `error`. If it is ERROR_TRANSIENT and the run is not ending, this
// warns and waits: 100 ms at first, doubling up to 30 s.
//
//     for (int attempts = 0; !send(sink, error);)
//         if (!node_retry(node, &attempts, error))
//             return false;
bool node_retry(const Node *node, int *attempts, const Error *error);

// The warning alone, for a node that does its own waiting.
void node_warn_of_retry(const Node *node, const Error *error, int64_t milliseconds);

// ---- The journal

// A node's journal, for what must be on disk before the next checkpoint. It is empty in a fresh
// run, and usable from `open` on, by any thread. Writing replaces the entry of that number.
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

// An offset of `part` up to which nothing downstream needs its rows, so that it may skip to there.
uint64_t source_first_needed(const Node *node, Text part);

// ---- While rows move

// After a resume a sink may be ahead. This is the nearest offset past `offset` at which one stands
// in `part`, and a batch must end there rather than cross it. UINT64_MAX as a rule.
uint64_t source_next_stop(const Node *node, Text part, uint64_t offset);

// The most rows that a batch should have just now; SIZE_MAX as a rule. Any thread may ask.
size_t source_row_limit(const Node *node);

// How far the source is, in any unit, for the progress line. `total` is 0 if unknown.
void source_set_progress(const Node *node, uint64_t done, uint64_t total);

// From `work`, if the node has a `dead_letter`: sets aside a record that cannot be read.
bool source_reject(Task *task, Text record, const Error *reason, Error *error);
