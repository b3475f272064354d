#include "ext/types/sqlite_api.h"

#include "ext/types/carrier.h"
#include "ext/vtab/batch.h"
#include "ext/vtab/table.h"

#include <stdlib.h>

enum { MAX_TESTS = 16 }; // SQLite would repeat any more

typedef struct {
    sqlite3_vtab base;
    BatchTable *batch;
    const Extraction *extractions;
    size_t extraction_count;
    Extractor extractors[];
} Table;

enum { LESS = 1, EQUAL = 2, GREATER = 4 };

// `WHERE column >= literal`
typedef struct {
    size_t column;
    unsigned passing; // how the cell may compare with the literal
    Value literal;
} Test;

typedef struct {
    sqlite3_vtab_cursor base;
    Table *table;
    size_t row;
    Test tests[MAX_TESTS];
    size_t test_count;
    Arena literals;
} Cursor;

// ---- The table

static int batch_disconnect(sqlite3_vtab *vtab) {
    Table *table = (Table *)vtab;
    for (size_t i = 0; i < table->extraction_count; i++)
        extractor_close(&table->extractors[i]);
    free(table);
    return SQLITE_OK;
}

static bool set_up(sqlite3 *db, Table *table, Error *error) {
    Buffer more = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < table->extraction_count; i++) {
        buffer_append_string(&more, ", ");
        buffer_append_quoted(&more, table->extractions[i].name, '"');
        ok = extractor_open(&table->extractors[i], table->batch->session,
                            table->extractions[i].site, error);
    }
    ok = ok && buffer_check(&more, error) &&
         table_declare_numbered(db, table->batch->schema.count, buffer_text(&more), error);
    buffer_free(&more);
    return ok;
}

static int batch_connect(sqlite3 *db, void *data, int argc, const char *const *argv,
                         sqlite3_vtab **vtab, char **message) {
    (void)argc, (void)argv;
    BatchTable *batch = data;
    size_t count = batch->extractions ? batch->extractions->list.count : 0;
    Table *table = calloc(1, sizeof *table + count * sizeof(Extractor));
    if (!table)
        return SQLITE_NOMEM;
    table->batch = batch;
    table->extractions = count ? batch->extractions->list.items : NULL;
    table->extraction_count = count;
    Error error;
    if (!set_up(db, table, &error)) {
        batch_disconnect(&table->base);
        return table_fail(message, &error);
    }
    *vtab = &table->base;
    return SQLITE_OK;
}

// NULL for the rowid, and for the column that a table without any is declared with.
static inline const Type *type_of(const Table *table, size_t column) {
    Schema schema = table->batch->schema;
    return column < schema.count ? schema.fields[column].type
           : column - schema.count < table->extraction_count
               ? table->extractions[column - schema.count].type
               : NULL;
}

// Sets `*lifetime` if the value lasts only until the column is read again.
static inline bool read_cell(Table *table, size_t row, size_t column, Value *value,
                             sqlite3_destructor_type *lifetime) {
    BatchTable *batch = table->batch;
    if (column < batch->schema.count)
        return batch_table_cell(batch, row, column, value);
    column -= batch->schema.count;
    Value whole;
    if (!batch_table_cell(batch, row, table->extractions[column].column, &whole))
        return false;
    if (!extractor_run(&table->extractors[column], &whole, value, &batch->cell_error)) {
        rows_format_blame(batch->rows, row, &batch->cell_error);
        return !(batch->cell_failed = true);
    }
    if (!extractor_is_inside(value, &whole))
        *lifetime = SQLITE_TRANSIENT;
    return true;
}

// ---- Choosing the tests

// 0 if the constraint is left to SQLite. Only a literal will do: for IN, SQLite would scan once for
// each item, out of the rows' order.
static unsigned passing_of(const Table *table, sqlite3_index_info *info, int index) {
    static const unsigned char passing[] = {
        [SQLITE_INDEX_CONSTRAINT_EQ] = EQUAL,   [SQLITE_INDEX_CONSTRAINT_NE] = LESS | GREATER,
        [SQLITE_INDEX_CONSTRAINT_LT] = LESS,    [SQLITE_INDEX_CONSTRAINT_LE] = LESS | EQUAL,
        [SQLITE_INDEX_CONSTRAINT_GT] = GREATER, [SQLITE_INDEX_CONSTRAINT_GE] = GREATER | EQUAL,
        [SQLITE_INDEX_CONSTRAINT_IS] = EQUAL,
    };
    const struct sqlite3_index_constraint *constraint = &info->aConstraint[index];
    if (!constraint->usable || constraint->op >= COUNT_OF(passing) || !passing[constraint->op])
        return 0;
    const Type *type = type_of(table, (size_t)constraint->iColumn);
    sqlite3_value *literal;
    Value value;
    bool fits = type && type->kind != TYPE_DOUBLE &&
                sqlite3_stricmp(sqlite3_vtab_collation(info, index), "BINARY") == 0 &&
                sqlite3_vtab_rhs_value(info, index, &literal) == SQLITE_OK &&
                carrier_read(literal, type, &value) && !value_is_null(value);
    return fits ? passing[constraint->op] : 0;
}

