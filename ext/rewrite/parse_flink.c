// The syntax that only Flink has. Most of it just spells a call.
#include "ext/rewrite/parse_nodes.h"
#include "ext/types/type_name.h"

// Which of `choices`, with bars between them, comes next; empty if none does.
static Text accept_choice(Parser *parser, const char *choices) {
    Text rest = text_of(choices);
    for (Text choice; text_split(&rest, '|', &choice);) {
        const char *words = arena_copy(parser->arena, choice).data;
        if (words && parser_accept(parser, words))
            return choice;
    }
    return TEXT("");
}

// ---- Collections, conditions and time

// map: MAP "[" list "]"
static Node *parse_map(Parser *parser, size_t offset) {
    return add_list(parser, call(parser, "make_map", offset), "]");
}

// if: IF "(" expression "," expression "," expression ")"
static Node *parse_if(Parser *parser, size_t offset) {
    Node *node = add_list(parser, parser_node(parser, NODE_CASE, offset), ")");
    if (node->arguments.count != 3)
        parser_fail(parser, offset, "IF takes a condition and two values");
    return node;
}

static Node *unit(Parser *parser) {
    bool is_string = parser->token->kind == TOKEN_STRING;
    return string(parser, is_string ? parser_take(parser)->text : parser_name(parser).text);
}

// counted: (TIMESTAMPADD | TIMESTAMPDIFF) "(" unit "," list ")"
static Node *parse_counted(Parser *parser, Node *node) {
    add(parser, node, unit(parser));
    parser_expect(parser, ",");
    return add_list(parser, node, ")");
}

static Node *parse_timestampadd(Parser *parser, size_t offset) {
    return parse_counted(parser, call(parser, "timestampadd", offset));
}

static Node *parse_timestampdiff(Parser *parser, size_t offset) {
    return parse_counted(parser, call(parser, "timestampdiff", offset));
}

// rounding: (FLOOR | CEIL | CEILING) "(" expression [TO unit] ")"
static Node *parse_rounding(Parser *parser, size_t offset, const char *of_number,
                            const char *of_time) {
    Node *operand = parse_expression(parser);
    Node *node = parser_accept(parser, "TO")
                     ? add(parser, call(parser, of_time, offset), unit(parser))
                     : call(parser, of_number, offset);
    return closed(parser, add(parser, node, operand));
}

static Node *parse_floor(Parser *parser, size_t offset) {
    return parse_rounding(parser, offset, "floor", "date_trunc");
}

static Node *parse_ceil(Parser *parser, size_t offset) {
    return parse_rounding(parser, offset, "ceil", "date_ceil");
}

static Node *parse_local_timestamp(Parser *parser, size_t offset) {
    return call(parser, "localtimestamp", offset);
}

static Node *parse_local_time(Parser *parser, size_t offset) {
    return call(parser, "current_time", offset);
}

// grouping_sets: GROUPING SETS "(" ("(" ")" | expression) {"," …} ")"
static Node *parse_grouping_sets(Parser *parser, size_t offset) {
    Node *node = call(parser, "grouping sets", offset);
    do
        add(parser, node,
            parser_accept(parser, "( )") ? call(parser, "struct", offset)
                                         : parse_expression(parser));
    while (parser_accept(parser, ","));
    return closed(parser, node);
}

// ---- JSON, whose clauses become the arguments that functions/json_query.c describes

static Node *parse_json_and_path(Parser *parser, const char *name, size_t offset) {
    Node *node = add_next(parser, call(parser, name, offset));
    parser_expect(parser, ",");
    return add_next(parser, node);
}

// returning: [RETURNING type]
static Node *add_returning(Parser *parser, Node *node) {
    Buffer name = {0};
    type_append(&name, parser_accept(parser, "RETURNING") ? parse_type(parser) : &type_text);
    return add(parser, node, string(parser, buffer_move(&name, parser->arena)));
}

// handlers: {action [expression] ON (EMPTY | ERROR)}
static Node *add_handlers(Parser *parser, Node *node, const char *actions, bool has_defaults) {
    Node *chosen[2][2] = {{string(parser, TEXT("NULL")), null(parser)},
                          {string(parser, TEXT("NULL")), null(parser)}};
    for (Text action; (action = accept_choice(parser, actions)).size;) {
        Node *fallback = text_is(action, "DEFAULT") ? parse_expression(parser) : null(parser);
        bool is_error = parser_accept(parser, "ON ERROR");
        if (!is_error)
            parser_expect(parser, "ON EMPTY");
        chosen[is_error][0] = string(parser, action);
        chosen[is_error][1] = fallback;
    }
    for (size_t i = 0; i < 2; i++) {
        add(parser, node, chosen[i][0]);
        if (has_defaults)
            add(parser, node, chosen[i][1]);
    }
    return node;
}

// json_value: JSON_VALUE "(" expression "," expression returning handlers ")"
static Node *parse_json_value(Parser *parser, size_t offset) {
    Node *node = add_returning(parser, parse_json_and_path(parser, "json_value", offset));
    return closed(parser, add_handlers(parser, node, "NULL|ERROR|DEFAULT", true));
}

