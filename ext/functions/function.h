// What a SQL function is: one declaration, which feeds registration, the binder and the manual, and
// a body that knows nothing of SQLite. A family is one file, which ends in its declarations and has
// one line in families.def.
//
//     static bool starts_with(Call *call) {
//         Text text = call_text(call, 0);
//         return call_return_boolean(call, text_starts_with(text, call_text(call, 1)));
//     }
//
//     {"starts_with startswith(s VARCHAR, prefix VARCHAR) -> BOOLEAN", starts_with,
//      .help = "Whether `s` begins with `prefix`.",
//      .example = "starts_with('0xab', '0x') => true"},
//
// A signature is the function's names, its parameters and its result. `?` marks a parameter as
// optional and `...` as repeated (both: `...?`); two that repeat come in pairs. An operator is a
// name too: "u256_add +(…)".
// Declarations may share a name, even across families; a call goes to the one that needs the least
// conversion (types/coerce.h), or else the first. Besides any type, a parameter may be:
//
//   DECIMAL, TIMESTAMP, STRUCT   any type of that kind
//   ANY                          anything, as it is
//   T, K, V                      anything; all arguments of one letter are cast to a common type
//   LIST<…>, MAP<…, …>           of any of these
//   TEXTUAL                      anything that can be cast to VARCHAR, after that cast
//   JSON                         text or a nested value, either way read as JSON text
//
// A result is a type, which may use T, K and V. A bare DECIMAL or TIMESTAMP is that of the first
// such argument. With ANY or STRUCT in it, the declaration's `resolve` works it out.
//
// A body is given arguments that fit its signature, and is not run at all if one of them is NULL.
// It must still survive any bytes in text and JSON, since plain SQLite can pass anything.
#pragma once

#include "ext/types/value.h"

typedef struct Call Call;
typedef struct Function Function;
typedef struct Resolution Resolution;
typedef struct Session Session;

typedef enum { DIALECT_TURBO, DIALECT_FLINK } Dialect;

enum {
    FUNCTION_TAKES_NULL = 1 << 0,  // the body is run on NULL arguments too
    FUNCTION_VOLATILE = 1 << 1,    // the same arguments may give another result
    FUNCTION_DIRECT_ONLY = 1 << 2, // reads files or the network, so no view or trigger may call it
    FUNCTION_INTERNAL = 1 << 3,    // stands for syntax: only turbo_NAME, and not in the manual
    FUNCTION_AGGREGATE = 1 << 4, // for a `native` aggregate; one with an accumulator needs no flag
    FUNCTION_WINDOW = 1 << 5,    // `native`, and only with OVER
    FUNCTION_READS_NUMBERS = 1 << 6, // where text meets a number in T, the text gives way
    FUNCTION_EXTRACTS = 1 << 7,      // reads a part of its first argument; see extractor.h
    FUNCTION_KEEPS_REAL = 1 << 8,    // in a query, its DOUBLE result is a REAL if it is given REALs
    FUNCTION_TAKES_AS_IS = 1 << 9,   // it is no candidate for a first argument of another kind

    // Its first argument is an ABI or an IDL. `resolve` is given a fetch_abi of literals as the
    // literal that it fetches: with READS only from a file, and with NEEDS from a URL too.
    FUNCTION_READS_ABI = 1 << 10,
    FUNCTION_NEEDS_ABI = 1 << 11,

    FUNCTION_RANDOM = 1 << 12, // besides VOLATILE: each row must have a call of its own
};

// An aggregate. Its state starts zeroed, and rows with a NULL argument are skipped as for a body.
// Once a row has failed, the state is only released.
typedef struct {
    size_t size;
    bool (*add)(void *state, Call *call);
    bool (*remove)(void *state, Call *call); // undoes the oldest add, for a sliding frame; or NULL
    bool (*result)(void *state, Call *call); // has types but no arguments; may be asked repeatedly
    void (*release)(void *state);            // or NULL

    // Adds all that `later` has been given; or NULL. A state that merges is also checkpointed, so
    // it is bytes without pointers: itself or, if it needs `release`, those of the Buffer that it
    // is.
    bool (*merge)(void *state, const void *later, Call *call);
} Accumulator;

struct Function {
    const char *signature;
    bool (*body)(Call *call);
    const char *help;    // one sentence, in Markdown
    const char *example; // "EXPRESSION => its result as printed"; the tests run it
    unsigned flags;
    Dialect dialect; // a Flink query tries DIALECT_FLINK declarations first; Turbo never sees them

