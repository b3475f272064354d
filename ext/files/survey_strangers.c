// Tells by their contents what the strangers of a survey are.
#include "ext/files/survey.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { COPY_SECONDS = 5 }; // how long copytruncate may take to truncate a small file

// ---- An orphan

static bool is_separator(char c) {
    return c == '.' || c == '-' || c == '_';
}

// As app.log.1 and app.log.gz do app.log.
static bool extends(Text name, Text original) {
    return text_consume(&name, original) && name.size > 0 && is_separator(name.data[0]);
}

// Whether rotation could have made this of the orphan: app.log.2.gz or app-2024-08-21.log.gz.
static bool is_named_after(const char *path, const SourceFile *orphan) {
    Text name = path_last_name(path),
         base = file_rotation_of(path_last_name(orphan->listed.path).data).base;
    Text stem = text_take(base, text_find(base, TEXT(".")));
    return base.size == 0 || text_equal(name, base) || extends(name, base) ||
           (extends(name, stem) && ascii_is_digit(name.data[stem.size + 1]));
}

// Small files may well be alike by chance, so what the names rule out is not considered.
static bool may_have_become(const SourceFile *orphan, const Stranger *stranger) {
    const char *path = stranger->listed.path;
    FileRotation was = file_rotation_of(orphan->listed.path), is = file_rotation_of(path);
    if (was.is_rotated && !is.is_rotated && text_equal(was.base, is.base))
        return false;
    bool is_moved_whole = !stranger->is_neighbour &&
                          orphan->fingerprint.size >= FINGERPRINT_REACH &&
                          stranger->listed.size == orphan->fingerprint.size;
    return is_moved_whole || is_named_after(path, orphan);
}

// The opening lines are enough for a copy that was made before its original's last lines were
// written, and for a file that was decompressed.
static bool is_orphan(const SourceFile *orphan, StoredFile *stored, bool may_be_loose,
                      bool *is_same, Error *error) {
    bool was_packed = file_compression_of(orphan->listed.path) != COMPRESSION_NONE;
    Likeness likeness;
    if (!(was_packed ? fingerprint_compare : fingerprint_compare_unpacked)(
            &orphan->fingerprint, stored, &likeness, error))
        return false;
    Text name = path_last_name(stored->name), old_name = path_last_name(orphan->listed.path);
    bool is_loose = was_packed ? extends(old_name, name)
                               : likeness == LIKENESS_SHORTER && extends(name, old_name);
    *is_same = likeness == LIKENESS_SAME ||
               (may_be_loose && is_loose && orphan->fingerprint.opening_size > 0);
    return true;
}

static bool take_over(Survey *survey, SourceFile *file, const ListedFile *listed,
                      StoredFile *stored, Error *error) {
    file_set_let_go(survey->set, file);
    hash_table_remove(&survey->unfound, survey_key_of(file));
    survey_note_change(survey, file);
    file->birth = listed_file_birth(listed);
    return fingerprint_take(stored, stored->size, &file->fingerprint, error) &&
           source_file_update(survey->set, file, listed, error) &&
           survey_note_present(survey, file, error);
}

// The rounds in which strangers are looked at. Surer matches come first, and a plain file comes
// before a compressed one, which may be its unfinished copy.
typedef enum {
    ROUND_SAME_PATH,
    ROUND_SAME_BYTES,
    ROUND_SAME_BYTES_PACKED,
    ROUND_SAME_OPENING,
    ROUND_SAME_OPENING_PACKED,
    ROUND_NEW,
} Round;

static bool is_candidate(const SourceFile *orphan, const Stranger *stranger, Round round) {
    if (orphan->presence != FILE_MISSING)
        return false;
    if (round == ROUND_SAME_PATH)
        return strcmp(orphan->listed.path, stranger->listed.path) == 0;
    bool is_packed = file_compression_of(stranger->listed.path) != COMPRESSION_NONE;
    return is_packed == (round == ROUND_SAME_BYTES_PACKED || round == ROUND_SAME_OPENING_PACKED) &&
           may_have_become(orphan, stranger);
}

