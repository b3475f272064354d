// Receives OpenTelemetry's logs or traces over HTTP, or reads them from files of OTLP JSON.
//
//     sources:
//       logs: {type: otlp, signal: logs}
//       spans: {type: otlp, signal: traces, listen: "0.0.0.0:4318", secret_name: TOKEN}
//       saved: {type: otlp, signal: traces, path: traces/*.jsonl.gz}
#include "pipeline/clients/http/server.h"
#include "pipeline/clients/otlp/decode.h"
#include "pipeline/config/secret.h"
#include "pipeline/connector/event_schema.h"
#include "pipeline/connector/row_parser.h"
#include "pipeline/sources/file_feed.h"
#include "pipeline/sources/otlp/receiver.h"

enum { MOST_REQUEST_SIZE = 1 << 30 };

typedef struct {
    Receiver receiver;
    const char *secret_name, *path;
    Inbox inbox;
    Reader *reader;
} OtlpSource;

typedef struct {
    Buffer lines;
    RowBuffer events;
    FileBatch file;
    Buffer request;
} Local;

static const SourceType otlp_file_source;

// ---- Either way

static bool otlp_configure(Node *node, Error *error) {
    static const char *const listening_keys[] = {"listen", "secret_name", "max_request_size",
                                                 "max_backlog"};
    const OtlpSource *source = node->self;
    const Receiver *receiver = &source->receiver;
    for (size_t i = 0; source->path && i < COUNT_OF(listening_keys); i++)
        if (config_get(node->config, listening_keys[i]))
            return config_error(config_get(node->config, listening_keys[i]), error,
                                "a source with a path takes no %s", listening_keys[i]);
    if (!http_server_check_address(receiver->address, error))
        return config_locate(config_get(node->config, "listen"), error);
    if (receiver->max_request_size < 1 || receiver->max_request_size > MOST_REQUEST_SIZE)
        return config_error(config_get(node->config, "max_request_size"), error,
                            "max_request_size must be from 1 to %d", MOST_REQUEST_SIZE);
    if (receiver->max_backlog < 1)
        return config_error(config_get(node->config, "max_backlog"), error,
                            "max_backlog must be at least 1");
    if (source->path)
        source_delegate(node, &otlp_file_source);
    return true;
}

static bool plan_events(Node *node, Error *error) {
    const OtlpSource *source = node->self;
    EventKind kind = source->receiver.signal == OTLP_LOGS ? EVENT_LOG : EVENT_SPAN;
    node->schema = event_schema(kind, false, node->arena);
    return node->schema.count || error_set_memory(error);
}

// Makes the batch's output of its `lines`.
static bool parse_events(Task *task, Error *error) {
    Local *local = task->local;
    RowBuffer *events = &local->events;
    row_buffer_reset(events, task->node->schema.count);
    for (Text rest = buffer_text(&local->lines), line; text_split(&rest, '\n', &line);) {
        if (line.size == 0)
            continue;
        Value *row = row_buffer_reserve(events);
        if (!row)
            return error_set_memory(error);
        if (!row_parse(task->node->schema, line, &events->bytes, row, error))
            return false;
        row_buffer_accept(events);
    }
    task->output = &events->rows;
    return true;
}

static void otlp_release(Task *task) {
    Local *local = task->local;
    buffer_free(&local->lines);
    row_buffer_free(&local->events);
    chunk_free(local->file.chunk);
    buffer_free(&local->request);
}

static void otlp_close(Node *node) {
    OtlpSource *source = node->self;
    receiver_close(&source->receiver);
    inbox_free(&source->inbox);
    reader_close(source->reader);
}

// ---- Over HTTP

static bool listen_plan(Node *node, SourceTraits *traits, Error *error) {
    *traits = (SourceTraits){.replay = REPLAY_EXACT, .is_endless = true, .lag_unit = "bytes"};
    return plan_events(node, error);
}

static bool read_token(Node *node, Error *error) {
    OtlpSource *source = node->self;
    Secret secret;
    if (!secret_read(source->secret_name, node->arena, &secret, error))
        return false;
    source->receiver.token = secret.text;
    return secret.text[0] || error_set(error, "the secret %s is empty", secret.name);
}

static bool listen_open(Node *node, Error *error) {
    OtlpSource *source = node->self;
    source->receiver.inbox = &source->inbox;
    return (!source->secret_name || read_token(node, error)) &&
           inbox_open(&source->inbox, node, error) &&
           (node->pipeline->pass == PASS_RETRACT || receiver_open(&source->receiver, error));
}

// Only by now is the run on record, so that a resumed one would find its journal.
static SourceStatus listen_next(Task *task, SourceCut *cut, Error *error) {
    OtlpSource *source = task->self;
    Receiver *receiver = &source->receiver;
    if (task->node->pipeline->pass == PASS_RETRACT)
        return SOURCE_END;
    if (!atomic_exchange(&receiver->is_ready, true))
        node_inform(task->node, "listening on %s%s", receiver_url(receiver),
                    otlp_services[receiver->signal].path);
    return inbox_take(&source->inbox, &((Local *)task->local)->lines, cut, error);
}

static bool listen_save(Node *node, Buffer *out, Error *error) {
    inbox_save(&((OtlpSource *)node->self)->inbox, out);
    return buffer_check(out, error);
}

static bool listen_acknowledge(Node *node, Text saved, Error *error) {
    return inbox_acknowledge(&((OtlpSource *)node->self)->inbox, saved, error);
}

// ---- From files, in which each JSON object is a request

// A collector may write every signal to one file. The first of these are in OtlpSignal's order.
#define REQUEST_COLUMN(name)                                                                       \
    { {name, sizeof(name) - 1}, &type_variant }
