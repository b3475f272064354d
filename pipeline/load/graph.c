#include "pipeline/load/graph.h"

#include "ext/base/suggest.h"
#include "pipeline/config/fixture.h"

#include <stdio.h>

Node *graph_find(const Graph *graph, Text name, bool exact, Error *error) {
    Suggestion suggestion = {.typed = name};
    Node *same = NULL, *similar = NULL;
    bool is_ambiguous = false;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        Node *node = graph->nodes.items[i];
        if (node->type->role == ROLE_SINK)
            continue;
        suggestion_consider(&suggestion, text_of(node->name));
        // A filter comes after its source and has its name, so the last match wins.
        // A node that could not add its parts stands in for them.
        if (text_is(name, node->name) ||
            (graph_has_parts(node) && node->vertex->is_broken &&
             text_is(text_take(name, text_find(name, TEXT("."))), node->name)))
            same = node;
        if (text_is_any_case(name, node->name)) {
            is_ambiguous |= similar && similar->name != node->name;
            similar = node;
        }
    }
    if (same || (similar && !exact && !is_ambiguous))
        return same ? same : similar;
    error_format(error, "there is no source or transform called '%.*s'", TEXT_BRIEF(name));
    suggestion_format_hint(&suggestion, error);
    return NULL;
}

Node *graph_find_table(const Graph *graph, Text name, Error *error) {
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < graph->nodes.count; i++) {
        Node *node = graph->nodes.items[i];
        if (!graph_lookup_table(node))
            continue;
        if (text_is(name, node->name))
            return node;
        suggestion_consider(&suggestion, text_of(node->name));
    }
    error_format(error, "there is no dynamic table called '%.*s'", TEXT_BRIEF(name));
    suggestion_format_hint(&suggestion, error);
    return NULL;
}

bool transform_connect(Node *input, Node *node, Error *error) {
    if (graph_lookup_table(input)) {
        error_format(error, "the dynamic table '%s' gives no rows", input->name);
        return error_hint(error, "test a value with dynamic_table_check('%s', value)", input->name);
    }
    for (size_t i = 0; i < node->inputs.count; i++)
        if (node->inputs.items[i] == input)
            return true;
    return (vector_push(node->arena, &node->inputs, input) &&
            vector_push(node->arena, &input->vertex->readers, node)) ||
           error_set_memory(error);
}

bool transform_add_input(Node *node, Text name, const Config *where, Error *error) {
    Node *input = graph_find(graph_of(node), name, false, error);
    return (input && transform_connect(input, node, error)) || config_locate(where, error);
}

size_t transform_number(const Node *node) {
    return node->vertex->index + 1;
}

void transform_expect(Node *node, Schema columns) {
    node->vertex->expected = columns;
}

const Nodes *transform_readers(const Node *node) {
    return &node->vertex->readers;
}

size_t transform_count_sources(const Node *node) {
    const Nodes *nodes = &graph_of(node)->nodes;
    size_t count = 0;
    for (size_t i = 0; i < nodes->count; i++)
        count += nodes->items[i]->type->role == ROLE_SOURCE;
    return count;
}

const Nodes *transform_sources(const Node *node) {
    return &node->vertex->sources;
}

// The offsets of a topic mean the same to every source that has read it, and to other runners.
uint64_t source_origin(const Node *source, Text part) {
    return marks_origin(text_of(source->name), part) ^
           (source->is_partitioned ? 0 : source->vertex->generation);
}

bool transform_mixes_parts(const Node *node) {
    for (size_t i = 0; i < node->vertex->sources.count; i++)
        if (node->vertex->sources.items[i]->vertex->traits.mixes_parts)
            return true;
    return false;
}

bool transform_may_be_quiet(const Node *source) {
    return source->is_endless || source->vertex->traits.replay == REPLAY_NEVER;
}

// A lookup table must have all of a batch's keys before any of its rows are checked, and bad rows
// are found by running `work` again on each.
bool transform_may_give_pieces(const Node *node) {
    return !node->dead_letter && node->vertex->index >= graph_of(node)->table_feeders;
}

void source_delegate(Node *node, const SourceType *type) {
    node->type = &type->node;
}

static const char *abi_path(void *context, Text url) {
    const Graph *graph = context;
    return bindings_find(&graph->pipeline.settings->abis, url);
}

static bool answer_call(void *context, const EthCall *call, Text *values, Error *error) {
    const Fixture *fixture = ((const Graph *)context)->pipeline.settings->fixture;
    return fixture->answer_call(fixture->context, call, values, error);
}

Host graph_host(const Graph *graph) {
    const char *path = graph->pipeline.path, *slash = strrchr(path, '/');
    return (Host){.context = (void *)graph,
                  .abi_path = abi_path,
                  .folder = text_between(path, slash ? slash + 1 : path),
                  .answer_call = graph->pipeline.settings->fixture ? answer_call : NULL};
}

BatchName graph_batch_name(const Node *node) {
    BatchName name;
    (void)snprintf(name.string, sizeof name.string, "rows_%zu", node->vertex->index);
    return name;
}

BatchName graph_traced_name(const Node *node) {
    BatchName name;
    (void)snprintf(name.string, sizeof name.string, "traced_%zu", node->vertex->index);
    return name;
}

void graph_close(Graph *graph) {
    for (size_t i = graph->nodes.count; !graph->is_closed && i-- > 0;) {
        Node *node = graph->nodes.items[i];
        if (node->type->close)
            node->type->close(node);
    }
    graph->is_closed = true;
}

void graph_free(Graph *graph) {
    graph_close(graph);
    arena_free(&graph->arena);
}
