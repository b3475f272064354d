// Making, measuring and reshaping lists: all that needs no comparison of elements.
#include "ext/codec/json/canonical.h"
#include "ext/functions/families/nested.h"
#include "ext/types/value_text.h"

// ---- Making

static bool make_array(Call *call) {
    list_begin(call);
    for (size_t i = 0; i < call->count; i++)
        list_add_argument(call, i);
    return list_return(call);
}

static bool array_append(Call *call) {
    if (nested_is_void(call))
        return call_return_null(call);
    list_begin(call);
    list_add_elements(call, nested_open(call, 0));
    list_add_argument(call, 1);
    return list_return(call);
}

static bool array_prepend(Call *call) {
    if (nested_is_void(call))
        return call_return_null(call);
    size_t list = call->function->dialect == DIALECT_FLINK ? 0 : 1;
    list_begin(call);
    list_add_argument(call, 1 - list);
    list_add_elements(call, nested_open(call, list));
    return list_return(call);
}

static bool array_concat(Call *call) {
    bool has_list = false;
    list_begin(call);
    for (size_t i = 0; i < call->count; i++) {
        has_list |= call_has(call, i);
        list_add_elements(call, nested_open(call, i));
    }
    return has_list ? list_return(call) : call_return_null(call);
}

static bool add_copies(Call *call, size_t index, int64_t count) {
    Text json = nested_argument_json(call, index);
    if (count > 0 && !call_check_size(call, (uint64_t)count, json.size + 1))
        return false;
    for (int64_t i = 0; i < count; i++)
        list_add_json(call, json);
    return true;
}

static bool array_repeat(Call *call) {
    if (!call_has(call, 1))
        return call_return_null(call);
    list_begin(call);
    return add_copies(call, 0, call_integer(call, 1)) && list_return(call);
}

static bool same_list(Call *call) {
    return call_return(call, call->arguments[0]);
}

// ---- Measuring

static size_t dimensions(const Type *type) {
    return type->kind == TYPE_LIST ? 1 + dimensions(type->element) : 0;
}

// Moves to a list's first element if that is a list too.
static bool descend(Text *list) {
    return json_find_element(*list, 0, list) && json_kind(*list) == JSON_KIND_ARRAY;
}

static bool array_length(Call *call) {
    int64_t dimension = call_has(call, 1) ? call_integer(call, 1) : 1;
    if (dimension < 1 || dimension > JSON_MAX_DEPTH)
        return call_return_null(call);
    Text list = call_text(call, 0);
    for (; dimension > 1; dimension--)
        if (!descend(&list))
            return call_return_null(call);
    return call_return_integer(call, (int64_t)json_count(list));
}

static bool array_dims(Call *call) {
    Text list = call_text(call, 0);
    list_begin(call);
    for (size_t depth = 0; depth < JSON_MAX_DEPTH && (depth == 0 || descend(&list)); depth++) {
        size_t count = json_count(list);
        if (count == 0 && depth == 0)
            return call_return_null(call);
        list_add_value(call, &type_int64, value_integer((int64_t)count));
    }
    return list_return(call);
}

static bool array_ndims(Call *call) {
    size_t seen = 1;
    for (Text list = call_text(call, 0); seen < JSON_MAX_DEPTH && descend(&list);)
        seen++;
    size_t declared = dimensions(call->types[0]);
    return call_return_integer(call, (int64_t)(declared > seen ? declared : seen));
}

static size_t count_leaves(const Type *type, Text list) {
    if (type->element->kind != TYPE_LIST)
        return json_count(list);
    size_t count = 0;
    JsonCursor cursor = json_open(list);
    for (Text element; json_next_element(&cursor, &element);)
        count += count_leaves(type->element, element);
    return count;
}

static bool cardinality(Call *call) {
    return call_return_integer(call, (int64_t)count_leaves(call->types[0], call_text(call, 0)));
}

static bool array_empty(Call *call) {
    Text first;
    return call_return_boolean(call, !json_find_element(call_text(call, 0), 0, &first));
}

// ---- Taking parts

