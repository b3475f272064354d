#include "ext/types/coerce.h"

#include "ext/types/hex_text.h"

// From one scalar kind to another; what is not listed never happens.
static const unsigned char costs[TYPE_VARIANT + 1][TYPE_VARIANT + 1] = {
    [TYPE_INTEGER] = {[TYPE_UINT64] = 3,
                      [TYPE_DOUBLE] = 2,
                      [TYPE_DECIMAL] = 3,
                      [TYPE_U256] = 5,
                      [TYPE_I256] = 5},
    [TYPE_UINT64] = {[TYPE_INTEGER] = 3,
                     [TYPE_DECIMAL] = 2,
                     [TYPE_DOUBLE] = 4,
                     [TYPE_U256] = 5,
                     [TYPE_I256] = 5},
    [TYPE_DECIMAL] = {[TYPE_DOUBLE] = 4, [TYPE_U256] = 5, [TYPE_I256] = 5},
    // A U256 and an I256 meet as two DECIMALs, which hold both, rather than as I256.
    [TYPE_U256] = {[TYPE_DECIMAL] = 7, [TYPE_DOUBLE] = 8, [TYPE_I256] = 15},
    [TYPE_I256] = {[TYPE_DECIMAL] = 7, [TYPE_DOUBLE] = 8},
    [TYPE_TEXT] = {[TYPE_TIMESTAMP] = 4,
                   [TYPE_DATE] = 5,
                   [TYPE_TIME] = 5,
                   [TYPE_INTERVAL] = 5,
                   [TYPE_BINARY] = 5,
                   [TYPE_U256] = 6,
                   [TYPE_I256] = 6},
    [TYPE_DATE] = {[TYPE_TIMESTAMP] = 2},
    [TYPE_LIST] = {[TYPE_VARIANT] = 2},
    [TYPE_STRUCT] = {[TYPE_VARIANT] = 2},
    [TYPE_MAP] = {[TYPE_VARIANT] = 2},
    [TYPE_VARIANT] = {[TYPE_TEXT] = 3},
};

static int max(int a, int b) {
    return a > b ? a : b;
}

int coerce_add_costs(int a, int b) {
    return a == COERCE_NEVER || b == COERCE_NEVER ? COERCE_NEVER : a + b;
}

static int struct_cost(Schema from, Schema to) {
    int cost = from.count == to.count ? 0 : COERCE_NEVER;
    for (size_t i = 0; cost != COERCE_NEVER && i < to.count; i++)
        cost = text_equal(from.fields[i].name, to.fields[i].name)
                   ? coerce_add_costs(cost, coerce_cost(from.fields[i].type, to.fields[i].type))
                   : COERCE_NEVER;
    return cost;
}

int coerce_cost(const Type *from, const Type *to) {
    if (type_equal(from, to))
        return 0;
    if (from->kind == TYPE_NULL)
        return 1;
    if (from->kind != to->kind) {
        bool loses_fraction = from->kind == TYPE_DECIMAL && from->scale > 0 && type_is_256(to);
        int cost = costs[from->kind][to->kind];
        return cost && !loses_fraction ? cost : COERCE_NEVER;
    }
    switch (from->kind) {
    case TYPE_LIST:
        return coerce_cost(from->element, to->element);
    case TYPE_MAP:
        return coerce_add_costs(coerce_cost(from->key, to->key),
                                coerce_cost(from->element, to->element));
    case TYPE_STRUCT:
        return struct_cost(from->members, to->members);
    default:
        return to->bits < from->bits ? 3 : 1;
    }
}

const Type *coerce_to_decimal(const Type *type, Arena *arena) {
    if (type->kind == TYPE_DECIMAL)
        return type;
    int digits = type_is_256(type)            ? U256_DIGITS
                 : type->kind != TYPE_INTEGER ? 20
                 : type->bits == 8            ? 3
                 : type->bits == 16           ? 5
                 : type->bits == 32           ? 10
                                              : 20;
    return type_decimal(arena, digits, 0);
}

bool coerce_is_wide_integer(const Type *type) {
    return type->kind == TYPE_DECIMAL && !type->scale &&
           (type->precision == U256_DIGITS || type->precision == DECIMAL_MAX_PRECISION);
}

const Type *coerce_decimal_result(const Type *a, const Type *b, int whole, int scale,
                                  Arena *arena) {
    if (scale)
        return type_decimal(arena, whole + scale, scale);
    if (coerce_is_wide_integer(a) || coerce_is_wide_integer(b))
        return type_decimal(arena, whole <= U256_DIGITS ? U256_DIGITS : DECIMAL_MAX_PRECISION, 0);
    whole += whole == U256_DIGITS;
    return type_decimal(arena, whole < DECIMAL_MAX_PRECISION ? whole : DECIMAL_MAX_PRECISION - 1,
                        0);
}

