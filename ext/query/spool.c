#include "ext/query/spool.h"

#include "ext/base/temporary.h"
#include "ext/query/huge_pages.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { CHARGE_SIZE = 64 << 10, WRITE_SIZE = 256 << 10 };

// It stands before each entry.
typedef struct {
    uint32_t key_size, payload_size;
} Header;

// ---- Writing

static bool fail_to_spill(Error *error) {
    error_format_errno(error, "cannot keep the query's temporary data in %s", temporary_folder());
    return error_hint(error, "set TMPDIR to a folder that has room");
}

static bool create_file(Spool *spool, Error *error) {
    spool->descriptor = temporary_open();
    spool->has_file = spool->descriptor >= 0;
    return spool->has_file || fail_to_spill(error);
}

bool spool_flush(Spool *spool, Error *error) {
    if (!spool->has_file)
        return true;
    for (Text rest = buffer_text(&spool->bytes); rest.size;) {
        ssize_t size = write(spool->descriptor, rest.data, rest.size);
        if (size < 0 && errno != EINTR)
            return fail_to_spill(error);
        rest = text_drop(rest, size < 0 ? 0 : (size_t)size);
    }
    buffer_clear(&spool->bytes);
    return true;
}

static void release_memory(Spool *spool) {
    buffer_free(&spool->bytes);
    if (spool->charged)
        atomic_fetch_sub(&spool->budget->spooled, spool->charged);
    spool->charged = 0;
}

static bool charge_or_spill(Spool *spool, Error *error) {
    uint64_t more = spool->size - spool->charged;
    spool->charged += more;
    if (atomic_fetch_add(&spool->budget->spooled, more) + more <= spool->budget->limit / 2)
        return true;
    if (!create_file(spool, error) || !spool_flush(spool, error))
        return false;
    release_memory(spool);
    return true;
}

bool spool_append(Spool *spool, SpoolEntry entry, Error *error) {
    if (entry.key.size > UINT32_MAX || entry.payload.size > UINT32_MAX)
        return error_set(error, "a row is larger than 4 GiB");
    Header header = {(uint32_t)entry.key.size, (uint32_t)entry.payload.size};
    size_t capacity = spool->bytes.capacity;
    buffer_append(&spool->bytes, (Text){(const char *)&header, sizeof header});
    buffer_append(&spool->bytes, entry.key);
    buffer_append(&spool->bytes, entry.payload);
    if (!buffer_check(&spool->bytes, error))
        return false;
    if (spool->bytes.capacity > capacity)
        huge_pages_advise(spool->bytes.data, spool->bytes.capacity);
    spool->size += sizeof header + entry.key.size + entry.payload.size;
    if (spool->has_file)
        return spool->bytes.size < WRITE_SIZE || spool_flush(spool, error);
    return spool->size - spool->charged < CHARGE_SIZE || charge_or_spill(spool, error);
}

void spool_free(Spool *spool) {
    release_memory(spool);
    if (spool->has_file)
        close(spool->descriptor);
    *spool = (Spool){spool->budget};
}

// ---- Reading

void spool_seek(SpoolReader *reader, const Spool *spool, uint64_t start, uint64_t end,
                size_t read_size) {
    assert(start <= end && end <= spool->size && !(spool->has_file && spool->bytes.size));
    reader->spool = spool;
    reader->read_size = read_size;
    reader->end = end;
    reader->next = spool->has_file ? start : end;
    reader->window =
        spool->has_file ? TEXT("") : text_drop(text_take(buffer_text(&spool->bytes), end), start);
}

// Reads from the file until the window has at least `size` bytes.
static bool widen_window(SpoolReader *reader, size_t size, Error *error) {
    Buffer *bytes = &reader->bytes;
    if (reader->window.size)
        memmove(bytes->data, reader->window.data, reader->window.size);
    bytes->size = reader->window.size;
    reader->window = TEXT("");
    while (bytes->size < size) {
        uint64_t wanted = size > reader->read_size ? size - bytes->size : reader->read_size;
        wanted = wanted < reader->end - reader->next ? wanted : reader->end - reader->next;
        char *room = buffer_reserve(bytes, wanted);
        if (!room)
            return error_set_memory(error);
        ssize_t got = pread(reader->spool->descriptor, room, wanted, (off_t)reader->next);
        if (got < 0 && errno == EINTR)
            continue;
        errno = got ? errno : EIO;
        if (got <= 0)
            return error_set_errno(error, "cannot read the query's temporary data");
        bytes->size += (size_t)got;
        reader->next += (size_t)got;
    }
    reader->window = buffer_text(bytes);
    return true;
}

bool spool_read(SpoolReader *reader, SpoolEntry *entry, Error *error) {
    assert(!spool_is_at_end(reader));
    Header header;
    if (reader->window.size < sizeof header && !widen_window(reader, sizeof header, error))
        return false;
    memcpy(&header, reader->window.data, sizeof header);
    size_t size = sizeof header + header.key_size + header.payload_size;
    if (reader->window.size < size && !widen_window(reader, size, error))
        return false;
    entry->key = (Text){reader->window.data + sizeof header, header.key_size};
    entry->payload = (Text){entry->key.data + header.key_size, header.payload_size};
    reader->window = text_drop(reader->window, size);
    return true;
}

void spool_reader_free(SpoolReader *reader) {
    buffer_free(&reader->bytes);
    *reader = (SpoolReader){0};
}
