// Tells a node, while it is planned, what the nodes downstream need of it. Their queries are parsed
// by then, but not yet bound.
#include "pipeline/load/demand.h"

#include "pipeline/connector/lookups.h"
#include "pipeline/load/graph.h"

#include <stdlib.h>

// A graph can have very many paths. Past this many steps, everything counts as needed.
enum { MAX_STEPS = 2000 };

// NULL unless the node gives the result of a query.
static const NodeQuery *query_of(const Node *node) {
    return !node->vertex->is_broken && graph_output_kind(node) == OUTPUT_OF_QUERY ? node->self
                                                                                  : NULL;
}

const NodeQuery *graph_query(const Node *node) {
    bool fills_table =
        graph_lookup_table(node) && node->inputs.count > 0 && !node->vertex->is_broken;
    return fills_table ? node->self : query_of(node);
}

// Without memory to find out, it may.
bool graph_leads_to(const Node *node, const Node *goal) {
    const Nodes *nodes = &graph_of(node)->nodes;
    bool *leads = calloc(nodes->count, sizeof *leads);
    if (!leads)
        return true;
    leads[goal->vertex->index] = true;
    for (size_t i = goal->vertex->index; i > node->vertex->index; i--)
        for (size_t k = 0; leads[i] && k < nodes->items[i]->inputs.count; k++)
            leads[nodes->items[i]->inputs.items[k]->vertex->index] = true;
    bool does = leads[node->vertex->index];
    free(leads);
    return does;
}

Schema source_expected_schema(const Node *node) {
    Schema common = {0};
    for (size_t i = 0; i < node->vertex->readers.count; i++) {
        const Node *reader = node->vertex->readers.items[i];
        Schema own = reader->type == &graph_filter.node ? source_expected_schema(reader)
                                                        : reader->vertex->expected;
        if (i > 0 && !type_equal(&(Type){TYPE_STRUCT, .members = own},
                                 &(Type){TYPE_STRUCT, .members = common}))
            return (Schema){0};
        common = own;
    }
    return common;
}

// ---- One column's demand

typedef struct {
    const Node *node;
    const Node *goal; // the only table that counts, or NULL
    size_t *steps_left;
} Asked;

static bool counts(const Asked *asked, const Node *reader) {
    return !asked->goal || graph_leads_to(reader, asked->goal);
}

// A query carries its primary key along, even if it does not select it.
static bool is_in_key(const Vertex *vertex, Text column) {
    for (size_t i = 0; i < vertex->key_name_count; i++)
        if (text_equal_any_case(vertex->key_names[i], column))
            return true;
    return false;
}

static Demand demand_of_readers(void *context, Text column) {
    const Asked *asked = context;
    const Node *node = asked->node;
    const Nodes *readers = &node->vertex->readers;
    Demand demand = DEMAND_ALL;
    for (size_t i = 0, count = 0; i < readers->count && node != graph_of(node)->inspected; i++) {
        const Node *reader = readers->items[i];
        if (!counts(asked, reader))
            continue;
        if (!graph_query(reader))
            return DEMAND_ALL;
        DemandOptions options = {node->name, &(Asked){reader, asked->goal, asked->steps_left},
                                 demand_of_readers, node->arena, asked->steps_left};
        Demand own = rewrite_demand(graph_query(reader)->syntax, column, &options);
        own.is_read = own.is_read || reader->dead_letter || is_in_key(reader->vertex, column);
        demand = count++ ? demand_either(demand, own, node->arena) : own;
    }
    return demand;
}

static Demand demand_all(void *context, Text column) {
    (void)context, (void)column;
    return DEMAND_ALL;
}

// A test sees every node's rows whole. --trace must see the rows that the queries would drop, but
// it does not widen the run's range of blocks.
Demand source_demand(const Node *node, const Node *table, Text column) {
    if (node->pipeline->settings->fixture)
        return DEMAND_ALL;
    Demand demand = demand_of_readers(&(Asked){node, table, &(size_t){MAX_STEPS}}, column);
    if (!node->vertex->trace_syntax)
        return demand;
    DemandOptions options = {node->name, NULL, demand_all, node->arena, &(size_t){MAX_STEPS}};
    Demand traced = rewrite_demand(node->vertex->trace_syntax, column, &options);
    traced.low = demand.low;
    traced.high = demand.high;
    return demand_either(demand, traced, node->arena);
}

