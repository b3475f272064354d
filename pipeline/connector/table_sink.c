#include "pipeline/connector/table_sink.h"

#include "pipeline/connector/health.h"
#include "pipeline/connector/sharing.h"

#include <assert.h>
#include <errno.h>

typedef struct TableTransaction Transaction;

bool table_sink_transact(TableSink *sink, bool (*body)(TableSink *, Error *), TableRetry *retry,
                         Error *error) {
    for (int attempts = 0;;) {
        bool ok = sink->driver->begin(sink, error) && body(sink, error);
        if (sink->driver->end(sink, ok, error))
            return true;
        if (!retry(sink->node, &attempts, error))
            return false;
    }
}

// ---- One transaction

static bool make_change(void *context, const Change *change, Error *error) {
    TableSink *sink = context;
    uint64_t block = change->finality.block;
    return change->finality.kind == BATCH_RETRACTION
               ? sink->driver->undo(sink, (BlockRange){change->origin, block, block}, error)
               : sink->driver->apply(sink, change, error);
}

static bool settle_blocks(TableSink *sink, Error *error) {
    const Marks *settled = &sink->writing.settled;
    for (size_t i = 0; i < marks_count(settled); i++) {
        const Mark *mark = marks_at(settled, i);
        if (!sink->driver->settle(sink, (BlockRange){mark->origin, 0, mark->offset - 1}, error))
            return false;
    }
    return true;
}

// A runner that died may have written rows without telling its group. Whoever reads them again
// finds that out here, and starts over knowing what to leave out.
static bool claim_shared(TableSink *sink, Error *error) {
    const Marks *claimed = &sink->writing.shared;
    if (marks_count(claimed) == 0)
        return true;
    if (!table_note_load(sink, SLOT_SHARED, error))
        return false;
    marks_clear(&sink->shared);
    marks_parse(&sink->shared, buffer_text(&sink->note));
    for (size_t i = 0; i < marks_count(claimed); i++) {
        const Mark *mark = marks_at(claimed, i);
        if (marks_get(&sink->shared, mark->origin).offset > mark->history) {
            error_format(error, "another runner has written some of these rows");
            return sink_request_resume(sink->node);
        }
    }
    marks_merge(&sink->shared, claimed);
    return table_shared_store(sink, error);
}

static bool note_inputs(TableSink *sink, Error *error) {
    if (sink->position.exists || sink->inputs.size == 0 || sink->target != &sink->table)
        return true;
    if (!table_note_load(sink, SLOT_INPUTS, error))
        return false;
    buffer_append(&sink->note, buffer_text(&sink->inputs));
    return buffer_string(&sink->note)
               ? sink->driver->store_note(sink, SLOT_INPUTS, sink->note.data, error)
               : error_set_memory(error);
}

// The stored count of transactions says what became of the earlier ones. It is one too high if the
// connection broke during this one's COMMIT, and too low if the database has lost some.
bool table_position_check(TableSink *sink, bool *is_written, Error *error) {
    TablePosition stored = {0};
    bool is_loaded = table_position_load(sink, sink->slot, &stored, error);
    marks_free(&stored.marks);
    *is_written = stored.commits > sink->position.commits;
    if (!is_loaded || stored.commits >= sink->position.commits)
        return is_loaded;
    error_format(error, "the database has lost rows that it had confirmed");
    return sink_request_resume(sink->node);
}

static bool write_changes(TableSink *sink, Error *error) {
    bool is_written;
    if (!table_position_check(sink, &is_written, error))
        return false;
    if (is_written)
        return true;
    TablePosition next = sink->position;
    next.commits++;
    next.marks = sink->writing.marks;
    return claim_shared(sink, error) && note_inputs(sink, error) &&
           changes_visit(&sink->writing.changes, make_change, sink, error) &&
           settle_blocks(sink, error) && sink->driver->has_rows(sink, &next.has_rows, error) &&
           table_position_store(sink, sink->slot, &next, error);
}

static void *write_in_background(void *context) {
    TableSink *sink = context;
    sink->has_failed = !table_sink_transact(sink, write_changes, node_retry, &sink->failure);
    if (!sink->has_failed) {
        sink->position.exists = true;
        sink->position.commits++;
        node_note_success(sink->node);
    }
    return NULL;
}

static bool await_transaction(TableSink *sink, Error *error) {
    if (sink->has_thread)
        pthread_join(sink->thread, NULL);
    sink->has_thread = false;
    if (sink->has_failed)
        *error = sink->failure;
    return !sink->has_failed;
}

