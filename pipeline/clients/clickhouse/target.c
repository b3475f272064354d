#include "pipeline/clients/clickhouse/target.h"

#include "ext/codec/time/calendar.h"
#include "ext/codec/wide.h"
#include "ext/types/cast.h"
#include "ext/types/value_text.h"
#include "pipeline/connector/rounding.h"

// ---- Reading a declaration, such as Map(String, Tuple(`a b` Nullable(Decimal(9, 2))))

// The size of the quoted name or string that `text` starts with.
static size_t quoted_size(Text text) {
    size_t size = 1;
    while (size < text.size && text.data[size] != text.data[0])
        size += text.data[size] == '\\' ? 2 : 1;
    return size + 1;
}

// Empty after the last.
static Text take_argument(Text *arguments) {
    size_t size = 0;
    for (int depth = 0; size < arguments->size && (depth > 0 || arguments->data[size] != ',');) {
        char c = arguments->data[size];
        depth += (c == '(') - (c == ')');
        size += c == '`' || c == '\'' ? quoted_size(text_drop(*arguments, size)) : 1;
    }
    Text argument = text_trim(text_take(*arguments, size));
    *arguments = text_drop(*arguments, size + 1);
    return argument;
}

typedef struct {
    Text name, arguments;
} Declaration;

// Past the wrappers that change nothing about its values.
static Declaration read_declaration(Text text) {
    for (;;) {
        Text name = text_take(text, text_find(text, TEXT("(")));
        Text arguments = text_drop(text_take(text, text.size - 1), name.size + 1);
        if (text_is(name, "SimpleAggregateFunction"))
            take_argument(&arguments);
        else if (!text_is(name, "Nullable") && !text_is(name, "LowCardinality"))
            return (Declaration){name, arguments};
        text = take_argument(&arguments);
    }
}

// Takes the name off a tuple's element, if it has one.
static Text take_member_name(Text *element) {
    bool is_quoted = text_starts_with(*element, TEXT("`"));
    size_t size = is_quoted ? quoted_size(*element) : text_find(*element, TEXT(" "));
    if (size >= element->size || (!is_quoted && text_find(*element, TEXT("(")) < size))
        return TEXT("");
    Text name = text_drop(text_take(*element, size - is_quoted), is_quoted);
    *element = text_trim(text_drop(*element, size));
    return name;
}

// ---- Targets

// Members go by name if the tuple has all of theirs, and otherwise by place.
static void match_members(ClickHouseTarget *parts, Schema members, Text elements, Arena *arena) {
    size_t named = 0;
    for (Text rest = elements; named < members.count; named++) {
        Text element = take_argument(&rest);
        if ((parts[named].member = schema_find(members, take_member_name(&element), true)) ==
            SIZE_MAX)
            break;
    }
    for (size_t i = 0; i < members.count; i++) {
        size_t member = named == members.count ? parts[i].member : i;
        Text element = take_argument(&elements);
        take_member_name(&element);
        parts[i] = clickhouse_target(members.fields[member].type, element, arena);
        parts[i].member = member;
    }
}

static const ClickHouseTarget *target_parts(const Type *type, Text arguments, Arena *arena) {
    ClickHouseTarget *parts = arena_array(arena, ClickHouseTarget, type->members.count + 2);
    if (!parts)
        return NULL;
    size_t count = 0;
    if (type->key)
        parts[count++] = clickhouse_target(type->key, take_argument(&arguments), arena);
    if (type->element)
        parts[count] = clickhouse_target(type->element, take_argument(&arguments), arena);
    match_members(parts, type->members, arguments, arena);
    return parts;
}

static const struct {
    const char *name;
    ClickHouseTarget target;
} scalars[] = {
    {"String", {.kind = TARGET_TEXT}},
    {"JSON", {.kind = TARGET_TEXT}},
    {"Int8", {.kind = TARGET_INTEGER, &type_int8}},
    {"Int16", {.kind = TARGET_INTEGER, &type_int16}},
    {"Int32", {.kind = TARGET_INTEGER, &type_int32}},
    {"Int64", {.kind = TARGET_INTEGER, &type_int64}},
    {"Int128", {.kind = TARGET_INTEGER, &type_i256, .bits = 128}},
    {"Int256", {.kind = TARGET_INTEGER, &type_i256}},
    {"UInt8", {.kind = TARGET_INTEGER, &type_uint8}},
    {"UInt16", {.kind = TARGET_INTEGER, &type_uint16}},
    {"UInt32", {.kind = TARGET_INTEGER, &type_uint32}},
    {"UInt64", {.kind = TARGET_INTEGER, &type_uint64}},
    {"UInt128", {.kind = TARGET_INTEGER, &type_u256, .bits = 128}},
    {"UInt256", {.kind = TARGET_INTEGER, &type_u256}},
    {"Float32", {.kind = TARGET_FLOAT, .bits = 32}},
    {"Float64", {.kind = TARGET_FLOAT, .bits = 64}},
    {"Decimal", {.kind = TARGET_DECIMAL}},
    {"Date", {.kind = TARGET_DATE, .first_year = 1970, .last_year = 2148}},
    {"Date32", {.kind = TARGET_DATE, .first_year = 1900, .last_year = 2299}},
    {"DateTime", {.kind = TARGET_DATE, .first_year = 1970, .last_year = 2105}},
    {"DateTime64", {.kind = TARGET_DATE, .first_year = 1900, .last_year = 2299}},
};

