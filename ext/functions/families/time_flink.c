// Flink's date and time functions, whose formats are Java's patterns.
#include "ext/codec/time/format.h"
#include "ext/functions/families/temporal.h"
#include "ext/functions/session.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { WHOLE_INSTANT = TIME_FORMAT_DATE | TIME_FORMAT_CLOCK };

// ---- Patterns

static void destroy_pattern(void *format) {
    buffer_free(format);
    free(format);
}

static void *compile_pattern(Text pattern, int flags, Error *error) {
    Buffer *format = calloc(1, sizeof *format);
    if (!format) {
        error_format_memory(error);
        return NULL;
    }
    if (time_format_from_java(format, pattern, flags, error) && buffer_check(format, error))
        return format;
    destroy_pattern(format);
    return NULL;
}

static const Compiler pattern_compiler = {compile_pattern, destroy_pattern};

// Every function here has its pattern second, and as its `variant` the Java class that Flink gives
// the pattern to.
static bool check_pattern(Resolution *resolution) {
    const Argument *pattern = resolution->count > 1 ? &resolution->arguments[1] : NULL;
    if (!pattern || !pattern->is_literal || pattern->literal.tag != VALUE_BYTES)
        return true;
    Buffer format = {0};
    bool is_valid = time_format_from_java(&format, pattern->literal.bytes,
                                          resolution->function->variant, resolution->error);
    buffer_free(&format);
    return is_valid;
}

static bool read_format(Call *call, Text *format) {
    const Buffer *compiled = call_compiled(call, 1, &pattern_compiler, call->function->variant);
    if (compiled)
        *format = buffer_text(compiled);
    return compiled;
}

static bool return_formatted(Call *call, Instant instant) {
    Text format = TEXT("%F %T");
    return (call->count < 2 || read_format(call, &format)) &&
           time_format_append(call->out, format, instant, NULL,
                              WHOLE_INSTANT | call->function->variant, call->error) &&
           call_return_out(call);
}

static bool date_format(Call *call) {
    return return_formatted(call, temporal_instant(call, 0));
}

static bool from_unixtime(Call *call) {
    return return_formatted(call, (Instant){call_integer(call, 0), 0});
}

// "1999-9-10 05:20:10.5" or "1999-9-10", as java.sql reads them.
static bool parse_sql_form(Text text, Instant *instant) {
    text = text_trim(text);
    return text_starts_with(text_drop(text, strlen("YYYY")), TEXT("-")) &&
           (time_format_parse(TEXT("%F %T%.f"), text, WHOLE_INSTANT, instant) ||
            time_format_parse(TEXT("%F"), text, WHOLE_INSTANT, instant));
}

// Text that does not fit gives NULL. TO_TIMESTAMP falls back on SQL's form, whatever its pattern.
static bool parse(Call *call) {
    Text format, text = call_text(call, 0);
    int java_class = call->function->variant;
    bool has_pattern = call->count > 1;
    if (has_pattern && !read_format(call, &format))
        return false;
    Instant instant;
    bool fits = has_pattern ? time_format_parse(format, text, WHOLE_INSTANT | java_class, &instant)
                            : calendar_parse_instant(text_trim(text), &instant);
    if (!fits && (!has_pattern || java_class == TIME_FORMAT_JAVA_TIME))
        fits = parse_sql_form(text, &instant);
    if (!fits)
        return call_return_null(call);
    if (call->result_type->kind == TYPE_INTEGER)
        return call_return_integer(call, instant.seconds);
    return temporal_return(call, instant);
}

// ---- Numbers

static bool unix_timestamp(Call *call) {
    return call_return_integer(call, (call->session->now ? call->session->now : session_clock()) /
                                         NANOSECONDS_PER_SECOND);
}

static bool to_timestamp_ltz(Call *call) {
    // Flink's range, the years 0 to 9999, in which a double holds every millisecond.
    const double earliest = -62167219200000, latest = 253402300799999;
    int64_t digits = call->count > 1 ? call_integer(call, 1) : 3;
    if (digits != 0 && digits != 3)
        return error_set(call->error,
                         "the precision is 0 for seconds or 3 for milliseconds, not %" PRId64,
                         digits);
    double milliseconds = trunc(call_real(call, 0) * (digits ? 1 : 1000));
    if (!(milliseconds >= earliest && milliseconds <= latest))
        return call_return_null(call);
    return call_return_integer(call, (int64_t)milliseconds);
}

// ---- Units

static bool timestampadd(Call *call) {
    Interval unit, span;
    Instant sum;
    if (!temporal_unit(call_text(call, 0), &unit, call->error))
        return false;
    if (!interval_add((Interval){0}, unit, call_integer(call, 1), &span) ||
        !instant_add(temporal_instant(call, 2), span, &sum))
        return temporal_overflow(call);
    return temporal_return(call, sum);
}

// A date stays one unless it is moved by less than days.
static bool resolve_date_addition(Resolution *resolution) {
    Value name;
    Interval unit;
    return resolution_literal(resolution, 0, &name) &&
           temporal_unit(name.bytes, &unit, resolution->error) &&
           resolution_return(resolution, unit.nanoseconds ? type_timestamp(3) : &type_date);
}

