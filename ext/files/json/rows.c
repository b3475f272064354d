// A chunk of JSON objects as rows.
#include "ext/codec/json/shape.h"
#include "ext/codec/number.h"
#include "ext/files/json/json.h"
#include "ext/files/logs/lines.h"
#include "ext/types/infer.h"

#include <assert.h>

// The column of a member that belongs to none, or to one that is not wanted.
#define NO_COLUMN SIZE_MAX

// The value of a column in one record. A record's members are mostly in the columns' order.
typedef struct {
    uint16_t column;
    bool may_repeat_keys; // the value has yet to be searched for a key that repeats
    JsonSpan span;        // within the record
} Member;

_Static_assert(READER_MAX_COLUMNS <= UINT16_MAX, "a column's index must fit a Member");

static Member *members_of(const JsonRows *rows, const Record *record) {
    return (Member *)(void *)rows->members.data + record->first;
}

ALWAYS_INLINE Member *find_member(const JsonRows *rows, const Record *record, size_t column) {
    if (record->count == 0)
        return NULL;
    Member *members = members_of(rows, record);
    size_t ordinal = rows->ordinals[column];
    if (ordinal < record->count && members[ordinal].column == column)
        return &members[ordinal];
    for (size_t i = 0; i < record->count; i++)
        if (members[i].column == column)
            return &members[i];
    return NULL;
}

// An event that is not plain has values in the place of members.
static bool is_mapped(const JsonRows *rows, const Record *record) {
    return rows->base.layout->columns->are_events && record->count == 0;
}

NEVER_INLINE bool parse_cell(JsonRows *rows, size_t row, size_t column, Text json, Value *value,
                             Error *error) {
    bool ok = cell_parse_json(&(Cell){&rows->base, row, column}, json, value, error);
    if (!rows->base.layout->columns->are_events || (ok && !value_is_null(*value)))
        return ok;
    return json_map_cell(rows, row, column, value, error);
}

// Most cells are a VARIANT, plain text or an integer, about which cell_parse_json has nothing to
// say.
static bool json_cell(Rows *base, size_t row, size_t column, Value *value, Error *error) {
    JsonRows *rows = (JsonRows *)base;
    const Record *record = text_rows_get(&rows->base, row);
    Member *member = find_member(rows, record, column);
    if (!member) {
        if (is_mapped(rows, record))
            return logs_cell(base, row, column, value, error);
        assert(chunk_wants(rows->base.chunk, column));
        return cell_parse_text((Cell){&rows->base, row, column},
                               rows->base.layout->origins[column].constant, value, error);
    }
    Text json = {rows->base.text.data + record->start + member->span.start,
                 member->span.end - member->span.start};
    const Type *type = rows->base.layout->columns->schema.fields[column].type;
    if (member->may_repeat_keys && type_is_json(type)) {
        const char *as_written = json.data;
        json = json_without_repeated_keys(json, &rows->base.arena);
        if (!json.data)
            return error_set_memory(error);
        member->may_repeat_keys = json.data != as_written;
    }
    if (type->kind == TYPE_VARIANT && json.data[0] == '{') {
        value->tag = VALUE_BYTES;
        value->bytes = json;
        return true;
    }
    if (type->kind == TYPE_TEXT && json_read_plain_string(json, &value->bytes)) {
        value->tag = VALUE_BYTES;
        return true;
    }
    bool counts = (type->kind == TYPE_INTEGER && type->bits == 64) ||
                  (type->kind == TYPE_TIMESTAMP && type->scale != 9);
    value->tag = VALUE_INTEGER;
    return (counts && number_parse_integer(json, &value->integer)) ||
           parse_cell(rows, row, column, json, value, error);
}

bool json_next_record(const JsonRows *rows, Record *record) {
    const JsonLayout *json = rows->base.layout->details;
    Text rest = json_skip_blank(text_drop(rows->base.text, record->end));
    if (rest.size == 0)
        return false;
    size_t size;
    if (json->framing == FRAMING_LINES) {
        const char *end = memchr(rest.data, json->text.newline, rest.size);
        size = end ? (size_t)(end - rest.data) - (end[-1] == '\r') : rest.size;
    } else {
        size = json_value_size(rest);
    }
    record->start = (uint32_t)(rest.data - rows->base.text.data);
    record->end = record->start + (uint32_t)(size ? size : 1);
    return true;
}

