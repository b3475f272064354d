// Feeds a dataset from files. Those of a known EVM dataset are converted to its columns; any others
// are read as `type: file` reads them. dump_plan.c works out the columns, and dump.c gives the
// rows.
#pragma once

#include "pipeline/sources/dataset/dump_layout.h"

typedef struct {
    Reader *reader;
    bool converts;
    DumpLayout layout;
    Schema own;            // the dataset's
    VECTOR(size_t) extras; // which of the dump's further columns are kept
    size_t block_column;   // SIZE_MAX unless rows are to be left out by their block

    DumpMemory memory;
    bool has_warned_of_time;
} Dump;

static inline Dump *dump_of(const Node *node) {
    return ((const DatasetSource *)node->self)->feed;
}

// The node's `plan`. It makes the Dump.
bool dump_plan(Node *node, Error *error);