// The plan has two numbers for each test: its column, and what passes. The cost is the same with or
// without tests, so that no plan is chosen for their sake.
static int batch_best_index(sqlite3_vtab *vtab, sqlite3_index_info *info) {
    sqlite3_str *plan = sqlite3_str_new(NULL);
    for (int i = 0, count = 0; i < info->nConstraint && count < MAX_TESTS; i++) {
        unsigned passing = passing_of((Table *)vtab, info, i);
        if (passing) {
            sqlite3_str_appendf(plan, "%d %u ", info->aConstraint[i].iColumn, passing);
            info->aConstraintUsage[i].argvIndex = ++count;
            info->aConstraintUsage[i].omit = true;
        }
    }
    int status = sqlite3_str_errcode(plan);
    info->idxStr = sqlite3_str_finish(plan);
    info->needToFreeIdxStr = true;
    info->estimatedRows = 1000;
    info->estimatedCost = 1000;
    return status;
}

// ---- Scanning

static int batch_open(sqlite3_vtab *vtab, sqlite3_vtab_cursor **opened) {
    Cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor)
        return SQLITE_NOMEM;
    cursor->table = (Table *)vtab;
    *opened = &cursor->base;
    return SQLITE_OK;
}

static int batch_close(sqlite3_vtab_cursor *cursor) {
    arena_free(&((Cursor *)cursor)->literals);
    free(cursor);
    return SQLITE_OK;
}

static inline bool passes(const Test *test, const Value *cell) {
    const Value *literal = &test->literal;
    if (cell->tag != literal->tag)
        return false;
    int order = cell->tag == VALUE_INTEGER
                    ? (cell->integer > literal->integer) - (cell->integer < literal->integer)
                : test->passing == EQUAL ? !text_equal(cell->bytes, literal->bytes)
                                         : text_compare(cell->bytes, literal->bytes);
    return test->passing & (order < 0 ? LESS : order ? GREATER : EQUAL);
}

// A cell that cannot be read counts only if no other test, which may be its guard, drops the row.
static inline bool is_dropped(Cursor *cursor, size_t row) {
    for (const Test *test = cursor->tests; test < cursor->tests + cursor->test_count; test++) {
        Value cell;
        sqlite3_destructor_type ignored;
        if (read_cell(cursor->table, row, test->column, &cell, &ignored) && !passes(test, &cell)) {
            cursor->table->batch->cell_failed = false;
            return true;
        }
    }
    return false;
}

static int move_to(Cursor *cursor, size_t row) {
    BatchTable *batch = cursor->table->batch;
    while (row < batch->end && is_dropped(cursor, row))
        row++;
    cursor->row = batch->current = row < batch->end ? row : BATCH_NO_ROW;
    return batch->cell_failed ? table_fail(&cursor->table->base.zErrMsg, &batch->cell_error)
                              : SQLITE_OK;
}

static int batch_filter(sqlite3_vtab_cursor *base, int number, const char *plan, int argc,
                        sqlite3_value **argv) {
    (void)number;
    Cursor *cursor = (Cursor *)base;
    arena_reset(&cursor->literals);
    cursor->test_count = (size_t)argc;
    char *rest = (char *)plan;
    for (int i = 0; i < argc; i++) {
        Test *test = &cursor->tests[i];
        test->column = strtoul(rest, &rest, 10);
        test->passing = (unsigned)strtoul(rest, &rest, 10);
        carrier_read_any(argv[i], &test->literal);
        if (!value_keep(&test->literal, &cursor->literals))
            return SQLITE_NOMEM;
    }
    cursor->table->batch->cell_failed = false;
    return move_to(cursor, cursor->table->batch->first);
}

static int batch_next(sqlite3_vtab_cursor *base) {
    Cursor *cursor = (Cursor *)base;
    return move_to(cursor, cursor->row + 1);
}

static int batch_eof(sqlite3_vtab_cursor *base) {
    return ((Cursor *)base)->row == BATCH_NO_ROW;
}

static int batch_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    Cursor *cursor = (Cursor *)base;
    const Type *type = type_of(cursor->table, (size_t)column);
    Value value;
    sqlite3_destructor_type lifetime = SQLITE_STATIC;
    if (!type)
        return SQLITE_OK;
    if (!read_cell(cursor->table, cursor->row, (size_t)column, &value, &lifetime)) {
        const Error *error = &cursor->table->batch->cell_error;
        carrier_return_error(context, error);
        return error->kind == ERROR_MEMORY ? SQLITE_NOMEM : SQLITE_ERROR;
    }
    carrier_return_at(context, type, &value, lifetime);
    return SQLITE_OK;
}

static int batch_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
    *rowid = (sqlite3_int64)((Cursor *)base)->row;
    return SQLITE_OK;
}

// Having no xCreate makes the module's name a table.
static const sqlite3_module module = {
    .xConnect = batch_connect,
    .xBestIndex = batch_best_index,
    .xDisconnect = batch_disconnect,
    .xOpen = batch_open,
    .xClose = batch_close,
    .xFilter = batch_filter,
    .xNext = batch_next,
    .xEof = batch_eof,
    .xColumn = batch_column,
    .xRowid = batch_rowid,
};

bool batch_table_create(sqlite3 *db, const char *name, BatchTable *table, Error *error) {
    batch_table_show(table, table->rows);
    return sqlite3_create_module(db, name, &module, table) == SQLITE_OK || carrier_error(db, error);
}

void batch_table_show(BatchTable *table, Rows *rows) {
    table->rows = rows;
    table->first = 0;
    table->end = rows ? rows->count : 0;
    table->current = BATCH_NO_ROW;
    table->cell_failed = false;
}

void batch_table_blame(const BatchTable *table, Error *error) {
    if (table->cell_failed)
        *error = table->cell_error;
    else if (table->current != BATCH_NO_ROW)
        rows_format_blame(table->rows, table->current, error);
}
