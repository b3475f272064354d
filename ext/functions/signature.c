#include "ext/functions/signature.h"

#include "ext/types/cast.h"
#include "ext/types/coerce.h"
#include "ext/types/hex_text.h"
#include "ext/types/type_name.h"

enum { VARIABLE_COUNT = 3, COST_OF_PRINTING = 8 };

static const Type any_decimal = {
    .kind = TYPE_DECIMAL, .precision = DECIMAL_MAX_PRECISION, .scale = DECIMAL_DEFAULT_SCALE};
static const Type any_timestamp = {.kind = TYPE_TIMESTAMP, .scale = 9};
static const Type any_struct = {.kind = TYPE_STRUCT};

static const struct {
    const char *word;
    Pattern pattern;
} words[] = {
    {"ANY", {PATTERN_ANY}},
    {"TEXTUAL", {PATTERN_TEXTUAL}},
    {"JSON", {PATTERN_JSON}},
    {"T", {PATTERN_VARIABLE, .variable = 0}},
    {"K", {PATTERN_VARIABLE, .variable = 1}},
    {"V", {PATTERN_VARIABLE, .variable = 2}},
    {"DECIMAL", {PATTERN_KIND, &any_decimal}},
    {"TIMESTAMP", {PATTERN_KIND, &any_timestamp}},
    {"STRUCT", {PATTERN_KIND, &any_struct}},
};

// ---- Parsing

static bool accept(Text *rest, const char *symbol) {
    *rest = text_trim(*rest);
    return text_consume(rest, text_of(symbol));
}

static Text peek_word(Text *rest) {
    *rest = text_trim(*rest);
    size_t size = 0;
    while (size < rest->size && ascii_is_word(rest->data[size]))
        size++;
    return text_take(*rest, size);
}

// pattern: word | "LIST<" pattern ">" | "MAP<" pattern "," pattern ">" | type
static const Pattern *parse_pattern(Text *rest, Arena *arena, Error *error) {
    Text word = peek_word(rest);
    Text after = text_drop(*rest, word.size);
    bool has_parts = after.size && strchr("(<", after.data[0]);
    for (size_t i = 0; !has_parts && i < COUNT_OF(words); i++) {
        if (text_is(word, words[i].word)) {
            *rest = after;
            return &words[i].pattern;
        }
    }
    Pattern *pattern = arena_new(arena, Pattern);
    if (!pattern)
        return NULL;
    if (accept(rest, "MAP<")) {
        pattern->kind = PATTERN_MAP;
        pattern->key = parse_pattern(rest, arena, error);
        if (!pattern->key || !accept(rest, ","))
            return NULL;
    } else if (accept(rest, "LIST<")) {
        pattern->kind = PATTERN_LIST;
    } else {
        pattern->type = type_parse_prefix(rest, arena, error);
        return pattern->type ? pattern : NULL;
    }
    pattern->element = parse_pattern(rest, arena, error);
    return pattern->element && accept(rest, ">") ? pattern : NULL;
}

// signature: names "(" [parameter {"," parameter}] ")" "->" pattern
// parameter: name pattern ["..."] ["?"]
static bool parse(Signature *signature, Text rest, Arena *arena, Error *error) {
    rest = text_drop(rest, strcspn(rest.data, "(") + 1);
    while (!accept(&rest, ")")) {
        accept(&rest, ",");
        Text name = peek_word(&rest);
        rest = text_drop(rest, name.size);
        const Pattern *pattern = parse_pattern(&rest, arena, error);
        if (!pattern || !vector_push(arena, &signature->parameters, pattern))
            return false;
        signature->last_names[0] = signature->last_names[1];
        signature->last_names[1] = name;
        signature->repeated += accept(&rest, "...");
        signature->required += !accept(&rest, "?");
    }
    if (accept(&rest, "->"))
        signature->result = parse_pattern(&rest, arena, error);
    return !arena->failed && (signature->result || signature->function->resolve);
}

