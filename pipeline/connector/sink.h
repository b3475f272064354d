// The contract with a sink. sinks/blackhole.c is the smallest, and sinks/print.c a typical one. A
// sink that keeps a database's table gets most of this from table_sink.h.
#pragma once

#include "pipeline/connector/marks.h"
#include "pipeline/connector/node.h"

// What a sink guarantees after a crash, and how. In a reorg, the first two are given a delete for
// each row that they had from the block, which the engine has kept. The third undoes it itself.
typedef enum {
    DELIVERY_AT_LEAST_ONCE,
    DELIVERY_ROLLED_BACK,   // exactly once: `start` takes back all that followed the checkpoint
    DELIVERY_TRANSACTIONAL, // exactly once: it stores a position with the rows of whole batches
} Delivery;

typedef struct {
    NodeType node;
    Delivery delivery;
    bool can_rebuild; // it takes part in PASS_REBUILD
    bool wants_ticks; // `commit` is called for every batch, with rows or not

    // Its input is planned.
    bool (*plan)(Node *node, Error *error);

    // Called when the batch brings it rows.
    bool (*work)(Task *task, Error *error);
    bool (*commit)(Task *task, Error *error);

    // Delivers all that `commit` has taken. It runs in commit's turn: when `batch_size` rows wait,
    // when the oldest has waited `flush_interval`, and at every checkpoint, even with none.
    bool (*flush)(Task *task, Error *error);

    // The run or the backfill is complete and saved: publish the result. After a crash just here, a
    // resumed run opens the node and calls this again.
    bool (*finish)(Node *node, Error *error);
} SinkType;

// For `configure`. The sinks that write to standard output take turns as one, so that their lines
// keep an order.
void sink_claim_stdout(Node *node);

// From `plan` on: refuses to write to `path` if the pipeline has another use for it. A folder's
// ends in '/'.
bool sink_check_output(const Node *node, const char *path, Error *error);

// ---- For DELIVERY_TRANSACTIONAL
//
// Such a sink's retractions have no `input`. If the pipeline's own queries make of a reorg what
// they will, every batch comes to it as final.

// For `plan`: names its table, in words that another sink of the same table would use too. Neither
// of two such sinks can be rebuilt. It takes the result of arena_format.
bool sink_set_destination(Node *node, Text destination, Error *error);

// Whether it may be given tentative blocks, and whether more than one source feeds it.
bool sink_has_reorgs(const Node *node);
bool sink_has_many_sources(const Node *node);

// Whether its input may hold updates or deletes, apart from retractions.
bool sink_takes_changes(const Node *node);

// In `open`: appends what identify_inputs gives, for each source upstream.
void sink_append_inputs(const Node *node, Buffer *out);

// In `open`: the sink has these stretches of its sources, and is not to be given them again.
bool sink_withhold(Node *node, const Marks *marks, Error *error);

// In `open`: adds the marks of a position that was stored with state format 1.
bool sink_migrate_position(const Node *node, Text position, Marks *marks, Error *error);

// In `open`: it `has` less than it had at the checkpoint, as `reason` says. True if a backfill will
// bring them before the run goes on.
bool sink_request_repair(Node *node, const Marks *has, const Error *reason);

// It is about to write, so a failure no longer leaves everything as it was.
void sink_note_write(const Node *node);

// What it has stored is not what it expected. Once it has failed, with the error that it has set,
// the run is resumed from its checkpoint rather than ended. Always false.
bool sink_request_resume(const Node *node);
