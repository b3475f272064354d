// Aggregates over windows whose bounds do not depend on the rows. A row is tallied once, in the
// slice between two ends of windows, and a window that spans several slices merges them.
#include "ext/codec/time/calendar.h"
#include "pipeline/transforms/operation/grouping.h"

typedef struct {
    Grouping grouping;
    Panes slices;
    int64_t given; // every window whose last moment is at most this has been given
} Slices;

static bool slices_open(Stage *stage, Error *error) {
    ((Slices *)stage->state)->given = WATERMARK_NONE;
    return grouping_open(stage, error);
}

static int64_t align(const Window *window, int64_t time, int64_t length) {
    return time - floor_modulo(time - window->offset, length);
}

// The end of the last window that a slice is part of.
static int64_t last_end(const Window *window, const Pane *slice) {
    switch (window->kind) {
    case WINDOW_HOP:
        return slice->start + window->size;
    case WINDOW_CUMULATE:
        return align(window, slice->start, window->size) + window->size;
    default:
        return slice->end;
    }
}

// The bounds of a row's slice. `stage` is needed only for a window on the clock.
static Pane bounds_of(const Window *window, const Value *row, const Stage *stage) {
    if (window->kind == WINDOW_WHOLE)
        return (Pane){0, WATERMARK_END};
    if (window->kind == WINDOW_GIVEN)
        return (Pane){row[1].integer, row[0].integer};
    int64_t time = stage ? stage_row_time(stage, row[0]) : row[0].integer;
    int64_t start = align(window, time, window->step);
    return (Pane){start, start + window->step};
}

static Pane *find_slice(Panes *slices, const Pane *bounds, Error *error) {
    size_t index = panes_search(slices, bounds->start, bounds->end);
    Pane *slice = index < panes_count(slices) ? panes_at(slices, index) : NULL;
    return slice && slice->start == bounds->start && slice->end == bounds->end
               ? slice
               : panes_insert(slices, index, bounds->start, bounds->end, error);
}

// Every accumulator merges exactly, so results do not depend on where the batches were cut.
static bool slices_aggregate(Grouper *grouper, Arrivals *rows) {
    enum { LEAST_ROWS_IN_GROUP = 3 }; // with fewer, merging costs about as much as adding
    const Step *step = grouper->step;
    size_t groups = 0, most = rows->count * step->grouping_sets.count / LEAST_ROWS_IN_GROUP;
    Error ignored; // `take` will meet it again
    if (step->is_on_clock)
        return false;
    for (size_t i = 0; i < rows->count && groups <= most; i++) {
        const Value *row = rows->values + i * rows->width;
        Pane bounds = bounds_of(&step->window, row, NULL);
        Pane *slice = find_slice(&rows->partial, &bounds, &ignored);
        size_t before = slice ? slice->groups.count : 0;
        if (!slice || !pane_add(grouper, slice, row, &ignored))
            return false;
        groups += slice->groups.count - before;
    }
    return groups <= most;
}

static bool is_late(const Stage *stage, const Pane *bounds) {
    return last_end(&stage->part.step->window, bounds) - 1 <= stage->watermark;
}

// The stage's own slice with these bounds, which are not late.
static Pane *open_slice(Stage *stage, const Pane *bounds, Error *error) {
    stage_note_due(stage, bounds->start, last_end(&stage->part.step->window, bounds) - 1);
    return find_slice(&((Slices *)stage->state)->slices, bounds, error);
}

static bool take_partial(Stage *stage, const Panes *partial, Error *error) {
    for (size_t i = 0; i < panes_count(partial); i++) {
        Pane *slice = open_slice(stage, panes_at(partial, i), error);
        if (!slice || !pane_merge(grouper_of(stage), slice, panes_at(partial, i), error))
            return false;
    }
    return true;
}

static bool take_row(Stage *stage, const Value *row, Error *error) {
    Pane bounds = bounds_of(&stage->part.step->window, row, stage);
    if (is_late(stage, &bounds))
        return stage_drop_late(stage, row, error);
    Pane *slice = open_slice(stage, &bounds, error);
    return slice && pane_add(grouper_of(stage), slice, row, error);
}

