// Sends each row to an SQS queue as a message of JSON, at least once.
//
//     sinks:
//       jobs: {type: sqs_sink, from: whales, secret_name: AWS,
//              queue_url: "https://sqs.us-east-1.amazonaws.com/123456789012/whales"}
//
// Messages go in batches, several at a time. SQS may answer a batch with 200 and yet list some of
// its messages as failed; those go again.
#include "ext/codec/json/json.h"
#include "ext/codec/number.h"
#include "ext/codec/url.h"
#include "ext/net/backoff.h"
#include "pipeline/clients/aws/login.h"
#include "pipeline/clients/http/client.h"
#include "pipeline/connector/row_json.h"
#include "pipeline/connector/sink.h"

// A larger message goes alone, and its queue may have a lower limit than SQS has.
enum { MAX_BATCH_COUNT = 10, MAX_BATCH_SIZE = 256 << 10, MAX_MESSAGE_SIZE = 1 << 20 };
enum { BATCHES_AT_ONCE = 16 };

#define ID_PREFIX "msg_"

typedef struct {
    const char *queue_url, *secret_name, *role;
    AwsLogin login;
    NodeClient client;
} SqsSink;

typedef struct {
    Text bodies[MAX_BATCH_COUNT];
    size_t count;
    Buffer json;
    AwsRequest request;
} MessageBatch;

// ---- Opening

static bool sqs_configure(Node *node, Error *error) {
    const SqsSink *sink = node->self;
    if (!http_check_url(sink->queue_url, error))
        return error_prefix(error, "queue_url") || config_locate(node->config, error);
    if (text_ends_with(text_of(sink->queue_url), TEXT(".fifo")))
        return config_error(node->config, error, "a FIFO queue is not supported");
    if (!sink->role)
        return true;
    error_format(error, "role_arn is not supported");
    error_format_hint(error, "assume the role with `aws sts assume-role`, and give its key");
    return config_locate(node->config, error);
}

// Of a host such as sqs.us-east-1.amazonaws.com; else NULL.
static const char *region_of_queue(const SqsSink *sink, Arena *arena) {
    Url url;
    Text region;
    bool has_region =
        url_split(text_of(sink->queue_url), &url) && text_consume(&url.host, TEXT("sqs.")) &&
        text_split(&url.host, '.', &region) && text_starts_with(url.host, TEXT("amazonaws."));
    return has_region ? arena_copy(arena, region).data : NULL;
}

// SQS refuses with 400 also when it only wants us to slow down.
static bool judge(const Node *node, HttpExchange *exchange, Error *error) {
    (void)node;
    if (http_expect_success(exchange, error))
        return json_validate(buffer_text(&exchange->reply), error) ||
               error_set(error, "the reply is not SQS's");
    if (text_find(buffer_text(&exchange->reply), TEXT("Throttl")) != TEXT_NOT_FOUND)
        error->kind = ERROR_TRANSIENT;
    return false;
}

static bool sqs_open(Node *node, Error *error) {
    SqsSink *sink = node->self;
    AwsLogin *login = &sink->login;
    if (!login->region)
        login->region = region_of_queue(sink, node->arena);
    if (!aws_login_read_secret(login, sink->secret_name, node->arena, error) ||
        !aws_login_complete(login, "AWS_ENDPOINT_URL_SQS", error))
        return false;
    HttpOrigin origin = http_origin(login->endpoint ? login->endpoint : sink->queue_url);
    login->endpoint = arena_format(node->arena, "%s/", origin.string).data;
    if (node->arena->failed)
        return error_set_memory(error);
    sink->client = (NodeClient){node, judge};
    return node_client_open(&sink->client, (HttpOptions){.max_in_flight = BATCHES_AT_ONCE}, error);
}

// ---- Messages

