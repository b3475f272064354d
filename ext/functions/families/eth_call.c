// _gs_eth_call, which asks a node what a contract's function returns.
#include "ext/functions/families/eth_call.h"

#include "ext/codec/hex.h"
#include "ext/codec/json/json.h"
#include "ext/codec/number.h"
#include "ext/evm/decode.h"
#include "ext/evm/encode.h"
#include "ext/functions/session.h"
#include "ext/net/rpc_error.h"
#include "ext/types/hex_text.h"

#include <inttypes.h>
#include <stdlib.h>

enum { URL, FUNCTION, CONTRACT, ARGUMENTS, BLOCK };
enum { RETRIES = 6, MAX_REPLY_SIZE = 16 << 20, MAX_KEPT_SIZE = 16 << 20 };

enum { BATCH_SIZE = 50, IN_FLIGHT = 4 };

#define REQUEST_START "{\"jsonrpc\":\"2.0\",\"method\":\"eth_call\",\"params\":"

static _Thread_local bool is_gathering;

void eth_call_set_gathering(bool is_on) {
    is_gathering = is_on;
}

enum { HTTP_TOO_MANY_REQUESTS = 429 };

// One connection's line to a node. Answers are kept for a batch, since a reorg may come between
// two.
typedef struct {
    HttpClient *client;
    HttpExchange exchange;
    int64_t batch_time;
    HashTable answers;     // from a call's parameters to a Text, whose `data` is NULL for a revert
    VECTOR(Text) gathered; // parameters, each of which has an entry without an answer
    size_t batch_size;
    size_t calm_rounds; // since that was last made smaller
    Arena arena;
    size_t kept_size;
    char url[];
} Provider;

// A server that lags may give null for a block that it lacks.
static bool check_result(Text reply, Error *error) {
    Text result;
    JsonKind kind =
        json_find_member(reply, TEXT("result"), &result) ? json_kind(result) : JSON_KIND_INVALID;
    if (kind != JSON_KIND_NULL)
        return kind == JSON_KIND_STRING || error_set(error, "the reply is not that of a node");
    error_format(error, "the node gave null");
    error->kind = ERROR_TRANSIENT;
    return false;
}

static bool judge(void *context, HttpExchange *exchange, Error *error) {
    (void)context;
    // What a batch lacks is asked for singly. But a node that is busy has not refused the batch.
    if (text_starts_with(exchange->body, TEXT("[")))
        return exchange->status != HTTP_TOO_MANY_REQUESTS || http_expect_success(exchange, error);
    Text reply = text_trim(buffer_text(&exchange->reply)), member;
    bool is_json = json_validate(reply, error);
    if (!is_json || !json_find_member(reply, TEXT("error"), &member) ||
        json_kind(member) == JSON_KIND_NULL)
        return http_expect_success(exchange, error) &&
               check_result(is_json ? reply : TEXT(""), error);
    RpcError rpc_error = rpc_error_read(exchange, member);
    if (rpc_error.kind == RPC_ERROR_HALTED)
        return true;
    error_format(error, "the node says: %s", rpc_error.message);
    if (rpc_error.may_pass || rpc_error.kind == RPC_ERROR_MISSING)
        error->kind = ERROR_TRANSIENT;
    exchange->retry_after_ms = rpc_error.wait_ms;
    return false;
}

static void forget_answers(Provider *provider) {
    hash_table_free(&provider->answers);
    arena_free(&provider->arena);
    provider->kept_size = provider->gathered.count = provider->gathered.capacity = 0;
    provider->gathered.items = NULL;
}

static void close_provider(void *object) {
    Provider *provider = object;
    http_close(provider->client);
    buffer_free(&provider->exchange.reply);
    forget_answers(provider);
    free(provider);
}

static void *open_provider(Text url, int options, Error *error) {
    static const HttpHeader json = {{"Content-Type", 12}, {"application/json", 16}};
    (void)options;
    Provider *provider = calloc(1, sizeof *provider + url.size + 1);
    if (!provider) {
        error_format_memory(error);
        return NULL;
    }
    memcpy(provider->url, url.data, url.size);
    provider->batch_size = BATCH_SIZE;
    provider->exchange = (HttpExchange){.url = provider->url, .headers = &json, .header_count = 1};
    HttpOptions http = {.max_reply_size = MAX_REPLY_SIZE,
                        .max_in_flight = IN_FLIGHT,
                        .retries = RETRIES,
                        .judge = judge};
    if (http_check_url(provider->url, error) && (provider->client = http_open(&http, error)))
        return provider;
    close_provider(provider);
    return NULL;
}