static bool array_element(Call *call) {
    Text list = call_text(call, 0);
    int64_t position = call_integer(call, 1);
    if (position < 0)
        position += (int64_t)json_count(list) + 1;
    Text element;
    if (position < 1 || !json_find_element(list, (size_t)position - 1, &element))
        return call_return_null(call);
    return nested_read(call, call->result_type, element, &call->result);
}

static bool sole_element(Call *call) {
    Text element;
    size_t count = json_count(call_text(call, 0));
    if (count > 1)
        return error_set(call->error, "the list has %zu elements, not one", count);
    return !json_find_element(call_text(call, 0), 0, &element) ||
           nested_read(call, call->result_type, element, &call->result);
}

static bool array_any_value(Call *call) {
    JsonCursor cursor = nested_open(call, 0);
    for (Text element; json_next_element(&cursor, &element);)
        if (json_kind(element) != JSON_KIND_NULL)
            return nested_read(call, call->result_type, element, &call->result);
    return call_return_null(call);
}

// Both ends are positions, and are included.
static bool return_slice(Call *call, int64_t first, int64_t last, int64_t stride) {
    Elements elements;
    if (!nested_split(call, 0, &elements))
        return false;
    int64_t count = (int64_t)elements.count;
    first = first < 0 ? first + count + 1 : first;
    first = first < 1 ? 1 : first;
    last = last < 0 ? last + count + 1 : last;
    last = last > count ? count : last;
    list_begin(call);
    if (first <= count && last >= 1 && (stride > 0 ? first <= last : first >= last))
        for (int64_t i = 0; i <= (last - first) / stride; i++)
            list_add_json(call, elements.items[first - 1 + i * stride]);
    return list_return(call);
}

static bool array_slice(Call *call) {
    int64_t stride = call_has(call, 3) ? call_integer(call, 3) : 1;
    if (stride == 0)
        return error_set(call->error, "the stride cannot be zero");
    int64_t last = call_has(call, 2) ? call_integer(call, 2) : -1;
    return return_slice(call, call_integer(call, 1), last, stride);
}

static bool array_pop_front(Call *call) {
    return return_slice(call, 2, -1, 1);
}

static bool array_pop_back(Call *call) {
    return return_slice(call, 1, -2, 1);
}

// ---- Reshaping

static bool array_reverse(Call *call) {
    return return_slice(call, -1, 1, -1);
}

static bool array_resize(Call *call) {
    if (!call_has(call, 0) || !call_has(call, 1))
        return call_return_null(call);
    int64_t missing = call_integer(call, 1);
    if (missing < 0)
        return error_set(call->error, "the size cannot be negative");
    list_begin(call);
    JsonCursor cursor = nested_open(call, 0);
    for (Text element; missing > 0 && json_next_element(&cursor, &element); missing--)
        list_add_json(call, element);
    return add_copies(call, 2, missing) && list_return(call);
}

static bool array_compact(Call *call) {
    list_begin(call);
    JsonCursor cursor = nested_open(call, 0);
    for (Text element; json_next_element(&cursor, &element);)
        if (json_kind(element) != JSON_KIND_NULL)
            list_add_json(call, element);
    return list_return(call);
}

static bool flatten(Call *call) {
    bool has_lists = call->types[0]->element->kind == TYPE_LIST;
    list_begin(call);
    JsonCursor cursor = nested_open(call, 0);
    for (Text element; json_next_element(&cursor, &element);)
        if (has_lists || json_kind(element) == JSON_KIND_ARRAY)
            list_add_elements(call, json_open(element));
        else
            list_add_json(call, element);
    return list_return(call);
}

static bool resolve_flatten(Resolution *resolution) {
    const Type *list = resolution->arguments[0].type;
    return resolution_return(resolution, list->element->kind == TYPE_LIST ? list->element : list);
}

// ---- array_to_string

