#include "pipeline/transforms/operation/pane.h"

#include "ext/types/record.h"

#include <stdlib.h>

bool grouper_open(Grouper *grouper, const Step *step, Error *error) {
    grouper->step = step;
    return tallier_open(&grouper->tallier, step, &grouper->arena, error);
}

void grouper_close(Grouper *grouper) {
    tallier_close(&grouper->tallier);
    row_key_free(&grouper->key);
    arena_free(&grouper->arena);
}

// ---- One pane

static Group *add_group(Grouper *grouper, Pane *pane, Text key, Text record, Error *error) {
    size_t tally_size = grouper->tallier.size;
    Group *group = calloc(1, sizeof *group + tally_size + key.size + record.size);
    if (group) {
        char *bytes = (char *)group->tally + tally_size;
        group->key = (Text){memcpy(bytes, key.data, key.size), key.size};
        group->record = (Text){memcpy(bytes + key.size, record.data, record.size), record.size};
    }
    if (!group || !hash_table_put(&pane->groups, group->key, group)) {
        free(group);
        error_format_memory(error);
        return NULL;
    }
    *(pane->last ? &pane->last->next : &pane->first) = group;
    return pane->last = group;
}

static Group *find_group(Grouper *grouper, Pane *pane, const Value *row, size_t set, Error *error) {
    const Step *step = grouper->step;
    uint64_t members = step->grouping_sets.items[set];
    Buffer *bytes = &grouper->key.bytes;
    buffer_clear(bytes);
    buffer_append(bytes, (Text){(const char *)&(uint16_t){(uint16_t)set}, sizeof(uint16_t)});
    for (size_t i = 0; i < step->keys.count; i++)
        if (members >> i & 1 && !row_key_append(&grouper->key, step->feeds.items, row,
                                                (Span){step->keys.first + i, 1}, error))
            return NULL;
    size_t key_size = bytes->size;
    Group *group = hash_table_get(&pane->groups, buffer_text(bytes));
    if (group)
        return group;
    record_append_integer(bytes, (int64_t)set);
    for (size_t i = 0; i < step->keys.count; i++)
        record_append(bytes, members >> i & 1 ? &row[step->keys.first + i] : &(Value){0}, 1);
    Text both = buffer_text(bytes);
    return buffer_check(bytes, error) ? add_group(grouper, pane, text_take(both, key_size),
                                                  text_drop(both, key_size), error)
                                      : NULL;
}

bool pane_add(Grouper *grouper, Pane *pane, const Value *row, Error *error) {
    for (size_t set = 0; set < grouper->step->grouping_sets.count; set++) {
        Group *group = find_group(grouper, pane, row, set, error);
        if (!group || !tally_add(&grouper->tallier, group->tally, row, error))
            return false;
    }
    return true;
}

bool pane_add_totals(Grouper *grouper, Pane *pane, Error *error) {
    for (size_t set = 0; set < grouper->step->grouping_sets.count; set++)
        if (!grouper->step->grouping_sets.items[set] &&
            !find_group(grouper, pane, NULL, set, error))
            return false;
    return true;
}

bool pane_merge(Grouper *grouper, Pane *pane, const Pane *later, Error *error) {
    for (const Group *other = later->first; other; other = other->next) {
        Group *group = hash_table_get(&pane->groups, other->key);
        if ((!group && !(group = add_group(grouper, pane, other->key, other->record, error))) ||
            !tally_merge(&grouper->tallier, group->tally, other->tally, error))
            return false;
    }
    return true;
}

void pane_clear(Grouper *grouper, Pane *pane) {
    for (Group *group = pane->first, *next; group; group = next) {
        next = group->next;
        tally_clear(&grouper->tallier, group->tally);
        free(group);
    }
    hash_table_free(&pane->groups);
    *pane = (Pane){0};
}

// ---- Panes in order

