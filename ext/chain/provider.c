#include "ext/chain/provider.h"

#include "ext/base/clock.h"

#include <assert.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

enum {
    FIRST_IN_FLIGHT = 4,
    SET_ASIDE_MS = 30000,
    MOMENT_MS = 50,
    OVERLOAD_MS = 200,        // refusals that come closer together have one cause
    CAUTIOUS_ROUNDS = 8,      // of successes, for one more request in flight after an overload
    REGROWTH_REQUESTS = 1024, // without an overload, after which a larger batch is tried again
    BATCHES_PER_SECOND = 10,  // at least, under a rate limit, so that no batch is a burst
    WARNING_INTERVAL_MS = 1000,
};

typedef struct {
    int64_t aside_until, quiet_until;
    bool is_identified;
    size_t batch_size, calm_requests;
} Endpoint;

struct Provider {
    ProviderOptions options;

    pthread_mutex_t lock; // for the rest
    pthread_cond_t released;
    size_t references;
    Endpoint endpoints[PROVIDER_MAX_URLS];
    int64_t chain_id;
    size_t in_flight, window, successes;
    int64_t overloaded_at; // or 0
    int64_t rate;
    double booked_until;
    int64_t warned_at;
};

const char *provider_variable(Text chain, Arena *arena) {
    char *name = (char *)arena_format(arena, "TURBO_RPC_%.*s", TEXT_ARGS(chain)).data;
    for (char *c = name; c && *c; c++)
        *c = (char)(!ascii_is_word(*c) ? '_' : *c >= 'a' ? *c - ('a' - 'A') : *c);
    return name;
}

bool provider_add_urls(ProviderOptions *options, const char *urls, Arena *arena, Error *error) {
    static const char spaces[] = " \t\r\n";
    for (size_t size; *(urls += strspn(urls, spaces)); urls += size) {
        size = strcspn(urls, spaces);
        if (options->url_count == PROVIDER_MAX_URLS)
            return error_set(error, "a chain may have at most %d URLs", PROVIDER_MAX_URLS);
        const char *url = arena_copy(arena, (Text){urls, size}).data;
        if (!url)
            return error_set_memory(error);
        options->urls[options->url_count++] = url;
    }
    return true;
}

Provider *provider_open(const ProviderOptions *options, Error *error) {
    assert(options->url_count > 0 && options->url_count <= PROVIDER_MAX_URLS);
    Provider *provider = malloc(sizeof *provider);
    if (!provider) {
        error_format_memory(error);
        return NULL;
    }
    *provider = (Provider){*options, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                           .references = 1, .window = FIRST_IN_FLIGHT};
    for (size_t i = 0; i < options->url_count; i++)
        provider->endpoints[i].batch_size = PROVIDER_MAX_BATCH_SIZE;
    return provider;
}

Provider *provider_retain(Provider *provider) {
    pthread_mutex_lock(&provider->lock);
    provider->references++;
    pthread_mutex_unlock(&provider->lock);
    return provider;
}

void provider_close(Provider *provider) {
    if (!provider)
        return;
    pthread_mutex_lock(&provider->lock);
    size_t references = --provider->references;
    pthread_mutex_unlock(&provider->lock);
    if (references == 0)
        free(provider);
}

const ProviderOptions *provider_options(const Provider *provider) {
    return &provider->options;
}

bool provider_sends_header(const Provider *provider, size_t url) {
    const ProviderOptions *options = &provider->options;
    return options->header.name.size > 0 && strcmp(http_origin(options->urls[url]).string,
                                                   http_origin(options->urls[0]).string) == 0;
}

// ---- Choosing a URL

// If all are set aside, it is the turn of the one that has been so for longest.
static size_t choose(const Provider *provider, int64_t now) {
    size_t best = 0;
    for (size_t i = 1; i < provider->options.url_count; i++) {
        int64_t until = provider->endpoints[best].aside_until;
        if (until > now && provider->endpoints[i].aside_until < until)
            best = i;
    }
    return best;
}

size_t provider_choose(Provider *provider) {
    pthread_mutex_lock(&provider->lock);
    size_t url = choose(provider, clock_milliseconds());
    pthread_mutex_unlock(&provider->lock);
    return url;
}

bool provider_set_aside(Provider *provider, size_t url) {
    int64_t now = clock_milliseconds(), until = now + SET_ASIDE_MS;
    pthread_mutex_lock(&provider->lock);
    // It goes behind all others, even those that failed in the same millisecond.
    for (size_t i = 0; i < provider->options.url_count; i++)
        if (i != url && provider->endpoints[i].aside_until >= until)
            until = provider->endpoints[i].aside_until + 1;
    provider->endpoints[url].aside_until = until;
    bool has_other = provider->endpoints[choose(provider, now)].aside_until <= now;
    pthread_mutex_unlock(&provider->lock);
    return has_other;
}

void provider_reinstate(Provider *provider, size_t url) {
    pthread_mutex_lock(&provider->lock);
    provider->endpoints[url].aside_until = 0;
    pthread_mutex_unlock(&provider->lock);
}

bool provider_identify(Provider *provider, size_t url, int64_t chain_id, Error *error) {
    pthread_mutex_lock(&provider->lock);
    if (provider->chain_id == 0)
        provider->chain_id = chain_id;
    int64_t known = provider->chain_id;
    bool agrees = chain_id == 0 || chain_id == known;
    provider->endpoints[url].is_identified = agrees;
    pthread_mutex_unlock(&provider->lock);
    if (agrees)
        return true;
    error_format(error,
                 "%s serves the chain with the id %" PRId64 ", but another URL serves %" PRId64,
                 http_origin(provider->options.urls[url]).string, chain_id, known);
    return error_hint(error, "all the URLs given for a chain must serve that chain");
}