bool json_validate_record(const JsonRows *rows, Record *record, Buffer *members, Error *error) {
    buffer_clear(members);
    if (json_validate_members(text_rows_spelling(&rows->base, *record), members, error))
        return true;
    size_t size =
        json_spanning_size(text_drop(rows->base.text, record->start), record->end - record->start);
    if (size == 0)
        return false;
    record->end = record->start + (uint32_t)size;
    buffer_clear(members);
    return json_validate_members(text_rows_spelling(&rows->base, *record), members, error);
}

static void warn_of_ignored_key(const JsonRows *rows, Text name) {
    Columns *columns = rows->base.layout->columns;
    if (columns->has_warned || atomic_exchange(&columns->has_warned, true))
        return;
    Error warning;
    error_format(&warning,
                 "%s: ignoring the key '%.*s', and any other that is no field of an event",
                 rows->base.layout->name, TEXT_BRIEF(name));
    schema_suggest(columns->schema, name, &warning);
    reader_warn(rows->base.layout->options, &warning);
}

// A late OP_COLUMN matters to every sink, whatever the queries name.
static bool ignores_key(const JsonRows *rows, Text name) {
    const Layout *layout = rows->base.layout;
    return layout->columns->only_declared ||
           (layout->options->ignores_late_keys && !text_is(name, OP_COLUMN));
}

// Sets `*column` to the one that a member belongs to, trying its present value first; or to
// NO_COLUMN if the member is to be ignored.
static bool find_column(JsonRows *rows, const JsonMember *member, size_t *column, Error *error) {
    const Columns *columns = rows->base.layout->columns;
    if (*column < columns->schema.count &&
        json_key_is(member->key, columns->schema.fields[*column].name))
        return true;
    Text name = json_read_string(member->key, &rows->base.arena);
    if (!name.data)
        return error_set_memory(error);
    const Field *field = hash_table_get(&columns->by_name, name);
    *column = field                    ? (size_t)(field - columns->schema.fields)
              : columns->only_declared ? schema_find(columns->schema, name, false)
                                       : NO_COLUMN;
    if (*column == NO_COLUMN && columns->only_declared && !text_is(name, OP_COLUMN))
        warn_of_ignored_key(rows, name);
    if (field || ignores_key(rows, name) || json_kind(member->value) == JSON_KIND_NULL)
        return true;
    error_format(error, "column '%.*s' is not in the first rows, which decide the columns",
                 TEXT_BRIEF(name));
    const Type *type = infer_json(&type_null, member->value, &rows->base.arena);
    layout_hint_declaration(rows->base.layout, "declare it", name,
                            type && !type_is_json(type) ? type : &type_variant, error);
    return false;
}

// A shape that records of this chunk have had, and the column of each of its members.
typedef struct {
    JsonShape *json;
    size_t *columns; // NO_COLUMN for one that is ignored
    size_t count;
} Shape;

// Shapes are given up when so many more records have had none than have had one.
enum { MAX_SHAPES = 4, MAX_SHAPE_DEFICIT = 16 };

// What indexing needs from one record to the next.
typedef struct {
    Buffer found;      // a JsonMember for each member of the record
    uint32_t *seen_in; // for each column, the end of the last record that had it
    Shape shapes[MAX_SHAPES];
    size_t shape_count;
    int64_t credit; // the records that had a known shape, less those that had not
    JsonMarks marks;
} Scratch;

// Room for a record's members, of which it has none yet; NULL when memory has run out.
static Member *begin_members(JsonRows *rows, Record *record, size_t count) {
    record->first = (uint32_t)(rows->members.size / sizeof(Member));
    record->count = 0;
    return (void *)buffer_reserve(&rows->members, count * sizeof(Member));
}

static Member member_at(const JsonRows *rows, const Record *record, size_t column, Text value) {
    uint32_t start = (uint32_t)(value.data - rows->base.text.data) - record->start;
    return (Member){(uint16_t)column, true, {start, start + (uint32_t)value.size}};
}

