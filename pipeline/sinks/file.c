// Writes rows to a CSV, JSON Lines or Parquet file, exactly once.
//
//     sinks:
//       out: {type: file, from: transfers, path: transfers.csv}
//
// A run that will end writes to PATH.partial, and renames that when it is complete. One that never
// ends writes to PATH itself. A checkpoint holds the file's size, and a resume cuts it back to
// that. A rebuild writes PATH.rebuild.partial, which then takes the place of either. A Parquet
// file gets its footer only at the end, so a checkpoint holds that too.
//
// If the path is a folder, folder.c takes over.
#include "ext/codec/number.h"
#include "ext/files/store/store.h"
#include "ext/files/writer.h"
#include "pipeline/sinks/folder.h"

#include <inttypes.h>

typedef struct {
    FolderSink folder;
    const char *format, *delimiter;
    WriterOptions options;
    Compression compression;
    bool is_folder;
    size_t *columns; // the input's, for each that is written

    const Store *store;
    Draft draft;
    Writer *packer;
    uint64_t synced_size;
    bool is_disposable; // no checkpoint counts on the partial file, and its rows can be made again
} FileSink;

typedef struct {
    Writer *writer;
    Buffer lines, packed;
    Text bytes;
} Encoder;

// The name of a folder may say the format, as that of a file does. If not, it is Parquet.
static bool file_configure(Node *node, Error *error) {
    FileSink *sink = node->self;
    Text path = text_of(sink->draft.path);
    if (output_is_standard(path.data))
        sink_claim_stdout(node);
    bool has_slash = text_ends_with(path, TEXT("/"));
    const char *name = arena_copy(node->arena, text_take(path, path.size - has_slash)).data;
    if (!name)
        return error_set_memory(error);
    sink->is_folder = has_slash || sink->folder.parts.partition_config;
    if (sink->is_folder && output_is_standard(name))
        return config_error(node->config, error, "partition_columns needs a folder as the path");
    if (sink->is_folder && !sink->format && file_format_of(name) == FILE_FORMAT_UNKNOWN)
        sink->format = "parquet";
    sink->store = store_of(name);
    sink->compression = file_compression_of(name);
    return writer_choose_format(&sink->options, name, sink->format, sink->delimiter, error) ||
           config_locate(node->config, error);
}

static bool become_folder(Node *node, Error *error) {
    FileSink *sink = node->self;
    const char *slash = text_ends_with(text_of(sink->draft.path), TEXT("/")) ? "" : "/";
    sink->folder.path = arena_format(node->arena, "%s%s", sink->draft.path, slash).data;
    sink->folder.parts.options = sink->options;
    sink->folder.parts.compression = sink->compression;
    sink->folder.parts.columns = sink->columns;
    return sink->folder.path ? folder_sink_take_over(node, error) : error_set_memory(error);
}

static bool file_plan(Node *node, Error *error) {
    FileSink *sink = node->self;
    Field *fields = arena_array(node->arena, Field, node->schema.count);
    sink->columns = arena_array(node->arena, size_t, node->schema.count);
    if (!fields || !sink->columns)
        return error_set_memory(error);
    size_t count = 0;
    for (size_t i = 0; i < node->schema.count; i++) {
        if (node->shows_op || !text_is(node->schema.fields[i].name, OP_COLUMN)) {
            fields[count] = node->schema.fields[i];
            sink->columns[count++] = i;
        }
    }
    sink->options.schema = (Schema){fields, count};
    bool never_completes = node->is_endless && writer_has_footer(sink->options.format);
    if (sink->is_folder || (never_completes && !output_is_standard(sink->draft.path)))
        return become_folder(node, error);
    return sink_check_output(node, sink->draft.path, error) ||
           config_locate(config_get(node->config, "path"), error);
}

// ---- Opening

static bool compress(const FileSink *sink, Encoder *encoder, Error *error) {
    encoder->bytes = buffer_text(&encoder->lines);
    return buffer_check(&encoder->lines, error) &&
           output_compress(sink->compression, &encoder->bytes, &encoder->packed, error);
}

static void encoder_free(Encoder *encoder) {
    writer_free(encoder->writer);
    buffer_free(&encoder->lines);
    buffer_free(&encoder->packed);
}

static bool write_header(FileSink *sink, Error *error) {
    Encoder encoder = {0};
    writer_append_header(sink->packer, &encoder.lines);
    bool ok = compress(sink, &encoder, error) &&
              sink->store->append(&sink->draft.output, encoder.bytes, error);
    encoder_free(&encoder);
    return ok;
}