static __int128 nanoseconds_between(Instant start, Instant end) {
    return ((__int128)end.seconds - start.seconds) * NANOSECONDS_PER_SECOND + end.nanoseconds -
           start.nanoseconds;
}

static bool months_between(Instant start, Instant end, int64_t *months) {
    Date first = date_from_days(instant_days(start)), last = date_from_days(instant_days(end));
    *months = (last.year - first.year) * 12 + last.month - first.month;
    Instant reached;
    if (*months != (int32_t)*months || !instant_add(start, (Interval){(int32_t)*months}, &reached))
        return false;
    __int128 rest = nanoseconds_between(reached, end);
    *months += (*months < 0 && rest > 0) - (*months > 0 && rest < 0);
    return true;
}

static bool timestampdiff(Call *call) {
    Interval unit;
    if (!temporal_unit(call_text(call, 0), &unit, call->error))
        return false;
    Instant start = temporal_instant(call, 1), end = temporal_instant(call, 2);
    if (unit.months) {
        int64_t months;
        return months_between(start, end, &months) ? call_return_integer(call, months / unit.months)
                                                   : temporal_overflow(call);
    }
    __int128 count =
        nanoseconds_between(start, end) / (unit.days * NANOSECONDS_PER_DAY + unit.nanoseconds);
    return count == (int64_t)count ? call_return_integer(call, (int64_t)count)
                                   : temporal_overflow(call);
}

static const Function functions[] = {
    {"date_format(value TIMESTAMP, pattern VARCHAR) -> VARCHAR", date_format,
     .variant = TIME_FORMAT_JAVA_TIME, .resolve = check_pattern, .dialect = DIALECT_FLINK,
     .help = "A timestamp as text, in a Java `pattern`.",
     .example =
         "date_format(TIMESTAMP '2024-08-21 04:21:14', 'EEE d MMM, HH:mm') => Wed 21 Aug, 04:21"},
    {"from_unixtime(seconds BIGINT, pattern VARCHAR?) -> VARCHAR", from_unixtime,
     .variant = TIME_FORMAT_JAVA_SIMPLE, .resolve = check_pattern, .dialect = DIALECT_FLINK,
     .help = "Seconds since 1970 as text.",
     .example = "from_unixtime(1724214074) => 2024-08-21 04:21:14"},
    {"to_timestamp to_timestamp_ltz(s VARCHAR, pattern VARCHAR?) -> TIMESTAMP(3)", parse,
     .variant = TIME_FORMAT_JAVA_TIME, .resolve = check_pattern, .dialect = DIALECT_FLINK,
     .help = "A timestamp from text in a Java `pattern`, or else in SQL's form; NULL if it is in "
             "neither.",
     .example = "hour(to_timestamp('21/08/2024 04:21', 'dd/MM/yyyy HH:mm')) => 4"},
    {"to_date(s VARCHAR, pattern VARCHAR?) -> DATE", parse, .variant = TIME_FORMAT_JAVA_SIMPLE,
     .resolve = check_pattern, .dialect = DIALECT_FLINK,
     .help = "A date from text; NULL if it does not fit.",
     .example = "to_date('20240821', 'yyyyMMdd') => 2024-08-21"},
    {"unix_timestamp(s VARCHAR, pattern VARCHAR?) -> BIGINT", parse,
     .variant = TIME_FORMAT_JAVA_SIMPLE, .resolve = check_pattern, .dialect = DIALECT_FLINK,
     .help = "Text as seconds since 1970; NULL if it does not fit.",
     .example = "unix_timestamp('2024-08-21 04:21:14') => 1724214074"},
    {"unix_timestamp() -> BIGINT", unix_timestamp, .flags = FUNCTION_VOLATILE,
     .dialect = DIALECT_FLINK, .help = "The current time, in seconds since 1970.",
     .example = "unix_timestamp() > 1724214074 => true"},
    {"to_timestamp_ltz(count DOUBLE, precision BIGINT?) -> TIMESTAMP(3)", to_timestamp_ltz,
     .help = "A timestamp from milliseconds since 1970, or from seconds if `precision` is 0.",
     .example = "to_timestamp_ltz(1724214074, 0) => 2024-08-21T04:21:14"},
    {"timestampadd(unit VARCHAR, count BIGINT, value TIMESTAMP) -> TIMESTAMP", timestampadd,
     .dialect = DIALECT_FLINK, .help = "A timestamp or a date, `count` units later.",
     .example = "timestampadd(MONTH, 1, DATE '2024-01-31') => 2024-02-29"},
    {"timestampadd(unit VARCHAR, count BIGINT, value DATE) -> ANY", timestampadd,
     .resolve = resolve_date_addition, .flags = FUNCTION_INTERNAL, .dialect = DIALECT_FLINK},
    {"timestampdiff(unit VARCHAR, start TIMESTAMP, end TIMESTAMP) -> BIGINT", timestampdiff,
     .dialect = DIALECT_FLINK, .help = "The number of whole units from `start` to `end`.",
     .example = "timestampdiff(MONTH, DATE '2024-01-15', DATE '2024-03-14') => 1"},
};

const FunctionFamily time_flink_functions = {"Dates and times", functions, COUNT_OF(functions)};
