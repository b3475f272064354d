#include "ext/files/parquet/leaf.h"

#include "ext/base/utf8.h"
#include "ext/codec/hex.h"
#include "ext/codec/json/json.h"
#include "ext/codec/time/zone.h"
#include "ext/types/packed.h"
#include "ext/types/type_name.h"
#include "ext/types/value_text.h"

#include <assert.h>
#include <math.h>

enum {
    INT96_SIZE = 12,
    INTERVAL_SIZE = 12,
    UUID_SIZE = 16,
    FLOAT16_SIZE = 2,
    NANOSECOND_SCALE = 9,
    JULIAN_DAY_OF_1970 = 2440588,
    MAX_NUMBER_SIZE = 48, // holds any DECIMAL
};

// ---- Types

static void hold(ParquetLeaf *leaf, ParquetStorage storage, const Type *type) {
    leaf->storage = storage;
    leaf->type = type;
}

static const Type *integer_type(int64_t bits, bool is_unsigned) {
    static const Type *const types[] = {&type_int8,  &type_int16,  &type_int32,  &type_int64,
                                        &type_uint8, &type_uint16, &type_uint32, &type_uint64};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i]->bits == bits && types[i]->is_unsigned == is_unsigned)
            return types[i];
    return NULL;
}

// An annotation that does not suit the physical type is ignored, as one that is unknown.
static void describe_integer(ParquetLeaf *leaf, ParquetAnnotation annotation) {
    int64_t bits = (int64_t)leaf->width * 8;
    const Type *annotated = integer_type(annotation.bits, annotation.is_unsigned);
    bool has_unit = annotation.scale > 0 && annotation.scale <= NANOSECOND_SCALE;
    leaf->scale = (int)annotation.scale;
    if (annotated && annotation.bits <= bits)
        hold(leaf, STORED_AS_INTEGER, annotated);
    else if (annotation.logical == LOGICAL_DATE && bits == 32)
        hold(leaf, STORED_AS_INTEGER, &type_date);
    else if (annotation.logical == LOGICAL_TIME && has_unit)
        hold(leaf, STORED_AS_TICKS, &type_time);
    else if (annotation.logical == LOGICAL_TIMESTAMP && has_unit)
        hold(leaf, STORED_AS_TICKS, type_timestamp(leaf->scale));
    else
        hold(leaf, STORED_AS_INTEGER, integer_type(bits, false));
}

static void describe_bytes(ParquetLeaf *leaf, ParquetLogical logical) {
    if (logical == LOGICAL_STRING || logical == LOGICAL_ENUM || logical == LOGICAL_JSON)
        hold(leaf, STORED_AS_TEXT, &type_text);
    else if (logical == LOGICAL_UUID && leaf->width == UUID_SIZE)
        hold(leaf, STORED_AS_UUID, &type_text);
    else if (logical == LOGICAL_FLOAT16 && leaf->width == FLOAT16_SIZE)
        hold(leaf, STORED_AS_REAL, &type_float);
    else if (logical == LOGICAL_INTERVAL && leaf->width == INTERVAL_SIZE)
        hold(leaf, STORED_AS_INTERVAL, &type_interval);
    else
        hold(leaf, STORED_AS_BINARY, &type_binary);
}

static void describe_physical(ParquetLeaf *leaf, ParquetAnnotation annotation) {
    switch (leaf->physical) {
    case PHYSICAL_BOOLEAN:
        hold(leaf, STORED_AS_BOOLEAN, &type_boolean);
        break;
    case PHYSICAL_INT32:
    case PHYSICAL_INT64:
        describe_integer(leaf, annotation);
        break;
    case PHYSICAL_INT96:
        hold(leaf, STORED_AS_INT96, type_timestamp(NANOSECOND_SCALE));
        break;
    case PHYSICAL_FLOAT:
    case PHYSICAL_DOUBLE:
        hold(leaf, STORED_AS_REAL, leaf->physical == PHYSICAL_FLOAT ? &type_float : &type_double);
        break;
    case PHYSICAL_BYTES:
    case PHYSICAL_FIXED:
        describe_bytes(leaf, annotation.logical);
        break;
    }
}

static bool describe_decimal(ParquetLeaf *leaf, ParquetAnnotation annotation, Arena *arena,
                             Error *error) {
    if (annotation.precision < 1 || annotation.scale < 0 || annotation.scale > annotation.precision)
        return parquet_damaged(error, "a decimal's scale does not fit its precision");
    if (annotation.scale > DECIMAL_MAX_PRECISION)
        return error_set(error, "a decimal has more than %d decimals", DECIMAL_MAX_PRECISION);
    int precision = annotation.precision < DECIMAL_MAX_PRECISION ? (int)annotation.precision
                                                                 : DECIMAL_MAX_PRECISION;
    if (leaf->storage == STORED_AS_BINARY)
        leaf->storage = STORED_AS_BIG_ENDIAN;
    leaf->type = type_decimal(arena, precision, (int)annotation.scale);
    return true;
}

