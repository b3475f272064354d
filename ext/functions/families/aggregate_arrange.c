// DISTINCT and ORDER BY inside an aggregate. SQLite takes DISTINCT only with one argument, and
// ORDER BY only from 3.44, so the rows are kept here and then fed to the aggregate:
//
//     array_agg(DISTINCT x ORDER BY y DESC)   is   arrange('array_agg', true, 'D', x, y)
//
// Each letter of the third argument stands for one of the sort keys at the end: `a` ascending and
// `d` descending, with NULLs last; in upper case, with NULLs first.
#include "ext/base/hash_table.h"
#include "ext/functions/families/frame.h"
#include "ext/functions/registry.h"
#include "ext/types/order.h"

#include <stdlib.h>

enum { NAME, IS_DISTINCT, DIRECTIONS, FIRST_VALUE };

// The inner aggregate, and what it has been fed. It lasts from one result to the next, for as long
// as rows only join the end of the order.
typedef struct {
    void *state;          // NULL until a result is asked for
    const FrameRow *last; // the newest row that it has had
    HashTable seen;       // for DISTINCT
    Arena arena;
} Replay;

typedef struct {
    const Function *function; // the inner aggregate
    size_t count;             // of its arguments
    bool is_distinct, is_sorted;
    Frame frame; // each row is its sort key, and then the arguments
    size_t added;
    Replay replay;
} Arrangement;

// Resolves the inner aggregate over its share of the arguments, in place.
static bool resolve_inner(const Resolution *outer, Text name, size_t key_count, Resolution *inner) {
    if (outer->count <= FIRST_VALUE + key_count)
        return error_set(outer->error, "there are more directions than sort keys");
    *inner = *outer;
    inner->arguments += FIRST_VALUE;
    inner->count -= FIRST_VALUE + key_count;
    Overloads overloads;
    if (!registry_find(name, outer->function->dialect, outer->arena, &overloads, outer->error))
        return false;
    if (overloads.signatures.count && !text_equal_any_case(name, function_name(outer->function)) &&
        !registry_resolve(&overloads, inner))
        return false;
    return (inner->function != outer->function && inner->function->accumulator) ||
           error_set(outer->error, "%.*s() takes no DISTINCT or ORDER BY here", TEXT_BRIEF(name));
}

static bool resolve(Resolution *resolution) {
    Value name, directions;
    Resolution inner;
    if (!resolution_literal(resolution, NAME, &name) ||
        !resolution_literal(resolution, DIRECTIONS, &directions))
        return false;
    if (name.tag != VALUE_BYTES || directions.tag != VALUE_BYTES || !name.bytes.size)
        return error_set(resolution->error, "the name and the directions are text");
    return resolve_inner(resolution, name.bytes, directions.bytes.size, &inner) &&
           resolution_return(resolution, inner.result);
}

static bool start(Arrangement *arrangement, Call *call) {
    Resolution outer = {.function = call->function,
                        .arguments = arena_array(call->scratch, Argument, call->count),
                        .count = call->count,
                        .arena = call->scratch,
                        .error = call->error};
    if (!outer.arguments)
        return error_set_memory(call->error);
    for (size_t i = 0; i < call->count; i++)
        outer.arguments[i] = (Argument){.type = call->types[i]};
    Resolution inner;
    if (!resolve_inner(&outer, call_text(call, NAME), call_text(call, DIRECTIONS).size, &inner))
        return false;
    arrangement->function = inner.function;
    arrangement->count = inner.count;
    arrangement->is_distinct = call_has(call, IS_DISTINCT) && call_integer(call, IS_DISTINCT);
    arrangement->is_sorted = call_text(call, DIRECTIONS).size;
    return true;
}

static bool append_sort_key(Call *call, size_t index, char direction) {
    Buffer *out = call->out;
    bool has_nulls_first = direction != ascii_lower(direction);
    buffer_append_byte(out, (char)(call_has(call, index) == has_nulls_first));
    size_t mark = out->size;
    if (!order_append_key(out, call->types[index], call->arguments[index], call->scratch,
                          call->error))
        return false;
    for (size_t i = mark; ascii_lower(direction) == 'd' && i < out->size; i++)
        out->data[i] = (char)~out->data[i];
    return true;
}

static void forget_replay(Arrangement *arrangement) {
    Replay *replay = &arrangement->replay;
    if (replay->state && arrangement->function->accumulator->release)
        arrangement->function->accumulator->release(replay->state);
    hash_table_free(&replay->seen);
    arena_free(&replay->arena);
    *replay = (Replay){0};
}

static bool is_skipped(const Arrangement *arrangement, const Call *call) {
    for (size_t i = 0; i < arrangement->count; i++)
        if (!call_has(call, FIRST_VALUE + i))
            return !(arrangement->function->flags & FUNCTION_TAKES_NULL);
    return false;
}

