#include "ext/types/cast.h"

#include "ext/base/hash_table.h"
#include "ext/base/utf8.h"
#include "ext/codec/json/json.h"
#include "ext/codec/time/zone.h"
#include "ext/types/packed.h"
#include "ext/types/type_name.h"
#include "ext/types/value_json.h"
#include "ext/types/value_text.h"

#include <float.h>
#include <math.h>

typedef struct {
    const Type *from, *to;
    bool is_lenient;
    Arena *arena;
    Error *error;
} Cast;

// Converts a value that is not NULL.
typedef bool Conversion(const Cast *cast, Value value, Value *result);

static bool run(const Cast *cast, Value value, Value *result);

// The same cast, between other types.
static bool run_between(const Cast *cast, const Type *from, const Type *to, Value value,
                        Value *result) {
    return run(&(Cast){from, to, cast->is_lenient, cast->arena, cast->error}, value, result);
}

// Moves the contents of `buffer` into the result, and frees it.
static bool finish(const Cast *cast, Buffer *buffer, bool succeeded, Value *result) {
    *result = value_bytes(buffer_move(buffer, cast->arena));
    return succeeded && (result->bytes.data || error_set_memory(cast->error));
}

static bool out_of_range(const Cast *cast, Value value) {
    Buffer text = {0};
    value_append_text(&text, cast->from, value);
    error_format(cast->error, "overflow: %.*s is out of range for %s",
                 TEXT_ARGS(buffer_text(&text)), type_name(cast->to).string);
    buffer_free(&text);
    return false;
}

// ---- Numbers

static bool to_boolean(const Cast *cast, Value value, Value *result) {
    Wide number = {0};
    if (value.tag != VALUE_REAL)
        packed_read_number(cast->from, value, &number);
    *result = value_integer(value.tag == VALUE_REAL ? value.real != 0 : number.size != 0);
    return true;
}

static bool to_double(const Cast *cast, Value value, Value *result) {
    double real = 0;
    if (value.tag == VALUE_BYTES) {
        Wide number;
        packed_read_number(cast->from, value, &number);
        real = wide_to_double(&number, cast->from->scale);
    } else if (value.tag == VALUE_INTEGER) {
        real = cast->to->bits == 32 ? (float)value.integer : (double)value.integer;
    } else {
        real = value.real;
    }
    *result = value_real(cast->to->bits == 32 ? (float)real : real);
    return true;
}

// A double is scaled as a double, as Arrow does it. Past 2^53 that makes digits up, so a number
// that is short enough to have been written keeps its own: 1e18 is not 999999999999999958.3. At
// scale 0 nothing is multiplied, and the result is the double's exact value, as in Arrow.
static bool scale_real(double real, int scale, Rounding rounding, Wide *number) {
    double scaled = real * pow(10, scale);
    if (scale && isfinite(real) && fabs(scaled) >= 0x1p53) {
        Shortest written = number_shortest_double(real);
        wide_from_integer(number, (int64_t)(real < 0 ? -written.digits : written.digits));
        if (wide_fits_digits(number, DBL_DIG))
            return wide_rescale(number, written.exponent + scale, rounding);
    }
    return wide_from_double(number, rounding == ROUND_HALF_AWAY ? round(scaled) : scaled);
}

// A number counted in units of 10^-`scale`.
static bool read_scaled(const Type *type, Value value, int scale, Rounding rounding, Wide *number) {
    if (value.tag == VALUE_REAL)
        return scale_real(value.real, scale, rounding, number);
    packed_read_number(type, value, number);
    return wide_rescale(number, scale - (type->kind == TYPE_DECIMAL ? type->scale : 0), rounding);
}

static bool to_exact(const Cast *cast, Value value, Value *result) {
    const Type *to = cast->to;
    Rounding rounding = to->kind == TYPE_DECIMAL ? ROUND_HALF_AWAY : ROUND_TOWARD_ZERO;
    Wide number;
    return read_scaled(cast->from, value, to->scale, rounding, &number)
               ? packed_make_number(to, &number, cast->arena, result, cast->error)
               : out_of_range(cast, value);
}

static bool from_word(const Cast *cast, Value value, Value *result) {
    if (cast->to->kind == TYPE_I256 && value.bytes.size == PACKED_I256_SIZE &&
        value.bytes.data[0] == !(value.bytes.data[1] & 0x80)) {
        *result = value;
        return true;
    }
    if (value.bytes.size != WIDE_WORD_SIZE)
        return error_set(cast->error, "invalid length for %s: %zu bytes, not 32",
                         type_name(cast->to).string, value.bytes.size);
    Wide number;
    wide_from_word(&number, (const uint8_t *)value.bytes.data, cast->to->kind == TYPE_I256);
    return packed_make_number(cast->to, &number, cast->arena, result, cast->error);
}

