#include "shell/execute.h"

#include "ext/types/type_name.h"
#include "pipeline/connector/connection.h"
#include "shell/database.h"
#include "shell/explain.h"
#include "shell/export.h"
#include "shell/messages.h"
#include "shell/statement.h"

#include <inttypes.h>
#include <sys/stat.h>

typedef struct {
    Catalog *catalog;
    ShellStatement statement;
    Destination destination;
    ShellQuery query;
    DatabaseEntries namesakes; // of what CREATE or DROP names
    WriterOptions writing;     // for the destination's file
    size_t described_count;    // the rows that DESCRIBE has given
    Value description[2];
    uint64_t row_count;
    Arena arena;
} Execution;

static bool is_dry(const Execution *execution) {
    return execution->catalog->options->settings.is_offline;
}

// ---- The rows

static Schema schema_of(const Execution *execution) {
    static const Field described[] = {{{"column_name", 11}, &type_text},
                                      {{"column_type", 11}, &type_text}};
    return execution->statement.kind == STATEMENT_DESCRIBE
               ? (Schema){described, COUNT_OF(described)}
               : query_schema(&execution->query);
}

static bool next_description(Execution *execution, const Value **row, Error *error) {
    Schema schema = query_schema(&execution->query);
    *row = NULL;
    if (execution->described_count == schema.count)
        return true;
    const Field *column = &schema.fields[execution->described_count++];
    Buffer type = {0};
    type_append(&type, column->type);
    execution->description[0] = value_bytes(column->name);
    execution->description[1] = value_bytes(buffer_move(&type, &execution->arena));
    *row = execution->description;
    return !execution->arena.failed || error_set_memory(error);
}

typedef bool RowTaker(void *taker, const Value *row, Error *error);

static bool give_rows(Execution *execution, RowTaker *take, void *taker, Error *error) {
    bool describes = execution->statement.kind == STATEMENT_DESCRIBE;
    for (;; execution->row_count++) {
        const Value *row;
        if (describes ? !next_description(execution, &row, error)
                      : !query_next(&execution->query, &row, error))
            return false;
        if (!row)
            return true;
        if (!take(taker, row, error))
            return false;
    }
}

// Only a person at a terminal is told.
static void report_rows(const Execution *execution, const char *place) {
    Error line;
    error_format(&line, "%" PRIu64 " row%s written to %s", execution->row_count,
                 execution->row_count == 1 ? "" : "s", place);
    if (messages_can_redraw())
        message_report(false, line.message);
}

static bool print_row(void *printer, const Value *row, Error *error) {
    return printer_add(printer, row, error);
}

static bool print_rows(Execution *execution, Error *error) {
    Printer *printer = printer_new(execution->destination.format, schema_of(execution), error);
    bool ok = printer && give_rows(execution, print_row, printer, error) &&
              printer_finish(printer, error);
    printer_free(printer);
    return ok;
}

static bool export_row(void *export, const Value *row, Error *error) {
    return export_add(export, row, error);
}

static bool export_rows(Execution *execution, Error *error) {
    const char *path = execution->destination.path;
    Export export;
    bool ok = export_open(&export, path, &execution->writing, !execution->statement.lacks_header,
                          error) &&
              give_rows(execution, export_row, &export, error) && export_finish(&export, error);
    export_close(&export);
    if (ok)
        report_rows(execution, path);
    return ok;
}

// ---- CREATE and DROP

static bool keep_row(void *table, const Value *row, Error *error) {
    return new_table_add(table, row, error);
}

// A dry run leaves what is kept in the file, and only hides it.
static bool drop_namesake(const Execution *execution, Error *error) {
    const DatabaseEntry *old = execution->namesakes.count ? execution->namesakes.items : NULL;
    Catalog *catalog = execution->catalog;
    if (!old || !is_dry(execution) || old->is_temporary)
        return !old || database_drop(catalog->db, old, error);
    Text name = arena_copy(&catalog->arena, text_of(old->name));
    return (name.data && vector_push(&catalog->arena, &catalog->dropped, name)) ||
           error_set_memory(error);
}

static bool create_table(Execution *execution, const DatabaseEntry *entry, Error *error) {
    NewTable table = {execution->catalog->db, entry, schema_of(execution)};
    bool ok = new_table_open(&table, error) &&
              (is_dry(execution) || give_rows(execution, keep_row, &table, error)) &&
              drop_namesake(execution, error) && new_table_finish(&table, error);
    new_table_close(&table);
    return ok;
}

static bool is_temporary(const Execution *execution) {
    return execution->statement.is_temporary || !execution->catalog->options->database;
}

static bool change_database(Execution *execution, Error *error) {
    const ShellStatement *statement = &execution->statement;
    sqlite3 *db = execution->catalog->db;
    DatabaseEntry entry = {arena_copy(&execution->arena, statement->name.name).data,
                           is_temporary(execution) || is_dry(execution), statement->is_view,
                           statement->query};
    if (!entry.name)
        return error_set_memory(error);
    bool fills_table = statement->kind == STATEMENT_CREATE && !statement->is_view;
    bool ok = connection_execute(db, entry.is_temporary ? "BEGIN" : "BEGIN IMMEDIATE", error);
    if (fills_table)
        ok = ok && create_table(execution, &entry, error);
    else
        ok = ok && drop_namesake(execution, error) &&
             (statement->kind == STATEMENT_DROP || database_add_view(db, &entry, error));
    query_stop(&execution->query);
    ok = connection_conclude(db, ok, error);
    if (ok && fills_table && !is_dry(execution))
        report_rows(execution, entry.name);
    return ok;
}

static const char *kind_name(bool is_view) {
    return is_view ? "view" : "table";
}

