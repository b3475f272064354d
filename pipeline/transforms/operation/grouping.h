// What the methods that have panes share: turning a window that has ended into rows.
#pragma once

#include "pipeline/transforms/operation/stage.h"

// The first member of such a method's state.
typedef struct {
    Grouper grouper;
    Pane window;       // the one being emitted
    const Group *next; // in it, or in the pane that stands for it
} Grouping;

static inline Grouper *grouper_of(Stage *stage) {
    return &((Grouping *)stage->state)->grouper;
}

bool grouping_open(Stage *stage, Error *error);
void grouping_close(Stage *stage);

// Starts to emit a window. Its groups are those of `pane`, which must not change meanwhile.
void grouping_begin(Stage *stage, int64_t start, int64_t end, const Pane *pane);

// Emits more of that window. Unless the stage is full afterwards, it is done, and `window` is
// empty.
bool grouping_give(Stage *stage, Error *error);
