#include "ext/rewrite/row_key.h"

#include "ext/rewrite/query.h"

// Which columns of each of a query's sources the key is made from.
typedef struct {
    const Query *query;
    bool **of_source;
    bool is_unknown; // the key may differ between rows that are alike
} KeyUse;

static void note_use(KeyUse *use, const Expr *expr) {
    use->is_unknown |= expr->kind == EXPR_WINDOW || expr->kind == EXPR_AGGREGATE ||
                       (expr->kind == EXPR_CALL && expr->function->flags & FUNCTION_VOLATILE);
    for (size_t i = 0; expr->kind == EXPR_COLUMN && i < use->query->sources.count; i++)
        if (use->query->sources.items[i] == expr->source)
            use->of_source[i][expr->column] = true;
    for (size_t i = 0; i < expr->arguments.count; i++)
        note_use(use, expr->arguments.items[i]);
}

// What must equal a constant picks one row out of many, as well as a key would.
static void note_equalities(KeyUse *use, const Expr *condition) {
    const Exprs *sides = &condition->arguments;
    if (expr_is_operator(condition, "AND"))
        for (size_t i = 0; i < sides->count; i++)
            note_equalities(use, sides->items[i]);
    else if (expr_is_operator(condition, "=") && (!expr_contains(sides->items[0], EXPR_COLUMN) ||
                                                  !expr_contains(sides->items[1], EXPR_COLUMN)))
        note_use(use, condition);
}

// A list's elements may in turn be made from those of an earlier one.
static bool source_repeats(KeyUse *use, size_t index, const KeyTrace *trace) {
    const Source *source = use->query->sources.items[index];
    const bool *is_key = use->of_source[index];
    if (source->query)
        return rewrite_key_repeats(source->query, is_key, trace);
    if (source->lists.count == 0) {
        trace->visit_table(trace->context, &source->table, is_key);
        return false;
    }
    bool is_used = is_key[0];
    for (size_t i = 0; i < source->lists.count; i++) {
        is_used |= is_key[1 + i];
        if (is_key[1 + i])
            note_use(use, source->lists.items[i]);
    }
    return !is_used;
}

static bool select_repeats(const Query *query, const bool *is_key, const KeyTrace *trace) {
    KeyUse use = {query, arena_array(trace->arena, bool *, query->sources.count + 1)};
    for (size_t i = 0; use.of_source && i < query->sources.count; i++)
        use.of_source[i] =
            arena_array(trace->arena, bool, source_width(query->sources.items[i]) + 1);
    if (!use.of_source || trace->arena->failed)
        return false;
    for (size_t i = 0; i < query->columns.count; i++)
        if (is_key[i])
            note_use(&use, query->columns.items[i].value);
    if (query->where)
        note_equalities(&use, query->where);
    bool repeats = false;
    for (size_t i = query->sources.count; !use.is_unknown && i-- > 0;)
        repeats |= source_repeats(&use, i, trace);
    return repeats;
}

bool rewrite_key_repeats(const Query *query, const bool *is_key, const KeyTrace *trace) {
    if (*trace->steps_left == 0 || query->is_grouped)
        return false;
    --*trace->steps_left;
    if (query->arms.count == 0)
        return select_repeats(query, is_key, trace);
    bool repeats = false;
    for (size_t i = 0; i < query->arms.count; i++)
        repeats |= rewrite_key_repeats(query->arms.items[i], is_key, trace);
    return repeats;
}
