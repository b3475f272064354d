// Makes a checksummed address match the lower-case hex of datasets and decoders:
//
//     WHERE address = '0xA0b86991…'        becomes        WHERE address = '0xa0b86991…'
//
// types/hex_text.h says which text is such hex. Text that only may be, such as a parameter of an
// unknown ABI, must also go on matching the literal as it was written.
#include "ext/rewrite/binder.h"
#include "ext/types/hex_text.h"

enum { SELECTOR_DIGITS = 8 }; // without 0x, anything shorter may well be a word

// Functions whose result is made of pieces of their text arguments.
static const char *const cutters[] = {
    "btrim",      "concat",          "left",   "lower",        "lpad",  "ltrim",
    "replace",    "right",           "rpad",   "rtrim",        "split", "split_index",
    "split_part", "string_to_array", "substr", "text_element", "trim"};

// Functions that compare their arguments, or the elements of those.
static const char *const comparers[] = {
    "array_except",   "array_has",       "array_has_all", "array_has_any",    "array_intersect",
    "array_position", "array_positions", "array_remove",  "array_remove_all", "array_remove_n",
    "compare_all",    "compare_any",     "contains",      "ends_with",        "like",
    "nullif",         "regexp_like",     "similar_to",    "starts_with",      "strpos"};

static bool calls_any(const Expr *call, const char *const *names, size_t count) {
    for (size_t i = 0; call->kind == EXPR_CALL && i < count; i++)
        if (function_has_name(call->function, text_of(names[i])))
            return true;
    return false;
}

// The type of a text, or of a list's elements.
static const Type *leaf_type(const Expr *expr) {
    return expr->type->kind == TYPE_LIST ? expr->type->element : expr->type;
}

static bool has_capital(Text text) {
    for (size_t i = 0; i < text.size; i++)
        if (ascii_lower(text.data[i]) != text.data[i])
            return true;
    return false;
}

static bool consists_of(Text text, const char *characters) {
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || !strchr(characters, ascii_lower(text.data[i])))
            return false;
    return true;
}

// A pattern without the wildcards and anchors at its ends.
static Text pattern_core(Text pattern) {
    if (!text_consume(&pattern, TEXT("%")))
        text_consume(&pattern, TEXT("^"));
    pattern.size -= text_ends_with(pattern, TEXT("%")) || text_ends_with(pattern, TEXT("$"));
    return pattern;
}

static bool is_checksummed(Text text) {
    bool has_prefix = text_is_any_case(text_take(text, 2), "0x");
    return has_capital(text) && consists_of(text, "0123456789abcdefx,") &&
           (has_prefix || text.size >= SELECTOR_DIGITS);
}

// ---- Following hex through a query

const Type *hex_literal_type(Text text) {
    return is_checksummed(text) ? &type_written_hex : &type_text;
}

Expr *expr_follow_hex(Binder *binder, Expr *expr) {
    if (!expr || (!expr_is_operator(expr, "||") && !calls_any(expr, cutters, COUNT_OF(cutters))))
        return expr;
    const Type *made = NULL;
    bool adds_capitals = false;
    for (size_t i = 0; i < expr->arguments.count; i++) {
        const Expr *piece = expr->arguments.items[i];
        if (expr_is_text_literal(piece))
            adds_capitals |= has_capital(piece->value.bytes);
        else if (piece->type->kind == TYPE_TEXT)
            made = made ? hex_text_merge(made, piece->type) : piece->type;
    }
    if (!made || leaf_type(expr)->kind != TYPE_TEXT)
        return expr;
    if (adds_capitals)
        made = hex_text_merge(made, &type_text);
    // Whatever lower() was given, its result matches no capital, and that deserves the warning.
    if (expr_is_call(expr, "lower") && !hex_text_is_from_chain(made))
        made = &type_sampled_hex;
    expr->type = expr->type->kind == TYPE_LIST ? type_list(binder->arena, made) : made;
    return expr->type ? expr : NULL;
}

// ---- Comparing

typedef struct {
    Binder *binder;
    Exprs *operands;
    const Type *hex; // what the operands other than the literals hold
    bool is_any_of;  // `x IN (…)` with only literals in the list, which can take both spellings
} Comparison;

static bool warn(const Comparison *comparison, const Expr *literal, bool is_matched) {
    Binder *binder = comparison->binder;
    Error warning;
    if (is_matched) {
        error_format_at(&warning, literal->offset,
                        "this hex has capitals, and the chain's is in lower case: it is matched "
                        "here, but on Goldsky it would match nothing");
    } else {
        error_format_at(&warning, literal->offset,
                        "this hex has capitals, but what it is compared with seems to be in lower "
                        "case, so it may match nothing");
    }
    error_format_hint(&warning, "write it in lower case, or put lower() around it");
    return binder_warn(binder, &warning);
}

