#include "ext/files/store/local.h"
#include "ext/files/store/pattern.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    Listing *listing;
    size_t root_size; // of the start that all paths share
    FileFormat format;
    Arena *arena;
    const char *pattern;  // that the rest of a path must match; optional
    bool matches_any_end; // the path ends in a star
} Walk;

static ListedFile describe(const char *path, const struct stat *status) {
    return (ListedFile){path,
                        path,
                        (uint64_t)status->st_size,
                        status->st_mtim,
                        {status->st_dev, status->st_ino},
                        .is_pipe = !S_ISREG(status->st_mode) || strcmp(path, "-") == 0};
}

static bool add_file(Walk *walk, const char *path, const struct stat *status, Error *error) {
    Text copy = arena_copy(walk->arena, text_of(path));
    if (!copy.data)
        return error_set_memory(error);
    ListedFile file = describe(copy.data, status);
    file.relative = text_drop(copy, walk->root_size).data;
    return vector_push(walk->arena, &walk->listing->files, file) || error_set_memory(error);
}

// A pattern that says what names look like needs no extension to go by.
static bool visit_file(Walk *walk, const FTSENT *entry, Error *error) {
    bool is_root = entry->fts_level == FTS_ROOTLEVEL;
    if (!is_root && walk->pattern &&
        !pattern_matches(walk->pattern, entry->fts_path + walk->root_size))
        return true;
    bool is_by_name =
        !is_root && (!walk->pattern || text_ends_with(text_of(walk->pattern), TEXT("*")));
    bool is_unfinished = walk->matches_any_end &&
                         text_ends_with(text_of(entry->fts_name), TEXT(FILE_PARTIAL_SUFFIX));
    if (is_unfinished || (is_by_name && !file_name_fits(entry->fts_name, walk->format)))
        return store_leave_out(walk->listing, entry->fts_path, walk->arena, error);
    if (!add_file(walk, entry->fts_path, entry->fts_statp, error))
        return false;
    vector_end(&walk->listing->files)[-1].is_by_name = is_by_name;
    return true;
}

static bool visit(Walk *walk, FTS *tree, FTSENT *entry, Error *error) {
    bool is_root = entry->fts_level == FTS_ROOTLEVEL;
    if (!is_root && pattern_hides(entry->fts_name)) {
        fts_set(tree, entry, FTS_SKIP);
        return true;
    }
    switch (entry->fts_info) {
    case FTS_F:
        return visit_file(walk, entry, error);
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        errno = entry->fts_errno; // a file may have been removed since its folder was read
        return errno == ENOENT || error_set_errno(error, "cannot read %s", entry->fts_path);
    default:
        return true;
    }
}

static bool add_trees(Walk *walk, char *const *roots, Error *error) {
    FTS *tree = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return error_set_errno(error, "cannot read %s", roots[0]);
    bool ok = true;
    for (FTSENT *entry; ok && (entry = fts_read(tree));)
        ok = visit(walk, tree, entry, error);
    ok = ok && (errno == 0 || error_set_errno(error, "cannot read %s", roots[0]));
    fts_close(tree);
    return ok;
}

static bool add_matches(Walk *walk, const char *pattern, Error *error) {
    glob_t matches;
    int status = glob(pattern, GLOB_NOSORT, NULL, &matches);
    bool ok = status == 0 ? add_trees(walk, matches.gl_pathv, error)
                          : status != GLOB_NOSPACE || error_set_memory(error);
    globfree(&matches);
    return ok;
}

static bool set_root(Walk *walk, Text root, Error *error) {
    walk->root_size = root.size;
    walk->listing->root = root.data ? arena_copy(walk->arena, root).data : NULL;
    return walk->listing->root || error_set_memory(error);
}

// glob would take `**` for `*`, and miss all but one level of folders.
static bool add_deep_matches(Walk *walk, const char *pattern, Error *error) {
    walk->pattern = pattern + walk->root_size;
    return (walk->root_size > 0 || set_root(walk, TEXT("./"), error)) &&
           add_trees(walk, (char *const[]){(char *)walk->listing->root, NULL}, error);
}

// The size of the folders among the first `size` bytes of `path`.
static size_t folder_size(const char *path, size_t size) {
    const char *slash = memrchr(path, '/', size);
    return slash ? (size_t)(slash + 1 - path) : 0;
}

static bool add_all(Walk *walk, const char *path, Error *error) {
    struct stat status;
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0) {
        if (strstr(path, "://")) {
            error_format(error, "the path is a URL, and only s3:// ones can be read");
            return error_hint(error, "download the files, or pipe them to `path: -`");
        }
        if (strpbrk(path, WILDCARDS))
            return (strstr(path, "**") ? add_deep_matches : add_matches)(walk, path, error);
        walk->listing->is_missing = errno == ENOENT;
        walk->listing->is_single = true;
        return error_set_errno(error, "cannot read %s", path);
    }
    if (S_ISDIR(status.st_mode)) {
        const char *slash = text_ends_with(text_of(path), TEXT("/")) ? "" : "/";
        return set_root(walk, arena_format(walk->arena, "%s%s", path, slash), error) &&
               add_trees(walk, (char *const[]){(char *)path, NULL}, error);
    }
    walk->listing->is_single = true;
    return set_root(walk, (Text){path, folder_size(path, strlen(path))}, error) &&
           add_file(walk, path, &status, error);
}

bool local_list(Listing *listing, const char *path, FileFormat format, Arena *arena, Error *error) {
    Walk walk = {listing, .format = format, .arena = arena,
                 .matches_any_end = text_ends_with(text_of(path), TEXT("*"))};
    return set_root(&walk, (Text){path, folder_size(path, strcspn(path, WILDCARDS))}, error) &&
           add_all(&walk, path, error);
}

bool local_look_at(const char *path, ListedFile *file) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    *file = describe(path, &status);
    return true;
}

uint64_t local_birth_of(const char *path) {
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_BTIME, &status) != 0 || !(status.stx_mask & STATX_BTIME))
        return 0;
    return listed_nanoseconds((struct timespec){status.stx_btime.tv_sec, status.stx_btime.tv_nsec});
}

// A folder that may not be read has nothing to offer.
bool local_list_folder(Listing *listing, const char *folder, Arena *arena, Error *error) {
    DIR *entries = opendir(folder[0] ? folder : ".");
    if (!entries)
        return errno == ENOENT || errno == EACCES ||
               error_set_errno(error, "cannot read %s", folder);
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(entries));) {
        const char *path = arena_format(arena, "%s%s", folder, entry->d_name).data;
        ListedFile file;
        ok = path && (!local_look_at(path, &file) || vector_push(arena, &listing->files, file));
    }
    closedir(entries);
    return ok || error_set_memory(error);
}
