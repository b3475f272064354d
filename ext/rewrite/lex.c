#include "ext/rewrite/lex.h"

#include "ext/base/utf8.h"

typedef struct {
    Text sql;
    size_t at;
    Arena *arena;
    Error *error;
} Lexer;

// A symbol stands before any that it begins with.
static const char *const symbols[] = {
    "!~~*", "!~~", "!~*", "~~*", "<=>", "::", "||", "<=", ">=", "<>", "!=", "==", "<<", ">>",
    "@>",   "<@",  "!~",  "~~",  "~*",  "=>", "(",  ")",  "[",  "]",  "{",  "}",  ",",  ".",
    ":",    ";",   "+",   "-",   "*",   "/",  "%",  "=",  "<",  ">",  "&",  "|",  "^",  "~",
};

static char peek(const Lexer *lexer, size_t ahead) {
    if (lexer->at + ahead >= lexer->sql.size)
        return '\0';
    return lexer->sql.data[lexer->at + ahead];
}

static Text rest_of(const Lexer *lexer) {
    return text_drop(lexer->sql, lexer->at);
}

static bool accept(Lexer *lexer, const char *spelling) {
    bool is_there = text_starts_with(rest_of(lexer), text_of(spelling));
    lexer->at += is_there ? strlen(spelling) : 0;
    return is_there;
}

static Text take_while(Lexer *lexer, bool (*belongs)(char c)) {
    Text rest = rest_of(lexer);
    size_t size = 0;
    while (size < rest.size && belongs(rest.data[size]))
        size++;
    lexer->at += size;
    return text_take(rest, size);
}

static bool is_name_part(char c) {
    return ascii_is_word(c) || c == '$' || (unsigned char)c >= 0x80;
}

static bool is_within_line(char c) {
    return c != '\n';
}

static bool is_hex_digit(char c) {
    return ascii_is_digit(c) || (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'f');
}

// Comments nest.
static bool skip_block_comment(Lexer *lexer) {
    size_t start = lexer->at - 2;
    for (size_t depth = 1; depth;) {
        if (lexer->at == lexer->sql.size)
            return error_set_at(lexer->error, start, "this comment never ends");
        if (accept(lexer, "/*"))
            depth++;
        else if (accept(lexer, "*/"))
            depth--;
        else
            lexer->at++;
    }
    return true;
}

static bool skip_space(Lexer *lexer) {
    for (;;) {
        if (accept(lexer, "--"))
            take_while(lexer, is_within_line);
        else if (accept(lexer, "/*")) {
            if (!skip_block_comment(lexer))
                return false;
        } else if (!take_while(lexer, ascii_is_space).size && !accept(lexer, "\u00a0") &&
                   !accept(lexer, "\ufeff"))
            return true;
    }
}

// Up to `most` digits in `base`.
static uint32_t read_code(Lexer *lexer, int base, int most) {
    uint32_t code = 0;
    for (; most && is_hex_digit(peek(lexer, 0)); most--, lexer->at++) {
        char c = ascii_lower(peek(lexer, 0));
        int digit = ascii_is_digit(c) ? c - '0' : c - 'a' + 10;
        if (digit >= base)
            break;
        code = code * (uint32_t)base + (uint32_t)digit;
    }
    return code;
}

// The same, as a character. The two halves of a surrogate pair are one.
static void read_character_code(Lexer *lexer, int base, int most, Buffer *out) {
    uint32_t code = read_code(lexer, base, most);
    Lexer ahead = *lexer;
    if (code >= 0xd800 && code < 0xdc00 && (accept(&ahead, "\\u") || accept(&ahead, "\\U"))) {
        uint32_t low = read_code(&ahead, 16, ahead.sql.data[ahead.at - 1] == 'u' ? 4 : 8);
        if (low >= 0xdc00 && low <= 0xdfff) {
            code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
            *lexer = ahead;
        }
    }
    bool is_character = code < 0xd800 || (code > 0xdfff && code <= 0x10ffff);
    utf8_append(out, is_character ? (int32_t)code : UTF8_REPLACEMENT);
}

// What follows a backslash in E'…'.
static void read_escape(Lexer *lexer, Buffer *out) {
    static const char letters[] = "bfnrt";
    char c = peek(lexer, 0);
    if (c >= '0' && c <= '7') {
        read_character_code(lexer, 8, 3, out);
        return;
    }
    lexer->at++;
    const char *letter = memchr(letters, c, sizeof letters - 1);
    if (letter)
        buffer_append_byte(out, "\b\f\n\r\t"[letter - letters]);
    else if ((c == 'x' || c == 'u' || c == 'U') && is_hex_digit(peek(lexer, 0)))
        read_character_code(lexer, 16, c == 'x' ? 2 : c == 'u' ? 4 : 8, out);
    else
        buffer_append_byte(out, c);
}

static bool read_quoted(Lexer *lexer, Token *token, bool has_escapes) {
    char quote = lexer->sql.data[lexer->at++];
    Buffer text = {0};
    bool is_closed = false;
    while (!is_closed && lexer->at < lexer->sql.size) {
        char c = lexer->sql.data[lexer->at++];
        if (has_escapes && c == '\\' && lexer->at < lexer->sql.size)
            read_escape(lexer, &text);
        else if (c != quote || accept(lexer, (char[]){quote, '\0'}))
            buffer_append_byte(&text, c);
        else
            is_closed = true;
    }
    token->text = buffer_move(&text, lexer->arena);
    if (!token->text.data)
        return error_set_memory(lexer->error);
    return is_closed || error_set_at(lexer->error, token->offset, "this %c is never closed", quote);
}