static Expr *lower_literal(Binder *binder, Text text) {
    char *lowered = arena_bytes(binder->arena, text.size);
    for (size_t i = 0; lowered && i < text.size; i++)
        lowered[i] = ascii_lower(text.data[i]);
    return expr_text(binder, (Text){lowered, text.size});
}

static bool is_written_out(const Expr *expr) {
    return expr->kind == EXPR_CONSTANT || expr_is_call(expr, "make_array");
}

// A literal has been lowered, so an operand that may hold it as it was `written` must be too.
static bool respell_operands(const Comparison *comparison, Exprs operands, Text written) {
    Binder *binder = comparison->binder;
    for (size_t i = 0; i < operands.count; i++) {
        Expr *operand = operands.items[i];
        if (expr_is_call(operand, "make_array") &&
            !respell_operands(comparison, operand->arguments, written))
            return false;
        if (is_written_out(operand) || leaf_type(operand)->kind != TYPE_TEXT ||
            leaf_type(operand) == &type_lower_hex)
            continue;
        Text name = operand->type->kind == TYPE_LIST ? TEXT("array_replace_all") : TEXT("replace");
        operands.items[i] =
            expr_call(binder, name,
                      EXPRS(operand, expr_text(binder, written), lower_literal(binder, written)));
        if (!operands.items[i])
            return false;
    }
    return true;
}

static bool match_literal(const Comparison *comparison, Expr **place) {
    Binder *binder = comparison->binder;
    const Expr *literal = *place;
    Text text = literal->value.bytes;
    bool is_hex = comparison->hex == &type_lower_hex
                      ? has_capital(text) && consists_of(pattern_core(text), "0123456789abcdefx,%_")
                      : is_checksummed(pattern_core(text));
    if (!is_hex)
        return true;
    if (comparison->hex == &type_sampled_hex)
        return warn(comparison, literal, false);
    Expr *lowered = lower_literal(binder, text);
    if (!lowered || !warn(comparison, literal, true))
        return false;
    if (comparison->is_any_of && comparison->hex != &type_lower_hex)
        return binder_push(binder, comparison->operands, lowered);
    *place = lowered;
    return comparison->hex == &type_lower_hex ||
           respell_operands(comparison, *comparison->operands, pattern_core(text));
}

// Literals that come through a column, as those of VALUES do, are lowered row by row.
static bool match_column(const Comparison *comparison, const Expr *column) {
    bool is_matched = comparison->hex != &type_sampled_hex && column->type->kind == TYPE_TEXT;
    Exprs operands = *comparison->operands;
    for (size_t i = 0; i < operands.count; i++)
        is_matched &= operands.items[i]->type->kind == TYPE_TEXT;
    for (size_t i = 0; is_matched && i < operands.count; i++) {
        if (operands.items[i]->type != &type_lower_hex)
            operands.items[i] =
                expr_call(comparison->binder, TEXT("lower"), EXPRS(operands.items[i]));
        if (!operands.items[i])
            return false;
    }
    return warn(comparison, column, is_matched);
}

static bool match_all(const Comparison *comparison, Exprs operands) {
    bool ok = true;
    for (size_t i = 0; ok && i < operands.count; i++) {
        const Expr *operand = operands.items[i];
        if (expr_is_text_literal(operand))
            ok = match_literal(comparison, &operands.items[i]);
        else if (expr_is_call(operand, "make_array"))
            ok = match_all(comparison, operand->arguments);
        else if (leaf_type(operand) == &type_written_hex)
            ok = match_column(comparison, operand);
    }
    return ok;
}

bool exprs_match_hex(Binder *binder, Exprs *operands, bool is_in_list) {
    Comparison comparison = {binder, operands, .is_any_of = is_in_list};
    for (size_t i = 0; i < operands->count; i++) {
        const Expr *operand = operands->items[i];
        const Type *type = leaf_type(operand);
        if (operand->kind == EXPR_CONSTANT || type->kind != TYPE_TEXT)
            continue;
        comparison.is_any_of &= i == 0;
        if (type != &type_written_hex && (type != &type_text || !is_written_out(operand)))
            comparison.hex = comparison.hex ? hex_text_merge(comparison.hex, type) : type;
    }
    return !comparison.hex || comparison.hex == &type_text || match_all(&comparison, *operands);
}

bool call_match_hex(Binder *binder, Expr *call) {
    return !calls_any(call, comparers, COUNT_OF(comparers)) ||
           exprs_match_hex(binder, &call->arguments, false);
}
