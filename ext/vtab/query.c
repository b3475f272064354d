// turbo_query shows the result of a query in Turbo's dialect as a table:
//
//     CREATE VIRTUAL TABLE temp.big USING turbo_query('
//         SELECT id, to_u256(amount) * 2 AS twice FROM transfers');
//
// A query with the parameters $1, $2, … is read as a function of them: SELECT * FROM big(?, ?).
//
// The query is compiled when the table is connected, and each scan runs it anew on the same
// connection. Its values are shown as types/stored.h has them.
#include "ext/types/sqlite_api.h"

#include "ext/codec/hex.h"
#include "ext/rewrite/lex.h"
#include "ext/types/carrier.h"
#include "ext/types/stored.h"
#include "ext/types/value_text.h"
#include "ext/vtab/host_tables.h"
#include "ext/vtab/table.h"

#include <stdlib.h>

typedef struct {
    sqlite3_vtab base;
    Schema schema;
    size_t parameter_count;
    Executor direct; // reads the files of turbo_source tables itself
    // Takes over once one of those has been dropped or renamed, and while `direct` is in use.
    Executor by_name;
    bool is_direct_taken;
    Error failure; // if its query no longer compiles; it can then only be dropped
    bool has_failed;
    bool is_running; // inside a step of one of its cursors
    Arena arena;
} Table;

typedef struct {
    sqlite3_vtab_cursor base;
    Executor *executor;
    Cursor cursor;
    const Value *row; // NULL at the end
    int64_t rowid;
    Buffer scratch;
    Arena arena;
    Value parameters[];
} QueryCursor;

static int query_disconnect(sqlite3_vtab *vtab) {
    Table *table = (Table *)vtab;
    executor_free(&table->direct);
    executor_free(&table->by_name);
    arena_free(&table->arena);
    free(table);
    return SQLITE_OK;
}

// The argument is a string literal, as it was typed.
static bool read_argument(int argc, const char *const *argv, Arena *arena, Text *sql,
                          Error *error) {
    const Token *token = argc == 4 ? lex(text_of(argv[3]), arena, error) : NULL;
    if (arena->failed)
        return error_set_memory(error);
    if (!token || token[0].kind != TOKEN_STRING || token[1].kind != TOKEN_END) {
        error_format(error, "turbo_query takes one query, in single quotes");
        return error_hint(error, "write turbo_query('SELECT …'), and double each ' inside it");
    }
    *sql = arena_copy(arena, token->text);
    return sql->data || error_set_memory(error);
}

static bool compile(Table *table, sqlite3 *db, Text sql, Error *error) {
    Session *session = session_of(db);
    if (!session)
        return error_set_memory(error);
    table->direct = (Executor){session, &table->arena};
    table->by_name = (Executor){session, &table->arena, .leaves_all_to_sqlite = true};
    if (!host_tables_compile(&table->direct, sql, &table->parameter_count, error))
        return false;
    table->schema = table->direct.last.statement.schema;
    return host_tables_compile(&table->by_name, sql, &table->parameter_count, error);
}

static int make_table(sqlite3 *db, bool is_new, int argc, const char *const *argv,
                      sqlite3_vtab **vtab, char **message) {
    static const Field placeholder = {{"unavailable", 11}, &type_text};
    Table *table = calloc(1, sizeof *table);
    if (!table)
        return SQLITE_NOMEM;
    Text sql;
    Error error;
    bool is_compiled =
        read_argument(argc, argv, &table->arena, &sql, &error) && compile(table, db, sql, &error);
    table->has_failed = !is_compiled && !is_new && error.kind == ERROR_INVALID;
    if (table->has_failed) {
        table->failure = error;
        table->schema = (Schema){&placeholder, 1};
        table->parameter_count = 0;
    }
    if (!(is_compiled || table->has_failed) ||
        !table_declare_function(db, table->schema, table->parameter_count, &error)) {
        query_disconnect(&table->base);
        return vtab_fail(message, &error);
    }
    sqlite3_vtab_config(db, SQLITE_VTAB_DIRECTONLY);
    *vtab = &table->base;
    return SQLITE_OK;
}

static int query_connect(sqlite3 *db, void *unused, int argc, const char *const *argv,
                         sqlite3_vtab **vtab, char **message) {
    (void)unused;
    return make_table(db, false, argc, argv, vtab, message);
}

static int query_create(sqlite3 *db, void *unused, int argc, const char *const *argv,
                        sqlite3_vtab **vtab, char **message) {
    (void)unused;
    return make_table(db, true, argc, argv, vtab, message);
}