// Late rows are reported one by one. If any slice is late, the first is.
static bool slices_take(Stage *stage, Arrivals rows, Error *error) {
    if (panes_count(&rows.partial) && !is_late(stage, panes_at(&rows.partial, 0)))
        return take_partial(stage, &rows.partial, error);
    for (size_t i = 0; i < rows.count; i++)
        if (!take_row(stage, rows.values + i * rows.width, error))
            return false;
    return true;
}

// The windows of a period all start together, so what one has merged serves the next.
static bool begin_cumulated(Stage *stage, int64_t end, Error *error) {
    const Window *window = &stage->part.step->window;
    Slices *slices = stage->state;
    while (panes_count(&slices->slices) > 1 && panes_at(&slices->slices, 1)->end <= end) {
        Pane later = panes_remove(&slices->slices, 1);
        bool ok = pane_merge(grouper_of(stage), panes_at(&slices->slices, 0), &later, error);
        pane_clear(grouper_of(stage), &later);
        if (!ok)
            return false;
    }
    const Pane *sum = panes_at(&slices->slices, 0);
    if (last_end(window, sum) == end) {
        slices->grouping.window = panes_remove(&slices->slices, 0);
        sum = &slices->grouping.window;
    }
    grouping_begin(stage, align(window, end - 1, window->size), end, sum);
    return true;
}

static bool begin_hop(Stage *stage, int64_t end, Error *error) {
    const Window *window = &stage->part.step->window;
    Slices *slices = stage->state;
    Pane *sum = &slices->grouping.window;
    if (last_end(window, panes_at(&slices->slices, 0)) == end)
        *sum = panes_remove(&slices->slices, 0);
    for (size_t i = 0; i < panes_count(&slices->slices) && panes_at(&slices->slices, i)->end <= end;
         i++)
        if (!pane_merge(grouper_of(stage), sum, panes_at(&slices->slices, i), error))
            return false;
    grouping_begin(stage, end - window->size, end, sum);
    return true;
}

// Begins the first window that has rows and has not been given, if it has ended.
static bool begin_next(Stage *stage, Error *error) {
    const Window *window = &stage->part.step->window;
    Slices *slices = stage->state;
    bool overlaps = window->kind == WINDOW_HOP || window->kind == WINDOW_CUMULATE;
    int64_t end = panes_at(&slices->slices, 0)->end;
    if (overlaps && end - 1 <= slices->given)
        end = align(window, slices->given + 1, window->step) + window->step;
    if (end - 1 > stage->watermark)
        return true;
    slices->given = end - 1;
    if (overlaps)
        return (window->kind == WINDOW_HOP ? begin_hop : begin_cumulated)(stage, end, error);
    Pane *own = &slices->grouping.window;
    *own = panes_remove(&slices->slices, 0);
    grouping_begin(stage, own->start, own->end, own);
    return true;
}

static bool slices_give(Stage *stage, Error *error) {
    Slices *slices = stage->state;
    if (stage->part.step->window.kind == WINDOW_WHOLE && stage->watermark == WATERMARK_END &&
        slices->given < WATERMARK_END - 1) {
        Pane *whole = find_slice(&slices->slices, &(Pane){0, WATERMARK_END}, error);
        if (!whole || !pane_add_totals(grouper_of(stage), whole, error))
            return false;
    }
    do {
        if (!grouping_give(stage, error))
            return false;
        if (stage_is_full(stage))
            return true;
        if (panes_count(&slices->slices) && !begin_next(stage, error))
            return false;
    } while (slices->grouping.next);
    slices->given = stage->watermark;
    return true;
}

static bool slices_save(Stage *stage, Buffer *out, Error *error __attribute__((unused))) {
    panes_save(grouper_of(stage), &((const Slices *)stage->state)->slices, out);
    return true;
}

static bool slices_load(Stage *stage, Text *rest, Error *error) {
    Slices *slices = stage->state;
    slices->given = stage->watermark;
    return panes_load(grouper_of(stage), &slices->slices, rest, error);
}

static void slices_close(Stage *stage) {
    panes_free(grouper_of(stage), &((Slices *)stage->state)->slices);
    grouping_close(stage);
}

const Method slice_method = {sizeof(Slices), slices_open, slices_take,  slices_give,
                             slices_save,    slices_load, slices_close, slices_aggregate};
