// Parses and binds a node's query, and inlines those of its inputs where it can.
#include "ext/types/hex_text.h"
#include "pipeline/config/yaml_hints.h"
#include "pipeline/connector/node_query.h"
#include "pipeline/load/problem.h"

// Puts the query's place in the file before an error.
static bool locate(const NodeQuery *query, Error *error) {
    return config_locate(query->sql, error);
}

static Node *find_input(const Node *node, const TableName *name, Error *error) {
    if (node->type == &graph_filter.node)
        return node->inputs.items[0];
    Node *input = graph_find(graph_of(node), name->name, name->is_exact, error);
    if (!input) {
        error->has_offset = true;
        error->offset = name->offset;
    }
    return input;
}

static bool find_checks(Node *node, const NodeQuery *query, Error *error) {
    TableName name;
    node->vertex->computes_checks = rewrite_computes_dynamic_table(query->syntax);
    for (size_t cursor = 0; rewrite_next_dynamic_table(query->syntax, &cursor, &name);) {
        Node *table = graph_find_table(graph_of(node), name.name, error);
        if (!table) {
            error->has_offset = true;
            error->offset = name.offset;
            return false;
        }
        if (!vector_push(node->arena, &node->vertex->checks, table))
            return error_set_memory(error);
    }
    return true;
}

bool node_query_parse(Node *node, const Config *sql, NodeQuery *query, Error *error) {
    const char *text;
    if (!config_text(sql, &text, error))
        return false;
    query->sql = sql;
    node->vertex->query = query;
    if (yaml_hints_find_hidden_lines(sql, error))
        node_warn_at(node, sql, error);
    query->syntax = node->type == &graph_filter.node
                        ? rewrite_parse_filter(sql->text, text_of(node->name), node->arena, error)
                        : rewrite_parse(sql->text, DIALECT_TURBO, node->arena, error);
    if (!query->syntax || !rewrite_check_streaming(query->syntax, error)) {
        const Nodes *nodes = &graph_of(node)->nodes;
        for (size_t i = 0; i < nodes->count; i++)
            yaml_hints_explain_name(sql, text_of(nodes->items[i]->name), error);
        return locate(query, error);
    }

    size_t count;
    const TableName *tables = rewrite_tables(query->syntax, &count);
    for (size_t i = 0; i < count; i++) {
        Node *input = find_input(node, &tables[i], error);
        if (!input || !transform_connect(input, node, error))
            return locate(query, error);
    }
    return find_checks(node, query, error) || locate(query, error);
}

typedef struct {
    Node *node;
    NodeQuery *query;
} InputSearch;

static size_t mentions(const InputSearch *search, const Node *input) {
    size_t count, found = 0;
    const TableName *tables = rewrite_tables(search->query->syntax, &count);
    Error ignored;
    for (size_t i = 0; i < count; i++)
        found += find_input(search->node, &tables[i], &ignored) == input;
    return found;
}

static bool can_inline(const InputSearch *search, const Node *input) {
    const Graph *graph = graph_of(input);
    if (graph_output_kind(input) != OUTPUT_OF_QUERY)
        return false;
    const NodeQuery *inner = input->self;
    return input->vertex->readers.count == 1 && inner->depth < NODE_QUERY_MAX_DEPTH &&
           !input->dead_letter && !search->node->dead_letter && input != graph->inspected &&
           !graph->pipeline.settings->times_nodes && mentions(search, input) == 1;
}

static bool add_read(const InputSearch *search, Node *read, Error *error) {
    Nodes *reads = &search->query->reads;
    for (size_t i = 0; i < reads->count; i++)
        if (reads->items[i] == read)
            return true;
    return vector_push(search->node->arena, reads, read) || error_set_memory(error);
}

// A transform other than a query, such as a handler, may give its input's columns new values.
static Schema schema_of(Node *input) {
    if (!input->inputs.count || graph_output_kind(input) == OUTPUT_OF_QUERY)
        return input->schema;
    const Type *row = type_struct(input->arena, input->schema);
    row = row ? hex_text_doubt(row, input->arena) : NULL;
    return row ? row->members : (Schema){0};
}

static bool find_table(void *context, const TableName *name, Relation *relation, Error *error) {
    const InputSearch *search = context;
    Node *input = find_input(search->node, name, error);
    if (!input)
        return false;
    if (!can_inline(search, input)) {
        BatchName table = graph_batch_name(input);
        *relation = (Relation){schema_of(input), arena_copy(input->arena, text_of(table.string)),
                               .is_numbered = true, .extractions = &input->vertex->extractions};
        input->vertex->extractions.arena = input->arena;
        return input->arena->failed ? error_set_memory(error) : add_read(search, input, error);
    }

    const NodeQuery *inner = input->self;
    *relation = (Relation){input->schema, .view = inner->bound};
    input->vertex->is_inlined = true;
    if (search->query->depth <= inner->depth)
        search->query->depth = inner->depth + 1;
    for (size_t i = 0; i < inner->reads.count; i++)
        if (!add_read(search, inner->reads.items[i], error))
            return false;
    return true;
}

