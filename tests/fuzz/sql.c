// SQL in both dialects. Whatever the binder accepts, SQLite must prepare; and the rows must then
// have the types that the binder promised, and be the same with pushdown, both over a batch
// that is shown and over a source of several.
#include "ext/codec/json/json.h"
#include "ext/query/executor.h"
#include "ext/rewrite/syntax.h"
#include "ext/stream/stream.h"
#include "ext/types/carrier.h"
#include "ext/types/type_name.h"
#include "ext/types/value_json.h"
#include "pipeline/connector/connection.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/grammar.h"

#include <stdlib.h>
#include <xxhash.h>

enum { MAX_ROWS = 100, MAX_INSTRUCTIONS = 100 * 1000, MAX_VALUE_SIZE = 1 << 16 };

// Every table is this one: these values, then a row of NULLs, and the values again.
static const struct {
    const char *name, *type, *json;
} columns[] = {
    {"n", "BIGINT", "-3"},
    {"r", "DOUBLE", "2.5"},
    {"d", "DECIMAL(20,2)", "\"12.50\""},
    {"u", "U256", "\"1000000000000000000000\""},
    {"s", "VARCHAR", "\"0xé,1\""},
    {"b", "BOOLEAN", "true"},
    {"ts", "TIMESTAMP(3)", "1724214074062"},
    {"l", "LIST<BIGINT>", "[2,null,1]"},
    {"e", "LIST<STRUCT<k VARCHAR, v DOUBLE>>", "[{\"k\":\"a\",\"v\":1},null,{}]"},
    {"m", "MAP<VARCHAR, LIST<VARCHAR>>", "{\"a\":[\"x\"]}"},
    {"j", "VARIANT", "{\"a\":[1,\"x\",{\"b\":null}]}"},
    {"_gs_op", "VARCHAR", "\"d\""},
};

static struct {
    sqlite3 *db;
    Session *session;
    Field fields[COUNT_OF(columns)];
    RowBuffer rows;
    Scan table;
    Arena arena;
} world;

static int stop(void *context) {
    (void)context;
    return true;
}

static void set_up(void) {
    Error error;
    Value rows[2][COUNT_OF(columns)] = {0};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const Type *type = type_parse(text_of(columns[i].type), &world.arena, &error);
        world.fields[i] = (Field){text_of(columns[i].name), type};
        REQUIRE(type && value_parse_json(type, text_of(columns[i].json), &world.arena, &rows[0][i],
                                         &error),
                text_of(error.message));
    }
    row_buffer_reset(&world.rows, COUNT_OF(columns));
    for (size_t i = 0; i < 3; i++)
        row_buffer_add(&world.rows, rows[i % 2], &error);
    world.table.schema = (Schema){world.fields, COUNT_OF(columns)};
    world.table.leaves_tests = true;
    world.db = connection_open(&error);
    REQUIRE(world.db && scan_create_table(world.db, "t", &world.table, &error),
            text_of(error.message));
    scan_show(&world.table, &world.rows.rows);
    world.session = session_of(world.db);
    world.session->now = INT64_C(1724214074) * 1000000000;
    sqlite3_progress_handler(world.db, MAX_INSTRUCTIONS, stop, NULL);
}

static bool find_table(void *extractions, const TableName *name, Relation *relation, Error *error) {
    (void)name, (void)error;
    *relation = (Relation){world.table.schema, extractions ? TEXT("quick") : TEXT("t"),
                           .is_numbered = true, .extractions = extractions};
    return true;
}

// False if the row is too large to be worth it.
static bool print_row(const Value *row, Schema schema, Text sql, Buffer *out) {
    for (size_t i = 0; i < schema.count; i++) {
        if (row[i].tag == VALUE_BYTES && row[i].bytes.size > MAX_VALUE_SIZE)
            return false;
        size_t start = out->size;
        value_append_json(out, schema.fields[i].type, row[i], JSON_STYLE_PRINTED);
        REQUIRE(json_validate(text_drop(buffer_text(out), start), &(Error){0}), sql);
        buffer_append_byte(out, i + 1 < schema.count ? ',' : '\n');
    }
    return true;
}

