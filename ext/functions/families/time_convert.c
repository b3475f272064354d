// Functions that make dates and times, from the clock, numbers or text, and turn them back.
#include "ext/codec/time/format.h"
#include "ext/codec/time/timestamp.h"
#include "ext/functions/families/exact.h"
#include "ext/functions/families/temporal.h"
#include "ext/functions/session.h"
#include "ext/types/cast.h"

#include <inttypes.h>
#include <math.h>

static bool now(Call *call) {
    int64_t nanoseconds = call->session->now ? call->session->now : session_clock();
    return temporal_return(call, instant_from_ticks(nanoseconds, 9));
}

// The three arguments, which may be integers or their text.
static bool read_three(Call *call, int64_t numbers[static 3]) {
    for (size_t i = 0; i < 3; i++) {
        Value number;
        if (!cast_value(call->types[i], &type_int64, call->arguments[i], call->scratch, &number,
                        call->error))
            return false;
        numbers[i] = number.integer;
    }
    return true;
}

static bool make_date(Call *call) {
    int64_t parts[3], days;
    if (!read_three(call, parts))
        return false;
    if (!date_make(parts[0], parts[1], parts[2], &days))
        return error_set(call->error,
                         "invalid date: year %" PRId64 ", month %" PRId64 ", day %" PRId64,
                         parts[0], parts[1], parts[2]);
    return call_return_integer(call, days);
}

static bool make_time(Call *call) {
    int64_t parts[3], time;
    if (!read_three(call, parts))
        return false;
    if (!time_make(parts[0], parts[1], parts[2], &time))
        return error_set(call->error,
                         "invalid time: hour %" PRId64 ", minute %" PRId64 ", second %" PRId64,
                         parts[0], parts[1], parts[2]);
    return call_return_integer(call, time);
}

// ---- From a value of any kind

static bool resolve_source(Resolution *resolution) {
    const Type **type = &resolution->arguments[0].type;
    TypeKind kind = (*type)->kind;
    if (kind == TYPE_NULL || kind == TYPE_TEXT)
        return true;
    if (resolution->count > 1)
        return error_set(resolution->error, "only text can be read with a format");
    if (type_is_numeric(*type) && !(*type)->scale)
        *type = kind == TYPE_DOUBLE ? &type_double : &type_int64;
    bool fits = resolution->result->kind == TYPE_TIME ? kind == TYPE_TIME
                                                      : kind == TYPE_DATE || type_is_numeric(*type);
    return fits || kind == TYPE_TIMESTAMP ||
           error_set(resolution->error, "expected text, a timestamp or %s",
                     resolution->result->kind == TYPE_TIME ? "a time" : "a date or a number");
}

static bool parse_standard(Text text, TypeKind kind, Instant *instant, Error *error) {
    int64_t count;
    if (kind == TYPE_DATE)
        return timestamp_parse_date(text, &count, error) && instant_make(count, 0, instant);
    if (kind != TYPE_TIME)
        return timestamp_parse(text, NULL, instant, error);
    if (calendar_parse_time(text, &count))
        return instant_make(0, count, instant);
    error_format(error, "cannot parse '%.*s'", TEXT_BRIEF(text));
    return error_hint(error, "for text that is not like 14:05:00, add a format such as '%%Hh%%M'");
}

static bool read_text(Call *call, Instant *instant) {
    Text text = call_text(call, 0);
    TypeKind kind = call->result_type->kind;
    const char *noun = kind == TYPE_DATE ? "date" : kind == TYPE_TIME ? "time" : "timestamp";
    if (call->count == 1)
        return parse_standard(text, kind, instant, call->error) ||
               error_prefix(call->error, "invalid %s", noun);
    int parts =
        (kind == TYPE_TIME ? 0 : TIME_FORMAT_DATE) | (kind == TYPE_DATE ? 0 : TIME_FORMAT_CLOCK);
    for (size_t i = 1; i < call->count; i++)
        if (time_format_parse(call_text(call, i), text, parts, instant))
            return true;
    return error_set(call->error, "invalid %s '%.*s': it does not fit '%.*s'%s", noun,
                     TEXT_BRIEF(text), TEXT_BRIEF(call_text(call, 1)),
                     call->count > 2 ? " or the other formats" : "");
}

