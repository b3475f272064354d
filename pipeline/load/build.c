// Makes a node of each entry in the file, and takes the graph through the steps of loading.
#include "ext/base/suggest.h"
#include "pipeline/load/node_types.h"
#include "pipeline/load/problem.h"
#include "pipeline/load/redirect.h"
#include "pipeline/load/repeated_keys.h"

// Stands in for an unknown type, so that the node's readers are not blamed too.
static const NodeType *unknown_type(Role role) {
    static const SourceType source = {{ROLE_SOURCE, "unknown"}};
    static const TransformType transform = {{ROLE_TRANSFORM, "unknown"}};
    static const SinkType sink = {{ROLE_SINK, "unknown"}};
    return role == ROLE_SOURCE ? &source.node : role == ROLE_SINK ? &sink.node : &transform.node;
}

static Node *add_node(Graph *graph, const NodeType *type, const Config *config, Error *error) {
    Arena *arena = &graph->arena;
    Node *node = arena_new(arena, Node);
    Vertex *vertex = arena_new(arena, Vertex);
    void *self = arena_allocate(arena, 1, type->size + 1);
    if (!node || !vertex || !self || !vector_push(arena, &graph->nodes, node)) {
        error_format_memory(error);
        return NULL;
    }
    *vertex = (Vertex){.index = graph->nodes.count - 1, .keys = type->keys};
    *node = (Node){.type = type,
                   .name = config->key.data,
                   .config = config,
                   .pipeline = &graph->pipeline,
                   .arena = arena,
                   .self = self,
                   .batch_size = type->batch_size,
                   .flush_interval = type->flush_interval,
                   .vertex = vertex};
    return node;
}

Node *transform_add_part(Node *whole, const TransformType *type, Text name, bool is_output,
                         Error *error) {
    if (graph_of(whole)->nodes.count >= GRAPH_MAX_NODES) {
        error_format(error, "a pipeline has at most %d nodes", GRAPH_MAX_NODES);
        return NULL;
    }
    Config *config = arena_new(whole->arena, Config);
    if (!config || !name.data) {
        error_format_memory(error);
        return NULL;
    }
    *config = *whole->config;
    config->key = name;
    config->count = is_output ? config->count : 0;
    Node *part = add_node(graph_of(whole), &type->node, config, error);
    if (part)
        part->vertex->whole = whole;
    return part;
}

static const NodeType *find_type(Role role, const Config *config, Error *error) {
    if (config->kind != CONFIG_MAP) {
        error_format(error, "a %s must be a map of keys, such as type", role_name(role));
        error_format_hint(error, "indent its keys below its name, with a space after each colon");
        return NULL;
    }
    const Config *name = config_get(config, "type");
    if (name)
        return node_type_find(role, name->text, error);
    if (role == ROLE_TRANSFORM)
        return node_type_default();
    error_format(error, "a %s needs the key 'type'", role_name(role));
    return NULL;
}

// The node's keys, and those under its `options` that it does not have itself. NULL when memory has
// run out.
static const Config *lift_options(const Config *node, Arena *arena) {
    const Config *options = config_get(node, "options");
    if (!options || options->kind != CONFIG_MAP)
        return node;
    Config *lifted = arena_new(arena, Config);
    Config *items = arena_array(arena, Config, node->count + options->count);
    if (!lifted || !items)
        return NULL;
    *lifted = *node;
    lifted->items = items;
    lifted->count = 0;
    for (size_t i = 0; i < node->count; i++)
        if (&node->items[i] != options)
            items[lifted->count++] = node->items[i];
    for (size_t i = 0; i < options->count; i++)
        if (!config_get(node, options->items[i].key.data))
            items[lifted->count++] = options->items[i];
    return lifted;
}

// False only for what makes going on pointless.
static bool add_entry(Graph *graph, Role role, const Config *config, Error *error) {
    if (graph->nodes.count >= GRAPH_MAX_NODES)
        return config_error(config, error, "a pipeline has at most %d nodes", GRAPH_MAX_NODES);
    const Node *twin = role == ROLE_SINK ? NULL : graph_find(graph, config->key, true, error);
    if (twin)
        return config_error(config, error, "'%s' is also the name of the source on line %zu",
                            twin->name, twin->config->line);
    if (role == ROLE_SINK && graph->pipeline.settings->redirect && config->kind == CONFIG_MAP &&
        !(config = redirect_sink(graph, config)))
        return error_set_memory(error);
    if (role == ROLE_SOURCE && !(config = redirect_source(graph, config)))
        return error_set_memory(error);

    const NodeType *type = find_type(role, config, error);
    if (type && type->plugin_name && !(config = lift_options(config, &graph->arena)))
        return error_set_memory(error);
    Node *node = add_node(graph, type ? type : unknown_type(role), config, error);
    if (node && (!type || (graph_has_parts(node) && !transform_type(node)->expand(node, error))))
        problem_breaks_node(node, error);
    if (!node || role != ROLE_SOURCE || !config_get(config, "filter"))
        return node;
    Node *filter = add_node(graph, &graph_filter.node, config, error);
    return filter && transform_connect(node, filter, error);
}

