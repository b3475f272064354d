// Grepr's transform: Flink SQL over streams of log events, with views, windows and joins.
//
//     transforms:
//       minutes:
//         type: sql-operation
//         inputs: {logs: LOG_EVENT}
//         statements:
//           - {type: sql_output, outputName: errors, outputType: LOG_EVENT, sqlQuery: SELECT …}
//
// Its parts (part.h) do the work. Each output is a node of its own, here `minutes.errors`; this one
// only stands for the output, if there is just one.
#include "ext/codec/time/calendar.h"
#include "pipeline/transforms/operation/part.h"

enum { MAX_DELAY_MS = 10 * 60 * 1000 };

typedef enum { STATEMENT_VIEW, STATEMENT_OUTPUT } StatementKind;

// An input or a statement, and the steps that it added to the plan.
typedef struct {
    const Config *origin;
    const char *name;
    EventKind event;
    size_t first_step, end_step;
} Entry;

typedef struct {
    Node *node;
    Operation *operation;
    VECTOR(Entry) entries;
    const Config *query; // the one being planned
} Builder;

// ---- Keys

// ISO 8601, in whole units of a day or less: "PT5S", "P1DT12H".
static bool parse_duration(Text text, int64_t *milliseconds) {
    static const struct {
        const char *suffix;
        int64_t seconds;
    } units[] = {{"D", SECONDS_PER_DAY}, {"H", 3600}, {"M", 60}, {"S", 1}};
    if (!text_consume(&text, TEXT("P")))
        return false;
    bool has_part = false;
    *milliseconds = 0;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (i == 1 && !text_consume(&text, TEXT("T")))
            break;
        Text rest = text;
        int64_t count = 0;
        if (calendar_take_digits(&rest, 1, 9, &count) &&
            text_consume(&rest, text_of(units[i].suffix))) {
            *milliseconds += count * units[i].seconds * 1000;
            has_part = true;
            text = rest;
        }
    }
    return has_part && !text.size;
}

static bool read_duration(const Node *node, const char *key, int64_t *milliseconds, Error *error) {
    const Config *config = config_get(node->config, key);
    if (!config || parse_duration(config->text, milliseconds))
        return true;
    error_format(error, "%s must be an ISO 8601 duration in whole seconds", key);
    error_format_hint(error, "PT5S is five seconds, and PT2M two minutes");
    return config_locate(config, error);
}

static bool read_settings(const Node *node, Operation *operation, Error *error) {
    operation->delay = INT64_C(5) * 1000;
    operation->ttl = INT64_C(2) * 60 * 1000;
    operation->idle_timeout = INT64_C(60) * 1000;
    if (!read_duration(node, "idleTimeout", &operation->idle_timeout, error) ||
        !read_duration(node, "watermarkDelay", &operation->delay, error) ||
        !read_duration(node, "globalStateTtl", &operation->ttl, error))
        return false;
    if (operation->delay > MAX_DELAY_MS)
        return config_error(config_get(node->config, "watermarkDelay"), error,
                            "watermarkDelay may be at most PT10M");
    if (operation->ttl == 0)
        return config_error(config_get(node->config, "globalStateTtl"), error,
                            "globalStateTtl must be at least PT1S");
    const Config *datasets = config_get(node->config, "availableDatasets");
    return !datasets || (datasets->kind != CONFIG_SCALAR && !datasets->count) ||
           config_error(datasets, error, "availableDatasets must be empty: name tables in inputs");
}

static const Config *find_collection(const Node *node, const char *key, ConfigKind kind,
                                     const char *shape, Error *error) {
    const Config *config = config_get(node->config, key);
    if (config && config->kind == kind && config->count)
        return config;
    error_format(error, "%s must be %s", key, shape);
    config_format_location(config ? config : node->config, error);
    return NULL;
}

// ---- The plan

static bool note_entry(Builder *builder, Entry entry, Error *error) {
    entry.end_step = builder->operation->plan.steps.count;
    return vector_push(builder->node->arena, &builder->entries, entry) || error_set_memory(error);
}

static bool add_input(Builder *builder, const Config *inputs, const Config *input, Error *error) {
    StreamPlan *plan = &builder->operation->plan;
    Entry entry = {input, input->key.data, .first_step = plan->steps.count};
    const Key key = {entry.name,
                     KEY_CHOICE,
                     offsetof(Entry, event),
                     .is_required = true,
                     .choices = EVENT_KIND_NAMES,
                     .help = EVENT_KIND_NAMES};
    if (!config_read_key(inputs, &key, &entry, plan->arena, error))
        return false;
    Schema schema = event_schema(entry.event, true, plan->arena);
    if (!schema.count)
        return error_set_memory(error);
    size_t time = schema_find(schema, TEXT("eventtimestamp"), true);
    return (stream_add_input(plan, input->key, schema, time, error) ||
            config_locate(input, error)) &&
           note_entry(builder, entry, error);
}

