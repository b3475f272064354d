// Window functions in order of time. Rows wait until the watermark has passed them, and then go
// through their partition's tally: those of one moment together, since a RANGE holds them all.
#include "pipeline/transforms/operation/partition.h"
#include "pipeline/transforms/operation/tally.h"

#include <math.h>
#include <stdlib.h>

enum { SUFFIX_STEP = 8 }; // rows

// One partition.
typedef struct {
    Partition partition; // due when globalStateTtl has passed
    int64_t count;       // of the rows that it has had
    int64_t first;       // the first row of the last frame
    int64_t from, to;    // the tally holds the rows from one up to the other
    Buffer recent;       // a pointer to each of its last rows: what the frame, or LAG, still needs
    size_t dropped;      // so many at the front of that are gone

    // Tallies of the rows just before `from`: the last SUFFIX_STEP of them, twice as many, and so
    // on.
    char *suffixes;
    size_t suffix_count;

    max_align_t tally[];
} Series;

typedef struct {
    Tallier tallier;
    Heap waiting;
    Partitions series;
    int64_t longest_lag;
    Buffer moment; // a Turn for each row being given
    Value *row;
    void *whole; // a tally, for find_results
} Over;

static bool over_open(Stage *stage, Error *error) {
    Over *over = stage->state;
    const Step *step = stage->part.step;
    Arena *arena = stage->part.operation->plan.arena;
    stage->lag = 1;
    for (size_t i = 0; i < step->calls.count; i++)
        if (step->calls.items[i].kind == CALL_LAG &&
            step->calls.items[i].distance > over->longest_lag)
            over->longest_lag = step->calls.items[i].distance;
    if (!tallier_open(&over->tallier, step, arena, error))
        return false;
    over->row = arena_array(arena, Value, step->schema.count);
    over->whole = arena_allocate(arena, 1, over->tallier.size + 1);
    return (over->row && over->whole) || error_set_memory(error);
}

static bool over_take(Stage *stage, Arrivals rows, Error *error) {
    Over *over = stage->state;
    for (const Value *row = rows.values; rows.count--; row += rows.width) {
        int64_t time = stage_row_time(stage, row[stage->part.step->width]);
        if (time < stage->watermark ? !stage_drop_late(stage, row, error)
                                    : !kept_add(stage, &over->waiting, 0, row, time + 1, error))
            return false;
    }
    return true;
}

// ---- A partition's recent rows, by their numbers from 0

static Kept **pointers(const Buffer *buffer) {
    return (Kept **)(void *)buffer->data;
}

static int64_t oldest(const Series *series) {
    return series->count - (int64_t)(series->recent.size / sizeof(Kept *) - series->dropped);
}

static Kept *recent(const Series *series, int64_t number) {
    return pointers(&series->recent)[series->dropped + (size_t)(number - oldest(series))];
}

// Takes the row, whatever happens.
static bool remember(Series *series, Kept *kept, Error *error) {
    if (!buffer_reserve(&series->recent, sizeof(Kept *))) {
        free(kept);
        return error_set_memory(error);
    }
    pointers(&series->recent)[series->recent.size / sizeof(Kept *)] = kept;
    series->recent.size += sizeof(Kept *);
    series->count++;
    return true;
}

static void forget_before(Series *series, int64_t number) {
    for (; oldest(series) < number; series->dropped++)
        free(recent(series, oldest(series)));
    size_t gone = series->dropped * sizeof(Kept *);
    if (gone && 2 * gone >= series->recent.size) {
        series->recent.size -= gone;
        memmove(series->recent.data, series->recent.data + gone, series->recent.size);
        series->dropped = 0;
    }
}

// ---- Giving a row

static bool is_in_frame(const Step *step, const Series *series, int64_t earlier, int64_t number) {
    return step->frame == INT64_MAX ||
           (step->counts_rows ? number - earlier
                              : recent(series, number)->item.due -
                                    recent(series, earlier)->item.due) <= step->frame;
}

static bool add_rows(Stage *stage, const Series *series, void *tally, int64_t from, int64_t to,
                     Error *error) {
    for (; from < to; from++)
        if (!tally_add(&((Over *)stage->state)->tallier, tally,
                       kept_values(stage, recent(series, from)), error))
            return false;
    return true;
}

