// Where files are kept. A store lists them, reads ranges of them, and publishes new ones; it knows
// nothing of what they hold. Each is one Store, and one line in store.c.
#pragma once

#include "ext/files/output.h"

#include <stdatomic.h>
#include <time.h>

typedef struct Store Store;

typedef struct {
    const char *path;
    const char *relative; // the end of `path` that lies below the folder, or the glob's fixed part
    uint64_t size;
    struct timespec modified;
    uint64_t id[2];  // the same under each of the file's names
    bool is_pipe;    // it can be read only once, from start to end
    bool is_by_name; // it was chosen among a folder's files, by what its name says of its format
} ListedFile;

static inline uint64_t listed_nanoseconds(struct timespec time) {
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

typedef struct {
    VECTOR(ListedFile) files;
    VECTOR(const char *) left_out; // the paths that file_name_fits has refused
    const char *root; // what comes before each `relative`; it may be left NULL if there are files
    bool is_single;   // the path names a file or a pipe
    bool is_missing;  // listing has failed because nothing has that path
} Listing;

// A file that is open for reading. A store's own struct has this as its first member.
typedef struct {
    const Store *store;
    const char *name; // for messages
    uint64_t size;    // when it was opened
    bool is_pipe;
    uint64_t id[2]; // as in a listing, if the store can tell; else zero
    atomic_size_t users;
} StoredFile;

typedef enum {
    INPUT_FAILED,
    INPUT_READ,
    INPUT_IDLE, // a pipe had nothing within `wait_ms`
    INPUT_END,  // for now: a file may grow
} InputStatus;

// A file that is being written. The caller sets the first two, and `create` the rest.
typedef struct {
    const char *path;
    bool is_rebuild;     // it is written aside, and published in the place of the usual draft
    const char *target;  // `path`, past any symbolic link
    const char *partial; // where the bytes are until they are published; NULL if in `target`
    Output output;
} Draft;

struct Store {
    const char *scheme; // what its paths start with

    // Adds, in any order, the files that `path` stands for: itself, those under a folder, or those
    // that match a glob. Of a folder's, it leaves out those whose names start with '.' or '_', and
    // those that file_name_fits refuses. Finding none is no error.
    bool (*list)(Listing *listing, const char *path, FileFormat format, Arena *arena, Error *error);

    // For a store whose files can be renamed and keep their `id`; else NULL. The first adds all
    // that is directly in a folder, whose name is empty or ends in '/'. The second lists one file,
    // and is false if that is not there.
    bool (*list_folder)(Listing *listing, const char *folder, Arena *arena, Error *error);
    bool (*look_at)(const char *path, ListedFile *file);

    // When the file was created, which tells it from an earlier one of its `id`; 0 if not known.
    uint64_t (*birth_of)(const char *path);

    // `open` keeps no pointer to `path`. `read` appends at most `size` bytes from `offset`. Many
    // threads may call it at once, except on a pipe, which is read in order.
    StoredFile *(*open)(const char *path, Error *error);
    InputStatus (*read)(StoredFile *file, uint64_t offset, size_t size, Buffer *out, int wait_ms,
                        Error *error);
    void (*close)(StoredFile *file);

    // `create` goes on with the draft of an interrupted run, if that had synced `kept` bytes. With
    // `is_staged`, no reader sees a new file before `publish`. `abandon` deletes what is staged.
    bool (*create)(Draft *draft, bool is_staged, uint64_t kept, Arena *arena, Error *error);
    bool (*append)(Output *output, Text bytes, Error *error);
    bool (*truncate)(Output *output, uint64_t size, Error *error);
    bool (*sync)(Output *output, Error *error);
    bool (*publish)(Draft *draft, Error *error);
    void (*abandon)(Draft *draft);
    void (*release)(Output *output);

    // For whole files. Each change is durable, and makes the folders that it needs. A `from` or a
    // `path` that is gone is no error for the last two, so they can be repeated.
    bool (*put)(const char *path, Text bytes, Error *error);
    bool (*move)(const char *from, const char *to, Error *error);
    bool (*remove)(const char *path, Error *error);
};

const Store *store_of(const char *path);

// Lists files by name, with part-9 before part-10.
bool store_list(Listing *listing, const char *path, FileFormat format, Arena *arena, Error *error);

// For `list`: notes a file that file_name_fits has refused.
bool store_leave_out(Listing *listing, const char *path, Arena *arena, Error *error);

// Whether the store has `look_at`, and that finds the file.
bool store_look_at(const char *path, ListedFile *file);

// The file is closed when its last user has released it.
StoredFile *store_open(const char *path, Error *error);
StoredFile *store_retain(StoredFile *file);
void store_release(StoredFile *file);

// As store_open, but `*file` is NULL if the listed file has been moved or replaced since.
bool store_open_listed(const ListedFile *listed, StoredFile **file, Error *error);

// Replaces `out` by exactly `size` bytes from `offset`. Not for a pipe.
bool store_read_range(StoredFile *file, uint64_t offset, size_t size, Buffer *out, Error *error);
