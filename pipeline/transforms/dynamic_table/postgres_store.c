// A dynamic table in Postgres. It may be anyone's table or view, with no trigger and no trustworthy
// time column, so changes are noticed by a fingerprint: the sum of the keys' hashes.
#include "ext/codec/number.h"
#include "pipeline/clients/postgres/table.h"
#include "pipeline/transforms/dynamic_table/store.h"

#define FINGERPRINT_MASK ((INT64_C(1) << 62) - 1)
#define FINGERPRINT                                                                                \
    "(coalesce(sum(hashtextextended(key COLLATE \"C\", 0) & ((1::bigint << 62) - 1)), 0)"          \
    " % (1::bigint << 62))::bigint"

// In a statement, @ stands for the table, # for its column of keys, and ^ for the table of claims.
// Where they are used, $1 is the table's name.
#define KEYS "SELECT #::text AS key FROM @ WHERE # IS NOT NULL"
#define FIRM_KEYS                                                                                  \
    "SELECT key FROM (" KEYS ") keys WHERE NOT EXISTS"                                             \
    " (SELECT FROM ^ claim WHERE table_name = $1 AND claim.key = keys.key)"
#define CLAIMED_KEYS "SELECT key FROM ^ WHERE table_name = $1 AND key IN (" KEYS ")"
#define FINGERPRINT_OF(keys) "SELECT " FINGERPRINT " FROM (" keys ") keys"
#define INSERT_KEYS(array) "INSERT INTO @ (#) SELECT unnest(" array ") ON CONFLICT (#) DO NOTHING"

// $2 is the claimant, and $3 the keys that stay claimed.
#define WITHDRAWN "^ WHERE table_name = $1 AND claimant = $2 AND key <> ALL ($3::text[])"

typedef struct {
    Postgres postgres;
    const StoreOptions *options;
    Table table, claims;
    Buffer name, claims_name; // as in SQL
    Buffer sql;
    bool is_missing, is_loaded;
    bool has_claims;           // as of this transaction
    int64_t known_fingerprint; // of the firm keys
} PostgresStore;

// ---- Opening

// These names are not quoted in Goldsky's statements, so Postgres has folded them.
static Text folded(const char *name, Arena *arena) {
    size_t size = strlen(name);
    char *copy = arena_bytes(arena, size);
    for (size_t i = 0; copy && i < size; i++)
        copy[i] = ascii_lower(name[i]);
    return (Text){copy, size};
}

static bool describe(PostgresStore *store, const StoreOptions *options, Arena *arena,
                     Error *error) {
    Table *table = &store->table;
    *table = (Table){.schema = folded(options->schema, arena),
                     .name = folded(options->table, arena),
                     .is_only_read = !options->is_filled,
                     .indexed = folded(options->time_column, arena)};
    TableColumn key = {folded(options->column, arena), "TEXT", .is_key = true};
    TableColumn time = {table->indexed, "TIMESTAMPTZ NOT NULL DEFAULT clock_timestamp()",
                        .is_optional = true};
    if (!vector_push(arena, &table->columns, key) || !vector_push(arena, &table->columns, time))
        return error_set_memory(error);

    static const char *const claim_columns[] = {"table_name", "key", "claimant"};
    store->claims = (Table){.schema = table->schema, .name = TEXT(CLAIMS)};
    for (size_t i = 0; i < COUNT_OF(claim_columns); i++)
        if (!vector_push(arena, &store->claims.columns,
                         (TableColumn){text_of(claim_columns[i]), "TEXT", .is_key = true}))
            return error_set_memory(error);
    table_append_name(&store->name, table);
    table_append_name(&store->claims_name, &store->claims);
    if (arena->failed || !buffer_string(&store->name) || !buffer_string(&store->claims_name))
        return error_set_memory(error);
    return postgres_table_check_names(table, error);
}

static bool store_open(void *self, const Node *node, const StoreOptions *options, Error *error) {
    PostgresStore *store = self;
    Postgres *postgres = &store->postgres;
    store->options = options;
    if (!postgres->setting_count &&
        !(postgres_configure(postgres, node, options->secret_name, error) &&
          describe(store, options, node->arena, error)))
        return false;
    if (!options->is_untouchable)
        return postgres_begin(postgres, error) &&
               postgres_table_ensure(postgres, &store->table, NULL, error) &&
               postgres_run(postgres, "COMMIT", error);
    return postgres_connect(postgres, error) &&
           postgres_ask(postgres, "SELECT WHERE to_regclass($1) IS NULL",
                        PARAMETERS(store->name.data), &store->is_missing, error);
}

// ---- Statements

