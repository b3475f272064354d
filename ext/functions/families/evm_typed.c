// Logs and calls as structs with a typed field for each parameter, and the usual ways to show
// those:
//
//     evm_event('event Sync(uint112 reserve0, uint112 reserve1)', topics, data).reserve0
//     evm_calldata(fetch_abi('router.json'), 'swap', input).path[1]
//
// Only the binder needs the struct's type, so only then is the ABI parsed for it. A call that runs
// just writes JSON, and so plain SQLite may take the ABI from anywhere.
#include "ext/codec/hex.h"
#include "ext/codec/keccak.h"
#include "ext/evm/decode.h"
#include "ext/functions/families/evm_abi.h"
#include "ext/functions/families/exact.h"
#include "ext/types/hex_text.h"
#include "ext/types/type_name.h"

#include <inttypes.h>
#include <stdlib.h>

enum { ABI_ARGUMENT, NAME_ARGUMENT };
static bool has_name(const Function *function, size_t count) {
    return count == (function->variant == ABI_EVENTS ? 4 : 3);
}

// ---- Types

static const Type *sql_type(const AbiType *type, Arena *arena);

static const Type *number_type(const AbiType *type, Arena *arena) {
    int decimals = (int)type->decimals;
    if (decimals)
        return type_decimal(arena, decimals > U256_DIGITS ? decimals : U256_DIGITS, decimals);
    if (abi_type_fits_bigint(type))
        return &type_int64;
    return type->kind == ABI_UINT ? &type_u256 : &type_i256;
}

static const Type *struct_type(const AbiType *tuple, bool has_topics, Arena *arena) {
    Field *fields = arena_array(arena, Field, tuple->members.count + 1);
    for (size_t i = 0; fields && i < tuple->members.count; i++) {
        const AbiParameter *parameter = &tuple->members.items[i];
        bool is_hash = has_topics && abi_parameter_is_hashed(parameter);
        fields[i] = (Field){arena_copy(arena, parameter->name),
                            is_hash ? &type_lower_hex : sql_type(parameter->type, arena)};
    }
    return arena->failed ? NULL : type_struct(arena, (Schema){fields, tuple->members.count});
}

static const Type *sql_type(const AbiType *type, Arena *arena) {
    switch (type->kind) {
    case ABI_UINT:
    case ABI_INT:
        return number_type(type, arena);
    case ABI_BOOL:
        return &type_boolean;
    case ABI_STRING:
        return &type_text;
    case ABI_ARRAY:
    case ABI_FIXED_ARRAY:
        return type_list(arena, sql_type(type->element, arena));
    case ABI_TUPLE:
        return struct_type(type, false, arena);
    default:
        return &type_lower_hex;
    }
}

static bool read_known(Resolution *resolution, size_t index, Text *text) {
    Argument *argument = &resolution->arguments[index];
    if (argument->is_literal && argument->literal.tag == VALUE_BYTES) {
        argument->is_pinned = true;
        *text = argument->literal.bytes;
        return true;
    }
    error_format(resolution->error, "the %s must be known when the query is compiled",
                 index == ABI_ARGUMENT ? "ABI" : "name");
    return error_hint(resolution->error, "write it out%s; %s takes any ABI, also from a column",
                      index == ABI_ARGUMENT ? ", or use fetch_abi('PATH or URL')" : "",
                      resolution->function->variant == ABI_EVENTS ? "evm_log_decode"
                                                                  : "evm_trace_decode");
}

static bool resolve_decoder(Resolution *resolution) {
    if (!resolution->is_binding)
        return resolution_return(resolution, &type_variant);
    Text text, name = {0};
    if (!read_known(resolution, ABI_ARGUMENT, &text) ||
        (has_name(resolution->function, resolution->count) &&
         !read_known(resolution, NAME_ARGUMENT, &name)))
        return false;
    AbiEntryKind kind = (AbiEntryKind)resolution->function->variant;
    Abi *abi = abi_parse(text, kind, resolution->error);
    const AbiEntry *entry = abi ? abi_entry_choose(abi, name, resolution->error) : NULL;
    bool ok = entry && resolution_return(resolution, struct_type(entry->inputs, kind == ABI_EVENTS,
                                                                 resolution->arena));
    abi_free(abi);
    return ok;
}

// ---- Decoding

// An ABI, and the entries that calls have chosen from it.
typedef struct {
    Abi *abi;
    const AbiEntry *only; // for calls without a name
    HashTable by_name;
} Choices;

static void destroy_choices(void *object) {
    Choices *choices = object;
    hash_table_free(&choices->by_name);
    abi_free(choices->abi);
    free(choices);
}

static void *compile_choices(Text source, int kind, Error *error) {
    Choices *choices = calloc(1, sizeof *choices);
    if (!choices) {
        error_format_memory(error);
        return NULL;
    }
    choices->abi = abi_parse(source, (AbiEntryKind)kind, error);
    if (choices->abi)
        return choices;
    free(choices);
    return NULL;
}

