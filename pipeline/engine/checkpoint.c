// Gathers what the nodes save as a checkpoint passes them, and stores it when it has passed all.
#include "pipeline/engine/run.h"

#include <stdlib.h>

bool slot_save(Slot *slot, Error *error) {
    Node *node = slot->task.node;
    if (node->type->role == ROLE_SOURCE) {
        slot->part.offset = lane_of(node)->offset;
        slot->part.has_ended = lane_of(node)->ended_at && run_is_true_end(node);
        slot->first_tentative = lane_of(node)->first_tentative;
    }
    buffer_clear(&slot->saved);
    return (!node->type->save || node->type->save(node, &slot->saved, error)) &&
           buffer_check(&slot->saved, error);
}

static bool worker_gather(Worker *worker, uint64_t sequence, Checkpoint *checkpoint, Error *error) {
    const Graph *graph = worker->run->graph;
    size_t count = graph->nodes.count;
    *checkpoint =
        (Checkpoint){graph->pipeline.pass_id,
                     pipeline_is_backfill(&graph->pipeline) ? graph->pipeline.pass : PASS_LIVE,
                     graph->pipeline.is_endless,
                     sequence,
                     graph->nodes.items[worker->next_source % count]->vertex->state_key,
                     .nodes = {calloc(count, sizeof(SavedNode)), count}};
    bool ok = checkpoint->nodes.items || error_set_memory(error);
    for (size_t i = 0; ok && i < count; i++) {
        SavedNode *saved = &checkpoint->nodes.items[i];
        const Vertex *vertex = graph->nodes.items[i]->vertex;
        *saved = worker->slots[i].part;
        saved->key = vertex->state_key;
        saved->identity = vertex->identity;
        saved->meaning = vertex->meaning;
        saved->saved = buffer_text(&worker->slots[i].saved);
        ok = rejects_save(graph->nodes.items[i], saved, error);
    }
    return ok;
}

static bool settle_blocks(const Worker *worker, Error *error) {
    for (size_t i = 0; i < worker->run->graph->nodes.count; i++)
        if (!retraction_settle(worker->slots[i].task.node, worker->slots[i].first_tentative, error))
            return false;
    return true;
}

bool worker_checkpoint(Worker *worker, uint64_t sequence, Error *error) {
    Run *run = worker->run;
    State *state = run->graph->state;
    if (!run->graph->pipeline.keeps_state || (worker->batch.is_complete && !run->is_recorded))
        return settle_blocks(worker, error);
    run->is_recorded = true;
    Checkpoint checkpoint;
    bool ok = worker_gather(worker, sequence, &checkpoint, error);
    if (ok)
        ok = state_end(state,
                       state_begin(state, error) && state_save(state, &checkpoint, error) &&
                           settle_blocks(worker, error),
                       error);
    int64_t size = 0;
    for (size_t i = 0; ok && i < checkpoint.nodes.count; i++)
        size += (int64_t)checkpoint.nodes.items[i].saved.size;
    run->saved_size = size;
    free(checkpoint.nodes.items);
    return ok;
}

bool worker_acknowledge(Worker *worker, Error *error) {
    const Graph *graph = worker->run->graph;
    worker->run->has_left_traces = true;
    // Sinks first: a source may hand its input over to another runner, and they must have
    // published.
    for (size_t i = graph->nodes.count; i-- > 0 && !graph->pipeline.is_trial;) {
        Node *node = graph->nodes.items[i];
        if (!node->type->acknowledge)
            continue;
        health_enter(node, worker->number);
        bool ok = node->type->acknowledge(node, buffer_text(&worker->slots[i].saved), error);
        health_leave(node, worker->number);
        if (!ok)
            return run_blame(node, error);
    }
    return true;
}