// $$…$$ or $tag$…$tag$
static bool read_dollar_quoted(Lexer *lexer, Token *token) {
    lexer->at++;
    take_while(lexer, ascii_is_word);
    if (!accept(lexer, "$"))
        return error_set_at(lexer->error, token->offset,
                            "a parameter is numbered, as in $1, and only turbo_query has any");
    Text tag = {lexer->sql.data + token->offset, lexer->at - token->offset};
    size_t size = text_find(rest_of(lexer), tag);
    if (size == TEXT_NOT_FOUND) {
        lexer->at = lexer->sql.size;
        return error_set_at(lexer->error, token->offset, "this string is never closed");
    }
    token->text = text_take(rest_of(lexer), size);
    lexer->at += size + tag.size;
    return true;
}

static bool read_number(Lexer *lexer, Token *token) {
    take_while(lexer, ascii_is_digit);
    if (accept(lexer, "."))
        take_while(lexer, ascii_is_digit);
    size_t sign = peek(lexer, 1) == '+' || peek(lexer, 1) == '-';
    if (ascii_lower(peek(lexer, 0)) == 'e' && ascii_is_digit(peek(lexer, 1 + sign))) {
        lexer->at += 1 + sign;
        take_while(lexer, ascii_is_digit);
    }
    token->text = (Text){lexer->sql.data + token->offset, lexer->at - token->offset};
    return !is_name_part(peek(lexer, 0)) ||
           error_set_at(lexer->error, token->offset, "a number runs into a name");
}

static bool read_symbol(Lexer *lexer, Token *token) {
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        token->text = text_of(symbols[i]);
        if (accept(lexer, symbols[i]))
            return true;
    }
    char c = peek(lexer, 0);
    return c > ' ' && c <= '~'
               ? error_set_at(lexer->error, lexer->at, "unexpected character '%c'", c)
               : error_set_at(lexer->error, lexer->at, "unexpected control character %d", c);
}

static bool read_token(Lexer *lexer, Token *token) {
    char c = peek(lexer, 0);
    char prefix = ascii_lower(c);
    if ((prefix == 'e' || prefix == 'x') && peek(lexer, 1) == '\'') {
        lexer->at++;
        token->kind = prefix == 'e' ? TOKEN_STRING : TOKEN_BYTES;
        return read_quoted(lexer, token, prefix == 'e');
    }
    if (c == '\'' || c == '"' || c == '`') {
        token->kind = c == '\'' ? TOKEN_STRING : TOKEN_QUOTED_NAME;
        return read_quoted(lexer, token, false);
    }
    if (c == '$' && ascii_is_digit(peek(lexer, 1))) {
        lexer->at++;
        token->kind = TOKEN_PARAMETER;
        token->text = take_while(lexer, ascii_is_digit);
        return true;
    }
    if (c == '$') {
        token->kind = TOKEN_STRING;
        return read_dollar_quoted(lexer, token);
    }
    if (accept(lexer, "0x")) {
        token->kind = TOKEN_BYTES;
        token->text = take_while(lexer, ascii_is_word);
        return true;
    }
    if (ascii_is_digit(c) || (c == '.' && ascii_is_digit(peek(lexer, 1)))) {
        token->kind = TOKEN_NUMBER;
        return read_number(lexer, token);
    }
    if (accept(lexer, "‘") || accept(lexer, "’") || accept(lexer, "“") || accept(lexer, "”"))
        return error_set_at(lexer->error, token->offset,
                            "this is a typographic quote; SQL needs a straight one, ' or \"");
    if (is_name_part(c)) {
        token->kind = TOKEN_WORD;
        token->text = take_while(lexer, is_name_part);
        token->text = text_take(token->text, text_find(token->text, TEXT("\u00a0")));
        lexer->at = token->offset + token->text.size;
        return true;
    }
    token->kind = TOKEN_SYMBOL;
    return read_symbol(lexer, token);
}

const Token *lex(Text sql, Arena *arena, Error *error) {
    size_t valid = utf8_valid_size(sql);
    if (valid < sql.size) {
        error_format_at(error, valid, "the query is not UTF-8");
        return NULL;
    }
    Lexer lexer = {.sql = sql, .arena = arena, .error = error};
    VECTOR(Token) tokens = {0};
    while (skip_space(&lexer)) {
        Token token = {.kind = TOKEN_END, .offset = lexer.at};
        if (lexer.at < sql.size && !read_token(&lexer, &token))
            return NULL;
        token.end = lexer.at;
        if (!vector_push(arena, &tokens, token)) {
            error_format_memory(error);
            return NULL;
        }
        if (token.kind == TOKEN_END)
            return tokens.items;
    }
    return NULL;
}

bool lex_is_blank(Text sql) {
    Lexer lexer = {.sql = sql, .error = &(Error){0}};
    return skip_space(&lexer) && (lexer.at == sql.size || peek(&lexer, 0) == ';');
}

size_t lex_statement_size(Text sql, size_t *scanned) {
    Arena arena = {0};
    Lexer lexer = {.sql = sql, .at = *scanned, .arena = &arena, .error = &(Error){0}};
    while (skip_space(&lexer) && lexer.at < sql.size && peek(&lexer, 0) != ';') {
        Token token = {.offset = lexer.at};
        *scanned = lexer.at;
        if (!read_token(&lexer, &token) && lexer.at == token.offset)
            lexer.at++;
    }
    arena_free(&arena);
    return lexer.at < sql.size ? lexer.at + 1 : 0;
}
