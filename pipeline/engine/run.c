// One pass from start to end: the nodes' opening, the threads, and the winding up.
#include "pipeline/engine/run.h"

#include "ext/files/store/s3.h"
#include "pipeline/connector/health.h"

#include <errno.h>
#include <inttypes.h>
#include <time.h>

enum { WATCH_INTERVAL_NS = 200 * 1000 * 1000, NS_PER_SECOND = 1000 * 1000 * 1000 };

// How long the batches under way may take once the run is ending.
enum { STOP_GRACE_MS = 6000 };

// SQLite and our compiler recurse on a query's depth.
enum { WORKER_STACK_SIZE = 16 << 20 };

int64_t run_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

bool run_blame(const Node *node, Error *error) {
    node_note_fault(node, error->message);
    for (size_t i = 0; i < node->inputs.count; i++) {
        const Node *input = node->inputs.items[i];
        if (input->vertex->is_inlined)
            return error_prefix(error, "%s, or the %s of %s before it", node->name,
                                input->type == &graph_filter.node ? "filter" : "query",
                                input->name);
    }
    return error_prefix(error, "%s", node->name);
}

void run_fail(Run *run, uint64_t sequence, const Error *error) {
    pthread_mutex_lock(&run->lock);
    // An earlier batch that only gave up retrying because of a failure is not its cause.
    if (run->failed_at == UINT64_MAX ||
        (sequence < run->failed_at && error->kind != ERROR_TRANSIENT))
        run->error = *error;
    if (sequence < run->failed_at)
        run->failed_at = sequence;
    for (size_t i = 0; i < COUNT_OF(run->turned); i++)
        pthread_cond_broadcast(&run->turned[i]);
    pthread_mutex_unlock(&run->lock);
}

static bool make_lanes(Run *run, Error *error) {
    Arena *arena = &run->graph->arena;
    const Nodes *nodes = &run->graph->nodes;
    if (!(run->lanes = arena_array(arena, Lane, nodes->count + 1)))
        return error_set_memory(error);
    Lane *last_print = NULL;
    for (size_t i = nodes->count + 1; i-- > 0;) {
        Lane *lane = &run->lanes[i];
        *lane = (Lane){.gate = lane, .inspected_at = INT64_MIN / 2, .half_written_at = UINT64_MAX};
        if (i == nodes->count)
            continue;
        if (!health_init(&lane->health, run->graph->pipeline.settings->threads, arena))
            break;
        const Node *node = nodes->items[i];
        // Those that share standard output share a turn, or their lines would mix by chance.
        if (node->vertex->writes_stdout)
            lane->gate = last_print = last_print ? last_print : lane;
    }
    return !arena->failed || error_set_memory(error);
}

// ---- Opening

static void describe_pass(Graph *graph, const PassPlan *plan) {
    Pipeline *pipeline = &graph->pipeline;
    pipeline->keeps_state = graph->state->path;
    pipeline->identity = graph->state->identity;
    pipeline->is_resumed = plan->resumed;
    pipeline->pass_id = plan->id;
    pipeline->run_id = plan->live ? plan->live->id : plan->id;
    pipeline->goes_on = plan->live || pipeline->pass == PASS_RETRACT;
    if (plan->live)
        pipeline->is_endless = plan->live->is_endless;
}

static Text saved_in(const Checkpoint *checkpoint, const Node *node) {
    const SavedNode *saved = checkpoint ? edits_find_state(checkpoint, node) : NULL;
    return saved ? saved->saved : TEXT("");
}

Text node_live_saved(const Node *node) {
    return saved_in(graph_of(node)->run->plan->live, node);
}

bool run_is_true_end(const Node *source) {
    const Checkpoint *live = graph_of(source)->run->plan->live;
    return !source->pipeline->goes_on || (live && checkpoint_find(live, source)->has_ended);
}

static bool recall_source(const Node *node, const Checkpoint *resumed, Error *error) {
    Lane *lane = lane_of(node);
    const SavedNode *saved = resumed ? edits_find_state(resumed, node) : NULL;
    lane->offset = saved ? saved->offset : 0;
    if (node->pipeline->pass == PASS_RETRACT && !(saved && node->vertex->traits.has_reorgs))
        lane->ended_at = 1;
    return pace_plan(node, error) &&
           (!node->vertex->traits.has_reorgs ||
            migration_last_block(node, &lane->last_unrecorded_block, error));
}

