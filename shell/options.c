#include "shell/options.h"

#include "ext/base/suggest.h"
#include "pipeline/clients/http/server.h"
#include "pipeline/engine/engine.h"
#include "shell/messages.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

typedef enum {
    FLAG_SWITCH,
    FLAG_TEXT,
    FLAG_NAMES,
    FLAG_BINDING,
    FLAG_THREADS,
    FLAG_SIZE,
    FLAG_FORMAT
} FlagKind;
typedef enum { FOR_PIPELINES, FOR_QUERIES, FOR_INIT, FOR_BOTH } Use;

typedef struct {
    const char *name;
    const char *value; // what the help calls it
    FlagKind kind;
    size_t offset;
    Use use;
    const char *help;
} Flag;

#define AT(member) offsetof(Options, member)

static const Flag flags[] = {
    {"-f", "FILE", FLAG_TEXT, AT(file), FOR_PIPELINES, "run the pipeline in FILE"},
    {"--redirect", "TARGET", FLAG_TEXT, AT(settings.redirect), FOR_PIPELINES,
     "send every sink to - (stdout) or to a SQLite file"},
    {"--inspect", "NODE", FLAG_TEXT, AT(settings.inspect), FOR_PIPELINES,
     "show samples of the rows that pass NODE"},
    {"--trace", "CONDITION", FLAG_TEXT, AT(settings.trace), FOR_PIPELINES,
     "say what becomes of the source rows that meet CONDITION"},
    {"--test", "FILE", FLAG_TEXT, AT(test), FOR_PIPELINES,
     "run the cases in FILE, offline, and compare their rows"},
    {"--update", NULL, FLAG_SWITCH, AT(update), FOR_PIPELINES,
     "with --test: record the present rows as the expected ones"},
    {"--portable", NULL, FLAG_SWITCH, AT(settings.is_portable), FOR_PIPELINES,
     "refuse whatever Goldsky would not run"},
    {"--stats", NULL, FLAG_SWITCH, AT(stats), FOR_PIPELINES,
     "show each node's rows and time at the end"},
    {"--metrics", "FILE", FLAG_TEXT, AT(metrics), FOR_PIPELINES,
     "keep those figures in FILE, for Prometheus"},
    {"--listen", "[HOST:]PORT", FLAG_TEXT, AT(listen), FOR_PIPELINES,
     "serve /metrics, /health and /ready; by default on loopback"},
    {"--state", "FILE", FLAG_TEXT, AT(settings.state), FOR_PIPELINES,
     "keep the state in FILE, not in .turbo/NAME.db"},
    {"--rebuild", "SINK", FLAG_NAMES, AT(settings.rebuilds), FOR_PIPELINES,
     "fill SINK anew from the sources' start, and then go on"},
    {"--restart", NULL, FLAG_SWITCH, AT(settings.restart), FOR_PIPELINES,
     "start afresh rather than resume an interrupted run"},

    {"-c", "SQL", FLAG_TEXT, AT(command), FOR_QUERIES,
     "run these statements, rather than prompt for them"},
    {"--log-events", NULL, FLAG_SWITCH, AT(log_events), FOR_QUERIES,
     "run it in Flink's SQL over standard input, as the table logs"},
    {"--table", "NAME=PATH", FLAG_BINDING, AT(tables), FOR_QUERIES,
     "show a file, a folder or a glob as the table NAME"},
    {"--schema", "COLUMNS", FLAG_TEXT, AT(schema), FOR_QUERIES,
     "the types of some of the files' columns: 'value U256, id TEXT'"},
    {"--encoding", "NAME", FLAG_TEXT, AT(encoding), FOR_QUERIES,
     "the files' encoding, if it is not UTF-8"},
    {"--escape", "CHAR", FLAG_TEXT, AT(escape), FOR_QUERIES,
     "what escapes a quote in a CSV, such as '\\'"},
    {"--memory", "SIZE", FLAG_SIZE, AT(memory), FOR_QUERIES,
     "for joins and groups, past which they use the disk; 512MiB"},
    {"--no-pushdown", NULL, FLAG_SWITCH, AT(no_pushdown), FOR_QUERIES,
     "leave all the work to SQLite, to check a result"},
    {"--format", "FORMAT", FLAG_FORMAT, AT(format), FOR_QUERIES,
     "table (on a terminal), csv (elsewhere) or jsonl"},

    {"--init", "ABI", FLAG_TEXT, AT(init), FOR_INIT,
     "print a pipeline with a table for each event, or each instruction of an IDL"},
    {"--address", "ADDRESS", FLAG_NAMES, AT(addresses), FOR_INIT,
     "only for this contract or program"},
    {"--chain", "NAME", FLAG_TEXT, AT(chain), FOR_INIT, "on this chain; by default, ethereum"},

    {"--dataset", "NAME=PATH", FLAG_BINDING, AT(settings.datasets), FOR_BOTH,
     "read a dataset, or the source of that name, from files"},
    {"--rpc", "CHAIN=URL", FLAG_BINDING, AT(settings.rpcs), FOR_BOTH,
     "read that chain's datasets from a node; repeat it for spares"},
    {"--cache", "DIR", FLAG_TEXT, AT(settings.cache), FOR_BOTH,
     "keep final blocks in DIR, not in .turbo/cache; or off"},
    {"--cache-size", "SIZE", FLAG_SIZE, AT(settings.cache_size), FOR_BOTH,
     "the most that it may hold; by default, 2GB"},
    {"--abi", "URL=PATH", FLAG_BINDING, AT(settings.abis), FOR_BOTH,
     "answer fetch_abi(URL) from a file"},
    {"--validate", NULL, FLAG_SWITCH, AT(validate), FOR_BOTH,
     "only check, offline and with no secrets"},
    {"--explain", NULL, FLAG_SWITCH, AT(explain), FOR_BOTH,
     "only show the graph, the types and the SQLite SQL"},
    {"--threads", "N", FLAG_THREADS, AT(settings.threads), FOR_BOTH,
     "how many workers; by default, one for each core"},
    {"--quiet", NULL, FLAG_SWITCH, AT(quiet), FOR_BOTH, "show only warnings and errors"},
    {"--json-schema", NULL, FLAG_SWITCH, AT(json_schema), FOR_BOTH,
     "show the JSON Schema of a pipeline file, for editors"},
    {"--help", NULL, FLAG_SWITCH, AT(help), FOR_BOTH, "show this"},
    {"--version", NULL, FLAG_SWITCH, AT(version), FOR_BOTH, "show the version"},
};