// Other programs keep the metadata when they rewrite a file, even if they change a column. So a
// note counts only if the leaf is still stored as we would store its type.
static void apply_note(ParquetLeaf *leaf, const Type *noted) {
    if (leaf->storage == STORED_AS_TEXT && noted->kind != TYPE_TEXT && noted->kind != TYPE_NULL)
        hold(leaf, STORED_AS_PRINTED, noted);
    else if (leaf->storage == STORED_AS_BINARY && leaf->width == WIDE_WORD_SIZE &&
             type_is_256(noted))
        hold(leaf, STORED_AS_BIG_ENDIAN, noted);
    else if (leaf->type->kind == TYPE_TIMESTAMP && noted->kind == TYPE_TIMESTAMP &&
             leaf->scale == (noted->scale ? noted->scale : 3))
        leaf->type = noted;
}

bool parquet_leaf_describe(ParquetLeaf *leaf, const ThriftStruct *element, const Type *noted,
                           Arena *arena, Error *error) {
    static const size_t widths[] = {
        [PHYSICAL_BOOLEAN] = 1,        [PHYSICAL_INT32] = 4, [PHYSICAL_INT64] = 8,
        [PHYSICAL_INT96] = INT96_SIZE, [PHYSICAL_FLOAT] = 4, [PHYSICAL_DOUBLE] = 8,
        [PHYSICAL_BYTES] = 0};
    int64_t physical = thrift_integer(element, ELEMENT_PHYSICAL, -1);
    int64_t width = thrift_integer(element, ELEMENT_WIDTH, 0);
    if (physical < PHYSICAL_BOOLEAN || physical > PHYSICAL_FIXED ||
        (physical == PHYSICAL_FIXED && (width < 1 || width > PARQUET_MAX_PAGE_SIZE)))
        return parquet_damaged(error, "a column has no known type");
    leaf->physical = (ParquetPhysical)physical;
    leaf->width = physical == PHYSICAL_FIXED ? (size_t)width : widths[physical];

    ParquetAnnotation annotation = parquet_annotation_read(element);
    describe_physical(leaf, annotation);
    if (annotation.logical == LOGICAL_DECIMAL &&
        (leaf->storage == STORED_AS_INTEGER || leaf->storage == STORED_AS_BINARY) &&
        !describe_decimal(leaf, annotation, arena, error))
        return false;
    if (annotation.logical == LOGICAL_NULL)
        leaf->type = &type_null;
    if (leaf->storage == STORED_AS_TICKS && leaf->type->kind == TYPE_TIMESTAMP && annotation.is_utc)
        leaf->type = type_zoned(arena, leaf->scale, time_zone_open(TEXT("UTC"), arena, error));
    if (!leaf->type || arena->failed)
        return error_set_memory(error);
    if (noted)
        apply_note(leaf, noted);
    return true;
}

// ---- Reading

static bool out_of_range(const Type *type, Error *error) {
    return error_set(error, "the value is out of range for %s", type_name(type).string);
}

static int64_t load_integer(Text stored, bool is_unsigned) {
    if (stored.size == sizeof(int64_t))
        return (int64_t)parquet_load_64(stored.data);
    uint32_t bits = parquet_load_32(stored.data);
    return is_unsigned ? (int64_t)bits : (int64_t)(int32_t)bits;
}

static bool read_integer(const Type *type, Text stored, Arena *arena, Value *value, Error *error) {
    int64_t integer = load_integer(stored, type->is_unsigned);
    if (!packed_size(type)) {
        *value = value_integer(integer);
        return type->kind != TYPE_INTEGER || type->bits >= 32 ||
               packed_integer_fits(type, integer) || out_of_range(type, error);
    }
    Wide number;
    if (type->is_unsigned)
        wide_from_unsigned(&number, (uint64_t)integer);
    else
        wide_from_integer(&number, integer);
    return packed_make_number(type, &number, arena, value, error);
}

