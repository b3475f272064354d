// What one command does: as a rule, one pass over the pipeline. A --restart first makes sure that
// it can go ahead, and a backfill comes before the live run that it serves.
#include "pipeline/engine/run.h"

#include <inttypes.h>

typedef struct {
    Graph *graph;
    const Supervisor *supervisor;
    Arena arena;
    SinkNames repairs; // the sinks that have asked for one
    Error *error;
} Command;

static const char *new_id(Arena *arena) {
    uint64_t id;
    sqlite3_randomness(sizeof id, &id);
    return arena_format(arena, "%016" PRIx64, id).data;
}

static Outcome refuse(const Command *command) {
    return error_may_pass(command->error) ? OUTCOME_FAILED : OUTCOME_REFUSED;
}

// The file was sound a moment ago, but its inputs may have gone since.
static bool reload(const Command *command, Pass pass, const SinkNames *sinks) {
    if (graph_reload(command->graph, pass, sinks))
        return true;
    error_format(command->error, "the pipeline cannot be loaded again");
    command->error->kind = ERROR_TRANSIENT;
    return false;
}

static Outcome run_pass(Command *command, PassPlan plan) {
    plan.id = plan.resumed ? plan.resumed->id : new_id(&command->arena);
    if (!plan.id) {
        error_format_memory(command->error);
        return OUTCOME_FAILED;
    }
    return run_execute(command->graph, &plan, command->supervisor, command->error);
}

// ---- --restart

static bool may_owe_retractions(const Graph *graph, const Checkpoint *former) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.items[i];
        if (node->vertex->traits.has_reorgs && edits_find_state(former, node))
            return true;
    }
    return false;
}

// The run that is given up may have delivered blocks that have been orphaned since. If it cannot be
// resumed to take them back, that may well be why the user wants to restart.
static Outcome deliver_retractions(Command *command, const Checkpoint *former) {
    Outcome outcome = reload(command, PASS_CHECK, NULL)
                          ? run_pass(command, (PassPlan){.former = former})
                          : OUTCOME_FAILED;
    if (outcome != OUTCOME_COMPLETE || !reload(command, PASS_RETRACT, NULL))
        return outcome == OUTCOME_COMPLETE ? OUTCOME_FAILED : outcome;
    outcome = run_pass(command, (PassPlan){.resumed = former});
    if (outcome == OUTCOME_STOPPED || (outcome == OUTCOME_FAILED && error_may_pass(command->error)))
        return outcome;
    if (outcome != OUTCOME_COMPLETE)
        run_warn(command->graph,
                 "rows of orphaned blocks may stay in the sinks, as the run that is given up "
                 "cannot retract them: %s",
                 command->error->message);
    return reload(command, PASS_LIVE, NULL) ? OUTCOME_COMPLETE : OUTCOME_FAILED;
}

static Outcome restart(Command *command, Checkpoint *former) {
    if (former->id && may_owe_retractions(command->graph, former)) {
        Outcome outcome = deliver_retractions(command, former);
        if (outcome != OUTCOME_COMPLETE)
            return outcome;
        // Its sources have moved back.
        if (!state_load(command->graph->state, false, &command->arena, former, command->error))
            return OUTCOME_FAILED;
    }
    return run_pass(command, (PassPlan){.former = former});
}

// ---- Backfills

static bool add_name(Command *command, SinkNames *names, Text name) {
    if (text_is_among(name, names->items, names->count))
        return true;
    const char *copy = arena_copy(&command->arena, name).data;
    return (copy && vector_push(&command->arena, names, copy)) || error_set_memory(command->error);
}

// Those of an interrupted rebuild that are still there, and those that the user names.
static bool list_rebuilds(Command *command, const Checkpoint *interrupted, const SinkNames *named,
                          SinkNames *names) {
    const Nodes *nodes = &command->graph->nodes;
    for (size_t i = 0; interrupted->pass == PASS_REBUILD && i < nodes->count; i++) {
        const Node *node = nodes->items[i];
        if (node->type->role == ROLE_SINK && checkpoint_find(interrupted, node) &&
            !add_name(command, names, text_of(node->name)))
            return false;
    }
    for (size_t i = 0; i < named->count; i++)
        if (!add_name(command, names, text_of(named->items[i])))
            return false;
    return true;
}

// The live run takes over the state of all that only the backfilled sinks depend on, and of the
// lookup tables, which now hold what the edited pipeline would have put there. Its sources stay
// where they are.
static bool adopt_node(const Node *node, const Checkpoint *backfill, Checkpoint *live,
                       Error *error) {
    SavedNode *own = checkpoint_find(live, node), fresh = *checkpoint_find(backfill, node);
    if ((node->vertex->serves & SERVES_OTHERS) && !graph_lookup_table(node))
        return true;
    if (node->type->role == ROLE_SOURCE) {
        if (own)
            own->meaning = fresh.meaning;
        return true;
    }
    if (node->type->role == ROLE_SINK && backfill->pass == PASS_REBUILD &&
        !generation_clear(node, live->id, error))
        return false;
    fresh.rejects_path = own ? own->rejects_path : TEXT("");
    fresh.rejects_size = own ? own->rejects_size : 0;
    if (own)
        *own = fresh;
    return (own || vector_push(node->arena, &live->nodes, fresh) || error_set_memory(error)) &&
           state_replace_journal(graph_of(node)->state, live->id, fresh.key, backfill->id, error);
}

