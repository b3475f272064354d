#include "pipeline/clients/clickhouse/connection.h"

#include "ext/codec/number.h"
#include "ext/codec/url.h"
#include "ext/files/output.h"
#include "pipeline/clients/clickhouse/values.h"
#include "pipeline/config/secret.h"

#include <lz4frame.h>

enum { TIMEOUT_MS = 300000 };

// ---- The secret

typedef struct {
    const char *url, *user, *password, *database;
} Login;

// A `/` in a password that is not percent-encoded would make a host of the user's name.
static bool read_url(const char *text, Arena *arena, Login *login) {
    const char *host = strstr(text, "://");
    if (!host)
        return false;
    host += strlen("://");
    Text scheme = text_between(text, host);
    const char *path = host + strcspn(host, "/?#"), *at = memrchr(host, '@', (size_t)(path - host));
    if (strchr(path, '@'))
        return false;
    if (at) {
        Text user = text_take(text_between(host, at), strcspn(host, ":"));
        login->user = secret_decode(user, arena);
        login->password = secret_decode(text_drop(text_between(host, at), user.size + 1), arena);
        host = at + 1;
    }
    const char *query = path + strcspn(path, "?#");
    login->database = secret_decode(text_drop(text_between(path, query), 1), arena);
    login->url = arena_format(arena, "%.*s%.*s/%s", TEXT_ARGS(scheme),
                              TEXT_ARGS(text_between(host, path)), query)
                     .data;
    return true;
}

static bool read_login(const char *secret_name, Arena *arena, Login *login, Error *error) {
    Secret secret;
    if (!secret_read(secret_name, arena, &secret, error))
        return false;
    *login = (Login){secret_field(&secret, "url", arena), secret_field(&secret, "username", arena),
                     secret_field(&secret, "password", arena),
                     secret_field(&secret, "databaseName", arena)};
    bool is_read = secret.is_json || read_url(secret.text, arena, login);
    if (arena->failed)
        return error_set_memory(error);
    if (is_read && login->url && http_check_url(login->url, error))
        return true;
    error_format(error, "the secret %s is not a ClickHouse URL", secret.name);
    return error_hint(error, "write it as https://user:password@host:port/database, with special "
                             "characters percent-encoded, or as JSON with url, username, password "
                             "and databaseName");
}

// ---- Requests

static bool is_transient_code(int64_t code) {
    static const int codes[] = {
        159, // TIMEOUT_EXCEEDED
        202, // TOO_MANY_SIMULTANEOUS_QUERIES
        203, // NO_FREE_CONNECTION
        209, // SOCKET_TIMEOUT
        210, // NETWORK_ERROR
        236, // ABORTED
        241, // MEMORY_LIMIT_EXCEEDED
        242, // TABLE_IS_READ_ONLY
        243, // NOT_ENOUGH_SPACE
        252, // TOO_MANY_PARTS
        285, // TOO_FEW_LIVE_REPLICAS
        319, // UNKNOWN_STATUS_OF_INSERT
        394, // QUERY_WAS_CANCELLED
        425, // SYSTEM_ERROR
        999, // KEEPER_EXCEPTION
    };
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (code == codes[i])
            return true;
    return false;
}

static bool is_login_code(int64_t code) {
    enum { UNKNOWN_USER = 192, WRONG_PASSWORD, REQUIRED_PASSWORD, AUTHENTICATION_FAILED = 516 };
    return code == UNKNOWN_USER || code == WRONG_PASSWORD || code == REQUIRED_PASSWORD ||
           code == AUTHENTICATION_FAILED;
}

// The status is 500 for most mistakes too, so the server's own code decides, where it gives one.
static bool judge(const Node *node, HttpExchange *exchange, Error *error) {
    (void)node;
    if (http_expect_success(exchange, error))
        return true;
    Text reply = buffer_text(&exchange->reply), digits;
    int64_t code;
    if (text_consume(&reply, TEXT("Code: ")) && text_split(&reply, '.', &digits) &&
        number_parse_integer(digits, &code)) {
        error->kind = is_transient_code(code) ? ERROR_TRANSIENT : ERROR_INVALID;
        error->is_external &= !is_login_code(code);
    }
    return false;
}

