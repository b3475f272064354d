#include "pipeline/sources/dataset/tracker.h"

#include <inttypes.h>

enum { RECENT_AT_ONCE = 16 };

static int64_t lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static Fetcher *fresh_fetcher(Tracker *tracker) {
    rpc_reset(tracker->fetcher.rpc);
    return &tracker->fetcher;
}

// ---- The blocks that have been sent

static int64_t recent_count(const Tracker *tracker) {
    return (int64_t)(tracker->recents.size / sizeof(Recent));
}

// 0 is the oldest.
static Recent *recent_at(const Tracker *tracker, int64_t index) {
    return (Recent *)(void *)tracker->recents.data + index;
}

static void forget_oldest(Tracker *tracker, int64_t count) {
    if (count <= 0)
        return;
    for (int64_t i = 0; i < count; i++)
        buffer_free(&recent_at(tracker, i)->entry);
    tracker->recents.size -= (size_t)count * sizeof(Recent);
    memmove(tracker->recents.data, recent_at(tracker, count), tracker->recents.size);
}

static bool apply(Tracker *tracker, const Step *step, Error *error) {
    const BlockLink *link = &step->block.link;
    bool is_retraction = step->kind == STEP_RETRACT;
    tracker->replayed = step->number;
    tracker->next = link->number + !is_retraction;
    tracker->tip = is_retraction ? link->parent : link->hash;
    if (step->kind == STEP_FINAL) {
        forget_oldest(tracker, recent_count(tracker));
    } else if (!is_retraction) {
        Recent recent = {*link, step->number};
        buffer_append(&tracker->recents, (Text){(const char *)&recent, sizeof recent});
        forget_oldest(tracker, recent_count(tracker) - tracker->fetcher.source->reorg_depth);
    } else if (recent_count(tracker)) {
        buffer_free(&recent_at(tracker, recent_count(tracker) - 1)->entry);
        tracker->recents.size -= sizeof(Recent);
    }
    return buffer_check(&tracker->recents, error);
}

static bool send(Tracker *tracker, Step *step, Error *error) {
    return tracker->send(tracker->context, step) || error_set(error, "cancelled");
}

// Numbers, journals and sends a step that has its kind and its block.
static bool publish(Tracker *tracker, Step *step, Error *error) {
    const Node *node = tracker->fetcher.node;
    step->number = tracker->replayed + 1;
    step->first = step->kind == STEP_FINAL ? tracker->next : step->block.link.number;
    if (!apply(tracker, step, error))
        return false;
    int64_t count = recent_count(tracker);
    step->oldest_kept = count ? recent_at(tracker, 0)->step : step->number;

    Buffer entry = {0};
    step_append(&entry, step, node->schema);
    bool ok = buffer_check(&entry, error) &&
              node_journal_write(node, step->number, buffer_text(&entry), error);
    if (step->kind == STEP_RECENT && count && !node->pipeline->keeps_state)
        recent_at(tracker, count - 1)->entry = entry;
    else
        buffer_free(&entry);
    if (!ok)
        error->kind = ERROR_INVALID; // there is no going on without this step
    return ok && send(tracker, step, error);
}

// ---- The journal

typedef struct {
    Schema schema;
    Step *step;
} Lookup;

static bool take_entry(void *context, int64_t number, Text entry, Error *error) {
    const Lookup *lookup = context;
    return step_parse(entry, lookup->schema, lookup->step, error) &&
           (lookup->step->number == number ||
            error_set(error, "the journal in the state file is damaged"));
}

// The step's number stays 0 if there is no such entry.
static bool read_step(const Tracker *tracker, int64_t number, Step *step, Error *error) {
    return node_journal_read(tracker->fetcher.node, number, number, take_entry,
                             &(Lookup){tracker->fetcher.node->schema, step}, error);
}

static bool fetch_again(Tracker *tracker, Step *step, Error *error) {
    BlockLink last = step->block.link;
    for (int64_t first = step->first; first <= last.number; first = step->block.link.number + 1)
        if (!tracker->chain->fetch_final(fresh_fetcher(tracker), first, last.number, &step->block,
                                         error))
            return false;
    step->block.link = last;
    return true;
}

static bool replay(Tracker *tracker, Step *step, Error *error) {
    if (!read_step(tracker, tracker->replayed + 1, step, error))
        return false;
    tracker->is_live = step->number == 0;
    if (tracker->is_live)
        return tracker->replayed >= tracker->sent ||
               error_set(error, "the journal in the state file is incomplete");
    if (step->number <= tracker->sent)
        return apply(tracker, step, error);
    return (step->kind != STEP_FINAL || fetch_again(tracker, step, error)) &&
           apply(tracker, step, error) && send(tracker, step, error);
}

// ---- Reorgs

static bool retract_newest(Tracker *tracker, Step *step, Error *error) {
    const Recent *recent = recent_at(tracker, recent_count(tracker) - 1);
    step->number = 0;
    if (!(recent->entry.size
              ? step_parse(buffer_text(&recent->entry), tracker->fetcher.node->schema, step, error)
              : read_step(tracker, recent->step, step, error)))
        return false;
    if (step->number != recent->step)
        return error_set(error, "the journal in the state file is incomplete");
    step_reverse(step);
    return publish(tracker, step, error);
}