static void *compile_function(Text source, int options, Error *error) {
    (void)options;
    Abi *abi = abi_parse(source, ABI_FUNCTIONS, error);
    if (!abi || abi->entries.count == 1)
        return abi;
    abi_free(abi);
    error_format(error, "name one function, such as 'balanceOf(address)(uint256)'");
    return NULL;
}

static void destroy_function(void *abi) {
    abi_free(abi);
}

static const Compiler provider_compiler = {open_provider, close_provider};
static const Compiler function_compiler = {compile_function, destroy_function};

static bool check_function(Resolution *resolution) {
    static const Type values = {TYPE_LIST, .element = &type_maybe_hex};
    resolution->result = &values;
    return resolution_check_literal(resolution, FUNCTION, &function_compiler);
}

// The call's parameters, into `call->out`.
static bool write_request(Call *call, const AbiEntry *function) {
    Buffer *out = call->out, input = {0};
    if (call->count > BLOCK && call_integer(call, BLOCK) < 0)
        return error_set(call->error, "the block's number is negative");
    Text arguments = call->count > ARGUMENTS ? call_text(call, ARGUMENTS) : TEXT("[]");
    bool ok = abi_encode_call(&input, function, arguments, call->scratch, call->error);
    buffer_append_string(out, "[{\"to\":");
    json_append_string(out, call_text(call, CONTRACT));
    buffer_append_string(out, ",\"data\":\"0x");
    hex_append(out, buffer_text(&input));
    buffer_free(&input);
    if (call->count > BLOCK)
        buffer_format(out, "\"},\"0x%" PRIx64 "\"]", (uint64_t)call_integer(call, BLOCK));
    else
        buffer_append_string(out, "\"},\"latest\"]");
    return ok && buffer_check(out, call->error);
}

static void append_request(Buffer *out, Text parameters, size_t id) {
    buffer_format(out, REQUEST_START "%.*s,\"id\":%zu}", TEXT_ARGS(parameters), id);
}

// `parameters` must be in the provider's arena. NULL when memory has run out.
static const Text *keep_answer(Provider *provider, Text parameters, Text reply) {
    Arena *arena = &provider->arena;
    Text *answer = arena_new(arena, Text), result;
    if (answer && json_find_member(reply, TEXT("result"), &result) &&
        json_kind(result) == JSON_KIND_STRING)
        *answer = arena_copy(arena, json_read_string(result, arena));
    provider->kept_size += parameters.size + reply.size;
    return !arena->failed && hash_table_put(&provider->answers, parameters, answer) ? answer : NULL;
}

static const Text *ask(Provider *provider, Text parameters, Error *error) {
    Buffer body = {0};
    append_request(&body, parameters, 1);
    provider->exchange.body = buffer_text(&body);
    bool ok =
        buffer_check(&body, error) && http_send(provider->client, &provider->exchange, 1, error);
    buffer_free(&body);
    if (!ok)
        return NULL;
    const Text *answer = keep_answer(provider, arena_copy(&provider->arena, parameters),
                                     text_trim(buffer_text(&provider->exchange.reply)));
    if (!answer) {
        forget_answers(provider);
        error_format_memory(error);
    }
    return answer;
}

// ---- Batches. They are only a shortcut: whatever fails here is asked for again by itself.

static void gather(Provider *provider, Text parameters) {
    if (hash_table_find(&provider->answers, parameters) || provider->kept_size > MAX_KEPT_SIZE / 4)
        return;
    provider->kept_size += parameters.size;
    Text copy = arena_copy(&provider->arena, parameters);
    if (copy.data && vector_push(&provider->arena, &provider->gathered, copy))
        hash_table_put(&provider->answers, copy, NULL);
}

static bool is_settled(const HttpExchange *exchange, Text reply) {
    Text member;
    if (json_find_member(reply, TEXT("error"), &member) && json_kind(member) != JSON_KIND_NULL)
        return rpc_error_read(exchange, member).kind == RPC_ERROR_HALTED;
    return check_result(reply, &(Error){0});
}

// A call's id is its place among the gathered ones. False if the node has refused the batch.
static bool take_batch(Provider *provider, const HttpExchange *exchange) {
    Text replies = text_trim(buffer_text(&exchange->reply)), id;
    if (json_kind(replies) != JSON_KIND_ARRAY || !json_validate(replies, &(Error){0}))
        return false;
    JsonCursor cursor = json_open(replies);
    int64_t place;
    for (Text reply; json_next_element(&cursor, &reply);)
        if (json_find_member(reply, TEXT("id"), &id) && number_parse_integer(id, &place) &&
            place >= 0 && (size_t)place < provider->gathered.count && is_settled(exchange, reply))
            keep_answer(provider, provider->gathered.items[place], reply);
    return true;
}

