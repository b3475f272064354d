#include "pipeline/transforms/operation/row_key.h"

#include "ext/types/order.h"
#include "ext/types/record.h"

bool row_key_append(RowKey *key, const Feed *feed, const Value *row, Span columns, Error *error) {
    const Field *fields = feed->statement.schema.fields;
    for (size_t i = columns.first; i < columns.first + columns.count; i++) {
        // Other values are equal only if their bytes are.
        if (fields[i].type->kind != TYPE_DOUBLE && !type_is_json(fields[i].type)) {
            record_append(&key->bytes, &row[i], 1);
            continue;
        }
        arena_reset(&key->scratch);
        if (!order_append_key(&key->bytes, fields[i].type, row[i], &key->scratch, error))
            return false;
    }
    return buffer_check(&key->bytes, error);
}

void row_key_free(RowKey *key) {
    buffer_free(&key->bytes);
    arena_free(&key->scratch);
}
