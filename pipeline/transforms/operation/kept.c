// Rows that wait in a heap.
#include "pipeline/transforms/operation/stage.h"

#include <stdlib.h>

static size_t width_of(const Stage *stage, size_t feed) {
    return stage->part.step->feeds.items[feed].statement.schema.count;
}

static Kept *make(size_t feed, Text record, int64_t due, Error *error) {
    Kept *kept = malloc(sizeof *kept + record.size);
    if (!kept) {
        error_format_memory(error);
        return NULL;
    }
    *kept = (Kept){{due}, .feed = (uint32_t)feed, .size = record.size};
    memcpy(kept->record, record.data, record.size);
    return kept;
}

static Kept *push(Heap *heap, Kept *kept, Error *error) {
    if (!kept || heap_push(heap, &kept->item, kept->item.due))
        return kept;
    free(kept);
    error_format_memory(error);
    return NULL;
}

Kept *kept_add(Stage *stage, Heap *heap, size_t feed, const Value *row, int64_t due, Error *error) {
    stage_note_due(stage, due, due);
    buffer_clear(&stage->key.bytes);
    record_append(&stage->key.bytes, row, width_of(stage, feed));
    return buffer_check(&stage->key.bytes, error)
               ? push(heap, make(feed, buffer_text(&stage->key.bytes), due, error), error)
               : NULL;
}

Value *kept_values(Stage *stage, const Kept *kept) {
    record_take(&(Text){kept->record, kept->size}, stage->values, width_of(stage, kept->feed));
    return stage->values;
}

void kept_save(const Kept *kept, Buffer *out) {
    record_append_integer(out, kept->feed);
    record_append_integer(out, kept->item.due);
    record_append_integer(out, kept->is_matched);
    record_append_bytes(out, (Text){kept->record, kept->size});
}

Kept *kept_load(const Stage *stage, Text *rest, Error *error) {
    int64_t feed, due, is_matched;
    Text record;
    if (!record_take_integer(rest, &feed) || (size_t)feed >= stage->part.step->feeds.count ||
        !record_take_integer(rest, &due) || !record_take_integer(rest, &is_matched) ||
        !record_take_bytes(rest, &record))
        return NULL;
    Kept *kept = make((size_t)feed, record, due, error);
    if (kept)
        kept->is_matched = is_matched;
    return kept;
}

bool kept_save_all(const Heap *heap, Buffer *out, Error *error) {
    void **list = heap_list(heap);
    if (!list)
        return error_set_memory(error);
    record_append_integer(out, (int64_t)heap_count(heap));
    for (void **item = list; *item; item++)
        kept_save(*item, out);
    free((void *)list);
    return true;
}

bool kept_load_all(Stage *stage, Heap *heap, Text *rest, Error *error) {
    int64_t count = 0;
    bool ok = record_take_integer(rest, &count);
    for (int64_t i = 0; ok && i < count; i++)
        ok = push(heap, kept_load(stage, rest, error), error);
    return ok;
}

void kept_free_all(Heap *heap) {
    for (void *kept; (kept = heap_pop(heap, INT64_MAX));)
        free(kept);
    heap_free(heap);
}