// Whether the node's block `number` is the one that the rows so far build on.
static bool agrees(Tracker *tracker, int64_t number, bool *is_same, Error *error) {
    int64_t index = recent_count(tracker) - (tracker->next - 1 - number);
    BlockHash ours =
        index < recent_count(tracker) ? recent_at(tracker, index)->link.parent : tracker->tip;
    BlockLink theirs = tracker->head;
    if (number == theirs.number - 1)
        theirs.hash = theirs.parent;
    else if (number != theirs.number &&
             !tracker->chain->find_block(fresh_fetcher(tracker), number, &theirs, error))
        return false;
    *is_same = block_hash_equal(&ours, &theirs.hash);
    return true;
}

// Retracts the blocks that the node no longer has. Those above its head count only if the head
// itself differs: it may just be lagging.
static bool rejoin(Tracker *tracker, Step *step, Error *error) {
    int64_t newest = lesser(tracker->head.number, tracker->next - 1), common = newest;
    int64_t oldest = tracker->next - 1 - recent_count(tracker);
    if (!tracker->chain->find_block || newest < oldest)
        return true;
    for (bool is_same; common >= tracker->start; common--) {
        if (common < oldest) {
            error_format(error,
                         "the node's block %" PRId64 " is not the one that was read: a reorg is "
                         "deeper than the %" PRId64 " blocks kept, or this is another chain",
                         oldest, recent_count(tracker));
            return error_hint(error,
                              "check the node's URL; after such a reorg, clear the sinks and "
                              "--restart with a larger reorg_depth or confirmations");
        }
        if (!agrees(tracker, common, &is_same, error))
            return false;
        if (is_same)
            break;
    }
    if (common == newest)
        return true;
    node_inform(tracker->fetcher.node, "reorg: retracting blocks %" PRId64 " to %" PRId64,
                common + 1, tracker->next - 1);
    while (tracker->next > common + 1)
        if (!retract_newest(tracker, step, error))
            return false;
    return true;
}

// ---- Going forward

static bool take_final(Tracker *tracker, int64_t limit, Step *step, Error *error) {
    step->kind = STEP_FINAL;
    row_buffer_reset(&step->block.rows, tracker->fetcher.node->schema.count);
    return tracker->chain->fetch_final(fresh_fetcher(tracker), tracker->next, limit, &step->block,
                                       error) &&
           publish(tracker, step, error);
}

static bool take_recent(Tracker *tracker, int64_t limit, Error *error) {
    Block blocks[RECENT_AT_ONCE] = {0};
    size_t count = (size_t)lesser(limit - tracker->next + 1, RECENT_AT_ONCE);
    for (size_t i = 0; i < count; i++)
        row_buffer_reset(&blocks[i].rows, tracker->fetcher.node->schema.count);
    bool ok =
        tracker->chain->fetch_recent(fresh_fetcher(tracker), tracker->next, blocks, &count, error);
    for (size_t i = 0; i < RECENT_AT_ONCE; i++) {
        Step step = {.kind = STEP_RECENT, .block = blocks[i]};
        if (ok && i < count)
            ok = tracker->next == tracker->start ||
                         block_hash_equal(&tracker->tip, &step.block.link.parent)
                     ? publish(tracker, &step, error)
                     : chain_doubt(error, "block %" PRId64 " does not follow the one before it",
                                   tracker->next);
        row_buffer_free(&step.block.rows);
    }
    return ok;
}

// The newest block that is final.
static int64_t final_block(const Tracker *tracker) {
    return tracker->head.number -
           (tracker->chain->fetch_recent ? tracker->fetcher.source->reorg_depth : 0);
}

static TrackerStatus moved(bool ok) {
    return ok ? TRACKER_MOVED : TRACKER_FAILED;
}

static TrackerStatus advance(Tracker *tracker, Step *step, Error *error) {
    const DatasetSource *source = tracker->fetcher.source;
    if (!tracker->is_live)
        return moved(replay(tracker, step, error));
    bool is_done = tracker->next > source->last;
    if (is_done && (tracker->fetcher.node->pipeline->is_job || !recent_count(tracker)))
        return TRACKER_ENDED;

    // A backfill has no need to look at the head after every step.
    int64_t limit = lesser(source->last, tracker->head.number - source->confirmations);
    if ((!tracker->head.number || tracker->next > lesser(limit, final_block(tracker)) ||
         recent_count(tracker)) &&
        !(tracker->chain->find_head(fresh_fetcher(tracker), &tracker->head, error) &&
          rejoin(tracker, step, error)))
        return TRACKER_FAILED;

    limit = lesser(source->last, tracker->head.number - source->confirmations);
    if (tracker->next > source->last && source->last <= final_block(tracker))
        return TRACKER_ENDED;
    if (tracker->next > limit)
        return TRACKER_AT_HEAD;
    return moved(tracker->next <= final_block(tracker)
                     ? take_final(tracker, lesser(limit, final_block(tracker)), step, error)
                     : take_recent(tracker, limit, error));
}

TrackerStatus tracker_advance(Tracker *tracker, Error *error) {
    Step step = {0};
    TrackerStatus status = advance(tracker, &step, error);
    row_buffer_free(&step.block.rows);
    // The head that was seen has not been checked against what was sent, or may be a wrong one.
    if (status == TRACKER_FAILED)
        tracker->head = (BlockLink){0};
    return status;
}

void tracker_free(Tracker *tracker) {
    forget_oldest(tracker, recent_count(tracker));
    buffer_free(&tracker->recents);
}
