#include "ext/files/fingerprint.h"

#include "ext/files/input.h"

#include <xxhash.h>

enum { OPENING_LINES = 2 }; // a CSV's header alone says little

uint64_t fingerprint_hash(const void *bytes, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes, size, seed) >> 1;
}

bool file_head_read(StoredFile *file, FileHead *head, Error *error) {
    Input *input = input_open(file, file_compression_of(file->name), NULL, true, error);
    Buffer bytes = {0};
    bool ok = input;
    for (size_t zeros = 1; ok && zeros > 0;) {
        ok = input_fill(input, &bytes, sizeof head->bytes, error);
        zeros = input_count_zeros(buffer_text(&bytes));
        input_consume(&bytes, zeros);
        ok = ok && (zeros == 0 || bytes.size > 0 || input_skip_hole(input, &(uint64_t){0}, error));
    }
    Text start = text_take(buffer_text(&bytes), sizeof head->bytes);
    memcpy(head->bytes, start.data, start.size);
    head->size = start.size;
    buffer_free(&bytes);
    input_close(input);
    return ok;
}

// Hashes both ends of the first `size` bytes, unless there are fewer.
static bool hash_ends(StoredFile *file, Compression compression, uint64_t size, uint64_t *hash,
                      bool *is_shorter, Error *error) {
    char ends[2][FINGERPRINT_REACH] = {0};
    size_t reach = size < FINGERPRINT_REACH ? size : FINGERPRINT_REACH;
    Buffer end = {0};
    bool ok = true;
    *is_shorter = false;
    for (size_t i = 0; ok && reach && !*is_shorter && i < COUNT_OF(ends); i++) {
        Input *input = input_open(file, compression, NULL, true, error);
        ok = input && input_skip(input, i ? size - reach : 0, &end, error) &&
             input_fill(input, &end, reach, error);
        input_close(input);
        *is_shorter = end.size < reach;
        if (!*is_shorter)
            memcpy(ends[i], end.data, reach);
    }
    buffer_free(&end);
    *hash = size ? fingerprint_hash(ends, sizeof ends, 0) : 0;
    return ok;
}

static size_t measure_opening(const FileHead *head) {
    size_t size = 0;
    for (int lines = 0; size < head->size && lines < OPENING_LINES; size++)
        lines += head->bytes[size] == '\n';
    return size;
}

bool fingerprint_take(StoredFile *file, uint64_t size, Fingerprint *fingerprint, Error *error) {
    FileHead head;
    bool is_shorter; // the fingerprint then fits no file, which the next comparison shows
    if (!file_head_read(file, &head, error) ||
        !hash_ends(file, COMPRESSION_NONE, size, &fingerprint->ends, &is_shorter, error))
        return false;
    fingerprint->size = size;
    fingerprint->opening_size = measure_opening(&head);
    fingerprint->opening = fingerprint_hash(head.bytes, fingerprint->opening_size, 0);
    return true;
}

bool fingerprint_fits_head(const Fingerprint *fingerprint, const FileHead *head) {
    size_t size = fingerprint->opening_size;
    return size == 0 ||
           (size <= head->size && fingerprint_hash(head->bytes, size, 0) == fingerprint->opening);
}

static bool compare(const Fingerprint *fingerprint, StoredFile *file, Compression compression,
                    Likeness *likeness, Error *error) {
    uint64_t ends;
    bool is_shorter;
    if (!hash_ends(file, compression, fingerprint->size, &ends, &is_shorter, error))
        return false;
    if (is_shorter)
        *likeness = LIKENESS_SHORTER;
    else
        *likeness = ends == fingerprint->ends ? LIKENESS_SAME : LIKENESS_NONE;
    return true;
}

bool fingerprint_compare(const Fingerprint *fingerprint, StoredFile *file, Likeness *likeness,
                         Error *error) {
    return compare(fingerprint, file, COMPRESSION_NONE, likeness, error);
}

bool fingerprint_compare_unpacked(const Fingerprint *fingerprint, StoredFile *file,
                                  Likeness *likeness, Error *error) {
    return compare(fingerprint, file, file_compression_of(file->name), likeness, error);
}
