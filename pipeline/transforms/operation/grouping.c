#include "pipeline/transforms/operation/grouping.h"

bool grouping_open(Stage *stage, Error *error) {
    return grouper_open(grouper_of(stage), stage->part.step, error);
}

void grouping_close(Stage *stage) {
    pane_clear(grouper_of(stage), &((Grouping *)stage->state)->window);
    grouper_close(grouper_of(stage));
}

void grouping_begin(Stage *stage, int64_t start, int64_t end, const Pane *pane) {
    Grouping *grouping = stage->state;
    grouping->next = pane->first;
    grouping->window.start = start;
    grouping->window.end = end;
}

bool grouping_give(Stage *stage, Error *error) {
    Grouping *grouping = stage->state;
    size_t key_count = stage->part.step->keys.count;
    Value *row = stage->values;
    for (; grouping->next && !stage_is_full(stage); grouping->next = grouping->next->next) {
        Text record = grouping->next->record;
        row[GROUP_START] = value_integer(grouping->window.start);
        row[GROUP_END] = value_integer(grouping->window.end);
        row[GROUP_TIME] = value_integer(grouping->window.end - 1);
        record_take(&record, row + GROUP_SET, 1 + key_count);
        if (!tally_results(&grouping->grouper.tallier, (void *)grouping->next->tally,
                           row + GROUP_FIRST_KEY + key_count, error) ||
            !row_buffer_add(stage->out, row, error))
            return false;
    }
    if (!grouping->next)
        pane_clear(grouper_of(stage), &grouping->window);
    return true;
}
