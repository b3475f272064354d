#include "ext/files/stated.h"

#include "ext/base/utf8.h"
#include "ext/codec/number.h"
#include "ext/codec/time/calendar.h"
#include "ext/types/cast.h"
#include "ext/types/coerce.h"
#include "ext/types/infer.h"
#include "ext/types/value_json.h"
#include "ext/types/value_text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

// ---- Types

static const Type *merge_structs(Schema a, Schema b, Arena *arena) {
    Field *fields = arena_array(arena, Field, a.count + b.count);
    if (!fields)
        return NULL;
    memcpy(fields, a.fields, a.count * sizeof *fields);
    size_t count = a.count;
    for (const Field *field = b.fields; field < b.fields + b.count; field++) {
        size_t known = schema_find(a, field->name, true);
        if (known == SIZE_MAX)
            fields[count++] = *field;
        else if (!(fields[known].type = stated_merge(fields[known].type, field->type, arena)))
            return NULL;
    }
    return type_struct(arena, (Schema){fields, count});
}

const Type *stated_merge(const Type *a, const Type *b, Arena *arena) {
    if (a == b || b->kind == TYPE_NULL)
        return a;
    if (a->kind == TYPE_NULL)
        return b;
    if (a->kind == TYPE_TEXT && b->kind == TYPE_TEXT)
        return &type_text;
    if (type_equal(a, b))
        return a;
    if (a->kind == TYPE_STRUCT && b->kind == TYPE_STRUCT)
        return merge_structs(a->members, b->members, arena);
    if (a->kind == TYPE_LIST && b->kind == TYPE_LIST)
        return type_list(arena, stated_merge(a->element, b->element, arena));
    if (a->kind == TYPE_MAP && b->kind == TYPE_MAP)
        return type_map(arena, stated_merge(a->key, b->key, arena),
                        stated_merge(a->element, b->element, arena));
    if (type_is_json(a) || type_is_json(b))
        return &type_variant;
    bool are_alike = a->kind == b->kind || (type_is_numeric(a) && type_is_numeric(b));
    const Type *common = are_alike ? coerce_common(a, b, COERCE_TO_TEXT, arena) : NULL;
    return common || arena->failed ? common : &type_text;
}

const Type *stated_finish(const Type *type, Arena *arena) {
    if (type->kind == TYPE_LIST)
        return type_list(arena, stated_finish(type->element, arena));
    if (type->kind == TYPE_MAP)
        return type_map(arena, stated_finish(type->key, arena),
                        stated_finish(type->element, arena));
    if (type->kind != TYPE_STRUCT)
        return type->kind == TYPE_NULL ? &type_text : type;
    Field *fields = arena_array(arena, Field, type->members.count);
    for (size_t i = 0; fields && i < type->members.count; i++) {
        fields[i] = type->members.fields[i];
        if (!(fields[i].type = stated_finish(fields[i].type, arena)))
            return NULL;
    }
    return fields ? type_struct(arena, (Schema){fields, type->members.count}) : NULL;
}

static void warn_of_unknown(const Layout *layout, const Field *field) {
    if (layout->columns->only_declared || atomic_exchange(&layout->columns->has_warned, true))
        return;
    Error warning;
    error_format(&warning, "%s has a column '%.*s', which is left out since earlier files lack it",
                 layout->name, TEXT_BRIEF(field->name));
    layout_hint_declaration(layout, "to read it, declare it", field->name, field->type, &warning);
    reader_warn(layout->options, &warning);
}

void stated_bind(Layout *layout) {
    for (size_t i = 0; i < layout->stated.count; i++) {
        const Field *field = &layout->stated.fields[i];
        size_t column = layout_find_column(layout, field->name);
        // In another letter case, it gives way to one that is spelled as the column is.
        if (column == SIZE_MAX)
            warn_of_unknown(layout, field);
        else if (layout->origins[column].field == LAYOUT_NO_FIELD ||
                 text_equal(field->name, layout->columns->schema.fields[column].name))
            layout->origins[column].field = i;
    }
}

// ---- Values

static const Field *field_of(const StatedCell *cell) {
    return &cell->layout->columns->schema.fields[cell->column];
}

// A dataset's columns count as declared, but are text only so that the dataset can convert them.
static bool is_declared(const StatedCell *cell) {
    return !cell->layout->options->is_text &&
           schema_find(cell->layout->columns->declared, field_of(cell)->name, false) != SIZE_MAX;
}

