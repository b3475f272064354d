// Solidity's ABI types, and the syntax that spells them.
#pragma once

#include "ext/base/arena.h"
#include "ext/base/buffer.h"

enum {
    ABI_WORD_SIZE = 32,
    ABI_WORD_DIGITS = 2 * ABI_WORD_SIZE,
    ABI_ADDRESS_SIZE = 20,
    ABI_ADDRESS_DIGITS = 2 * ABI_ADDRESS_SIZE,
    ABI_MAX_DEPTH = 32,
};

typedef enum {
    ABI_UINT, // and ufixed
    ABI_INT,  // and fixed
    ABI_BOOL,
    ABI_ADDRESS,
    ABI_FIXED_BYTES, // and function
    ABI_BYTES,
    ABI_STRING,
    ABI_ARRAY,
    ABI_FIXED_ARRAY,
    ABI_TUPLE,
} AbiKind;

typedef struct AbiType AbiType;

typedef struct {
    const AbiType *type;
    bool is_indexed;
} AbiParameter;

typedef VECTOR(AbiParameter) AbiParameters;

struct AbiType {
    AbiKind kind;
    Text name;              // of an elementary type, as a signature spells it
    size_t size;            // the bits of a number; the length of FIXED_BYTES and FIXED_ARRAY
    size_t decimals;        // of a fixed-point number
    const AbiType *element; // ARRAY, FIXED_ARRAY
    AbiParameters members;  // TUPLE
    int depth;              // 0 for an elementary type
    bool is_dynamic;        // encoded apart, and reached through an offset
    uint64_t head_size;     // the bytes it takes in a tuple or an array
};

// Each of these gives NULL on failure, and reads off the front of `*rest`.

const AbiType *abi_type_tuple(AbiParameters members, Arena *arena, Error *error);

// "uint256", "bytes32[2][]", "(address to, uint amount)[]", "tuple(bool)".
const AbiType *abi_type_parse(Text *rest, Arena *arena, Error *error);

// "(address indexed from, uint amount)", as a tuple.
const AbiType *abi_type_parse_parameters(Text *rest, Arena *arena, Error *error);

// Any number of "[]" and "[N]" after a type that has been read.
const AbiType *abi_type_parse_dimensions(const AbiType *type, Text *rest, Arena *arena,
                                         Error *error);

// Skips white space, and takes a name or keyword. It is empty if none comes next.
Text abi_next_word(Text *rest);

// Appends the spelling that is hashed: "(address,uint256[])".
void abi_type_append(Buffer *out, const AbiType *type);
