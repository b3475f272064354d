// Finds how a JSON file sets its records apart, and where they end.
#include "ext/codec/byte_mask.h"
#include "ext/files/json/json.h"
#include "ext/files/logs/lines.h"

#include <inttypes.h>

static char newline_of(const Layout *layout) {
    return ((const TextLayout *)layout->details)->newline;
}

Text json_skip_blank(Text text) {
    do {
        while (text.size && ascii_is_space(text.data[0]))
            text = text_drop(text, 1);
    } while (text_consume(&text, UTF8_BYTE_ORDER_MARK));
    return text;
}

// ---- An array, or objects one after another

// What may come next between the elements of a JSON array.
typedef enum { EXPECT_ARRAY, EXPECT_FIRST, EXPECT_COMMA, EXPECT_ELEMENT } Expectation;

// Passes over blanks and the array's punctuation, from `offset` on. The text may end within a byte
// order mark.
static size_t pass_punctuation(Text text, size_t offset, Expectation *expected) {
    for (; offset < text.size; offset++) {
        char byte = text.data[offset];
        Text mark = text_take(text_drop(text, offset), UTF8_BYTE_ORDER_MARK.size);
        if (byte == '[' && *expected == EXPECT_ARRAY)
            *expected = EXPECT_FIRST;
        else if (byte == ',' && *expected == EXPECT_COMMA)
            *expected = EXPECT_ELEMENT;
        else if (byte == ']' && (*expected == EXPECT_FIRST || *expected == EXPECT_COMMA))
            *expected = EXPECT_ARRAY;
        else if (text_starts_with(UTF8_BYTE_ORDER_MARK, mark))
            offset += mark.size - 1;
        else if (!ascii_is_space(byte))
            break;
    }
    return offset;
}

static bool refuse_json(const Splitter *splitter, Text before, const char *problem, Error *error) {
    const Layout *layout = splitter->layout;
    uint64_t line = splitter->place.line + byte_count(before, newline_of(layout)) + 1;
    return error_set(error, "%s:%" PRIu64 ": %s", layout->name, line, problem);
}

// Measures the whole values in the first `size` bytes, and blanks out the punctuation between
// them, so that an array reads like objects that follow one another.
static bool measure_values(const Splitter *splitter, char *data, size_t size, bool is_last,
                           size_t *cut, Error *error) {
    Text text = {data, size};
    bool is_array = ((const JsonLayout *)splitter->layout->details)->framing == FRAMING_ARRAY;
    bool is_first = splitter->place.offset == splitter->layout->start.offset;
    Expectation after_value = is_array ? EXPECT_COMMA : EXPECT_ELEMENT;
    Expectation expected = is_array && is_first ? EXPECT_ARRAY : after_value;
    for (*cut = 0; *cut < size; expected = after_value) {
        size_t start = pass_punctuation(text, *cut, &expected);
        Text before = text_take(text, start < size ? start : *cut);
        size_t end = start;
        if (start < size) {
            if (expected == EXPECT_ARRAY || expected == EXPECT_COMMA)
                return refuse_json(splitter, before,
                                   expected == EXPECT_COMMA ? "expected ',' or ']' after a row"
                                                            : "there is more after the JSON array",
                                   error);
            if (data[start] != '{')
                return refuse_json(splitter, before, "expected a row, which is a JSON object",
                                   error);
            end += json_value_size(text_drop(text, start));
        }
        if (end == size && !is_last)
            break;
        if (end == size && (start < size || (is_array && expected != EXPECT_ARRAY)))
            return refuse_json(splitter, before, "the JSON is cut short", error);
        for (; *cut < start; ++*cut)
            if (!ascii_is_space(data[*cut]))
                data[*cut] = ' ';
        *cut = end;
    }
    return true;
}

// ---- Lines

size_t json_spanning_size(Text text, size_t line_size) {
    const char *end =
        text.data[0] == '{' ? json_validate_value(text.data, text.data + text.size, 0) : NULL;
    return end && end > text.data + line_size ? (size_t)(end - text.data) : 0;
}

// The last line that surely starts a record: it opens an object, and what precedes it cannot go on
// with a value. 0 if there is none.
static size_t last_record_start(Text lines, char newline) {
    for (const char *end; (end = memrchr(lines.data, newline, lines.size));) {
        Text before = text_trim(text_between(lines.data, end));
        Text after = json_skip_blank(text_between(end, lines.data + lines.size));
        if (text_starts_with(after, TEXT("{")) && before.size &&
            !strchr(",:[", before.data[before.size - 1]))
            return (size_t)(after.data - lines.data);
        lines.size = before.size ? (size_t)(before.data + before.size - lines.data) : 0;
    }
    return 0;
}

static bool is_unfinished_object(Text text) {
    Error error;
    return text.data[0] == '{' && !json_validate(text, &error) && error.offset == text.size;
}