static bool add(void *state, Call *call) {
    Arrangement *arrangement = state;
    if (!arrangement->function && !start(arrangement, call))
        return false;
    if (is_skipped(arrangement, call))
        return true;
    size_t count = arrangement->count;
    Text directions = call_text(call, DIRECTIONS);
    if (FIRST_VALUE + count + directions.size != call->count) // in plain SQL it may be a column
        return error_set(call->error, "the directions must be the same in every row");
    for (size_t i = 0; i < directions.size; i++)
        if (!append_sort_key(call, FIRST_VALUE + count + i, directions.data[i]))
            return false;
    Value *row = arena_array(call->scratch, Value, 1 + count);
    if (!row)
        return error_set_memory(call->error);
    row[0] = value_bytes(buffer_text(call->out));
    memcpy(row + 1, call->arguments + FIRST_VALUE, count * sizeof *row);
    if (!frame_add(&arrangement->frame, row, 1 + count, call->error))
        return false;
    arrangement->frame.newest->place = arrangement->added++; // keeps equal rows in order
    if (arrangement->is_sorted)
        forget_replay(arrangement);
    return true;
}

static bool take_back(void *state, Call *call) {
    Arrangement *arrangement = state;
    if (!is_skipped(arrangement, call)) {
        forget_replay(arrangement);
        frame_drop_oldest(&arrangement->frame);
    }
    return true;
}

static int compare_rows(const void *a, const void *b) {
    const FrameRow *left = *(const FrameRow *const *)a, *right = *(const FrameRow *const *)b;
    int order = text_compare(left->values[0].bytes, right->values[0].bytes);
    return order ? order : left->place < right->place ? -1 : 1;
}

// Adds the call's arguments to the aggregate, unless it has had them.
static bool add_if_new(Replay *replay, Call *call) {
    for (size_t i = 0; i < call->count; i++)
        if (!order_append_key(call->out, call->types[i], call->arguments[i], call->scratch,
                              call->error))
            return false;
    if (hash_table_find(&replay->seen, buffer_text(call->out)))
        return true;
    Text key = arena_copy(&replay->arena, buffer_text(call->out));
    buffer_clear(call->out);
    if (!key.data || !hash_table_put(&replay->seen, key, NULL))
        return error_set_memory(call->error);
    return call->function->accumulator->add(replay->state, call);
}

// Feeds the inner aggregate, whose call this is, the rows that it has not had.
static bool catch_up(Arrangement *arrangement, Call *call) {
    Replay *replay = &arrangement->replay;
    VECTOR(const FrameRow *) rows = {0};
    for (const FrameRow *row = replay->last ? replay->last->next : arrangement->frame.oldest; row;
         row = row->next)
        if (!vector_push(call->scratch, &rows, row))
            return error_set_memory(call->error);
    replay->last = arrangement->frame.newest;
    if (arrangement->is_sorted && rows.count)
        qsort((void *)rows.items, rows.count, sizeof(FrameRow *), compare_rows);
    for (size_t i = 0; i < rows.count; i++) {
        call->arguments = rows.items[i]->values + 1;
        if (!(arrangement->is_distinct ? add_if_new(replay, call)
                                       : call->function->accumulator->add(replay->state, call)))
            return false;
        if (!buffer_check(call->out, call->error))
            return false;
        buffer_clear(call->out);
    }
    return true;
}

static bool result(void *state, Call *call) {
    Arrangement *arrangement = state;
    if (!arrangement->frame.count)
        return call_return_null(call);
    Replay *replay = &arrangement->replay;
    const Accumulator *accumulator = arrangement->function->accumulator;
    if (!replay->state)
        replay->state = arena_allocate(&replay->arena, 1, accumulator->size);
    if (!replay->state)
        return error_set_memory(call->error);
    Call inner = *call;
    inner.function = arrangement->function;
    inner.count = arrangement->count;
    inner.types += FIRST_VALUE;
    if (catch_up(arrangement, &inner) && accumulator->result(replay->state, &inner))
        return call_return(call, inner.result);
    forget_replay(arrangement);
    return false;
}

static void release(void *state) {
    forget_replay(state);
    frame_free(&((Arrangement *)state)->frame);
}

static const Accumulator arranger = {sizeof(Arrangement), add, take_back, result, release};

#define ARRANGE                                                                                    \
    "arrange(name VARCHAR, distinct BOOLEAN, directions VARCHAR, value ANY...) -> ANY",            \
        .accumulator = &arranger, .resolve = resolve,                                              \
        .flags = FUNCTION_INTERNAL | FUNCTION_TAKES_NULL

// Each looks for the inner aggregate in its own dialect.
static const Function functions[] = {{ARRANGE}, {ARRANGE, .dialect = DIALECT_FLINK}};

const FunctionFamily arrange_functions = {"Aggregates", functions, COUNT_OF(functions)};
