// A dynamic table in a SQLite file, whose `data_version` tells when someone else has written to it.
#include "pipeline/connector/connection.h"
#include "pipeline/transforms/dynamic_table/store.h"

#include <sqlite3.h>
#include <unistd.h>

// In the statements on claims, ?1 is the table's name, ?2 the claimant and ?3 a key.
#define CLAIMS_ON_TABLE CLAIMS " WHERE table_name = ?1"
#define CREATE_CLAIMS                                                                              \
    "CREATE TABLE IF NOT EXISTS " CLAIMS " (table_name TEXT COLLATE NOCASE, key TEXT,"             \
    " claimant TEXT, PRIMARY KEY (table_name, key, claimant)) WITHOUT ROWID"

// has_claims goes by the schema as the connection last read it.
#define READ_SCHEMA "SELECT 1 FROM sqlite_schema LIMIT 1"

typedef struct {
    const StoreOptions *options;
    sqlite3 *db;
    sqlite3_stmt *version, *select, *insert; // NULL if the table is missing
    bool is_loaded;
    int64_t known_version;
} SqliteStore;

// ---- Opening

static bool blame(const SqliteStore *store, Error *error) {
    return error_prefix(error, "%s", store->options->path);
}

// Frees `sql`, which is NULL if memory has run out.
static bool prepare(const SqliteStore *store, char *sql, sqlite3_stmt **statement, Error *error) {
    bool ok = sql ? connection_prepare(store->db, text_of(sql), statement, error)
                  : error_set_memory(error);
    sqlite3_free(sql);
    return ok;
}

static bool create(const SqliteStore *store, Error *error) {
    const StoreOptions *options = store->options;
    char *sql = sqlite3_mprintf("CREATE TABLE IF NOT EXISTS \"%w\" (\"%w\" TEXT PRIMARY KEY,"
                                " \"%w\" TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP)",
                                options->table, options->column, options->time_column);
    bool ok = sql ? connection_execute(store->db, sql, error) : error_set_memory(error);
    sqlite3_free(sql);
    return ok;
}

static void store_close(void *self) {
    SqliteStore *store = self;
    sqlite3_finalize(store->version);
    sqlite3_finalize(store->select);
    sqlite3_finalize(store->insert);
    sqlite3_close(store->db);
    *store = (SqliteStore){0};
}

static bool open_table(SqliteStore *store, Error *error) {
    const StoreOptions *options = store->options;
    // Never read-only: even a reader must be able to roll back what a killed writer has left.
    if (!connection_open_file(options->path, &store->db, error))
        return false;
    sqlite3_busy_timeout(store->db, CONNECTION_BUSY_TIMEOUT_MS);
    if (!options->is_untouchable && !create(store, error))
        return false;
    // Unqualified, a column that does not exist would be read as a string.
    const char *table = options->table, *column = options->column;
    if (!prepare(store, sqlite3_mprintf("SELECT keys.\"%w\" FROM \"%w\" AS keys", column, table),
                 &store->select, error))
        return options->is_untouchable && strstr(sqlite3_errmsg(store->db), "no such table");
    return prepare(store, sqlite3_mprintf("PRAGMA data_version"), &store->version, error) &&
           (!options->is_filled ||
            prepare(store,
                    sqlite3_mprintf("INSERT INTO \"%w\" (\"%w\") VALUES (?) ON CONFLICT DO NOTHING",
                                    table, column),
                    &store->insert, error));
}

static bool store_open(void *self, const Node *node, const StoreOptions *options, Error *error) {
    (void)node;
    SqliteStore *store = self;
    store_close(store);
    store->options = options;
    return (options->is_untouchable && access(options->path, F_OK) != 0) ||
           open_table(store, error) || blame(store, error);
}

// ---- Claims

// Frees `sql`, as `prepare` does.
static bool prepare_on_claims(const SqliteStore *store, char *sql, const char *claimant,
                              sqlite3_stmt **statement, Error *error) {
    if (!prepare(store, sql, statement, error))
        return false;
    sqlite3_bind_text(*statement, 1, store->options->table, -1, SQLITE_STATIC);
    sqlite3_bind_text(*statement, 2, claimant, -1, SQLITE_STATIC);
    return true;
}

