// Builds the tree from libyaml's events.
#include "pipeline/config/config.h"

#include "ext/base/hash_table.h"
#include "ext/base/utf8.h"
#include "pipeline/config/excerpt.h"

#include <stdio.h>
#include <yaml.h>

// Aliases count as often as they are used, so a few lines cannot stand for a vast tree. A long
// text counts as several values.
enum { MAX_VALUES = 1000000, BYTES_PER_VALUE = 64, READ_SIZE = 16 << 10 };

// What text copied from a web page is often indented with.
#define NO_BREAK_SPACE TEXT("\xc2\xa0")

typedef struct {
    Config value;
    size_t weight; // how many values it holds
    size_t height; // how deep they go
} Anchor;

typedef VECTOR(Config) Configs;

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *file;
    VECTOR(Text) lines;
    HashTable anchors;
    size_t values;
    size_t deepest; // within the value being read
    Arena *arena;
    Error *error;
} Loader;

static bool load_value(Loader *loader, size_t depth, Config *value);

static Text line_at(const Loader *loader, size_t index) {
    return index < loader->lines.count ? loader->lines.items[index] : TEXT("");
}

static bool syntax_error(const Loader *loader) {
    const yaml_parser_t *parser = &loader->parser;
    Error *error = loader->error;
    if (parser->error == YAML_MEMORY_ERROR)
        return error_set_memory(error);
    if (parser->error == YAML_READER_ERROR) {
        size_t index = 0;
        for (size_t end = 0; (end += line_at(loader, index).size + 1) <= parser->problem_offset;)
            index++;
        error_format(error, "%s:%zu: %s", loader->file, index + 1, parser->problem);
        return error_hint(error, "save the file as UTF-8");
    }
    Text line = line_at(loader, parser->problem_mark.line);
    error_format_at(error, utf8_offset(line, parser->problem_mark.column), "invalid YAML: %s",
                    parser->problem);
    if (parser->problem_mark.line < loader->lines.count)
        excerpt_locate_line(error, loader->lines.items, parser->problem_mark.line, loader->file);
    else
        error_locate(error, line, loader->file, parser->problem_mark.line + 1, 0);
    if (text_find(line, TEXT("\t")) != TEXT_NOT_FOUND)
        return error_hint(error, "indent with spaces, not tabs");
    if (text_find(line, NO_BREAK_SPACE) != TEXT_NOT_FOUND)
        return error_hint(error, "the line holds a no-break space: type a plain one");
    return error_hint(error, "check the indentation, and quote a value that holds ': ' or write "
                             "it on the lines after a '|'");
}

static bool advance(Loader *loader) {
    yaml_event_delete(&loader->event);
    return yaml_parser_parse(&loader->parser, &loader->event) || syntax_error(loader);
}

static void note_spelling(const Loader *loader, Config *value) {
    const yaml_event_t *event = &loader->event;
    yaml_scalar_style_t style = event->data.scalar.style;
    bool is_block = style == YAML_LITERAL_SCALAR_STYLE || style == YAML_FOLDED_SCALAR_STYLE;
    size_t first = event->start_mark.line + is_block, last = event->end_mark.line;
    if (first > last || first >= loader->lines.count)
        return;
    Text end = loader->lines.items[last < loader->lines.count ? last : loader->lines.count - 1];
    value->spelling = text_between(loader->lines.items[first].data, end.data + end.size);
    value->spelling_line = first + 1;
    value->spelling_column = is_block ? 0 : event->start_mark.column + !value->is_plain;
}

static bool load_scalar(Loader *loader, Config *value) {
    const yaml_event_t *event = &loader->event;
    yaml_scalar_style_t style = event->data.scalar.style;
    Text text = {(const char *)event->data.scalar.value, event->data.scalar.length};
    if (memchr(text.data, 0, text.size))
        return config_error(value, loader->error, "a value cannot hold NUL");
    value->is_plain = style == YAML_PLAIN_SCALAR_STYLE;
    if (value->is_plain && text_starts_with(text, NO_BREAK_SPACE))
        return config_error(value, loader->error, "a no-break space stands for a plain one");
    bool is_null = text.size == 0 || text_is(text, "~") || text_is_any_case(text, "null");
    value->kind = value->is_plain && is_null ? CONFIG_NULL : CONFIG_SCALAR;
    value->text = arena_copy(loader->arena, text);
    loader->values += text.size / BYTES_PER_VALUE;
    note_spelling(loader, value);
    return value->text.data || error_set_memory(loader->error);
}