// json_query: JSON_QUERY "(" expression "," expression returning [wrapper] handlers ")"
// wrapper: (WITHOUT | WITH [CONDITIONAL | UNCONDITIONAL]) [ARRAY] WRAPPER
static Node *parse_json_query(Parser *parser, size_t offset) {
    Node *node = add_returning(parser, parse_json_and_path(parser, "json_query", offset));
    Text wrapper = accept_choice(parser, "WITHOUT|WITH CONDITIONAL|WITH UNCONDITIONAL|WITH");
    if (wrapper.size && !parser_accept(parser, "ARRAY WRAPPER"))
        parser_expect(parser, "WRAPPER");
    wrapper = !wrapper.size              ? TEXT("WITHOUT")
              : text_is(wrapper, "WITH") ? TEXT("WITH UNCONDITIONAL")
                                         : wrapper;
    add(parser, node,
        string(parser, arena_format(parser->arena, "%.*s ARRAY", TEXT_ARGS(wrapper))));
    return closed(parser, add_handlers(parser, node, "NULL|ERROR|EMPTY ARRAY|EMPTY OBJECT", false));
}

// json_exists: JSON_EXISTS "(" expression "," expression [action ON ERROR] ")"
static Node *parse_json_exists(Parser *parser, size_t offset) {
    Node *node = parse_json_and_path(parser, "json_exists", offset);
    Text action = accept_choice(parser, "TRUE|FALSE|UNKNOWN|ERROR");
    if (action.size) {
        add(parser, node, string(parser, action));
        parser_expect(parser, "ON ERROR");
    }
    return closed(parser, node);
}

typedef struct {
    bool is_object;
    bool drops_nulls;     // unless the query says otherwise
    const char *names[2]; // of the functions that keep and drop NULLs
} Container;

// Only the result of another constructor is embedded as JSON.
static Node *parse_json_part(Parser *parser) {
    bool is_json = parser_sees(parser, "JSON (") || parser_sees(parser, "JSON_OBJECT (") ||
                   parser_sees(parser, "JSON_ARRAY (");
    Node *value = parse_expression(parser);
    return is_json ? value : add(parser, call(parser, "json_part", value->offset), value);
}

// container: [entry {"," entry}] [(NULL | ABSENT) ON NULL] ")"
// entry: expression | [KEY] expression (VALUE | ":") expression
static Node *parse_container(Parser *parser, size_t offset, Container container) {
    static const char policies[] = "NULL ON NULL|ABSENT ON NULL";
    Node *node = call(parser, "", offset);
    Text policy = accept_choice(parser, policies);
    if (!policy.size && !parser_sees(parser, ")")) {
        do {
            if (container.is_object) {
                parser_accept(parser, "KEY");
                add_next(parser, node);
                if (!parser_accept(parser, ":"))
                    parser_expect(parser, "VALUE");
            }
            add(parser, node, parse_json_part(parser));
        } while (parser_accept(parser, ","));
        policy = accept_choice(parser, policies);
    }
    node->name.text =
        text_of(container.names[policy.size ? policy.data[0] == 'A' : container.drops_nulls]);
    return closed(parser, node);
}

static Node *parse_json_object(Parser *parser, size_t offset) {
    return parse_container(parser, offset,
                           (Container){true, false, {"json_object", "json_object_absent_on_null"}});
}

static Node *parse_json_array(Parser *parser, size_t offset) {
    return parse_container(parser, offset,
                           (Container){false, true, {"json_array", "json_array_absent_on_null"}});
}

static Node *parse_json_objectagg(Parser *parser, size_t offset) {
    return parse_container(
        parser, offset,
        (Container){true, false, {"json_objectagg_null_on_null", "json_objectagg_absent_on_null"}});
}

static Node *parse_json_arrayagg(Parser *parser, size_t offset) {
    return parse_container(
        parser, offset,
        (Container){false, true, {"json_arrayagg_null_on_null", "json_arrayagg_absent_on_null"}});
}

// is_json: JSON [VALUE | SCALAR | ARRAY | OBJECT]
Node *flink_finish_is_json(Parser *parser, Node *node) {
    node->kind = NODE_CALL;
    node->name.text = TEXT("is_json");
    Text kind = accept_choice(parser, "VALUE|SCALAR|ARRAY|OBJECT");
    return kind.size ? add(parser, node, string(parser, kind)) : node;
}

static const Form forms[] = {
    {"CEIL (", parse_ceil},
    {"CEILING (", parse_ceil},
    {"FLOOR (", parse_floor},
    {"GROUPING SETS (", parse_grouping_sets},
    {"IF (", parse_if},
    {"JSON_ARRAY (", parse_json_array},
    {"JSON_ARRAYAGG (", parse_json_arrayagg},
    {"JSON_EXISTS (", parse_json_exists},
    {"JSON_OBJECT (", parse_json_object},
    {"JSON_OBJECTAGG (", parse_json_objectagg},
    {"JSON_QUERY (", parse_json_query},
    {"JSON_VALUE (", parse_json_value},
    {"LOCALTIME", parse_local_time},
    {"LOCALTIMESTAMP", parse_local_timestamp},
    {"MAP [", parse_map},
    {"TIMESTAMPADD (", parse_timestampadd},
    {"TIMESTAMPDIFF (", parse_timestampdiff},
};

