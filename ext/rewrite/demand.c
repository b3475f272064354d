#include "ext/rewrite/demand.h"

#include "ext/codec/number.h"
#include "ext/functions/registry.h"
#include "ext/rewrite/derivation.h"

// A column of the one table that a SELECT reads.
typedef struct {
    Text table, name;
    Arena *arena;
} Subject;

Demand demand_either(Demand a, Demand b, Arena *arena) {
    Demand both = {a.is_read || b.is_read, a.low < b.low ? a.low : b.low,
                   a.high > b.high ? a.high : b.high};
    size_t count = a.prefix_count + b.prefix_count;
    Text *prefixes = a.prefix_count && b.prefix_count ? arena_array(arena, Text, count) : NULL;
    if (prefixes) {
        memcpy(prefixes, a.prefixes, a.prefix_count * sizeof(Text));
        memcpy(prefixes + a.prefix_count, b.prefixes, b.prefix_count * sizeof(Text));
        both.prefixes = prefixes;
        both.prefix_count = count;
    }
    return both;
}

static size_t shortest_prefix(Demand demand) {
    size_t size = demand.prefix_count ? SIZE_MAX : 0;
    for (size_t i = 0; i < demand.prefix_count; i++)
        size = demand.prefixes[i].size < size ? demand.prefixes[i].size : size;
    return size;
}

// For rows that must meet both. Either's prefixes would do, so it takes the more telling.
static Demand demand_both(Demand a, Demand b) {
    size_t a_size = shortest_prefix(a), b_size = shortest_prefix(b);
    Demand both = a_size > b_size || (a_size == b_size && a.prefix_count < b.prefix_count) ? a : b;
    both.low = a.low > b.low ? a.low : b.low;
    both.high = a.high < b.high ? a.high : b.high;
    return both;
}

// ---- Expressions

static bool is_subject(const Node *node, const Subject *subject) {
    if (node->kind != NODE_NAME && node->kind != NODE_FIELD)
        return false;
    const Node *table = node->kind == NODE_FIELD ? node->arguments.items[0] : NULL;
    return text_equal_any_case(node->name.text, subject->name) &&
           (!table ||
            (table->kind == NODE_NAME && text_equal_any_case(table->name.text, subject->table)));
}

static bool mentions(const Node *node, Text name) {
    if ((node->kind == NODE_NAME || node->kind == NODE_FIELD) &&
        text_equal_any_case(node->name.text, name))
        return true;
    for (size_t i = 0; i < node->arguments.count; i++)
        if (mentions(node->arguments.items[i], name))
            return true;
    return false;
}

static bool is_number(const Node *node, const char *spelling) {
    return node->kind == NODE_NUMBER && text_is(node->name.text, spelling);
}

// Whether `node` gives the subject or its beginning, in some letter case.
static bool begins_subject(const Node *node, const Subject *subject) {
    static const struct {
        const char *name;
        size_t count, position; // of the arguments; of the one that says where to begin
        const char *beginning;
    } calls[] = {
        {"lower", 1},
        {"upper", 1},
        {"left", 2},
        {"substr", 3, 1, "1"},
        {"substring", 3, 1, "1"},
        {"split_index", 3, 2, "0"},
        {"split_part", 3, 2, "1"},
    };
    Node *const *arguments = node->arguments.items;
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (node_is_call(node, calls[i].name, calls[i].count))
            return (!calls[i].beginning ||
                    is_number(arguments[calls[i].position], calls[i].beginning)) &&
                   begins_subject(arguments[0], subject);
    if (node->kind != NODE_INDEX || !is_number(arguments[1], "1"))
        return is_subject(node, subject);
    const Node *list = arguments[0];
    return begins_subject(
        node_is_call(list, "string_to_array", 2) ? list->arguments.items[0] : list, subject);
}

// The first argument starts with one of the others, each cut at the first sign that may be special
// to LIKE.
static Demand demand_prefixes(const Node *node, const Subject *subject, size_t side) {
    Demand demand = DEMAND_ALL;
    size_t count = node->arguments.count - 1;
    Text *prefixes = begins_subject(node->arguments.items[side], subject)
                         ? arena_array(subject->arena, Text, count)
                         : NULL;
    for (size_t i = 0; prefixes && i < count; i++) {
        prefixes[i] = pattern_plain_start(
            node_constant(node->arguments.items[side ? 0 : i + 1], subject->arena));
        if (prefixes[i].size == 0)
            return demand;
    }
    demand.prefixes = prefixes;
    demand.prefix_count = prefixes ? count : 0;
    return demand;
}