#define REQUIRED(name, kind, member, ...)                                                          \
    { name, kind, offsetof(Entry, member), .is_required = true, __VA_ARGS__ }

static const Key *const statement_keys[] = {
    [STATEMENT_VIEW] =
        (const Key[]){
            REQUIRED("tableName", KEY_TEXT, name, .help = "The name for later statements."),
            REQUIRED("sqlQuery", KEY_CONFIG, origin, .help = "The query."),
            {"type"},
            {"materialized"},
            {"shouldMaterialize"},
            {0},
        },
    [STATEMENT_OUTPUT] =
        (const Key[]){
            REQUIRED("outputName", KEY_TEXT, name, .help = "The name, as in TRANSFORM.NAME."),
            REQUIRED("outputType", KEY_CHOICE, event, .choices = EVENT_KIND_NAMES,
                     .help = "The kind of event."),
            REQUIRED("sqlQuery", KEY_CONFIG, origin, .help = "The query."),
            {"type"},
            {0},
        },
};

static void warn_of_query(void *context, Error *warning) {
    const Builder *builder = context;
    node_warn_at(builder->node, builder->query, warning);
}

static bool is_output(const Builder *builder, const Entry *entry) {
    return entry->end_step > entry->first_step &&
           builder->operation->plan.steps.items[entry->end_step - 1]->kind == STEP_OUTPUT;
}

static bool add_query(Builder *builder, StatementKind kind, Entry entry, Error *error) {
    StreamPlan *plan = &builder->operation->plan;
    const char *sql;
    if (!config_text(builder->query = entry.origin, &sql, error))
        return false;
    bool ok = kind == STATEMENT_VIEW
                  ? stream_add_view(plan, text_of(entry.name), entry.origin->text, error)
                  : stream_add_output(plan, entry.origin->text, error);
    return ok ? note_entry(builder, entry, error) : config_locate(entry.origin, error);
}

static bool add_statement(Builder *builder, const Config *statement, Error *error) {
    static const Key type = {"type", KEY_CHOICE, .is_required = true,
                             .choices = "sql_view|sql_output", .help = "sql_view or sql_output"};
    StreamPlan *plan = &builder->operation->plan;
    StatementKind kind = STATEMENT_VIEW;
    Entry entry = {statement, "", .first_step = plan->steps.count};
    if (!config_read_key(statement, &type, &kind, plan->arena, error))
        return false;
    node_warn_of_unknown_keys(builder->node, statement, statement_keys[kind]);
    for (const Key *key = statement_keys[kind]; key->name; key++)
        if (!config_read_key(statement, key, &entry, plan->arena, error))
            return false;
    for (size_t i = 0; kind == STATEMENT_OUTPUT && i < builder->entries.count; i++)
        if (is_output(builder, &builder->entries.items[i]) &&
            strcmp(builder->entries.items[i].name, entry.name) == 0)
            return config_error(statement, error, "there are two outputs called '%s'", entry.name);
    return add_query(builder, kind, entry, error);
}

// ---- The parts

static bool add_part(Builder *builder, const Entry *entry, const Step *step, Error *error) {
    static const TransformType *const types[] = {
        [STEP_INPUT] = &input_part, [STEP_GROUP] = &window_part, [STEP_HOLD] = &hold_part,
        [STEP_JOIN] = &join_part,   [STEP_OVER] = &over_part,    [STEP_OUTPUT] = &output_part,
    };
    Node *whole = builder->node;
    Operation *operation = builder->operation;
    Text name =
        step->kind == STEP_OUTPUT  ? arena_format(whole->arena, "%s.%s", whole->name, entry->name)
        : step->kind == STEP_INPUT ? arena_format(whole->arena, "%s/%s", whole->name, entry->name)
                                   : arena_format(whole->arena, "%s/%s/%zu", whole->name,
                                                  entry->name, step->index - entry->first_step + 1);
    Node *node =
        transform_add_part(whole, types[step->kind], name, step->kind == STEP_OUTPUT, error);
    if (!node)
        return false;
    *(Part *)node->self = (Part){operation, step, entry->origin, entry->event};
    operation->parts[step->index] = node;
    for (const Feed *feed = step->feeds.items; feed != vector_end(&step->feeds); feed++)
        for (size_t i = 0; i < feed->reads.count; i++)
            if (!transform_connect(operation->parts[feed->reads.items[i]->index], node, error))
                return false;
    return step->kind != STEP_OUTPUT || transform_connect(node, whole, error);
}

