// Hashes of text and bytes.
#include "ext/codec/hex.h"
#include "ext/codec/keccak.h"
#include "ext/functions/families/bytes.h"
#include "ext/functions/session.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <xxhash.h>

typedef struct {
    const char *name;
    const char *openssl_name;
} Algorithm;

enum { MD5, SHA1, SHA224, SHA256, SHA384, SHA512 };

static const Algorithm algorithms[] = {
    [MD5] = {"md5", "MD5"},
    [SHA1] = {"sha1", "SHA1"},
    [SHA224] = {"sha224", "SHA2-224"},
    [SHA256] = {"sha256", "SHA2-256"},
    [SHA384] = {"sha384", "SHA2-384"},
    [SHA512] = {"sha512", "SHA2-512"},
    {"blake2s", "BLAKE2S-256"},
    {"blake2b", "BLAKE2B-512"},
};

static const Algorithm *find_algorithm(Text name, Error *error) {
    for (size_t i = 0; i < COUNT_OF(algorithms); i++)
        if (text_is(name, algorithms[i].name))
            return &algorithms[i];
    error_format(error, "the algorithm '%.*s' is not supported", TEXT_BRIEF(name));
    error_format_hint(error, "use md5, sha1, sha224, sha256, sha384, sha512, blake2s or blake2b");
    return NULL;
}

static void *fetch_digest(Text unused, int index, Error *error) {
    (void)unused;
    EVP_MD *digest = EVP_MD_fetch(NULL, algorithms[index].openssl_name, NULL);
    if (!digest) {
        ERR_clear_error();
        error_format(error, "this system's OpenSSL does not offer %s", algorithms[index].name);
    }
    return digest;
}

static void free_digest(void *digest) {
    EVP_MD_free(digest);
}

// Sets the result to the hash of the first argument. Looking a digest up takes a lock, and longer
// than hashing an address, so the session keeps it.
static bool hash_with(Call *call, const Algorithm *algorithm) {
    static const Compiler fetcher = {fetch_digest, free_digest};
    const Compiled *digest = session_compile(call->session, &fetcher, TEXT(""),
                                             (int)(algorithm - algorithms), call->error);
    if (!digest)
        return false;
    Text message = call_text(call, 0);
    char *hash = arena_bytes(call->scratch, EVP_MAX_MD_SIZE);
    unsigned size;
    if (hash &&
        EVP_Digest(message.data, message.size, (unsigned char *)hash, &size, digest->object, NULL))
        return call_return_text(call, (Text){hash, size});
    ERR_clear_error();
    return error_set_memory(call->error);
}

static bool return_hash(Call *call, int index) {
    if (!hash_with(call, &algorithms[index]))
        return false;
    if (call->result_type->kind == TYPE_BINARY)
        return true;
    hex_append(call->out, call->result.bytes);
    return call_return_out(call);
}

static bool named_hash(Call *call) {
    return return_hash(call, call->function->variant);
}

static bool sha2(Call *call) {
    static const int sizes[] = {[SHA224] = 224, [SHA256] = 256, [SHA384] = 384, [SHA512] = 512};
    for (int index = SHA224; index <= SHA512; index++)
        if (call_integer(call, 1) == sizes[index])
            return return_hash(call, index);
    return error_set(call->error, "the size must be 224, 256, 384 or 512 bits");
}

static bool resolve_digest(Resolution *resolution) {
    const Argument *name = &resolution->arguments[1];
    return resolve_text_or_binary(resolution) &&
           (!name->is_literal || name->literal.tag != VALUE_BYTES ||
            find_algorithm(name->literal.bytes, resolution->error));
}

static bool digest(Call *call) {
    const Algorithm *algorithm = find_algorithm(call_text(call, 1), call->error);
    return algorithm && hash_with(call, algorithm);
}

static bool keccak256(Call *call) {
    Text message = call_text(call, 0);
    if (call->types[0]->kind == TYPE_TEXT && text_consume(&message, TEXT("0x"))) {
        char *bytes = arena_bytes(call->scratch, message.size / 2);
        if (!bytes)
            return error_set_memory(call->error);
        if (!hex_decode(message, (uint8_t *)bytes))
            return call_return_null(call);
        message = (Text){bytes, message.size / 2};
    }
    uint8_t hash[KECCAK_SIZE];
    keccak_256(message, hash);
    buffer_append_string(call->out, "0x");
    hex_append(call->out, (Text){(const char *)hash, sizeof hash});
    return call_return_out(call);
}

