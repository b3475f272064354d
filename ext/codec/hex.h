// Hexadecimal digits. Either case is read; lower case is written.
#pragma once

#include "ext/base/buffer.h"

#include <endian.h>

// `text` without a leading "0x" or "0X".
static inline Text hex_strip_prefix(Text text) {
    bool has_prefix = text.size >= 2 && text.data[0] == '0' && (text.data[1] | 0x20) == 'x';
    return has_prefix ? (Text){text.data + 2, text.size - 2} : text;
}

// Writes `digits.size / 2` bytes; false if the count is odd or a character is no digit.
bool hex_decode(Text digits, uint8_t *bytes);

// Appends two digits a byte, with no prefix.
void hex_append(Buffer *out, Text bytes);

// Sixteen characters side by side. The compiler picks the instructions: SSE2, NEON or plain ones.
// What uses them is inline, since most callers have a fixed size: a word or an address.
typedef uint8_t HexLanes __attribute__((vector_size(16), aligned(1), may_alias));

// Set in every digit and lower-case letter, and clear in upper-case ones.
enum { HEX_LOWER_CASE_BIT = 0x20 };

// Each range is moved to the bottom of the signed bytes, where one comparison tests it.
static inline HexLanes hex_find_strays(const char *characters) {
    typedef int8_t Signed __attribute__((vector_size(16)));
    HexLanes lanes = *(const HexLanes *)characters;
    Signed digits = (Signed)(lanes + (0x80 - '0'));
    Signed letters = (Signed)((lanes | HEX_LOWER_CASE_BIT) + (0x80 - 'a'));
    return (HexLanes)((digits > INT8_MIN + 9) & (letters > INT8_MIN + 5));
}

// Whether every character is a digit.
static inline bool hex_is_digits(Text text) {
    char padded[sizeof(HexLanes)];
    if (text.size < sizeof padded) {
        memset(padded, '0', sizeof padded);
        memcpy(padded, text.size ? text.data : "", text.size);
        text = (Text){padded, sizeof padded};
    }
    size_t last = text.size - sizeof(HexLanes);
    HexLanes strays = hex_find_strays(text.data + last);
#pragma GCC unroll 4
    for (size_t i = 0; i < last; i += sizeof(HexLanes))
        strays |= hex_find_strays(text.data + i);
    uint64_t halves[2];
    memcpy(halves, &strays, sizeof halves);
    return !(halves[0] | halves[1]);
}

// Copies what hex_is_digits has accepted, in lower case, and gives the end of the copy.
static inline char *hex_write_lower(char *room, Text digits) {
    if (digits.size < sizeof(HexLanes)) {
        for (size_t i = 0; i < digits.size; i++)
            room[i] = (char)(digits.data[i] | HEX_LOWER_CASE_BIT);
        return room + digits.size;
    }
    size_t last = digits.size - sizeof(HexLanes);
    for (size_t i = 0; i < last; i += sizeof(HexLanes))
        *(HexLanes *)(room + i) = *(const HexLanes *)(digits.data + i) | HEX_LOWER_CASE_BIT;
    *(HexLanes *)(room + last) = *(const HexLanes *)(digits.data + last) | HEX_LOWER_CASE_BIT;
    return room + digits.size;
}

static inline void hex_append_lower(Buffer *out, Text digits) {
    char *room = buffer_reserve(out, digits.size);
    if (room)
        out->size += (size_t)(hex_write_lower(room, digits) - room);
}

// The value of a character that is a digit.
static inline unsigned hex_digit_value(char digit) {
    return ((unsigned)digit & 15) + 9 * ((unsigned)digit >> 6 & 1);
}

// The value of 16 characters that are digits, all converted at once.
static inline uint64_t hex_read_64(const char digits[16]) {
    typedef uint16_t Pairs __attribute__((vector_size(16)));
    typedef uint8_t Bytes __attribute__((vector_size(8)));
    HexLanes lanes = *(const HexLanes *)digits;
    Pairs pairs = (Pairs)((lanes & 15) + ((HexLanes)((lanes & 0x40) != 0) & 9));
    pairs = BYTE_ORDER == LITTLE_ENDIAN ? pairs << 4 | pairs >> 8 : pairs >> 4 | pairs;
    Bytes bytes = __builtin_convertvector(pairs, Bytes);
    uint64_t value;
    memcpy(&value, &bytes, sizeof value);
    return be64toh(value);
}