static bool add_section(Graph *graph, const Config *root, Role role, Error *error) {
    static const char *const names[] = {"sources", "transforms", "sinks"};
    const Config *section = config_get(root, names[role]);
    if (!section)
        section = config_get(config_get(root, "definition"), names[role]);
    if (section &&
        (section->kind == CONFIG_SCALAR || (section->kind == CONFIG_LIST && section->count > 0))) {
        error_format(error, "%s must be a map from a name to a %s", names[role], role_name(role));
        error_format_hint(error, "write each as `NAME:`, with its keys indented below");
        return config_locate(section, error);
    }
    if (!section || section->count == 0)
        return role == ROLE_TRANSFORM ||
               config_error(root, error, "the pipeline has no %s", names[role]);
    for (size_t i = 0; i < section->count; i++)
        if (!add_entry(graph, role, &section->items[i], error))
            return false;
    return true;
}

const char *source_bound_path(const Node *node, const char *alias) {
    const Bindings *datasets = &node->pipeline->settings->datasets;
    const char *path = bindings_find(datasets, text_of(node->name));
    if (!alias || !vector_push(node->arena, &graph_of(node)->aliases, alias))
        return path;
    return path ? path : bindings_find(datasets, text_of(alias));
}

// A misspelt name would otherwise leave a source reading what the file says.
static void warn_of_unused_datasets(const Graph *graph) {
    const Bindings *datasets = &graph->pipeline.settings->datasets;
    for (size_t i = 0; i < datasets->count; i++) {
        Suggestion suggestion = {.typed = datasets->items[i].name};
        bool is_used = text_is_among(suggestion.typed, graph->aliases.items, graph->aliases.count);
        for (size_t j = 0; j < graph->nodes.count; j++) {
            const Node *node = graph->nodes.items[j];
            if (node->type->role != ROLE_SOURCE)
                continue;
            // A broken source may not have come as far as naming its alias.
            is_used |= text_is(suggestion.typed, node->name) || node->vertex->is_broken;
            suggestion_consider(&suggestion, text_of(node->name));
        }
        if (is_used)
            continue;
        Error error;
        error_format(&error, "--dataset: no source is called '%.*s'", TEXT_BRIEF(suggestion.typed));
        suggestion_format_hint(&suggestion, &error);
        graph->pipeline.settings->report(true, error_text(&error).string);
    }
}

// Unlike a query, --inspect may name a sink.
static const Node *find_inspected(const Graph *graph, const char *name, Error *error) {
    const Node *found = graph_find(graph, text_of(name), false, error);
    for (size_t i = 0; !found && i < graph->nodes.count; i++)
        if (strcmp(graph->nodes.items[i]->name, name) == 0)
            found = graph->nodes.items[i];
    if (!found)
        error_format_prefix(error, "--inspect");
    return found;
}

static void check_rebuilds(Graph *graph) {
    const SinkNames *names = &graph->pipeline.settings->rebuilds;
    for (size_t i = 0; !graph->is_broken && i < names->count; i++) {
        Error error;
        if (!graph_check_rebuild(graph, names->items[i], &error)) {
            error_format_prefix(&error, "--rebuild");
            problem_add(graph, &error);
        }
    }
}

static bool add_nodes(Graph *graph, Error *error) {
    const char *inspected = graph->pipeline.settings->inspect;
    if (!graph_read_pipeline_keys(graph, graph->root, error) ||
        !add_section(graph, graph->root, ROLE_SOURCE, error) ||
        !add_section(graph, graph->root, ROLE_TRANSFORM, error) ||
        !add_section(graph, graph->root, ROLE_SINK, error)) {
        problem_add(graph, error);
        return false;
    }
    graph->inspected = inspected ? find_inspected(graph, inspected, error) : NULL;
    if (inspected && !graph->inspected)
        problem_add(graph, error);
    for (size_t i = 0; i < graph->nodes.count; i++)
        graph_configure(graph->nodes.items[i]);
    return true;
}

// What is traced counts toward what the sources must fetch, which they work out in their plans.
static void plan(Graph *graph) {
    graph_parse_condition(graph);
    graph_plan(graph);
    graph_bind_condition(graph);
    repeated_keys_warn(graph);
}

static Graph empty_graph(Graph *graph, const Config *root, const Settings *settings) {
    return (Graph){{.path = root->file,
                    .settings = settings,
                    .is_trial = settings->redirect || settings->fixture,
                    .graph = graph},
                   root};
}

bool graph_load(Graph *graph, const Config *root, const Settings *settings) {
    *graph = empty_graph(graph, root, settings);
    if (add_nodes(graph, &(Error){0})) {
        warn_of_unused_datasets(graph);
        plan(graph);
        check_rebuilds(graph);
    }
    problems_show(graph);
    return !graph->is_broken;
}

static void say_nothing(bool is_warning, const char *message) {
    (void)is_warning, (void)message;
}

bool graph_reload(Graph *graph, Pass pass, const SinkNames *sinks) {
    const Settings *settings = graph->pipeline.settings;
    Settings quiet = *settings;
    quiet.report = say_nothing;
    Graph fresh = empty_graph(graph, graph->root, &quiet);
    fresh.pipeline.pass = pass;
    fresh.state = graph->state;
    graph_free(graph);
    *graph = fresh;
    if (add_nodes(graph, &(Error){0})) {
        if (pipeline_is_backfill(&graph->pipeline))
            graph_prune(graph, sinks);
        plan(graph);
    }
    problems_show(graph);
    graph->pipeline.settings = settings;
    return !graph->is_broken;
}
