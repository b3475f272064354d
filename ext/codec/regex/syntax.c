#include "ext/codec/regex/syntax.h"

#include "ext/base/utf8.h"
#include "ext/codec/regex/property.h"
#include "ext/codec/regex/regex.h"

enum { MAX_CLASS_DEPTH = 32, MAX_GROUP_DEPTH = 250 };

// Unicode's word characters, which are Rust's. PCRE2's \w has no combining marks, joiners or
// circled letters, and has numbers such as ½.
#define WORD_MEMBERS                                                                               \
    "\\p{L}\\p{M}\\p{Nd}\\p{Nl}\\p{Pc}\\x{200c}\\x{200d}\\x{24b6}-\\x{24e9}"                       \
    "\\x{1f130}-\\x{1f149}\\x{1f150}-\\x{1f169}\\x{1f170}-\\x{1f189}"
#define WORD "[" WORD_MEMBERS "]"
#define NOT_WORD "[^" WORD_MEMBERS "]"
#define WORD_START "(?:(?<!" WORD ")(?=" WORD "))"
#define WORD_END "(?:(?<=" WORD ")(?!" WORD "))"

// An entry stands before any that it begins with.
static const struct {
    const char *escape, *ascii, *unicode;
} word_escapes[] = {
    {"\\w", "\\w", WORD},
    {"\\W", "\\W", NOT_WORD},
    {"\\<", "\\b(?=\\w)", WORD_START},
    {"\\b{start}", "\\b(?=\\w)", WORD_START},
    {"\\>", "\\b(?<=\\w)", WORD_END},
    {"\\b{end}", "\\b(?<=\\w)", WORD_END},
    {"\\b", "\\b", "(?(?<=" WORD ")(?!" WORD ")|(?=" WORD "))"},
    {"\\B", "\\B", "(?(?<=" WORD ")(?=" WORD ")|(?!" WORD "))"},
};

typedef struct {
    Text rest;
    bool is_java;
    bool has_unicode_words; // \w and its kin must be spelt out
    bool ignores_case;      // at this point of the pattern
    Buffer *out;
    Error *error;
} Translator;

static void copy(Translator *translator, size_t size) {
    buffer_append(translator->out, text_take(translator->rest, size));
    translator->rest = text_drop(translator->rest, size);
}

static void copy_through(Translator *translator, Text end) {
    size_t offset = text_find(translator->rest, end);
    copy(translator, offset == TEXT_NOT_FOUND ? translator->rest.size : offset + end.size);
}

static bool is_at(const Translator *translator, const char *prefix) {
    return text_starts_with(translator->rest, text_of(prefix));
}

static bool replace(Translator *translator, const char *theirs, const char *ours) {
    if (!text_consume(&translator->rest, text_of(theirs)))
        return false;
    buffer_append_string(translator->out, ours);
    return true;
}

static bool replace_code_point(Translator *translator, const char *escape, size_t digits) {
    if (!replace(translator, escape, "\\x{"))
        return false;
    if (text_consume(&translator->rest, TEXT("{"))) {
        copy_through(translator, TEXT("}"));
    } else {
        copy(translator, digits);
        buffer_append_byte(translator->out, '}');
    }
    return true;
}

// Rust's [:alpha:], Java's \p{Alpha} and their kin are ASCII, where PCRE2's would be Unicode.
static const struct {
    const char *name, *members;
} ascii_classes[] = {
    {"alnum", "0-9A-Za-z"},
    {"alpha", "A-Za-z"},
    {"ascii", "\\0-\\x7f"},
    {"blank", "\\t\\x20"},
    {"cntrl", "\\0-\\x1f\\x7f"},
    {"digit", "0-9"},
    {"graph", "!-~"},
    {"lower", "a-z"},
    {"print", "\\x20-~"},
    {"punct", "!-/:-@[-`{-~"},
    {"space", "\\t-\\r\\x20"},
    {"upper", "A-Z"},
    {"word", "0-9A-Z_a-z"},
    {"xdigit", "0-9A-Fa-f"},
};

// Takes such a class's name and then `closer` off `*rest`, and gives its members; or else NULL.
static const char *take_ascii_class(const Translator *translator, Text *rest, Text closer) {
    for (size_t i = 0; i < COUNT_OF(ascii_classes); i++) {
        const char *name = ascii_classes[i].name;
        Text after = text_drop(*rest, strlen(name));
        if ((translator->is_java ? text_is_any_case : text_is)(text_take(*rest, strlen(name)),
                                                               name) &&
            text_consume(&after, closer)) {
            *rest = after;
            return ascii_classes[i].members;
        }
    }
    return NULL;
}

