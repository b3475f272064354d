// Expressions as SQLite's SQL.
//
// Before 3.46, SQLite's parser has a stack of 100 entries. So each function here is told how many
// the text around it holds, and a part that would not fit is spilled: it becomes a CTE, which is
// read by a subquery where the part stood, and so runs only if and when that is reached.
#include "ext/codec/hex.h"
#include "ext/codec/number.h"
#include "ext/rewrite/emitter.h"

#include <math.h>

enum { STACK_BUDGET = 48, CALL_COST = 5, CASE_COST = 6, OPERATOR_COST = 3, LIST_COST = 6 };

// How a list of operands is written.
typedef struct {
    const char *open, *between, *close;
    int cost;
    size_t limit; // more operands than this are written in nested groups
} Form;

static const Form pack_form = {"turbo_pack(", ", ", ")", CALL_COST, SITE_PACK_SIZE};
static const Form coalesce_form = {"coalesce(", ", ", ")", CALL_COST, PLAN_CHAIN_SIZE};
static const Form and_form = {"(", " AND ", ")", OPERATOR_COST, PLAN_CHAIN_SIZE};
static const Form or_form = {"(", " OR ", ")", OPERATOR_COST, PLAN_CHAIN_SIZE};
static const Form concat_form = {"(", " || ", ")", OPERATOR_COST, PLAN_CHAIN_SIZE};

static void emit_at(Emitter *emitter, const Expr *expr, int stack);

static Exprs slice(Exprs exprs, size_t start, size_t count) {
    return (Exprs){exprs.items + start, count < exprs.count - start ? count : exprs.count - start};
}

static void emit_list(Emitter *emitter, Exprs exprs, const char *between, int stack) {
    for (size_t i = 0; i < exprs.count; i++) {
        emit(emitter, i ? between : "");
        emit_at(emitter, exprs.items[i], stack);
    }
}

// For an operation whose grouping does not matter.
static void emit_chain(Emitter *emitter, const Form *form, Exprs exprs, int stack) {
    if (exprs.count == 1) {
        emit_at(emitter, exprs.items[0], stack);
        return;
    }
    size_t group = 1;
    while (group * form->limit < exprs.count)
        group *= form->limit;
    emit(emitter, form->open);
    for (size_t i = 0; i < exprs.count; i += group) {
        emit(emitter, i ? form->between : "");
        emit_chain(emitter, form, slice(exprs, i, group), stack + form->cost);
    }
    emit(emitter, form->close);
}

// ---- Constants

static void emit_blob(Emitter *emitter, Text bytes) {
    emit(emitter, "x'");
    hex_append(emitter->out, bytes);
    emit(emitter, "'");
}

// SQLite does not always read a fraction as the nearest double, and has no literal for some.
static void emit_real(Emitter *emitter, double real) {
    bool is_plain = real == trunc(real) && fabs(real) < 1e15;
    emit(emitter, is_plain ? "" : "turbo_call('cast(VARCHAR, \"DOUBLE\")', '");
    number_append_double(emitter->out, real);
    emit(emitter, is_plain ? "" : "')");
}

static bool is_literal(const Expr *expr) {
    return expr->kind == EXPR_CONSTANT && expr->type->kind != TYPE_DOUBLE &&
           (expr->value.tag == VALUE_INTEGER ||
            (expr->value.tag == VALUE_BYTES &&
             (expr->type->kind != TYPE_TEXT ||
              text_find(expr->value.bytes, TEXT("\0")) == TEXT_NOT_FOUND)));
}

static void emit_constant(Emitter *emitter, const Type *type, Value value) {
    if (value.tag == VALUE_NULL) {
        emit(emitter, "NULL");
    } else if (value.tag == VALUE_INTEGER) {
        number_append_integer(emitter->out, value.integer);
    } else if (value.tag == VALUE_REAL) {
        emit_real(emitter, value.real);
    } else if (type->kind != TYPE_TEXT && !type_is_json(type)) {
        emit_blob(emitter, value.bytes);
    } else if (text_find(value.bytes, TEXT("\0")) == TEXT_NOT_FOUND) {
        buffer_append_quoted(emitter->out, value.bytes, '\'');
    } else {
        emit(emitter, "turbo_call('cast(BINARY, \"VARCHAR\")', ");
        emit_blob(emitter, value.bytes);
        emit(emitter, ")");
    }
}

// ---- Calls

