// The emitter writes a planned query as SQLite's SQL. This header is shared by the emit_*.c files.
//
// Nothing here checks for running out of memory. The buffer and the arena remember that failure,
// and the caller checks them once at the end.
#pragma once

#include "ext/rewrite/plan.h"

enum { EMIT_MAX_SIZE = 128 << 20 };

// A call that indexes a list, and the extra table (its holder) that computes the list for it. See
// emit_index.c.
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

// An expression that is nested too deeply for SQLite's parser. It is moved into the CTE xN.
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

// Whether the scan can test `term` itself, because it compares a scanned column with a literal.
bool emit_is_table_test(Emitter *emitter, const Expr *term);

// If `term` is `DECODING IS NOT NULL`, returns that decoding; otherwise NULL.
const Expr *emit_tested_decoding(const Expr *term);

// ---- emit_site.c

// The text of a call's site, and the arguments that are passed with it.
Text expr_site(const Expr *call, Arena *arena, Exprs *passed);

// If `expr` extracts a part of a value, returns its call site and sets `*whole` to that value.
// Otherwise returns empty text.
Text expr_extraction_site(const Expr *expr, Arena *arena, const Expr **whole);

// If a scan can supply `expr` as an extra column, returns that column and sets `*source` to the
// scan. Otherwise returns NULL.
const Extraction *expr_as_column(const Expr *expr, Arena *arena, const Source **source);

const Expr *expr_without_idle_casts(const Expr *expr);

// ---- emit_index.c

// Finds the step's Indexings. Call it before emitting any part of the step.
void emit_find_indexings(Emitter *emitter, const PlanStep *step);

// Emits the holders that follow a source.
void emit_holders(Emitter *emitter, const Source *after);

// Returns the expression to emit for `call`, which reads its holder if it has one.
const Expr *emit_use_holders(Emitter *emitter, const Expr *call);

// ---- emit_constants.c. Each gives what to emit in the place of its first argument.

Exprs expr_gather_memberships(Exprs terms, bool is_or, Arena *arena); // of an OR, or else an AND
const Expr *expr_split_list(const Expr *call, Arena *arena);

// ---- emit_result.c

// Takes out of the query the result columns that need no computing. It fills in all of the
// statement but `sql`, and returns the query that is left to emit. NULL when memory has run out.
const Query *emit_lift_results(const Query *query, Statement *statement, Arena *arena);
