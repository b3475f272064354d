// Tells the nodes that an edit has added to a run from those that were there at its start.
//
// A source may take the name of one that was removed, whose position the tables still hold, and a
// sink that came late must not be given the rows from before its time. So each such node gets a
// random generation, which the journal keeps for as long as the run lasts.
#include "pipeline/engine/run.h"

#include <xxhash.h>

#define ENTRY(run_id, node)                                                                        \
    STATE_TEXT(text_of(run_id)),                                                                   \
        STATE_NUMBER(XXH3_64bits((node)->vertex->state_key.data, (node)->vertex->state_key.size))

static bool is_added(const Node *node) {
    const Checkpoint *resumed = graph_of(node)->run->plan->resumed;
    return node->pipeline->pass == PASS_LIVE && resumed && !edits_find_state(resumed, node);
}

static bool take_generation(void *vertex, sqlite3_stmt *row, Error *error) {
    (void)error;
    ((Vertex *)vertex)->generation = (uint64_t)sqlite3_column_int64(row, 0);
    return true;
}

bool generation_recall(const Node *node, Error *error) {
    Vertex *vertex = node->vertex;
    if (node->type->role == ROLE_TRANSFORM)
        return true;
    if (is_added(node)) {
        sqlite3_randomness(sizeof vertex->generation, &vertex->generation);
        return true;
    }
    return state_query(graph_of(node)->state,
                       "SELECT entry FROM journal WHERE run = ? AND node = 'generations' AND "
                       "number = ?",
                       STATE_PARAMETERS(ENTRY(node->pipeline->run_id, node)), take_generation,
                       vertex, error);
}

static bool store(const Node *node, const char *run_id, uint64_t generation, Error *error) {
    return state_execute(graph_of(node)->state,
                         "REPLACE INTO journal VALUES (?, 'generations', ?, ?)",
                         STATE_PARAMETERS(ENTRY(run_id, node), STATE_NUMBER(generation)), error);
}

bool generation_record(const Node *node, Error *error) {
    return node->type->role == ROLE_TRANSFORM || !is_added(node) ||
           store(node, node->pipeline->run_id, node->vertex->generation, error);
}

bool generation_clear(const Node *sink, const char *run_id, Error *error) {
    return store(sink, run_id, 0, error);
}
