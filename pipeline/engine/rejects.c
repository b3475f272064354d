// `on_error: {dead_letter: PATH}` sets bad rows aside, one JSON object a line:
//
//     {"node":"priced","reason":"division by zero","record":{"id":7,"amount":0,"_gs_op":"i"}}
//
// A record that could not even be read is given as text.
#include "ext/base/utf8.h"
#include "ext/codec/json/json.h"
#include "pipeline/connector/row_json.h"
#include "pipeline/engine/run.h"

#include <stdlib.h>
#include <sys/stat.h>

static bool is_at(const Output *output, const char *path) {
    struct stat named, opened;
    return path && stat(path, &named) == 0 && fstat(output->descriptor, &opened) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

// A backfill meets the live run's bad rows again, and keeps them apart.
static const char *path_of(const Node *node, const char *path) {
    return path && pipeline_is_backfill(node->pipeline)
               ? arena_format(node->arena, "%s.backfill", path).data
               : path;
}

// Nodes may share a file, which is then the first one's.
static Output *find_open(const Node *node, const char *path) {
    for (size_t i = 0; i < node->vertex->index; i++) {
        Output *output = graph_of(node)->run->lanes[i].dead_letter;
        if (output && is_at(output, path))
            return output;
    }
    return NULL;
}

bool rejects_open(const Node *node, Error *error) {
    Lane *lane = lane_of(node);
    if (!node->dead_letter || node->pipeline->is_trial)
        return true;
    const char *path = path_of(node, node->dead_letter);
    if (!path)
        return error_set_memory(error);
    lane->dead_letter = find_open(node, path);
    if (lane->dead_letter)
        return true;
    lane->dead_letter = &lane->own_dead_letter;
    // Only once the file exists does it show among those of a folder that a source follows.
    return output_open(lane->dead_letter, path, path, error) &&
           sink_check_output(node, path, error);
}

// `on_error` may change before a resume. A file that the checkpoint knows nothing of is kept whole.
bool rejects_start(const Node *node, const Checkpoint *checkpoint, Error *error) {
    Output *output = &lane_of(node)->own_dead_letter;
    if (lane_of(node)->dead_letter != output)
        return true;
    uint64_t size = checkpoint ? output->size : 0;
    for (size_t i = 0; checkpoint && i < checkpoint->nodes.count; i++) {
        const SavedNode *saved = &checkpoint->nodes.items[i];
        const Config spelt = {CONFIG_SCALAR, .text = saved->rejects_path,
                              .file = node->pipeline->path};
        const char *path;
        if (spelt.text.size && config_path(&spelt, node->arena, &path, error) &&
            is_at(output, path_of(node, path)))
            size = saved->rejects_size;
    }
    if (node->arena->failed)
        return error_set_memory(error);
    return output->size <= size || output_truncate(output, size, error);
}

// Bad records are often not UTF-8, and the line must be.
static void append_string(Buffer *out, Text text) {
    Buffer repaired = {0};
    utf8_append_repaired(&repaired, text);
    json_append_string(out, buffer_text(&repaired));
    out->failed |= repaired.failed;
    buffer_free(&repaired);
}

static void begin_line(Slot *slot, const Error *reason) {
    Buffer *out = &slot->rejects;
    buffer_append_string(out, "{\"node\":");
    append_string(out, text_of(slot->task.node->name));
    buffer_append_string(out, ",\"reason\":");
    append_string(out, text_of(reason->message));
    buffer_append_string(out, ",\"record\":");
}

static bool end_line(Slot *slot, Error *error) {
    buffer_append_string(&slot->rejects, "}\n");
    lane_of(slot->task.node)->rows_rejected++;
    return buffer_check(&slot->rejects, error);
}

bool source_reject(Task *task, Text record, const Error *reason, Error *error) {
    Slot *slot = slot_of(task);
    begin_line(slot, reason);
    append_string(&slot->rejects, record);
    return end_line(slot, error);
}

bool transform_reject(Task *task, size_t input, size_t row, const Error *reason, Error *error) {
    Slot *slot = slot_of(task);
    begin_line(slot, reason);
    if (row_json_append(&slot->rejects, task->node->inputs.items[input], task->inputs[input], row,
                        JSON_STYLE_PRINTED, error))
        return end_line(slot, error);
    if (error->kind == ERROR_INVALID && !error->hint[0])
        error_format_hint(error, "the row cannot be read, so only its source can set it aside: "
                                 "give that an on_error too");
    return false;
}

static bool keep_output(Slot *slot, Value *values, Error *error) {
    Rows *output = slot->task.output;
    for (size_t row = 0; output && row < output->count; row++) {
        for (size_t column = 0; column < slot->survivors.width; column++)
            if (!rows_cell(output, row, column, &values[column], error))
                return false;
        if (!row_buffer_add(&slot->survivors, values, error))
            return false;
    }
    return true;
}

static bool is_fault_of_rows(const Slot *slot, const Error *error) {
    return error->kind == ERROR_INVALID && !slot->worker->has_table_failed;
}

// A row that cannot be read is its source's fault, and stops the run.
static bool sift_input(Slot *slot, size_t index, Rows *rows, Value *values, Error *error) {
    Task *task = &slot->task;
    for (size_t row = 0; rows && row < rows->count; row++) {
        Slice slice;
        slot->inputs[index] = slice_of(&slice, rows, row, 1);
        task->input = slot->inputs[0];
        task->output = NULL;
        bool ok = transform_type(task->node)->work(task, error);
        if (ok)
            ok = keep_output(slot, values, error);
        else if (is_fault_of_rows(slot, error))
            ok = transform_reject(task, index, 0, error, error);
        task->input = slot->inputs[index] = NULL;
        if (!ok)
            return false;
    }
    return true;
}

bool rejects_sift(Slot *slot, Error *error) {
    Task *task = &slot->task;
    const Node *node = task->node;
    if (!node->dead_letter || node->type->role != ROLE_TRANSFORM || transform_type(node)->commit ||
        !is_fault_of_rows(slot, error) || slot->worker->is_opening)
        return false;

    size_t count = node->inputs.count;
    Rows **inputs = (Rows **)calloc(count + 1, sizeof *inputs);
    Value *values = calloc(node->schema.count + 1, sizeof *values);
    bool ok = (inputs && values) || error_set_memory(error);
    for (size_t i = 0; ok && i < count; i++) {
        inputs[i] = slot->inputs[i];
        slot->inputs[i] = NULL;
    }
    row_buffer_reset(&slot->survivors, node->schema.count);
    for (size_t i = 0; ok && i < count; i++)
        ok = sift_input(slot, i, inputs[i], values, error);
    task->output = &slot->survivors.rows;
    free((void *)inputs);
    free(values);
    return ok;
}

// A trial with --redirect must leave the real run's file alone.
static void warn_of_each(const Node *node, Text lines) {
    for (Text line; text_split(&lines, '\n', &line) && line.size > 0;)
        node_warn(node, "would set aside %.*s", TEXT_ARGS(line));
}

bool rejects_write(Worker *worker, Error *error) {
    for (size_t i = 0; i < worker->run->graph->nodes.count; i++) {
        Slot *slot = &worker->slots[i];
        if (slot->rejects.size == 0)
            continue;
        Output *output = worker->run->lanes[i].dead_letter;
        if (!output)
            warn_of_each(slot->task.node, buffer_text(&slot->rejects));
        else if (!output_write(output, buffer_text(&slot->rejects), error))
            return run_blame(slot->task.node, error);
        buffer_clear(&slot->rejects);
    }
    return true;
}

bool rejects_save(const Node *node, SavedNode *part, Error *error) {
    Lane *lane = lane_of(node);
    const Node *whole = node->vertex->whole;
    const Config *policy = config_get((whole ? whole : node)->config, "on_error");
    if (lane->dead_letter) {
        part->rejects_size = lane->dead_letter->size;
        part->rejects_path = config_get(policy, "dead_letter")->text;
    }
    Output *own = &lane->own_dead_letter;
    return own->size == 0 || output_sync(own, error) || run_blame(node, error);
}
