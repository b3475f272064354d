// A type is made anew only when a sample changes it, so the arena grows with the schema and not
// with the samples.
#include "ext/types/infer.h"

#include "ext/codec/json/json.h"
#include "ext/codec/json/scan.h"
#include "ext/codec/number.h"
#include "ext/types/hex_text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

// Past these, an object's keys are data rather than a schema, and it stays JSON.
enum { INFER_MAX_FIELDS = 1000, INFER_MAX_DEPTH = TYPE_MAX_DEPTH / 2 };

// So are those of objects that have, on average, less than a fifth of so many keys.
enum { SPARSE_FEWEST_KEYS = 32, SPARSE_RATIO = 5 };

enum {
    MAX_COMPARED_DIGITS = 2 * DECIMAL_MAX_PRECISION,

    // An amount of 17 digits is often a long float by chance. So many different ones, with no
    // other long number among them, were printed by a program.
    LONG_FLOAT_EVIDENCE = 8,
};

// ---- Digits

// Copies the digits of a number from the first that is not 0. `room` has MAX_COMPARED_DIGITS bytes.
static Text significant_digits(const NumberParts *parts, char *room) {
    size_t count = 0;
    const Text halves[] = {parts->whole, parts->fraction};
    for (const Text *half = halves; half < halves + COUNT_OF(halves); half++)
        for (size_t i = 0; i < half->size; i++)
            if (count || half->data[i] != '0')
                room[count++] = half->data[i];
    return (Text){room, count};
}

static Text without_trailing_zeros(Text digits) {
    while (digits.size && digits.data[digits.size - 1] == '0')
        digits.size--;
    return digits;
}

static bool is_shortest_form(Text digits, double real) {
    char room[NUMBER_SAFE_DIGITS + 1];
    char *end = room + sizeof room;
    Text shortest =
        text_between(number_write_digits(end, number_shortest_double(real).digits), end);
    return text_equal(without_trailing_zeros(shortest), without_trailing_zeros(digits));
}

// Whether printf, asked for as many digits, gives these. Its point is the host's, so is skipped.
static bool is_printed_form(Text digits, double real) {
    char printed[MAX_COMPARED_DIGITS + 16];
    (void)snprintf(printed, sizeof printed, "%.*e", (int)digits.size - 1, fabs(real));
    Text mantissa = {printed, strcspn(printed, "e")};
    return printed[0] == digits.data[0] && text_ends_with(mantissa, text_drop(digits, 1));
}

DoubleFit infer_double_fit(Text number, double real) {
    NumberParts parts;
    if ((number.size <= DBL_DIG && isnormal(real)) || !number_split(text_trim(number), &parts))
        return DOUBLE_KEEPS_DIGITS;
    if (isinf(real) || parts.whole.size + parts.fraction.size > MAX_COMPARED_DIGITS)
        return DOUBLE_LOSES_DIGITS;
    char room[MAX_COMPARED_DIGITS];
    Text digits = significant_digits(&parts, room);
    if (digits.size == 0 || (real != 0 && is_shortest_form(digits, real)))
        return DOUBLE_KEEPS_DIGITS;
    if (!is_printed_form(digits, real))
        return DOUBLE_LOSES_DIGITS;
    bool has_exponent = memchr(number.data, 'e', number.size) || parts.exponent;
    return has_exponent ? DOUBLE_KEEPS_DIGITS : DOUBLE_IS_LONG_FLOAT;
}

// ---- Scalars

// A numeric type under inference, and what its samples have shown: a later one may yet make a
// DECIMAL of a DOUBLE, which must then hold them all.
typedef struct {
    Type type;
    int64_t whole_digits, scale; // the most of each
    bool is_wide;                // an integer is beyond 64 bits
    bool is_fractional;          // a number has a point or an exponent
    bool is_lossy;               // a DOUBLE would lose the digits of one
    size_t long_float_count;
    double long_floats[LONG_FLOAT_EVIDENCE];
} Numbers;

static Type type_of_numbers(const Numbers *numbers) {
    int64_t digits = numbers->whole_digits + numbers->scale;
    Type decimal = {.kind = TYPE_DECIMAL,
                    .precision = digits <= U256_DIGITS ? U256_DIGITS : DECIMAL_MAX_PRECISION,
                    .scale = (int)numbers->scale};
    if (!numbers->is_fractional)
        return numbers->is_wide ? decimal : type_int64;
    size_t long_floats = numbers->long_float_count;
    bool are_amounts = numbers->is_lossy || (long_floats && long_floats < LONG_FLOAT_EVIDENCE);
    return are_amounts && digits <= DECIMAL_MAX_PRECISION ? decimal : type_double;
}

// Each of these three says whether it changed anything.
static bool raise_count(int64_t *most, int64_t count) {
    bool is_more = count > *most;
    *most = is_more ? count : *most;
    return is_more;
}

static bool raise_flag(bool *flag, bool is_set) {
    bool is_new = is_set && !*flag;
    *flag |= is_set;
    return is_new;
}

