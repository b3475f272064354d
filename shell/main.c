// turbo-shell: runs a pipeline, a query, or the queries on standard input.
#include "config.h"

#include "pipeline/connector/connection.h"
#include "shell/console.h"
#include "shell/init/init.h"
#include "shell/json_schema.h"
#include "shell/log_events.h"
#include "shell/messages.h"
#include "shell/repl.h"
#include "shell/runner.h"
#include "shell/test/test.h"

#include <malloc.h>
#include <signal.h>

static Status refuse(const Error *error) {
    message_error(error);
    return STATUS_REFUSED;
}

static Status run_pipeline(const Options *options, Arena *arena) {
    Error error;
    const Config *root = options->file ? config_load(options->file, arena, &error)
                                       : log_events_pipeline(options->command, arena, &error);
    return root ? runner_run(root, options) : refuse(&error);
}

static Status run_command(Catalog *catalog, const Options *options) {
    Console console = {catalog, options->format, .is_script = true};
    Status status = console_take_text(&console, text_of(options->command));
    console_free(&console);
    return status;
}

// Left to itself, glibc soon keeps freed blocks of up to 32 MiB in each thread's heap, and a query
// that spills would then hold several times its limit.
static void return_freed_memory(void) {
#ifdef M_MMAP_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
#endif
}

static Status run_queries(const Options *options) {
    return_freed_memory();
    Catalog catalog;
    Error error;
    Status status;
    if (!catalog_open(&catalog, options, &error))
        status = refuse(&error);
    else if (options->command)
        status = run_command(&catalog, options);
    else
        status = repl_run(&catalog, options->format, options->quiet);
    catalog_close(&catalog);
    return status;
}

static Status dispatch(const Options *options, Arena *arena) {
    if (options->version) {
        printf("turbo-shell %s (SQLite %s)\n", PACKAGE_VERSION, sqlite3_libversion());
        return fflush(stdout) == 0 ? STATUS_DONE : STATUS_FAILED;
    }
    if (options->json_schema) {
        Error error;
        return json_schema_print(stdout, &error) ? STATUS_DONE : refuse(&error);
    }
    if (options->help) {
        options_print_help(stdout);
        return fflush(stdout) == 0 ? STATUS_DONE : STATUS_FAILED;
    }
    if (options->init)
        return init_run(options);
    if (options->test)
        return test_run(options);
    return options->file || options->log_events ? run_pipeline(options, arena)
                                                : run_queries(options);
}

int main(int count, char **arguments) {
    // A closed pipe and a file past its size limit are then errors, which leave things in order.
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    connection_set_up();

    Arena arena = {0};
    Options options;
    Error error;
    bool ok = options_parse(&options, count, arguments, &arena, &error);
    messages_set_up(options.quiet);
    Status status = ok ? dispatch(&options, &arena) : refuse(&error);
    arena_free(&arena);
    return (int)status;
}
