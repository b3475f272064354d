#include "shell/metrics.h"

#include "pipeline/load/node_types.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

enum { NS_PER_MS = 1000000 };

// ---- What is measured

// One node's values. Times are in nanoseconds.
typedef struct {
    uint64_t rows_in, rows_out, rows_rejected, rows_late, logs_undecoded, errors;
    uint64_t busy, serial, last_success, failing, waiting;
    uint64_t position, end, lag;
} Sample;

typedef struct {
    const char *name, *type, *help;
    size_t offset;
    bool is_time, is_for_sources;
} Metric;

static const Metric metrics[] = {
    {"turbo_rows_in_total", "counter", "Rows that the node has taken.", offsetof(Sample, rows_in)},
    {"turbo_rows_out_total", "counter", "Rows that the node has given.",
     offsetof(Sample, rows_out)},
    {"turbo_rows_rejected_total", "counter", "Rows that the node has set aside.",
     offsetof(Sample, rows_rejected)},
    {"turbo_rows_late_total", "counter", "Events that came after their window had been given.",
     offsetof(Sample, rows_late)},
    {"turbo_logs_undecoded_total", "counter",
     "Logs that had the topic of an ABI's event, but did not decode.",
     offsetof(Sample, logs_undecoded)},
    {"turbo_errors_total", "counter", "The node's attempts that have failed.",
     offsetof(Sample, errors)},
    {"turbo_busy_seconds_total", "counter", "Time spent in the node, over all threads.",
     offsetof(Sample, busy), .is_time = true},
    {"turbo_serial_seconds_total", "counter", "The part of that time in which it ran alone.",
     offsetof(Sample, serial), .is_time = true},
    {"turbo_last_success_timestamp_seconds", "gauge",
     "When the node last did its work without a fault, or 0.", offsetof(Sample, last_success),
     .is_time = true},
    {"turbo_failing_seconds", "gauge", "How long all its attempts have been failing.",
     offsetof(Sample, failing), .is_time = true},
    {"turbo_waiting_seconds", "gauge", "How long the node has been at its oldest unfinished task.",
     offsetof(Sample, waiting), .is_time = true},
    {"turbo_source_position", "gauge",
     "How far the source has read: the number of a block, or a count of bytes or messages.",
     offsetof(Sample, position), .is_for_sources = true},
    {"turbo_source_end", "gauge", "Where its input ends for now, or 0 if that is unknown.",
     offsetof(Sample, end), .is_for_sources = true},
    {"turbo_source_lag", "gauge", "How far the source is from that end.", offsetof(Sample, lag),
     .is_for_sources = true},
};

static uint64_t nanoseconds_since(const Monitor *monitor, int64_t moment) {
    return (uint64_t)monitor_time_since(monitor, moment) * NS_PER_MS;
}

static uint64_t unix_nanoseconds(const Monitor *monitor, int64_t moment) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t unix_now = (uint64_t)now.tv_sec * 1000 * NS_PER_MS + (uint64_t)now.tv_nsec;
    return moment ? unix_now - nanoseconds_since(monitor, moment) : 0;
}

static uint64_t place_of(const NodeFigures *figures, uint64_t count) {
    int64_t place = figures->progress_base + (int64_t)count;
    return place > 0 ? (uint64_t)place : 0;
}

static Sample sample_of(const Monitor *monitor, const NodeFigures *figures) {
    return (Sample){.rows_in = figures->rows_in,
                    .rows_out = figures->rows_out,
                    .rows_rejected = figures->rows_rejected,
                    .rows_late = figures->rows_late,
                    .logs_undecoded = figures->logs_undecoded,
                    .errors = figures->errors,
                    .busy = figures->nanoseconds,
                    .serial = figures->serial_nanoseconds,
                    .last_success = unix_nanoseconds(monitor, figures->succeeded_at),
                    .failing = nanoseconds_since(monitor, figures->failing_since),
                    .waiting = nanoseconds_since(monitor, figures->busy_since),
                    .position = place_of(figures, figures->done),
                    .end = place_of(figures, figures->total),
                    .lag = figures->total > figures->done ? figures->total - figures->done : 0};
}

// ---- The text

static void append_label(Buffer *out, const char *before, const char *value) {
    buffer_format(out, "%s=\"", before);
    for (const char *c = value; *c; c++) {
        if (*c == '"' || *c == '\\' || *c == '\n')
            buffer_append_byte(out, '\\');
        buffer_append_byte(out, (char)(*c == '\n' ? 'n' : *c));
    }
    buffer_append_byte(out, '"');
}

static void append_metric(Buffer *out, const Metric *metric, const Monitor *monitor) {
    buffer_format(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                  metric->type);
    for (size_t i = 0; i < monitor->nodes.count; i++) {
        const MonitoredNode *node = &monitor->nodes.items[i];
        if (metric->is_for_sources && node->role != ROLE_SOURCE)
            continue;
        Sample sample = sample_of(monitor, &node->figures);
        uint64_t value;
        memcpy(&value, (const char *)&sample + metric->offset, sizeof value);
        buffer_append_string(out, metric->name);
        append_label(out, "{pipeline", monitor->pipeline);
        append_label(out, ",node", node->name);
        append_label(out, ",role", role_name(node->role));
        append_label(out, ",type", node->type);
        if (metric->is_time)
            buffer_format(out, "} %.6f\n", (double)value / (1000.0 * NS_PER_MS));
        else
            buffer_format(out, "} %" PRIu64 "\n", value);
    }
}

void metrics_append(Buffer *out, const Monitor *monitor) {
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        append_metric(out, &metrics[i], monitor);
}

// ---- The file

static bool replace_file(const char *path, const char *draft, Text contents, Error *error) {
    FILE *file = fopen(draft, "we");
    bool ok = file && fwrite(contents.data, 1, contents.size, file) == contents.size;
    if (file && fclose(file) == 0 && ok && rename(draft, path) == 0)
        return true;
    error_format_errno(error, "cannot write %s", path);
    (void)remove(draft);
    return false;
}

// A slip on the command line must not cost an input or an output.
static bool holds_metrics(const char *path) {
    static const char mark[] = "# HELP turbo_";
    char start[sizeof mark] = "";
    FILE *file = fopen(path, "re");
    if (file) {
        (void)!fread(start, 1, sizeof start - 1, file);
        (void)fclose(file);
    }
    return strcmp(start, mark) == 0;
}

bool metrics_write(const char *path, Monitor *monitor, Error *error) {
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return error_set(error, "cannot write %s: it is not a plain file", path);
    if (exists && status.st_size > 0 && !holds_metrics(path))
        return error_set(error, "cannot write %s: it holds something other than metrics", path);
    Buffer out = {0}, draft = {0};
    monitor_lock(monitor);
    metrics_append(&out, monitor);
    monitor_unlock(monitor);
    buffer_format(&draft, "%s.partial", path);
    bool ok = (buffer_string(&draft) || error_set_memory(error)) && buffer_check(&out, error) &&
              replace_file(path, draft.data, buffer_text(&out), error);
    buffer_free(&out);
    buffer_free(&draft);
    return ok;
}
