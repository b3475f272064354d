#include "shell/runner.h"

#include "ext/files/output.h"
#include "pipeline/load/graph.h"
#include "shell/explain.h"
#include "shell/figures.h"
#include "shell/listener.h"
#include "shell/messages.h"
#include "shell/metrics.h"
#include "shell/progress.h"

#include <signal.h>

enum { METRICS_INTERVAL_MS = 1000 };

typedef struct {
    Progress progress;
    Monitor *monitor;
    const char *metrics;
    int64_t metrics_at;
    bool metrics_fail;
} Watcher;

static atomic_bool interrupted;

static void interrupt(int number) {
    (void)number;
    interrupted = true;
    (void)signal(SIGINT, SIG_DFL);
    (void)signal(SIGTERM, SIG_DFL);
}

// The first signal asks for an orderly stop, and a second one kills.
static void catch_signals(void) {
    struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

// Metrics are not worth stopping a run for, nor a warning every second.
static void write_metrics(Watcher *watcher) {
    Error error;
    bool ok = !watcher->metrics || metrics_write(watcher->metrics, watcher->monitor, &error);
    if (!ok && !watcher->metrics_fail)
        message_report(true, error.message);
    watcher->metrics_fail = !ok;
    watcher->metrics_at = node_clock();
}

static void begin(void *context, const Graph *graph) {
    Watcher *watcher = context;
    watcher->progress = progress_start(graph);
}

static void watch(void *context, const Graph *graph) {
    Watcher *watcher = context;
    progress_update(&watcher->progress, graph);
    if (node_clock() - watcher->metrics_at >= METRICS_INTERVAL_MS)
        write_metrics(watcher);
}

static void enter(void *context, const Graph *graph) {
    monitor_enter(((Watcher *)context)->monitor, graph);
}

static void leave(void *context) {
    monitor_leave(((Watcher *)context)->monitor);
}

static void show_stats(const Graph *graph) {
    Buffer table = {0};
    figures_append_table(&table, graph);
    message_lines(buffer_text(&table));
    buffer_free(&table);
}

static bool only_prints(const Graph *graph) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.items[i];
        if (node->type->role == ROLE_SINK && !node->vertex->writes_stdout)
            return false;
    }
    return true;
}

static Status run(Graph *graph, const Options *options, Monitor *monitor) {
    catch_signals();
    monitor_add_nodes(monitor, graph);
    Watcher watcher = {progress_start(graph), monitor, options->metrics};
    Error error;
    Outcome outcome = engine_run(
        graph, &(Supervisor){&interrupted, begin, watch, &watcher, enter, leave}, &error);
    if (outcome == OUTCOME_REFUSED) {
        message_error(&error);
        return STATUS_REFUSED;
    }
    write_metrics(&watcher);
    if (options->stats)
        show_stats(graph);
    progress_finish(&watcher.progress, graph, outcome);
    if (outcome != OUTCOME_FAILED)
        return STATUS_DONE;
    if (!only_prints(graph) || !print_has_no_reader())
        message_error(&error);
    return STATUS_FAILED;
}

static Status explain(const Graph *graph) {
    Buffer out = {0};
    Error error;
    bool ok = explain_pipeline(&out, graph, &error) && output_print(buffer_text(&out), &error);
    buffer_free(&out);
    if (!ok && !print_has_no_reader())
        message_error(&error);
    return ok ? STATUS_DONE : STATUS_FAILED;
}

// Loading may fetch an ABI or a schema. A mistake in the file still makes the status 2.
static bool has_mistake;

static void complain(const Error *error) {
    has_mistake |= !error_may_pass(error);
    message_error(error);
}

static Status load_and_act(const Config *root, const Options *options, Monitor *monitor) {
    Settings settings = options->settings;
    settings.report = message_report;
    settings.complain = complain;
    settings.show_sample = message_sample;

    Graph graph;
    Status status = STATUS_DONE;
    if (!graph_load(&graph, root, &settings))
        status = has_mistake ? STATUS_REFUSED : STATUS_FAILED;
    else if (options->explain)
        status = explain(&graph);
    else if (options->validate)
        message_report(false, "the pipeline is valid");
    else
        status = run(&graph, options, monitor);
    graph_free(&graph);
    return status;
}

static HttpServer *start_listening(const char *address, Monitor *monitor, Error *error) {
    HttpServer *server = listener_start(address, monitor, error);
    Buffer line = {0};
    if (server)
        buffer_format(&line, "listening on %s", http_server_url(server));
    if (server && buffer_string(&line))
        message_report(false, line.data);
    buffer_free(&line);
    return server;
}

Status runner_run(const Config *root, const Options *options) {
    Monitor monitor = MONITOR_INITIALIZER;
    HttpServer *server = NULL;
    if (options->listen && !options->settings.is_offline) {
        Error error;
        server = start_listening(options->listen, &monitor, &error);
        if (!server) {
            message_error(&error);
            return error_may_pass(&error) ? STATUS_FAILED : STATUS_REFUSED;
        }
    }
    Status status = load_and_act(root, options, &monitor);
    http_server_stop(server);
    monitor_free(&monitor);
    return status;
}
