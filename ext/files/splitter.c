#include "ext/files/splitter.h"

#include "ext/base/clock.h"
#include "ext/files/logs/lines.h"

#include <assert.h>
#include <inttypes.h>

enum {
    HEAD_SIZE = 64 << 10,
    HEAD_WAIT_MS = 10,   // lets a pipe's title, header and first rows arrive together
    LEAST_HOLE_SIZE = 4, // UTF-32 may start with three zeros
};

static void watch_pipe(Splitter *splitter, InputStatus status) {
    int64_t now = clock_milliseconds();
    if (status == INPUT_READ)
        splitter->read_at = now;
    splitter->writing =
        now - splitter->read_at < WRITING_PAUSE_MS ? WRITING_GOES_ON : WRITING_HAS_PAUSED;
}

InputStatus splitter_fill(Splitter *splitter, Buffer *bytes, size_t size, int wait_ms,
                          int later_wait_ms, Error *error) {
    for (; !splitter->is_drained && bytes->size < size; wait_ms = later_wait_ms) {
        InputStatus status = input_read(splitter->input, bytes, size - bytes->size, wait_ms, error);
        if (input_file(splitter->input)->is_pipe)
            watch_pipe(splitter, status);
        if (status == INPUT_END && !splitter->may_grow)
            splitter->is_drained = true;
        else if (status != INPUT_READ)
            return status;
    }
    if (!buffer_check(bytes, error))
        return INPUT_FAILED;
    return splitter->is_drained && bytes->size <= size ? INPUT_END : INPUT_READ;
}

bool splitter_widen(const Splitter *splitter, const Layout *layout, size_t *size, Error *error) {
    if (*size < READER_MAX_RECORD_SIZE) {
        *size = *size < READER_MAX_RECORD_SIZE / 2 ? *size * 2 : READER_MAX_RECORD_SIZE;
        return true;
    }
    error_format(error, "%s:%" PRIu64 ": a record is longer than %d MiB", layout->name,
                 splitter->place.line + 1, READER_MAX_RECORD_SIZE >> 20);
    return error_hint(error, "is a quote or a bracket never closed?");
}

// A writer that does not append goes on at its old offset when its file is truncated, and leaves
// zeros before that.
static InputStatus fill_head(Splitter *splitter, size_t size, int wait_ms, Error *error) {
    Buffer *head = &splitter->pending;
    for (;;) {
        InputStatus filled = splitter_fill(splitter, head, size, wait_ms, HEAD_WAIT_MS, error);
        size_t zeros = input_count_zeros(buffer_text(head));
        if (filled == INPUT_FAILED || zeros == 0 ||
            (zeros < LEAST_HOLE_SIZE && splitter->place.offset == 0))
            return filled;
        input_consume(head, zeros);
        splitter->place.offset += zeros;
        if (head->size == 0 && !input_skip_hole(splitter->input, &splitter->place.offset, error))
            return INPUT_FAILED;
    }
}

ReadStatus splitter_detect(Splitter *splitter, Layout *layout, int wait_ms, Arena *arena,
                           Error *error) {
    FileFormat named = layout->options->format;
    named = named ? named : layout->named;
    Buffer *head = &splitter->pending;
    size_t size = HEAD_SIZE;
    do {
        InputStatus filled = fill_head(splitter, size, wait_ms, error);
        if (filled == INPUT_FAILED)
            return READ_FAILED;
        layout->format = format_methods(logs_choose_format(layout, named, buffer_text(head)));
        ReadStatus status = layout->format->open(splitter, layout, arena, error);
        if (status != READ_IDLE || filled != INPUT_READ)
            return status;
    } while (splitter_widen(splitter, layout, &size, error));
    return READ_FAILED;
}

bool splitter_move(Splitter *splitter, Place place, Error *error) {
    assert(place.offset >= splitter->place.offset);
    Buffer *pending = &splitter->pending;
    uint64_t distance = place.offset - splitter->place.offset;
    splitter->place = place;
    if (splitter->layout->format->counts_rows)
        return true;
    if (distance > pending->size)
        return input_skip(splitter->input, distance - pending->size, pending, error);
    input_consume(pending, distance);
    return true;
}

bool splitter_is_within_record(const Splitter *splitter) {
    Text rest = text_trim(buffer_text(&splitter->pending));
    const Layout *layout = splitter->layout;
    return rest.size && !(layout && layout->closer && rest.data[rest.size - 1] == layout->closer);
}

void splitter_close(Splitter *splitter) {
    held_replace(&splitter->held, NULL, NULL);
    input_close(splitter->input);
    buffer_free(&splitter->pending);
    *splitter = (Splitter){0};
}
