// Reads CSV, JSON, Parquet, Avro or logs from a file, a folder, a glob or standard input.
//
//     sources:
//       logs: {type: file, path: dumps/*.csv.gz, schema: {value: U256}}
//       events: {type: file, path: spool, mode: {type: continuous, poll_interval: 5s}}
//       app: {type: file, path: /var/log/app.log, mode: continuous, multiline: true}
#include "ext/codec/regex/regex.h"
#include "pipeline/clients/aws/login.h"
#include "pipeline/sources/file_feed.h"

#include <limits.h>

typedef enum { MODE_BOUNDED, MODE_CONTINUOUS } Mode;

typedef struct {
    ReaderOptions options;
    const Config *format, *delimiter, *multiline, *mode_config;
    const char *secret_name;
    Mode mode;
    int64_t poll_interval;
    Reader *reader;
    uint64_t journalled; // reader_next_file_number, when the journal was last written
} FileSource;

// `mode` is a word, or a map with that word as its `type`.
static bool read_mode(Node *node, Error *error) {
    FileSource *source = node->self;
    const Config *config = source->mode_config;
    bool is_map = config->kind == CONFIG_MAP;
    const Key mode = {is_map ? "type" : "mode", KEY_CHOICE, offsetof(FileSource, mode),
                      .is_required = true, .choices = "bounded|continuous"};
    const Key interval = {"poll_interval", KEY_DURATION, offsetof(FileSource, poll_interval)};
    if (!config_read_key(is_map ? config : node->config, &mode, source, node->arena, error) ||
        (is_map && !config_read_key(config, &interval, source, node->arena, error)))
        return false;
    source->options.follow = source->mode == MODE_CONTINUOUS;
    source->options.poll_interval_ms =
        source->poll_interval < INT_MAX ? (int)source->poll_interval : INT_MAX;
    return true;
}

// `multiline` is true, false or a pattern.
static bool read_multiline(Node *node, Error *error) {
    FileSource *source = node->self;
    Text text = source->multiline->text;
    if (text_is_any_case(text, "false"))
        return true;
    FileFormat format = source->options.format;
    if (source->multiline->kind != CONFIG_SCALAR || text.size == 0)
        return error_set(error, "multiline must be true, or a pattern for an entry's first line");
    if (format && format != FILE_FORMAT_LINES)
        return error_set(error, "multiline is for the format lines");
    source->options.multiline = text_is_any_case(text, "true") ? "" : text.data;
    Regex *pattern = regex_compile(text_of(source->options.multiline), 0, error);
    regex_free(pattern);
    return pattern || error_prefix(error, "multiline");
}

static void note_extensions(const Node *node) {
    static const char *const goldskys[] = {"csv", "json", "jsonl", "ndjson", "parquet", "avro"};
    const FileSource *source = node->self;
    const Config *path = config_get(node->config, "path");
    if (!source->format)
        node_note_extension(node, node->config, "a file source without a format");
    else if (!text_is_among(source->format->text, goldskys, COUNT_OF(goldskys)))
        node_note_extension(node, source->format, "this format");
    if (text_is(path->text, "-"))
        node_note_extension(node, path, "reading standard input");
}

static bool file_configure(Node *node, Error *error) {
    FileSource *source = node->self;
    ReaderOptions *options = &source->options;
    const char *bound = source_bound_path(node, NULL);
    options->path = bound ? bound : options->path;
    FileFormat of_bound = bound ? file_format_of(bound) : FILE_FORMAT_UNKNOWN;
    if (source->format && (!of_bound || of_bound == FILE_FORMAT_LINES) &&
        !file_format_parse(source->format->text, &options->format, error))
        return config_locate(source->format, error);
    if (source->delimiter &&
        !file_delimiter_parse(source->delimiter->text, &options->delimiter, error))
        return config_locate(source->delimiter, error);
    if (source->multiline && !read_multiline(node, error))
        return config_locate(source->multiline, error);
    if (!bound) // it may then stand in for a source of another type
        note_extensions(node);
    return !source->mode_config || read_mode(node, error);
}

static bool file_plan(Node *node, SourceTraits *traits, Error *error) {
    FileSource *source = node->self;
    // No query names a column like this, so only a star or a sink could see it.
    source->options.ignores_late_keys = source_naming(node, TEXT("\n")) == NAMING_NONE;
    source->options.names_files = source_naming(node, TEXT(FILE_COLUMN)) == NAMING_READS;
    if (!aws_login_use_for_path(node, source->secret_name, source->options.path, error))
        return config_locate(node->config, error);
    source->reader = file_feed_plan(node, &source->options, traits, error);
    return source->reader || config_locate(config_get(node->config, "path"), error);
}

