#include "pipeline/clients/postgres/writer.h"

#include "ext/codec/number.h"
#include "ext/codec/time/calendar.h"
#include "ext/types/value_text.h"
#include "pipeline/clients/postgres/copy.h"

enum { POSTGRES_TIME_DIGITS = 6 };

bool postgres_writer_plan(Node *node, Error *error) {
    PostgresWriter *writer = node->self;
    writer->body.table.schema = text_of(writer->schema_name);
    writer->body.table.name = text_of(writer->table_name);
    if (!postgres_table_check_names(&writer->body.table, error))
        return config_locate(node->config, error);
    return sink_set_destination(node,
                                arena_format(node->arena, "postgres\n%s\n%s\n%s",
                                             writer->secret_name, writer->schema_name,
                                             writer->table_name),
                                error);
}

// ---- Statements

bool postgres_writer_run(PostgresWriter *writer, const char *template, Error *error) {
    return postgres_run(&writer->postgres, sql_expand(&writer->terms, template), error);
}

bool postgres_writer_ask(PostgresWriter *writer, const char *template, bool *found, Error *error) {
    return postgres_ask(&writer->postgres, sql_expand(&writer->terms, template), NULL, found,
                        error);
}

bool postgres_writer_change(PostgresWriter *writer, const char *template,
                            const char *const *parameters, Error *error) {
    return postgres_ask(&writer->postgres, sql_expand(&writer->terms, template), parameters, NULL,
                        error);
}

static void define_terms(PostgresWriter *writer) {
    SqlTerms *terms = &writer->terms;
    terms->table = &writer->body.table;
    table_append_name(sql_term(terms, "table"), &writer->body.table);
    table_append_name(sql_term(terms, "target"), writer->body.target);
    table_notes_define_terms(&writer->body, terms);
    sql_define(terms, "staging", "pg_temp._turbo_staging");
    sql_define(terms, "replace",
               table_count_columns(terms->table, COLUMNS_OTHER) > 0
                   ? "ON CONFLICT ({key: #}) DO UPDATE SET {other: # = excluded.#}"
                   : "ON CONFLICT ({key: #}) DO NOTHING");
}

// ---- The connection

bool postgres_writer_open(TableSink *body, Error *error) {
    for (TableColumn *column = body->table.columns.items;
         column != vector_end(&body->table.columns); column++) {
        if (column->is_key && column->type &&
            (column->type->kind == TYPE_TIMESTAMP || column->type->kind == TYPE_TIME)) {
            column->rounds = ROUNDS_KEY_TIME;
            column->precision = POSTGRES_TIME_DIGITS;
        }
    }
    PostgresWriter *writer = postgres_writer_of(body);
    const Node *node = body->node;
    define_terms(writer);
    writer->postgres.needs_primary = true;
    writer->identity = arena_format(node->arena, "%s/%s", node->pipeline->name, node->name).data;
    return node->arena->failed
               ? error_set_memory(error)
               : postgres_configure(&writer->postgres, node, writer->secret_name, error);
}

bool postgres_writer_begin(TableSink *body, Error *error) {
    PostgresWriter *writer = postgres_writer_of(body);
    memset(&writer->known, 0, sizeof writer->known);
    return postgres_begin(&writer->postgres, error) &&
           postgres_lock(&writer->postgres, writer->identity, error);
}

// What has failed is rolled back by the next postgres_begin, or by the connection's end.
bool postgres_writer_end(TableSink *body, bool ok, Error *error) {
    PostgresWriter *writer = postgres_writer_of(body);
    writer->has_notes = ok && postgres_run(&writer->postgres, "COMMIT", error);
    return writer->has_notes;
}

bool postgres_writer_has_rows(TableSink *body, bool *has_rows, Error *error) {
    return postgres_writer_ask(postgres_writer_of(body), "SELECT FROM $target LIMIT 1", has_rows,
                               error);
}

void postgres_writer_close(TableSink *body) {
    PostgresWriter *writer = postgres_writer_of(body);
    postgres_disconnect(&writer->postgres);
    sql_terms_free(&writer->terms);
    buffer_free(&writer->wire);
}

