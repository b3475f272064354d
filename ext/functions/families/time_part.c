// Functions that take a part out of a date or time, or round it down to one.
#include "ext/functions/families/temporal.h"
#include "ext/types/packed.h"

typedef enum {
    PART_YEAR,
    PART_ISO_YEAR,
    PART_QUARTER,
    PART_MONTH,
    PART_WEEK,
    PART_DAY,
    PART_DAY_OF_YEAR,
    PART_WEEKDAY,
    PART_ISO_WEEKDAY,
    PART_HOUR, // the first that a time of day has
    PART_MINUTE,
    PART_SECOND,
    PART_MILLISECOND,
    PART_MICROSECOND,
    PART_NANOSECOND,
    PART_EPOCH,
} DatePart;

static const struct {
    const char *name;
    int64_t nanoseconds; // if it has a fixed length
} parts[] = {
    [PART_YEAR] = {"year"},
    [PART_ISO_YEAR] = {"isoyear"},
    [PART_QUARTER] = {"quarter"},
    [PART_MONTH] = {"month"},
    [PART_WEEK] = {"week", 7 * NANOSECONDS_PER_DAY},
    [PART_DAY] = {"day", NANOSECONDS_PER_DAY},
    [PART_DAY_OF_YEAR] = {"doy"},
    [PART_WEEKDAY] = {"dow"},
    [PART_ISO_WEEKDAY] = {"isodow"},
    [PART_HOUR] = {"hour", NANOSECONDS_PER_HOUR},
    [PART_MINUTE] = {"minute", NANOSECONDS_PER_MINUTE},
    [PART_SECOND] = {"second", NANOSECONDS_PER_SECOND},
    [PART_MILLISECOND] = {"millisecond", 1000000},
    [PART_MICROSECOND] = {"microsecond", 1000},
    [PART_NANOSECOND] = {"nanosecond", 1},
    [PART_EPOCH] = {"epoch"},
};

static bool find_part(Text name, DatePart *part, Error *error) {
    bool is_plural = name.size && ascii_lower(name.data[name.size - 1]) == 's';
    for (*part = PART_YEAR; *part < COUNT_OF(parts); ++*part)
        if (text_is_any_case(text_take(name, name.size - is_plural), parts[*part].name))
            return true;
    error_format(error, "unsupported part '%.*s'", TEXT_BRIEF(name));
    return error_hint(error,
                      "use year, isoyear, quarter, month, week, day, doy, dow, isodow, hour, "
                      "minute, second, millisecond, microsecond, nanosecond or epoch");
}

// From the second down, a part includes the whole seconds of its minute.
static int64_t part_of_clock(int64_t nanoseconds, DatePart part) {
    int64_t within = part == PART_HOUR     ? nanoseconds
                     : part == PART_MINUTE ? nanoseconds % NANOSECONDS_PER_HOUR
                                           : nanoseconds % NANOSECONDS_PER_MINUTE;
    return within / parts[part].nanoseconds;
}

static int64_t part_of_instant(Instant instant, DatePart part, Dialect dialect) {
    int64_t year, days = instant_days(instant);
    switch (part) {
    case PART_YEAR:
        return date_from_days(days).year;
    case PART_ISO_YEAR:
        date_iso_week(days, &year);
        return year;
    case PART_QUARTER:
        return (date_from_days(days).month + 2) / 3;
    case PART_MONTH:
        return date_from_days(days).month;
    case PART_WEEK:
        return date_iso_week(days, &year);
    case PART_DAY:
        return date_from_days(days).day;
    case PART_DAY_OF_YEAR:
        return date_day_of_year(days);
    case PART_WEEKDAY:
        return date_weekday(days) + (dialect == DIALECT_FLINK);
    case PART_ISO_WEEKDAY:
        return date_weekday(days - 1) + 1;
    case PART_EPOCH:
        return instant.seconds;
    default:
        return part_of_clock(instant_time(instant), part);
    }
}

static bool resolve_part(Resolution *resolution) {
    Value name;
    DatePart part;
    if (!resolution_literal(resolution, 0, &name) ||
        !find_part(name.bytes, &part, resolution->error))
        return false;
    TypeKind kind = resolution->arguments[1].type->kind;
    if (kind == TYPE_TIME && part < PART_HOUR)
        return error_set(resolution->error, "a time of day has no %s", parts[part].name);
    if (kind == TYPE_INTERVAL && part < PART_HOUR && part != PART_YEAR && part != PART_MONTH &&
        !parts[part].nanoseconds)
        return error_set(resolution->error, "an interval has no %s", parts[part].name);
    bool is_real = part == PART_EPOCH && resolution->function->dialect == DIALECT_TURBO;
    return resolution_return(resolution, is_real ? &type_double : &type_int64);
}

