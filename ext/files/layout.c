#include "ext/files/layout.h"

#include "ext/codec/url.h"
#include "ext/files/logs/event.h"
#include "ext/files/methods.h"
#include "ext/files/stated.h"
#include "ext/types/type_name.h"

#include <stdlib.h>

// How each kind of user writes an option and its value, and a column and its type.
static const struct {
    const char *option[2], *declaration[3];
} notations[] = {
    [READER_FOR_PIPELINE] = {{"", ": "}, {"schema: {'", "': '", "'}"}},
    [READER_FOR_SQL] = {{"", "="}, {"schema='\"", "\" ", "'"}},
    [READER_FOR_COMMAND] = {{"--", " "}, {"--schema '\"", "\" ", "'"}},
};

bool layout_hint_option(const Layout *layout, const char *advice, const char *key,
                        const char *value, Error *error) {
    const char *const *marks = notations[layout->options->user].option;
    return error_hint(error, "%s:  %s%s%s%s", advice, marks[0], key, marks[1], value);
}

void layout_hint_declaration(const Layout *layout, const char *advice, Text name, const Type *type,
                             Error *error) {
    const char *const *marks = notations[layout->options->user].declaration;
    error_format_hint(error, "%s:  %s%.*s%s%s%s", advice, marks[0], TEXT_BRIEF(name), marks[1],
                      type_name(type).string, marks[2]);
}

Layout *layout_new(const ReaderOptions *options, Columns *columns, Error *error) {
    Layout *layout = malloc(sizeof *layout);
    if (layout)
        *layout = (Layout){.options = options, .columns = columns, .users = 1};
    else
        error_format_memory(error);
    return layout;
}

void layout_release(Layout *layout) {
    if (!layout || atomic_fetch_sub(&layout->users, 1) > 1)
        return;
    arena_free(&layout->arena);
    free(layout);
}

// A followed file that is renamed to app.log.old stays what it was.
static FileFormat format_of_name(const Layout *layout) {
    FileFormat format = file_format_of(layout->name);
    if (format || !layout->options->follow)
        return format;
    format = file_format_within(layout->name);
    return format ? format : file_format_of(layout->options->path);
}

// Hive and Spark percent-encode these, and a plus is a plus.
static Text decode_partition(Text encoded, Arena *arena) {
    Buffer decoded = {0};
    size_t count = 0;
    for (Text part; text_split(&encoded, '+', &part); count++) {
        buffer_append_string(&decoded, count ? "+" : "");
        url_append_decoded(&decoded, part);
    }
    return buffer_move(&decoded, arena);
}

bool layout_name_file(Layout *layout, const ListedFile *file, Arena *arena, Error *error) {
    const char *copy = arena_copy(arena, text_of(file->path)).data;
    if (!copy)
        return error_set_memory(error);
    layout->name = file_display_name(copy);
    layout->named = format_of_name(layout);
    const char *path = copy + (file->relative - file->path);
    const char *slash = strrchr(path, '/');
    Text folders = text_between(path, slash ? slash : path);
    for (Text folder; text_split(&folders, '/', &folder);) {
        size_t equals = text_find(folder, TEXT("="));
        if (equals == TEXT_NOT_FOUND || equals == 0)
            continue;
        Partition partition = {decode_partition(text_take(folder, equals), arena),
                               decode_partition(text_drop(folder, equals + 1), arena)};
        if (text_is(partition.value, "__HIVE_DEFAULT_PARTITION__")) // as Spark spells NULL
            partition.value.size = 0;
        if (arena->failed || !vector_push(arena, &layout->partitions, partition))
            return error_set_memory(error);
    }
    return true;
}

size_t layout_find_column(const Layout *layout, Text name) {
    Schema schema = layout->columns->schema;
    const Field *field = hash_table_get(&layout->columns->by_name, name);
    return field ? (size_t)(field - schema.fields) : schema_find(schema, name, false);
}

size_t layout_find_message(const Layout *layout) {
    Schema schema = layout->columns->schema;
    size_t column = layout_find_column(layout, TEXT("message"));
    for (size_t i = 0; column == SIZE_MAX && i < schema.count; i++)
        if (log_event_is_message_key(schema.fields[i].name))
            column = i;
    return column;
}

bool layout_bind(Layout *layout, Arena *arena, Error *error) {
    const Columns *columns = layout->columns;
    layout->origins = arena_array(arena, ColumnOrigin, columns->schema.count);
    if (!layout->origins)
        return error_set_memory(error);
    for (size_t i = 0; i < columns->schema.count; i++)
        layout->origins[i].field = LAYOUT_NO_FIELD;
    for (size_t i = 0; i < layout->partitions.count; i++) {
        size_t column = layout_find_column(layout, layout->partitions.items[i].name);
        if (column != SIZE_MAX)
            layout->origins[column].constant = layout->partitions.items[i].value;
    }
    size_t file_column = schema_find(columns->schema, TEXT(FILE_COLUMN), true);
    if (file_column != SIZE_MAX &&
        (layout->options->names_files ||
         schema_find(columns->declared, TEXT(FILE_COLUMN), true) != SIZE_MAX))
        layout->origins[file_column].constant = text_of(layout->name);
    stated_bind(layout);
    return !layout->format->bind || layout->format->bind(layout, arena, error);
}
