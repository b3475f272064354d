// Joins two feeds as their rows come. New rows are shown to the user's query together with the
// other feed's earlier rows that have their keys, so SQLite still judges the whole condition.
//
// A row is kept until the watermark has passed its last possible partner. If the condition puts no
// bounds on time, that is for globalStateTtl, or for good if its feed is bounded.
#include "ext/base/hash_table.h"
#include "pipeline/transforms/operation/stage.h"

#include <stdlib.h>

// A join on time takes so many new rows in a round, since SQLite compares each of them with all the
// partners of the round that have its key.
enum { TIMED_ROUND_SIZE = 64 };

// The kept rows of one feed and one key, in the order in which they are due.
typedef struct {
    Kept *first, *last;
    Kept *finger;   // where the last search ended, which the next will be near; or NULL
    uint64_t round; // the last in which they were shown
    size_t size;
    char key[];
} Bucket;

typedef struct {
    Heap rows;
    HashTable buckets[2];
    Buffer shown; // a pointer to each row in the tables, whose last column is a position in this
    uint64_t round;
    const Statement *running;
    Arrivals waiting; // for a later round
} Join;

static bool is_timed(const Stage *stage) {
    return stage->part.step->feeds.items[0].time_column != STREAM_NO_COLUMN;
}

static bool join_open(Stage *stage, Error *error __attribute__((unused))) {
    const int64_t *reach = stage->part.step->reach;
    int64_t longest = reach[0] > reach[1] ? reach[0] : reach[1];
    stage->lag = (longest > 0 ? longest : 0) + 1;
    return true;
}

// Leaves the key in the stage.
static bool find_bucket(Stage *stage, size_t feed, const Value *row, size_t side, Bucket **bucket,
                        Error *error) {
    const Step *step = stage->part.step;
    size_t width = step->feeds.items[feed].statement.schema.count;
    if (!stage_key(stage, feed, row, (Span){width - step->key_count, step->key_count}, error))
        return false;
    *bucket =
        hash_table_get(&((Join *)stage->state)->buckets[side], buffer_text(&stage->key.bytes));
    return true;
}

// The last of the bucket's rows that is due at `due` or earlier, or NULL.
static Kept *find_last_due(Bucket *bucket, int64_t due) {
    Kept *kept = bucket->finger && bucket->last->item.due > due ? bucket->finger : bucket->last;
    while (kept && kept->next && kept->next->item.due <= due)
        kept = kept->next;
    while (kept && kept->item.due > due)
        kept = kept->previous;
    bucket->finger = kept ? kept : bucket->first;
    return kept;
}

// A row with a NULL key can match nothing, and is in no bucket.
static bool link_row(Stage *stage, Kept *kept, const Value *row, Error *error) {
    const Step *step = stage->part.step;
    size_t width = step->feeds.items[kept->feed].statement.schema.count;
    for (size_t i = width - step->key_count; i < width; i++)
        if (value_is_null(row[i]))
            return true;
    Bucket *bucket;
    if (!find_bucket(stage, kept->feed, row, kept->feed, &bucket, error))
        return false;
    if (!bucket) {
        Text key = buffer_text(&stage->key.bytes);
        if (!(bucket = calloc(1, sizeof *bucket + key.size)))
            return error_set_memory(error);
        bucket->size = key.size;
        key.data = memcpy(bucket->key, key.data, key.size);
        if (!hash_table_put(&((Join *)stage->state)->buckets[kept->feed], key, bucket)) {
            free(bucket);
            return error_set_memory(error);
        }
    }
    kept->owner = bucket;
    kept->previous = find_last_due(bucket, kept->item.due);
    kept->next = kept->previous ? kept->previous->next : bucket->first;
    *(kept->previous ? &kept->previous->next : &bucket->first) = kept;
    *(kept->next ? &kept->next->previous : &bucket->last) = kept;
    return true;
}

static void drop_row(Join *join, Kept *kept) {
    Bucket *bucket = kept->owner;
    if (bucket) {
        *(kept->previous ? &kept->previous->next : &bucket->first) = kept->next;
        *(kept->next ? &kept->next->previous : &bucket->last) = kept->previous;
        if (bucket->finger == kept)
            bucket->finger = kept->next;
    }
    if (bucket && !bucket->first) {
        hash_table_remove(&join->buckets[kept->feed], (Text){bucket->key, bucket->size});
        free(bucket);
    }
    free(kept);
}

static void begin_round(Stage *stage) {
    Join *join = stage->state;
    join->round++;
    buffer_clear(&join->shown);
    for (size_t side = 0; side < 2; side++)
        row_buffer_reset(stage_table(stage, side), stage->part.step->feeds.items[side].shown.count);
}

static bool show_row(Stage *stage, Kept *kept, Error *error) {
    Join *join = stage->state;
    RowBuffer *table = stage_table(stage, kept->feed);
    Value *values = kept_values(stage, kept);
    values[table->width - 1] = value_integer((int64_t)(join->shown.size / sizeof(Kept *)));
    buffer_append(&join->shown, (Text){(const char *)&kept, sizeof(Kept *)});
    return buffer_check(&join->shown, error) && row_buffer_add(table, values, error);
}