// A number counts days for a date, and otherwise ticks with the declaration's `variant` as digits.
static bool read_number(Call *call, Instant *instant) {
    int digits = call->function->variant;
    int64_t count = call_integer(call, 0);
    if (call->types[0]->kind == TYPE_DOUBLE) {
        double real = call_real(call, 0);
        if (call->result_type->kind == TYPE_TIMESTAMP)
            for (; digits < call->result_type->scale; digits += 9)
                real *= 1e9;
        if (!(fabs(real) < 0x1p63))
            return temporal_overflow(call);
        count = (int64_t)real;
    } else if (call->types[0]->kind == TYPE_DECIMAL) {
        int finer = call->result_type->scale > digits ? call->result_type->scale - digits : 0;
        digits += finer;
        Wide ticks;
        call_exact(call, 0, &ticks);
        if (!wide_rescale(&ticks, finer - call->types[0]->scale, ROUND_TOWARD_ZERO) ||
            !wide_to_integer(&ticks, &count))
            return temporal_overflow(call);
    }
    if (call->result_type->kind == TYPE_DATE)
        return instant_make(count, 0, instant) || temporal_overflow(call);
    *instant = instant_from_ticks(count, digits);
    return true;
}

static bool read_source(Call *call, Instant *instant) {
    if (call->types[0]->kind == TYPE_TEXT)
        return read_text(call, instant);
    if (type_is_numeric(call->types[0]))
        return read_number(call, instant);
    TypeKind wanted = call->result_type->kind;
    bool reads_clock = wanted == TYPE_DATE || wanted == TYPE_TIME;
    *instant = reads_clock ? temporal_local(call, 0) : temporal_instant(call, 0);
    return true;
}

static bool convert(Call *call) {
    Instant instant;
    return read_source(call, &instant) && temporal_return(call, instant);
}

static bool to_unixtime(Call *call) {
    Instant instant = {0};
    return read_source(call, &instant) && call_return_integer(call, instant.seconds);
}

static bool to_char(Call *call) {
    int parts = TIME_FORMAT_CLOCK | (call->types[0]->kind == TYPE_TIME ? 0 : TIME_FORMAT_DATE);
    return time_format_append(call->out, call_text(call, 1), temporal_instant(call, 0),
                              call->types[0]->zone, parts, call->error) &&
           call_return_out(call);
}