// Sets `*is_needless` for what IF EXISTS or IF NOT EXISTS excuses.
static bool check_name(Execution *execution, bool *is_needless, Error *error) {
    const ShellStatement *statement = &execution->statement;
    const TableName *name = &statement->name;
    if (catalog_has_name(execution->catalog, name->name))
        return error_set_at(error, name->offset, "'%.*s' is a name that --table has given",
                            TEXT_BRIEF(name->name));
    if (text_is_any_case(text_take(name->name, strlen("_turbo_")), "_turbo_"))
        return error_set_at(error, name->offset, "names that begin with _turbo_ are reserved");
    if (!catalog_list_kept(execution->catalog, name->name, &execution->namesakes, &execution->arena,
                           error))
        return false;
    const DatabaseEntry *old = execution->namesakes.count ? execution->namesakes.items : NULL;
    bool drops = statement->kind == STATEMENT_DROP;
    *is_needless = statement->is_lenient && (drops ? !old : old != NULL);
    if (*is_needless || (!old && !drops))
        return true;
    if (!old)
        return error_set_at(error, name->offset, "there is no %s called '%.*s'",
                            kind_name(statement->is_view), TEXT_BRIEF(name->name));
    bool is_alike = old->is_view == statement->is_view &&
                    (drops || is_dry(execution) || old->is_temporary == is_temporary(execution));
    if (is_alike && (drops || statement->replaces))
        return true;
    error_format_at(error, name->offset, "there is %s a %s called '%s'", drops ? "only" : "already",
                    kind_name(old->is_view), old->name);
    return is_alike ? error_hint(error, "write CREATE OR REPLACE, or IF NOT EXISTS")
                    : error_hint(error, "DROP %s removes it", old->is_view ? "VIEW" : "TABLE");
}

// ---- Any statement

static bool changes_database(const ShellStatement *statement) {
    return statement->kind == STATEMENT_CREATE || statement->kind == STATEMENT_DROP;
}

static bool check_not_database(const char *path, const char *database, Error *error) {
    struct stat one, other;
    if (!database || stat(path, &one) != 0 || stat(database, &other) != 0 ||
        one.st_dev != other.st_dev || one.st_ino != other.st_ino)
        return true;
    error_format(error, "%s is the open database, which this would overwrite", path);
    return error_hint(error, "to keep rows in it, write CREATE TABLE name AS …");
}

// After .once, a name that says no format leaves it to the mode.
static bool choose_file(Execution *execution, Error *error) {
    const ShellStatement *statement = &execution->statement;
    Destination *destination = &execution->destination;
    const char *format = statement->format;
    if (statement->kind == STATEMENT_COPY)
        destination->path = statement->path;
    else if (destination->path && !writer_is_named_by(destination->path))
        format = destination->format == PRINT_JSONL ? "jsonl" : "csv";
    execution->writing = (WriterOptions){.schema = schema_of(execution),
                                         .spreadsheet = statement->is_for_spreadsheet};
    return !destination->path ||
           (check_not_database(destination->path, execution->catalog->options->database, error) &&
            writer_choose_format(&execution->writing, destination->path, format,
                                 statement->delimiter, error));
}

static bool prepare(Execution *execution, bool *is_needless, Error *error) {
    ShellStatement *statement = &execution->statement;
    ShellQuery *query = &execution->query;
    if (!statement_parse(query->text.sql, statement, &execution->arena, error) ||
        (changes_database(statement) && !check_name(execution, is_needless, error)))
        return false;
    if (*is_needless || statement->kind == STATEMENT_DROP)
        return true;
    if (statement->is_view && execution->namesakes.count)
        query->defined_view = execution->namesakes.items->name;
    query->needs_no_rows =
        is_dry(execution) || statement->is_view || statement->kind == STATEMENT_DESCRIBE;
    return query_compile(query, statement->query, statement->query_offset, error) &&
           (changes_database(statement) || choose_file(execution, error));
}

static bool explain(const ShellQuery *query, Error *error) {
    Buffer out = {0};
    explain_columns(&out, query_schema(query), "");
    executor_explain(&query->executor, &out);
    bool ok = buffer_check(&out, error) && output_print(buffer_text(&out), error);
    buffer_free(&out);
    return ok;
}

static bool run(Execution *execution, Error *error) {
    const ShellStatement *statement = &execution->statement;
    bool runs_query = statement->kind != STATEMENT_DROP && !statement->is_view;
    if (execution->catalog->options->explain && runs_query && !explain(&execution->query, error))
        return false;
    if (changes_database(statement))
        return change_database(execution, error);
    return is_dry(execution) ||
           (execution->destination.path ? export_rows : print_rows)(execution, error);
}

Status execute_statement(Catalog *catalog, StatementText text, Destination *destination) {
    Execution execution = {catalog, .destination = *destination, .query = {catalog, text}};
    Error error;
    Status status = STATUS_DONE;
    bool is_needless = false;
    catalog->is_interrupted = false;
    catalog->statement++;
    if (!prepare(&execution, &is_needless, &error)) {
        statement_locate(&text, &error);
        status = error_may_pass(&error) ? STATUS_FAILED : STATUS_REFUSED;
    } else if (!is_needless && !run(&execution, &error)) {
        status = STATUS_FAILED;
    }
    StatementKind kind = execution.statement.kind;
    if (status == STATUS_DONE && (kind == STATEMENT_QUERY || kind == STATEMENT_DESCRIBE))
        destination->path = NULL;
    query_free(&execution.query);
    if (status == STATUS_REFUSED || (status == STATUS_FAILED && !print_has_no_reader()))
        message_error(&error);
    arena_free(&execution.arena);
    return status;
}