// Writes the members of such a class of Java's, for between brackets.
static bool translate_java_class(Translator *translator) {
    Text rest = translator->rest;
    if (!translator->is_java || !text_consume(&rest, TEXT("\\p{")))
        return false;
    const char *members = take_ascii_class(translator, &rest, TEXT("}"));
    if (!members)
        return false;
    buffer_append_string(translator->out, members);
    translator->rest = rest;
    return true;
}

// property: ("\p" | "\P") (letter | "{" name "}")
static void translate_property(Translator *translator) {
    bool is_negated = is_at(translator, "\\P");
    Text name = text_drop(translator->rest, 2);
    size_t size = text_consume(&name, TEXT("{")) ? text_find(name, TEXT("}")) : TEXT_NOT_FOUND;
    if (size == TEXT_NOT_FOUND) {
        copy(translator, 3);
        return;
    }
    regex_append_property(translator->out, text_take(name, size), is_negated,
                          translator->ignores_case);
    translator->rest = text_drop(name, size + 1);
}

static bool translate_word_escape(Translator *translator) {
    for (size_t i = 0; i < COUNT_OF(word_escapes); i++)
        if (replace(translator, word_escapes[i].escape,
                    translator->has_unicode_words ? word_escapes[i].unicode
                                                  : word_escapes[i].ascii))
            return true;
    return false;
}

static bool translate_escape(Translator *translator) {
    if (replace_code_point(translator, "\\x", 2) || replace_code_point(translator, "\\u", 4) ||
        replace_code_point(translator, "\\U", 8))
        return true;
    size_t start = translator->out->size;
    buffer_append_byte(translator->out, '[');
    if (translate_java_class(translator)) {
        buffer_append_byte(translator->out, ']');
        return true;
    }
    translator->out->size = start;
    if (is_at(translator, "\\p") || is_at(translator, "\\P")) {
        translate_property(translator);
        return true;
    }
    if (translator->is_java && is_at(translator, "\\Q")) {
        copy_through(translator, TEXT("\\E"));
        return true;
    }
    if (!translator->is_java && translator->rest.size > 1) {
        if (replace(translator, "\\v", "\\x0b") || translate_word_escape(translator))
            return true;
        char letter = translator->rest.data[1];
        if (ascii_is_digit(letter))
            return error_set(translator->error, "back-references are not supported");
        if (ascii_is_letter(letter) && !strchr("aAdDfnrsStz", letter))
            return error_set(translator->error, "there is no escape \\%c", letter);
    }
    copy(translator, 2);
    return true;
}

// ---- Classes. Both engines nest them and have set operators, as in [a-z&&[^aeiou]]. PCRE2 has
// neither, so a union becomes alternatives and an operator a look-behind.

static bool is_at_operator(const Translator *translator) {
    return is_at(translator, "&&") || (!translator->is_java && is_at(translator, "--"));
}

static bool translate_named_class(Translator *translator) {
    Text rest = translator->rest;
    if (translator->is_java || !text_consume(&rest, TEXT("[:")))
        return false;
    bool is_negated = text_consume(&rest, TEXT("^"));
    const char *members = take_ascii_class(translator, &rest, TEXT(":]"));
    if (!members)
        return false;
    buffer_format(translator->out, "[%s%s]", is_negated ? "^" : "", members);
    translator->rest = rest;
    return true;
}

// Spelt out, \W is a class of its own.
static bool is_at_class(const Translator *translator) {
    return is_at(translator, "[") || (translator->has_unicode_words && is_at(translator, "\\W"));
}

// An escape between brackets.
static bool translate_member_escape(Translator *translator) {
    if (!translator->is_java && (is_at(translator, "\\b") || is_at(translator, "\\B")))
        return error_set(translator->error, "a class cannot hold a word boundary");
    if (is_at(translator, "\\<") || is_at(translator, "\\>")) {
        copy(translator, 2);
        return true;
    }
    bool is_set = translator->rest.size > 1 && translator->rest.data[1] &&
                  strchr("dDsSwWpP", translator->rest.data[1]);
    bool is_spelt_out = translator->has_unicode_words && replace(translator, "\\w", WORD_MEMBERS);
    if (!is_spelt_out && !translate_escape(translator))
        return false;
    if (is_set && !is_at_operator(translator))
        replace(translator, "-", "\\-"); // no range, as in [\w-.]
    return true;
}

