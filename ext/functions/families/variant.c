// Searching, making and pruning a VARIANT.
#include "ext/codec/letter_case.h"
#include "ext/functions/families/json_query.h"
#include "ext/functions/families/nested.h"

enum { MAX_BUILT_INDEX = 65535 };

// ---- variant_value_contains

static bool ignores_case(const Call *call) {
    return call_integer(call, 2);
}

// Valid until the next call.
static Text comparable(Call *call, Text text) {
    if (!ignores_case(call))
        return text;
    call->out->size = 0;
    case_append_folded(call->out, text);
    return buffer_text(call->out);
}

// Every quote outside a string opens a key or a value, so the structure need not be followed.
static bool has_text(Call *call, Text json, Text needle) {
    for (size_t at; (at = text_find(json, TEXT("\""))) != TEXT_NOT_FOUND;) {
        json = text_drop(json, at);
        Text string = text_take(json, json_value_size(json));
        Text text = comparable(call, json_read_string(string, call->scratch));
        if (text_find(text, needle) != TEXT_NOT_FOUND)
            return true;
        json = text_drop(json, string.size);
    }
    return false;
}

static bool descend(Call *call, Text keys, Text *json) {
    JsonCursor cursor = json_open(keys);
    for (Text key; json_next_element(&cursor, &key);)
        if (!json_find_member(*json, json_read_string(key, call->scratch), json))
            return false;
    return true;
}

static bool variant_value_contains(Call *call) {
    Text needle = arena_copy(call->scratch, comparable(call, call_text(call, 1)));
    JsonCursor paths = json_open(call_has(call, 3) ? call_text(call, 3) : TEXT("[[]]"));
    for (Text keys; json_next_element(&paths, &keys);) {
        Text json = call_text(call, 0);
        if (descend(call, keys, &json) && has_text(call, json, needle))
            return call_return_boolean(call, true);
    }
    return call_return_boolean(call, false);
}

// ---- Paths among the arguments

enum { BUILDING, REMOVING };

// What is left of a path, and the argument that it came from.
typedef struct {
    const JsonStep *steps;
    size_t count;
    size_t argument;
} Trail;

typedef VECTOR(Trail) Trails;

static bool check_path(const JsonPath *path, Text text, int purpose, Error *error) {
    if (path->is_plural || !path->steps.count)
        return error_set(error, "the path '%.*s' must name one place below $", TEXT_BRIEF(text));
    for (size_t i = 0; i < path->steps.count; i++) {
        const JsonStep *step = &path->steps.items[i];
        if (step->kind == JSON_STEP_INDEX && purpose == REMOVING)
            return error_set(error, "the path '%.*s' may have keys only", TEXT_BRIEF(text));
        if (step->kind == JSON_STEP_INDEX && step->index > MAX_BUILT_INDEX)
            return error_set(error, "the index in '%.*s' is above the limit of %d",
                             TEXT_BRIEF(text), MAX_BUILT_INDEX);
    }
    return true;
}

static size_t first_path(const Function *function) {
    return function->variant == BUILDING ? 0 : 1;
}

static size_t path_stride(const Function *function) {
    return function->variant == BUILDING ? 2 : 1;
}

static bool resolve_paths(Resolution *resolution) {
    const Function *function = resolution->function;
    for (size_t i = first_path(function); i < resolution->count; i += path_stride(function)) {
        const Argument *argument = &resolution->arguments[i];
        Text text = argument->literal.bytes;
        JsonPath path;
        if (argument->is_literal && argument->literal.tag == VALUE_BYTES &&
            (!json_path_parse(text, resolution->arena, &path, resolution->error) ||
             !check_path(&path, text, function->variant, resolution->error)))
            return false;
    }
    return true;
}

static bool read_trails(Call *call, Trails *trails) {
    *trails = (Trails){0};
    for (size_t i = first_path(call->function); i < call->count; i += path_stride(call->function)) {
        if (!call_has(call, i))
            return error_set(call->error, "a path cannot be NULL");
        const JsonPath *path = call_compiled(call, i, &json_path_compiler, 0);
        if (!path || !check_path(path, call_text(call, i), call->function->variant, call->error))
            return false;
        if (!vector_push(call->scratch, trails, (Trail){path->steps.items, path->steps.count, i}))
            return error_set_memory(call->error);
    }
    return true;
}

static bool starts_with(Trail trail, const JsonStep *step) {
    return trail.steps->kind == step->kind &&
           (step->kind == JSON_STEP_KEY ? text_equal(trail.steps->key, step->key)
                                        : trail.steps->index == step->index);
}

