// GMP changes the base, ten digits to a machine word; this file spells the digits.
#include "ext/codec/base58.h"

#include <endian.h>
#include <gmp.h>
#include <stdlib.h>

enum { BASE = 58, LIMB_SIZE = 8, DIGITS_PER_LIMB = 10, SIGNATURE_LIMBS = 8 };

_Static_assert(sizeof(mp_limb_t) == LIMB_SIZE, "GMP must have 64-bit limbs");

static const char alphabet[] = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";

// One more than each digit's value, which leaves 0 for what is no digit.
static const uint8_t ordinals[256] = {
    ['1'] = 1,  ['2'] = 2,  ['3'] = 3,  ['4'] = 4,  ['5'] = 5,  ['6'] = 6,  ['7'] = 7,  ['8'] = 8,
    ['9'] = 9,  ['A'] = 10, ['B'] = 11, ['C'] = 12, ['D'] = 13, ['E'] = 14, ['F'] = 15, ['G'] = 16,
    ['H'] = 17, ['J'] = 18, ['K'] = 19, ['L'] = 20, ['M'] = 21, ['N'] = 22, ['P'] = 23, ['Q'] = 24,
    ['R'] = 25, ['S'] = 26, ['T'] = 27, ['U'] = 28, ['V'] = 29, ['W'] = 30, ['X'] = 31, ['Y'] = 32,
    ['Z'] = 33, ['a'] = 34, ['b'] = 35, ['c'] = 36, ['d'] = 37, ['e'] = 38, ['f'] = 39, ['g'] = 40,
    ['h'] = 41, ['i'] = 42, ['j'] = 43, ['k'] = 44, ['m'] = 45, ['n'] = 46, ['o'] = 47, ['p'] = 48,
    ['q'] = 49, ['r'] = 50, ['s'] = 51, ['t'] = 52, ['u'] = 53, ['v'] = 54, ['w'] = 55, ['x'] = 56,
    ['y'] = 57, ['z'] = 58,
};

static size_t count_leading(Text text, char byte) {
    size_t count = 0;
    while (count < text.size && text.data[count] == byte)
        count++;
    return count;
}

static bool read_digits(Text digits, uint8_t *values) {
    uint8_t seen = 0; // what is no digit wraps round, and sets the top bit
    for (size_t i = 0; i < digits.size; i++)
        seen |= values[i] = (uint8_t)(ordinals[(uint8_t)digits.data[i]] - 1);
    return seen < 0x80;
}

bool base58_decode(Text digits, Arena *arena, Text *bytes) {
    size_t zeros = count_leading(digits, alphabet[0]);
    digits = text_drop(digits, zeros);

    size_t capacity = digits.size / DIGITS_PER_LIMB + 2;
    mp_limb_t *limbs = arena_array(arena, mp_limb_t, capacity);
    uint8_t *values = (uint8_t *)arena_bytes(arena, digits.size);
    char *room = arena_bytes(arena, zeros + capacity * LIMB_SIZE);
    if (!limbs || !values || !room || !read_digits(digits, values))
        return false;

    size_t count = digits.size ? (size_t)mpn_set_str(limbs, values, digits.size, BASE) : 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t word = htobe64(limbs[count - 1 - i]);
        memcpy(room + zeros + i * LIMB_SIZE, &word, LIMB_SIZE);
    }
    size_t padding = count_leading((Text){room + zeros, count * LIMB_SIZE}, 0);
    memset(room + padding, 0, zeros);
    *bytes = (Text){room + padding, zeros + count * LIMB_SIZE - padding};
    return true;
}

static void read_limbs(Text number, mp_limb_t *limbs) {
    for (; number.size >= LIMB_SIZE; number.size -= LIMB_SIZE) {
        uint64_t word;
        memcpy(&word, number.data + number.size - LIMB_SIZE, LIMB_SIZE);
        *limbs++ = be64toh(word);
    }
    for (size_t i = 0; i < number.size; i++)
        *limbs = (i ? *limbs << 8 : 0) | (uint8_t)number.data[i];
}

// `limbs` has room for `count`, and one more for GMP.
static void append_number(Buffer *out, Text number, mp_limb_t *limbs, size_t count) {
    char *room = buffer_reserve(out, count * (DIGITS_PER_LIMB + 1) + 2);
    if (!room)
        return;
    read_limbs(number, limbs);
    Text values = {room, mpn_get_str((uint8_t *)room, BASE, limbs, (mp_size_t)count)};
    values = text_drop(values, count_leading(values, 0));
    for (size_t i = 0; i < values.size; i++)
        room[i] = alphabet[(uint8_t)values.data[i]];
    out->size += values.size;
}

void base58_append(Buffer *out, Text bytes) {
    size_t zeros = count_leading(bytes, 0);
    for (size_t i = 0; i < zeros; i++)
        buffer_append_byte(out, alphabet[0]);

    Text number = text_drop(bytes, zeros);
    size_t count = (number.size + LIMB_SIZE - 1) / LIMB_SIZE;
    if (count > SIGNATURE_LIMBS) {
        mp_limb_t *limbs = calloc(count + 1, LIMB_SIZE);
        if (limbs)
            append_number(out, number, limbs, count);
        else
            out->failed = true;
        free(limbs);
    } else if (count > 0) {
        mp_limb_t limbs[SIGNATURE_LIMBS + 1];
        append_number(out, number, limbs, count);
    }
}