static bool date_part(Call *call) {
    DatePart part;
    if (!find_part(call_text(call, 0), &part, call->error))
        return false;
    Instant instant = part == PART_EPOCH ? temporal_instant(call, 1) : temporal_local(call, 1);
    if (call->result_type->kind == TYPE_DOUBLE)
        return call_return_real(call, (double)instant.seconds + instant.nanoseconds / 1e9);
    return call_return_integer(call, part_of_instant(instant, part, call->function->dialect));
}

static bool interval_part(Call *call) {
    DatePart part;
    if (!find_part(call_text(call, 0), &part, call->error))
        return false;
    Interval interval = packed_read_interval(call->arguments[1]);
    int32_t years = interval.months / 12, months = interval.months % 12;
    if (part == PART_EPOCH)
        return call_return_real(call,
                                (years * 365.25 + months * 30 + interval.days) * SECONDS_PER_DAY +
                                    (double)interval.nanoseconds / 1e9);
    if (part == PART_YEAR || part == PART_MONTH)
        return call_return_integer(call, part == PART_YEAR ? years : months);
    // What lies between two timestamps has no calendar parts, and is counted whole in each unit.
    if (interval.months == 0 && interval.days == 0)
        return call_return_integer(call, interval.nanoseconds / parts[part].nanoseconds);
    if (part < PART_HOUR)
        return call_return_integer(call, interval.days / (part == PART_WEEK ? 7 : 1));
    return call_return_integer(call, part_of_clock(interval.nanoseconds, part));
}

static bool named_part(Call *call) {
    return call_return_integer(call,
                               part_of_instant(temporal_instant(call, 0),
                                               (DatePart)call->function->variant, DIALECT_FLINK));
}

// ---- Rounding

enum { DOWN, UP };

static bool check_unit(Resolution *resolution) {
    const Argument *unit = &resolution->arguments[0];
    return !unit->is_literal || unit->literal.tag != VALUE_BYTES ||
           temporal_unit(unit->literal.bytes, &(Interval){0}, resolution->error);
}

// When the clocks showed `start`, shortly before `instant`. If they did so twice, it is the time
// with the instant's own offset; if they skipped it, the moment when they did.
static Instant leave_clocks(const TimeZone *zone, Instant start, Instant instant) {
    int64_t offset = time_zone_offset(zone, instant.seconds);
    if (time_zone_offset(zone, start.seconds - offset) != offset)
        offset = time_zone_offset_of_local(zone, start.seconds);
    return (Instant){start.seconds - offset, start.nanoseconds};
}

static bool date_trunc(Call *call) {
    Interval unit;
    if (!temporal_unit(call_text(call, 0), &unit, call->error))
        return false;
    if (call->result_type->kind == TYPE_TIME && !unit.nanoseconds)
        return error_set(call->error, "a time of day has no %.*s", TEXT_BRIEF(call_text(call, 0)));
    Instant start, instant = temporal_instant(call, 1);
    const TimeZone *zone = call->types[1]->zone;
    if (!temporal_truncate(temporal_local(call, 1), unit, &start) ||
        (zone && !time_zone_covers(start)))
        return temporal_overflow(call);
    if (zone)
        start = leave_clocks(zone, start, instant);
    bool is_exact = start.seconds == instant.seconds && start.nanoseconds == instant.nanoseconds;
    if (call->function->variant == UP && !is_exact && !instant_add(start, unit, &start))
        return temporal_overflow(call);
    return temporal_return(call, start);
}

static bool bin_by_months(Instant instant, Instant origin, int32_t stride, Instant *start) {
    Date date = date_from_days(instant_days(instant)), first = date_from_days(instant_days(origin));
    int64_t months = (date.year - first.year) * 12 + date.month - first.month;
    // The bin that starts in the instant's own month may start after it.
    for (months -= floor_modulo(months, stride);; months -= stride) {
        if (months != (int32_t)months || !instant_add(origin, (Interval){(int32_t)months}, start))
            return false;
        if (start->seconds < instant.seconds ||
            (start->seconds == instant.seconds && start->nanoseconds <= instant.nanoseconds))
            return true;
    }
}

static bool bin_by_length(Instant instant, Instant origin, __int128 stride, Instant *start) {
    __int128 elapsed = ((__int128)instant.seconds - origin.seconds) * NANOSECONDS_PER_SECOND +
                       instant.nanoseconds - origin.nanoseconds;
    __int128 excess = elapsed % stride + (elapsed % stride < 0 ? stride : 0);
    return instant_make(instant_days(instant) - (int64_t)(excess / NANOSECONDS_PER_DAY),
                        instant_time(instant) - (int64_t)(excess % NANOSECONDS_PER_DAY), start);
}

