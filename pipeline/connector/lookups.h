// What a source may know of the lookup tables that its rows fill or are checked in, so that it can
// keep in step with other sources, and fetch only the rows that a check will keep.
#pragma once

#include "ext/rewrite/demand.h"
#include "ext/rewrite/selection.h"
#include "pipeline/connector/transform.h"

// ---- From `plan` on, once the source has its `schema`

// The rows that the nodes downstream may keep, and what they need of a column. With a `table`, only
// the nodes count that fill it.
Selection source_selection(const Node *source, const Node *table);
Demand source_demand(const Node *node, const Node *table, Text column);

// ---- From `open` on

// All the pipeline's nodes, upstream first.
const Nodes *lookups_all_nodes(const Node *node);

// Whether `table` is a lookup table that the source's rows are checked in, or fill.
bool lookup_checks_source(const Node *table, const Node *source);
bool lookup_is_filled_by(const Node *table, const Node *source);

// Whether a SELECT without FROM gives it keys.
bool lookup_has_constants(const Node *table);

// As LookupTable's `list`.
bool lookup_list(Node *table, bool heeds_stream, uint64_t *version, KeyVisitor visitor,
                 Error *error);

// ---- From a source's `next`

// Waits until the table has the keys of all earlier batches.
bool lookup_await(Task *task, const Node *table, Error *error);

// Whether the engine asks `source` for nothing just now, as a table must first be filled.
bool source_awaits_table(const Node *source);

// ---- Rehearsals
//
// A rehearsal runs queries over rows that a source has not given yet, and changes nothing. With a
// table, it runs those that fill it, to find the keys that the rows will add. Without, it runs
// those that read the source itself, which shows the cells that they need.

typedef struct Rehearsal Rehearsal;

// Only for queries whose result depends on nothing but their rows.
bool rehearsal_is_possible(const Node *source, const Node *table);

// From `start`. Afterwards one thread at a time may use it, and the source's `close` closes it.
Rehearsal *rehearsal_open(const Node *source, const Node *table, Error *error);
bool rehearsal_run(Rehearsal *rehearsal, Rows *rows, KeyVisitor visitor, Error *error);
void rehearsal_close(Rehearsal *rehearsal); // takes NULL too
