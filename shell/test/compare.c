#include "shell/test/compare.h"

#include "ext/base/hash_table.h"
#include "ext/codec/json/canonical.h"
#include "ext/codec/json/json.h"
#include "ext/types/value_json.h"

enum { MAX_SHOWN_ROWS = 10 }; // of each kind of difference

#define NO_PLACE SIZE_MAX

void compare_append_json(Buffer *out, const Config *value) {
    if (value->kind == CONFIG_NULL) {
        buffer_append_string(out, "null");
        return;
    }
    if (value->kind == CONFIG_SCALAR) {
        bool is_bare = value->is_plain && json_validate(value->text, &(Error){0});
        if (is_bare)
            buffer_append(out, value->text);
        else
            json_append_string(out, value->text);
        return;
    }
    buffer_append_byte(out, value->kind == CONFIG_MAP ? '{' : '[');
    for (size_t i = 0; i < value->count; i++) {
        if (value->kind == CONFIG_MAP)
            json_append_key(out, value->items[i].key);
        else
            json_append_comma(out);
        compare_append_json(out, &value->items[i]);
    }
    buffer_append_byte(out, value->kind == CONFIG_MAP ? '}' : ']');
}

bool compare_is_recorded(const Expectation *expectation) {
    return expectation->entry && expectation->entry->kind != CONFIG_NULL;
}

// ---- The columns

static size_t column_at(const Expectation *expectation, size_t place) {
    size_t column = 0;
    while (column < expectation->width && expectation->places[column] != place)
        column++;
    return column;
}

static void add_column(Expectation *expectation, size_t place, Arena *arena) {
    if (column_at(expectation, place) < expectation->width)
        return;
    Text name = place == NO_PLACE ? TEXT(OP_COLUMN) : expectation->node->schema.fields[place].name;
    expectation->columns[expectation->width] = arena_copy(arena, name);
    expectation->places[expectation->width++] = place;
}

static bool add_named_columns(Expectation *expectation, const Config *row, Arena *arena,
                              Error *error) {
    Schema schema = expectation->node->schema;
    if (row->kind != CONFIG_MAP || row->count == 0)
        return config_error(row, error, "a row must be a map from column to value");
    for (size_t i = 0; i < row->count; i++) {
        const Config *cell = &row->items[i];
        size_t place = schema_find(schema, cell->key, false);
        if (place == NO_PLACE && !text_is(cell->key, OP_COLUMN)) {
            error_format(error, "%s has no column '%.*s'", expectation->name,
                         TEXT_BRIEF(cell->key));
            schema_suggest(schema, cell->key, error);
            return config_locate(cell, error);
        }
        add_column(expectation, place, arena);
    }
    return true;
}

// OP_COLUMN is always compared, since a delete must not pass for the insert that was expected.
static bool choose_columns(Expectation *expectation, Arena *arena, Error *error) {
    const Node *node = expectation->node;
    size_t row_count = expectation->entry ? expectation->entry->count : 0;
    expectation->columns = arena_array(arena, Text, node->schema.count + 1);
    expectation->places = arena_array(arena, size_t, node->schema.count + 1);
    if (arena->failed)
        return error_set_memory(error);
    for (size_t i = 0; i < row_count; i++)
        if (!add_named_columns(expectation, &expectation->entry->items[i], arena, error))
            return false;
    for (size_t i = 0; row_count == 0 && i < node->schema.count; i++)
        add_column(expectation, i, arena);
    add_column(expectation, node->op_column, arena);
    return true;
}

// ---- The rows

static Text print(const Type *type, Value value, Arena *arena) {
    Buffer out = {0};
    value_append_json(&out, type, value, JSON_STYLE_PRINTED);
    return buffer_move(&out, arena);
}

// Whether reading `json` as a DECIMAL would round it, and so let a wrong number pass.
static bool has_more_decimals(const Type *type, Text json) {
    size_t point = text_find(json, TEXT("."));
    if (type->kind != TYPE_DECIMAL || point == TEXT_NOT_FOUND)
        return false;
    for (size_t i = point + 1; i < json.size && ascii_is_digit(json.data[i]); i++)
        if (i - point > (size_t)type->scale && json.data[i] != '0')
            return true;
    return false;
}

// 5 and "5" are the same U256. What is no value of the type stays as written, and equals nothing.
static Text print_expected(const Type *type, const Config *cell, Arena *arena) {
    Buffer out = {0};
    compare_append_json(&out, cell);
    Text json = buffer_move(&out, arena);
    Error ignored;
    Value value;
    bool fits = json.data && type->kind != TYPE_NULL && !has_more_decimals(type, json) &&
                !(type->kind == TYPE_DATE && text_find(json, TEXT(":")) != TEXT_NOT_FOUND) &&
                value_check_json(type, json, arena, &ignored) &&
                value_parse_json(type, json, arena, &value, &ignored);
    return fits ? print(type, value, arena) : json;
}

