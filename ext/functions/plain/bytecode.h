// The program that SQLite compiles a statement to, as EXPLAIN lists it. Opcodes are sorted by what
// they do to values (sqlite.org/opcode.html). They are no stable interface, so one that is not
// known here is ACTION_UNKNOWN.
#pragma once

#include "ext/base/arena.h"

#include <sqlite3.h>

// P1 to P3 are registers, unless called a cursor or an address.
typedef enum {
    ACTION_UNKNOWN,
    ACTION_NONE,         // writes no register that an expression reads
    ACTION_START,        // runs the code at the address P2, which loads constants, first
    ACTION_NULL,         // P2 to P3 become NULL
    ACTION_NUMBER,       // P2 becomes a literal number
    ACTION_SCALAR,       // P2 becomes a number or text
    ACTION_ANYTHING,     // P2 becomes a value that may be a BLOB
    ACTION_PARAMETER,    // P2 becomes a parameter's value
    ACTION_COPY,         // P1 and the P3 after it go to P2
    ACTION_MOVE,         // P3 registers go from P1 to P2
    ACTION_UNARY,        // P2 is computed from the number P1
    ACTION_BINARY,       // P3 is computed from the numbers P1 and P2
    ACTION_CONCATENATE,  // P3 is P2 || P1
    ACTION_TEST,         // branches on the truth of P1
    ACTION_CAST,         // P1 is cast to the affinity P2
    ACTION_COMPARE,      // P1 with P3, under the affinity in P5
    ACTION_PERMUTE,      // P4 lists the columns that the next instruction orders by
    ACTION_ORDER,        // the row at P1 against the row at P2
    ACTION_CALL,         // P3 is the function P4 of the arguments from P2
    ACTION_AGGREGATE,    // the same, of an aggregate
    ACTION_WINDOW_VALUE, // P3 is the aggregate P1 so far
    ACTION_JUMP,         // to the address P2
    ACTION_JUMP_IF_SET,  // to the address P2 unless P1 is NULL
    ACTION_COROUTINE,    // the coroutine P1 lies between here and the address P2
    ACTION_YIELD,        // to the coroutine P1 or, if P2 is 0, out of it with a row
    ACTION_OPEN_TABLE,   // the cursor P1 reads the root page P2 of the database P3
    ACTION_OPEN_SCRATCH, // the cursor P1 is on a temporary table, index or sorter
    ACTION_OPEN_TWIN,    // the cursor P1 is on the same as the cursor P2
    ACTION_OPEN_RECORD,  // the cursor P1 reads the record in P2
    ACTION_MAKE_RECORD,  // P3 is a record of P2 registers from P1
    ACTION_INSERT,       // the record P2 goes to the cursor P1
    ACTION_INSERT_KEY,   // the same, where it is kept in order
    ACTION_LOOK_UP,      // the key that starts at P3 is sought with the cursor P1
    ACTION_LOOK_UP_ROW,  // the rowid P3 is sought
    ACTION_SORTED_ROW,   // P2 is the record at the cursor P1
    ACTION_QUEUED_ROW,   // the same, of a recursive query, whose later rows are inserted below
    ACTION_COLUMN,       // P3 is column P2 at the cursor P1
    ACTION_VIRTUAL_COLUMN,
} Action;

typedef struct {
    Action action;
    const char *spelling; // of the operator, in SQL; or NULL
    int address;          // 0 at the start of the statement, and of each trigger after it
    int p1, p2, p3, p5;
    Text p4; // only where the action mentions it, and for ACTION_OPEN_TABLE
} Instruction;

typedef VECTOR(Instruction) Bytecode;

// Gives SQLite's status.
int bytecode_read(sqlite3 *db, const char *sql, Arena *arena, Bytecode *bytecode);