// Runs a statement for each key of a list, and frees `sql`.
static bool run_for_each(const SqliteStore *store, char *sql, Text list, Error *error) {
    sqlite3_stmt *statement = NULL;
    bool ok = prepare_on_claims(store, sql, store->options->claimant, &statement, error);
    for (Text key; ok && key_list_next(&list, &key);) {
        sqlite3_bind_text(statement, 3, key.data, (int)key.size, SQLITE_STATIC);
        ok = connection_step(statement, error);
    }
    sqlite3_finalize(statement);
    return ok;
}

// The table is made when it is first needed, perhaps by another run.
static bool has_claims(const SqliteStore *store) {
    return store->options->claimant &&
           sqlite3_table_column_metadata(store->db, "main", CLAIMS, NULL, NULL, NULL, NULL, NULL,
                                         NULL) == SQLITE_OK;
}

// Whether or not their keys are still in the table.
static bool read_claims(const SqliteStore *store, StoreCopy *claims, Error *error) {
    sqlite3_stmt *select = NULL;
    bool ok =
        prepare_on_claims(store, sqlite3_mprintf("SELECT key, claimant = ?2 FROM " CLAIMS_ON_TABLE),
                          store->options->claimant, &select, error);
    while (ok && sqlite3_step(select) == SQLITE_ROW)
        ok = key_set_add(sqlite3_column_int(select, 1) ? &claims->own : &claims->foreign,
                         connection_column(select, 0), 0, error);
    return (sqlite3_finalize(select) == SQLITE_OK || connection_error(store->db, error)) && ok;
}

// ---- Reading

static bool file_key(const StoreCopy *claims, Text key, StoreCopy *copy, Error *error) {
    bool is_own = key_set_has(&claims->own, key, 0);
    bool is_foreign = key_set_has(&claims->foreign, key, 0);
    return (!is_own || key_set_add(&copy->own, key, 0, error)) &&
           (!is_foreign || key_set_add(&copy->foreign, key, 0, error)) &&
           (is_own || is_foreign || key_set_add(&copy->firm, key, 0, error));
}

static bool read_keys(SqliteStore *store, StoreCopy *copy, Error *error) {
    StoreCopy claims = {0};
    bool ok = !has_claims(store) || read_claims(store, &claims, error);
    while (ok && sqlite3_step(store->select) == SQLITE_ROW)
        ok = sqlite3_column_type(store->select, 0) == SQLITE_NULL ||
             file_key(&claims, connection_column(store->select, 0), copy, error);
    store_copy_free(&claims);
    return (sqlite3_reset(store->select) == SQLITE_OK || connection_error(store->db, error)) && ok;
}

static bool read_version(SqliteStore *store, int64_t *version, Error *error) {
    sqlite3_step(store->version);
    *version = sqlite3_column_int64(store->version, 0);
    return sqlite3_reset(store->version) == SQLITE_OK || connection_error(store->db, error);
}

static bool store_load(void *self, StoreCopy *copy, StoreNews *news, Error *error) {
    SqliteStore *store = self;
    *news = STORE_UNCHANGED;
    if (!store->select)
        return true;
    int64_t version = 0;
    bool ok = connection_execute(store->db, "BEGIN; " READ_SCHEMA, error) &&
              read_version(store, &version, error);
    if (ok && (!store->is_loaded || version != store->known_version)) {
        *news = STORE_READ_ALL;
        ok = read_keys(store, copy, error);
    }
    if (!connection_conclude(store->db, ok, error))
        return blame(store, error);
    store->is_loaded = true;
    store->known_version = version;
    return true;
}

// ---- Writing

static bool insert_key(SqliteStore *store, Text key, Error *error) {
    sqlite3_bind_text(store->insert, 1, key.data, (int)key.size, SQLITE_STATIC);
    return connection_step(store->insert, error);
}