// Given room for the worst case, this fails only for lack of memory.
static bool pack_lz4(Text bytes, Buffer *packed) {
    buffer_clear(packed);
    size_t bound = LZ4F_compressFrameBound(bytes.size, NULL);
    char *room = buffer_reserve(packed, bound);
    if (!room)
        return false;
    size_t size = LZ4F_compressFrame(room, bound, bytes.data, bytes.size, NULL);
    packed->size = LZ4F_isError(size) ? 0 : size;
    return packed->size > 0;
}

// Leaves the request in `server->compressed`.
static bool compress_body(ClickHouse *server, Text body, Error *error) {
    if (body.size > INT32_MAX)
        return error_set(error, "a batch of more than 2 GiB is too large: lower batch_size");
    if (server->encoding == CLICKHOUSE_ZSTD)
        return output_compress(COMPRESSION_ZSTD, &body, &server->compressed, error);
    bool ok = server->encoding == CLICKHOUSE_LZ4
                  ? pack_lz4(body, &server->compressed)
                  : output_gzip(body, (int)server->gzip_level, &server->compressed);
    return ok || error_set_memory(error);
}

static bool post(ClickHouse *server, Text body, Error *error) {
    bool is_compressed = server->encoding != CLICKHOUSE_PLAIN;
    if (is_compressed && !compress_body(server, body, error))
        return false;
    server->exchange.body = is_compressed ? buffer_text(&server->compressed) : body;
    return node_client_send(&server->client, &server->exchange, 1, error);
}

bool clickhouse_run(ClickHouse *server, const Buffer *statement, Error *error) {
    return buffer_check(statement, error) && post(server, buffer_text(statement), error);
}

bool clickhouse_has_setting(ClickHouse *server, const char *name, bool *has_setting, Error *error) {
    Buffer sql = {0};
    buffer_append_string(&sql, "SELECT name FROM system.settings WHERE name = ");
    clickhouse_append_string(&sql, text_of(name));
    buffer_append_string(&sql, " FORMAT TabSeparated");
    bool ok = clickhouse_run(server, &sql, error);
    buffer_free(&sql);
    *has_setting = ok && text_is(text_trim(clickhouse_reply(server)), name);
    return ok;
}

bool clickhouse_connect(ClickHouse *server, Node *node, const char *secret_name, Error *error) {
    static const char *const encodings[] = {
        [CLICKHOUSE_GZIP] = "gzip", [CLICKHOUSE_ZSTD] = "zstd", [CLICKHOUSE_LZ4] = "lz4"};
    Login login;
    if (!read_login(secret_name, node->arena, &login, error))
        return false;
    server->database = login.database && *login.database ? login.database : NULL;
    size_t count = 0;
    if (login.user || login.password)
        server->headers[count++] = http_basic_authorization(login.user ? login.user : "default",
                                                            login.password, node->arena);
    if (server->encoding != CLICKHOUSE_PLAIN)
        server->headers[count++] =
            (HttpHeader){TEXT("Content-Encoding"), text_of(encodings[server->encoding])};
    if (node->arena->failed)
        return error_set_memory(error);
    server->exchange = (HttpExchange){login.url, .headers = server->headers, .header_count = count};
    server->client = (NodeClient){node, .judge = judge};

    if (!node_client_open(&server->client, (HttpOptions){.retries = OPENING_RETRIES}, error) ||
        !post(server, TEXT("SELECT 1"), error))
        return false;
    node_client_close(&server->client);
    return node_client_open(&server->client, (HttpOptions){.timeout_ms = TIMEOUT_MS}, error);
}

void clickhouse_disconnect(ClickHouse *server) {
    node_client_close(&server->client);
    buffer_free(&server->exchange.reply);
    buffer_free(&server->compressed);
}