static const Text *read_expected_row(const Expectation *expectation, const Config *row,
                                     Arena *arena) {
    Schema schema = expectation->node->schema;
    Text *cells = arena_array(arena, Text, expectation->width);
    for (size_t i = 0; cells && i < expectation->width; i++)
        cells[i] = text_is(expectation->columns[i], OP_COLUMN) ? TEXT("\"i\"") : TEXT("null");
    for (size_t i = 0; cells && i < row->count; i++) {
        size_t place = schema_find(schema, row->items[i].key, false);
        const Type *type = place == NO_PLACE ? &type_text : schema.fields[place].type;
        cells[column_at(expectation, place)] = print_expected(type, &row->items[i], arena);
    }
    return cells;
}

bool compare_prepare(Expectation *expectation, Arena *arena, Error *error) {
    const Config *entry = expectation->entry;
    if (compare_is_recorded(expectation) && entry->kind != CONFIG_LIST)
        return config_error(entry, error, "what %s gives must be a list of rows; [] for none",
                            expectation->name);
    if (!choose_columns(expectation, arena, error))
        return false;
    for (size_t i = 0; entry && i < entry->count; i++)
        (void)vector_push(arena, &expectation->expected,
                          read_expected_row(expectation, &entry->items[i], arena));
    return !arena->failed || error_set_memory(error);
}

bool compare_take_rows(Expectation *expectation, Rows *rows, Arena *arena, Error *error) {
    for (size_t row = 0; row < rows->count; row++) {
        Text *cells = arena_array(arena, Text, expectation->width);
        if (!cells || !vector_push(arena, &expectation->actual, cells))
            return error_set_memory(error);
        for (size_t i = 0; i < expectation->width; i++) {
            size_t place = expectation->places[i];
            Value value = value_bytes(TEXT("i"));
            if (place != NO_PLACE && !rows_cell(rows, row, place, &value, error))
                return false;
            cells[i] =
                print(place == NO_PLACE ? &type_text : expectation->node->schema.fields[place].type,
                      value, arena);
        }
    }
    return !arena->failed || error_set_memory(error);
}

// ---- Their difference

typedef struct {
    const Expectation *expectation;
    Arena *arena;
    PrintedRows missing, extra;
} Difference;

// The order of a map's keys means nothing.
static Text comparable(Text cell, Arena *arena) {
    if (json_kind(cell) != JSON_KIND_OBJECT && json_kind(cell) != JSON_KIND_ARRAY)
        return cell;
    Buffer out = {0};
    json_append_canonical(&out, cell, JSON_KEYS_SORTED, arena);
    return buffer_move(&out, arena);
}

static bool cells_equal(Text a, Text b, Arena *arena) {
    return text_equal(comparable(a, arena), comparable(b, arena));
}

static Text row_key(const Difference *difference, const Text *row) {
    Buffer key = {0};
    for (size_t i = 0; i < difference->expectation->width; i++) {
        buffer_append(&key, comparable(row[i], difference->arena));
        buffer_append_byte(&key, '\n');
    }
    return buffer_move(&key, difference->arena);
}

// Adds to `left` the rows of `these` that have no partner of their own among `those`.
static void subtract(const Difference *difference, PrintedRows these, PrintedRows those,
                     PrintedRows *left) {
    Arena *arena = difference->arena;
    HashTable counts = {0};
    for (size_t i = 0; i < those.count && !arena->failed; i++) {
        Text key = row_key(difference, those.items[i]);
        size_t *count = hash_table_get(&counts, key);
        count = count ? count : arena_new(arena, size_t);
        if (count && hash_table_put(&counts, key, count))
            ++*count;
        else
            arena->failed = true;
    }
    for (size_t i = 0; i < these.count && !arena->failed; i++) {
        size_t *count = hash_table_get(&counts, row_key(difference, these.items[i]));
        if (count && *count > 0)
            --*count;
        else
            (void)vector_push(arena, left, these.items[i]);
    }
    hash_table_free(&counts);
}

static bool is_plain_insert(const Expectation *expectation, const Text *row, size_t column) {
    return text_is(expectation->columns[column], OP_COLUMN) && text_is(row[column], "\"i\"");
}

