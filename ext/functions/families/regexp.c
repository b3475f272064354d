// Regular expressions. The functions that Turbo takes from Flink answer an invalid pattern with
// NULL; DataFusion's, and its longer forms of the same names, with an error.
#include "ext/base/hash_table.h"
#include "ext/base/utf8.h"
#include "ext/codec/json/json.h"
#include "ext/codec/number.h"
#include "ext/codec/regex/regex.h"
#include "ext/functions/session.h"

#include <inttypes.h>

// ---- Patterns

static void *compile_strictly(Text pattern, int flags, Error *error) {
    Regex *regex = regex_compile(pattern, flags, error);
    if (!regex)
        error_format_prefix(error, "invalid regular expression '%.*s'", TEXT_BRIEF(pattern));
    return regex;
}

// What an invalid pattern compiles to, so that it too is cached.
static char invalid_pattern;

static void *compile_leniently(Text pattern, int flags, Error *error) {
    Regex *regex = regex_compile(pattern, flags, error);
    return regex || error->kind == ERROR_MEMORY ? (void *)regex : &invalid_pattern;
}

static void destroy(void *regex) {
    if (regex != &invalid_pattern)
        regex_free(regex);
}

static const Compiler strict = {compile_strictly, destroy};
static const Compiler lenient = {compile_leniently, destroy};

static bool check_pattern(Resolution *resolution) {
    // With flags, a pattern may read differently.
    return resolution->count > 2 || resolution_check_literal(resolution, 1, &strict);
}

// The flag `g` is no part of a pattern, and is passed over where it is allowed.
static bool read_flags(Text text, bool allows_global, int *flags, Error *error) {
    static const char letters[] = "imsUxg";
    static const int meanings[] = {REGEX_IGNORE_CASE, REGEX_MULTILINE, REGEX_DOT_ALL,
                                   REGEX_UNGREEDY,    REGEX_EXTENDED,  0};
    for (size_t i = 0; i < text.size; i++) {
        const char *letter = memchr(letters, text.data[i], COUNT_OF(meanings));
        if (!letter || (*letter == 'g' && !allows_global)) {
            error_format(error, "invalid flags '%.*s'", TEXT_BRIEF(text));
            return error_hint(error, "use i, m, s, U or x; only regexp_replace takes g");
        }
        *flags |= meanings[letter - letters];
    }
    return true;
}

// ---- Searches. Every function takes its subject first and its pattern second.

typedef struct {
    bool (*run)(Call *call, Regex *regex);
    size_t flags_index; // of the argument, in DataFusion's forms; 0 in Flink's
    bool allows_global;
} Search;

// Where a NULL gets this far, it stands for no flags or, in Flink's forms, for the default group.
static bool lacks_argument(const Call *call, const Search *how) {
    size_t count = how->flags_index ? call->count : 2;
    for (size_t i = 0; i < count; i++)
        if (!call_has(call, i) && (i == 0 || i != how->flags_index))
            return true;
    return false;
}

static bool search(Call *call) {
    const Search *how = call->function->data;
    if (lacks_argument(call, how))
        return call_return_null(call);
    int flags = call->function->dialect == DIALECT_FLINK ? REGEX_JAVA : 0;
    if (how->flags_index && call_has(call, how->flags_index) &&
        !read_flags(call_text(call, how->flags_index), how->allows_global, &flags, call->error))
        return false;
    void *regex = call_compiled(call, 1, how->flags_index ? &strict : &lenient, flags);
    if (regex == &invalid_pattern)
        return call_return_null(call);
    return regex && how->run(call, regex) && regex_check(regex, call->error);
}

static void append_group(Buffer *list, const Regex *regex, size_t number) {
    json_append_comma(list);
    Text group;
    if (regex_group(regex, number, &group))
        json_append_string(list, group);
    else
        buffer_append_string(list, "null");
}

// An optional argument that counts from 1.
static bool read_ordinal(Call *call, size_t index, const char *name, size_t *ordinal) {
    int64_t value = call_has(call, index) ? call_integer(call, index) : 1;
    *ordinal = (size_t)value;
    return value > 0 || error_set(call->error, "%s must be positive, not %" PRId64, name, value);
}

static bool like(Call *call, Regex *regex) {
    regex_start(regex, call_text(call, 0));
    return call_return_boolean(call, regex_next(regex));
}

