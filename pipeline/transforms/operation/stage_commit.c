// A stage's turn: hands its method the rows, moves its watermark, and has it give what is due.
//
// Whatever depends on the clock is decided at a checkpoint, and acted on in the batch that follows
// it. A resumed run thus acts alike, and sinks get each window once.
#include "pipeline/transforms/operation/stage_task.h"

#include <inttypes.h>

enum { LATE_REPORT_INTERVAL_MS = 60 * 1000 };

static bool is_direct(const Stage *stage, size_t input) {
    return !part_is_stage(stage->task->node->inputs.items[input]);
}

// ---- The watermark

// The watermark of an input, apart from what its rows say.
static int64_t rowless_watermark(Task *task, size_t input) {
    const Node *node = task->node->inputs.items[input];
    const Outlet *outlet = part_outlet(task, input);
    // Rows that a stage has given, and that we do not see, are still to come.
    if (part_is_stage(node))
        return outlet->has_watermark && !outlet->gave_rows ? outlet->watermark : WATERMARK_NONE;
    // In a run that can be replayed, ticks are the one thing that comes at no fixed place.
    bool may_end = task->batch->source || node->pipeline->is_endless;
    bool has_all_ended = task->batch->is_complete && !task->batch->is_cut_short;
    return has_all_ended || (may_end && transform_input_has_ended(node, task->batch))
               ? WATERMARK_END
               : WATERMARK_NONE;
}

// Whether no input will bring rows for now, although some may again.
static bool is_quiet(const Stage *stage) {
    bool has_idle = false;
    for (size_t i = 0; i < stage->task->node->inputs.count; i++) {
        const StageInput *input = &stage->inputs[i];
        if (input->mark != WATERMARK_END && !input->is_idle)
            return false;
        has_idle |= input->mark != WATERMARK_END;
    }
    return has_idle;
}

// The least watermark among the inputs that are not idle, or just among the operation's own. If all
// are idle, the one that has come furthest counts.
static int64_t find_watermark(const Stage *stage, bool only_direct) {
    int64_t least = WATERMARK_END, furthest_idle = WATERMARK_NONE;
    bool has_idle = false;
    for (size_t i = 0; i < stage->task->node->inputs.count; i++) {
        const StageInput *input = &stage->inputs[i];
        if ((only_direct && !is_direct(stage, i)) || input->mark == WATERMARK_END)
            continue;
        has_idle |= input->is_idle;
        if (!input->is_idle && input->mark < least)
            least = input->mark;
        if (input->is_idle && input->mark > furthest_idle)
            furthest_idle = input->mark;
    }
    if (least == WATERMARK_END && has_idle)
        least = furthest_idle;
    if (stage->part.step->is_on_clock && least != WATERMARK_END)
        least = stage->now - 1;
    return least > stage->watermark ? least : stage->watermark;
}

// A row just past the watermark still extends a session that ends there. An input cuts its batches
// before such rows, but a stage reports only between batches, so sessions stay behind it by 1 ms.
static void move_input(Stage *stage, size_t index, int64_t mark) {
    StageInput *input = &stage->inputs[index];
    if (is_direct(stage, index) && mark != WATERMARK_END)
        mark = watermark_move(&input->tracks, mark);
    else if (stage->part.step->window.kind == WINDOW_SESSION && mark != WATERMARK_NONE &&
             mark != WATERMARK_END)
        mark--;
    if (input->mark < mark)
        input->mark = mark;
}

// ---- Quiet inputs

// A quiet stream's last windows are given, but none before the clock has passed its end: rows for
// it may well be still to come.
static int64_t quiet_watermark(const Stage *stage) {
    const Step *step = stage->part.step;
    if (!is_quiet(stage) || step->is_timeless || step->needs_end)
        return WATERMARK_NONE;
    return stage->last_due < stage->clock_mark ? stage->last_due : stage->clock_mark;
}

// Ticks ask for the checkpoint at which something can be decided.
static void watch_for_quiet(Stage *stage) {
    const Task *task = stage->task;
    const Operation *operation = stage->part.operation;
    bool decides = task->batch->is_checkpoint, is_due = false;
    if (operation->idle_timeout == 0 || task->node->pipeline->pass != PASS_LIVE)
        return;
    for (size_t i = 0; i < task->node->inputs.count; i++)
        if (is_direct(stage, i))
            is_due |=
                watermark_find_quiet(&stage->inputs[i].tracks, operation->idle_timeout, decides);
    if (decides)
        stage->clock_mark = stage->now - operation->delay;
    else if (is_due)
        node_request_checkpoint(task->node);
}

