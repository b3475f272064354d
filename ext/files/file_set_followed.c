// Reads followed files so that a rotation in the meantime does no harm, and saves their position.
#include "ext/codec/number.h"
#include "ext/codec/url.h"
#include "ext/files/file_set.h"

#include <inttypes.h>

// ---- Reading

void file_set_let_go(FileSet *set, SourceFile *file) {
    for (size_t i = 0; file->held && i < COUNT_OF(set->held); i++)
        if (set->held[i] == file)
            set->held[i] = NULL;
    store_release(file->held);
    file->held = NULL;
}

// The file that was written longest ago makes room.
static void hold(FileSet *set, SourceFile *file, StoredFile *stored) {
    file_set_let_go(set, file);
    SourceFile **place = set->held;
    for (size_t i = 1; *place && i < COUNT_OF(set->held); i++)
        if (!set->held[i] ||
            set->held[i]->listed.modified.tv_sec < (*place)->listed.modified.tv_sec)
            place = &set->held[i];
    if (*place)
        file_set_let_go(set, *place);
    *place = file;
    file->held = store_retain(stored);
}

bool file_set_visit(FileSet *set, SourceFile *file, StoredFile **stored, Error *error) {
    if (file->presence != FILE_PRESENT) {
        *stored = file->held ? store_retain(file->held) : NULL;
        return true;
    }
    if (!store_open_listed(&file->listed, stored, error))
        return false;
    if (*stored)
        hold(set, file, *stored);
    return true;
}

// The new fingerprint is taken first, so that the old one vouches for it too. A copy may be shorter
// than what was read of its original, and the place in it is then past its end.
bool source_file_confirm(SourceFile *file, StoredFile *stored, uint64_t size, bool *is_same,
                         Error *error) {
    Fingerprint grown = file->fingerprint;
    Likeness likeness, reach = LIKENESS_SHORTER;
    if (size > grown.size && !(fingerprint_take(stored, size, &grown, error) &&
                               fingerprint_compare(&grown, stored, &reach, error)))
        return false;
    if (!fingerprint_compare(&file->fingerprint, stored, &likeness, error))
        return false;
    *is_same = likeness == LIKENESS_SAME;
    if (*is_same && reach == LIKENESS_SAME)
        file->fingerprint = grown;
    return true;
}

void file_set_forget(FileSet *set, size_t index) {
    set->forgotten += set->files.items[index]->place.offset > 0;
    file_set_remove(set, index);
}

// ---- The position: POSITION_MARK and the set's numbers, and then each file's numbers, name and
// birth

#define POSITION_MARK "following "

enum { SET_OFFSET, SET_NEXT_NUMBER, SET_FORGOTTEN, SET_BEGAN_AT, SET_HAS_TABLES, SET_NUMBER_COUNT };

typedef struct {
    uint64_t number, offset, line, id;
    uint64_t status; // 0 unless all of it has been read
    Fingerprint fingerprint;
} SavedFile;

enum { FILE_NUMBER_COUNT = sizeof(SavedFile) / sizeof(uint64_t) };

static void append_numbers(Buffer *out, const uint64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        buffer_format(out, "%s%" PRIu64, i ? " " : "", numbers[i]);
}

void file_set_append_followed(const FileSet *set, Buffer *out) {
    uint64_t own[SET_NUMBER_COUNT] = {set->offset, set->next_number, set->forgotten, set->began_at,
                                      set->has_tables};
    buffer_append(out, TEXT(POSITION_MARK));
    append_numbers(out, own, COUNT_OF(own));
    for (size_t i = 0; i < set->files.count; i++) {
        const SourceFile *file = set->files.items[i];
        bool is_read = !file->is_due && !file->is_unfinished;
        SavedFile saved = {file->number, file->place.offset,         file->place.line,
                           file->id,     is_read ? file->status : 0, file->fingerprint};
        uint64_t numbers[FILE_NUMBER_COUNT];
        memcpy(numbers, &saved, sizeof saved);
        buffer_append_byte(out, ' ');
        append_numbers(out, numbers, COUNT_OF(numbers));
        buffer_append(out, TEXT(" /"));
        url_append_encoded(out, text_of(file->listed.relative));
        if (file->birth)
            buffer_format(out, "?%" PRIu64, file->birth);
    }
}

static bool take_header(Text *position, uint64_t *numbers) {
    return text_consume(position, TEXT(POSITION_MARK)) &&
           position_take_numbers(position, numbers, SET_NUMBER_COUNT);
}

static bool take_file(Text *position, SavedFile *saved, Text *name) {
    uint64_t numbers[FILE_NUMBER_COUNT];
    if (!position_take_numbers(position, numbers, COUNT_OF(numbers)))
        return false;
    memcpy(saved, numbers, sizeof *saved);
    return text_split(position, ' ', name) && text_consume(name, TEXT("/"));
}

// Only a survey shows whether it is still there.
static bool add_saved(FileSet *set, const SavedFile *saved, const char *path, Error *error) {
    SourceFile *file = file_set_add(set, &(ListedFile){.path = path}, error);
    if (!file)
        return false;
    file->number = saved->number;
    file->place = (Place){saved->offset, saved->line};
    file->id = saved->id;
    file->status = saved->status;
    file->fingerprint = saved->fingerprint;
    file->is_due = saved->status == 0;
    return true;
}

