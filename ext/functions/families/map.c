// Maps. One is carried as a JSON object, whose keys are the printed forms of the map's.
#include "ext/base/hash_table.h"
#include "ext/codec/json/edit.h"
#include "ext/functions/families/nested.h"
#include "ext/types/coerce.h"
#include "ext/types/type_name.h"
#include "ext/types/value_text.h"

// ---- Making one

static bool add_entry(Call *call, HashTable *seen, Value key, Text value) {
    if (value_is_null(key))
        return error_set(call->error, "a map's key cannot be NULL");
    size_t mark = call->out->size;
    value_append_text(call->out, call->result_type->key, key);
    Text name = arena_copy(call->scratch, text_drop(buffer_text(call->out), mark));
    call->out->size = mark;
    if (hash_table_find(seen, name))
        return error_set(call->error, "duplicate key '%.*s': a map's keys must be unique",
                         TEXT_BRIEF(name));
    if (!name.data || !hash_table_put(seen, name, NULL))
        return error_set_memory(call->error);
    json_append_key(call->out, name);
    buffer_append(call->out, value);
    return true;
}

static bool add_from_lists(Call *call, HashTable *seen) {
    Elements keys, values;
    if (!nested_split(call, 0, &keys) || !nested_split(call, 1, &values))
        return false;
    if (keys.count != values.count)
        return error_set(call->error, "the lists differ in length: %zu keys and %zu values",
                         keys.count, values.count);
    for (size_t i = 0; i < keys.count; i++) {
        Value key;
        if (!nested_read(call, call->result_type->key, keys.items[i], &key) ||
            !add_entry(call, seen, key, values.items[i]))
            return false;
    }
    return true;
}

static bool add_from_pairs(Call *call, HashTable *seen) {
    for (size_t i = 0; i < call->count; i += 2)
        if (!add_entry(call, seen, call->arguments[i], nested_argument_json(call, i + 1)))
            return false;
    return true;
}

enum { FROM_LISTS, FROM_PAIRS };

static bool make_map(Call *call) {
    HashTable seen = {0};
    buffer_append_byte(call->out, '{');
    bool added = call->function->variant == FROM_LISTS ? add_from_lists(call, &seen)
                                                       : add_from_pairs(call, &seen);
    hash_table_free(&seen);
    buffer_append_byte(call->out, '}');
    return added && call_return_out(call);
}

static bool resolve_pairs(Resolution *resolution) {
    const Type *common[2] = {&type_null, &type_null};
    for (size_t i = 0; i < resolution->count; i++) {
        const Type *before = common[i % 2];
        const Type *type = resolution->arguments[i].type;
        common[i % 2] = coerce_common(before, type, COERCE_TO_TEXT, resolution->arena);
        if (!common[i % 2])
            return error_set(resolution->error, "the %s have no common type: %s and %s",
                             i % 2 ? "values" : "keys", type_name(before).string,
                             type_name(type).string);
    }
    for (size_t i = 0; i < resolution->count; i++)
        resolution->arguments[i].type = common[i % 2];
    return resolution_return(resolution, type_map(resolution->arena, common[0], common[1]));
}

// map() of one pair would be taken for its other form.
static bool resolve_plain_pairs(Resolution *resolution) {
    if (resolution->count == 2 && resolution->arguments[0].type->kind == TYPE_LIST)
        return error_set(resolution->error, "a list of keys needs a list of values");
    return resolve_pairs(resolution);
}

static bool map_remove_keys(Call *call) {
    buffer_append_byte(call->out, '{');
    JsonCursor cursor = nested_open(call, 0);
    for (Text key, value; json_next_member(&cursor, &key, &value);) {
        size_t i = 1;
        while (i < call->count && !json_key_is(key, call_text(call, i)))
            i++;
        if (i == call->count)
            json_append_member(call->out, key, value);
    }
    buffer_append_byte(call->out, '}');
    return call_return_out(call);
}

static bool map_union(Call *call) {
    JsonEdits edits = {0};
    for (size_t i = 0; i < call->count; i++)
        json_edits_add_members(&edits, call_text(call, i), false, call->scratch);
    json_append_edits(call->out, edits, call->scratch);
    return call_return_out(call);
}

// ---- Reading one

// A key as an element of a list would carry it. In plain SQLite a key's type is not known, and it
// stays a string.
static bool key_json(Call *call, Text key, Text *json) {
    const Type *type = call->types[0]->key;
    bool is_bare = type_is_integer(type) || type->kind == TYPE_BOOLEAN ||
                   (type_is_json(type) && type->kind != TYPE_VARIANT);
    *json = is_bare ? json_read_string(key, call->scratch) : key;
    return json->data || error_set_memory(call->error);
}

enum { KEYS, VALUES, ENTRIES };