static void drop_suffixes(const Tallier *tallier, Series *series) {
    for (size_t i = 0; i < series->suffix_count; i++)
        tally_clear(tallier, series->suffixes + i * tallier->size);
    free(series->suffixes);
    series->suffixes = NULL;
    series->suffix_count = 0;
}

static bool make_suffixes(Stage *stage, Series *series, size_t count, Error *error) {
    Tallier *tallier = &((Over *)stage->state)->tallier;
    drop_suffixes(tallier, series);
    series->suffixes = calloc(count, tallier->size);
    if (!series->suffixes)
        return error_set_memory(error);
    series->suffix_count = count;
    for (size_t i = 0; i < count; i++) {
        char *suffix = series->suffixes + i * tallier->size;
        int64_t end = series->from - (int64_t)(i * SUFFIX_STEP);
        if (!add_rows(stage, series, suffix, end - SUFFIX_STEP, end, error) ||
            (i && !tally_merge(tallier, suffix, suffix - tallier->size, error)))
            return false;
    }
    return true;
}

// Adds the rows of the frame that come before those of the series' tally.
static bool add_front(Stage *stage, Series *series, void *tally, Error *error) {
    Tallier *tallier = &((Over *)stage->state)->tallier;
    size_t count = tallier->is_bounded ? (size_t)(series->from - series->first) / SUFFIX_STEP : 0;
    return (count <= series->suffix_count || make_suffixes(stage, series, count, error)) &&
           add_rows(stage, series, tally, series->first,
                    series->from - (int64_t)(count * SUFFIX_STEP), error) &&
           (!count ||
            tally_merge(tallier, tally, series->suffixes + (count - 1) * tallier->size, error));
}

// A tally that cannot take rows back starts anew, further into the frame so that it serves for a
// while. If suffixes can stand for the rows before it, that is at the frame's end. If not, they are
// added for each result, and the square root of the frame's size balances the two costs.
static bool move_frame(Stage *stage, Series *series, int64_t number, Error *error) {
    const Step *step = stage->part.step;
    Tallier *tallier = &((Over *)stage->state)->tallier;
    while (!is_in_frame(step, series, series->first, number))
        series->first++;
    if (series->first > series->from && !tallier->can_remove) {
        tally_clear(tallier, series->tally);
        drop_suffixes(tallier, series);
        int64_t size = number - series->first;
        series->from = series->to =
            series->first + (tallier->is_bounded ? size : (int64_t)sqrt((double)size));
    }
    for (; series->from < series->first; series->from++)
        if (!tally_remove(tallier, series->tally, kept_values(stage, recent(series, series->from)),
                          error))
            return false;
    int64_t begun = series->to;
    series->to = step->counts_rows ? number + 1 : series->count;
    return add_rows(stage, series, series->tally, begun, series->to, error);
}

static bool find_results(Stage *stage, Series *series, Value *results, Error *error) {
    Over *over = stage->state;
    if (series->first == series->from)
        return tally_results(&over->tallier, series->tally, results, error);
    bool ok = add_front(stage, series, over->whole, error) &&
              tally_merge(&over->tallier, over->whole, series->tally, error) &&
              tally_results(&over->tallier, over->whole, results, error);
    tally_clear(&over->tallier, over->whole);
    return ok;
}

static Value find_lag(Stage *stage, const Series *series, int64_t number, const StepCall *call) {
    if (call->distance <= number)
        return kept_values(stage, recent(series, number - call->distance))[call->arguments.first];
    return call->arguments.count > 2
               ? kept_values(stage, recent(series, number))[call->arguments.first + 2]
               : value_null();
}

static bool give_row(Stage *stage, Series *series, int64_t number, Error *error) {
    Over *over = stage->state;
    const Step *step = stage->part.step;
    Value *results = over->row + step->width;
    if (!move_frame(stage, series, number, error) || !find_results(stage, series, results, error))
        return false;
    for (size_t i = 0; i < step->calls.count; i++) {
        if (step->calls.items[i].kind == CALL_ROW_NUMBER)
            results[i] = value_integer(number + 1);
        else if (step->calls.items[i].kind == CALL_LAG)
            results[i] = find_lag(stage, series, number, &step->calls.items[i]);
    }
    memcpy(over->row, kept_values(stage, recent(series, number)), step->width * sizeof(Value));
    int64_t needed = number + 1 - over->longest_lag;
    bool ok = row_buffer_add(stage->out, over->row, error);
    forget_before(series,
                  step->frame != INT64_MAX && series->first < needed ? series->first : needed);
    return ok;
}

