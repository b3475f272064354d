// Drives a stage's method: runs its feeds, moves its watermark, and saves its state.
#include "pipeline/transforms/operation/stage.h"

#include "ext/types/order.h"

#include <inttypes.h>
#include <stdlib.h>

// Accumulators are saved as they lie in memory, so this changes when one of them does.
enum { STATE_FORMAT = 1 };

enum { MAX_STATE_SIZE = 900 << 20 }; // SQLite stores no value above a billion bytes
enum { LATE_REPORT_INTERVAL_MS = 60 * 1000 };

// One worker's side of a feed.
typedef struct {
    const Feed *feed;
    Cursor cursor;
    RowBuffer rows;  // that it gave for this batch
    RowBuffer shown; // see stage_table
    BatchTable table;
    bool has_table;
} Intake;

// One thing for `commit` to do: take some rows that an input brought, or else move its watermark.
typedef struct {
    size_t input;
    int64_t watermark;
    const Intake *intake;
    size_t first, end;
} Move;

typedef struct {
    Outlet outlet;
    Intake *intakes;
    Cursor cursors[3]; // of the step's result, matches and padded
    Buffer moves;
    size_t next_move;
    RowBuffer out;
} Local;

// ---- Before rows move

static bool stage_plan(Node *node, Error *error) {
    static const Method *const methods[] = {[STEP_GROUP] = &slice_method,
                                            [STEP_HOLD] = &hold_method,
                                            [STEP_JOIN] = &join_method,
                                            [STEP_OVER] = &over_method};
    Stage *stage = node->self;
    const Step *step = stage->part.step;
    stage->method = step->window.kind == WINDOW_SESSION ? &session_method : methods[step->kind];
    node->schema = step->schema;
    if (node->is_partitioned)
        node_warn(node, "if several runners share the topic, each one's windows and joins see "
                        "only the events of its own partitions");
    if (!step->needs_end || !node->is_endless)
        return true;
    error_format_at(error, step->offset,
                    "%s gives its rows when the input ends, and this one never does",
                    step->needs_end);
    error_format_hint(error,
                      "do it within windows, as in FROM TABLE(TUMBLE(…)), or read files that end");
    return config_locate(stage->part.origin, error);
}

static bool load(Stage *stage, const Node *node, Error *error) {
    error_format(error, "the saved state is damaged, or from another version");
    Text rest = node->saved;
    int64_t format = 0;
    bool ok = record_take_integer(&rest, &format) && format == STATE_FORMAT &&
              record_take_integer(&rest, &stage->watermark) &&
              record_take_integer(&rest, &stage->late);
    for (size_t i = 0; ok && i < node->inputs.count; i++)
        ok = record_take_integer(&rest, &stage->marks[i]);
    return ok && stage->method->load(stage, &rest, error) && !rest.size;
}

static bool stage_save(Node *node, Buffer *out, Error *error) {
    Stage *stage = node->self;
    if (!node->pipeline->keeps_state)
        return true;
    record_append_integer(out, STATE_FORMAT);
    record_append_integer(out, stage->watermark);
    record_append_integer(out, stage->late);
    for (size_t i = 0; i < node->inputs.count; i++)
        record_append_integer(out, stage->marks[i]);
    if (!stage->method->save(stage, out, error))
        return false;
    if (out->size <= MAX_STATE_SIZE)
        return true;
    error_format(error, "it remembers more than the limit of %d MiB", MAX_STATE_SIZE >> 20);
    return error_hint(error, "filter earlier, select fewer columns, or use shorter windows");
}

// Clocks differ from run to run, and so does the way in which endless sources interleave.
static bool depends_on_timing(const Node *node, const Step *step) {
    size_t sources = 0;
    for (size_t i = 0; i < node->pipeline->nodes.count; i++)
        sources += node->pipeline->nodes.items[i]->type->role == ROLE_SOURCE;
    return step->is_on_clock || (node->pipeline->is_endless &&
                                 (sources > 1 || step->is_timeless || step->kind == STEP_OVER));
}

