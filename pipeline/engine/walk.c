// Carries one batch through every node.
#include "pipeline/config/fixture.h"
#include "pipeline/connector/health.h"
#include "pipeline/connector/row_json.h"
#include "pipeline/engine/trace.h"

enum { INSPECT_ROWS = 5, INSPECT_INTERVAL_MS = 1000 };

// One walk over the nodes from `first` on. A batch makes one, and each piece that a node gives
// early makes another, in which the nodes before that one have no rows.
typedef struct {
    const Batch *batch;
    size_t first;
    size_t first_with_rows;
    bool is_whole; // the batch's last walk, which gives up its turns
} Walk;

static bool walk_nodes(Worker *worker, const Walk *walk, Error *error);

// A sink that has a `flush` only gathers rows in its other callbacks.
static bool shows_success(bool (*callback)(Task *, Error *), const Node *node) {
    return node->type->role != ROLE_SINK || !sink_type(node)->flush ||
           callback == sink_type(node)->flush;
}

// Whether the callback runs beside other workers', or else in the node's turn.
static bool is_parallel(bool (*callback)(Task *, Error *), const Node *node) {
    switch (node->type->role) {
    case ROLE_SOURCE:
        return true;
    case ROLE_TRANSFORM:
        return callback == transform_type(node)->work;
    default:
        return callback == sink_type(node)->work;
    }
}

// Calls one of a node's callbacks, and keeps its health and its figures.
static bool call(bool (*callback)(Task *, Error *), Task *task, Error *error) {
    Worker *worker = slot_of(task)->worker;
    worker->node = task->node;
    int64_t start = run_nanoseconds();
    health_enter(task->node, worker->number);
    bool ok = callback(task, error);
    health_leave(task->node, worker->number);
    if (ok && shows_success(callback, task->node))
        node_note_success(task->node);
    uint64_t spent = (uint64_t)(run_nanoseconds() - start);
    slot_of(task)->nanoseconds += spent;
    lane_of(task->node)->nanoseconds += spent;
    if (!is_parallel(callback, task->node))
        lane_of(task->node)->serial_nanoseconds += spent;
    Session *session = task->session;
    if (session->undecoded_logs)
        lane_of(task->node)->logs_undecoded += session->undecoded_logs;
    session->undecoded_logs = session->last_undecoded = 0;
    return ok;
}

// When constants are given again, they go to the lookup tables alone, and not through any node
// that would count them twice.
static bool is_passed_over(const Slot *slot) {
    const Node *node = slot->task.node;
    return slot->worker->is_reopening && !graph_lookup_table(node) &&
           (node->vertex->index >= graph_of(node)->table_feeders ||
            node->type->role != ROLE_TRANSFORM || graph_holds_rows(node));
}

// Gives the task its inputs, and says whether it has anything to work on.
static bool gather(Slot *slot, const Walk *walk) {
    const Worker *worker = slot->worker;
    Task *task = &slot->task;
    const Node *node = task->node;
    bool is_own = walk->batch->source == node;
    bool is_left_out = is_passed_over(slot);
    bool has_rows = is_own || (node->vertex->reads_once && worker->is_opening && !is_left_out);
    for (size_t i = 0; i < node->inputs.count; i++) {
        size_t index = node->inputs.items[i]->vertex->index;
        Rows *rows = index < walk->first_with_rows ? NULL : worker->slots[index].task.output;
        slot->inputs[i] = rows && rows->count > 0 && !is_left_out ? rows : NULL;
        has_rows |= slot->inputs[i] != NULL;
    }
    task->batch = walk->batch;
    task->input = slot->inputs[0];
    if (!is_own)
        task->output = NULL;
    return has_rows;
}

Task *transform_input_task(Task *task, size_t index) {
    return &slot_of(task)->worker->slots[task->node->inputs.items[index]->vertex->index].task;
}

static void inspect(const Node *node, Rows *rows) {
    Lane *lane = lane_of(node);
    int64_t last = lane->inspected_at, now = node_clock();
    if (now - last < INSPECT_INTERVAL_MS ||
        !atomic_compare_exchange_strong(&lane->inspected_at, &last, now))
        return;
    Buffer line = {0};
    Error ignored; // whoever needs the cell will report it
    for (size_t row = 0; row < rows->count && row < INSPECT_ROWS; row++) {
        buffer_clear(&line);
        if (row_json_append(&line, node, rows, row, JSON_STYLE_PRINTED, &ignored) &&
            buffer_string(&line))
            node->pipeline->settings->show_sample(node->name, line.data);
    }
    buffer_free(&line);
}

