#include "shell/export.h"

#include <signal.h>
#include <unistd.h>

enum { WRITE_SIZE = 1 << 20 };

// ---- Signals. Nothing would ever resume a partial file, so one that ends the shell removes it.

static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP};
static const char *_Atomic partial_path;

static void remove_partial(int number) {
    const char *path = partial_path;
    if (path)
        unlink(path);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

// The prompt has a handler of its own, which cancels the statement.
static void guard_partial(const char *path) {
    partial_path = path;
    for (size_t i = 0; path && i < COUNT_OF(fatal_signals); i++) {
        struct sigaction present;
        if (sigaction(fatal_signals[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            (void)signal(fatal_signals[i], remove_partial);
    }
}

// ---- Writing

static bool append(Export *export, Text bytes, Error *error) {
    return buffer_check(&export->bytes, error) &&
           output_compress(file_compression_of(export->draft.path), &bytes, &export->packed,
                           error) &&
           export->store->append(&export->draft.output, bytes, error);
}

// For what is no rows: the header and the footer.
static bool write_plain(Export *export, Error *error) {
    bool ok = !export->bytes.size ? buffer_check(&export->bytes, error)
                                  : append(export, buffer_text(&export->bytes), error);
    buffer_clear(&export->bytes);
    return ok;
}

static bool write_rows(Export *export, Error *error) {
    Text bytes = buffer_text(&export->bytes);
    bool ok = writer_pack(export->writer, &bytes, error) && append(export, bytes, error);
    buffer_clear(&export->bytes);
    return ok;
}

bool export_open(Export *export, const char *path, const WriterOptions *options, bool has_header,
                 Error *error) {
    *export = (Export){store_of(path), {path}, .writer = writer_new(options, error)};
    if (!export->writer)
        return false;
    if (has_header || writer_has_footer(options->format))
        writer_append_header(export->writer, &export->bytes);
    export->is_open = export->store->create(&export->draft, true, 0, &export->arena, error);
    guard_partial(export->is_open && !*export->store->scheme ? export->draft.partial : NULL);
    return export->is_open && write_plain(export, error);
}

bool export_add(Export *export, const Value *row, Error *error) {
    return writer_encode_row(export->writer, row, &export->bytes, error) &&
           (export->bytes.size < WRITE_SIZE || write_rows(export, error));
}

bool export_finish(Export *export, Error *error) {
    Text held;
    if (!write_rows(export, error) || !writer_flush(export->writer, &held, error) ||
        !export->store->append(&export->draft.output, held, error))
        return false;
    writer_append_footer(export->writer, &export->bytes);
    if (!write_plain(export, error) || !export->store->publish(&export->draft, error))
        return false;
    export->is_open = false;
    return true;
}

void export_close(Export *export) {
    guard_partial(NULL);
    if (export->is_open)
        export->store->abandon(&export->draft);
    if (export->store)
        export->store->release(&export->draft.output);
    writer_free(export->writer);
    buffer_free(&export->bytes);
    buffer_free(&export->packed);
    arena_free(&export->arena);
}
