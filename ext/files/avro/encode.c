#include "ext/files/avro/encode.h"

#include "ext/base/hash_table.h"
#include "ext/codec/json/json.h"
#include "ext/files/avro/binary.h"
#include "ext/types/packed.h"
#include "ext/types/value_json.h"

enum { NULL_BRANCH, VALUE_BRANCH };
enum { UINT64_DIGITS = 20, WORD_DIGITS = 78 };

// ---- Schemas

typedef struct {
    Buffer *out;
    Arena arena;
    HashTable records; // their names
    Error *error;
} SchemaWriter;

static bool append_type(SchemaWriter *writer, const Type *type, Text path);

// A name is letters, digits and '_', and starts with no digit. `dot` replaces each dot.
static Text legal_name(SchemaWriter *writer, Text name, const char *dot) {
    Buffer legal = {0};
    for (Text piece; text_split(&name, '.', &piece);) {
        bool starts_name = legal.size == 0 || dot[0] == '.';
        buffer_append_string(&legal, legal.size ? dot : "");
        if (starts_name && (piece.size == 0 || ascii_is_digit(piece.data[0])))
            buffer_append_byte(&legal, '_');
        for (size_t i = 0; i < piece.size; i++)
            buffer_append_byte(&legal, (char)(ascii_is_word(piece.data[i]) ? piece.data[i] : '_'));
    }
    return buffer_move(&legal, &writer->arena);
}

static bool append_field(SchemaWriter *writer, const Field *field, Text path, HashTable *names) {
    Text name = legal_name(writer, field->name, "__");
    Text inner = arena_format(&writer->arena, "%.*s_%.*s", TEXT_ARGS(path), TEXT_ARGS(name));
    if (writer->arena.failed)
        return error_set_memory(writer->error);
    const Field *twin = hash_table_get(names, name);
    if (twin)
        return error_set(writer->error, "'%.*s' and '%.*s' are both '%s' in Avro",
                         TEXT_BRIEF(twin->name), TEXT_BRIEF(field->name), name.data);
    if (!hash_table_put(names, name, (void *)field))
        return error_set_memory(writer->error);
    json_append_comma(writer->out);
    buffer_format(writer->out, "{\"name\":\"%s\",\"type\":", name.data);
    if (!append_type(writer, field->type, inner))
        return error_prefix(writer->error, "column '%.*s'", TEXT_BRIEF(field->name));
    // Without a default, a registry would refuse a later schema that adds the field.
    buffer_append_string(writer->out, ",\"default\":null}");
    return true;
}

static bool append_record(SchemaWriter *writer, Schema fields, Text name, Text doc) {
    while (name.data && hash_table_find(&writer->records, name))
        name = arena_format(&writer->arena, "%s_", name.data);
    if (!name.data || !hash_table_put(&writer->records, name, NULL))
        return error_set_memory(writer->error);
    buffer_format(writer->out, "{\"type\":\"record\",\"name\":\"%s\"", name.data);
    if (doc.size) {
        json_append_key(writer->out, TEXT("doc"));
        json_append_string(writer->out, doc);
    }
    buffer_append_string(writer->out, ",\"fields\":[");
    HashTable names = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < fields.count; i++)
        ok = append_field(writer, &fields.fields[i], name, &names);
    hash_table_free(&names);
    buffer_append_string(writer->out, "]}");
    return ok;
}

static const char *plain_name(const Type *type) {
    switch (type->kind) {
    case TYPE_BOOLEAN:
        return "boolean";
    case TYPE_INTEGER:
        return type->bits + type->is_unsigned <= 32 ? "int" : "long";
    case TYPE_DOUBLE:
        return type->bits == 32 ? "float" : "double";
    case TYPE_BINARY:
        return "bytes";
    default:
        return "string";
    }
}

static void append_scalar_type(Buffer *out, const Type *type) {
    if (packed_size(type)) {
        int precision = type->kind == TYPE_DECIMAL  ? type->precision
                        : type->kind == TYPE_UINT64 ? UINT64_DIGITS
                                                    : WORD_DIGITS;
        buffer_format(
            out, "{\"type\":\"bytes\",\"logicalType\":\"decimal\",\"precision\":%d,\"scale\":%d}",
            precision, type->scale);
    } else if (type->kind == TYPE_DATE) {
        buffer_append_string(out, "{\"type\":\"int\",\"logicalType\":\"date\"}");
    } else if (type->kind == TYPE_TIME) {
        buffer_append_string(out, "{\"type\":\"long\",\"logicalType\":\"time-micros\"}");
    } else if (type->kind == TYPE_TIMESTAMP) {
        buffer_format(out, "{\"type\":\"long\",\"logicalType\":\"timestamp-%s\"}",
                      type->scale <= 3 ? "millis" : "micros");
    } else {
        buffer_format(out, "\"%s\"", plain_name(type));
    }
}

