// Writes rows in one of the formats. Any thread may encode rows with a Writer of its own. One
// writer then packs what they have encoded, in order, into the bytes of a file:
//
//     writer_append_header(packer, &file);
//     for (each batch) {
//         writer_append_rows(encoder, rows, NULL, &encoded, error);   // any thread
//         Text bytes = buffer_text(&encoded);
//         writer_pack(packer, &bytes, error);                         // and add them to the file
//     }
//     writer_flush(packer, &bytes, error);                            // these too
//     writer_append_footer(packer, &file);
//
// For text, packing changes nothing and there is no footer. Parquet holds rows back until they fill
// a row group, and its file cannot be read without the footer.
#pragma once

#include "ext/files/store/store.h"
#include "ext/types/rows.h"
#include "ext/types/value_json.h"

typedef struct {
    FileFormat format; // not FILE_FORMAT_UNKNOWN
    Schema schema;     // the columns to write, which must outlive the writer
    char delimiter;    // CSV; 0: the format's own
    bool spreadsheet;  // CSV: keep formulas and long numbers as text when a spreadsheet opens it
    bool is_printed; // CSV: it is not meant to be read back, so a lone column needs no more quotes
    bool goldsky;    // JSON: JSON_STYLE_GOLDSKY rather than JSON_STYLE_PRINTED
    bool has_binary_words; // Parquet: a 256-bit integer is 32 big-endian bytes, not decimal text
} WriterOptions;

// Whether the file's name says which format to write. `.txt` and `.log` say only how to read one.
bool writer_is_named_by(const char *path);

// Sets the format and the delimiter from what the user wrote for them, which may be NULL, or else
// by the file's name.
bool writer_choose_format(WriterOptions *options, const char *path, const char *format,
                          const char *delimiter, Error *error);

typedef struct Writer Writer;

Writer *writer_new(const WriterOptions *options, Error *error);
void writer_free(Writer *writer);

// Appends what stands before the first row: CSV's header, or Parquet's magic.
void writer_append_header(Writer *writer, Buffer *out);

// Whether a file starts as one that was written with these options would, so that rows may be
// added.
bool writer_can_continue(const WriterOptions *options, StoredFile *file, Compression compression,
                         bool *can, Error *error);

// Appends one row of text, a value for each column of the schema, and a line feed. It is only for a
// format without a footer.
void writer_append_row(Writer *writer, const Value *row, Buffer *out);

// The same in any format, though Parquet is quicker with many rows at once.
bool writer_encode_row(Writer *writer, const Value *row, Buffer *out, Error *error);

// Appends all of `rows`. `columns` says which of their columns each of the schema's is; NULL if
// they are simply the first ones.
bool writer_append_rows(Writer *writer, Rows *rows, const size_t *columns, Buffer *out,
                        Error *error);

// ---- Packing

bool writer_has_footer(FileFormat format);

// Takes encoded rows, which may be cut anywhere, and replaces `*bytes` by what is now to be added
// to the file. That may be nothing, and lasts until the writer is next used.
bool writer_pack(Writer *writer, Text *bytes, Error *error);

// How much memory the rows take that are held back.
size_t writer_held_size(const Writer *writer);

// Sets `*bytes` to all of those rows, as writer_pack does. More may follow.
bool writer_flush(Writer *writer, Text *bytes, Error *error);

// Appends what would complete the file after the bytes given so far.
void writer_append_footer(const Writer *writer, Buffer *out);

// Replaces `footer` by that of a complete file.
bool writer_read_footer(const Writer *writer, StoredFile *file, Buffer *footer, Error *error);

// Forgets what it has packed, and goes on with a file of `size` bytes that `footer` would complete.
// The same columns must have been written to it.
bool writer_resume(Writer *writer, uint64_t size, Text footer, Error *error);