// Whether those were all the rows.
static bool print_rows(sqlite3_stmt *statement, Schema schema, Text sql, Arena *arena,
                       Buffer *out) {
    Value *row = arena_array(arena, Value, schema.count + 1);
    buffer_clear(out);
    int status;
    for (int count = 0; (status = sqlite3_step(statement)) == SQLITE_ROW; count++) {
        REQUIRE(carrier_read_row(statement, schema, row, &(Error){0}), sql);
        if (count == MAX_ROWS || !print_row(row, schema, sql, out))
            return false;
    }
    return status == SQLITE_DONE;
}

// ---- The same rows as a source. Each batch is one row, and is gone once the next is read.

typedef struct {
    size_t next;
    const Demand *demands;
} Pass;

typedef struct {
    SourceBatch batch;
    Rows rows;
    Pass at; // its row
    Arena bytes;
} OneRow;

static bool read_cell(Rows *rows, size_t row, size_t column, Value *value, Error *error) {
    OneRow *own = (void *)((char *)rows - offsetof(OneRow, rows));
    REQUIRE(row == 0 && own->at.demands[column].is_read, TEXT("a cell that was not asked for"));
    *value = row_buffer_row(&world.rows, own->at.next)[column];
    return value_keep(value, &own->bytes) || error_set_memory(error);
}

// It leaves out a row that is outside the demanded range, as a source may.
static Rows *decode_row(SourceBatch *batch, Error *error) {
    (void)error;
    OneRow *own = (OneRow *)batch;
    for (size_t i = 0; i < world.table.schema.count; i++) {
        Value value = row_buffer_row(&world.rows, own->at.next)[i];
        const Demand *demand = &own->at.demands[i];
        if (world.fields[i].type->kind == TYPE_INTEGER && !value_is_null(value) &&
            (value.integer < demand->low || value.integer > demand->high))
            own->rows.count = 0;
    }
    return &own->rows;
}

static void destroy_row(SourceBatch *batch) {
    arena_free(&((OneRow *)batch)->bytes);
    free(batch);
}

static void *open_pass(BatchSource *source) {
    (void)source;
    return calloc(1, sizeof(Pass));
}

static bool start_pass(void *pass, const Demand *demands, Error *error) {
    (void)error;
    *(Pass *)pass = (Pass){.demands = demands};
    return true;
}

static BatchStatus next_batch(void *opened, SourceBatch **batch, Error *error) {
    (void)error;
    static const RowsMethods methods = {read_cell};
    Pass *pass = opened;
    batch_destroy(*batch);
    OneRow *own = malloc(sizeof *own);
    REQUIRE(own, TEXT("no memory"));
    *own = (OneRow){{decode_row, destroy_row}, {&methods, 1}, *pass};
    *batch = &own->batch;
    return pass->next++ < world.rows.rows.count ? BATCH_READY : BATCH_END;
}

static bool find_source(void *executor, const TableName *name, Relation *relation, Error *error) {
    (void)name;
    static const BatchSourceMethods methods = {open_pass, start_pass, next_batch, free};
    static BatchSource source = {&methods, .references = 1};
    return executor_add_source(executor, &source, world.table.schema, relation, error);
}

// ---- Comparing

static void check_cursor(Cursor *cursor, Text expected, Text sql, Buffer *out) {
    Error error;
    buffer_clear(out);
    bool ok;
    for (const Value *row; (ok = cursor_next(cursor, &row, &error)) && row;)
        print_row(row, cursor->statement->schema, sql, out);
    REQUIRE(ok ? text_equal(buffer_text(out), expected) : strcmp(error.message, "interrupted") == 0,
            sql);
    cursor_free(cursor);
}

