// Functions that take pieces out of text, by position or at a delimiter.
#include "ext/base/utf8.h"
#include "ext/codec/json/json.h"
#include "ext/functions/function.h"

#include <inttypes.h>

// ---- By position

// The offset that has `count` characters before it or, if that is negative, after it.
static size_t offset_from_either_end(Text text, int64_t count) {
    if (count >= 0)
        return utf8_offset(text, (size_t)count);
    size_t offset = text.size;
    for (; count < 0 && offset; count++)
        offset = utf8_start(text, offset - 1);
    return offset;
}

static Text take_characters(Text text, int64_t count) {
    return text_take(text, count > 0 ? utf8_offset(text, (size_t)count) : 0);
}

static bool substr(Call *call) {
    Text text = call_text(call, 0);
    int64_t start = call_integer(call, 1);
    if (start > 1)
        text = text_drop(text, utf8_offset(text, (size_t)start - 1));
    if (call->count == 2)
        return call_return_text(call, text);
    int64_t count = call_integer(call, 2);
    if (count < 0)
        return error_set(call->error, "a negative length (%" PRId64 ") is not allowed", count);
    // Positions before the first count towards the length.
    if (start < 1 && count > 0)
        count = count - 1 + start;
    return call_return_text(call, take_characters(text, count));
}

static bool flink_substr(Call *call) {
    Text text = call_text(call, 0);
    int64_t start = call_integer(call, 1);
    int64_t count = call->count > 2 ? call_integer(call, 2) : INT64_MAX;
    if (count < 0)
        return call_return_null(call);
    if (start < 0 && start < -(int64_t)utf8_length(text))
        return call_return_text(call, TEXT(""));
    text = text_drop(text, offset_from_either_end(text, start - (start > 0)));
    return call_return_text(call, take_characters(text, count));
}

static int64_t count_of_end(const Call *call) {
    int64_t count = call_integer(call, 1);
    if (count < 0 && call->function->dialect == DIALECT_FLINK)
        return 0;
    return count == INT64_MIN ? -INT64_MAX : count;
}

static bool left(Call *call) {
    Text text = call_text(call, 0);
    return call_return_text(call,
                            text_take(text, offset_from_either_end(text, count_of_end(call))));
}

static bool right(Call *call) {
    Text text = call_text(call, 0);
    int64_t count = count_of_end(call);
    return call_return_text(call, count ? text_drop(text, offset_from_either_end(text, -count))
                                        : TEXT(""));
}

// ---- At a delimiter

// As text_split. An empty delimiter is never found.
static bool next_piece(Text *rest, Text delimiter, Text *piece) {
    if (!rest->data || delimiter.size == 1)
        return text_split(rest, delimiter.size ? delimiter.data[0] : 0, piece);
    size_t offset = delimiter.size ? text_find(*rest, delimiter) : TEXT_NOT_FOUND;
    *piece = text_take(*rest, offset);
    *rest = offset == TEXT_NOT_FOUND ? (Text){0} : text_drop(*rest, offset + delimiter.size);
    return true;
}

// An argument to be split, which has one piece even when it is empty.
static Text whole(const Call *call) {
    return call_text(call, 0).size ? call_text(call, 0) : TEXT("");
}

// As next_piece, from the end. Where a delimiter overlaps itself, that finds other pieces.
static bool last_piece(Text *rest, Text delimiter, Text *piece) {
    if (!rest->data)
        return false;
    size_t end = delimiter.size ? rest->size : 0;
    while (end > 0 && !text_ends_with(text_take(*rest, end), delimiter))
        end--;
    *piece = text_drop(*rest, end);
    *rest = end ? text_take(*rest, end - delimiter.size) : (Text){0};
    return true;
}

// The piece at `position`, counted from 1, or from the end if that is negative.
static bool find_piece(Text text, Text delimiter, int64_t position, Text *piece) {
    for (; position < 0 && last_piece(&text, delimiter, piece); position++)
        if (position == -1)
            return true;
    for (; position > 0 && next_piece(&text, delimiter, piece); position--)
        if (position == 1)
            return true;
    return false;
}

static bool split_part(Call *call) {
    if (call_integer(call, 2) == 0)
        return error_set(call->error, "the position must not be zero: pieces count from 1");
    Text piece;
    bool is_found = find_piece(whole(call), call_text(call, 1), call_integer(call, 2), &piece);
    return call_return_text(call, is_found ? piece : TEXT(""));
}

static bool split_index(Call *call) {
    Text piece;
    int64_t index = call_integer(call, 2);
    if (index < 0 || index == INT64_MAX ||
        !find_piece(whole(call), call_text(call, 1), index + 1, &piece))
        return call_return_null(call);
    return call_return_text(call, piece);
}

static bool substr_index(Call *call) {
    Text piece, text = whole(call), delimiter = call_text(call, 1);
    int64_t count = call_integer(call, 2);
    if (count == 0 || delimiter.size == 0)
        return call_return_text(call, TEXT(""));
    if (!find_piece(text, delimiter, count, &piece))
        return call_return_text(call, text);
    return call_return_text(call, count > 0 ? text_between(text.data, piece.data + piece.size)
                                            : text_between(piece.data, text.data + text.size));
}

