// Numbers the batches. A fresh run starts with an opening tick. Then sources take turns, except
// that a bounded one that fills a lookup table goes first, so that the table is whole when the
// others are checked against it. The sources of one chain see to their order themselves.
#include "ext/functions/session.h"
#include "pipeline/connector/health.h"
#include "pipeline/connector/lookups.h"
#include "pipeline/engine/run.h"

enum { TICK_MS = 100, IDLE_MS = 10 };

// A source that was not asked for longer than this has been held up.
enum { MOST_LISTENED_MS = 2000 };

// The two batches of ORIGIN_OF_RUN.
static const BatchPlace opening_place = {ORIGIN_OF_RUN, 0, 1, 1},
                        end_place = {ORIGIN_OF_RUN, 1, 2, 2};

static bool is_live(const Node *node) {
    return node->type->role == ROLE_SOURCE && !lane_of(node)->ended_at;
}

// A transform whose inputs have ended gives all that it holds within the same batch. In a pass that
// the live run follows, a source ends where that run stands, which need not be the end of its
// input.
bool transform_input_has_ended(const Node *node, const Batch *batch) {
    if (node->type->role == ROLE_SOURCE)
        return !is_live(node) && lane_of(node)->ended_at <= batch->sequence &&
               run_is_true_end(node);
    for (size_t i = 0; i < node->inputs.count; i++)
        if (!transform_input_has_ended(node->inputs.items[i], batch))
            return false;
    return !batch->has_more;
}

static size_t live_sources(const Graph *graph) {
    size_t count = 0;
    for (size_t i = 0; i < graph->nodes.count; i++)
        count += is_live(graph->nodes.items[i]);
    return count;
}

// ---- Choosing a source

static bool is_ready(Run *run, const Node *source, int64_t now) {
    if (lane_of(source)->ask_again_at > now)
        return false;
    pthread_mutex_lock(&run->pace_lock);
    bool is_admitted = pace_admits(source);
    pthread_mutex_unlock(&run->pace_lock);
    return is_admitted;
}

static bool must_end_first(const Node *filler) {
    return is_live(filler) && !filler->is_endless && filler->vertex->traits.replay != REPLAY_NEVER;
}

static bool share_chain(const Node *a, const Node *b) {
    const char *one = a->vertex->traits.chain, *other = b->vertex->traits.chain;
    return one && other && strcmp(one, other) == 0;
}

// If two sources fill each other's tables, the first does not wait for the second.
bool source_awaits_table(const Node *source) {
    const Graph *graph = graph_of(source);
    for (size_t i = 0; i < graph->table_feeders; i++) {
        const Node *table = graph->nodes.items[i];
        for (size_t k = 0; graph_lookup_table(table) && k < table->vertex->sources.count; k++) {
            const Node *filler = table->vertex->sources.items[k];
            if (filler->vertex->index < source->vertex->index && must_end_first(filler) &&
                !share_chain(filler, source) && lookup_checks_source(table, source))
                return true;
        }
    }
    return false;
}

// The source to ask now, or NULL if all are resting. In a bounded run, a source keeps its turn
// while it waits for a slow node, so that sources mix alike at any pace.
static const Node *choose_source(Run *run, int64_t now) {
    const Graph *graph = run->graph;
    for (size_t i = 0; i < graph->table_feeders; i++) {
        const Node *node = graph->nodes.items[i];
        if (must_end_first(node) && !node->vertex->traits.chain && !source_awaits_table(node))
            return is_ready(run, node, now) ? node : NULL;
    }
    for (size_t i = 0; i < graph->nodes.count; i++) {
        size_t index = (run->next_source + i) % graph->nodes.count;
        const Node *node = graph->nodes.items[index];
        if (!is_live(node) || lane_of(node)->ask_again_at > now || source_awaits_table(node))
            continue;
        if (is_ready(run, node, now)) {
            run->next_source = index + 1;
            return node;
        }
        if (!graph->pipeline.is_endless)
            break;
    }
    return NULL;
}

// ---- Asking it

static void accept_cut(Worker *worker, const Node *source, const SourceCut *cut) {
    Lane *lane = lane_of(source);
    const SourceTraits *traits = &source->vertex->traits;
    bool is_shared = traits->is_partitioned && !pipeline_is_backfill(source->pipeline);
    assert(cut->finality.kind == BATCH_FINAL || traits->has_reorgs);
    if (traits->replay == REPLAY_EXACT && cut->offset > 0)
        worker->batch.place = (BatchPlace){.origin = source_origin(source, cut->part),
                                           .start = cut->part.size ? cut->start : lane->offset,
                                           .offset = cut->offset,
                                           .history = cut->history ? cut->history : cut->offset,
                                           .is_shared = is_shared};
    if (cut->ends_part)
        worker->batch.place = (BatchPlace){source_origin(source, cut->part), .ends_origin = true};
    worker->batch.finality = cut->finality;
    worker->batch.has_backlog = cut->has_backlog;
    worker->is_needless = cut->offset > 0 && cut->offset <= source_first_needed(source, cut->part);
    lane->offset = cut->offset;
    if (cut->finality.first_tentative > lane->first_tentative)
        lane->first_tentative = cut->finality.first_tentative;
    if (cut->is_partial && worker->run->next_source == source->vertex->index + 1)
        worker->run->next_source--;
}