    // Lets one body serve several declarations.
    int variant;
    const void *data;

    // Checks a call before it runs, and sets its result type. Optional.
    bool (*resolve)(Resolution *resolution);

    // A column or field that the binder passes too, if it lies beside a lone argument.
    const char *sibling;

    const Accumulator *accumulator; // in place of a body
    const char *native;             // the SQLite function that a rewritten query calls instead
};

typedef struct {
    const char *title; // its heading in the manual, which families may share
    const Function *functions;
    size_t count;
} FunctionFamily;

// Turns text into something that is slow to make and quick to use: a pattern, a path, an ABI.
typedef struct {
    void *(*compile)(Text source, int options, Error *error);
    void (*destroy)(void *compiled);
} Compiler;

// ---- While a query is bound

typedef struct {
    const Type *type; // as the signature wants it; `resolve` may change it, and it will be cast
    bool is_literal;  // of text, an integer, a boolean or NULL
    bool is_pinned;   // a literal that the result type depends on
    Value literal;
} Argument;

struct Resolution {
    const Function *function;
    Argument *arguments;
    size_t count;
    const Type *result; // NULL if the signature does not say
    bool is_binding;    // false when the call is resolved again, to be run
    Arena *arena;
    Error *error;
};

// The value of an argument that must be a literal, and not NULL, because the result type depends
// on it. Fails if it is anything else.
bool resolution_literal(Resolution *resolution, size_t index, Value *literal);

// Compiles an argument if it is a literal, so that a bad one is reported before any row moves.
bool resolution_check_literal(Resolution *resolution, size_t index, const Compiler *compiler);

// Sets the result type; fails if `type` is NULL, which means that memory ran out.
bool resolution_return(Resolution *resolution, const Type *type);

// ---- While it runs

struct Call {
    const Function *function;
    size_t count;
    const Value *arguments;
    const Type *const *types;
    const Type *result_type;
    Value result;   // NULL unless the body sets it
    Buffer *out;    // empty; for the result's bytes
    Arena *scratch; // emptied after the call
    Error *error;   // the function's name is put before the message
    Session *session;
    void *context; // the glue's
};

static inline Text call_text(const Call *call, size_t index) {
    return call->arguments[index].bytes;
}

static inline int64_t call_integer(const Call *call, size_t index) {
    return call->arguments[index].integer;
}

static inline double call_real(const Call *call, size_t index) {
    return call->arguments[index].real;
}

// Whether an argument was given and is not NULL.
static inline bool call_has(const Call *call, size_t index) {
    return index < call->count && !value_is_null(call->arguments[index]);
}

// A result's bytes may lie in an argument, `out`, `scratch` or something compiled.
static inline bool call_return(Call *call, Value value) {
    call->result = value;
    return true;
}

static inline bool call_return_null(Call *call) {
    return call_return(call, value_null());
}

// These write the result member by member: copying a Value that has just been made stalls the
// processor.
static inline bool call_return_integer(Call *call, int64_t integer) {
    call->result.tag = VALUE_INTEGER;
    call->result.integer = integer;
    return true;
}

static inline bool call_return_real(Call *call, double real) {
    call->result.tag = VALUE_REAL;
    call->result.real = real;
    return true;
}

static inline bool call_return_text(Call *call, Text bytes) {
    call->result.tag = VALUE_BYTES;
    call->result.bytes = bytes;
    return true;
}

static inline bool call_return_boolean(Call *call, bool boolean) {
    return call_return_integer(call, boolean);
}

// Returns what was appended to `out`. The glue notices if that buffer or `scratch` has failed.
static inline bool call_return_out(Call *call) {
    return call_return_text(call, buffer_text(call->out));
}

// Refuses a result of `count` pieces of `size` bytes, if that is more than VALUE_MAX_SIZE.
bool call_check_size(Call *call, uint64_t count, uint64_t size);

// Where a body may keep something that it has made from an argument, if that argument is known to
// be the same in every row; else NULL. What is kept there is given to `destroy` in the end.
void **call_memo(Call *call, size_t index, void (*destroy)(void *));

// A text argument, compiled. That happens once per connection, whether the text is a literal or
// comes from a column, and no other thread uses the result. NULL on failure.
void *call_compiled(Call *call, size_t index, const Compiler *compiler, int options);
