// What becomes of a run's state when its pipeline has been edited. State belongs to names. A
// pipeline that follows a source goes on from where it was, and says what has changed. What would
// mix two meanings in one result is refused: an edit to a bounded run, or to open windows.
#include "pipeline/engine/run.h"

typedef enum { EDIT_NONE, EDIT_MEANING, EDIT_IDENTITY, EDIT_NEW } Edit;

static Edit edit_of(const Checkpoint *checkpoint, const Node *node) {
    const SavedNode *saved = checkpoint_find(checkpoint, node);
    if (!saved)
        return EDIT_NEW;
    if (saved->identity != node->vertex->identity)
        return EDIT_IDENTITY;
    return saved->meaning == node->vertex->meaning ? EDIT_NONE : EDIT_MEANING;
}

// Users know a part by its whole.
static const char *name_of(const Node *node) {
    return (node->vertex->whole ? node->vertex->whole : node)->name;
}

bool edits_exist(const Graph *graph, const Checkpoint *checkpoint) {
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (edit_of(checkpoint, graph->nodes.items[i]) != EDIT_NONE)
            return true;
    return checkpoint->nodes.count != graph->nodes.count;
}

static bool check_node(const Checkpoint *checkpoint, const Node *node, Error *error) {
    Edit edit = edit_of(checkpoint, node);
    bool is_source = node->type->role == ROLE_SOURCE;
    if (is_source && edit == EDIT_IDENTITY && checkpoint->is_endless) {
        error_format(error, "'%s' has changed what it reads, so its position means nothing",
                     node->name);
        return error_hint(error, "give the source a new name, which starts it afresh; or undo the "
                                 "change; or start all afresh with --restart");
    }
    // What only rebuilt sinks depend on may change freely, but for where its source stands.
    if (edit == EDIT_NONE ||
        (!(node->vertex->serves & SERVES_OTHERS) && !(is_source && edit == EDIT_IDENTITY)))
        return true;
    if (!checkpoint->is_endless) {
        error_format(error, "'%s' has changed since the run that was interrupted",
                     edit == EDIT_NEW ? node->pipeline->name : name_of(node));
        return error_hint(error, "undo the change to resume, or start afresh with --restart");
    }
    if (edit == EDIT_NEW || !graph_holds_rows(node))
        return true;
    error_format(error,
                 "'%s' has changed, or its input has, and its open windows hold rows of the "
                 "old meaning",
                 name_of(node));
    return error_hint(error, "undo the change; or --rebuild every sink that it feeds; or give it a "
                             "new name, which drops those windows");
}

bool edits_check(Graph *graph, const Checkpoint *checkpoint, const SinkNames *rebuilt,
                 Error *error) {
    if (checkpoint->is_endless != graph->pipeline.is_endless) {
        const Node *source = graph->nodes.items[0];
        for (size_t i = graph->nodes.count; i-- > 0;)
            if (graph->nodes.items[i]->type->role == ROLE_SOURCE &&
                (graph->nodes.items[i]->is_endless || !graph->pipeline.is_endless))
                source = graph->nodes.items[i];
        error_format(error, "'%s' has changed since the run that was interrupted, which %s",
                     source->name, checkpoint->is_endless ? "had no end" : "had an end");
        return error_hint(error, "undo the change to resume, or start afresh with --restart");
    }
    graph_choose_sinks(graph, rebuilt);
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (!check_node(checkpoint, graph->nodes.items[i], error))
            return false;
    return true;
}

const SavedNode *edits_find_state(const Checkpoint *checkpoint, const Node *node) {
    Edit edit = edit_of(checkpoint, node);
    bool is_kept = edit == EDIT_NONE || (edit == EDIT_MEANING && !graph_holds_rows(node));
    return is_kept ? checkpoint_find(checkpoint, node) : NULL;
}

