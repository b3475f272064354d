// Keeps a pipeline from writing over a file that it has another use for.
#include "pipeline/load/graph.h"

#include <sys/stat.h>

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return a &&
           (strcmp(a, b) == 0 || (stat(a, &first) == 0 && stat(b, &second) == 0 &&
                                  first.st_dev == second.st_dev && first.st_ino == second.st_ino));
}

// The folders of `path` need not exist yet.
static bool is_within(const char *path, const char *folder) {
    char *start = strdupa(path);
    for (char *slash; folder && (slash = strrchr(start, '/')); *slash = '\0') {
        slash[1] = '\0';
        if (is_same_file(start, folder))
            return true;
    }
    return folder && path[0] != '/' && !strstr(path, "://") && !strstr(path, "../") &&
           is_same_file(".", folder);
}

static bool is_read(const Reader *files, const char *path) {
    return text_ends_with(text_of(path), TEXT("/")) ? is_within(path, reader_folder(files))
                                                    : reader_reads(files, path);
}

// Several sinks may share a database, each with a table of its own.
static bool is_database(const Node *sink) {
    return sink_type(sink)->delivery == DELIVERY_TRANSACTIONAL;
}

bool sink_check_output(const Node *node, const char *path, Error *error) {
    bool is_own = node->type->role == ROLE_SINK && path != node->dead_letter;
    if (is_same_file(node->pipeline->path, path))
        return error_set(error, "%s is also the pipeline file", path);
    if (is_same_file(node->pipeline->settings->state, path))
        return error_set(error, "%s is also the state file", path);
    for (size_t i = 0; i < graph_of(node)->nodes.count; i++) {
        const Node *other = graph_of(node)->nodes.items[i];
        const Reader *files = other->vertex->traits.files;
        if (files && is_read(files, path)) {
            error_format(error, "%s is also read, by the source %s", path, other->name);
            return error_hint(error, "write to another file, outside the folders that are read");
        }
        if (node->type->role == ROLE_SINK && is_same_file(other->dead_letter, path))
            return error_set(error, "%s is also the dead_letter of %s", path, other->name);
        if (is_own && is_same_file(other->vertex->output_path, path) &&
            is_database(node) != is_database(other))
            return error_set(error, "%s is also written by %s", path, other->name);
    }
    if (is_own)
        node->vertex->output_path = path;
    return true;
}

bool sink_set_destination(Node *node, Text destination, Error *error) {
    node->vertex->destination = destination;
    return destination.data || error_set_memory(error);
}

void sink_claim_stdout(Node *node) {
    node->vertex->writes_stdout = true;
}
