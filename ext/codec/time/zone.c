// The C library knows one zone at a time, for the whole process, so this reads TZif (RFC 9636)
// itself: a table of changes, then a POSIX rule for the years after it.
#include "ext/codec/time/zone.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define DATABASE "/usr/share/zoneinfo/"

enum { MAX_NAME_SIZE = 64, MAX_FILE_SIZE = 16 << 10, HEADER_SIZE = 44, TYPE_SIZE = 6, HOUR = 3600 };

// "The last Sunday of March, at 02:00"
typedef struct {
    int64_t month;
    int64_t week; // 5 is the last
    int64_t weekday;
    int64_t time;
} Change;

struct TimeZone {
    Text name;
    size_t count;
    const unsigned char *times;   // of each change, in 8 bytes
    const unsigned char *indices; // of the type that it changes to
    const unsigned char *types;   // each begins with its offset, in 4 bytes

    int64_t standard, summer; // offsets after the table, which are equal without a rule
    Change start, end;
};

static int64_t read_signed(const unsigned char *bytes, size_t size) {
    uint64_t bits = bytes[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < size; i++)
        bits = bits << 8 | bytes[i];
    return (int64_t)bits;
}

// ---- The rule, as in "CET-1CEST,M3.5.0,M10.5.0/3"

static bool take_abbreviation(Text *rest) {
    size_t before = rest->size;
    if (text_consume(rest, TEXT("<")))
        return text_split(rest, '>', &(Text){0});
    while (rest->size && ascii_is_letter(rest->data[0]))
        *rest = text_drop(*rest, 1);
    return rest->size < before;
}

// duration: [sign] hours [":" MM [":" SS]]
static bool take_duration(Text *rest, int64_t *seconds) {
    int sign = text_consume(rest, TEXT("-")) ? -1 : 1;
    text_consume(rest, TEXT("+"));
    int64_t hours, minutes = 0;
    *seconds = 0;
    if (!calendar_take_digits(rest, 1, 3, &hours) ||
        (text_consume(rest, TEXT(":")) && !calendar_take_digits(rest, 2, 2, &minutes)) ||
        (text_consume(rest, TEXT(":")) && !calendar_take_digits(rest, 2, 2, seconds)))
        return false;
    *seconds = sign * (hours * HOUR + minutes * 60 + *seconds);
    return true;
}

// change: ",M" month "." week "." weekday ["/" duration]
static bool take_change(Text *rest, Change *change) {
    change->time = 2 * (int64_t)HOUR;
    return text_consume(rest, TEXT(",M")) && calendar_take_digits(rest, 1, 2, &change->month) &&
           text_consume(rest, TEXT(".")) && calendar_take_digits(rest, 1, 1, &change->week) &&
           text_consume(rest, TEXT(".")) && calendar_take_digits(rest, 1, 1, &change->weekday) &&
           (!text_consume(rest, TEXT("/")) || take_duration(rest, &change->time));
}

// rule: abbreviation duration [abbreviation [duration] change change]
static bool read_rule(TimeZone *zone, Text rule) {
    int64_t behind;
    if (!take_abbreviation(&rule) || !take_duration(&rule, &behind))
        return false;
    zone->standard = zone->summer = -behind;
    if (!take_abbreviation(&rule))
        return true;
    zone->summer = take_duration(&rule, &behind) ? -behind : zone->standard + HOUR;
    return take_change(&rule, &zone->start) && take_change(&rule, &zone->end);
}

// What the clocks show when the change comes.
static int64_t time_of_change(Change change, int64_t year) {
    int64_t first = date_to_days((Date){year, (int)change.month, 1});
    int64_t day =
        first + floor_modulo(change.weekday - date_weekday(first), 7) + 7 * (change.week - 1);
    if (date_from_days(day).month != change.month)
        day -= 7;
    return day * SECONDS_PER_DAY + change.time;
}

