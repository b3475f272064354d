#include "ext/codec/number.h"

#include "ext/codec/byte_mask.h"

#include <float.h>
#include <gmp.h>
#include <math.h>
#include <stdlib.h>

enum {
    MAX_DIGITS = 20,        // of a uint64_t
    DECISIVE_DIGITS = 768,  // no later digit can change which double is nearest, unless by a tie
    MAX_EXACT_POWER = 22,   // of ten, in a double
    MAX_POWER_OF_FIVE = 27, // in a limb
    SCALING_LIMBS = 16,     // hold 55 bits times 5^326
};

static const int64_t MAX_EXPONENT = INT64_C(1) << 40;

// ---- Reading

static bool take_sign(Text *text) {
    bool negative = text->size && text->data[0] == '-';
    if (negative || (text->size && text->data[0] == '+'))
        *text = text_drop(*text, 1);
    return negative;
}

static Text take_digits(Text *text) {
    size_t size = 0;
    while (size < text->size && ascii_is_digit(text->data[size]))
        size++;
    Text digits = {text->data, size};
    *text = text_drop(*text, size);
    return digits;
}

// Eight digits at once, joined into pairs, then fours, then one number. The first `skipped`
// characters count as zeros.
ALWAYS_INLINE bool read_eight(uint64_t word, size_t skipped, uint64_t *number) {
    word = (word ^ '0' * WORD_ONES) >> 8 * skipped << 8 * skipped;
    if ((word | (word + 6 * WORD_ONES)) & 0xf0 * WORD_ONES)
        return false;
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
    *number = (uint32_t)(word * 10000 + (word >> 32));
    return true;
}

