#include "ext/evm/topics.h"

#include "ext/codec/hex.h"
#include "ext/evm/abi_type.h"

enum { TOPIC_SIZE = 2 + ABI_WORD_DIGITS };

static bool is_wrapping(char c) {
    return c == '"' || c == '\'' || c == '[' || c == ']' || c == '{' || c == '}' ||
           ascii_is_space(c);
}

static Text unwrap(Text piece) {
    while (piece.size && is_wrapping(piece.data[0]))
        piece = text_drop(piece, 1);
    while (piece.size && is_wrapping(piece.data[piece.size - 1]))
        piece.size--;
    return piece;
}

ALWAYS_INLINE bool add(Topics *topics, Text topic) {
    Text digits = hex_strip_prefix(topic);
    if (digits.size != ABI_WORD_DIGITS || topics->count == EVM_MAX_TOPICS ||
        !hex_is_digits((Text){digits.data, ABI_WORD_DIGITS}))
        return false;
    topics->words[topics->count++] = digits.data;
    return true;
}

NEVER_INLINE bool add_any(Topics *topics, Text text) {
    bool has_ended = false;
    for (Text piece; text.size && text_split(&text, ',', &piece);) {
        piece = unwrap(piece);
        if (!piece.size || text_is_any_case(piece, "null"))
            has_ended = true;
        else if (has_ended || !add(topics, piece))
            return false;
    }
    return true;
}

bool topics_parse(Text text, Topics *topics) {
    topics->count = 0;
    // Nearly always the text is "0x…,0x…" and nothing else, and needs no searching.
    for (; text.size >= TOPIC_SIZE;
         text = (Text){text.data + TOPIC_SIZE + 1, text.size - TOPIC_SIZE - 1}) {
        if (text.size == TOPIC_SIZE)
            return add(topics, (Text){text.data, TOPIC_SIZE}) || add_any(topics, text);
        if (text.data[TOPIC_SIZE] != ',' || !add(topics, (Text){text.data, TOPIC_SIZE}))
            break;
    }
    return add_any(topics, text);
}