static int64_t offset_by_rule(const TimeZone *zone, int64_t seconds) {
    if (zone->summer == zone->standard)
        return zone->standard;
    seconds %= 146097 * SECONDS_PER_DAY; // the calendar repeats every 400 years
    int64_t year = date_from_days(floor_divide(seconds, SECONDS_PER_DAY)).year;
    int64_t start = time_of_change(zone->start, year) - zone->standard;
    int64_t end = time_of_change(zone->end, year) - zone->summer;
    bool is_summer =
        start < end ? seconds >= start && seconds < end : seconds >= start || seconds < end;
    return is_summer ? zone->summer : zone->standard;
}

// ---- The file

// Takes a header and its tables, whose times have `time_size` bytes.
static bool take_tables(TimeZone *zone, Text *rest, size_t time_size) {
    if (rest->size < HEADER_SIZE || !text_starts_with(*rest, TEXT("TZif")))
        return false;
    enum { UT_FLAGS, STANDARD_FLAGS, LEAPS, CHANGES, TYPES, CHARACTERS, KINDS };
    const size_t sizes[KINDS] = {1, 1, time_size + 4, time_size + 1, TYPE_SIZE, 1};
    const unsigned char *header = (const unsigned char *)rest->data;
    size_t counts[KINDS];
    uint64_t size = HEADER_SIZE;
    for (size_t i = 0; i < KINDS; i++) {
        counts[i] = (uint32_t)read_signed(header + HEADER_SIZE - 4 * (KINDS - i), 4);
        size += (uint64_t)counts[i] * sizes[i];
    }
    if (size > rest->size || counts[TYPES] == 0)
        return false;
    *rest = text_drop(*rest, size);
    zone->count = counts[CHANGES];
    zone->times = header + HEADER_SIZE;
    zone->indices = zone->times + zone->count * time_size;
    zone->types = zone->indices + zone->count;
    for (size_t i = 0; i < zone->count; i++)
        if (zone->indices[i] >= counts[TYPES])
            return false;
    return true;
}

// With no dots, a name cannot leave the database.
Text time_zone_take_name(Text *rest) {
    size_t size = 0;
    while (size < rest->size && (ascii_is_word(rest->data[size]) || rest->data[size] == '/' ||
                                 rest->data[size] == '+' || rest->data[size] == '-'))
        size++;
    Text name = text_take(*rest, size);
    *rest = text_drop(*rest, size);
    return name;
}

static bool read_named(TimeZone *zone, Text name, Arena *arena) {
    Text after = name;
    time_zone_take_name(&after);
    if (after.size || name.size > MAX_NAME_SIZE)
        return false;
    char path[sizeof DATABASE + MAX_NAME_SIZE];
    snprintf(path, sizeof path, DATABASE "%.*s", TEXT_ARGS(name));
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    char bytes[MAX_FILE_SIZE];
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    Text rest = arena_copy(arena, (Text){bytes, size});
    return take_tables(zone, &rest, 4) && take_tables(zone, &rest, 8) &&
           read_rule(zone, text_trim(rest));
}

static bool read_fixed(TimeZone *zone, Text name) {
    if (text_is_any_case(name, "UTC"))
        return true;
    Text rest = name;
    if (!calendar_take_offset(&rest, &zone->standard))
        return false;
    bool has_prefix = ascii_is_letter(name.data[0]);
    Text offset = rest;
    if (has_prefix && calendar_take_offset(&offset, &zone->standard))
        rest = offset;
    else if (has_prefix && rest.size && !take_duration(&rest, &zone->standard))
        return false;
    zone->summer = zone->standard;
    return rest.size == 0 && llabs(zone->standard) < SECONDS_PER_DAY;
}

