// What is known of a value in a plain statement before it runs, and which uses of a 256-bit value
// would go wrong in SQLite's hands. Each check is true if the use is right, or might be.
#pragma once

#include "ext/base/arena.h"

#include <sqlite3.h>

// What an operand may be, as a set of these. NULL is the empty set.
typedef unsigned Operand;

enum {
    OPERAND_U256 = 1 << 0,
    OPERAND_I256 = 1 << 1,
    OPERAND_SCALAR = 1 << 2, // a number or text
    OPERAND_PARAMETER = 1 << 3,
    OPERAND_UNKNOWN = 1 << 4, // so perhaps a 256-bit value that was stored earlier

    // These come with OPERAND_SCALAR.
    OPERAND_DIGITS = 1 << 5, // a DECIMAL, which to SQLite is text
    OPERAND_NUMBER = 1 << 6, // a literal one

    OPERAND_WIDE = OPERAND_U256 | OPERAND_I256,
};

// Its use as a number by SQLite's operator or function `user`.
bool operand_check_number(Operand operand, const char *user, Error *error);

// A comparison of the two.
bool operand_check_comparison(Operand a, Operand b, Error *error);

// The sorting of values, any of which may be anything in `values`.
bool operand_check_order(Operand values, Error *error);

// `a || b`. Two 256-bit values may be joined as bytes.
bool operand_check_concatenation(Operand a, Operand b, Error *error);

// A call, of which only the first two arguments are known. `second` means nothing if the call has
// only one.
typedef struct {
    Text name;
    bool is_aggregate;
    Operand first, second;
} OperandCall;

// Also says what the call gives.
bool operand_check_call(sqlite3 *db, const OperandCall *call, Operand *result, Error *error);