static const Compiler choices_compiler = {compile_choices, destroy_choices};

NEVER_INLINE const AbiEntry *choose_by_name(Choices *choices, Text name, Error *error) {
    name = name.data ? name : TEXT("");
    const AbiEntry *entry = abi_entry_choose(choices->abi, name, error);
    if (!entry)
        return NULL;
    name = arena_copy(&choices->abi->arena, name);
    if (name.data && hash_table_put(&choices->by_name, name, (void *)entry))
        return entry;
    error_format_memory(error);
    return NULL;
}

static const AbiEntry *chosen_entry(Call *call) {
    Choices *choices =
        call_compiled(call, ABI_ARGUMENT, &choices_compiler, call->function->variant);
    if (!choices)
        return NULL;
    if (has_name(call->function, call->count)) {
        Text name = call_text(call, NAME_ARGUMENT);
        const AbiEntry *entry = hash_table_get(&choices->by_name, name);
        return entry ? entry : choose_by_name(choices, name, call->error);
    }
    if (!choices->only)
        choices->only = abi_entry_choose(choices->abi, (Text){0}, call->error);
    return choices->only;
}

static bool decode_event(Call *call) {
    const AbiEntry *event = chosen_entry(call);
    if (!event)
        return false;
    Text topics = call_text(call, call->count - 2), data = call_text(call, call->count - 1);
    AbiOutcome outcome = abi_decode_event(call->out, event, topics, data);
    if (outcome == ABI_MISFIT)
        evm_count_undecoded(call->session, topics, data);
    return outcome == ABI_DECODED ? call_return_out(call) : call_return_null(call);
}

static bool decode_calldata(Call *call) {
    const AbiEntry *function = chosen_entry(call);
    if (!function)
        return false;
    return abi_decode_arguments(call->out, function, call_text(call, call->count - 1))
               ? call_return_out(call)
               : call_return_null(call);
}

// ---- Amounts

// Where the decimals come from a column. Aave's 27 are the most in wide use, and this leaves room
// for the largest amount, that of an unlimited approval, in any token with 5 or more.
enum { COLUMN_SCALE = 27 };

static bool check_decimals(int64_t decimals, int64_t limit, Error *error) {
    return (decimals >= 0 && decimals <= limit) ||
           error_set(error, "the decimals must be from 0 to %" PRId64 ", not %" PRId64, limit,
                     decimals);
}

static int scale_of(const Type *type) {
    return type->kind == TYPE_DECIMAL ? type->scale : 0;
}

static bool resolve_units(Resolution *resolution) {
    Argument *decimals = &resolution->arguments[1];
    TypeKind kind = decimals->type->kind;
    if (kind == TYPE_DOUBLE || scale_of(decimals->type) ||
        (kind != TYPE_NULL && kind != TYPE_TEXT && !type_is_numeric(decimals->type)))
        return error_set(resolution->error, "the decimals must be a whole number, not a %s",
                         type_name(decimals->type).string);
    decimals->type = &type_int64;
    if (!decimals->is_literal || kind != TYPE_INTEGER || value_is_null(decimals->literal))
        return resolution_return(
            resolution, type_decimal(resolution->arena, DECIMAL_MAX_PRECISION, COLUMN_SCALE));

    const Type *amount = resolution->arguments[0].type;
    Value literal;
    if (!resolution_literal(resolution, 1, &literal) ||
        !check_decimals(literal.integer, DECIMAL_MAX_PRECISION - scale_of(amount),
                        resolution->error))
        return false;
    int scale = scale_of(amount) + (int)literal.integer;
    int digits = amount->kind == TYPE_DECIMAL ? amount->precision : U256_DIGITS;
    return resolution_return(
        resolution, type_decimal(resolution->arena, scale > digits ? scale : digits, scale));
}

static bool read_amount(Call *call, Wide *amount) {
    if (call->types[0]->kind != TYPE_TEXT) {
        call_exact(call, 0, amount);
        return true;
    }
    Text text = text_trim(call_text(call, 0));
    return wide_parse(amount, text) || wide_parse_hex(amount, text) ||
           error_set(call->error, "the amount '%.*s' is not a whole number", TEXT_BRIEF(text));
}

static bool format_units(Call *call) {
    int64_t decimals = call_integer(call, 1);
    Wide amount;
    if (!read_amount(call, &amount) || !check_decimals(decimals, UINT8_MAX, call->error))
        return false;
    int shift = call->result_type->scale - scale_of(call->types[0]) - (int)decimals;
    Wide result = amount;
    bool is_exact = wide_rescale(&result, shift, ROUND_TOWARD_ZERO);
    if (is_exact && shift < 0) {
        Wide restored = result;
        is_exact = wide_rescale(&restored, -shift, ROUND_TOWARD_ZERO) &&
                   wide_compare(&restored, &amount) == 0;
    }
    if (is_exact && wide_fits_digits(&result, call->result_type->precision))
        return call_return_exact(call, &result);
    error_format(call->error, "with %" PRId64 " decimals, the amount does not fit a %s", decimals,
                 type_name(call->result_type).string);
    return error_hint(call->error,
                      "with the decimals written as a number, every 256-bit amount fits");
}