static bool join_leaves(Call *call, const Type *type, Text list, size_t *count) {
    JsonCursor cursor = json_open(list);
    for (Text element; json_next_element(&cursor, &element);) {
        if (type->kind == TYPE_LIST) {
            if (!join_leaves(call, type->element, element, count))
                return false;
            continue;
        }
        const Type *shown = type->kind == TYPE_VARIANT ? &type_text : type;
        Value value;
        if (!nested_read(call, shown, element, &value))
            return false;
        if (value_is_null(value) && !call_has(call, 2))
            continue;
        buffer_append(call->out, *count ? call_text(call, 1) : TEXT(""));
        ++*count;
        if (value_is_null(value))
            buffer_append(call->out, call_text(call, 2));
        else if (type->kind == TYPE_DOUBLE && json_kind(element) == JSON_KIND_NUMBER)
            json_append_plain_number(call->out, element); // unlike a CAST, 2.0 gives 2
        else
            value_append_text(call->out, shown, value);
        if (!nested_check_size(call))
            return false;
    }
    return true;
}

static bool array_to_string(Call *call) {
    if (!call_has(call, 0) || !call_has(call, 1))
        return call_return_null(call);
    size_t count = 0;
    return join_leaves(call, call->types[0]->element, call_text(call, 0), &count) &&
           call_return_out(call);
}