static bool to_word(const Cast *cast, Value value, Value *result) {
    *result = value_bytes(text_drop(value.bytes, packed_size(cast->from) - WIDE_WORD_SIZE));
    return true;
}

// ---- Times

// A number counts the type's own units; but the plain TIMESTAMP, which is in nanoseconds, takes
// seconds.
static bool number_to_time(const Cast *cast, Value value, Value *result) {
    const Type *to = cast->to;
    Wide number;
    int64_t count = 0;
    bool fits = read_scaled(cast->from, value, to->scale == 9 ? 9 : 0, ROUND_FLOOR, &number) &&
                wide_to_integer(&number, &count);
    if (to->kind == TYPE_DATE)
        fits = fits && packed_integer_fits(&type_int32, count);
    if (to->kind == TYPE_TIME)
        fits = fits && count >= 0 && count < NANOSECONDS_PER_DAY;
    *result = value_integer(count);
    return fits || out_of_range(cast, value);
}

// As in Arrow, a value that gets a zone keeps its reading of the clock, and a timestamp that
// changes or loses one keeps its instant.
static bool between_times(const Cast *cast, Value value, Value *result) {
    Instant instant;
    if (cast->from->kind == TYPE_TIMESTAMP)
        instant = instant_from_ticks(value.integer, cast->from->scale);
    else if (!instant_make(value.integer, 0, &instant))
        return out_of_range(cast, value);
    if (cast->to->kind != TYPE_TIMESTAMP)
        instant = time_zone_to_local(cast->from->zone, instant);
    else if (!cast->from->zone &&
             !time_zone_from_local(cast->to->zone, instant, &instant, cast->error))
        return false;
    *result =
        value_integer(cast->to->kind == TYPE_DATE ? instant_days(instant) : instant_time(instant));
    return cast->to->kind != TYPE_TIMESTAMP ||
           instant_to_ticks(instant, cast->to->scale, &result->integer) ||
           out_of_range(cast, value);
}

// ---- Text

static bool keep(const Cast *cast __attribute__((unused)), Value value, Value *result) {
    *result = value;
    return true;
}

static bool from_text(const Cast *cast, Value value, Value *result) {
    bool is_trimmed = cast->to->kind == TYPE_DECIMAL || cast->to->kind == TYPE_I256;
    Text text = is_trimmed ? text_trim(value.bytes) : value.bytes;
    return value_parse_rounded(cast->to, text, cast->arena, result, cast->error);
}

static bool to_text(const Cast *cast, Value value, Value *result) {
    Buffer text = {0};
    value_append_text(&text, cast->from, value);
    return finish(cast, &text, true, result);
}

static bool binary_to_text(const Cast *cast, Value value, Value *result) {
    *result = value;
    size_t valid = utf8_valid_size(value.bytes);
    if (valid == value.bytes.size)
        return true;
    error_format(cast->error, "invalid UTF-8 at byte %zu of a BINARY", valid + 1);
    return error_hint(cast->error, "encode(x, 'hex') writes any bytes as text");
}

// ---- Nested values

// Reads `json` as a `from`, and casts it.
static bool run_on_json(const Cast *cast, const Type *from, const Type *to, Text json,
                        Value *result) {
    Value value;
    return value_parse_json(from, json, cast->arena, &value, cast->error) &&
           run_between(cast, from, to, value, result);
}

static bool append_part(const Cast *cast, const Type *from, const Type *to, Text json,
                        Buffer *out) {
    Value part;
    if (!run_on_json(cast, from, to, json, &part))
        return false;
    value_append_json(out, to, part, JSON_STYLE_CARRIED);
    return true;
}

// As Arrow shows it: [a, b].
static bool list_to_text(const Cast *cast, Value value, Value *result) {
    Buffer text = {0};
    bool succeeded = true;
    const char *separator = "";
    buffer_append_byte(&text, '[');
    JsonCursor cursor = json_open(value.bytes);
    for (Text json; succeeded && json_next_element(&cursor, &json); separator = ", ") {
        Value element;
        succeeded = run_on_json(cast, cast->from->element, &type_text, json, &element);
        buffer_append_string(&text, separator);
        if (succeeded && !value_is_null(element))
            buffer_append(&text, element.bytes);
    }
    buffer_append_byte(&text, ']');
    return finish(cast, &text, succeeded, result);
}