static void emit_call(Emitter *emitter, const Expr *call, int stack) {
    call = expr_split_list(emit_use_holders(emitter, call), emitter->plan.arena);
    const Source *source;
    const Extraction *column = expr_as_column(call, emitter->plan.arena, &source);
    if (column) {
        buffer_format(emitter->out, "t%zu.", source->number);
        buffer_append_quoted(emitter->out, column->name, '"');
        return;
    }
    Exprs passed;
    Text site = expr_site(call, emitter->plan.arena, &passed);
    if (!site.size)
        return;
    buffer_format(emitter->out, "%s(", site_entry_point(call->function));
    buffer_append_quoted(emitter->out, site, '\'');
    bool is_packed = passed.count > pack_form.limit;
    for (size_t i = 0; i < passed.count; i += pack_form.limit) {
        emit(emitter, ", ");
        emit(emitter, is_packed ? pack_form.open : "");
        emit_list(emitter, slice(passed, i, pack_form.limit), ", ",
                  stack + CALL_COST + is_packed * pack_form.cost);
        emit(emitter, is_packed ? pack_form.close : "");
    }
    emit(emitter, ")");
}

static void emit_native(Emitter *emitter, const Expr *call, int stack) {
    if (expr_is_parameter(call)) {
        buffer_format(emitter->out, "?%zu", call->column + 1);
        return;
    }
    if (text_is(call->name, "coalesce")) {
        emit_chain(emitter, &coalesce_form, call->arguments, stack);
        return;
    }
    buffer_format(emitter->out, "%.*s(%s", TEXT_ARGS(call->name),
                  call->is_distinct ? "DISTINCT " : "");
    emit_list(emitter, call->arguments, ", ", stack + CALL_COST);
    emit(emitter, ")");
}

// Its operands are all columns and constants.
static void emit_aggregate(Emitter *emitter, const Expr *expr) {
    Expr *const *parts = expr->arguments.items;
    size_t key_end = expr->arguments.count - expr->has_filter;
    emit_at(emitter, parts[0], 0);
    if (expr->has_filter) {
        emit(emitter, " FILTER (WHERE ");
        emit_at(emitter, parts[key_end], 0);
        emit(emitter, ")");
    }
    if (expr->kind != EXPR_WINDOW)
        return;
    emit(emitter, " OVER (");
    for (size_t i = 1; i < key_end; i++) {
        bool is_sorted = parts[i]->name.size;
        bool is_first = i == 1 || is_sorted != (parts[i - 1]->name.size > 0);
        emit(emitter, !is_first ? ", " : is_sorted ? " ORDER BY " : "PARTITION BY ");
        emit_at(emitter, parts[i], 0);
    }
    buffer_append(emitter->out, expr->name);
    emit(emitter, ")");
}

// ---- Operators

static void gather_pieces(Arena *arena, const Expr *concatenation, Exprs *pieces) {
    for (size_t i = 0; i < concatenation->arguments.count; i++) {
        Expr *piece = concatenation->arguments.items[i];
        if (expr_is_operator(piece, "||"))
            gather_pieces(arena, piece, pieces);
        else if (!vector_push(arena, pieces, piece))
            return;
    }
}

static void emit_operator(Emitter *emitter, const Expr *expr, int stack) {
    Exprs operands = expr->arguments;
    if (text_is(expr->name, "AND") || text_is(expr->name, "OR")) {
        bool is_or = text_is(expr->name, "OR");
        emit_chain(emitter, is_or ? &or_form : &and_form,
                   expr_gather_memberships(operands, is_or, emitter->plan.arena), stack);
        return;
    }
    if (text_is(expr->name, "||")) {
        Exprs pieces = {0};
        gather_pieces(emitter->plan.arena, expr, &pieces);
        emit_chain(emitter, &concat_form, pieces, stack);
        return;
    }
    bool is_list = text_is(expr->name, "IN");
    Text name = text_is(expr->name, "IN QUERY") ? TEXT("IN") : expr->name;
    emit(emitter, "(");
    if (operands.count > 1) {
        emit_at(emitter, operands.items[0], stack + 1);
        emit(emitter, " ");
        operands = slice(operands, 1, operands.count);
    }
    buffer_format(emitter->out, "%.*s %s", TEXT_ARGS(name), is_list ? "(" : "");
    emit_list(emitter, operands, is_list ? ", " : " AND ",
              stack + (operands.count > 1 || is_list ? LIST_COST : OPERATOR_COST));
    emit(emitter, is_list ? "))" : ")");
}

