// The state file. It is a SQLite database that holds the last checkpoint of an unfinished run, and
// that of a backfill if one is in progress. It also holds the journal, in which nodes record what
// must be on disk before the next checkpoint. The file is locked while it is open, and any thread
// may use it.
//
//   state.c           opens the file, and runs statements
//   state_runs.c      loads and saves checkpoints
//   state_journal.c   the journal
//   migration.c       upgrades older formats
#pragma once

#include "pipeline/load/graph.h"

#include <pthread.h>

typedef struct State {
    char *path;     // NULL if it is only in memory
    char *identity; // see Pipeline
    sqlite3 *db;
    pthread_mutex_t lock; // recursive, so that a journal's visitor may write
} State;

// One node's part of a checkpoint.
typedef struct {
    Text key; // the vertex's state_key
    uint64_t identity, meaning;
    Text saved;
    uint64_t offset;       // of a source, in the file or partition that it read last
    bool has_ended;        // whether a source has reached its end
    uint64_t rejects_size; // of its dead-letter file
    Text rejects_path;     // as the pipeline file spells it; empty if there is none
} SavedNode;

typedef struct {
    const char *id; // NULL if there is no such run
    Pass pass;
    bool is_endless;
    uint64_t sequence;
    Text next_source; // the key of the node whose turn it is, so that a resume mixes sources alike
    VECTOR(SavedNode) nodes;
} Checkpoint;

// ---- The file

// Opens the pipeline's state file, creating it if necessary. Unless `is_kept`, the state is only in
// memory. Returns NULL on failure.
//
// A file in an older format is migrated. Closing it undoes the migration unless state_accept was
// called, so a run that is refused leaves the file usable by the older version.
State *state_open(Graph *graph, bool is_kept, Error *error);
bool state_accept(State *state, Error *error);
void state_close(State *state);

// Reads what a source saved in the live run, even before the graph's state is open. It returns
// empty text on any failure, and leaves it to state_open to report that.
Text state_peek(const Node *source);

// A value for a statement's next parameter.
typedef struct {
    enum { PARAMETER_END, PARAMETER_NUMBER, PARAMETER_TEXT, PARAMETER_BYTES } kind;
    uint64_t number;
    Text text;
} StateParameter;

#define STATE_NUMBER(value) ((StateParameter){PARAMETER_NUMBER, (uint64_t)(value)})
#define STATE_TEXT(value) ((StateParameter){PARAMETER_TEXT, .text = (value)})
#define STATE_BYTES(value) ((StateParameter){PARAMETER_BYTES, .text = (value)})
#define STATE_PARAMETERS(...) ((const StateParameter[]){__VA_ARGS__, {PARAMETER_END}})

typedef bool StateVisitor(void *context, sqlite3_stmt *row, Error *error);

// Runs one statement, and calls `visit` for each row. `parameters` and `visit` may be NULL.
bool state_query(State *state, const char *sql, const StateParameter *parameters,
                 StateVisitor *visit, void *context, Error *error);
bool state_execute(State *state, const char *sql, const StateParameter *parameters, Error *error);

// A transaction. state_end commits if `ok`, and otherwise rolls back. It must be called even if
// state_begin has failed.
bool state_begin(State *state, Error *error);
bool state_end(State *state, bool ok, Error *error);

// ---- Checkpoints

// Loads the live run's last checkpoint, or the backfill's.
bool state_load(State *state, bool of_backfill, Arena *arena, Checkpoint *checkpoint, Error *error);

// The node's part of the checkpoint, or NULL if it has none.
SavedNode *checkpoint_find(const Checkpoint *checkpoint, const Node *node);

bool state_save(State *state, const Checkpoint *checkpoint, Error *error);

// The first deletes everything stored for one run or backfill. The second does so for every run and
// backfill except the two named. Any id may be NULL.
bool state_forget(State *state, const char *id, Error *error);
bool state_forget_all_but(State *state, const char *id, const char *other_id, Error *error);

// Deletes a node's journal, and the rows stored for its retractions, in the run `id`. If `from` is
// not NULL, those of that run take their place.
bool state_replace_journal(State *state, const char *id, Text key, const char *from, Error *error);

// ---- Older formats

// Upgrades a file of format 1. state_open calls it within its transaction.
bool migration_from_1(State *state, Graph *graph, const char *create_tables, Error *error);

// Finds the newest tentative block that the source emitted under format 1, or 0. That format did
// not record which rows a sink got from a block, so up to this one, deletes have to be computed.
bool migration_last_block(const Node *source, uint64_t *block, Error *error);
