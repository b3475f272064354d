// Runs calls in SQL that has not been rewritten, where a value's type has to be judged from its
// storage class and from what the function wants. Results that only the rewriter could follow
// (times, DECIMAL) are returned as printed text.
#include "ext/types/sqlite_api.h"

#include "ext/codec/json/json.h"
#include "ext/functions/glue.h"
#include "ext/functions/invocation.h"
#include "ext/functions/plain/guard.h"
#include "ext/functions/plain/text_sum.h"
#include "ext/functions/registry.h"
#include "ext/types/carrier.h"
#include "ext/types/cast.h"
#include "ext/types/coerce.h"
#include "ext/types/infer.h"
#include "ext/types/packed.h"
#include "ext/types/stored.h"

#include <stdio.h>
#include <stdlib.h>

enum { COST_OF_LENIENCE = 20, MAX_NAME_SIZE = 96 };

// One name, as SQLite knows it.
typedef struct {
    Session *session;
    size_t references;
    Text name;
    Dialect dialect;
    unsigned flags; // of all its declarations
    bool is_aggregate;
    Overloads overloads; // found at the first call
    Arena arena;
} Entry;

// SQLite has no BOOLEAN, and its users keep numbers in text columns.
static int lenient_cost(const Type *from, const Type *to) {
    int cost = coerce_cost(from, to);
    if (cost != COERCE_NEVER)
        return cost;
    if (from->kind == TYPE_LIST && to->kind == TYPE_LIST)
        return lenient_cost(from->element, to->element);
    if (type_is_256(from) && type_is_256(to))
        return COST_OF_LENIENCE;
    bool is_allowed =
        from->kind == TYPE_TEXT
            ? !type_is_json(to)
            : from->kind == TYPE_INTEGER && (to->kind == TYPE_BOOLEAN || to->kind == TYPE_TEXT);
    return is_allowed ? COST_OF_LENIENCE : COERCE_NEVER;
}

static const Type *judge_json(Text json, const Pattern *pattern, Arena *arena) {
    Error ignored;
    if (!json_validate(json, &ignored))
        return &type_text;
    if (pattern->type && pattern->type->kind == TYPE_VARIANT)
        return &type_variant;
    const Type *type = infer_json(&type_null, json, arena);
    if (!type || !type_is_json(type))
        return &type_text;
    if (pattern->kind != PATTERN_MAP || type->kind != TYPE_STRUCT)
        return type;
    const Type *values = &type_null;
    JsonCursor cursor = json_open(json);
    for (Text key, value; values && json_next_member(&cursor, &key, &value);)
        values = infer_json(values, value, arena);
    type = type_map(arena, &type_text, values);
    return type ? type : &type_text;
}

// Whether the argument is an ABI or an IDL, which readfile() gives as a BLOB.
static bool is_interface(const Signature *signature, size_t index) {
    Text parameters = text_of(strchr(signature->function->signature, '('));
    return index == 0 && (text_starts_with(parameters, TEXT("(abi ")) ||
                          text_starts_with(parameters, TEXT("(idl ")));
}

// Only a function that names U256 or I256 can tell them from a hash of the same size.
static const Type *judge_blob(Text blob, const Type *wanted) {
    if (type_is_256(wanted) && blob.size == PACKED_U256_SIZE)
        return &type_u256;
    return type_is_256(wanted) && blob.size == PACKED_I256_SIZE ? &type_i256 : &type_binary;
}

// Reads a carrier as the type that comes nearest to the parameter at `index`. Without a
// signature, it is what it is to SQLite.
static Argument judge(sqlite3_value *carrier, const Signature *signature, size_t index,
                      Arena *arena) {
    Argument argument = {0};
    argument.type = carrier_read_any(carrier, &argument.literal);
    if (signature && argument.type->kind == TYPE_BINARY && is_interface(signature, index))
        argument.type = &type_text;
    TypeKind found = argument.type->kind;
    argument.is_literal = found != TYPE_DOUBLE && found != TYPE_BINARY;
    if (!signature)
        return argument;
    const Pattern *pattern = signature_parameter(signature, index);
    const Type *wanted = pattern->type ? pattern->type : &type_null;
    if (found == TYPE_TEXT && (pattern->element || type_is_json(wanted)))
        argument.type = judge_json(argument.literal.bytes, pattern, arena);
    else if (found == TYPE_BINARY)
        argument.type = judge_blob(argument.literal.bytes, wanted);
    return argument;
}

