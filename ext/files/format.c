#include "ext/files/format.h"

#include "ext/files/methods.h"

#include <assert.h>

extern const FormatMethods csv_format, tsv_format, json_format, parquet_format, lines_format,
    avro_format;

static const FormatMethods *const formats[] = {
    [FILE_FORMAT_CSV] = &csv_format,   [FILE_FORMAT_TSV] = &tsv_format,
    [FILE_FORMAT_JSON] = &json_format, [FILE_FORMAT_PARQUET] = &parquet_format,
    [FILE_FORMAT_AVRO] = &avro_format, [FILE_FORMAT_LINES] = &lines_format,
};

const FormatMethods *format_methods(FileFormat format) {
    assert(format != FILE_FORMAT_UNKNOWN);
    return formats[format];
}

FileFormat format_recognise(Text head) {
    for (FileFormat format = FILE_FORMAT_CSV; format < COUNT_OF(formats); format++)
        if (formats[format]->recognises && formats[format]->recognises(head))
            return format;
    return FILE_FORMAT_CSV;
}

static FileFormat format_named(Text name) {
    for (FileFormat format = FILE_FORMAT_CSV; format < COUNT_OF(formats); format++)
        for (Text names = text_of(formats[format]->names), known; text_split(&names, '|', &known);)
            if (text_equal_any_case(name, known))
                return format;
    return FILE_FORMAT_UNKNOWN;
}

bool file_format_parse(Text name, FileFormat *format, Error *error) {
    *format = format_named(name);
    if (*format != FILE_FORMAT_UNKNOWN)
        return true;
    error_format(error, "the format '%.*s' is not supported", TEXT_BRIEF(name));
    return error_hint(error,
                      "the formats are csv, tsv, json (or jsonl, ndjson), parquet, avro and lines");
}

bool file_delimiter_parse(Text option, char *delimiter, Error *error) {
    if (text_is(option, "\\t") || text_is_any_case(option, "tab"))
        option = TEXT("\t");
    if (option.size != 1 || (option.data[0] & 0x80) || strchr("\"\r\n", option.data[0])) {
        error_format(error, "'%.*s' cannot be a delimiter", TEXT_BRIEF(option));
        return error_hint(error, "give one ASCII character such as ';', or the word tab");
    }
    *delimiter = option.data[0];
    return true;
}

bool file_escape_check(Text option, char delimiter, Error *error) {
    char escape = option.size == 1 ? option.data[0] : '\0';
    if (escape > ' ' && escape <= '~' && !ascii_is_word(escape) && escape != delimiter &&
        !strchr(",;|", escape))
        return true;
    error_format(error, "'%.*s' cannot be an escape", TEXT_BRIEF(option));
    return error_hint(error, "give one mark that is no delimiter, such as '\\'");
}

// Takes the last extension off `*name`.
static Text take_extension(Text *name) {
    const char *dot = memrchr(name->data, '.', name->size);
    if (!dot)
        return TEXT("");
    Text extension = text_between(dot + 1, name->data + name->size);
    *name = text_between(name->data, dot);
    return extension;
}

Compression file_compression_of(const char *path) {
    Text name = text_of(path);
    Text extension = take_extension(&name);
    if (text_is_any_case(extension, "gz"))
        return COMPRESSION_GZIP;
    return text_is_any_case(extension, "zst") ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

// Whether `suffix` is a count or a date that rotation has put after `name`. The numbers in
// part-00001 are none.
static bool is_rotation_suffix(Text name, Text suffix) {
    enum { DATE_SIZE = sizeof "-20240821" - 1 };
    if (!strchr(".-_", suffix.data[0]) || suffix.size < 2 || !ascii_is_digit(suffix.data[1]))
        return false;
    bool is_date = suffix.size >= DATE_SIZE && text_starts_with(text_drop(suffix, 1), TEXT("20"));
    return suffix.data[0] == '.' || is_date || memchr(name.data, '.', name.size);
}

FileRotation file_rotation_of(const char *path) {
    Text base = text_of(path);
    if (file_compression_of(path) != COMPRESSION_NONE)
        take_extension(&base);
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *end = base.data + base.size, *suffix = end;
    while (suffix > name + 1 && (ascii_is_digit(suffix[-1]) || strchr(".-_:T", suffix[-1])))
        suffix--;
    for (; suffix < end; suffix++)
        if (is_rotation_suffix(text_between(name, suffix), text_between(suffix, end)))
            return (FileRotation){text_between(path, suffix), true};
    return (FileRotation){base, false};
}

FileFormat file_format_of(const char *path) {
    Text name = file_rotation_of(path).base;
    return format_named(take_extension(&name));
}

FileFormat file_format_within(const char *path) {
    const char *slash = strrchr(path, '/');
    Text name = text_of(slash ? slash + 1 : path);
    FileFormat format = FILE_FORMAT_UNKNOWN;
    for (Text extension; !format && (extension = take_extension(&name)).size;)
        format = format_named(extension);
    return format;
}

static bool is_unreadable_archive(Text name) {
    static const char *const extensions[] = {"xz", "bz2", "lz4", "zip", "7z"};
    return text_is_among(take_extension(&name), extensions, COUNT_OF(extensions));
}

// With a format given, a name need not have a known extension: Spark writes part-00000.
bool file_name_fits(const char *name, FileFormat format) {
    FileFormat named = file_format_of(name);
    if (text_ends_with(text_of(name), TEXT(FILE_PARTIAL_SUFFIX)) ||
        is_unreadable_archive(text_of(name)))
        return false;
    if (format == FILE_FORMAT_UNKNOWN)
        return named != FILE_FORMAT_UNKNOWN;
    return named == format || named == FILE_FORMAT_UNKNOWN || named == FILE_FORMAT_LINES;
}

const char *file_display_name(const char *path) {
    return strcmp(path, "-") == 0 ? "stdin" : path;
}
