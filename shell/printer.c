#include "shell/printer.h"

#include "ext/files/output.h"
#include "ext/files/writer.h"
#include "shell/progress_bar.h"
#include "shell/table.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum { WRITE_SIZE = 64 << 10 };

struct Printer {
    Table *table; // or else the rest
    Writer *writer;
    Buffer out;
};

bool print_format_parse(Text name, PrintFormat *format, Error *error) {
    static const char *const names[] = {"table", "csv", "jsonl"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_is_any_case(name, names[i])) {
            *format = (PrintFormat)i;
            return true;
        }
    }
    return error_set(error, "the format must be table, csv or jsonl, not '%.*s'", TEXT_BRIEF(name));
}

bool print_text(Text text, Error *error) {
    if (isatty(STDOUT_FILENO))
        progress_bar_erase();
    return output_print(text, error);
}

bool print_has_no_reader(void) {
    struct pollfd out = {STDOUT_FILENO};
    return poll(&out, 1, 0) == 1 && (out.revents & POLLERR);
}

Printer *printer_new(PrintFormat format, Schema schema, Error *error) {
    Printer *printer = calloc(1, sizeof *printer);
    if (!printer) {
        error_format_memory(error);
        return NULL;
    }
    WriterOptions options = {format == PRINT_CSV ? FILE_FORMAT_CSV : FILE_FORMAT_JSON, schema,
                             .is_printed = true};
    if (format == PRINT_TABLE)
        printer->table = table_open(schema, error);
    else if ((printer->writer = writer_new(&options, error)))
        writer_append_header(printer->writer, &printer->out);
    if (printer->table || printer->writer)
        return printer;
    free(printer);
    return NULL;
}

static bool write_out(Printer *printer, Error *error) {
    bool ok = buffer_check(&printer->out, error) && print_text(buffer_text(&printer->out), error);
    buffer_clear(&printer->out);
    return ok;
}

bool printer_add(Printer *printer, const Value *row, Error *error) {
    if (printer->table)
        return table_add(printer->table, row, error);
    writer_append_row(printer->writer, row, &printer->out);
    return printer->out.size < WRITE_SIZE || write_out(printer, error);
}

bool printer_finish(Printer *printer, Error *error) {
    return printer->table ? table_finish(printer->table, error) : write_out(printer, error);
}

void printer_free(Printer *printer) {
    if (!printer)
        return;
    table_free(printer->table);
    writer_free(printer->writer);
    buffer_free(&printer->out);
    free(printer);
}