static bool add_long_float(Numbers *numbers, double real) {
    for (size_t i = 0; i < numbers->long_float_count; i++)
        if (numbers->long_floats[i] == real)
            return false;
    if (numbers->long_float_count == LONG_FLOAT_EVIDENCE)
        return false;
    numbers->long_floats[numbers->long_float_count++] = real;
    return true;
}

// `real` was read from `text`, which may also be NaN or an infinity.
static const Type *add_number(const Type *seen, Text text, double real, Arena *arena) {
    Numbers numbers = seen->kind == TYPE_NULL ? (Numbers){0} : *(const Numbers *)seen;
    NumberParts parts;
    if (!number_split(text, &parts))
        parts = (NumberParts){.exponent = DECIMAL_MAX_PRECISION + 1}; // no DECIMAL holds it
    bool is_integer = parts.whole.size + parts.negative == text.size;
    bool is_wide = is_integer && !number_parse_integer(text, &(int64_t){0});
    DoubleFit fit = numbers.is_lossy ? DOUBLE_LOSES_DIGITS : infer_double_fit(text, real);

    bool is_changed = seen->kind == TYPE_NULL;
    is_changed |= raise_count(&numbers.whole_digits, (int64_t)parts.whole.size + parts.exponent);
    is_changed |= raise_count(&numbers.scale, (int64_t)parts.fraction.size - parts.exponent);
    is_changed |= raise_flag(&numbers.is_wide, is_wide);
    is_changed |= raise_flag(&numbers.is_fractional, !is_integer);
    is_changed |= raise_flag(&numbers.is_lossy, fit == DOUBLE_LOSES_DIGITS);
    is_changed |= fit == DOUBLE_IS_LONG_FLOAT && add_long_float(&numbers, real);
    if (!is_changed)
        return seen;
    Numbers *copy = arena_new(arena, Numbers);
    if (!copy)
        return NULL;
    *copy = numbers;
    copy->type = type_of_numbers(copy);
    return &copy->type;
}

// Whether `text` is a number that some type can hold, and is not spelt like a code such as 007.
static bool read_number(Text text, double *real) {
    Text digits = text;
    text_consume(&digits, TEXT("-"));
    if (!digits.size)
        return false;
    size_t count = (size_t)(json_scan_digits(digits.data, digits.data + digits.size) - digits.data);
    bool is_code = count > 1 && digits.data[0] == '0';
    bool is_too_wide = count == digits.size && count > DECIMAL_MAX_PRECISION;
    return (count || digits.data[0] == '.') && !is_code && !is_too_wide &&
           number_parse_double(text, real) && isfinite(*real);
}

static bool admits(const Type *seen, TypeKind kind) {
    return seen->kind == TYPE_NULL || seen->kind == kind;
}

static bool admits_number(const Type *seen) {
    return seen->kind == TYPE_NULL || type_is_numeric(seen);
}

static const Type *add_text(const Type *seen, Text text) {
    if (text.size == 0 && seen->kind == TYPE_TEXT)
        return seen;
    bool may_be_hex = seen->kind == TYPE_NULL || seen == &type_sampled_hex;
    return may_be_hex && hex_text_is_lower(text) ? &type_sampled_hex : &type_text;
}

const Type *infer_cell(const Type *seen, Text cell, Arena *arena) {
    if (!cell.size)
        return seen;
    if (seen->kind == TYPE_TEXT)
        return add_text(seen, cell);
    if (text_is_any_case(cell, "true") || text_is_any_case(cell, "false"))
        return admits(seen, TYPE_BOOLEAN) ? &type_boolean : &type_text;
    double real = NAN;
    bool is_number = text_is(cell, "NaN") || text_is(cell, "inf") || text_is(cell, "-inf") ||
                     read_number(cell, &real);
    return is_number && admits_number(seen) ? add_number(seen, cell, real, arena)
                                            : add_text(seen, cell);
}

// ---- JSON

static const Type *infer(const Type *seen, Text json, size_t depth, Arena *arena);

static const Type *infer_list(const Type *seen, Text json, size_t depth, Arena *arena) {
    const Type *element = seen->element ? seen->element : &type_null;
    JsonCursor cursor = json_open(json);
    for (Text item; element && json_next_element(&cursor, &item);)
        element = infer(element, item, depth + 1, arena);
    return element && element == seen->element ? seen : type_list(arena, element);
}

typedef VECTOR(Field) Fields;

// Sets field `index` of `*schema`, which may be one past its last. The fields may be shared with
// other types, so the first change moves them into `own`.
static bool set_field(Schema *schema, Fields *own, size_t index, Field field, Arena *arena) {
    for (size_t i = own->count; i < schema->count; i++)
        if (!vector_push(arena, own, schema->fields[i]))
            return false;
    if (index < own->count)
        own->items[index] = field;
    else if (!vector_push(arena, own, field))
        return false;
    *schema = (Schema){own->items, own->count};
    return true;
}