static bool recall(Run *run, Error *error) {
    const Nodes *nodes = &run->graph->nodes;
    const Checkpoint *resumed = run->plan->resumed;
    run->sequence = resumed ? resumed->sequence : 0;
    for (size_t i = 0; i <= nodes->count; i++)
        run->lanes[i].turn = run->sequence + 1;
    for (size_t i = 0; i < nodes->count; i++) {
        Node *node = nodes->items[i];
        node->saved = saved_in(resumed, node);
        node->former = saved_in(run->plan->former, node);
        if (resumed && text_equal(resumed->next_source, node->vertex->state_key))
            run->next_source = i;
        if (!generation_recall(node, error) ||
            (node->type->role == ROLE_SOURCE && !recall_source(node, resumed, error)))
            return false;
    }
    return edits_recall_reopening(run, error);
}

static bool open_nodes(const Graph *graph, Error *error) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        Node *node = graph->nodes.items[i];
        if (!health_call(node->type->open, node, error) || !rejects_open(node, error)) {
            if (graph->pipeline.is_resumed && !error->hint[0] && !error_may_pass(error))
                error_format_hint(error, "to give up the interrupted run, add --restart");
            return error_prefix(error, "%s", node->name);
        }
    }
    return true;
}

static void announce(const Graph *graph, const PassPlan *plan) {
    const Pipeline *pipeline = &graph->pipeline;
    for (size_t i = 0; pipeline->pass == PASS_REBUILD && i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->type->role == ROLE_SINK)
            node_inform(graph->nodes.items[i],
                        "%s; its old rows stay until the new ones have caught up",
                        plan->resumed ? "resuming its rebuild" : "rebuilding");
    if (pipeline->pass == PASS_LIVE && plan->resumed) {
        run_inform(graph, "resuming the run that was interrupted");
        edits_report(graph, plan->resumed);
    }
}

// From here on the pass goes ahead, and what it replaces is dropped.
static bool start_nodes(const Run *run, Error *error) {
    const Graph *graph = run->graph;
    const PassPlan *plan = run->plan;
    if (!state_forget_all_but(graph->state, plan->id, graph->pipeline.run_id, error) ||
        (plan->resumed && !edits_drop_state(graph, plan->resumed, error)) ||
        !edits_record_reopening(run, error) || !state_accept(graph->state, error))
        return false;
    announce(graph, plan);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        Node *node = graph->nodes.items[i];
        if (!generation_record(node, error) || !health_call(node->type->start, node, error) ||
            !rejects_start(node, plan->resumed, error) ||
            (node->type->role == ROLE_SINK && !retraction_roll_back(node, run->sequence, error)))
            return error_prefix(error, "%s", node->name);
    }
    return true;
}

// Whether a run that dies before its first checkpoint may as well never have begun. Waiting for the
// disk would be much of a short one's time. Otherwise, where a source starts and the run's id must
// be on disk before anything depends on them, and so must an edit.
static bool can_start_unrecorded(const Run *run) {
    const Graph *graph = run->graph;
    if (run->plan->resumed)
        return !edits_exist(graph, run->plan->resumed);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.items[i];
        if (node->is_endless || graph_lookup_table(node) ||
            (node->type->role == ROLE_SINK &&
             sink_type(node)->delivery == DELIVERY_TRANSACTIONAL) ||
            (node->type->role == ROLE_SOURCE && !node->vertex->traits.files))
            return false;
    }
    return graph->pipeline.pass == PASS_LIVE;
}

static bool record_start(Worker *worker, Error *error) {
    Run *run = worker->run;
    for (size_t i = 0; i < run->graph->nodes.count; i++)
        if (!slot_save(&worker->slots[i], error))
            return run_blame(run->graph->nodes.items[i], error);
    run->is_recorded = run->plan->resumed;
    worker->next_source = run->next_source;
    return can_start_unrecorded(run) || worker_checkpoint(worker, run->sequence, error);
}

// ---- The workers

static void *worker_main(void *argument) {
    Worker *worker = argument;
    Run *run = worker->run;
    worker_run(worker);
    pthread_mutex_lock(&run->lock);
    run->busy_workers--;
    pthread_cond_signal(&run->finished);
    pthread_mutex_unlock(&run->lock);
    return NULL;
}

