// Into and out of U256 and I256. Their arithmetic is in arithmetic.c.
#include "ext/functions/families/exact.h"
#include "ext/types/cast.h"
#include "ext/types/type_name.h"
#include "ext/types/value_text.h"

#include <math.h>

static bool resolve_conversion(Resolution *resolution) {
    const Type *type = resolution->arguments[0].type;
    return (type->kind != TYPE_BOOLEAN && !type_is_temporal(type) &&
            cast_is_allowed(type, resolution->result)) ||
           error_set(resolution->error, "cannot convert a %s", type_name(type).string);
}

// From 2^53 on, a DOUBLE may have lost digits, unless it is as round as 1e18. From 2^63 on, it is
// what SQLite makes of a literal that is too long for it.
static bool is_exact_real(double real, int bits) {
    return fabs(real) < (bits == 32 ? 0x1p24 : 0x1p53)
               ? real == trunc(real)
               : fabs(real) < 0x1p63 && fmod(real, 1e10) == 0;
}

static bool is_whole(const Call *call) {
    if (call->types[0]->kind == TYPE_DOUBLE)
        return is_exact_real(call_real(call, 0), call->types[0]->bits);
    if (call->types[0]->scale == 0)
        return true;
    Wide below;
    call_exact(call, 0, &below);
    Wide above = below;
    wide_rescale(&below, -call->types[0]->scale, ROUND_FLOOR);
    wide_rescale(&above, -call->types[0]->scale, ROUND_CEILING);
    return wide_compare(&below, &above) == 0;
}

// A file may write 5 as 5.0. A spreadsheet's 1.23457E+21 has lost digits, and is not taken.
static bool has_plain_decimals(Text text) {
    NumberParts parts;
    return text_find(text, TEXT(".")) != TEXT_NOT_FOUND && number_split(text, &parts) &&
           !parts.exponent;
}

// Unlike CAST, this drops no fraction.
static bool convert(Call *call) {
    if (call->types[0]->kind == TYPE_TEXT && has_plain_decimals(call_text(call, 0)))
        return value_parse_text(call->result_type, call_text(call, 0), call->scratch, &call->result,
                                call->error);
    if (is_whole(call))
        return cast_value(call->types[0], call->result_type, call->arguments[0], call->scratch,
                          &call->result, call->error);
    value_append_text(call->out, call->types[0], call->arguments[0]);
    error_format(call->error, "cannot convert %.*s, which is not an exact integer",
                 TEXT_ARGS(buffer_text(call->out)));
    return error_hint(call->error, "write a large number as text, in quotes");
}

static bool to_int64(Call *call) {
    Wide number;
    int64_t integer = 0;
    call_exact(call, 0, &number);
    return !wide_to_integer(&number, &integer) || call_return_integer(call, integer);
}

static bool reverse_bytes(Call *call) {
    const Type *type = call->types[0];
    Value word;
    if (!cast_value(type, &type_binary, call->arguments[0], call->scratch, &word, call->error))
        return false;
    if (word.bytes.size != WIDE_WORD_SIZE)
        return error_set(call->error, "invalid length: %zu bytes, not 32", word.bytes.size);
    for (size_t i = WIDE_WORD_SIZE; i-- > 0;)
        buffer_append_byte(call->out, word.bytes.data[i]);
    return cast_value(&type_binary, type, value_bytes(buffer_text(call->out)), call->scratch,
                      &call->result, call->error);
}

static const Function functions[] = {
    {"to_u256(x ANY) -> U256", convert, .resolve = resolve_conversion,
     .help = "A whole number, decimal or `0x` digits, or 32 big-endian bytes, as an unsigned "
             "256-bit integer; an error if it is negative or too large, or a DOUBLE that may "
             "have lost digits.",
     .example = "to_u256('0xde0b6b3a7640000') => 1000000000000000000"},
    {"to_i256(x ANY) -> I256", convert, .resolve = resolve_conversion,
     .help = "The same as a signed one; 32 bytes are read as two's complement.",
     .example = "to_i256('-42') => -42"},
    {"u256_to_string(x U256) -> VARCHAR", exact_to_string, .help = "The decimal digits.",
     .example = "u256_to_string(to_u256(255)) => 255"},
    {"i256_to_string(x I256) -> VARCHAR", exact_to_string,
     .help = "The decimal digits, with a sign.",
     .example = "i256_to_string(to_i256(-255)) => -255"},
    {"i256_abs(x I256) -> I256", exact_absolute, .help = "The magnitude; an error for -2^255.",
     .example = "i256_abs(to_i256(-7)) => 7"},
    {"to_int64(x I256) -> BIGINT", to_int64, .help = "As a BIGINT, or NULL if it does not fit.",
     .example = "to_int64(to_i256(-123)) => -123"},
    {"to_int64(x U256) -> BIGINT", to_int64, .help = "As a BIGINT, or NULL if it does not fit.",
     .example = "to_int64(to_u256(123)) => 123"},
    {"reverse_bytes32(x U256) -> U256", reverse_bytes,
     .help = "With its 32 bytes in the opposite order.",
     .example = "reverse_bytes32(reverse_bytes32(to_u256(258))) => 258"},
    {"reverse_bytes32(x I256) -> I256", reverse_bytes,
     .help = "With the 32 bytes of its two's complement in the opposite order.",
     .example = "reverse_bytes32(to_i256(-1)) => -1"},
    {"reverse_bytes32(x BINARY) -> BINARY", reverse_bytes,
     .help = "Exactly 32 bytes, in the opposite order.",
     .example = "to_u256(reverse_bytes32(unhex(rpad('07', 64, '0')))) => 7"},
};

const FunctionFamily int256_functions = {"256-bit integers", functions, COUNT_OF(functions)};
