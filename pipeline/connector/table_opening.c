// A table sink's first transaction, which finds out what the table already has, and its last.
#include "ext/codec/number.h"
#include "pipeline/connector/server_wait.h"
#include "pipeline/connector/sharing.h"
#include "pipeline/connector/table_sink.h"

#include <inttypes.h>
#include <xxhash.h>

bool table_sink_plan(Node *node, const TableDriver *driver, Error *error) {
    TableSink *sink = node->self;
    sink->node = node;
    sink->driver = driver;
    for (size_t i = 0; !driver->folds_rows && i < node->schema.count; i++) {
        const Field *field = &node->schema.fields[i];
        if (text_is(field->name, OP_COLUMN))
            continue;
        TableColumn column = {field->name, .type = field->type};
        if (!vector_push(node->arena, &sink->table.columns, column) ||
            !vector_push(node->arena, &sink->fields, i))
            return error_set_memory(error);
    }
    return true;
}

static bool is_rebuilding(const TableSink *sink) {
    return sink->node->pipeline->pass == PASS_REBUILD;
}

static bool hint_at_rebuild(const TableSink *sink, Error *error) {
    return error_hint(error, "fill it anew with --rebuild %s, or give up the run with --restart",
                      sink->node->name);
}

// ---- A run that has written here before

// What is saved in the place of a count of commits, once `finish` may discard the position.
#define COMPLETE "complete"

bool table_sink_save(Node *node, Buffer *out, Error *error) {
    const TableSink *sink = node->self;
    if (sink->is_finished || (sink->is_complete && sink->position.exists))
        buffer_append_string(out, COMPLETE);
    else if (sink->position.exists)
        buffer_format(out, "%" PRId64, sink->position.commits);
    return buffer_check(out, error);
}

static bool check_resumed(const TableSink *sink, bool has_rows, Error *error) {
    Node *node = sink->node;
    int64_t commits = 0;
    number_parse_integer(node->saved, &commits);
    if (!sink->position.exists) {
        error_format(error, "the rows of the interrupted run are gone from where it wrote them");
        return hint_at_rebuild(sink, error);
    }
    if (sink->position.has_rows && !has_rows) {
        error_format(error, "the table has been emptied since the run was interrupted");
        return hint_at_rebuild(sink, error);
    }
    if (sink->position.commits >= commits)
        return true;
    error_format(error,
                 "the database has lost the last %" PRId64 " of this run's transactions, as after "
                 "a failover to a replica that was behind",
                 commits - sink->position.commits);
    bool knows_history = true;
    for (size_t i = 0; i < marks_count(&sink->position.marks); i++)
        knows_history &= marks_at(&sink->position.marks, i)->history != HISTORY_UNKNOWN;
    return (knows_history && sink_request_repair(node, &sink->position.marks, error)) ||
           hint_at_rebuild(sink, error);
}

// A repair goes on from what is final, so it first takes back all else. The offsets of a backfill
// and those of the live run mean nothing to each other.
static bool adopt_offsets(TableSink *sink, Error *error) {
    const Pipeline *pipeline = sink->node->pipeline;
    TablePosition *position = &sink->position;
    bool is_backfill = pipeline_is_backfill(pipeline);
    if (is_backfill ? strcmp(position->backfill, pipeline->pass_id) == 0 : !position->backfill[0])
        return true;
    for (size_t i = 0; i < marks_count(&position->marks); i++) {
        Mark *mark = marks_at(&position->marks, i);
        mark->offset = is_backfill ? mark->history : 0;
        if (is_backfill && sink_has_reorgs(sink->node) &&
            !sink->driver->undo(sink, (BlockRange){mark->origin, 0, INT64_MAX}, error))
            return false;
    }
    (void)snprintf(position->backfill, sizeof position->backfill, "%s",
                   is_backfill ? pipeline->pass_id : "");
    // The undoing may have emptied the table, and the repair may find nothing to write.
    return !is_backfill || position->commits == 0 ||
           (sink->driver->has_rows(sink, &position->has_rows, error) &&
            table_position_store(sink, sink->slot, position, error));
}