static bool match(Call *call, Regex *regex) {
    regex_start(regex, call_text(call, 0));
    if (!regex_next(regex))
        return call_return_null(call);
    size_t count = regex_group_count(regex);
    buffer_append_byte(call->out, '[');
    for (size_t number = count ? 1 : 0; number <= count; number++) {
        Text group;
        if (regex_group(regex, number, &group)) // Arrow leaves out a group that took no part
            append_group(call->out, regex, number);
        if (!call_check_size(call, 1, call->out->size))
            return false;
    }
    buffer_append_byte(call->out, ']');
    return call_return_out(call);
}

static bool extract(Call *call, Regex *regex) {
    Text group;
    regex_start(regex, call_text(call, 0));
    if (regex_next(regex) &&
        regex_group(regex, call_has(call, 2) ? (size_t)call_integer(call, 2) : 0, &group))
        return call_return_text(call, group);
    return call_return_null(call);
}

static bool extract_all(Call *call, Regex *regex) {
    size_t number = call->count > 2 ? (size_t)call_integer(call, 2) : 1;
    regex_start(regex, call_text(call, 0));
    if (number > regex_group_count(regex))
        return call_return_null(call);
    buffer_append_byte(call->out, '[');
    while (regex_next(regex)) {
        append_group(call->out, regex, number);
        if (!call_check_size(call, 1, call->out->size))
            return false;
    }
    buffer_append_byte(call->out, ']');
    return call_return_out(call);
}

static bool count(Call *call, Regex *regex) {
    size_t start;
    if (!read_ordinal(call, 2, "the start", &start))
        return false;
    Text text = call_text(call, 0);
    regex_start(regex, text_drop(text, utf8_offset(text, start - 1)));
    int64_t matches = 0;
    while (regex_next(regex))
        matches++;
    return call_return_integer(call, matches);
}

static bool instr(Call *call, Regex *regex) {
    size_t start, nth;
    if (!read_ordinal(call, 2, "the start", &start) || !read_ordinal(call, 3, "nth", &nth))
        return false;
    size_t skipped = utf8_offset(call_text(call, 0), start - 1);
    Text group, subject = regex_start(regex, text_drop(call_text(call, 0), skipped));
    while (nth && regex_next(regex))
        nth--;
    if (nth || !regex_group(regex, call->count > 5 ? (size_t)call_integer(call, 5) : 0, &group))
        return call_return_integer(call, 0);
    Text before = text_between(subject.data, group.data);
    // Goldsky's own short form counts bytes.
    bool counts_bytes = call->count < 5 && call->function->dialect == DIALECT_TURBO;
    return call_return_integer(
        call, (int64_t)(counts_bytes ? skipped + before.size + 1 : start + utf8_length(before)));
}

// ---- Replacing

static Text take_while(Text *rest, bool (*belongs)(char)) {
    size_t size = 0;
    while (size < rest->size && belongs(rest->data[size]))
        size++;
    Text taken = text_take(*rest, size);
    *rest = text_drop(*rest, size);
    return taken;
}

// reference: "\" ["\"] digits | "$" name | "${" name "}"
static bool take_reference(Text *template, Text *name) {
    Text rest = *template;
    *name = TEXT("");
    if (text_consume(&rest, TEXT("\\"))) {
        text_consume(&rest, TEXT("\\"));
        *name = take_while(&rest, ascii_is_digit);
    } else if (text_consume(&rest, TEXT("$"))) {
        bool is_braced = text_consume(&rest, TEXT("{"));
        *name = take_while(&rest, ascii_is_word);
        if (is_braced && !text_consume(&rest, TEXT("}")))
            return false;
    }
    if (name->size)
        *template = rest;
    return name->size;
}

static bool expand(Call *call, const Regex *regex, Text template) {
    while (template.size) {
        Text name, group;
        int64_t number;
        if (!take_reference(&template, &name)) {
            buffer_append_byte(call->out, template.data[0]);
            template = text_drop(template, text_starts_with(template, TEXT("$$")) ? 2 : 1);
        } else if (regex_group(regex,
                               number_parse_integer(name, &number) ? (size_t)number
                                                                   : regex_group_named(regex, name),
                               &group)) {
            if (!call_check_size(call, 1, call->out->size + group.size))
                return false;
            buffer_append(call->out, group);
        }
    }
    return true;
}

