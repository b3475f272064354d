#include "pipeline/connector/table.h"

#include "pipeline/connector/rounding.h"

// ---- SQL

void table_append_name(Buffer *sql, const Table *table) {
    if (table->schema.size)
        table_append_pattern(sql, "#.", table->schema);
    table_append_pattern(sql, "#", table->name);
}

void table_append_pattern(Buffer *sql, const char *pattern, Text name) {
    for (const char *c = pattern; *c; c++) {
        if (*c == '#')
            buffer_append_quoted(sql, name, '"');
        else
            buffer_append_byte(sql, *c);
    }
}

static bool is_chosen(const TableColumn *column, ColumnChoice choice) {
    return choice & (column->is_key ? COLUMNS_KEY : COLUMNS_OTHER);
}

void table_append_columns(Buffer *sql, const Table *table, ColumnChoice choice, const char *pattern,
                          const char *separator) {
    const char *before = "";
    for (size_t i = 0; i < table->columns.count; i++) {
        const TableColumn *column = &table->columns.items[i];
        if (!is_chosen(column, choice))
            continue;
        buffer_append_string(sql, before);
        before = separator;
        for (const char *c = pattern; *c; c++) {
            if (*c == '@')
                buffer_format(sql, "%zu", i + 1);
            else if (*c == '^')
                buffer_append_string(sql, column->declaration);
            else
                table_append_pattern(sql, (const char[]){*c, 0}, column->name);
        }
    }
}

size_t table_count_columns(const Table *table, ColumnChoice choice) {
    size_t count = 0;
    for (size_t i = 0; i < table->columns.count; i++)
        count += is_chosen(&table->columns.items[i], choice);
    return count;
}

// ---- Fitting

static bool is_same_name(const TableCatalog *catalog, Text a, Text b) {
    return catalog->ignores_case ? text_equal_any_case(a, b) : text_equal(a, b);
}

static bool add_column(const Table *table, const TableColumn *column, const TableCatalog *catalog,
                       void *database, bool is_allowed, Error *error) {
    Buffer sql = {0};
    catalog->append_addition(&sql, table, column);
    bool ok = buffer_string(&sql) || error_set_memory(error);
    if (ok && is_allowed) {
        ok = catalog->run(database, sql.data, error);
    } else if (ok) {
        error_format(error, "it has no column '%.*s'", TEXT_ARGS(column->name));
        ok = error_hint(error, "%s", sql.data);
    }
    buffer_free(&sql);
    return ok;
}

static bool check_column(const Table *table, TableColumn *column, const TableCatalog *catalog,
                         void *database, const FoundTable *found, Error *error) {
    for (size_t i = 0; i < found->columns.count; i++)
        if (is_same_name(catalog, found->columns.items[i].name, column->name))
            return catalog->fit_column(column, &found->columns.items[i], error);
    return column->is_optional ||
           add_column(table, column, catalog, database, found->is_ours && !column->is_key, error);
}

static bool check_required(const Table *table, const TableCatalog *catalog,
                           const FoundColumn *found, Error *error) {
    bool is_met = !found->is_required || table->is_only_read;
    for (size_t i = 0; !is_met && i < table->columns.count; i++)
        is_met = is_same_name(catalog, table->columns.items[i].name, found->name);
    if (is_met)
        return true;
    error_format(error, "its column '%.*s' is NOT NULL, and the rows have no such column",
                 TEXT_ARGS(found->name));
    return error_hint(error, "select it, or give the column a default");
}

static bool check(Table *table, const TableCatalog *catalog, void *database,
                  const FoundTable *found, Error *error) {
    for (size_t i = 0; i < table->columns.count; i++)
        if (!check_column(table, &table->columns.items[i], catalog, database, found, error))
            return false;
    for (size_t i = 0; i < found->columns.count; i++)
        if (!check_required(table, catalog, &found->columns.items[i], error))
            return false;
    return table->is_only_read || table_count_columns(table, COLUMNS_KEY) == 0 ||
           catalog->check_key(database, table, error);
}

bool table_ensure(Table *table, const TableCatalog *catalog, void *database, bool *is_new,
                  Error *error) {
    Arena arena = {0};
    Buffer name = {0};
    table_append_name(&name, table);
    FoundTable found = {0};
    bool ok = catalog->describe(database, table, &arena, &found, error);
    if (ok && found.columns.count == 0)
        ok = catalog->create(database, table, error) ||
             error_prefix(error, "cannot create %.*s", TEXT_ARGS(buffer_text(&name)));
    else if (ok)
        ok = check(table, catalog, database, &found, error) ||
             error_prefix(error, "table %.*s does not fit", TEXT_ARGS(buffer_text(&name)));
    if (is_new)
        *is_new = found.columns.count == 0;
    buffer_free(&name);
    arena_free(&arena);
    return ok;
}

static bool check_key_time(Text time, int precision, Error *error) {
    size_t point = text_find(time, TEXT("."));
    for (size_t i = point + 1;
         point != TEXT_NOT_FOUND && i < time.size && ascii_is_digit(time.data[i]); i++) {
        if (i - point > (size_t)precision && time.data[i] != '0') {
            error_format(
                error, "the key %.*s is more precise than its column, so two rows could become one",
                TEXT_BRIEF(time));
            return error_hint(error, "cut the time with date_trunc, or CAST it to VARCHAR");
        }
    }
    return true;
}

bool table_column_admit(const TableColumn *column, Text digits, Error *error) {
    bool fits = true;
    if (column->rounds == ROUNDS_TO_FLOAT)
        fits = rounding_check_float(digits, column->precision, error);
    else if (column->rounds == ROUNDS_TO_SCALE)
        fits = rounding_check_scale(digits, column->precision, error);
    else if (column->rounds == ROUNDS_KEY_TIME)
        fits = check_key_time(digits, column->precision, error);
    return fits || error_prefix(error, "column '%.*s'", TEXT_BRIEF(column->name));
}