static bool index_members(JsonRows *rows, Record *record, Scratch *scratch, Error *error) {
    const JsonMember *found = (const void *)scratch->found.data;
    size_t count = scratch->found.size / sizeof *found;
    Member *members = begin_members(rows, record, count);
    if (!members || scratch->found.failed)
        return error_set_memory(error);
    for (size_t i = 0, column = 0; i < count; i++, column++) {
        if (!find_column(rows, &found[i], &column, error))
            return false;
        if (column == NO_COLUMN)
            continue;
        if (scratch->seen_in[column] == record->end)
            return error_set(error, "the key %.*s is there twice", TEXT_BRIEF(found[i].key));
        scratch->seen_in[column] = record->end;
        if (chunk_wants(rows->base.chunk, column))
            members[record->count++] = member_at(rows, record, column, found[i].value);
    }
    rows->members.size += record->count * sizeof *members;
    return true;
}

// Notes the shape of a record that index_members has taken.
static bool learn_shape(JsonRows *rows, Record record, Scratch *scratch, Error *error) {
    const JsonMember *found = (const void *)scratch->found.data;
    Shape shape = {.count = scratch->found.size / sizeof *found};
    if (scratch->shape_count == MAX_SHAPES || record.end - record.start > JSON_SHAPE_MAX_SIZE)
        return true;
    shape.columns = arena_array(&rows->base.arena, size_t, shape.count);
    if (!shape.columns)
        return error_set_memory(error);
    for (size_t i = 0, column = 0; i < shape.count; i++, column++) {
        if (!find_column(rows, &found[i], &column, error))
            return false;
        // A key of no column passes only while it is null, unless it is ignored.
        if (column == NO_COLUMN &&
            !ignores_key(rows, json_read_string(found[i].key, &rows->base.arena)))
            return true;
        bool is_kept = column != NO_COLUMN && chunk_wants(rows->base.chunk, column);
        shape.columns[i] = is_kept ? column : NO_COLUMN;
    }
    // Records of a shape are not searched for keys that repeat, so its model must have none.
    Text model = text_rows_spelling(&rows->base, record);
    if (json_without_repeated_keys(model, &rows->base.arena).data != model.data)
        return true;
    shape.json = json_shape_of(model, &rows->base.arena);
    if (!shape.json)
        return error_set_memory(error);
    scratch->shapes[scratch->shape_count++] = shape;
    return true;
}

static const Shape *find_shape(Scratch *scratch, Text json, const JsonSpan **spans) {
    if (scratch->shape_count && scratch->credit > -MAX_SHAPE_DEFICIT &&
        json.size <= JSON_SHAPE_MAX_SIZE) {
        json_mark(&scratch->marks, json);
        for (size_t i = 0; i < scratch->shape_count; i++) {
            if ((*spans = json_shape_match(scratch->shapes[i].json, &scratch->marks))) {
                scratch->credit++;
                return &scratch->shapes[i];
            }
        }
    }
    scratch->credit--;
    return NULL;
}

static bool index_by_shape(JsonRows *rows, Record record, const Shape *shape, const JsonSpan *spans,
                           Error *error) {
    Member *members = begin_members(rows, &record, shape->count), *member = members;
    if (!members)
        return error_set_memory(error);
    const size_t *column = shape->columns;
    bool may_repeat_keys = json_shape_has_unseen_keys(shape->json);
    for (const JsonSpan *span = spans, *end = spans + shape->count; span < end; span++, column++)
        if (*column != NO_COLUMN)
            *member++ = (Member){(uint16_t)*column, may_repeat_keys, *span};
    record.count = (uint32_t)(member - members);
    rows->members.size += record.count * sizeof *members;
    return text_rows_accept(&rows->base, record, error);
}

static bool index_record(JsonRows *rows, Record *next, Scratch *scratch, Error *error) {
    const JsonSpan *spans;
    const Shape *shape = find_shape(scratch, text_rows_spelling(&rows->base, *next), &spans);
    if (shape)
        return index_by_shape(rows, *next, shape, spans, error);
    bool is_valid = json_validate_record(rows, next, &scratch->found, error);
    Record record = *next;
    if (rows->base.layout->columns->are_events &&
        !(is_valid && json_is_plain_event(rows, &scratch->found)))
        return json_accept_event(rows, record, is_valid ? &scratch->found : NULL, error);
    if (is_valid)
        return index_members(rows, &record, scratch, error)
                   ? learn_shape(rows, record, scratch, error) &&
                         text_rows_accept(&rows->base, record, error)
                   : text_rows_reject(&rows->base, record, record.start, error);
    size_t malformed = record.start + (error->has_offset ? error->offset : 0);
    size_t offset;
    if (text_rows_check_utf8(&rows->base, record, &offset, error)) {
        offset = malformed;
        Text rest = text_drop(text_rows_spelling(&rows->base, record), malformed - record.start),
             line;
        if (error->has_offset && text_split(&rest, '\n', &line) && line.size)
            error_format_hint(error, "it goes wrong at: %.*s", TEXT_BRIEF(line));
        else if (error->has_offset)
            error_format_hint(error, "each row must be a whole object; is the file cut short?");
    }
    return text_rows_reject(&rows->base, record, offset, error);
}