// Shows the rows that a node gives, or a sink takes, to --inspect and to --test.
static bool show_rows(const Node *node, Rows *rows, Error *error) {
    const Fixture *fixture = node->pipeline->settings->fixture;
    if (node == graph_of(node)->inspected)
        inspect(node, rows);
    return !fixture || fixture->observe(fixture->context, node, rows, error);
}

static bool note_output(Task *task, Error *error) {
    const Node *node = task->node;
    if (!task->output || task->output->count == 0 || node->vertex->is_inlined)
        return true;
    lane_of(node)->rows_out += task->output->count;
    return show_rows(node, task->output, error) &&
           (!node->pipeline->settings->trace || trace_note_output(task, error));
}

static void note_input(Task *task) {
    const Node *node = task->node;
    for (size_t i = 0; i < node->inputs.count; i++) {
        size_t count = task->inputs[i] ? task->inputs[i]->count : 0;
        slot_of(task)->rows_taken += count;
        if (count > 0)
            lane_of(node)->rows_in += count;
    }
}

// Calls `work` or `commit`, and sends each piece but the last downstream.
static bool produce(bool (*callback)(Task *, Error *), Slot *slot, const Walk *walk, Error *error) {
    Task *task = &slot->task;
    const Node *node = task->node;
    const Batch *whole = walk->batch;
    const Batch plain = {whole->sequence, whole->source,      whole->place,
                         whole->finality, whole->has_backlog, .has_more = true};
    const Walk piece = {&plain, node->vertex->index + 1, node->vertex->index, .is_whole = false};
    for (task->piece = 0;; task->piece++) {
        task->has_more = false;
        if (!call(callback, task, error))
            return rejects_sift(slot, error) || run_blame(node, error);
        if (!task->has_more)
            return true;
        if (!note_output(task, error) || !walk_nodes(slot->worker, &piece, error))
            return false;
        task->output = NULL;
    }
}

static bool flush_if_due(Task *task, Error *error) {
    const Node *node = task->node;
    Lane *lane = lane_of(node);
    int64_t now = node_clock();
    if (lane->waiting_rows == 0)
        lane->waiting_since = now;
    lane->waiting_rows += task->batch->finality.kind == BATCH_RETRACTION;
    for (size_t i = 0; i < node->inputs.count; i++)
        lane->waiting_rows += task->inputs[i] ? (int64_t)task->inputs[i]->count : 0;

    bool is_full = node->batch_size > 0 && lane->waiting_rows >= node->batch_size;
    bool is_old = node->flush_interval > 0 && now - lane->waiting_since >= node->flush_interval;
    bool must_wait = task->batch->has_more && sink_type(node)->delivery == DELIVERY_TRANSACTIONAL;
    if (must_wait || (!task->batch->is_checkpoint && !is_full && !is_old))
        return true;
    lane->waiting_rows = 0;
    return call(sink_type(node)->flush, task, error);
}

// Saves the node if the batch is a checkpoint, and lets the next batch in if this one is through.
static bool end_turn(Slot *slot, const Walk *walk, Error *error) {
    if (walk->batch->is_checkpoint && !slot_save(slot, error))
        return run_blame(slot->task.node, error);
    if (walk->is_whole)
        worker_pass_turn(slot->worker, lane_of(slot->task.node));
    return true;
}

static bool await_turn(Slot *slot, Error *error) {
    return worker_await_turn(slot->worker, lane_of(slot->task.node)->gate, error);
}

// The intake has cut the batch; what is left is to parse it.
static bool visit_source(Slot *slot, const Walk *walk, Error *error) {
    const SourceType *type = source_type(slot->task.node);
    if (gather(slot, walk) && type->work && !produce(type->work, slot, walk, error))
        return false;
    if (slot->worker->is_needless)
        slot->task.output = NULL;
    return note_output(&slot->task, error);
}

// Runs `work` at once, and `commit` when all earlier batches have had theirs.
static bool visit_transform(Slot *slot, const Walk *walk, Error *error) {
    const TransformType *type = transform_type(slot->task.node);
    bool has_rows = gather(slot, walk);
    // Even if a piece brings a table nothing, the checks that follow need earlier batches' keys.
    if (!has_rows && !walk->is_whole)
        return !type->lookup || await_turn(slot, error);
    note_input(&slot->task);
    if (has_rows && type->work && !produce(type->work, slot, walk, error))
        return false;

    assert(type->commit || !type->node.save);
    if (type->commit && !await_turn(slot, error))
        return false;
    if (type->commit && (has_rows || type->wants_ticks) &&
        !produce(type->commit, slot, walk, error))
        return false;
    return note_output(&slot->task, error) && (!type->commit || end_turn(slot, walk, error));
}

