#include "ext/files/store/store.h"

#include "ext/files/store/local.h"
#include "ext/files/store/s3.h"

#include <assert.h>
#include <stdlib.h>

// The last has no scheme, and so takes every other path.
static const Store *const stores[] = {&s3_store, &local_store};

const Store *store_of(const char *path) {
    size_t i = 0;
    while (i + 1 < COUNT_OF(stores) && !text_starts_with(text_of(path), text_of(stores[i]->scheme)))
        i++;
    return stores[i];
}

static int compare_files(const void *a, const void *b) {
    return strverscmp(((const ListedFile *)a)->path, ((const ListedFile *)b)->path);
}

bool store_list(Listing *listing, const char *path, FileFormat format, Arena *arena, Error *error) {
    *listing = (Listing){0};
    bool ok = store_of(path)->list(listing, path, format, arena, error);
    if (ok && listing->files.count > 1)
        qsort(listing->files.items, listing->files.count, sizeof(ListedFile), compare_files);
    return ok;
}

bool store_leave_out(Listing *listing, const char *path, Arena *arena, Error *error) {
    if (text_ends_with(text_of(path), TEXT(FILE_PARTIAL_SUFFIX)))
        return true;
    const char *copy = arena_copy(arena, text_of(path)).data;
    return (copy && vector_push(arena, &listing->left_out, copy)) || error_set_memory(error);
}

StoredFile *store_open(const char *path, Error *error) {
    StoredFile *file = store_of(path)->open(path, error);
    return file ? store_retain(file) : NULL;
}

bool store_look_at(const char *path, ListedFile *file) {
    const Store *store = store_of(path);
    return store->look_at && store->look_at(path, file);
}

static bool is_same_id(const uint64_t *a, const uint64_t *b) {
    return a[0] == b[0] && a[1] == b[1];
}

static bool is_missing(const char *path) {
    Arena arena = {0};
    Listing listing;
    bool is_gone =
        !store_list(&listing, path, FILE_FORMAT_UNKNOWN, &arena, &(Error){0}) && listing.is_missing;
    arena_free(&arena);
    return is_gone;
}

bool store_open_listed(const ListedFile *listed, StoredFile **file, Error *error) {
    *file = store_open(listed->path, error);
    if (!store_of(listed->path)->look_at)
        return *file || is_missing(listed->path);
    ListedFile now;
    if (!*file)
        return error->kind != ERROR_MEMORY &&
               !(store_look_at(listed->path, &now) && is_same_id(now.id, listed->id));
    if (!is_same_id((*file)->id, listed->id)) {
        store_release(*file);
        *file = NULL;
    }
    return true;
}

StoredFile *store_retain(StoredFile *file) {
    file->users++;
    return file;
}

void store_release(StoredFile *file) {
    if (file && atomic_fetch_sub(&file->users, 1) == 1)
        file->store->close(file);
}

bool store_read_range(StoredFile *file, uint64_t offset, size_t size, Buffer *out, Error *error) {
    assert(!file->is_pipe);
    buffer_clear(out);
    InputStatus status = INPUT_READ;
    while (out->size < size && status == INPUT_READ)
        status = file->store->read(file, offset + out->size, size - out->size, out, 0, error);
    if (status == INPUT_END)
        return error_set(error, "%s was cut short while it was being read", file->name);
    return status == INPUT_READ;
}
