#include "ext/files/file_set.h"

#include "ext/codec/number.h"
#include "ext/files/logs/event.h"
#include "ext/files/methods.h"

#include <inttypes.h>
#include <stdlib.h>

uint64_t listed_file_id(const ListedFile *listed) {
    return fingerprint_hash(listed->id, sizeof listed->id, 0);
}

uint64_t listed_file_birth(const ListedFile *listed) {
    const Store *store = store_of(listed->path);
    return store->birth_of ? store->birth_of(listed->path) : 0;
}

uint64_t listed_file_status(const ListedFile *listed, uint64_t seed) {
    int64_t facts[] = {(int64_t)listed->size, listed->modified.tv_sec, listed->modified.tv_nsec};
    return fingerprint_hash(facts, sizeof facts, seed);
}

bool source_file_update(const FileSet *set, SourceFile *file, const ListedFile *listed,
                        Error *error) {
    const char *path = file->listed.path;
    if (!path || strcmp(path, listed->path) != 0) {
        if (!(path = strdup(listed->path)))
            return error_set_memory(error);
        free((char *)file->listed.path);
        layout_release(file->layout); // which has the old name
        file->layout = NULL;
    }
    file->listed = *listed;
    file->listed.path = path;
    file->listed.relative = text_drop(text_of(path), strlen(set->root)).data;
    file->id = listed_file_id(listed);
    file->status = listed_file_status(listed, 0);
    return true;
}

SourceFile *file_set_add(FileSet *set, const ListedFile *listed, Error *error) {
    SourceFile *file = calloc(1, sizeof *file);
    if (file && source_file_update(set, file, listed, error) &&
        vector_push(set->arena, &set->files, file)) {
        file->is_due = true;
        return file;
    }
    if (file)
        free((char *)file->listed.path);
    free(file);
    error_format_memory(error);
    return NULL;
}

void file_set_remove(FileSet *set, size_t index) {
    SourceFile **files = set->files.items, *file = files[index];
    set->files.count--;
    memmove(files + index, files + index + 1, (set->files.count - index) * sizeof(SourceFile *));
    file_set_let_go(set, file);
    layout_release(file->layout);
    free((char *)file->listed.path);
    free(file);
}

void file_set_free(FileSet *set) {
    while (set->files.count > 0)
        file_set_remove(set, set->files.count - 1);
}

// ---- Listing

static bool is_text(const ListedFile *file) {
    return file->is_by_name && file_format_of(file->path) == FILE_FORMAT_LINES;
}

// Beside tables, or where their columns are declared, such a file is rather a note than data.
static bool is_note(const FileSet *set, const ListedFile *file) {
    const ReaderOptions *options = set->options;
    if (options->format || !is_text(file))
        return false;
    bool is_log = !text_ends_with(file_rotation_of(file->path).base, TEXT(".txt"));
    if (options->only_declared && log_event_is_schema(options->schema))
        return !is_log && set->has_tables;
    return set->has_tables || options->is_table || (!is_log && options->schema.count > 0);
}

void file_set_warn_of_left_out(FileSet *set, const Listing *listing) {
    size_t count = listing->left_out.count, told = set->left_out;
    set->left_out = count;
    if (count <= told)
        return;
    enum { MOST_NAMED = 3 };
    Buffer names = {0};
    for (size_t i = 0; i < count && i < MOST_NAMED; i++)
        buffer_format(&names, "%s%s", i ? ", " : "", listing->left_out.items[i]);
    if (count > MOST_NAMED)
        buffer_format(&names, " and %zu more", count - MOST_NAMED);
    Error warning;
    error_format(&warning, "not reading %.*s", TEXT_ARGS(buffer_text(&names)));
    error_format_hint(&warning, "a folder's files are chosen by their extensions; a glob reads "
                                "just those that it matches");
    reader_warn(set->options, &warning);
    buffer_free(&names);
}

// A followed folder that has had only logs stays one of logs, whatever is put beside them.
static bool follows_logs(const FileSet *set) {
    const ReaderOptions *options = set->options;
    if (set->has_tables || options->format ||
        (options->only_declared && log_event_is_schema(options->schema)))
        return false;
    for (size_t i = 0; i < set->files.count; i++)
        if (file_format_of(set->files.items[i]->listed.path) == FILE_FORMAT_LINES)
            return true;
    return false;
}

bool file_set_list(FileSet *set, Listing *listing, Arena *arena, Error *error) {
    if (!store_list(listing, set->options->path, set->options->format, arena, error))
        return false;
    ListedFile *files = listing->files.items;
    bool has_only_logs = follows_logs(set);
    for (size_t i = 0; !has_only_logs && !set->has_tables && i < listing->files.count; i++)
        set->has_tables = files[i].is_by_name && !is_text(&files[i]);
    size_t kept = 0;
    for (size_t i = 0; i < listing->files.count; i++) {
        bool is_stray = has_only_logs && files[i].is_by_name && !is_text(&files[i]);
        if (!is_stray && !is_note(set, &files[i]))
            files[kept++] = files[i];
        else if (!vector_push(arena, &listing->left_out, files[i].path))
            return error_set_memory(error);
    }
    listing->files.count = kept;
    return true;
}

// A file that has several names, as through a link called `latest`, counts once.
static bool add_all(FileSet *set, const Listing *listing, Error *error) {
    HashTable seen = {0};
    bool has_inodes = store_of(set->options->path)->list_folder, ok = true;
    for (size_t i = 0; ok && i < listing->files.count; i++) {
        const ListedFile *listed = &listing->files.items[i];
        Text id = {(const char *)listed->id, sizeof listed->id};
        if (has_inodes && hash_table_find(&seen, id))
            continue;
        ok = (hash_table_put(&seen, id, NULL) || error_set_memory(error)) &&
             file_set_add(set, listed, error);
        uint64_t status = listed_file_status(listed, set->identity);
        set->identity = fingerprint_hash(listed->relative, strlen(listed->relative), status);
    }
    hash_table_free(&seen);
    return ok;
}

