// A file, pipe or device that bytes are appended to, and that can take them back if it is a file.
#pragma once

#include "ext/base/buffer.h"
#include "ext/files/format.h"

// Zeroed, it is closed.
typedef struct {
    const char *name; // for messages
    int descriptor;
    bool is_regular; // a file of our own: not a pipe, a device or standard output
    uint64_t size;
} Output;

// Whether `path` stands for standard output, as "-" does.
bool output_is_standard(const char *path);

// Opens `path` at its end, creating it if need be. `name` must outlive it.
bool output_open(Output *output, const char *path, const char *name, Error *error);

// Writes all of `bytes`; on failure, a regular file keeps none of them. A terminal gets their
// control characters as escapes.
bool output_write(Output *output, Text bytes, Error *error);

// The same, to standard output.
bool output_print(Text bytes, Error *error);

// These two do nothing unless the output is regular.
bool output_truncate(Output *output, uint64_t size, Error *error);
bool output_sync(Output *output, Error *error);

void output_close(Output *output);

// Replaces `*bytes` by a whole gzip member or zstd frame, kept in `packed`. A file of several
// reads as their contents joined, so threads may compress apart and the file may be cut between.
bool output_compress(Compression compression, Text *bytes, Buffer *packed, Error *error);

// Replaces `packed` by a gzip member, at a level from 1 to 9. False if memory has run out, or for
// more than 2 GiB.
bool output_gzip(Text bytes, int level, Buffer *packed);