static bool between_lists(const Cast *cast, Value value, Value *result) {
    Buffer list = {0};
    bool succeeded = true;
    buffer_append_byte(&list, '[');
    JsonCursor cursor = json_open(value.bytes);
    for (Text json; succeeded && json_next_element(&cursor, &json);) {
        buffer_append_string(&list, list.size > 1 ? "," : "");
        succeeded = append_part(cast, cast->from->element, cast->to->element, json, &list);
    }
    buffer_append_byte(&list, ']');
    return finish(cast, &list, succeeded, result);
}

// Keys that differ must still do so after the cast.
static bool note_key(const Cast *cast, Text name, HashTable *seen) {
    if (type_equal(cast->from->key, cast->to->key))
        return true;
    if (hash_table_find(seen, name))
        return error_set(cast->error, "two keys of a map both become '%.*s'", TEXT_BRIEF(name));
    return hash_table_put(seen, name, NULL) || error_set_memory(cast->error);
}

static bool append_key(const Cast *cast, Text json, HashTable *seen, Buffer *out) {
    Cast strict = {cast->from->key, cast->to->key, false, cast->arena, cast->error};
    Value key, name;
    if (!run_on_json(&strict, strict.from, strict.to, json, &key))
        return false;
    Buffer text = {0};
    if (!value_is_null(key))
        value_append_text(&text, strict.to, key);
    if (!finish(cast, &text, true, &name))
        return false;
    json_append_key(out, name.bytes);
    return note_key(cast, name.bytes, seen);
}

static bool between_maps(const Cast *cast, Value value, Value *result) {
    Buffer map = {0};
    bool succeeded = true;
    buffer_append_byte(&map, '{');
    HashTable seen = {0};
    JsonCursor cursor = json_open(value.bytes);
    for (Text key, json; succeeded && json_next_member(&cursor, &key, &json);)
        succeeded = append_key(cast, key, &seen, &map) &&
                    append_part(cast, cast->from->element, cast->to->element, json, &map);
    hash_table_free(&seen);
    buffer_append_byte(&map, '}');
    return finish(cast, &map, succeeded, result);
}

// Structs that have a name in common are matched by name, and others by position.
static bool share_a_name(Schema from, Schema to) {
    for (size_t i = 0; i < to.count; i++)
        if (schema_find(from, to.fields[i].name, true) != SIZE_MAX)
            return true;
    return false;
}

static bool between_structs(const Cast *cast, Value value, Value *result) {
    Schema from = cast->from->members;
    Schema to = cast->to->members;
    const Text *members = value_split_struct(cast->from, value.bytes, cast->arena);
    if (!members)
        return error_set_memory(cast->error);
    bool by_name = share_a_name(from, to);
    bool succeeded = true;
    Buffer object = {0};
    buffer_append_byte(&object, '{');
    for (size_t i = 0; succeeded && i < to.count; i++) {
        size_t source = by_name ? schema_find(from, to.fields[i].name, true) : i;
        buffer_append_string(&object, i ? "," : "");
        json_append_string(&object, to.fields[i].name);
        buffer_append_byte(&object, ':');
        if (source < from.count)
            succeeded = append_part(cast, from.fields[source].type, to.fields[i].type,
                                    members[source], &object);
        else
            buffer_append_string(&object, "null");
    }
    buffer_append_byte(&object, '}');
    return finish(cast, &object, succeeded, result);
}

static bool to_variant(const Cast *cast, Value value, Value *result) {
    Buffer json = {0};
    value_append_json(&json, cast->from, value, JSON_STYLE_UNTYPED);
    return finish(cast, &json, true, result);
}

// A scalar is cast as what it is in JSON. Going through its text keeps every digit.
static bool from_variant(const Cast *cast, Value value, Value *result) {
    const Type *to = cast->to;
    JsonKind kind = json_kind(value.bytes);
    int64_t integer = 0;
    if (kind == JSON_KIND_STRING)
        return run_on_json(cast, &type_text, to, value.bytes, result);
    if (kind == JSON_KIND_BOOLEAN)
        return run_on_json(cast, &type_boolean, to, value.bytes, result);
    if (kind == JSON_KIND_NULL)
        return keep(cast, value_null(), result);
    if (kind == JSON_KIND_NUMBER && number_parse_integer(value.bytes, &integer))
        return run_between(cast, &type_int64, to, value_integer(integer), result);
    if (kind == JSON_KIND_NUMBER && to->kind == TYPE_INTEGER) {
        static const Type exact = {TYPE_DECIMAL, .precision = DECIMAL_MAX_PRECISION, .scale = 60};
        Value number;
        return value_parse_rounded(&exact, value.bytes, cast->arena, &number, cast->error)
                   ? run_between(cast, &exact, to, number, result)
                   : run_on_json(cast, &type_double, to, value.bytes, result);
    }
    return to->kind == TYPE_TEXT ? to_text(cast, value, result) : from_text(cast, value, result);
}

