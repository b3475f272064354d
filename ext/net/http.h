// An HTTP(S) client over libcurl. It keeps connections open, runs several requests at once, and
// tries again when a failure may pass. One thread uses a client at a time.
//
//     HttpClient *client = http_open(&(HttpOptions){.retries = 5}, error);
//     HttpExchange post = {.url = url, .headers = headers, .header_count = 1, .body = json};
//     if (client && http_send(client, &post, 1, error))
//         … buffer_text(&post.reply) …
//     buffer_free(&post.reply);
//     http_close(client);
//
// Keys hide in paths, queries and headers, so an error names a URL by its origin alone.
#pragma once

#include "ext/base/buffer.h"

enum {
    HTTP_DEFAULT_TIMEOUT_MS = 30000,
    HTTP_DEFAULT_REPLY_SIZE = 64 << 20,
    HTTP_DEFAULT_IN_FLIGHT = 8,
};

typedef struct {
    Text name;
    Text value;
} HttpHeader;

typedef struct HttpExchange HttpExchange;

struct HttpExchange {
    const char *url;
    const HttpHeader *headers;
    size_t header_count;
    Text body;       // POSTed; if its `data` is NULL, the request is a GET
    long timeout_ms; // these two if they are not to be the client's
    size_t max_reply_size;
    const char *method; // if it is not the one that `body` implies

    // Optional. Sets `headers` before each attempt, for a signature that would grow stale.
    bool (*renew)(HttpExchange *exchange, Error *error);
    void *signer; // for that

    // Optional. It gets the reply's headers, for http_reply_header. The reply is then kept as it
    // came, whatever its Content-Encoding.
    Buffer *reply_headers;

    // Of the last attempt.
    long status;                    // 0 if no whole reply came
    bool is_too_slow, is_too_large; // the reply went beyond what the options allow
    Buffer reply;                   // emptied before each attempt; the caller frees it
    int64_t retry_after_ms; // the least wait before another: from Retry-After, or set by a judge
};

// A zero asks for the default.
typedef struct {
    long timeout_ms; // for one attempt
    size_t max_reply_size;
    size_t max_in_flight;
    int retries;           // after the first attempt
    bool is_timeout_final; // an attempt that times out is not repeated
    bool follows_redirects;

    void *context; // for the callbacks, which are optional

    // Whether a reply is acceptable; one refused with ERROR_TRANSIENT is retried. The default is
    // http_expect_success.
    bool (*judge)(void *context, HttpExchange *exchange, Error *error);

    // Asked several times a second. Once it is true, http_send fails with ERROR_TRANSIENT.
    bool (*is_cancelled)(void *context);

    // Told of each failure that is about to be retried.
    void (*on_retry)(void *context, const Error *error, int64_t delay_ms);
} HttpOptions;

typedef struct HttpClient HttpClient;

HttpClient *http_open(const HttpOptions *options, Error *error);
void http_close(HttpClient *client); // takes NULL too

// Starts the exchanges in order and waits for them all. The first to fail for good, or to run out
// of retries, abandons the rest.
bool http_send(HttpClient *client, HttpExchange *exchanges, size_t count, Error *error);

// Accepts 2xx. The error quotes the start of the reply, and is transient for 408, 425, 429 and 5xx.
bool http_expect_success(const HttpExchange *exchange, Error *error);

// Empty if the reply has no such header.
Text http_reply_header(const HttpExchange *exchange, const char *name);

// What http_send would refuse, for checking a configuration early. Neither error shows a secret.
bool http_check_url(const char *url, Error *error);
bool http_check_header(HttpHeader header, Error *error);

// The header for HTTP's Basic scheme. `password` may be NULL. Check `arena` for failure.
HttpHeader http_basic_authorization(const char *user, const char *password, Arena *arena);

// "https://host:port".
typedef struct {
    char string[320];
} HttpOrigin;

HttpOrigin http_origin(const char *url);

// Overwrites with asterisks whatever in `message` repeats a header's value or a key in the URL.
void http_redact(const HttpExchange *exchange, char *message);
