// A stage as a node: chooses its method, and saves and loads its state.
#include "ext/functions/session.h"
#include "pipeline/transforms/operation/stage_task.h"

// Accumulators are saved as they lie in memory, so this changes when one of them does. Format 1 had
// one watermark for each input, and no tracks. Format 2 had no `ttl_clock`.
enum { STATE_FORMAT = 3 };

enum { MAX_STATE_SIZE = 900 << 20 }; // SQLite stores no value above a billion bytes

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
    bool ok = record_take_integer(&rest, &format) && format >= 1 && format <= STATE_FORMAT &&
              record_take_integer(&rest, &stage->watermark) &&
              record_take_integer(&rest, &stage->late);
    for (size_t i = 0; ok && i < node->inputs.count; i++)
        ok = record_take_integer(&rest, &stage->inputs[i].mark);
    if (format > 1)
        ok = ok && record_take_integer(&rest, &stage->last_due) &&
             record_take_integer(&rest, &stage->clock_mark);
    if (format > 2)
        ok = ok && record_take_integer(&rest, &stage->ttl_clock);
    for (size_t i = 0; ok && format > 1 && i < node->inputs.count; i++)
        ok = watermark_load(&stage->inputs[i].tracks, &rest);
    stage->late_before = stage->late;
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
        record_append_integer(out, stage->inputs[i].mark);
    record_append_integer(out, stage->last_due);
    record_append_integer(out, stage->clock_mark);
    record_append_integer(out, stage->ttl_clock);
    for (size_t i = 0; i < node->inputs.count; i++)
        watermark_save(&stage->inputs[i].tracks, out);
    if (!stage->method->save(stage, out, error))
        return false;
    if (out->size <= MAX_STATE_SIZE)
        return true;
    error_format(error, "it remembers more than the limit of %d MiB", MAX_STATE_SIZE >> 20);
    return error_hint(error, "filter earlier, select fewer columns, or use shorter windows");
}

// Clocks differ from run to run, and so does the way in which endless sources, or the files and
// partitions of one, interleave.
static bool depends_on_timing(const Node *node) {
    const Step *step = ((const Stage *)node->self)->part.step;
    size_t sources = transform_count_sources(node);
    return step->is_on_clock ||
           (node->pipeline->is_endless && (sources > 1 || transform_mixes_parts(node) ||
                                           step->is_timeless || step->kind == STEP_OVER));
}

static int64_t live_watermark(const Node *node) {
    Text live = node_live_saved(node);
    int64_t format, watermark;
    return record_take_integer(&live, &format) && record_take_integer(&live, &watermark)
               ? watermark
               : WATERMARK_NONE;
}

static bool stage_open(Node *node, Error *error) {
    Stage *stage = node->self;
    const Step *step = stage->part.step;
    stage->inputs = arena_array(node->arena, StageInput, node->inputs.count + 1);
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
    if (!stage->inputs || !stage->expires || !stage->values || !state)
        return error_set_memory(error);
    stage->state = state;
    stage->watermark = stage->last_due = stage->clock_mark = WATERMARK_NONE;
    for (size_t i = 0; i < node->inputs.count; i++)
        stage->inputs[i].mark = WATERMARK_NONE;
    stage->reported_at = INT64_MIN / 2;
    stage->now = stage->ttl_clock = session_clock() / 1000000;
    stage->live_watermark = live_watermark(node);
    if ((stage->method->open && !stage->method->open(stage, error)) ||
        (node->saved.size && !load(stage, node, error)))
        return false;
    for (size_t i = 0; i < node->inputs.count; i++)
        if (!part_is_stage(node->inputs.items[i]))
            watermark_open(&stage->inputs[i].tracks, node->inputs.items[i],
                           stage->part.operation->delay);
    return true;
}

// ---- For the methods

bool stage_key(Stage *stage, size_t feed, const Value *row, Span columns, Error *error) {
    buffer_clear(&stage->key.bytes);
    return row_key_append(&stage->key, &stage->part.step->feeds.items[feed], row, columns, error);
}

// ---- The end

static void stage_close(Node *node) {
    Stage *stage = node->self;
    if (stage->state)
        stage->method->close(stage);
    for (size_t i = 0; stage->inputs && i < node->inputs.count; i++)
        buffer_free(&stage->inputs[i].tracks.tracks);
    row_key_free(&stage->key);
}

#define STAGE(type)                                                                                \
    {                                                                                              \
        .node = {ROLE_TRANSFORM,           (type),                                                 \
                 .size = sizeof(Stage),    .local_size = sizeof(Local),                            \
                 .open = stage_open,       .save = stage_save,                                     \
                 .release = stage_release, .close = stage_close,                                   \
                 .explain = part_explain},                                                         \
        .holds_rows = true, .names_inputs = true, .wants_ticks = true, .plan = stage_plan,         \
        .depends_on_timing = depends_on_timing, .work = stage_work, .commit = stage_commit,        \
    }

const TransformType window_part = STAGE("aggregate"), hold_part = STAGE("hold"),
                    join_part = STAGE("join"), over_part = STAGE("over");