static bool read_arguments(Invocation *invocation, const Site *site, const Signature *signature,
                           sqlite3_value **carriers) {
    Call *call = &invocation->call;
    Value *arguments = invocation_prepare(invocation, site);
    for (size_t i = 0; arguments && i < site->count; i++) {
        const Pattern *pattern = signature_parameter(signature, i);
        Argument found = judge(carriers[i], signature, i, call->scratch);
        if (found.type->kind == TYPE_DOUBLE &&
            (type_is_integer(site->types[i]) || type_is_256(site->types[i])))
            return error_set(call->error, "%.*s: a fraction follows integers; CAST them AS REAL",
                             TEXT_ARGS(function_name(site->function)));
        if (site->function->accumulator && !value_is_null(found.literal) &&
            (pattern->kind == PATTERN_ANY || pattern->kind == PATTERN_VARIABLE) &&
            (found.type->kind == TYPE_TEXT) != (site->types[i]->kind == TYPE_TEXT))
            return error_set(call->error, "%.*s: text is mixed with other values; CAST them all",
                             TEXT_ARGS(function_name(site->function)));
        if (!cast_value(found.type, site->types[i], found.literal, call->scratch, &arguments[i],
                        call->error))
            return error_prefix(call->error, "%.*s", TEXT_ARGS(function_name(site->function)));
    }
    return arguments;
}

static bool find_overloads(Entry *entry, Error *error) {
    if (!registry_find(entry->name, entry->dialect, &entry->arena, &entry->overloads, error))
        return false;
    for (size_t i = 0; i < text_sum_functions.count; i++) {
        const Function *function = &text_sum_functions.functions[i];
        if (!function_has_name(function, entry->name))
            continue;
        const Signature *signature = signature_parse(function, &entry->arena, error);
        if (!signature)
            return false;
        if (!vector_push(&entry->arena, &entry->overloads.signatures, signature))
            return error_set_memory(error);
    }
    return true;
}

// Picks the declaration for these carriers, and makes its site in `arena`.
static const Signature *resolve(Entry *entry, size_t count, sqlite3_value **carriers, Arena *arena,
                                Site *site, Error *error) {
    if (!entry->overloads.signatures.count && !find_overloads(entry, error)) {
        entry->overloads = (Overloads){0};
        arena_free(&entry->arena);
        return NULL;
    }
    Resolution resolution = {.arguments = arena_array(arena, Argument, count + 1),
                             .count = count,
                             .arena = arena,
                             .error = error};
    if (!resolution.arguments) {
        error_format_memory(error);
        return NULL;
    }
    const Signature *best = NULL;
    int lowest = 0;
    for (size_t i = 0; i < entry->overloads.signatures.count; i++) {
        const Signature *signature = entry->overloads.signatures.items[i];
        const Function *function = signature->function;
        if (!signature_takes(signature, count) || function->dialect != entry->dialect ||
            (entry->is_aggregate ? !function->accumulator : !function->body))
            continue;
        for (size_t j = 0; j < count; j++)
            resolution.arguments[j] = judge(carriers[j], signature, j, arena);
        int cost = registry_cost(&entry->overloads, signature, &resolution, lenient_cost);
        if (cost != COERCE_NEVER && (!best || cost < lowest)) {
            best = signature;
            lowest = cost;
        }
    }
    for (size_t j = 0; j < count; j++)
        resolution.arguments[j] = judge(carriers[j], best, j, arena);
    if (arena->failed)
        error_format_memory(error);
    else if (!best)
        registry_refuse(&entry->overloads, &resolution);
    else if (!signature_apply(best, &resolution))
        error_format_prefix(error, "%.*s", TEXT_ARGS(entry->name));
    else if (site_from_resolution(site, &resolution))
        return best;
    return NULL;
}

static bool return_result(Invocation *invocation) {
    const Type *type = invocation->call.result_type;
    Value value = invocation->call.result;
    Buffer text = {0};
    bool succeeded = true;
    if (type_is_temporal(type) || type->kind == TYPE_DECIMAL || type->kind == TYPE_UINT64) {
        succeeded = stored_write(type, value, &text, &value, &invocation->error);
        type = stored_carrier(type);
    }
    if (succeeded)
        carrier_return(invocation->context, type, value, SQLITE_TRANSIENT);
    buffer_free(&text);
    return succeeded;
}

static bool has_null(int count, sqlite3_value **carriers) {
    for (int i = 0; i < count; i++)
        if (sqlite3_value_type(carriers[i]) == SQLITE_NULL)
            return true;
    return false;
}

static bool check_caller(Invocation *invocation, const Site *site) {
    return !(type_is_256(site->result) || site->result->kind == TYPE_DECIMAL) ||
           guard_check_caller(invocation);
}

static void call_scalar(sqlite3_context *context, int count, sqlite3_value **carriers) {
    Entry *entry = sqlite3_user_data(context);
    if (!(entry->flags & FUNCTION_TAKES_NULL) && has_null(count, carriers))
        return;
    Invocation invocation;
    invocation_begin(&invocation, context, entry->session);
    invocation.first_carrier = 0;
    Site site = {0};
    const Signature *signature =
        resolve(entry, (size_t)count, carriers, invocation.call.scratch, &site, &invocation.error);
    invocation_end(&invocation, signature && check_caller(&invocation, &site) &&
                                    read_arguments(&invocation, &site, signature, carriers) &&
                                    invocation_run(&invocation) && return_result(&invocation));
}

