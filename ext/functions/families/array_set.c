// Lists in order, and lists as sets. Both compare elements by their order keys.
#include "ext/functions/families/nested.h"

#include <stdlib.h>

typedef struct {
    Text json;
    Text key;
    size_t origin; // the argument that it came from
    size_t position;
    unsigned origins; // on the first of equal items, a bit for each argument that has one
} Item;

typedef VECTOR(Item) Items;

// The elements of the first `list_count` arguments, with their keys.
static bool collect(Call *call, size_t list_count, Items *items) {
    *items = (Items){0};
    for (size_t i = 0; i < list_count; i++) {
        JsonCursor cursor = nested_open(call, i);
        for (Item item = {.origin = i}; json_next_element(&cursor, &item.json);) {
            item.position = items->count;
            if (!nested_key(call, call->types[i]->element, item.json, &item.key))
                return false;
            if (!vector_push(call->scratch, items, item))
                return error_set_memory(call->error);
        }
    }
    return true;
}

static int by_position(const void *left, const void *right) {
    const Item *a = left, *b = right;
    return (a->position > b->position) - (a->position < b->position);
}

static int by_key(const void *left, const void *right) {
    int order = text_compare(((const Item *)left)->key, ((const Item *)right)->key);
    return order ? order : by_position(left, right);
}

static void sort(Items *items, int (*compare)(const void *, const void *)) {
    if (items->count > 1)
        qsort(items->items, items->count, sizeof(Item), compare);
}

static bool is_null(const Item *item) {
    return json_kind(item->json) == JSON_KIND_NULL;
}

// ---- Order

// Whether an optional argument is the word `other` rather than `usual`.
static bool read_option(Call *call, size_t index, const char *usual, const char *other,
                        bool *is_other) {
    Text word = call_has(call, index) ? call_text(call, index) : text_of(usual);
    *is_other = text_is_any_case(word, other);
    return *is_other || text_is_any_case(word, usual) ||
           error_set(call->error, "invalid option '%.*s': expected '%s' or '%s'", TEXT_BRIEF(word),
                     usual, other);
}

static bool return_sorted(Call *call, bool descends, bool has_nulls_last) {
    Items items;
    if (!collect(call, 1, &items))
        return false;
    sort(&items, by_key);
    size_t nulls = 0;
    while (nulls < items.count && is_null(&items.items[nulls]))
        nulls++;
    list_begin(call);
    for (size_t i = 0; !has_nulls_last && i < nulls; i++)
        list_add_json(call, TEXT("null"));
    for (size_t i = nulls; i < items.count; i++)
        list_add_json(call, items.items[descends ? items.count - 1 - (i - nulls) : i].json);
    for (size_t i = 0; has_nulls_last && i < nulls; i++)
        list_add_json(call, TEXT("null"));
    return list_return(call);
}

static bool array_sort(Call *call) {
    bool descends = false, has_nulls_last = false;
    return read_option(call, 1, "ASC", "DESC", &descends) &&
           read_option(call, 2, "NULLS FIRST", "NULLS LAST", &has_nulls_last) &&
           return_sorted(call, descends, has_nulls_last);
}

static bool array_sort_by_flags(Call *call) {
    bool descends = !call_integer(call, 1);
    return return_sorted(call, descends, call_has(call, 2) ? !call_integer(call, 2) : descends);
}

enum { LEAST = -1, GREATEST = 1 }; // the sign of a comparison that an element wins

static bool array_extreme(Call *call) {
    Items items;
    if (!collect(call, 1, &items))
        return false;
    const Item *best = NULL;
    for (size_t i = 0; i < items.count; i++) {
        const Item *item = &items.items[i];
        if (!is_null(item) &&
            (!best || text_compare(item->key, best->key) * call->function->variant > 0))
            best = item;
    }
    return !best || nested_read(call, call->result_type, best->json, &call->result);
}

// ---- Sets

// The three parts of a Venn diagram, as bits numbered by an item's `origins`.
enum { ONLY_LEFT = 1 << 1, ONLY_RIGHT = 1 << 2, BOTH = 1 << 3 };

static bool collect_sets(Call *call, Items *items) {
    if (!collect(call, call->count, items))
        return false;
    sort(items, by_key);
    for (size_t i = 0, first = 0; i < items->count; i++) {
        if (!text_equal(items->items[i].key, items->items[first].key))
            first = i;
        items->items[first].origins |= 1U << items->items[i].origin;
    }
    return true;
}

