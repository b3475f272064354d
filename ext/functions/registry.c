#include "ext/functions/registry.h"

#include "ext/types/coerce.h"
#include "ext/types/type_name.h"

#define FAMILY(name) extern const FunctionFamily name;
#include "ext/functions/families.def"
#undef FAMILY

static const FunctionFamily *const families[] = {
#define FAMILY(name) &(name),
#include "ext/functions/families.def"
#undef FAMILY
    NULL,
};

bool registry_next(RegistryCursor *cursor) {
    while ((cursor->family = families[cursor->family_index])) {
        if (cursor->next < cursor->family->count) {
            cursor->function = &cursor->family->functions[cursor->next++];
            return true;
        }
        cursor->family_index++;
        cursor->next = 0;
    }
    return false;
}

Text function_names(const Function *function) {
    return (Text){function->signature, strcspn(function->signature, "(")};
}

Text function_name(const Function *function) {
    return (Text){function->signature, strcspn(function->signature, " (")};
}

bool function_is_aggregate(const Function *function) {
    return function->accumulator || function->flags & FUNCTION_AGGREGATE;
}

bool function_is_documented(const Function *function, Dialect dialect) {
    return !(function->flags & FUNCTION_INTERNAL) && function->dialect <= dialect;
}

bool function_has_name(const Function *function, Text name) {
    Text rest = function_names(function);
    for (Text own; text_split(&rest, ' ', &own);)
        if (text_equal_any_case(own, name))
            return true;
    return false;
}

static bool collect(Dialect dialect, Arena *arena, Overloads *overloads, Error *error) {
    for (RegistryCursor cursor = {0}; registry_next(&cursor);) {
        if (cursor.function->dialect != dialect ||
            !function_has_name(cursor.function, overloads->name))
            continue;
        const Signature *signature = signature_parse(cursor.function, arena, error);
        if (!signature)
            return false;
        if (!vector_push(arena, &overloads->signatures, signature))
            return error_set_memory(error);
    }
    return true;
}

bool registry_find(Text name, Dialect dialect, Arena *arena, Overloads *overloads, Error *error) {
    *overloads = (Overloads){.name = name};
    return (dialect == DIALECT_TURBO || collect(dialect, arena, overloads, error)) &&
           collect(DIALECT_TURBO, arena, overloads, error);
}

void registry_suggest(Suggestion *suggestion, Dialect dialect) {
    for (RegistryCursor cursor = {0}; registry_next(&cursor);) {
        const Function *function = cursor.function;
        if (!function_is_documented(function, dialect))
            continue;
        Text rest = function_names(function);
        for (Text name; text_split(&rest, ' ', &name);)
            suggestion_consider(suggestion, name);
    }
}

static void describe_call(Buffer *out, Text name, const Resolution *resolution) {
    bool is_operator = !ascii_is_word(name.data[0]);
    buffer_format(out, is_operator ? "the operator %.*s cannot take " : "%.*s() cannot take ",
                  TEXT_ARGS(name));
    for (size_t i = 0; i < resolution->count; i++)
        buffer_format(out, "%s%s", i ? ", " : "(", type_name(resolution->arguments[i].type).string);
    buffer_append_string(out, resolution->count ? ")" : "no arguments");
}

bool registry_refuse(const Overloads *overloads, const Resolution *resolution) {
    Buffer text = {0};
    describe_call(&text, overloads->name, resolution);
    error_format(resolution->error, "%.*s", TEXT_ARGS(buffer_text(&text)));
    buffer_clear(&text);
    for (size_t i = 0; i < overloads->signatures.count; i++) {
        const char *parameters = strchr(overloads->signatures.items[i]->function->signature, '(');
        buffer_append_string(&text, i ? " or " : "it takes ");
        buffer_append(&text,
                      text_take(text_of(parameters), text_find(text_of(parameters), TEXT(" ->"))));
    }
    if (ascii_is_word(overloads->name.data[0]))
        error_format_hint(resolution->error, "%.*s", TEXT_ARGS(buffer_text(&text)));
    else
        error_format_hint(resolution->error, "CAST an operand to the type that you mean");
    buffer_free(&text);
    return false;
}

static const Type *parameter_type(const Signature *signature, size_t index) {
    const Type *type = signature_parameter(signature, index)->type;
    return type ? type : &type_null;
}

static bool takes_integer(const Overloads *overloads, size_t count, size_t index) {
    for (size_t i = 0; i < overloads->signatures.count; i++)
        if (signature_takes(overloads->signatures.items[i], count) &&
            parameter_type(overloads->signatures.items[i], index)->kind == TYPE_INTEGER)
            return true;
    return false;
}

// Text is read as a 256-bit integer, or by an operator as a time, only if another argument is one
// or no ordinary number would do in its place: `sum(text)` and `'1' + 1` mean neither.
static bool is_guess(const Overloads *overloads, const Signature *signature,
                     const Resolution *resolution) {
    bool is_operator = !ascii_is_word(overloads->name.data[0]);
    bool guesses = false;
    for (size_t i = 0; i < resolution->count; i++) {
        const Type *given = resolution->arguments[i].type, *wanted = parameter_type(signature, i);
        if (type_is_256(given) || type_is_temporal(given))
            return false;
        guesses |= given->kind == TYPE_TEXT &&
                   (type_is_256(wanted) || (is_operator && type_is_temporal(wanted))) &&
                   takes_integer(overloads, resolution->count, i);
    }
    return guesses;
}

int registry_cost(const Overloads *overloads, const Signature *signature,
                  const Resolution *resolution, CostFunction *cost) {
    int total = signature_cost(signature, resolution, cost);
    return total == COERCE_NEVER || is_guess(overloads, signature, resolution) ? COERCE_NEVER
                                                                               : total;
}

bool registry_resolve(const Overloads *overloads, Resolution *resolution) {
    const Signature *best = NULL;
    int lowest = 0;
    for (size_t i = 0; i < overloads->signatures.count; i++) {
        const Signature *signature = overloads->signatures.items[i];
        if (best && best->function->dialect != signature->function->dialect)
            break;
        int cost = registry_cost(overloads, signature, resolution, coerce_cost);
        if (cost != COERCE_NEVER && (!best || cost < lowest)) {
            best = signature;
            lowest = cost;
        }
    }
    if (resolution->arena->failed)
        return error_set_memory(resolution->error);
    if (!best)
        return registry_refuse(overloads, resolution);
    return signature_apply(best, resolution) ||
           error_prefix(resolution->error, "%.*s", TEXT_ARGS(overloads->name));
}