static bool replace(Call *call, Regex *regex) {
    bool is_literal = call->count == 3;
    bool is_global = is_literal || text_find(call_text(call, 3), TEXT("g")) != TEXT_NOT_FOUND;
    Text found, subject = regex_start(regex, call_text(call, 0));
    const char *copied = subject.data;
    while (regex_next(regex) && regex_group(regex, 0, &found)) {
        buffer_append(call->out, text_between(copied, found.data));
        copied = found.data + found.size;
        if (is_literal)
            buffer_append(call->out, call_text(call, 2));
        else if (!expand(call, regex, call_text(call, 2)))
            return false;
        if (!call_check_size(call, 1, call->out->size))
            return false;
        if (!is_global)
            break;
    }
    Text tail = text_between(copied, subject.data + subject.size);
    if (call->out->size == 0)
        return call_return_text(call, tail);
    buffer_append(call->out, tail);
    return call_return_out(call);
}

// ---- Splitting

// Takes what stands before the next delimiter off `*rest`, which has no `data` after the last
// piece.
static Text take_piece(Regex *delimiter, Text *rest) {
    Text found, piece = *rest;
    *rest = (Text){0};
    while (regex_next(delimiter) && regex_group(delimiter, 0, &found))
        if (found.size || found.data > piece.data) {
            *rest = text_between(found.data + found.size, piece.data + piece.size);
            return text_between(piece.data, found.data);
        }
    return piece;
}

static Regex *delimiter_of(Call *call, size_t index, Text otherwise) {
    Compiled *compiled = session_compile(call->session, &strict,
                                         index < call->count ? call_text(call, index) : otherwise,
                                         REGEX_JAVA, call->error);
    return compiled ? compiled->object : NULL;
}

typedef struct {
    Text key, value; // a NULL has no `data`
} Entry;

// The pairs are all cut out first, since the two delimiters may be one Regex.
static bool split_entries(Call *call, Entry **entries, size_t *count) {
    Regex *between = delimiter_of(call, 1, TEXT(","));
    Regex *within = between ? delimiter_of(call, 2, TEXT("=")) : NULL;
    if (!within)
        return false;
    VECTOR(Entry) pairs = {0};
    Text rest = arena_copy(call->scratch, regex_start(between, call_text(call, 0)));
    for (regex_start(between, rest); rest.data;)
        if (!vector_push(call->scratch, &pairs, (Entry){take_piece(between, &rest)}))
            return error_set_memory(call->error);
    while (pairs.count && pairs.items[pairs.count - 1].key.size == 0)
        pairs.count--;
    bool ok = regex_check(between, call->error);
    for (Entry *pair = pairs.items; ok && pair != vector_end(&pairs); pair++) {
        pair->value = regex_start(within, pair->key);
        pair->key = take_piece(within, &pair->value);
        ok = regex_check(within, call->error);
    }
    *entries = pairs.items;
    *count = pairs.count;
    return ok;
}

static bool str_to_map(Call *call) {
    Entry *entries;
    size_t count;
    if (!split_entries(call, &entries, &count))
        return false;
    HashTable latest = {0};
    for (size_t i = 0; i < count; i++)
        call->out->failed |= !hash_table_put(&latest, entries[i].key, &entries[i]);
    buffer_append_byte(call->out, '{');
    for (size_t i = 0; i < count; i++) {
        if (hash_table_get(&latest, entries[i].key) != &entries[i])
            continue;
        json_append_key(call->out, entries[i].key);
        if (entries[i].value.data)
            json_append_string(call->out, entries[i].value);
        else
            buffer_append_string(call->out, "null");
    }
    buffer_append_byte(call->out, '}');
    hash_table_free(&latest);
    return call_return_out(call);
}

#define SEARCH(...)                                                                                \
    search, .data = &(const Search) {                                                              \
        __VA_ARGS__                                                                                \
    }

// One declaration for Turbo's patterns, and its twin for Flink's.
#define IN_BOTH_DIALECTS(signature, run, ...)                                                      \
    {signature, SEARCH(run), __VA_ARGS__}, {                                                       \
        signature, SEARCH(run), .dialect = DIALECT_FLINK, __VA_ARGS__                              \
    }

