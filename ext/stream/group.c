// GROUP BY, over windows or over all of the input.
#include "ext/codec/number.h"
#include "ext/stream/split.h"

// A bit for each key in an expression, or in a parenthesised list of them.
static uint64_t key_bits(Split *split, Node *node) {
    if (!is_call(node, "struct")) {
        size_t position = split_intern(split, &split->keys, node);
        if (position < STREAM_MAX_KEYS)
            return UINT64_C(1) << position;
        parser_fail(&split->planner->maker, node->offset, "GROUP BY takes at most %d keys",
                    STREAM_MAX_KEYS);
        return 0;
    }
    uint64_t bits = 0;
    for (size_t i = 0; i < node->arguments.count; i++)
        bits |= key_bits(split, node->arguments.items[i]);
    return bits;
}

// How many sets an entry of GROUP BY stands for, and the keys in one of them.
static size_t count_sets(const Node *group) {
    size_t count = group->arguments.count;
    return is_call(group, "grouping sets") ? count
           : is_call(group, "rollup")      ? count + 1
           : is_call(group, "cube")        ? (size_t)1 << (count < 20 ? count : 20)
                                           : 1;
}

static uint64_t set_bits(Split *split, Node *group, size_t set) {
    if (is_call(group, "grouping sets"))
        return key_bits(split, group->arguments.items[set]);
    bool rolls = is_call(group, "rollup");
    if (!rolls && !is_call(group, "cube"))
        return key_bits(split, group);
    uint64_t bits = 0;
    for (size_t i = 0; i < group->arguments.count; i++)
        if (rolls ? i + set < group->arguments.count : !(set >> i & 1))
            bits |= key_bits(split, group->arguments.items[i]);
    return bits;
}

static void add_group(Split *split, Node *group) {
    __typeof__(split->step->grouping_sets) before = split->step->grouping_sets, after = {0};
    if (before.count * count_sets(group) > STREAM_MAX_GROUPING_SETS) {
        parser_fail(&split->planner->maker, group->offset, "there are more than %d grouping sets",
                    STREAM_MAX_GROUPING_SETS);
        return;
    }
    for (size_t set = 0; set < count_sets(group); set++) {
        uint64_t bits = set_bits(split, group, set);
        for (size_t i = 0; i < before.count; i++)
            planner_push(split->planner, &after, before.items[i] | bits);
    }
    split->step->grouping_sets = after;
}

static bool names_window_column(const Node *node) {
    return (node->kind == NODE_NAME || node->kind == NODE_FIELD) &&
           window_column_kind(node->name.text) != TIME_NONE;
}

// Whether the step can assign the windows itself, and so see each row once however they overlap.
static bool can_assign_windows(Planner *planner, const Select *select) {
    for (size_t i = 1; i < select->from.count; i++)
        if (!select->from.items[i].lists.count)
            return false;
    unsigned grouped = 0;
    Select fed = {.from = select->from, .where = select->where};
    Nodes all = select_flatten(planner, select), nodes = select_flatten(planner, &fed);
    for (size_t i = 0; i < select->groups.count; i++) {
        if (names_window_column(select->groups.items[i]))
            grouped |= 1U << window_column_kind(select->groups.items[i]->name.text);
        else
            node_flatten(planner, select->groups.items[i], &nodes);
    }
    for (size_t i = 0; i < all.count; i++)
        if (node_is_aggregate(all.items[i]))
            node_flatten(planner, all.items[i], &nodes);
    for (size_t i = 0; i < nodes.count; i++)
        if (names_window_column(nodes.items[i]))
            return false;
    return select->from.items[0].windowing && grouped >> TIME_WINDOW_START & 1 &&
           grouped >> TIME_WINDOW_END & 1;
}

static bool assign_windows(Split *split) {
    Planner *planner = split->planner;
    From *from = &split->feed->from.items[0];
    const Windowing *windowing = from->windowing;
    Window *window = &split->step->window;
    TimeRole role;
    if (!lower_windowing(planner, from, window, &role))
        return false;
    if (window->size % window->step)
        parser_fail(&planner->maker, windowing->name.offset,
                    "to aggregate, the size of HOP must be a multiple of its slide");
    from->windowing = NULL;
    split->step->is_on_clock = role.is_on_clock;
    select_add(planner, split->feed,
               column_node(planner, windowing->time.text, windowing->time.offset));
    split->step->partition = split_add_columns(split, windowing->partition);
    for (size_t i = 0; i < split->written.groups.count; i++) {
        const Node *group = split->written.groups.items[i];
        if (names_window_column(group))
            split->bounds[window_column_kind(group->name.text) - TIME_WINDOW_START] = group;
    }
    return !planner->maker.failed;
}

