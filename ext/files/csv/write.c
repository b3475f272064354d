// Writes CSV, also for a spreadsheet.
#include "ext/codec/number.h"
#include "ext/files/csv/csv.h"
#include "ext/types/value_text.h"

enum {
    SPREADSHEET_EXACT_DIGITS = 11,  // a longer integer is shown, and saved, as 1.23E+11
    SPREADSHEET_LITERAL_SIZE = 255, // of a string in a formula
};

bool csv_prepare_writer(Writer *writer, Error *error) {
    (void)error;
    char delimiter = writer->options.delimiter;
    ((CsvWriter *)writer)->has_bare_integers =
        !writer->options.spreadsheet && delimiter != '-' && !ascii_is_digit(delimiter);
    return true;
}

void csv_free_writer(Writer *writer) {
    buffer_free(&((CsvWriter *)writer)->printed);
    buffer_free(&((CsvWriter *)writer)->guarded);
}

// Whether a spreadsheet would run the text as a formula, or round it or reshape it as a number.
static bool spreadsheet_alters(const Type *type, Text text) {
    if (type_is_numeric(type))
        return type->kind != TYPE_DOUBLE && text.size > SPREADSHEET_EXACT_DIGITS;
    Text trimmed = text_trim(text);
    bool may_alter =
        type->kind == TYPE_TEXT || type->kind == TYPE_VARIANT || type->kind == TYPE_INTERVAL;
    if (!may_alter || trimmed.size == 0)
        return false;
    double real;
    if (type->kind == TYPE_VARIANT) // as JSON, only a number could be misread
        return text.size > SPREADSHEET_EXACT_DIGITS && number_parse_double(trimmed, &real);
    char first = trimmed.data[0];
    return first == '=' || first == '+' || first == '-' || first == '@' ||
           number_parse_double(trimmed, &real);
}

// As the formula ="text", whose value is the text. What no formula can hold gets an apostrophe.
static Text guard_for_spreadsheet(Buffer *guarded, Text text) {
    guarded->size = 0;
    if (text.size > SPREADSHEET_LITERAL_SIZE || memchr(text.data, '\n', text.size) ||
        memchr(text.data, '\r', text.size)) {
        buffer_append_byte(guarded, '\'');
        buffer_append(guarded, text);
    } else {
        buffer_append_byte(guarded, '=');
        buffer_append_quoted(guarded, text, '"');
    }
    return buffer_text(guarded);
}

NEVER_INLINE void append_any_cell(CsvWriter *writer, const Type *type, const Value *value,
                                  Buffer *out) {
    Text text;
    if (type->kind == TYPE_TEXT) {
        text = value->bytes;
    } else {
        writer->printed.size = 0;
        value_append_text(&writer->printed, type, *value);
        text = buffer_text(&writer->printed);
    }
    if (writer->base.options.spreadsheet && spreadsheet_alters(type, text))
        text = guard_for_spreadsheet(&writer->guarded, text);
    // A reader has no header's delimiters to go by in a lone column, and may guess any of these.
    char delimiter = writer->base.options.delimiter;
    bool is_lone = writer->base.options.schema.count == 1 && !writer->base.options.is_printed;
    for (const char *other = ",;|\t"; is_lone && *other; other++)
        delimiter = memchr(text.data, *other, text.size) ? *other : delimiter;
    csv_append_field(out, text, delimiter);
}

ALWAYS_INLINE void append_cell(CsvWriter *writer, const Type *type, const Value *value,
                               Buffer *out) {
    if (value_is_null(*value))
        return;
    if (type->kind == TYPE_TEXT && !writer->base.options.spreadsheet &&
        writer->base.options.schema.count > 1)
        csv_append_field(out, value->bytes, writer->base.options.delimiter);
    else if (type->kind == TYPE_INTEGER && writer->has_bare_integers)
        number_append_integer(out, value->integer);
    else
        append_any_cell(writer, type, value, out);
}

static void end_line(const CsvWriter *writer, Buffer *out) {
    buffer_append_byte(out, '\n');
    out->failed |= writer->printed.failed || writer->guarded.failed;
}

void csv_write_header(Writer *writer, Buffer *out) {
    const WriterOptions *options = &writer->options;
    if (options->spreadsheet) // without a byte order mark, Excel assumes a legacy encoding
        buffer_append(out, UTF8_BYTE_ORDER_MARK);
    for (size_t i = 0; i < options->schema.count; i++) {
        if (i)
            buffer_append_byte(out, options->delimiter);
        Value name = value_bytes(options->schema.fields[i].name);
        append_cell((CsvWriter *)writer, &type_text, &name, out);
    }
    end_line((CsvWriter *)writer, out);
}

void csv_write_row(Writer *writer, const Value *row, Buffer *out) {
    const WriterOptions *options = &writer->options;
    const Field *fields = options->schema.fields;
    for (size_t i = 0; i < options->schema.count; i++) {
        if (i)
            buffer_append_byte(out, options->delimiter);
        append_cell((CsvWriter *)writer, fields[i].type, &row[i], out);
    }
    end_line((CsvWriter *)writer, out);
}
