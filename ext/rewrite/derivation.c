#include "ext/rewrite/derivation.h"

#include "ext/codec/hex.h"
#include "ext/codec/keccak.h"
#include "ext/codec/number.h"
#include "ext/functions/families/evm_abi.h"

enum { MAX_POSITION = 1000 };

typedef struct {
    Text name, synonym;
    Derivation derivation;
} DerivedColumn;

struct Derivations {
    VECTOR(DerivedColumn) columns;
};

// ---- Reading syntax

static Text literal(const Node *node) {
    bool is_text = node->kind == NODE_LITERAL && node->type->kind == TYPE_TEXT &&
                   node->value.tag == VALUE_BYTES;
    return is_text ? node->value.bytes : TEXT("");
}

static Text hash_of(Text signature, Arena *arena) {
    uint8_t hash[KECCAK_SIZE];
    keccak_256(signature, hash);
    Buffer digits = {0};
    buffer_append(&digits, TEXT("0x"));
    hex_append(&digits, (Text){(const char *)hash, sizeof hash});
    return buffer_move(&digits, arena);
}

Text node_constant(const Node *node, Arena *arena) {
    if (node_is_call(node, "lower", 1))
        return node_constant(node->arguments.items[0], arena);
    if (!node_is_call(node, "_gs_keccak256", 1))
        return literal(node);
    Text signature = literal(node->arguments.items[0]);
    return text_ends_with(signature, TEXT(")")) ? hash_of(signature, arena) : TEXT("");
}

Text pattern_plain_start(Text pattern) {
    size_t size = 0;
    while (size < pattern.size &&
           (ascii_is_letter(pattern.data[size]) || ascii_is_digit(pattern.data[size])))
        size++;
    return text_take(pattern, size);
}

Text select_table_name(const Select *select) {
    const From *from = select->from.items;
    if (select->from.count != 1 || from->columns.count || (from->cte && from->cte->columns.count))
        return TEXT("");
    Text name = from->alias.text.size ? from->alias.text
                : from->cte           ? from->cte->name.text
                                      : from->table.name;
    return name.size ? name : TEXT("(a query)");
}

// Counted from 0, if `node` is a number that counts from `first`; else -1.
static int position_in(const Node *node, int first) {
    int64_t number;
    bool is_valid = node->kind == NODE_NUMBER && number_parse_integer(node->name.text, &number) &&
                    number >= first && number < MAX_POSITION;
    return is_valid ? (int)number - first : -1;
}

// ---- ABIs

// It has no `data` unless it is known by now.
static Text abi_text(const Node *node, bool may_download, const Host *host) {
    if (node->kind == NODE_LITERAL)
        return literal(node);
    bool is_fetch = node->kind == NODE_CALL && node->arguments.count > 0 &&
                    node->arguments.count <= 2 &&
                    (text_is_any_case(node->name.text, "fetch_abi") ||
                     text_is_any_case(node->name.text, "_gs_fetch_abi"));
    Text place = is_fetch ? literal(node->arguments.items[0]) : TEXT(""), abi = {0};
    bool has_format = is_fetch && node->arguments.count == 2;
    Text format = has_format ? literal(node->arguments.items[1]) : TEXT("");
    if (!place.size || (has_format && !format.size) ||
        !fetch_abi_early(host, place, format, may_download, &abi, &(Error){0}))
        return (Text){0};
    return abi;
}

static KnownEvent describe_event(const AbiEntry *entry, Arena *arena) {
    const AbiParameters *members = &entry->inputs->members;
    EventParameter *parameters = arena_array(arena, EventParameter, members->count + 1);
    AbiTopic topics[ABI_MAX_TOPIC_SPELLINGS];
    KnownEvent event = {arena_copy(arena, entry->name),
                        .topic_count = abi_entry_topics(entry, topics), .parameters = parameters,
                        .parameter_count = members->count};
    for (size_t i = 0; i < event.topic_count; i++)
        event.topics[i] = arena_copy(arena, text_of(topics[i].string));
    int topic = 0;
    for (size_t i = 0; parameters && i < members->count; i++) {
        const AbiParameter *member = &members->items[i];
        topic += member->is_indexed;
        bool is_address = member->is_indexed && member->type->kind == ABI_ADDRESS;
        parameters[i] = (EventParameter){arena_copy(arena, member->name), is_address ? topic : 0};
    }
    return event;
}

