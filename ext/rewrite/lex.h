// Cuts SQL into tokens.
#pragma once

#include "ext/base/arena.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_QUOTED_NAME,
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_BYTES,     // X'1f' or 0x1f
    TOKEN_PARAMETER, // $1
    TOKEN_SYMBOL,
} TokenKind;

typedef struct {
    TokenKind kind;
    Text text;          // without quotes and escapes; the hex digits of bytes
    size_t offset, end; // of its spelling
} Token;

// All the tokens, of which the last is TOKEN_END. NULL on failure.
const Token *lex(Text sql, Arena *arena, Error *error);

// The size of the first statement, through its `;`; 0 if it has none yet. What `lex` would refuse
// is passed over. `*scanned` starts as 0, and lets a call with more of the text go on from there.
size_t lex_statement_size(Text sql, size_t *scanned);

// Whether the first statement is only blanks and comments.
bool lex_is_blank(Text sql);
