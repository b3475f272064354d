// IGNORE NULLS, which is turned into calls of functions that pass over NULLs by nature. That waits
// for the end of the statement, since a call may name a window that is defined later.
#include "ext/codec/number.h"
#include "ext/rewrite/parse_nodes.h"

static bool is_named(const Node *node, const char *name) {
    return text_is_any_case(node->name.text, name);
}

// The second argument, or `otherwise` if there is none.
static int64_t read_position(Parser *parser, const Node *node, int64_t otherwise) {
    const Node *written = node->arguments.count > 1 ? node->arguments.items[1] : NULL;
    int64_t position = otherwise;
    if (written && (written->kind != NODE_NUMBER ||
                    !number_parse_integer(written->name.text, &position) || position == INT64_MIN))
        position = 0;
    if (!position)
        parser_fail(parser, written ? written->offset : node->offset,
                    "with IGNORE NULLS, %.*s() takes a whole number other than 0, written out",
                    TEXT_ARGS(node->name.text));
    return position;
}

static void make_nth_present(Parser *parser, Node *node, int64_t position) {
    node->name.text = TEXT("nth_present");
    node->ignores_nulls = false;
    node->arguments.count = 1;
    add(parser, node, literal(parser, &type_int64, value_integer(position)));
}

// They ignore the window's frame, and count from the row among all of those before or after it.
static void translate_shift(Parser *parser, Node *node) {
    enum { OTHERWISE = 2 };
    int64_t position = read_position(parser, node, 1) * (is_named(node, "lag") ? -1 : 1);
    Node *otherwise = node->arguments.count > OTHERWISE ? node->arguments.items[OTHERWISE] : NULL;
    make_nth_present(parser, node, position);
    *node->window =
        (WindowNode){node->window->partition, node->window->order,
                     position < 0 ? TEXT(" ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING")
                                  : TEXT(" ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING"),
                     .counts_rows = true};
    Node *shifted = otherwise ? parser_keep(parser, node, sizeof *node) : NULL;
    if (!shifted)
        return;
    parser_push(parser, &parser->syntax->calls, shifted);
    *node = *add(parser, add(parser, call(parser, "coalesce", node->offset), shifted), otherwise);
    node->gives_default = true;
}

static void translate(Parser *parser, Node *node) {
    size_t count = node->arguments.count;
    bool is_last = is_named(node, "last_value");
    bool is_end =
        count == 1 && (is_last || is_named(node, "first_value") || is_named(node, "any_value"));
    if (is_end && !node->window)
        node->name.text = is_last ? TEXT("last_present") : TEXT("any_value");
    else if (is_end)
        make_nth_present(parser, node, is_last ? -1 : 1);
    else if (node->window && count == 2 && is_named(node, "nth_value"))
        make_nth_present(parser, node, read_position(parser, node, 0));
    else if (node->window && count && count <= 3 &&
             (is_named(node, "lag") || is_named(node, "lead")))
        translate_shift(parser, node);
    else if (parser_fail(parser, node->offset, "this call of %.*s() takes no IGNORE NULLS",
                         TEXT_BRIEF(node->name.text)))
        error_format_hint(parser->error, "an aggregate takes FILTER (WHERE … IS NOT NULL)");
}

void parser_translate_nulls(Parser *parser) {
    for (size_t i = 0; !parser->failed && i < parser->syntax->calls.count; i++) {
        Node *node = (Node *)parser->syntax->calls.items[i];
        // As a window function any_value would be slow, since it cannot take a row back.
        bool slides = node->window && node->arguments.count == 1 && is_named(node, "any_value");
        if (node->ignores_nulls || (slides && !parser_is_flink(parser)))
            translate(parser, node);
    }
}
