// A pipeline as the engine sees it: a checked graph of nodes, ready to run. Connectors see none of
// this but the Pipeline and the Nodes.
//
//   build.c     makes a node of each entry in the file
//   keys.c      reads each node's keys, and connects it to its inputs
//   plan.c      sorts the nodes, and works out what each one gives
//   query.c     parses and binds the nodes' queries
//   assume.c    stands in for a source whose columns are not known
//   demand.c    tells a node what the queries downstream need of it
//   lineage.c   traces what is upstream of each node, and cuts a graph down to some sinks
//   trace.c     compiles the condition of --trace
//   graph.c     finds, connects and closes nodes
#pragma once

#include "pipeline/connector/sink.h"
#include "pipeline/connector/source.h"
#include "pipeline/connector/transform.h"

#include <assert.h>

enum { GRAPH_MAX_NODES = 1000 };

typedef struct Problem Problem;

typedef struct Graph {
    Pipeline pipeline;
    const Config *root;
    Arena arena;
    Nodes nodes;          // upstream first, once they are planned
    size_t table_feeders; // so many of the first nodes are lookup tables, or upstream of one
    int64_t checkpoint_interval;
    const Node *inspected;
    VECTOR(const char *) aliases; // other names by which --dataset may mean a source
    VECTOR(Problem) problems;
    bool is_broken, is_closed;
    struct State *state; // once the engine has opened it
    struct Run *run;
} Graph;

// What holds for a node because it holds for that node or one upstream.
typedef struct {
    bool is_unrepeatable; // a replay might give other rows, or give them in other batches
    bool has_state;       // its rows depend on earlier batches
    bool has_reorgs;
    bool has_changes;    // there may be updates and deletes, apart from retractions
    bool tests_op;       // a query reads OP_COLUMN, so what a reorg means is the user's business
    bool runs_user_code; // which may do likewise
} Ancestry;

// The sinks that a node's rows matter to. See graph_choose_sinks.
typedef enum { SERVES_CHOSEN = 1, SERVES_OTHERS = 2 } Service;

// A node's place in the graph.
typedef struct Vertex {
    size_t index;
    const Key *keys;               // its type's, as the file names it
    Nodes readers;                 // the nodes that have this one as an input
    Nodes checks;                  // the lookup tables that its query names
    bool computes_checks;          // and it may check any other, by a computed name
    const struct NodeQuery *query; // the one that it has parsed, or NULL
    Node *whole;                   // the node that this one is a part of, or NULL
    bool is_broken;                // it has an error, or an input that has

    const Text *key_names; // its own `primary_key`
    size_t key_name_count;

    SourceTraits traits;        // a source's
    Schema expected;            // see transform_expect
    const char *listed_columns; // see source_assume_columns
    bool writes_stdout;
    const char *output_path; // a sink's file
    Text destination;        // see sink_set_destination

    Nodes sources; // those upstream, or itself
    Ancestry ancestry;
    Service serves;

    Text state_key;      // "sink NAME": what its state belongs to
    uint64_t identity;   // a hash of what it reads or writes
    uint64_t meaning;    // of all else that decides its rows
    uint64_t lineage;    // of both, and those of all nodes upstream
    uint64_t generation; // not 0 for a source or a sink that an edit has added to the run

    // A source's, if the condition of --trace applies to it.
    const Syntax *trace_syntax;
    Statement trace_statement;

    Extractions extractions; // what its readers' queries take from within its columns
    bool is_inlined;         // its query is part of its one reader's
    bool reads_once;         // it has a SELECT without FROM, so the opening batch concerns it
} Vertex;

static inline Graph *graph_of(const Node *node) {
    return node->pipeline->graph;
}

static inline const SourceType *source_type(const Node *node) {
    assert(node->type->role == ROLE_SOURCE);
    return (const SourceType *)node->type;
}

static inline const TransformType *transform_type(const Node *node) {
    assert(node->type->role == ROLE_TRANSFORM);
    return (const TransformType *)node->type;
}

static inline const SinkType *sink_type(const Node *node) {
    assert(node->type->role == ROLE_SINK);
    return (const SinkType *)node->type;
}

// NULL unless the node is a lookup table.
static inline const LookupTable *graph_lookup_table(const Node *node) {
    return node->type->role == ROLE_TRANSFORM ? transform_type(node)->lookup : NULL;
}

static inline OutputKind graph_output_kind(const Node *node) {
    return node->type->role == ROLE_TRANSFORM ? transform_type(node)->output : OUTPUT_UNKNOWN;
}

static inline bool graph_holds_rows(const Node *node) {
    return node->type->role == ROLE_TRANSFORM && transform_type(node)->holds_rows;
}

// Whether the node has parts that do its work.
static inline bool graph_has_parts(const Node *node) {
    return node->type->role == ROLE_TRANSFORM && transform_type(node)->expand;
}

// A source's `filter` is a node of its own, which follows the source and has its name.
extern const TransformType graph_filter;

// The keys that the engine reads from the top of the file, and from a node of each role.
extern const Key pipeline_keys[];
extern const Key *const role_keys[];

// Configures and plans. Every problem found goes to the settings' `complain`, and the result is
// then false. Either way the graph must be freed, and `root` must last until then.
bool graph_load(Graph *graph, const Config *root, const Settings *settings);

// Frees the graph and loads it again for another pass, without repeating its warnings. A backfill
// has only the named sinks, and what they need.
bool graph_reload(Graph *graph, Pass pass, const SinkNames *sinks);

// Sets each node's `serves`.
void graph_choose_sinks(Graph *graph, const SinkNames *names);

// Whether the sink of that name can be backfilled; and whether all its rows can be replaced too.
bool graph_check_backfill(Graph *graph, const char *name, Error *error);
bool graph_check_rebuild(Graph *graph, const char *name, Error *error);

bool graph_is_among(const Node *node, const Nodes *nodes);

// Closes the nodes, unless that has been done. graph_free does it too.
void graph_close(Graph *graph);
void graph_free(Graph *graph);

// The node that gives the rows known as `name`: for a source with a filter, the filter. Unless
// `exact`, letter case is free where that leaves one node.
Node *graph_find(const Graph *graph, Text name, bool exact, Error *error);

// The lookup table called `name`.
Node *graph_find_table(const Graph *graph, Text name, Error *error);

// Where the pipeline's queries find ABIs, and what answers them in a test. Its `context` is the
// graph.
Host graph_host(const Graph *graph);

// What SQL calls the table that shows a node's rows, and the one that has a row once in a run.
typedef struct {
    char string[32];
} BatchName;

BatchName graph_batch_name(const Node *node);
#define GRAPH_ONCE_TABLE "turbo_opening_row"

// The same for the tables that show only a traced row, and what the nodes have made of it.
BatchName graph_traced_name(const Node *node);
#define GRAPH_TRACED_ONCE_TABLE "turbo_traced_no_row"

// Compiles a query over those tables, which finds its inputs as the node's own query does. A
// source's reads that source.
bool graph_compile_probe(Node *node, const Syntax *syntax, Statement *statement, Error *error);

// ---- The steps of graph_load

bool graph_read_pipeline_keys(Graph *graph, const Config *root, Error *error);
void graph_configure(Node *node);
void graph_prune(Graph *graph, const SinkNames *names);
void graph_parse_condition(Graph *graph);
void graph_plan(Graph *graph);
bool graph_assume_columns(Graph *graph, Error *error); // once the sources are planned
void graph_bind_condition(Graph *graph);
bool graph_trace(Node *node, Error *error);
