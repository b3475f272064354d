#include "pipeline/transforms/operation/partition.h"

#include <stdlib.h>

// Finds a partition, or makes it of `size` zeroed bytes, due never. NULL on failure.
static void *partitions_find(Partitions *partitions, Text key, size_t size, Error *error) {
    Partition *partition = hash_table_get(&partitions->by_key, key);
    if (partition)
        return partition;
    partition = calloc(1, size + key.size);
    if (partition) {
        partition->key = (Text){memcpy((char *)partition + size, key.data, key.size), key.size};
        if (hash_table_put(&partitions->by_key, partition->key, partition) &&
            heap_push(&partitions->by_due, &partition->item, INT64_MAX))
            return partition;
        hash_table_remove(&partitions->by_key, key);
    }
    free(partition);
    error_format_memory(error);
    return NULL;
}

void *partitions_of_row(Partitions *partitions, Stage *stage, const Value *row, size_t size,
                        Error *error) {
    return stage_key(stage, 0, row, stage->part.step->partition, error)
               ? partitions_find(partitions, buffer_text(&stage->key.bytes), size, error)
               : NULL;
}

void partitions_drop_first(Partitions *partitions) {
    Partition *partition = heap_pop(&partitions->by_due, INT64_MAX);
    hash_table_remove(&partitions->by_key, partition->key);
    free(partition);
}

bool partitions_save(const Partitions *partitions, Stage *stage, Buffer *out,
                     void (*save)(Stage *stage, const void *partition, Buffer *out), Error *error) {
    void **list = heap_list(&partitions->by_due);
    if (!list)
        return error_set_memory(error);
    record_append_integer(out, (int64_t)heap_count(&partitions->by_due));
    for (void **item = list; *item; item++) {
        const Partition *partition = *item;
        record_append_integer(out, partition->item.due);
        record_append_bytes(out, partition->key);
        save(stage, partition, out);
    }
    free((void *)list);
    return true;
}

bool partitions_load(Partitions *partitions, Stage *stage, Text *rest, size_t size,
                     bool (*load)(Stage *stage, void *partition, Text *rest, Error *error),
                     Error *error) {
    int64_t count;
    if (!record_take_integer(rest, &count))
        return false;
    for (; count > 0; count--) {
        int64_t due;
        Text key;
        if (!record_take_integer(rest, &due) || !record_take_bytes(rest, &key))
            return false;
        Partition *partition = partitions_find(partitions, key, size, error);
        if (!partition || !load(stage, partition, rest, error))
            return false;
        heap_postpone(&partitions->by_due, &partition->item, due);
    }
    return true;
}

void partitions_free(Partitions *partitions) {
    hash_table_free(&partitions->by_key);
    heap_free(&partitions->by_due);
}