const Signature *signature_parse(const Function *function, Arena *arena, Error *error) {
    Signature *signature = arena_new(arena, Signature);
    if (signature) {
        signature->function = function;
        if (parse(signature, text_of(function->signature), arena, error))
            return signature;
    }
    if (arena->failed)
        error_format_memory(error);
    else
        error_format(error, "malformed declaration %s", function->signature);
    return NULL;
}

bool signature_takes(const Signature *signature, size_t count) {
    return count >= signature->required &&
           (signature->repeated || count <= signature->parameters.count);
}

const Pattern *signature_parameter(const Signature *signature, size_t index) {
    size_t fixed = signature->parameters.count - signature->repeated;
    if (signature->repeated && index > fixed)
        index = fixed + (index - fixed) % signature->repeated;
    return signature->parameters.items[index];
}

// ---- Matching

typedef struct {
    const Type *variables[VARIABLE_COUNT];
    CostFunction *cost;
    Arena *arena;
    bool reads_numbers;
    bool only_compares; // its result is a truth or a position, and none of its arguments
} Match;

static const Type *part(const Type *type) {
    return type ? type : &type_null;
}

static bool is_text_beside_number(const Type *a, const Type *b) {
    if (a->kind == TYPE_LIST && b->kind == TYPE_LIST)
        return is_text_beside_number(a->element, b->element);
    return (a->kind == TYPE_TEXT && type_is_numeric(b)) ||
           (b->kind == TYPE_TEXT && type_is_numeric(a));
}

static const Type *common_type(const Match *match, const Type *a, const Type *b) {
    bool is_read = match->reads_numbers && is_text_beside_number(a, b);
    TextCoercion text = !is_read               ? COERCE_TO_TEXT
                        : match->only_compares ? COERCE_TO_COMPARE
                                               : COERCE_FROM_TEXT;
    return coerce_common(a, b, text, match->arena);
}

static int match_pattern(Match *match, const Pattern *pattern, const Type *type) {
    switch (pattern->kind) {
    case PATTERN_TYPE:
        return match->cost(type, pattern->type);
    case PATTERN_KIND:
        return type->kind == pattern->type->kind ? 0 : match->cost(type, pattern->type);
    case PATTERN_ANY:
        return 0;
    case PATTERN_JSON:
        return type_is_json(type) ? 0 : match->cost(type, &type_text);
    case PATTERN_TEXTUAL:
        if (type->kind == TYPE_TEXT || type->kind == TYPE_NULL)
            return type->kind == TYPE_NULL;
        return cast_is_allowed(type, &type_text) ? COST_OF_PRINTING : COERCE_NEVER;
    case PATTERN_VARIABLE: {
        const Type **variable = &match->variables[pattern->variable];
        *variable = common_type(match, part(*variable), type);
        return *variable ? 0 : COERCE_NEVER;
    }
    default:
        if (type->kind == TYPE_NULL)
            return 1;
        if (type->kind != (pattern->key ? TYPE_MAP : TYPE_LIST))
            return COERCE_NEVER;
        return coerce_add_costs(pattern->key ? match_pattern(match, pattern->key, type->key) : 0,
                                match_pattern(match, pattern->element, type->element));
    }
}

// A query's list of numbers and text is one of numbers. But a decoder's parameters are of all
// kinds, and so stay text.
static bool makes_numeric_list(const Signature *signature, const Resolution *resolution) {
    bool has_list = signature->result && signature->result->kind == PATTERN_LIST;
    for (size_t i = 0; i < resolution->count; i++) {
        const Type *type = resolution->arguments[i].type;
        if (type->kind == TYPE_LIST && hex_text_is_from_chain(type->element))
            return false;
        has_list |= signature_parameter(signature, i)->kind == PATTERN_LIST;
    }
    return has_list && resolution->is_binding;
}

