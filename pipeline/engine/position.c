// Withholds from a sink the stretches of its sources that it already has.
#include "pipeline/engine/run.h"

bool sink_withhold(Node *node, const Marks *marks, Error *error) {
    Marks *withheld = &lane_of(node)->withheld;
    if (!node->vertex->ancestry.is_unrepeatable)
        marks_merge(withheld, marks);
    for (size_t i = 0; i < node->vertex->sources.count; i++) {
        const Node *source = node->vertex->sources.items[i];
        Mark mark = marks_get(withheld, source_origin(source, TEXT("")));
        if (mark.rows > 0 && mark.offset >= lane_of(source)->offset)
            lane_of(source)->half_written_at = mark.offset;
    }
    return buffer_check(&withheld->sorted, error);
}

uint64_t source_next_stop(const Node *node, Text part, uint64_t offset) {
    const Graph *graph = graph_of(node);
    uint64_t origin = source_origin(node, part), nearest = UINT64_MAX;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        uint64_t stop = marks_get(&graph->run->lanes[i].withheld, origin).offset;
        if (stop > offset && stop < nearest)
            nearest = stop;
    }
    return nearest;
}

uint64_t source_first_needed(const Node *node, Text part) {
    const Graph *graph = graph_of(node);
    uint64_t origin = source_origin(node, part), least = UINT64_MAX;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Node *sink = graph->nodes.items[i];
        if (sink->type->role != ROLE_SINK)
            continue;
        uint64_t has = sink->vertex->ancestry.has_state
                           ? 0
                           : marks_get(&lane_of(sink)->withheld, origin).offset;
        least = has < least ? has : least;
    }
    return node->pipeline->pass == PASS_REPAIR ? least : 0;
}

uint64_t position_rows_withheld(const Node *sink, const BatchPlace *place) {
    Mark mark = marks_get(&lane_of(sink)->withheld, place->origin);
    if (!place->origin || mark.offset < place->start)
        return 0;
    if (place->offset <= mark.offset)
        return ALL_ROWS;
    if (mark.offset > place->start && place->is_shared)
        node_warn(sink, "the replay differs from the first reading; a few rows may repeat");
    return mark.offset == place->start ? mark.rows : 0;
}