static bool lies_in(const Item *item, int parts) {
    return parts >> item->origins & 1;
}

// The distinct elements in the variant's parts, in the order in which they first appear.
static bool select_parts(Call *call) {
    Items items;
    if (!collect_sets(call, &items))
        return false;
    sort(&items, by_position);
    list_begin(call);
    for (size_t i = 0; i < items.count; i++)
        if (lies_in(&items.items[i], call->function->variant))
            list_add_json(call, items.items[i].json);
    return list_return(call);
}

static bool return_whether_found(Call *call, int part, bool wanted) {
    Items items;
    if (!collect_sets(call, &items))
        return false;
    bool found = false;
    for (size_t i = 0; i < items.count; i++)
        found |= lies_in(&items.items[i], part);
    return call_return_boolean(call, found == wanted);
}

static bool has_any_of(Call *call, const ElementSet *set, size_t index) {
    JsonCursor cursor = nested_open(call, index);
    bool has = false;
    for (Text json; !has && json_next_element(&cursor, &json);) {
        Value element;
        if (!nested_read(call, call->types[index]->element, json, &element) ||
            !element_set_has(call, set, element, &has))
            return false;
    }
    return call_return_boolean(call, has);
}

static bool array_has_any(Call *call) {
    for (size_t i = 0; i < 2; i++) {
        const ElementSet *set;
        if (!element_set_of(call, i, &set))
            return false;
        if (set)
            return has_any_of(call, set, !i);
    }
    return return_whether_found(call, BOTH, true);
}

static bool array_has_all(Call *call) {
    return return_whether_found(call, ONLY_RIGHT, false);
}

static const Function functions[] = {
    {"array_sort list_sort(list LIST<T>, direction VARCHAR?, nulls VARCHAR?) -> LIST<T>",
     array_sort,
     .help = "Sorts `'ASC'` (the default) or `'DESC'`, with `'NULLS FIRST'` (the default) or "
             "`'NULLS LAST'`.",
     .example = "array_sort([10, 9, 100], 'DESC') => [100,10,9]"},
    {"array_max list_max(list LIST<T>) -> T", array_extreme, .variant = GREATEST,
     .help = "The greatest element, ignoring NULLs.", .example = "array_max([1, NULL, 3]) => 3"},
    {"array_min list_min(list LIST<T>) -> T", array_extreme, .variant = LEAST,
     .help = "The least element, ignoring NULLs.", .example = "array_min([1, NULL, 3]) => 1"},
    {"array_distinct list_distinct(list LIST<T>) -> LIST<T>", select_parts, .variant = ONLY_LEFT,
     .help = "Each element once, where it first appears.",
     .example = "array_distinct([2, 1, 2]) => [2,1]"},
    {"array_union list_union(a LIST<T>, b LIST<T>) -> LIST<T>", select_parts,
     .variant = ONLY_LEFT | BOTH | ONLY_RIGHT, .help = "The distinct elements of either list.",
     .example = "array_union([1, 2], [2, 3]) => [1,2,3]"},
    {"array_intersect list_intersect(a LIST<T>, b LIST<T>) -> LIST<T>", select_parts,
     .variant = BOTH, .help = "The distinct elements that are in both lists.",
     .example = "array_intersect([1, 2], [2, 3]) => [2]"},
    {"array_except list_except(a LIST<T>, b LIST<T>) -> LIST<T>", select_parts,
     .variant = ONLY_LEFT, .help = "The distinct elements of `a` that are not in `b`.",
     .example = "array_except([1, 2], [2, 3]) => [1]"},
    {"array_has_all list_has_all(a LIST<T>, b LIST<T>) -> BOOLEAN", array_has_all,
     .help = "Whether `a` holds every element of `b`; the same as `a @> b`.",
     .example = "array_has_all([1, 2, 3], [3, 1]) => true"},
    {"array_has_any list_has_any arrays_overlap(a LIST<T>, b LIST<T>) -> BOOLEAN", array_has_any,
     .help = "Whether the lists share an element.",
     .example = "array_has_any([1, 2], [2, 3]) => true"},

    {"array_sort(list LIST<T>, ascending BOOLEAN, nulls_first BOOLEAN?) -> LIST<T>",
     array_sort_by_flags, .dialect = DIALECT_FLINK,
     .help = "Sorts up or down. By default, NULL is the smallest value.",
     .example = "array_sort(ARRAY[1, NULL, 2], false) => [2,1,null]"},
};

const FunctionFamily array_set_functions = {"Lists", functions, COUNT_OF(functions)};
