#include "ext/files/input.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <zstd.h>

enum { STAGE_SIZE = 64 << 10, UTF8_MAX_GROWTH = 4 };

// ISA-L reads a header that comes in pieces only if the caller keeps it.
typedef struct {
    struct inflate_state state;
    struct isal_gzip_header header;
    bool has_header;
} Gunzip;

struct Input {
    StoredFile *file;
    bool may_grow;
    uint64_t progress;

    Compression compression;
    Gunzip *gzip;
    ZSTD_DCtx *zstd;
    Buffer packed;
    Text unread;       // of `packed`
    bool within_frame; // the file must not end here

    const char *encoding;
    iconv_t converter;
    Buffer foreign; // read, and not yet converted

    Buffer stock; // ready to be given, from `stock_start` on
    size_t stock_start;
};

static void gunzip_restart(Gunzip *gzip) {
    isal_inflate_init(&gzip->state);
    gzip->state.crc_flag = ISAL_GZIP_NO_HDR_VER;
    isal_gzip_header_init(&gzip->header);
    gzip->has_header = false;
}

static bool open_decoders(Input *input, const char *encoding, Error *error) {
    if ((input->compression == COMPRESSION_GZIP && !(input->gzip = malloc(sizeof(Gunzip)))) ||
        (input->compression == COMPRESSION_ZSTD && !(input->zstd = ZSTD_createDCtx())))
        return error_set_memory(error);
    if (input->gzip)
        gunzip_restart(input->gzip);
    if (!encoding)
        return true;
    input->converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)input->converter == -1) {
        error_format(error, "unknown encoding '%.*s'", TEXT_BRIEF(text_of(encoding)));
        return error_hint(error, "`iconv -l` lists the names, such as windows-1252 and UTF-16");
    }
    input->encoding = encoding;
    return true;
}

Input *input_open(StoredFile *file, Compression compression, const char *encoding, bool may_grow,
                  Error *error) {
    Input *input = malloc(sizeof *input);
    if (!input) {
        error_format_memory(error);
        return NULL;
    }
    *input = (Input){store_retain(file), may_grow, .compression = compression};
    // Even nothing takes some bytes when compressed, so an empty file is a failed download.
    input->within_frame = input->compression != COMPRESSION_NONE;
    if (open_decoders(input, encoding, error))
        return input;
    input_close(input);
    return NULL;
}

void input_close(Input *input) {
    if (!input)
        return;
    store_release(input->file);
    if (input->encoding)
        iconv_close(input->converter);
    free(input->gzip);
    ZSTD_freeDCtx(input->zstd);
    buffer_free(&input->packed);
    buffer_free(&input->foreign);
    buffer_free(&input->stock);
    free(input);
}

static InputStatus read_file(Input *input, Buffer *out, size_t wanted, int wait_ms, Error *error) {
    size_t before = out->size;
    InputStatus status =
        input->file->store->read(input->file, input->progress, wanted, out, wait_ms, error);
    input->progress += out->size - before;
    return status;
}

// Each of these two decompresses what it can of `unread`, and gives NULL or what is wrong.
static const char *unpack_gzip(Input *input, ZSTD_outBuffer *out) {
    Gunzip *gzip = input->gzip;
    struct inflate_state *state = &gzip->state;
    state->next_in = (uint8_t *)input->unread.data;
    state->avail_in = (uint32_t)input->unread.size;
    state->next_out = out->dst;
    state->avail_out = (uint32_t)out->size;
    int status = gzip->has_header ? ISAL_DECOMP_OK : isal_read_gzip_header(state, &gzip->header);
    gzip->has_header = status == ISAL_DECOMP_OK;
    if (gzip->has_header)
        status = isal_inflate(state);
    input->unread = text_drop(input->unread, input->unread.size - state->avail_in);
    out->pos = out->size - state->avail_out;
    if (status < 0)
        return !gzip->has_header                   ? "incorrect header check"
               : status == ISAL_INCORRECT_CHECKSUM ? "incorrect data check"
                                                   : "the data is damaged";
    input->within_frame = state->block_state != ISAL_BLOCK_FINISH;
    if (!input->within_frame) // another member may follow
        gunzip_restart(gzip);
    return NULL;
}

static const char *unpack_zstd(Input *input, ZSTD_outBuffer *out) {
    ZSTD_inBuffer in = {input->unread.data, input->unread.size, 0};
    size_t status = ZSTD_decompressStream(input->zstd, out, &in);
    input->unread = text_drop(input->unread, in.pos);
    input->within_frame = status != 0;
    return ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
}