// ---- Addresses

// EIP-55: a letter is a capital where the hash of the lower-case digits has a digit of 8 or more.
static bool checksum_address(Call *call) {
    Text digits = hex_strip_prefix(call_text(call, 0));
    if (digits.size != ABI_ADDRESS_DIGITS || !hex_is_digits(digits))
        return error_set(call->error, "'%.*s' is not an address of %d hex digits",
                         TEXT_BRIEF(call_text(call, 0)), ABI_ADDRESS_DIGITS);
    char address[ABI_ADDRESS_DIGITS];
    hex_write_lower(address, digits);
    uint8_t hash[KECCAK_SIZE];
    keccak_256((Text){address, sizeof address}, hash);
    for (size_t i = 0; i < sizeof address; i++)
        if (!ascii_is_digit(address[i]) && hash[i / 2] & (i % 2 ? 0x08 : 0x80))
            address[i] = (char)(address[i] & ~HEX_LOWER_CASE_BIT);
    buffer_append(call->out, TEXT("0x"));
    buffer_append(call->out, (Text){address, sizeof address});
    return call_return_out(call);
}

#define FORMAT_UNITS(amount, ...)                                                                  \
    {                                                                                              \
        "format_units(amount " amount ", decimals ANY) -> DECIMAL", format_units,                  \
            .resolve = resolve_units, __VA_ARGS__                                                  \
    }

static const Function functions[] = {
    {"evm_event(abi JSON, topics JSON, data VARCHAR) -> STRUCT", decode_event,
     .flags = FUNCTION_NEEDS_ABI, .variant = ABI_EVENTS, .resolve = resolve_decoder,
     .help = "The parameters of the ABI's one event, by name and typed; NULL for any other log. "
             "See [EVM](evm.md#decoding-by-name).",
     .example = "evm_event('event Fee(uint8 percent)', _gs_keccak256('Fee(uint8)'), "
                "lpad('2a', 64, '0')).percent + 1 => 43"},
    {"evm_event(abi JSON, name VARCHAR, topics JSON, data VARCHAR) -> STRUCT", decode_event,
     .flags = FUNCTION_NEEDS_ABI, .variant = ABI_EVENTS, .resolve = resolve_decoder,
     .help = "The same for the event called `name`.",
     .example = "evm_event('event Paused(); event Fee(uint8)', 'Fee', _gs_keccak256('Fee(uint8)'), "
                "lpad('2a', 64, '0')) => {\"arg1\":42}"},
    {"evm_calldata(abi JSON, input VARCHAR) -> STRUCT", decode_calldata,
     .flags = FUNCTION_NEEDS_ABI, .variant = ABI_FUNCTIONS, .resolve = resolve_decoder,
     .help = "The arguments of the ABI's one function, by name and typed; NULL for any other call.",
     .example = "evm_calldata('function withdraw(uint256 wad)', "
                "'0x2e1a7d4d' || lpad('ff', 64, '0')).wad => 255"},
    {"evm_calldata(abi JSON, name VARCHAR, input VARCHAR) -> STRUCT", decode_calldata,
     .flags = FUNCTION_NEEDS_ABI, .variant = ABI_FUNCTIONS, .resolve = resolve_decoder,
     .help = "The same for the function called `name`.",
     .example =
         "evm_calldata('deposit(); withdraw(uint256 wad)', 'withdraw', '0xd0e30db0') => NULL"},
    FORMAT_UNITS("DECIMAL",
                 .help = "`amount` divided by 10 to the power of `decimals`, exactly. See "
                         "[EVM](evm.md#amounts-and-addresses).",
                 .example = "format_units(1500000, 6) => 1.500000"),
    FORMAT_UNITS("U256", .help = "The same for an unsigned 256-bit amount.",
                 .example = "format_units(to_u256('1500000'), 6) => 1.500000"),
    FORMAT_UNITS("I256", .help = "The same for a signed one.",
                 .example = "format_units(to_i256('-5'), 2) => -0.05"),
    FORMAT_UNITS("VARCHAR", .help = "The same for digits, as `event_params` holds them, or hex.",
                 .example = "format_units('0xff', 1) => 25.5"),
    {"checksum_address(address VARCHAR) -> VARCHAR", checksum_address,
     .help = "An address with the capitals of its EIP-55 checksum.",
     .example = "checksum_address('0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48') => "
                "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"},
};

const FunctionFamily evm_typed_functions = {"EVM", functions, COUNT_OF(functions)};