// members: (character | range | escape)+
static bool translate_members(Translator *translator) {
    if (is_at(translator, "^") || is_at(translator, ":") || is_at(translator, ".") ||
        is_at(translator, "="))
        buffer_append_byte(translator->out, '\\'); // special at the start, to PCRE2
    do {
        if (translate_java_class(translator))
            continue;
        if (!translator->is_java && is_at(translator, "~~"))
            return error_set(translator->error, "the class operator ~~ is not supported");
        if (!is_at(translator, "\\"))
            copy(translator, 1);
        else if (!translate_member_escape(translator))
            return false;
    } while (translator->rest.size && !is_at(translator, "]") && !is_at_operator(translator) &&
             !is_at_class(translator));
    return true;
}

static bool translate_class(Translator *translator, int depth);

// union: (members | "[:" ["^"] name ":]" | class)+
static bool translate_union(Translator *translator, int depth) {
    buffer_append_string(translator->out, "(?>"); // any one match will do: each is one character
    for (;;) {
        if (is_at(translator, "[")) {
            if (!translate_named_class(translator) && !translate_class(translator, depth + 1))
                return false;
        } else if (is_at_class(translator)) {
            translate_word_escape(translator);
        } else {
            buffer_append_byte(translator->out, '[');
            if (!translate_members(translator))
                return false;
            buffer_append_byte(translator->out, ']');
        }
        if (translator->rest.size == 0 || is_at(translator, "]") || is_at_operator(translator))
            break;
        buffer_append_byte(translator->out, '|');
    }
    buffer_append_byte(translator->out, ')');
    return true;
}

// compound: "[" ["^"] union (("&&" | "--") union)* "]"
static bool translate_compound(Translator *translator, int depth) {
    replace(translator, "[", "(?:");
    bool is_negated = replace(translator, "^", "[\\s\\S](?<!");
    if (!translate_union(translator, depth))
        return false;
    while (replace(translator, "&&", "(?<=") || replace(translator, "--", "(?<!")) {
        if (!translate_union(translator, depth))
            return false;
        buffer_append_byte(translator->out, ')');
    }
    return replace(translator, "]", is_negated ? "))" : ")") ||
           error_set(translator->error, "a [ is not closed");
}

// class: "[" ["^"] members "]" | compound
static bool translate_class(Translator *translator, int depth) {
    if (depth > MAX_CLASS_DEPTH)
        return error_set(translator->error, "classes nest more than %d deep", MAX_CLASS_DEPTH);
    Text start = translator->rest;
    size_t size = translator->out->size;
    copy(translator, is_at(translator, "[^") ? 2 : 1);
    if (!is_at_class(translator)) {
        if (!translate_members(translator))
            return false;
        if (replace(translator, "]", "]"))
            return true;
    }
    translator->rest = start;
    translator->out->size = size;
    return translate_compound(translator, depth);
}

// ---- Whole patterns

static size_t count_leading(Text text, const char *set) {
    size_t count = 0;
    while (count < text.size && text.data[count] && strchr(set, text.data[count]))
        count++;
    return count;
}

// Under x, both engines pass over blanks within a class too. PCRE2 does that under xx.
static void copy_flags(Translator *translator, const char *flags) {
    while (count_leading(translator->rest, flags))
        if (!replace(translator, "x", "xx"))
            copy(translator, 1);
}

// opening: "(" | "(?" flags [":"] | "(?" ["P"] "<" name ">"
// PCRE2 has many more, for recursion, conditions and directives. Java has some of those.
static bool translate_opening(Translator *translator) {
    if (is_at(translator, "(*"))
        return error_set(translator->error, "a * has nothing to repeat");
    if (!replace(translator, "(?", "(?")) {
        copy(translator, 1);
        return true;
    }
    if (translator->is_java && is_at(translator, "U"))
        return error_set(translator->error,
                         "the flag U is not supported; write \\p{L} for any letter");
    if (translator->is_java) {
        copy_flags(translator, "imsx");
        return true;
    }
    if (count_leading(text_drop(translator->rest, is_at(translator, "<")), "=!"))
        return error_set(translator->error, "look-around is not supported");
    if (is_at(translator, "<") || is_at(translator, "P<")) {
        copy_through(translator, TEXT(">"));
        return true;
    }
    do
        copy_flags(translator, "imsxU");
    while (replace(translator, "u", "")); // Unicode is always on
    if (replace(translator, "-", "-"))
        copy(translator, count_leading(translator->rest, "imsxU"));
    return is_at(translator, ")") || replace(translator, ":", ":") ||
           error_set(translator->error, "a group's flags are i, m, s, x and U");
}

// repeat: ("*" | "+" | "?" | "{" count ["," [count]] "}") ["?"]
static bool translate_repeat(Translator *translator) {
    if (replace(translator, "{", "{")) {
        size_t digits = count_leading(translator->rest, "0123456789");
        copy(translator, count_leading(translator->rest, "0123456789,"));
        if (!digits || !is_at(translator, "}"))
            return error_set(translator->error, "a { must hold a count; \\{ is the character");
    }
    copy(translator, 1);
    replace(translator, "?", "?");
    return true;
}

