#include "pipeline/clients/postgres/table.h"

#include "ext/codec/number.h"
#include "ext/types/type_name.h"
#include "pipeline/connector/rounding.h"

const char *postgres_type(const Type *type, Arena *arena) {
    static const char *const names[] = {
        [TYPE_NULL] = "TEXT",
        [TYPE_BOOLEAN] = "BOOLEAN",
        [TYPE_UINT64] = "NUMERIC(20,0)",
        [TYPE_U256] = "NUMERIC(78,0)",
        [TYPE_I256] = "NUMERIC(78,0)",
        [TYPE_TEXT] = "TEXT",
        [TYPE_BINARY] = "BYTEA",
        [TYPE_DATE] = "DATE",
        [TYPE_TIME] = "TIME",
        [TYPE_TIMESTAMP] = "TIMESTAMP",
        [TYPE_INTERVAL] = "INTERVAL",
    };
    int bits = type->bits + type->is_unsigned;
    if (type->kind == TYPE_INTEGER)
        return bits <= 16 && !type->is_unsigned ? "SMALLINT" : bits <= 32 ? "INTEGER" : "BIGINT";
    if (type->kind == TYPE_DOUBLE)
        return bits == 32 ? "REAL" : "DOUBLE PRECISION";
    if (type->kind == TYPE_DECIMAL)
        return arena_format(arena, "NUMERIC(%d,%d)", type->precision, type->scale).data;
    return type_is_json(type) ? "JSONB" : names[type->kind];
}

static bool check_name(Text name, Error *error) {
    return (name.size && name.size <= POSTGRES_MAX_NAME_SIZE && !memchr(name.data, 0, name.size)) ||
           error_set(error, "'%.*s' cannot be a name in Postgres, which takes 1 to %d bytes",
                     TEXT_BRIEF(name), POSTGRES_MAX_NAME_SIZE);
}

bool postgres_table_check_names(const Table *table, Error *error) {
    for (size_t i = 0; i < table->columns.count; i++)
        if (!check_name(table->columns.items[i].name, error))
            return error_hint(error, "rename the column with AS");
    return check_name(table->schema, error) && check_name(table->name, error);
}

// ---- A new table

bool postgres_key_takes_null(const Postgres *postgres, const Table *table) {
    return table->key_may_be_null && PQserverVersion(postgres->handle) >= 150000;
}

static void append_creation(Buffer *sql, const Postgres *postgres, const Table *table) {
    buffer_append_string(sql, "CREATE TABLE ");
    table_append_name(sql, table);
    buffer_append_string(sql, " (");
    table_append_columns(sql, table, COLUMNS_ALL, "# ^", ", ");
    bool takes_null = postgres_key_takes_null(postgres, table);
    if (table_count_columns(table, COLUMNS_KEY) > 0) {
        buffer_append_string(sql, takes_null ? ", UNIQUE NULLS NOT DISTINCT (" : ", PRIMARY KEY (");
        table_append_columns(sql, table, COLUMNS_KEY, "#", ", ");
        buffer_append_byte(sql, ')');
    }
    buffer_append_byte(sql, ')');
    // Without a primary key, a table in a publication could not be updated.
    if (takes_null) {
        buffer_append_string(sql, "; ALTER TABLE ");
        table_append_name(sql, table);
        buffer_append_string(sql, " REPLICA IDENTITY FULL");
    }
    if (table->indexed.size) {
        buffer_append_string(sql, "; CREATE INDEX ON ");
        table_append_name(sql, table);
        table_append_pattern(sql, " (#)", table->indexed);
    }
}

// Where comments are forbidden, the table does without, and is then never altered.
static bool mark(Postgres *postgres, const Table *table, Error *error) {
    Buffer sql = {0};
    buffer_append_string(&sql, "COMMENT ON TABLE ");
    table_append_name(&sql, table);
    buffer_append_string(&sql, " IS '" TABLE_MARK "'");
    bool is_marked;
    bool ok =
        postgres_attempt(postgres, buffer_string(&sql), SQLSTATE_NOT_PERMITTED, &is_marked, error);
    buffer_free(&sql);
    return ok;
}