static int64_t find_due(Stage *stage, size_t feed, const Value *row) {
    const Step *step = stage->part.step;
    if (!is_timed(stage))
        return stage->expires[feed] ? stage->ttl_clock + stage->part.operation->ttl : WATERMARK_END;
    int64_t time = row[step->feeds.items[feed].time_column].integer;
    stage->late += time < stage->watermark;
    return time + step->reach[feed] + 1;
}

// Shows the partners whose times are within reach of the row's, unless the round has them already.
static bool show_near(Stage *stage, Bucket *partners, const Kept *kept, Error *error) {
    const int64_t *reach = stage->part.step->reach;
    uint64_t round = ((const Join *)stage->state)->round;
    const Kept *before = find_last_due(partners, kept->item.due - reach[kept->feed] - 1);
    for (Kept *partner = before ? before->next : partners->first;
         partner && partner->item.due <= kept->item.due + reach[1 - kept->feed];
         partner = partner->next) {
        if (partner->round != round && !show_row(stage, partner, error))
            return false;
        partner->round = round;
    }
    return true;
}

static bool show_all(Stage *stage, Bucket *partners, Error *error) {
    uint64_t round = ((const Join *)stage->state)->round;
    for (Kept *partner = partners->first; partner && partners->round != round;
         partner = partner->next)
        if (!show_row(stage, partner, error))
            return false;
    partners->round = round;
    return true;
}

static bool take_row(Stage *stage, size_t feed, const Value *row, Error *error) {
    Join *join = stage->state;
    Kept *kept = kept_add(stage, &join->rows, feed, row, find_due(stage, feed, row), error);
    Bucket *partners;
    if (!kept || !link_row(stage, kept, row, error) ||
        !find_bucket(stage, feed, row, 1 - feed, &partners, error))
        return false;
    if (!partners)
        return true;
    return (is_timed(stage) ? show_near(stage, partners, kept, error)
                            : show_all(stage, partners, error)) &&
           show_row(stage, kept, error);
}

static bool note_matches(Stage *stage, Error *error) {
    Kept *const *shown = (Kept *const *)(const void *)((const Join *)stage->state)->shown.data;
    for (const Value *pair; stage_next(stage, &stage->part.step->matches, &pair, error);) {
        if (!pair)
            return true;
        shown[pair[0].integer]->is_matched = shown[pair[1].integer]->is_matched = true;
    }
    return false;
}

static bool join_take(Stage *stage, Arrivals rows, Error *error __attribute__((unused))) {
    ((Join *)stage->state)->waiting = rows;
    return true;
}

// Takes some of the rows that wait, and starts the query for them.
static bool take_round(Stage *stage, Error *error) {
    Join *join = stage->state;
    const Step *step = stage->part.step;
    begin_round(stage);
    Arrivals *rows = &join->waiting;
    for (size_t room = is_timed(stage) ? TIMED_ROUND_SIZE : SIZE_MAX; room && rows->count; room--) {
        if (!take_row(stage, rows->feed, rows->values, error))
            return false;
        rows->values += rows->width;
        rows->count--;
    }
    if (!join->shown.size)
        return true;
    join->running = &step->result;
    return stage_show(stage, error) && (!step->matches.sql.size || note_matches(stage, error));
}

// Drops rows that are due, and starts the query for a run of them that an outer join still owes.
static bool expire(Stage *stage, Error *error) {
    Join *join = stage->state;
    const Step *step = stage->part.step;
    int64_t time = is_timed(stage) ? stage->watermark : stage->ttl_clock;
    begin_round(stage);
    for (Kept *kept; (kept = heap_peek(&join->rows, time));) {
        bool is_owed = step->is_outer[kept->feed] && !kept->is_matched;
        if (is_owed && (stage_table(stage, 1 - kept->feed)->rows.count ||
                        stage_table(stage, kept->feed)->rows.count == STAGE_PIECE_SIZE))
            break;
        if (is_owed && !show_row(stage, kept, error))
            return false;
        drop_row(join, heap_pop(&join->rows, time));
    }
    join->running = join->shown.size ? &step->padded : NULL;
    return !join->running || stage_show(stage, error);
}

static bool join_give(Stage *stage, Error *error) {
    Join *join = stage->state;
    for (;;) {
        if (!stage_drain(stage, &join->running, error))
            return false;
        if (stage_is_full(stage))
            return true;
        bool has_waiting = join->waiting.count;
        if (!(has_waiting ? take_round : expire)(stage, error))
            return false;
        if (!has_waiting && !join->running)
            return true;
    }
}

static bool join_save(Stage *stage, Buffer *out, Error *error) {
    return kept_save_all(&((const Join *)stage->state)->rows, out, error);
}

static bool join_load(Stage *stage, Text *rest, Error *error) {
    Join *join = stage->state;
    if (!kept_load_all(stage, &join->rows, rest, error))
        return false;
    void **list = heap_list(&join->rows);
    bool ok = list || error_set_memory(error);
    for (void **item = list; ok && *item; item++)
        ok = link_row(stage, *item, kept_values(stage, *item), error);
    free((void *)list);
    return ok;
}

static void join_close(Stage *stage) {
    Join *join = stage->state;
    for (Kept *kept; (kept = heap_pop(&join->rows, INT64_MAX));)
        drop_row(join, kept);
    heap_free(&join->rows);
    hash_table_free(&join->buckets[0]);
    hash_table_free(&join->buckets[1]);
    buffer_free(&join->shown);
}

const Method join_method = {sizeof(Join), join_open, join_take, join_give,
                            join_save,    join_load, join_close};
