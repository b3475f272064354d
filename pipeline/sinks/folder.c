// A part is first stored under a hidden name, and gets its real one once a checkpoint that lists it
// is on disk. So a reader never sees a row that a resume would write again.
//
//     lake/.part-out-3f9a01c2-000007.partial
//     lake/day=2024-08-21/part-out-3f9a01c2-000007.parquet
//
// The name has the sink's, the start of the run's id, and a number. What is saved is the next
// number, and then the lines of `staged`.
#include "pipeline/sinks/folder.h"

#include "ext/codec/hex.h"
#include "ext/codec/number.h"
#include "pipeline/clients/aws/login.h"

#include <assert.h>
#include <inttypes.h>

enum { RUN_DIGITS = 8 };

static const char *staged_path(const FolderSink *sink, uint64_t number, Arena *arena) {
    return arena_format(arena, "%s.%s%06" PRIu64 FILE_PARTIAL_SUFFIX, sink->path, sink->name_start,
                        number)
        .data;
}

// ---- Publishing

static bool stage_part(Node *node, const Part *part, Error *error) {
    FolderSink *sink = node->self;
    Arena arena = {0};
    const char *path = staged_path(sink, sink->next_number, &arena);
    bool ok = path || error_set_memory(error);
    for (int attempts = 0; ok && !sink->store->put(path, buffer_text(&part->bytes), error);)
        ok = node_retry(node, &attempts, error);
    arena_free(&arena);
    buffer_format(&sink->staged, "%.*s%s%06" PRIu64 "%s\n", TEXT_ARGS(part->partition),
                  sink->name_start, sink->next_number, sink->name_end);
    sink->next_number++;
    return ok && buffer_check(&sink->staged, error);
}

static bool stage(Node *node, const Part *parts, size_t count, Error *error) {
    for (size_t i = 0; i < count; i++)
        if (!stage_part(node, &parts[i], error))
            return false;
    return true;
}

static bool folder_save(Node *node, Buffer *out, Error *error) {
    FolderSink *sink = node->self;
    buffer_format(out, "%" PRIu64 "\n%.*s", sink->next_number,
                  TEXT_ARGS(buffer_text(&sink->staged)));
    buffer_clear(&sink->staged);
    return buffer_check(out, error);
}

// Takes the next number off what was saved, and leaves the lines.
static bool take_next_number(Text *saved, uint64_t *next_number, Error *error) {
    Text digits;
    int64_t number = 0;
    if (saved->size && text_split(saved, '\n', &digits) &&
        (!number_parse_integer(digits, &number) || number < 0))
        return error_set(error, "the saved state is damaged");
    *next_number = (uint64_t)number;
    return true;
}

// It may be repeated.
static bool publish(Node *node, Text saved, Error *error) {
    const FolderSink *sink = node->self;
    uint64_t number;
    if (!take_next_number(&saved, &number, error))
        return false;
    for (size_t i = 0; i < saved.size; i++)
        number -= saved.data[i] == '\n';
    Arena arena = {0};
    bool ok = true;
    for (Text line; ok && saved.size && text_split(&saved, '\n', &line); number++) {
        const char *from = staged_path(sink, number, &arena);
        const char *to = arena_format(&arena, "%s%.*s", sink->path, TEXT_ARGS(line)).data;
        ok = (from && to) || error_set_memory(error);
        for (int attempts = 0; ok && !sink->store->move(from, to, error);)
            ok = node_retry(node, &attempts, error);
    }
    arena_free(&arena);
    return ok;
}

// ---- Opening

static bool name_parts(Node *node, Error *error) {
    FolderSink *sink = node->self;
    Buffer start = {0};
    buffer_append_string(&start, "part-");
    aws_append_escaped(&start, text_of(node->name), "");
    buffer_format(&start, "-%.*s-", RUN_DIGITS, node->pipeline->run_id);
    sink->name_start = buffer_move(&start, node->arena).data;
    buffer_free(&start);

    static const char *const formats[] = {[FILE_FORMAT_CSV] = ".csv",
                                          [FILE_FORMAT_TSV] = ".tsv",
                                          [FILE_FORMAT_JSON] = ".jsonl",
                                          [FILE_FORMAT_PARQUET] = ".parquet"};
    static const char *const compressions[] = {
        [COMPRESSION_NONE] = "", [COMPRESSION_GZIP] = ".gz", [COMPRESSION_ZSTD] = ".zst"};
    assert(sink->parts.options.format < COUNT_OF(formats));
    sink->name_end = arena_format(node->arena, "%s%s", formats[sink->parts.options.format],
                                  compressions[sink->parts.compression])
                         .data;
    return (sink->name_start && sink->name_end) || error_set_memory(error);
}