// SQS takes only XML's characters, and JSON escapes all the others but these two.
static void append_allowed(Buffer *out, Text json) {
    for (size_t at; (at = text_find(json, TEXT("\xef\xbf"))) != TEXT_NOT_FOUND;) {
        buffer_append(out, text_take(json, at));
        json = text_drop(json, at);
        Text character = text_take(json, sizeof "\xef\xbf\xbe" - 1);
        buffer_append(out, text_is(character, "\xef\xbf\xbe")   ? TEXT("\\ufffe")
                           : text_is(character, "\xef\xbf\xbf") ? TEXT("\\uffff")
                                                                : character);
        json = text_drop(json, character.size);
    }
    buffer_append(out, json);
}

typedef struct {
    Buffer row;
    Buffer lines; // the messages, each with a line feed
} Messages;

static bool sqs_work(Task *task, Error *error) {
    Messages *messages = task->local;
    buffer_clear(&messages->lines);
    for (size_t row = 0; row < task->input->count; row++) {
        buffer_clear(&messages->row);
        if (!row_json_append(&messages->row, task->node, task->input, row, JSON_STYLE_GOLDSKY,
                             error) ||
            !buffer_check(&messages->row, error))
            return false;
        if (messages->row.size > MAX_MESSAGE_SIZE) {
            error_format(error, "the row has %zu bytes, and SQS takes at most 1 MiB",
                         messages->row.size);
            return rows_blame(task->input, row, error);
        }
        append_allowed(&messages->lines, buffer_text(&messages->row));
        buffer_append_byte(&messages->lines, '\n');
    }
    return buffer_check(&messages->lines, error);
}

// ---- Sending

static void take_messages(MessageBatch *batch, Text *lines) {
    for (size_t size = 0; lines->size && batch->count < MAX_BATCH_COUNT;) {
        Text body = text_take(*lines, text_find(*lines, TEXT("\n")));
        size += body.size;
        if (batch->count > 0 && size > MAX_BATCH_SIZE)
            return;
        batch->bodies[batch->count++] = body;
        *lines = text_drop(*lines, body.size + 1);
    }
}

static bool prepare_batch(const SqsSink *sink, MessageBatch *batch, Error *error) {
    Buffer *json = &batch->json;
    buffer_append_string(json, "{\"QueueUrl\":");
    json_append_string(json, text_of(sink->queue_url));
    buffer_append_string(json, ",\"Entries\":[");
    for (size_t i = 0; i < batch->count; i++) {
        json_append_comma(json);
        buffer_format(json, "{\"Id\":\"" ID_PREFIX "%zu\",\"MessageBody\":", i);
        json_append_string(json, batch->bodies[i]);
        buffer_append_byte(json, '}');
    }
    buffer_append_string(json, "]}");
    AwsRequest *request = &batch->request;
    *request = (AwsRequest){{.method = "POST", .body = buffer_text(json)}, &sink->login, "sqs"};
    buffer_append_string(&request->url, sink->login.endpoint);
    aws_request_add_header(request, "content-type", TEXT("application/x-amz-json-1.0"));
    aws_request_add_header(request, "x-amz-target", TEXT("AmazonSQS.SendMessageBatch"));
    return buffer_check(json, error) && aws_request_prepare(request, error);
}

static Text member_of(Text object, const char *name) {
    Text value = {0};
    json_find_member(object, text_of(name), &value);
    return value;
}

static void note_taken(Text entry, bool *is_taken) {
    Text id;
    int64_t index;
    if (json_read_plain_string(member_of(entry, "Id"), &id) && text_consume(&id, TEXT(ID_PREFIX)) &&
        number_parse_integer(id, &index) && index >= 0 && index < MAX_BATCH_COUNT)
        is_taken[index] = true;
}

