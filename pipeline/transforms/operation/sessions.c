// Aggregates over sessions. A row opens a window of one gap, and windows that touch are merged.
#include "pipeline/transforms/operation/grouping.h"
#include "pipeline/transforms/operation/partition.h"

typedef struct {
    Partition partition; // due at the last moment of its first session
    Panes sessions;
} Visitor;

typedef struct {
    Grouping grouping;
    Partitions visitors;
} Sessions;

// A visitor with no session is due at once, to be dropped.
static void schedule(Sessions *all, Visitor *visitor) {
    int64_t due =
        panes_count(&visitor->sessions) ? panes_at(&visitor->sessions, 0)->end - 1 : WATERMARK_NONE;
    heap_postpone(&all->visitors.by_due, &visitor->partition.item, due);
}

// Sessions are more than a gap apart, so a row bridges at most two.
static bool add_row(Stage *stage, Panes *sessions, int64_t time, const Value *row, Error *error) {
    int64_t end = time + stage->part.step->window.size;
    size_t index = panes_search(sessions, INT64_MIN, time);
    stage_note_due(stage, time, end);
    if (index == panes_count(sessions) || panes_at(sessions, index)->start > end) {
        if (end - 1 <= stage->watermark)
            return stage_drop_late(stage, row, error);
        if (!panes_insert(sessions, index, time, end, error))
            return false;
    }
    if (index + 1 < panes_count(sessions) && panes_at(sessions, index + 1)->start <= end) {
        Pane later = panes_remove(sessions, index + 1);
        bool ok = pane_merge(grouper_of(stage), panes_at(sessions, index), &later, error);
        end = later.end;
        pane_clear(grouper_of(stage), &later);
        if (!ok)
            return false;
    }
    Pane *session = panes_at(sessions, index);
    session->start = time < session->start ? time : session->start;
    session->end = end > session->end ? end : session->end;
    return pane_add(grouper_of(stage), session, row, error);
}

static bool sessions_take(Stage *stage, Arrivals rows, Error *error) {
    Sessions *all = stage->state;
    for (const Value *row = rows.values; rows.count--; row += rows.width) {
        Visitor *visitor = partitions_of_row(&all->visitors, stage, row, sizeof *visitor, error);
        if (!visitor ||
            !add_row(stage, &visitor->sessions, stage_row_time(stage, row[0]), row, error))
            return false;
        schedule(all, visitor);
    }
    return true;
}

static void drop_first(Stage *stage, Visitor *visitor) {
    panes_free(grouper_of(stage), &visitor->sessions);
    partitions_drop_first(&((Sessions *)stage->state)->visitors);
}

static bool sessions_give(Stage *stage, Error *error) {
    Sessions *all = stage->state;
    while (grouping_give(stage, error)) {
        Visitor *visitor = heap_peek(&all->visitors.by_due, stage->watermark);
        if (stage_is_full(stage) || !visitor)
            return true;
        if (!panes_count(&visitor->sessions)) {
            drop_first(stage, visitor);
            continue;
        }
        Pane *session = &all->grouping.window;
        *session = panes_remove(&visitor->sessions, 0);
        grouping_begin(stage, session->start, session->end, session);
        schedule(all, visitor);
    }
    return false;
}

static void save_visitor(Stage *stage, const void *visitor, Buffer *out) {
    panes_save(grouper_of(stage), &((const Visitor *)visitor)->sessions, out);
}

static bool load_visitor(Stage *stage, void *visitor, Text *rest, Error *error) {
    return panes_load(grouper_of(stage), &((Visitor *)visitor)->sessions, rest, error);
}

static bool sessions_save(Stage *stage, Buffer *out, Error *error) {
    return partitions_save(&((const Sessions *)stage->state)->visitors, stage, out, save_visitor,
                           error);
}

static bool sessions_load(Stage *stage, Text *rest, Error *error) {
    return partitions_load(&((Sessions *)stage->state)->visitors, stage, rest, sizeof(Visitor),
                           load_visitor, error);
}

static void sessions_close(Stage *stage) {
    Sessions *all = stage->state;
    for (Visitor *visitor; (visitor = heap_peek(&all->visitors.by_due, INT64_MAX));)
        drop_first(stage, visitor);
    partitions_free(&all->visitors);
    grouping_close(stage);
}

const Method session_method = {sizeof(Sessions), grouping_open, sessions_take, sessions_give,
                               sessions_save,    sessions_load, sessions_close};