static bool stage_open(Node *node, Error *error) {
    Stage *stage = node->self;
    const Step *step = stage->part.step;
    stage->marks = arena_array(node->arena, int64_t, node->inputs.count + 1);
    stage->expires = arena_array(node->arena, bool, step->feeds.count + 1);
    size_t width = step->schema.count;
    for (size_t i = 0; stage->expires && i < step->feeds.count; i++) {
        const Feed *feed = &step->feeds.items[i];
        width = feed->statement.schema.count > width ? feed->statement.schema.count : width;
        for (size_t j = 0; j < feed->reads.count; j++)
            stage->expires[i] |=
                stage->part.operation->parts[feed->reads.items[j]->index]->is_endless;
    }
    stage->values = arena_array(node->arena, Value, width + 1);
    void *state = arena_allocate(node->arena, 1, stage->method->size);
    if (!stage->marks || !stage->expires || !stage->values || !state)
        return error_set_memory(error);
    stage->state = state;
    stage->watermark = WATERMARK_NONE;
    for (size_t i = 0; i < node->inputs.count; i++)
        stage->marks[i] = WATERMARK_NONE;
    stage->reported_at = INT64_MIN / 2;
    node->is_unrepeatable |= depends_on_timing(node, step);
    return (!stage->method->open || stage->method->open(stage, error)) &&
           (!node->saved.size || load(stage, node, error));
}

// ---- Work: running the feeds

static bool prepare_local(Task *task, Error *error) {
    const Step *step = ((const Stage *)task->self)->part.step;
    Local *local = task->local;
    if (local->intakes)
        return true;
    local->outlet.watermark = WATERMARK_NONE;
    if (!(local->intakes = calloc(step->feeds.count + 1, sizeof *local->intakes)))
        return error_set_memory(error);
    for (size_t i = 0; i < step->feeds.count; i++) {
        local->intakes[i].feed = &step->feeds.items[i];
        local->intakes[i].cursor.kept = &local->intakes[i].rows;
    }
    return true;
}

static void add_move(Local *local, Move move) {
    buffer_append(&local->moves, (Text){(const char *)&move, sizeof move});
}

static bool check_time(void *context, const Value *row, Error *error) {
    size_t column = ((const Intake *)context)->feed->time_column;
    if (column == STREAM_NO_COLUMN ||
        (!value_is_null(row[column]) && row[column].integer >= -MAX_EVENT_TIME &&
         row[column].integer <= MAX_EVENT_TIME))
        return true;
    error_format(error, "the event time is %s",
                 value_is_null(row[column]) ? "NULL" : "out of range");
    return error_hint(error, "drop such rows in a view, with WHERE eventtimestamp IS NOT NULL");
}

// A stretch that fails is halved until the rows at fault are found, if they may be set aside.
static bool run_feed(Task *task, Intake *intake, Stretch stretch, Error *error) {
    size_t count = intake->rows.rows.count;
    if (feed_run(task, intake->feed, &intake->cursor, stretch, check_time, intake, error))
        return true;
    if (!task->node->dead_letter || error->kind != ERROR_INVALID)
        return false;
    row_buffer_truncate(&intake->rows, count);
    size_t middle = stretch.first + (stretch.end - stretch.first) / 2;
    if (middle == stretch.first)
        return node_reject_row(task, stretch.input, stretch.first, error, error);
    return run_feed(task, intake, (Stretch){stretch.input, stretch.first, middle}, error) &&
           run_feed(task, intake, (Stretch){stretch.input, middle, stretch.end}, error);
}

static bool run_feeds(Task *task, Stretch stretch, Error *error) {
    Local *local = task->local;
    for (Intake *intake = local->intakes; intake->feed; intake++) {
        size_t first = intake->rows.rows.count;
        if (feed_reads(task, intake->feed, stretch.input) &&
            !run_feed(task, intake, stretch, error))
            return false;
        if (intake->rows.rows.count > first)
            add_move(local, (Move){stretch.input, 0, intake, first, intake->rows.rows.count});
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
        add_move(task->local, (Move){input, cut.watermark});
        first = cut.row;
    }
    return true;
}

static bool stage_work(Task *task, Error *error) {
    Local *local = task->local;
    if (!prepare_local(task, error))
        return false;
    for (Intake *intake = local->intakes; intake->feed; intake++)
        row_buffer_reset(&intake->rows, intake->feed->statement.schema.count);
    for (size_t i = 0; i < task->node->inputs.count; i++)
        if (task->inputs[i] && !run_input(task, i, error))
            return false;
    return buffer_check(&local->moves, error);
}

