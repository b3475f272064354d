// Lists of structs: filtering them by a field, and making them out of plain lists.
#include "ext/functions/families/nested.h"
#include "ext/types/coerce.h"
#include "ext/types/type_name.h"

#include <stdlib.h>

// ---- By a field, which the second argument names

// NULL on failure. Elements of no known type, as in plain SQLite, may have any field.
static const Type *resolve_field(Resolution *resolution) {
    const Type *element = resolution->arguments[0].type->element;
    if (element->kind == TYPE_VARIANT || element->kind == TYPE_NULL)
        return element;
    if (element->kind != TYPE_STRUCT) {
        error_format(resolution->error, "takes a list of structs, not of %s",
                     type_name(element).string);
        return NULL;
    }
    Value name;
    if (!resolution_literal(resolution, 1, &name))
        return NULL;
    size_t index = schema_find(element->members, name.bytes, true);
    if (index != SIZE_MAX)
        return element->members.fields[index].type;
    error_format(resolution->error, "the structs have no field '%.*s'", TEXT_BRIEF(name.bytes));
    schema_suggest(element->members, name.bytes, resolution->error);
    return NULL;
}

// The type as which both the field and a `wanted` value are read, to be compared; NULL on failure.
static const Type *resolve_comparison(Resolution *resolution, const Type *wanted) {
    const Type *field = resolve_field(resolution);
    if (!field || field->kind == TYPE_VARIANT)
        return field;
    if (field->kind == TYPE_BOOLEAN && wanted->kind == TYPE_INTEGER && !resolution->is_binding)
        return field; // plain SQLite's TRUE is 1
    bool is_comparable = field->kind == TYPE_NULL || coerce_cost(wanted, field) != COERCE_NEVER ||
                         (type_is_numeric(field) && type_is_numeric(wanted));
    const Type *common =
        is_comparable ? coerce_common(field, wanted, COERCE_TO_COMPARE, resolution->arena) : NULL;
    if (!common)
        error_format(resolution->error, "the field is %s, which cannot be compared with %s",
                     type_name(field).string, type_name(wanted).string);
    return common;
}

static bool resolve_filter(Resolution *resolution) {
    Argument *wanted = &resolution->arguments[2];
    const Type *common = resolve_comparison(resolution, wanted->type);
    if (common && common->kind != TYPE_VARIANT)
        wanted->type = common;
    return common;
}

static bool resolve_filter_in(Resolution *resolution) {
    Argument *wanted = &resolution->arguments[2];
    const Type *common = resolve_comparison(resolution, wanted->type->element);
    if (!common)
        return false;
    wanted->type = type_list(resolution->arena, common);
    return wanted->type || error_set_memory(resolution->error);
}

static bool resolve_struct_field(Resolution *resolution) {
    const Type *field = resolve_field(resolution);
    return field && resolution_return(resolution, type_list(resolution->arena, field));
}

// The name under which the field is carried, which is not its alias.
static Text field_name(const Call *call) {
    Schema schema = call->types[0]->element->members;
    size_t index = schema_find(schema, call_text(call, 1), true);
    return index == SIZE_MAX ? call_text(call, 1) : schema.fields[index].name;
}

static Text member_or_null(Text element, Text name) {
    Text member;
    return json_find_member(element, name, &member) ? member : TEXT("null");
}

// Against a field of any kind, the value is compared as JSON, so that 1 is not "1".
static bool make_needle(Call *call, Needle *needle) {
    Schema schema = call->types[0]->element->members;
    size_t index = schema_find(schema, call_text(call, 1), true);
    if (!call_has(call, 2) ||
        (index != SIZE_MAX && schema.fields[index].type->kind != TYPE_VARIANT))
        return needle_from_argument(call, 2, needle);
    *needle = (Needle){&type_variant, value_bytes(nested_argument_json(call, 2))};
    return nested_key(call, &type_variant, needle->value.bytes, &needle->key);
}

enum { EVERY_MATCH, FIRST_MATCH };

static bool array_filter(Call *call) {
    if (!call_has(call, 0) || !call_has(call, 1))
        return call_return_null(call);
    Needle needle;
    if (!make_needle(call, &needle))
        return false;
    Text name = field_name(call);
    list_begin(call);
    JsonCursor cursor = nested_open(call, 0);
    for (Text element; json_next_element(&cursor, &element);) {
        bool matches = false;
        if (json_kind(element) == JSON_KIND_OBJECT &&
            !needle_matches(call, &needle, member_or_null(element, name), &matches))
            return false;
        if (matches && call->function->variant == FIRST_MATCH)
            return call_return_text(call, element);
        if (matches)
            list_add_json(call, element);
    }
    return call->function->variant == FIRST_MATCH ? call_return_null(call) : list_return(call);
}

static bool array_filter_in(Call *call) {
    const Type *type = call->types[2]->element;
    Elements keys;
    if (!nested_split(call, 2, &keys))
        return false;
    list_begin(call);
    if (keys.count == 0)
        return list_return(call);
    for (size_t i = 0; i < keys.count; i++)
        if (!nested_key(call, type, keys.items[i], &keys.items[i]))
            return false;
    qsort(keys.items, keys.count, sizeof(Text), text_compare_elements);
    Text name = field_name(call);
    JsonCursor cursor = nested_open(call, 0);
    for (Text element, key; json_next_element(&cursor, &element);) {
        if (json_kind(element) != JSON_KIND_OBJECT)
            continue;
        if (!nested_key(call, type, member_or_null(element, name), &key))
            return false;
        if (bsearch(&key, keys.items, keys.count, sizeof(Text), text_compare_elements))
            list_add_json(call, element);
    }
    return list_return(call);
}

