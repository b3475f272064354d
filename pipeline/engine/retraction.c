// A reorg takes back what was delivered, not what would be computed now: a query may have been
// edited since, a dynamic table may have grown, and a handler may answer otherwise. A table sink
// keeps an undo log. For any other sink, the rows of each tentative block go into the state file
// before they are delivered, and come out again as its deletes.
#include "pipeline/connector/connection.h"
#include "pipeline/connector/row_json.h"
#include "pipeline/connector/row_parser.h"
#include "pipeline/engine/run.h"

#include <stdlib.h>
#include <xxhash.h>

#define SINK(node)                                                                                 \
    STATE_TEXT(text_of((node)->pipeline->pass_id)), STATE_TEXT((node)->vertex->state_key)

static bool has_only_deletes(const Node *node, Rows *rows) {
    for (size_t row = 0; row < rows->count; row++) {
        char op;
        if (!node_row_op(node, rows, row, &op, &(Error){0}) || op != 'd')
            return false;
    }
    return true;
}

void retraction_decide(Slot *slot) {
    const Node *node = slot->task.node;
    Batch *batch = &slot->batch;
    if (batch->finality.kind == BATCH_FINAL)
        return;
    // A script or a handler that answers a delete with anything else has its own idea of a reorg.
    Rows *rows = slot->inputs[0];
    slot->takes_computed_rows |= batch->finality.kind == BATCH_RETRACTION && rows &&
                                 node->vertex->ancestry.runs_user_code &&
                                 !has_only_deletes(node, rows);
    if (slot->takes_computed_rows || !sink_has_reorgs(node) ||
        !graph_is_among(batch->source, &node->vertex->sources) ||
        batch->finality.block <= lane_of(batch->source)->last_unrecorded_block)
        batch->finality.kind = BATCH_FINAL;
}

// After a crash a block is delivered again. Most likely its rows are the same, and are kept once.
bool retraction_record(Slot *slot, Error *error) {
    const Node *node = slot->task.node;
    Rows *rows = slot->task.input;
    Buffer *lines = &slot->sent;
    buffer_clear(lines);
    for (size_t row = 0; row < rows->count; row++) {
        char op;
        if (!node_row_op(node, rows, row, &op, error))
            return false;
        if (op == 'd')
            continue;
        if (!row_json_append(lines, node, rows, row, JSON_STYLE_CARRIED, error))
            return false;
        buffer_append_byte(lines, '\n');
    }
    const Batch *batch = &slot->batch;
    uint64_t hash = XXH3_64bits_withSeed(lines->data, lines->size, slot->rows_taken);
    return buffer_check(lines, error) &&
           state_execute(
               graph_of(node)->state, "INSERT OR IGNORE INTO sent VALUES (?, ?, ?, ?, ?, ?, ?)",
               STATE_PARAMETERS(SINK(node), STATE_NUMBER(batch->place.origin),
                                STATE_NUMBER(batch->finality.block), STATE_NUMBER(hash),
                                STATE_NUMBER(batch->sequence), STATE_BYTES(buffer_text(lines))),
               error);
}

// Columns are found by name, and one that has been added since is NULL.
static bool add_delete(Slot *slot, Text json, Arena *scratch, Error *error) {
    const Node *node = slot->task.node;
    Value *row = arena_array(scratch, Value, node->schema.count);
    if (!row)
        return error_set_memory(error);
    bool fits = row_parse(node->schema, json, scratch, row, error), has_key = node->key.count == 0;
    for (size_t i = 0; fits && i < node->key.count; i++)
        has_key |= !value_is_null(row[node->key.columns[i]]);
    if (!fits && error->kind == ERROR_MEMORY)
        return false;
    if (!fits || !has_key) {
        node_warn(node, "cannot retract a row that no longer fits the sink's columns: %.*s",
                  TEXT_BRIEF(json));
        return true;
    }
    row[node->op_column] = value_bytes(TEXT("d"));
    return row_buffer_add(&slot->survivors, row, error);
}

// The newest row comes first.
static bool add_deletes(void *slot, sqlite3_stmt *entry, Error *error) {
    Arena scratch = {0};
    bool ok = true;
    for (Text lines = connection_column(entry, 0); ok && lines.size > 0; arena_reset(&scratch)) {
        const char *before = memrchr(lines.data, '\n', lines.size - 1);
        Text line = text_between(before ? before + 1 : lines.data, lines.data + lines.size - 1);
        ok = add_delete(slot, line, &scratch, error);
        lines.size -= line.size + 1;
    }
    arena_free(&scratch);
    return ok;
}

bool retraction_recall(Slot *slot, Rows **deletes, Error *error) {
    const Node *node = slot->task.node;
    const Batch *batch = &slot->batch;
    assert(node->op_column != SIZE_MAX);
    row_buffer_reset(&slot->survivors, node->schema.count);
    bool ok =
        state_query(graph_of(node)->state,
                    "SELECT rows FROM sent WHERE run = ? AND node = ? AND origin = ? AND block = ?"
                    " ORDER BY rowid DESC",
                    STATE_PARAMETERS(SINK(node), STATE_NUMBER(batch->place.origin),
                                     STATE_NUMBER(batch->finality.block)),
                    add_deletes, slot, error);
    *deletes = slot->survivors.rows.count ? &slot->survivors.rows : NULL;
    return ok;
}

bool retraction_roll_back(const Node *sink, uint64_t sequence, Error *error) {
    return !sink_has_reorgs(sink) || sink_type(sink)->delivery != DELIVERY_ROLLED_BACK ||
           state_execute(graph_of(sink)->state,
                         "DELETE FROM sent WHERE run = ? AND node = ? AND sequence > ?",
                         STATE_PARAMETERS(SINK(sink), STATE_NUMBER(sequence)), error);
}

bool retraction_settle(const Node *source, uint64_t first_tentative, Error *error) {
    return first_tentative == 0 ||
           state_execute(graph_of(source)->state,
                         "DELETE FROM sent WHERE run = ? AND origin = ? AND block < ?",
                         STATE_PARAMETERS(STATE_TEXT(text_of(source->pipeline->pass_id)),
                                          STATE_NUMBER(source_origin(source, TEXT(""))),
                                          STATE_NUMBER(first_tentative)),
                         error);
}
