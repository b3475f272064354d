// POSTs its rows as JSON, and gives the rows of the replies in their place.
//
//     transforms:
//       priced:
//         type: handler
//         from: transfers
//         primary_key: id
//         url: https://example.com/price
//         schema_override: {usd: Float64}
#include "ext/codec/json/json.h"
#include "pipeline/clients/http/endpoint.h"
#include "pipeline/config/fixture.h"
#include "pipeline/connector/row_parser.h"
#include "pipeline/connector/transform.h"
#include "pipeline/transforms/handler/reply_schema.h"

#include <stdio.h>

enum { EXCERPT_SIZE = 4096 };

// Without a `batch_size`, a batch is spread over the requests in flight, but no thinner than this.
enum { FEWEST_SPREAD_ROWS = 100 };

typedef struct {
    Endpoint endpoint;
    const Config *schema_override;
    bool spreads_batches;
    UndeclaredColumns unseen; // those that no reply has had a value for
} Handler;

typedef struct {
    Requests requests;
    RowBuffer result;
    Arena scratch;
} HandlerTask;

static bool handler_plan(Node *node, Error *error) {
    Handler *handler = node->self;
    handler->spreads_batches = !config_get(node->config, "batch_size");
    return reply_schema_plan(node, handler->schema_override, &handler->unseen, error);
}

// These statuses blame the rows, which a dead letter file can then take.
static bool judge_with_dead_letter(const Node *node, HttpExchange *exchange, Error *error) {
    (void)node;
    long status = exchange->status;
    return status == 400 || status == 413 || status == 422 || http_expect_success(exchange, error);
}

static bool handler_open(Node *node, Error *error) {
    Endpoint *endpoint = node->self;
    if (node->pipeline->settings->fixture)
        return true;
    if (node->pipeline->is_trial)
        node_warn(node, "--redirect replaces only sinks, so this handler still calls %s",
                  http_origin(endpoint->url).string);
    endpoint->client.judge = node->dead_letter ? judge_with_dead_letter : NULL;
    return endpoint_open(node, error);
}

static bool handler_work(Task *task, Error *error) {
    const Handler *handler = task->self;
    HandlerTask *local = task->local;
    size_t limit = (size_t)task->node->batch_size;
    size_t share = task->input->count / (size_t)handler->endpoint.parallelism + 1;
    if (handler->spreads_batches && share < limit)
        limit = share > FEWEST_SPREAD_ROWS ? share : FEWEST_SPREAD_ROWS;
    return endpoint_write(task, limit, &local->requests, error);
}

// ---- Replies

// The rows of the input that one request held.
typedef struct {
    size_t first, count;
    const HttpExchange *exchange;
    char op; // the one that they all have, or 0
} Sent;

// Redacted before it is cut, so that the cut cannot leave half a secret.
static bool misshapen(const Sent *sent, const char *wanted, Text json, Error *error) {
    char start[EXCERPT_SIZE];
    (void)snprintf(start, sizeof start, "%.*s", TEXT_ARGS(text_take(json, sizeof start)));
    http_redact(sent->exchange, start);
    return error_set(error, "expected %s, but found %.*s", wanted, TEXT_BRIEF(text_of(start)));
}

static bool find_common_op(const Task *task, Sent *sent, Error *error) {
    for (size_t i = 0; i < sent->count; i++) {
        char op;
        if (!node_row_op(task->node->inputs.items[0], task->input, sent->first + i, &op, error))
            return false;
        sent->op = (char)(i == 0 || op == sent->op ? op : 0);
    }
    return true;
}

// A row that does not say what it is must not turn a delete into an insert. `place` is its index
// in a reply that is as long as the request, and otherwise SIZE_MAX.
static bool settle_op(const Task *task, const Sent *sent, size_t place, Value *op, Error *error) {
    const Node *input = task->node->inputs.items[0];
    if (!value_is_null(*op))
        return text_is(op->bytes, "i") || text_is(op->bytes, "u") || text_is(op->bytes, "d") ||
               error_set(error, OP_COLUMN " must be i, u or d, not '%.*s'", TEXT_BRIEF(op->bytes));
    char letter = sent->op;
    if (!letter && place == SIZE_MAX) {
        error_format(error, "a row without " OP_COLUMN " cannot be matched to one that was sent");
        return error_hint(error, "have the endpoint return each row's " OP_COLUMN);
    }
    if (!letter && !node_row_op(input, task->input, sent->first + place, &letter, error))
        return false;
    *op = value_bytes(letter == 'i' ? TEXT("i") : letter == 'u' ? TEXT("u") : TEXT("d"));
    return true;
}

static bool read_row(Task *task, const Sent *sent, size_t place, Text json, Error *error) {
    Handler *handler = task->self;
    HandlerTask *local = task->local;
    Schema schema = task->node->schema;
    Text object = json;
    if (handler->endpoint.payload_version == 1 && !json_find_member(json, TEXT("data"), &object))
        return misshapen(sent, "a row under \"data\", as payload_version is 1", json, error);
    arena_reset(&local->scratch);
    Value *row = arena_array(&local->scratch, Value, schema.count);
    if (!row)
        return error_set_memory(error);
    if (!row_parse(schema, object, &local->scratch, row, error) ||
        !settle_op(task, sent, place, &row[task->node->op_column], error))
        return false;
    for (size_t i = handler->unseen.count; i-- > 0;)
        if (!value_is_null(row[handler->unseen.items[i]]))
            handler->unseen.items[i] = handler->unseen.items[--handler->unseen.count];
    return row_buffer_add(&local->result, row, error);
}