// Makes one group of what was written from `start` on.
static void enclose(Buffer *out, size_t start) {
    size_t size = out->size - start;
    buffer_append(out, TEXT("(?:)"));
    if (out->failed)
        return;
    memmove(out->data + start + 3, out->data + start, size);
    memcpy(out->data + start, "(?:", 3);
}

// To Rust a repeat of a repeat, as in `a{2}+`, is just that; PCRE2 would make it possessive.
static bool translate_repeats(Translator *translator, size_t start) {
    for (int count = 0; count_leading(text_take(translator->rest, 1), "*+?{"); count++) {
        if (count == MAX_GROUP_DEPTH)
            return error_set(translator->error, "repeats nest more than %d deep", MAX_GROUP_DEPTH);
        if (count)
            enclose(translator->out, start);
        if (!translate_repeat(translator))
            return false;
    }
    return true;
}

static bool translate_sequence(Translator *translator, int depth);

// group: opening sequence
// The flags in "(?i:…)" end with that group, and those in "(?i)" with the group around it.
static bool translate_group(Translator *translator, int depth) {
    bool outside = translator->ignores_case;
    Text rest = translator->rest;
    size_t size = text_consume(&rest, TEXT("(?")) ? count_leading(rest, "imsxUu-") : 0;
    Text flags = text_take(rest, size);
    size_t place = text_find(flags, TEXT("i"));
    if (place != TEXT_NOT_FOUND)
        translator->ignores_case = place < text_find(flags, TEXT("-"));
    if (!translate_opening(translator) || !translate_sequence(translator, depth + 1))
        return false;
    if (!text_starts_with(text_drop(rest, size), TEXT(")")))
        translator->ignores_case = outside;
    return true;
}

// atom: escape | class | group ")" | character
static bool translate_atom(Translator *translator, int depth) {
    if (is_at(translator, "\\"))
        return translate_escape(translator);
    if (is_at(translator, "["))
        return translate_class(translator, 1);
    if (is_at(translator, "(") && !translate_group(translator, depth))
        return false;
    copy(translator, utf8_offset(translator->rest, 1));
    return true;
}

// sequence: (atom repeat*)*
static bool translate_sequence(Translator *translator, int depth) {
    if (depth > MAX_GROUP_DEPTH)
        return error_set(translator->error, "groups nest more than %d deep", MAX_GROUP_DEPTH);
    while (translator->rest.size && !(depth && is_at(translator, ")"))) {
        size_t start = translator->out->size;
        if (!translate_atom(translator, depth) ||
            !(translator->is_java || translate_repeats(translator, start)))
            return false;
    }
    return true;
}

bool regex_translate(Buffer *out, Text pattern, int flags, bool spells_out_words, Error *error) {
    bool is_java = flags & REGEX_JAVA;
    Translator translator = {.rest = pattern,
                             .is_java = is_java,
                             .has_unicode_words = !is_java && spells_out_words,
                             .ignores_case = flags & REGEX_IGNORE_CASE,
                             .out = out,
                             .error = error};
    return translate_sequence(&translator, 0);
}

void regex_translate_similar(Buffer *out, Text pattern, int32_t escape) {
    buffer_append_string(out, "(?s)\\A(?:");
    for (bool is_in_class = false; pattern.size;) {
        int32_t character = utf8_next(&pattern);
        if (character == escape && pattern.size) {
            character = utf8_next(&pattern);
            bool is_shorthand = character > 0 && character < 0x80 && strchr("dDsSwW", character);
            buffer_format(out, is_shorthand ? "\\%c" : "\\x{%x}", character);
        } else if (is_in_class && character == '[' && text_starts_with(pattern, TEXT(":"))) {
            Text name;
            text_split(&pattern, ']', &name);
            buffer_append_byte(out, '[');
            for (size_t i = 0; i < name.size; i++)
                buffer_append_byte(out, ascii_lower(name.data[i]));
            buffer_append_byte(out, ']');
        } else if (!is_in_class && (character == '%' || character == '_')) {
            buffer_append_string(out, character == '%' ? ".*" : ".");
        } else {
            if (character == '\\' ||
                (!is_in_class && (character == '.' || character == '^' || character == '$')))
                buffer_append_byte(out, '\\');
            utf8_append(out, character);
            is_in_class = character == '[' || (is_in_class && character != ']');
        }
    }
    buffer_append_string(out, ")\\z");
}
