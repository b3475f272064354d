// What a column's declared type lets it hold. ClickHouse lets an integer wrap, cuts a decimal's
// fraction short and makes a date saturate, all without a word, so values are checked before it.
#pragma once

#include "ext/types/value.h"

typedef enum {
    TARGET_UNCHECKED,
    TARGET_TEXT, // nested values are written as JSON
    TARGET_INTEGER,
    TARGET_FLOAT,
    TARGET_DECIMAL,
    TARGET_DATE,
} ClickHouseTargetKind;

typedef struct ClickHouseTarget ClickHouseTarget;

// A column, or a place within its lists, tuples and maps.
struct ClickHouseTarget {
    const Type *type; // of the values
    ClickHouseTargetKind kind;
    const Type *integer;       // INTEGER: the values are cast to this,
    int bits;                  // and must then fit these, if it is wider; FLOAT: its size
    int scale;                 // DECIMAL
    int first_year, last_year; // DATE
    int64_t step;              // DATE: the nanoseconds from one value to the next

    // A list's element, a map's key and element, or a struct's members in the column's order.
    const ClickHouseTarget *parts;
    size_t member; // which of its struct's members this is
};

// For values of `type` in a column that the server calls `declared`. Check `arena` for failure.
ClickHouseTarget clickhouse_target(const Type *type, Text declared, Arena *arena);

// Refuses a time that the column would cut short, since two keys might then become one.
bool clickhouse_target_admit_key(const ClickHouseTarget *target, Value value, Error *error);

// Refuses a scalar that the server would change, and gives the type and the value to send.
bool clickhouse_target_admit(const ClickHouseTarget *target, const Type **type, Value *value,
                             Arena *scratch, Error *error);
