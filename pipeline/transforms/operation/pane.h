// A pane is a stretch of time with a tally for each group that has rows in it: a window, or a slice
// that several windows share.
#pragma once

#include "ext/base/hash_table.h"
#include "pipeline/transforms/operation/row_key.h"
#include "pipeline/transforms/operation/tally.h"

// Its tally, its key and its record lie after it, in one block.
typedef struct Group {
    struct Group *next;
    Text key;    // the number of its grouping set, and the RowKey of that set's columns
    Text record; // that number again, and the values of all the keys
    max_align_t tally[];
} Group;

typedef struct {
    int64_t start, end;
    HashTable groups;
    Group *first, *last; // in the order in which they came
} Pane;

// What one thread needs to work on a step's panes. Zeroed, it can be closed.
typedef struct {
    const Step *step;
    Tallier tallier;
    RowKey key;
    Arena arena;
} Grouper;

bool grouper_open(Grouper *grouper, const Step *step, Error *error);
void grouper_close(Grouper *grouper);

bool pane_add(Grouper *grouper, Pane *pane, const Value *row, Error *error);
bool pane_merge(Grouper *grouper, Pane *pane, const Pane *later, Error *error);

// Adds the groups that have no keys, as a query over no rows has them.
bool pane_add_totals(Grouper *grouper, Pane *pane, Error *error);

void pane_clear(Grouper *grouper, Pane *pane);

// Panes in order of their ends, and then of their starts. Zeroed, there are none. A pointer to one
// lasts until the next insertion or removal.
typedef struct {
    Buffer bytes;
    size_t dropped;       // so many at the front are gone
    size_t gap, gap_size; // room before the pane `gap`, where the last one was inserted
} Panes;

static inline size_t panes_count(const Panes *panes) {
    return panes->bytes.size / sizeof(Pane) - panes->dropped - panes->gap_size;
}

static inline Pane *panes_at(const Panes *panes, size_t index) {
    return (Pane *)(void *)panes->bytes.data + panes->dropped + index +
           (index >= panes->gap ? panes->gap_size : 0);
}

// The place of the first pane that does not come before such a one.
size_t panes_search(const Panes *panes, int64_t start, int64_t end);

// An empty pane; NULL on failure.
Pane *panes_insert(Panes *panes, size_t index, int64_t start, int64_t end, Error *error);

// Takes one out, for the caller to clear.
Pane panes_remove(Panes *panes, size_t index);

void panes_save(Grouper *grouper, const Panes *panes, Buffer *out);
bool panes_load(Grouper *grouper, Panes *panes, Text *rest, Error *error);
void panes_free(Grouper *grouper, Panes *panes);