// A struct under inference, and counts that all its versions share.
typedef struct {
    Type type;
    struct ObjectCounts {
        size_t objects, members;
    } * counts;
} Objects;

static const Type *add_object(const Type *seen, Schema schema, bool is_changed, size_t members,
                              Arena *arena) {
    bool is_first = seen->kind != TYPE_STRUCT;
    struct ObjectCounts *counts =
        is_first ? arena_new(arena, struct ObjectCounts) : ((const Objects *)seen)->counts;
    if (!counts)
        return NULL;
    counts->objects++;
    counts->members += members;
    if (!is_first && !is_changed)
        return seen;
    const Type *type = type_struct(arena, schema);
    Objects *objects = type ? arena_new(arena, Objects) : NULL;
    if (objects)
        *objects = (Objects){*type, counts};
    return (const Type *)objects;
}

// As a struct, each object would be written with a NULL for every key that it lacks.
static bool is_sparse(const Type *seen) {
    const struct ObjectCounts *counts = ((const Objects *)seen)->counts;
    size_t keys = seen->members.count;
    return keys >= SPARSE_FEWEST_KEYS && keys * counts->objects > SPARSE_RATIO * counts->members;
}

static const Type *infer_struct(const Type *seen, Text json, size_t depth, Arena *arena) {
    Schema schema = seen->members;
    Fields own = {0};
    JsonCursor cursor = json_open(json);
    size_t index = 0, count = 0;
    for (Text key, member; json_next_member(&cursor, &key, &member); index++, count++) {
        if (index >= schema.count || !json_key_is(key, schema.fields[index].name))
            for (index = 0; index < schema.count && !json_key_is(key, schema.fields[index].name);)
                index++;
        if (index == INFER_MAX_FIELDS)
            return &type_variant;
        bool is_new = index == schema.count;
        Field field = is_new ? (Field){arena_copy(arena, json_read_string(key, arena)), &type_null}
                             : schema.fields[index];
        const Type *before = field.type;
        field.type = infer(before, member, depth + 1, arena);
        if (!field.type || arena->failed ||
            ((is_new || field.type != before) && !set_field(&schema, &own, index, field, arena)))
            return NULL;
    }
    return add_object(seen, schema, own.count > 0, count, arena);
}

static const Type *infer(const Type *seen, Text json, size_t depth, Arena *arena) {
    bool may_nest = seen->kind == TYPE_NULL && depth < INFER_MAX_DEPTH;
    Text scalar = text_trim(json);
    double real;
    switch (json_kind(json)) {
    case JSON_KIND_NULL:
        return seen;
    case JSON_KIND_BOOLEAN:
        return admits(seen, TYPE_BOOLEAN) ? &type_boolean : &type_variant;
    case JSON_KIND_NUMBER:
        return admits_number(seen) && read_number(scalar, &real)
                   ? add_number(seen, scalar, real, arena)
                   : &type_variant;
    case JSON_KIND_STRING:
        scalar = text_drop(text_take(scalar, scalar.size - 1), 1);
        return admits(seen, TYPE_TEXT) ? add_text(seen, scalar) : &type_variant;
    case JSON_KIND_ARRAY:
        return may_nest || seen->kind == TYPE_LIST ? infer_list(seen, json, depth, arena)
                                                   : &type_variant;
    case JSON_KIND_OBJECT:
        return may_nest || seen->kind == TYPE_STRUCT ? infer_struct(seen, json, depth, arena)
                                                     : &type_variant;
    default:
        return &type_variant;
    }
}

const Type *infer_json(const Type *seen, Text json, Arena *arena) {
    return infer(seen, json, 0, arena);
}

// ---- Finishing

bool infer_has_long_floats(const Type *seen) {
    if (seen->kind == TYPE_DOUBLE)
        return ((const Numbers *)seen)->long_float_count == LONG_FLOAT_EVIDENCE;
    bool is_found = seen->element && infer_has_long_floats(seen->element);
    for (size_t i = 0; i < seen->members.count; i++)
        is_found |= infer_has_long_floats(seen->members.fields[i].type);
    return is_found;
}

const Type *infer_finish(const Type *seen, Arena *arena) {
    if (!seen)
        return NULL;
    if (seen->kind == TYPE_INTEGER)
        return &type_int64;
    if (seen->kind == TYPE_DOUBLE)
        return &type_double;
    if (seen->kind == TYPE_NULL)
        return &type_text;
    if (seen->kind == TYPE_LIST)
        return type_list(arena, infer_finish(seen->element, arena));
    if (seen->kind != TYPE_STRUCT)
        return seen;
    if (seen->members.count == 0 || is_sparse(seen))
        return &type_variant;
    Field *fields = arena_array(arena, Field, seen->members.count);
    for (size_t i = 0; fields && i < seen->members.count; i++) {
        fields[i] = seen->members.fields[i];
        fields[i].type = infer_finish(fields[i].type, arena);
    }
    return type_struct(arena, (Schema){fields, seen->members.count});
}
