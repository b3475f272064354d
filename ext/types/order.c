#include "ext/types/order.h"

#include "ext/codec/json/json.h"
#include "ext/types/packed.h"
#include "ext/types/value_json.h"

#include <assert.h>
#include <endian.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

// A key is MARK_NULL, or MARK_VALUE and the value. MARK_END sorts a shorter sequence first.
enum { MARK_END, MARK_NULL, MARK_VALUE };

static const uint64_t SIGN_BIT = UINT64_C(1) << 63;

typedef struct {
    Buffer *out;
    Arena *scratch;
    Error *error;
    int depth;
} Encoder;

static bool append_value(Encoder *encoder, const Type *type, Value value);

static void append_bits(Buffer *out, uint64_t bits) {
    bits = htobe64(bits);
    buffer_append(out, (Text){(const char *)&bits, sizeof bits});
}

static void append_real(Buffer *out, double real) {
    uint64_t bits = 0;
    if (real != 0)
        memcpy(&bits, &real, sizeof bits);
    append_bits(out, isnan(real) ? UINT64_MAX : real < 0 ? ~bits : bits | SIGN_BIT);
}

// Two NULs end the bytes, so a NUL among them is followed by something greater.
static void append_bytes(Buffer *out, Text bytes) {
    for (const char *nul; bytes.size && (nul = memchr(bytes.data, '\0', bytes.size));) {
        size_t at = (size_t)(nul - bytes.data);
        buffer_append(out, text_take(bytes, at + 1));
        buffer_append_byte(out, 1);
        bytes = text_drop(bytes, at + 1);
    }
    buffer_append(out, bytes);
    buffer_append(out, TEXT("\0\0"));
}

static void append_interval(Buffer *out, Interval interval) {
    unsigned __int128 length = (unsigned __int128)interval_length(interval);
    append_bits(out, (uint64_t)(length >> 64) ^ SIGN_BIT);
    append_bits(out, (uint64_t)length);
}

static bool append_json(Encoder *encoder, const Type *type, Text json) {
    if (encoder->depth == JSON_MAX_DEPTH)
        return error_set(encoder->error, "a value is nested more than %d deep", JSON_MAX_DEPTH);
    Value value;
    encoder->depth++;
    bool succeeded = value_parse_json(type, json, encoder->scratch, &value, encoder->error) &&
                     append_value(encoder, type, value);
    encoder->depth--;
    return succeeded;
}

static bool append_list(Encoder *encoder, const Type *element_type, Text json) {
    JsonCursor cursor = json_open(json);
    for (Text element; json_next_element(&cursor, &element);)
        if (!append_json(encoder, element_type, element))
            return false;
    buffer_append_byte(encoder->out, MARK_END);
    return true;
}

static bool append_struct(Encoder *encoder, const Type *type, Text json) {
    const Text *members = value_split_struct(type, json, encoder->scratch);
    if (!members)
        return error_set_memory(encoder->error);
    size_t present = 0;
    for (size_t i = 0; i < type->members.count; i++) {
        present += (uintptr_t)members[i].data - (uintptr_t)json.data < json.size;
        if (!append_json(encoder, type->members.fields[i].type, members[i]))
            return false;
    }
    // Members that a file's first rows did not show are printed, so they tell values apart too.
    return append_json(encoder, &type_variant, json_count(json) > present ? json : TEXT("null"));
}

// Each entry is encoded and set aside; then they are sorted, so that their order means nothing.
static bool append_entries(Encoder *encoder, const Type *key_type, const Type *value_type,
                           Text json) {
    Buffer *out = encoder->out;
    size_t start = out->size;
    VECTOR(Text) entries = {0};
    JsonCursor cursor = json_open(json);
    for (Text key, value; json_next_member(&cursor, &key, &value);) {
        if (!append_json(encoder, key_type, key) || !append_json(encoder, value_type, value))
            return false;
        Text entry = arena_copy(encoder->scratch, text_drop(buffer_text(out), start));
        out->size = start;
        if (!entry.data || !vector_push(encoder->scratch, &entries, entry))
            return error_set_memory(encoder->error);
    }
    if (entries.count)
        qsort(entries.items, entries.count, sizeof(Text), text_compare_elements);
    for (size_t i = 0; i < entries.count; i++)
        buffer_append(out, entries.items[i]);
    buffer_append_byte(out, MARK_END);
    return true;
}

// For a number below 2^53 with more digits than a double keeps: the nearest integer to the double's
// own digits, plus the difference from those in units of 10^-80. That keeps the order, and gives
// what a short number gives if there is no difference.
static bool tell_apart(const NumberParts *parts, double real, Wide *number) {
    enum { SCALE = 80 };
    Shortest written = number_shortest_double(real);
    Wide own, whole, exact;
    bool is_exact;
    wide_from_integer(&own, (int64_t)(real < 0 ? -written.digits : written.digits));
    whole = own;
    return wide_rescale(&own, written.exponent + SCALE, ROUND_HALF_AWAY) &&
           wide_rescale(&whole, written.exponent, ROUND_HALF_AWAY) &&
           wide_from_parts(&exact, parts, SCALE, &is_exact) &&
           wide_subtract(&exact, &exact, &own) && wide_add(number, &whole, &exact);
}