static bool read_ticks(const ParquetLeaf *leaf, Text stored, Value *value, Error *error) {
    bool is_time = leaf->type->kind == TYPE_TIME;
    int scale = is_time ? NANOSECOND_SCALE : leaf->type->scale;
    *value = value_integer(load_integer(stored, false));
    bool fits =
        scale == leaf->scale ||
        instant_to_ticks(instant_from_ticks(value->integer, leaf->scale), scale, &value->integer);
    if (is_time)
        fits = fits && value->integer >= 0 && value->integer < NANOSECONDS_PER_DAY;
    return fits || out_of_range(leaf->type, error);
}

// Nanoseconds since midnight, and a Julian day.
static bool read_int96(const Type *type, Text stored, Value *value, Error *error) {
    int64_t nanoseconds = (int64_t)parquet_load_64(stored.data);
    int64_t day = (int32_t)parquet_load_32(stored.data + sizeof nanoseconds);
    Instant instant;
    *value = value_integer(0);
    return (instant_make(day - JULIAN_DAY_OF_1970, nanoseconds, &instant) &&
            instant_to_ticks(instant, type->scale, &value->integer)) ||
           out_of_range(type, error);
}

// A sign, 5 bits of exponent and 10 of fraction.
static double load_float16(const char *bytes) {
    enum { FRACTION_BITS = 10, ONE = 1 << FRACTION_BITS, BIAS = 15, NOT_FINITE = 31 };
    int bits = (uint8_t)bytes[0] | (uint8_t)bytes[1] << 8;
    int exponent = bits >> FRACTION_BITS & NOT_FINITE;
    int fraction = bits % ONE;
    double magnitude = exponent == NOT_FINITE ? (fraction ? NAN : INFINITY)
                       : exponent ? ldexp(ONE + fraction, exponent - BIAS - FRACTION_BITS)
                                  : ldexp(fraction, 1 - BIAS - FRACTION_BITS);
    return bits >> 15 ? -magnitude : magnitude;
}

typedef union {
    uint32_t bits;
    float real;
} FloatBits;

typedef union {
    uint64_t bits;
    double real;
} DoubleBits;

static double load_real(Text stored) {
    if (stored.size == sizeof(double))
        return (DoubleBits){parquet_load_64(stored.data)}.real;
    return stored.size == sizeof(float) ? (FloatBits){parquet_load_32(stored.data)}.real
                                        : load_float16(stored.data);
}

static bool read_big_endian(const Type *type, Text stored, Arena *arena, Value *value,
                            Error *error) {
    bool is_negative = type->kind != TYPE_U256 && stored.size && stored.data[0] & 0x80;
    char sign = (char)(is_negative ? UINT8_MAX : 0);
    while (stored.size && stored.data[0] == sign)
        stored = text_drop(stored, 1);
    uint8_t bytes[MAX_NUMBER_SIZE];
    if (stored.size >= sizeof bytes)
        return out_of_range(type, error);
    memset(bytes, sign, sizeof bytes);
    memcpy(bytes + sizeof bytes - stored.size, stored.data, stored.size);
    Wide number;
    wide_from_bytes(&number, bytes, sizeof bytes, true);
    return packed_make_number(type, &number, arena, value, error);
}

static bool read_uuid(Text stored, Arena *arena, Value *value, Error *error) {
    static const size_t parts[] = {4, 2, 2, 2, 6};
    Buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        buffer_append_string(&text, i ? "-" : "");
        hex_append(&text, text_take(stored, parts[i]));
        stored = text_drop(stored, parts[i]);
    }
    *value = value_bytes(buffer_move(&text, arena));
    return value->bytes.data || error_set_memory(error);
}

// Months, days and milliseconds.
static bool read_interval(Text stored, Arena *arena, Value *value, Error *error) {
    Interval interval = {(int32_t)parquet_load_32(stored.data),
                         (int32_t)parquet_load_32(stored.data + 4),
                         parquet_load_32(stored.data + 8) * (NANOSECONDS_PER_SECOND / 1000)};
    if (interval.months < 0 || interval.days < 0)
        return error_set(error, "an interval is out of range");
    return packed_make_interval(interval, arena, value, error);
}

static bool check_utf8(Text text, Error *error) {
    if (utf8_is_ascii(text))
        return true;
    size_t valid = utf8_valid_size(text);
    return valid == text.size ||
           error_set(error, "the byte 0x%02x is not UTF-8", (unsigned char)text.data[valid]);
}