// ---- Aggregates take their types from the first row without a NULL.

typedef struct {
    const Signature *signature;
    Site site;
    void *state; // NULL until the types are known
    bool has_failed;

    // Until then, the arguments of each row, if the aggregate does not skip those with a NULL.
    VECTOR(sqlite3_value *) waiting;
    size_t width;
} Aggregation;

static bool run_step(Invocation *invocation, Aggregation *aggregation, bool is_adding,
                     sqlite3_value **carriers) {
    const Accumulator *accumulator = aggregation->site.function->accumulator;
    aggregation->has_failed =
        !read_arguments(invocation, &aggregation->site, aggregation->signature, carriers) ||
        !invocation_step(invocation, is_adding ? accumulator->add : accumulator->remove,
                         aggregation->state);
    return !aggregation->has_failed;
}

// Takes the types from `model`, and catches up on the rows that have waited.
static bool start(Invocation *invocation, Aggregation *aggregation, sqlite3_value **model) {
    Site *site = &aggregation->site;
    aggregation->signature = resolve(sqlite3_user_data(invocation->context), aggregation->width,
                                     model, &site->arena, site, &invocation->error);
    if (!aggregation->signature)
        return false;
    aggregation->state = arena_allocate(&site->arena, 1, site->function->accumulator->size);
    if (!aggregation->state)
        return error_set_memory(&invocation->error);
    for (size_t i = 0; i < aggregation->waiting.count; i += aggregation->width) {
        if (!run_step(invocation, aggregation, true, &aggregation->waiting.items[i]))
            return false;
        buffer_clear(invocation->call.out);
    }
    return true;
}

// Where every row has a NULL, each argument's first other value is its model.
static bool start_from_waiting(Invocation *invocation, Aggregation *aggregation) {
    size_t width = aggregation->width;
    sqlite3_value **model = arena_array(invocation->call.scratch, sqlite3_value *, width);
    if (!model || aggregation->waiting.count % width)
        return error_set_memory(&invocation->error);
    for (size_t i = 0; i < aggregation->waiting.count; i++)
        if (i < width || has_null(1, &model[i % width]))
            model[i % width] = aggregation->waiting.items[i];
    return start(invocation, aggregation, model);
}

static bool add_waiting(Aggregation *aggregation, sqlite3_value **carriers, Error *error) {
    for (size_t i = 0; i < aggregation->width; i++) {
        sqlite3_value *copy = sqlite3_value_dup(carriers[i]);
        if (!copy || !vector_push(&aggregation->site.arena, &aggregation->waiting, copy)) {
            sqlite3_value_free(copy);
            return error_set_memory(error);
        }
    }
    return true;
}

static bool change(Invocation *invocation, bool is_adding, int count, sqlite3_value **carriers) {
    Aggregation *aggregation = sqlite3_aggregate_context(invocation->context, sizeof *aggregation);
    if (!aggregation)
        return error_set_memory(&invocation->error);
    aggregation->width = (size_t)count;
    if (!aggregation->state && has_null(count, carriers))
        return add_waiting(aggregation, carriers, &invocation->error);
    if (!aggregation->state &&
        !(start(invocation, aggregation, carriers) && check_caller(invocation, &aggregation->site)))
        return false;
    return run_step(invocation, aggregation, is_adding, carriers);
}

static void aggregate_change(sqlite3_context *context, bool is_adding, int count,
                             sqlite3_value **carriers) {
    const Entry *entry = sqlite3_user_data(context);
    if (!(entry->flags & FUNCTION_TAKES_NULL) && has_null(count, carriers))
        return;
    Invocation invocation;
    invocation_begin(&invocation, context, entry->session);
    invocation_end(&invocation, change(&invocation, is_adding, count, carriers));
}

static void aggregate_add(sqlite3_context *context, int count, sqlite3_value **carriers) {
    aggregate_change(context, true, count, carriers);
}

static void aggregate_remove(sqlite3_context *context, int count, sqlite3_value **carriers) {
    aggregate_change(context, false, count, carriers);
}

static void aggregate_value(sqlite3_context *context) {
    Aggregation *aggregation = sqlite3_aggregate_context(context, 0);
    if (!aggregation || aggregation->has_failed ||
        (!aggregation->state && !aggregation->waiting.count))
        return;
    const Entry *entry = sqlite3_user_data(context);
    Invocation invocation;
    invocation_begin(&invocation, context, entry->session);
    bool succeeded = (aggregation->state || start_from_waiting(&invocation, aggregation)) &&
                     invocation_prepare(&invocation, &aggregation->site) &&
                     invocation_result(&invocation, aggregation->state) &&
                     return_result(&invocation);
    invocation_end(&invocation, succeeded);
}