// The nearest double, then the nearest integer, which tells wide ones apart.
static bool append_json_number(Encoder *encoder, Text json) {
    NumberParts parts;
    if (!number_split(json, &parts))
        return error_set(encoder->error, "invalid JSON number '%.*s'", TEXT_BRIEF(json));
    double real = number_from_parts(&parts);
    append_real(encoder->out, real);
    bool is_long =
        parts.whole.size + parts.fraction.size > DBL_DIG && real != 0 && fabs(real) < 0x1p53;
    Wide number;
    bool is_exact = true;
    uint8_t bytes[PACKED_DECIMAL_SIZE - 1];
    if (!(is_long ? tell_apart(&parts, real, &number)
                  : wide_from_parts(&number, &parts, 0, &is_exact)) ||
        !wide_to_bytes(&number, bytes, sizeof bytes, true))
        memset(bytes, 0, sizeof bytes);
    buffer_append(encoder->out, (Text){(const char *)bytes, sizeof bytes});
    return true;
}

// Booleans, then numbers, strings, arrays and objects.
static bool append_variant(Encoder *encoder, Text json) {
    JsonKind kind = json_kind(json);
    buffer_append_byte(encoder->out, (char)kind);
    switch (kind) {
    case JSON_KIND_NULL:
        return true;
    case JSON_KIND_BOOLEAN:
        return append_json(encoder, &type_boolean, json);
    case JSON_KIND_NUMBER:
        return append_json_number(encoder, json);
    case JSON_KIND_STRING:
        return append_json(encoder, &type_text, json);
    case JSON_KIND_ARRAY:
        return append_list(encoder, &type_variant, json);
    case JSON_KIND_OBJECT:
        return append_entries(encoder, &type_text, &type_variant, json);
    default:
        return error_set(encoder->error, "invalid JSON '%.*s'", TEXT_BRIEF(json));
    }
}

static bool append_value(Encoder *encoder, const Type *type, Value value) {
    Buffer *out = encoder->out;
    buffer_append_byte(out, value_is_null(value) ? MARK_NULL : MARK_VALUE);
    if (value_is_null(value))
        return true;
    switch (type->kind) {
    case TYPE_LIST:
        return append_list(encoder, type->element, value.bytes);
    case TYPE_STRUCT:
        return append_struct(encoder, type, value.bytes);
    case TYPE_MAP:
        return append_entries(encoder, type->key, type->element, value.bytes);
    case TYPE_VARIANT:
        return append_variant(encoder, text_trim(value.bytes));
    case TYPE_INTERVAL:
        append_interval(out, packed_read_interval(value));
        return true;
    default:
        if (value.tag == VALUE_INTEGER)
            append_bits(out, (uint64_t)value.integer ^ SIGN_BIT);
        else if (value.tag == VALUE_REAL)
            append_real(out, value.real);
        else if (packed_size(type))
            buffer_append(out, value.bytes);
        else
            append_bytes(out, value.bytes);
        return true;
    }
}

bool order_append_key(Buffer *out, const Type *type, Value value, Arena *scratch, Error *error) {
    return append_value(&(Encoder){out, scratch, error}, type, value) && buffer_check(out, error);
}

static bool take_bytes(Text *keys, Arena *arena, Value *value) {
    const char *end = memchr(keys->data, '\0', keys->size);
    bool has_nul = end[1];
    while (end[1])
        end = memchr(end + 2, '\0', (size_t)(keys->data + keys->size - (end + 2)));
    Text escaped = text_between(keys->data, end);
    *keys = text_drop(*keys, escaped.size + 2);
    char *bytes = (char *)arena_copy(arena, escaped).data;
    size_t size = escaped.size;
    if (bytes && has_nul) {
        size = 0;
        for (size_t i = 0; i < escaped.size; i += escaped.data[i] ? 1 : 2)
            bytes[size++] = escaped.data[i];
    }
    *value = value_bytes((Text){bytes, size});
    return bytes;
}

bool order_take_key(Text *keys, const Type *type, Arena *arena, Value *value) {
    assert(keys->size && !order_needs_key(type));
    bool is_null = keys->data[0] == MARK_NULL;
    *keys = text_drop(*keys, 1);
    *value = value_null();
    if (is_null)
        return true;
    if (type->kind == TYPE_TEXT || type->kind == TYPE_BINARY)
        return take_bytes(keys, arena, value);
    uint64_t bits;
    Text own = text_take(*keys, packed_size(type) ? packed_size(type) : sizeof bits);
    *keys = text_drop(*keys, own.size);
    if (packed_size(type)) {
        *value = value_bytes(own);
    } else if (type->kind != TYPE_DOUBLE) {
        memcpy(&bits, own.data, sizeof bits);
        *value = value_integer((int64_t)(be64toh(bits) ^ SIGN_BIT));
    }
    return value_keep(value, arena);
}

int order_compare_scalars(Value a, Value b) {
    if (a.tag != b.tag)
        return (int)a.tag - (int)b.tag;
    switch (a.tag) {
    case VALUE_INTEGER:
        return (a.integer > b.integer) - (a.integer < b.integer);
    case VALUE_REAL:
        if (isnan(a.real) || isnan(b.real))
            return !isnan(b.real) - !isnan(a.real);
        return (a.real > b.real) - (a.real < b.real);
    case VALUE_BYTES:
        return text_compare(a.bytes, b.bytes);
    default:
        return 0;
    }
}

bool order_compare(const Type *type, Value a, Value b, Arena *scratch, int *order, Error *error) {
    if (!order_needs_key(type)) {
        *order = order_compare_scalars(a, b);
        return true;
    }
    Buffer keys = {0};
    bool succeeded = order_append_key(&keys, type, a, scratch, error);
    size_t middle = keys.size;
    succeeded = succeeded && order_append_key(&keys, type, b, scratch, error);
    Text both = buffer_text(&keys);
    *order = text_compare(text_take(both, middle), text_drop(both, middle));
    buffer_free(&keys);
    return succeeded;
}