static const Field request_columns[] = {REQUEST_COLUMN("resourceLogs"),
                                        REQUEST_COLUMN("resourceSpans"),
                                        REQUEST_COLUMN("resourceMetrics")};

static bool files_plan(Node *node, SourceTraits *traits, Error *error) {
    OtlpSource *source = node->self;
    ReaderOptions options = {.path = source->path,
                             .format = FILE_FORMAT_JSON,
                             .schema = {request_columns, COUNT_OF(request_columns)},
                             .only_declared = true};
    source->reader = file_feed_plan(node, &options, traits, error);
    if (!source->reader)
        return config_locate(config_get(node->config, "path"), error);
    return plan_events(node, error);
}

static bool files_open(Node *node, Error *error) {
    Reader *reader = ((OtlpSource *)node->self)->reader;
    if (pipeline_is_backfill(node->pipeline) && node->pipeline->goes_on)
        return reader_replay(reader, node_live_saved(node), node->saved, error);
    return !node->saved.size || reader_resume_after(reader, node->saved, TEXT(""), error);
}

static SourceStatus files_next(Task *task, SourceCut *cut, Error *error) {
    Local *local = task->local;
    return file_feed_next(task, ((OtlpSource *)task->self)->reader, &local->file, cut, error);
}

// Adds to `lines` the events that the row has of this source's signal.
static bool decode_row(Task *task, Rows *requests, size_t row, Error *error) {
    OtlpSignal signal = ((OtlpSource *)task->self)->receiver.signal;
    Local *local = task->local;
    Value parts[COUNT_OF(request_columns)];
    bool is_otlp = false;
    buffer_clear(&local->request);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!rows_cell(requests, row, i, &parts[i], error))
            return false;
        is_otlp |= !value_is_null(parts[i]);
    }
    if (!is_otlp)
        return error_set(error, "this is not OTLP JSON: it has no resourceLogs or resourceSpans");
    if (value_is_null(parts[signal]))
        return true;
    buffer_format(&local->request, "{\"%s\":%.*s}", request_columns[signal].name.data,
                  TEXT_ARGS(parts[signal].bytes));
    OtlpRequest request = {signal, buffer_text(&local->request), .is_json = true};
    return buffer_check(&local->request, error) && otlp_decode(&request, &local->lines, error);
}

static bool files_work(Task *task, Error *error) {
    Local *local = task->local;
    if (!file_feed_work(task, &local->file, error))
        return false;
    Rows *requests = task->output;
    buffer_clear(&local->lines);
    for (size_t row = 0; requests && row < requests->count; row++) {
        size_t size = local->lines.size;
        if (decode_row(task, requests, row, error))
            continue;
        rows_format_blame(requests, row, error);
        Error reason = *error;
        if (!task->node->dead_letter || reason.kind != ERROR_INVALID ||
            !source_reject(task, chunk_record(local->file.chunk, row), &reason, error))
            return false;
        local->lines.size = size;
    }
    return parse_events(task, error);
}

static bool files_save(Node *node, Buffer *out, Error *error) {
    reader_append_position(((OtlpSource *)node->self)->reader, out);
    return buffer_check(out, error);
}

static void files_identify_inputs(const Node *node, Buffer *out) {
    reader_identify_files(((OtlpSource *)node->self)->reader, out);
}

// ---- The declarations

static const Key otlp_keys[] = {
    {"signal", KEY_CHOICE, offsetof(OtlpSource, receiver.signal), .is_required = true,
     .is_identity = true, .choices = "logs|traces",
     .help = "logs gives LOG_EVENT rows, and traces gives COMPLETE_SPAN rows."},
    {"listen", KEY_TEXT, offsetof(OtlpSource, receiver.address), .is_tuning = true,
     .fallback = "4318", .help = "[HOST:]PORT; without a host, only this machine can connect."},
    {"secret_name", KEY_TEXT, offsetof(OtlpSource, secret_name), .is_tuning = true,
     .help = "A secret that holds the bearer token which clients must send."},
    {"max_request_size", KEY_COUNT, offsetof(OtlpSource, receiver.max_request_size),
     .is_tuning = true, .fallback = "16777216",
     .help = "The most bytes in a request, before and after inflating."},
    {"max_backlog", KEY_COUNT, offsetof(OtlpSource, receiver.max_backlog), .is_tuning = true,
     .fallback = "33554432", .help = "With so many bytes of events waiting, clients must retry."},
    {"path", KEY_PATH, offsetof(OtlpSource, path), .is_identity = true,
     .help = "Files of OTLP JSON to read, instead of listening."},
    {0},
};

#define OTLP_NODE                                                                                  \
    .node.role = ROLE_SOURCE, .node.name = "otlp",                                                 \
    .node.help = "Receives OpenTelemetry logs or traces over HTTP, or reads them from files.",     \
    .node.is_extension = true, .node.keys = otlp_keys, .node.size = sizeof(OtlpSource),            \
    .node.local_size = sizeof(Local), .node.release = otlp_release, .node.close = otlp_close

const SourceType otlp_source = {
    OTLP_NODE,
    .node.configure = otlp_configure,
    .node.open = listen_open,
    .node.save = listen_save,
    .node.acknowledge = listen_acknowledge,
    .plan = listen_plan,
    .next = listen_next,
    .work = parse_events,
};

static const SourceType otlp_file_source = {
    OTLP_NODE,
    .node.open = files_open,
    .node.save = files_save,
    .plan = files_plan,
    .next = files_next,
    .work = files_work,
    .identify_inputs = files_identify_inputs,
};