void options_print_help(FILE *out) {
    static const char *const headings[] = {"Pipelines", "Queries", "A new pipeline", "General"};
    (void)fputs("usage: turbo-shell -f pipeline.yaml [OPTION]...\n"
                "       turbo-shell [FILE.db] [--table NAME=PATH]... [-c SQL] [OPTION]...\n"
                "       turbo-shell --init ABI [--address ADDRESS]... [--chain NAME]\n"
                "       turbo-shell --log-events -c SQL\n",
                out);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        const Flag *flag = &flags[i];
        if (i == 0 || flag->use != flags[i - 1].use)
            (void)fprintf(out, "\n%s:\n", headings[flag->use]);
        (void)fprintf(out, "  %s %-*s %s\n", flag->name, 20 - (int)strlen(flag->name),
                      flag->value ? flag->value : "", flag->help);
    }
}

// It is not quoted, since it may be the half of a URL that holds a key.
static bool refuse_argument(Error *error) {
    error_format(error, "an argument follows no option");
    return error_hint(error, "run a pipeline with -f FILE, or a query with -c 'SQL'");
}

static const Flag *find_flag(Text name, Error *error) {
    name = text_is(name, "-h") ? TEXT("--help") : name;
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (text_is(name, flags[i].name))
            return &flags[i];
        suggestion_consider(&suggestion, text_of(flags[i].name));
    }
    if (text_starts_with(name, TEXT("-"))) {
        error_format(error, "unknown option '%.*s'", TEXT_BRIEF(name));
        error_format_hint(error, "--help lists the options");
        suggestion_format_hint(&suggestion, error);
    } else {
        refuse_argument(error);
    }
    return NULL;
}

static bool read_binding(const Flag *flag, const char *text, Bindings *bindings, Arena *arena,
                         Error *error) {
    // Of the names, only --abi's URL may hold a `=`; of the values, only a URL is likely to.
    bool is_named_by_url = flag->offset == AT(settings.abis);
    const char *equals = is_named_by_url ? strrchr(text, '=') : strchr(text, '=');
    if (!equals || equals == text || !equals[1] ||
        (!is_named_by_url && memchr(text, '/', (size_t)(equals - text))))
        return error_set(error, "%s takes %s", flag->name, flag->value);
    Binding binding = {text_between(text, equals), equals + 1};
    return vector_push(arena, bindings, binding) || error_set_memory(error);
}

static bool read_threads(const char *text, size_t *threads, Error *error) {
    char *end;
    *threads = strtoul(text, &end, 10);
    return (!*end && *threads >= 1 && *threads <= ENGINE_MAX_THREADS) ||
           error_set(error, "--threads takes a number from 1 to %d", ENGINE_MAX_THREADS);
}

// Units are powers of 1,024, however they are spelt.
static bool read_size(const Flag *flag, const char *text, uint64_t *size, Error *error) {
    static const char *const units[] = {"M", "MB", "MiB", "G", "GB", "GiB"};
    enum { SPELLINGS = 3, MIB_BITS = 20, STEP_BITS = 10, MAX_NUMBER = 1 << 30 };
    char *end;
    unsigned long long number = strtoull(text, &end, 10);
    for (size_t i = 0; number && number <= MAX_NUMBER && i < COUNT_OF(units); i++) {
        if (text_is_any_case(text_trim(text_of(end)), units[i])) {
            *size = (uint64_t)number << (MIB_BITS + STEP_BITS * (i / SPELLINGS));
            return true;
        }
    }
    return error_set(error, "%s takes a whole number and a unit, such as 200MiB or 4GiB",
                     flag->name);
}

