#include "shell/console.h"

#include "ext/files/output.h"
#include "ext/functions/registry.h"
#include "ext/functions/session.h"
#include "ext/rewrite/lex.h"
#include "shell/database.h"
#include "shell/execute.h"
#include "shell/explain.h"
#include "shell/messages.h"

#include <unistd.h>

enum { MAX_READ_DEPTH = 16 };

// ---- Commands

static void describe_function(Buffer *out, const Function *function, Text name) {
    Text names = function_names(function);
    for (size_t i = 0; i < name.size; i++)
        buffer_append_byte(out, ascii_lower(name.data[i]));
    buffer_format(out, "%s\n    %s\n", function->signature + names.size, function->help);
    if (function->example)
        buffer_format(out, "    %s\n", function->example);
    size_t count = 0;
    for (Text other; text_split(&names, ' ', &other);)
        if (!text_equal_any_case(other, name))
            buffer_format(out, "%s%.*s", count++ ? ", " : "    Also: ", TEXT_ARGS(other));
    buffer_append_string(out, count ? "\n" : "");
}

static void list_commands(Buffer *out) {
    for (const Command *command = console_commands; command->name; command++)
        buffer_format(out, "%s %-*s %s\n", command->name, 22 - (int)strlen(command->name),
                      command->argument, command->help);
    buffer_append_string(out, "\nA query ends with a semicolon, and may read a file by its path:\n"
                              "    SELECT * FROM 'logs.csv' LIMIT 5;\n"
                              "CREATE VIEW, CREATE TABLE … AS and COPY … TO keep its result.\n"
                              "Tab completes a name, Ctrl-C cancels, and Ctrl-D leaves.\n");
}

static bool help(Console *console, Text name, Buffer *out, Error *error) {
    (void)console;
    if (name.size == 0)
        list_commands(out);
    for (RegistryCursor cursor = {0}; name.size && registry_next(&cursor);)
        if (function_is_documented(cursor.function, DIALECT_TURBO) &&
            function_has_name(cursor.function, name))
            describe_function(out, cursor.function, name);
    if (out->size)
        return true;
    error_format(error, "there is no function called '%.*s'", TEXT_BRIEF(name));
    Suggestion suggestion = {.typed = name};
    registry_suggest(&suggestion, DIALECT_TURBO);
    return suggestion_hint(&suggestion, error);
}

static void append_title(Buffer *out, const CatalogTable *table) {
    if (table->name.size)
        buffer_format(out, "%.*s = ", TEXT_ARGS(table->name));
    buffer_append_quoted(out, text_of(table->path), '\'');
    buffer_append_byte(out, '\n');
}

static bool append_columns(Catalog *catalog, Text table, const char *indent, Buffer *out,
                           Error *error) {
    ShellQuery query = {catalog, .needs_no_rows = true};
    Text sql = arena_format(&query.arena, "FROM %.*s", TEXT_ARGS(table));
    bool ok = sql.data ? query_compile(&query, sql, 0, error) : error_set_memory(error);
    if (ok)
        explain_columns(out, query_schema(&query), indent);
    query_free(&query);
    return ok;
}

static bool list_kept(Catalog *catalog, bool has_columns, Buffer *out, Error *error) {
    Arena arena = {0};
    DatabaseEntries kept;
    bool ok = database_list(catalog->db, (Text){0}, &kept, &arena, error);
    for (size_t i = 0; ok && i < kept.count; i++) {
        buffer_format(out, "%s%s\n", kept.items[i].name, kept.items[i].is_view ? " (view)" : "");
        Buffer quoted = {0};
        buffer_append_quoted(&quoted, text_of(kept.items[i].name), '"');
        Error reason; // a view's files may be gone, which must not hide the others
        if (has_columns && !append_columns(catalog, buffer_text(&quoted), "  ", out, &reason))
            buffer_format(out, "  %s\n", reason.message);
        buffer_free(&quoted);
    }
    arena_free(&arena);
    return ok;
}

static bool list_tables(Catalog *catalog, bool has_columns, Buffer *out, Error *error) {
    for (size_t i = 0; i < catalog->tables.count; i++) {
        CatalogTable *table = &catalog->tables.items[i];
        if (has_columns && !catalog_open_table(catalog, table, error))
            return false;
        append_title(out, table);
        if (has_columns)
            explain_columns(out, table->relation.schema, "  ");
    }
    if (!list_kept(catalog, has_columns, out, error))
        return false;
    if (out->size == 0)
        buffer_append_string(out, "None yet. Read a file by its path: SELECT * FROM 'logs.csv';\n");
    return true;
}

static bool tables(Console *console, Text argument, Buffer *out, Error *error) {
    (void)argument;
    return list_tables(console->catalog, false, out, error);
}