// ---- Commit: making the moves

// The watermark of an input that brings no rows now.
static int64_t idle_watermark(Task *task, size_t input) {
    const Node *node = task->node->inputs.items[input];
    const Outlet *outlet = part_outlet(task, input);
    // Rows that a stage has given, and that we do not see, are still to come.
    if (node->type != &input_part)
        return outlet->has_watermark && !outlet->gave_rows ? outlet->watermark : WATERMARK_NONE;
    // In a run that can be replayed, ticks are the one thing that comes at no fixed place.
    bool may_end = task->batch->source || node->pipeline->is_endless;
    bool has_all_ended = task->batch->is_complete && !task->batch->is_cut_short;
    return has_all_ended || (may_end && node_has_ended(node, task->batch)) ? WATERMARK_END
                                                                           : WATERMARK_NONE;
}

// The least watermark among the node's inputs of one type, or of any.
static int64_t find_watermark(const Stage *stage, const NodeType *type) {
    const Nodes *inputs = &stage->task->node->inputs;
    int64_t least = WATERMARK_END;
    for (size_t i = 0; i < inputs->count; i++)
        if ((!type || inputs->items[i]->type == type) && stage->marks[i] < least)
            least = stage->marks[i];
    if (stage->part.step->is_on_clock && least != WATERMARK_END)
        least = stage->now - 1;
    return least > stage->watermark ? least : stage->watermark;
}

// A row just past the watermark still extends a session that ends there. An input cuts its batches
// before such rows, but a stage reports only between batches, so sessions stay behind it by 1 ms.
static int64_t trusted_watermark(const Stage *stage, Move move) {
    bool stays_behind = stage->part.step->window.kind == WINDOW_SESSION &&
                        stage->task->node->inputs.count &&
                        stage->task->node->inputs.items[move.input]->type != &input_part &&
                        move.watermark != WATERMARK_NONE && move.watermark != WATERMARK_END;
    return move.watermark - stays_behind;
}

static bool make_move(Stage *stage, Local *local, Move move, Error *error) {
    if (!move.intake) {
        int64_t mark = trusted_watermark(stage, move);
        if (stage->marks[move.input] < mark)
            stage->marks[move.input] = mark;
        stage->watermark = find_watermark(stage, NULL);
        return true;
    }
    const RowBuffer *rows = &move.intake->rows;
    bool is_direct = stage->task->node->inputs.items[move.input]->type == &input_part;
    Arrivals arrivals = {(size_t)(move.intake - local->intakes), row_buffer_row(rows, move.first),
                         rows->width, move.end - move.first,
                         is_direct ? find_watermark(stage, &input_part) : stage->watermark};
    return stage->method->take(stage, arrivals, error);
}

static bool begin_turn(Task *task, Error *error) {
    Stage *stage = task->self;
    Local *local = task->local;
    if (!prepare_local(task, error))
        return false;
    stage->task = task;
    stage->out = &local->out;
    stage->now = task->session->now / 1000000;
    for (size_t i = 0; i < task->node->inputs.count; i++)
        if (!task->inputs[i])
            add_move(local, (Move){i, idle_watermark(task, i)});
    if (!task->node->inputs.count)
        add_move(local, (Move){0});
    return buffer_check(&local->moves, error);
}

static void report_late_rows(Task *task) {
    Stage *stage = task->self;
    if (stage->late == stage->late_reported ||
        (!task->batch->is_last && (!task->batch->is_checkpoint ||
                                   node_clock() - stage->reported_at < LATE_REPORT_INTERVAL_MS)))
        return;
    node_warn(task->node, "%" PRId64 " late %s%s %s; a longer watermarkDelay waits for more",
              stage->late, stage->late == 1 ? "row" : "rows",
              task->batch->is_complete ? "" : " so far",
              stage->part.step->kind == STEP_JOIN ? "may have missed a match" : "dropped");
    stage->late_reported = stage->late;
    stage->reported_at = node_clock();
}

static int64_t outgoing_watermark(const Stage *stage) {
    if (stage->watermark == WATERMARK_END)
        return WATERMARK_END;
    return stage->watermark == WATERMARK_NONE || stage->part.step->is_timeless ||
                   stage->part.step->needs_end
               ? WATERMARK_NONE
               : stage->watermark - stage->lag;
}

