#include "ext/types/rows.h"

void rows_format_blame(Rows *rows, size_t row, Error *error) {
    Buffer place = {0};
    if (rows->methods->locate)
        rows->methods->locate(rows, row, &place);
    if (place.size && !place.failed)
        error_format_prefix(error, "%.*s", TEXT_ARGS(buffer_text(&place)));
    buffer_free(&place);
}

static bool read_cell(Rows *rows, size_t row, size_t column, Value *value, Error *error) {
    (void)error;
    *value = row_buffer_row((RowBuffer *)rows, row)[column];
    return true;
}

void row_buffer_reset(RowBuffer *buffer, size_t width) {
    static const RowsMethods methods = {.cell = read_cell};
    buffer->rows = (Rows){.methods = &methods};
    buffer->width = width;
    buffer_clear(&buffer->values);
    arena_reset(&buffer->bytes);
}

bool row_buffer_add(RowBuffer *buffer, const Value *row, Error *error) {
    Value *copy = row_buffer_reserve(buffer);
    if (!copy)
        return error_set_memory(error);
    for (size_t i = 0; i < buffer->width; i++) {
        value_copy(&copy[i], &row[i]);
        if (!value_keep(&copy[i], &buffer->bytes))
            return error_set_memory(error);
    }
    row_buffer_accept(buffer);
    return true;
}

void row_buffer_truncate(RowBuffer *buffer, size_t count) {
    buffer->rows.count = count;
    buffer->values.size = count * buffer->width * sizeof(Value);
}

void row_buffer_free(RowBuffer *buffer) {
    buffer_free(&buffer->values);
    arena_free(&buffer->bytes);
    *buffer = (RowBuffer){0};
}