// ---- Choosing

#define KIND(name) (1U << TYPE_##name)

enum {
    WORDS = KIND(U256) | KIND(I256),
    EXACT = KIND(INTEGER) | KIND(UINT64) | KIND(DECIMAL) | WORDS,
    NUMBERS = EXACT | KIND(DOUBLE),
    TIMES = KIND(DATE) | KIND(TIME) | KIND(TIMESTAMP),
    ANY = (KIND(VARIANT) << 1) - 1 - KIND(NULL),
};

// The first that matches is taken.
static const struct {
    unsigned from, to;
    Conversion *convert;
} conversions[] = {
    {ANY, KIND(VARIANT), to_variant},
    {KIND(TEXT), KIND(BINARY), keep},
    {KIND(TEXT), ANY, from_text},
    {NUMBERS | TIMES | KIND(BOOLEAN), EXACT, to_exact},
    {NUMBERS | TIMES | KIND(BOOLEAN), KIND(DOUBLE), to_double},
    {NUMBERS, KIND(BOOLEAN), to_boolean},
    {NUMBERS, TIMES, number_to_time},
    {KIND(TIMESTAMP), TIMES, between_times},
    {KIND(DATE), KIND(TIMESTAMP), between_times},
    {KIND(BINARY), WORDS, from_word},
    {WORDS, KIND(BINARY), to_word},
    {KIND(VARIANT), ANY, from_variant},
    {KIND(BINARY), KIND(TEXT), binary_to_text},
    {KIND(LIST), KIND(TEXT), list_to_text},
    {ANY, KIND(TEXT), to_text},
    {KIND(LIST), KIND(LIST), between_lists},
    {KIND(MAP), KIND(MAP), between_maps},
    {KIND(STRUCT), KIND(STRUCT), between_structs},
};

static Conversion *find_conversion(const Type *from, const Type *to) {
    for (size_t i = 0; i < COUNT_OF(conversions); i++)
        if (conversions[i].from >> from->kind & conversions[i].to >> to->kind & 1)
            return conversions[i].convert;
    return NULL;
}

static bool members_are_allowed(Schema from, Schema to) {
    bool by_name = share_a_name(from, to);
    for (size_t i = 0; i < to.count; i++) {
        size_t source = by_name ? schema_find(from, to.fields[i].name, true) : i;
        if (source < from.count && !cast_is_allowed(from.fields[source].type, to.fields[i].type))
            return false;
    }
    return by_name || from.count == to.count;
}

bool cast_is_allowed(const Type *from, const Type *to) {
    if (cast_is_identity(from, to))
        return true;
    if (from->kind != to->kind || !type_is_json(from))
        return find_conversion(from, to);
    if (from->kind == TYPE_STRUCT)
        return members_are_allowed(from->members, to->members);
    return cast_is_allowed(from->element, to->element) &&
           (!from->key || cast_is_allowed(from->key, to->key));
}

bool cast_is_identity(const Type *from, const Type *to) {
    if (from->kind == TYPE_NULL)
        return true;
    if (from->kind != to->kind)
        return false;
    switch (from->kind) {
    case TYPE_INTEGER:
        return from->is_unsigned == to->is_unsigned ? from->bits <= to->bits
                                                    : from->is_unsigned && from->bits < to->bits;
    case TYPE_DOUBLE:
        return from->bits <= to->bits;
    case TYPE_DECIMAL:
        return from->scale == to->scale && from->precision <= to->precision;
    case TYPE_LIST:
        // In JSON a REAL has only the digits that a REAL needs.
        return from->element->kind == TYPE_DOUBLE ? type_equal(from, to)
                                                  : cast_is_identity(from->element, to->element);
    default:
        return type_equal(from, to);
    }
}

static bool run(const Cast *cast, Value value, Value *result) {
    if (value_is_null(value) || cast_is_identity(cast->from, cast->to))
        return keep(cast, value, result);
    Conversion *convert = find_conversion(cast->from, cast->to);
    if (!convert)
        error_format(cast->error, "cannot cast %s to %s", type_name(cast->from).string,
                     type_name(cast->to).string);
    else if (convert(cast, value, result))
        return true;
    *result = value_null();
    return cast->is_lenient && cast->error->kind == ERROR_INVALID;
}

bool cast_value(const Type *from, const Type *to, Value value, Arena *arena, Value *result,
                Error *error) {
    return run(&(Cast){from, to, false, arena, error}, value, result);
}

bool cast_value_or_null(const Type *from, const Type *to, Value value, Arena *arena, Value *result,
                        Error *error) {
    return run(&(Cast){from, to, true, arena, error}, value, result);
}
