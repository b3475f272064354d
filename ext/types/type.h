// Logical types. A Type never changes once made; it is static or lives in an arena. value.h says
// how a value of each is carried.
#pragma once

#include "ext/base/arena.h"
#include "ext/base/buffer.h"

enum { U256_DIGITS = 78 }; // of the largest 256-bit integer

enum { DECIMAL_MAX_PRECISION = 100, DECIMAL_DEFAULT_SCALE = 10, TYPE_MAX_DEPTH = 64 };

typedef enum {
    TYPE_NULL, // of a bare NULL, or of the elements of []
    TYPE_BOOLEAN,
    TYPE_INTEGER, // any integer type whose values fit an int64_t
    TYPE_UINT64,
    TYPE_DOUBLE, // and REAL, whose values are rounded to 32 bits
    TYPE_DECIMAL,
    TYPE_U256,
    TYPE_I256,
    TYPE_TEXT,
    TYPE_BINARY,
    TYPE_DATE,
    TYPE_TIME,
    TYPE_TIMESTAMP,
    TYPE_INTERVAL,
    TYPE_LIST,
    TYPE_STRUCT,
    TYPE_MAP,
    TYPE_VARIANT, // any JSON value
} TypeKind;

typedef struct AbiOutline AbiOutline;
typedef struct TimeZone TimeZone;
typedef struct Type Type;

typedef struct {
    Text name;
    const Type *type;
    Text alias; // a second name that reads the field, and is never printed; mostly empty
} Field;

// The columns of a table, or the fields of a struct.
typedef struct {
    const Field *fields;
    size_t count;
} Schema;

struct Type {
    TypeKind kind;
    int bits;            // INTEGER, DOUBLE
    bool is_unsigned;    // INTEGER
    int precision;       // DECIMAL
    int scale;           // DECIMAL; TIMESTAMP, which counts in ticks of 10^-scale s (0, 3, 6 or 9)
    const Type *key;     // MAP
    const Type *element; // LIST, and the values of a MAP
    Schema members;      // STRUCT
    uint64_t strings;    // LIST of decoded parameters: bit i is set if the one at i is never hex

    // TIMESTAMP: the zone whose clocks show it, or NULL. It counts from 1970 in UTC either way.
    const TimeZone *zone;

    // STRUCT from a decoder whose ABI is known: what it can hold (functions/families/evm_abi.h).
    const AbiOutline *outline;
};

extern const Type type_null, type_boolean, type_int8, type_int16, type_int32, type_int64,
    type_uint8, type_uint16, type_uint32, type_uint64, type_float, type_double, type_u256,
    type_i256, type_text, type_binary, type_date, type_time, type_interval, type_variant;

// `scale` is 0, 3, 6 or 9.
const Type *type_timestamp(int scale);

// These give NULL when memory runs out or a part is NULL, so calls may nest unchecked.
const Type *type_decimal(Arena *arena, int precision, int scale);      // each capped at the maximum
const Type *type_zoned(Arena *arena, int scale, const TimeZone *zone); // a TIMESTAMP; zone or NULL
const Type *type_list(Arena *arena, const Type *element);
const Type *type_map(Arena *arena, const Type *key, const Type *value);
const Type *type_struct(Arena *arena, Schema members); // keeps `members` rather than a copy

bool type_equal(const Type *a, const Type *b);
bool type_is_integer(const Type *type);  // INTEGER or UINT64
bool type_is_256(const Type *type);      // U256 or I256
bool type_is_numeric(const Type *type);  // from INTEGER to I256
bool type_is_temporal(const Type *type); // from DATE to INTERVAL
bool type_is_json(const Type *type);     // from LIST to VARIANT

// 0 for a scalar, 1 for a list of scalars, and so on.
size_t type_depth(const Type *type);

// The index of the field called `name`, or SIZE_MAX. Unless `exact`, a name that matches none is
// tried again in any letter case, and found if only one field then matches.
size_t schema_find(Schema schema, Text name, bool exact);

// Gives `error` a hint with the field nearest to `name`, or else a list of the fields.
void schema_suggest(Schema schema, Text name, Error *error);