bool edits_drop_state(const Graph *graph, const Checkpoint *checkpoint, Error *error) {
    for (size_t i = 0; i < checkpoint->nodes.count; i++) {
        const SavedNode *saved = &checkpoint->nodes.items[i];
        bool is_kept = false;
        for (size_t j = 0; !is_kept && j < graph->nodes.count; j++)
            is_kept = text_equal(saved->key, graph->nodes.items[j]->vertex->state_key) &&
                      edits_find_state(checkpoint, graph->nodes.items[j]);
        if (!is_kept &&
            !state_replace_journal(graph->state, checkpoint->id, saved->key, NULL, error))
            return false;
    }
    return true;
}

// ---- Constants

static bool note_found(void *is_found, sqlite3_stmt *row, Error *error) {
    (void)row, (void)error;
    *(bool *)is_found = true;
    return true;
}

bool edits_recall_reopening(Run *run, Error *error) {
    const Graph *graph = run->graph;
    const Checkpoint *resumed = run->plan->resumed;
    if (graph->pipeline.pass != PASS_LIVE || !resumed || resumed->sequence == 0)
        return true;
    bool has_constants = false, is_edited = false;
    for (size_t i = 0; i < graph->table_feeders; i++) {
        has_constants |= graph->nodes.items[i]->vertex->reads_once;
        is_edited |= edit_of(resumed, graph->nodes.items[i]) != EDIT_NONE;
    }
    run->must_reopen = has_constants && is_edited;
    return state_query(
        graph->state, "SELECT 1 FROM journal WHERE run = ? AND node = 'reopening' AND number = ?",
        STATE_PARAMETERS(STATE_TEXT(text_of(resumed->id)), STATE_NUMBER(resumed->sequence)),
        note_found, &run->must_reopen, error);
}

bool edits_record_reopening(const Run *run, Error *error) {
    return !run->must_reopen ||
           state_execute(
               run->graph->state, "REPLACE INTO journal VALUES (?, 'reopening', ?, '')",
               STATE_PARAMETERS(STATE_TEXT(text_of(run->plan->id)), STATE_NUMBER(run->sequence)),
               error);
}

// ---- Saying what has changed

static void append_places(Buffer *out, const Node *node) {
    const Nodes *sources = &node->vertex->sources;
    for (size_t i = 0; i < sources->count; i++) {
        const Node *source = sources->items[i];
        buffer_append_string(out, i ? " and " : "");
        if (source_type(source)->describe_place)
            source_type(source)->describe_place(source, out);
        else
            buffer_append_string(out, "the next row");
        buffer_format(out, " of %s", source->name);
    }
    buffer_append_string(out, sources->count ? "" : "now");
}

static void report_edit(const Node *node, Edit edit) {
    Buffer places = {0};
    append_places(&places, node);
    const char *what = node->type == &graph_filter.node ? "its filter" : "it";
    if (edit == EDIT_MEANING)
        node_inform(node, "%s has changed, and the change applies from %.*s on", what,
                    TEXT_ARGS(buffer_text(&places)));
    else
        node_inform(node, "%s is new, and starts from %.*s", what, TEXT_ARGS(buffer_text(&places)));
    buffer_free(&places);
    if (node->vertex->reads_once && node->vertex->index >= graph_of(node)->table_feeders)
        node_warn(node,
                  "a SELECT without FROM gives its row only when a run or a --rebuild begins");
    if (node->type->role == ROLE_SINK &&
        graph_check_rebuild(graph_of(node), node->name, &(Error){0}))
        node_inform(node, "to bring its earlier rows in line, run with --rebuild %s", node->name);
}

void edits_report(const Graph *graph, const Checkpoint *checkpoint) {
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.items[i];
        Edit edit = edit_of(checkpoint, node);
        if (edit != EDIT_NONE && !node->vertex->whole)
            report_edit(node, edit);
    }
    for (size_t i = 0; i < checkpoint->nodes.count; i++) {
        Text key = checkpoint->nodes.items[i].key;
        bool is_there = text_find(key, TEXT("/")) != TEXT_NOT_FOUND; // a part goes without saying
        for (size_t j = 0; !is_there && j < graph->nodes.count; j++)
            is_there = text_equal(key, graph->nodes.items[j]->vertex->state_key);
        if (!is_there)
            run_inform(graph, "the %.*s is gone, and its state is dropped", TEXT_ARGS(key));
    }
}
