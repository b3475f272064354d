// Keeps count of how each node is doing, and gives those figures to any thread.
#include "pipeline/connector/health.h"

#include "ext/base/utf8.h"
#include "pipeline/engine/run.h"

#include <stdio.h>

// NULL while the graph is being loaded.
static Health *health_of(const Node *node) {
    const Run *run = graph_of(node)->run;
    return run && run->lanes ? &lane_of(node)->health : NULL;
}

bool health_init(Health *health, size_t threads, Arena *arena) {
    pthread_mutex_init(&health->lock, NULL);
    health->called_at = arena_allocate(arena, threads, sizeof *health->called_at);
    return health->called_at;
}

void node_note_fault(const Node *node, const char *message) {
    Health *health = health_of(node);
    if (!health)
        return;
    health->errors++;
    pthread_mutex_lock(&health->lock);
    if (!health->failing_since)
        health->failing_since = node_clock();
    Text line = text_take((Text){message, strcspn(message, "\n")}, sizeof health->fault - 1);
    (void)snprintf(health->fault, sizeof health->fault, "%.*s", (int)utf8_valid_size(line),
                   line.data);
    pthread_mutex_unlock(&health->lock);
}

void node_note_success(const Node *node) {
    Health *health = health_of(node);
    if (!health)
        return;
    health->failing_since = 0;
    health->succeeded_at = node_clock();
}

void health_note_idle(const Node *source) {
    Health *health = health_of(source);
    if (!health->failing_since)
        health->succeeded_at = node_clock();
}

void source_set_progress_base(const Node *node, int64_t base) {
    health_of(node)->progress_base = base;
}

void health_enter(const Node *node, size_t worker) {
    health_of(node)->called_at[worker] = node_clock();
}

void health_leave(const Node *node, size_t worker) {
    health_of(node)->called_at[worker] = 0;
}

bool health_call(bool (*callback)(Node *, Error *), Node *node, Error *error) {
    if (!callback)
        return true;
    health_enter(node, 0);
    bool ok = callback(node, error);
    health_leave(node, 0);
    if (ok)
        node_note_success(node);
    return ok;
}

// ---- Reading

static int64_t oldest_call(const Health *health, size_t threads) {
    int64_t oldest = 0;
    for (size_t i = 0; i < threads; i++) {
        int64_t called_at = health->called_at[i];
        if (called_at && (!oldest || called_at < oldest))
            oldest = called_at;
    }
    return oldest;
}

NodeFigures engine_figures(const Node *node) {
    Health *health = health_of(node);
    if (!health)
        return (NodeFigures){0};
    const Lane *lane = lane_of(node);
    NodeFigures figures = {
        .rows_in = lane->rows_in,
        .rows_out = lane->rows_out,
        .rows_rejected = lane->rows_rejected,
        .rows_late = lane->rows_late,
        .nanoseconds = lane->nanoseconds,
        .serial_nanoseconds = lane->serial_nanoseconds,
        .done = lane->done,
        .total = lane->total,
        .progress_base = health->progress_base,
        .logs_undecoded = lane->logs_undecoded,
        .errors = health->errors,
        .succeeded_at = health->succeeded_at,
        .busy_since = oldest_call(health, node->pipeline->settings->threads),
    };
    pthread_mutex_lock(&health->lock);
    figures.failing_since = health->failing_since;
    memcpy(figures.fault, health->fault, sizeof figures.fault);
    pthread_mutex_unlock(&health->lock);
    return figures;
}

Phase engine_phase(const Graph *graph) {
    if (node_is_stopping(graph->nodes.items[0]))
        return PHASE_STOPPING;
    if (!graph->run->has_begun || graph->pipeline.pass == PASS_RETRACT)
        return PHASE_OPENING;
    return pipeline_is_backfill(&graph->pipeline) ? PHASE_BACKFILLING : PHASE_RUNNING;
}