// Its last two arguments are a log's topics and data.
static Derivation derive_decoding(const Node *call, bool is_typed, const DerivationScope *scope) {
    const SelectionOptions *options = scope->options;
    Node *const *arguments = call->arguments.items;
    size_t count = call->arguments.count;
    Derivation topics = derivation_of(arguments[count - 2], scope);
    bool is_column = topics.kind == DERIVED_LIST ||
                     (topics.kind == DERIVED_TEXT && topics.topic == CRITERION_WHOLE);
    Text text = is_column ? abi_text(arguments[0], is_typed || options->may_download, options->host)
                          : (Text){0};
    Error ignored; // the binder will report it
    Abi *abi = text.size ? abi_parse(text, ABI_EVENTS, &ignored) : NULL;
    if (!abi)
        return (Derivation){0};
    const AbiEntry *entries =
        is_typed ? abi_entry_choose(abi, count == 4 ? literal(arguments[1]) : (Text){0}, &ignored)
                 : abi->entries.items;
    size_t event_count = is_typed ? 1 : abi->entries.count;
    KnownEvent *events = entries ? arena_array(options->arena, KnownEvent, event_count) : NULL;
    for (size_t i = 0; events && i < event_count; i++)
        events[i] = describe_event(&entries[i], options->arena);
    abi_free(abi);
    if (!events || options->arena->failed)
        return (Derivation){0};
    return (Derivation){is_typed ? DERIVED_TYPED_LOG : DERIVED_LOG, topics.column, .events = events,
                        .event_count = event_count};
}

// ---- Expressions

static Derivation as_kind(Derivation derivation, DerivationKind kind) {
    derivation.kind = kind;
    return derivation;
}

// For a result that is NULL when its operand is.
static Derivation keep_null(Derivation operand) {
    return as_kind(operand,
                   operand.kind >= DERIVED_FROM_EVENT ? DERIVED_FROM_EVENT : DERIVED_UNKNOWN);
}

// How many columns may be meant by `name`; `*found` is one of them.
static size_t find_column(const Derivations *columns, Text name, Derivation *found) {
    size_t count = 0;
    for (size_t i = 0; i < columns->columns.count; i++) {
        const DerivedColumn *column = &columns->columns.items[i];
        if (!text_equal_any_case(column->name, name) && !text_equal_any_case(column->synonym, name))
            continue;
        *found = column->derivation;
        count++;
    }
    return count;
}

static Derivation derive_member(Derivation whole, Text name) {
    if (whole.kind == DERIVED_LOG &&
        (text_is_any_case(name, "name") || text_is_any_case(name, "event_signature")))
        return as_kind(whole, DERIVED_EVENT_NAME);
    if (whole.kind == DERIVED_LOG && text_is_any_case(name, "event_params"))
        return as_kind(whole, DERIVED_PARAMETERS);
    size_t matches = 0;
    for (size_t i = 0; whole.kind == DERIVED_TYPED_LOG && i < whole.events->parameter_count; i++) {
        if (text_equal_any_case(whole.events->parameters[i].name, name)) {
            whole.position = i;
            matches++;
        }
    }
    return matches == 1 ? as_kind(whole, DERIVED_PARAMETER) : keep_null(whole);
}

// `a.b` is the column `b` of the table `a`, or a member of the column `a`.
static Derivation derive_field(const Node *node, const DerivationScope *scope) {
    const Node *owner = node->arguments.items[0];
    Derivation whole = derivation_of(owner, scope), column = {0};
    bool names_table =
        owner->kind == NODE_NAME && text_equal_any_case(owner->name.text, scope->table);
    size_t count = names_table ? find_column(scope->columns, node->name.text, &column) : 0;
    if (count == 0)
        return derive_member(whole, node->name.text);
    bool is_ambiguous = count > 1 || find_column(scope->columns, owner->name.text, &whole) > 0;
    return is_ambiguous ? (Derivation){0} : column;
}

static Derivation derive_element(Derivation list, int position) {
    bool is_column =
        list.kind == DERIVED_LIST || (list.kind == DERIVED_TEXT && list.topic == CRITERION_WHOLE);
    if (position >= 0 && is_column)
        return (Derivation){DERIVED_TEXT, list.column, position};
    list.position = (size_t)position;
    return position >= 0 && list.kind == DERIVED_PARAMETERS ? as_kind(list, DERIVED_PARAMETER)
                                                            : keep_null(list);
}

