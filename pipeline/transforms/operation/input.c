// Shows another node's rows as events, and finds the watermark in them.
//
// The watermark moves after every row, also one that a query drops. Yet only a row that is behind
// it can tell where it stands, so a batch is cut just before such rows, and mostly not at all.
#include "ext/codec/json/json.h"
#include "ext/files/logs/event.h"
#include "ext/functions/session.h"
#include "ext/types/cast.h"
#include "ext/types/value_json.h"
#include "pipeline/transforms/operation/part.h"

#include <stdatomic.h>

typedef struct {
    Part part;
    Schema source;
    size_t columns[EVENT_MAX_WIDTH]; // the source's, for each field; SIZE_MAX if there is none
    bool is_ready[EVENT_MAX_WIDTH];  // the source's value is the field's as it is
    size_t time_field, received_field;
    int64_t started_at; // by the clock, in milliseconds, before any row was read
    bool is_log;        // the source has a log's own keys as its columns, which need mapping
    atomic_bool has_warned;
} Input;

typedef struct {
    Rows rows;
    Rows *source;
    const Input *input;
    const Value *times; // of each row, if they have been read
    LogEvent *mapped;   // of each row, from a log
    LogMapper mapper;
    Arena arena;
} Events;

typedef struct {
    Outlet outlet;
    Events events;
} Local;

// Text holds JSON, and a nested value of any type is JSON already.
static bool convert(const Type *from, const Type *to, Value *value, Arena *arena, Error *error) {
    if (!type_is_json(to) && from->kind != TYPE_VARIANT)
        return cast_value(from, to, *value, arena, value, error);
    if (from->kind != TYPE_TEXT && !type_is_json(from))
        return cast_value(from, to, *value, arena, value, error);
    Text json = value->bytes;
    return (from->kind != TYPE_TEXT || json_validate(json, error)) &&
           value_parse_json(to, json, arena, value, error) &&
           value_check_json(to, json, arena, error);
}

static void events_locate(Rows *rows, size_t row, Buffer *out) {
    Rows *source = ((Events *)rows)->source;
    source->methods->locate(source, row, out);
}

NEVER_INLINE bool read_field(Events *events, size_t row, size_t field, Value *value, Error *error) {
    const Input *input = events->input;
    size_t column = input->columns[field];
    *value = value_null();
    if (column != SIZE_MAX && !rows_cell(events->source, row, column, value, error))
        return false;
    const Field *wanted = &input->part.step->schema.fields[field];
    if (value_is_null(*value) ||
        convert(input->source.fields[column].type, wanted->type, value, &events->arena, error))
        return true;
    error->has_offset = false;
    return error_prefix(error, "column '%.*s'", TEXT_ARGS(wanted->name));
}

static bool events_cell(Rows *rows, size_t row, size_t field, Value *value, Error *error) {
    Events *events = (Events *)rows;
    const Input *input = events->input;
    if (field == input->time_field && events->times) {
        *value = events->times[row];
        return true;
    }
    return input->is_ready[field]
               ? rows_cell(events->source, row, input->columns[field], value, error)
               : read_field(events, row, field, value, error);
}

static bool mapped_cell(Rows *rows, size_t row, size_t field, Value *value, Error *error) {
    (void)error;
    *value = ((Events *)rows)->mapped[row].fields[field];
    return true;
}

static bool map_row(Events *events, size_t row, Error *error) {
    Schema source = events->input->source;
    for (size_t i = 0; i < source.count; i++) {
        Value value;
        if (!rows_cell(events->source, row, i, &value, error))
            return false;
        log_mapper_add_value(&events->mapper, &source.fields[i], value);
    }
    return log_mapper_take(&events->mapper, &events->mapped[row], error);
}

static bool map_rows(const Node *node, Events *events, Error *error) {
    static const RowsMethods methods = {mapped_cell, events_locate};
    events->rows.methods = &methods;
    events->mapped = arena_array(&events->arena, LogEvent, events->rows.count);
    if (!events->mapped)
        return error_set_memory(error);
    log_mapper_begin(&events->mapper, &events->arena);
    for (size_t row = 0; row < events->rows.count; row++) {
        if (!map_row(events, row, error))
            return false;
        Text time = events->mapped[row].bad_time;
        if (time.size && !atomic_exchange(&((Input *)node->self)->has_warned, true))
            node_warn(node, "%.*s is not a time, so such events have the time of their reading",
                      TEXT_BRIEF(time));
    }
    return true;
}

// A file source makes events itself, unless it has a `schema` or other readers too. Its filter is a
// node of the same name.
static bool needs_mapping(const Node *node) {
    const Node *source = node->inputs.items[0];
    if (source->inputs.count == 1 && strcmp(source->inputs.items[0]->name, source->name) == 0)
        source = source->inputs.items[0];
    return source->type->role == ROLE_SOURCE && strcmp(source->type->name, "file") == 0 &&
           log_event_is_schema(node->schema) && !log_event_is_schema(source->schema);
}

static bool input_configure(Node *node, Error *error) {
    const Part *part = node->self;
    ((Input *)node->self)->started_at = session_clock() / 1000000;
    node->dead_letter = NULL;
    transform_expect(node, part->step->schema);
    return transform_add_input(node, part->origin->key, part->origin, error);
}

