// The streaming rules: a query must give the same rows however its input is cut into batches.
#include "ext/functions/registry.h"
#include "ext/rewrite/syntax.h"

static const char LOOKUP_HINT[] =
    "to filter by another table's keys, use a dynamic table and dynamic_table_check()";
static const char AGGREGATE_HINT[] =
    "send the rows to a postgres_aggregate sink, or aggregate a file with turbo-shell -c";
static const char SINK_HINT[] = "do that in the database that the sink writes to";
static const char KEY_HINT[] = "a sink with a primary_key keeps one row per key";

static bool refuse(Error *error, size_t offset, const char *construct, const char *hint) {
    error_format_at(error, offset, "%s is not allowed in a streaming transform", construct);
    return error_hint(error, "%s", hint);
}

static bool is_aggregate(Text name) {
    for (RegistryCursor cursor = {0}; registry_next(&cursor);)
        if (function_is_aggregate(cursor.function) && function_has_name(cursor.function, name))
            return true;
    return false;
}

static bool check_call(const Node *call, Error *error) {
    if (call->window)
        return refuse(error, call->offset, "a window function", SINK_HINT);
    return !is_aggregate(call->name.text) ||
           refuse(error, call->offset, "an aggregate", AGGREGATE_HINT);
}

static bool check_select(const Select *select, Error *error) {
    for (size_t i = 1; i < select->from.count; i++) {
        const From *from = &select->from.items[i];
        if (!from->lists.count || from->join > JOIN_LEFT)
            return refuse(error, from->offset, "a join", LOOKUP_HINT);
    }
    if (select->groups.count || select->groups_all || select->having)
        return refuse(error,
                      select->groups.count ? select->groups.items[0]->offset : select->offset,
                      "aggregation with GROUP BY or HAVING", AGGREGATE_HINT);
    if (select->is_distinct)
        return refuse(error, select->offset, "DISTINCT", KEY_HINT);
    if (select->set == SET_UNION)
        return refuse(error, select->offset, "UNION", "write UNION ALL, which keeps duplicates");
    if (select->set == SET_INTERSECT || select->set == SET_EXCEPT)
        return refuse(error, select->offset, select->set == SET_EXCEPT ? "EXCEPT" : "INTERSECT",
                      LOOKUP_HINT);
    if (select->order.count)
        return refuse(error, select->order.items[0].key->offset, "ORDER BY", SINK_HINT);
    if (select->limit || select->skip)
        return refuse(error, (select->limit ? select->limit : select->skip)->offset,
                      select->limit ? "LIMIT" : "OFFSET", "narrow the rows with WHERE");
    return true;
}

bool rewrite_check_streaming(const Syntax *syntax, Error *error) {
    if (syntax->subquery)
        return refuse(error, syntax->subquery->offset, "a subquery in an expression", LOOKUP_HINT);
    for (size_t i = 0; i < syntax->selects.count; i++)
        if (!check_select(syntax->selects.items[i], error))
            return false;
    for (size_t i = 0; i < syntax->calls.count; i++)
        if (!check_call(syntax->calls.items[i], error))
            return false;
    return true;
}

// The argument that names the table, if the call checks a dynamic table; else NULL.
static const Node *checked_table(const Node *call) {
    return call->arguments.count && text_is_any_case(call->name.text, "dynamic_table_check")
               ? call->arguments.items[0]
               : NULL;
}

bool rewrite_computes_dynamic_table(const Syntax *syntax) {
    for (size_t i = 0; i < syntax->calls.count; i++) {
        const Node *name = checked_table(syntax->calls.items[i]);
        if (name && name->kind != NODE_LITERAL)
            return true;
    }
    return false;
}

bool rewrite_next_dynamic_table(const Syntax *syntax, size_t *cursor, TableName *table) {
    while (*cursor < syntax->calls.count) {
        const Node *name = checked_table(syntax->calls.items[(*cursor)++]);
        if (name && name->kind == NODE_LITERAL && name->value.tag == VALUE_BYTES) {
            *table = (TableName){name->value.bytes, .is_exact = true, .offset = name->offset};
            return true;
        }
    }
    return false;
}
