// Types as text: `BIGINT`, `DECIMAL(78,0)`, `TIMESTAMP(3)`, `LIST<VARCHAR>`,
// `STRUCT<name VARCHAR, "two words" INT>`, `MAP<VARCHAR, DOUBLE>`.
//
// Reading takes SQL's spellings in any case, with `INT[]` and `ARRAY<INT>`, and the names that a
// pipeline's `schema:` uses (`string`, `int64`, `float64`, `decimal128(38,9)`, `date32`).
#pragma once

#include "ext/types/type.h"

// Reads a type off the front of `*rest`. NULL on failure.
const Type *type_parse_prefix(Text *rest, Arena *arena, Error *error);

// The same in a query, where INT8 has eight bytes rather than Arrow's eight bits.
const Type *type_parse_in_sql(Text *rest, Arena *arena, Error *error);

// Reads a type that is the whole of `text`.
const Type *type_parse(Text text, Arena *arena, Error *error);

// Appends the name that reads back as `type`.
void type_append(Buffer *out, const Type *type);

// The name for a message, cut short if need be:  error_set(error, "%s", type_name(type).string)
typedef struct {
    char string[160];
} TypeName;

TypeName type_name(const Type *type);