static bool date_bin(Call *call) {
    Interval stride = packed_read_interval(call->arguments[0]);
    __int128 length = (__int128)stride.days * NANOSECONDS_PER_DAY + stride.nanoseconds;
    if (stride.months ? stride.months < 0 || length : length <= 0)
        return error_set(call->error,
                         "the stride must be positive, and either whole months or none");
    Instant start, instant = temporal_instant(call, 1);
    Instant origin = call->count > 2 ? temporal_instant(call, 2) : (Instant){0};
    bool fits = stride.months ? bin_by_months(instant, origin, stride.months, &start)
                              : bin_by_length(instant, origin, length, &start);
    return fits ? temporal_return(call, start) : temporal_overflow(call);
}

#define NAMED_PART(name, part, result)                                                             \
    {                                                                                              \
        name "(value TIMESTAMP) -> BIGINT", named_part,                                            \
            .variant = (part), .dialect = DIALECT_FLINK,                                           \
            .help = "The part of a timestamp or a date that the function is named after.",         \
            .example = name "(TIMESTAMP '2024-08-21 04:21:14') => " result                         \
    }

static const Function functions[] = {
    {"date_part datepart(part VARCHAR, value TIMESTAMP) -> ANY", date_part, .resolve = resolve_part,
     .help = "A part of a timestamp, date or time, as a BIGINT; `'epoch'` gives the seconds since "
             "1970 as a DOUBLE. Also written `EXTRACT(part FROM value)`.",
     .example = "date_part('hour', to_timestamp(1724214074)) => 4"},
    {"date_part datepart(part VARCHAR, value DATE) -> ANY", date_part, .resolve = resolve_part,
     .flags = FUNCTION_INTERNAL},
    {"date_part datepart(part VARCHAR, value TIME) -> ANY", date_part, .resolve = resolve_part,
     .flags = FUNCTION_INTERNAL},
    {"date_part datepart(part VARCHAR, value INTERVAL) -> ANY", interval_part,
     .resolve = resolve_part,
     .help = "A part of an interval. One with no months or days, such as the difference of two "
             "timestamps, is counted whole in the unit.",
     .example = "date_part('minute', from_unixtime(5400) - from_unixtime(0)) => 90"},
    {"date_part(part VARCHAR, value TIMESTAMP) -> ANY", date_part, .resolve = resolve_part,
     .dialect = DIALECT_FLINK,
     .help = "`EXTRACT(part FROM value)`, where EPOCH is whole seconds and DOW is 1 on Sunday.",
     .example = "EXTRACT(DOW FROM DATE '2024-08-21') => 4"},
    NAMED_PART("year", PART_YEAR, "2024"),
    NAMED_PART("quarter", PART_QUARTER, "3"),
    NAMED_PART("month", PART_MONTH, "8"),
    NAMED_PART("week", PART_WEEK, "34"),
    NAMED_PART("dayofyear", PART_DAY_OF_YEAR, "234"),
    NAMED_PART("dayofmonth", PART_DAY, "21"),
    NAMED_PART("dayofweek", PART_WEEKDAY, "4"),
    NAMED_PART("hour", PART_HOUR, "4"),
    NAMED_PART("minute", PART_MINUTE, "21"),
    NAMED_PART("second", PART_SECOND, "14"),
    {"date_trunc datetrunc(unit VARCHAR, value TIMESTAMP) -> TIMESTAMP", date_trunc,
     .resolve = check_unit,
     .help = "The start of the `unit` that holds a timestamp or a time; weeks start on Monday.",
     .example = "date_trunc('week', to_timestamp(1724214074)) => 2024-08-19T00:00:00"},
    {"date_trunc datetrunc(unit VARCHAR, value TIME) -> TIME", date_trunc, .resolve = check_unit,
     .flags = FUNCTION_INTERNAL},
    {"date_ceil(unit VARCHAR, value TIMESTAMP) -> TIMESTAMP", date_trunc, .variant = UP,
     .resolve = check_unit, .flags = FUNCTION_INTERNAL, .dialect = DIALECT_FLINK},
    {"date_bin(stride INTERVAL, value TIMESTAMP, origin TIMESTAMP?) -> TIMESTAMP", date_bin,
     .help = "The start of the `stride` that holds `value`, counting from `origin` or 1970.",
     .example = "date_bin(INTERVAL '15 minutes', to_timestamp(1724214074)) => 2024-08-21T04:15:00"},
    {"date_bin(stride INTERVAL, value TIME, origin TIME?) -> TIME", date_bin,
     .flags = FUNCTION_INTERNAL},
};

const FunctionFamily time_part_functions = {"Dates and times", functions, COUNT_OF(functions)};
