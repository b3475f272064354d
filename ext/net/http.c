#include "ext/net/http.h"

#include "ext/base/clock.h"
#include "ext/base/utf8.h"
#include "ext/codec/base64.h"
#include "ext/net/backoff.h"

#include <curl/curl.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    POLL_MS = 100,
    MAX_REDIRECTS = 5,
    EXCERPT_SIZE = 400,
    MIN_KEY_SIZE = 8,
    MIN_SECRET_SIZE = 4
};

// A place for one exchange, from its first attempt to its last.
typedef struct {
    CURL *easy;
    HttpExchange *exchange; // NULL while the slot is free
    struct curl_slist *headers;
    size_t max_reply_size;
    int failures;
    bool is_running; // else waiting until `due_ms`
    int64_t due_ms;
} Slot;

struct HttpClient {
    HttpOptions options;
    CURLM *multi;
    Slot slots[];
};

// ---- URLs, headers and the secrets in them

// NULL unless it is a well-formed http or https URL.
static CURLU *parse_url(const char *url) {
    Text scheme = {url, strcspn(url, ":")};
    bool is_http = text_is_any_case(scheme, "http") || text_is_any_case(scheme, "https");
    CURLU *parsed = is_http ? curl_url() : NULL;
    if (parsed && curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK)
        return parsed;
    curl_url_cleanup(parsed);
    return NULL;
}

bool http_check_url(const char *url, Error *error) {
    CURLU *parsed = parse_url(url);
    bool is_valid = parsed;
    curl_url_cleanup(parsed);
    return is_valid || error_set(error, "the URL is not of the form http(s)://HOST/PATH");
}

HttpOrigin http_origin(const char *url) {
    HttpOrigin origin = {"an invalid URL"};
    CURLU *parsed = parse_url(url);
    char *scheme = NULL, *host = NULL, *port = NULL;
    if (parsed && !curl_url_get(parsed, CURLUPART_SCHEME, &scheme, 0) &&
        !curl_url_get(parsed, CURLUPART_HOST, &host, 0)) {
        curl_url_get(parsed, CURLUPART_PORT, &port, 0);
        snprintf(origin.string, sizeof origin.string, "%s://%s%s%s", scheme, host, port ? ":" : "",
                 port ? port : "");
    }
    curl_free(scheme);
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(parsed);
    return origin;
}

HttpHeader http_basic_authorization(const char *user, const char *password, Arena *arena) {
    Buffer value = {0};
    buffer_append_string(&value, "Basic ");
    base64_append(&value, arena_format(arena, "%s:%s", user, password ? password : ""));
    return (HttpHeader){TEXT("Authorization"), buffer_move(&value, arena)};
}

bool http_check_header(HttpHeader header, Error *error) {
    if (!header.name.size)
        return error_set(error, "a header has no name");
    for (size_t i = 0; i < header.name.size; i++) {
        char c = header.name.data[i];
        if (!ascii_is_word(c) && !(c && strchr("!#$%&'*+-.^`|~", c)))
            return error_set(error, "'%.*s…' is not a header name",
                             TEXT_BRIEF(text_take(header.name, i + 1)));
    }
    for (size_t i = 0; i < header.value.size; i++)
        if ((unsigned char)header.value.data[i] < ' ' && header.value.data[i] != '\t')
            return error_set(error, "the value of header %.*s holds a control character",
                             TEXT_BRIEF(header.name));
    return true;
}

static void mask(char *message, Text secret, size_t min_size) {
    if (secret.size < min_size)
        return;
    const char *end = message + strlen(message);
    while ((message = memmem(message, (size_t)(end - message), secret.data, secret.size))) {
        memset(message, '*', secret.size);
        message += secret.size;
    }
}

// A server may repeat a piece of a URL as it came, or decoded.
static void mask_pieces(char *message, const char *string, size_t min_size) {
    static const char separators[] = "/&=";
    while (*(string += strspn(string, separators))) {
        Text piece = {string, strcspn(string, separators)};
        mask(message, piece, min_size);
        int size = 0;
        char *decoded = curl_easy_unescape(NULL, piece.data, (int)piece.size, &size);
        mask(message, (Text){decoded, decoded ? (size_t)size : 0}, min_size);
        curl_free(decoded);
        string += piece.size;
    }
}

