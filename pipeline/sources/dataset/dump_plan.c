#include "pipeline/sources/dataset/dump.h"
#include "pipeline/sources/file_feed.h"

static bool lacks_block_numbers(const Dump *dump) {
    const DumpLayout *layout = &dump->layout;
    return dump->converts && reader_schema(dump->reader).count &&
           !dump_layout_has_replies(layout) &&
           layout->columns[dataset_column(layout->holds, layout->holds->block_column)] == SIZE_MAX;
}

static bool plan_block_range(Node *node, Dump *dump, Error *error) {
    static const char *const names[] = {"block_number", "ledger_sequence", "block_height",
                                        "block_slot", "slot"};
    const DatasetSource *source = node->self;
    dump->block_column = SIZE_MAX;
    if (source->first <= 0 && source->last == BLOCK_NEVER)
        return true;
    const char *name = source->dataset ? source->dataset->block_column : names[0];
    dump->block_column = schema_find(node->schema, text_of(name), false);
    for (size_t i = 1; dump->block_column == SIZE_MAX && i < COUNT_OF(names); i++)
        dump->block_column = schema_find(node->schema, text_of(names[i]), false);
    if (dump->block_column != SIZE_MAX && !lacks_block_numbers(dump) &&
        node->schema.fields[dump->block_column].type->kind == TYPE_INTEGER)
        return true;
    error_format(error, "%s has no integer column %s to start or end by", source->place, name);
    return error_hint(error, "choose the rows with `filter`");
}

// `SELECT *` must give the same columns from any dump as from a node, so a dump's further columns
// are kept only where they are asked for.
static bool is_extra(const Node *node, Text name) {
    const DatasetSource *source = node->self;
    return schema_find(dump_of(node)->own, name, false) == SIZE_MAX &&
           (schema_find(source->schema, name, false) != SIZE_MAX ||
            dataset_source_naming(node, name) == NAMING_READS);
}

static bool is_text(void *context, Text name) {
    const Node *node = context;
    const DatasetSource *source = node->self;
    return dump_layout_knows(source->dataset, name) || !is_extra(node, name);
}

// A column that is converted may be declared, to say that it exists; but it is read as text.
static bool declare(const Node *node, Schema *declared, Error *error) {
    const DatasetSource *source = node->self;
    Field *fields = arena_array(node->arena, Field, source->schema.count + 1);
    if (!fields)
        return error_set_memory(error);
    for (size_t i = 0; i < source->schema.count; i++) {
        fields[i] = source->schema.fields[i];
        if (dump_layout_knows(source->dataset, fields[i].name))
            fields[i].type = &type_text;
    }
    *declared = (Schema){fields, source->schema.count};
    return true;
}

static void warn_of_dropped(const Node *node, Schema read) {
    const DatasetSource *source = node->self;
    Buffer names = {0};
    for (size_t i = 0; i < read.count; i++) {
        Text name = read.fields[i].name;
        if (!dump_layout_knows(source->dataset, name) && !is_extra(node, name) &&
            dataset_source_naming(node, name) == NAMING_PASSES)
            buffer_format(&names, "%s%.*s", names.size ? ", " : "", TEXT_BRIEF(name));
    }
    if (names.size)
        node_warn(node,
                  "%s lacks these, so they are left out unless a query or `schema` names "
                  "them: %.*s",
                  source->name, TEXT_ARGS(buffer_text(&names)));
    buffer_free(&names);
}

// The dataset's columns, then the extra ones, then OP_COLUMN.
static bool plan_converted(Node *node, Dump *dump, Error *error) {
    const DatasetSource *source = node->self;
    Schema read = reader_schema(dump->reader);
    Field *fields = arena_array(node->arena, Field, dump->own.count + read.count);
    if (!fields)
        return error_set_memory(error);
    size_t count = source->dataset->count;
    memcpy(fields, dump->own.fields, count * sizeof *fields);
    for (size_t i = 0; i < read.count; i++) {
        if (!is_extra(node, read.fields[i].name))
            continue;
        fields[count++] = read.fields[i];
        if (!vector_push(node->arena, &dump->extras, i))
            return error_set_memory(error);
    }
    fields[count++] = dump->own.fields[source->dataset->count];
    node->schema = (Schema){fields, count};

    if (!dump_layout_find(&dump->layout, node, read, error))
        return false;
    bool has_replies = dump_layout_has_replies(&dump->layout);
    node->shows_op = has_replies || dump->layout.op != SIZE_MAX || dump->layout.removed != SIZE_MAX;
    if (read.count == 0)
        node_warn(node, "%s is empty", source->place);
    if (!has_replies)
        warn_of_dropped(node, read);
    return true;
}

static bool plan_conversion(Node *node, Dump *dump, Error *error) {
    const DatasetSource *source = node->self;
    ReaderOptions options = {source->place, .encoding = source->encoding, .may_be_empty = true,
                             .is_text = is_text};
    if (!dataset_source_plan(node, error) || !declare(node, &options.schema, error))
        return false;
    dump->own = node->schema;
    return (dump->reader = file_feed_plan(node, &options, error)) &&
           plan_converted(node, dump, error);
}

static bool plan_as_it_is(Node *node, Dump *dump, Error *error) {
    const DatasetSource *source = node->self;
    ReaderOptions options = {source->place, .encoding = source->encoding, .schema = source->schema};
    size_t *id = arena_new(node->arena, size_t);
    if (!id)
        return error_set_memory(error);
    if (!(dump->reader = file_feed_plan(node, &options, error)))
        return false;
    *id = schema_find(node->schema, TEXT("id"), false);
    node->key = (PrimaryKey){id, *id != SIZE_MAX};
    return true;
}

bool dump_plan(Node *node, Error *error) {
    DatasetSource *source = node->self;
    Dump *dump = source->feed = arena_new(node->arena, Dump);
    if (!dump)
        return error_set_memory(error);
    dump->converts = source->dataset && !dataset_is_solana(source->dataset);
    return (dump->converts ? plan_conversion : plan_as_it_is)(node, dump, error) &&
           plan_block_range(node, dump, error);
}
