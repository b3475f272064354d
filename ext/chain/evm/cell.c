#include "ext/chain/evm/cell.h"

#include "ext/codec/hex.h"
#include "ext/evm/abi_type.h"
#include "ext/files/spelling.h"
#include "ext/types/hex_text.h"
#include "ext/types/packed.h"
#include "ext/types/value_text.h"

enum { PREFIX_SIZE = 2, TOPIC_SIZE = PREFIX_SIZE + ABI_WORD_DIGITS, NONCE_DIGITS = 16 };

bool evm_cell_is_null(Text text) {
    static const char *const markers[] = {"\\N",  "<nil>", "NULL", "null",
                                          "None", "NaN",   "nan",  "<NA>"};
    return text.size >= 2 && text.size <= strlen("<nil>") && !ascii_is_digit(text.data[0]) &&
           text_is_among(text, markers, COUNT_OF(markers));
}

// ---- Hex

// Digits and lower-case letters all have bit 5 set.
static bool is_lower_case(Text text) {
    const uint64_t bit_5 = 0x2020202020202020;
    uint64_t common = bit_5, bytes;
    for (; text.size >= sizeof bytes; text = text_drop(text, sizeof bytes)) {
        memcpy(&bytes, text.data, sizeof bytes);
        common &= bytes;
    }
    bytes = bit_5;
    memcpy(&bytes, text.data, text.size);
    return (common & bytes) == bit_5;
}

static bool has_plain_prefix(Text text) {
    return text_starts_with(text, TEXT("0x"));
}

// Postgres writes \x for 0x, and in an array \\x.
static Text digits_of(Text text) {
    bool is_bytea = text_consume(&text, TEXT("\\x")) || text_consume(&text, TEXT("\\\\x"));
    return is_bytea ? text : hex_strip_prefix(text);
}

static bool has_prefix(Text text) {
    return digits_of(text).size < text.size;
}

// A shorter one could as well be a decimal number.
bool evm_cell_is_bare_hex(Text text) {
    return text.size >= NONCE_DIGITS && text.size % 2 == 0 && hex_is_digits(text);
}

// Gives the end of what it wrote.
static char *write_hex(char *room, Text digits) {
    *room++ = '0';
    *room++ = 'x';
    for (size_t i = 0; i < digits.size; i++)
        *room++ = ascii_lower(digits.data[i]);
    return room;
}

// An address that is not hex stays as it is, since some chains have a notation of their own.
static bool parse_hex(const DatasetColumn *column, Text text, Arena *arena, Value *value,
                      Error *error) {
    if (!text.size && !column->is_bytes)
        return true;
    *value = value_bytes(text);
    Text digits = digits_of(text);
    bool is_bare = !has_prefix(text);
    if (column->is_bytes && ((is_bare && text.size % 2) || !hex_is_digits(digits)))
        return error_set(error, "'%.*s' is not hex", TEXT_BRIEF(text));
    if (has_plain_prefix(text) && is_lower_case(text))
        return true;
    if (is_bare && !column->is_bytes && !evm_cell_is_bare_hex(text))
        return true;
    char *copy = arena_bytes(arena, PREFIX_SIZE + digits.size);
    if (!copy)
        return error_set_memory(error);
    *value = value_bytes(text_between(copy, write_hex(copy, digits)));
    return true;
}

// ---- Lists: 0,2 and 0_2, JSON's [0, 2], NumPy's ['0x…' '0x…' None], Postgres's {\x…,\x…}

static bool is_separator(char c) {
    static const bool separators[256] = {
        [','] = true,  ['_'] = true,  ['['] = true, [']'] = true,  ['{'] = true, ['}'] = true,
        ['('] = true,  [')'] = true,  ['"'] = true, ['\''] = true, [' '] = true, ['\t'] = true,
        ['\r'] = true, ['\n'] = true, [';'] = true, ['|'] = true};
    return separators[(uint8_t)c];
}

static bool next_item(Text *rest, Text *item) {
    const char *start = rest->data, *end = rest->data + rest->size;
    while (start < end && is_separator(*start))
        start++;
    const char *stop = start;
    while (stop < end && !is_separator(*stop))
        stop++;
    *item = text_between(start, stop);
    *rest = text_between(stop, end);
    return item->size;
}

