// Says where a script has failed: on which line, and on which row.
#include "ext/base/utf8.h"
#include "ext/types/value_text.h"
#include "pipeline/transforms/script/script.h"

enum { KEY_MAX_SHOWN = 160 };

bool script_locate_line(const Script *script, size_t line, Error *error) {
    Text rest = script->source->text;
    Text text = {0};
    size_t current = 0;
    while (current < line && text_split(&rest, '\n', &text))
        current++;
    if (current > 0)
        error_format_prefix(error, "line %zu of the script", current);
    text = text_trim(text);
    error->has_offset = text.size > 0;
    error->offset = text.size > 0 ? (size_t)(text.data - script->source->text.data) : 0;
    return config_locate(script->source, error);
}

// The input may have no key of its own, but still the columns that the script's key names.
static void append_key(Buffer *out, const Node *node, Rows *rows, size_t row) {
    const Node *input = node->inputs.items[0];
    const Node *keyed = input->key.count > 0 ? input : node;
    for (size_t i = 0; i < keyed->key.count; i++) {
        Text name = keyed->schema.fields[keyed->key.columns[i]].name;
        size_t column = schema_find(input->schema, name, true);
        Value value;
        Error ignored;
        if (column == SIZE_MAX || !rows_cell(rows, row, column, &value, &ignored))
            continue;
        buffer_format(out, "%s%.*s = ", out->size > 0 ? ", " : " with ", TEXT_ARGS(name));
        if (value_is_null(value))
            buffer_append(out, TEXT("NULL"));
        else
            value_append_text(out, input->schema.fields[column].type, value);
    }
}

bool script_locate_row(const Task *task, size_t row, Error *error) {
    Buffer where = {0};
    append_key(&where, task->node, task->input, row);
    where.size = utf8_start(buffer_text(&where), KEY_MAX_SHOWN);
    if (task->input->methods->locate) {
        buffer_append(&where, TEXT(" from "));
        task->input->methods->locate(task->input, row, &where);
    }
    if (where.size > 0)
        error_format_prefix(error, "the row%.*s", TEXT_ARGS(buffer_text(&where)));
    buffer_free(&where);
    return false;
}

bool script_locate_failure(const Script *script, size_t line, Error *error) {
    return script_locate_line(script, javascript_source_line(&script->compiled, line), error);
}