// `path` names a record, if the type has one.
static bool append_type(SchemaWriter *writer, const Type *type, Text path) {
    if (type->kind == TYPE_INTERVAL) {
        error_format(writer->error, "Avro has no type for an INTERVAL");
        return error_hint(writer->error, "cast it to VARCHAR");
    }
    bool ok = true;
    buffer_append_string(writer->out, "[\"null\",");
    if (type->kind == TYPE_STRUCT) {
        ok = append_record(writer, type->members, path, TEXT(""));
    } else if (type->kind == TYPE_LIST || type->kind == TYPE_MAP) {
        buffer_append_string(writer->out, type->kind == TYPE_LIST
                                              ? "{\"type\":\"array\",\"items\":"
                                              : "{\"type\":\"map\",\"values\":");
        ok = append_type(writer, type->element, path);
        buffer_append_byte(writer->out, '}');
    } else {
        append_scalar_type(writer->out, type);
    }
    buffer_append_byte(writer->out, ']');
    return ok;
}

bool avro_append_schema(Buffer *out, Text name, Text doc, Schema columns, Error *error) {
    SchemaWriter writer = {out, .error = error};
    buffer_append_string(out, "[\"null\",");
    bool ok = append_record(&writer, columns, legal_name(&writer, name, "."), doc);
    buffer_append_byte(out, ']');
    hash_table_free(&writer.records);
    arena_free(&writer.arena);
    return ok && buffer_check(out, error);
}

// ---- Values

// In as few bytes of two's complement as keep the sign.
static void encode_decimal(Buffer *out, const Type *type, Value value) {
    uint8_t bytes[PACKED_DECIMAL_SIZE - 1];
    Wide number;
    packed_read_number(type, value, &number);
    wide_to_bytes(&number, bytes, sizeof bytes, true);
    uint8_t sign = number.negative ? 0xff : 0;
    size_t first = 0;
    while (first + 1 < sizeof bytes && bytes[first] == sign && !((bytes[first + 1] ^ sign) & 0x80))
        first++;
    avro_append_bytes(out, (Text){(const char *)bytes + first, sizeof bytes - first});
}

static bool encode_ticks(AvroEncoder *encoder, int scale, int64_t ticks, Error *error) {
    if (scale == 0 && __builtin_mul_overflow(ticks, 1000, &ticks))
        return error_set(error, "the timestamp is out of Avro's range");
    if (scale == 9) {
        encoder->has_dropped_nanoseconds |= ticks % 1000 != 0;
        ticks = ticks / 1000 - (ticks % 1000 < 0);
    }
    avro_append_long(encoder->out, ticks);
    return true;
}

static bool encode_json(AvroEncoder *encoder, const Type *type, Text json, Error *error) {
    Value value;
    return value_parse_json(type, json, &encoder->arena, &value, error) &&
           avro_encode(encoder, type, value, error);
}

static bool encode_key(AvroEncoder *encoder, Text json, Error *error) {
    Text key = json_read_string(json, &encoder->arena);
    avro_append_bytes(encoder->out, key);
    return key.data || error_set_memory(error);
}

static bool encode_items(AvroEncoder *encoder, const Type *type, Text json, Error *error) {
    bool is_map = type->kind == TYPE_MAP;
    size_t count = json_count(json);
    if (count > 0)
        avro_append_long(encoder->out, (int64_t)count);
    JsonCursor cursor = json_open(json);
    for (Text key, item;
         is_map ? json_next_member(&cursor, &key, &item) : json_next_element(&cursor, &item);)
        if ((is_map && !encode_key(encoder, key, error)) ||
            !encode_json(encoder, type->element, item, error))
            return false;
    avro_append_long(encoder->out, 0);
    return true;
}

static bool encode_struct(AvroEncoder *encoder, const Type *type, Text json, Error *error) {
    const Text *members = value_split_struct(type, json, &encoder->arena);
    bool ok =
        (members || error_set_memory(error)) && value_check_members(type->members, json, error);
    for (size_t i = 0; ok && i < type->members.count; i++)
        ok = encode_json(encoder, type->members.fields[i].type, members[i], error);
    return ok;
}

void avro_start_row(AvroEncoder *encoder) {
    arena_reset(&encoder->arena);
    avro_append_long(encoder->out, VALUE_BRANCH);
}

bool avro_encode(AvroEncoder *encoder, const Type *type, Value value, Error *error) {
    Buffer *out = encoder->out;
    avro_append_long(out, value_is_null(value) ? NULL_BRANCH : VALUE_BRANCH);
    if (value_is_null(value))
        return true;
    switch (type->kind) {
    case TYPE_TIME:
        return encode_ticks(encoder, 9, value.integer, error);
    case TYPE_TIMESTAMP:
        return encode_ticks(encoder, type->scale, value.integer, error);
    case TYPE_LIST:
    case TYPE_MAP:
        return encode_items(encoder, type, value.bytes, error);
    case TYPE_STRUCT:
        return encode_struct(encoder, type, value.bytes, error);
    default:
        break;
    }
    if (type->kind == TYPE_BOOLEAN)
        buffer_append_byte(out, (char)(value.integer != 0));
    else if (type->kind == TYPE_DOUBLE)
        avro_append_real(out, type->bits == 32 ? AVRO_FLOAT : AVRO_DOUBLE, value.real);
    else if (packed_size(type))
        encode_decimal(out, type, value);
    else if (value.tag == VALUE_INTEGER)
        avro_append_long(out, value.integer);
    else
        avro_append_bytes(out, value.bytes);
    return true;
}