// A sink may have rows of a file that no checkpoint knows yet, under that file's number. So before
// a new file gives any, the position goes into the journal, as this entry.
enum { FILES_ENTRY = 1 };

static bool journal_new_files(const Node *node, Error *error) {
    FileSource *source = node->self;
    uint64_t next_number = reader_next_file_number(source->reader);
    if (next_number == source->journalled || pipeline_is_backfill(node->pipeline))
        return true;
    source->journalled = next_number;
    Buffer position = {0};
    reader_append_position(source->reader, &position);
    bool ok = buffer_check(&position, error) &&
              node_journal_write(node, FILES_ENTRY, buffer_text(&position), error);
    buffer_free(&position);
    return ok;
}

static bool file_open(Node *node, Error *error) {
    Reader *reader = ((FileSource *)node->self)->reader;
    if (pipeline_is_backfill(node->pipeline) && node->pipeline->goes_on)
        return reader_replay(reader, node_live_saved(node), node->saved, error);
    if (!node->saved.size)
        return true;
    Buffer later = {0};
    bool ok =
        node_journal_read(node, FILES_ENTRY, FILES_ENTRY, node_journal_append, &later, error) &&
        reader_resume_after(reader, node->saved, buffer_text(&later), error);
    buffer_free(&later);
    return ok;
}

static SourceStatus file_next(Task *task, SourceCut *cut, Error *error) {
    Reader *reader = ((FileSource *)task->self)->reader;
    SourceStatus status = file_feed_next(task, reader, task->local, cut, error);
    return status != SOURCE_BATCH || journal_new_files(task->node, error) ? status : SOURCE_FAILED;
}

static bool file_work(Task *task, Error *error) {
    return file_feed_work(task, task->local, error);
}

static void file_describe_place(const Node *node, Buffer *out) {
    reader_describe_place(((FileSource *)node->self)->reader, out);
}

static void file_identify_inputs(const Node *node, Buffer *out) {
    reader_identify_files(((FileSource *)node->self)->reader, out);
}

static bool file_save(Node *node, Buffer *out, Error *error) {
    reader_append_position(((FileSource *)node->self)->reader, out);
    return buffer_check(out, error);
}

static void file_release(Task *task) {
    chunk_free(((FileBatch *)task->local)->chunk);
}

static void file_close(Node *node) {
    reader_close(((FileSource *)node->self)->reader);
}

static const Key file_keys[] = {
    {"path", KEY_PATH, offsetof(FileSource, options.path), .is_required = true, .is_identity = true,
     .help = "A file, a folder or a glob, here or in S3, or - for standard input."},
    {"secret_name", KEY_TEXT, offsetof(FileSource, secret_name), .is_tuning = true,
     .is_extension = true, .help = "The AWS key, for a path in S3."},
    {"format", KEY_CONFIG, offsetof(FileSource, format),
     .help = "csv, tsv, json, parquet, avro or lines; by default, what the file's name says."},
    {"schema", KEY_SCHEMA, offsetof(FileSource, options.schema), .is_extension = true,
     .help = "The types of some columns; the others are inferred."},
    {"mode", KEY_CONFIG, offsetof(FileSource, mode_config), .is_tuning = true,
     .help = "bounded, or continuous to wait for more rows and files."},
    {"delimiter", KEY_CONFIG, offsetof(FileSource, delimiter), .is_extension = true,
     .help = "What separates a CSV's fields; by default, what its header shows."},
    {"escape", KEY_TEXT, offsetof(FileSource, options.escape), .is_extension = true,
     .help = "What escapes a quote in a CSV, such as a backslash; by default, quotes are doubled."},
    {"encoding", KEY_TEXT, offsetof(FileSource, options.encoding), .is_extension = true,
     .help = "The files' encoding, such as windows-1252, if it is not UTF-8."},
    {"multiline", KEY_CONFIG, offsetof(FileSource, multiline), .is_extension = true,
     .help = "In a log: true to join stack traces, or a pattern that each first line matches."},
    {0},
};

const SourceType file_source = {
    .node.role = ROLE_SOURCE,
    .node.name = "file",
    .node.help = "Reads CSV, JSON Lines, a JSON array, Parquet, Avro or a log.",
    .node.keys = file_keys,
    .node.size = sizeof(FileSource),
    .node.local_size = sizeof(FileBatch),
    .node.configure = file_configure,
    .node.open = file_open,
    .node.save = file_save,
    .node.release = file_release,
    .node.close = file_close,
    .reads_files = true,
    .plan = file_plan,
    .next = file_next,
    .work = file_work,
    .describe_place = file_describe_place,
    .identify_inputs = file_identify_inputs,
};