static void check_shown(const Syntax *syntax, BindOptions options, Text expected, Text sql,
                        Arena *arena, Buffer *out) {
    Extractions extractions = {arena};
    Scan scan = {world.table.schema, &extractions, world.session};
    Cursor cursor = {.scan = &scan};
    Statement statement;
    Error error;
    options.context = &extractions;
    const Query *query = rewrite_bind(syntax, &options, arena, &error);
    REQUIRE(query && rewrite_compile(query, &statement, arena, &error) &&
                scan_create_table(world.db, "quick", &scan, &error) &&
                cursor_open(&cursor, &statement, world.session, &error),
            arena_format(arena, "%s: %.*s", error.message, TEXT_ARGS(sql)));
    scan_show(&scan, &world.rows.rows);
    check_cursor(&cursor, expected, sql, out);
    sqlite3_create_module(world.db, "quick", NULL, NULL);
}

// A sum that neither the order of the lines nor a repeated one can cancel.
static uint64_t digest_lines(Text lines) {
    uint64_t digest = 0;
    for (Text line; text_split(&lines, '\n', &line);)
        digest += XXH3_64bits(line.data, line.size);
    return digest;
}

static bool depends_on_order(const Syntax *syntax) {
    static const char *const names[] = {"array_agg", "string_agg", "first_value", "last_value",
                                        "any_value", "max_by",     "min_by",      "collect"};
    for (size_t i = 0; i < syntax->selects.count; i++)
        if (syntax->selects.items[i]->limit || syntax->selects.items[i]->skip)
            return true;
    for (size_t i = 0; i < syntax->calls.count; i++)
        if (syntax->calls.items[i]->window ||
            text_is_among(syntax->calls.items[i]->name.text, names, COUNT_OF(names)))
            return true;
    return false;
}

// A lookup changes the order of a join's rows, and so what a LIMIT or an aggregate takes first. Its
// keys are also computed for rows that SQLite alone may never reach.
static void check_source(const Syntax *syntax, BindOptions options, Text expected, Text sql,
                         Arena *arena, Buffer *out) {
    Executor executor = {world.session, arena, .threads = 1 + sql.size % 2,
                         .connect = connection_open};
    Cursor cursor = {0};
    Error error;
    options.context = &executor;
    options.find_table = find_source;
    Query *query = rewrite_bind(syntax, &options, arena, &error);
    REQUIRE(query && executor_compile(&executor, query, &error) &&
                executor_open(&executor, &cursor, &error),
            arena_format(arena, "%s: %.*s", error.message, TEXT_ARGS(sql)));
    buffer_clear(out);
    bool ok;
    for (const Value *row; (ok = executor_next(&executor, &cursor, &row, &error)) && row;)
        print_row(row, cursor.statement->schema, sql, out);
    bool has_lookups = executor.lookups.count;
    if (!ok)
        REQUIRE(has_lookups || strcmp(error.message, "interrupted") == 0, sql);
    else if (!has_lookups)
        REQUIRE(text_equal(buffer_text(out), expected), sql);
    else if (!depends_on_order(syntax))
        REQUIRE(digest_lines(buffer_text(out)) == digest_lines(expected), sql);
    cursor_free(&cursor);
    executor_free(&executor);
}