// Appends to `again` the messages that the reply does not list as taken, and sets `reason`. False
// if they never will be.
static bool read_reply(const MessageBatch *batch, Text reply, Buffer *again, Error *reason) {
    bool is_taken[MAX_BATCH_COUNT] = {0};
    JsonCursor cursor = json_open(member_of(reply, "Successful"));
    for (Text entry; json_next_element(&cursor, &entry);)
        note_taken(entry, is_taken);
    for (size_t i = 0; i < batch->count; i++) {
        if (!is_taken[i]) {
            buffer_append(again, batch->bodies[i]);
            buffer_append_byte(again, '\n');
            error_format(reason, "SQS did not take a message");
        }
    }
    cursor = json_open(member_of(reply, "Failed"));
    for (Text entry; json_next_element(&cursor, &entry);) {
        error_format(reason, "SQS did not take a message: %.*s %.*s",
                     TEXT_BRIEF(member_of(entry, "Code")),
                     TEXT_ARGS(text_take(member_of(entry, "Message"), 300)));
        if (text_is(member_of(entry, "SenderFault"), "true"))
            return false;
    }
    return buffer_check(again, reason);
}

// Sends as many of `lines` as go at once.
static bool send_some(SqsSink *sink, Text *lines, Buffer *again, Error *error) {
    MessageBatch batches[BATCHES_AT_ONCE] = {0};
    HttpExchange exchanges[BATCHES_AT_ONCE] = {0};
    size_t count = 0;
    bool ok = true;
    for (; ok && lines->size && count < BATCHES_AT_ONCE; count++) {
        take_messages(&batches[count], lines);
        ok = prepare_batch(sink, &batches[count], error);
        exchanges[count] = batches[count].request.exchange;
    }
    ok = ok && node_client_send(&sink->client, exchanges, count, error);
    for (size_t i = 0; i < count; i++) {
        ok = ok && read_reply(&batches[i], buffer_text(&exchanges[i].reply), again, error);
        buffer_free(&exchanges[i].reply);
        buffer_free(&batches[i].json);
        aws_request_free(&batches[i].request);
    }
    return ok;
}

static bool sqs_commit(Task *task, Error *error) {
    Buffer *waiting = &((Messages *)task->local)->lines;
    sink_note_write(task->node);
    for (int failures = 1;; failures++) {
        Buffer again = {0};
        bool ok = true;
        for (Text lines = buffer_text(waiting); ok && lines.size;)
            ok = send_some(task->self, &lines, &again, error);
        if (!ok || again.size == 0) {
            buffer_free(&again);
            return ok;
        }
        buffer_free(waiting);
        *waiting = again;
        error->kind = ERROR_TRANSIENT;
        int64_t delay = backoff_milliseconds(failures, 0);
        node_warn_of_retry(task->node, error, delay);
        if (!node_pause(task->node, delay))
            return false;
    }
}

static Capacity sqs_capacity(const Node *node) {
    (void)node;
    return (Capacity){(size_t)MAX_BATCH_COUNT * BATCHES_AT_ONCE};
}

static void sqs_release(Task *task) {
    Messages *messages = task->local;
    buffer_free(&messages->row);
    buffer_free(&messages->lines);
}

static void sqs_close(Node *node) {
    node_client_close(&((SqsSink *)node->self)->client);
}

static const Key sqs_keys[] = {
    {"queue_url", KEY_TEXT, offsetof(SqsSink, queue_url), .is_required = true, .is_identity = true,
     .help = "The URL of a standard queue, which must exist."},
    {"endpoint_url", KEY_TEXT, offsetof(SqsSink, login.endpoint),
     .help = "Where requests go, if not to the queue's host."},
    AWS_LOGIN_KEYS(SqsSink),
    {"role_arn", KEY_TEXT, offsetof(SqsSink, role), .help = "Not supported."},
    {"role_session_name", KEY_IGNORED},
    {0},
};

const SinkType sqs_sink = {
    .node.role = ROLE_SINK,
    .node.name = "sqs",
    .node.plugin_name = "sqs_sink",
    .node.help = "Sends rows to an SQS queue as JSON.",
    .node.keys = sqs_keys,
    .node.size = sizeof(SqsSink),
    .node.local_size = sizeof(Messages),
    .node.configure = sqs_configure,
    .node.capacity = sqs_capacity,
    .node.open = sqs_open,
    .node.release = sqs_release,
    .node.close = sqs_close,
    .work = sqs_work,
    .commit = sqs_commit,
};