// Valid until the next call. NULL when memory has run out.
static const char *statement(PostgresStore *store, const char *pattern) {
    buffer_clear(&store->sql);
    for (const char *c = pattern; *c; c++) {
        if (*c == '@' || *c == '^')
            buffer_append(&store->sql, buffer_text(*c == '@' ? &store->name : &store->claims_name));
        else if (*c == '#')
            table_append_pattern(&store->sql, "#", store->table.columns.items[0].name);
        else
            buffer_append_byte(&store->sql, *c);
    }
    return buffer_string(&store->sql);
}

static bool run(PostgresStore *store, const char *pattern, const char *const *parameters,
                Error *error) {
    return postgres_ask(&store->postgres, statement(store, pattern), parameters, NULL, error);
}

static bool ask_fingerprint(PostgresStore *store, const char *pattern,
                            const char *const *parameters, int64_t *fingerprint, Error *error) {
    PGresult *result =
        postgres_query(&store->postgres, statement(store, pattern), parameters, error);
    bool is_read = result && (number_parse_integer(postgres_cell(result, 0, 0), fingerprint) ||
                              error_set(error, "Postgres gave no fingerprint of the keys"));
    PQclear(result);
    return is_read;
}

// The table is made when it is first needed, perhaps by another run.
static bool look_for_claims(PostgresStore *store, Error *error) {
    store->has_claims = false;
    return !store->options->claimant ||
           postgres_ask(&store->postgres, "SELECT WHERE to_regclass($1) IS NOT NULL",
                        PARAMETERS(store->claims_name.data), &store->has_claims, error);
}

// ---- Reading

static bool read_keys(PostgresStore *store, const char *pattern, const char *const *parameters,
                      KeySet *keys, Error *error) {
    PGresult *result =
        postgres_query(&store->postgres, statement(store, pattern), parameters, error);
    bool is_read = result;
    for (int row = 0; is_read && row < PQntuples(result); row++)
        is_read = key_set_add(keys, postgres_cell(result, row, 0), 0, error);
    PQclear(result);
    return is_read;
}

static bool read_claimed(PostgresStore *store, StoreCopy *copy, Error *error) {
    const char *const *parameters = PARAMETERS(store->name.data, store->options->claimant);
    return read_keys(store, CLAIMED_KEYS " AND claimant = $2", parameters, &copy->own, error) &&
           read_keys(store, CLAIMED_KEYS " AND claimant <> $2", parameters, &copy->foreign, error);
}

static bool read_firm(PostgresStore *store, KeySet *keys, StoreNews *news, int64_t *fingerprint,
                      Error *error) {
    const char *const *name = PARAMETERS(store->name.data);
    const char *const *parameters = store->has_claims ? name : NULL;
    if (!ask_fingerprint(store,
                         store->has_claims ? FINGERPRINT_OF(FIRM_KEYS) : FINGERPRINT_OF(KEYS),
                         parameters, fingerprint, error))
        return false;
    if (store->is_loaded && *fingerprint == store->known_fingerprint)
        return true;
    *news = STORE_READ_ALL;
    return read_keys(store, store->has_claims ? FIRM_KEYS : KEYS, parameters, keys, error);
}

