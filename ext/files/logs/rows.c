#include "ext/codec/json/json.h"
#include "ext/files/logs/entries.h"
#include "ext/files/logs/lines.h"

// ---- Choosing a format

static Text first_line_of(Text head) {
    text_consume(&head, UTF8_BYTE_ORDER_MARK);
    head = text_trim(head);
    return text_take(head, text_find(head, TEXT("\n")));
}

bool logs_is_array(Text head) {
    text_consume(&head, UTF8_BYTE_ORDER_MARK);
    head = text_trim(head);
    if (!text_consume(&head, TEXT("[")))
        return false;
    head = text_trim(head);
    if (!text_consume(&head, TEXT("{")))
        return head.size == 0 || text_is(head, "]");
    head = text_trim(head);
    return head.size == 0 || head.data[0] == '"' || head.data[0] == '}';
}

static bool holds_json(Text head) {
    Text line = first_line_of(head);
    if (!text_consume(&line, TEXT("{")))
        return logs_is_array(head);
    line = text_trim(line);
    return line.size == 0 || line.data[0] == '"' || line.data[0] == '}';
}

// Whether the first line is the header of a CSV of events.
static bool names_a_field(const Layout *layout, Text head) {
    for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
        Text line = first_line_of(head);
        for (Text name; text_split(&line, *delimiter, &name);) {
            name = text_trim(name);
            if (text_consume(&name, TEXT("\"")) && name.size > 0)
                name.size--;
            if (schema_find(layout->options->schema, name, false) != SIZE_MAX)
                return true;
        }
    }
    return false;
}

// Options that only a table has show that a .txt is one.
static bool is_meant_as_table(const Layout *layout, Text head) {
    const ReaderOptions *options = layout->options;
    if (options->is_table || options->delimiter || options->escape)
        return true;
    for (size_t i = 0; i < options->schema.count; i++) {
        Text name = options->schema.fields[i].name;
        if (!options->only_declared && !text_is(name, LINES_COLUMN) && !text_is(name, FILE_COLUMN))
            return !entry_is_wrapped(first_line_of(head));
    }
    return false;
}

static bool has_message_key(Text line) {
    JsonCursor cursor = json_open(line);
    for (Text key, value; json_next_member(&cursor, &key, &value);)
        if (log_event_is_message_key(text_drop(text_take(key, key.size - 1), 1)))
            return true;
    return false;
}

static bool has_columns_of_json(const Layout *layout) {
    Schema schema = layout->columns->schema;
    size_t own =
        layout->partitions.count + (schema_find(schema, TEXT(FILE_COLUMN), true) != SIZE_MAX);
    return schema.count > own + (schema_find(schema, TEXT(LINES_COLUMN), true) != SIZE_MAX);
}

// Rotation cuts a log anywhere, so the first line of a later file says little: a JSON log's may be
// the tail of a stack trace, and a text log's may be JSON. The columns say what the log has been.
static bool is_json_log(const Layout *layout, Text head) {
    Columns *columns = layout->columns;
    if (columns->are_events)
        return holds_json(head);
    if (columns->schema.count == 0) {
        columns->has_json_logs |= holds_json(head);
        return columns->has_json_logs;
    }
    Text line = first_line_of(head);
    return has_columns_of_json(layout) ||
           (holds_json(head) && (!json_validate(line, &(Error){0}) || has_message_key(line)));
}

FileFormat logs_choose_format(const Layout *layout, FileFormat named, Text head) {
    const ReaderOptions *options = layout->options;
    bool are_events = layout->columns->are_events;
    bool is_open = named == FILE_FORMAT_UNKNOWN || (named == FILE_FORMAT_LINES && !options->format);
    if ((is_open || (named == FILE_FORMAT_JSON && are_events)) &&
        (options->multiline || ((are_events || named) && entry_is_wrapped(first_line_of(head)))))
        return FILE_FORMAT_LINES;
    if (!is_open)
        return named;
    FileFormat recognised = format_recognise(head);
    bool may_be_text = recognised == FILE_FORMAT_CSV || recognised == FILE_FORMAT_JSON;
    if ((!named && !are_events) || !may_be_text || is_meant_as_table(layout, head))
        return recognised;
    if (is_json_log(layout, head))
        return FILE_FORMAT_JSON;
    return are_events && !named && names_a_field(layout, head) ? FILE_FORMAT_CSV
                                                               : FILE_FORMAT_LINES;
}

char logs_find_newline(Text head) {
    const char *carriage = memchr(head.data, '\r', head.size);
    bool is_inside = carriage && carriage < head.data + head.size - 1;
    return is_inside && !memchr(head.data, '\n', head.size) ? '\r' : '\n';
}

// ---- Events

static void warn_of_time(const Layout *layout, Text time) {
    Columns *columns = layout->columns;
    if (columns->has_warned || atomic_exchange(&columns->has_warned, true))
        return;
    Error warning;
    error_format(&warning,
                 "%s: %.*s is not a time, so such events have the time of their reading, and keep "
                 "it as an attribute",
                 layout->name, TEXT_BRIEF(time));
    error_format_hint(&warning, "a time is ISO 8601 text, or a count since 1970");
    reader_warn(layout->options, &warning);
}

bool logs_take_event(TextRows *rows, LogEvent *event, Error *error) {
    const Layout *layout = rows->layout;
    if (layout->options->names_files)
        log_mapper_add_wrapping(&rows->mapper, TEXT(FILE_COLUMN), text_of(layout->name));
    if (!log_mapper_take(&rows->mapper, event, error))
        return false;
    if (event->bad_time.size)
        warn_of_time(layout, event->bad_time);
    return true;
}

bool logs_accept_event(TextRows *rows, Record record, Error *error) {
    LogEvent event;
    if (!logs_take_event(rows, &event, error))
        return false;
    record.first = (uint32_t)(rows->values.size / sizeof(Value));
    record.count = 0;
    buffer_append(&rows->values, (Text){(const char *)event.fields, sizeof event.fields});
    return buffer_check(&rows->values, error) && text_rows_accept(rows, record, error);
}

bool logs_cell(Rows *rows, size_t row, size_t column, Value *value, Error *error) {
    (void)error;
    const TextRows *text = (TextRows *)rows;
    *value =
        ((const Value *)(const void *)text->values.data)[text_rows_get(text, row)->first + column];
    return true;
}
