#include "shell/test/update.h"

#include "ext/base/utf8.h"
#include "ext/codec/json/json.h"
#include "ext/files/store/store.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { INDENT = 2 };

bool test_update_open(TestUpdate *update, const char *path, Error *error) {
    *update = (TestUpdate){path};
    StoredFile *file = store_open(path, error);
    if (!file)
        return false;
    bool ok = (!file->is_pipe || error_set(error, "--update needs a plain file, not %s", path)) &&
              store_read_range(file, 0, file->size, &update->text, error);
    store_release(file);
    Text text = buffer_text(&update->text);
    for (size_t i = 0; ok && i <= text.size; i++)
        if (i == 0 || i == text.size || text.data[i - 1] == '\n')
            ok = vector_push(&update->arena, &update->line_starts, i) || error_set_memory(error);
    return ok;
}

void test_update_free(TestUpdate *update) {
    buffer_free(&update->text);
    arena_free(&update->arena);
}

// ---- Finding the lines of a key and its value. They count from 1.

static size_t line_count(const TestUpdate *update) {
    return update->line_starts.count - 1;
}

static Text line_at(const TestUpdate *update, size_t line) {
    const size_t *starts = update->line_starts.items;
    return text_drop(text_take(buffer_text(&update->text), starts[line]), starts[line - 1]);
}

static size_t count_leading(Text line, const char *characters) {
    size_t size = 0;
    while (size < line.size && line.data[size] && strchr(characters, line.data[size]))
        size++;
    return size;
}

// Where the entry's key stands in its line; SIZE_MAX if more than a list's dash comes before it.
static size_t key_column(const TestUpdate *update, const Config *entry) {
    Text line = entry->line <= line_count(update) ? line_at(update, entry->line) : TEXT("");
    size_t column = count_leading(line, " -");
    Text rest = text_drop(line, column);
    rest = text_drop(rest, count_leading(rest, "\"'"));
    return text_consume(&rest, entry->key) && count_leading(rest, "\"' :") ? column : SIZE_MAX;
}

static bool opens_block_scalar(Text line) {
    line = text_trim(line);
    line.size -= text_ends_with(line, TEXT("-")) || text_ends_with(line, TEXT("+"));
    return text_ends_with(line, TEXT(": |")) || text_ends_with(line, TEXT(": >"));
}

// The last line of what stands under a key at `column`. Comments after it are left to what follows.
static size_t last_line(const TestUpdate *update, size_t line, size_t column) {
    size_t last = line;
    bool is_in_scalar = opens_block_scalar(line_at(update, line));
    size_t scalar_key = column;
    while (++line <= line_count(update)) {
        Text text = line_at(update, line), content = text_trim(text);
        size_t indent = count_leading(text, " ");
        is_in_scalar &= !content.size || indent > scalar_key;
        if (!content.size || (content.data[0] == '#' && !is_in_scalar))
            continue;
        if (!is_in_scalar && opens_block_scalar(text)) {
            is_in_scalar = true;
            scalar_key = count_leading(text, " -");
        }
        bool goes_on = count_leading(content, "]}") || text_starts_with(content, TEXT("- "));
        if (indent < column || (indent == column && !goes_on))
            break;
        last = line;
    }
    return last;
}

// ---- Writing rows as YAML

// JSON is YAML too, but for some characters that YAML must have escaped.
static void append_json(Buffer *out, Text json) {
    enum { DELETE = 0x7f, LAST_CONTROL = 0xa0, LINE_SEPARATOR = 0x2028, PARAGRAPH = 0x2029 };
    enum { BYTE_ORDER_MARK = 0xfeff, FIRST_NON_CHARACTER = 0xfffe, LAST_NON_CHARACTER = 0xffff };
    while (json.size) {
        const char *start = json.data;
        uint32_t code = (uint32_t)utf8_next(&json);
        if ((code >= DELETE && code <= LAST_CONTROL) || code == LINE_SEPARATOR ||
            code == PARAGRAPH || code == BYTE_ORDER_MARK || code == FIRST_NON_CHARACTER ||
            code == LAST_NON_CHARACTER)
            buffer_format(out, "\\u%04x", code);
        else
            buffer_append(out, text_between(start, json.data));
    }
}

static void append_key(Buffer *out, Text key) {
    bool is_plain = key.size > 0 && !text_is_any_case(key, "null");
    for (size_t i = 0; i < key.size; i++)
        is_plain &= ascii_is_word(key.data[i]);
    Buffer quoted = {0};
    json_append_string(&quoted, key);
    append_json(out, is_plain ? key : buffer_text(&quoted));
    buffer_append_byte(out, ':');
    out->failed |= quoted.failed;
    buffer_free(&quoted);
}

// From the node's name on, which stands at `column`.
static void append_rows(Buffer *out, const Expectation *expectation, size_t column,
                        const char *newline) {
    append_key(out, text_of(expectation->name));
    buffer_format(out, "%s%s", expectation->actual.count ? "" : " []", newline);
    for (size_t row = 0; row < expectation->actual.count; row++) {
        const Text *cells = expectation->actual.items[row];
        const char *dash = "- ";
        for (size_t i = 0; i < expectation->width; i++) {
            if (expectation->width > 1 && text_is(expectation->columns[i], OP_COLUMN) &&
                text_is(cells[i], "\"i\""))
                continue;
            buffer_format(out, "%*s%s", (int)column + INDENT, "", dash);
            append_key(out, expectation->columns[i]);
            buffer_append_byte(out, ' ');
            append_json(out, cells[i]);
            buffer_append_string(out, newline);
            dash = "  ";
        }
    }
}

