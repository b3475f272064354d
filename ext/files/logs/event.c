#include "ext/files/logs/event.h"

#include "ext/base/hash_table.h"
#include "ext/base/utf8.h"
#include "ext/codec/json/canonical.h"
#include "ext/files/logs/event_values.h"
#include "ext/types/rows.h"
#include "ext/types/value_json.h"

#include <time.h>

#define WORD(literal)                                                                              \
    { literal, sizeof(literal) - 1 }

static const Text field_names[LOG_FIELD_COUNT] = {
    WORD("id"),       WORD("eventtimestamp"), WORD("receivedtimestamp"), WORD("message"),
    WORD("severity"), WORD("tags"),           WORD("attributes"),
};

typedef bool NumberReader(Text json, Arena *arena, int64_t *number);

// The keys that other programs use, best first. Those without a reader hold text.
static const struct {
    Text name;
    LogField field;
    NumberReader *read;
} usual_keys[] = {
    {WORD("msg"), LOG_MESSAGE},
    {WORD("log"), LOG_MESSAGE},
    {WORD("body"), LOG_MESSAGE},
    {WORD("MESSAGE"), LOG_MESSAGE},
    {WORD("timestamp"), LOG_TIME, log_read_time},
    {WORD("@timestamp"), LOG_TIME, log_read_time},
    {WORD("time"), LOG_TIME, log_read_time},
    {WORD("ts"), LOG_TIME, log_read_time},
    {WORD("__REALTIME_TIMESTAMP"), LOG_TIME, log_read_time},
    {WORD("level"), LOG_SEVERITY, log_read_severity_word},
    {WORD("status"), LOG_SEVERITY, log_read_severity_word},
    {WORD("level"), LOG_SEVERITY, log_read_pino_level},
    {WORD("PRIORITY"), LOG_SEVERITY, log_read_syslog_priority},
};

typedef struct {
    Text name;
    Text value; // JSON, unless it is a line
    bool is_line;
    bool is_taken;
} Member;

typedef struct {
    Member *items;
    size_t count;
} Members;

bool log_event_is_schema(Schema schema) {
    for (size_t i = 0; i < schema.count; i++)
        if (i >= LOG_FIELD_COUNT || !text_equal(schema.fields[i].name, field_names[i]))
            return false;
    return schema.count == LOG_FIELD_COUNT && schema.fields[LOG_TIME].type->kind == TYPE_TIMESTAMP;
}

bool log_event_takes_as_is(LogField field, Text json) {
    static const JsonKind kinds[LOG_FIELD_COUNT] = {
        JSON_KIND_STRING, JSON_KIND_NUMBER, JSON_KIND_NUMBER, JSON_KIND_STRING,
        JSON_KIND_NUMBER, JSON_KIND_OBJECT, JSON_KIND_OBJECT,
    };
    return json_kind(json) == kinds[field];
}

bool log_event_is_message_key(Text name) {
    for (size_t i = 0; i < COUNT_OF(usual_keys); i++)
        if (usual_keys[i].field == LOG_MESSAGE && text_equal(name, usual_keys[i].name))
            return true;
    return text_equal(name, field_names[LOG_MESSAGE]);
}

// ---- Adding

void log_mapper_begin(LogMapper *mapper, Arena *arena) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    mapper->arena = arena;
    mapper->now = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
    buffer_clear(&mapper->members);
}

static void add(LogMapper *mapper, Member member) {
    if (member.name.data && member.value.data)
        buffer_append(&mapper->members, (Text){(const char *)&member, sizeof member});
}

// Moves the mapper's `text` to its arena.
static Text keep_text(LogMapper *mapper) {
    Text kept = arena_copy(mapper->arena, buffer_text(&mapper->text));
    mapper->arena->failed |= mapper->text.failed;
    buffer_clear(&mapper->text);
    return mapper->arena->failed ? TEXT("\"\"") : kept;
}

static Text repair(LogMapper *mapper, Text text) {
    if (utf8_valid_size(text) == text.size)
        return text;
    utf8_append_repaired(&mapper->text, text);
    return keep_text(mapper);
}

void log_mapper_add_value(LogMapper *mapper, const Field *column, Value value) {
    if (value_is_null(value))
        return;
    if (column->type->kind == TYPE_TEXT) {
        log_mapper_add_text(mapper, column->name, value.bytes);
    } else if (type_is_json(column->type)) { // as it was written, without NULLs for missing keys
        add(mapper, (Member){column->name, value.bytes});
    } else {
        value_append_json(&mapper->text, column->type, value, JSON_STYLE_PRINTED);
        add(mapper, (Member){column->name, keep_text(mapper)});
    }
}

void log_mapper_add_members(LogMapper *mapper, const JsonMember *members, size_t count) {
    for (size_t i = 0; i < count; i++)
        add(mapper, (Member){json_read_string(members[i].key, mapper->arena), members[i].value});
}

