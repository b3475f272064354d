// How one file is laid out, as its format has found, and where in it a reader's columns are.
#pragma once

#include "ext/base/hash_table.h"
#include "ext/files/reader.h"
#include "ext/files/store/store.h"

#include <stdatomic.h>

typedef struct FormatMethods FormatMethods;

// The columns of a reader, which all its files share.
typedef struct {
    Schema schema;
    Schema declared;        // the part of it that the user gave
    bool only_declared;     // the input's other columns are ignored
    bool are_events;        // they are a LOG_EVENT's
    bool has_long_floats;   // see infer_has_long_floats
    const bool *is_wanted;  // see reader_want_columns
    bool has_json_logs;     // one of the sample's logs holds JSON objects
    atomic_bool has_warned; // of a key that is ignored, or an event's time that is none
    HashTable by_name;      // to the Field
} Columns;

// A place between two records. A format may count in other units than bytes and lines.
typedef struct {
    uint64_t offset; // in the text, after decompression
    uint64_t line;   // how many lines come before it, or PLACE_UNCOUNTED
} Place;

#define PLACE_UNCOUNTED ((uint64_t)INT64_MAX)

// A folder named like `day=2024-08-21` gives all the rows under it a column.
typedef struct {
    Text name, value;
} Partition;

#define LAYOUT_NO_FIELD SIZE_MAX

// Where a column's cells come from.
typedef struct {
    size_t field;  // among the layout's `names` or `stated`, or LAYOUT_NO_FIELD
    Text constant; // for a record that lacks the column; empty for NULL
} ColumnOrigin;

typedef struct {
    const char *name; // for messages
    FileFormat named; // the format that its name stands for
    const FormatMethods *format;
    const ReaderOptions *options;
    Columns *columns;
    VECTOR(Partition) partitions;
    ColumnOrigin *origins; // set by layout_bind

    // Set by the format's `open`.
    Place start;       // of the first record
    char closer;       // what may follow the last record, or 0
    const Text *names; // of its columns, unless each record names its own
    size_t width;
    Schema stated; // in place of those two, if the file gives its columns' types: see stated.h
    void *details; // the format's own

    Arena arena; // for what need not outlive the layout
    atomic_size_t users;
} Layout;

// A layout is freed when its file and all its chunks have released it. NULL may be released.
Layout *layout_new(const ReaderOptions *options, Columns *columns, Error *error);
void layout_release(Layout *layout);

// Sets the name, and the partitions that the file's folders name.
bool layout_name_file(Layout *layout, const ListedFile *file, Arena *arena, Error *error);

// Finds each column in the file, once the reader knows them.
bool layout_bind(Layout *layout, Arena *arena, Error *error);

// The index of the column called `name`, preferably in that letter case; or SIZE_MAX.
size_t layout_find_column(const Layout *layout, Text name);

// The index of the column for a log's line of text: `message`, or one such as `msg`; or SIZE_MAX.
size_t layout_find_message(const Layout *layout);

// Gives `error` a hint that ends in an option, as the reader's user would write it. Always false.
bool layout_hint_option(const Layout *layout, const char *advice, const char *key,
                        const char *value, Error *error);

// The same, ending in the declaration of a column.
void layout_hint_declaration(const Layout *layout, const char *advice, Text name, const Type *type,
                             Error *error);

// Passes a warning and its hint on to whoever listens.
static inline void reader_warn(const ReaderOptions *options, const Error *warning) {
    if (options->warn)
        options->warn(options->context, error_text(warning).string);
}
