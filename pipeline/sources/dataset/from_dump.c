#include "pipeline/sources/dataset/source.h"
#include "pipeline/sources/file_feed.h"

typedef struct {
    FileBatch file;
    DumpBatch batch;
} Local;

static Dump *dump_of(const Node *node) {
    return &((DatasetSource *)node->self)->dump;
}

static bool reads_as_text(void *node, Text column) {
    return dump_reads_as_text(dump_of(node), column);
}

static Reader *open_reader(void *node, const ReaderOptions *options, Error *error) {
    ReaderOptions own = *options;
    own.is_text = options->is_text ? reads_as_text : NULL;
    return file_feed_plan(node, &own, ((DatasetSource *)((Node *)node)->self)->traits, error);
}

static Naming naming(void *node, Text column) {
    return source_naming(node, column);
}

static bool plan(Node *node, SourceTraits *traits, Error *error) {
    DatasetSource *source = node->self;
    source->traits = traits;
    source->scan.host.open_reader = open_reader;
    source->scan.host.naming = naming;
    dataset_source_push_down(node);
    if (!dump_open(&source->dump, &source->scan, node->arena, error))
        return false;
    node->schema = source->dump.schema;
    node->shows_op = source->dump.shows_op;
    return dataset_source_set_key(node, error);
}

static bool open_dump(Node *node, Error *error) {
    bool is_replay = pipeline_is_backfill(node->pipeline) && node->pipeline->goes_on;
    return dump_start(dump_of(node), node->saved, error) &&
           (!is_replay || dump_end_at(dump_of(node), node_live_saved(node), error));
}

static bool reject(void *task, Text record, const Error *reason, Error *error) {
    return source_reject(task, record, reason, error);
}

static SourceStatus next(Task *task, SourceCut *cut, Error *error) {
    Dump *dump = dump_of(task->node);
    Local *local = task->local;
    SourceStatus status = file_feed_next(task, dump->reader, &local->file, cut, error);
    if (status == SOURCE_BATCH)
        dump_enlist(dump, &local->batch);
    return status;
}

static bool work(Task *task, Error *error) {
    Local *local = task->local;
    const Rejects rejects = {reject, task};
    task->output = dump_convert(dump_of(task->node), &local->batch, local->file.chunk,
                                task->node->dead_letter ? &rejects : NULL, error);
    return task->output;
}

static bool save(Node *node, Buffer *out, Error *error) {
    return dump_append_position(dump_of(node), out, error);
}

static void describe_place(const Node *node, Buffer *out) {
    reader_describe_place(dump_of(node)->reader, out);
}

static void identify_inputs(const Node *node, Buffer *out) {
    reader_identify_files(dump_of(node)->reader, out);
}

static void release(Task *task) {
    Local *local = task->local;
    chunk_free(local->file.chunk);
    dump_batch_free(&local->batch);
}

static void close_dump(Node *node) {
    dump_close(dump_of(node));
}

const SourceType dataset_from_dump = {
    .node.role = ROLE_SOURCE,
    .node.name = "dataset",
    .node.local_size = sizeof(Local),
    .node.open = open_dump,
    .node.save = save,
    .node.release = release,
    .node.close = close_dump,
    .plan = plan,
    .next = next,
    .work = work,
    .describe_place = describe_place,
    .identify_inputs = identify_inputs,
};
