// Finds the followed files by their inodes, and deals with those that nothing happens to.
#include "ext/files/survey.h"
#include "ext/base/clock.h"

enum {
    PATIENCE_POLLS =
        5, // after so many without a change a writer has finished, or a missing file is gone
    PATIENCE_MS = 1000, // at the least
};

// A store without inodes may give many files the same id, such as a hash of their contents.
static bool has_inodes(const FileSet *set) {
    return store_of(set->options->path)->list_folder;
}

void survey_note_change(const Survey *survey, SourceFile *file) {
    file->is_due = true;
    file->changed_at = survey->now;
    file->writing = WRITING_GOES_ON;
}

bool survey_note_present(Survey *survey, SourceFile *file, Error *error) {
    file->presence = FILE_PRESENT;
    Text name = arena_copy(&survey->arena, path_last_name(file->listed.path));
    return (name.data && hash_table_put(&survey->by_name, name, file)) || error_set_memory(error);
}

// ---- By inode

static bool has_only_grown(const SourceFile *file, const ListedFile *listed, bool *has_grown,
                           Error *error) {
    StoredFile *stored;
    Likeness likeness = LIKENESS_NONE;
    bool ok = store_open_listed(listed, &stored, error) &&
              (!stored || fingerprint_compare(&file->fingerprint, stored, &likeness, error));
    store_release(stored);
    *has_grown = likeness == LIKENESS_SAME;
    return ok;
}

static bool recognise(Survey *survey, const ListedFile *listed, bool *is_known, Error *error) {
    uint64_t id = listed_file_id(listed);
    SourceFile *file = hash_table_get(&survey->unfound, (Text){(char *)&id, sizeof id});
    *is_known = file && file->status == listed_file_status(listed, 0);
    // A file that was not kept open may have been deleted, and its inode given to a new one.
    if (file && !*is_known &&
        (file->held || !file->birth || file->birth == listed_file_birth(listed))) {
        if (!has_only_grown(file, listed, is_known, error))
            return false;
        if (*is_known)
            survey_note_change(survey, file);
        else
            file_set_let_go(survey->set, file);
    }
    if (!*is_known)
        return true;
    hash_table_remove(&survey->unfound, survey_key_of(file));
    return source_file_update(survey->set, file, listed, error) &&
           survey_note_present(survey, file, error);
}

static bool add_stranger(Survey *survey, const ListedFile *listed, bool is_neighbour) {
    return vector_push(&survey->arena, &survey->strangers, (Stranger){*listed, is_neighbour}) &&
           (is_neighbour ||
            hash_table_put(&survey->new_by_name, path_last_name(listed->path), (void *)listed));
}

// A file that has several names counts once.
static bool take_listing(Survey *survey, const Listing *listing, bool are_neighbours,
                         Error *error) {
    for (size_t i = 0; i < listing->files.count; i++) {
        const ListedFile *listed = &listing->files.items[i];
        Text id = {(const char *)listed->id, sizeof listed->id};
        if (listed->is_pipe || (has_inodes(survey->set) && hash_table_find(&survey->seen, id)))
            continue;
        bool is_known;
        if (!recognise(survey, listed, &is_known, error))
            return false;
        if (!is_known && !add_stranger(survey, listed, are_neighbours))
            return error_set_memory(error);
        if (!hash_table_put(&survey->seen, id, NULL) ||
            (!are_neighbours && !hash_table_put(&survey->bases, text_of(listed->path), NULL)))
            return error_set_memory(error);
    }
    return true;
}

// Rotated files that the path does not cover are mostly where they were.
static bool find_strays(Survey *survey, Error *error) {
    const FileSet *set = survey->set;
    for (size_t i = 0; survey->unfound.count > 0 && i < set->files.count; i++) {
        const SourceFile *file = set->files.items[i];
        ListedFile *listed = arena_new(&survey->arena, ListedFile);
        if (!listed)
            return error_set_memory(error);
        if (file->presence == FILE_MISSING && store_look_at(file->listed.path, listed) &&
            listed_file_id(listed) == file->id &&
            (listed->path = arena_copy(&survey->arena, text_of(file->listed.path)).data) &&
            !take_listing(survey, &(Listing){{listed, 1}}, true, error))
            return false;
    }
    return !survey->arena.failed || error_set_memory(error);
}