// ---- Rows

// Postgres would drop the offset or the time of day of such text without a word. What we cannot
// read as a time is left for Postgres to read.
static bool read_time(const TableColumn *column, const Type **type, Value *value, Error *error) {
    if ((column->rounds != ROUNDS_OFF_ZONE && column->rounds != ROUNDS_OFF_TIME) ||
        value_is_null(*value))
        return true;
    const Type *timestamp = type_timestamp(POSTGRES_TIME_DIGITS);
    Arena scratch = {0};
    Value time;
    bool is_time = value_parse_text(timestamp, value->bytes, &scratch, &time, error);
    arena_free(&scratch);
    if (is_time && column->rounds == ROUNDS_OFF_TIME &&
        time.integer % (INT64_C(1000000) * SECONDS_PER_DAY)) {
        error_format(error, "column '%.*s' is a date, and would lose the time of %.*s",
                     TEXT_BRIEF(column->name), TEXT_BRIEF(value->bytes));
        return error_hint(error, "make the column a timestamp, or CAST the value to DATE");
    }
    if (is_time && column->rounds == ROUNDS_OFF_ZONE) {
        *type = timestamp;
        *value = time;
    }
    return true;
}

// The column that a field goes into, as it is or as a part of a total. The key of a row that is
// added up goes into none, and has nothing to fit.
static const TableColumn *column_of(const TableSink *body, size_t field) {
    static const TableColumn none = {0};
    if (!body->driver->folds_rows)
        return &body->table.columns.items[field];
    for (size_t i = 0; i < body->table.columns.count; i++)
        if (body->table.columns.items[i].staged == field + 1)
            return &body->table.columns.items[i];
    return &none;
}

bool postgres_writer_encode(Task *task, size_t row, char op, Buffer *out, Error *error) {
    (void)op;
    const TableSink *body = task->self;
    Buffer *scratch = &((TableTask *)task->local)->scratch;
    for (size_t i = 0; i < body->fields.count; i++) {
        size_t column = body->fields.items[i];
        Value value;
        if (!rows_cell(task->input, row, column, &value, error))
            return false;
        if (i > 0)
            buffer_append_byte(out, '\t');
        size_t start = out->size;
        const TableColumn *target = column_of(body, i);
        const Type *type = task->node->schema.fields[column].type;
        if (!read_time(target, &type, &value, error))
            return rows_blame(task->input, row, error);
        copy_append_value(out, type, value, scratch);
        if (!table_column_admit(target, text_drop(buffer_text(out), start), error))
            return rows_blame(task->input, row, error);
    }
    buffer_append_byte(out, '\n');
    return true;
}

// Behind a pooler, a table that outlived its transaction would be met by other sinks and later
// runs.
bool postgres_writer_clear_staging(PostgresWriter *writer, Error *error) {
    if (writer->known.has_staging)
        return postgres_writer_run(writer, "TRUNCATE $staging", error);
    writer->known.has_staging = true;
    return postgres_writer_run(writer,
                               "CREATE TEMP TABLE $staging ON COMMIT DROP AS SELECT 0::bigint AS"
                               " _gs_order, ''::text AS _gs_op $staged_columns WITH NO DATA",
                               error);
}

bool postgres_writer_stage(PostgresWriter *writer, const Outbox *rows, Error *error) {
    Buffer *wire = &writer->wire;
    buffer_clear(wire);
    for (size_t i = 0; i < outbox_count(rows); i++) {
        char op;
        Text line = outbox_row(rows, i, &op);
        number_append_integer(wire, (int64_t)i);
        buffer_append(wire,
                      (Text){(const char[]){'\t', op, '\t'}, writer->body.fields.count ? 3 : 2});
        buffer_append(wire, line);
    }
    return buffer_check(wire, error) && postgres_writer_clear_staging(writer, error) &&
           postgres_copy(&writer->postgres, sql_expand(&writer->terms, "COPY $staging FROM STDIN"),
                         buffer_text(wire), error);
}
