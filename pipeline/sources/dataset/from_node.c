#include "ext/net/http.h"
#include "pipeline/connector/health.h"
#include "pipeline/sources/dataset/source.h"

#include <inttypes.h>

enum { IDLE_WAIT_MS = 20 };

static Follower *follower_of(const Node *node) {
    return dataset_source_of(node)->follower;
}

static bool plan(Node *node, SourceTraits *traits, Error *error) {
    DatasetSource *source = node->self;
    DatasetScan *scan = &source->scan;
    if (!dataset_schema(scan->dataset, node->arena, &node->schema, error) ||
        !dataset_source_set_key(node, error))
        return false;
    dataset_source_push_down(node);
    if (dataset_is_from_logs(scan->dataset))
        scan->selection = source_selection(node, NULL);
    follower_narrow(scan);
    traits->chain = source->chain;
    scan->ends_at_last = node->pipeline->is_job;
    traits->lag_unit = dataset_is_solana(scan->dataset) ? "slots" : "blocks";
    traits->can_backfill = true;
    traits->has_reorgs = node->shows_op = !dataset_is_solana(scan->dataset);
    if (!scan->location)
        return true;
    traits->is_endless = scan->last == BLOCK_NEVER;
    if (traits->is_endless && node->pipeline->is_job) {
        error_format(error, "the pipeline is a job, but this source never ends");
        return error_hint(error, "give it a last block, as in `filter: %s <= 1000000`",
                          scan->dataset->block_column);
    }
    for (size_t i = 0; i < source->urls.url_count; i++)
        if (!http_check_url(source->urls.urls[i], error))
            return error_prefix(error, source->rpc_url ? "rpc_url" : "--rpc");
    return true;
}

// ---- The engine as the follower's host

static void note_fault(void *node, const char *message) {
    node_note_fault(node, message);
}

static void note_success(void *node) {
    node_note_success(node);
}

static void set_progress_base(void *node, int64_t base) {
    source_set_progress_base(node, base);
}

// Rows that note where one of their columns is read.
typedef struct {
    Rows rows;
    Rows *whole;
    size_t column;
    bool *is_read;
} WatchedRows;

static bool watch_cell(Rows *rows, size_t row, size_t column, Value *value, Error *error) {
    WatchedRows *watched = (WatchedRows *)rows;
    watched->is_read[row] |= column == watched->column;
    return rows_cell(watched->whole, row, column, value, error);
}

static bool find_readers(void *node, Rows *rows, size_t column, bool *is_read) {
    static const RowsMethods methods = {watch_cell};
    DatasetSource *source = dataset_source_of(node);
    WatchedRows watched = {{&methods, rows->count}, rows, column, is_read};
    pthread_mutex_lock(&source->readers_lock);
    bool ok = rehearsal_run(source->readers, &watched.rows, (KeyVisitor){0}, &(Error){0});
    pthread_mutex_unlock(&source->readers_lock);
    return ok;
}

static bool journal_write(void *node, int64_t number, Text entry, Error *error) {
    return node_journal_write(node, number, entry, error);
}

static bool copy_first_entry(void *context, int64_t number, Text entry, Error *error) {
    (void)number;
    Buffer *out = context;
    if (out->size == 0)
        buffer_append(out, entry);
    return buffer_check(out, error);
}

// As a rule the entry has that very number, and the many after it need not be read.
static bool journal_read(void *context, int64_t number, Buffer *out, Error *error) {
    const Node *node = context;
    bool is_backfill = dataset_source_of(node)->scan.purpose == SCAN_BACKFILL;
    bool (*read)(const Node *, int64_t, int64_t, JournalVisitor *, void *, Error *) =
        is_backfill ? node_live_journal_read : node_journal_read;
    return read(node, number, number, copy_first_entry, out, error) &&
           (out->size > 0 || read(node, number, INT64_MAX, copy_first_entry, out, error));
}

// ---- Opening

// Under --restart.
static void warn_of_jump(const Node *node) {
    int64_t start = follower_next_block(follower_of(node)), old_start, old_next;
    if (!follower_read_blocks(node->former, &old_start, &old_next))
        return;
    if (old_next == BLOCK_UNKNOWN)
        node_warn(node, "it starts afresh at block %" PRId64 ", wherever it had got to", start);
    else if (start > old_next)
        node_warn(node,
                  "blocks %" PRId64 " to %" PRId64 " will be skipped; to read them, restart with "
                  "`start_at: %" PRId64 "`",
                  old_next, start - 1, old_next);
    else if (start < old_next && old_start < old_next)
        node_warn(node, "blocks %" PRId64 " to %" PRId64 " will be read again",
                  start > old_start ? start : old_start, old_next - 1);
}

static bool open_follower(Node *node, Error *error) {
    DatasetSource *source = node->self;
    DatasetScan *scan = &source->scan;
    const Pipeline *pipeline = node->pipeline;
    if (!dataset_source_connect(node, error))
        return false;
    scan->host.note_fault = note_fault;
    scan->host.note_success = note_success;
    scan->host.set_progress_base = set_progress_base;
    if (pipeline->keeps_state) {
        scan->host.journal_write = journal_write;
        scan->host.journal_read = journal_read;
    }
    if (pipeline->pass == PASS_RETRACT) {
        scan->purpose = SCAN_RETRACT;
    } else if (pipeline->goes_on) {
        scan->purpose = SCAN_BACKFILL;
        scan->live_position = node_live_saved(node);
    }
    source->follower = follower_open(scan, node->saved, error);
    if (source->follower && pipeline->pass == PASS_LIVE)
        warn_of_jump(node);
    return source->follower;
}