// `side` is the argument that may be the subject: 1 for `5 < x`.
static Demand demand_range(const Node *node, const Subject *subject, size_t side) {
    Demand demand = DEMAND_ALL;
    if (!is_subject(node->arguments.items[side], subject))
        return demand;
    int64_t least = INT64_MAX, most = 0;
    for (size_t i = 0; i < node->arguments.count; i++) {
        const Node *other = node->arguments.items[i];
        int64_t number;
        if (i == side)
            continue;
        if (other->kind != NODE_NUMBER || !number_parse_integer(other->name.text, &number) ||
            number < 0 || number == INT64_MAX)
            return demand;
        least = number < least ? number : least;
        most = number > most ? number : most;
    }
    Text sign = node->name.text;
    bool is_strict = text_is(sign, "<") || text_is(sign, ">");
    if (sign.data[0] != (side ? '>' : '<'))
        demand.low = least + is_strict;
    if (sign.data[0] != (side ? '<' : '>'))
        demand.high = most - is_strict;
    return demand;
}

static Demand demand_comparison(const Node *node, const Subject *subject) {
    Text sign = node->name.text;
    if (text_is(sign, "<>"))
        return DEMAND_ALL;
    bool is_equality = text_is(sign, "=") || text_is(sign, "IN");
    Demand demand = DEMAND_ALL;
    for (size_t side = 0; side < (node->arguments.count == 2 ? 2 : 1); side++) {
        demand = demand_both(demand, demand_range(node, subject, side));
        if (is_equality)
            demand = demand_both(demand, demand_prefixes(node, subject, side));
    }
    return demand;
}

static Demand demand_condition(const Node *node, const Subject *subject);

// By halves, so that a long list of alternatives is not copied once for each.
static Demand demand_terms(Node *const *terms, size_t count, bool is_or, const Subject *subject) {
    if (count == 1)
        return demand_condition(terms[0], subject);
    Demand a = demand_terms(terms, count / 2, is_or, subject);
    Demand b = demand_terms(terms + count / 2, count - count / 2, is_or, subject);
    return is_or ? demand_either(a, b, subject->arena) : demand_both(a, b);
}

// What holds of the subject wherever `node` is true.
static Demand demand_condition(const Node *node, const Subject *subject) {
    if (node->kind == NODE_LOGIC)
        return demand_terms(node->arguments.items, node->arguments.count,
                            text_is(node->name.text, "OR"), subject);
    if (node->kind == NODE_COMPARE)
        return demand_comparison(node, subject);
    if (node_is_call(node, "like", 2) || node_is_call(node, "ilike", 2) ||
        node_is_call(node, "starts_with", 2))
        return demand_prefixes(node, subject, 0);
    return DEMAND_ALL;
}

// ---- Queries

typedef struct {
    const Syntax *syntax;
    const DemandOptions *options;
} Inquiry;

static Demand demand_readers(const Inquiry *inquiry, const Select *read, Text column);

static Text item_name(const Item *item) {
    return item->name.text.size ? item->name.text : item->value->name.text;
}

static bool item_mentions(const Item *item, Text column) {
    for (size_t i = 0; i < item->replaced.count; i++)
        if (item_mentions(&item->replaced.items[i], column))
            return true;
    return item->value && mentions(item->value, column);
}

// What the readers of `select` demand of its column `name`, if no other column may have that name.
static Demand demand_result(const Inquiry *inquiry, const Select *select, Text name) {
    size_t count = 0;
    for (size_t i = 0; i < select->items.count; i++) {
        const Item *item = &select->items.items[i];
        count += item->value ? text_equal_any_case(item_name(item), name)
                             : 1 + item->excluded.count + item->replaced.count;
    }
    return count == 1 ? demand_readers(inquiry, select, name) : DEMAND_ALL;
}