static bool adopt(Survey *survey, const Stranger *stranger, StoredFile *stored,
                  const FileHead *head, Round round, bool *is_taken, Error *error) {
    for (size_t i = 0; i < survey->orphans.count; i++) {
        SourceFile *orphan = survey->orphans.items[i];
        if (!is_candidate(orphan, stranger, round) ||
            !fingerprint_fits_head(&orphan->fingerprint, head))
            continue;
        if (!is_orphan(orphan, stored, round >= ROUND_SAME_OPENING, is_taken, error))
            return false;
        if (*is_taken)
            return take_over(survey, orphan, &stranger->listed, stored, error);
    }
    return true;
}

// ---- A copy, or a new file

// The next of the files whose names `path` extends, or NULL. `*size` starts as 0.
static const void *find_original(const HashTable *by_name, const char *path, size_t *size) {
    Text name = path_last_name(path);
    for (*size += 1; *size < name.size; *size += 1) {
        const void *file = hash_table_get(by_name, text_take(name, *size));
        if (file && is_separator(name.data[*size]))
            return file;
    }
    return NULL;
}

// A known original that has changed since it was listed counts as one until the next survey.
static bool is_copy_of(const ListedFile *original, const Fingerprint *known, const FileHead *head,
                       bool *is_copy, Error *error) {
    StoredFile *stored;
    FileHead own = {0};
    Likeness likeness = LIKENESS_NONE;
    bool ok = store_open_listed(original, &stored, error);
    if (ok && stored)
        ok = file_head_read(stored, &own, error) &&
             (!known || fingerprint_compare(known, stored, &likeness, error));
    store_release(stored);
    *is_copy = (known && likeness != LIKENESS_SAME) ||
               text_starts_with((Text){own.bytes, own.size}, (Text){head->bytes, head->size});
    return ok;
}

// The known file that this one may be being decompressed from, or NULL.
static const SourceFile *find_packed(const Survey *survey, const char *path) {
    static const char *const extensions[] = {"gz", "zst"};
    const SourceFile *file = NULL;
    for (size_t i = 0; !file && i < COUNT_OF(extensions); i++) {
        char name[NAME_MAX + 1];
        (void)snprintf(name, sizeof name, "%s.%s", path_last_name(path).data, extensions[i]);
        file = hash_table_get(&survey->by_name, text_of(name));
    }
    return file;
}

// The original may be new as well. But then a small, old file is rather a log that began alike.
static bool is_copy(const Survey *survey, const ListedFile *listed, const FileHead *head,
                    bool *is_one, Error *error) {
    *is_one = false;
    const SourceFile *packed = find_packed(survey, listed->path);
    if (packed && !is_copy_of(&packed->listed, &packed->fingerprint, head, is_one, error))
        return false;
    size_t size = 0;
    for (const SourceFile *known;
         !*is_one && (known = find_original(&survey->by_name, listed->path, &size));)
        if (!is_copy_of(&known->listed, &known->fingerprint, head, is_one, error))
            return false;
    if (head->size < sizeof head->bytes && time(NULL) - listed->modified.tv_sec > COPY_SECONDS)
        return true;
    size = 0;
    for (const ListedFile *fresh;
         !*is_one && (fresh = find_original(&survey->new_by_name, listed->path, &size));)
        if (!is_copy_of(fresh, NULL, head, is_one, error))
            return false;
    return true;
}

// A copy beside a log was left alone while that had the name which the copy's extends.
static bool is_copy_of_rotated(const Survey *survey, const ListedFile *listed, const FileHead *head,
                               bool *is_one, Error *error) {
    Text base = file_rotation_of(listed->path).base;
    for (size_t i = 0; !*is_one && i < survey->set->files.count; i++) {
        const SourceFile *known = survey->set->files.items[i];
        if (known->presence == FILE_PRESENT &&
            text_equal(file_rotation_of(known->listed.path).base, base) &&
            listed->size <= known->listed.size &&
            !is_copy_of(&known->listed, NULL, head, is_one, error))
            return false;
    }
    return true;
}