static bool prepare_readers(Node *node, Error *error) {
    DatasetSource *source = node->self;
    if (!dataset_is_from_logs(source->scan.dataset) ||
        !dataset_scan_demand(&source->scan, "block_timestamp")->is_read ||
        !rehearsal_is_possible(node, NULL))
        return true;
    pthread_mutex_init(&source->readers_lock, NULL);
    source->scan.host.find_readers = find_readers;
    source->readers = rehearsal_open(node, NULL, error);
    return source->readers;
}

// Only now are the other sources open, and is it known what the sinks have.
static bool start(Node *node, Error *error) {
    if (node->pipeline->pass == PASS_RETRACT)
        return true;
    if (node->pipeline->pass == PASS_REPAIR)
        follower_skip(follower_of(node), source_first_needed(node, TEXT("")));
    return order_plan(node, error) && watchlist_open(node, error) && prepare_readers(node, error);
}

// ---- Batches

static bool cut_batch(Task *task, int64_t last_block, SourceCut *cut, Error *error) {
    static const Finality kinds[] = {[UPDATE_FINAL] = {BATCH_FINAL},
                                     [UPDATE_RECENT] = {BATCH_TENTATIVE},
                                     [UPDATE_RETRACT] = {BATCH_RETRACTION}};
    const Node *node = task->node;
    Follower *follower = follower_of(node);
    FollowerLimits limits = {source_row_limit(node),
                             source_next_stop(node, TEXT(""), follower_offset(follower)),
                             last_block};
    RowBuffer *rows = task->local;
    FollowerCut taken;
    if (!follower_take(follower, limits, rows, &taken, error))
        return false;
    task->output = rows->rows.count ? &rows->rows : NULL;
    *cut = (SourceCut){.offset = taken.offset,
                       .history = taken.history,
                       .finality = {kinds[taken.kind].kind, taken.tentative, taken.first_tentative},
                       .is_partial = taken.is_partial};
    if (dataset_is_solana(dataset_source_of(node)->scan.dataset))
        cut->finality = (Finality){0};
    return true;
}

static SourceStatus next(Task *task, SourceCut *cut, Error *error) {
    static const SourceStatus statuses[] = {[FOLLOWER_IDLE] = SOURCE_IDLE,
                                            [FOLLOWER_END] = SOURCE_END,
                                            [FOLLOWER_FAILED] = SOURCE_FAILED};
    DatasetSource *source = task->self;
    if (!watchlist_update(task, error))
        return SOURCE_FAILED;
    FollowerStatus status = follower_wait(source->follower, IDLE_WAIT_MS, error);
    source->has_ended = status == FOLLOWER_END;
    if (status != FOLLOWER_ROWS)
        return statuses[status];

    const ChainUpdate *update = follower_peek(source->follower, &(size_t){0});
    // Even if keys keep coming, something is given between two attempts.
    if (update->kind == UPDATE_FINAL && !source->has_refetched &&
        update->block.key_generation != source->watchlist.generation) {
        follower_halt(source->follower);
        watchlist_halt(&source->watchlist);
        source->has_refetched = true;
        return follower_rewind(source->follower, error) ? SOURCE_IDLE : SOURCE_FAILED;
    }
    int64_t last_block = order_last_block(task->node);
    if (last_block < update->first)
        return SOURCE_IDLE;
    source->has_refetched = false;
    return cut_batch(task, last_block, cut, error) ? SOURCE_BATCH : SOURCE_FAILED;
}

static void describe_place(const Node *node, Buffer *out) {
    buffer_format(out, "block %" PRId64, follower_next_block(follower_of(node)));
}

static bool save(Node *node, Buffer *out, Error *error) {
    follower_append_position(follower_of(node), out);
    return buffer_check(out, error);
}

static bool acknowledge(Node *node, Text saved, Error *error) {
    int64_t oldest;
    return follower_oldest_entry(saved, &oldest, error) &&
           node_journal_erase(node, 0, oldest - 1, error);
}

static void release(Task *task) {
    row_buffer_free(task->local);
}

static void close_follower(Node *node) {
    DatasetSource *source = node->self;
    if (source->follower)
        follower_halt(source->follower);
    watchlist_close(&source->watchlist);
    rehearsal_close(source->readers);
    follower_close(source->follower);
    provider_close(source->scan.provider);
}

static bool explain(Node *node, Buffer *out, Error *error) {
    follower_explain(&dataset_source_of(node)->scan, out);
    return buffer_check(out, error);
}

const SourceType dataset_from_node = {
    .node.role = ROLE_SOURCE,
    .node.name = "dataset",
    .node.local_size = sizeof(RowBuffer),
    .node.open = open_follower,
    .node.start = start,
    .node.save = save,
    .node.acknowledge = acknowledge,
    .node.release = release,
    .node.close = close_follower,
    .node.explain = explain,
    .plan = plan,
    .next = next,
    .describe_place = describe_place,
};
