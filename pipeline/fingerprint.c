#include "pipeline/fingerprint.h"

#include "ext/types/type_name.h"

#include <xxhash.h>

static const char *const tuning_keys[] = {
    "batch_size",        "batch_flush_interval",
    "description",       "headers",
    "max_batch_size",    "min_batch_interval",
    "on_error",          "parallelism",
    "secret_name",       "telemetry",
    "max_block_range",   "poll_interval",
    "confirmations",     "reorg_depth",
    "properties",        "timeout_ms",
    "message_max_bytes", "compression_level",
    "skip_on_error",     "timeout",
    "memory_limit",
};

static bool is_tuning(Text key) {
    for (size_t i = 0; i < COUNT_OF(tuning_keys); i++)
        if (text_is(key, tuning_keys[i]))
            return true;
    return false;
}

static uint64_t mix(uint64_t hash, Text text) {
    return XXH3_64bits_withSeed(text.data, text.size, hash);
}

static uint64_t hash_value(const Config *config, uint64_t hash) {
    hash = mix(mix(hash, config->key), text_trim(config->text));
    for (size_t i = 0; i < config->count; i++)
        hash = hash_value(&config->items[i], hash);
    return hash;
}

uint64_t fingerprint_of(const Node *node) {
    // A sum, so that the order of the keys does not matter.
    uint64_t hash = node->index;
    for (size_t i = 0; i < node->config->count; i++)
        if (!is_tuning(node->config->items[i].key))
            hash += hash_value(&node->config->items[i], 0);
    for (size_t i = 0; i < node->schema.count; i++) {
        const Field *field = &node->schema.fields[i];
        TypeName type = type_name(field->type);
        hash = mix(mix(hash, field->name), text_of(type.string));
    }
    return hash;
}