static bool is_object(Text text) {
    return text_starts_with(text, TEXT("{")) && json_validate(text, &(Error){0});
}

// In a CSV, an event's nested fields are JSON text.
void log_mapper_add_text(LogMapper *mapper, Text name, Text text) {
    text = repair(mapper, text);
    bool is_nested = text_equal_any_case(name, field_names[LOG_TAGS]) ||
                     text_equal_any_case(name, field_names[LOG_ATTRIBUTES]);
    if (!is_nested || !is_object(text)) {
        json_append_string(&mapper->text, text);
        text = keep_text(mapper);
    }
    add(mapper, (Member){name, text_trim(text)});
}

void log_mapper_add_wrapping(LogMapper *mapper, Text name, Text text) {
    mapper->is_wrapped = true;
    log_mapper_add_text(mapper, name, text);
}

void log_mapper_add_line(LogMapper *mapper, Text line) {
    line = repair(mapper, line);
    if (!is_object(text_trim(line))) {
        add(mapper, (Member){field_names[LOG_MESSAGE], line, .is_line = true});
        return;
    }
    JsonCursor cursor = json_open(text_trim(line));
    for (JsonMember member; json_next_member(&cursor, &member.key, &member.value);)
        log_mapper_add_members(mapper, &member, 1);
}

// ---- Fields

static Value read_text(LogMapper *mapper, Text json) {
    return value_bytes(json_kind(json) == JSON_KIND_STRING ? json_read_string(json, mapper->arena)
                                                           : json);
}

static void append_tag(Buffer *out, Text json) {
    json_append_comma(out);
    if (json_kind(json) == JSON_KIND_STRING || json_kind(json) == JSON_KIND_NULL)
        buffer_append(out, json);
    else
        json_append_string(out, json);
}

// Each tag becomes a list of strings.
static Value read_tags(LogMapper *mapper, Text object) {
    Buffer *out = &mapper->text;
    buffer_append_byte(out, '{');
    JsonCursor tags = json_open(object);
    for (Text key, value; json_next_member(&tags, &key, &value);) {
        json_append_member(out, key, json_kind(value) == JSON_KIND_NULL ? value : TEXT("["));
        if (json_kind(value) == JSON_KIND_NULL)
            continue;
        if (json_kind(value) == JSON_KIND_ARRAY) {
            JsonCursor list = json_open(value);
            for (Text element; json_next_element(&list, &element);)
                append_tag(out, element);
        } else {
            append_tag(out, value);
        }
        buffer_append_byte(out, ']');
    }
    buffer_append_byte(out, '}');
    return value_bytes(json_without_repeated_keys(keep_text(mapper), mapper->arena));
}

// NULL if it does not fit.
static Value read_own(LogMapper *mapper, LogField field, const Member *member) {
    Text json = member->value;
    int64_t number;
    switch (field) {
    case LOG_TIME:
    case LOG_RECEIVED:
        return log_read_own_time(json, mapper->arena, &number) ? value_integer(number)
                                                               : value_null();
    case LOG_SEVERITY:
        return log_read_own_severity(json, mapper->arena, &number) ? value_integer(number)
                                                                   : value_null();
    case LOG_TAGS:
        return json_kind(json) == JSON_KIND_OBJECT ? read_tags(mapper, json) : value_null();
    case LOG_ATTRIBUTES:
        return value_bytes(json);
    default:
        return member->is_line ? value_bytes(json) : read_text(mapper, json);
    }
}

static void take_own(LogMapper *mapper, Members members, bool any_case, LogEvent *event) {
    for (Member *member = members.items; member < members.items + members.count; member++) {
        for (LogField field = 0; !member->is_taken && field < LOG_FIELD_COUNT; field++) {
            if (member->name.size != field_names[field].size ||
                !(any_case ? text_equal_any_case : text_equal)(member->name, field_names[field]))
                continue;
            member->is_taken = !member->is_line && json_kind(member->value) == JSON_KIND_NULL;
            if (member->is_taken || !value_is_null(event->fields[field]))
                continue;
            event->fields[field] = read_own(mapper, field, member);
            member->is_taken = !value_is_null(event->fields[field]);
            if (field == LOG_TIME && !member->is_taken)
                event->bad_time = member->value;
        }
    }
}

static Value read_usual(LogMapper *mapper, NumberReader *read, Text json) {
    int64_t number;
    if (read)
        return read(json, mapper->arena, &number) ? value_integer(number) : value_null();
    if (json_kind(json) != JSON_KIND_STRING)
        return value_null();
    Text text = json_read_string(json, mapper->arena);
    if (text_ends_with(text, TEXT("\n")))
        text.size -= text_ends_with(text, TEXT("\r\n")) ? 2 : 1;
    return value_bytes(text);
}