// As next_piece, but a delimiter with no `data` lies between any two characters.
static bool next_piece_or_character(Text *rest, Text delimiter, Text *piece) {
    if (delimiter.data)
        return next_piece(rest, delimiter, piece);
    *piece = take_characters(*rest, 1);
    *rest = text_drop(*rest, piece->size);
    return piece->size;
}

// A third argument is the text that stands for NULL.
static bool return_pieces(Call *call, Text delimiter) {
    buffer_append_byte(call->out, '[');
    for (Text piece, rest = whole(call); next_piece_or_character(&rest, delimiter, &piece);) {
        json_append_comma(call->out);
        if (call_has(call, 2) && text_equal(piece, call_text(call, 2)))
            buffer_append_string(call->out, "null");
        else
            json_append_string(call->out, piece);
    }
    buffer_append_byte(call->out, ']');
    return call_return_out(call);
}

static bool split(Call *call) {
    if (!call_has(call, 0))
        return call_return_null(call);
    Text delimiter = call_has(call, 1) ? call_text(call, 1) : TEXT(" ");
    return return_pieces(call, delimiter.size ? delimiter : (Text){0});
}

static bool string_to_array(Call *call) {
    if (!call_has(call, 0))
        return call_return_null(call);
    if (!call_text(call, 0).size)
        return call_return_text(call, TEXT("[]"));
    if (!call_has(call, 1))
        return return_pieces(call, (Text){0});
    return return_pieces(call, call_text(call, 1).size ? call_text(call, 1) : TEXT(""));
}

static const Function functions[] = {
    {"substr substring(s VARCHAR, start BIGINT, length BIGINT?) -> VARCHAR", substr,
     .help = "The characters of `s` from position `start`, counted from 1, to its end or for "
             "`length` positions.",
     .example = "substr('0xa9059cbb00', 3, 8) => a9059cbb"},
    {"substr substring(s VARCHAR, start BIGINT, length BIGINT?) -> VARCHAR", flink_substr,
     .dialect = DIALECT_FLINK,
     .help = "The characters of `s` from position `start`, which counts from the end if negative.",
     .example = "substr('connection', -3) => ion"},
    {"left(s VARCHAR, count BIGINT) -> VARCHAR", left,
     .help = "The first `count` characters of `s`; if negative, all but that many at the end.",
     .example = "left('héllo', 2) => hé"},
    {"left(s VARCHAR, count BIGINT) -> VARCHAR", left, .dialect = DIALECT_FLINK,
     .help = "The first `count` characters of `s`; none if that is negative.",
     .example = "left('héllo', 2) => hé"},
    {"right(s VARCHAR, count BIGINT) -> VARCHAR", right,
     .help = "The last `count` characters of `s`; if negative, all but that many at the start.",
     .example = "right('héllo', -1) => éllo"},
    {"right(s VARCHAR, count BIGINT) -> VARCHAR", right, .dialect = DIALECT_FLINK,
     .help = "The last `count` characters of `s`; none if that is negative.",
     .example = "right('héllo', 2) => lo"},
    {"split_part(s VARCHAR, delimiter VARCHAR, position BIGINT) -> VARCHAR", split_part,
     .help =
         "The piece of `s` at `position`, counted from 1 or back from -1; `''` if there is none.",
     .example = "split_part('a,b,c', ',', -1) => c"},
    {"split_index(s VARCHAR, delimiter VARCHAR, index BIGINT) -> VARCHAR", split_index,
     .help = "The piece of `s` at `index`, counted from 0; NULL if there is none.",
     .example = "split_index('a,b,c', ',', 1) => b"},
    {"substr_index substring_index(s VARCHAR, delimiter VARCHAR, count BIGINT) -> VARCHAR",
     substr_index, .help = "The first `count` pieces of `s`, or the last if that is negative.",
     .example = "substr_index('app.uniswap.org', '.', -2) => uniswap.org"},
    {"split(s VARCHAR, delimiter VARCHAR) -> LIST<VARCHAR>", split,
     .help = "The pieces of `s`, empty ones too; its characters if `delimiter` is empty.",
     .example = "split('a,,b', ',') => [\"a\",\"\",\"b\"]"},
    {"split_string_to_array _gs_split_string_to_array _gs_split_string_by(s VARCHAR, "
     "delimiter VARCHAR?) -> LIST<VARCHAR>",
     split, .flags = FUNCTION_TAKES_NULL,
     .help = "As `split`, but at each space if `delimiter` is absent or NULL.",
     .example = "split_string_to_array('art game') => [\"art\",\"game\"]"},
    {"string_to_array string_to_list(s VARCHAR, delimiter VARCHAR, null_text VARCHAR?) -> "
     "LIST<VARCHAR>",
     string_to_array, .flags = FUNCTION_TAKES_NULL,
     .help = "The pieces of `s`, with NULL for each that is `null_text`; its characters if "
             "`delimiter` is NULL.",
     .example = "string_to_array('a,-,b', ',', '-') => [\"a\",null,\"b\"]"},
};

const FunctionFamily substring_functions = {"Text", functions, COUNT_OF(functions)};
