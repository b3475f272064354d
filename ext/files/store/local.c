#include "ext/files/store/local.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

// ---- Reading

typedef struct {
    StoredFile stored;
    int descriptor;
    char name[];
} LocalFile;

static StoredFile *local_open(const char *path, Error *error) {
    bool is_standard = strcmp(path, "-") == 0;
    int descriptor =
        is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    const char *name = file_display_name(path);
    struct stat status;
    LocalFile *file = NULL;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        error_format_errno(error, "cannot read %s", name);
    else if (!(file = malloc(sizeof *file + strlen(name) + 1)))
        error_format_memory(error);
    else
        *file = (LocalFile){{&local_store, file->name, (uint64_t)status.st_size,
                             .is_pipe = is_standard || !S_ISREG(status.st_mode),
                             .id = {status.st_dev, status.st_ino}},
                            descriptor};
    if (file)
        memcpy(file->name, name, strlen(name) + 1);
    else if (descriptor >= 0)
        close(descriptor);
    return (StoredFile *)file;
}

static InputStatus local_read(StoredFile *file, uint64_t offset, size_t size, Buffer *out,
                              int wait_ms, Error *error) {
    int descriptor = ((LocalFile *)file)->descriptor;
    char *room = buffer_reserve(out, size);
    if (!room) {
        error_format_memory(error);
        return INPUT_FAILED;
    }
    if (file->is_pipe && poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, wait_ms) <= 0)
        return INPUT_IDLE;
    ssize_t count =
        TEMP_FAILURE_RETRY(file->is_pipe ? read(descriptor, room, size)
                                         : pread(descriptor, room, size, (off_t)offset));
    if (count < 0) {
        error_format_errno(error, "cannot read %s", file->name);
        return INPUT_FAILED;
    }
    out->size += (size_t)count;
    return count ? INPUT_READ : INPUT_END;
}

static void local_close(StoredFile *file) {
    close(((LocalFile *)file)->descriptor);
    free(file);
}

// ---- Writing: a staged file is PATH.partial, a rebuilt one PATH.rebuild.partial, and publishing
// renames it

static bool name_partial(Draft *draft, bool is_staged, Arena *arena, Error *error) {
    char *resolved = realpath(draft->path, NULL);
    const char *path = resolved ? resolved : draft->path;
    bool replaces_partial = draft->is_rebuild && is_staged;
    draft->target =
        arena_format(arena, "%s%s", path, replaces_partial ? FILE_PARTIAL_SUFFIX : "").data;
    draft->partial =
        arena_format(arena, "%s%s" FILE_PARTIAL_SUFFIX, path, draft->is_rebuild ? ".rebuild" : "")
            .data;
    free(resolved);
    return (draft->target && draft->partial) || error_set_memory(error);
}

// The interrupted run may have come as far as publishing.
static bool is_published(const Draft *draft, uint64_t kept) {
    struct stat status;
    return kept > 0 && access(draft->partial, F_OK) != 0 && stat(draft->target, &status) == 0 &&
           (uint64_t)status.st_size == kept;
}

static bool local_create(Draft *draft, bool is_staged, uint64_t kept, Arena *arena, Error *error) {
    struct stat status;
    bool exists = stat(draft->path, &status) == 0;
    bool is_file = !output_is_standard(draft->path) && (!exists || S_ISREG(status.st_mode));
    if (draft->is_rebuild && !is_file)
        return error_set(error, "%s is not a file, so its rows cannot be replaced", draft->path);
    draft->target = draft->path;
    if (is_file && (is_staged || draft->is_rebuild) &&
        !name_partial(draft, is_staged, arena, error))
        return false;
    if (draft->partial && is_published(draft, kept))
        draft->partial = NULL;

    Output *output = &draft->output;
    if (!output_open(output, draft->partial ? draft->partial : draft->target, draft->path, error))
        return false;
    if (output->is_regular && flock(output->descriptor, LOCK_EX | LOCK_NB) != 0)
        return error_set(error, "%s is being written by another sink or run", draft->path);
    return !draft->partial || !exists ||
           fchmod(output->descriptor, status.st_mode & ACCESSPERMS) == 0 ||
           error_set_errno(error, "cannot set the permissions of %s", draft->partial);
}

// The run's state is about to count on the new file, so its name must survive a loss of power.
static bool sync_name(const char *path, Error *error) {
    char *copy = strdupa(path);
    int folder = open(dirname(copy), O_RDONLY | O_CLOEXEC);
    bool ok = (folder >= 0 && fsync(folder) == 0) ||
              error_set_errno(error, "cannot write to the folder of %s", path);
    if (folder >= 0)
        close(folder);
    return ok;
}

static bool local_publish(Draft *draft, Error *error) {
    if (draft->partial && rename(draft->partial, draft->target) != 0)
        return error_set_errno(error, "cannot rename %s to %s", draft->partial, draft->path);
    draft->partial = NULL;
    return !draft->is_rebuild || sync_name(draft->target, error);
}

static void local_abandon(Draft *draft) {
    if (draft->partial)
        unlink(draft->partial);
}

// ---- Whole files

static bool make_folders_of(const char *path, Error *error) {
    char *folder = strdupa(path);
    for (char *slash = folder; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        bool is_new = mkdir(folder, ACCESSPERMS) == 0;
        if (!is_new && errno != EEXIST)
            return error_set_errno(error, "cannot make the folder %s", folder);
        if (is_new && !sync_name(folder, error))
            return false;
    }
    return true;
}

static bool local_put(const char *path, Text bytes, Error *error) {
    Output output = {0};
    bool ok = make_folders_of(path, error) && output_open(&output, path, path, error) &&
              output_truncate(&output, 0, error) && output_write(&output, bytes, error) &&
              output_sync(&output, error) && sync_name(path, error);
    output_close(&output);
    return ok;
}

static bool local_move(const char *from, const char *to, Error *error) {
    if (access(from, F_OK) != 0 && errno == ENOENT)
        return true;
    return make_folders_of(to, error) &&
           (rename(from, to) == 0 || error_set_errno(error, "cannot rename %s to %s", from, to)) &&
           sync_name(to, error);
}

static bool local_remove(const char *path, Error *error) {
    if (unlink(path) != 0)
        return errno == ENOENT || error_set_errno(error, "cannot delete %s", path);
    return sync_name(path, error);
}

const Store local_store = {
    .scheme = "",
    .list = local_list,
    .list_folder = local_list_folder,
    .look_at = local_look_at,
    .birth_of = local_birth_of,
    .open = local_open,
    .read = local_read,
    .close = local_close,
    .create = local_create,
    .append = output_write,
    .truncate = output_truncate,
    .sync = output_sync,
    .publish = local_publish,
    .abandon = local_abandon,
    .release = output_close,
    .put = local_put,
    .move = local_move,
    .remove = local_remove,
};