// The trails that begin with `step`, without it.
static Trails follow(Call *call, Trails trails, const JsonStep *step) {
    Trails inner = {0};
    for (size_t i = 0; i < trails.count; i++) {
        Trail trail = trails.items[i];
        if (starts_with(trail, step))
            (void)vector_push(call->scratch, &inner,
                              (Trail){trail.steps + 1, trail.count - 1, trail.argument});
    }
    return inner;
}

// ---- variant_build

static void build(Call *call, Trails trails);

static void build_array(Call *call, Trails trails) {
    size_t last = 0;
    for (size_t i = 0; i < trails.count; i++)
        last = trails.items[i].steps->index > last ? trails.items[i].steps->index : last;
    buffer_append_byte(call->out, '[');
    for (JsonStep step = {JSON_STEP_INDEX}; step.index <= last; step.index++) {
        json_append_comma(call->out);
        build(call, follow(call, trails, &step));
    }
    buffer_append_byte(call->out, ']');
}

static void build_object(Call *call, Trails trails) {
    buffer_append_byte(call->out, '{');
    for (size_t i = 0; i < trails.count; i++) {
        const JsonStep *step = trails.items[i].steps;
        size_t first = 0;
        while (!starts_with(trails.items[first], step))
            first++;
        if (first == i) {
            json_append_key(call->out, step->key);
            build(call, follow(call, trails, step));
        }
    }
    buffer_append_byte(call->out, '}');
}

// The last trail decides what stands here, and replaces whatever came before of another kind.
static void build(Call *call, Trails trails) {
    if (!trails.count) {
        buffer_append_string(call->out, "null");
        return;
    }
    Trail *last = &trails.items[trails.count - 1], *first = last;
    if (!last->count) {
        size_t value = last->argument + 1;
        value_append_json(call->out, call->types[value], call->arguments[value],
                          JSON_STYLE_VARIANT);
        return;
    }
    while (first > trails.items && first[-1].count && first[-1].steps->kind == last->steps->kind)
        first--;
    trails = (Trails){first, (size_t)(last - first) + 1};
    (last->steps->kind == JSON_STEP_KEY ? build_object : build_array)(call, trails);
}

static bool variant_build(Call *call) {
    Trails trails;
    if (!read_trails(call, &trails))
        return false;
    build(call, trails);
    return call_return_out(call);
}

// ---- variant_remove_keys

static bool ends_here(Trails trails) {
    for (size_t i = 0; i < trails.count; i++)
        if (!trails.items[i].count)
            return true;
    return false;
}

static void prune(Call *call, Text json, Trails trails) {
    if (!trails.count || json_kind(json) != JSON_KIND_OBJECT) {
        buffer_append(call->out, json);
        return;
    }
    buffer_append_byte(call->out, '{');
    JsonCursor cursor = json_open(json);
    for (Text key, value; json_next_member(&cursor, &key, &value);) {
        Trails inner =
            follow(call, trails, &(JsonStep){JSON_STEP_KEY, json_read_string(key, call->scratch)});
        if (!ends_here(inner)) {
            json_append_member(call->out, key, TEXT(""));
            prune(call, value, inner);
        }
    }
    buffer_append_byte(call->out, '}');
}

static bool variant_remove_keys(Call *call) {
    Trails trails;
    if (!read_trails(call, &trails))
        return false;
    prune(call, call_text(call, 0), trails);
    return call_return_out(call);
}

static const Function functions[] = {
    {"variant_value_contains(value VARIANT, text VARCHAR, ignore_case BOOLEAN, "
     "paths LIST<LIST<VARCHAR>>?) -> BOOLEAN",
     variant_value_contains, .dialect = DIALECT_FLINK,
     .help = "Whether `text` occurs in any key or string, at any depth. Each of `paths`, a list of "
             "keys, names a part to search.",
     .example = "variant_value_contains(parse_json('{\"a\": [\"Web-1\"]}'), 'web', true) => true"},
    {"variant_build(path VARCHAR..., value ANY...) -> VARIANT", variant_build,
     .flags = FUNCTION_TAKES_NULL, .variant = BUILDING, .resolve = resolve_paths,
     .dialect = DIALECT_FLINK,
     .help = "A VARIANT with each value at its path. If a path repeats, the last value wins.",
     .example =
         "variant_build('$.a.b', 1, '$.a.c[1]', 'x') => {\"a\":{\"b\":1,\"c\":[null,\"x\"]}}"},
    {"variant_remove_keys(value VARIANT, path VARCHAR...) -> VARIANT", variant_remove_keys,
     .variant = REMOVING, .resolve = resolve_paths, .dialect = DIALECT_FLINK,
     .help = "A copy without the keys at those paths.",
     .example = "variant_remove_keys(parse_json('{\"a\": {\"b\": 1}}'), '$.a.b') => {\"a\":{}}"},
};

const FunctionFamily variant_functions = {"JSON", functions, COUNT_OF(functions)};