static Derivation derive_call(const Node *call, const DerivationScope *scope) {
    if (node_is_call(call, "evm_event", 3) || node_is_call(call, "evm_event", 4))
        return derive_decoding(call, true, scope);
    if (node_is_call(call, "evm_log_decode", 3) || node_is_call(call, "evm_decode_log", 3) ||
        node_is_call(call, "_gs_log_decode", 3))
        return derive_decoding(call, false, scope);
    if (call->arguments.count == 0)
        return (Derivation){0};
    Node *const *arguments = call->arguments.items;
    Derivation first = derivation_of(arguments[0], scope);
    bool is_text = first.kind == DERIVED_TEXT || first.kind == DERIVED_PREFIX;
    bool splits = call->arguments.count > 1 && text_is(literal(arguments[1]), ",") &&
                  first.kind == DERIVED_TEXT && first.topic == CRITERION_WHOLE;
    if (node_is_call(call, "lower", 1) || node_is_call(call, "upper", 1))
        return is_text || first.kind == DERIVED_EVENT_NAME || first.kind == DERIVED_PARAMETER
                   ? first
                   : keep_null(first);
    if (splits && node_is_call(call, "string_to_array", 2))
        return as_kind(first, DERIVED_LIST);
    if (splits && (node_is_call(call, "split_index", 3) || node_is_call(call, "split_part", 3)))
        return derive_element(first,
                              position_in(arguments[2], node_is_call(call, "split_part", 3)));
    bool is_substring = node_is_call(call, "substr", 3) || node_is_call(call, "substring", 3);
    if (is_text &&
        (node_is_call(call, "left", 2) || (is_substring && position_in(arguments[1], 1) == 0)))
        return as_kind(first, DERIVED_PREFIX);
    return node_is_call(call, "to_u256", 1) || node_is_call(call, "to_i256", 1) ? keep_null(first)
                                                                                : (Derivation){0};
}

Derivation derivation_of(const Node *node, const DerivationScope *scope) {
    Derivation found = {0};
    switch (node->kind) {
    case NODE_NAME:
        return find_column(scope->columns, node->name.text, &found) == 1 ? found : (Derivation){0};
    case NODE_FIELD:
        return derive_field(node, scope);
    case NODE_INDEX:
        return derive_element(derivation_of(node->arguments.items[0], scope),
                              position_in(node->arguments.items[1], 1));
    case NODE_CALL:
        return derive_call(node, scope);
    case NODE_CAST:
        return keep_null(derivation_of(node->arguments.items[0], scope));
    case NODE_OPERATOR:
        return text_is(node->name.text, "||")
                   ? found
                   : keep_null(derivation_of(node->arguments.items[0], scope));
    default:
        return found;
    }
}

// ---- Columns

const Derivations *derivations_of_table(Schema schema, Arena *arena) {
    Derivations *table = arena_new(arena, Derivations);
    for (const Field *field = schema.fields; table && field < schema.fields + schema.count;
         field++) {
        DerivedColumn column = {
            field->name, field->alias, {DERIVED_TEXT, field->name, CRITERION_WHOLE}};
        if (!vector_push(arena, &table->columns, column))
            return NULL;
    }
    return table;
}

// One that the star excludes stays listed, which at worst makes its name ambiguous.
static bool add_star(Derivations *result, const Item *star, const DerivationScope *scope) {
    for (size_t i = 0; i < scope->columns->columns.count; i++) {
        DerivedColumn column = scope->columns->columns.items[i];
        for (size_t k = 0; k < star->replaced.count; k++) {
            Text name = star->replaced.items[k].name.text;
            if (text_equal_any_case(name, column.name) || text_equal_any_case(name, column.synonym))
                column.derivation = (Derivation){0};
        }
        // The name may then be that of a field which another star gives.
        for (size_t k = 0; k < star->excluded.count; k++)
            if (text_equal_any_case(star->excluded.items[k].text, column.name) ||
                text_equal_any_case(star->excluded.items[k].text, column.synonym))
                column.derivation = (Derivation){0};
        if (!vector_push(scope->options->arena, &result->columns, column))
            return false;
    }
    return true;
}

const Derivations *derivations_of_select(const Select *select, const DerivationScope *scope) {
    Arena *arena = scope->options->arena;
    Derivations *result = arena_new(arena, Derivations);
    for (size_t i = 0; result && i < select->items.count; i++) {
        const Item *item = &select->items.items[i];
        if (!item->value) {
            bool is_of_table =
                !item->name.text.size || text_equal_any_case(item->name.text, scope->table);
            if (is_of_table && !add_star(result, item, scope))
                return NULL;
            continue;
        }
        // Without an alias, only a column keeps its name.
        bool is_named = item->name.text.size || item->value->kind == NODE_NAME ||
                        item->value->kind == NODE_FIELD;
        DerivedColumn column = {item->name.text.size ? item->name.text : item->value->name.text};
        column.derivation = is_named ? derivation_of(item->value, scope) : (Derivation){0};
        if (!vector_push(arena, &result->columns, column))
            return NULL;
    }
    return result;
}
