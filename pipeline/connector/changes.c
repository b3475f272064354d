#include "pipeline/connector/changes.h"

#include "ext/base/temporary.h"

static Change *held_at(const Changes *changes, size_t index) {
    return (Change *)(void *)changes->held.data + index;
}

static bool write_buffer(FILE *file, const Buffer *buffer) {
    return buffer->size == 0 || fwrite(buffer->data, buffer->size, 1, file) == 1;
}

// Each change is written as it lies in memory, and then the contents of its two buffers.
static bool spool(Changes *changes, Error *error) {
    if (!changes->spool)
        changes->spool = temporary_open_stream();
    bool ok = changes->spool;
    for (size_t i = 0; ok && i < changes->held_count; i++) {
        const Change *change = held_at(changes, i);
        ok = fwrite(change, sizeof *change, 1, changes->spool) == 1 &&
             write_buffer(changes->spool, &change->rows.bytes) &&
             write_buffer(changes->spool, &change->rows.entries);
    }
    changes->spooled_count += changes->held_count;
    changes->held_count = changes->held_bytes = 0;
    return (ok && fflush(changes->spool) == 0) ||
           error_set_errno(error, "cannot keep a large batch in a temporary file");
}

// Final rows go together whatever their origin, and tentative ones block by block.
static bool can_join(const Change *last, uint64_t origin, Finality finality) {
    if (last->finality.kind != finality.kind || finality.kind == BATCH_RETRACTION)
        return false;
    return finality.kind == BATCH_FINAL ||
           (last->origin == origin && last->finality.block == finality.block);
}

bool changes_add(Changes *changes, uint64_t origin, Finality finality, const Outbox *rows,
                 Error *error) {
    if (changes->held_bytes >= CHANGES_MOST_HELD_BYTES && !spool(changes, error))
        return false;
    size_t count = changes->held_count;
    if (count == 0 || !can_join(held_at(changes, count - 1), origin, finality)) {
        if (changes->held.size == count * sizeof(Change))
            buffer_append(&changes->held, (Text){(const char *)&(Change){0}, sizeof(Change)});
        if (!buffer_check(&changes->held, error))
            return false;
        Change *fresh = held_at(changes, changes->held_count++);
        outbox_clear(&fresh->rows);
        *fresh = (Change){origin, finality, fresh->rows};
    }
    if (!rows)
        return true;
    changes->held_bytes += rows->bytes.size + rows->entries.size;
    changes->row_count += outbox_count(rows);
    return outbox_append(&held_at(changes, changes->held_count - 1)->rows, rows, error);
}

static bool read_buffer(FILE *file, size_t size, Buffer *buffer) {
    buffer_clear(buffer);
    if (size > 0 && !(buffer_reserve(buffer, size) && fread(buffer->data, size, 1, file) == 1))
        return false;
    buffer->size = size;
    return true;
}

// Keeps the memory of `change`.
static bool read_change(FILE *file, Change *change, Error *error) {
    Change written;
    Outbox *rows = &change->rows;
    if (fread(&written, sizeof written, 1, file) != 1 ||
        !read_buffer(file, written.rows.bytes.size, &rows->bytes) ||
        !read_buffer(file, written.rows.entries.size, &rows->entries))
        return error_set_errno(error, "cannot read a large batch back from its temporary file");
    rows->has_deletes = written.rows.has_deletes;
    *change = (Change){written.origin, written.finality, *rows};
    return true;
}

bool changes_visit(Changes *changes, bool (*visit)(void *, const Change *, Error *), void *context,
                   Error *error) {
    bool ok = true;
    Change spooled = {0};
    if (changes->spool)
        rewind(changes->spool);
    for (size_t i = 0; ok && i < changes->spooled_count; i++)
        ok = read_change(changes->spool, &spooled, error) && visit(context, &spooled, error);
    outbox_free(&spooled.rows);
    for (size_t i = 0; ok && i < changes->held_count; i++)
        ok = visit(context, held_at(changes, i), error);
    return ok;
}

// Only the first change keeps its memory, since most transactions have just one.
void changes_clear(Changes *changes) {
    for (size_t i = 1; i < changes->held.size / sizeof(Change); i++)
        outbox_free(&held_at(changes, i)->rows);
    if (changes->held.size > sizeof(Change))
        changes->held.size = sizeof(Change);
    if (changes->spool)
        (void)fclose(changes->spool);
    *changes = (Changes){changes->held};
}

void changes_free(Changes *changes) {
    changes_clear(changes);
    if (changes->held.size > 0)
        outbox_free(&held_at(changes, 0)->rows);
    buffer_free(&changes->held);
}