static bool xxhash_64(Call *call) {
    Text message = call_text(call, 0);
    return call_return_integer(call, (int64_t)XXH3_64bits(message.data, message.size));
}

static bool xxhash_128(Call *call) {
    Text message = call_text(call, 0);
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, XXH3_128bits(message.data, message.size));
    hex_append(call->out, (Text){(const char *)hash.digest, sizeof hash.digest});
    return call_return_out(call);
}

#define IN_HEX(name, algorithm, start)                                                             \
    {                                                                                              \
        name "(s ANY) -> VARCHAR", named_hash,                                                     \
            .variant = (algorithm), .resolve = resolve_text_or_binary, .dialect = DIALECT_FLINK,   \
            .help = "The hash of this name, of text or bytes, in hex.",                            \
            .example = "left(" name "('abc'), 8) => " start                                        \
    }

static const Function functions[] = {
    {"_gs_keccak256 keccak256(s ANY) -> VARCHAR", keccak256, .resolve = resolve_text_or_binary,
     .help = "Ethereum's hash, as `0x` and hex. Text that begins with `0x` is hashed as the bytes "
             "it spells, and gives NULL if it spells none.",
     .example = "left(_gs_keccak256('transfer(address,uint256)'), 10) => 0xa9059cbb"},
    {"xxhash(s ANY) -> BIGINT", xxhash_64, .resolve = resolve_text_or_binary,
     .help = "XXH3-64 of text or bytes, as a signed number.",
     .example = "xxhash('') => 3244421341483603138"},
    {"_gs_xxhash(s ANY) -> VARCHAR", xxhash_128, .resolve = resolve_text_or_binary,
     .help = "XXH3-128 of text or bytes, in hex.",
     .example = "_gs_xxhash('') => 99aa06d3014798d86001c324468d497f"},
    {"md5(s ANY) -> VARCHAR", named_hash, .variant = MD5, .resolve = resolve_text_or_binary,
     .help = "MD5 of text or bytes, in hex.",
     .example = "md5('abc') => 900150983cd24fb0d6963f7d28e17f72"},
    {"sha224(s ANY) -> BINARY", named_hash, .variant = SHA224, .resolve = resolve_text_or_binary,
     .help = "SHA-224 of text or bytes.",
     .example = "left(encode(sha224('abc'), 'hex'), 8) => 23097d22"},
    {"sha256(s ANY) -> BINARY", named_hash, .variant = SHA256, .resolve = resolve_text_or_binary,
     .help = "SHA-256 of text or bytes.",
     .example = "left(encode(sha256('abc'), 'hex'), 8) => ba7816bf"},
    {"sha384(s ANY) -> BINARY", named_hash, .variant = SHA384, .resolve = resolve_text_or_binary,
     .help = "SHA-384 of text or bytes.",
     .example = "left(encode(sha384('abc'), 'hex'), 8) => cb00753f"},
    {"sha512(s ANY) -> BINARY", named_hash, .variant = SHA512, .resolve = resolve_text_or_binary,
     .help = "SHA-512 of text or bytes.",
     .example = "left(encode(sha512('abc'), 'hex'), 8) => ddaf35a1"},
    {"digest(s ANY, algorithm VARCHAR) -> BINARY", digest, .resolve = resolve_digest,
     .help = "The hash by `md5`, `sha1`, `sha224`, `sha256`, `sha384`, `sha512`, `blake2s` or "
             "`blake2b`.",
     .example = "digest('abc', 'md5') => 0x900150983cd24fb0d6963f7d28e17f72"},
    {"sha2(s ANY, bits BIGINT) -> VARCHAR", sha2, .resolve = resolve_text_or_binary,
     .dialect = DIALECT_FLINK, .help = "SHA-224, -256, -384 or -512 of text or bytes, in hex.",
     .example = "left(sha2('abc', 384), 8) => cb00753f"},
    IN_HEX("sha1", SHA1, "a9993e36"),
    IN_HEX("sha224", SHA224, "23097d22"),
    IN_HEX("sha256", SHA256, "ba7816bf"),
    IN_HEX("sha384", SHA384, "cb00753f"),
    IN_HEX("sha512", SHA512, "ddaf35a1"),
};

const FunctionFamily hash_functions = {"Hashes", functions, COUNT_OF(functions)};