static void set_input(Slot *slot, Rows *rows) {
    slot->inputs[0] = rows;
    slot->task.input = rows;
}

// Takes out of the sink's input what it had before the run was resumed.
static void withhold(Slot *slot) {
    Rows *rows = slot->task.input;
    if (slot->rows_withheld == ALL_ROWS)
        slot->batch.finality.kind = BATCH_FINAL;
    if (!rows || slot->rows_withheld == 0)
        return;
    size_t known = slot->rows_withheld < rows->count ? slot->rows_withheld : rows->count;
    slot->rows_withheld -= slot->rows_withheld == ALL_ROWS ? 0 : known;
    set_input(slot, known < rows->count ? slice_of(&slot->unseen, rows, known, rows->count - known)
                                        : NULL);
}

// Gives the sink its own view of the batch. In a retraction, what was computed does not count.
static void prepare_input(Slot *slot, const Walk *walk) {
    gather(slot, walk);
    slot->batch = *walk->batch;
    slot->batch.place.is_shared &= !slot->task.node->vertex->ancestry.is_unrepeatable;
    slot->task.batch = &slot->batch;
    retraction_decide(slot);
    withhold(slot);
    if (slot->batch.finality.kind == BATCH_RETRACTION)
        set_input(slot, NULL);
}

// For a sink that keeps no undo log.
static bool follow_finality(Slot *slot, Error *error) {
    const Batch *batch = &slot->batch;
    if (batch->finality.kind == BATCH_TENTATIVE && slot->task.input)
        return await_turn(slot, error) && retraction_record(slot, error);
    if (batch->finality.kind != BATCH_RETRACTION || batch->has_more)
        return true;
    Rows *deletes;
    if (!await_turn(slot, error) || !retraction_recall(slot, &deletes, error))
        return false;
    set_input(slot, deletes);
    return true;
}

// As for a transform, but a sink is given nothing twice, and is flushed when that is due.
static bool visit_sink(Slot *slot, const Walk *walk, Error *error) {
    Task *task = &slot->task;
    const SinkType *type = sink_type(task->node);
    prepare_input(slot, walk);
    if (type->commit && type->delivery != DELIVERY_TRANSACTIONAL && !follow_finality(slot, error))
        return false;
    if (!task->input && !walk->is_whole)
        return true;
    note_input(task);
    if (task->input && !show_rows(task->node, task->input, error))
        return false;
    if (task->input && type->work && !call(type->work, task, error))
        return run_blame(task->node, error);
    if (!type->commit)
        return true;

    if (!await_turn(slot, error))
        return false;
    if (((task->input || type->wants_ticks) && !call(type->commit, task, error)) ||
        (type->flush && !flush_if_due(task, error)))
        return run_blame(task->node, error);
    return end_turn(slot, walk, error);
}

static bool walk_nodes(Worker *worker, const Walk *walk, Error *error) {
    static bool (*const visits[])(Slot *, const Walk *, Error *) = {
        [ROLE_SOURCE] = visit_source, [ROLE_TRANSFORM] = visit_transform, [ROLE_SINK] = visit_sink};
    const Nodes *nodes = &worker->run->graph->nodes;
    bool was_opening = worker->is_opening, ok = true;
    worker->is_opening &= walk->is_whole;
    size_t outer_first = worker->first_with_rows;
    worker->first_with_rows = walk->first_with_rows;
    for (size_t i = walk->first; ok && i < nodes->count; i++)
        ok = visits[nodes->items[i]->type->role](&worker->slots[i], walk, error);
    worker->is_opening = was_opening;
    worker->first_with_rows = outer_first;
    return ok;
}

bool walk_batch(Worker *worker, Error *error) {
    for (size_t i = 0; i < worker->run->graph->nodes.count; i++) {
        Slot *slot = &worker->slots[i];
        slot->rows_taken = slot->nanoseconds = 0;
        slot->takes_computed_rows = false;
        slot->rows_withheld = position_rows_withheld(slot->task.node, &worker->batch.place);
    }
    return walk_nodes(worker, &(Walk){&worker->batch, .is_whole = true}, error) &&
           (!worker->run->graph->pipeline.settings->trace || trace_batch(worker, error));
}
