// The bytes of one file or pipe, decompressed and converted to UTF-8.
#pragma once

#include "ext/files/store/store.h"

typedef struct Input Input;

// Retains the file, and reads it from its start. `encoding` may be NULL. A file that `may_grow` may
// for now end anywhere, even within a character or a compressed block.
Input *input_open(StoredFile *file, Compression compression, const char *encoding, bool may_grow,
                  Error *error);
void input_close(Input *input);

StoredFile *input_file(const Input *input);

// The file, if what is read is just its bytes and any range of them can be had. Else NULL.
StoredFile *input_seekable_file(const Input *input);

// Appends some bytes: about `wanted` at most.
InputStatus input_read(Input *input, Buffer *out, size_t wanted, int wait_ms, Error *error);

// Reads about `wanted` more bytes into a stock, from which input_read gives first.
InputStatus input_add_to_stock(Input *input, size_t wanted, Error *error);
size_t input_stock_size(const Input *input);

// Reads a file until `bytes` holds at least `size`, or all that there is.
bool input_fill(Input *input, Buffer *bytes, size_t size, Error *error);

// Passes over the next `size` bytes. `rest` is set to any that had to be read beyond them.
bool input_skip(Input *input, uint64_t size, Buffer *rest, Error *error);

// After a read that gave only zeros: passes over most of those that follow, if it can do so without
// reading them, and adds their number to `*skipped`. Such a hole is as large as all that was
// logged.
bool input_skip_hole(Input *input, uint64_t *skipped, Error *error);

// Removes the first `size` bytes of what has been read.
static inline void input_consume(Buffer *read, size_t size) {
    read->size -= size;
    if (read->size)
        memmove(read->data, read->data + size, read->size);
}

// How many zero bytes `text` starts with.
static inline size_t input_count_zeros(Text text) {
    size_t count = 0;
    while (count < text.size && text.data[count] == '\0')
        count++;
    return count;
}

// How far into the file itself reading has come.
uint64_t input_progress(const Input *input);

// For a format that reads ranges of the seekable file, and no more through input_read.
void input_set_progress(Input *input, uint64_t progress);
