// Finding declarations, and choosing among them for a call.
#pragma once

#include "ext/base/suggest.h"
#include "ext/functions/signature.h"

// Visits every declaration:
//     for (RegistryCursor cursor = {0}; registry_next(&cursor);) … cursor.function …
typedef struct {
    const FunctionFamily *family;
    const Function *function;
    size_t family_index, next;
} RegistryCursor;

bool registry_next(RegistryCursor *cursor);

// A declaration's names, with a space between them, and the first of those.
Text function_names(const Function *function);
Text function_name(const Function *function);

// Whether users of `dialect` are told of it.
bool function_is_documented(const Function *function, Dialect dialect);

bool function_has_name(const Function *function, Text name); // in any letter case
bool function_is_aggregate(const Function *function);

// The declarations of one name, of which there may be none.
typedef struct {
    Text name;
    VECTOR(const Signature *) signatures;
} Overloads;

// Letter case does not matter.
bool registry_find(Text name, Dialect dialect, Arena *arena, Overloads *overloads, Error *error);
void registry_suggest(Suggestion *suggestion, Dialect dialect);

// As signature_cost, for one of `overloads`; but COERCE_NEVER if it guesses at what text means.
int registry_cost(const Overloads *overloads, const Signature *signature,
                  const Resolution *resolution, CostFunction *cost);

// Picks the declaration that fits `resolution`'s arguments best, and applies it.
bool registry_resolve(const Overloads *overloads, Resolution *resolution);

// Says that no declaration fits the arguments, and lists those that there are. Always false.
bool registry_refuse(const Overloads *overloads, const Resolution *resolution);