static bool search_beside(Survey *survey, const char *path, Error *error) {
    Text folder = arena_copy(&survey->arena, text_between(path, path_last_name(path).data));
    if (folder.data && hash_table_find(&survey->folders, folder))
        return true;
    if (!folder.data || !hash_table_put(&survey->folders, folder, NULL))
        return error_set_memory(error);
    Listing listing = {0};
    return store_of(path)->list_folder(&listing, folder.data, &survey->arena, error) &&
           take_listing(survey, &listing, true, error);
}

static bool search_folders(Survey *survey, Error *error) {
    const FileSet *set = survey->set;
    bool ok = !set->is_single || search_beside(survey, set->options->path, error);
    for (size_t i = 0, count = survey->strangers.count; ok && i < count; i++)
        ok = search_beside(survey, survey->strangers.items[i].listed.path, error);
    for (size_t i = 0; ok && i < set->files.count; i++)
        if (set->files.items[i]->presence == FILE_MISSING)
            ok = search_beside(survey, set->files.items[i]->listed.path, error);
    return ok;
}

// ---- Files that nothing happens to

static bool has_run_out_of_patience(const Survey *survey, const SourceFile *file) {
    int64_t waited = survey->now - file->changed_at;
    return waited >= PATIENCE_MS &&
           waited >= (int64_t)PATIENCE_POLLS * survey->set->options->poll_interval_ms;
}

static void warn(const FileSet *set, const SourceFile *file, const char *what) {
    Error warning;
    error_format(&warning, "%s %s", file->listed.path, what);
    reader_warn(set->options, &warning);
}

// An open file is read on wherever it is, for as long as something is written to it.
static bool wait_for_missing(const Survey *survey, SourceFile *file, Error *error) {
    if (survey->set->is_replay && file->place.offset < file->end) {
        error_format(error, "%s is gone, and with it rows that would be needed", file->listed.path);
        return error_hint(error, "put it back; or --restart reads what is there, for every sink");
    }
    if (survey->set->is_replay)
        return true;
    bool is_over = has_run_out_of_patience(survey, file);
    // A last line without its ending gets one more pass.
    if (file->held && (!is_over || (file->is_unfinished && file->writing != WRITING_HAS_ENDED))) {
        file->is_due = true;
        file->writing = is_over ? WRITING_HAS_ENDED : WRITING_HAS_PAUSED;
        return true;
    }
    if (!is_over)
        return true;
    file->presence = FILE_GONE;
    file->is_due |= file->held != NULL;
    // The place in a compressed file counts the bytes that it holds, not those that are stored.
    bool has_rest = file->place.offset < file->fingerprint.size ||
                    file_compression_of(file->listed.path) != COMPRESSION_NONE;
    if (file->held ? file->is_unfinished : file->was_due && has_rest)
        warn(survey->set, file, "was deleted or truncated before all of it was read");
    return true;
}

// A record without its end is not read, since its writer may only be pausing; but it is not passed
// in silence. An idle file's layout is not worth its memory.
static void wait_for_writer(const Survey *survey, SourceFile *file) {
    bool is_idle = has_run_out_of_patience(survey, file);
    if (is_idle) {
        layout_release(file->layout);
        file->layout = NULL;
    }
    if (!file->is_unfinished)
        return;
    if (file->writing == WRITING_GOES_ON && survey->now - file->changed_at >= WRITING_PAUSE_MS) {
        file->writing = WRITING_HAS_PAUSED;
        file->is_due = true;
    } else if (is_idle && file->writing == WRITING_HAS_PAUSED) {
        file->is_due = file_rotation_of(file->listed.path).is_rotated;
        file->writing = file->is_due ? WRITING_HAS_ENDED : WRITING_IS_OVERDUE;
        if (!file->is_due)
            warn(survey->set, file, "ends in the middle of a row, which waits for its line ending");
    } else if (file->writing == WRITING_HAS_ENDED) {
        file->writing = WRITING_IS_OVERDUE;
        warn(survey->set, file, "ends in the middle of a row, which waits for its line ending");
    }
}

