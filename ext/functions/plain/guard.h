// Refuses a plain statement in which SQLite itself would compute with a 256-bit value.
//
// Such a value is a BLOB to SQLite, which reads it as 0 in `to_u256(a) + 1` and as greater than any
// number in `to_u256(a) > 1000`. An extension cannot redefine operators. So when a function is
// about to return a 256-bit value, the guard finds the statement that has called it, and examines
// what the statement goes on to do with such values (flow.h). It does the same for a DECIMAL, which
// is text to SQLite, and so greater than any number too.
#pragma once

#include "ext/functions/invocation.h"

// False if the calling statement is refused. Only the first call in each run of a statement costs
// anything. Not for an aggregate's result, where SQLite offers no auxiliary data.
bool guard_check_caller(Invocation *invocation);
