// What the emit_*.c share. Running out of memory is sticky, in the buffer or
// the arena, so nothing here checks for it.
#pragma once

#include "ext/rewrite/plan.h"

enum { EMIT_MAX_SIZE = 128 << 20 };

// A call that indexes a list, and the table that holds the list for it. See emit_index.c.
typedef struct {
    const Expr *call;
    const Source *after; // the holder's place in its stage
    Source *holder;
} Indexing;

// The first sources of a stage: those that an expression in some place may read.
typedef struct {
    Source *const *items;
    size_t count;
} SourcesInScope;

// An expression that was too deep for where it stood. It becomes the CTE xN.
typedef struct {
    const Expr *expr;
    SourcesInScope sources;
} Spill;

typedef struct {
    Buffer *out;
    Plan plan;
    VECTOR(Spill) spills;
    SourcesInScope sources;
    bool may_be_hoisted; // SQLite would compute what reads no column fewer times than once a row
    VECTOR(Indexing) indexings;
} Emitter;

void emit_expression(Emitter *emitter, const Expr *expr);

// The same for the AND of several conditions.
void emit_conjunction(Emitter *emitter, Exprs conditions);

static inline void emit(Emitter *emitter, const char *sql) {
    buffer_append_string(emitter->out, sql);
}

// Whether a batch table can test `term` itself: it compares one of its columns with a literal.
bool emit_is_table_test(Emitter *emitter, const Expr *term);

// The decoding, if `term` says that one IS NOT NULL; else NULL.
const Expr *emit_tested_decoding(const Expr *term);

// ---- emit_site.c

// The text of a call's site, and the arguments that are passed with it.
Text expr_site(const Expr *call, Arena *arena, Exprs *passed);

// The same if `expr` is an Extraction, and sets what it looks into; else empty.
Text expr_extraction_site(const Expr *expr, Arena *arena, const Expr **whole);

// The column that a table offers for `expr`, with the table's source; else NULL.
const Extraction *expr_as_column(const Expr *expr, Arena *arena, const Source **source);

const Expr *expr_without_idle_casts(const Expr *expr);

// ---- emit_index.c

// Before any part of a step is emitted.
void emit_find_indexings(Emitter *emitter, const PlanStep *step);

// Emits the holders that follow a source.
void emit_holders(Emitter *emitter, const Source *after);

// What to emit for `call`.
const Expr *emit_use_holders(Emitter *emitter, const Expr *call);

// ---- emit_constants.c. Each gives what to emit in the place of its first argument.

Exprs expr_gather_memberships(Exprs terms, bool is_or, Arena *arena); // of an OR, or else an AND
const Expr *expr_split_list(const Expr *call, Arena *arena);

// ---- emit_result.c

// Fills all but the statement's `sql`, and gives the query to emit. NULL when memory has run out.
const Query *emit_lift_results(const Query *query, Statement *statement, Arena *arena);