const TimeZone *time_zone_open(Text name, Arena *arena, Error *error) {
    TimeZone *zone = arena_new(arena, TimeZone);
    if (zone) {
        zone->name = arena_copy(arena, name);
        if (zone->name.data && (read_fixed(zone, name) || read_named(zone, name, arena)))
            return zone;
    }
    if (arena->failed) {
        error_format_memory(error);
        return NULL;
    }
    error_format(error, "unknown time zone '%.*s'", TEXT_BRIEF(name));
    error_format_hint(error, "give an offset such as '+05:30', or a name from the tzdata package "
                             "such as 'Europe/Lisbon'");
    return NULL;
}

Text time_zone_name(const TimeZone *zone) {
    return zone->name;
}

// ---- Offsets

int64_t time_zone_offset(const TimeZone *zone, int64_t seconds) {
    size_t passed = 0;
    for (size_t end = zone->count; passed < end;) {
        size_t middle = (passed + end) / 2;
        if (read_signed(zone->times + 8 * middle, 8) <= seconds)
            passed = middle + 1;
        else
            end = middle;
    }
    if (passed == zone->count)
        return offset_by_rule(zone, seconds);
    size_t index = passed ? zone->indices[passed - 1] : 0;
    return read_signed(zone->types + TYPE_SIZE * index, 4);
}

int64_t time_zone_offset_of_local(const TimeZone *zone, int64_t seconds) {
    int64_t later = time_zone_offset(zone, seconds + SECONDS_PER_DAY);
    return time_zone_offset(zone, seconds - later) == later
               ? later
               : time_zone_offset(zone, seconds - SECONDS_PER_DAY);
}

bool time_zone_covers(Instant instant) {
    return instant.seconds >= INT64_MIN / 2 && instant.seconds <= INT64_MAX / 2;
}

Instant time_zone_to_local(const TimeZone *zone, Instant instant) {
    if (zone && time_zone_covers(instant))
        instant.seconds += time_zone_offset(zone, instant.seconds);
    return instant;
}

static bool refuse_local(const TimeZone *zone, Instant local, const char *verb, Error *error) {
    Buffer text = {0};
    calendar_append_instant(&text, local);
    error_format(error, "the clocks of %.*s %s %.*s", TEXT_ARGS(zone->name), verb,
                 TEXT_ARGS(buffer_text(&text)));
    buffer_free(&text);
    return error_hint(error, "give the time with an offset; if it is in UTC, write AT TIME ZONE "
                             "'UTC' first");
}

bool time_zone_from_local(const TimeZone *zone, Instant local, Instant *instant, Error *error) {
    *instant = local;
    if (!zone || !time_zone_covers(local))
        return true;
    int64_t before = time_zone_offset(zone, local.seconds - SECONDS_PER_DAY);
    int64_t after = time_zone_offset(zone, local.seconds + SECONDS_PER_DAY);
    bool fits_before = time_zone_offset(zone, local.seconds - before) == before;
    bool fits_after = time_zone_offset(zone, local.seconds - after) == after;
    if (before != after && fits_before == fits_after)
        return refuse_local(zone, local, fits_before ? "repeat" : "skip", error);
    instant->seconds -= fits_before ? before : after;
    return true;
}

// A column's cells mostly name the same zone, whose file takes far longer to read than they do.
static struct {
    pthread_mutex_t lock;
    Arena arena;
    const TimeZone *zone;
} last_named = {PTHREAD_MUTEX_INITIALIZER};

__attribute__((destructor)) static void forget_last_named(void) {
    arena_free(&last_named.arena);
    last_named.zone = NULL;
}

bool time_zone_from_local_named(Text name, Instant local, Instant *instant, Error *error) {
    pthread_mutex_lock(&last_named.lock);
    if (!last_named.zone || !text_equal(time_zone_name(last_named.zone), name)) {
        forget_last_named();
        last_named.zone = time_zone_open(name, &last_named.arena, error);
    }
    bool is_found = last_named.zone && time_zone_from_local(last_named.zone, local, instant, error);
    pthread_mutex_unlock(&last_named.lock);
    return is_found;
}
