// What a method keeps for each value of PARTITION BY, until it falls due.
#pragma once

#include "ext/base/hash_table.h"
#include "pipeline/transforms/operation/stage.h"

// The first member of whatever is kept.
typedef struct {
    HeapItem item;
    Text key;
} Partition;

// Zeroed, there are none.
typedef struct {
    HashTable by_key;
    Heap by_due;
} Partitions;

// Finds the partition of a row of the stage's feed, or makes it of `size` zeroed bytes, due never.
// NULL on failure.
void *partitions_of_row(Partitions *partitions, Stage *stage, const Value *row, size_t size,
                        Error *error);

// Frees the one that is due first.
void partitions_drop_first(Partitions *partitions);

// `save` and `load` are for what follows the Partition.
bool partitions_save(const Partitions *partitions, Stage *stage, Buffer *out,
                     void (*save)(Stage *stage, const void *partition, Buffer *out), Error *error);
bool partitions_load(Partitions *partitions, Stage *stage, Text *rest, size_t size,
                     bool (*load)(Stage *stage, void *partition, Text *rest, Error *error),
                     Error *error);

// Once all have been dropped.
void partitions_free(Partitions *partitions);