// ---- The turn

static bool take_rows(Stage *stage, const Local *local, Move move, Error *error) {
    const RowBuffer *rows = &move.intake->rows;
    Arrivals arrivals = {(size_t)(move.intake - local->intakes),
                         row_buffer_row(rows, move.first),
                         rows->width,
                         move.end - move.first,
                         is_direct(stage, move.input) ? find_watermark(stage, true)
                                                      : stage->watermark,
                         move.partial};
    stage->taking = &move;
    bool ok = stage->method->take(stage, arrivals, error);
    stage->taking = NULL;
    return ok;
}

bool stage_drop_late(Stage *stage, const Value *row, Error *error) {
    const Move *move = stage->taking;
    stage->late++;
    if (!stage->task->node->dead_letter)
        return true;
    const RowBuffer *rows = &move->intake->rows;
    size_t index = (size_t)(row - row_buffer_row(rows, 0)) / rows->width;
    size_t source_row = ((const size_t *)(const void *)move->intake->source_rows.data)[index];
    error_format(error, "the event came too late");
    return stage_set_aside(stage->task, move->input, source_row, error);
}

static bool make_move(Stage *stage, const Local *local, Move move, Error *error) {
    if (move.intake)
        return take_rows(stage, local, move, error);
    if (move.input != NO_INPUT)
        move_input(stage, move.input, move.watermark);
    stage->watermark = find_watermark(stage, false);
    if (move.input == NO_INPUT && stage->task->batch->follows_checkpoint &&
        stage->watermark < quiet_watermark(stage))
        stage->watermark = quiet_watermark(stage);
    // A backfill has no timers, so it would keep the windows that the live run gave when quiet.
    if (move.input == NO_INPUT && stage->task->batch->has_caught_up &&
        stage->watermark < stage->live_watermark)
        stage->watermark = stage->live_watermark;
    return true;
}

static void begin_input(Stage *stage, size_t index) {
    Task *task = stage->task;
    StageInput *input = &stage->inputs[index];
    const Outlet *outlet = part_outlet(task, index);
    bool has_rows = task->inputs[index];
    if (is_direct(stage, index)) {
        int64_t last =
            watermark_begin(&input->tracks, task->batch, has_rows ? outlet : NULL, stage->now);
        input->is_idle = watermark_is_idle(&input->tracks);
        move_input(stage, index, WATERMARK_NONE);
        stage_add_move(task->local, (Move){index, last});
    } else {
        input->is_idle = !task->batch->has_more && outlet->has_watermark && outlet->is_idle;
    }
    if (!has_rows || is_direct(stage, index))
        stage_add_move(task->local, (Move){index, rowless_watermark(task, index)});
}

// Turns come several times a second, so after a longer gap the input has a backlog to catch up on.
static void move_clocks(Stage *stage, int64_t now) {
    enum { LONGEST_GAP_MS = 2000 };
    int64_t gap = now - stage->now;
    stage->ttl_clock += gap < 0 ? 0 : gap < LONGEST_GAP_MS ? gap : LONGEST_GAP_MS;
    stage->now = now;
}

static bool begin_turn(Task *task, Error *error) {
    Stage *stage = task->self;
    Local *local = task->local;
    if (!stage_prepare(task, error))
        return false;
    stage->task = task;
    stage->out = &local->out;
    move_clocks(stage, task->session->now / 1000000);
    for (size_t i = 0; i < task->node->inputs.count; i++) {
        begin_input(stage, i);
        if (!buffer_check(&stage->inputs[i].tracks.tracks, error))
            return false;
    }
    stage_add_move(local, (Move){NO_INPUT});
    return buffer_check(&local->moves, error);
}

static void report_late_rows(Task *task) {
    Stage *stage = task->self;
    transform_set_late_rows(task->node, (uint64_t)(stage->late - stage->late_before));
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

static void end_turn(Task *task) {
    Stage *stage = task->self;
    Local *local = task->local;
    local->outlet.watermark = outgoing_watermark(stage);
    local->outlet.has_watermark = true;
    local->outlet.is_idle = is_quiet(stage) && stage->watermark >= stage->last_due;
    local->next_move = local->moves.size = 0;
    watch_for_quiet(stage);
    report_late_rows(task);
}

bool stage_commit(Task *task, Error *error) {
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
    if (!task->has_more)
        end_turn(task);
    return true;
}