static void take_usual(LogMapper *mapper, Members members, LogEvent *event) {
    for (size_t key = 0; key < COUNT_OF(usual_keys); key++) {
        Value *value = &event->fields[usual_keys[key].field];
        for (size_t i = 0; i < members.count && value_is_null(*value); i++) {
            Member *member = &members.items[i];
            if (member->is_taken || !text_equal(member->name, usual_keys[key].name))
                continue;
            *value = read_usual(mapper, usual_keys[key].read, member->value);
            member->is_taken = !value_is_null(*value);
            if (usual_keys[key].field == LOG_TIME && json_kind(member->value) != JSON_KIND_NULL)
                event->bad_time = member->value;
        }
    }
}

// MESSAGE is journald's key, and is read as such before it could pass for the event's own.
static void take_fields(LogMapper *mapper, Members members, LogEvent *event) {
    take_own(mapper, members, false, event);
    for (size_t i = 0; i < members.count; i++) {
        Members one = {&members.items[i], 1};
        if (!one.items->is_taken && !text_equal(one.items->name, TEXT("MESSAGE")))
            take_own(mapper, one, true, event);
    }
    take_usual(mapper, members, event);
}

// ---- Attributes

// Nothing is dropped, so a key that is in use gets an underscore.
static void append_attribute(LogMapper *mapper, HashTable *used, Text name, Text json) {
    enum { MOST_UNDERSCORES = 8 }; // after which the last value wins, as in any object
    for (int i = 0; i < MOST_UNDERSCORES && name.data && hash_table_find(used, name); i++)
        name = arena_format(mapper->arena, "%.*s_", TEXT_ARGS(name));
    if (!name.data || !hash_table_put(used, name, NULL)) {
        mapper->arena->failed = true;
        return;
    }
    json_append_key(&mapper->text, name);
    buffer_append(&mapper->text, json);
}

static void append_merged(LogMapper *mapper, Text own, Members members) {
    HashTable used = {0};
    if (json_kind(own) == JSON_KIND_OBJECT) {
        JsonCursor cursor = json_open(json_without_repeated_keys(own, mapper->arena));
        for (Text key, value; !mapper->arena->failed && json_next_member(&cursor, &key, &value);)
            append_attribute(mapper, &used, json_read_string(key, mapper->arena), value);
    } else {
        append_attribute(mapper, &used, field_names[LOG_ATTRIBUTES], own);
    }
    for (size_t i = 0; i < members.count; i++)
        append_attribute(mapper, &used, members.items[i].name, members.items[i].value);
    hash_table_free(&used);
}

static void take_attributes(LogMapper *mapper, Members members, Value *attributes) {
    Members left = {members.items};
    for (size_t i = 0; i < members.count; i++)
        if (!members.items[i].is_taken && !text_equal(members.items[i].name, TEXT(OP_COLUMN)))
            left.items[left.count++] = members.items[i];
    if (left.count > 0) {
        buffer_append_byte(&mapper->text, '{');
        bool may_clash = mapper->is_wrapped || !value_is_null(*attributes);
        if (may_clash)
            append_merged(mapper, value_is_null(*attributes) ? TEXT("{}") : attributes->bytes,
                          left);
        for (size_t i = 0; !may_clash && i < left.count; i++) {
            json_append_key(&mapper->text, left.items[i].name);
            buffer_append(&mapper->text, left.items[i].value);
        }
        buffer_append_byte(&mapper->text, '}');
        *attributes = value_bytes(keep_text(mapper));
    }
    if (!value_is_null(*attributes))
        attributes->bytes = json_without_repeated_keys(attributes->bytes, mapper->arena);
}

bool log_mapper_take(LogMapper *mapper, LogEvent *event, Error *error) {
    Members members = {(void *)mapper->members.data, mapper->members.size / sizeof(Member)};
    event->bad_time = TEXT("");
    for (LogField field = 0; field < LOG_FIELD_COUNT; field++)
        event->fields[field] = value_null();
    if (members.count > 0) {
        take_fields(mapper, members, event);
        take_attributes(mapper, members, &event->fields[LOG_ATTRIBUTES]);
    }
    // That the two times are equal tells a watermark that this is only the time of reading.
    if (value_is_null(event->fields[LOG_TIME]) && value_is_null(event->fields[LOG_RECEIVED]))
        event->fields[LOG_RECEIVED] = value_integer(mapper->now);
    if (value_is_null(event->fields[LOG_TIME]))
        event->fields[LOG_TIME] = value_integer(mapper->now);
    else
        event->bad_time = TEXT("");
    if (value_is_null(event->fields[LOG_SEVERITY]))
        event->fields[LOG_SEVERITY] = value_integer(SEVERITY_INFO);
    bool has_failed = mapper->members.failed || mapper->arena->failed;
    buffer_clear(&mapper->members);
    mapper->is_wrapped = false;
    return !has_failed || error_set_memory(error);
}

void log_mapper_free(LogMapper *mapper) {
    buffer_free(&mapper->members);
    buffer_free(&mapper->text);
}