static bool array_struct_field(Call *call) {
    Text name = field_name(call);
    list_begin(call);
    JsonCursor cursor = nested_open(call, 0);
    for (Text element; json_next_element(&cursor, &element);)
        list_add_json(call, member_or_null(element, name));
    return list_return(call);
}

// ---- Out of plain lists

static bool array_enumerate(Call *call) {
    list_begin(call);
    JsonCursor cursor = nested_open(call, 0);
    Text element;
    for (size_t index = 0; json_next_element(&cursor, &element); index++) {
        json_append_comma(call->out);
        buffer_format(call->out, "{\"index\":%zu,\"value\":", index);
        buffer_append(call->out, element);
        buffer_append_byte(call->out, '}');
    }
    return list_return(call);
}

static bool resolve_enumerate(Resolution *resolution) {
    return nested_resolve_pairs(resolution, (Field){TEXT("index"), &type_int32},
                                (Field){TEXT("value"), resolution->arguments[0].type->element});
}

// Turbo's zip wants lists of one length; DataFusion's pads the shorter ones.
enum { ZIP_EXACT, ZIP_PADDED };

static bool zip(Call *call) {
    bool is_exact = call->function->variant == ZIP_EXACT;
    Elements *lists = arena_array(call->scratch, Elements, call->count);
    Text *members = arena_array(call->scratch, Text, call->count);
    if (!lists || !members)
        return error_set_memory(call->error);
    size_t longest = 0, nulls = 0;
    for (size_t i = 0; i < call->count; i++) {
        if (!nested_split(call, i, &lists[i]))
            return false;
        longest = lists[i].count > longest ? lists[i].count : longest;
        nulls += !call_has(call, i);
    }
    if (is_exact ? nulls > 0 : nulls == call->count)
        return is_exact ? call_return_text(call, TEXT("[]")) : call_return_null(call);
    for (size_t i = 0; is_exact && i < call->count; i++)
        if (lists[i].count != longest)
            return error_set(call->error, "the lists differ in length: %zu and %zu", longest,
                             lists[i].count);
    list_begin(call);
    for (size_t row = 0; row < longest; row++) {
        for (size_t i = 0; i < call->count; i++)
            members[i] = row < lists[i].count ? lists[i].items[row] : TEXT("null");
        list_add_struct(call, call->result_type->element, members);
        if (!nested_check_size(call))
            return false;
    }
    return list_return(call);
}

static bool resolve_zip(Resolution *resolution) {
    Arena *arena = resolution->arena;
    Field *fields = arena_array(arena, Field, resolution->count);
    for (size_t i = 0; fields && i < resolution->count; i++) {
        fields[i].name = resolution->function->variant == ZIP_EXACT
                             ? arena_format(arena, "f%zu", i)
                             : arena_format(arena, "%zu", i + 1);
        fields[i].type = resolution->arguments[i].type->element;
    }
    const Type *element = type_struct(arena, (Schema){fields, resolution->count});
    return resolution_return(resolution, type_list(arena, element));
}

static const Function functions[] = {
    {"array_filter(list LIST<T>, field VARCHAR, value ANY) -> LIST<T>", array_filter,
     .flags = FUNCTION_TAKES_NULL, .variant = EVERY_MATCH, .resolve = resolve_filter,
     .help = "The structs whose field equals `value`, or is NULL if `value` is.",
     .example = "array_filter([{n: 1}, {n: 2}], 'n', 2) => [{\"n\":2}]"},
    {"array_filter_first(list LIST<T>, field VARCHAR, value ANY) -> T", array_filter,
     .flags = FUNCTION_TAKES_NULL, .variant = FIRST_MATCH, .resolve = resolve_filter,
     .help = "The first struct that `array_filter` would keep, or NULL.",
     .example = "array_filter_first([{n: 1}, {n: 2}], 'n', 2) => {\"n\":2}"},
    {"array_filter_in(list LIST<T>, field VARCHAR, values LIST<V>) -> LIST<T>", array_filter_in,
     .resolve = resolve_filter_in, .help = "The structs whose field is among `values`.",
     .example = "array_filter_in([{n: 1}, {n: 2}], 'n', [2, 3]) => [{\"n\":2}]"},
    {"array_struct_field(list LIST<T>, field VARCHAR) -> LIST<ANY>", array_struct_field,
     .resolve = resolve_struct_field, .help = "That field of each struct.",
     .example = "array_struct_field([{n: 1}, {n: 2}], 'n') => [1,2]"},
    {"array_enumerate(list LIST<T>) -> LIST<STRUCT>", array_enumerate, .resolve = resolve_enumerate,
     .help = "Each element as a struct of its `index`, from 0, and its `value`.",
     .example = "array_enumerate(['a']) => [{\"index\":0,\"value\":\"a\"}]"},
    {"zip_arrays _gs_zip_arrays(list LIST<ANY>...) -> LIST<STRUCT>", zip,
     .flags = FUNCTION_TAKES_NULL, .variant = ZIP_EXACT, .resolve = resolve_zip,
     .help = "Pairs up lists of equal length, as structs of `f0`, `f1` and so on. A NULL list "
             "gives `[]`.",
     .example = "zip_arrays(['a'], [1]) => [{\"f0\":\"a\",\"f1\":1}]"},
    {"arrays_zip list_zip(list LIST<ANY>...) -> LIST<STRUCT>", zip, .flags = FUNCTION_TAKES_NULL,
     .variant = ZIP_PADDED, .resolve = resolve_zip,
     .help = "Pairs up lists as structs of `1`, `2` and so on, padding shorter ones with NULL.",
     .example = "arrays_zip([7], []) => [{\"1\":7,\"2\":null}]"},
};

const FunctionFamily array_struct_functions = {"Lists", functions, COUNT_OF(functions)};