// Rows may bring their windows with them.
static bool find_windows(Split *split) {
    Planner *planner = split->planner;
    const Select *select = &split->written;
    for (size_t i = 0; i < select->from.count; i++)
        if (!select->from.items[i].lists.count && !lower_from(planner, &select->from.items[i]))
            return false;
    Node *bounds[WINDOW_WIDTH] = {0};
    for (size_t i = 0; i < select->groups.count; i++) {
        TimeRole role = select_role(planner, select, select->groups.items[i]);
        if (role.kind >= TIME_WINDOW_START && !bounds[role.kind - TIME_WINDOW_START])
            bounds[role.kind - TIME_WINDOW_START] = select->groups.items[i];
    }
    if (!bounds[0] || !bounds[1]) {
        split->step->needs_end = "an aggregate without GROUP BY window_start, window_end";
        return true;
    }
    memcpy((void *)split->bounds, (void *)bounds, sizeof bounds);
    split->step->window.kind = WINDOW_GIVEN;
    split->step->is_on_clock = select_find_column(planner, select, bounds[1]).role.is_on_clock;
    select_add(planner, split->feed, bounds[1]);
    select_add(planner, split->feed, bounds[0]);
    return true;
}

static void read_groups(Split *split) {
    planner_push(split->planner, &split->step->grouping_sets, 0);
    for (size_t i = 0; i < split->written.groups.count; i++) {
        Node *group = split->written.groups.items[i];
        if (group != split->bounds[0] && group != split->bounds[1] && group != split->bounds[2])
            add_group(split, group);
    }
    split->step->keys = split_add_columns(split, split->keys);
}

static StreamTable *finish_group(Split *split) {
    Planner *planner = split->planner;
    const Step *step = split->step;
    if (!split->feed->items.count)
        select_add(planner, split->feed, null(&planner->maker));
    const StreamTable *draft = split_draft(split);
    size_t width = GROUP_FIRST_KEY + step->keys.count;
    Field *fields = arena_array(planner->plan->arena, Field, width);
    if (!draft || !fields)
        return NULL;
    for (size_t i = 0; i < WINDOW_WIDTH; i++)
        fields[i] = (Field){text_of(window_columns[i]), type_timestamp(3)};
    fields[GROUP_SET] = (Field){split_column(split, "set", 0), &type_int64};
    for (size_t i = 0; i < step->keys.count; i++)
        fields[GROUP_FIRST_KEY + i] =
            (Field){split_column(split, "key", i),
                    draft->relation.schema.fields[step->keys.first + i].type};
    StreamTable *table = split_finish(split, draft, (Schema){fields, width},
                                      step->window.kind == WINDOW_WHOLE ? STREAM_NO_COLUMN : 0);
    for (size_t i = 0; table && i < WINDOW_WIDTH; i++)
        table->roles[i] = (TimeRole){TIME_WINDOW_START + i, .window = window_number(planner)};
    return table;
}

// Lets GROUP BY name an item by its position, or by an alias that is no column.
static void expand_groups(Planner *planner, Select *select) {
    for (size_t index = 0; index < select->groups.count; index++) {
        Node **group = &select->groups.items[index];
        const Node *node = *group;
        int64_t position = 0;
        if (node->kind == NODE_NUMBER)
            number_parse_integer(node->name.text, &position);
        if ((size_t)position > select->items.count)
            parser_fail(&planner->maker, node->offset,
                        "GROUP BY names a position past the last item");
        bool may_be_alias = node->kind == NODE_NAME && !names_window_column(node) &&
                            select_find_column(planner, select, node).index == STREAM_NO_COLUMN;
        for (size_t i = select->items.count; i-- > 0;)
            if ((size_t)position == i + 1 ||
                (may_be_alias && text_equal(select->items.items[i].name.text, node->name.text)))
                *group = select->items.items[i].value;
        if ((is_call(node, "tumble") || is_call(node, "hop") || is_call(node, "session")) &&
            parser_fail(&planner->maker, node->offset, "a window stands in FROM, not in GROUP BY"))
            error_format_hint(planner->maker.error,
                              "FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(eventtimestamp), INTERVAL '1' "
                              "MINUTE)) GROUP BY window_start, window_end");
    }
}

StreamTable *lower_group(Planner *planner, Select *select) {
    for (size_t i = 0; i < select->from.count; i++)
        if (!select->from.items[i].lists.count &&
            !lower_plain_from(planner, &select->from.items[i]))
            return NULL;
    expand_groups(planner, select);
    select_expand_aliases(planner, select);
    Split split;
    if (!split_begin(&split, planner, select, STEP_GROUP) ||
        !(can_assign_windows(planner, select) ? assign_windows(&split) : find_windows(&split)))
        return NULL;
    read_groups(&split);
    split_substitute_items(&split, select);
    select->where = split_substitute(&split, select->having);
    select->qualify = split_substitute(&split, select->qualify);
    select->having = NULL;
    select->groups = (Nodes){0};
    split_add_calls(&split);
    const StreamTable *table = finish_group(&split);
    return table ? split_lower_rest(planner, select, table, (Name){0}) : NULL;
}
