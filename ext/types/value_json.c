#include "ext/types/value_json.h"

#include "ext/codec/hex.h"
#include "ext/codec/json/json.h"
#include "ext/codec/json/scan.h"
#include "ext/codec/number.h"
#include "ext/codec/time/calendar.h"
#include "ext/types/type_name.h"
#include "ext/types/value_text.h"

#include <math.h>

// The index of the field that `key` names, or SIZE_MAX. Members mostly come in order, so the search
// starts at `guess`.
static size_t find_field(Schema schema, Text key, size_t guess) {
    for (size_t i = guess; i < schema.count; i++)
        if (json_key_is(key, schema.fields[i].name))
            return i;
    for (size_t i = 0; i < guess; i++)
        if (json_key_is(key, schema.fields[i].name))
            return i;
    return SIZE_MAX;
}

// Fills `members`, and says whether there are others.
static bool split_struct(Schema schema, Text json, Text *members) {
    bool has_unknown = false;
    for (size_t i = 0; i < schema.count; i++)
        members[i].data = NULL;
    size_t guess = 0;
    JsonCursor cursor = json_open(json);
    for (Text key, member; json_next_member(&cursor, &key, &member);) {
        size_t index = find_field(schema, key, guess);
        if (index == SIZE_MAX) {
            has_unknown = true;
        } else if (!members[index].data) {
            members[index] = member;
            guess = index + 1;
        }
    }
    for (size_t i = 0; i < schema.count; i++)
        if (!members[i].data)
            members[i] = TEXT("null");
    return has_unknown;
}

Text *value_split_struct(const Type *type, Text json, Arena *arena) {
    Text *members = arena_array(arena, Text, type->members.count + 1);
    if (members)
        split_struct(type->members, json, members);
    return members;
}

// ---- Reading

static bool misfit(const Type *type, Text json, Error *error) {
    return error_set(error, "expected %s but found %s: %.*s", type_name(type).string,
                     json_kind_name(json_kind(json)), TEXT_BRIEF(json));
}

static bool is_count(const Type *type) {
    return (type->kind == TYPE_INTEGER && type->bits == 64) || type->kind == TYPE_TIMESTAMP;
}

static bool parse_scalar(const Type *type, Text json, JsonKind kind, Arena *arena, Value *value,
                         Error *error) {
    Text text = kind == JSON_KIND_STRING ? json_read_string(json, arena) : json;
    if (!text.data)
        return error_set_memory(error);
    if (type->kind == TYPE_TEXT) {
        *value = value_bytes(text);
        return true;
    }
    if (is_count(type) && kind == JSON_KIND_NUMBER && number_parse_integer(text, &value->integer)) {
        value->tag = VALUE_INTEGER;
        return true;
    }
    bool fits = kind == JSON_KIND_STRING || (kind == JSON_KIND_NUMBER && type_is_numeric(type)) ||
                (kind == JSON_KIND_BOOLEAN && type->kind == TYPE_BOOLEAN);
    return fits ? value_parse_text(type, text, arena, value, error) : misfit(type, json, error);
}

static bool parse_any(const Type *type, Text json, Arena *arena, Value *value, Error *error) {
    JsonKind kind = json_kind(json);
    if (kind == JSON_KIND_NULL) {
        *value = value_null();
        return true;
    }
    if (kind == JSON_KIND_INVALID || type->kind == TYPE_NULL)
        return misfit(type, json, error);
    if (ascii_is_space(json.data[0]) || ascii_is_space(json.data[json.size - 1]))
        json = text_trim(json);
    if (!type_is_json(type))
        return parse_scalar(type, json, kind, arena, value, error);
    JsonKind wanted = type->kind == TYPE_LIST ? JSON_KIND_ARRAY : JSON_KIND_OBJECT;
    *value = value_bytes(json);
    return type->kind == TYPE_VARIANT || kind == wanted || misfit(type, json, error);
}

// Nearly every value is a plain string read as text, a number read as a BIGINT or a
// TIMESTAMP, or an object read as a VARIANT.
bool value_parse_json(const Type *type, Text json, Arena *arena, Value *value, Error *error) {
    if (type->kind == TYPE_TEXT && json.size >= 2 && json.data[0] == '"' &&
        json.data[json.size - 1] == '"') {
        value->tag = VALUE_BYTES;
        value->bytes = json_read_string(json, arena);
        return value->bytes.data || error_set_memory(error);
    }
    if (type->kind == TYPE_VARIANT && json.size >= 2 && json.data[0] == '{' &&
        json.data[json.size - 1] == '}') {
        value->tag = VALUE_BYTES;
        value->bytes = json;
        return true;
    }
    value->tag = VALUE_INTEGER;
    return (is_count(type) && number_parse_integer(json, &value->integer)) ||
           parse_any(type, json, arena, value, error);
}

// ---- Checking