// ---- The survey

static bool list_known(Survey *survey, Error *error) {
    const FileSet *set = survey->set;
    for (size_t i = 0; i < set->files.count; i++) {
        SourceFile *file = set->files.items[i];
        if (file->presence == FILE_GONE)
            continue;
        // A file that goes missing now gets the full wait, however long it has been idle.
        if (file->presence == FILE_PRESENT && !vector_push(&survey->arena, &survey->orphans, file))
            return error_set_memory(error);
        file->presence = FILE_MISSING;
        if (!hash_table_put(&survey->unfound, survey_key_of(file), file))
            return error_set_memory(error);
    }
    return !set->is_single || hash_table_put(&survey->bases, text_of(set->options->path), NULL) ||
           error_set_memory(error);
}

static bool list_orphans(Survey *survey, Error *error) {
    const FileSet *set = survey->set;
    for (size_t i = 0; i < survey->orphans.count; i++) {
        SourceFile *file = survey->orphans.items[i];
        if (file->presence == FILE_MISSING) {
            file->changed_at = survey->now;
            file->was_due = file->is_due;
        }
    }
    survey->orphans.count = 0;
    for (size_t i = 0; i < set->files.count; i++)
        if (set->files.items[i]->presence == FILE_MISSING &&
            !vector_push(&survey->arena, &survey->orphans, set->files.items[i]))
            return error_set_memory(error);
    return true;
}

// Never 0, which stands for no survey at all.
static uint64_t hash_strangers(const Survey *survey) {
    uint64_t sum = 1;
    for (size_t i = 0; i < survey->strangers.count; i++) {
        const ListedFile *listed = &survey->strangers.items[i].listed;
        if (!survey->strangers.items[i].is_neighbour)
            sum += listed_file_status(listed, listed_file_id(listed));
    }
    return sum;
}

static bool find_files(Survey *survey, Error *error) {
    FileSet *set = survey->set;
    Listing listing;
    if (!file_set_list(set, &listing, &survey->arena, error) &&
        !(listing.is_missing && set->is_single))
        return false;
    file_set_warn_of_left_out(set, &listing);
    if (!list_known(survey, error) || !take_listing(survey, &listing, false, error) ||
        !find_strays(survey, error))
        return false;
    bool has_orphans = false;
    for (size_t i = 0; i < set->files.count; i++)
        has_orphans |= set->files.items[i]->presence == FILE_MISSING;
    if (!has_orphans && hash_strangers(survey) == set->strangers)
        return true;
    uint64_t next_number = set->next_number;
    if ((has_inodes(set) && !search_folders(survey, error)) || !list_orphans(survey, error) ||
        !survey_identify_strangers(survey, error))
        return false;
    // What seemed to be the copy of a new file gets a second look.
    set->strangers = set->next_number == next_number ? hash_strangers(survey) : 0;
    return true;
}

bool file_set_survey(FileSet *set, Error *error) {
    Survey survey = {set, clock_milliseconds()};
    bool ok = find_files(&survey, error);
    for (size_t i = 0; ok && i < set->files.count; i++) {
        SourceFile *file = set->files.items[i];
        if (file->presence == FILE_MISSING)
            ok = wait_for_missing(&survey, file, error);
        else if (file->presence == FILE_PRESENT && !file->is_due)
            wait_for_writer(&survey, file);
    }
    hash_table_free(&survey.unfound);
    hash_table_free(&survey.seen);
    hash_table_free(&survey.folders);
    hash_table_free(&survey.bases);
    hash_table_free(&survey.by_name);
    hash_table_free(&survey.new_by_name);
    arena_free(&survey.arena);
    return ok;
}