static bool insert_keys(SqliteStore *store, Text list, Error *error) {
    for (Text key; key_list_next(&list, &key);)
        if (!insert_key(store, key, error))
            return false;
    return true;
}

static bool claim_keys(SqliteStore *store, Text list, Error *error) {
    const StoreOptions *options = store->options;
    char *claim =
        sqlite3_mprintf("INSERT OR IGNORE INTO " CLAIMS " SELECT ?1, ?3, ?2"
                        " WHERE NOT EXISTS (SELECT 1 FROM \"%w\" AS keys WHERE keys.\"%w\" = ?3)"
                        " OR EXISTS (SELECT 1 FROM " CLAIMS_ON_TABLE " AND key = ?3)",
                        options->table, options->column);
    return run_for_each(store, claim, list, error) && insert_keys(store, list, error);
}

static bool make_firm(const SqliteStore *store, Text list, Error *error) {
    return run_for_each(store, sqlite3_mprintf("DELETE FROM " CLAIMS_ON_TABLE " AND key = ?3"),
                        list, error);
}

static bool list_withdrawn(const SqliteStore *store, Text open, Buffer *list, Error *error) {
    StoreCopy claims = {0};
    KeySet kept = {0};
    bool ok = read_claims(store, &claims, error) && key_set_add_list(&kept, open, 0, error);
    for (HashEntry *entry = NULL; ok && (entry = hash_table_next(&claims.own.table, entry));)
        if (!key_set_has(&kept, entry->key, 0))
            key_list_append(list, entry->key);
    store_copy_free(&claims);
    key_set_free(&kept);
    return ok && buffer_check(list, error);
}

static bool withdraw(const SqliteStore *store, Text open, Error *error) {
    const StoreOptions *options = store->options;
    Buffer list = {0};
    bool ok = list_withdrawn(store, open, &list, error) &&
              run_for_each(
                  store,
                  sqlite3_mprintf("DELETE FROM " CLAIMS_ON_TABLE " AND claimant = ?2 AND key = ?3"),
                  buffer_text(&list), error) &&
              run_for_each(store,
                           sqlite3_mprintf("DELETE FROM \"%w\" WHERE \"%w\" = ?3 AND NOT EXISTS"
                                           " (SELECT 1 FROM " CLAIMS_ON_TABLE " AND key = ?3)",
                                           options->table, options->column),
                           buffer_text(&list), error);
    buffer_free(&list);
    return ok;
}

static bool give_up(SqliteStore *store, const char *claimant, Error *error) {
    sqlite3_stmt *statement = NULL;
    bool ok = prepare_on_claims(
                  store, sqlite3_mprintf("DELETE FROM " CLAIMS_ON_TABLE " AND claimant = ?2"),
                  claimant, &statement, error) &&
              connection_step(statement, error);
    sqlite3_finalize(statement);
    return ok;
}

static bool write_change(SqliteStore *store, const StoreChange *change, Error *error) {
    if (!insert_keys(store, change->final, error) ||
        (change->tentative.size && !connection_execute(store->db, CREATE_CLAIMS, error)))
        return false;
    return !has_claims(store) ||
           ((!change->given_up || give_up(store, change->given_up, error)) &&
            make_firm(store, change->final, error) && make_firm(store, change->settled, error) &&
            claim_keys(store, change->tentative, error) && withdraw(store, change->open, error));
}

static bool store_write(void *self, const StoreChange *change, Error *error) {
    SqliteStore *store = self;
    bool ok = connection_execute(store->db, "BEGIN IMMEDIATE; " READ_SCHEMA, error) &&
              write_change(store, change, error);
    return connection_conclude(store->db, ok, error) || blame(store, error);
}

static void store_forget(void *self) {
    ((SqliteStore *)self)->is_loaded = false;
}

const StoreType sqlite_store = {sizeof(SqliteStore), store_open,   store_load, NULL,
                                store_write,         store_forget, store_close};
