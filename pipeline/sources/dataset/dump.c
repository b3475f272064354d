#include "pipeline/sources/dataset/dump.h"

#include "pipeline/sources/file_feed.h"

// Rows of which each stems from one of another's.
typedef struct {
    Rows rows;
    Rows *whole;
    Buffer origins; // size_t
} Selection;

typedef struct {
    Selection from; // the dump's rows, which still hold the extra columns
    RowBuffer own;
    const size_t *extras;
    size_t extra_count;
} Converted;

typedef struct {
    Chunk *chunk;
    RowMaker maker;
    Converted converted;
    Selection selection;
} Local;

// What is saved is the memory, and then the reader's position.
static bool open_dump(Node *node, Error *error) {
    Dump *dump = dump_of(node);
    Text saved = node->saved;
    return dump_memory_take(&dump->memory, &saved, error) &&
           (!saved.size || reader_resume(dump->reader, saved, error));
}

static bool blame_row(Task *task, Rows *rows, size_t row, Error *error) {
    Buffer place = {0};
    rows->methods->locate(rows, row, &place);
    if (!text_starts_with(text_of(error->message), buffer_text(&place)))
        error_format_prefix(error, "%.*s", TEXT_ARGS(buffer_text(&place)));
    buffer_free(&place);
    Error reason = *error;
    return task->node->dead_letter && error->kind == ERROR_INVALID &&
           node_reject(task, chunk_record(((Local *)task->local)->chunk, row), &reason, error);
}

static size_t origin_of(const Selection *selection, size_t row) {
    return ((const size_t *)(const void *)selection->origins.data)[row];
}

static void add_origin(Selection *selection, size_t origin) {
    buffer_append(&selection->origins, (Text){(const char *)&origin, sizeof origin});
    selection->rows.count++;
}

static void selection_locate(Rows *rows, size_t row, Buffer *out) {
    const Selection *selection = (Selection *)rows;
    selection->whole->methods->locate(selection->whole, origin_of(selection, row), out);
}

// Puts the selection, as yet empty, in the place of the task's output.
static void start_selection(Selection *selection, const RowsMethods *methods, Task *task) {
    selection->rows = (Rows){methods};
    selection->whole = task->output;
    buffer_clear(&selection->origins);
    task->output = &selection->rows;
}

static bool converted_cell(Rows *rows, size_t row, size_t column, Value *value, Error *error) {
    const Converted *converted = (Converted *)rows;
    size_t op = converted->own.width - 1;
    if (column >= op && column - op < converted->extra_count)
        return rows_cell(converted->from.whole, origin_of(&converted->from, row),
                         converted->extras[column - op], value, error);
    *value = row_buffer_row(&converted->own, row)[column < op ? column : op];
    return true;
}

static bool convert(Task *task, Error *error) {
    static const RowsMethods methods = {converted_cell, selection_locate};
    const DatasetSource *source = task->self;
    Dump *dump = source->feed;
    Local *local = task->local;
    Converted *converted = &local->converted;
    converted->extras = dump->extras.items;
    converted->extra_count = dump->extras.count;
    RowMaker *maker = &local->maker;
    maker->dataset = source->dataset;
    maker->out = &converted->own;
    maker->skips_id = !dataset_source_demand(source, "id")->is_read;
    row_buffer_reset(maker->out, dump->own.count);
    Rows *rows = task->output;
    start_selection(&converted->from, &methods, task);
    for (size_t row = 0; row < rows->count; row++) {
        if (!dump_layout_convert(&dump->layout, rows, row, &dump->memory, maker, error)) {
            row_buffer_truncate(maker->out, converted->from.rows.count);
            if (!blame_row(task, rows, row, error))
                return false;
        }
        while (converted->from.rows.count < converted->own.rows.count)
            add_origin(&converted->from, row);
    }
    return buffer_check(&converted->from.origins, error);
}

static bool selection_cell(Rows *rows, size_t row, size_t column, Value *value, Error *error) {
    const Selection *selection = (Selection *)rows;
    return rows_cell(selection->whole, origin_of(selection, row), column, value, error);
}

static bool select_blocks(Task *task, size_t column, Error *error) {
    static const RowsMethods methods = {selection_cell, selection_locate};
    const DatasetSource *source = task->self;
    Selection *selection = &((Local *)task->local)->selection;
    start_selection(selection, &methods, task);
    for (size_t row = 0; row < selection->whole->count; row++) {
        Value block;
        if (!rows_cell(selection->whole, row, column, &block, error))
            return false;
        if (value_is_null(block) ||
            (block.integer >= source->first && block.integer <= source->last))
            add_origin(selection, row);
    }
    return buffer_check(&selection->origins, error);
}

static bool read_chunk(Task *task, Error *error) {
    const Dump *dump = dump_of(task->node);
    return file_feed_work(task, ((Local *)task->local)->chunk, error) &&
           (!dump->converts || convert(task, error)) &&
           (dump->block_column == SIZE_MAX || select_blocks(task, dump->block_column, error));
}

static bool is_read_in_order(const Dump *dump) {
    return dump->converts && dump_layout_is_ordered(&dump->layout);
}

// Only a reply's rows show whether it has timestamps, or follows a block that does.
static void warn_of_missing_time(const Task *task) {
    const DatasetSource *source = task->self;
    Dump *dump = source->feed;
    const RowBuffer *rows = &((Local *)task->local)->converted.own;
    size_t column = dataset_column(source->dataset, "block_timestamp");
    if (column == SIZE_MAX || !source->demands[column].is_read)
        return;
    for (size_t row = 0; row < rows->rows.count && !dump->has_warned_of_time; row++)
        if ((dump->has_warned_of_time = value_is_null(row_buffer_row(rows, row)[column])))
            node_warn(task->node, "block_timestamp is NULL where %s lacks it", source->place);
}

static SourceStatus next(Task *task, Error *error) {
    const Dump *dump = dump_of(task->node);
    SourceStatus status = file_feed_next(task, dump->reader, &((Local *)task->local)->chunk, error);
    if (status != SOURCE_BATCH || !is_read_in_order(dump))
        return status;
    if (!read_chunk(task, error))
        return SOURCE_FAILED;
    if (dump_layout_has_replies(&dump->layout))
        warn_of_missing_time(task);
    return status;
}

static bool work(Task *task, Error *error) {
    return is_read_in_order(dump_of(task->node)) || read_chunk(task, error);
}

static bool save(Node *node, Buffer *out, Error *error) {
    const Dump *dump = dump_of(node);
    dump_memory_append(out, &dump->memory);
    reader_append_position(dump->reader, out);
    return buffer_check(out, error);
}

static void release(Task *task) {
    Local *local = task->local;
    chunk_free(local->chunk);
    row_maker_free(&local->maker);
    row_buffer_free(&local->converted.own);
    buffer_free(&local->converted.from.origins);
    buffer_free(&local->selection.origins);
}

static void close_dump(Node *node) {
    Dump *dump = dump_of(node);
    if (!dump)
        return;
    reader_close(dump->reader);
    buffer_free(&dump->memory.block);
}

const NodeType dataset_dump = {
    .role = ROLE_SOURCE,
    .name = "dataset",
    .local_size = sizeof(Local),
    .plan = dump_plan,
    .open = open_dump,
    .next = next,
    .work = work,
    .save = save,
    .release = release,
    .close = close_dump,
};
