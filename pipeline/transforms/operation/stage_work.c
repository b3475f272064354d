// Runs a stage's statements on a worker's connection: its feeds, and those of its method.
#include "pipeline/transforms/operation/stage_task.h"

#include <stdlib.h>

bool stage_prepare(Task *task, Error *error) {
    const Stage *stage = task->self;
    const Step *step = stage->part.step;
    Local *local = task->local;
    if (local->intakes)
        return true;
    local->outlet.watermark = WATERMARK_NONE;
    if (!(local->intakes = calloc(step->feeds.count + 1, sizeof *local->intakes)))
        return error_set_memory(error);
    for (size_t i = 0; i < step->feeds.count; i++) {
        local->intakes[i].feed = &step->feeds.items[i];
        local->intakes[i].notes_source_rows = task->node->dead_letter;
        local->intakes[i].cursor.kept = &local->intakes[i].rows;
    }
    return !stage->method->aggregate || grouper_open(&local->grouper, step, error);
}

static bool check_time(void *context, const Value *row, Error *error) {
    Intake *intake = context;
    if (intake->notes_source_rows)
        buffer_append(&intake->source_rows,
                      (Text){(const char *)&intake->cursor.scan->current, sizeof(size_t)});
    size_t column = intake->feed->time_column;
    if (column == STREAM_NO_COLUMN ||
        (!value_is_null(row[column]) && row[column].integer >= -MAX_EVENT_TIME &&
         row[column].integer <= MAX_EVENT_TIME))
        return true;
    error_format(error, "the event time is %s",
                 value_is_null(row[column]) ? "NULL" : "out of range");
    return error_hint(error, "drop such rows in a view, with WHERE eventtimestamp IS NOT NULL");
}

bool stage_set_aside(Task *task, size_t input, size_t row, Error *error) {
    Buffer *marks = &((Local *)task->local)->set_aside;
    size_t place = row * task->node->inputs.count + input;
    while (marks->size <= place && !marks->failed)
        buffer_append_byte(marks, false);
    if (!buffer_check(marks, error))
        return false;
    bool is_new = !marks->data[place];
    marks->data[place] = true;
    return !is_new || transform_reject(task, input, row, error, error);
}

// A stretch that fails is halved until the rows at fault are found, if they may be set aside.
static bool run_feed(Task *task, Intake *intake, Stretch stretch, Error *error) {
    size_t count = intake->rows.rows.count;
    if (feed_run(task, intake->feed, &intake->cursor, stretch, check_time, intake, error))
        return buffer_check(&intake->source_rows, error);
    if (!task->node->dead_letter || error->kind != ERROR_INVALID)
        return false;
    row_buffer_truncate(&intake->rows, count);
    intake->source_rows.size = count * sizeof(size_t);
    size_t middle = stretch.first + (stretch.end - stretch.first) / 2;
    if (middle == stretch.first)
        return stage_set_aside(task, stretch.input, stretch.first, error);
    return run_feed(task, intake, (Stretch){stretch.input, stretch.first, middle}, error) &&
           run_feed(task, intake, (Stretch){stretch.input, middle, stretch.end}, error);
}

// The move that takes the rows which a feed has given, from `first` on.
static Move move_of_rows(Task *task, size_t input, const Intake *intake, size_t first) {
    const Method *method = ((const Stage *)task->self)->method;
    Local *local = task->local;
    Move move = {input, 0, intake, first, intake->rows.rows.count};
    if (!method->aggregate || !buffer_reserve(&local->partials, sizeof(Panes)))
        return move;
    Arrivals rows = {.values = row_buffer_row(&intake->rows, first),
                     .width = intake->rows.width,
                     .count = move.end - first};
    if (method->aggregate(&local->grouper, &rows)) {
        move.partial = rows.partial;
        buffer_append(&local->partials, (Text){(const char *)&rows.partial, sizeof(Panes)});
    } else {
        panes_free(&local->grouper, &rows.partial);
    }
    return move;
}

