// JSON Lines, objects one after another, or an array of objects. format.c has the methods, and this
// header what its files share.
#pragma once

#include "ext/codec/json/canonical.h"
#include "ext/files/cell.h"

typedef enum {
    FRAMING_LINES,   // an object on each line, as a rule: a valid one may go on over several
    FRAMING_OBJECTS, // objects over several lines each, as jq prints them
    FRAMING_ARRAY,   // an array of objects
} Framing;

typedef struct {
    TextLayout text;
    Framing framing;
    bool is_log; // it may have lines of text among the objects, and bytes that are not UTF-8
} JsonLayout;

typedef struct {
    TextRows base;
    Buffer members;   // of each record, those of the columns that are wanted
    size_t *ordinals; // of each column, how many before it are wanted
} JsonRows;

// cut.c
ReadStatus json_open_file(Splitter *splitter, Layout *layout, Arena *arena, Error *error);

// What follows the white space and byte order marks at the start of `text`. Files that were joined
// with `cat` may each begin with such a mark.
Text json_skip_blank(Text text);

// The size of the valid object that `text` starts with, if it runs past its first line; else 0.
size_t json_spanning_size(Text text, size_t line_size);

// rows.c
// Finds the record after `record`, which starts zeroed. False if there is none.
bool json_next_record(const JsonRows *rows, Record *record);

// Checks a record, and sets `members` to a JsonMember for each of its own. A line that only begins
// an object is extended to the end of that object.
bool json_validate_record(const JsonRows *rows, Record *record, Buffer *members, Error *error);

// logs.c. Whether the members are those of an event as it stands, which needs no mapping.
bool json_is_plain_event(const JsonRows *rows, const Buffer *members);

// Makes an event of a record, from its `members`, or from its text if they are NULL.
bool json_accept_event(JsonRows *rows, Record record, const Buffer *members, Error *error);

// A cell of a plain event, for when the member turns out not to fit after all.
bool json_map_cell(JsonRows *rows, size_t row, size_t column, Value *value, Error *error);

// Rewrites a log's chunk so that it is all JSON objects: a line of text becomes a message.
bool json_mend_log(JsonRows *rows, Error *error);

// Gives the sample a column for such messages, unless it has one.
bool json_sample_message(Sample *sample, Error *error);

// rows.c: the methods
bool json_sample(Sample *sample, Chunk *chunk, Error *error);
bool json_decode(Chunk *chunk, Error *error);
void json_free_rows(Rows *rows);