static void aggregate_finish(sqlite3_context *context) {
    aggregate_value(context);
    Aggregation *aggregation = sqlite3_aggregate_context(context, 0);
    if (!aggregation)
        return;
    if (aggregation->state && aggregation->site.function->accumulator->release)
        aggregation->site.function->accumulator->release(aggregation->state);
    for (size_t i = 0; i < aggregation->waiting.count; i++)
        sqlite3_value_free(aggregation->waiting.items[i]);
    arena_free(&aggregation->site.arena);
}

// ---- Registration

static void entry_release(void *pointer) {
    Entry *entry = pointer;
    if (--entry->references)
        return;
    session_release(entry->session);
    arena_free(&entry->arena);
    free(entry);
}

static bool note_declaration(Session *session, HashTable *entries, Text name,
                             const Function *function) {
    Entry *entry = hash_table_get(entries, name);
    if (!entry) {
        entry = malloc(sizeof *entry);
        if (!entry)
            return false;
        *entry = (Entry){.session = session_retain(session),
                         .references = 1,
                         .name = name,
                         .dialect = function->dialect,
                         .flags = FUNCTION_INTERNAL,
                         .is_aggregate = function->accumulator};
        if (!hash_table_put(entries, name, entry)) {
            entry_release(entry);
            return false;
        }
    }
    entry->flags |= function->flags & ~(unsigned)FUNCTION_INTERNAL;
    if (!(function->flags & FUNCTION_INTERNAL))
        entry->flags &= ~(unsigned)FUNCTION_INTERNAL;
    return true;
}

static bool collect_entries(Session *session, Dialect dialect, HashTable *entries) {
    for (RegistryCursor cursor = {0}; registry_next(&cursor);) {
        const Function *function = cursor.function;
        if (function->dialect != dialect || (!function->body && !function->accumulator))
            continue;
        Text rest = function_names(function);
        for (Text name; text_split(&rest, ' ', &name);)
            if (ascii_is_word(name.data[0]) && !note_declaration(session, entries, name, function))
                return false;
    }
    return true;
}

static int register_name(Entry *entry, const char *prefix) {
    char name[MAX_NAME_SIZE];
    snprintf(name, sizeof name, "%s%.*s", prefix, TEXT_ARGS(entry->name));
    entry->references++;
    sqlite3 *db = entry->session->db;
    int flags = glue_sqlite_flags(entry->flags);
    if (!entry->is_aggregate)
        return sqlite3_create_function_v2(db, name, -1, flags, entry, call_scalar, NULL, NULL,
                                          entry_release);
    // A window may ask for a result while rows still wait for their types.
    bool has_window = !(entry->flags & FUNCTION_TAKES_NULL);
    return sqlite3_create_window_function(db, name, -1, flags, entry, aggregate_add,
                                          aggregate_finish, has_window ? aggregate_value : NULL,
                                          has_window ? aggregate_remove : NULL, entry_release);
}

// A name that the connection has already stays as it is: its indexes may depend on it.
static int withhold_taken_names(sqlite3 *db, HashTable *entries) {
    sqlite3_stmt *list = NULL;
    int status = sqlite3_prepare_v2(db, "PRAGMA function_list", -1, &list, NULL);
    while (status == SQLITE_OK && sqlite3_step(list) == SQLITE_ROW) {
        const char *name = (const char *)sqlite3_column_text(list, 0);
        Entry *entry = name ? hash_table_get(entries, text_of(name)) : NULL;
        if (entry)
            entry->flags |= FUNCTION_INTERNAL;
    }
    return status == SQLITE_OK ? sqlite3_finalize(list) : status;
}

static int register_dialect(Session *session, Dialect dialect, const char *prefix) {
    HashTable entries = {0};
    int status = collect_entries(session, dialect, &entries)
                     ? withhold_taken_names(session->db, &entries)
                     : SQLITE_NOMEM;
    for (HashEntry *slot = NULL; (slot = hash_table_next(&entries, slot));) {
        Entry *entry = slot->value;
        if (status == SQLITE_OK)
            status = register_name(entry, prefix);
        if (status == SQLITE_OK && !(entry->flags & FUNCTION_INTERNAL))
            status = register_name(entry, "");
        entry_release(entry);
    }
    hash_table_free(&entries);
    return status;
}

int plain_register(Session *session) {
    int status = register_dialect(session, DIALECT_TURBO, "turbo_");
    return status == SQLITE_OK ? register_dialect(session, DIALECT_FLINK, "turbo_flink_") : status;
}