ALWAYS_INLINE bool read_digits(Text digits, uint64_t *number) {
    static const uint32_t scales[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    uint64_t sum = 0, eight;
    if (digits.size < 8) {
        for (size_t i = 0; i < digits.size; i++) {
            unsigned digit = (unsigned char)digits.data[i] - (unsigned)'0';
            if (digit > 9)
                return false;
            sum = sum * 10 + digit;
        }
        *number = sum;
        return true;
    }
    size_t i = 0;
    for (; i + 8 < digits.size; i += 8) {
        if (!read_eight(word_load(digits.data + i), 0, &eight))
            return false;
        sum = sum * scales[8] + eight;
    }
    size_t rest = digits.size - i; // the last word overlaps the one before
    if (!read_eight(word_load(digits.data + digits.size - 8), 8 - rest, &eight))
        return false;
    *number = sum * scales[rest] + eight;
    return true;
}

bool number_read_digits(Text digits, uint64_t *number) {
    return read_digits(digits, number);
}

bool number_parse_integer(Text text, int64_t *integer) {
    bool negative = take_sign(&text);
    while (text.size > NUMBER_SAFE_DIGITS && text.data[0] == '0')
        text = text_drop(text, 1);
    uint64_t magnitude;
    if (!text.size || text.size > NUMBER_SAFE_DIGITS || !read_digits(text, &magnitude) ||
        magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *integer = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

bool number_split(Text text, NumberParts *parts) {
    *parts = (NumberParts){.negative = take_sign(&text)};
    parts->whole = take_digits(&text);
    if (text_consume(&text, TEXT(".")))
        parts->fraction = take_digits(&text);
    if (text.size && ascii_lower(text.data[0]) == 'e') {
        text = text_drop(text, 1);
        bool negative = take_sign(&text);
        Text digits = take_digits(&text);
        if (!digits.size)
            return false;
        for (size_t i = 0; i < digits.size && parts->exponent < MAX_EXPONENT; i++)
            parts->exponent = parts->exponent * 10 + (digits.data[i] - '0');
        parts->exponent *= negative ? -1 : 1;
    }
    return !text.size && (parts->whole.size || parts->fraction.size);
}

// When the digits and the power of ten are both exact, one operation rounds correctly.
static bool convert_quickly(const NumberParts *parts, double *magnitude) {
    static const double powers[MAX_EXACT_POWER + 1] = {
        1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
        1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
    };
    int64_t exponent = parts->exponent - (int64_t)parts->fraction.size;
    if (parts->whole.size + parts->fraction.size >= MAX_DIGITS || llabs(exponent) > MAX_EXACT_POWER)
        return false;
    uint64_t digits = 0;
    for (size_t i = 0; i < parts->whole.size; i++)
        digits = digits * 10 + (uint64_t)(parts->whole.data[i] - '0');
    for (size_t i = 0; i < parts->fraction.size; i++)
        digits = digits * 10 + (uint64_t)(parts->fraction.data[i] - '0');
    *magnitude =
        exponent < 0 ? (double)digits / powers[-exponent] : (double)digits * powers[exponent];
    return digits >> DBL_MANT_DIG == 0;
}

// strtod gets digits and an exponent but no point, whose spelling would depend on the locale.
static double convert_slowly(const NumberParts *parts, bool is_float) {
    char text[DECISIVE_DIGITS + 2 * MAX_DIGITS] = "0";
    size_t size = 1;
    int64_t exponent = parts->exponent - (int64_t)parts->fraction.size;
    bool has_more = false;
    const Text runs[] = {parts->whole, parts->fraction};
    for (const Text *run = runs; run < runs + COUNT_OF(runs); run++) {
        for (size_t i = 0; i < run->size; i++) {
            if (size > DECISIVE_DIGITS) {
                has_more |= run->data[i] != '0';
                exponent++;
            } else if (size > 1 || run->data[i] != '0') {
                text[size++] = run->data[i];
            }
        }
    }
    text[size++] = has_more ? '1' : '0';
    exponent--;
    text[size++] = 'e';
    text[size++] = exponent < 0 ? '-' : '+';
    memset(text + size, '0', MAX_DIGITS);
    number_write_digits(text + size + MAX_DIGITS, (uint64_t)llabs(exponent));
    return is_float ? strtof(text, NULL) : strtod(text, NULL);
}

double number_from_parts(const NumberParts *parts) {
    double magnitude = 0;
    if (!convert_quickly(parts, &magnitude))
        magnitude = convert_slowly(parts, false);
    return parts->negative ? -magnitude : magnitude;
}

bool number_parse_double(Text text, double *real) {
    NumberParts parts;
    if (number_split(text, &parts)) {
        *real = number_from_parts(&parts);
        return true;
    }
    bool negative = take_sign(&text);
    if (text_is_any_case(text, "inf") || text_is_any_case(text, "infinity"))
        *real = negative ? -INFINITY : INFINITY;
    else if (text_is_any_case(text, "nan"))
        *real = NAN;
    else
        return false;
    return true;
}

// Going by way of a double would round twice.
bool number_parse_float(Text text, float *real) {
    NumberParts parts;
    double wide = 0;
    if (number_split(text, &parts))
        wide = copysign(convert_slowly(&parts, true), parts.negative ? -1 : 1);
    else if (!number_parse_double(text, &wide))
        return false;
    *real = (float)wide;
    return true;
}

// ---- Writing integers

char *number_write_digits(char *end, uint64_t integer) {
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    // Four pairs that do not wait for each other's division.
    for (; integer >= 100000000; integer /= 100000000) {
        uint32_t eight = (uint32_t)(integer % 100000000), high = eight / 10000, low = eight % 10000;
        end -= 8;
        memcpy(end, pairs + high / 100 * 2, 2);
        memcpy(end + 2, pairs + high % 100 * 2, 2);
        memcpy(end + 4, pairs + low / 100 * 2, 2);
        memcpy(end + 6, pairs + low % 100 * 2, 2);
    }
    for (; integer >= 100; integer /= 100)
        memcpy(end -= 2, pairs + integer % 100 * 2, 2);
    end[-1] = pairs[integer * 2 + 1];
    if (integer < 10)
        return end - 1;
    end[-2] = pairs[integer * 2];
    return end - 2;
}

void number_append_unsigned(Buffer *out, uint64_t integer) {
    char digits[MAX_DIGITS];
    char *end = digits + sizeof digits;
    buffer_append(out, text_between(number_write_digits(end, integer), end));
}

void number_append_integer(Buffer *out, int64_t integer) {
    if (integer < 0)
        buffer_append_byte(out, '-');
    number_append_unsigned(out, integer < 0 ? -(uint64_t)integer : (uint64_t)integer);
}

// ---- Writing floating-point numbers

typedef struct {
    uint64_t floor;
    bool is_exact;
} Scaled;

// Takes as much off the exponent `*fives` as fits a limb, and gives five to that power.
static mp_limb_t take_fives(int *fives) {
    int count = *fives < MAX_POWER_OF_FIVE ? *fives : MAX_POWER_OF_FIVE;
    *fives -= count;
    mp_limb_t power = 1;
    for (mp_limb_t square = 5; count; count >>= 1, square *= square)
        power *= count & 1 ? square : 1;
    return power;
}

// `integer` times 2^`twos` divided by 10^`tens`, which must come to less than 2^64.
static Scaled scale(uint64_t integer, int twos, int tens) {
    mp_limb_t limbs[SCALING_LIMBS] = {0};
    int left = twos > tens ? twos - tens : 0;
    int right = twos < tens ? tens - twos : 0;
    int size = left / 64 + 2;
    unsigned __int128 shifted = (unsigned __int128)integer << left % 64;
    limbs[size - 2] = (mp_limb_t)shifted;
    limbs[size - 1] = (mp_limb_t)(shifted >> 64);

    // Powers of five are odd, so they do not change which bits the last shift drops.
    bool is_exact = right <= __builtin_ctzll(integer);
    for (int fives = -tens; fives > 0; size++)
        limbs[size] = mpn_mul_1(limbs, limbs, size, take_fives(&fives));
    for (int fives = tens; fives > 0;)
        is_exact &= mpn_divrem_1(limbs, 0, limbs, size, take_fives(&fives)) == 0;
    shifted = (unsigned __int128)limbs[right / 64 + 1] << 64 | limbs[right / 64];
    return (Scaled){(uint64_t)(shifted >> right % 64), is_exact};
}

// Scales the range of numbers that read back as `real` to integers, then drops digits for as long
// as the range keeps one. The format has `bits` of mantissa, whose unit is at least 2^`least`.
static Shortest find_shortest(double real, int bits, int least) {
    if (real == 0)
        return (Shortest){0};
    int twos = ilogb(real) + 1 - bits;
    twos = twos < least ? least : twos;
    uint64_t mantissa = (uint64_t)ldexp(fabs(real), -twos);
    bool is_lopsided = mantissa == UINT64_C(1) << (bits - 1) && twos > least;
    bool owns_ends = mantissa % 2 == 0;

    // In quarters of a unit, each of which becomes 10 to 100.
    twos -= 2;
    int tens = (int)floor(twos * (M_LN2 / M_LN10)) - 1;
    Scaled below = scale(4 * mantissa - (is_lopsided ? 1 : 2), twos, tens);
    Scaled middle = scale(4 * mantissa, twos, tens);
    Scaled above = scale(4 * mantissa + 2, twos, tens);
    uint64_t low = below.floor + !(below.is_exact && owns_ends);
    uint64_t high = above.floor - (above.is_exact && !owns_ends);

    uint64_t unit = 1;
    for (; (low + 9) / 10 <= high / 10; unit *= 10, tens++) {
        low = (low + 9) / 10;
        high /= 10;
    }
    uint64_t digits = middle.floor / unit;
    uint64_t rest = middle.floor % unit;
    digits += rest > unit / 2 || (rest == unit / 2 && (!middle.is_exact || digits % 2));
    return (Shortest){digits < low ? low : digits > high ? high : digits, tens};
}

Shortest number_shortest_double(double real) {
    return find_shortest(real, DBL_MANT_DIG, DBL_MIN_EXP - DBL_MANT_DIG);
}

Shortest number_shortest_float(float real) {
    return find_shortest(real, FLT_MANT_DIG, FLT_MIN_EXP - FLT_MANT_DIG);
}

static void append_zeros(Buffer *out, int count) {
    buffer_append(out, (Text){"0000000000000000", count > 0 ? (size_t)count : 0});
}

// Numbers from 10^`least` up to 10^`limit` are written out, and the others with an exponent.
static void append_shortest(Buffer *out, Shortest number, int least, int limit) {
    char room[MAX_DIGITS];
    char *end = room + sizeof room;
    Text digits = text_between(number_write_digits(end, number.digits), end);
    int point = (int)digits.size + number.exponent;
    if (point <= least || point > limit) {
        buffer_append(out, text_take(digits, 1));
        buffer_append_string(out, digits.size > 1 ? "." : "");
        buffer_append(out, text_drop(digits, 1));
        buffer_append_byte(out, 'e');
        number_append_integer(out, point - 1);
        return;
    }
    size_t whole = point > 0 ? (size_t)point : 0;
    buffer_append(out, whole ? text_take(digits, whole) : TEXT("0"));
    append_zeros(out, number.exponent);
    buffer_append_byte(out, '.');
    append_zeros(out, -point);
    buffer_append(out, whole < digits.size ? text_drop(digits, whole) : TEXT("0"));
}

// Appends the sign, and the name of a number that has no digits. False if digits must follow.
static bool append_special(Buffer *out, double real) {
    if (signbit(real) && !isnan(real))
        buffer_append_byte(out, '-');
    if (!isfinite(real))
        buffer_append_string(out, isnan(real) ? "NaN" : "inf");
    return !isfinite(real);
}

void number_append_double(Buffer *out, double real) {
    if (!append_special(out, real))
        append_shortest(out, number_shortest_double(real), -5, 16);
}

void number_append_float(Buffer *out, float real) {
    if (!append_special(out, real))
        append_shortest(out, number_shortest_float(real), -6, 13);
}
