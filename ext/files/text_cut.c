// Opens and cuts the formats that are text.
#include "ext/codec/byte_mask.h"
#include "ext/files/text.h"

#include <assert.h>

// How much of the end of a chunk is read in search of the end of a record.
enum { TAIL_SIZE = 8 << 10 };

// ---- Opening

// Files that are no UTF-8 text, by their first bytes. They are named, never guessed at.
static const struct {
    Text start;
    const char *what, *hint; // without a hint, `what` is an encoding
} signatures[] = {
    {{"\xff\xfe", 2}, "UTF-16"},
    {{"\xfe\xff", 2}, "UTF-16"},
    {{"\x1f\x8b", 2}, "gzip", "give it a name that ends in .gz, or pipe it through zcat"},
    {{"\x28\xb5\x2f\xfd", 4}, "zstd", "give it a name that ends in .zst, or decompress it"},
    {{"\xfd"
      "7zXZ",
      5},
     "xz",
     "decompress it, or pipe it through xzcat"},
    {{"BZh91AY&SY", 10}, "bzip2", "decompress it, or pipe it through bzcat"},
    {{"\x04\x22\x4d\x18", 4}, "LZ4", "decompress it, or pipe it through lz4cat"},
    {{"SQLite format 3\0", 16}, "a SQLite database", "open it with turbo-shell FILE.db"},
    {{"PK\x03\x04", 4}, "a zip archive or a workbook", "save it as CSV"},
    {{"PAR1\x15", 5}, "Parquet", "convert it to CSV or JSON Lines"},
    {{"Obj\x01", 4}, "Avro", "give it a name that ends in .avro"},
};

bool text_hint_encoding(const Layout *layout, const char *example, Error *error) {
    return layout_hint_option(layout, "save it as UTF-8, or name its encoding", "encoding", example,
                              error);
}

static bool check_signature(const Layout *layout, Text head, Error *error) {
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (text_starts_with(head, signatures[i].start)) {
            error_format(error, "%s is %s, not UTF-8 text", layout->name, signatures[i].what);
            return signatures[i].hint ? error_hint(error, "%s", signatures[i].hint)
                                      : text_hint_encoding(layout, signatures[i].what, error);
        }
    if (!memchr(head.data, '\0', text_take(head, 2).size))
        return true;
    error_format(error, "%s starts with a zero byte, so it is not UTF-8 text", layout->name);
    return text_hint_encoding(layout, "UTF-16LE", error);
}

bool text_looks_like_json(Text head) {
    text_consume(&head, UTF8_BYTE_ORDER_MARK);
    head = text_trim(head);
    return text_starts_with(head, TEXT("{")) || text_starts_with(head, TEXT("["));
}

// The quote that closes a CSV field that opens at `at`; or `at`, if there is no such field.
static size_t skip_quoted(Text text, size_t at) {
    if (text.data[at] != '"' || (at > 0 && !strchr(",;\t|\"", text.data[at - 1])))
        return at;
    const char *end = memchr(text.data + at + 1, '"', text.size - at - 1);
    return end ? (size_t)(end - text.data) : at;
}

// A line break within a quoted name says nothing about the file's.
static char find_newline(Text text) {
    bool may_be_csv = !text_looks_like_json(text);
    for (size_t i = 0; i + 1 < text.size && text.data[i] != '\n'; i++) {
        if (text.data[i] == '\r' && text.data[i + 1] != '\n' && text.data[i + 1] != '\r')
            return '\r';
        i = may_be_csv ? skip_quoted(text, i) : i;
    }
    return '\n';
}

// A file's last line need not have an ending, but the formats count on one.
static bool end_last_line(const Splitter *splitter, Buffer *bytes, char newline, Error *error) {
    if (splitter->is_drained && bytes->size && bytes->data[bytes->size - 1] != newline)
        buffer_append_byte(bytes, newline);
    return buffer_check(bytes, error);
}

ReadStatus text_open(Splitter *splitter, const Layout *layout, TextLayout *text, Text *head,
                     Error *error) {
    *head = buffer_text(&splitter->pending);
    if (!check_signature(layout, *head, error))
        return READ_FAILED;
    size_t mark_size = text_consume(head, UTF8_BYTE_ORDER_MARK) ? UTF8_BYTE_ORDER_MARK.size : 0;
    if (!text->newline)
        text->newline = find_newline(*head);
    if (!end_last_line(splitter, &splitter->pending, text->newline, error))
        return READ_FAILED;
    *head = text_drop(buffer_text(&splitter->pending), mark_size);
    if (text_trim(*head).size)
        return READ_CHUNK;
    return splitter->is_drained ? READ_END : READ_IDLE;
}

ReadStatus text_keep_layout(const Splitter *splitter, Layout *layout, const TextLayout *text,
                            size_t size, const char *first, Arena *arena, Error *error) {
    TextLayout *kept = layout->details = arena_allocate(arena, 1, size);
    if (!kept) {
        error_format_memory(error);
        return READ_FAILED;
    }
    memcpy(kept, text, size);
    kept->counting = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    Text skipped = text_between(splitter->pending.data, first);
    layout->start =
        (Place){splitter->place.offset + skipped.size, byte_count(skipped, text->newline)};
    return READ_CHUNK;
}

// ---- Counting lines that were not read in order