static const Type *common_integer(const Type *a, const Type *b) {
    if (a->is_unsigned == b->is_unsigned)
        return a->bits > b->bits ? a : b;
    int bits = max(a->bits * (a->is_unsigned + 1), b->bits * (b->is_unsigned + 1));
    return bits == 16 ? &type_int16 : bits == 32 ? &type_int32 : &type_int64;
}

// `a` is of the same kind as `b`, or of an earlier one.
static const Type *common_number(const Type *a, const Type *b, Arena *arena) {
    if (b->kind == TYPE_INTEGER)
        return common_integer(a, b);
    if (b->kind == TYPE_UINT64 && a->is_unsigned)
        return b;
    if (a->kind == TYPE_DOUBLE || b->kind == TYPE_DOUBLE)
        return b->kind == TYPE_DOUBLE && type_is_integer(a) ? b : &type_double;
    bool holds_both = a->kind == TYPE_DECIMAL && a->precision >= U256_DIGITS; // such as -amount
    if (type_is_256(b) && !type_is_256(a) && coerce_cost(a, b) != COERCE_NEVER && !holds_both)
        return b;
    a = coerce_to_decimal(a, arena);
    b = coerce_to_decimal(b, arena);
    if (!a || !b)
        return NULL;
    return coerce_decimal_result(a, b, max(a->precision - a->scale, b->precision - b->scale),
                                 max(a->scale, b->scale), arena);
}

// Cast to the other's type, a VARIANT's 1.5 would equal 1, and so would the text '0.6' a DECIMAL's.
// And a token's amount, which decoders give as text, would overflow a BIGINT.
static bool needs_room(const Type *loose, const Type *number) {
    return (loose->kind == TYPE_VARIANT || loose->kind == TYPE_TEXT) &&
           (type_is_integer(number) || number->kind == TYPE_DECIMAL);
}

static const Type *common_with_text(const Type *own, const Type *other, TextCoercion text,
                                    Arena *arena) {
    if (text == COERCE_FROM_TEXT && hex_text_is_from_chain(own) && needs_room(own, other))
        return type_decimal(arena, U256_DIGITS + other->scale, other->scale);
    if (other->kind == TYPE_VARIANT)
        return &type_text;
    if (type_is_json(other))
        return NULL;
    bool is_plain = other->kind <= TYPE_DECIMAL;
    return is_plain && text == COERCE_TO_TEXT ? &type_text : other;
}

static const Type *common_struct(Schema a, Schema b, TextCoercion text, Arena *arena) {
    Field *fields = a.count == b.count ? arena_array(arena, Field, a.count) : NULL;
    for (size_t i = 0; fields && i < a.count; i++) {
        size_t twin = text_equal(a.fields[i].name, b.fields[i].name)
                          ? i
                          : schema_find(b, a.fields[i].name, true);
        if (twin == SIZE_MAX)
            return NULL;
        fields[i] = a.fields[i];
        fields[i].type = coerce_common(a.fields[i].type, b.fields[twin].type, text, arena);
        if (!fields[i].type)
            return NULL;
    }
    return fields ? type_struct(arena, (Schema){fields, a.count}) : NULL;
}

const Type *coerce_common(const Type *a, const Type *b, TextCoercion text, Arena *arena) {
    enum { COMPARED_DECIMALS = 21 }; // leaves room for any 256-bit integer
    if (a->kind > b->kind)
        return coerce_common(b, a, text, arena);
    if (a->kind == TYPE_TEXT && b->kind == TYPE_TEXT)
        return hex_text_merge(a, b);
    // Parts may be text, and differ as such.
    bool has_parts = a->kind == TYPE_LIST || a->kind == TYPE_MAP || a->kind == TYPE_STRUCT;
    if (a->kind == TYPE_NULL || a == b || (!has_parts && type_equal(a, b)))
        return b;
    if (text == COERCE_TO_COMPARE && needs_room(b, a))
        return type_decimal(arena, DECIMAL_MAX_PRECISION, max(a->scale, COMPARED_DECIMALS));
    if (type_is_numeric(a) && type_is_numeric(b))
        return common_number(a, b, arena);
    if (a->kind == TYPE_TEXT)
        return common_with_text(a, b, text, arena);
    if (b->kind == TYPE_TEXT)
        return common_with_text(b, a, text, arena);
    if (b->kind == TYPE_VARIANT)
        return text != COERCE_TO_TEXT && !type_is_json(a) ? a : b;
    if (b->kind == TYPE_TIMESTAMP && (a->kind == TYPE_DATE || a->kind == TYPE_TIMESTAMP))
        return type_zoned(arena, max(a->scale, b->scale), a->zone ? a->zone : b->zone);
    if (a->kind != b->kind || !has_parts)
        return NULL;
    if (a->kind == TYPE_STRUCT)
        return common_struct(a->members, b->members, text, arena);
    const Type *element = coerce_common(a->element, b->element, text, arena);
    return a->kind == TYPE_LIST
               ? type_list(arena, element)
               : type_map(arena, coerce_common(a->key, b->key, text, arena), element);
}