// libcurl sends a URL's user and password in a header of its own making.
static void mask_login(char *message, CURLU *url) {
    char *user = NULL, *password = NULL;
    if (curl_url_get(url, CURLUPART_USER, &user, CURLU_URLDECODE) != CURLUE_OK)
        return;
    curl_url_get(url, CURLUPART_PASSWORD, &password, CURLU_URLDECODE);
    Buffer login = {0}, token = {0};
    buffer_format(&login, "%s:%s", user, password ? password : "");
    base64_append(&token, buffer_text(&login));
    mask(message, buffer_text(&token), MIN_SECRET_SIZE);
    buffer_free(&login);
    buffer_free(&token);
    curl_free(user);
    curl_free(password);
}

void http_redact(const HttpExchange *exchange, char *message) {
    static const struct {
        CURLUPart part;
        size_t min_size;
    } hiding_places[] = {{CURLUPART_PASSWORD, MIN_SECRET_SIZE},
                         {CURLUPART_USER, MIN_KEY_SIZE},
                         {CURLUPART_PATH, MIN_KEY_SIZE},
                         {CURLUPART_QUERY, MIN_KEY_SIZE}};
    CURLU *parsed = parse_url(exchange->url);
    for (size_t i = 0; parsed && i < COUNT_OF(hiding_places); i++) {
        char *part = NULL;
        if (curl_url_get(parsed, hiding_places[i].part, &part, 0) == CURLUE_OK)
            mask_pieces(message, part, hiding_places[i].min_size);
        curl_free(part);
    }
    if (parsed)
        mask_login(message, parsed);
    curl_url_cleanup(parsed);
    for (size_t i = 0; i < exchange->header_count; i++) {
        HttpHeader header = exchange->headers[i];
        if (text_is_any_case(header.name, "Content-Type"))
            continue;
        for (Text word; text_split(&header.value, ' ', &word);)
            mask(message, word, MIN_SECRET_SIZE);
    }
}

bool http_expect_success(const HttpExchange *exchange, Error *error) {
    long status = exchange->status;
    if (status >= 200 && status < 300)
        return true;
    // Redacted before it is cut, so that the cut cannot leave half a secret.
    char excerpt[8 * EXCERPT_SIZE];
    Text start = text_take(text_trim(buffer_text(&exchange->reply)), sizeof excerpt - 1);
    snprintf(excerpt, sizeof excerpt, "%.*s", TEXT_ARGS(start));
    http_redact(exchange, excerpt);
    excerpt[utf8_valid_size(text_take(text_of(excerpt), EXCERPT_SIZE))] = '\0';
    for (char *c = excerpt; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = ' ';
    error_format(error, "HTTP %ld%s%s", status, excerpt[0] ? ": " : "", excerpt);
    if (status == 408 || status == 425 || status == 429 || status >= 500)
        error->kind = ERROR_TRANSIENT;
    // A proxy answers 404 or 403 while what is behind it is being deployed, or a quota is spent.
    error->is_external = status != 400 && status != 401;
    return false;
}

Text http_reply_header(const HttpExchange *exchange, const char *name) {
    Text rest = buffer_text(exchange->reply_headers);
    for (Text line, found; text_split(&rest, '\n', &line);)
        if (text_split(&line, ':', &found) && text_is_any_case(found, name))
            return text_trim(line);
    return (Text){0};
}

// ---- One exchange

static size_t receive_header(char *bytes, size_t one, size_t size, void *headers) {
    buffer_append(headers, (Text){bytes, size});
    return ((Buffer *)headers)->failed ? 0 : one * size;
}

static size_t receive(char *bytes, size_t one, size_t size, void *context) {
    Slot *slot = context;
    Buffer *reply = &slot->exchange->reply;
    if (size > slot->max_reply_size - reply->size)
        return 0;
    buffer_append(reply, (Text){bytes, size});
    return reply->failed ? 0 : one * size;
}

static bool add_header(Slot *slot, const char *line, Error *error) {
    struct curl_slist *headers = line ? curl_slist_append(slot->headers, line) : NULL;
    if (!headers)
        return error_set_memory(error);
    slot->headers = headers;
    return true;
}

static bool set_headers(Slot *slot, Error *error) {
    if (slot->exchange->renew && !slot->exchange->renew(slot->exchange, error))
        return false;
    curl_slist_free_all(slot->headers);
    slot->headers = NULL;
    Buffer line = {0};
    bool ok = add_header(slot, "Expect:", error); // or a large body would wait for a 100 Continue
    for (size_t i = 0; ok && i < slot->exchange->header_count; i++) {
        HttpHeader header = slot->exchange->headers[i];
        buffer_clear(&line);
        buffer_format(&line, "%.*s%s%.*s", TEXT_ARGS(header.name), header.value.size ? ": " : ";",
                      TEXT_ARGS(header.value));
        ok = http_check_header(header, error) && add_header(slot, buffer_string(&line), error);
    }
    buffer_free(&line);
    curl_easy_setopt(slot->easy, CURLOPT_HTTPHEADER, slot->headers);
    return ok;
}

static bool occupy(const HttpOptions *options, Slot *slot, HttpExchange *exchange, Error *error) {
    CURL *easy = slot->easy ? slot->easy : curl_easy_init();
    *slot = (Slot){.easy = easy,
                   .exchange = exchange,
                   .max_reply_size = exchange->max_reply_size ? exchange->max_reply_size
                                                              : options->max_reply_size};
    if (!easy)
        return error_set_memory(error);
    if (!http_check_url(exchange->url, error))
        return false;
    curl_easy_reset(easy);
    curl_easy_setopt(easy, CURLOPT_URL, exchange->url);
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_FOLLOWLOCATION, (long)options->follows_redirects);
    curl_easy_setopt(easy, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS,
                     exchange->timeout_ms ? exchange->timeout_ms : options->timeout_ms);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "turbo");
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, exchange->method);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, (long)(exchange->renew != NULL));
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, slot);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, slot);
    if (exchange->reply_headers) {
        curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, receive_header);
        curl_easy_setopt(easy, CURLOPT_HEADERDATA, exchange->reply_headers);
    } else {
        curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "");
    }
    if (exchange->body.data) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)exchange->body.size);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, exchange->body.data);
    }
    return true;
}