static InputStatus read_unpacked(Input *input, Buffer *out, size_t wanted, int wait_ms,
                                 Error *error) {
    if (input->compression == COMPRESSION_NONE)
        return read_file(input, out, wanted, wait_ms, error);
    ZSTD_outBuffer room = {buffer_reserve(out, wanted), wanted, 0};
    const char *problem = room.dst ? NULL : "out of memory";
    while (!problem) {
        if (input->unread.size || input->within_frame)
            problem = input->zstd ? unpack_zstd(input, &room) : unpack_gzip(input, &room);
        out->size += room.pos;
        if (room.pos && !problem)
            return INPUT_READ;
        if (input->unread.size || problem)
            continue;
        buffer_clear(&input->packed);
        InputStatus status = read_file(input, &input->packed, STAGE_SIZE, wait_ms, error);
        input->unread = buffer_text(&input->packed);
        if (status == INPUT_END && input->within_frame && !input->may_grow)
            problem = "the file is truncated";
        else if (status != INPUT_READ)
            return status;
    }
    error_format(error, "cannot decompress %s: %s", input->file->name, problem);
    return INPUT_FAILED;
}

static InputStatus read_converted(Input *input, Buffer *out, size_t wanted, int wait_ms,
                                  Error *error) {
    Buffer *foreign = &input->foreign;
    InputStatus status = read_unpacked(input, foreign, wanted, wait_ms, error);
    if (status == INPUT_FAILED || status == INPUT_IDLE || foreign->size == 0)
        return status;
    size_t capacity = foreign->size * UTF8_MAX_GROWTH;
    size_t room = capacity;
    char *from = foreign->data;
    char *to = buffer_reserve(out, capacity);
    if (!to) {
        error_format_memory(error);
        return INPUT_FAILED;
    }
    bool stopped = iconv(input->converter, &from, &foreign->size, &to, &room) == (size_t)-1;
    bool is_cut_short = stopped && errno == EINVAL && status == INPUT_END;
    if ((stopped && errno == EILSEQ) || (is_cut_short && !input->may_grow)) {
        error_format(error, "%s is not in the encoding %s, near byte %" PRIu64, input->file->name,
                     input->encoding, input->progress - foreign->size);
        return INPUT_FAILED;
    }
    memmove(foreign->data, from, foreign->size);
    out->size += capacity - room;
    return is_cut_short && room == capacity ? INPUT_END : INPUT_READ;
}

static InputStatus read_text(Input *input, Buffer *out, size_t wanted, int wait_ms, Error *error) {
    return input->encoding ? read_converted(input, out, wanted, wait_ms, error)
                           : read_unpacked(input, out, wanted, wait_ms, error);
}

InputStatus input_add_to_stock(Input *input, size_t wanted, Error *error) {
    return read_text(input, &input->stock, wanted, 0, error);
}

size_t input_stock_size(const Input *input) {
    return input->stock.size - input->stock_start;
}

InputStatus input_read(Input *input, Buffer *out, size_t wanted, int wait_ms, Error *error) {
    if (input_stock_size(input) == 0)
        return read_text(input, out, wanted, wait_ms, error);
    Text taken = text_take(text_drop(buffer_text(&input->stock), input->stock_start), wanted);
    buffer_append(out, taken);
    input->stock_start += taken.size;
    if (input_stock_size(input) == 0) {
        buffer_free(&input->stock);
        input->stock_start = 0;
    }
    return buffer_check(out, error) ? INPUT_READ : INPUT_FAILED;
}

bool input_fill(Input *input, Buffer *bytes, size_t size, Error *error) {
    InputStatus status = INPUT_READ;
    while (bytes->size < size && status == INPUT_READ)
        status = input_read(input, bytes, size - bytes->size, 0, error);
    return status != INPUT_FAILED;
}

StoredFile *input_file(const Input *input) {
    return input->file;
}

StoredFile *input_seekable_file(const Input *input) {
    bool is_plain = input->compression == COMPRESSION_NONE && !input->encoding;
    return is_plain && !input->file->is_pipe ? input->file : NULL;
}

bool input_skip(Input *input, uint64_t size, Buffer *rest, Error *error) {
    buffer_clear(rest);
    if (input_seekable_file(input)) {
        input->progress += size;
        return true;
    }
    while (rest->size < size) {
        size -= rest->size;
        buffer_clear(rest);
        InputStatus status = input_read(input, rest, STAGE_SIZE, 0, error);
        if (status != INPUT_READ)
            return status != INPUT_FAILED;
    }
    input_consume(rest, size);
    return true;
}

// Text has no run of zeros as long as a probe, so the end of the hole can be found by halving.
bool input_skip_hole(Input *input, uint64_t *skipped, Error *error) {
    enum { PROBE_SIZE = 4096 };
    StoredFile *file = input_seekable_file(input);
    Buffer probe = {0};
    bool ok = true;
    uint64_t low = input->progress, high = file && !input->stock.size ? file->size : 0;
    while (ok && high > low && high - low > 2 * PROBE_SIZE) {
        uint64_t middle = low + (high - low) / 2;
        buffer_clear(&probe);
        ok = store_read_range(file, middle, PROBE_SIZE, &probe, error);
        *(ok && input_count_zeros(buffer_text(&probe)) == PROBE_SIZE ? &low : &high) = middle;
    }
    buffer_free(&probe);
    *skipped += low - input->progress;
    input->progress = low;
    return ok;
}

uint64_t input_progress(const Input *input) {
    return input->progress;
}

void input_set_progress(Input *input, uint64_t progress) {
    input->progress = progress;
}