// With `other`, a column in which the two differ shows both values.
static void append_row(const Difference *difference, const char *label, const Text *row,
                       const Text *other, Buffer *report) {
    const Expectation *expectation = difference->expectation;
    buffer_format(report, "    %s\n", label);
    for (size_t i = 0; i < expectation->width; i++) {
        Text name = expectation->columns[i];
        if (other && !cells_equal(row[i], other[i], difference->arena))
            buffer_format(report, "    - %.*s: %.*s\n    + %.*s: %.*s\n", TEXT_ARGS(name),
                          TEXT_ARGS(row[i]), TEXT_ARGS(name), TEXT_ARGS(other[i]));
        else if (!is_plain_insert(expectation, row, i))
            buffer_format(report, "      %.*s: %.*s\n", TEXT_ARGS(name), TEXT_ARGS(row[i]));
    }
}

// The unexpected row that is most like `row`, if it is like it at all or nothing else is left over.
static size_t find_nearest(const Difference *difference, const Text *row) {
    const Expectation *expectation = difference->expectation;
    size_t nearest = difference->missing.count == difference->extra.count ? 0 : SIZE_MAX, most = 0;
    for (size_t k = 0; k < difference->extra.count; k++) {
        size_t same = 0;
        for (size_t i = 0; i < expectation->width; i++)
            same += text_equal(row[i], difference->extra.items[k][i]) &&
                    !is_plain_insert(expectation, row, i);
        nearest = same > most ? k : nearest;
        most = same > most ? same : most;
    }
    return nearest;
}

static void remove_row(PrintedRows *rows, size_t index) {
    rows->count--;
    memmove((void *)(rows->items + index), (void *)(rows->items + index + 1),
            (rows->count - index) * sizeof *rows->items);
}

static void append_difference(Difference *difference, Buffer *report) {
    PrintedRows *missing = &difference->missing, *extra = &difference->extra;
    for (size_t shown = 0; missing->count > 0 && shown < MAX_SHOWN_ROWS; shown++) {
        size_t nearest = find_nearest(difference, missing->items[0]);
        if (nearest < extra->count) {
            append_row(difference, "a row differs (- expected, + actual):", missing->items[0],
                       extra->items[nearest], report);
            remove_row(extra, nearest);
        } else {
            append_row(difference, "a row is missing:", missing->items[0], NULL, report);
        }
        remove_row(missing, 0);
    }
    size_t shown = extra->count < MAX_SHOWN_ROWS ? extra->count : MAX_SHOWN_ROWS;
    for (size_t i = 0; i < shown; i++)
        append_row(difference, "a row was not expected:", extra->items[i], NULL, report);
    if (missing->count + extra->count > shown)
        buffer_format(report, "    and %zu more missing, and %zu more not expected\n",
                      missing->count, extra->count - shown);
}

// SIZE_MAX if there is none. Both sides have as many rows.
static size_t first_out_of_order(const Difference *difference) {
    const Expectation *expectation = difference->expectation;
    for (size_t i = 0; i < expectation->actual.count; i++)
        if (!text_equal(row_key(difference, expectation->expected.items[i]),
                        row_key(difference, expectation->actual.items[i])))
            return i;
    return SIZE_MAX;
}

bool compare_rows(const Expectation *expectation, bool is_ordered, Arena *arena, Buffer *report) {
    if (!compare_is_recorded(expectation)) {
        buffer_format(report,
                      "  %s: the case does not say which rows to expect; --update records them\n",
                      expectation->name);
        return false;
    }
    PrintedRows expected = expectation->expected, actual = expectation->actual;
    Difference difference = {expectation, arena};
    subtract(&difference, expected, actual, &difference.missing);
    subtract(&difference, actual, expected, &difference.extra);
    bool has_same_rows = difference.missing.count + difference.extra.count == 0 && !arena->failed;
    size_t misplaced = has_same_rows && is_ordered ? first_out_of_order(&difference) : SIZE_MAX;
    if (has_same_rows && misplaced == SIZE_MAX)
        return true;
    buffer_format(report, "  %s:%zu: %s: ", expectation->entry->file, expectation->entry->line,
                  expectation->name);
    if (has_same_rows) {
        buffer_format(report, "the rows are in another order\n");
        Text label = arena_format(arena, "row %zu (- expected, + actual):", misplaced + 1);
        append_row(&difference, label.data ? label.data : "", expected.items[misplaced],
                   actual.items[misplaced], report);
        return false;
    }
    buffer_format(report, "expected %zu row%s, got %zu\n", expected.count,
                  expected.count == 1 ? "" : "s", actual.count);
    append_difference(&difference, report);
    return false;
}