static bool input_plan(Node *node, Error *error) {
    Input *input = node->self;
    input->source = node->inputs.items[0]->schema;
    node->schema = input->part.step->schema;
    node->shows_op = false;
    input->time_field = schema_find(node->schema, TEXT("eventtimestamp"), true);
    input->received_field = schema_find(node->schema, TEXT("receivedtimestamp"), true);
    input->is_log = needs_mapping(node);
    if (input->is_log)
        return true;
    size_t found = 0;
    for (size_t i = 0; i < node->schema.count; i++) {
        input->columns[i] = schema_find(input->source, node->schema.fields[i].name, false);
        if (input->columns[i] == SIZE_MAX)
            continue;
        const Type *from = input->source.fields[input->columns[i]].type;
        const Type *to = node->schema.fields[i].type;
        input->is_ready[i] =
            type_equal(from, to) || (from->kind == TYPE_INTEGER && to->kind == TYPE_TIMESTAMP);
        found++;
    }
    if (found)
        return true;
    error_format(error, "'%s' has none of the columns of a %s", node->inputs.items[0]->name,
                 input->part.origin->text.data);
    schema_suggest(node->schema, TEXT(""), error);
    return config_locate(input->part.origin, error);
}

static bool check_inserts(Task *task, Error *error) {
    const Node *source = task->node->inputs.items[0];
    for (size_t row = 0; source->shows_op && row < task->input->count; row++) {
        char op = 'i';
        if (!node_row_op(source, task->input, row, &op, error))
            return false;
        if (op != 'i') {
            error_format(error,
                         "'%s' gave a row whose " OP_COLUMN " is '%c', but events are only added",
                         source->name, op);
            return error_hint(error, "drop such rows first, with WHERE " OP_COLUMN " = 'i'");
        }
    }
    return true;
}

// Whether a row had no time, as a line of a stack trace has none, and got that of its reading.
static bool is_by_clock(Events *events, size_t row, int64_t time) {
    const Input *input = events->input;
    Value received;
    return time >= input->started_at && input->received_field != SIZE_MAX &&
           rows_cell(&events->rows, row, input->received_field, &received, &(Error){0}) &&
           !value_is_null(received) && received.integer == time;
}

static bool is_valid_time(Value time) {
    return !value_is_null(time) && time.integer >= -MAX_EVENT_TIME &&
           time.integer <= MAX_EVENT_TIME;
}

static bool read_times(Local *local, Error *error) {
    Events *events = &local->events;
    Value *times = arena_array(&events->arena, Value, events->rows.count);
    if (!times)
        return error_set_memory(error);
    bool has_own = false;
    for (size_t row = 0; row < events->rows.count; row++) {
        if (!rows_cell(&events->rows, row, events->input->time_field, &times[row], error))
            return false;
        has_own =
            has_own || (is_valid_time(times[row]) && !is_by_clock(events, row, times[row].integer));
    }
    events->times = times;
    local->outlet.is_by_clock = !has_own;
    return true;
}

// Each row moves the watermark when the next one comes, which may show that its time is wrong.
// Among rows with times of their own, one with the time of its reading moves nothing.
static bool find_cuts(Local *local, Error *error) {
    Events *events = &local->events;
    Outlet *outlet = &local->outlet;
    int64_t delay = events->input->part.operation->delay;
    int64_t watermark = WATERMARK_NONE, last_cut = WATERMARK_NONE, previous = WATERMARK_NONE;
    for (size_t row = 0; row < events->rows.count; row++) {
        int64_t time = events->times[row].integer;
        if (!is_valid_time(events->times[row]) ||
            (!outlet->is_by_clock && is_by_clock(events, row, time)))
            continue;
        if (previous == WATERMARK_NONE)
            outlet->first_time = time;
        else if (watermark < previous - delay && (time >= previous - WATERMARK_LEAP_MS ||
                                                  !watermark_is_leap(watermark, previous - delay)))
            watermark = previous - delay;
        previous = time;
        // A row just past the watermark could still extend a session that has ended.
        if (time - 1 <= watermark && watermark > last_cut) {
            last_cut = watermark;
            buffer_append(&outlet->cuts, (Text){(const char *)&(Cut){row, watermark}, sizeof(Cut)});
        }
    }
    outlet->watermark = watermark;
    outlet->last_time = previous;
    return buffer_check(&outlet->cuts, error);
}

static bool has_stage(const Node *node) {
    const Nodes *readers = transform_readers(node);
    for (size_t i = 0; i < readers->count; i++)
        if (part_is_stage(readers->items[i]))
            return true;
    return false;
}

static bool input_work(Task *task, Error *error) {
    static const RowsMethods located = {events_cell, events_locate}, unlocated = {events_cell};
    Local *local = task->local;
    local->events.rows =
        (Rows){task->input->methods->locate ? &located : &unlocated, task->input->count};
    local->events.source = task->input;
    local->events.input = task->self;
    local->events.times = NULL;
    arena_reset(&local->events.arena);
    buffer_clear(&local->outlet.cuts);
    task->output = &local->events.rows;
    if (local->events.input->is_log && !map_rows(task->node, &local->events, error))
        return false;
    return check_inserts(task, error) &&
           (!has_stage(task->node) || (read_times(local, error) && find_cuts(local, error)));
}

static void input_release(Task *task) {
    Local *local = task->local;
    buffer_free(&local->outlet.cuts);
    log_mapper_free(&local->events.mapper);
    arena_free(&local->events.arena);
}

const TransformType input_part = {
    .node.role = ROLE_TRANSFORM,
    .node.name = "input",
    .node.size = sizeof(Input),
    .node.local_size = sizeof(Local),
    .node.configure = input_configure,
    .node.release = input_release,
    .node.explain = part_explain,
    .names_inputs = true,
    .plan = input_plan,
    .work = input_work,
};