static int match_call(Match *match, const Signature *signature, const Resolution *resolution) {
    unsigned flags = signature->function->flags;
    if (!signature_takes(signature, resolution->count) ||
        (flags & FUNCTION_TAKES_AS_IS &&
         resolution->arguments[0].type->kind != signature_parameter(signature, 0)->type->kind))
        return COERCE_NEVER;
    match->only_compares = signature->result && signature->result->kind == PATTERN_TYPE;
    match->reads_numbers =
        flags & FUNCTION_READS_NUMBERS || makes_numeric_list(signature, resolution);
    int cost = 0;
    for (size_t i = 0; cost != COERCE_NEVER && i < resolution->count; i++)
        cost = coerce_add_costs(cost, match_pattern(match, signature_parameter(signature, i),
                                                    resolution->arguments[i].type));
    return cost;
}

int signature_cost(const Signature *signature, const Resolution *resolution, CostFunction *cost) {
    return match_call(&(Match){.cost = cost, .arena = resolution->arena}, signature, resolution);
}

// The type that a pattern stands for, where it met `type`. With no such type (in a result), NULL
// if the pattern does not say.
static const Type *instantiate(const Match *match, const Pattern *pattern, const Type *type) {
    switch (pattern->kind) {
    case PATTERN_TYPE:
        return pattern->type;
    case PATTERN_KIND:
        if (!type || type->kind == pattern->type->kind)
            return type;
        return pattern->type == &any_decimal && type->kind != TYPE_TEXT
                   ? coerce_to_decimal(type, match->arena)
                   : pattern->type;
    case PATTERN_ANY:
        return type;
    case PATTERN_JSON:
        return type && type_is_json(type) ? type : &type_text;
    case PATTERN_TEXTUAL:
        return &type_text;
    case PATTERN_VARIABLE:
        return part(match->variables[pattern->variable]);
    default: {
        const Type *element =
            instantiate(match, pattern->element, type ? part(type->element) : NULL);
        if (!pattern->key)
            return type_list(match->arena, element);
        return type_map(match->arena,
                        instantiate(match, pattern->key, type ? part(type->key) : NULL), element);
    }
    }
}

static const Type *result_type(const Match *match, const Pattern *result,
                               const Resolution *resolution) {
    if (result->kind != PATTERN_KIND || result->type == &any_struct)
        return instantiate(match, result, NULL);
    for (size_t i = 0; i < resolution->count; i++)
        if (resolution->arguments[i].type->kind == result->type->kind)
            return resolution->arguments[i].type;
    return result->type;
}

static int no_cost(const Type *from, const Type *to) {
    (void)from, (void)to;
    return 0;
}

bool signature_apply(const Signature *signature, Resolution *resolution) {
    if (signature->repeated == 2 && (resolution->count - signature->parameters.count) % 2)
        return error_set(resolution->error,
                         "takes pairs of a %.*s and a %.*s, but the number of arguments is odd",
                         TEXT_ARGS(signature->last_names[0]), TEXT_ARGS(signature->last_names[1]));
    Match match = {.cost = no_cost, .arena = resolution->arena};
    match_call(&match, signature, resolution);
    for (size_t i = 0; i < resolution->count; i++) {
        Argument *argument = &resolution->arguments[i];
        argument->type = instantiate(&match, signature_parameter(signature, i), argument->type);
        if (!argument->type)
            return error_set_memory(resolution->error);
    }
    const Function *function = signature->function;
    resolution->function = function;
    resolution->result =
        signature->result ? result_type(&match, signature->result, resolution) : NULL;
    if (resolution->arena->failed)
        return error_set_memory(resolution->error);
    bool is_resolved = !function->resolve || function->resolve(resolution);
    if (resolution->arena->failed)
        return error_set_memory(resolution->error);
    if (!is_resolved)
        return false;
    if (!resolution->result)
        return error_set(resolution->error, "the type of its result is not known");
    return type_depth(resolution->result) < TYPE_MAX_DEPTH ||
           error_set(resolution->error, "its result is nested more than %d deep", TYPE_MAX_DEPTH);
}