static const Function functions[] = {
    {"make_array make_list(element T...?) -> LIST<T>", make_array, .flags = FUNCTION_TAKES_NULL,
     .help = "A list of the arguments; the same as `[a, b]`.",
     .example = "make_array(1, 2, NULL) => [1,2,null]"},
    {"array_append list_append array_push_back list_push_back(list LIST<T>, element T) -> LIST<T>",
     array_append, .flags = FUNCTION_TAKES_NULL,
     .help = "Adds an element at the end. A NULL list counts as empty.",
     .example = "array_append([1, 2], 3) => [1,2,3]"},
    {"array_prepend list_prepend array_push_front list_push_front"
     "(element T, list LIST<T>) -> LIST<T>",
     array_prepend, .flags = FUNCTION_TAKES_NULL,
     .help = "Adds an element at the front. A NULL list counts as empty.",
     .example = "array_prepend(0, [1, 2]) => [0,1,2]"},
    {"array_concat array_cat list_concat list_cat(list LIST<T>...) -> LIST<T>", array_concat,
     .flags = FUNCTION_TAKES_NULL, .help = "The lists end to end, skipping those that are NULL.",
     .example = "array_concat([1], [2, 3]) => [1,2,3]"},
    {"array_repeat list_repeat(element T, count BIGINT) -> LIST<T>", array_repeat,
     .flags = FUNCTION_TAKES_NULL, .help = "A list of `count` copies.",
     .example = "array_repeat(7, 3) => [7,7,7]"},
    {"to_large_list(list LIST<T>) -> LIST<T>", same_list,
     .help = "The list itself: Turbo has only one kind.",
     .example = "to_large_list([1, 2]) => [1,2]"},
    {"array_length list_length(list LIST<T>, dimension BIGINT?) -> BIGINT", array_length,
     .help = "The number of elements; in dimension 2, of the first element, and so on.",
     .example = "array_length([1, NULL, 3]) => 3"},
    {"cardinality(list LIST<T>) -> BIGINT", cardinality,
     .help = "The number of elements, counting through nested lists.",
     .example = "cardinality([[1, 2], [3, 4]]) => 4"},
    {"array_dims list_dims(list LIST<T>) -> LIST<BIGINT>", array_dims,
     .help = "The length in each dimension; NULL for an empty list.",
     .example = "array_dims([[1, 2, 3], [4, 5, 6]]) => [2,3]"},
    {"array_ndims list_ndims(list LIST<T>) -> BIGINT", array_ndims,
     .help = "The number of dimensions.", .example = "array_ndims([[1], [2]]) => 2"},
    {"array_empty list_empty empty(list LIST<T>) -> BOOLEAN", array_empty,
     .help = "Whether the list has no elements.", .example = "array_empty([]) => true"},
    {"array_element array_extract list_element list_extract(list LIST<T>, position BIGINT) -> T",
     array_element,
     .help = "The same as `list[position]`: from 1, or from the end if negative; NULL outside.",
     .example = "array_element([4, 5, 6], -1) => 6"},
    {"array_any_value list_any_value(list LIST<T>) -> T", array_any_value,
     .help = "The first element that is not NULL.", .example = "array_any_value([NULL, 7]) => 7"},
    {"array_slice list_slice(list LIST<T>, first BIGINT, last BIGINT, stride BIGINT?) -> LIST<T>",
     array_slice, .help = "The same as `list[first:last:stride]`, which includes both ends.",
     .example = "array_slice([1, 2, 3, 4], 2, -2) => [2,3]"},
    {"array_pop_front list_pop_front(list LIST<T>) -> LIST<T>", array_pop_front,
     .help = "All but the first element.", .example = "array_pop_front([1, 2, 3]) => [2,3]"},
    {"array_pop_back list_pop_back(list LIST<T>) -> LIST<T>", array_pop_back,
     .help = "All but the last element.", .example = "array_pop_back([1, 2, 3]) => [1,2]"},
    {"array_reverse list_reverse(list LIST<T>) -> LIST<T>", array_reverse,
     .help = "The elements, last first.", .example = "array_reverse([1, 2, 3]) => [3,2,1]"},
    {"array_resize list_resize(list LIST<T>, size BIGINT, filler T?) -> LIST<T>", array_resize,
     .flags = FUNCTION_TAKES_NULL, .help = "Cuts the list to `size`, or pads it with `filler`.",
     .example = "array_resize([1], 3, 0) => [1,0,0]"},
    {"array_compact list_compact(list LIST<T>) -> LIST<T>", array_compact,
     .help = "The elements that are not NULL.", .example = "array_compact([1, NULL, 2]) => [1,2]"},
    {"flatten(list LIST<T>) -> ANY", flatten, .resolve = resolve_flatten,
     .help = "Joins a list of lists into one.", .example = "flatten([[1, 2], [3]]) => [1,2,3]"},
    {"array_to_string array_join list_to_string list_join"
     "(list LIST<T>, separator VARCHAR, null_text VARCHAR?) -> VARCHAR",
     array_to_string, .flags = FUNCTION_TAKES_NULL,
     .help = "The elements as text. NULLs are left out unless `null_text` is given.",
     .example = "array_to_string([1, NULL, 3], '-') => 1-3"},

    {"array_append(list LIST<T>, element T) -> LIST<T>", array_append, .flags = FUNCTION_TAKES_NULL,
     .dialect = DIALECT_FLINK, .help = "Adds an element at the end. A NULL list stays NULL.",
     .example = "array_append(ARRAY[1, 2], 3) => [1,2,3]"},
    {"array_prepend(list LIST<T>, element T) -> LIST<T>", array_prepend,
     .flags = FUNCTION_TAKES_NULL, .dialect = DIALECT_FLINK,
     .help = "Adds an element at the front. A NULL list stays NULL.",
     .example = "array_prepend(ARRAY[1, 2], 0) => [0,1,2]"},
    {"array_concat(list LIST<T>...) -> LIST<T>", array_concat, .dialect = DIALECT_FLINK,
     .help = "The lists end to end; NULL if any is NULL.",
     .example = "array_concat(ARRAY[1], ARRAY[2, 3]) => [1,2,3]"},
    {"array_slice(list LIST<T>, first BIGINT) -> LIST<T>", array_slice, .dialect = DIALECT_FLINK,
     .help = "The elements from position `first` on.",
     .example = "array_slice(ARRAY[1, 2, 3], 2) => [2,3]"},
    {"cardinality(list LIST<T>) -> BIGINT", array_length, .dialect = DIALECT_FLINK,
     .help = "The number of elements. A nested list counts as one.",
     .example = "cardinality(ARRAY[ARRAY[1, 2], ARRAY[3]]) => 2"},
    {"element(list LIST<T>) -> T", sole_element, .dialect = DIALECT_FLINK,
     .help = "The only element: NULL if there is none, and an error if there are more.",
     .example = "element(ARRAY[7]) => 7"},
};

const FunctionFamily array_functions = {"Lists", functions, COUNT_OF(functions)};
