// Text: bytes that someone else owns, as a pointer and a length. It may hold NUL, and need not end
// in one.
#pragma once

#include "ext/base/inline.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t size;
} Text;

#define TEXT(literal) ((Text){"" literal, sizeof(literal) - 1})
#define TEXT_NOT_FOUND SIZE_MAX
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// The arguments of a "%.*s". TEXT_BRIEF is for a user's value in a message, and cuts it short.
#define TEXT_ARGS(text) (int)(text).size, (text).data ? (text).data : ""
#define TEXT_BRIEF(text) TEXT_ARGS(text_brief(text))

static inline Text text_of(const char *string) {
    return (Text){string, strlen(string)};
}

static inline Text text_between(const char *start, const char *end) {
    return (Text){start, (size_t)(end - start)};
}

// The first `size` bytes, or all of a shorter text.
static inline Text text_take(Text text, size_t size) {
    return (Text){text.data, size < text.size ? size : text.size};
}

// What follows the first `size` bytes, or nothing of a shorter text.
static inline Text text_drop(Text text, size_t size) {
    size = size < text.size ? size : text.size;
    return size ? (Text){text.data + size, text.size - size} : text;
}

static inline bool text_equal(Text a, Text b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool text_starts_with(Text text, Text prefix) {
    return text_equal(text_take(text, prefix.size), prefix);
}

static inline bool text_ends_with(Text text, Text suffix) {
    return text.size >= suffix.size && text_equal(text_drop(text, text.size - suffix.size), suffix);
}

// <ctype.h> without the locale, which belongs to the host.
static inline bool ascii_is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool ascii_is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool ascii_is_word(char c) {
    return ascii_is_letter(c) || ascii_is_digit(c) || c == '_';
}

static inline bool ascii_is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline char ascii_lower(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

// Whether `text` is `word`, exactly or apart from the case of ASCII letters.
bool text_is(Text text, const char *word);
bool text_is_any_case(Text text, const char *word);
bool text_equal_any_case(Text a, Text b);

// Whether `text` is exactly one of `words`.
bool text_is_among(Text text, const char *const *words, size_t count);

// Byte order, as memcmp; a prefix sorts first.
int text_compare(Text a, Text b);

// The same for qsort and bsearch, over an array of Text.
static inline int text_compare_elements(const void *a, const void *b) {
    return text_compare(*(const Text *)a, *(const Text *)b);
}

// The offset of the first `needle`, or TEXT_NOT_FOUND.
size_t text_find(Text text, Text needle);

// Without the ASCII white space at either end.
static inline Text text_trim(Text text) {
    while (text.size && ascii_is_space(text.data[0]))
        text = text_drop(text, 1);
    while (text.size && ascii_is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

// At most 80 bytes, ending between two characters.
Text text_brief(Text text);

// Drops `prefix` from `*text` if it is there.
bool text_consume(Text *text, Text prefix);

// Takes the next piece off `*rest`; false once the last has been taken. "a,,b" has three pieces
// and "" has one:  for (Text piece; text_split(&rest, ',', &piece);) …
bool text_split(Text *rest, char separator, Text *piece);
