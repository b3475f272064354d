#include "ext/codec/wide.h"

#include <endian.h>
#include <gmp.h>
#include <math.h>

_Static_assert(_Generic((mp_limb_t)0, uint64_t : true, default : false), "limbs are uint64_t");

enum {
    LIMB_DIGITS = 19, // decimal digits that always fit a limb
    MAX_DIGITS = WIDE_LIMBS * (LIMB_DIGITS + 1),
};

static const uint64_t powers_of_ten[LIMB_DIGITS + 1] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
    10000000000000000000U,
};

static int at_most(int64_t count, int limit) {
    return count < limit ? (int)count : limit;
}

// Completes a number whose first `size` limbs have been written.
static void finish(Wide *wide, int size, bool negative) {
    while (size && !wide->limbs[size - 1])
        size--;
    wide->size = size;
    wide->negative = size && negative;
}

static bool push_carry(Wide *wide, uint64_t carry) {
    if (carry && wide->size == WIDE_LIMBS)
        return false;
    if (carry)
        wide->limbs[wide->size++] = carry;
    return true;
}

// Sets the magnitude to itself times `factor`, plus `addend`.
static bool multiply_add(Wide *wide, uint64_t factor, uint64_t addend) {
    for (int i = 0; i < wide->size; i++) {
        unsigned __int128 product = (unsigned __int128)wide->limbs[i] * factor + addend;
        wide->limbs[i] = (uint64_t)product;
        addend = (uint64_t)(product >> 64);
    }
    return push_carry(wide, addend);
}

// Divides the magnitude, and gives the remainder.
static uint64_t divide_by_limb(Wide *wide, uint64_t divisor) {
    uint64_t rest = wide->size ? mpn_divrem_1(wide->limbs, 0, wide->limbs, wide->size, divisor) : 0;
    finish(wide, wide->size, wide->negative);
    return rest;
}

static int bit_count(const Wide *wide) {
    return wide->size ? wide->size * 64 - __builtin_clzll(wide->limbs[wide->size - 1]) : 0;
}

// ---- Machine numbers and bytes

void wide_from_unsigned(Wide *wide, uint64_t integer) {
    wide->limbs[0] = integer;
    finish(wide, 1, false);
}

void wide_from_integer(Wide *wide, int64_t integer) {
    wide->limbs[0] = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
    finish(wide, 1, integer < 0);
}

bool wide_to_integer(const Wide *wide, int64_t *integer) {
    uint64_t magnitude = wide->size ? wide->limbs[0] : 0;
    *integer = (int64_t)(wide->negative ? -magnitude : magnitude);
    return wide->size <= 1 && magnitude <= (uint64_t)INT64_MAX + wide->negative;
}

void wide_from_bytes(Wide *wide, const uint8_t *bytes, size_t size, bool is_signed) {
    int count = (int)(size / 8);
    for (int i = 0; i < count; i++) {
        uint64_t limb = 0;
        memcpy(&limb, bytes + size - 8 * (i + 1), 8);
        wide->limbs[i] = be64toh(limb);
    }
    bool negative = is_signed && bytes[0] >> 7;
    if (negative)
        mpn_neg(wide->limbs, wide->limbs, count);
    finish(wide, count, negative);
}

void wide_from_word(Wide *wide, const uint8_t word[WIDE_WORD_SIZE], bool is_signed) {
    wide_from_bytes(wide, word, WIDE_WORD_SIZE, is_signed);
}

bool wide_to_bytes(const Wide *wide, uint8_t *bytes, size_t size, bool is_signed) {
    int count = (int)(size / 8);
    bool carry = true;
    for (int i = 0; i < count; i++) {
        uint64_t limb = i < wide->size ? wide->limbs[i] : 0;
        if (wide->negative) {
            limb = ~limb + carry;
            carry = carry && !limb;
        }
        limb = htobe64(limb);
        memcpy(bytes + size - 8 * (i + 1), &limb, 8);
    }
    return wide->size <= count && wide->negative == (is_signed && bytes[0] >> 7);
}

bool wide_from_double(Wide *wide, double real) {
    double magnitude = trunc(fabs(real));
    if (!(magnitude < ldexp(1, 64 * WIDE_LIMBS)))
        return false;
    int size = 0;
    while (magnitude > 0) {
        wide->limbs[size++] = (uint64_t)fmod(magnitude, 0x1p64);
        magnitude = trunc(magnitude * 0x1p-64);
    }
    finish(wide, size, real < 0);
    return true;
}

