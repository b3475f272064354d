// Functions that give a timestamp a zone, take it away, or read one zone's clocks by another's.
#include "ext/codec/time/format.h"
#include "ext/functions/families/conversion.h"
#include "ext/functions/families/temporal.h"
#include "ext/types/type_name.h"

#include <stdlib.h>

// ---- Zones that belong to a type

// The result gets the zone that the second argument names, if there is one.
static bool resolve_zone(Resolution *resolution) {
    Value name;
    if (resolution->count < 2)
        return true;
    bool keeps_type = temporal_keeps_type(resolution);
    if (!resolution_literal(resolution, 1, &name))
        return false;
    const TimeZone *zone = time_zone_open(name.bytes, resolution->arena, resolution->error);
    return zone &&
           resolution_return(resolution,
                             type_zoned(resolution->arena, resolution->result->scale, zone)) &&
           (keeps_type || temporal_require_utc(resolution));
}

static bool resolve_at_time_zone(Resolution *resolution) {
    const Type *type = resolution->arguments[0].type;
    if (type->kind == TYPE_TIMESTAMP || type->kind == TYPE_DATE || type->kind == TYPE_TEXT ||
        type->kind == TYPE_NULL)
        return resolve_zone(resolution);
    error_format(resolution->error, "expected a timestamp, a date or text, not %s",
                 type_name(type).string);
    return error_hint(resolution->error, "for seconds since 1970, write from_unixtime(x, zone)");
}

static bool at_time_zone(Call *call) {
    return conversion_run(call, call->arguments[0]);
}

static bool from_unixtime(Call *call) {
    return call_return(call, call->arguments[0]);
}

static bool resolve_without_zone(Resolution *resolution) {
    return resolution_return(resolution, type_timestamp(resolution->result->scale));
}

static bool to_local_time(Call *call) {
    return temporal_return(call, temporal_local(call, 0));
}

// ---- Zones that may differ from row to row

typedef struct {
    const TimeZone *zone;
    Arena arena;
} CompiledZone;

static void destroy_zone(void *pointer) {
    CompiledZone *compiled = pointer;
    arena_free(&compiled->arena);
    free(compiled);
}

static void *compile_zone(Text name, int options, Error *error) {
    (void)options;
    CompiledZone *compiled = calloc(1, sizeof *compiled);
    if (!compiled) {
        error_format_memory(error);
        return NULL;
    }
    compiled->zone = time_zone_open(name, &compiled->arena, error);
    if (compiled->zone)
        return compiled;
    destroy_zone(compiled);
    return NULL;
}

static const Compiler zone_compiler = {compile_zone, destroy_zone};

static bool check_zones(Resolution *resolution) {
    if (resolution->arguments[0].type->zone) {
        error_format(resolution->error, "this timestamp has a zone already");
        return error_hint(resolution->error, "write AT TIME ZONE to give it another");
    }
    return resolution_check_literal(resolution, 1, &zone_compiler) &&
           resolution_check_literal(resolution, 2, &zone_compiler);
}

static bool convert_tz(Call *call) {
    bool is_text = call->types[0]->kind == TYPE_TEXT;
    Instant instant = is_text ? (Instant){0} : temporal_instant(call, 0);
    if (is_text && !calendar_parse_instant(call_text(call, 0), &instant))
        return call_return_null(call);
    if (!time_zone_covers(instant))
        return temporal_overflow(call);

    const CompiledZone *from = call_compiled(call, 1, &zone_compiler, 0);
    if (!from)
        return false;
    instant.seconds -= time_zone_offset_of_local(from->zone, instant.seconds);
    const CompiledZone *to = call_compiled(call, 2, &zone_compiler, 0);
    if (!to)
        return false;
    instant = time_zone_to_local(to->zone, instant);
    if (!is_text)
        return temporal_return(call, instant);
    return time_format_append(call->out, TEXT("%F %T"), instant, NULL,
                              TIME_FORMAT_DATE | TIME_FORMAT_CLOCK, call->error) &&
           call_return_out(call);
}

static const Function functions[] = {
    {"at_time_zone(value ANY, zone VARCHAR) -> TIMESTAMP(9)", at_time_zone, .variant = CAST_STRICT,
     .resolve = resolve_at_time_zone, .flags = FUNCTION_INTERNAL},
    {"from_unixtime(seconds BIGINT, zone VARCHAR?) -> TIMESTAMP(0)", from_unixtime,
     .resolve = resolve_zone,
     .help = "A timestamp from seconds since 1970, with a `zone` if that literal is given.",
     .example = "from_unixtime(1724214074) => 2024-08-21T04:21:14"},
    {"to_local_time(value TIMESTAMP) -> TIMESTAMP", to_local_time, .resolve = resolve_without_zone,
     .help = "The local time in the timestamp's zone, as a timestamp without a zone.",
     .example = "to_local_time(from_unixtime(60, 'Asia/Tokyo')) => 1970-01-01T09:01:00"},
    {"convert_tz(s VARCHAR, from_zone VARCHAR, to_zone VARCHAR) -> VARCHAR", convert_tz,
     .resolve = check_zones, .dialect = DIALECT_FLINK,
     .help = "Converts `s` from local time in `from_zone` to local time in `to_zone`.",
     .example = "convert_tz('2024-08-21 04:21:14', 'UTC', 'GMT+09:00') => 2024-08-21 13:21:14"},
    {"convert_tz(value TIMESTAMP, from_zone VARCHAR, to_zone VARCHAR) -> TIMESTAMP", convert_tz,
     .resolve = check_zones,
     .help = "Converts `value` from local time in `from_zone` to local time in `to_zone`. Goldsky "
             "does not have this function.",
     .example = "convert_tz(from_unixtime(0), 'UTC', 'Asia/Tokyo') => 1970-01-01T09:00:00"},
};

const FunctionFamily time_zone_functions = {"Dates and times", functions, COUNT_OF(functions)};