// Whether a sink of this name wrote the file, in any run.
static bool is_own_part(const FolderSink *sink, const char *path, int64_t *number) {
    Text name = text_of(strrchr(path, '/') + 1), start = text_of(sink->name_start), digits;
    if (!text_consume(&name, text_take(start, start.size - RUN_DIGITS - 1)) ||
        !hex_is_digits(text_take(name, RUN_DIGITS)))
        return false;
    name = text_drop(name, RUN_DIGITS);
    return text_consume(&name, TEXT("-")) && text_split(&name, '.', &digits) &&
           number_parse_integer(digits, number);
}

// A run that starts afresh would write their rows a second time. But the runners of a consumer
// group go on from the group's offsets, so their parts stay, and new ones are numbered after them.
static bool find_earlier_parts(Node *node, Error *error) {
    FolderSink *sink = node->self;
    Listing listing;
    if (!store_list(&listing, sink->path, FILE_FORMAT_UNKNOWN, node->arena, error))
        return listing.is_missing;
    for (size_t i = 0; i < listing.files.count; i++) {
        const char *path = listing.files.items[i].path;
        int64_t number;
        if (!is_own_part(sink, path, &number))
            continue;
        if (node->is_partitioned && strstr(path, sink->name_start) &&
            (uint64_t)number >= sink->next_number)
            sink->next_number = (uint64_t)number + 1;
        if (!node->is_partitioned && !vector_push(node->arena, &sink->replaced, path))
            return error_set_memory(error);
    }
    if (sink->replaced.count == 0 || node->pipeline->settings->restart)
        return true;
    error_format(error, "%s holds the parts of an earlier run, such as %s", sink->path,
                 sink->replaced.items[0]);
    return error_hint(error, "replace them with --restart, or write to another folder");
}

static bool folder_open(Node *node, Error *error) {
    FolderSink *sink = node->self;
    Text saved = node->saved;
    if (node->pipeline->pass == PASS_REBUILD)
        return error_set(error, "the parts in %s cannot be replaced all at once", sink->path);
    return aws_login_use_for_path(node, sink->secret_name, sink->path, error) &&
           name_parts(node, error) && take_next_number(&saved, &sink->next_number, error) &&
           (node->saved.size || find_earlier_parts(node, error));
}

// Those that followed the checkpoint.
static bool remove_staged(const FolderSink *sink, Error *error) {
    Arena arena = {0};
    Listing listing = {0};
    bool ok = true;
    for (uint64_t number = sink->next_number; ok; number++) {
        const char *path = staged_path(sink, number, &arena);
        ok = path ? store_list(&listing, path, FILE_FORMAT_UNKNOWN, &arena, error) &&
                        sink->store->remove(path, error)
                  : error_set_memory(error);
    }
    arena_free(&arena);
    return listing.is_missing;
}

static bool folder_start(Node *node, Error *error) {
    const FolderSink *sink = node->self;
    for (size_t i = 0; i < sink->replaced.count; i++)
        if (!sink->store->remove(sink->replaced.items[i], error))
            return false;
    return publish(node, node->saved, error) && remove_staged(sink, error);
}

// The run may have been complete already, and killed before it had published.
static bool folder_finish(Node *node, Error *error) {
    return publish(node, node->saved, error);
}

static void folder_close(Node *node) {
    buffer_free(&((FolderSink *)node->self)->staged);
    parts_close(node);
}

static const SinkType folder_sink = {
    .node.role = ROLE_SINK,
    .node.open = folder_open,
    .node.start = folder_start,
    .node.save = folder_save,
    .node.acknowledge = publish,
    .node.close = folder_close,
    .delivery = DELIVERY_ROLLED_BACK,
    .finish = folder_finish,
    PARTS_METHODS,
};

bool folder_sink_take_over(Node *node, Error *error) {
    SinkType *type = arena_new(node->arena, SinkType);
    if (!type)
        return error_set_memory(error);
    *type = folder_sink;
    type->node.name = node->type->name;
    type->node.keys = node->type->keys;
    type->node.is_extension = node->type->is_extension;
    node->type = &type->node;

    FolderSink *sink = node->self;
    sink->store = store_of(sink->path);
    sink->parts.deliver = stage;
    return parts_plan(node, error) && sink_check_output(node, sink->path, error);
}