bool stated_read_constant(const StatedCell *cell, Value *value, Error *error) {
    Text constant = cell->layout->origins[cell->column].constant;
    *value = value_null();
    return !constant.size ||
           value_parse_text(field_of(cell)->type, constant, cell->arena, value, error);
}

bool stated_needs_converting(const Type *from, const Type *to) {
    return !cast_is_identity(from, to);
}

// From here on, a float no longer holds every whole number.
static bool may_be_rounded(const Type *type, Value value) {
    return type->kind == TYPE_DOUBLE && isfinite(value.real) &&
           fabs(value.real) >= ldexp(1, type->bits == 32 ? FLT_MANT_DIG : DBL_MANT_DIG);
}

// What may be rounded gets an exponent, by which those who read the text later can tell.
static void append_printed(Buffer *out, const Type *type, Value value) {
    if (!may_be_rounded(type, value)) {
        value_append_text(out, type, value);
        return;
    }
    Shortest number = number_shortest_double(value.real);
    char room[NUMBER_SAFE_DIGITS + 1];
    Text digits =
        text_between(number_write_digits(room + sizeof room, number.digits), room + sizeof room);
    buffer_format(out, "%s%c%s%.*se+%d", value.real < 0 ? "-" : "", digits.data[0],
                  digits.size > 1 ? "." : "", TEXT_ARGS(text_drop(digits, 1)),
                  number.exponent + (int)digits.size - 1);
}

static bool convert_by_text(const StatedCell *cell, const Type *from, Value *value, Error *error) {
    const Type *to = field_of(cell)->type;
    Buffer *scratch = cell->scratch;
    buffer_clear(scratch);
    if (to->kind == TYPE_VARIANT || (type_is_json(from) && type_is_json(to)))
        value_append_json(scratch, from, *value, JSON_STYLE_CARRIED);
    else
        append_printed(scratch, from, *value);
    Text text = arena_copy(cell->arena, buffer_text(scratch));
    if (scratch->failed || !text.data)
        return error_set_memory(error);
    if (may_be_rounded(from, *value) && type_is_numeric(to) && to->kind != TYPE_DOUBLE) {
        error_format(error, "the file has %.*s as a float, which has rounded it", TEXT_BRIEF(text));
        layout_hint_declaration(cell->layout, "to accept that, read it as one",
                                field_of(cell)->name, &type_double, error);
        return false;
    }
    if (!value_parse_text(to, text, cell->arena, value, error))
        return false;
    if (to->kind != TYPE_DOUBLE || is_declared(cell) ||
        infer_double_fit(text, value->real) != DOUBLE_LOSES_DIGITS)
        return true;
    error_format(error, "%.*s would lose digits, since other files make the column a DOUBLE",
                 TEXT_BRIEF(text));
    layout_hint_declaration(cell->layout, "declare it as DOUBLE, or keep the digits",
                            field_of(cell)->name, &type_text, error);
    return false;
}

static bool is_midnight(const Type *timestamp, Value value) {
    Instant instant = instant_from_ticks(value.integer, timestamp->scale);
    return instant.seconds % SECONDS_PER_DAY == 0 && instant.nanoseconds == 0;
}

bool stated_convert(const StatedCell *cell, const Type *from, Value *value, Error *error) {
    const Type *to = field_of(cell)->type;
    if (value_is_null(*value))
        return true;
    // Older writers do not mark their text as such.
    if (from->kind == TYPE_BINARY && to->kind == TYPE_TEXT && is_declared(cell))
        return utf8_valid_size(value->bytes) == value->bytes.size ||
               error_set(error, "the bytes are not UTF-8");
    // Log events count their times in ticks, in any format.
    if (from->kind == TYPE_INTEGER && to->kind == TYPE_TIMESTAMP)
        return cell->layout->columns->only_declared ||
               cast_value(from, to, *value, cell->arena, value, error);
    if (from->kind == TYPE_TIMESTAMP && to->kind == TYPE_DATE && !is_midnight(from, *value)) {
        error_format(error, "a DATE would lose the time of day");
        return error_hint(error, "read it as it is, and CAST it in the query");
    }
    return convert_by_text(cell, from, value, error);
}