static bool stage_commit(Task *task, Error *error) {
    Stage *stage = task->self;
    Local *local = task->local;
    if (task->piece == 0 && !begin_turn(task, error))
        return false;
    row_buffer_reset(&local->out, task->node->schema.count);
    task->output = &local->out.rows;
    const Move *moves = (const void *)local->moves.data;
    for (;;) {
        if (!stage->method->give(stage, error))
            return false;
        task->has_more = stage_is_full(stage);
        if (task->has_more || local->next_move == local->moves.size / sizeof *moves)
            break;
        if (!make_move(stage, local, moves[local->next_move++], error))
            return false;
    }
    local->outlet.gave_rows = local->out.rows.count;
    if (task->has_more)
        return true;
    local->outlet.watermark = outgoing_watermark(stage);
    local->outlet.has_watermark = true;
    local->next_move = local->moves.size = 0;
    report_late_rows(task);
    return true;
}

// ---- For the methods

bool stage_append_key(Stage *stage, size_t feed, const Value *row, Span columns, Error *error) {
    const Field *fields = stage->part.step->feeds.items[feed].statement.schema.fields;
    for (size_t i = columns.first; i < columns.first + columns.count; i++) {
        // Other values are equal only if their bytes are.
        if (fields[i].type->kind != TYPE_DOUBLE && !type_is_json(fields[i].type)) {
            record_append(&stage->key, &row[i], 1);
            continue;
        }
        arena_reset(&stage->scratch);
        if (!order_append_key(&stage->key, fields[i].type, row[i], &stage->scratch, error))
            return false;
    }
    return buffer_check(&stage->key, error);
}

bool stage_key(Stage *stage, size_t feed, const Value *row, Span columns, Error *error) {
    buffer_clear(&stage->key);
    return stage_append_key(stage, feed, row, columns, error);
}

RowBuffer *stage_table(Stage *stage, size_t feed) {
    return &((Local *)stage->task->local)->intakes[feed].shown;
}

bool stage_show(Stage *stage, Error *error) {
    for (Intake *intake = ((Local *)stage->task->local)->intakes; intake->feed; intake++) {
        intake->table.schema = intake->feed->shown;
        if (!intake->has_table &&
            !batch_table_create(stage->task->db, intake->feed->table.data, &intake->table, error))
            return false;
        intake->has_table = true;
        batch_table_show(&intake->table, &intake->shown.rows);
    }
    return true;
}

bool stage_next(Stage *stage, const Statement *statement, const Value **row, Error *error) {
    const Step *step = stage->part.step;
    size_t index = statement == &step->result ? 0 : statement == &step->matches ? 1 : 2;
    Cursor *cursor = &((Local *)stage->task->local)->cursors[index];
    return cursor_open(cursor, statement, stage->task, error) && cursor_next(cursor, row, error);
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

static void stage_release(Task *task) {
    Local *local = task->local;
    for (Intake *intake = local->intakes; intake && intake->feed; intake++) {
        cursor_free(&intake->cursor);
        row_buffer_free(&intake->rows);
        row_buffer_free(&intake->shown);
    }
    for (size_t i = 0; i < COUNT_OF(local->cursors); i++)
        cursor_free(&local->cursors[i]);
    free(local->intakes);
    buffer_free(&local->moves);
    row_buffer_free(&local->out);
}

static void stage_close(Node *node) {
    Stage *stage = node->self;
    if (stage->state)
        stage->method->close(stage);
    buffer_free(&stage->key);
    arena_free(&stage->scratch);
}

#define STAGE(type)                                                                                \
    {                                                                                              \
        .role = ROLE_TRANSFORM, .name = (type), .size = sizeof(Stage),                             \
        .local_size = sizeof(Local), .names_inputs = true, .wants_ticks = true,                    \
        .plan = stage_plan, .open = stage_open, .work = stage_work, .commit = stage_commit,        \
        .save = stage_save, .release = stage_release, .close = stage_close,                        \
        .explain = part_explain,                                                                   \
    }

const NodeType window_part = STAGE("aggregate"), hold_part = STAGE("hold"),
               join_part = STAGE("join"), over_part = STAGE("over");
