// The nodes' journals. A run that keeps no state cannot resume, so its journals need hold nothing.
#include "pipeline/connector/connection.h"
#include "pipeline/engine/state.h"

#define ENTRIES "journal WHERE run = ? AND node = ? AND number BETWEEN ? AND ?"
#define OWNER(id, node) STATE_TEXT(text_of(id)), STATE_TEXT((node)->vertex->state_key)

typedef struct {
    JournalVisitor *visit;
    void *context;
} Reading;

bool node_journal_write(const Node *node, int64_t number, Text entry, Error *error) {
    return !node->pipeline->keeps_state ||
           state_execute(graph_of(node)->state, "REPLACE INTO journal VALUES (?, ?, ?, ?)",
                         STATE_PARAMETERS(OWNER(node->pipeline->pass_id, node),
                                          STATE_NUMBER(number), STATE_BYTES(entry)),
                         error);
}

bool node_journal_erase(const Node *node, int64_t first, int64_t last, Error *error) {
    return state_execute(graph_of(node)->state, "DELETE FROM " ENTRIES,
                         STATE_PARAMETERS(OWNER(node->pipeline->pass_id, node), STATE_NUMBER(first),
                                          STATE_NUMBER(last)),
                         error);
}

static bool take_entry(void *context, sqlite3_stmt *row, Error *error) {
    const Reading *reading = context;
    return reading->visit(reading->context, sqlite3_column_int64(row, 0), connection_column(row, 1),
                          error);
}

static bool read_entries(const char *id, const Node *node, int64_t first, int64_t last,
                         Reading reading, Error *error) {
    return state_query(graph_of(node)->state,
                       "SELECT number, entry FROM " ENTRIES " ORDER BY number",
                       STATE_PARAMETERS(OWNER(id, node), STATE_NUMBER(first), STATE_NUMBER(last)),
                       take_entry, &reading, error);
}

bool node_journal_read(const Node *node, int64_t first, int64_t last, JournalVisitor *visit,
                       void *context, Error *error) {
    return read_entries(node->pipeline->pass_id, node, first, last, (Reading){visit, context},
                        error);
}

bool node_live_journal_read(const Node *node, int64_t first, int64_t last, JournalVisitor *visit,
                            void *context, Error *error) {
    return read_entries(node->pipeline->run_id, node, first, last, (Reading){visit, context},
                        error);
}

bool node_journal_append(void *buffer, int64_t number, Text entry, Error *error) {
    (void)number;
    buffer_append(buffer, entry);
    return buffer_check(buffer, error);
}
