#include "ext/base/text.h"

enum { BRIEF_SIZE = 80 };

bool text_is(Text text, const char *word) {
    return text_equal(text, text_of(word));
}

bool text_is_any_case(Text text, const char *word) {
    return text_equal_any_case(text, text_of(word));
}

bool text_equal_any_case(Text a, Text b) {
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if (ascii_lower(a.data[i]) != ascii_lower(b.data[i]))
            return false;
    return true;
}

bool text_is_among(Text text, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (text_is(text, words[i]))
            return true;
    return false;
}

int text_compare(Text a, Text b) {
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

size_t text_find(Text text, Text needle) {
    if (needle.size == 0)
        return 0;
    if (needle.size > text.size)
        return TEXT_NOT_FOUND;
    const char *found = memmem(text.data, text.size, needle.data, needle.size);
    return found ? (size_t)(found - text.data) : TEXT_NOT_FOUND;
}

Text text_brief(Text text) {
    if (text.size <= BRIEF_SIZE)
        return text;
    size_t size = BRIEF_SIZE;
    while (size && (text.data[size] & 0xc0) == 0x80)
        size--;
    return text_take(text, size);
}

bool text_consume(Text *text, Text prefix) {
    if (!text_starts_with(*text, prefix))
        return false;
    *text = text_drop(*text, prefix.size);
    return true;
}

bool text_split(Text *rest, char separator, Text *piece) {
    if (!rest->data)
        return false;
    const char *end = memchr(rest->data, separator, rest->size);
    *piece = end ? text_between(rest->data, end) : *rest;
    *rest = end ? text_drop(*rest, piece->size + 1) : (Text){0};
    return true;
}