static void emit_case(Emitter *emitter, Exprs parts, int stack) {
    bool has_operand = parts.count % 2 == 0;
    emit(emitter, "CASE");
    for (size_t i = 0; i < parts.count; i++) {
        emit(emitter, i < has_operand         ? " "
                      : i == parts.count - 1  ? " ELSE "
                      : (i - has_operand) % 2 ? " THEN "
                                              : " WHEN ");
        emit_at(emitter, parts.items[i], stack + CASE_COST);
    }
    emit(emitter, " END");
}

// ---- Any expression

static void emit_column(Emitter *emitter, const Source *source, size_t column) {
    buffer_format(emitter->out, "t%zu.", source->number);
    if (source->query || source->lists.count || source->table.is_numbered)
        buffer_format(emitter->out, "c%zu", column);
    else
        buffer_append_quoted(emitter->out, source->table.schema.fields[column].name, '"');
}

// Makes a call seem to read every source. SQLite computes a subquery that reads none only once, and
// tests a condition in the outermost loop that has all that it reads.
static void emit_tied(Emitter *emitter, const Expr *call, int stack) {
    emit(emitter, "CASE WHEN 1");
    for (size_t i = 0; i < emitter->sources.count; i++) {
        const Source *source = emitter->sources.items[i];
        if (source_width(source) == 0)
            continue;
        emit(emitter, " AND typeof(");
        emit_column(emitter, source, 0);
        emit(emitter, ") > ''");
    }
    emit(emitter, " THEN ");
    emit_call(emitter, call, stack);
    emit(emitter, " END");
}

static void emit_at(Emitter *emitter, const Expr *expr, int stack) {
    expr = expr_without_idle_casts(expr);
    if (emitter->out->size > EMIT_MAX_SIZE)
        return;
    if (stack > STACK_BUDGET && expr->arguments.count && expr->kind != EXPR_SUBQUERY) {
        if (vector_push(emitter->plan.arena, &emitter->spills, (Spill){expr, emitter->sources}))
            buffer_format(emitter->out, "(SELECT * FROM x%zu)", emitter->spills.count);
        return;
    }
    switch (expr->kind) {
    case EXPR_CONSTANT:
        emit_constant(emitter, expr->type, expr->value);
        break;
    case EXPR_COLUMN:
        emit_column(emitter, expr->source, expr->column);
        break;
    case EXPR_CALL:
        if (emitter->may_be_hoisted && expr->function->flags & FUNCTION_RANDOM)
            emit_tied(emitter, expr, stack);
        else
            emit_call(emitter, expr, stack);
        break;
    case EXPR_NATIVE:
        emit_native(emitter, expr, stack);
        break;
    case EXPR_OPERATOR:
        emit_operator(emitter, expr, stack);
        break;
    case EXPR_CASE:
        emit_case(emitter, expr->arguments, stack);
        break;
    case EXPR_SUBQUERY:
        buffer_format(emitter->out, "(SELECT c0 FROM q%zu)",
                      plan_step(&emitter->plan, expr->query)->number);
        break;
    case EXPR_KEY:
        emit_at(emitter, expr->arguments.items[0], stack);
        buffer_append(emitter->out, expr->name);
        break;
    default:
        emit_aggregate(emitter, expr);
        break;
    }
}

void emit_expression(Emitter *emitter, const Expr *expr) {
    emit_at(emitter, expr, 0);
}

void emit_conjunction(Emitter *emitter, Exprs conditions) {
    emit_chain(emitter, &and_form, expr_gather_memberships(conditions, false, emitter->plan.arena),
               CASE_COST);
}

const Expr *emit_tested_decoding(const Expr *term) {
    const Expr *test = expr_is_operator(term, "NOT") ? term->arguments.items[0] : NULL;
    if (!test || !expr_is_operator(test, "IS") || test->arguments.items[1]->kind != EXPR_CONSTANT ||
        !value_is_null(test->arguments.items[1]->value))
        return NULL;
    return expr_is_decoding(test->arguments.items[0]) ? test->arguments.items[0] : NULL;
}

bool emit_is_table_test(Emitter *emitter, const Expr *term) {
    const Source *source;
    const Expr *decoding = emit_tested_decoding(term);
    if (decoding)
        return expr_as_column(decoding, emitter->plan.arena, &source);
    static const char *const signs[] = {"=", "<>", "<", "<=", ">", ">="};
    if (term->kind != EXPR_OPERATOR || !text_is_among(term->name, signs, COUNT_OF(signs)) ||
        !is_literal(expr_without_idle_casts(term->arguments.items[1])))
        return false;
    const Expr *left = expr_without_idle_casts(term->arguments.items[0]);
    return left->kind == EXPR_COLUMN ? left->source->table.extractions != NULL
                                     : expr_as_column(left, emitter->plan.arena, &source) != NULL;
}