// The size of the whole lines of `text`, less those of a last object that may yet go on.
static size_t whole_lines(Text text, bool starts_with_record, char newline) {
    const char *end = memrchr(text.data, newline, text.size);
    Text lines = text_between(text.data, end ? end + 1 : text.data);
    size_t start = last_record_start(lines, newline);
    if (start == 0 && !starts_with_record)
        return 0;
    Text rest = json_skip_blank(text_drop(lines, start));
    while (rest.size && !is_unfinished_object(rest)) {
        size_t line = (size_t)((const char *)memchr(rest.data, newline, rest.size) - rest.data);
        size_t spanning = json_spanning_size(rest, line);
        rest = json_skip_blank(text_drop(rest, spanning ? spanning : line));
    }
    return lines.size - rest.size;
}

static bool measure_lines(const Splitter *splitter, char *data, size_t size, bool is_last,
                          size_t *cut, Error *error) {
    Text text = {data, size};
    *cut = is_last || size == 0 ? size : whole_lines(text, true, newline_of(splitter->layout));
    // In a log, a line that was cut short does not wait for ever to be continued.
    if (*cut == 0 && splitter->is_at_end && splitter->writing != WRITING_GOES_ON &&
        splitter->layout->columns->are_events) {
        const char *end = size ? memrchr(data, newline_of(splitter->layout), size) : NULL;
        *cut = splitter->writing == WRITING_HAS_ENDED ? size : end ? (size_t)(end + 1 - data) : 0;
    }
    // An object shows its own end, so a followed file need not finish its last line.
    if (*cut == 0 && splitter->may_grow && text_ends_with(text, TEXT("}")) &&
        json_validate(text, error))
        *cut = size;
    return true;
}

static size_t measure_tail(const Layout *layout, Text tail) {
    return whole_lines(tail, false, newline_of(layout));
}

// ---- Either

static size_t measure_record(const JsonLayout *json, Text text) {
    if (json->framing != FRAMING_LINES)
        return json_value_size(text);
    size_t line = text_take(text, text_find(text, (Text){&json->text.newline, 1})).size;
    size_t spanning = json_spanning_size(text, line);
    return spanning ? spanning : line;
}

static bool measure_first(const Layout *layout, Text *records, size_t count, Error *error) {
    (void)error;
    const JsonLayout *json = layout->details;
    if (json->framing == FRAMING_LINES && byte_count(*records, json->text.newline) < count)
        return true;
    Text rest = text_trim(*records);
    for (; count > 0 && (rest = json_skip_blank(rest)).size; count--) {
        size_t size = measure_record(json, rest);
        rest = text_drop(rest, size ? size : 1);
    }
    // In an array, the comma that follows was blanked, and a resume must find it.
    if (rest.size)
        records->size = (size_t)(rest.data - records->data) +
                        (json->framing == FRAMING_LINES && rest.data[0] == json->text.newline);
    return true;
}

// ---- Opening

// A first line that ends in an opening bracket, or in a comma within one, is no whole object.
static Framing framing_of(Text first_line) {
    if (first_line.data[0] != '{')
        return first_line.data[0] == '[' ? FRAMING_ARRAY : FRAMING_LINES;
    char last = first_line.data[first_line.size - 1];
    bool opens = last == '{' || last == '[' ||
                 (last == ',' && json_value_size(first_line) == first_line.size);
    return opens ? FRAMING_OBJECTS : FRAMING_LINES;
}

ReadStatus json_open_file(Splitter *splitter, Layout *layout, Arena *arena, Error *error) {
    JsonLayout json = {.is_log = layout->columns->are_events || layout->named == FILE_FORMAT_LINES};
    if (json.is_log)
        json.text.newline = logs_find_newline(buffer_text(&splitter->pending));
    Text head;
    ReadStatus status = text_open(splitter, layout, &json.text, &head, error);
    if (status != READ_CHUNK)
        return status;
    Text content = text_between(text_trim(head).data, head.data + head.size);
    size_t line_size = text_find(content, (Text){&json.text.newline, 1});
    json.framing = framing_of(text_trim(text_take(content, line_size)));
    if (json.is_log)
        json.framing = logs_is_array(content) ? FRAMING_ARRAY : FRAMING_LINES;
    if (json.framing != FRAMING_ARRAY && line_size == TEXT_NOT_FOUND &&
        !json_validate(content, &(Error){0}))
        return READ_IDLE;
    json.text.measure = json.framing == FRAMING_LINES ? measure_lines : measure_values;
    json.text.measure_tail = json.framing == FRAMING_LINES ? measure_tail : NULL;
    json.text.measure_first = measure_first;
    layout->closer = json.framing == FRAMING_ARRAY ? ']' : '\0';
    return text_keep_layout(splitter, layout, &json.text, sizeof json, head.data, arena, error);
}