// One step of the way to a value: a key, or else a position counted from 1.
typedef struct Trail {
    const struct Trail *parent;
    Text key;
    size_t position;
} Trail;

static void append_trail(Buffer *out, const Trail *trail) {
    if (!trail)
        return;
    append_trail(out, trail->parent);
    if (trail->position)
        buffer_format(out, "[%zu]", trail->position);
    else
        buffer_format(out, ".%.*s",
                      TEXT_BRIEF(text_drop(text_take(trail->key, trail->key.size - 1), 1)));
}

static bool blame(const Trail *trail, Error *error) {
    Buffer path = {0};
    append_trail(&path, trail);
    if (path.size)
        error_format_prefix(error, "at %.*s", TEXT_ARGS(buffer_text(&path)));
    buffer_free(&path);
    return false;
}

// Most leaves need not be read to be checked.
static inline bool fits_at_a_glance(const Type *type, Text json) {
    enum { SAFE_DIGITS = 18, SAFE_REAL_DIGITS = 15 };
    const char *end = json.data + json.size;
    if (type->kind == TYPE_INTEGER && type->bits == 64)
        return json.size && json.size <= SAFE_DIGITS && json_scan_digits(json.data, end) == end;
    return type->kind == TYPE_TEXT ||
           (type->kind == TYPE_DOUBLE && json.size && json.size <= SAFE_REAL_DIGITS &&
            ascii_is_digit(json.data[0]));
}

static const char *glance(const Type *type, const char *at, const char *end);

static const char *glance_at_members(Schema members, const char *at, const char *end) {
    for (size_t next = 0; next == 0 || *at == ','; next++) {
        at = json_scan_space(at + 1, end);
        const char *quote = *at == '"' ? json_scan_string(at + 1, end, JSON_STOP_QUOTING) : at;
        if (*quote != '"' || quote[1] != ':')
            return NULL;
        while (next < members.count &&
               !text_equal(members.fields[next].name, text_between(at + 1, quote)))
            next++;
        if (next == members.count || !(at = glance(members.fields[next].type, quote + 2, end)))
            return NULL;
    }
    return *at == '}' ? at + 1 : NULL;
}

// Checks the usual value in one pass: its members are in the struct's order, and every leaf fits at
// a glance. Gives where the value ends, or NULL if it needs a closer look.
static const char *glance(const Type *type, const char *at, const char *end) {
    at = json_scan_space(at, end);
    if (type->kind == TYPE_STRUCT)
        return *at == '{' ? glance_at_members(type->members, at, end) : NULL;
    Text leaf = {at, json_value_size(text_between(at, end))};
    bool fits = type->kind == TYPE_LIST ? type->element->kind == TYPE_TEXT && *at == '['
                                        : fits_at_a_glance(type, leaf);
    return fits ? at + leaf.size : NULL;
}

static bool check(const Type *type, Text json, const Trail *trail, const LeafCheck *leaves,
                  Arena *scratch, Error *error) {
    if (fits_at_a_glance(type, json) ||
        (type_is_json(type) && json.size && glance(type, json.data, json.data + json.size)))
        return true;
    Value value;
    if (!value_parse_json(type, json, scratch, &value, error))
        return blame(trail, error);
    if (!type_is_json(type))
        return !leaves || leaves->accepts(leaves->context, type, json, value, error) ||
               blame(trail, error);
    JsonCursor cursor = json_open(json);
    Trail step = {.parent = trail};
    Text child;
    if (type->kind == TYPE_LIST)
        for (step.position = 1; json_next_element(&cursor, &child); step.position++)
            if (!check(type->element, child, &step, leaves, scratch, error))
                return false;
    if (type->kind == TYPE_MAP)
        while (json_next_member(&cursor, &step.key, &child))
            if (!check(type->key, step.key, &step, leaves, scratch, error) ||
                !check(type->element, child, &step, leaves, scratch, error))
                return false;
    if (type->kind == TYPE_STRUCT)
        for (size_t guess = 0; json_next_member(&cursor, &step.key, &child);) {
            size_t index = find_field(type->members, step.key, guess);
            if (index == SIZE_MAX)
                continue;
            if (!check(type->members.fields[index].type, child, &step, leaves, scratch, error))
                return false;
            guess = index + 1;
        }
    return true;
}

bool value_check_json(const Type *type, Text json, Arena *scratch, Error *error) {
    return check(type, json, NULL, NULL, scratch, error);
}

bool value_check_leaves(const Type *type, Text json, LeafCheck leaves, Arena *scratch,
                        Error *error) {
    return check(type, json, NULL, &leaves, scratch, error);
}

bool value_check_members(Schema members, Text json, Error *error) {
    JsonCursor cursor = json_open(json);
    Text key, member;
    for (size_t i = 0; json_next_member(&cursor, &key, &member); i++) {
        bool is_known = json_kind(member) == JSON_KIND_NULL;
        for (size_t k = 0; !is_known && k < members.count; k++)
            is_known = json_key_is(key, members.fields[(i + k) % members.count].name);
        if (!is_known) {
            error_format(error, "the member %.*s is not in its type", TEXT_BRIEF(key));
            return error_hint(error, "declare the column with all its members, or as VARIANT");
        }
    }
    return true;
}