static void warn(void *context, Error *warning) {
    const InputSearch *search = context;
    node_warn_at(search->node, search->query->sql, warning);
}

static void refuse_extension(void *context, Error *note) {
    const InputSearch *search = context;
    config_format_location(search->query->sql, note);
    problem_in_node(search->node, note);
}

bool node_query_bind(Node *node, NodeQuery *query, Error *error) {
    const Host host = graph_host(graph_of(node));
    InputSearch search = {node, query};
    BindOptions options = {.context = &search,
                           .find_table = find_table,
                           .is_streaming = true,
                           .carried = node->vertex->key_names,
                           .carried_count = node->vertex->key_name_count,
                           .once_table = TEXT(GRAPH_ONCE_TABLE),
                           .warn = warn,
                           .note_extension =
                               node->pipeline->settings->is_portable ? refuse_extension : NULL,
                           .host = &host};
    query->bound = rewrite_bind(query->syntax, &options, node->arena, error);
    if (!query->bound)
        return locate(query, error);
    query->schema = rewrite_schema(query->bound);
    if (!rewrite_compile(query->bound, &query->statement, node->arena, error))
        return locate(query, error);
    node->vertex->reads_once |= rewrite_reads_once(query->bound);
    return true;
}

bool node_query_plan(Node *node, Error *error) {
    NodeQuery *query = node->self;
    if (!node_query_bind(node, query, error))
        return false;
    node->schema = query->schema;
    node->shows_op |= rewrite_names_op(query->bound);
    return true;
}

bool node_query_explain(Node *node, Buffer *out, Error *error) {
    const NodeQuery *query = node->self;
    if (node->vertex->is_inlined)
        buffer_format(out, "runs as part of %s\n", node->vertex->readers.items[0]->name);
    else
        cursor_explain(&query->statement, out);
    return buffer_check(out, error);
}

static bool filter_configure(Node *node, Error *error) {
    return node_query_parse(node, config_get(node->config, "filter"), node->self, error);
}

const TransformType graph_filter = {NODE_QUERY_MEMBERS("filter", .configure = filter_configure)};

typedef struct {
    const Node *node;
    const Schema *schemas;
} Trial;

static bool find_trial_table(void *context, const TableName *name, Relation *relation,
                             Error *error) {
    const Trial *trial = context;
    const Node *input = find_input(trial->node, name, error);
    if (!input)
        return false;
    *relation = (Relation){trial->schemas[input->vertex->index], TEXT("trial")};
    return relation->schema.count > 0 || error_set(error, "its columns are not known yet");
}

Schema node_query_try(const Node *node, const NodeQuery *query, const Schema *schemas, Arena *arena,
                      Text *unknown_column) {
    const Host host = graph_host(graph_of(node));
    BindOptions options = {.context = &(Trial){node, schemas},
                           .find_table = find_trial_table,
                           .is_streaming = true,
                           .carried = node->vertex->key_names,
                           .carried_count = node->vertex->key_name_count,
                           .unknown_column = unknown_column,
                           .host = &host};
    Error ignored; // the node's own `plan` will report it
    const Query *bound = rewrite_bind(query->syntax, &options, arena, &ignored);
    return bound ? rewrite_schema(bound) : (Schema){0};
}

static bool find_traced_table(void *context, const TableName *name, Relation *relation,
                              Error *error) {
    Node *node = context;
    Node *input = node->type->role == ROLE_SOURCE ? node : find_input(node, name, error);
    if (!input)
        return false;
    Text table = arena_copy(node->arena, text_of(graph_traced_name(input).string));
    *relation = (Relation){schema_of(input), table, .is_numbered = true};
    return !node->arena->failed || error_set_memory(error);
}

bool graph_compile_probe(Node *node, const Syntax *syntax, Statement *statement, Error *error) {
    const Host host = graph_host(graph_of(node));
    BindOptions options = {.context = node,
                           .find_table = find_traced_table,
                           .is_streaming = true,
                           .carried = node->vertex->key_names,
                           .carried_count = node->vertex->key_name_count,
                           .once_table = TEXT(GRAPH_TRACED_ONCE_TABLE),
                           .host = &host};
    const Query *bound = rewrite_bind(syntax, &options, node->arena, error);
    return bound && rewrite_compile(bound, statement, node->arena, error);
}