// Sends as many of the gathered calls from `*next` on as may be in flight.
static bool send_batches(Provider *provider, size_t *next) {
    HttpExchange exchanges[IN_FLIGHT];
    Buffer bodies[IN_FLIGHT] = {0};
    size_t count = 0;
    bool ok = true;
    for (; count < IN_FLIGHT && *next < provider->gathered.count; count++) {
        Buffer *body = &bodies[count];
        for (size_t i = 0; i < provider->batch_size && *next < provider->gathered.count;
             i++, ++*next) {
            buffer_append_byte(body, i ? ',' : '[');
            append_request(body, provider->gathered.items[*next], *next);
        }
        buffer_append_byte(body, ']');
        ok = ok && !body->failed;
        exchanges[count] = provider->exchange;
        exchanges[count].body = buffer_text(body);
        exchanges[count].reply = (Buffer){0};
    }
    ok = ok && http_send(provider->client, exchanges, count, &(Error){0});
    for (size_t i = 0; i < count; i++) {
        ok = ok && take_batch(provider, &exchanges[i]);
        buffer_free(&exchanges[i].reply);
        buffer_free(&bodies[i]);
    }
    return ok;
}

static void ask_gathered(Provider *provider) {
    enum { REGROWTH_ROUNDS = 16 }; // what looked like a cap may have been a bad moment
    if (++provider->calm_rounds % REGROWTH_ROUNDS == 0)
        provider->batch_size = BATCH_SIZE;
    for (size_t next = 0; provider->batch_size > 1 && next + 1 < provider->gathered.count;) {
        size_t first = next;
        if (send_batches(provider, &next))
            continue;
        provider->batch_size /= 4;
        provider->calm_rounds = 0;
        next = first;
    }
    provider->gathered.count = 0;
}

// ---- The function

static bool has_null(Text list) {
    JsonCursor cursor = json_open(list);
    for (Text element; json_next_element(&cursor, &element);)
        if (json_kind(element) == JSON_KIND_NULL)
            return true;
    return false;
}

static bool ask_host(Call *call) {
    const Host *host = &call->session->host;
    EthCall asked = {call_text(call, FUNCTION), call_text(call, CONTRACT),
                     call->count > ARGUMENTS ? call_text(call, ARGUMENTS) : TEXT("[]"),
                     call->count > BLOCK ? call->arguments[BLOCK] : value_null()};
    Text values = {0};
    if (!host->answer_call(host->context, &asked, &values, call->error))
        return false;
    return values.data ? call_return_text(call, values) : call_return_null(call);
}

static bool eth_call(Call *call) {
    if (call->count > ARGUMENTS && has_null(call_text(call, ARGUMENTS)))
        return call_return_null(call);
    const Abi *abi = call_compiled(call, FUNCTION, &function_compiler, 0);
    if (abi && call->session->host.answer_call && is_gathering)
        return call_return_null(call);
    if (abi && call->session->host.answer_call)
        return write_request(call, abi->entries.items) && ask_host(call);
    Provider *provider = abi ? call_compiled(call, URL, &provider_compiler, 0) : NULL;
    if (!provider || !write_request(call, abi->entries.items))
        return false;
    int64_t batch_time = call->session->now;
    if (!batch_time || batch_time != provider->batch_time || provider->kept_size > MAX_KEPT_SIZE)
        forget_answers(provider);
    provider->batch_time = batch_time;

    if (is_gathering) {
        gather(provider, buffer_text(call->out));
        return call_return_null(call);
    }
    ask_gathered(provider);

    const Text *answer = hash_table_get(&provider->answers, buffer_text(call->out));
    if (!answer && !(answer = ask(provider, buffer_text(call->out), call->error)))
        return false;
    buffer_clear(call->out);
    return answer->data && abi_decode_values(call->out, abi->entries.items->outputs, *answer)
               ? call_return_out(call)
               : call_return_null(call);
}

static const Function functions[] = {
    {"_gs_eth_call(url VARCHAR, function VARCHAR, contract VARCHAR, arguments JSON?, "
     "block BIGINT?, multicall BOOLEAN?, chunk_size BIGINT?) -> LIST<VARCHAR>",
     eth_call, .flags = FUNCTION_DIRECT_ONLY | FUNCTION_VOLATILE, .resolve = check_function,
     .help = "Calls a contract's function through an RPC node; NULL if it reverts. See "
             "[EVM](evm.md#_gs_eth_call).",
     .example = "_gs_eth_call(NULL, 'decimals()(uint8)', NULL) => NULL"},
};

const FunctionFamily eth_call_functions = {"EVM", functions, COUNT_OF(functions)};