static bool start_transaction(TableSink *sink, Error *error) {
    Transaction written = sink->writing;
    sink->writing = sink->gathered;
    sink->gathered = written;
    changes_clear(&sink->gathered.changes);
    marks_clear(&sink->gathered.shared);
    marks_clear(&sink->gathered.settled);
    marks_clear(&sink->gathered.marks);
    sink->gathered.drops_marks = false;
    marks_merge(&sink->gathered.marks, &sink->writing.marks);
    if (!buffer_check(&sink->writing.shared.sorted, error))
        return false;

    sink_note_write(sink->node);
    errno = pthread_create(&sink->thread, NULL, write_in_background, sink);
    sink->has_thread = errno == 0;
    return sink->has_thread || error_set_errno(error, "cannot start a thread");
}

// ---- Gathering

bool table_sink_work(Task *task, Error *error) {
    const TableSink *sink = task->self;
    TableTask *local = task->local;
    OutboxKeys keys = sink->driver->folds_rows ? OUTBOX_IGNORES_KEYS : OUTBOX_CHECKS_KEYS;
    return outbox_fill(&local->outbox, task, keys, sink->driver->encode, error);
}

static bool gather_rows(Task *task, Error *error) {
    TableSink *sink = task->self;
    const Batch *batch = task->batch;
    Outbox *rows = &((TableTask *)task->local)->outbox;
    if (rows->has_deletes && task->node->key.count == 0 && !sink->driver->folds_rows) {
        if (!sink->has_warned)
            node_warn(task->node, "there is no primary_key, so deletes are dropped; name one to "
                                  "stop ignoring deletes");
        sink->has_warned = true;
        outbox_drop_deletes(rows);
    }
    if (batch->place.is_shared && sink_counts_shared_rows(task->node)) {
        Mark claim = marks_get(&sink->gathered.shared, batch->place.origin);
        claim.history = claim.offset ? claim.history : batch->place.start;
        claim.offset = batch->place.offset;
        marks_advance(&sink->gathered.shared, claim);
    }
    return changes_add(&sink->gathered.changes, batch->place.origin, task->batch->finality, rows,
                       error);
}

static bool is_full(const TableSink *sink) {
    const Changes *changes = &sink->gathered.changes;
    return changes->spool || changes->held_bytes >= CHANGES_MOST_HELD_BYTES;
}

bool table_sink_commit(Task *task, Error *error) {
    TableSink *sink = task->self;
    Transaction *gathered = &sink->gathered;
    const BatchPlace *place = &task->batch->place;
    assert(!task->input || task->batch->finality.kind != BATCH_RETRACTION);
    if (task->input && !gather_rows(task, error))
        return false;
    if (task->batch->has_more || !place->origin)
        return true;

    if (task->batch->finality.kind == BATCH_RETRACTION &&
        !changes_add(&gathered->changes, place->origin, task->batch->finality, NULL, error))
        return false;
    if (place->ends_origin) {
        marks_remove(&gathered->marks, place->origin);
        gathered->drops_marks = true;
    } else if (!place->is_shared) {
        marks_advance(&gathered->marks, (Mark){place->origin, place->offset, place->history});
    }
    if (task->batch->finality.first_tentative > 1)
        marks_advance(&gathered->settled,
                      (Mark){place->origin, task->batch->finality.first_tentative});
    return !is_full(sink) || table_sink_flush(task, error);
}

// Only a full transaction is left to run in the background. Otherwise no rows are coming that it
// would hold up, and its failure should not wait for them.
bool table_sink_flush(Task *task, Error *error) {
    TableSink *sink = task->self;
    const Changes *changes = &sink->gathered.changes;
    assert(!task->batch->has_more);
    sink->is_complete = task->batch->is_complete;
    if (!await_transaction(sink, error))
        return false;
    if (changes_are_empty(changes) && !(sink->gathered.drops_marks && task->batch->is_checkpoint))
        return true;
    bool may_overlap = !task->batch->is_checkpoint &&
                       (is_full(sink) || (int64_t)changes->row_count >= task->node->batch_size);
    return start_transaction(sink, error) && (may_overlap || await_transaction(sink, error));
}

void table_sink_release(Task *task) {
    TableTask *local = task->local;
    outbox_free(&local->outbox);
    buffer_free(&local->scratch);
}

static void transaction_free(Transaction *transaction) {
    changes_free(&transaction->changes);
    marks_free(&transaction->marks);
    marks_free(&transaction->shared);
    marks_free(&transaction->settled);
}

void table_sink_close(Node *node) {
    TableSink *sink = node->self;
    Error reported; // only a run that has already failed leaves a transaction under way
    await_transaction(sink, &reported);
    if (sink->driver)
        sink->driver->close(sink);
    transaction_free(&sink->gathered);
    transaction_free(&sink->writing);
    marks_free(&sink->position.marks);
    marks_free(&sink->shared);
    buffer_free(&sink->inputs);
    buffer_free(&sink->note);
}