static bool list_members(Call *call) {
    list_begin(call);
    JsonCursor cursor = nested_open(call, 0);
    for (Text entry[2]; json_next_member(&cursor, &entry[KEYS], &entry[VALUES]);) {
        if (!key_json(call, entry[KEYS], &entry[KEYS]))
            return false;
        if (call->function->variant == ENTRIES)
            list_add_struct(call, call->result_type->element, entry);
        else
            list_add_json(call, entry[call->function->variant]);
    }
    return list_return(call);
}

static bool resolve_entries(Resolution *resolution) {
    const Type *map = resolution->arguments[0].type;
    return nested_resolve_pairs(resolution, (Field){TEXT("key"), map->key},
                                (Field){TEXT("value"), map->element});
}

static bool map_extract(Call *call) {
    const Type *type = call->types[1];
    Value key = call->arguments[1];
    if (type->kind == TYPE_VARIANT && !nested_read(call, &type_text, key.bytes, &key))
        return false;
    if (value_is_null(key))
        return call_return_null(call);
    value_append_text(call->out, type->kind == TYPE_VARIANT ? &type_text : type, key);
    Text value;
    bool found = json_find_member(call_text(call, 0), buffer_text(call->out), &value);
    call->out->size = 0;
    list_begin(call);
    list_add_json(call, found ? value : TEXT("null"));
    return list_return(call);
}

static bool cardinality(Call *call) {
    return call_return_integer(call, (int64_t)json_count(call_text(call, 0)));
}

static const Function functions[] = {
    {"map(keys LIST<K>, values LIST<V>) -> MAP<K, V>", make_map, .variant = FROM_LISTS,
     .help = "A map from a list of keys and an equally long list of values. Keys must be unique "
             "and not NULL.",
     .example = "map(['a', 'b'], [1, 2]) => {\"a\":1,\"b\":2}"},
    {"map(key ANY..., value ANY...) -> ANY", make_map, .flags = FUNCTION_TAKES_NULL,
     .variant = FROM_PAIRS, .resolve = resolve_plain_pairs, .help = "As `make_map`.",
     .example = "map('a', 1, 'b', 2) => {\"a\":1,\"b\":2}"},
    {"make_map(key ANY...?, value ANY...?) -> ANY", make_map, .flags = FUNCTION_TAKES_NULL,
     .variant = FROM_PAIRS, .resolve = resolve_pairs,
     .help = "A map of keys, each followed by its value; the same as `MAP {key: value}`.",
     .example = "make_map('a', 1, 'b', 2) => {\"a\":1,\"b\":2}"},
    {"map_keys(map MAP<K, V>) -> LIST<K>", list_members, .variant = KEYS,
     .help = "The keys, in order.", .example = "map_keys(MAP {'a': 1, 'b': 2}) => [\"a\",\"b\"]"},
    {"map_values(map MAP<K, V>) -> LIST<V>", list_members, .variant = VALUES,
     .help = "The values, in order.", .example = "map_values(MAP {'a': 1, 'b': 2}) => [1,2]"},
    {"map_entries map_to_array_struct _gs_map_to_array_struct(map MAP<K, V>) -> LIST<STRUCT>",
     list_members, .variant = ENTRIES, .resolve = resolve_entries,
     .help = "The entries, as structs of `key` and `value`.",
     .example = "map_entries(MAP {'a': 1}) => [{\"key\":\"a\",\"value\":1}]"},
    {"map_extract element_at(map MAP<K, V>, key K) -> LIST<V>", map_extract,
     .help = "A list of one element: the key's value, or NULL if there is none.",
     .example = "map_extract(MAP {'a': 1}, 'a') => [1]"},
    {"cardinality(map MAP<K, V>) -> BIGINT", cardinality, .help = "The number of entries.",
     .example = "cardinality(MAP {'a': 1, 'b': 2}) => 2"},

    {"map_from_arrays(keys LIST<K>, values LIST<V>) -> MAP<K, V>", make_map, .variant = FROM_LISTS,
     .dialect = DIALECT_FLINK,
     .help = "A map from a list of keys and an equally long list of values.",
     .example = "map_from_arrays(ARRAY['a'], ARRAY[1]) => {\"a\":1}"},
    {"map_remove_keys(map MAP<VARCHAR, V>, key VARCHAR...) -> MAP<VARCHAR, V>", map_remove_keys,
     .dialect = DIALECT_FLINK, .help = "The map without those keys.",
     .example = "map_remove_keys(MAP['a', 1, 'b', 2], 'a', 'z') => {\"b\":2}"},
    {"map_union(map MAP<K, V>...) -> MAP<K, V>", map_union, .dialect = DIALECT_FLINK,
     .help = "The entries of all the maps. If a key repeats, the last value wins.",
     .example = "map_union(MAP['a', 1], MAP['b', 2, 'a', 3]) => {\"a\":3,\"b\":2}"},
};

const FunctionFamily map_functions = {"Structs and maps", functions, COUNT_OF(functions)};