static SourceStatus ask(Worker *worker, const Node *source, int64_t now, Error *error) {
    Lane *lane = lane_of(source);
    Task *task = &worker->slots[source->vertex->index].task;
    task->output = NULL;
    worker->batch.source = source;

    lane->listened += now - lane->asked_at < MOST_LISTENED_MS ? now - lane->asked_at : 0;
    lane->asked_at = now;

    SourceCut cut = {0};
    int64_t start = run_nanoseconds();
    health_enter(source, worker->number);
    SourceStatus status = source_type(source)->next(task, &cut, error);
    health_leave(source, worker->number);
    if (status == SOURCE_BATCH) {
        node_note_success(source);
        uint64_t spent = (uint64_t)(run_nanoseconds() - start);
        lane->nanoseconds += spent;
        lane->serial_nanoseconds += spent;
        accept_cut(worker, source, &cut);
        return status;
    }
    worker->batch.source = NULL;
    lane->ended_at = status == SOURCE_END ? worker->batch.sequence : 0;
    if (status == SOURCE_FAILED)
        run_blame(source, error);
    else
        health_note_idle(source);

    // A source that keeps everyone waiting must leave most of the time to the others.
    int64_t waited = node_clock() - now;
    lane->ask_again_at = now + (live_sources(graph_of(source)) > 1 ? 5 * waited : 0) + IDLE_MS;
    return status;
}

// ---- Checkpoints

static bool take_checkpoint(Worker *worker, int64_t now, Error *error) {
    const Nodes *nodes = &worker->run->graph->nodes;
    worker->batch.is_checkpoint = true;
    worker->next_source = worker->run->next_source;
    worker->run->checkpointed_at = now;
    for (size_t i = 0; i < nodes->count; i++)
        if (nodes->items[i]->type->role == ROLE_SOURCE && !slot_save(&worker->slots[i], error))
            return run_blame(nodes->items[i], error);
    return true;
}

// A bounded run that one of its own nodes stops has done all that was asked of it.
static bool take_last(Worker *worker, int64_t now, Error *error) {
    Run *run = worker->run;
    const Pipeline *pipeline = &run->graph->pipeline;
    Batch *batch = &worker->batch;
    bool have_sources_ended = live_sources(run->graph) == 0;
    run->is_closed = true;
    run->is_complete = have_sources_ended || (run->stop_requested && !pipeline->is_endless);
    batch->is_last = true;
    batch->is_complete = run->is_complete && !pipeline->goes_on;
    batch->is_cut_short = batch->is_complete && !have_sources_ended;
    batch->has_caught_up = run->is_complete && pipeline->goes_on && pipeline_is_backfill(pipeline);
    if (batch->is_complete)
        batch->place = end_place;
    if (batch->has_caught_up)
        batch->place = (BatchPlace){ORIGIN_OF_CATCHING_UP, .offset = 1};
    return take_checkpoint(worker, now, error);
}

// A large state is saved less often, or a run whose state keeps growing would do little else.
static bool is_checkpoint_due(const Run *run, int64_t now) {
    enum { BYTES_PER_MS = 10 * 1000 };
    int64_t waited = now - run->checkpointed_at;
    return !run->was_checkpoint && waited >= run->graph->checkpoint_interval &&
           waited >= run->saved_size / BYTES_PER_MS;
}

// ---- The next batch

static bool has_timers(const Graph *graph) {
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (graph_holds_rows(graph->nodes.items[i]))
            return graph->pipeline.pass == PASS_LIVE;
    return false;
}

// What windows have decided by the clock is in the checkpoint, so they can act on it once that is
// on disk. The rows then have a place, which a resumed run gives them again.
static void take_sequel(Worker *worker) {
    Batch *batch = &worker->batch;
    worker_await_turn(worker, &worker->run->lanes[worker->run->graph->nodes.count], &(Error){0});
    batch->follows_checkpoint = true;
    batch->place =
        (BatchPlace){ORIGIN_OF_TIMERS, batch->sequence - 1, batch->sequence, batch->sequence};
}

// Gives a source's batch if there is one, a checkpoint if one is due, and else in time a tick.
static bool take(Worker *worker, Error *error) {
    Run *run = worker->run;
    const Node *any = run->graph->nodes.items[0];
    if (worker->batch.sequence == 1) {
        worker->is_opening = true;
        worker->batch.place = opening_place;
        return true;
    }
    if ((run->was_checkpoint || !run->has_started) && has_timers(run->graph)) {
        take_sequel(worker);
        return true;
    }
    if (run->must_reopen) {
        run->must_reopen = false;
        worker->is_opening = worker->is_reopening = true;
        return true;
    }
    for (;;) {
        int64_t now = node_clock();
        if (node_is_stopping(any) || live_sources(run->graph) == 0)
            return take_last(worker, now, error);
        if (atomic_exchange(&run->checkpoint_requested, false) || is_checkpoint_due(run, now))
            return take_checkpoint(worker, now, error);
        if (!run_await_room(run, worker->batch.sequence))
            continue;

        const Node *source = choose_source(run, now);
        SourceStatus status = source ? ask(worker, source, now, error) : SOURCE_IDLE;
        if (status == SOURCE_BATCH || status == SOURCE_FAILED)
            return status == SOURCE_BATCH;
        if (status == SOURCE_IDLE && node_clock() - run->taken_at >= TICK_MS)
            return true;
        if (!source)
            node_sleep(any, IDLE_MS);
    }
}

bool intake_next(Worker *worker) {
    Run *run = worker->run;
    pthread_mutex_lock(&run->intake_lock);
    bool has_batch = !run->is_closed && run->failed_at == UINT64_MAX;
    if (has_batch) {
        worker->batch = (Batch){.sequence = ++run->sequence};
        worker->is_opening = worker->is_reopening = worker->is_needless = false;
        Error error;
        has_batch = take(worker, &error);
        if (!has_batch)
            run_fail(run, run->sequence, &error);
        run->has_started = true;
        run->taken_at = node_clock();
        worker->session->now = session_clock(); // here, so that it follows the sequence
        run->was_checkpoint = worker->batch.is_checkpoint;
    }
    pthread_mutex_unlock(&run->intake_lock);
    return has_batch;
}