static bool store_load(void *self, StoreCopy *copy, StoreNews *news, Error *error) {
    PostgresStore *store = self;
    Postgres *postgres = &store->postgres;
    *news = STORE_READ_CLAIMED;
    if (store->is_missing)
        return true;
    int64_t fingerprint;
    if (!postgres_connect(postgres, error) ||
        !postgres_run(postgres, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", error) ||
        !look_for_claims(store, error) ||
        !read_firm(store, &copy->firm, news, &fingerprint, error) ||
        (store->has_claims && !read_claimed(store, copy, error)) ||
        !postgres_run(postgres, "COMMIT", error))
        return false;
    store->is_loaded = true;
    store->known_fingerprint = fingerprint;
    return true;
}

// ---- Writing

static bool check_key(Text key, Error *error) {
    enum { MOST_BYTES = 2600 }; // an entry of a B-tree has up to 2,704, its header included
    if (memchr(key.data, 0, key.size))
        error_format(error, "Postgres cannot store a key with a NUL character in it");
    else if (key.size > MOST_BYTES)
        error_format(error, "a key has %zu bytes, and Postgres can index %d", key.size, MOST_BYTES);
    else
        return true;
    return error_hint(error, "leave such keys out with a WHERE, or store their hashes");
}

// A checkpoint of state format 1 may hold a key with a NUL, which is left out.
static bool make_array(Buffer *array, Text list, Error *error) {
    buffer_append_byte(array, '{');
    for (Text key; key_list_next(&list, &key);) {
        if (memchr(key.data, 0, key.size))
            continue;
        buffer_append_string(array, array->size > 1 ? ",\"" : "\"");
        for (size_t i = 0; i < key.size; i++) {
            if (key.data[i] == '"' || key.data[i] == '\\')
                buffer_append_byte(array, '\\');
            buffer_append_byte(array, key.data[i]);
        }
        buffer_append_byte(array, '"');
    }
    buffer_append_byte(array, '}');
    return buffer_string(array) || error_set_memory(error);
}

// A StoreChange's lists, as array literals.
typedef struct {
    Buffer final, firm, tentative, open;
} Arrays;

static bool claim(PostgresStore *store, const char *keys, Error *error) {
    if (!store->has_claims && !postgres_table_ensure(&store->postgres, &store->claims, NULL, error))
        return false;
    store->has_claims = true;
    return run(
        store,
        "WITH added AS (" INSERT_KEYS(
            "$3::text[]") " RETURNING #::text AS key)"
                          " INSERT INTO ^ SELECT $1, key, $2 FROM (SELECT key FROM added UNION"
                          " SELECT key FROM ^ WHERE table_name = $1 AND key = ANY ($3)) keys"
                          " ON CONFLICT DO NOTHING",
        PARAMETERS(store->name.data, store->options->claimant, keys), error);
}

// It asks first, so that only a reorg needs the right to delete.
static bool withdraw(PostgresStore *store, const char *open, Error *error) {
    const char *const *parameters = PARAMETERS(store->name.data, store->options->claimant, open);
    bool has_any;
    if (!postgres_ask(&store->postgres, statement(store, "SELECT FROM " WITHDRAWN " LIMIT 1"),
                      parameters, &has_any, error))
        return false;
    return !has_any || run(store,
                           "WITH withdrawn AS (DELETE FROM " WITHDRAWN " RETURNING key)"
                           " DELETE FROM @ keys WHERE keys.# IN (SELECT key FROM withdrawn EXCEPT"
                           " SELECT key FROM ^ WHERE table_name = $1 AND claimant <> $2)",
                           parameters, error);
}

static bool make_firm(PostgresStore *store, const char *keys, const char *given_up, Error *error) {
    return run(store,
               "DELETE FROM ^ WHERE table_name = $1 AND (key = ANY ($2::text[]) OR claimant = $3)",
               PARAMETERS(store->name.data, keys, given_up ? given_up : ""), error);
}

// Runs that share the table take turns, or one might delete a key that another has just found.
static bool write_change(PostgresStore *store, const StoreChange *change, const Arrays *arrays,
                         int64_t *gained, Error *error) {
    Postgres *postgres = &store->postgres;
    return postgres_begin(postgres, error) && postgres_lock(postgres, store->name.data, error) &&
           look_for_claims(store, error) &&
           run(store, INSERT_KEYS("$1::text[]"), PARAMETERS(arrays->final.data), error) &&
           (!store->has_claims || make_firm(store, arrays->firm.data, change->given_up, error)) &&
           (!change->tentative.size || claim(store, arrays->tentative.data, error)) &&
           (!store->has_claims || withdraw(store, arrays->open.data, error)) &&
           ask_fingerprint(store, FINGERPRINT_OF("SELECT DISTINCT unnest($1::text[]) AS key"),
                           PARAMETERS(arrays->firm.data), gained, error) &&
           postgres_run(postgres, "COMMIT", error);
}

// The caller takes the keys for firm from now on. If that is not so, or was so already, the
// fingerprints will differ, and the next `load` will read all.
static bool store_write(void *self, const StoreChange *change, Error *error) {
    PostgresStore *store = self;
    Arrays arrays = {0};
    Buffer firm = {0};
    buffer_append(&firm, change->final);
    buffer_append(&firm, change->settled);
    int64_t gained;
    bool ok = buffer_check(&firm, error) && make_array(&arrays.final, change->final, error) &&
              make_array(&arrays.firm, buffer_text(&firm), error) &&
              make_array(&arrays.tentative, change->tentative, error) &&
              make_array(&arrays.open, change->open, error) &&
              write_change(store, change, &arrays, &gained, error);
    if (ok)
        store->known_fingerprint = (store->known_fingerprint + gained) & FINGERPRINT_MASK;
    buffer_free(&firm);
    buffer_free(&arrays.final);
    buffer_free(&arrays.firm);
    buffer_free(&arrays.tentative);
    buffer_free(&arrays.open);
    return ok;
}

static void store_forget(void *self) {
    ((PostgresStore *)self)->is_loaded = false;
}

static void store_close(void *self) {
    PostgresStore *store = self;
    postgres_disconnect(&store->postgres);
    buffer_free(&store->name);
    buffer_free(&store->claims_name);
    buffer_free(&store->sql);
}

const StoreType postgres_store = {sizeof(PostgresStore), store_open,   store_load, check_key,
                                  store_write,           store_forget, store_close};