// ---- The rows that are selected

static Selection selection_of_readers(void *context, const Derivations *columns) {
    const Asked *asked = context;
    const Node *node = asked->node;
    const Nodes *readers = &node->vertex->readers;
    const Host host = graph_host(graph_of(node));
    Selection selection = {0};
    for (size_t i = 0, count = 0; i < readers->count && node != graph_of(node)->inspected; i++) {
        const Node *reader = readers->items[i];
        if (!counts(asked, reader))
            continue;
        if (!graph_query(reader))
            return (Selection){0};
        SelectionOptions options = {.table = node->name,
                                    .input = columns,
                                    .context = &(Asked){reader, asked->goal, asked->steps_left},
                                    .of_result = selection_of_readers,
                                    .host = &host,
                                    .may_download = !node->pipeline->settings->is_offline,
                                    .arena = node->arena,
                                    .steps_left = asked->steps_left};
        Selection own = rewrite_selection(graph_query(reader)->syntax, &options);
        selection = count++ ? selection_either(selection, own, node->arena) : own;
    }
    return selection;
}

Selection source_selection(const Node *source, const Node *table) {
    if (source->pipeline->settings->fixture || (source->vertex->trace_syntax && !table))
        return (Selection){0};
    return selection_of_readers(&(Asked){source, table, &(size_t){MAX_STEPS}},
                                derivations_of_table(source->schema, source->arena));
}

// ---- Names

static Naming naming_of_readers(const Node *node, Text column, size_t *steps_left) {
    Naming strongest = NAMING_NONE;
    for (size_t i = 0; *steps_left && i < node->vertex->readers.count; i++) {
        const Node *reader = node->vertex->readers.items[i];
        const NodeQuery *query = query_of(reader);
        --*steps_left;
        Naming naming = query ? rewrite_naming(query->syntax, column) : NAMING_PASSES;
        if (naming == NAMING_PASSES && (query || graph_output_kind(reader) == OUTPUT_AS_INPUT))
            naming = naming_of_readers(reader, column, steps_left);
        strongest = naming > strongest && naming != NAMING_DEFINES ? naming : strongest;
    }
    return strongest;
}

Naming source_naming(const Node *node, Text column) {
    return naming_of_readers(node, column, &(size_t){MAX_STEPS});
}

static Demand demand_all_but_op(void *context, Text column) {
    (void)context;
    Demand demand = DEMAND_ALL;
    demand.is_read = !text_is(column, OP_COLUMN);
    return demand;
}

bool node_query_tests_op(const Node *node, const NodeQuery *query) {
    for (size_t i = 0; i < node->inputs.count; i++) {
        DemandOptions options = {node->inputs.items[i]->name, NULL, demand_all_but_op, node->arena,
                                 &(size_t){MAX_STEPS}};
        if (rewrite_naming(query->syntax, TEXT(OP_COLUMN)) >= NAMING_READS &&
            rewrite_demand(query->syntax, TEXT(OP_COLUMN), &options).is_read)
            return true;
    }
    return false;
}

// ---- Columns that nobody has declared

Text transform_find_missed_column(const Node *node, Arena *arena) {
    const Nodes *nodes = &graph_of(node)->nodes;
    size_t own = node->vertex->index;
    Schema *schemas = arena_array(arena, Schema, nodes->count); // what each gives, if that is known
    bool *is_downstream = arena_array(arena, bool, nodes->count);
    if (!schemas || !is_downstream)
        return (Text){0};
    is_downstream[own] = true;
    for (size_t i = 0; i < nodes->count; i++) {
        const Node *other = nodes->items[i];
        schemas[i] = i <= own ? other->schema : (Schema){0};
        for (size_t k = 0; k < other->inputs.count; k++)
            is_downstream[i] |= is_downstream[other->inputs.items[k]->vertex->index];
        if (i <= own || other->vertex->is_broken || other->inputs.count == 0)
            continue;
        Text missed = {0};
        if (query_of(other))
            schemas[i] = node_query_try(other, query_of(other), schemas, arena, &missed);
        else if (graph_output_kind(other) == OUTPUT_AS_INPUT)
            schemas[i] = schemas[other->inputs.items[0]->vertex->index];
        if (missed.size && is_downstream[i])
            return missed;
    }
    return (Text){0};
}