// Even CREATE SCHEMA IF NOT EXISTS needs a privilege that a writer often lacks, so ask first.
static bool create(void *database, const Table *table, Error *error) {
    Postgres *postgres = database;
    Buffer sql = {0};
    buffer_append(&sql, table->schema);
    bool has_schema;
    bool ok = (buffer_string(&sql) || error_set_memory(error)) &&
              postgres_ask(postgres, "SELECT FROM pg_namespace WHERE nspname = $1",
                           PARAMETERS(sql.data), &has_schema, error);
    buffer_clear(&sql);
    if (ok && !has_schema)
        table_append_pattern(&sql, "CREATE SCHEMA #;", table->schema);
    append_creation(&sql, postgres, table);
    ok = ok && postgres_run(postgres, buffer_string(&sql), error) && mark(postgres, table, error);
    buffer_free(&sql);
    return ok;
}

// ---- An existing table

static void append_addition(Buffer *sql, const Table *table, const TableColumn *column) {
    buffer_append_string(sql, "ALTER TABLE ");
    table_append_name(sql, table);
    table_append_pattern(sql, " ADD COLUMN # ", column->name);
    buffer_append_string(sql, column->declaration);
}

static bool run(void *postgres, const char *sql, Error *error) {
    if (postgres_run(postgres, sql, error))
        return true;
    return postgres_failed_with(postgres, SQLSTATE_NOT_PERMITTED) &&
           error_hint(error, "have its owner run %s", sql);
}

enum { FOUND_NAME, FOUND_TYPE, FOUND_CATEGORY, FOUND_SCALE, FOUND_IS_REQUIRED, FOUND_IS_OURS };

#define NO_SCALE INT64_MIN

// A domain counts as the type that it stands on.
static const char columns_query[] =
    "SELECT attname, format_type(base, modifier), typcategory,"
    "  information_schema._pg_numeric_scale(base, modifier),"
    "  attnotnull AND NOT atthasdef AND attidentity = '',"
    "  obj_description(attrelid, 'pg_class') LIKE '" TABLE_MARK "%'"
    " FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid,"
    "  information_schema._pg_truetypid(pg_attribute, pg_type) base,"
    "  information_schema._pg_truetypmod(pg_attribute, pg_type) modifier"
    " WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped";

static bool describe(void *postgres, const Table *table, Arena *arena, FoundTable *found,
                     Error *error) {
    Buffer spelt = {0};
    table_append_name(&spelt, table);
    const char *name = buffer_move(&spelt, arena).data;
    if (!name)
        return error_set_memory(error);
    PGresult *result = postgres_query(postgres, columns_query, PARAMETERS(name), error);
    if (!result)
        return false;
    for (int row = 0; row < PQntuples(result); row++) {
        FoundColumn column = {arena_copy(arena, postgres_cell(result, row, FOUND_NAME)),
                              arena_copy(arena, postgres_cell(result, row, FOUND_TYPE)),
                              *PQgetvalue(result, row, FOUND_IS_REQUIRED) == 't',
                              *PQgetvalue(result, row, FOUND_CATEGORY)};
        if (!number_parse_integer(postgres_cell(result, row, FOUND_SCALE), &column.scale))
            column.scale = NO_SCALE;
        found->is_ours = *PQgetvalue(result, row, FOUND_IS_OURS) == 't';
        if (!vector_push(arena, &found->columns, column))
            break;
    }
    PQclear(result);
    return !arena->failed || error_set_memory(error);
}

// 0 if the column holds no floats.
static int float_bits(const FoundColumn *found) {
    return text_is(found->type, "real") ? 32 : text_is(found->type, "double precision") ? 64 : 0;
}