static bool adopt(const Command *command, Checkpoint *live) {
    Graph *graph = command->graph;
    Error *error = command->error;
    Checkpoint backfill;
    bool ok = state_begin(graph->state, error) &&
              state_load(graph->state, true, &graph->arena, &backfill, error);
    for (size_t i = 0; ok && i < graph->nodes.count; i++)
        ok = adopt_node(graph->nodes.items[i], &backfill, live, error);
    if (ok && live->sequence < backfill.sequence)
        live->sequence = backfill.sequence;
    ok = ok && state_save(graph->state, live, error) &&
         state_forget(graph->state, backfill.id, error);
    return state_end(graph->state, ok, error);
}

static bool check_end(const Graph *graph, const Checkpoint *live, Error *error) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.items[i];
        if (node->type->role != ROLE_SOURCE ||
            (live->id ? checkpoint_find(live, node) != NULL : !node->is_endless))
            continue;
        error_format(
            error, "--rebuild: '%s' has not been read before, so there is nothing to catch up with",
            node->name);
        return error_hint(error, "run the pipeline once without --rebuild");
    }
    return true;
}

// An interrupted backfill goes on, unless its sinks or what feeds them have changed.
static Outcome backfill(Command *command, Pass pass, const SinkNames *sinks, Checkpoint *live,
                        const Checkpoint *interrupted) {
    Graph *graph = command->graph;
    if (!reload(command, pass, sinks))
        return OUTCOME_FAILED;
    if (!check_end(graph, live, command->error))
        return OUTCOME_REFUSED;
    bool resumes = interrupted->id && interrupted->pass == pass && !edits_exist(graph, interrupted);
    Outcome outcome = run_pass(command, (PassPlan){.resumed = resumes ? interrupted : NULL,
                                                   .live = live->id ? live : NULL});
    // A rebuild that cannot be resumed is dropped, so that the next one starts from the top.
    if (outcome == OUTCOME_REFUSED && resumes && pass == PASS_REBUILD &&
        state_forget(graph->state, interrupted->id, &(Error){0}))
        error_format_hint(command->error,
                          "the interrupted rebuild is dropped; to begin another, add --rebuild");
    if (outcome != OUTCOME_COMPLETE || !live->id)
        return outcome;
    return adopt(command, live) ? OUTCOME_AGAIN : OUTCOME_FAILED;
}

// ---- The live run

// A sink's position says how far its repair has come, but a count of transactions no longer shows
// that it is unfinished.
static bool list_repairs(Command *command, const Checkpoint *interrupted) {
    const Nodes *nodes = &command->graph->nodes;
    for (size_t i = 0; i < nodes->count; i++) {
        const Node *node = nodes->items[i];
        bool was_under_repair = interrupted->pass == PASS_REPAIR && node->type->role == ROLE_SINK &&
                                edits_find_state(interrupted, node);
        if (was_under_repair && !add_name(command, &command->repairs, text_of(node->name)))
            return false;
    }
    return true;
}

static Outcome resume(Command *command, const Checkpoint *live) {
    Graph *graph = command->graph;
    Outcome outcome = run_pass(command, (PassPlan){.resumed = live->id ? live : NULL});
    for (size_t i = 0; outcome == OUTCOME_AGAIN && i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.items[i];
        if (lane_of(node)->needs_repair &&
            !add_name(command, &command->repairs, text_of(node->name)))
            return OUTCOME_FAILED;
    }
    return outcome;
}

// Makes the pass that is due. Only the first heeds --restart and --rebuild.
static Outcome take_step(Command *command, bool is_first) {
    Graph *graph = command->graph;
    const Settings *settings = graph->pipeline.settings;
    Checkpoint live, interrupted;
    SinkNames rebuilds = {0};
    if (!state_load(graph->state, false, &command->arena, &live, command->error) ||
        !state_load(graph->state, true, &command->arena, &interrupted, command->error))
        return refuse(command);
    if (is_first && settings->restart)
        return restart(command, &live);
    if (!list_rebuilds(command, &interrupted, is_first ? &settings->rebuilds : &(SinkNames){0},
                       &rebuilds) ||
        !list_repairs(command, &interrupted) ||
        (live.id && !edits_check(graph, &live, &rebuilds, command->error)))
        return refuse(command);

    SinkNames repairs = command->repairs;
    command->repairs = (SinkNames){0};
    for (size_t i = 0; rebuilds.count > 0 && i < repairs.count; i++) {
        if (!text_is_among(text_of(repairs.items[i]), rebuilds.items, rebuilds.count)) {
            error_format(command->error, "--rebuild: the repair of '%s' is unfinished",
                         repairs.items[i]);
            error_format_hint(command->error, "let it finish first, or rebuild that sink too");
            return OUTCOME_REFUSED;
        }
    }
    if (rebuilds.count > 0)
        return backfill(command, PASS_REBUILD, &rebuilds, &live, &interrupted);
    if (repairs.count > 0)
        return backfill(command, PASS_REPAIR, &repairs, &live, &interrupted);
    return resume(command, &live);
}

static bool keeps_state(const Graph *graph) {
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (graph->nodes.items[i]->vertex->traits.replay == REPLAY_NEVER)
            return false;
    return !graph->pipeline.is_trial;
}

Outcome engine_run(Graph *graph, const Supervisor *supervisor, Error *error) {
    Command command = {graph, supervisor, .error = error};
    graph->state = state_open(graph, keeps_state(graph), error);
    Outcome outcome = graph->state ? take_step(&command, true) : refuse(&command);
    while (outcome == OUTCOME_AGAIN) {
        outcome = reload(&command, PASS_LIVE, NULL) ? take_step(&command, false) : OUTCOME_FAILED;
        // Rows have moved by now, and what stands in the way is no mistake in the file.
        outcome = outcome == OUTCOME_REFUSED ? OUTCOME_FAILED : outcome;
    }
    graph_close(graph);
    state_close(graph->state);
    graph->state = NULL;
    arena_free(&command.arena);
    return outcome;
}
