#include "ext/types/sqlite_api.h"

#include "ext/functions/plain/operand.h"
#include "ext/functions/registry.h"

#define ARITHMETIC_HINT                                                                            \
    "use u256_add, u256_sub, u256_mul, u256_div, u256_mod, their i256_ kin or turbo_sum, and "     \
    "u256_to_string for the digits; or put the query in turbo_query, where operators are exact"

// SQLite's functions that read their first argument as a number or as text.
static const char *const numeric_functions[] = {
    "sum",   "total", "avg",     "median", "percentile", "group_concat", "string_agg", "abs",
    "round", "sign",  "ceiling", "ceil",   "floor",      "trunc",        "mod",        "pow",
    "power", "sqrt",  "exp",     "ln",     "log",        "log2",         "log10",
};

// SQLite's functions that take anything, and give a number or text.
static const char *const measuring_functions[] = {"count", "length", "hex", "typeof", "quote"};

// Those that compare their first two arguments byte by byte.
static const char *const comparing_functions[] = {"min", "max", "least", "greatest", "nullif"};

bool operand_check_number(Operand operand, const char *user, Error *error) {
    if (!(operand & OPERAND_WIDE))
        return true;
    error_format(error, "SQLite's own %s cannot take a 256-bit value, which to it is a BLOB", user);
    return error_hint(error, ARITHMETIC_HINT);
}

bool operand_check_order(Operand values, Error *error) {
    if ((values & OPERAND_WIDE) != OPERAND_WIDE)
        return true;
    error_format(error, "SQLite cannot compare a U256 with an I256, since their bytes differ");
    return error_hint(error, "convert the U256 with to_i256, or put the query in turbo_query");
}

static bool is_scalar(Operand operand) {
    return (operand & ~(Operand)(OPERAND_DIGITS | OPERAND_NUMBER)) == OPERAND_SCALAR;
}

bool operand_check_comparison(Operand a, Operand b, Error *error) {
    if ((a & OPERAND_DIGITS && b & OPERAND_NUMBER) || (b & OPERAND_DIGITS && a & OPERAND_NUMBER)) {
        error_format(error, "SQLite cannot compare a DECIMAL, which to it is text, with a number");
        return error_hint(error, "write x > '1000' COLLATE decimal, or CAST(x AS REAL) > 1000; or "
                                 "put the query in turbo_query");
    }
    if (!a || !b || !((a | b) & OPERAND_WIDE))
        return true;
    if (!operand_check_order(a | b, error))
        return false;
    if (!is_scalar(a) && !is_scalar(b))
        return true;
    error_format(error, "SQLite cannot compare a 256-bit value, which to it is a BLOB, with a "
                        "number or text");
    return error_hint(error, "convert both sides, as in %s, or put the query in turbo_query",
                      (a | b) & OPERAND_U256 ? "to_u256(a) > to_u256(1000)"
                                             : "to_i256(a) > to_i256(1000)");
}

bool operand_check_concatenation(Operand a, Operand b, Error *error) {
    return (!is_scalar(a) && !is_scalar(b)) || operand_check_number(a | b, "||", error);
}

// A SQLite that was built without a function leaves its name to us, and a host may redefine one.
static bool is_built_in(sqlite3 *db, Text name) {
    const char *sql = "SELECT min(builtin) FROM pragma_function_list WHERE name = ?";
    sqlite3_stmt *statement = NULL;
    bool is_redefined = false;
    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) == SQLITE_OK) {
        sqlite3_bind_text(statement, 1, name.data, (int)name.size, SQLITE_STATIC);
        is_redefined = sqlite3_step(statement) == SQLITE_ROW && !sqlite3_column_int(statement, 0);
    }
    sqlite3_finalize(statement);
    return !is_redefined;
}

static Operand operand_of(const Type *type) {
    switch (type->kind) {
    case TYPE_U256:
        return OPERAND_U256;
    case TYPE_I256:
        return OPERAND_I256;
    case TYPE_DECIMAL:
        return OPERAND_SCALAR | OPERAND_DIGITS;
    default:
        return type->kind == TYPE_BINARY ? OPERAND_UNKNOWN : OPERAND_SCALAR;
    }
}

// What one declaration gives, or nothing if the arguments do not lead to it. SQLite may have its
// own function of the name, so a declaration that has nothing to do with 256 bits is not trusted.
static Operand declared_result(const Signature *signature, const OperandCall *call,
                               bool is_overloaded) {
    const Pattern *result = signature->result;
    if (!result || !signature->parameters.count)
        return 0;
    const Pattern *parameter = signature_parameter(signature, 0);
    Operand first = call->first;
    if (result->kind == PATTERN_VARIABLE) {
        bool takes_second = !call->is_aggregate && !signature_takes(signature, 1) &&
                            signature_parameter(signature, 1)->kind == PATTERN_VARIABLE;
        Operand passed =
            (parameter->kind == PATTERN_VARIABLE ? first : 0) | (takes_second ? call->second : 0);
        return passed & OPERAND_WIDE ? passed : 0;
    }
    Operand taken = parameter->type ? operand_of(parameter->type) & OPERAND_WIDE : 0;
    Operand given = result->type ? operand_of(result->type) : OPERAND_UNKNOWN;
    bool is_reached = is_overloaded ? taken & first : (taken | given) & OPERAND_WIDE;
    return is_reached ? given : 0;
}

static bool find_result(Text name, const OperandCall *call, Operand *result, Error *error) {
    Arena arena = {0};
    Overloads overloads;
    bool is_found = registry_find(name, DIALECT_TURBO, &arena, &overloads, error);
    size_t count = is_found ? overloads.signatures.count : 0;
    Operand given = 0;
    bool gives_digits = count > 0;
    for (size_t i = 0; i < count; i++) {
        const Signature *signature = overloads.signatures.items[i];
        given |= declared_result(signature, call, count > 1);
        gives_digits &= signature->result && signature->result->type &&
                        signature->result->type->kind == TYPE_DECIMAL;
    }
    *result = gives_digits ? OPERAND_SCALAR | OPERAND_DIGITS : given ? given : OPERAND_UNKNOWN;
    arena_free(&arena);
    return is_found;
}

bool operand_check_call(sqlite3 *db, const OperandCall *call, Operand *result, Error *error) {
    Text name = call->name;
    *result = OPERAND_SCALAR;
    if (text_is_among(name, measuring_functions, COUNT_OF(measuring_functions)))
        return true;
    if (text_is_among(name, numeric_functions, COUNT_OF(numeric_functions))) {
        if (!(call->first & OPERAND_WIDE))
            return true;
        if (is_built_in(db, name))
            return operand_check_number(call->first, name.data, error);
    }
    text_consume(&name, TEXT("turbo_"));
    if (text_is_among(name, comparing_functions, COUNT_OF(comparing_functions))) {
        *result = call->is_aggregate ? call->first : call->first | call->second;
        return call->is_aggregate ? operand_check_order(call->first, error)
                                  : operand_check_comparison(call->first, call->second, error);
    }
    return find_result(name, call, result, error);
}