// A view that no output reads must cost nothing.
static void mark_needed(const StreamPlan *plan, bool *is_needed) {
    for (size_t i = plan->steps.count; i-- > 0;) {
        const Step *step = plan->steps.items[i];
        is_needed[i] |= step->kind == STEP_INPUT || step->kind == STEP_OUTPUT;
        for (size_t feed = 0; is_needed[i] && feed < step->feeds.count; feed++)
            for (size_t j = 0; j < step->feeds.items[feed].reads.count; j++)
                is_needed[step->feeds.items[feed].reads.items[j]->index] = true;
    }
}

static bool add_parts(Builder *builder, Error *error) {
    const StreamPlan *plan = &builder->operation->plan;
    bool *is_needed = arena_array(plan->arena, bool, plan->steps.count);
    builder->operation->parts = arena_array(plan->arena, Node *, plan->steps.count);
    if (!is_needed || !builder->operation->parts)
        return error_set_memory(error);
    mark_needed(plan, is_needed);
    for (size_t i = 0; i < builder->entries.count; i++) {
        const Entry *entry = &builder->entries.items[i];
        for (size_t step = entry->first_step; step < entry->end_step; step++)
            if (is_needed[step] && !add_part(builder, entry, plan->steps.items[step], error))
                return false;
    }
    return builder->node->inputs.count ||
           config_error(config_get(builder->node->config, "statements"), error,
                        "the statements must include a sql_output");
}

static bool operation_expand(Node *node, Error *error) {
    Operation *operation = node->self;
    Builder builder = {node, operation};
    const char *prefix = arena_format(node->arena, "node_%zu", transform_number(node)).data;
    operation->whole = node;
    operation->plan = (StreamPlan){node->arena, prefix, &builder, warn_of_query};
    if (!prefix)
        return error_set_memory(error);
    const Config *inputs =
        find_collection(node, "inputs", CONFIG_MAP, "a map such as {logs: LOG_EVENT}", error);
    const Config *statements =
        inputs ? find_collection(node, "statements", CONFIG_LIST, "a list of statements", error)
               : NULL;
    if (!statements || !read_settings(node, operation, error))
        return false;
    for (size_t i = 0; i < inputs->count; i++)
        if (!add_input(&builder, inputs, &inputs->items[i], error))
            return false;
    size_t input_count = builder.entries.count;
    for (size_t i = 0; i < statements->count; i++) {
        if (!add_statement(&builder, &statements->items[i], error)) {
            // The inputs must still be read as events, or a log would add errors of its own.
            builder.entries.count = input_count;
            add_parts(&builder, &(Error){0});
            return false;
        }
    }
    return add_parts(&builder, error);
}

static bool operation_plan(Node *node, Error *error) {
    if (node->inputs.count == 1 || !transform_readers(node)->count)
        return true;
    error_format(error, "'%s' must say which of its %zu outputs it reads",
                 transform_readers(node)->items[0]->name, node->inputs.count);
    return error_hint(error, "write %s or %s", node->inputs.items[0]->name,
                      node->inputs.items[1]->name);
}

static bool operation_work(Task *task, Error *error __attribute__((unused))) {
    task->output = task->input;
    return true;
}

static const Key operation_keys[] = {
    {"inputs", .is_required = true,
     .help = "Each source or transform that it reads: LOG_EVENT, COMPLETE_SPAN or VARIANT."},
    {"statements", .is_required = true, .holds_sql = true,
     .help = "Its sql_view and sql_output statements, in order."},
    {"watermarkDelay", .help = "How far out of order events may come; PT5S by default."},
    {"globalStateTtl", .help = "How long a join keeps a row of endless input; PT2M by default."},
    {"idleTimeout", .is_tuning = true, .is_extension = true,
     .help = "How long a quiet input holds the others back; PT1M by default, and PT0S for ever."},
    {"availableDatasets"},
    {"name"},
    {0},
};

const TransformType operation_transform = {
    .node.role = ROLE_TRANSFORM,
    .node.name = "sql-operation",
    .node.is_extension = true,
    .node.help = "Runs Flink SQL over log events, with windows and joins.",
    .node.keys = operation_keys,
    .node.size = sizeof(Operation),
    .names_inputs = true,
    .expand = operation_expand,
    .plan = operation_plan,
    .work = operation_work,
};