static void clear_partials(Local *local) {
    Panes *partials = (void *)local->partials.data;
    for (size_t i = 0; i < local->partials.size / sizeof *partials; i++)
        panes_free(&local->grouper, &partials[i]);
    buffer_clear(&local->partials);
}

static bool run_feeds(Task *task, Stretch stretch, Error *error) {
    Local *local = task->local;
    for (Intake *intake = local->intakes; intake->feed; intake++) {
        size_t first = intake->rows.rows.count;
        if (feed_reads(task, intake->feed, stretch.input) &&
            !run_feed(task, intake, stretch, error))
            return false;
        if (intake->rows.rows.count > first)
            stage_add_move(local, move_of_rows(task, stretch.input, intake, first));
    }
    return true;
}

static bool run_input(Task *task, size_t input, Error *error) {
    const Outlet *outlet = part_outlet(task, input);
    const Cut *cuts = (const void *)outlet->cuts.data;
    size_t count = outlet->cuts.size / sizeof *cuts;
    for (size_t i = 0, first = 0; i <= count; i++) {
        Cut cut = i < count ? cuts[i] : (Cut){task->inputs[input]->count, outlet->watermark};
        if (!run_feeds(task, (Stretch){input, first, cut.row}, error))
            return false;
        stage_add_move(task->local, (Move){input, cut.watermark});
        first = cut.row;
    }
    return true;
}

bool stage_work(Task *task, Error *error) {
    Local *local = task->local;
    if (!stage_prepare(task, error))
        return false;
    for (Intake *intake = local->intakes; intake->feed; intake++) {
        row_buffer_reset(&intake->rows, intake->feed->statement.schema.count);
        buffer_clear(&intake->source_rows);
    }
    buffer_clear(&local->set_aside);
    clear_partials(local);
    for (size_t i = 0; i < task->node->inputs.count; i++)
        if (task->inputs[i] && !run_input(task, i, error))
            return false;
    return buffer_check(&local->moves, error);
}

// ---- For the methods

RowBuffer *stage_table(Stage *stage, size_t feed) {
    return &((Local *)stage->task->local)->intakes[feed].shown;
}

bool stage_show(Stage *stage, Error *error) {
    for (Intake *intake = ((Local *)stage->task->local)->intakes; intake->feed; intake++) {
        intake->table.schema = intake->feed->shown;
        if (!intake->has_table &&
            !scan_create_table(stage->task->db, intake->feed->table.data, &intake->table, error))
            return false;
        intake->has_table = true;
        scan_show(&intake->table, &intake->shown.rows);
    }
    return true;
}

bool stage_next(Stage *stage, const Statement *statement, const Value **row, Error *error) {
    const Step *step = stage->part.step;
    size_t index = statement == &step->result ? 0 : statement == &step->matches ? 1 : 2;
    Cursor *cursor = &((Local *)stage->task->local)->cursors[index];
    return cursor_open(cursor, statement, stage->task->session, error) &&
           cursor_next(cursor, row, error);
}

bool stage_drain(Stage *stage, const Statement **running, Error *error) {
    while (*running && !stage_is_full(stage)) {
        const Value *row;
        if (!stage_next(stage, *running, &row, error) ||
            (row && !row_buffer_add(stage->out, row, error)))
            return false;
        *running = row ? *running : NULL;
    }
    return true;
}

// ---- The end

void stage_release(Task *task) {
    Local *local = task->local;
    for (Intake *intake = local->intakes; intake && intake->feed; intake++) {
        cursor_free(&intake->cursor);
        row_buffer_free(&intake->rows);
        row_buffer_free(&intake->shown);
        buffer_free(&intake->source_rows);
    }
    for (size_t i = 0; i < COUNT_OF(local->cursors); i++)
        cursor_free(&local->cursors[i]);
    free(local->intakes);
    clear_partials(local);
    buffer_free(&local->partials);
    grouper_close(&local->grouper);
    buffer_free(&local->moves);
    buffer_free(&local->set_aside);
    row_buffer_free(&local->out);
}