bool parquet_leaf_read(const ParquetLeaf *leaf, Text stored, Arena *arena, Value *value,
                       Error *error) {
    assert(!leaf->width || stored.size == leaf->width);
    if (leaf->type->kind == TYPE_NULL)
        return parquet_damaged(error, "a column that is declared as always NULL has a value");
    switch (leaf->storage) {
    case STORED_AS_BOOLEAN:
        *value = value_integer(stored.data[0] != 0);
        return true;
    case STORED_AS_INTEGER:
        return read_integer(leaf->type, stored, arena, value, error);
    case STORED_AS_TICKS:
        return read_ticks(leaf, stored, value, error);
    case STORED_AS_INT96:
        return read_int96(leaf->type, stored, value, error);
    case STORED_AS_REAL:
        *value = value_real(load_real(stored));
        return true;
    case STORED_AS_BIG_ENDIAN:
        return read_big_endian(leaf->type, stored, arena, value, error);
    case STORED_AS_PRINTED:
        return check_utf8(stored, error) &&
               value_parse_text(leaf->type, stored, arena, value, error);
    case STORED_AS_UUID:
        return read_uuid(stored, arena, value, error);
    case STORED_AS_INTERVAL:
        return read_interval(stored, arena, value, error);
    default:
        *value = value_bytes(stored);
        return leaf->storage == STORED_AS_BINARY || check_utf8(stored, error);
    }
}

// ---- Comparing

int parquet_leaf_compare(const ParquetLeaf *leaf, Text a, Text b) {
    if (leaf->storage == STORED_AS_REAL)
        return (load_real(a) > load_real(b)) - (load_real(a) < load_real(b));
    if (leaf->physical == PHYSICAL_INT32 || leaf->physical == PHYSICAL_INT64) {
        bool is_unsigned = leaf->type->is_unsigned;
        int64_t x = load_integer(a, is_unsigned), y = load_integer(b, is_unsigned);
        bool is_less = is_unsigned ? (uint64_t)x < (uint64_t)y : x < y;
        return is_less ? -1 : x != y;
    }
    bool is_signed = leaf->storage == STORED_AS_BIG_ENDIAN && leaf->type->kind == TYPE_DECIMAL;
    if (is_signed && (a.data[0] ^ b.data[0]) & 0x80)
        return a.data[0] & 0x80 ? -1 : 1;
    return text_compare(a, b);
}

bool parquet_leaf_is_nan(const ParquetLeaf *leaf, Text stored) {
    return leaf->storage == STORED_AS_REAL && isnan(load_real(stored));
}

// ---- Writing

// The bits of a value that takes at most 8 bytes. False if it does not fit.
static bool make_bits(const ParquetLeaf *leaf, Value value, uint64_t *bits) {
    const Type *type = leaf->type;
    int64_t integer = value.integer;
    bool fits = true;
    if (value.tag == VALUE_BYTES) {
        Wide number;
        packed_read_number(type, value, &number);
        uint64_t magnitude = number.size ? number.limbs[0] : 0;
        integer = (int64_t)(number.negative ? -magnitude : magnitude);
    } else if (leaf->physical == PHYSICAL_FLOAT) {
        integer = (FloatBits){.real = (float)value.real}.bits;
    } else if (leaf->physical == PHYSICAL_DOUBLE) {
        integer = (int64_t)(DoubleBits){.real = value.real}.bits;
    } else if (type->kind == TYPE_TIMESTAMP && type->scale != leaf->scale) {
        fits = instant_to_ticks(instant_from_ticks(integer, type->scale), leaf->scale, &integer);
    } else if (type->kind == TYPE_DATE) {
        fits = packed_integer_fits(&type_int32, integer);
    }
    *bits = (uint64_t)integer;
    return fits;
}

static bool write_fixed(const ParquetLeaf *leaf, Value value, char *room) {
    if (leaf->storage == STORED_AS_BIG_ENDIAN) {
        Wide number;
        packed_read_number(leaf->type, value, &number);
        return wide_to_bytes(&number, (uint8_t *)room, leaf->width, leaf->type->kind != TYPE_U256);
    }
    uint64_t bits;
    bool fits = make_bits(leaf, value, &bits);
    parquet_store(room, bits, leaf->width);
    return fits;
}

bool parquet_leaf_write(const ParquetLeaf *leaf, Value value, Buffer *out, Error *error) {
    if (type_is_json(leaf->type)) { // not printed, which would turn a NaN inside it into null
        json_append_compact(out, value.bytes);
    } else if (leaf->storage == STORED_AS_PRINTED) {
        value_append_text(out, leaf->type, value);
    } else if (!leaf->width) {
        buffer_append(out, value.bytes);
    } else if (buffer_reserve(out, leaf->width)) {
        if (!write_fixed(leaf, value, out->data + out->size))
            return error_set(error, "the value is out of range for Parquet's %s",
                             type_name(leaf->type).string);
        out->size += leaf->width;
    }
    return buffer_check(out, error);
}
