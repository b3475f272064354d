// The files of a reader, how far each has been read, and that as a position to resume from.
//
//   file_set.c            the set, and the position of files that are read once
//   survey.c              finds out what has become of followed files, and which are new
//   file_set_followed.c   reading followed files safely, and their position
//
// A followed file is known by its inode and its fingerprint, not by its path. It keeps its number
// when it is renamed, compressed, or copied and truncated; no number is used twice.
#pragma once

#include "ext/files/fingerprint.h"
#include "ext/files/splitter.h"

// How many followed files are kept open, so that they can be finished wherever they are moved.
enum { FILE_SET_MOST_HELD = 64 };

// State format 1 counted the offsets of a single followed file from its first record, and did not
// name it as a part. Such a file keeps doing so, under this number.
enum { FILE_NUMBER_UNNAMED = 0 };

typedef enum {
    FILE_PRESENT,
    FILE_MISSING, // it may yet turn up under another name
    FILE_GONE,    // for good, which the reader has yet to tell
} FilePresence;

typedef struct {
    ListedFile listed; // as last seen; the path is the file's own copy
    Layout *layout;    // NULL until its head has been read
    Place place;       // the end of what was handed out
    bool is_due;       // it may hold something new

    // When following.
    uint64_t number;
    uint64_t id, status; // hashes of `listed`; the second changes when the file does
    uint64_t birth;      // see Store's birth_of
    Fingerprint fingerprint;
    FilePresence presence;
    int64_t changed_at; // when it last changed, went missing or gave rows
    bool was_due;       // when it went missing
    bool is_unfinished; // it was left in the middle of a record
    Writing writing;
    StoredFile *held;
    uint64_t end; // in a replay: the offset at which to stop
} SourceFile;

// Zeroed but for the first two members, it is empty.
typedef struct {
    const ReaderOptions *options;
    Arena *arena;
    VECTOR(SourceFile *) files; // in the order in which they were found
    const char *root;           // as in a Listing
    bool is_single;             // the path names a file or a pipe
    bool has_tables;            // a folder has had CSV or JSON, so its .txt and .log are no data
    size_t left_out;            // how many files the user has been told are not read
    uint64_t offset;            // the size of all the chunks that were handed out

    // For files that are read once. While a chunk is handed out in parts, `offset` and the file's
    // `place` stay at its start.
    uint64_t identity; // of the names, sizes and times
    size_t latest;     // the file of the last chunk
    uint64_t taken;    // how much of the next chunk was handed out

    // For followed files.
    uint64_t next_number;
    uint64_t forgotten; // how many gave rows, and are gone
    uint64_t began_at;  // in nanoseconds since 1970
    uint64_t strangers; // a hash of the files that the last survey left alone
    bool is_replay;     // no file is added, and each has an `end`
    SourceFile *held[FILE_SET_MOST_HELD];
} FileSet;

// ---- file_set.c

// As store_list, with only the files that are to be read.
bool file_set_list(FileSet *set, Listing *listing, Arena *arena, Error *error);

// Warns of the files that a listing has left out, if they are more than in the last.
void file_set_warn_of_left_out(FileSet *set, const Listing *listing);

// Lists the files for the first time.
bool file_set_open(FileSet *set, Error *error);
void file_set_free(FileSet *set);

// Makes every file unread.
void file_set_rewind(FileSet *set);

void file_set_append_position(const FileSet *set, Buffer *out);
bool file_set_resume(FileSet *set, Text position, Error *error);

// How far a position of files that are read once has come, counted as `offset` + `taken`.
bool file_set_measure_position(const FileSet *set, Text position, uint64_t *offset, Error *error);

// ---- survey.c

// Adds the followed files that are new, marks as due those that have changed, and notes which are
// missing. No file may be open for reading.
bool file_set_survey(FileSet *set, Error *error);

// ---- file_set_followed.c

// Opens a followed file. `*stored` is NULL if it has been moved or replaced since the survey.
bool file_set_visit(FileSet *set, SourceFile *file, StoredFile **stored, Error *error);

// After the first `size` of its stored bytes have been read: whether they were really the file's,
// which they are not if it was truncated meanwhile.
bool source_file_confirm(SourceFile *file, StoredFile *stored, uint64_t size, bool *is_same,
                         Error *error);

// Takes out a file that is FILE_GONE.
void file_set_forget(FileSet *set, size_t index);

// As file_set_resume, with the files of a `later` position that the first does not know yet.
bool file_set_resume_following(FileSet *set, Text position, Text later, Error *error);

// Makes the set that of `live`, to be read up to there, from `position` on if that is not empty.
bool file_set_replay(FileSet *set, Text live, Text position, Error *error);

// ---- Between those three

SourceFile *file_set_add(FileSet *set, const ListedFile *listed, Error *error);
void file_set_remove(FileSet *set, size_t index);
void file_set_let_go(FileSet *set, SourceFile *file);
void file_set_append_followed(const FileSet *set, Buffer *out);
bool file_set_refuse_position(const FileSet *set, Error *error);

// Gives a file its present name, size and time.
bool source_file_update(const FileSet *set, SourceFile *file, const ListedFile *listed,
                        Error *error);

uint64_t listed_file_birth(const ListedFile *listed);
uint64_t listed_file_id(const ListedFile *listed);
uint64_t listed_file_status(const ListedFile *listed, uint64_t seed);

// Takes so many numbers, with a space after each, off a position.
bool position_take_numbers(Text *position, uint64_t *numbers, size_t count);