// Chunks ask in nearly their order, so the shared count moves only a little, back or forth.
static uint64_t count_lines_before(const Layout *layout, StoredFile *file, uint64_t offset) {
    TextLayout *text = layout->details;
    Place *counted = &text->counted;
    Buffer bytes = {0};
    pthread_mutex_lock(&text->counting);
    while (counted->offset != offset) {
        bool is_forward = counted->offset < offset;
        uint64_t size = is_forward ? offset - counted->offset : counted->offset - offset;
        size = size < READER_CHUNK_SIZE ? size : READER_CHUNK_SIZE;
        uint64_t from = is_forward ? counted->offset : counted->offset - size;
        if (!store_read_range(file, from, size, &bytes, &(Error){0}))
            break;
        size_t lines = byte_count(buffer_text(&bytes), text->newline);
        *counted = is_forward ? (Place){from + size, counted->line + lines}
                              : (Place){from, counted->line - lines};
    }
    uint64_t line = counted->offset == offset ? counted->line : PLACE_UNCOUNTED;
    pthread_mutex_unlock(&text->counting);
    buffer_free(&bytes);
    return line;
}

size_t text_first_line(Chunk *chunk) {
    if (chunk->start.line == PLACE_UNCOUNTED && chunk->file)
        chunk->start.line = count_lines_before(chunk->layout, chunk->file, chunk->start.offset);
    return chunk->start.line == PLACE_UNCOUNTED ? 0 : chunk->start.line + 1;
}

// ---- Cutting

// Reads into the chunk until it starts with whole records, and sets its `size` to theirs.
static ReadStatus read_records(Splitter *splitter, Chunk *chunk, size_t size, int wait_ms,
                               Error *error) {
    const TextLayout *text = splitter->layout->details;
    Buffer *bytes = &chunk->bytes;
    for (int later_wait_ms = 0;; later_wait_ms = wait_ms) {
        InputStatus filled = splitter_fill(splitter, bytes, size, wait_ms, later_wait_ms, error);
        if (filled == INPUT_FAILED || !end_last_line(splitter, bytes, text->newline, error))
            return READ_FAILED;
        bool is_last = splitter->is_drained && bytes->size <= size;
        splitter->is_at_end = filled != INPUT_READ && bytes->size <= size;
        size_t cut = 0;
        if (!text->measure(splitter, bytes->data, bytes->size < size ? bytes->size : size, is_last,
                           &cut, error))
            return READ_FAILED;
        chunk->size = cut;
        if (cut)
            return READ_CHUNK;
        if (filled != INPUT_READ)
            return filled == INPUT_END ? READ_END : READ_IDLE;
        if (size == READER_MAX_RECORD_SIZE && text_first_line(chunk)) // for the message
            splitter->place.line = chunk->start.line;
        if (!splitter_widen(splitter, splitter->layout, &size, error))
            return READ_FAILED;
    }
}

// The records are read straight into the chunk, and only the start of the next one is copied.
static ReadStatus cut_by_reading(Splitter *splitter, Chunk *chunk, size_t size, int wait_ms,
                                 Error *error) {
    const TextLayout *text = splitter->layout->details;
    Buffer *bytes = &chunk->bytes;
    buffer_clear(bytes);
    buffer_append(bytes, buffer_text(&splitter->pending));
    ReadStatus status = read_records(splitter, chunk, size, wait_ms, error);
    if (status == READ_FAILED)
        return status;
    buffer_clear(&splitter->pending);
    buffer_append(&splitter->pending, text_drop(buffer_text(bytes), chunk->size));
    bytes->size = chunk->size;
    splitter->place.offset += chunk->size;
    if (splitter->place.line != PLACE_UNCOUNTED)
        splitter->place.line += byte_count(buffer_text(bytes), text->newline);
    return buffer_check(&splitter->pending, error) ? status : READ_FAILED;
}

// Both ways end a chunk at the same place: after the last whole record within `size`.
ReadStatus text_cut(Splitter *splitter, Chunk *chunk, size_t size, int wait_ms, Error *error) {
    const TextLayout *text = splitter->layout->details;
    StoredFile *file = input_seekable_file(splitter->input);
    uint64_t end = splitter->place.offset + size;
    bool has_tail = text->measure_tail && file && !splitter->may_grow && end <= file->size;
    assert(!has_tail || size >= TAIL_SIZE);
    if (has_tail)
        splitter->place.line = PLACE_UNCOUNTED;
    if (file && splitter->place.line == PLACE_UNCOUNTED)
        chunk->file = store_retain(file);
    if (has_tail && !store_read_range(file, end - TAIL_SIZE, TAIL_SIZE, &chunk->bytes, error))
        return READ_FAILED;
    size_t cut = has_tail ? text->measure_tail(splitter->layout, buffer_text(&chunk->bytes)) : 0;
    if (cut == 0)
        return cut_by_reading(splitter, chunk, size, wait_ms, error);
    chunk->bytes.size = cut;
    chunk->size = size - TAIL_SIZE + cut;
    Place after = {chunk->start.offset + chunk->size, PLACE_UNCOUNTED};
    return splitter_move(splitter, after, error) ? READ_CHUNK : READ_FAILED;
}

bool text_load(Chunk *chunk, Error *error) {
    assert(chunk->bytes.size == chunk->size || chunk->file);
    return chunk->bytes.size == chunk->size ||
           store_read_range(chunk->file, chunk->start.offset, chunk->size, &chunk->bytes, error);
}

bool text_divide(Chunk *whole, Place *place, uint64_t end, size_t rows, Chunk *part, Error *error) {
    const TextLayout *text = whole->layout->details;
    if (!text_load(whole, error))
        return false;
    Text records = text_take(buffer_text(&whole->bytes), end - whole->start.offset);
    records = text_drop(records, place->offset - whole->start.offset);
    if (rows < records.size && !text->measure_first(whole->layout, &records, rows, error))
        return false;
    buffer_append(&part->bytes, records);
    part->size = records.size;
    part->file = whole->file ? store_retain(whole->file) : NULL;
    place->offset += records.size;
    if (place->line != PLACE_UNCOUNTED)
        place->line += byte_count(records, text->newline);
    return buffer_check(&part->bytes, error);
}