// Any other value fits as it is, or the server refuses it.
static bool needs_check(const ClickHouseTarget *target) {
    const Type *type = target->type;
    if (type->kind == TYPE_TEXT || target->kind == TARGET_TEXT)
        return true;
    if (target->kind == TARGET_DATE)
        return type->kind == TYPE_DATE || type->kind == TYPE_TIMESTAMP;
    if (target->kind == TARGET_FLOAT)
        return rounding_matters(type);
    if (target->kind == TARGET_DECIMAL)
        return type->kind == TYPE_DECIMAL && type->scale > target->scale;
    return target->kind == TARGET_INTEGER && type_is_numeric(type) &&
           (target->bits || !type_equal(type, target->integer));
}

static int64_t step_of(Text name, Text precision) {
    int64_t step = INT64_C(1000000000), digits = 0;
    if (!text_starts_with(name, TEXT("DateTime")))
        return step * SECONDS_PER_DAY;
    for (number_parse_integer(precision, &digits); digits > 0 && step > 1; digits--)
        step /= 10;
    return step;
}

ClickHouseTarget clickhouse_target(const Type *type, Text declared, Arena *arena) {
    enum { LAST_YEAR_IN_NANOSECONDS = 2261 };
    Declaration declaration = read_declaration(declared);
    ClickHouseTarget target = {0};
    for (size_t i = 0; i < COUNT_OF(scalars); i++)
        if (text_is(declaration.name, scalars[i].name))
            target = scalars[i].target;
    target.type = type;
    if (type_is_json(type))
        target.parts = target_parts(type, declaration.arguments, arena);

    Text precision = take_argument(&declaration.arguments);
    int64_t scale;
    if (target.kind == TARGET_DATE)
        target.step = step_of(declaration.name, precision);
    if (target.kind == TARGET_DATE && text_is(precision, "9"))
        target.last_year = LAST_YEAR_IN_NANOSECONDS;
    if (number_parse_integer(take_argument(&declaration.arguments), &scale))
        target.scale = (int)scale;
    target.kind = needs_check(&target) ? target.kind : TARGET_UNCHECKED;
    return target;
}

// ---- Values

// Without `data` when memory has run out.
static Text digits_of(const Type *type, Value value, Arena *scratch) {
    Buffer digits = {0};
    value_append_text(&digits, type, value);
    return buffer_move(&digits, scratch);
}

static bool check_decimals(const Type *type, Value value, int scale, Arena *scratch, Error *error) {
    Text digits = digits_of(type, value, scratch);
    return digits.data ? rounding_check_scale(digits, scale, error) : error_set_memory(error);
}

static bool check_float(const Type *type, Value value, int bits, Arena *scratch, Error *error) {
    Text digits = digits_of(type, value, scratch);
    return digits.data ? rounding_check_float(digits, bits, error) : error_set_memory(error);
}

static bool narrow(const ClickHouseTarget *target, Value *value, Arena *scratch, Error *error) {
    const Type *type = target->type;
    bool may_have_fraction = type->kind == TYPE_DOUBLE || type->scale > 0;
    if ((may_have_fraction && !check_decimals(type, *value, 0, scratch, error)) ||
        !cast_value(type, target->integer, *value, scratch, value, error))
        return false;
    if (!target->bits)
        return true;
    Text digits = digits_of(target->integer, *value, scratch);
    if (!digits.data)
        return error_set_memory(error);
    Wide wide;
    uint8_t bytes[WIDE_WORD_SIZE];
    bool is_signed = target->integer->kind == TYPE_I256;
    return (wide_parse(&wide, digits) &&
            wide_to_bytes(&wide, bytes, (size_t)target->bits / 8, is_signed)) ||
           error_set(error, "%.*s is outside the range of %sInt%d", TEXT_ARGS(digits),
                     is_signed ? "" : "U", target->bits);
}

// The server reads more spellings of a date than we do, and those go unchecked.
static bool check_year(const ClickHouseTarget *target, Value value, Arena *scratch, Error *error) {
    const Type *type = target->type;
    if (type->kind == TYPE_TEXT &&
        !value_parse_text(type = type_timestamp(3), value.bytes, scratch, &value, error))
        return error->kind != ERROR_MEMORY;
    int64_t days = type->kind == TYPE_DATE
                       ? value.integer
                       : instant_days(instant_from_ticks(value.integer, type->scale));
    int64_t year = date_from_days(days).year;
    return (year >= target->first_year && year <= target->last_year) ||
           error_set(error, "the year %lld is outside its range, %d to %d", (long long)year,
                     target->first_year, target->last_year);
}

bool clickhouse_target_admit_key(const ClickHouseTarget *target, Value value, Error *error) {
    if (target->kind != TARGET_DATE || target->type->kind != TYPE_TIMESTAMP || value_is_null(value))
        return true;
    int64_t ticks = target->step;
    for (int digits = target->type->scale; digits < 9; digits++)
        ticks /= 10;
    if (ticks == 0 || value.integer % ticks == 0)
        return true;
    error_format(error, "the key is more precise than its column, so two rows could become one");
    return error_hint(error, "make the column DateTime64(%d), or cut the time with date_trunc",
                      target->type->scale);
}

bool clickhouse_target_admit(const ClickHouseTarget *target, const Type **type, Value *value,
                             Arena *scratch, Error *error) {
    *type = target->kind == TARGET_INTEGER ? target->integer : target->type;
    switch (target->kind) {
    case TARGET_INTEGER:
        return narrow(target, value, scratch, error);
    case TARGET_FLOAT:
        return check_float(*type, *value, target->bits, scratch, error);
    case TARGET_DECIMAL:
        return check_decimals(*type, *value, target->scale, scratch, error);
    case TARGET_DATE:
        return check_year(target, *value, scratch, error);
    default:
        return true;
    }
}
