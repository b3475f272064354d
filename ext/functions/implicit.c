// What the binder calls where the user wrote no function.
#include "ext/codec/json.h"
#include "ext/functions/nested.h"
#include "ext/types/value_json.h"

// ---- topics[1]: an element of a list that is held as text, joined by commas or as a JSON array

static int64_t count_pieces(Text text) {
    int64_t count = 0;
    for (Text piece; text_split(&text, ',', &piece);)
        count++;
    return count;
}

static bool text_element(Call *call) {
    Text text = text_trim(call_text(call, 0));
    int64_t position = call_integer(call, 1);
    bool is_json = text_starts_with(text, TEXT("["));
    if (position < 0)
        position += (is_json ? (int64_t)json_count(text) : count_pieces(text)) + 1;
    if (position <= 0 || !text.size)
        return call_return_null(call);
    Text piece;
    if (is_json)
        return !json_find_element(text, (size_t)position - 1, &piece) ||
               value_parse_json(&type_text, piece, call->scratch, &call->result, call->error);
    while (text_split(&text, ',', &piece))
        if (--position == 0)
            return call_return_text(call, text_trim(piece));
    return call_return_null(call);
}

// ---- The value of a subquery

typedef struct {
    bool has_row;
    Value value;
    Arena bytes;
} OnlyRow;

static bool only_row_add(void *state, Call *call) {
    OnlyRow *only = state;
    if (only->has_row) {
        error_format(call->error, "a subquery that stands for one value gave more than one row");
        return error_hint(call->error, "aggregate its rows, or add LIMIT 1");
    }
    only->value = call->arguments[0];
    only->has_row = value_keep(&only->value, &only->bytes);
    return only->has_row || error_set_memory(call->error);
}

static bool only_row_result(void *state, Call *call) {
    const OnlyRow *only = state;
    return !only->has_row || call_return(call, only->value);
}

static void only_row_release(void *state) {
    arena_free(&((OnlyRow *)state)->bytes);
}

static const Accumulator only_row = {sizeof(OnlyRow), only_row_add, NULL, only_row_result,
                                     only_row_release};

static const Function functions[] = {
    {"text_element(list VARCHAR, position BIGINT) -> VARCHAR", text_element,
     .flags = FUNCTION_INTERNAL | FUNCTION_EXTRACTS, .resolve = nested_pin_steps},
    {"only_row(x T) -> T", .accumulator = &only_row,
     .flags = FUNCTION_INTERNAL | FUNCTION_TAKES_NULL},
};

const FunctionFamily implicit_functions = {"Lists", functions, COUNT_OF(functions)};