static Text unquote(Text path) {
    bool is_quoted = path.size > 1 && (path.data[0] == '\'' || path.data[0] == '"') &&
                     path.data[path.size - 1] == path.data[0];
    return is_quoted ? text_drop(text_take(path, path.size - 1), 1) : path;
}

// A path needs no quotes here, and neither does a name that --table has given.
static bool schema(Console *console, Text name, Buffer *out, Error *error) {
    Catalog *catalog = console->catalog;
    if (!name.size)
        return list_tables(catalog, true, out, error);
    Text bare = unquote(name);
    const char *path = arena_copy(&catalog->arena, bare).data;
    if (!path)
        return error_set_memory(error);
    bool is_given = catalog_has_name(catalog, bare);
    bool is_path = name.data[0] == '\'' || file_format_of(path) || strpbrk(path, "/*") ||
                   (strchr(path, '.') && access(path, F_OK) == 0);
    if (!is_given && !is_path)
        return append_columns(catalog, name, "", out, error);
    Relation relation;
    if (!catalog_find(catalog, &(TableName){bare, .is_string = !is_given}, &relation, error))
        return false;
    explain_columns(out, relation.schema, "");
    return true;
}

static bool once(Console *console, Text path, Buffer *out, Error *error) {
    (void)out;
    buffer_clear(&console->once);
    buffer_append(&console->once, unquote(path));
    if (!buffer_string(&console->once))
        return error_set_memory(error);
    return console->once.size || error_set(error, ".once takes the path of a file");
}

// The file's lines are counted from its own start. What it sets, such as the mode, lasts.
static void read_stream(Console *console, FILE *stream, const char *path) {
    Console outer = *console;
    console->is_script = true;
    console->origin = path;
    console->lines_done = 0;
    console->read_depth++;
    console->read_status = console_take_stream(console, stream, path);
    buffer_clear(&console->pending);
    console->is_script = outer.is_script;
    console->origin = outer.origin;
    console->lines_done = outer.lines_done;
    console->read_depth--;
}

static bool read_file(Console *console, Text argument, Buffer *out, Error *error) {
    (void)out;
    if (!argument.size)
        return error_set(error, ".read takes the path of a file");
    if (console->read_depth == MAX_READ_DEPTH)
        return error_set(error, "a file reads itself, or others more than %d deep", MAX_READ_DEPTH);
    const char *path = arena_copy(&console->catalog->arena, unquote(argument)).data;
    if (!path)
        return error_set_memory(error);
    FILE *stream = fopen(path, "re");
    if (!stream)
        return error_set_errno(error, "cannot read %s", path);
    read_stream(console, stream, path);
    (void)fclose(stream);
    return true;
}

static bool mode(Console *console, Text name, Buffer *out, Error *error) {
    (void)out;
    return print_format_parse(name, &console->format, error);
}

static bool timer(Console *console, Text state, Buffer *out, Error *error) {
    (void)out;
    if (!text_is_any_case(state, "on") && !text_is_any_case(state, "off"))
        return error_set(error, ".timer takes on or off");
    console->is_timing = text_is_any_case(state, "on");
    return true;
}

static bool quit(Console *console, Text argument, Buffer *out, Error *error) {
    (void)argument, (void)out, (void)error;
    return console->has_quit = true;
}

const Command console_commands[] = {
    {".help", "[FUNCTION]", TAKES_FUNCTION, help, "show this, or how to call a function"},
    {".tables", "", TAKES_NOTHING, tables, "list the tables and views, and the files read so far"},
    {".schema", "[TABLE]", TAKES_TABLE, schema, "show the columns of a table or file, or of all"},
    {".mode", "table|csv|jsonl", TAKES_CHOICE, mode, "choose how rows are shown"},
    {".once", "FILE", TAKES_PATH, once, "write the next result to a file"},
    {".read", "FILE", TAKES_PATH, read_file, "run the statements in a file"},
    {".timer", "on|off", TAKES_CHOICE, timer, "show how long each query takes"},
    {".quit", "", TAKES_NOTHING, quit, "leave"},
    {".exit", "", TAKES_NOTHING, quit, "the same"},
    {0},
};

static bool run_command(Console *console, Text line, Buffer *out, Error *error) {
    line.size -= text_ends_with(line, TEXT(";"));
    Text name = {line.data, 0};
    while (name.size < line.size && !ascii_is_space(line.data[name.size]))
        name.size++;
    Text argument = text_trim(text_drop(line, name.size));
    Suggestion suggestion = {.typed = name};
    for (const Command *command = console_commands; command->name; command++) {
        suggestion_consider(&suggestion, text_of(command->name));
        if (!text_is_any_case(name, command->name))
            continue;
        if (command->takes == TAKES_NOTHING && argument.size)
            return error_set(error, "%s takes nothing", command->name);
        return command->run(console, argument, out, error);
    }
    error_format(error, "unknown command '%.*s'", TEXT_BRIEF(name));
    error_format_hint(error, ".help lists the commands");
    return suggestion_hint(&suggestion, error);
}