static bool start_attempt(HttpClient *client, Slot *slot, Error *error) {
    slot->exchange->status = 0;
    slot->exchange->is_too_slow = slot->exchange->is_too_large = false;
    slot->exchange->retry_after_ms = 0;
    buffer_clear(&slot->exchange->reply);
    if (slot->exchange->reply_headers)
        buffer_clear(slot->exchange->reply_headers);
    if (!set_headers(slot, error))
        return false;
    slot->is_running = curl_multi_add_handle(client->multi, slot->easy) == CURLM_OK;
    return slot->is_running || error_set_memory(error);
}

static void stop_attempt(HttpClient *client, Slot *slot) {
    if (slot->is_running)
        curl_multi_remove_handle(client->multi, slot->easy);
    slot->is_running = false;
}

static void vacate(HttpClient *client, Slot *slot) {
    stop_attempt(client, slot);
    curl_slist_free_all(slot->headers);
    *slot = (Slot){.easy = slot->easy};
}

static bool judge_attempt(const HttpOptions *options, Slot *slot, CURLcode code, Error *error) {
    HttpExchange *exchange = slot->exchange;
    exchange->is_too_slow = code == CURLE_OPERATION_TIMEDOUT;
    exchange->is_too_large = code == CURLE_WRITE_ERROR;
    if (exchange->reply.failed || code == CURLE_OUT_OF_MEMORY)
        return error_set_memory(error);
    if (code == CURLE_WRITE_ERROR)
        return error_set(error, "the reply is over %g MiB",
                         (double)slot->max_reply_size / (1 << 20));
    if (code != CURLE_OK) {
        error_format(error, "%s", curl_easy_strerror(code));
        bool is_permanent = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_URL_MALFORMAT ||
                            code == CURLE_UNSUPPORTED_PROTOCOL ||
                            code == CURLE_TOO_MANY_REDIRECTS ||
                            (exchange->is_too_slow && options->is_timeout_final);
        error->kind = is_permanent ? ERROR_INVALID : ERROR_TRANSIENT;
        error->is_external = code != CURLE_URL_MALFORMAT && code != CURLE_UNSUPPORTED_PROTOCOL;
        return false;
    }
    curl_off_t seconds = 0;
    curl_easy_getinfo(slot->easy, CURLINFO_RESPONSE_CODE, &exchange->status);
    curl_easy_getinfo(slot->easy, CURLINFO_RETRY_AFTER, &seconds);
    exchange->retry_after_ms = seconds < 0 ? 0 : 1000 * (seconds < INT32_MAX ? seconds : INT32_MAX);
    return options->judge ? options->judge(options->context, exchange, error)
                          : http_expect_success(exchange, error);
}