// An edit may have changed the columns, the format or the delimiter. It is the file that shows
// whether the new rows would fit under the old ones.
static bool check_shape(const Node *node, Error *error) {
    const FileSink *sink = node->self;
    StoredFile *file =
        store_open(sink->draft.partial ? sink->draft.partial : sink->draft.target, error);
    bool fits;
    bool ok = file && writer_can_continue(&sink->options, file, sink->compression, &fits, error);
    store_release(file);
    if (!ok || fits)
        return ok;
    error_format(error, "its columns or its format have changed, so new rows would not fit in %s",
                 sink->draft.path);
    return error_hint(error, "write the file anew with --rebuild %s, or give it another path",
                      node->name);
}

// Takes the size that was saved, and sets that of the file if the run got as far as its footer.
static bool resume(Node *node, uint64_t *complete_size, Error *error) {
    FileSink *sink = node->self;
    Text footer = node->saved, digits;
    int64_t size = 0;
    if (footer.size && text_split(&footer, ' ', &digits) &&
        (!number_parse_integer(digits, &size) || size < 0))
        return error_set(error, "the saved state is damaged");
    sink->synced_size = (uint64_t)size;
    *complete_size = size ? sink->synced_size + footer.size : 0;
    return size == 0 || writer_resume(sink->packer, sink->synced_size, footer, error);
}

// A fresh run replaces the file, as it writes all the rows again. A source that goes on from where
// it was, by a checkpoint or by a consumer group's offsets, will not give them again.
static bool check_unclaimed(const Node *node, Error *error) {
    const FileSink *sink = node->self;
    const Pipeline *pipeline = node->pipeline;
    const Output *output = &sink->draft.output;
    bool goes_on = (pipeline->is_resumed && pipeline->is_endless) ||
                   (node->is_partitioned && !pipeline->settings->restart);
    if (pipeline->pass != PASS_LIVE || !goes_on || node->saved.size || !output->is_regular ||
        output->size == 0 || output_is_standard(sink->draft.path))
        return true;
    error_format(error, "%s has rows that this sink did not write, and would overwrite",
                 sink->draft.path);
    return error_hint(error, "give the sink its old name, or another path; or move the file away");
}

static bool file_open(Node *node, Error *error) {
    FileSink *sink = node->self;
    const Pipeline *pipeline = node->pipeline;
    Output *output = &sink->draft.output;
    if (pipeline->is_endless && writer_has_footer(sink->options.format)) {
        error_format(error, "a run that never ends cannot complete one Parquet file");
        return error_hint(error, "write to a folder: end the path in /");
    }
    uint64_t complete_size;
    sink->packer = writer_new(&sink->options, error);
    if (!sink->packer || !resume(node, &complete_size, error))
        return false;
    sink->draft.is_rebuild = pipeline->pass == PASS_REBUILD;
    bool is_staged = !pipeline->is_endless && (pipeline->goes_on || !sink->draft.is_rebuild);
    if (!sink->store->create(&sink->draft, is_staged, complete_size, node->arena, error))
        return false;
    sink->is_disposable = output->size == 0;
    if (!check_unclaimed(node, error))
        return false;
    // Only once the file exists does it show among those of a folder that a source follows.
    if (!sink_check_output(node, sink->draft.path, error))
        return false;
    if (output->is_regular && output->size < sink->synced_size)
        return error_set(error, "%s was removed or cut short since the interrupted run",
                         sink->draft.partial ? sink->draft.partial : sink->draft.path);
    return !pipeline->is_endless || !output->is_regular || sink->synced_size == 0 ||
           check_shape(node, error);
}

static bool file_start(Node *node, Error *error) {
    FileSink *sink = node->self;
    sink->is_disposable = sink->synced_size == 0;
    return sink->store->truncate(&sink->draft.output, sink->synced_size, error) &&
           (sink->synced_size || write_header(sink, error));
}

// ---- Writing

static bool file_work(Task *task, Error *error) {
    const FileSink *sink = task->self;
    Encoder *encoder = task->local;
    if (!encoder->writer && !(encoder->writer = writer_new(&sink->options, error)))
        return false;
    buffer_clear(&encoder->lines);
    return writer_append_rows(encoder->writer, task->input, sink->columns, &encoder->lines,
                              error) &&
           compress(sink, encoder, error);
}

static bool file_commit(Task *task, Error *error) {
    FileSink *sink = task->self;
    Text bytes = ((Encoder *)task->local)->bytes;
    if (!writer_pack(sink->packer, &bytes, error) ||
        !sink->store->append(&sink->draft.output, bytes, error))
        return false;
    sink->is_disposable &= task->node->pipeline->keeps_state;
    return true;
}

