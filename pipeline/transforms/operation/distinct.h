// An aggregate with DISTINCT whose result is wanted after every row. The accumulator is given a row
// when the first of its like comes, and takes it back when the last has gone, so it must be one
// that can remove any row. Zeroed, with the accumulator's state after it, it is empty.
#pragma once

#include "ext/base/hash_table.h"
#include "ext/functions/function.h"

typedef struct {
    HashTable rows; // a BagEntry for each key
    max_align_t state[];
} Distinct;

// Counts the call's arguments in (1) or out (-1).
bool distinct_change(Distinct *distinct, int64_t count, Call *call);
bool distinct_merge(Distinct *distinct, const Distinct *other, Call *call);

// It is stored as a bag (types/bag.h).
void distinct_append_bag(const Distinct *distinct, Buffer *bag);
bool distinct_add_bag(Distinct *distinct, const Buffer *bag, Call *call);

void distinct_free(Distinct *distinct);