static int query_best_index(sqlite3_vtab *vtab, sqlite3_index_info *info) {
    const Table *table = (Table *)vtab;
    if (table->has_failed)
        return vtab_fail(&vtab->zErrMsg, &table->failure);
    for (size_t i = 0; i < table->parameter_count; i++) {
        int found = -1;
        for (int k = 0; k < info->nConstraint; k++)
            if (info->aConstraint[k].iColumn == (int)(table->schema.count + i) &&
                info->aConstraint[k].op == SQLITE_INDEX_CONSTRAINT_EQ &&
                (found < 0 || info->aConstraint[k].usable))
                found = k;
        if (found < 0) {
            Error error;
            error_format(&error, "this turbo_query table needs a value for $%zu", i + 1);
            error_format_hint(&error, "read it as a function: SELECT * FROM name(?, …)");
            return vtab_fail(&vtab->zErrMsg, &error);
        }
        if (!info->aConstraint[found].usable)
            return SQLITE_CONSTRAINT;
        info->aConstraintUsage[found].argvIndex = (int)i + 1;
        info->aConstraintUsage[found].omit = true;
    }
    info->estimatedRows = 1000 * 1000;
    info->estimatedCost = 1e9; // so that in a join it is the outer loop, and runs once
    return SQLITE_OK;
}

static int query_open(sqlite3_vtab *vtab, sqlite3_vtab_cursor **opened) {
    Table *table = (Table *)vtab;
    QueryCursor *cursor = calloc(1, sizeof *cursor + table->parameter_count * sizeof(Value));
    if (!cursor)
        return SQLITE_NOMEM;
    bool is_direct = !table->is_direct_taken && executor_is_current(&table->direct);
    cursor->executor = is_direct ? &table->direct : &table->by_name;
    table->is_direct_taken |= is_direct;
    *opened = &cursor->base;
    return SQLITE_OK;
}

static int query_close(sqlite3_vtab_cursor *base) {
    QueryCursor *cursor = (QueryCursor *)base;
    Table *table = (Table *)base->pVtab;
    table->is_direct_taken &= cursor->executor != &table->direct;
    executor_reset(cursor->executor, &cursor->cursor);
    cursor_free(&cursor->cursor);
    buffer_free(&cursor->scratch);
    arena_free(&cursor->arena);
    free(cursor);
    return SQLITE_OK;
}

static bool step(Table *table, QueryCursor *cursor, Error *error) {
    if (table->is_running)
        return error_set(error, "this turbo_query table reads itself");
    if (!cursor->cursor.prepared && !executor_open(cursor->executor, &cursor->cursor, error))
        return false;
    cursor->executor->parameters = table->parameter_count ? cursor->parameters : NULL;
    table->is_running = true;
    bool ok = executor_next(cursor->executor, &cursor->cursor, &cursor->row, error);
    table->is_running = false;
    cursor->rowid++;
    return ok;
}

static int query_next(sqlite3_vtab_cursor *base) {
    Error error;
    return step((Table *)base->pVtab, (QueryCursor *)base, &error)
               ? SQLITE_OK
               : vtab_fail(&base->pVtab->zErrMsg, &error);
}

// A number becomes its digits, and a BLOB its hex with 0x, as a chain's columns have it.
static bool read_parameter(sqlite3_value *carrier, Arena *arena, Value *parameter) {
    const Type *type = carrier_read_any(carrier, parameter);
    if (value_is_null(*parameter))
        return true;
    Buffer text = {0};
    if (type->kind == TYPE_BINARY) {
        buffer_append_string(&text, "0x");
        hex_append(&text, parameter->bytes);
    } else {
        value_append_text(&text, type, *parameter);
    }
    *parameter = value_bytes(buffer_move(&text, arena));
    return parameter->bytes.data;
}

static int query_filter(sqlite3_vtab_cursor *base, int plan, const char *plan_text, int argc,
                        sqlite3_value **argv) {
    (void)plan, (void)plan_text;
    QueryCursor *cursor = (QueryCursor *)base;
    executor_reset(cursor->executor, &cursor->cursor);
    arena_reset(&cursor->arena);
    for (int i = 0; i < argc; i++)
        if (!read_parameter(argv[i], &cursor->arena, &cursor->parameters[i]))
            return SQLITE_NOMEM;
    cursor->rowid = 0;
    return query_next(base);
}

static int query_eof(sqlite3_vtab_cursor *base) {
    return !((QueryCursor *)base)->row;
}

static int query_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    QueryCursor *cursor = (QueryCursor *)base;
    Schema schema = ((Table *)base->pVtab)->schema;
    if ((size_t)column >= schema.count) {
        carrier_return(context, &type_text, cursor->parameters[(size_t)column - schema.count],
                       SQLITE_TRANSIENT);
        return SQLITE_OK;
    }
    const Type *type = schema.fields[column].type;
    Value stored;
    Error error;
    if (!stored_write(type, cursor->row[column], &cursor->scratch, &stored, &error))
        return vtab_fail(&base->pVtab->zErrMsg, &error);
    carrier_return(context, stored_carrier(type), stored, SQLITE_TRANSIENT);
    return SQLITE_OK;
}

static int query_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid) {
    *rowid = ((QueryCursor *)base)->rowid;
    return SQLITE_OK;
}

int query_register(sqlite3 *db) {
    static const sqlite3_module module = {
        .xCreate = query_create,
        .xConnect = query_connect,
        .xBestIndex = query_best_index,
        .xDisconnect = query_disconnect,
        .xDestroy = query_disconnect,
        .xOpen = query_open,
        .xClose = query_close,
        .xFilter = query_filter,
        .xNext = query_next,
        .xEof = query_eof,
        .xColumn = query_column,
        .xRowid = query_rowid,
    };
    return sqlite3_create_module(db, "turbo_query", &module, NULL);
}