// Whether a column takes values of `type` as they are. Text is left for Postgres to read.
static bool fits(const Type *type, const FoundColumn *found) {
    Text name = found->type;
    if (!type || type->kind == TYPE_TEXT || type->kind == TYPE_NULL || found->category == 'S')
        return true;
    if (type_is_json(type) || text_starts_with(name, TEXT("json")))
        return text_starts_with(name, TEXT("json")) || type->kind == TYPE_VARIANT;
    if (type->kind == TYPE_TIMESTAMP)
        return text_starts_with(name, TEXT("timestamp")); // a date or a time would keep only half
    if (type_is_temporal(type))
        return found->category == (type->kind == TYPE_INTERVAL ? 'T' : 'D');
    if (!type_is_numeric(type))
        return type->kind == TYPE_BOOLEAN ? found->category == 'B' : text_is(name, "bytea");
    if (float_bits(found))
        return type->kind == TYPE_INTEGER || type->kind == TYPE_DOUBLE ||
               (type->kind == TYPE_DECIMAL && type->scale > 0);
    bool cuts =
        type->kind == TYPE_DECIMAL && found->scale != NO_SCALE && found->scale < type->scale;
    return found->category == 'N' && !cuts;
}

// Where the type does not settle whether a value fits, each one is checked.
static void note_rounding(TableColumn *column, const FoundColumn *found) {
    Text name = found->type;
    bool is_timestamp = text_starts_with(name, TEXT("timestamp"));
    if (column->type && column->type->kind == TYPE_TEXT && text_is(name, "date"))
        column->rounds = ROUNDS_OFF_TIME;
    if (column->type && column->type->kind == TYPE_TEXT && is_timestamp &&
        text_ends_with(name, TEXT("without time zone")))
        column->rounds = ROUNDS_OFF_ZONE;
    if (column->rounds == ROUNDS_KEY_TIME && found->category == 'S')
        column->rounds = ROUNDS_NEVER;
    if (column->rounds == ROUNDS_KEY_TIME && text_consume(&name, TEXT("timestamp(")))
        column->precision = name.data[0] - '0';
    if (!column->type || !rounding_matters(column->type))
        return;
    if (float_bits(found)) {
        column->rounds = ROUNDS_TO_FLOAT;
        column->precision = float_bits(found);
    } else if (!type_is_numeric(column->type) && found->scale != NO_SCALE) {
        column->rounds = ROUNDS_TO_SCALE;
        column->precision = (int)found->scale;
    }
}

static bool fit_column(TableColumn *column, const FoundColumn *found, Error *error) {
    if (column->is_exact && float_bits(found)) {
        error_format(error, "its column '%s' holds floats, which would round the values",
                     found->name.data);
        return error_hint(error, "make the column %s, or accept that with `type: %s`",
                          column->declaration, found->type.data);
    }
    note_rounding(column, found);
    if (fits(column->type, found))
        return true;
    error_format(error, "its column '%s' is %s, which cannot hold every %s", found->name.data,
                 found->type.data, type_name(column->type).string);
    return error_hint(error, "make the column %s, or CAST the value", column->declaration);
}

// The planner knows best which indexes an upsert can use, and whether we may write at all.
static bool check_key(void *postgres, const Table *table, Error *error) {
    Buffer name = {0}, key = {0}, sql = {0};
    table_append_name(&name, table);
    table_append_columns(&key, table, COLUMNS_KEY, "#", ", ");
    buffer_format(&sql, "EXPLAIN INSERT INTO %.*s DEFAULT VALUES ON CONFLICT (%.*s) DO NOTHING",
                  TEXT_ARGS(buffer_text(&name)), TEXT_ARGS(buffer_text(&key)));
    bool has_index = postgres_run(postgres, buffer_string(&sql), error);
    if (!has_index && strstr(error->message, "ON CONFLICT")) {
        error_format(error, "it has no primary key or unique index on (%.*s)",
                     TEXT_ARGS(buffer_text(&key)));
        error_format_hint(error, "ALTER TABLE %.*s ADD UNIQUE (%.*s)",
                          TEXT_ARGS(buffer_text(&name)), TEXT_ARGS(buffer_text(&key)));
    }
    buffer_free(&name);
    buffer_free(&key);
    buffer_free(&sql);
    return has_index;
}

// Runners that start together would collide in the catalog, but for the lock.
bool postgres_table_ensure(Postgres *postgres, Table *table, bool *is_new, Error *error) {
    static const TableCatalog catalog = {false, describe,   create,   append_addition,
                                         run,   fit_column, check_key};
    return postgres_lock(postgres, "turbo: create tables", error) &&
           table_ensure(table, &catalog, postgres, is_new, error);
}