static bool read_value(Options *options, const Flag *flag, const char *text, Arena *arena,
                       Error *error) {
    void *member = (char *)options + flag->offset;
    if (flag->kind == FLAG_SWITCH) {
        *(bool *)member = true;
        return !text || error_set(error, "%s takes no value", flag->name);
    }
    if (!text || !*text)
        return error_set(error, "%s takes %s", flag->name, flag->value);
    switch (flag->kind) {
    case FLAG_NAMES:
        return vector_push(arena, (SinkNames *)member, text) || error_set_memory(error);
    case FLAG_BINDING:
        return read_binding(flag, text, member, arena, error);
    case FLAG_THREADS:
        return read_threads(text, member, error);
    case FLAG_SIZE:
        return read_size(flag, text, member, error);
    case FLAG_FORMAT:
        return print_format_parse(text_of(text), member, error);
    default:
        if (*(const char **)member)
            return error_set(error, "%s is given twice", flag->name);
        *(const char **)member = text;
        return true;
    }
}

static size_t usable_cores(void) {
    cpu_set_t cores;
    int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    return count < ENGINE_MAX_THREADS ? (size_t)count : ENGINE_MAX_THREADS;
}

// A test brings its own inputs and has no effects, so flags for those would silently do nothing.
static bool goes_with_test(const Flag *flag) {
    static const char *const names[] = {"-f",    "--test",    "--update",
                                        "--abi", "--threads", "--quiet"};
    return text_is_among(text_of(flag->name), names, COUNT_OF(names));
}

static bool check_authoring(const Options *options, const Flag *const *last_of_use,
                            const Flag *untestable, Error *error) {
    const Flag *other =
        last_of_use[FOR_PIPELINES] ? last_of_use[FOR_PIPELINES] : last_of_use[FOR_QUERIES];
    if (options->init && other)
        return error_set(error, "%s does not go with --init", other->name);
    if (!options->init && last_of_use[FOR_INIT])
        return error_set(error, "%s needs --init ABI", last_of_use[FOR_INIT]->name);
    if (options->test && untestable)
        return error_set(error, "%s does not go with --test", untestable->name);
    return !options->update || options->test || error_set(error, "--update needs --test FILE");
}

bool options_parse(Options *options, int count, char **arguments, Arena *arena, Error *error) {
    *options = (Options){.settings.threads = usable_cores(),
                         .format = isatty(STDOUT_FILENO) ? PRINT_TABLE : PRINT_CSV};
    const Flag *last_of_use[FOR_BOTH + 1] = {0}, *untestable = NULL, *unfit_for_events = NULL;
    for (int i = 1; i < count; i++) {
        if (arguments[i][0] != '-' && !options->database) {
            options->database = arguments[i];
            continue;
        }
        const char *equals = strchr(arguments[i], '=');
        const Flag *flag =
            find_flag(equals ? text_between(arguments[i], equals) : text_of(arguments[i]), error);
        if (!flag)
            return false;
        const char *text = equals ? equals + 1 : flag->value ? arguments[++i] : NULL;
        if (!read_value(options, flag, text, arena, error))
            return false;
        last_of_use[flag->use] = flag;
        if (flag->use == FOR_QUERIES && flag->offset != AT(command) &&
            flag->offset != AT(log_events))
            unfit_for_events = flag;
        untestable = goes_with_test(flag) ? untestable : flag;
    }
    if (!check_authoring(options, last_of_use, untestable, error))
        return false;
    if (options->settings.trace) {
        options->settings.threads = 1;
        options->settings.show_trace = message_lines;
    }
    options->quiet |= options->log_events;
    options->settings.is_offline = options->validate || options->explain;
    options->settings.times_nodes = options->stats || options->metrics || options->listen;

    if (options->database && (options->file || options->init || options->log_events))
        return refuse_argument(error);
    if (options->log_events && (options->settings.datasets.count || options->settings.rpcs.count))
        return error_set(error, "--log-events reads no dataset");
    if (options->file && last_of_use[FOR_QUERIES])
        return error_set(error, "%s does not go with -f", last_of_use[FOR_QUERIES]->name);
    if (!options->file && last_of_use[FOR_PIPELINES])
        return error_set(error, "%s needs a pipeline: -f FILE", last_of_use[FOR_PIPELINES]->name);
    if (options->listen && !http_server_check_address(options->listen, error))
        return error_prefix(error, "--listen");
    const Settings *settings = &options->settings;
    if (settings->rebuilds.count && (settings->restart || settings->redirect))
        return error_set(error, "--rebuild does not go with %s",
                         settings->restart ? "--restart" : "--redirect");
    if (options->log_events && (!options->command || options->tables.count))
        return error_set(error, "--log-events takes a query, with -c, and no --table");
    if (options->log_events && unfit_for_events)
        return error_set(error, "%s does not go with --log-events", unfit_for_events->name);
    if (options->settings.is_offline && !options->file && !options->command && isatty(STDIN_FILENO))
        return error_set(error, "there is nothing to check: add -f FILE or -c SQL");
    return true;
}