// `evt.*` gives the fields of a struct, of which one may have the column's name.
static bool star_passes(const Item *star, const Subject *subject) {
    return !star->name.text.size || text_equal_any_case(star->name.text, subject->table);
}

static Demand demand_select(const Inquiry *inquiry, const Select *select, Text column) {
    Subject subject = {select_table_name(select), column, inquiry->options->arena};
    if (!subject.table.size)
        return DEMAND_ALL;
    Demand demand = select->where ? demand_condition(select->where, &subject) : DEMAND_ALL;
    bool is_read = select->where && mentions(select->where, column);
    for (size_t i = 0; i < select->items.count; i++) {
        const Item *item = &select->items.items[i];
        is_read = is_read || item_mentions(item, column) ||
                  (!item->value && text_equal_any_case(item->name.text, column));
        if (item->value ? !is_subject(item->value, &subject) : !star_passes(item, &subject))
            continue;
        Demand later = demand_result(inquiry, select, item->value ? item_name(item) : column);
        is_read = is_read || later.is_read;
        demand = demand_both(demand, later);
    }
    demand.is_read = is_read;
    return demand;
}

// `read` is NULL for the table itself.
static bool reads(const Inquiry *inquiry, const From *from, const Select *read) {
    return from_query(from) == read &&
           (read || text_is_any_case(from->table.name, inquiry->options->table));
}

// The arms of a union have no readers of their own, and so are asked for everything.
static Demand demand_readers(const Inquiry *inquiry, const Select *read, Text column) {
    const DemandOptions *options = inquiry->options;
    if (*options->steps_left == 0)
        return DEMAND_ALL;
    --*options->steps_left;
    if (read == inquiry->syntax->root)
        return options->of_result(options->context, column);

    Demand demand = DEMAND_ALL;
    size_t count = 0;
    for (size_t i = 0; i < inquiry->syntax->selects.count; i++) {
        const Select *select = inquiry->syntax->selects.items[i];
        for (size_t j = 0; j < select->from.count; j++) {
            if (!reads(inquiry, &select->from.items[j], read))
                continue;
            Demand own = demand_select(inquiry, select, column);
            demand = count++ ? demand_either(demand, own, options->arena) : own;
        }
    }
    return demand;
}

Demand rewrite_demand(const Syntax *syntax, Text column, const DemandOptions *options) {
    return demand_readers(&(Inquiry){syntax, options}, NULL, column);
}

// ---- Names

static bool select_mentions(const Select *select, Text column) {
    for (size_t i = 0; i < select->items.count; i++)
        if (item_mentions(&select->items.items[i], column))
            return true;
    for (size_t i = 0; i < select->from.count; i++)
        for (size_t k = 0; k < select->from.items[i].lists.count; k++)
            if (mentions(select->from.items[i].lists.items[k], column))
                return true;
    return select->where && mentions(select->where, column);
}

static Naming select_naming(const Select *select, Text column) {
    Naming naming = select_mentions(select, column) ? NAMING_READS : NAMING_NONE;
    for (size_t i = 0; i < select->items.count; i++) {
        const Item *item = &select->items.items[i];
        if (!item->value)
            naming = naming ? naming : NAMING_PASSES;
        else if (text_equal_any_case(item->name.text, column) && !mentions(item->value, column))
            return NAMING_DEFINES;
    }
    return naming;
}

Naming rewrite_naming(const Syntax *syntax, Text column) {
    Naming strongest = NAMING_NONE;
    for (size_t i = 0; i < syntax->selects.count; i++) {
        Naming naming = select_naming(syntax->selects.items[i], column);
        strongest = naming > strongest ? naming : strongest;
    }
    return strongest;
}

bool rewrite_is_volatile(const Syntax *syntax) {
    for (RegistryCursor cursor = {0}; registry_next(&cursor);)
        for (size_t i = 0; cursor.function->flags & FUNCTION_VOLATILE && i < syntax->calls.count;
             i++)
            if (function_has_name(cursor.function, syntax->calls.items[i]->name.text))
                return true;
    return false;
}

bool rewrite_calls(const Syntax *syntax, const char *name) {
    for (size_t i = 0; i < syntax->calls.count; i++)
        if (text_is_any_case(syntax->calls.items[i]->name.text, name))
            return true;
    return false;
}