static size_t series_size(const Over *over) {
    return sizeof(Series) + over->tallier.size;
}

// A row of the moment being given.
typedef struct {
    Series *series;
    int64_t number;
} Turn;

static bool gather_moment(Stage *stage, int64_t due, Error *error) {
    Over *over = stage->state;
    buffer_clear(&over->moment);
    for (Kept *kept; (kept = heap_peek(&over->waiting, due));) {
        Series *series = partitions_of_row(&over->series, stage, kept_values(stage, kept),
                                           series_size(over), error);
        if (!series || !remember(series, heap_pop(&over->waiting, due), error))
            return false;
        if (stage->expires[0])
            heap_postpone(&over->series.by_due, &series->partition.item,
                          stage->ttl_clock + stage->part.operation->ttl +
                              (stage->part.step->counts_rows || stage->part.step->frame == INT64_MAX
                                   ? 0
                                   : stage->part.step->frame));
        Turn turn = {series, series->count - 1};
        buffer_append(&over->moment, (Text){(const char *)&turn, sizeof turn});
    }
    return buffer_check(&over->moment, error);
}

static void drop_series(Stage *stage, int64_t time) {
    Over *over = stage->state;
    for (Series *series; (series = heap_peek(&over->series.by_due, time));) {
        forget_before(series, series->count);
        buffer_free(&series->recent);
        drop_suffixes(&over->tallier, series);
        tally_clear(&over->tallier, series->tally);
        partitions_drop_first(&over->series);
    }
}

static bool over_give(Stage *stage, Error *error) {
    Over *over = stage->state;
    drop_series(stage, stage->ttl_clock);
    for (const Kept *first;
         !stage_is_full(stage) && (first = heap_peek(&over->waiting, stage->watermark));) {
        if (!gather_moment(stage, first->item.due, error))
            return false;
        const Turn *turns = (const void *)over->moment.data;
        for (size_t i = 0; i < over->moment.size / sizeof *turns; i++)
            if (!give_row(stage, turns[i].series, turns[i].number, error))
                return false;
    }
    return true;
}

// ---- Checkpoints

static void save_series(Stage *stage, const void *partition, Buffer *out) {
    const Series *series = partition;
    record_append_integer(out, oldest(series));
    record_append_integer(out, series->count);
    record_append_integer(out, series->first);
    record_append_integer(out, series->from);
    tally_save(&((const Over *)stage->state)->tallier, series->tally, out);
    for (int64_t number = oldest(series); number < series->count; number++)
        kept_save(recent(series, number), out);
}

static bool load_series(Stage *stage, void *partition, Text *rest, Error *error) {
    Series *series = partition;
    if (!record_take_integer(rest, &series->count) || !record_take_integer(rest, &series->to) ||
        !record_take_integer(rest, &series->first) || !record_take_integer(rest, &series->from) ||
        !tally_load(&((Over *)stage->state)->tallier, series->tally, rest, error))
        return false;
    while (series->count < series->to) {
        Kept *kept = kept_load(stage, rest, error);
        if (!kept || !remember(series, kept, error))
            return false;
    }
    return true;
}

static bool over_save(Stage *stage, Buffer *out, Error *error) {
    const Over *over = stage->state;
    return kept_save_all(&over->waiting, out, error) &&
           partitions_save(&over->series, stage, out, save_series, error);
}

static bool over_load(Stage *stage, Text *rest, Error *error) {
    Over *over = stage->state;
    return kept_load_all(stage, &over->waiting, rest, error) &&
           partitions_load(&over->series, stage, rest, series_size(over), load_series, error);
}

static void over_close(Stage *stage) {
    Over *over = stage->state;
    drop_series(stage, INT64_MAX);
    partitions_free(&over->series);
    kept_free_all(&over->waiting);
    tallier_close(&over->tallier);
    buffer_free(&over->moment);
}

const Method over_method = {sizeof(Over), over_open, over_take, over_give,
                            over_save,    over_load, over_close};