// Adds those of a position's files that are numbered from `next_number` on.
static bool load_files(FileSet *set, Text files, bool keeps_places, Error *error) {
    Buffer path = {0};
    bool ok = true;
    while (ok && files.size) {
        SavedFile saved = {0};
        Text name = {0};
        ok = take_file(&files, &saved, &name) || file_set_refuse_position(set, error);
        if (!ok || saved.number < set->next_number)
            continue;
        if (!keeps_places)
            saved.offset = saved.line = saved.status = 0;
        buffer_clear(&path);
        buffer_append_string(&path, set->root);
        size_t mark = text_find(name, TEXT("?"));
        int64_t birth = 0;
        url_append_decoded(&path, text_take(name, mark));
        ok = buffer_string(&path) ? add_saved(set, &saved, path.data, error)
                                  : error_set_memory(error);
        if (ok && mark != TEXT_NOT_FOUND && number_parse_integer(text_drop(name, mark + 1), &birth))
            vector_end(&set->files)[-1]->birth = (uint64_t)birth;
    }
    buffer_free(&path);
    return ok;
}

// ---- State format 1 saved the offset, and then these numbers for each file that had given rows

enum { OLD_NAME, OLD_OFFSET, OLD_LINE, OLD_SIZE, OLD_ENDS, OLD_NUMBER_COUNT };

static bool index_names(const FileSet *set, Arena *arena, HashTable *by_name, Error *error) {
    uint64_t *names = arena_array(arena, uint64_t, set->files.count + 1);
    bool ok = names;
    for (size_t i = 0; ok && i < set->files.count; i++) {
        const ListedFile *listed = &set->files.items[i]->listed;
        names[i] = fingerprint_hash(listed->relative, strlen(listed->relative), 0);
        char *path = (char *)arena_copy(arena, text_of(listed->path)).data;
        ok = path && hash_table_put(by_name, (Text){(char *)&names[i], sizeof *names}, path);
    }
    return ok || error_set_memory(error);
}

static bool load_format_1(FileSet *set, Text position, Error *error) {
    Arena arena = {0};
    HashTable by_name = {0};
    bool ok =
        index_names(set, &arena, &by_name, error) &&
        (position_take_numbers(&position, &set->offset, 1) || file_set_refuse_position(set, error));
    file_set_free(set);
    set->has_tables = true;
    set->next_number = set->is_single ? FILE_NUMBER_UNNAMED : FILE_NUMBER_UNNAMED + 1;
    while (ok && position.size) {
        uint64_t old[OLD_NUMBER_COUNT] = {0};
        ok = position_take_numbers(&position, old, COUNT_OF(old)) ||
             file_set_refuse_position(set, error);
        const char *path = hash_table_get(&by_name, (Text){(char *)&old[OLD_NAME], sizeof *old});
        if (!path)
            path = set->is_single ? set->options->path : set->root;
        SavedFile saved = {set->next_number++, old[OLD_OFFSET], old[OLD_LINE],
                           .fingerprint = {old[OLD_SIZE], old[OLD_ENDS]}};
        ok = ok && add_saved(set, &saved, path, error);
    }
    hash_table_free(&by_name);
    arena_free(&arena);
    return ok;
}

// ---- Resuming

static bool load(FileSet *set, Text position, Error *error) {
    uint64_t numbers[SET_NUMBER_COUNT];
    set->strangers = 0;
    if (!take_header(&position, numbers))
        return load_format_1(set, position, error);
    file_set_free(set);
    set->next_number = 0;
    if (!load_files(set, position, true, error))
        return false;
    set->offset = numbers[SET_OFFSET];
    set->next_number = numbers[SET_NEXT_NUMBER];
    set->forgotten = numbers[SET_FORGOTTEN];
    set->began_at = numbers[SET_BEGAN_AT];
    set->has_tables = numbers[SET_HAS_TABLES];
    return true;
}

bool file_set_resume_following(FileSet *set, Text position, Text later, Error *error) {
    if (!load(set, position, error))
        return false;
    uint64_t numbers[SET_NUMBER_COUNT];
    if (take_header(&later, numbers) && numbers[SET_NEXT_NUMBER] > set->next_number) {
        if (!load_files(set, later, false, error))
            return false;
        set->next_number = numbers[SET_NEXT_NUMBER];
    }
    return file_set_survey(set, error);
}

// A replay's own position has the same files as the live one, in the same order.
static bool load_progress(FileSet *set, Text position, Error *error) {
    uint64_t numbers[SET_NUMBER_COUNT];
    if (!take_header(&position, numbers))
        return file_set_refuse_position(set, error);
    set->offset = numbers[SET_OFFSET];
    for (size_t i = 0; i < set->files.count; i++) {
        SavedFile saved;
        Text name;
        if (!take_file(&position, &saved, &name) || saved.number != set->files.items[i]->number)
            return file_set_refuse_position(set, error);
        set->files.items[i]->place = (Place){saved.offset, saved.line};
    }
    return true;
}

bool file_set_replay(FileSet *set, Text live, Text position, Error *error) {
    if (!load(set, live, error))
        return false;
    if (set->forgotten > 0) {
        error_format(error,
                     "%" PRIu64 " of the files that were read from %s %s gone, and with %s rows "
                     "that would be needed",
                     set->forgotten, set->options->path, set->forgotten == 1 ? "is" : "are",
                     set->forgotten == 1 ? "it" : "them");
        return error_hint(error, "--restart reads what is still there, for every sink");
    }
    set->is_replay = true;
    for (size_t i = 0; i < set->files.count; i++)
        set->files.items[i]->end = set->files.items[i]->place.offset;
    file_set_rewind(set);
    return (!position.size || load_progress(set, position, error)) && file_set_survey(set, error);
}