static bool add_unless_copy(Survey *survey, const Stranger *stranger, StoredFile *stored,
                            const FileHead *head, bool *is_taken, Error *error) {
    const ListedFile *listed = &stranger->listed;
    bool is_left;
    if (!is_copy(survey, listed, head, &is_left, error) ||
        (stranger->is_neighbour && !is_copy_of_rotated(survey, listed, head, &is_left, error)))
        return false;
    if (is_left)
        return true;
    SourceFile *file = file_set_add(survey->set, listed, error);
    if (!file)
        return false;
    file->number = survey->set->next_number++;
    *is_taken = true;
    return take_over(survey, file, listed, stored, error);
}

// A log may have been rotated twice since the last survey. Older ones were never asked for.
static bool is_unseen_log(const Survey *survey, const ListedFile *listed) {
    FileRotation rotation = file_rotation_of(listed->path);
    return rotation.is_rotated && hash_table_find(&survey->bases, rotation.base) &&
           listed_nanoseconds(listed->modified) > survey->set->began_at;
}

// ---- Each in its turn

static bool is_worth_opening(const Survey *survey, const Stranger *stranger, Round round) {
    if (stranger->listed.size == 0)
        return false;
    if (round == ROUND_NEW)
        return !survey->set->is_replay &&
               (!stranger->is_neighbour || is_unseen_log(survey, &stranger->listed));
    for (size_t i = 0; i < survey->orphans.count; i++)
        if (is_candidate(survey->orphans.items[i], stranger, round))
            return true;
    return false;
}

// A neighbour may be anything, and gzip lets nobody read its output until that is whole.
static bool may_be_unreadable(const Survey *survey, const Stranger *stranger, Round round) {
    return round != ROUND_NEW ||
           find_original(&survey->by_name, stranger->listed.path, &(size_t){0});
}

static bool examine(Survey *survey, const Stranger *stranger, Round round, bool *is_taken,
                    Error *error) {
    StoredFile *stored;
    FileHead head = {0};
    bool ok = store_open_listed(&stranger->listed, &stored, error) &&
              (!stored || file_head_read(stored, &head, error));
    if (!ok)
        ok = error->kind != ERROR_MEMORY && may_be_unreadable(survey, stranger, round);
    else if (head.size > 0 && round == ROUND_NEW)
        ok = add_unless_copy(survey, stranger, stored, &head, is_taken, error);
    else if (head.size > 0)
        ok = adopt(survey, stranger, stored, &head, round, is_taken, error);
    store_release(stored);
    return ok;
}

// By name, except that a log comes after those that were rotated out of it, the oldest first.
static int compare_strangers(const void *first, const void *second) {
    const ListedFile *a = &((const Stranger *)first)->listed;
    const ListedFile *b = &((const Stranger *)second)->listed;
    FileRotation of_a = file_rotation_of(a->path), of_b = file_rotation_of(b->path);
    if (!text_equal(of_a.base, of_b.base))
        return strverscmp(strndupa(a->path, of_a.base.size), strndupa(b->path, of_b.base.size));
    if (of_a.is_rotated != of_b.is_rotated)
        return of_a.is_rotated ? -1 : 1;
    uint64_t a_time = listed_nanoseconds(a->modified), b_time = listed_nanoseconds(b->modified);
    if (a_time != b_time)
        return a_time < b_time ? -1 : 1;
    return strverscmp(a->path, b->path);
}

bool survey_identify_strangers(Survey *survey, Error *error) {
    Stranger *strangers = survey->strangers.items;
    if (survey->strangers.count > 1)
        qsort(strangers, survey->strangers.count, sizeof *strangers, compare_strangers);
    for (Round round = ROUND_SAME_PATH; round <= ROUND_NEW; round++) {
        size_t left = 0;
        for (size_t i = 0; i < survey->strangers.count; i++) {
            bool is_taken = false;
            if (is_worth_opening(survey, &strangers[i], round) &&
                !examine(survey, &strangers[i], round, &is_taken, error))
                return false;
            if (!is_taken)
                strangers[left++] = strangers[i];
        }
        survey->strangers.count = left;
    }
    return true;
}
