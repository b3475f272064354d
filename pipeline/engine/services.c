// The small services that the contract promises to connectors while they run.
#include "pipeline/engine/run.h"

#include <stdio.h>
#include <time.h>

enum { NAP_MS = 25 };

void node_request_stop(const Node *node) {
    graph_of(node)->run->stop_requested = true;
}

void node_request_checkpoint(const Node *node) {
    graph_of(node)->run->checkpoint_requested = true;
}

bool node_is_stopping(const Node *node) {
    const Run *run = graph_of(node)->run;
    return run && (run->stop_requested || *run->interrupted || run->failed_at != UINT64_MAX);
}

bool node_is_abandoned(const Node *node) {
    return graph_of(node)->run && graph_of(node)->run->is_abandoned;
}

// In naps, because a signal handler can set a flag but cannot wake a thread that waits.
static bool wait_unless(bool (*is_over)(const Node *), const Node *node, int64_t milliseconds) {
    for (int64_t end = node_clock() + milliseconds; !is_over(node);) {
        int64_t left = end - node_clock();
        if (left <= 0)
            return true;
        nanosleep(&(struct timespec){.tv_nsec = (left < NAP_MS ? left : NAP_MS) * 1000000}, NULL);
    }
    return false;
}

bool node_sleep(const Node *node, int64_t milliseconds) {
    return wait_unless(node_is_stopping, node, milliseconds);
}

bool node_pause(const Node *node, int64_t milliseconds) {
    return wait_unless(node_is_abandoned, node, milliseconds);
}

void source_set_progress(const Node *node, uint64_t done, uint64_t total) {
    lane_of(node)->done = done;
    lane_of(node)->total = total;
}

Text source_peek_saved(const Node *node) {
    const Pipeline *pipeline = node->pipeline;
    bool is_fresh =
        pipeline->is_trial || (pipeline->settings->restart && pipeline->pass != PASS_RETRACT);
    return is_fresh ? TEXT("") : state_peek(node);
}

bool transform_is_fed_by(const Node *node, uint64_t origin) {
    const Nodes *sources = &node->vertex->sources;
    for (size_t i = 0; i < sources->count; i++)
        if (source_origin(sources->items[i], TEXT("")) == origin)
            return true;
    return false;
}

int64_t transform_listened(const Node *source) {
    return lane_of(source)->listened;
}

void transform_set_late_rows(const Node *node, uint64_t count) {
    lane_of(node)->rows_late = count;
}

void sink_note_write(const Node *node) {
    graph_of(node)->run->has_left_traces = true;
}

bool sink_request_resume(const Node *node) {
    graph_of(node)->run->resume_requested = true;
    return false;
}

// The position of a sink that an edit has added does not say where it began in a source or a file
// that has given nothing since. A repair would give it those from their start.
static bool knows_its_start(const Node *sink, const Marks *has) {
    bool has_all_marks = !transform_mixes_parts(sink);
    for (size_t i = 0; i < sink->vertex->sources.count; i++)
        has_all_marks &=
            marks_get(has, source_origin(sink->vertex->sources.items[i], TEXT(""))).history > 0;
    return !sink->vertex->generation || has_all_marks ||
           (!sink_has_many_sources(sink) && !transform_mixes_parts(sink));
}

bool sink_request_repair(Node *node, const Marks *has, const Error *reason) {
    if (node->pipeline->pass != PASS_LIVE || node->vertex->ancestry.is_unrepeatable ||
        node->is_partitioned || !knows_its_start(node, has) ||
        !graph_check_backfill(graph_of(node), node->name, &(Error){0}))
        return false;
    node_warn(node, "%s; reading those rows again", reason->message);
    lane_of(node)->needs_repair = true;
    return true;
}

__attribute__((format(printf, 3, 0))) static void report(const Graph *graph, bool is_warning,
                                                         const char *format, va_list arguments) {
    char message[sizeof(Error)];
    (void)vsnprintf(message, sizeof message, format, arguments);
    graph->pipeline.settings->report(is_warning, message);
}

void run_inform(const Graph *graph, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(graph, false, format, arguments);
    va_end(arguments);
}

void run_warn(const Graph *graph, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(graph, true, format, arguments);
    va_end(arguments);
}
