#include "shell/monitor.h"

#include <inttypes.h>

// ---- Passes

// A source's filter has the source's name.
static MonitoredNode *find(const Monitor *monitor, const Node *node) {
    for (size_t i = 0; i < monitor->nodes.count; i++) {
        MonitoredNode *known = &monitor->nodes.items[i];
        if (known->role == node->type->role && strcmp(known->name, node->name) == 0)
            return known;
    }
    return NULL;
}

// Without memory for it, a node is left out.
void monitor_add_nodes(Monitor *monitor, const Graph *graph) {
    pthread_mutex_lock(&monitor->lock);
    monitor->pipeline = arena_copy(&monitor->arena, text_of(graph->pipeline.name)).data;
    for (size_t i = 0; monitor->pipeline && i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.items[i];
        MonitoredNode fresh = {arena_copy(&monitor->arena, text_of(node->name)).data,
                               node->type->role, node->type->name};
        if (!fresh.name || !vector_push(&monitor->arena, &monitor->nodes, fresh))
            break;
    }
    pthread_mutex_unlock(&monitor->lock);
}

void monitor_enter(Monitor *monitor, const Graph *graph) {
    pthread_mutex_lock(&monitor->lock);
    monitor->graph = graph;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        MonitoredNode *known = find(monitor, graph->nodes.items[i]);
        if (known)
            known->node = graph->nodes.items[i];
    }
    pthread_mutex_unlock(&monitor->lock);
}

void monitor_leave(Monitor *monitor) {
    monitor_lock(monitor);
    monitor->graph = NULL;
    for (size_t i = 0; i < monitor->nodes.count; i++) {
        MonitoredNode *known = &monitor->nodes.items[i];
        known->node = NULL;
        known->figures.busy_since = known->figures.failing_since = 0;
        known->earlier = known->figures;
    }
    monitor_unlock(monitor);
}

// ---- Reading

static NodeFigures add_earlier(NodeFigures figures, const NodeFigures *earlier) {
    figures.rows_in += earlier->rows_in;
    figures.rows_out += earlier->rows_out;
    figures.rows_rejected += earlier->rows_rejected;
    figures.rows_late += earlier->rows_late;
    figures.nanoseconds += earlier->nanoseconds;
    figures.serial_nanoseconds += earlier->serial_nanoseconds;
    figures.logs_undecoded += earlier->logs_undecoded;
    figures.errors += earlier->errors;
    if (!figures.succeeded_at)
        figures.succeeded_at = earlier->succeeded_at;
    if (!figures.done && !figures.total) {
        figures.done = earlier->done;
        figures.total = earlier->total;
        figures.progress_base = earlier->progress_base;
    }
    return figures;
}

void monitor_lock(Monitor *monitor) {
    pthread_mutex_lock(&monitor->lock);
    for (size_t i = 0; i < monitor->nodes.count; i++) {
        MonitoredNode *known = &monitor->nodes.items[i];
        if (known->node)
            known->figures = add_earlier(engine_figures(known->node), &known->earlier);
    }
    if (monitor->graph)
        monitor->phase = engine_phase(monitor->graph);
    else if (monitor->phase != PHASE_STOPPING)
        monitor->phase = PHASE_OPENING;
    monitor->now = node_clock();
}

void monitor_unlock(Monitor *monitor) {
    pthread_mutex_unlock(&monitor->lock);
}

int64_t monitor_time_since(const Monitor *monitor, int64_t moment) {
    return moment ? monitor->now - moment : 0;
}

static bool has_trouble(const Monitor *monitor, const MonitoredNode *node, int64_t patience,
                        Buffer *reasons) {
    int64_t failing = monitor_time_since(monitor, node->figures.failing_since);
    int64_t busy = monitor_time_since(monitor, node->figures.busy_since);
    bool is_failing = node->figures.failing_since && failing >= patience;
    bool is_stuck = busy >= MONITOR_STUCK_MS;
    if (is_failing)
        buffer_format(reasons, "%s has been failing for %" PRId64 " s: %s\n", node->name,
                      failing / 1000, node->figures.fault);
    else if (is_stuck)
        buffer_format(reasons, "%s has been stuck for %" PRId64 " s\n", node->name, busy / 1000);
    return is_failing || is_stuck;
}

static bool are_nodes_well(const Monitor *monitor, int64_t patience, Buffer *reasons) {
    bool are_well = true;
    for (size_t i = 0; i < monitor->nodes.count; i++)
        are_well &= !has_trouble(monitor, &monitor->nodes.items[i], patience, reasons);
    return are_well;
}

bool monitor_is_healthy(const Monitor *monitor, Buffer *reasons) {
    return are_nodes_well(monitor, MONITOR_FAILING_MS, reasons);
}

bool monitor_is_ready(const Monitor *monitor, Buffer *reasons) {
    static const char *const doings[] = {[PHASE_OPENING] = "opening the nodes\n",
                                         [PHASE_BACKFILLING] = "rebuilding or repairing a sink\n",
                                         [PHASE_RUNNING] = "",
                                         [PHASE_STOPPING] = "stopping\n"};
    buffer_append_string(reasons, doings[monitor->phase]);
    return are_nodes_well(monitor, 0, reasons) && monitor->phase == PHASE_RUNNING;
}

void monitor_free(Monitor *monitor) {
    arena_free(&monitor->arena);
}