// Frees the slot, or books another attempt, or fails.
static bool finish_attempt(HttpClient *client, Slot *slot, CURLcode code, Error *error) {
    const HttpOptions *options = &client->options;
    stop_attempt(client, slot);
    if (judge_attempt(options, slot, code, error)) {
        vacate(client, slot);
        return true;
    }
    HttpOrigin origin = http_origin(slot->exchange->url);
    bool is_last = error->kind != ERROR_TRANSIENT || slot->failures >= options->retries;
    slot->failures++;
    if (is_last && slot->failures > 1)
        return error_prefix(error, "%s, after %d attempts", origin.string, slot->failures);
    error_format_prefix(error, "%s", origin.string);
    if (is_last)
        return false;
    int64_t delay = backoff_milliseconds(slot->failures, slot->exchange->retry_after_ms);
    slot->due_ms = clock_milliseconds() + delay;
    if (options->on_retry)
        options->on_retry(options->context, error, delay);
    return true;
}

// ---- Many at once

// Moves the transfers on, and waits a little if that finishes none.
static bool advance(HttpClient *client, Error *error) {
    int count;
    CURLMcode code = curl_multi_perform(client->multi, &count);
    bool has_news = false;
    for (CURLMsg *message; (message = curl_multi_info_read(client->multi, &count));) {
        char *slot;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &slot);
        if (!finish_attempt(client, (Slot *)(void *)slot, message->data.result, error))
            return false;
        has_news = true;
    }
    if (code == CURLM_OK && !has_news)
        code = curl_multi_poll(client->multi, NULL, 0, POLL_MS, NULL);
    return code == CURLM_OK || error_set(error, "libcurl: %s", curl_multi_strerror(code));
}

static bool run(HttpClient *client, HttpExchange *exchanges, size_t count, Error *error) {
    const HttpOptions *options = &client->options;
    for (size_t started = 0;;) {
        bool is_busy = false;
        for (Slot *slot = client->slots; slot < client->slots + options->max_in_flight; slot++) {
            if (!slot->exchange && started < count &&
                !occupy(options, slot, &exchanges[started++], error))
                return false;
            if (slot->exchange && !slot->is_running && slot->due_ms <= clock_milliseconds() &&
                !start_attempt(client, slot, error))
                return false;
            is_busy = is_busy || slot->exchange;
        }
        if (!is_busy)
            return true;
        if (options->is_cancelled && options->is_cancelled(options->context)) {
            error_format(error, "the request was cancelled");
            error->kind = ERROR_TRANSIENT;
            return false;
        }
        if (!advance(client, error))
            return false;
    }
}

bool http_send(HttpClient *client, HttpExchange *exchanges, size_t count, Error *error) {
    bool ok = run(client, exchanges, count, error);
    for (size_t i = 0; i < client->options.max_in_flight; i++)
        vacate(client, &client->slots[i]);
    return ok;
}

HttpClient *http_open(const HttpOptions *options, Error *error) {
    HttpOptions full = *options;
    full.timeout_ms = full.timeout_ms ? full.timeout_ms : HTTP_DEFAULT_TIMEOUT_MS;
    full.max_reply_size = full.max_reply_size ? full.max_reply_size : HTTP_DEFAULT_REPLY_SIZE;
    full.max_in_flight = full.max_in_flight ? full.max_in_flight : HTTP_DEFAULT_IN_FLIGHT;

    // Counted, and safe from any thread since libcurl 7.84.
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        error_format(error, "libcurl could not start");
        return NULL;
    }
    HttpClient *client = calloc(1, sizeof *client + full.max_in_flight * sizeof(Slot));
    if (!client || !(client->multi = curl_multi_init())) {
        free(client);
        curl_global_cleanup();
        error_format_memory(error);
        return NULL;
    }
    client->options = full;
    return client;
}

void http_close(HttpClient *client) {
    if (!client)
        return;
    for (size_t i = 0; i < client->options.max_in_flight; i++)
        curl_easy_cleanup(client->slots[i].easy);
    curl_multi_cleanup(client->multi);
    free(client);
    curl_global_cleanup();
}
