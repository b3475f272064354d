// A declaration's signature, parsed, and how arguments are matched against it. function.h has the
// notation.
#pragma once

#include "ext/functions/function.h"

typedef enum {
    PATTERN_TYPE,
    PATTERN_KIND, // any type of the kind that `type` has
    PATTERN_ANY,
    PATTERN_TEXTUAL,
    PATTERN_JSON,
    PATTERN_VARIABLE,
    PATTERN_LIST,
    PATTERN_MAP,
} PatternKind;

typedef struct Pattern {
    PatternKind kind;
    const Type *type;
    int variable;
    const struct Pattern *key, *element;
} Pattern;

typedef struct {
    const Function *function;
    VECTOR(const Pattern *) parameters;
    size_t required;
    size_t repeated;       // how many parameters at the end repeat, as a group
    Text last_names[2];    // of the last two parameters, for a message about such a group
    const Pattern *result; // NULL if only `resolve` knows
} Signature;

const Signature *signature_parse(const Function *function, Arena *arena, Error *error);

bool signature_takes(const Signature *signature, size_t count);

// What the argument at `index` must match, in a call whose count the signature takes.
const Pattern *signature_parameter(const Signature *signature, size_t index);

// Says what a cast costs, as coerce_cost does.
typedef int CostFunction(const Type *from, const Type *to);

// What passing the resolution's arguments would cost, or COERCE_NEVER.
int signature_cost(const Signature *signature, const Resolution *resolution, CostFunction *cost);

// Completes a resolution whose arguments fit: their types become those that they must be cast to.
bool signature_apply(const Signature *signature, Resolution *resolution);
