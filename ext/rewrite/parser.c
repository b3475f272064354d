#include "ext/rewrite/parser.h"

#include <stdio.h>

static const char *const reserved_words[] = {
    "AND",   "AS",      "CROSS", "ELSE",   "END",       "EXCEPT", "FETCH",  "FROM",  "FULL",
    "GROUP", "HAVING",  "INNER", "INTO",   "INTERSECT", "JOIN",   "LEFT",   "LIMIT", "NATURAL",
    "ON",    "OFFSET",  "OR",    "ORDER",  "QUALIFY",   "RIGHT",  "SELECT", "THEN",  "UNION",
    "USING", "LATERAL", "WHEN",  "WINDOW", "WHERE",     "WITH",
};

bool parser_stop(Parser *parser) {
    static const Token end = {.kind = TOKEN_END};
    bool is_first = !parser->failed;
    parser->failed = true;
    parser->token = &end;
    return is_first;
}

bool parser_fail(Parser *parser, size_t offset, const char *format, ...) {
    if (!parser_stop(parser))
        return false;
    char message[sizeof parser->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_format_at(parser->error, offset, "%s", message);
    return true;
}

bool parser_expected(Parser *parser, const char *what) {
    const Token *token = parser->token;
    if (token->kind == TOKEN_END)
        return parser_fail(parser, parser->previous_end, "expected %s, but the query ends", what);
    Text found = {parser->sql.data + token->offset, token->end - token->offset};
    return parser_fail(parser, token->offset, "expected %s, but found %.*s", what,
                       TEXT_BRIEF(found));
}

void parser_check_depth(Parser *parser, size_t depth) {
    if (depth > SYNTAX_MAX_DEPTH &&
        parser_fail(parser, parser->token->offset, "the query is nested more than %d deep",
                    SYNTAX_MAX_DEPTH))
        error_format_hint(parser->error, "compute a part of it in a CTE");
}

void *parser_keep(Parser *parser, const void *object, size_t size) {
    void *copy = arena_allocate(parser->arena, 1, size);
    if (!copy) {
        parser_stop(parser);
        return NULL;
    }
    return memcpy(copy, object, size);
}

Node *parser_node(Parser *parser, NodeKind kind, size_t offset) {
    Node *node = parser_keep(parser, &(Node){.kind = kind, .offset = offset}, sizeof *node);
    return node ? node : &parser->spare_node;
}

Select *parser_select(Parser *parser) {
    Select *select =
        parser_keep(parser, &(Select){.offset = parser->token->offset}, sizeof *select);
    if (!select)
        return &parser->spare_select;
    parser_push(parser, &parser->syntax->selects, select);
    return select;
}

const Token *parser_peek(const Parser *parser, size_t ahead) {
    const Token *token = parser->token;
    for (; ahead && token->kind != TOKEN_END; ahead--)
        token++;
    return token;
}

bool parser_sees_symbol(const Parser *parser, size_t ahead, const char *symbol) {
    const Token *token = parser_peek(parser, ahead);
    return token->kind == TOKEN_SYMBOL && text_is(token->text, symbol);
}

const Token *parser_take(Parser *parser) {
    const Token *token = parser->token;
    if (token->kind != TOKEN_END) {
        parser->previous_end = token->end;
        parser->token++;
    }
    return token;
}

// How many tokens `words` are, if they come next; else 0.
static size_t match(const Parser *parser, const char *words) {
    const Token *token = parser->token;
    Text rest = text_of(words);
    for (Text word; text_split(&rest, ' ', &word); token++)
        if ((token->kind != TOKEN_WORD && token->kind != TOKEN_SYMBOL) ||
            !text_equal_any_case(token->text, word))
            return 0;
    return (size_t)(token - parser->token);
}

bool parser_sees(const Parser *parser, const char *words) {
    return match(parser, words);
}

bool parser_accept(Parser *parser, const char *words) {
    size_t count = match(parser, words);
    for (size_t i = 0; i < count; i++)
        parser_take(parser);
    return count;
}

void parser_expect(Parser *parser, const char *words) {
    if (!parser_accept(parser, words))
        parser_expected(parser, words);
}

bool parser_sees_name(const Parser *parser) {
    if (parser->token->kind != TOKEN_WORD)
        return parser->token->kind == TOKEN_QUOTED_NAME;
    for (size_t i = 0; i < COUNT_OF(reserved_words); i++)
        if (text_is_any_case(parser->token->text, reserved_words[i]))
            return false;
    return true;
}

Name parser_name(Parser *parser) {
    if (parser->token->kind != TOKEN_WORD && parser->token->kind != TOKEN_QUOTED_NAME)
        parser_expected(parser, "a name");
    const Token *token = parser_take(parser);
    Name name = {token->text, token->kind == TOKEN_QUOTED_NAME, token->offset, token->text};
    if (token->kind == TOKEN_END || name.is_exact || parser->syntax->dialect == DIALECT_FLINK)
        return name;
    char *folded = parser_keep(parser, name.text.data, name.text.size);
    for (size_t i = 0; folded && i < name.text.size; i++)
        folded[i] = ascii_lower(folded[i]);
    name.text = folded ? (Text){folded, name.text.size} : name.text;
    return name;
}
