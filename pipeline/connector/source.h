// The contract with a source, which cuts its input into batches. sources/file.c is a typical one.
#pragma once

#include "ext/files/reader.h"
#include "ext/rewrite/demand.h"
#include "pipeline/connector/node.h"

// What a source gives when a run is resumed from a checkpoint.
typedef enum {
    REPLAY_EXACT, // the same rows at the same offsets, so sinks can have each row once
    REPLAY_NEVER, // nothing that it gave before, as a pipe; the run then keeps no state
} Replay;

// What a source declares about itself, in `plan`.
typedef struct {
    Replay replay;
    bool is_endless;     // it follows its input for ever
    bool is_partitioned; // other runners may be reading the rest of its input
    bool mixes_parts;  // a replay may give the batches of its files or partitions in another order
    bool has_reorgs;   // it may give tentative blocks
    bool can_backfill; // it takes part in PASS_REBUILD and PASS_REPAIR
    const Reader *files;  // if it reads any: no output may be one of them
    const char *lag_unit; // if it is endless: what source_set_progress counts, such as "blocks"
    const char *chain;    // sources with the same one keep in step by themselves; see lookups.h
} SourceTraits;

// What `next` says of the batch that it has cut; it starts zeroed. An offset is a place in the
// source, in any unit that grows and that a replay counts alike: bytes, messages, updates.
typedef struct {
    Text part;       // if the source reads several side by side: the file or the partition
    uint64_t offset; // where the batch ends in that part
    uint64_t start;  // where it starts, if the source has parts

    // Where a backfill would go on from, in the offsets that it counts, if it were to give all that
    // is not final after this batch. 0 if that is `offset`.
    uint64_t history;

    Finality finality;

    // Other files or partitions have rows waiting, which may be older than these. Windows must not
    // close meanwhile. Of partitions, only those count that have not been read yet at all.
    bool has_backlog;

    // source_row_limit or source_next_stop has ended it early. The source is asked again before any
    // other, so that several sources mix alike however their batches are cut.
    bool is_partial;

    // The batch has no rows, and says that `part` will give no more, so that it can be forgotten.
    bool ends_part;
} SourceCut;

typedef enum {
    SOURCE_BATCH, // a batch is cut: `output` is set, or `work` will set it
    SOURCE_IDLE,  // nothing yet; ask again soon
    SOURCE_END,
    SOURCE_FAILED,
} SourceStatus;

typedef struct {
    NodeType node;
    bool reads_files; // when --dataset names it; otherwise a file source takes its place

    // Optional, for a source whose columns a server knows. If `needs_server` says so, `discover`
    // runs before `plan`, and may use secrets and the network. Where the pipeline is only checked
    // or tested, neither it nor `plan` runs, and the source is given assumed columns.
    bool (*needs_server)(const Node *node);
    bool (*discover)(Node *node, Error *error);

    // Sets the node's `schema`, and the traits.
    bool (*plan)(Node *node, SourceTraits *traits, Error *error);

    // Cuts the next batch. Calls never overlap, and all workers wait meanwhile: leave parsing to
    // `work`, and answer SOURCE_IDLE rather than wait for more than 100 ms.
    SourceStatus (*next)(Task *task, SourceCut *cut, Error *error);

    // Optional: sets the batch's `output`, beside other workers.
    bool (*work)(Task *task, Error *error);

    // Optional, after `open`: appends where it goes on from, such as "block 1200".
    void (*describe_place)(const Node *node, Buffer *out);

    // Optional, after `open`: appends a word for each of its files, by which a later run would know
    // the same file under any name. Each is a space and 16 hex digits.
    void (*identify_inputs)(const Node *node, Buffer *out);
} SourceType;

// ---- For `configure`

// The path that --dataset gives for the node's name, or else for `alias`; NULL if there is none.
const char *source_bound_path(const Node *node, const char *alias);

// Hands the node to another implementation, which shares its keys and its `self`.
void source_delegate(Node *node, const SourceType *type);

// Where the pipeline is only checked and the source's columns are not known: it then has whichever
// are asked of it, of any type, and gives no rows. If `listed` names some, with a space between
// them, any other gets a warning.
void source_assume_columns(Node *node, const char *listed);

// ---- For `plan`

// The columns that all its readers take it to have, or else none.
Schema source_expected_schema(const Node *node);

// NAMING_READS if a query downstream names such a column of the source, and else NAMING_PASSES if
// it would reach a sink or a transform that takes whole rows.
Naming source_naming(const Node *node, Text column);

// What `open` will find in `saved`, if the state can be read.
Text source_peek_saved(const Node *node);
