// A value, as SQLite carries it. It does not know its type: the binder does, and says so to
// whoever needs it.
//
//   BOOLEAN, INTEGER      integer
//   DATE, TIME            integer: days since 1970; nanoseconds since midnight
//   TIMESTAMP             integer: ticks since 1970
//   DOUBLE                real (to SQLite, a NaN is the text 'NaN')
//   TEXT                  bytes, as SQLite TEXT
//   LIST … VARIANT        bytes, as SQLite TEXT: JSON (see value_json.h)
//   the others            bytes, as a BLOB (see packed.h)
//
// Within a scalar type other than INTERVAL (see order.h), SQLite's own order and equality of these
// are the type's.
#pragma once

#include "ext/types/type.h"

typedef enum { VALUE_NULL, VALUE_INTEGER, VALUE_REAL, VALUE_BYTES } ValueTag;

// Zeroed, it is NULL. It does not own its bytes.
typedef struct {
    ValueTag tag;
    union {
        int64_t integer;
        double real;
        Text bytes;
    };
} Value;

// The largest text, binary or nested value that a function may make.
enum { VALUE_MAX_SIZE = 256 << 20 };

static inline Value value_null(void) {
    return (Value){.tag = VALUE_NULL};
}

static inline Value value_integer(int64_t integer) {
    return (Value){.tag = VALUE_INTEGER, .integer = integer};
}

static inline Value value_real(double real) {
    return (Value){.tag = VALUE_REAL, .real = real};
}

static inline Value value_bytes(Text bytes) {
    return (Value){.tag = VALUE_BYTES, .bytes = bytes};
}

static inline bool value_is_null(Value value) {
    return value.tag == VALUE_NULL;
}

// For what runs for every cell. A value that has just been written member by member must be read
// so too: copying it whole would stall the processor.
static inline void value_copy(Value *to, const Value *from) {
    to->tag = from->tag;
    to->integer = from->integer;
    if (from->tag == VALUE_BYTES)
        to->bytes.size = from->bytes.size;
}

// Moves the value's bytes, if it has any, into `arena`; false when memory has run out.
static inline bool value_keep(Value *value, Arena *arena) {
    if (value->tag != VALUE_BYTES)
        return true;
    value->bytes = arena_copy(arena, value->bytes);
    return value->bytes.data;
}