// Whether `text` is "0x…,0x…" in lower case, as it nearly always is.
static bool are_plain_topics(Text text) {
    if ((text.size + 1) % (TOPIC_SIZE + 1) != 0)
        return false;
    for (size_t i = 0; i < text.size; i += TOPIC_SIZE + 1)
        if ((i && text.data[i - 1] != ',') || !has_plain_prefix(text_drop(text, i)) ||
            !hex_is_digits((Text){text.data + i + PREFIX_SIZE, ABI_WORD_DIGITS}))
            return false;
    return is_lower_case(text);
}

// Without its 0x, a topic that is short may have lost its zeros, or be a decimal number.
static bool is_topic(Text item) {
    return hex_is_digits(digits_of(item)) && (has_prefix(item) || item.size == ABI_WORD_DIGITS);
}

static bool parse_list(Text list, bool is_topics, Arena *arena, Value *value, Error *error) {
    *value = value_bytes(list);
    if (!list.size || (is_topics && are_plain_topics(list)))
        return true;
    // An item gains at most a prefix, and then it is far longer than that.
    char *joined = arena_bytes(arena, 2 * list.size), *end = joined;
    if (!joined)
        return error_set_memory(error);
    bool has_ended = false;
    for (Text item; next_item(&list, &item);) {
        if (evm_cell_is_null(item) || text_is(item, "0x")) {
            has_ended = true;
            continue;
        }
        if (has_ended)
            return error_set(error, "'%.*s' follows an empty item", TEXT_BRIEF(item));
        if (is_topics && !is_topic(item))
            return error_set(error, "'%.*s' is not 32 bytes of hex", TEXT_BRIEF(item));
        if (end > joined)
            *end++ = ',';
        end = is_topics ? write_hex(end, digits_of(item)) : mempcpy(end, item.data, item.size);
    }
    *value = value_bytes(text_between(joined, end));
    return true;
}

// ---- Numbers

static bool parse_quantity(const Type *type, Text text, Arena *arena, Value *value, Error *error) {
    Wide number = {0};
    if (!has_plain_prefix(text))
        text = arena_format(arena, "0x%.*s", TEXT_ARGS(digits_of(text)));
    if (text.size > PREFIX_SIZE && !wide_parse_hex(&number, text))
        return error_set(error, "'%.*s' is not a number", TEXT_BRIEF(text));
    if (type->kind != TYPE_DOUBLE)
        return packed_make_number(type, &number, arena, value, error);
    *value = value_real(wide_to_double(&number, 0));
    return true;
}

// Warehouses export "2023-05-02 12:19:59 UTC".
static bool parse_date(const DatasetColumn *column, Text text, Value *value) {
    Instant instant;
    text.size -= text_ends_with(text, TEXT(" UTC")) ? strlen(" UTC") : 0;
    if (!strstr(column->name, "timestamp") || !calendar_parse_instant(text, &instant))
        return false;
    *value = value_integer(instant.seconds);
    return true;
}

// cryo says whether a transaction succeeded, where a node gives a status of 1 or 0.
static bool parse_success(const DatasetColumn *column, Text text, Arena *arena, Value *value) {
    return strstr(column->name, "status") &&
           value_parse_text(&type_boolean, text, arena, value, &(Error){0});
}

static bool parse_number(const DatasetColumn *column, Text text, Arena *arena, Value *value,
                         Error *error) {
    if (column->type->kind != TYPE_DOUBLE && spelling_has_exponent(text)) {
        error_format(error, "a spreadsheet or a float has rounded %.*s", TEXT_BRIEF(text));
        return error_hint(error, "export the column as text");
    }
    if (has_prefix(text))
        return parse_quantity(column->type, text, arena, value, error);
    return value_parse_text(column->type, text, arena, value, error) ||
           parse_date(column, text, value) || parse_success(column, text, arena, value);
}

bool evm_cell_parse(const DatasetColumn *column, Text spelling, Arena *arena, Value *value,
                    Error *error) {
    if (column->is_joined)
        return parse_list(spelling, column->type == &type_lower_hex, arena, value, error);
    bool is_text = column->type->kind == TYPE_TEXT;
    if (column->type == &type_lower_hex || (is_text && has_prefix(spelling)))
        return parse_hex(column, spelling, arena, value, error);
    if (is_text) {
        *value = value_bytes(spelling);
        return true;
    }
    if (!spelling.size)
        return true;
    Value number;
    if (!parse_number(column, spelling, arena, &number, error))
        return false;
    // Some nodes give a time of 0 where they do not know it.
    bool is_unknown_time = number.tag == VALUE_INTEGER && number.integer == 0 &&
                           strcmp(column->name, "block_timestamp") == 0;
    if (!is_unknown_time)
        value_copy(value, &number);
    return true;
}