bool provider_is_identified(Provider *provider, size_t url) {
    pthread_mutex_lock(&provider->lock);
    bool is_identified = provider->endpoints[url].is_identified;
    pthread_mutex_unlock(&provider->lock);
    return is_identified;
}

int64_t provider_chain_id(Provider *provider) {
    pthread_mutex_lock(&provider->lock);
    int64_t chain_id = provider->chain_id;
    pthread_mutex_unlock(&provider->lock);
    return chain_id;
}

// ---- Pacing

void provider_limit_rate(Provider *provider, int64_t rate) {
    pthread_mutex_lock(&provider->lock);
    if (rate > 0 && (provider->rate == 0 || rate < provider->rate))
        provider->rate = rate;
    pthread_mutex_unlock(&provider->lock);
}

size_t provider_batch_size(Provider *provider, size_t url) {
    pthread_mutex_lock(&provider->lock);
    size_t size = provider->endpoints[url].batch_size, rate = (size_t)provider->rate;
    pthread_mutex_unlock(&provider->lock);
    size_t even = rate / BATCHES_PER_SECOND > 2 ? rate / BATCHES_PER_SECOND : 2;
    return rate > 0 && even < size ? even : size;
}

size_t provider_tied_size(Provider *provider, size_t url) {
    pthread_mutex_lock(&provider->lock);
    size_t size = provider->endpoints[url].batch_size, rate = (size_t)provider->rate;
    pthread_mutex_unlock(&provider->lock);
    size_t most = rate > 2 ? rate : 2;
    return rate > 0 && most < size ? most : size;
}

void provider_limit_batch_size(Provider *provider, size_t url, size_t size) {
    Endpoint *endpoint = &provider->endpoints[url];
    pthread_mutex_lock(&provider->lock);
    endpoint->batch_size = size < endpoint->batch_size ? size : endpoint->batch_size;
    endpoint->calm_requests = 0;
    pthread_mutex_unlock(&provider->lock);
}

size_t provider_acquire(Provider *provider, size_t wanted) {
    int64_t deadline = clock_milliseconds() + MOMENT_MS;
    struct timespec time = {deadline / 1000, deadline % 1000 * 1000000};
    pthread_mutex_lock(&provider->lock);
    while (provider->in_flight >= provider->window &&
           pthread_cond_clockwait(&provider->released, &provider->lock, CLOCK_MONOTONIC, &time) ==
               0) {
    }
    size_t room =
        provider->window > provider->in_flight ? provider->window - provider->in_flight : 0;
    size_t places = wanted < room ? wanted : room;
    provider->in_flight += places;
    pthread_mutex_unlock(&provider->lock);
    return places;
}

int64_t provider_book(Provider *provider, size_t calls) {
    int64_t now = clock_milliseconds();
    pthread_mutex_lock(&provider->lock);
    double start = (double)provider->endpoints[choose(provider, now)].quiet_until;
    start = start > (double)now ? start : (double)now;
    if (provider->rate > 0) {
        start = provider->booked_until > start ? provider->booked_until : start;
        provider->booked_until = start + 1000.0 * (double)calls / (double)provider->rate;
    }
    pthread_mutex_unlock(&provider->lock);
    return (int64_t)start - now;
}

// As TCP does: quickly until the first overload, and slowly after it.
static void widen(Provider *provider, Endpoint *endpoint, size_t successes) {
    size_t price = provider->overloaded_at ? CAUTIOUS_ROUNDS * provider->window : 1;
    provider->successes += successes;
    provider->window += provider->successes / price;
    provider->successes %= price;
    if (provider->window > PROVIDER_MAX_IN_FLIGHT)
        provider->window = PROVIDER_MAX_IN_FLIGHT;

    // What looked like a cap on batches may have been a bad moment.
    endpoint->calm_requests += successes;
    if (endpoint->calm_requests < REGROWTH_REQUESTS)
        return;
    endpoint->calm_requests = 0;
    endpoint->batch_size *= 2;
    if (endpoint->batch_size > PROVIDER_MAX_BATCH_SIZE)
        endpoint->batch_size = PROVIDER_MAX_BATCH_SIZE;
}

static void narrow(Provider *provider, Endpoint *endpoint, size_t in_flight, int64_t wait_ms) {
    int64_t now = clock_milliseconds();
    if (now + wait_ms > endpoint->quiet_until)
        endpoint->quiet_until = now + wait_ms;
    endpoint->calm_requests = provider->successes = 0;
    if (now - provider->overloaded_at < OVERLOAD_MS)
        return;
    provider->overloaded_at = now;
    provider->window = ((in_flight < provider->window ? in_flight : provider->window) + 1) / 2;
}

void provider_release(Provider *provider, size_t url, size_t places, bool is_overloaded,
                      int64_t wait_ms) {
    pthread_mutex_lock(&provider->lock);
    if (is_overloaded)
        narrow(provider, &provider->endpoints[url], provider->in_flight, wait_ms);
    else
        widen(provider, &provider->endpoints[url], places);
    provider->in_flight -= places;
    pthread_mutex_unlock(&provider->lock);
    pthread_cond_broadcast(&provider->released);
}

bool provider_may_warn(Provider *provider) {
    int64_t now = clock_milliseconds();
    pthread_mutex_lock(&provider->lock);
    bool is_due = now - provider->warned_at >= WARNING_INTERVAL_MS;
    provider->warned_at = is_due ? now : provider->warned_at;
    pthread_mutex_unlock(&provider->lock);
    return is_due;
}
