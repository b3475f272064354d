// The URLs at which a chain is served, and what all their clients in a run share: which URL is in
// use, how many requests may be in flight, and how fast calls may go. Any thread may call these.
//
// The first URL that works is used. One that fails or lags is set aside for a while.
#pragma once

#include "ext/net/http.h"

enum { PROVIDER_MAX_URLS = 16, PROVIDER_MAX_BATCH_SIZE = 50, PROVIDER_MAX_IN_FLIGHT = 32 };

typedef struct Provider Provider;

typedef struct {
    const char *urls[PROVIDER_MAX_URLS];
    size_t url_count;
    HttpHeader header; // a secret, if it has a name
} ProviderOptions;

// The environment variable that holds a chain's URLs, or NULL when memory has run out.
const char *provider_variable(Text chain, Arena *arena);

// Adds a URL, or several with white space between them.
bool provider_add_urls(ProviderOptions *options, const char *urls, Arena *arena, Error *error);

// What `options` points to must outlive the provider.
Provider *provider_open(const ProviderOptions *options, Error *error);
Provider *provider_retain(Provider *provider);
void provider_close(Provider *provider); // takes NULL too

const ProviderOptions *provider_options(const Provider *provider);

// The secret header goes only to the host of the first URL, since it is that host's key.
bool provider_sends_header(const Provider *provider, size_t url);

// ---- Choosing a URL

size_t provider_choose(Provider *provider);

// Whether another URL is left that has not been set aside.
bool provider_set_aside(Provider *provider, size_t url);
void provider_reinstate(Provider *provider, size_t url);

// Holds the id that a URL gives against those of the others. 0 stands for one that does not say.
bool provider_identify(Provider *provider, size_t url, int64_t chain_id, Error *error);
bool provider_is_identified(Provider *provider, size_t url);
int64_t provider_chain_id(Provider *provider); // 0 if it is unknown

// ---- Pacing

// Lowers the most calls in a second, unless `rate` is 0.
void provider_limit_rate(Provider *provider, int64_t rate);

// How many calls one request may have.
size_t provider_batch_size(Provider *provider, size_t url);

// The same for calls that are tied together. Under a rate, those may take a whole second's share.
size_t provider_tied_size(Provider *provider, size_t url);
void provider_limit_batch_size(Provider *provider, size_t url, size_t size);

// Takes up to `wanted` places among the requests in flight. 0 if none came free within a moment.
size_t provider_acquire(Provider *provider, size_t wanted);

// Books `calls`, and says for how many milliseconds they must wait.
int64_t provider_book(Provider *provider, size_t calls);

// Gives the places back. More requests may be in flight after a success, and half as many once the
// node `is_overloaded`; then nobody sends any for `wait_ms`.
void provider_release(Provider *provider, size_t url, size_t places, bool is_overloaded,
                      int64_t wait_ms);

// Many clients meet the same fault, and one warning now and then will do for all.
bool provider_may_warn(Provider *provider);
