// Values inside JSON, which is how every nested value is carried. A LIST is an array, a STRUCT or
// MAP an object (a map's keys in their printed form), a VARIANT itself. The static type says how
// a leaf is read.
//
// JSON from a file is carried as it came, so a struct's members may be missing or in any order,
// and a wide number may be bare or quoted. Readers take all of that; raw JSON is never a key.
#pragma once

#include "ext/types/value.h"

typedef enum {
    JSON_STYLE_CARRIED, // lossless: as printed, but NaN and the infinities are strings
    JSON_STYLE_UNTYPED, // the same, but every number bare, since no type will say that it is one
    JSON_STYLE_PRINTED, // for users: every member of a struct in order, non-finite doubles null
    JSON_STYLE_GOLDSKY, // for their endpoints: the same, but DECIMAL bare and BINARY without 0x
    JSON_STYLE_VARIANT, // in a log event: as printed, but every number bare and a TIMESTAMP in ms
} JsonStyle;

// Appends any value, NULL too. Members that a struct's type does not know follow those it does, so
// that what a file's first rows did not show is not lost.
void value_append_json(Buffer *out, const Type *type, Value value, JsonStyle style);

// Reads one JSON value as a `type`. What is nested is checked only to be an array or an object.
// Any scalar may be quoted, anything reads as text, and a bare integer as a TIMESTAMP counts its
// ticks. The value may point into `json` or `arena`.
bool value_parse_json(const Type *type, Text json, Arena *arena, Value *value, Error *error);

// Whether well-formed `json` fits `type` all the way down. The error names the path of a misfit.
bool value_check_json(const Type *type, Text json, Arena *scratch, Error *error);

// The same, but `accepts` may also refuse a leaf that was read. It is spared those that read only
// one way: text, and bare numbers that their type plainly holds.
typedef struct {
    bool (*accepts)(const void *context, const Type *type, Text json, Value value, Error *error);
    const void *context;
} LeafCheck;
bool value_check_leaves(const Type *type, Text json, LeafCheck leaves, Arena *scratch,
                        Error *error);

// Refuses a struct with a member that its type lacks, as one from a file may have. It is for the
// formats that have no room for such a member.
bool value_check_members(Schema members, Text json, Error *error);

// Finds the JSON of each of a struct's members in one pass; "null" for a missing one. NULL when
// memory has run out.
Text *value_split_struct(const Type *type, Text json, Arena *arena);
