// Machine numbers as decimal text, whatever the host's locale.
#pragma once

#include "ext/base/buffer.h"

enum { NUMBER_SAFE_DIGITS = 19 }; // any so many fit a uint64_t

// At most that many digits; false if there is anything else.
bool number_read_digits(Text digits, uint64_t *number);

// An optional sign and digits, and nothing else; false if malformed or out of range.
bool number_parse_integer(Text text, int64_t *integer);

// As Rust reads an f64: "1.5", ".5", "5.", "1e3", "inf", "-Infinity", "NaN".
bool number_parse_double(Text text, double *real);
bool number_parse_float(Text text, float *real);

void number_append_integer(Buffer *out, int64_t integer);
void number_append_unsigned(Buffer *out, uint64_t integer);

// The shortest digits that read back exactly: "1.0", "0.00001", "1e-6", "1e16", "NaN", "-inf".
void number_append_double(Buffer *out, double real);
void number_append_float(Buffer *out, float real);

// ---- The parts of the above, for other codecs

// Writes the digits of `integer`, at most 20, so that they end at `end`; gives their start.
char *number_write_digits(char *end, uint64_t integer);

// A number in positional or scientific notation, taken apart.
typedef struct {
    bool negative;
    Text whole, fraction; // the digits on each side of the point; one may be empty
    int64_t exponent;     // of ten; an absurd one is clamped
} NumberParts;

bool number_split(Text text, NumberParts *parts);
double number_from_parts(const NumberParts *parts); // the nearest

// The magnitude of a finite number, as `digits` times 10^`exponent` with the fewest digits.
typedef struct {
    uint64_t digits;
    int exponent;
} Shortest;

Shortest number_shortest_double(double real);
Shortest number_shortest_float(float real);
