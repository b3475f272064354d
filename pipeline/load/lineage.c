// What each node owes to those upstream of it, and the part of a graph that some sinks need.
#include "ext/base/suggest.h"
#include "pipeline/connector/node_query.h"
#include "pipeline/load/graph.h"

bool graph_is_among(const Node *node, const Nodes *nodes) {
    for (size_t i = 0; i < nodes->count; i++)
        if (nodes->items[i] == node)
            return true;
    return false;
}

// ---- From the sources down

static bool add_source(const Node *node, Node *source) {
    Nodes *sources = &node->vertex->sources;
    return graph_is_among(source, sources) || vector_push(node->arena, sources, source);
}

static void trace_transform(const Node *node) {
    const TransformType *type = transform_type(node);
    Ancestry *ancestry = &node->vertex->ancestry;
    ancestry->is_unrepeatable |= type->depends_on_timing && type->depends_on_timing(node);
    ancestry->has_state |= type->node.save != NULL;
    ancestry->runs_user_code |= type->sets_op;
    ancestry->has_changes |= type->sets_op;
    if (type->output != OUTPUT_OF_QUERY)
        return;
    const NodeQuery *query = node->self;
    ancestry->tests_op |= node_query_tests_op(node, query);
    ancestry->has_changes |=
        ancestry->tests_op || rewrite_naming(query->syntax, TEXT(OP_COLUMN)) == NAMING_DEFINES;
}

bool graph_trace(Node *node, Error *error) {
    Ancestry *own = &node->vertex->ancestry;
    if (node->type->role == ROLE_SOURCE) {
        own->has_reorgs = node->vertex->traits.has_reorgs;
        own->has_changes = node->shows_op && !own->has_reorgs;
        return add_source(node, node) || error_set_memory(error);
    }
    for (size_t i = 0; i < node->inputs.count; i++) {
        const Vertex *input = node->inputs.items[i]->vertex;
        own->is_unrepeatable |= input->ancestry.is_unrepeatable;
        own->has_state |= input->ancestry.has_state;
        own->has_reorgs |= input->ancestry.has_reorgs;
        own->has_changes |= input->ancestry.has_changes;
        own->tests_op |= input->ancestry.tests_op;
        own->runs_user_code |= input->ancestry.runs_user_code;
        for (size_t j = 0; j < input->sources.count; j++)
            if (!add_source(node, input->sources.items[j]))
                return error_set_memory(error);
    }
    own->has_state |= node->vertex->checks.count > 0 || node->vertex->computes_checks;
    if (node->type->role == ROLE_TRANSFORM)
        trace_transform(node);
    return true;
}

bool sink_has_reorgs(const Node *node) {
    return node->vertex->ancestry.has_reorgs && !node->vertex->ancestry.tests_op;
}

bool sink_has_many_sources(const Node *node) {
    return node->vertex->sources.count > 1;
}

bool sink_takes_changes(const Node *node) {
    return node->vertex->ancestry.has_changes;
}

void sink_append_inputs(const Node *node, Buffer *out) {
    for (size_t i = 0; i < node->vertex->sources.count; i++) {
        const Node *source = node->vertex->sources.items[i];
        if (source_type(source)->identify_inputs)
            source_type(source)->identify_inputs(source, out);
    }
}

// ---- From the sinks up

static void mark_upstream(const Node *node, Service service) {
    Vertex *vertex = node->vertex;
    if (vertex->serves & service)
        return;
    vertex->serves |= service;
    for (size_t i = 0; i < node->inputs.count; i++)
        mark_upstream(node->inputs.items[i], service);
    for (size_t i = 0; i < vertex->checks.count; i++)
        mark_upstream(vertex->checks.items[i], service);
    for (size_t i = 0; vertex->computes_checks && i < graph_of(node)->nodes.count; i++)
        if (graph_lookup_table(graph_of(node)->nodes.items[i]))
            mark_upstream(graph_of(node)->nodes.items[i], service);
    // A part cannot run without its whole.
    if (vertex->whole && service == SERVES_CHOSEN)
        mark_upstream(vertex->whole, service);
}

void graph_choose_sinks(Graph *graph, const SinkNames *names) {
    for (size_t i = 0; i < graph->nodes.count; i++)
        graph->nodes.items[i]->vertex->serves = 0;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.items[i];
        if (node->type->role != ROLE_SINK)
            continue;
        bool is_chosen = text_is_among(text_of(node->name), names->items, names->count);
        mark_upstream(node, is_chosen ? SERVES_CHOSEN : SERVES_OTHERS);
    }
}

static bool is_kept(const Node *node) {
    return node->vertex->serves & SERVES_CHOSEN;
}

static void keep_chosen(Nodes *nodes) {
    size_t count = 0;
    for (size_t i = 0; i < nodes->count; i++)
        if (is_kept(nodes->items[i]))
            nodes->items[count++] = nodes->items[i];
    nodes->count = count;
}

void graph_prune(Graph *graph, const SinkNames *names) {
    graph_choose_sinks(graph, names);
    for (size_t i = 0; i < graph->nodes.count; i++) {
        Node *node = graph->nodes.items[i];
        keep_chosen(&node->vertex->readers);
        if (!is_kept(node) && node->type->close)
            node->type->close(node);
    }
    keep_chosen(&graph->nodes);
}

// ---- What can be backfilled

static const Node *find_sink(const Graph *graph, const char *name, Error *error) {
    Suggestion suggestion = {.typed = text_of(name)};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.items[i];
        if (node->type->role != ROLE_SINK)
            continue;
        if (strcmp(node->name, name) == 0)
            return node;
        suggestion_consider(&suggestion, text_of(node->name));
    }
    error_format(error, "there is no sink called '%s'", name);
    suggestion_format_hint(&suggestion, error);
    return NULL;
}

bool graph_check_backfill(Graph *graph, const char *name, Error *error) {
    const Node *sink = find_sink(graph, name, error);
    if (!sink)
        return false;
    if (!sink_type(sink)->can_rebuild || sink->vertex->writes_stdout) {
        error_format(error, "what the %s sink '%s' has delivered cannot be replaced",
                     sink->type->name, name);
        return error_hint(error,
                          "only files and the tables of SQLite, Postgres and MySQL can be rebuilt");
    }
    graph_choose_sinks(graph, &(SinkNames){&name, 1});
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.items[i];
        if (node->type->role == ROLE_SOURCE && (node->vertex->serves & SERVES_CHOSEN) &&
            !node->vertex->traits.can_backfill)
            return error_set(error, "'%s' needs '%s', which cannot be read again from its start",
                             name, node->name);
    }
    return true;
}

bool graph_check_rebuild(Graph *graph, const char *name, Error *error) {
    if (!graph_check_backfill(graph, name, error))
        return false;
    const Node *sink = find_sink(graph, name, error);
    Text destination = sink->vertex->destination;
    for (size_t i = 0; destination.size && i < graph->nodes.count; i++) {
        const Node *other = graph->nodes.items[i];
        if (other == sink || !text_equal(other->vertex->destination, destination))
            continue;
        error_format(error, "'%s' shares its table with '%s', whose rows would be lost", name,
                     other->name);
        return error_hint(error, "write the table from one sink, over a UNION ALL of both inputs");
    }
    return true;
}
