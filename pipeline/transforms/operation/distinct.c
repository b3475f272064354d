#include "pipeline/transforms/operation/distinct.h"

#include "ext/types/bag.h"
#include "ext/types/record.h"

#include <stdlib.h>

// Its key and its row lie after it, in one block.
static BagEntry *add_entry(Distinct *distinct, BagEntry entry) {
    BagEntry *own = malloc(sizeof *own + entry.key.size + entry.row.size);
    if (!own)
        return NULL;
    char *bytes = (char *)(own + 1);
    *own =
        (BagEntry){{memcpy(bytes, entry.key.data, entry.key.size), entry.key.size},
                   {memcpy(bytes + entry.key.size, entry.row.data, entry.row.size), entry.row.size},
                   entry.count};
    if (hash_table_put(&distinct->rows, own->key, own))
        return own;
    free(own);
    return NULL;
}

static bool count_entry(Distinct *distinct, BagEntry entry, Call *call) {
    BagEntry *own = hash_table_get(&distinct->rows, entry.key);
    if (own && (own->count += entry.count))
        return true;
    Value *row = arena_array(call->scratch, Value, call->count);
    if (!row || (!own && !(own = add_entry(distinct, entry))))
        return error_set_memory(call->error);
    Text record = own->row;
    record_take(&record, row, call->count);
    call->arguments = row;
    const Accumulator *accumulator = call->function->accumulator;
    if (own->count)
        return accumulator->add(distinct->state, call);
    bool ok = accumulator->remove(distinct->state, call);
    hash_table_remove(&distinct->rows, own->key);
    free(own);
    return ok;
}

bool distinct_change(Distinct *distinct, int64_t count, Call *call) {
    BagEntry entry;
    if (!bag_draft(call->out, call->types, call->arguments, call->count, call->scratch, &entry,
                   call->error))
        return false;
    entry.count = count;
    return count_entry(distinct, entry, call);
}

bool distinct_merge(Distinct *distinct, const Distinct *other, Call *call) {
    for (HashEntry *slot = NULL; (slot = hash_table_next(&other->rows, slot));)
        if (!count_entry(distinct, *(const BagEntry *)slot->value, call))
            return false;
    return true;
}

void distinct_append_bag(const Distinct *distinct, Buffer *bag) {
    for (HashEntry *slot = NULL; (slot = hash_table_next(&distinct->rows, slot));)
        bag_append(bag, *(const BagEntry *)slot->value);
}

bool distinct_add_bag(Distinct *distinct, const Buffer *bag, Call *call) {
    BagEntries entries;
    bool ok = bag_list(bag, call->scratch, &entries, call->error);
    for (size_t i = 0; ok && i < entries.count; i++)
        ok = count_entry(distinct, entries.items[i], call);
    return ok;
}

void distinct_free(Distinct *distinct) {
    for (HashEntry *slot = NULL; (slot = hash_table_next(&distinct->rows, slot));)
        free(slot->value);
    hash_table_free(&distinct->rows);
}