static bool begin(Chunk *chunk, Error *error) {
    static const RowsMethods methods = {json_cell, text_rows_locate};
    if (!text_load(chunk, error))
        return false;
    char *slack = buffer_reserve(&chunk->bytes, JSON_SHAPE_SLACK);
    if (!slack)
        return error_set_memory(error);
    memset(slack, 0, JSON_SHAPE_SLACK);
    buffer_clear(&((JsonRows *)chunk->rows)->members);
    return text_rows_begin(chunk, &methods, error);
}

void json_free_rows(Rows *rows) {
    text_rows_free((TextRows *)rows);
    buffer_free(&((JsonRows *)rows)->members);
}

static bool index_records(Chunk *chunk, Error *error) {
    JsonRows *rows = (JsonRows *)chunk->rows;
    if (!begin(chunk, error))
        return false;
    size_t width = chunk->layout->columns->schema.count;
    Scratch scratch = {.seen_in = arena_array(&rows->base.arena, uint32_t, width)};
    rows->ordinals = arena_array(&rows->base.arena, size_t, width);
    if (!scratch.seen_in || !rows->ordinals)
        return error_set_memory(error);
    for (size_t i = 1; i < width; i++)
        rows->ordinals[i] = rows->ordinals[i - 1] + chunk_wants(chunk, i - 1);
    bool ok = true;
    for (Record record = {0}; ok && json_next_record(rows, &record);)
        ok = index_record(rows, &record, &scratch, error);
    buffer_free(&scratch.found);
    return ok;
}

// Mending is left until it proves necessary, since it takes a pass of its own. But where bad
// records are set aside, a line of text would be taken for one.
bool json_decode(Chunk *chunk, Error *error) {
    const JsonLayout *json = chunk->layout->details;
    if (json->is_log && chunk->rejects && !chunk->layout->columns->are_events &&
        (!begin(chunk, error) ||
         (chunk->bytes.size == chunk->size && !json_mend_log((JsonRows *)chunk->rows, error))))
        return false;
    if (index_records(chunk, error))
        return true;
    if (!json->is_log || chunk->rejects || error->kind != ERROR_INVALID ||
        chunk->bytes.size != chunk->size)
        return false;
    return json_mend_log((JsonRows *)chunk->rows, error) && index_records(chunk, error);
}

static bool sample_members(Sample *sample, const Buffer *found, Arena *arena, Error *error) {
    const JsonMember *members = (const void *)found->data;
    for (size_t i = 0; i < found->size / sizeof *members; i++) {
        Text name = json_read_string(members[i].key, arena);
        if (!name.data)
            return error_set_memory(error);
        Field *field = sample_add_field(sample, name, error);
        Text value = json_without_repeated_keys(members[i].value, arena);
        if (!field || !sample_add_json(sample, field, value, error))
            return false;
    }
    return true;
}

bool json_sample(Sample *sample, Chunk *chunk, Error *error) {
    JsonRows *rows = (JsonRows *)chunk->rows;
    Buffer found = {0};
    bool ok = begin(chunk, error);
    bool has_text = false;
    for (Record record = {0}; ok && json_next_record(rows, &record); sample->rows++) {
        bool is_valid = json_validate_record(rows, &record, &found, error);
        has_text |= !is_valid;
        ok = is_valid ? sample_members(sample, &found, &rows->base.arena, error)
                      : error->kind != ERROR_MEMORY;
    }
    buffer_free(&found);
    const JsonLayout *json = chunk->layout->details;
    return ok && (!has_text || !json->is_log || json_sample_message(sample, error));
}
