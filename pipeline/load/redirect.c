#include "pipeline/load/redirect.h"

#include "pipeline/load/node_types.h"

// As if from a file in the working folder, which a path is then relative to.
static Config option(const char *flag, const char *key, const char *value) {
    return (Config){CONFIG_SCALAR, .file = flag, .line = 1, .key = text_of(key),
                    .text = text_of(value)};
}

// The sink's `table`, unless another sink has one of that name too, if in another schema.
static const char *stand_in_table(const Graph *graph, const Config *sink) {
    const Config *sinks = config_get(graph->root, "sinks"), *table = config_get(sink, "table");
    if (!table || !table->text.data)
        return sink->key.data;
    for (const Config *other = sinks->items; other < sinks->items + sinks->count; other++) {
        const Config *theirs = config_get(other, "table");
        if (!text_equal(other->key, sink->key) &&
            text_is_any_case(theirs ? theirs->text : other->key, table->text.data))
            return sink->key.data;
    }
    return table->text.data;
}

const Config *redirect_sink(Graph *graph, const Config *sink) {
    enum { MOST_KEYS = 5 };
    const char *target = graph->pipeline.settings->redirect;
    bool prints = strcmp(target, "-") == 0;
    const Config *type = config_get(sink, "type");
    if (prints && type && text_is_any_case(type->text, "print"))
        return sink;
    Config *map = arena_array(&graph->arena, Config, 1 + MOST_KEYS);
    if (!map)
        return NULL;
    Config *items = map + 1;
    size_t count = 0;
    const Config *from = config_get(sink, "from"), *key = config_get(sink, "primary_key");
    if (from)
        items[count++] = *from;
    if (key)
        items[count++] = *key;
    const char *const pairs[][2] = {
        {"type", prints ? "print" : "sqlite"},
        {"path", target},
        {"table", stand_in_table(graph, sink)},
    };
    for (size_t i = 0; i < (prints ? 1 : COUNT_OF(pairs)); i++)
        items[count++] = option("--redirect", pairs[i][0], pairs[i][1]);
    *map = *sink;
    map->items = items;
    map->count = count;
    return map;
}

const Config *redirect_source(Graph *graph, const Config *source) {
    static const char *const kept[] = {"primary_key", "filter", "on_error", "schema"};
    const char *path = bindings_find(&graph->pipeline.settings->datasets, source->key);
    const Config *type = config_get(source, "type");
    const NodeType *known = type ? node_type_find(ROLE_SOURCE, type->text, &(Error){0}) : NULL;
    if (!path || !type || (known && ((const SourceType *)known)->reads_files))
        return source;
    Config *map = arena_array(&graph->arena, Config, 3 + COUNT_OF(kept));
    if (!map)
        return NULL;
    Config *items = map + 1;
    size_t count = 0;
    items[count++] = option("--dataset", "type", "file");
    items[count++] = option("--dataset", "path", path);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (config_get(source, kept[i]))
            items[count++] = *config_get(source, kept[i]);
    *map = *source;
    map->items = items;
    map->count = count;
    return map;
}