// Starts as many of the workers as the system allows, and says how many that was.
static size_t start_workers(Run *run, Worker *workers, size_t count) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_SIZE);
    size_t started = 0;
    pthread_mutex_lock(&run->lock);
    while (started < count && (errno = pthread_create(&workers[started].thread, &attributes,
                                                      worker_main, &workers[started])) == 0)
        started++;
    run->busy_workers = started;
    pthread_mutex_unlock(&run->lock);
    if (started == 0) {
        Error error;
        error_format_errno(&error, "cannot start a thread");
        run_fail(run, 0, &error);
    }
    pthread_attr_destroy(&attributes);
    return started;
}

// True if the workers have finished, and false if it is time to look at their progress.
static bool await_workers(Run *run) {
    int64_t end = run_nanoseconds() + WATCH_INTERVAL_NS;
    struct timespec deadline = {end / NS_PER_SECOND, end % NS_PER_SECOND};
    pthread_mutex_lock(&run->lock);
    while (run->busy_workers > 0 &&
           pthread_cond_clockwait(&run->finished, &run->lock, CLOCK_MONOTONIC, &deadline) == 0) {
    }
    bool is_done = run->busy_workers == 0;
    pthread_mutex_unlock(&run->lock);
    return is_done;
}

// Gives up the batches under way. The next run goes on from the checkpoint before them.
static void abandon(Run *run, Worker *workers, size_t count) {
    Error error;
    error_format(&error,
                 "stopped without waiting for the rows under way, which will be sent again");
    error.kind = ERROR_TRANSIENT;
    bool has_failed = run->failed_at != UINT64_MAX;
    run_fail(run, 0, &error);
    run->is_abandoned = true;
    run->is_stop_only = !has_failed && run->graph->pipeline.keeps_state;
    for (size_t i = 0; i < count; i++)
        sqlite3_interrupt(workers[i].db);
}

// What cannot be read again is waited for, however long that takes.
static void supervise(Run *run, Worker *workers, size_t count, const Supervisor *supervisor) {
    const Graph *graph = run->graph;
    int64_t deadline = INT64_MAX;
    while (!await_workers(run)) {
        supervisor->watch(supervisor->context, graph);
        bool may_abandon =
            graph->pipeline.keeps_state || graph->pipeline.is_trial || run->failed_at != UINT64_MAX;
        if (deadline == INT64_MAX && may_abandon && node_is_stopping(graph->nodes.items[0]))
            deadline = node_clock() + STOP_GRACE_MS;
        if (node_clock() >= deadline && !run->is_abandoned)
            abandon(run, workers, count);
    }
}

// ---- The end

static void warn_of_rejects(const Graph *graph) {
    for (size_t i = 0; i < graph->nodes.count && !graph->pipeline.is_trial; i++) {
        const Node *node = graph->nodes.items[i];
        uint64_t rejected = lane_of(node)->rows_rejected;
        if (rejected > 0)
            node_warn(node, "set %" PRIu64 " bad row%s aside in %s", rejected,
                      rejected == 1 ? "" : "s", lane_of(node)->dead_letter->name);
    }
}

static Outcome conclude_failure(Run *run, Error *error) {
    const Graph *graph = run->graph;
    const Pipeline *pipeline = &graph->pipeline;
    // With nothing to resume from, mending the input or the query should need no --restart. A
    // rebuild that fails must not keep the live run from going on.
    bool is_mistake =
        pipeline->pass == PASS_REBUILD && !error_may_pass(&run->error) && !run->is_stop_only;
    if (is_mistake || (!pipeline->is_resumed && !run->has_left_traces && !pipeline->is_endless))
        state_forget(graph->state, pipeline->pass_id, error);
    *error = run->error;
    // A stop cuts the retries short, and the next run sends those rows again.
    bool has_given_up =
        *run->interrupted && error->kind == ERROR_TRANSIENT && pipeline->keeps_state;
    if (run->is_stop_only || has_given_up) {
        run_warn(graph, "%s", error->message);
        return OUTCOME_STOPPED;
    }
    if (!run->resume_requested || !pipeline->keeps_state || pipeline->pass != PASS_LIVE ||
        *run->interrupted)
        return OUTCOME_FAILED;
    run_warn(graph, "%s; going back to the last checkpoint", error->message);
    return OUTCOME_AGAIN;
}