static bool read_reply(Task *task, Sent *sent, Error *error) {
    const Endpoint *endpoint = task->self;
    const HttpExchange *exchange = sent->exchange;
    Text reply = text_trim(buffer_text(&exchange->reply));
    if (!http_expect_success(exchange, error) || !find_common_op(task, sent, error))
        return false;
    if (!json_validate(reply, error)) {
        error->has_offset = false;
        return error_prefix(error, "it is not JSON");
    }
    if (json_kind(reply) != JSON_KIND_ARRAY)
        return endpoint->one_row_per_request ? read_row(task, sent, 0, reply, error)
                                             : misshapen(sent, "an array of rows", reply, error);
    bool is_as_long = !sent->op && json_count(reply) == sent->count;
    JsonCursor cursor = json_open(reply);
    Text json;
    for (size_t i = 0; json_next_element(&cursor, &json); i++)
        if (!read_row(task, sent, is_as_long ? i : SIZE_MAX, json, error))
            return false;
    return true;
}

// A reply counts whole or not at all.
static bool take_reply(Task *task, Sent *sent, Error *error) {
    HandlerTask *local = task->local;
    const HttpExchange *exchange = sent->exchange;
    size_t kept = local->result.rows.count;
    if (read_reply(task, sent, error))
        return true;
    http_redact(exchange, error->message);
    error_format_prefix(error, "the reply of %s", http_origin(exchange->url).string);
    if (!task->node->dead_letter || error->kind != ERROR_INVALID)
        return false;
    row_buffer_truncate(&local->result, kept);
    Error reason = *error;
    for (size_t i = 0; i < sent->count; i++)
        if (!transform_reject(task, 0, sent->first + i, &reason, error))
            return false;
    return true;
}

// A misspelt column would otherwise be NULL for ever, without a word.
static void warn_of_unseen(const Node *node) {
    Handler *handler = node->self;
    for (size_t i = 0; i < handler->unseen.count; i++)
        node_warn(node, "a query reads '%.*s', but the first replies have no value for it",
                  TEXT_BRIEF(node->schema.fields[handler->unseen.items[i]].name));
    handler->unseen.count = 0;
}

// In a test, all the rows count as one request, and the case has the reply.
static bool take_given_reply(Task *task, const Fixture *fixture, Error *error) {
    HandlerTask *local = task->local;
    HttpExchange exchange = {.url = ((const Endpoint *)task->self)->url, .status = 200};
    Text json;
    if (!fixture->reply(fixture->context, task->node->name, &json, error))
        return false;
    buffer_append(&exchange.reply, json);
    row_buffer_reset(&local->result, task->node->schema.count);
    bool ok = buffer_check(&exchange.reply, error) &&
              take_reply(task, &(Sent){0, task->input->count, &exchange}, error);
    buffer_free(&exchange.reply);
    task->output = &local->result.rows;
    return ok;
}

static bool handler_commit(Task *task, Error *error) {
    HandlerTask *local = task->local;
    const Fixture *fixture = task->node->pipeline->settings->fixture;
    if (fixture)
        return take_given_reply(task, fixture, error);
    if (!endpoint_send(task->self, &local->requests, error))
        return false;
    row_buffer_reset(&local->result, task->node->schema.count);
    for (size_t i = 0, first = 0; i < requests_count(&local->requests); i++) {
        const Request *request = requests_at(&local->requests, i);
        if (!take_reply(task, &(Sent){first, request->row_count, request->exchange}, error))
            return false;
        first += request->row_count;
    }
    task->output = &local->result.rows;
    if (task->output->count > 0)
        warn_of_unseen(task->node);
    return true;
}

static void handler_release(Task *task) {
    HandlerTask *local = task->local;
    requests_free(&local->requests);
    row_buffer_free(&local->result);
    arena_free(&local->scratch);
}

static const Key handler_keys[] = {
    ENDPOINT_KEYS,
    {"schema_override", KEY_CONFIG, offsetof(Handler, schema_override),
     .help = "Column to type, for what the replies add or retype; null for what they drop."},
    {0},
};

const TransformType handler_transform = {
    .node.role = ROLE_TRANSFORM,
    .node.name = "handler",
    .node.help = "Replaces rows by what an HTTP endpoint answers to them.",
    .node.keys = handler_keys,
    .node.size = sizeof(Handler),
    .node.local_size = sizeof(HandlerTask),
    .node.batch_size = ENDPOINT_ROWS_PER_REQUEST,
    .node.key_need = KEY_NEED_OWN,
    .node.configure = endpoint_configure,
    .node.capacity = endpoint_capacity,
    .node.open = handler_open,
    .node.release = handler_release,
    .node.close = endpoint_close,
    .sets_op = true,
    .plan = handler_plan,
    .work = handler_work,
    .commit = handler_commit,
};