// ---- Writing

typedef struct {
    Buffer *out;
    JsonStyle style;
    Arena arena;
} Printer;

static void print(Printer *printer, const Type *type, Text json);

static void print_list(Printer *printer, const Type *type, Text json) {
    if (type->element->kind == TYPE_TEXT && json_is_compact_strings(json)) {
        buffer_append(printer->out, json);
        return;
    }
    buffer_append_byte(printer->out, '[');
    JsonCursor cursor = json_open(json);
    for (Text element; json_next_element(&cursor, &element);) {
        json_append_comma(printer->out);
        print(printer, type->element, element);
    }
    buffer_append_byte(printer->out, ']');
}

// A struct's fields in order, then whatever else it has; for a map, that is everything.
static void print_object(Printer *printer, const Type *type, Text json) {
    Buffer *out = printer->out;
    buffer_append_byte(out, '{');
    Schema schema = type->members;
    Text few[16];
    Text *members =
        schema.count <= COUNT_OF(few) ? few : arena_array(&printer->arena, Text, schema.count);
    bool has_unknown = !schema.count || (members && split_struct(schema, json, members));
    for (size_t i = 0; members && i < schema.count; i++) {
        json_append_key(out, schema.fields[i].name);
        print(printer, schema.fields[i].type, members[i]);
    }
    JsonCursor cursor = json_open(json);
    for (Text key, member; has_unknown && json_next_member(&cursor, &key, &member);) {
        if (find_field(schema, key, 0) != SIZE_MAX)
            continue;
        json_append_comma(out);
        buffer_append(out, key);
        buffer_append_byte(out, ':');
        print(printer, type->kind == TYPE_MAP ? type->element : &type_variant, member);
    }
    buffer_append_byte(out, '}');
}

// What does not fit its type is printed as it came.
static void print(Printer *printer, const Type *type, Text json) {
    JsonKind kind = json_kind(json);
    Value value;
    Error ignored;
    if (type->kind == TYPE_TEXT && kind == JSON_KIND_STRING)
        buffer_append(printer->out, json);
    else if (type->kind == TYPE_LIST && kind == JSON_KIND_ARRAY)
        print_list(printer, type, json);
    else if ((type->kind == TYPE_STRUCT || type->kind == TYPE_MAP) && kind == JSON_KIND_OBJECT)
        print_object(printer, type, json);
    else if (!type_is_json(type) && value_parse_json(type, json, &printer->arena, &value, &ignored))
        value_append_json(printer->out, type, value, printer->style);
    else
        json_append_compact(printer->out, json);
}

static void append_nested(Buffer *out, const Type *type, Text json, JsonStyle style) {
    if (style == JSON_STYLE_CARRIED ||
        (style == JSON_STYLE_UNTYPED && type->kind == TYPE_VARIANT)) {
        buffer_append(out, json);
        return;
    }
    Printer printer = {.out = out, .style = style};
    print(&printer, type, json);
    out->failed |= printer.arena.failed;
    arena_free(&printer.arena);
}

static bool is_bare(const Type *type, Value value, JsonStyle style) {
    return type->kind == TYPE_BOOLEAN || type_is_integer(type) ||
           (type->kind == TYPE_DOUBLE && isfinite(value.real)) ||
           (type->kind == TYPE_DECIMAL && style == JSON_STYLE_GOLDSKY) ||
           (type_is_numeric(type) && type->kind != TYPE_DOUBLE &&
            (style == JSON_STYLE_VARIANT || style == JSON_STYLE_UNTYPED));
}

void value_append_json(Buffer *out, const Type *type, Value value, JsonStyle style) {
    if (value_is_null(value) ||
        (type->kind == TYPE_DOUBLE && !isfinite(value.real) && style > JSON_STYLE_UNTYPED)) {
        buffer_append(out, TEXT("null"));
    } else if (type->kind == TYPE_TEXT) {
        json_append_string(out, value.bytes);
    } else if (type_is_json(type)) {
        append_nested(out, type, value.bytes, style);
    } else if (type->kind == TYPE_TIMESTAMP && style == JSON_STYLE_VARIANT &&
               instant_to_ticks(instant_from_ticks(value.integer, type->scale), 3,
                                &value.integer)) {
        number_append_integer(out, value.integer);
    } else if (is_bare(type, value, style)) {
        value_append_text(out, type, value);
    } else {
        buffer_append_byte(out, '"');
        if (type->kind == TYPE_BINARY && style == JSON_STYLE_GOLDSKY)
            hex_append(out, value.bytes);
        else
            value_append_text(out, type, value);
        buffer_append_byte(out, '"');
    }
}