// ---- A run that is new to the table

// Each input is a word, and `stored` holds those of earlier runs.
static bool check_inputs(TableSink *sink, Text stored, Error *error) {
    for (Text rest = buffer_text(&sink->inputs), input; text_split(&rest, ' ', &input);) {
        if (input.size == 0 || text_find(stored, input) == TEXT_NOT_FOUND)
            continue;
        error_format(error, "the table has this input's rows already, and without a primary_key "
                            "they would be added again");
        return error_hint(error, "replace its rows with --rebuild %s, or empty it",
                          sink->node->name);
    }
    return true;
}

static bool refuse_totals(const TableSink *sink, Error *error) {
    Buffer name = {0};
    table_append_name(&name, &sink->table);
    error_format(error, "%.*s holds the totals of an earlier run, and this one would add to them",
                 TEXT_ARGS(buffer_text(&name)));
    error_format_hint(error,
                      "clear them with TRUNCATE %.*s, or compute them anew with --rebuild %s",
                      TEXT_ARGS(buffer_text(&name)), sink->node->name);
    buffer_free(&name);
    return false;
}

static bool check_fresh(TableSink *sink, bool has_rows, Error *error) {
    const Node *node = sink->node;
    if (!has_rows || sink_knows_shared_source(node, &sink->shared))
        return true;
    if (sink->driver->folds_rows)
        return refuse_totals(sink, error);
    if (node->former.size && node->pipeline->pass == PASS_LIVE)
        node_warn(node, "the table keeps the rows of the run that is given up, and those that this "
                        "one does not replace will be stale");
    return sink->inputs.size == 0 || (table_note_load(sink, SLOT_INPUTS, error) &&
                                      check_inputs(sink, buffer_text(&sink->note), error));
}

// ---- Opening

static bool recall_shared(TableSink *sink, Error *error) {
    marks_clear(&sink->shared);
    if (!sink_counts_shared_rows(sink->node) || is_rebuilding(sink))
        return true;
    if (!table_note_load(sink, SLOT_SHARED, error))
        return false;
    marks_parse(&sink->shared, buffer_text(&sink->note));
    return buffer_check(&sink->shared.sorted, error);
}

// Without a live run, the slot of a rebuilt table is still not that of its side table.
static const char *live_slot(const TableSink *sink) {
    const Pipeline *pipeline = sink->node->pipeline;
    return is_rebuilding(sink) && !pipeline->goes_on ? sink->swapped_slot : pipeline->run_id;
}

// A rebuild may have been killed between its swap and the checkpoint that records it.
static bool find_position(TableSink *sink, Error *error) {
    const Pipeline *pipeline = sink->node->pipeline;
    if (!table_position_load(sink, live_slot(sink), &sink->position, error))
        return false;
    sink->is_swapped =
        is_rebuilding(sink) && strcmp(sink->position.backfill, pipeline->pass_id) == 0;
    return !is_rebuilding(sink) || sink->is_swapped ||
           table_position_load(sink, sink->slot, &sink->position, error);
}

static bool set_up(TableSink *sink, Error *error) {
    const TableDriver *driver = sink->driver;
    bool is_new, has_rows;
    if (!find_position(sink, error))
        return false;
    sink->is_finished = text_is(sink->node->saved, COMPLETE) && !sink->position.exists;
    if (sink->is_swapped || sink->is_finished)
        return true;
    if (!driver->set_up(sink, sink->position.exists, &is_new, error) ||
        !driver->has_rows(sink, &has_rows, error))
        return false;
    // What is noted of a table says nothing once that has been dropped or emptied.
    if (is_new && !(driver->forget_note(sink, sink->slot, error) && find_position(sink, error)))
        return false;
    bool is_resumed = sink->position.exists || sink->node->saved.size;
    if (!has_rows && !is_resumed && !is_rebuilding(sink) &&
        !(driver->forget_note(sink, SLOT_SHARED, error) &&
          driver->forget_note(sink, SLOT_INPUTS, error)))
        return false;
    return recall_shared(sink, error) &&
           (is_resumed ? check_resumed(sink, has_rows, error)
                       : check_fresh(sink, has_rows, error)) &&
           adopt_offsets(sink, error);
}