// ---- Reading text

// Puts `digits` after those that the magnitude has.
static bool push_digits(Wide *wide, Text digits) {
    while (digits.size) {
        Text chunk = text_take(digits, LIMB_DIGITS);
        uint64_t value;
        if (!number_read_digits(chunk, &value) ||
            !multiply_add(wide, powers_of_ten[chunk.size], value))
            return false;
        digits = text_drop(digits, chunk.size);
    }
    return true;
}

// Starts a number with the sign that it takes off `text`.
static void start(Wide *wide, Text *text) {
    wide->size = 0;
    wide->negative = text_consume(text, TEXT("-"));
    if (!wide->negative)
        text_consume(text, TEXT("+"));
}

bool wide_parse(Wide *wide, Text text) {
    start(wide, &text);
    bool is_valid = text.size && push_digits(wide, text);
    finish(wide, wide->size, wide->negative);
    return is_valid;
}

bool wide_parse_hex(Wide *wide, Text text) {
    start(wide, &text);
    if (text.size <= 2 || text.data[0] != '0' || ascii_lower(text.data[1]) != 'x')
        return false;
    for (text = text_drop(text, 2); text.size;) {
        Text chunk = text_take(text, 15);
        uint64_t value = 0;
        for (size_t i = 0; i < chunk.size; i++) {
            char digit = ascii_lower(chunk.data[i]);
            if (!ascii_is_digit(digit) && (digit < 'a' || digit > 'f'))
                return false;
            value = value << 4 | (uint64_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
        }
        if (!multiply_add(wide, UINT64_C(1) << 4 * chunk.size, value))
            return false;
        text = text_drop(text, chunk.size);
    }
    finish(wide, wide->size, wide->negative);
    return true;
}

static bool is_all_zeros(Text digits) {
    size_t i = 0;
    while (i < digits.size && digits.data[i] == '0')
        i++;
    return i == digits.size;
}

bool wide_from_parts(Wide *wide, const NumberParts *parts, int scale, bool *is_exact) {
    // How many of the written digits stand before the point, once it has moved.
    int64_t kept = (int64_t)parts->whole.size + parts->exponent + scale;
    bool rounds_up = false;
    *is_exact = true;
    finish(wide, 0, false);
    const Text runs[] = {parts->whole, parts->fraction};
    for (const Text *run = runs; run < runs + COUNT_OF(runs); run++) {
        Text head = text_take(*run, kept > 0 ? (size_t)kept : 0);
        Text tail = text_drop(*run, head.size);
        if (!push_digits(wide, head))
            return false;
        rounds_up |= kept >= 0 && tail.size && tail.data[0] >= '5';
        *is_exact &= is_all_zeros(tail);
        kept -= (int64_t)run->size;
    }
    bool fits = kept > 0 ? wide_rescale(wide, at_most(kept, MAX_DIGITS), ROUND_TOWARD_ZERO)
                         : multiply_add(wide, 1, rounds_up);
    finish(wide, wide->size, parts->negative);
    return fits;
}

// ---- Writing text

// Writes the magnitude's digits so that they end at `end`, and gives their start.
static char *write_digits(char *end, const Wide *wide) {
    if (wide->size <= 1)
        return number_write_digits(end, wide->size ? wide->limbs[0] : 0);
    Wide rest = *wide;
    while (rest.size > 1) {
        memset(end - LIMB_DIGITS, '0', LIMB_DIGITS);
        number_write_digits(end, divide_by_limb(&rest, powers_of_ten[LIMB_DIGITS]));
        end -= LIMB_DIGITS;
    }
    return number_write_digits(end, rest.limbs[0]);
}

void wide_append(Buffer *out, const Wide *wide) {
    wide_append_scaled(out, wide, 0);
}

void wide_append_scaled(Buffer *out, const Wide *wide, int scale) {
    char room[MAX_DIGITS];
    char *end = room + sizeof room;
    Text digits = text_between(write_digits(end, wide), end);
    size_t whole = digits.size > (size_t)scale ? digits.size - (size_t)scale : 0;
    if (wide->negative)
        buffer_append_byte(out, '-');
    buffer_append(out, whole ? text_take(digits, whole) : TEXT("0"));
    if (!scale)
        return;
    buffer_append_byte(out, '.');
    for (size_t i = digits.size; i < (size_t)scale; i++)
        buffer_append_byte(out, '0');
    buffer_append(out, text_drop(digits, whole));
}

double wide_to_double(const Wide *wide, int scale) {
    char room[MAX_DIGITS];
    char *end = room + sizeof room;
    return number_from_parts(&(NumberParts){.negative = wide->negative,
                                            .whole = text_between(write_digits(end, wide), end),
                                            .exponent = -scale});
}

// ---- Powers of ten

static void drop_digits(Wide *wide, int digits, Rounding rounding) {
    bool negative = wide->negative;
    bool is_exact = true;
    bool is_half = false;
    for (int step = 0; digits > 0; digits -= step) {
        step = at_most(digits, LIMB_DIGITS);
        uint64_t rest = divide_by_limb(wide, powers_of_ten[step]);
        is_exact &= rest == 0;
        is_half = rest >= powers_of_ten[step] / 2;
    }
    bool grows = rounding == ROUND_HALF_AWAY
                     ? is_half
                     : !is_exact && rounding == (negative ? ROUND_FLOOR : ROUND_CEILING);
    multiply_add(wide, 1, grows);
    finish(wide, wide->size, negative);
}

bool wide_rescale(Wide *wide, int digits, Rounding rounding) {
    if (digits < 0)
        drop_digits(wide, -digits, rounding);
    for (; digits > 0; digits -= LIMB_DIGITS)
        if (!multiply_add(wide, powers_of_ten[at_most(digits, LIMB_DIGITS)], 0))
            return false;
    return true;
}

bool wide_fits_digits(const Wide *wide, int digits) {
    // A digit is worth a little more than 3.32 bits.
    if (bit_count(wide) * 100 <= digits * 332)
        return true;
    Wide rest = *wide;
    drop_digits(&rest, digits, ROUND_TOWARD_ZERO);
    return !rest.size;
}

// ---- Arithmetic

static int compare_magnitudes(const Wide *a, const Wide *b) {
    return a->size != b->size ? a->size - b->size : mpn_cmp(a->limbs, b->limbs, a->size);
}

int wide_compare(const Wide *a, const Wide *b) {
    if (a->negative != b->negative)
        return a->negative ? -1 : 1;
    return a->negative ? compare_magnitudes(b, a) : compare_magnitudes(a, b);
}

// Adds `b` as if its sign were `b_negative`.
static bool add_signed(Wide *sum, const Wide *a, const Wide *b, bool b_negative) {
    bool is_b_larger = compare_magnitudes(a, b) < 0;
    const Wide *large = is_b_larger ? b : a;
    const Wide *small = is_b_larger ? a : b;
    bool negative = is_b_larger ? b_negative : a->negative;
    if (a->negative != b_negative) {
        mpn_sub(sum->limbs, large->limbs, large->size, small->limbs, small->size);
        finish(sum, large->size, negative);
        return true;
    }
    uint64_t carry = mpn_add(sum->limbs, large->limbs, large->size, small->limbs, small->size);
    sum->size = large->size;
    sum->negative = sum->size && negative;
    return push_carry(sum, carry);
}

bool wide_add(Wide *sum, const Wide *a, const Wide *b) {
    return add_signed(sum, a, b, b->negative);
}

bool wide_subtract(Wide *difference, const Wide *a, const Wide *b) {
    return add_signed(difference, a, b, !b->negative);
}

bool wide_multiply(Wide *product, const Wide *a, const Wide *b) {
    const Wide *large = a->size < b->size ? b : a;
    const Wide *small = a->size < b->size ? a : b;
    uint64_t limbs[2 * WIDE_LIMBS];
    int size = small->size ? a->size + b->size : 0;
    if (size && !mpn_mul(limbs, large->limbs, large->size, small->limbs, small->size))
        size--;
    if (size > WIDE_LIMBS)
        return false;
    memcpy(product->limbs, limbs, (size_t)size * sizeof limbs[0]);
    finish(product, size, a->negative != b->negative);
    return true;
}

void wide_divide(Wide *quotient, Wide *remainder, const Wide *a, const Wide *b) {
    Wide whole = {0};
    Wide rest = *a;
    if (a->size >= b->size) {
        mpn_tdiv_qr(whole.limbs, rest.limbs, 0, a->limbs, a->size, b->limbs, b->size);
        finish(&whole, a->size - b->size + 1, a->negative != b->negative);
        finish(&rest, b->size, a->negative);
    }
    *quotient = whole;
    *remainder = rest;
}
