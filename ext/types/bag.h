// Distinct rows with their counts, held in the bytes of one Buffer so that a bag can be merged and
// stored as it is. An empty buffer is an empty bag.
#pragma once

#include "ext/types/value.h"

bool bag_add(Buffer *bag, const Type *const *types, const Value *row, size_t width, Arena *scratch,
             Error *error);
bool bag_merge(Buffer *bag, const Buffer *other, Arena *scratch, Error *error);

typedef struct {
    Text key; // types/order.h
    Text row; // types/record.h
    int64_t count;
} BagEntry;

typedef VECTOR(BagEntry) BagEntries;

// Each distinct row once, in order. The entries point into the bag.
bool bag_list(const Buffer *bag, Arena *scratch, BagEntries *entries, Error *error);

// The two halves of bag_add, but for the folding of equal rows. The entry is made at the end of
// `room`, which is left as it was, and lies in `scratch`.
bool bag_draft(Buffer *room, const Type *const *types, const Value *row, size_t width,
               Arena *scratch, BagEntry *entry, Error *error);
void bag_append(Buffer *bag, BagEntry entry);