static const Function functions[] = {
    {"regexp_like regexp similar(s VARCHAR, pattern VARCHAR, flags VARCHAR?) -> BOOLEAN",
     SEARCH(like, .flags_index = 2), .flags = FUNCTION_TAKES_NULL, .resolve = check_pattern,
     .help = "Whether `pattern` matches anywhere in `s`; also written `s ~ pattern`.",
     .example = "regexp_like('0xAB', '^0x[a-f]+$', 'i') => true"},
    {"regexp(s VARCHAR, pattern VARCHAR) -> BOOLEAN", SEARCH(like), .dialect = DIALECT_FLINK,
     .help = "Whether `pattern` matches anywhere in `s`.",
     .example = "regexp('in 15 ms', '(?<=in )\\d+') => true"},
    {"regexp_match(s VARCHAR, pattern VARCHAR, flags VARCHAR?) -> LIST<VARCHAR>",
     SEARCH(match, .flags_index = 2), .flags = FUNCTION_TAKES_NULL, .resolve = check_pattern,
     .help = "The groups of the first match, or the match if there are no groups; else NULL.",
     .example = "regexp_match('id=7', '(\\w+)=(\\d)') => [\"id\",\"7\"]"},
    IN_BOTH_DIALECTS(
        "regexp_extract regexpextract(s VARCHAR, pattern VARCHAR, group BIGINT?) -> VARCHAR",
        extract, .flags = FUNCTION_TAKES_NULL,
        .help = "A group of the first match, or all of it; NULL if there is none.",
        .example = "regexp_extract('took 15ms', '(\\d+)(\\w+)', 2) => ms"),
    IN_BOTH_DIALECTS("regexp_extract_all regexpextractall(s VARCHAR, pattern VARCHAR, "
                     "group BIGINT?) -> LIST<VARCHAR>",
                     extract_all, .help = "A group, by default the first, of every match.",
                     .example = "regexp_extract_all('a=1,b=2', '(\\w)=') => [\"a\",\"b\"]"),
    IN_BOTH_DIALECTS("regexp_substr regexpsubstr(s VARCHAR, pattern VARCHAR) -> VARCHAR", extract,
                     .help = "The first match, or NULL.",
                     .example = "regexp_substr('gas 21k', '\\d+k') => 21k"),
    IN_BOTH_DIALECTS("regexp_count regexpcount(s VARCHAR, pattern VARCHAR) -> BIGINT", count,
                     .help = "The number of matches that do not overlap.",
                     .example = "regexp_count('a1b22', '\\d+') => 2"),
    {"regexp_count(s VARCHAR, pattern VARCHAR, start BIGINT, flags VARCHAR?) -> BIGINT",
     SEARCH(count, .flags_index = 3), .flags = FUNCTION_TAKES_NULL,
     .help = "The number of matches from position `start`.",
     .example = "regexp_count('aAa', 'a', 2, 'i') => 2"},
    IN_BOTH_DIALECTS("regexp_instr regexpinstr(s VARCHAR, pattern VARCHAR, start BIGINT?, "
                     "nth BIGINT?) -> BIGINT",
                     instr,
                     .help = "The position of the `nth` match from `start` (in bytes, except in "
                             "Flink SQL); 0 if there is none.",
                     .example = "regexp_instr('ab12cd3', '\\d+', 1, 2) => 7"),
    {"regexp_instr(s VARCHAR, pattern VARCHAR, start BIGINT, nth BIGINT, flags VARCHAR, "
     "group BIGINT?) -> BIGINT",
     SEARCH(instr, .flags_index = 4), .flags = FUNCTION_TAKES_NULL,
     .help =
         "The position, in characters, of the `nth` match from `start`, or of one of its groups.",
     .example = "regexp_instr('éAb', 'a(b)', 1, 1, 'i', 1) => 3"},
    IN_BOTH_DIALECTS(
        "regexp_replace regexpreplace(s VARCHAR, pattern VARCHAR, new VARCHAR) -> VARCHAR", replace,
        .help = "`s` with the literal text `new` in place of every match.",
        .example = "regexp_replace('a1b22', '\\d+', '#') => a#b#"),
    {"regexp_replace(s VARCHAR, pattern VARCHAR, new VARCHAR, flags VARCHAR) -> VARCHAR",
     SEARCH(replace, .flags_index = 3, .allows_global = true),
     .help = "`s` with `new` in place of the first match, or of all with the flag `g`; `\\1`, "
             "`\\\\1` and "
             "`${1}` in `new` stand for a group.",
     .example = "regexp_replace('a1b2', '(\\d)', '[\\1]', 'g') => a[1]b[2]"},
    {"str_to_map(s VARCHAR, between VARCHAR?, within VARCHAR?) -> MAP<VARCHAR, VARCHAR>",
     str_to_map, .dialect = DIALECT_FLINK,
     .help = "The pairs in `s`, given patterns for what stands `between` them (`,`) and `within` "
             "each (`=`). The last of a key counts.",
     .example = "str_to_map('a=1,b,a=2=3') => {\"b\":null,\"a\":\"2=3\"}"},
};

const FunctionFamily regexp_functions = {"Patterns", functions, COUNT_OF(functions)};
