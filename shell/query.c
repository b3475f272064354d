#include "shell/query.h"

#include "ext/query/dataset_batches.h"
#include "ext/vtab/host_tables.h"
#include "pipeline/connector/connection.h"
#include "shell/database.h"
#include "shell/messages.h"

enum { MAX_VIEW_DEPTH = 32, MAX_VIEW_COUNT = 2000, INSTRUCTIONS_PER_CHECK = 100 * 1000 };

void statement_locate(const StatementText *text, Error *error) {
    if (error->has_offset)
        error_locate(error, text->sql, text->origin ? text->origin : "query", text->first_line, 0);
}

// ---- Binding

static bool find_table(void *context, const TableName *name, Relation *relation, Error *error);

// A view's warnings were given when it was made.
static void warn(void *context, Error *warning) {
    const ShellQuery *query = context;
    if (query->view_depth)
        return;
    warning->offset += query->offset;
    statement_locate(&query->text, warning);
    message_report(true, error_text(warning).string);
}

static Query *bind(ShellQuery *query, Text sql, Error *error) {
    BindOptions options = {query, find_table, .warn = warn, .host = &query->executor.session->host};
    Text outer = query->binding;
    query->binding = sql;
    const Syntax *syntax = rewrite_parse(sql, DIALECT_TURBO, &query->arena, error);
    Query *bound = syntax ? rewrite_bind(syntax, &options, &query->arena, error) : NULL;
    query->binding = outer;
    return bound;
}

// Each mention is bound apart, so that each gets its own filters.
static bool add_view(ShellQuery *query, const DatabaseEntry *view, Relation *relation,
                     Error *error) {
    if (query->view_depth == MAX_VIEW_DEPTH || ++query->view_count > MAX_VIEW_COUNT)
        return error_set(error, "a query may read at most %d views, nested at most %d deep",
                         MAX_VIEW_COUNT, MAX_VIEW_DEPTH);
    query->view_depth++;
    relation->view = bind(query, view->query, error);
    query->view_depth--;
    if (relation->view)
        relation->schema = rewrite_schema(relation->view);
    return relation->view || (!query->view_depth && error_prefix(error, "view %s", view->name));
}

// All that --rpc gives for a chain, with spaces between them, or NULL if it gives none.
static const char *join_urls(const Bindings *rpcs, Text chain, Arena *arena) {
    Buffer urls = {0};
    for (size_t i = 0; i < rpcs->count; i++)
        if (text_equal(rpcs->items[i].name, chain))
            buffer_format(&urls, "%s ", rpcs->items[i].value);
    return urls.size || urls.failed ? buffer_move(&urls, arena).data : NULL;
}

static bool add_dataset(ShellQuery *query, const TableName *name, Relation *relation,
                        Error *error) {
    const Catalog *catalog = query->catalog;
    const Settings *settings = &catalog->options->settings;
    DatasetBatches *batches = dataset_batches_new();
    if (!batches)
        return error_set_memory(error);
    Text chain = text_take(name->name, text_find(name->name, TEXT(".")));
    batches->options = (DatasetOptions){arena_copy(&batches->arena, name->name).data,
                                        bindings_find(&settings->datasets, name->name),
                                        join_urls(&settings->rpcs, chain, &batches->arena),
                                        catalog->reading.encoding,
                                        catalog->reading.escape,
                                        catalog->reading.schema,
                                        query->binding,
                                        message_report,
                                        settings->cache,
                                        (int64_t)settings->cache_size};
    bool is_found = batches->arena.failed ? error_set_memory(error)
                                          : dataset_batches_find_columns(batches, error);
    bool is_unbound = batches->dataset && !batches->options.path && !batches->urls.url_count;
    if (is_unbound && !batches->arena.failed) {
        is_found = query->needs_no_rows;
        error_format_hint(error, "add --rpc %.*s=URL, or --dataset %s=PATH", TEXT_ARGS(chain),
                          batches->options.name);
    }
    query->bar.logs |= !batches->options.path;
    bool ok = is_found && executor_add_source(&query->executor, &batches->source,
                                              batches->source.schema, relation, error);
    batch_source_release(&batches->source);
    return ok;
}

static bool add_kept(ShellQuery *query, const DatabaseEntry *entry, Relation *relation,
                     Error *error) {
    if (query->defined_view && text_is_any_case(text_of(entry->name), query->defined_view))
        return error_set(error, "the view %s would read itself", query->defined_view);
    if (entry->query.size)
        return add_view(query, entry, relation, error);
    return host_tables_find(&query->executor, &(TableName){text_of(entry->name), .is_exact = true},
                            relation, error);
}

// `FROM logs.csv` has only lost its quotes.
static bool looks_like_path(Text name, Arena *arena) {
    const char *path = arena_copy(arena, name).data;
    return path && file_format_of(path) != FILE_FORMAT_UNKNOWN;
}

static bool find_table(void *context, const TableName *name, Relation *relation, Error *error) {
    ShellQuery *query = context;
    Catalog *catalog = query->catalog;
    if (!name->is_string && !catalog_has_name(catalog, name->name)) {
        DatabaseEntries kept;
        if (!catalog_list_kept(catalog, name->name, &kept, &query->arena, error))
            return false;
        if (kept.count)
            return add_kept(query, kept.items, relation, error);
        if (text_find(name->name, TEXT(".")) != TEXT_NOT_FOUND &&
            !looks_like_path(name->name, &query->arena))
            return add_dataset(query, name, relation, error);
    }
    const CatalogTable *table = catalog_look_up(catalog, name, error);
    return table && executor_add_source(&query->executor, table->source, table->source->schema,
                                        relation, error);
}

// ---- Running

static bool is_cancelled(void *context) {
    ShellQuery *query = context;
    if (progress_bar_is_due(&query->bar))
        progress_bar_draw(&query->bar, executor_progress(&query->executor));
    return query->catalog->is_interrupted;
}

static int should_stop(void *query) {
    return is_cancelled(query);
}

bool query_compile(ShellQuery *query, Text sql, size_t offset, Error *error) {
    Catalog *catalog = query->catalog;
    const Options *options = catalog->options;
    query->offset = offset;
    query->bar = progress_bar_start();
    query->executor = (Executor){session_of(catalog->db),   &query->arena,   options->no_pushdown,
                                 options->settings.threads, connection_open, {options->memory},
                                 {is_cancelled, query}};
    if (!query->executor.session)
        return connection_error(catalog->db, error);
    query->executor.session->now = session_clock();
    Query *bound = bind(query, sql, error);
    if (!bound || !executor_compile(&query->executor, bound, error)) {
        error->offset += offset;
        return false;
    }
    sqlite3_progress_handler(catalog->db, INSTRUCTIONS_PER_CHECK, should_stop, query);
    return executor_open(&query->executor, &query->cursor, error);
}

Schema query_schema(const ShellQuery *query) {
    return query->executor.last.statement.schema;
}

bool query_next(ShellQuery *query, const Value **row, Error *error) {
    return executor_next(&query->executor, &query->cursor, row, error);
}

void query_stop(ShellQuery *query) {
    sqlite3_progress_handler(query->catalog->db, 0, NULL, NULL);
    executor_reset(&query->executor, &query->cursor);
}

void query_free(ShellQuery *query) {
    query_stop(query);
    cursor_free(&query->cursor);
    executor_free(&query->executor);
    arena_free(&query->arena);
    progress_bar_erase();
}