static const Function functions[] = {
    {"now current_timestamp() -> TIMESTAMP(9)", now, .flags = FUNCTION_VOLATILE,
     .help = "The current time, which a pipeline reads once for each batch.",
     .example = "now() > TIMESTAMP '2024-01-01' => true"},
    {"now current_timestamp localtimestamp current_row_timestamp proctime() -> TIMESTAMP(3)", now,
     .flags = FUNCTION_VOLATILE, .dialect = DIALECT_FLINK,
     .help = "The current time, to the millisecond.",
     .example = "now() > TIMESTAMP '2024-01-01 00:00:00' => true"},
    {"current_date today() -> DATE", now, .flags = FUNCTION_VOLATILE, .help = "The date in UTC.",
     .example = "current_date() > DATE '2024-01-01' => true"},
    {"current_time() -> TIME", now, .flags = FUNCTION_VOLATILE, .help = "The time of day in UTC.",
     .example = "current_time() >= TIME '00:00:00' => true"},
    {"make_date(year BIGINT, month BIGINT, day BIGINT) -> DATE", make_date,
     .help = "The date with those parts.", .example = "make_date(2024, 2, 29) => 2024-02-29"},
    {"make_date(year TEXTUAL, month TEXTUAL, day TEXTUAL) -> DATE", make_date,
     .help = "The same, from text.", .example = "make_date('2024', '02', 29) => 2024-02-29"},
    {"make_time(hour BIGINT, minute BIGINT, second BIGINT) -> TIME", make_time,
     .help = "The time of day with those parts.", .example = "make_time(4, 21, 14) => 04:21:14"},
    {"make_time(hour TEXTUAL, minute TEXTUAL, second TEXTUAL) -> TIME", make_time,
     .help = "The same, from text.", .example = "make_time(4, '21', '14') => 04:21:14"},
    {"to_timestamp(value ANY, format VARCHAR...?) -> TIMESTAMP(9)", convert,
     .resolve = resolve_source,
     .help = "A timestamp from seconds since 1970, a date, or text in ISO 8601 or the first "
             "`format` that fits.",
     .example = "to_timestamp(1724214074) => 2024-08-21T04:21:14"},
    {"to_timestamp_seconds(value ANY, format VARCHAR...?) -> TIMESTAMP(0)", convert,
     .resolve = resolve_source, .help = "As `to_timestamp`, in whole seconds.",
     .example = "to_timestamp_seconds('17/05/2023 03:59', '%d/%m/%Y %R') => 2023-05-17T03:59:00"},
    {"to_timestamp_millis(value ANY, format VARCHAR...?) -> TIMESTAMP(3)", convert, .variant = 3,
     .resolve = resolve_source, .help = "As `to_timestamp`, counting milliseconds.",
     .example = "to_timestamp_millis(1724214074062) => 2024-08-21T04:21:14.062"},
    {"to_timestamp_micros(value ANY, format VARCHAR...?) -> TIMESTAMP(6)", convert, .variant = 6,
     .resolve = resolve_source, .help = "As `to_timestamp`, counting microseconds.",
     .example = "to_timestamp_micros(1500001) => 1970-01-01T00:00:01.500001"},
    {"to_timestamp_nanos(value ANY, format VARCHAR...?) -> TIMESTAMP(9)", convert, .variant = 9,
     .resolve = resolve_source, .help = "As `to_timestamp`, counting nanoseconds.",
     .example = "to_timestamp_nanos(1) => 1970-01-01T00:00:00.000000001"},
    {"to_date(value ANY, format VARCHAR...?) -> DATE", convert, .resolve = resolve_source,
     .help = "A date from days since 1970, a timestamp, or text.",
     .example = "to_date('17 May 2023', '%d %b %Y') => 2023-05-17"},
    {"to_time(value ANY, format VARCHAR...?) -> TIME", convert, .resolve = resolve_source,
     .help = "A time of day from a timestamp or text.",
     .example = "to_time('2:05 PM', '%I:%M %p') => 14:05:00"},
    {"to_unixtime(value ANY, format VARCHAR...?) -> BIGINT", to_unixtime, .resolve = resolve_source,
     .help = "The seconds since 1970 of a timestamp, a date or text.",
     .example = "to_unixtime('2024-08-21T04:21:14Z') => 1724214074"},
    {"to_char date_format dateformat(value TIMESTAMP, format VARCHAR) -> VARCHAR", to_char,
     .help = "A timestamp or a date as text, in a `format` of `%` specifiers.",
     .example = "to_char(from_unixtime(1724214074), '%a %-d %b, %H:%M') => Wed 21 Aug, 04:21"},
    {"to_char date_format dateformat(value DATE, format VARCHAR) -> VARCHAR", to_char,
     .flags = FUNCTION_INTERNAL},
    {"to_char date_format dateformat(value TIME, format VARCHAR) -> VARCHAR", to_char,
     .help = "A time of day as text.", .example = "to_char(TIME '14:05:00', '%-I.%M%P') => 2.05pm"},
};

const FunctionFamily time_convert_functions = {"Dates and times", functions, COUNT_OF(functions)};