// The side table's name is short, whatever the table's is, and is the same for a later attempt.
static bool choose_target(TableSink *sink, Error *error) {
    const Node *node = sink->node;
    sink->target = &sink->table;
    sink->slot = node->pipeline->run_id;
    if (!is_rebuilding(sink))
        return true;
    Text name = sink->table.name;
    sink->side = sink->table;
    sink->side.name = arena_format(node->arena, "_turbo_rebuild_%016" PRIx64,
                                   (uint64_t)XXH3_64bits(name.data, name.size));
    sink->target = &sink->side;
    sink->slot = node->pipeline->pass_id;
    sink->swapped_slot = arena_format(node->arena, "r%s", sink->slot).data;
    return (sink->side.name.data && sink->swapped_slot) || error_set_memory(error);
}

bool table_sink_open(Node *node, Error *error) {
    TableSink *sink = node->self;
    for (size_t i = 0; !sink->driver->folds_rows && i < sink->fields.count; i++)
        sink->table.columns.items[i].is_key = node_is_key(node, sink->fields.items[i]);
    if (!sink->driver->folds_rows && node->key.count == 0 && node->pipeline->keeps_state)
        sink_append_inputs(node, &sink->inputs);
    if (node->is_partitioned && table_sink_counts_rows(sink) && !sink_counts_shared_rows(node))
        node_warn(node,
                  "its rows depend on how Kafka's partitions interleave, so after a crash some "
                  "may count twice; upsert them by a primary_key instead");
    if (!buffer_check(&sink->inputs, error) || !choose_target(sink, error) ||
        !sink->driver->open(sink, error) ||
        !table_sink_transact(sink, set_up, node_retry_opening, error))
        return false;
    marks_merge(&sink->gathered.marks, &sink->position.marks);
    return sink_withhold(node, &sink->position.marks, error) &&
           sink_withhold(node, &sink->shared, error);
}

// ---- The end

// No later transaction would notice if a failover had lost the last ones.
static bool check_complete(TableSink *sink, Error *error) {
    bool is_written;
    return table_position_check(sink, &is_written, error);
}

// The live run takes over the notes that describe the new rows.
static bool swap(TableSink *sink, Error *error) {
    const TableDriver *driver = sink->driver;
    const char *live = live_slot(sink);
    if (!find_position(sink, error))
        return false;
    if (sink->is_swapped)
        return true;
    sink->position.exists = true;
    sink->position.commits++;
    (void)snprintf(sink->position.backfill, sizeof sink->position.backfill, "%s", sink->slot);
    return driver->forget_note(sink, live, error) && driver->swap(sink, live, error) &&
           driver->forget_note(sink, sink->slot, error) &&
           driver->forget_note(sink, SLOT_SHARED, error) &&
           (!sink_counts_shared_rows(sink->node) || table_shared_store(sink, error)) &&
           driver->forget_note(sink, SLOT_INPUTS, error) &&
           (!sink->inputs.size ||
            driver->store_note(sink, SLOT_INPUTS, buffer_string(&sink->inputs), error)) &&
           table_position_store(sink, live, &sink->position, error);
}

static bool forget_position(TableSink *sink, Error *error) {
    return sink->driver->forget_note(sink, live_slot(sink), error);
}

// A finished run leaves no position behind.
bool table_sink_finish(Node *node, Error *error) {
    TableSink *sink = node->self;
    if (sink->is_finished)
        return true;
    if (!sink->is_swapped && !table_sink_transact(sink, check_complete, node_retry, error))
        return false;
    if (is_rebuilding(sink) && !table_sink_transact(sink, swap, node_retry, error))
        return false;
    return node->pipeline->goes_on || table_sink_transact(sink, forget_position, node_retry, error);
}
