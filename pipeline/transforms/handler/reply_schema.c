#include "pipeline/transforms/handler/reply_schema.h"

#include "ext/types/type_name.h"
#include "pipeline/connector/transform.h"

#include <stdlib.h>

enum { MAX_UNDECLARED_COLUMNS = 256 };

typedef VECTOR(Field) Fields;

// ---- Declared columns

// Our names for types, and Arrow's, of which only these differ: List(T), Timestamp(Unit, Zone).
static const Type *parse_type(Text text, size_t depth, Arena *arena, Error *error) {
    static const char *const units[] = {"Second", "Millisecond", "Microsecond", "Nanosecond"};
    Text rest = text;
    if (depth < TYPE_MAX_DEPTH && text_ends_with(text, TEXT(")")) &&
        text_consume(&rest, TEXT("List("))) {
        const Type *element = parse_type(text_take(rest, rest.size - 1), depth + 1, arena, error);
        const Type *list = type_list(arena, element);
        if (element && !list)
            error_format_memory(error);
        return list;
    }
    if (text_consume(&rest, TEXT("Timestamp(")))
        for (size_t i = 0; i < COUNT_OF(units); i++)
            if (text_starts_with(rest, text_of(units[i])))
                return type_timestamp(3 * (int)i);
    const Type *type = type_parse(text, arena, error);
    if (!type)
        error->has_offset = false;
    return type;
}

// A field that the override drops is left without a type.
static bool override_field(Node *node, const Config *item, Fields *fields, Error *error) {
    if (text_is(item->key, OP_COLUMN))
        return true;
    Field field = {item->key};
    const char *name;
    if (item->kind != CONFIG_NULL && !config_text(item, &name, error))
        return false;
    if (item->kind != CONFIG_NULL && !(field.type = parse_type(item->text, 0, node->arena, error)))
        return config_locate(item, error);
    size_t column = schema_find((Schema){fields->items, fields->count}, item->key, true);
    if (column >= fields->count)
        return vector_push(node->arena, fields, field) || error_set_memory(error);
    fields->items[column] = field;
    return true;
}

static int compare_names(const void *a, const void *b) {
    return text_compare(((const Field *)a)->name, ((const Field *)b)->name);
}

// Of `fields`, the first `inherited` are the input's.
static bool set_schema(Node *node, Fields *fields, size_t inherited, Error *error) {
    Field *kept = arena_array(node->arena, Field, fields->count + 1);
    if (!kept)
        return error_set_memory(error);
    if (fields->count > inherited)
        qsort(fields->items + inherited, fields->count - inherited, sizeof(Field), compare_names);
    size_t count = 0;
    for (size_t i = 0; i < fields->count; i++)
        if (fields->items[i].type)
            kept[count++] = fields->items[i];
    kept[count++] = (Field){TEXT(OP_COLUMN), &type_text};
    node->schema = (Schema){kept, count};
    return true;
}

// ---- Undeclared columns

// Empty if there is none. A column that the override drops stays dropped.
static Text next_undeclared(Node *node, const Fields *fields) {
    Arena scratch = {0};
    Text name = transform_find_missed_column(node, &scratch);
    bool is_new =
        name.size && schema_find((Schema){fields->items, fields->count}, name, true) == SIZE_MAX;
    name = is_new ? arena_copy(node->arena, name) : (Text){0};
    arena_free(&scratch);
    return name;
}

bool reply_schema_plan(Node *node, const Config *override, UndeclaredColumns *undeclared,
                       Error *error) {
    if (override && override->kind != CONFIG_MAP)
        return config_error(override, error, "schema_override must be a map from column to type");
    Fields fields = {0};
    for (size_t i = 0; i < node->schema.count; i++)
        if (!text_is(node->schema.fields[i].name, OP_COLUMN) &&
            !vector_push(node->arena, &fields, node->schema.fields[i]))
            return error_set_memory(error);
    size_t inherited = fields.count;
    for (size_t i = 0; override && i < override->count; i++)
        if (!override_field(node, &override->items[i], &fields, error))
            return false;

    VECTOR(Text) names = {0};
    for (Text name; set_schema(node, &fields, inherited, error) &&
                    names.count < MAX_UNDECLARED_COLUMNS &&
                    (name = next_undeclared(node, &fields)).data;)
        if (!vector_push(node->arena, &fields, (Field){name, &type_text}) ||
            !vector_push(node->arena, &names, name))
            break;
    for (size_t i = 0; i < names.count; i++)
        if (!vector_push(node->arena, undeclared, schema_find(node->schema, names.items[i], true)))
            break;
    return !node->arena->failed || error_set_memory(error);
}