size_t panes_search(const Panes *panes, int64_t start, int64_t end) {
    size_t low = 0, high = panes_count(panes);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const Pane *pane = panes_at(panes, middle);
        if (pane->end < end || (pane->end == end && pane->start < start))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void move_gap(Panes *panes, size_t index) {
    Pane *first = (Pane *)(void *)panes->bytes.data + panes->dropped;
    if (panes->gap_size && index < panes->gap)
        memmove(first + index + panes->gap_size, first + index,
                (panes->gap - index) * sizeof(Pane));
    else if (panes->gap_size)
        memmove(first + panes->gap, first + panes->gap + panes->gap_size,
                (index - panes->gap) * sizeof(Pane));
    panes->gap = index;
}

// Makes as much room as there are panes to move for it, so that an older file, whose panes all go
// before those of a newer one, takes linear time.
static bool open_gap(Panes *panes) {
    size_t later = panes_count(panes) - panes->gap, size = later + 1;
    if (!buffer_reserve(&panes->bytes, size * sizeof(Pane)))
        return false;
    Pane *gap = panes_at(panes, panes->gap);
    memmove(gap + size, gap, later * sizeof *gap);
    panes->bytes.size += size * sizeof *gap;
    panes->gap_size = size;
    return true;
}

Pane *panes_insert(Panes *panes, size_t index, int64_t start, int64_t end, Error *error) {
    move_gap(panes, index);
    if (!panes->gap_size && !open_gap(panes)) {
        error_format_memory(error);
        return NULL;
    }
    panes->gap++;
    panes->gap_size--;
    Pane *pane = panes_at(panes, index);
    *pane = (Pane){start, end};
    return pane;
}

// Panes leave at the front as a rule, and the others then move up only once in a while.
Pane panes_remove(Panes *panes, size_t index) {
    Pane removed = *panes_at(panes, index);
    if (index || panes->gap == 0) {
        move_gap(panes, index);
        panes->gap_size++;
    } else {
        panes->dropped++;
        panes->gap--;
    }
    size_t count = panes_count(panes);
    if (panes->dropped + panes->gap_size > 2 * count) {
        move_gap(panes, count);
        memmove(panes->bytes.data, panes->bytes.data + panes->dropped * sizeof(Pane),
                count * sizeof(Pane));
        panes->bytes.size = count * sizeof(Pane);
        panes->dropped = panes->gap_size = 0;
    }
    return removed;
}

void panes_save(Grouper *grouper, const Panes *panes, Buffer *out) {
    record_append_integer(out, (int64_t)panes_count(panes));
    for (size_t i = 0; i < panes_count(panes); i++) {
        const Pane *pane = panes_at(panes, i);
        record_append_integer(out, pane->start);
        record_append_integer(out, pane->end);
        record_append_integer(out, (int64_t)pane->groups.count);
        for (const Group *group = pane->first; group; group = group->next) {
            record_append_bytes(out, group->key);
            record_append_bytes(out, group->record);
            tally_save(&grouper->tallier, group->tally, out);
        }
    }
}

static bool load_group(Grouper *grouper, Pane *pane, Text *rest, Error *error) {
    Text key, record;
    if (!record_take_bytes(rest, &key) || !record_take_bytes(rest, &record))
        return false;
    Group *group = add_group(grouper, pane, key, record, error);
    return group && tally_load(&grouper->tallier, group->tally, rest, error);
}

static bool load_pane(Grouper *grouper, Panes *panes, Text *rest, Error *error) {
    int64_t start, end, count;
    if (!record_take_integer(rest, &start) || !record_take_integer(rest, &end) ||
        !record_take_integer(rest, &count))
        return false;
    Pane *pane = panes_insert(panes, panes_count(panes), start, end, error);
    bool ok = pane;
    for (; ok && count > 0; count--)
        ok = load_group(grouper, pane, rest, error);
    return ok;
}

bool panes_load(Grouper *grouper, Panes *panes, Text *rest, Error *error) {
    int64_t count = 0;
    bool ok = record_take_integer(rest, &count);
    for (; ok && count > 0; count--)
        ok = load_pane(grouper, panes, rest, error);
    return ok;
}

void panes_free(Grouper *grouper, Panes *panes) {
    for (size_t i = 0; i < panes_count(panes); i++)
        pane_clear(grouper, panes_at(panes, i));
    buffer_free(&panes->bytes);
}