static Status report(Console *console, Error *error) {
    if (console->origin)
        error_format_prefix(error, "%s:%zu", console->origin, console->lines_done + 1);
    else if (console->is_script)
        error_format_prefix(error, "line %zu", console->lines_done + 1);
    message_error(error);
    return STATUS_REFUSED;
}

static Status take_command(Console *console, Text line) {
    Buffer out = {0};
    Error error;
    console->read_status = STATUS_DONE;
    bool ok = run_command(console, line, &out, &error) && buffer_check(&out, &error) &&
              output_print(buffer_text(&out), &error);
    buffer_free(&out);
    return ok ? console->read_status : report(console, &error);
}

// ---- Queries

// Runs the first `size` bytes of what is pending, and drops them.
static Status run_query(Console *console, size_t size) {
    Buffer *pending = &console->pending;
    Text sql = text_take(buffer_text(pending), size);
    Status status = STATUS_DONE;
    if (!lex_is_blank(sql)) {
        int64_t start = session_clock();
        StatementText text = {sql, console->origin,
                              console->is_script ? console->lines_done + 1 : 1};
        Destination destination = {console->format, console->once.size ? console->once.data : NULL};
        status = execute_statement(console->catalog, text, &destination);
        if (!destination.path)
            buffer_clear(&console->once);
        if (console->is_timing && status != STATUS_REFUSED) {
            char line[40];
            (void)snprintf(line, sizeof line, "%.3f s\n", (double)(session_clock() - start) / 1e9);
            message_lines(text_of(line));
        }
    }
    for (size_t i = 0; i < size; i++)
        console->lines_done += sql.data[i] == '\n';
    console->scanned = 0;
    pending->size -= size;
    memmove(pending->data, pending->data + size, pending->size);
    return status;
}

Status console_take_line(Console *console, Text line) {
    Buffer *pending = &console->pending;
    if (pending->size == 0)
        text_consume(&line, TEXT("\ufeff"));
    if (pending->size == 0 && text_starts_with(text_trim(line), TEXT("."))) {
        Status status = take_command(console, text_trim(line));
        console->lines_done++;
        return status;
    }
    bool is_first = pending->size == 0;
    if (is_first)
        console->scanned = 0;
    buffer_append(pending, line);
    Error error;
    if (!buffer_check(pending, &error) ||
        (pending->size > REWRITE_MAX_SIZE &&
         !error_set(&error, "the query is larger than %d MiB", REWRITE_MAX_SIZE >> 20))) {
        buffer_clear(pending);
        return report(console, &error);
    }
    if (!is_first && !memchr(line.data, ';', line.size) &&
        text_find(line, TEXT("*/")) == TEXT_NOT_FOUND)
        return STATUS_DONE;

    Status status = STATUS_DONE;
    for (size_t size; status == STATUS_DONE &&
                      (size = lex_statement_size(buffer_text(pending), &console->scanned));)
        status = run_query(console, size);
    if (status != STATUS_DONE)
        buffer_clear(pending);
    return lex_is_blank(buffer_text(pending)) && pending->size ? console_finish(console) : status;
}

Status console_finish(Console *console) {
    return console->pending.size ? run_query(console, console->pending.size) : STATUS_DONE;
}

Status console_take_text(Console *console, Text text) {
    Status status = STATUS_DONE;
    while (status == STATUS_DONE && !console->has_quit && text.size) {
        size_t end = text_find(text, TEXT("\n"));
        Text line = text_take(text, end == TEXT_NOT_FOUND ? text.size : end + 1);
        text = text_drop(text, line.size);
        status = console_take_line(console, line);
    }
    return status == STATUS_DONE ? console_finish(console) : status;
}

// Unlike getline, this gives up on a line that is too long for any query.
static bool read_line(FILE *stream, Buffer *line) {
    buffer_clear(line);
    for (int byte = 0; byte != '\n' && line->size <= REWRITE_MAX_SIZE && !line->failed &&
                       (byte = getc_unlocked(stream)) != EOF;)
        buffer_append_byte(line, (char)byte);
    return line->size;
}

Status console_take_stream(Console *console, FILE *stream, const char *name) {
    Status status = STATUS_DONE;
    Buffer line = {0};
    while (status == STATUS_DONE && !console->has_quit && read_line(stream, &line)) {
        console->pending.failed |= line.failed;
        status = console_take_line(console, buffer_text(&line));
    }
    buffer_free(&line);
    if (!ferror(stream))
        return status == STATUS_DONE ? console_finish(console) : status;
    Error error;
    error_format_errno(&error, "cannot read %s", name);
    message_error(&error);
    return STATUS_FAILED;
}

void console_free(Console *console) {
    buffer_free(&console->once);
    buffer_free(&console->pending);
}