// ---- Edits

static const char *newline_of(const TestUpdate *update) {
    return text_ends_with(line_at(update, 1), TEXT("\r\n")) ? "\r\n" : "\n";
}

static bool add_edit(TestUpdate *update, size_t start, size_t end, Buffer *lines, Error *error) {
    TestEdit edit = {start, end, buffer_move(lines, &update->arena)};
    return (edit.lines.data && vector_push(&update->arena, &update->edits, edit)) ||
           error_set_memory(error);
}

static bool replace_entry(TestUpdate *update, const Config *entry, Buffer *lines, Error *error) {
    size_t column = key_column(update, entry);
    const size_t *starts = update->line_starts.items;
    return add_edit(update, starts[entry->line - 1] + column,
                    starts[last_line(update, entry->line, column)], lines, error);
}

static const Config *find_entry(const Config *map, const char *key) {
    for (size_t i = 0; i < map->count; i++)
        if (text_is(map->items[i].key, key))
            return &map->items[i];
    return NULL;
}

// An entry that `<<` has merged in stands in its anchor, further up, which other cases may share.
static bool is_own(const TestCase *test, const Config *entry) {
    return entry->line >= test->config->line;
}

static bool write_whole_expect(TestUpdate *update, const TestCase *test, Error *error) {
    const Config *old = find_entry(test->config, "expect");
    const Config *last = &test->config->items[test->config->count - 1];
    old = old && is_own(test, old) ? old : NULL;
    while (last > test->config->items && !is_own(test, last))
        last--;
    size_t column = key_column(update, old ? old : last);
    if (column == SIZE_MAX)
        return config_error(test->config, error,
                            "--update needs each key of a case on a line of its own");
    const char *newline = newline_of(update);
    size_t end = old ? 0 : update->line_starts.items[last_line(update, last->line, column)];
    Buffer lines = {0};
    if (!old)
        buffer_format(&lines, "%s%*s", update->text.data[end - 1] == '\n' ? "" : newline,
                      (int)column, "");
    buffer_format(&lines, "expect:%s", newline);
    for (size_t i = 0; i < test->expectations.count; i++) {
        buffer_format(&lines, "%*s", (int)column + INDENT, "");
        append_rows(&lines, &test->expectations.items[i], column + INDENT, newline);
    }
    return old ? replace_entry(update, old, &lines, error)
               : add_edit(update, end, end, &lines, error);
}

// Whether the nodes are listed below `expect:`, rather than between braces or by an alias.
static bool has_block_of_nodes(const TestUpdate *update, const TestCase *test) {
    size_t column =
        test->expect && is_own(test, test->expect) ? key_column(update, test->expect) : SIZE_MAX;
    if (column == SIZE_MAX || test->expect->count == 0)
        return false;
    Text line = text_trim(line_at(update, test->expect->line));
    Text rest = text_trim(text_drop(line, text_find(line, TEXT(":")) + 1));
    size_t last = last_line(update, test->expect->line, column);
    for (size_t i = 0; i < test->expect->count; i++) {
        const Config *entry = &test->expect->items[i];
        if (entry->line <= test->expect->line || entry->line > last ||
            key_column(update, entry) == SIZE_MAX)
            return false;
    }
    return !rest.size || rest.data[0] == '#';
}

bool test_update_case(TestUpdate *update, const TestCase *test, const bool *has_changed,
                      Error *error) {
    if (!has_block_of_nodes(update, test))
        return write_whole_expect(update, test, error);
    for (size_t i = 0; i < test->expectations.count; i++) {
        const Expectation *expectation = &test->expectations.items[i];
        if (!has_changed[i])
            continue;
        Buffer lines = {0};
        append_rows(&lines, expectation, key_column(update, expectation->entry),
                    newline_of(update));
        if (!replace_entry(update, expectation->entry, &lines, error))
            return false;
    }
    return true;
}

bool test_update_apply(TestUpdate *update, Text *text, Error *error) {
    Text old = buffer_text(&update->text);
    Buffer new = {0};
    size_t copied = 0;
    for (size_t i = 0; i < update->edits.count; i++) {
        const TestEdit *edit = &update->edits.items[i];
        if (edit->start < copied) {
            buffer_free(&new);
            return error_set(error, "--update cannot rewrite rows that several cases share");
        }
        buffer_append(&new, text_drop(text_take(old, edit->start), copied));
        buffer_append(&new, edit->lines);
        copied = edit->end;
    }
    buffer_append(&new, text_drop(old, copied));
    *text = buffer_move(&new, &update->arena);
    return text->data || error_set_memory(error);
}

bool test_update_save(TestUpdate *update, Text text, Error *error) {
    char *target = realpath(update->path, NULL);
    char *draft = target ? (char *)arena_format(&update->arena, "%s.XXXXXX", target).data : NULL;
    struct stat status;
    int descriptor =
        draft && stat(target, &status) == 0 && access(target, W_OK) == 0 ? mkstemp(draft) : -1;
    Output output = {update->path, descriptor, .is_regular = true};
    bool ok = descriptor >= 0 || error_set_errno(error, "cannot write %s", update->path);
    ok = ok && output_write(&output, text, error) && output_sync(&output, error) &&
         ((fchmod(descriptor, status.st_mode & ACCESSPERMS) == 0 && rename(draft, target) == 0) ||
          error_set_errno(error, "cannot write %s", update->path));
    if (descriptor >= 0)
        (void)close(descriptor);
    if (descriptor >= 0 && !ok)
        (void)unlink(draft);
    free(target);
    return ok;
}