static Outcome conclude(Run *run, Error *error) {
    const Graph *graph = run->graph;
    warn_of_rejects(graph);
    if (run->failed_at != UINT64_MAX)
        return conclude_failure(run, error);
    if (!run->is_complete)
        return OUTCOME_STOPPED;
    for (size_t i = 0; i < graph->nodes.count && graph->pipeline.pass != PASS_RETRACT; i++) {
        Node *node = graph->nodes.items[i];
        if (node->type->role == ROLE_SINK && !health_call(sink_type(node)->finish, node, error)) {
            run_blame(node, error);
            return OUTCOME_FAILED;
        }
        if (node->type->role == ROLE_SINK && pipeline_is_backfill(&graph->pipeline))
            node_inform(node, "it has caught up");
    }
    return graph->pipeline.goes_on || state_forget(graph->state, graph->pipeline.pass_id, error)
               ? OUTCOME_COMPLETE
               : OUTCOME_FAILED;
}

static Outcome run_workers(Run *run, Worker *workers, const Supervisor *supervisor, Error *error) {
    size_t count = run->graph->pipeline.settings->threads;
    for (size_t i = 0; i < count; i++) {
        workers[i].number = i;
        if (!worker_open(&workers[i], run, error))
            return OUTCOME_FAILED;
    }
    if (!start_nodes(run, error) || !record_start(&workers[0], error))
        return OUTCOME_FAILED;

    run->has_begun = true;
    s3_store_cancel_on(&run->is_abandoned);
    supervisor->begin(supervisor->context, run->graph);
    run->taken_at = run->checkpointed_at = node_clock();
    count = start_workers(run, workers, count);
    supervise(run, workers, count, supervisor);
    for (size_t i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
    return conclude(run, error);
}

// A stop cuts short the wait for a server, and that is no failure.
static Outcome conclude_opening(const Run *run, const Error *error) {
    if (*run->interrupted && error->kind == ERROR_TRANSIENT)
        return OUTCOME_STOPPED;
    return error_may_pass(error) ? OUTCOME_FAILED : OUTCOME_REFUSED;
}

static Outcome open_and_run(Run *run, Worker *workers, const Supervisor *supervisor, Error *error) {
    const Graph *graph = run->graph;
    if (!recall(run, error) || !open_nodes(graph, error))
        return conclude_opening(run, error);
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (run->lanes[i].needs_repair)
            return OUTCOME_AGAIN;
    return graph->pipeline.pass == PASS_CHECK ? OUTCOME_COMPLETE
                                              : run_workers(run, workers, supervisor, error);
}

Outcome run_execute(Graph *graph, const PassPlan *plan, const Supervisor *supervisor,
                    Error *error) {
    // It lives as long as the nodes, whose figures may still be asked for.
    Run *run = graph->run = arena_new(&graph->arena, Run);
    Worker *workers = arena_array(&graph->arena, Worker, graph->pipeline.settings->threads);
    if (!run || !workers) {
        error_format_memory(error);
        return OUTCOME_FAILED;
    }
    *run = (Run){.graph = graph,
                 .plan = plan,
                 .interrupted = supervisor->interrupted,
                 .pace_lock = PTHREAD_MUTEX_INITIALIZER,
                 .most_under_way = ENGINE_MAX_THREADS,
                 .intake_lock = PTHREAD_MUTEX_INITIALIZER,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .finished = PTHREAD_COND_INITIALIZER,
                 .retired = PTHREAD_COND_INITIALIZER,
                 .failed_at = UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(run->turned); i++)
        pthread_cond_init(&run->turned[i], NULL);
    describe_pass(graph, plan);
    if (!make_lanes(run, error)) {
        run->lanes = NULL;
        return OUTCOME_FAILED;
    }
    if (supervisor->enter)
        supervisor->enter(supervisor->context, graph);
    s3_store_cancel_on(run->interrupted);
    Outcome outcome = open_and_run(run, workers, supervisor, error);
    s3_store_cancel_on(NULL);
    if (supervisor->leave)
        supervisor->leave(supervisor->context);

    for (size_t i = 0; i < graph->pipeline.settings->threads; i++)
        worker_close(&workers[i]);
    graph_close(graph);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        output_close(&run->lanes[i].own_dead_letter);
        marks_free(&run->lanes[i].withheld);
    }
    return outcome;
}