static bool load_list(Loader *loader, size_t depth, Config *list) {
    Configs items = {0};
    while (advance(loader)) {
        if (loader->event.type == YAML_SEQUENCE_END_EVENT) {
            list->kind = CONFIG_LIST;
            list->items = items.items;
            list->count = items.count;
            return true;
        }
        Config item;
        if (!load_value(loader, depth + 1, &item))
            return false;
        if (!vector_push(loader->arena, &items, item))
            return error_set_memory(loader->error);
    }
    return false;
}

typedef struct {
    Configs items;
    HashTable keys;
    Config merged; // the value of `<<`
    bool has_merged;
} MapBuilder;

static bool map_add(Loader *loader, MapBuilder *map, Config item) {
    return (hash_table_put(&map->keys, item.key, map) &&
            vector_push(loader->arena, &map->items, item)) ||
           error_set_memory(loader->error);
}

static bool load_member(Loader *loader, size_t depth, MapBuilder *map) {
    Config key, item;
    if (!load_value(loader, depth + 1, &key))
        return false;
    if (!key.text.data)
        return config_error(&key, loader->error, "a key must be text");
    if (!advance(loader) || !load_value(loader, depth + 1, &item))
        return false;
    item.key = key.text;
    item.line = key.line;
    if (key.is_plain && text_is(key.text, "<<")) {
        if (map->has_merged)
            return config_error(&key, loader->error,
                                "'<<' is given twice; merge a list, as in <<: [*a, *b]");
        map->merged = item;
        map->has_merged = true;
        return true;
    }
    if (hash_table_find(&map->keys, key.text))
        return config_error(&key, loader->error, "'%.*s' is given twice", TEXT_BRIEF(key.text));
    return map_add(loader, map, item);
}

// Adds the members of `<<` that the map does not have itself.
static bool merge(Loader *loader, MapBuilder *map, const Config *from) {
    if (from->kind == CONFIG_SCALAR)
        return config_error(from, loader->error, "'<<' takes a map, or a list of maps");
    for (size_t i = 0; i < from->count; i++) {
        const Config *item = &from->items[i];
        if (from->kind == CONFIG_LIST
                ? !merge(loader, map, item)
                : !hash_table_find(&map->keys, item->key) && !map_add(loader, map, *item))
            return false;
    }
    return true;
}

static bool load_map(Loader *loader, size_t depth, Config *value) {
    MapBuilder map = {0};
    bool ok = advance(loader);
    while (ok && loader->event.type != YAML_MAPPING_END_EVENT)
        ok = load_member(loader, depth, &map) && advance(loader);
    ok = ok && merge(loader, &map, &map.merged);
    hash_table_free(&map.keys);
    value->kind = CONFIG_MAP;
    value->items = map.items.items;
    value->count = map.items.count;
    return ok;
}

static bool check_limits(Loader *loader, size_t depth, const Config *value) {
    if (depth > CONFIG_MAX_DEPTH)
        return config_error(value, loader->error, "nested more than %d deep", CONFIG_MAX_DEPTH);
    if (loader->values > MAX_VALUES)
        return config_error(value, loader->error,
                            "with its aliases, the file has more than %d values", MAX_VALUES);
    if (loader->deepest < depth)
        loader->deepest = depth;
    return true;
}

static bool load_alias(Loader *loader, size_t depth, Config *value) {
    Text name = text_of((const char *)loader->event.data.alias.anchor);
    const Anchor *anchor = hash_table_get(&loader->anchors, name);
    if (!anchor) {
        size_t index = value->line - 1;
        if (index < loader->lines.count && excerpt_is_private(loader->lines.items, index))
            name = TEXT("…");
        error_format(loader->error, "there is no anchor &%.*s", TEXT_BRIEF(name));
        error_format_hint(loader->error, "quote a value that starts with '*'");
        return config_locate(value, loader->error);
    }
    loader->values += anchor->weight;
    if (!check_limits(loader, depth + anchor->height, value))
        return false;
    *value = anchor->value;
    return true;
}

static const yaml_char_t *anchor_of(const yaml_event_t *event) {
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT:
        return event->data.sequence_start.anchor;
    default:
        return event->data.mapping_start.anchor;
    }
}

