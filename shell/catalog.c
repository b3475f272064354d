#include "shell/catalog.h"

#include "ext/functions/session.h"
#include "ext/vtab/table.h"
#include "shell/messages.h"

#include <sys/stat.h>

static const char *abi_path(void *context, Text url) {
    const Catalog *catalog = context;
    return bindings_find(&catalog->options->settings.abis, url);
}

static void warn(void *context, const char *message) {
    (void)context;
    message_report(true, message);
}

static bool set_up_reading(Catalog *catalog, const Options *options, Error *error) {
    ReaderOptions *reading = &catalog->reading;
    *reading = (ReaderOptions){.encoding = options->encoding,
                               .escape = options->escape,
                               .shares_schema = true,
                               .user = READER_FOR_COMMAND,
                               .warn = warn};
    return !options->schema ||
           table_read_columns(text_of(options->schema), NULL, &catalog->arena, &reading->schema,
                              error) ||
           error_prefix(error, "--schema");
}

bool catalog_open(Catalog *catalog, const Options *options, Error *error) {
    const Bindings *tables = &options->tables;
    *catalog = (Catalog){.options = options};
    if (!database_open(options->database, !options->settings.is_offline, &catalog->db, error) ||
        !set_up_reading(catalog, options, error))
        return false;
    session_of(catalog->db)->host = (Host){.context = catalog, .abi_path = abi_path};
    for (size_t i = 0; i < tables->count; i++) {
        CatalogTable table = {tables->items[i].name, tables->items[i].value};
        if (bindings_find(tables, table.name) != table.path)
            return error_set(error, "--table names '%.*s' twice", TEXT_BRIEF(table.name));
        DatabaseEntries kept;
        if (!catalog_list_kept(catalog, table.name, &kept, &catalog->arena, error))
            return false;
        if (kept.count) // a stored view would read the file in its place
            return error_set(error, "--table: the database has a '%s' already", kept.items->name);
        if (!vector_push(&catalog->arena, &catalog->tables, table))
            return error_set_memory(error);
    }
    return true;
}

void catalog_close(Catalog *catalog) {
    sqlite3_close(catalog->db);
    for (size_t i = 0; i < catalog->tables.count; i++)
        batch_source_release(catalog->tables.items[i].source);
    arena_free(&catalog->arena);
}

bool catalog_has_name(const Catalog *catalog, Text name) {
    for (size_t i = 0; i < catalog->tables.count; i++)
        if (name.size && text_equal_any_case(catalog->tables.items[i].name, name))
            return true;
    return false;
}

bool catalog_list_kept(const Catalog *catalog, Text name, DatabaseEntries *entries, Arena *arena,
                       Error *error) {
    if (!database_list(catalog->db, name, entries, arena, error))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < entries->count; i++) {
        bool is_dropped = false;
        for (size_t k = 0; !entries->items[i].is_temporary && k < catalog->dropped.count; k++)
            is_dropped |= text_is(catalog->dropped.items[k], entries->items[i].name);
        if (!is_dropped)
            entries->items[count++] = entries->items[i];
    }
    entries->count = count;
    return true;
}

static void suggest_kept(const Catalog *catalog, Suggestion *suggestion, Arena *arena) {
    DatabaseEntries kept;
    if (catalog_list_kept(catalog, (Text){0}, &kept, arena, &(Error){0}))
        for (size_t i = 0; i < kept.count; i++)
            suggestion_consider(suggestion, text_of(kept.items[i].name));
}

static CatalogTable *find_by_name(Catalog *catalog, const TableName *name, Error *error) {
    Suggestion suggestion = {.typed = name->name};
    CatalogTable *similar = NULL;
    size_t similar_count = 0;
    for (size_t i = 0; i < catalog->tables.count; i++) {
        CatalogTable *table = &catalog->tables.items[i];
        if (text_equal(table->name, name->name))
            return table;
        if (text_equal_any_case(table->name, name->name)) {
            similar = table;
            similar_count++;
        }
        suggestion_consider(&suggestion, table->name);
    }
    if (similar_count == 1 && !name->is_exact)
        return similar;
    error_format_at(error, name->offset, "there is no table called '%.*s'", TEXT_BRIEF(name->name));
    error_format_hint(error, "add --table NAME=PATH, or quote a file's path: FROM 'logs.csv'");
    Arena arena = {0};
    suggest_kept(catalog, &suggestion, &arena);
    suggestion_format_hint(&suggestion, error);
    arena_free(&arena);
    return NULL;
}

bool catalog_open_table(Catalog *catalog, CatalogTable *table, Error *error) {
    struct stat status;
    bool exists = stat(table->path, &status) == 0, is_file = exists && S_ISREG(status.st_mode);
    bool is_pipe =
        strcmp(table->path, "-") == 0 || (exists && !is_file && !S_ISDIR(status.st_mode));
    struct timespec changed = is_file ? status.st_ctim : (struct timespec){0};
    bool is_current = is_file ? changed.tv_sec == table->changed.tv_sec &&
                                    changed.tv_nsec == table->changed.tv_nsec
                              : is_pipe || table->statement == catalog->statement;
    if (table->source && is_current)
        return true;
    table->statement = catalog->statement;
    FileBatches *files = file_batches_new();
    if (!files)
        return error_set_memory(error);
    files->options = catalog->reading;
    files->options.path = table->path;
    if (!file_batches_infer_columns(files, error)) {
        batch_source_release(&files->source);
        return false;
    }
    batch_source_release(table->source);
    table->source = &files->source;
    table->relation.schema = files->source.schema;
    table->changed = changed;
    return true;
}

// A path becomes one of the tables only if it can be read.
static CatalogTable *find_by_path(Catalog *catalog, Text path, Error *error) {
    for (size_t i = 0; i < catalog->tables.count; i++)
        if (text_is(path, catalog->tables.items[i].path))
            return &catalog->tables.items[i];
    CatalogTable table = {.path = arena_copy(&catalog->arena, path).data};
    if (table.path && !catalog_open_table(catalog, &table, error))
        return NULL;
    if (table.path && vector_push(&catalog->arena, &catalog->tables, table))
        return &catalog->tables.items[catalog->tables.count - 1];
    batch_source_release(table.source);
    error_format_memory(error);
    return NULL;
}

CatalogTable *catalog_look_up(Catalog *catalog, const TableName *name, Error *error) {
    CatalogTable *table = name->is_string ? find_by_path(catalog, name->name, error)
                                          : find_by_name(catalog, name, error);
    return table && catalog_open_table(catalog, table, error) ? table : NULL;
}

bool catalog_find(Catalog *catalog, const TableName *name, Relation *relation, Error *error) {
    const CatalogTable *table = catalog_look_up(catalog, name, error);
    if (table)
        *relation = table->relation;
    return table;
}