static bool file_save(Node *node, Buffer *out, Error *error) {
    const FileSink *sink = node->self;
    buffer_format(out, "%" PRIu64, sink->synced_size);
    if (writer_has_footer(sink->options.format)) {
        buffer_append_byte(out, ' ');
        writer_append_footer(sink->packer, out);
    }
    return buffer_check(out, error);
}

static bool write_held_rows(FileSink *sink, Error *error) {
    Text bytes;
    return writer_flush(sink->packer, &bytes, error) &&
           sink->store->append(&sink->draft.output, bytes, error);
}

static bool write_footer(FileSink *sink, Error *error) {
    if (!write_held_rows(sink, error))
        return false;
    Buffer footer = {0};
    writer_append_footer(sink->packer, &footer);
    bool ok = buffer_check(&footer, error) &&
              sink->store->append(&sink->draft.output, buffer_text(&footer), error);
    buffer_free(&footer);
    return ok;
}

// What a checkpoint counts must be on disk before it. Nothing follows a complete run's, so that
// file is left to the system's cache, as any program's output is.
static bool file_flush(Task *task, Error *error) {
    FileSink *sink = task->self;
    const Batch *batch = task->batch;
    if (batch->is_checkpoint && !write_held_rows(sink, error))
        return false;
    if (!batch->is_checkpoint || sink->draft.output.size <= sink->synced_size)
        return true;
    if (!batch->is_complete && task->node->pipeline->keeps_state &&
        !sink->store->sync(&sink->draft.output, error))
        return false;
    sink->synced_size = sink->draft.output.size;
    sink->is_disposable = false;
    return true;
}

static bool file_finish(Node *node, Error *error) {
    FileSink *sink = node->self;
    sink->is_disposable = false;
    return write_footer(sink, error) && sink->store->publish(&sink->draft, error);
}

static void file_release(Task *task) {
    encoder_free(task->local);
}

// No later run will go on with the file, so it is made readable as it is.
static void leave_partial(Node *node) {
    FileSink *sink = node->self;
    Error ignored; // the run has failed already
    if (write_footer(sink, &ignored))
        node_warn(node, "the input did not end, so the rows so far are in %s", sink->draft.partial);
}

static void file_close(Node *node) {
    FileSink *sink = node->self;
    if (sink->draft.output.name) {
        if (sink->is_disposable)
            sink->store->abandon(&sink->draft);
        else if (sink->draft.partial && !node->pipeline->keeps_state)
            leave_partial(node);
        sink->store->release(&sink->draft.output);
    }
    writer_free(sink->packer);
}

static const Key file_keys[] = {
    {"path", KEY_PATH, offsetof(FileSink, draft.path), .is_required = true, .is_identity = true,
     .help = "A file, a folder that ends in /, or - for standard output. With .gz or .zst it is "
             "compressed."},
    {"format", KEY_TEXT, offsetof(FileSink, format),
     .help = "csv, tsv, jsonl or parquet; by default, what the file's name says."},
    {"delimiter", KEY_TEXT, offsetof(FileSink, delimiter),
     .help = "What separates a CSV's fields."},
    {"spreadsheet", KEY_BOOLEAN, offsetof(FileSink, options.spreadsheet),
     .help = "Keeps formulas and long numbers in a CSV as text when a spreadsheet opens it."},
    {"partition_columns", KEY_CONFIG, offsetof(FileSink, folder.parts.partition_config),
     .help = PARTS_HELP},
    {"secret_name", KEY_TEXT, offsetof(FileSink, folder.secret_name), .is_tuning = true,
     .help = "The AWS key, for a path in S3."},
    {0},
};

const SinkType file_sink = {
    .node.role = ROLE_SINK,
    .node.name = "file",
    .node.is_extension = true,
    .node.help = "Writes rows to a CSV, JSON Lines or Parquet file, or to a folder of them.",
    .node.keys = file_keys,
    .node.size = sizeof(FileSink),
    .node.local_size = sizeof(Encoder),
    .node.configure = file_configure,
    .node.open = file_open,
    .node.start = file_start,
    .node.save = file_save,
    .node.release = file_release,
    .node.close = file_close,
    .delivery = DELIVERY_ROLLED_BACK,
    .can_rebuild = true,
    .plan = file_plan,
    .work = file_work,
    .commit = file_commit,
    .flush = file_flush,
    .finish = file_finish,
};
