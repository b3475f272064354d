#include "pipeline/load/fingerprint.h"

#include "ext/rewrite/lex.h"
#include "ext/types/type_name.h"
#include "pipeline/load/node_types.h"

#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

static uint64_t mix(uint64_t hash, Text text) {
    return XXH3_64bits_withSeed(text.data, text.size, hash);
}

static uint64_t mix_number(uint64_t hash, uint64_t number) {
    return XXH3_64bits_withSeed(&number, sizeof number, hash);
}

static uint64_t mix_any_case(uint64_t hash, Text text) {
    for (size_t i = 0; i < text.size; i++)
        hash = mix_number(hash, (uint8_t)ascii_lower(text.data[i]));
    return hash;
}

// ---- SQL

// A query means something else once the file that it gives to fetch_abi does.
static uint64_t mix_abi(uint64_t hash, const Node *node, Text place, Arena *arena) {
    const char *path = bindings_find(&node->pipeline->settings->abis, place);
    const Config spelt = {CONFIG_SCALAR, .text = arena_copy(arena, place),
                          .file = node->pipeline->path};
    struct stat status;
    if ((!path && !(spelt.text.data && config_path(&spelt, arena, &path, &(Error){0}))) ||
        stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return hash;
    FILE *file = fopen(path, "re");
    if (!file)
        return hash;
    char piece[4096];
    for (size_t size; (size = fread(piece, 1, sizeof piece, file)) > 0;)
        hash = mix(hash, (Text){piece, size});
    (void)fclose(file);
    return hash;
}

static bool names_an_abi(const Token *token) {
    return token[0].kind == TOKEN_WORD &&
           (text_is_any_case(token[0].text, "fetch_abi") ||
            text_is_any_case(token[0].text, "_gs_fetch_abi")) &&
           text_is(token[1].text, "(") && token[2].kind == TOKEN_STRING;
}

// A word's letter case matters only after a dot, where it may be a map's key.
static uint64_t mix_sql(uint64_t hash, const Node *node, Text sql) {
    Arena arena = {0};
    const Token *tokens = lex(sql, &arena, &(Error){0});
    if (!tokens)
        hash = mix(hash, sql);
    for (const Token *token = tokens; token && token->kind != TOKEN_END; token++) {
        if (token->kind == TOKEN_SYMBOL && text_is(token->text, ";"))
            continue;
        bool folds =
            token->kind == TOKEN_WORD && (token == tokens || !text_is(token[-1].text, "."));
        hash = (folds ? mix_any_case : mix)(mix_number(hash, token->kind), token->text);
        if (names_an_abi(token))
            hash = mix_abi(hash, node, token[2].text, &arena);
    }
    arena_free(&arena);
    return hash;
}

// ---- Keys. The entries of a map are summed, so that their order does not matter.

static uint64_t hash_value(const Node *node, const Key *key, const Config *value) {
    Text text = text_trim(value->text);
    bool is_word = key->kind == KEY_BOOLEAN || key->kind == KEY_CHOICE;
    uint64_t hash =
        key->holds_sql ? mix_sql(0, node, text) : (is_word ? mix_any_case : mix)(0, text);
    for (size_t i = 0; i < value->count; i++) {
        uint64_t item = hash_value(node, key, &value->items[i]);
        hash = value->kind == CONFIG_MAP ? hash + mix(item, value->items[i].key)
                                         : mix_number(hash, item);
    }
    return hash;
}

static uint64_t hash_keys(const Node *node, const Key *keys, bool is_identity) {
    uint64_t sum = 0;
    for (const Key *key = keys; key && key->name; key++) {
        bool is_ignored = key->kind == KEY_IGNORED && !key->help;
        const Config *value = config_get(node->config, key->name);
        const Config usual = {CONFIG_SCALAR, .text = text_of(key->fallback ? key->fallback : "")};
        if (!key->is_tuning && !is_ignored && key->is_identity == is_identity &&
            (value || key->fallback)) {
            // A key at its default counts as absent, so that a later release can add keys.
            uint64_t hash = hash_value(node, key, value ? value : &usual);
            if (!key->fallback || hash != hash_value(node, key, &usual))
                sum += mix(hash, text_of(key->name));
        }
    }
    return sum;
}

static uint64_t hash_meaning(const Node *node) {
    const Node *owner = node->vertex->whole ? node->vertex->whole : node;
    const Config *filter =
        node->type == &graph_filter.node ? config_get(node->config, "filter") : NULL;
    uint64_t hash =
        filter ? mix_sql(0, node, filter->text) : hash_keys(owner, owner->vertex->keys, false);
    for (size_t i = 0; i < node->inputs.count; i++) {
        const Node *input = node->inputs.items[i];
        hash = mix(hash, text_of(input->name));
        // A filter has its source's name, and its removal must show.
        if (input->type == &graph_filter.node)
            hash = mix(hash, TEXT("filter"));
    }
    for (size_t i = 0; i < node->schema.count; i++) {
        const Field *field = &node->schema.fields[i];
        hash = mix(mix(hash, field->name), text_of(type_name(field->type).string));
    }
    for (size_t i = 0; i < node->key.count; i++)
        hash = mix_number(hash, node->key.columns[i]);
    return hash;
}

bool fingerprint_node(const Node *node, Error *error) {
    Vertex *vertex = node->vertex;
    const char *kind = node->type == &graph_filter.node ? "filter" : role_name(node->type->role);
    vertex->state_key = arena_format(node->arena, "%s %s", kind, node->name);
    vertex->identity = mix(hash_keys(node, vertex->keys, true), text_of(node->type->name));
    vertex->meaning = hash_meaning(node);
    vertex->lineage = mix_number(vertex->meaning, vertex->identity);
    for (size_t i = 0; i < node->inputs.count; i++)
        vertex->lineage = mix_number(vertex->lineage, node->inputs.items[i]->vertex->lineage);
    if (graph_holds_rows(node))
        vertex->meaning = vertex->lineage;
    return vertex->state_key.data || error_set_memory(error);
}