static void check(Text sql, Dialect dialect, bool is_streaming, Arena *arena, Buffer *out) {
    if (!world.db)
        set_up();
    Error error;
    const Syntax *syntax = rewrite_parse(sql, dialect, arena, &error);
    if (syntax && is_streaming && !rewrite_check_streaming(syntax, &error))
        is_streaming = false;
    BindOptions options = {.find_table = find_table, .is_streaming = is_streaming};
    const Query *query = syntax ? rewrite_bind(syntax, &options, arena, &error) : NULL;
    buffer_clear(out);
    if (!query || !rewrite_emit(query, out, &error)) {
        error_locate(&error, sql, "query", 1, 0);
        return;
    }
    sqlite3_stmt *statement;
    REQUIRE(connection_prepare(world.db, buffer_text(out), &statement, &error),
            arena_format(arena, "%s: %.*s", error.message, TEXT_ARGS(sql)));
    REQUIRE(sqlite3_column_count(statement) == (int)rewrite_schema(query).count, sql);
    bool goes_online = text_find(buffer_text(out), TEXT("turbo_call_direct")) != TEXT_NOT_FOUND;
    bool varies = text_find(buffer_text(out), TEXT("turbo_call_volatile")) != TEXT_NOT_FOUND;
    bool is_whole = !goes_online && print_rows(statement, rewrite_schema(query), sql, arena, out);
    sqlite3_finalize(statement);
    if (!is_whole || varies)
        return;
    Text expected = arena_copy(arena, buffer_text(out));
    check_shown(syntax, options, expected, sql, arena, out);
    if (dialect == DIALECT_TURBO) // Flink's queries run as a stream's steps, never in an executor
        check_source(syntax, options, expected, sql, arena, out);
}

// ---- As a sql-operation would cut the query up

static void declare_table(Text name, Schema schema, Extractions extractions, Buffer *out) {
    buffer_clear(out);
    buffer_format(out, "CREATE TABLE %.*s(c0", TEXT_ARGS(name));
    for (size_t i = 1; i < schema.count; i++)
        buffer_format(out, ", c%zu", i);
    for (size_t i = 0; i < extractions.list.count; i++) {
        buffer_append_string(out, ", ");
        buffer_append_quoted(out, extractions.list.items[i].name, '"');
    }
    buffer_append_byte(out, ')');
    Error error;
    REQUIRE(connection_execute(world.db, buffer_string(out), &error), text_of(error.message));
}

static void check_statement(Statement statement, Text sql, Arena *arena) {
    sqlite3_stmt *prepared = NULL;
    Error error;
    REQUIRE(!statement.sql.size || connection_prepare(world.db, statement.sql, &prepared, &error),
            arena_format(arena, "%s: %.*s", error.message, TEXT_ARGS(sql)));
    size_t count = statement.computed.count + (statement.table != NULL);
    REQUIRE(!count || sqlite3_column_count(prepared) == (int)count, sql);
    sqlite3_finalize(prepared);
}

static void ignore_warning(void *context, Error *warning) {
    (void)context, (void)warning;
}

static void check_steps(Text sql, Arena *arena, Buffer *out) {
    StreamPlan plan = {arena, "plan", .warn = ignore_warning};
    Schema schema = world.table.schema;
    Error error = {0};
    if (!stream_add_input(&plan, TEXT("t"), schema, schema_find(schema, TEXT("ts"), true),
                          &error) ||
        !stream_add_output(&plan, sql, &error)) {
        REQUIRE(error.message[0], sql);
        return;
    }
    connection_execute(world.db, "BEGIN", &error);
    for (size_t i = 0; i < plan.steps.count; i++) {
        const Step *step = plan.steps.items[i];
        for (size_t j = 0; j < step->feeds.count; j++) {
            const Feed *feed = &step->feeds.items[j];
            check_statement(feed->statement, sql, arena);
            if (feed->table.size)
                declare_table(feed->table, feed->shown, (Extractions){0}, out);
        }
        check_statement(step->result, sql, arena);
        check_statement(step->matches, sql, arena);
        check_statement(step->padded, sql, arena);
        declare_table(step->table, step->schema, step->extractions, out);
    }
    connection_execute(world.db, "ROLLBACK", &error);
}

void fuzz_sql(Text input, Arena *arena, Buffer *out) {
    check(input, DIALECT_TURBO, input.size % 2, arena, out);
    check(input, DIALECT_FLINK, false, arena, out);
    check_steps(input, arena, out);
}

// Mutated text seldom gets past the parser, so this takes the input as choices in a grammar.
void fuzz_grammar(Text input, Arena *arena, Buffer *out) {
    grammar_append_query(out, input);
    fuzz_sql(arena_copy(arena, buffer_text(out)), arena, out);
}