// Reads the value that starts at the current event, and stops on its last event.
static bool load_value(Loader *loader, size_t depth, Config *value) {
    yaml_event_type_t type = loader->event.type;
    *value = (Config){.file = loader->file, .line = loader->event.start_mark.line + 1};
    if (!check_limits(loader, depth, value))
        return false;
    if (type == YAML_ALIAS_EVENT)
        return load_alias(loader, depth, value);

    const char *label = (const char *)anchor_of(&loader->event);
    Text name = label ? arena_copy(loader->arena, text_of(label)) : TEXT("");
    size_t before = loader->values++, deepest_before = loader->deepest;
    loader->deepest = depth;
    bool ok = type == YAML_SCALAR_EVENT           ? load_scalar(loader, value)
              : type == YAML_SEQUENCE_START_EVENT ? load_list(loader, depth, value)
                                                  : load_map(loader, depth, value);
    size_t height = loader->deepest - depth;
    if (loader->deepest < deepest_before)
        loader->deepest = deepest_before;
    if (!ok || !label)
        return ok;
    Anchor *anchor = arena_new(loader->arena, Anchor);
    if (!anchor || !name.data || !hash_table_put(&loader->anchors, name, anchor))
        return error_set_memory(loader->error);
    *anchor = (Anchor){*value, loader->values - before, height};
    return true;
}

static bool load_document(Loader *loader, Config *root) {
    do {
        if (!advance(loader))
            return false;
    } while (loader->event.type == YAML_STREAM_START_EVENT ||
             loader->event.type == YAML_DOCUMENT_START_EVENT);
    if (loader->event.type == YAML_STREAM_END_EVENT)
        return error_set(loader->error, "%s is empty", loader->file);
    if (!load_value(loader, 0, root))
        return false;
    while (advance(loader)) {
        const yaml_event_t *event = &loader->event;
        if (event->type == YAML_STREAM_END_EVENT)
            return true;
        bool is_blank = event->type == YAML_SCALAR_EVENT && event->data.scalar.length == 0;
        if (!is_blank && event->type != YAML_DOCUMENT_START_EVENT &&
            event->type != YAML_DOCUMENT_END_EVENT)
            return error_set(loader->error,
                             "%s:%zu: a file holds one pipeline, and this is a second",
                             loader->file, event->start_mark.line + 1);
    }
    return false;
}

static bool read_file(const char *path, Buffer *contents, Error *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set_errno(error, "cannot open %s", path);
    for (char *room; contents->size <= CONFIG_MAX_SIZE && !feof(file) && !ferror(file) &&
                     (room = buffer_reserve(contents, READ_SIZE));)
        contents->size += fread(room, 1, READ_SIZE, file);
    bool ok = !ferror(file) || error_set_errno(error, "cannot read %s", path);
    (void)fclose(file);
    if (contents->size > CONFIG_MAX_SIZE)
        return error_set(error, "%s is larger than %d MiB", path, CONFIG_MAX_SIZE >> 20);
    return ok && buffer_check(contents, error);
}

static bool load_text(Loader *loader, Text source, Config *root) {
    text_consume(&source, TEXT("\xef\xbb\xbf"));
    if (!(source = arena_copy(loader->arena, source)).data)
        return error_set_memory(loader->error);
    Text rest = source;
    for (Text line; text_split(&rest, '\n', &line);)
        if (!vector_push(loader->arena, &loader->lines, line))
            return error_set_memory(loader->error);
    if (!yaml_parser_initialize(&loader->parser))
        return error_set_memory(loader->error);
    yaml_parser_set_input_string(&loader->parser, (const unsigned char *)source.data, source.size);
    bool ok = load_document(loader, root);
    yaml_event_delete(&loader->event);
    yaml_parser_delete(&loader->parser);
    hash_table_free(&loader->anchors);
    return ok;
}

const Config *config_parse(Text yaml, const char *origin, Arena *arena, Error *error) {
    Loader loader = {.file = origin, .arena = arena, .error = error};
    Config *root = arena_new(arena, Config);
    return (root || error_set_memory(error)) && load_text(&loader, yaml, root) ? root : NULL;
}

const Config *config_load(const char *path, Arena *arena, Error *error) {
    Buffer contents = {0};
    const Config *root = read_file(path, &contents, error)
                             ? config_parse(buffer_text(&contents), path, arena, error)
                             : NULL;
    buffer_free(&contents);
    return root;
}