static bool start_following(FileSet *set, Error *error) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    set->began_at = listed_nanoseconds(now);
    set->next_number = FILE_NUMBER_UNNAMED + 1;
    return file_set_survey(set, error);
}

static bool take_listing(FileSet *set, const Listing *listing, Error *error) {
    set->is_single = listing->is_single;
    Text root = TEXT("");
    if (listing->files.count > 0)
        root = text_between(listing->files.items->path, listing->files.items->relative);
    set->root = arena_copy(set->arena, listing->root ? text_of(listing->root) : root).data;
    if (!set->root)
        return error_set_memory(error);
    bool is_pipe = listing->files.count > 0 && listing->files.items->is_pipe;
    return set->options->follow && !is_pipe ? start_following(set, error)
                                            : add_all(set, listing, error);
}

// BigQuery's exports may have no extension. A folder with nothing else is taken to hold such files
// if the first one starts as Parquet does.
static bool list_unnamed(Listing *listing, const char *path, Arena *arena, Error *error) {
    enum { HEAD_SIZE = 64 };
    if (!store_list(listing, path, FILE_FORMAT_PARQUET, arena, error))
        return false;
    if (listing->files.count == 0)
        return true;
    StoredFile *file = store_open(listing->files.items->path, error);
    Buffer head = {0};
    bool ok = file && store_read_range(file, 0, file->size < HEAD_SIZE ? file->size : HEAD_SIZE,
                                       &head, error);
    if (ok && format_recognise(buffer_text(&head)) != FILE_FORMAT_PARQUET)
        listing->files.count = 0;
    buffer_free(&head);
    store_release(file);
    return ok;
}

// A run may be resumed just when its file has been rotated, and the next is not there yet.
bool file_set_open(FileSet *set, Error *error) {
    const ReaderOptions *options = set->options;
    Arena arena = {0};
    Listing listing;
    bool ok = file_set_list(set, &listing, &arena, error) ||
              (listing.is_missing && options->follow && options->columns.size);
    Listing unnamed = {0};
    if (ok && listing.files.count == 0 && !options->format && !options->follow)
        ok = list_unnamed(&unnamed, options->path, &arena, error);
    if (unnamed.files.count > 0)
        listing = unnamed;
    file_set_warn_of_left_out(set, &listing);
    if (ok && options->choose_files && !listing.is_single)
        ok = options->choose_files(options->chooser, &listing, error);
    ok = ok && take_listing(set, &listing, error);
    arena_free(&arena);
    return ok;
}

void file_set_rewind(FileSet *set) {
    for (size_t i = 0; i < set->files.count; i++) {
        set->files.items[i]->place = (Place){0};
        set->files.items[i]->is_due = true;
    }
    set->latest = 0;
    set->offset = 0;
    set->taken = 0;
}

// ---- Positions

bool position_take_numbers(Text *position, uint64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Text digits;
        int64_t number;
        if (!text_split(position, ' ', &digits) || !number_parse_integer(digits, &number) ||
            number < 0)
            return false;
        numbers[i] = (uint64_t)number;
    }
    return true;
}

bool file_set_refuse_position(const FileSet *set, Error *error) {
    error_format(error, "%s has changed since the interrupted run", set->options->path);
    return error_hint(error, "--restart reads it from the top");
}

// The position of files that are read once is these numbers. The last is there only in the middle
// of a chunk, after TAKEN_MARK.
enum { OFFSET, IDENTITY, LATEST, LATEST_OFFSET, LATEST_LINE, TAKEN, NUMBER_COUNT };
#define TAKEN_MARK "and "

void file_set_append_position(const FileSet *set, Buffer *out) {
    if (set->options->follow) {
        file_set_append_followed(set, out);
        return;
    }
    Place place = set->files.items[set->latest]->place;
    buffer_format(out, "%" PRIu64 " %" PRIu64 " %zu %" PRIu64 " %" PRIu64, set->offset,
                  set->identity, set->latest, place.offset, place.line);
    if (set->taken)
        buffer_format(out, " " TAKEN_MARK "%" PRIu64, set->taken);
}

static bool parse_position(const FileSet *set, Text position, uint64_t *numbers, Error *error) {
    numbers[TAKEN] = 0;
    bool ok = position_take_numbers(&position, numbers, TAKEN);
    if (ok && text_consume(&position, TEXT(TAKEN_MARK)))
        ok = position_take_numbers(&position, &numbers[TAKEN], 1);
    return (ok && !position.size && numbers[IDENTITY] == set->identity &&
            numbers[LATEST] < set->files.count) ||
           file_set_refuse_position(set, error);
}

bool file_set_resume(FileSet *set, Text position, Error *error) {
    uint64_t numbers[NUMBER_COUNT];
    if (!parse_position(set, position, numbers, error))
        return false;
    set->offset = numbers[OFFSET];
    set->taken = numbers[TAKEN];
    set->latest = numbers[LATEST];
    set->files.items[set->latest]->place = (Place){numbers[LATEST_OFFSET], numbers[LATEST_LINE]};
    return true;
}

bool file_set_measure_position(const FileSet *set, Text position, uint64_t *offset, Error *error) {
    uint64_t numbers[NUMBER_COUNT];
    if (!parse_position(set, position, numbers, error))
        return false;
    *offset = numbers[OFFSET] + numbers[TAKEN];
    return true;
}
