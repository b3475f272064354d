// A row is appended without looking for its like. Whenever that has doubled the bag, it is settled:
// sorted, with equal rows folded into one. The bag opens with its size as it was then.
#include "ext/types/bag.h"

#include "ext/types/order.h"
#include "ext/types/record.h"

#include <stdlib.h>

enum { SLACK = 512 }; // bytes that are never worth settling

static int by_key(const void *a, const void *b) {
    return text_compare(((const BagEntry *)a)->key, ((const BagEntry *)b)->key);
}

static Text entries_of(const Buffer *bag) {
    return text_drop(buffer_text(bag), sizeof(size_t));
}

bool bag_list(const Buffer *bag, Arena *scratch, BagEntries *entries, Error *error) {
    *entries = (BagEntries){0};
    Text rest = entries_of(bag);
    for (BagEntry entry; record_take_bytes(&rest, &entry.key) &&
                         record_take_bytes(&rest, &entry.row) &&
                         record_take_integer(&rest, &entry.count);)
        if (!vector_push(scratch, entries, entry))
            return error_set_memory(error);
    if (!entries->count)
        return true;
    qsort(entries->items, entries->count, sizeof(BagEntry), by_key);
    BagEntry *last = entries->items;
    for (size_t i = 1; i < entries->count; i++) {
        if (text_equal(last->key, entries->items[i].key))
            last->count += entries->items[i].count;
        else
            *++last = entries->items[i];
    }
    entries->count = (size_t)(last - entries->items) + 1;
    return true;
}

static void begin(Buffer *bag) {
    if (!bag->size)
        buffer_append(bag, (Text){(const char *)&(size_t){0}, sizeof(size_t)});
}

void bag_append(Buffer *bag, BagEntry entry) {
    begin(bag);
    record_append_bytes(bag, entry.key);
    record_append_bytes(bag, entry.row);
    record_append_integer(bag, entry.count);
}

static bool settle_if_due(Buffer *bag, Arena *scratch, Error *error) {
    if (!buffer_check(bag, error))
        return false;
    size_t settled_size;
    memcpy(&settled_size, bag->data, sizeof settled_size);
    if (bag->size < 2 * settled_size + SLACK)
        return true;
    BagEntries entries;
    if (!bag_list(bag, scratch, &entries, error))
        return false;
    Buffer settled = {0};
    begin(&settled);
    for (size_t i = 0; i < entries.count; i++)
        bag_append(&settled, entries.items[i]);
    buffer_free(bag);
    *bag = settled;
    if (!buffer_check(bag, error))
        return false;
    memcpy(bag->data, &bag->size, sizeof bag->size);
    return true;
}

bool bag_draft(Buffer *room, const Type *const *types, const Value *row, size_t width,
               Arena *scratch, BagEntry *entry, Error *error) {
    size_t start = room->size;
    for (size_t i = 0; i < width; i++)
        if (!order_append_key(room, types[i], row[i], scratch, error))
            return false;
    size_t key_size = room->size - start;
    record_append(room, row, width);
    Text draft = arena_copy(scratch, text_drop(buffer_text(room), start));
    if (!draft.data || room->failed)
        return error_set_memory(error);
    room->size = start;
    *entry = (BagEntry){text_take(draft, key_size), text_drop(draft, key_size), 1};
    return true;
}

bool bag_add(Buffer *bag, const Type *const *types, const Value *row, size_t width, Arena *scratch,
             Error *error) {
    BagEntry entry;
    if (!bag_draft(bag, types, row, width, scratch, &entry, error))
        return false;
    bag_append(bag, entry);
    return settle_if_due(bag, scratch, error);
}

bool bag_merge(Buffer *bag, const Buffer *other, Arena *scratch, Error *error) {
    begin(bag);
    buffer_append(bag, entries_of(other));
    return settle_if_due(bag, scratch, error);
}