Node *flink_accept_form(Parser *parser) {
    size_t offset = parser->token->offset;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (parser_accept(parser, forms[i].opening))
            return forms[i].parse(parser, offset);
    return NULL;
}

// ---- Calls that stand for others

// ORDERED_ARRAY_AGG(x, 'DESC', key, …) is array_agg(x ORDER BY key DESC, …).
static void translate_ordered(Parser *parser, Node *node) {
    Nodes written = node->arguments;
    if (written.count < 3 || written.count % 2 == 0) {
        parser_fail(parser, node->offset,
                    "ORDERED_ARRAY_AGG takes a value, then pairs of 'ASC' or 'DESC' and a key");
        return;
    }
    node->name.text = TEXT("array_agg");
    node->arguments.count = 1;
    for (size_t i = 1; i < written.count; i += 2) {
        Value word = written.items[i]->value;
        bool ascends = word.tag == VALUE_BYTES && text_is_any_case(word.bytes, "ASC");
        if (!ascends && !(word.tag == VALUE_BYTES && text_is_any_case(word.bytes, "DESC")))
            parser_fail(parser, written.items[i]->offset, "expected 'ASC' or 'DESC'");
        parser_push(parser, &node->order, (SortNode){written.items[i + 1], !ascends, ascends});
    }
}

void flink_translate_call(Parser *parser, Node *node) {
    if (text_is_any_case(node->name.text, "ordered_array_agg")) {
        translate_ordered(parser, node);
    } else if (text_is_any_case(node->name.text, "mod") && node->arguments.count == 2) {
        node->kind = NODE_OPERATOR;
        node->name.text = TEXT("%");
    } else if (text_is_any_case(node->name.text, "approx_count_distinct")) {
        node->name.text = TEXT("count");
        node->is_distinct = true;
    } else if (text_is_any_case(node->name.text, "truncate")) {
        node->name.text = TEXT("trunc");
    } else if (text_is_any_case(node->name.text, "listagg")) {
        node->name.text = TEXT("string_agg");
        if (node->arguments.count == 1)
            add(parser, node, string(parser, TEXT(",")));
    }
}

// ---- Window table functions

// lengths: [name "=>"] expression {"," …}
static void parse_lengths(Parser *parser, Windowing *windowing) {
    do {
        Name label = {.offset = parser->token->offset};
        Text words = accept_choice(parser, "SLIDE =>|STEP =>|GAP =>|SIZE =>|OFFSET =>");
        if (words.size)
            text_split(&words, ' ', &label.text);
        Node *length = parse_expression(parser);
        parser_push(parser, &windowing->labels, label);
        parser_push(parser, &windowing->lengths, length);
    } while (parser_accept(parser, ","));
}

// windowing: name "(" (TABLE table | "(" query ")") [PARTITION BY (name | "(" expressions ")")]
//            "," DESCRIPTOR "(" name ")" "," expressions ")"
static void parse_windowing(Parser *parser, From *from) {
    Windowing windowing = {.name = parser_name(parser)};
    parser_expect(parser, "(");
    parser_accept(parser, "DATA =>");
    if (!parser_sees(parser, "("))
        parser_expect(parser, "TABLE");
    parse_plain_table(parser, from);
    if (parser_accept(parser, "PARTITION BY (")) {
        windowing.partition = parse_expressions(parser);
        parser_expect(parser, ")");
    } else if (parser_accept(parser, "PARTITION BY")) {
        do {
            Node *key = parse_expression(parser);
            parser_push(parser, &windowing.partition, key);
        } while (!parser_sees(parser, ", DESCRIPTOR") && !parser_sees(parser, ", TIMECOL =>") &&
                 parser_accept(parser, ","));
    }
    parser_expect(parser, ",");
    parser_accept(parser, "TIMECOL =>");
    parser_expect(parser, "DESCRIPTOR (");
    windowing.time = parser_name(parser);
    parser_expect(parser, ")");
    parser_expect(parser, ",");
    parse_lengths(parser, &windowing);
    parser_expect(parser, ")");
    from->windowing = parser_keep(parser, &windowing, sizeof windowing);
}

// windowed_table: TABLE "(" windowing ")" | windowing
bool flink_accept_windowed_table(Parser *parser, From *from) {
    bool is_wrapped = parser_accept(parser, "TABLE (");
    if (!is_wrapped && !(parser_sees_symbol(parser, 1, "(") &&
                         text_is_any_case(parser_peek(parser, 2)->text, "TABLE")))
        return false;
    parse_windowing(parser, from);
    if (is_wrapped)
        parser_expect(parser, ")");
    return true;
}
