// Takes lines, typed or from a script, and runs the queries and dot commands in them. A query ends
// at its `;`, and a command at the end of its line.
#pragma once

#include "shell/catalog.h"
#include "shell/printer.h"
#include "shell/status.h"

#include <stdio.h>

// Set the first three, and zero the rest.
typedef struct {
    Catalog *catalog;
    PrintFormat format;
    bool is_script; // errors are located by their line in all the input, not in their query

    bool is_timing;
    bool has_quit;
    const char *origin; // the file that .read is reading; or NULL
    size_t read_depth;
    Status read_status; // of the latest .read, which has reported its own error
    Buffer once;        // the file that gets the next result, if there is one
    Buffer pending;     // the query that has not ended yet
    size_t scanned;     // of that; see lex_statement_size
    size_t lines_done;  // before `pending`
} Console;

// `line` includes its line feed. This stops at the first error, which it reports.
Status console_take_line(Console *console, Text line);

// Each of these takes all the lines, or those up to the first error.
Status console_take_text(Console *console, Text text);
Status console_take_stream(Console *console, FILE *stream, const char *name);

// Runs a last query that lacks its `;`.
Status console_finish(Console *console);

void console_free(Console *console);

typedef enum { TAKES_NOTHING, TAKES_TABLE, TAKES_FUNCTION, TAKES_CHOICE, TAKES_PATH } CommandTakes;

typedef struct {
    const char *name;
    const char *argument; // as the help shows it; choices have a `|` between them
    CommandTakes takes;
    bool (*run)(Console *console, Text argument, Buffer *out, Error *error);
    const char *help;
} Command;

// The last has no name.
extern const Command console_commands[];
