// A row is listed here as the JSON of each cell, in the order of its columns in catalog.c.
#include "pipeline/sources/dataset/solana_rows.h"

#include "ext/types/value_json.h"
#include "pipeline/sources/dataset/reply.h"
#include "pipeline/sources/dataset/solana_transfers.h"

#include <inttypes.h>

#define CELLS(...) ((const Text[DATASET_MAX_COLUMNS]){__VA_ARGS__})
#define NONE ((Text){0})

// Where in a block the rows are coming from.
typedef struct {
    RowMaker *maker;
    SolanaBlock block;
    SolanaTransaction transaction;
    Text slot, index, status, failure; // the last three are the transaction's
    Buffer list;                       // a nested cell that is being written
    const Type *element;               // of that list
} Place;

// Takes a row of a dataset, or the same cells as an element of a list.
typedef bool Adder(Place *place, const Text *cells, Error *error);

// ---- Cells

static Text number(Place *place, int64_t integer) {
    return arena_format(&place->maker->scratch, "%" PRId64, integer);
}

// The id of part `index` of what has the id `whole`, as a string: "7" and 2 give "7_2".
static Text part_id(Place *place, Text whole, int64_t index) {
    return arena_format(&place->maker->scratch, "\"%.*s_%" PRId64 "\"",
                        TEXT_ARGS(reply_text(whole)), index);
}

static Text transaction_id(Place *place) {
    return part_id(place, place->slot, reply_number(place->index));
}

static Text instruction_id(Place *place, const SolanaInstruction *instruction) {
    Text id = transaction_id(place);
    if (instruction->parent >= 0)
        id = part_id(place, id, instruction->parent);
    return part_id(place, id, instruction->index);
}

// Moves what is in `list` to the scratch arena.
static Text keep_list(Place *place) {
    Arena *scratch = &place->maker->scratch;
    Text json = arena_copy(scratch, buffer_text(&place->list));
    scratch->failed |= place->list.failed;
    buffer_clear(&place->list);
    return json;
}

static bool add_row(Place *place, const Text *cells, Error *error) {
    RowMaker *maker = place->maker;
    const Dataset *dataset = maker->dataset;
    if (maker->scratch.failed)
        return error_set_memory(error);
    for (size_t i = 0; i < dataset->count; i++) {
        const Column *column = &dataset->columns[i];
        maker->row[i] = value_null();
        if (cells[i].size &&
            !value_parse_json(column->type, cells[i], &maker->scratch, &maker->row[i], error))
            return error_prefix(error, "%s", column->name);
    }
    maker->row[dataset->count] = value_bytes(TEXT("i"));
    return row_buffer_add(maker->out, maker->row, error);
}

static bool add_element(Place *place, const Text *cells, Error *error) {
    Buffer *list = &place->list;
    Schema members = place->element->members;
    json_append_comma(list);
    buffer_append_byte(list, '{');
    for (size_t i = 0; i < members.count; i++) {
        json_append_key(list, members.fields[i].name);
        buffer_append(list, cells[i].size ? cells[i] : TEXT("null"));
    }
    buffer_append_byte(list, '}');
    return buffer_check(list, error);
}

// Begins the list of structs for the column called `name`.
static void open_list(Place *place, const char *name) {
    const Dataset *dataset = place->maker->dataset;
    place->element = dataset->columns[dataset_column(dataset, name)].type->element;
    buffer_append_byte(&place->list, '[');
}

static Text close_list(Place *place) {
    buffer_append_byte(&place->list, ']');
    return keep_list(place);
}

// ---- The parts of a transaction

static bool add_instruction(void *context, const SolanaInstruction *instruction, Error *error) {
    Place *place = context;
    const SolanaTransaction *transaction = &place->transaction;
    Adder *add = place->maker->dataset->kind == DATASET_SOLANA_INSTRUCTIONS ? add_row : add_element;
    return add(place,
               CELLS(instruction_id(place, instruction), number(place, instruction->index),
                     instruction->parent < 0 ? NONE : number(place, instruction->parent),
                     place->slot, place->block.time, place->block.hash, instruction->program,
                     instruction->data, instruction->accounts, place->status, place->failure,
                     transaction->signature, transaction->fee, place->index),
               error);
}

static bool add_transfer(void *context, const SolanaTransfer *transfer, Error *error) {
    Place *place = context;
    // The letter keeps a part of an outer instruction apart from an inner instruction.
    Text id = instruction_id(place, transfer->instruction);
    if (transfer->part >= 0)
        id = arena_format(&place->maker->scratch, "\"%.*s_b%" PRId64 "\"",
                          TEXT_ARGS(reply_text(id)), transfer->part);
    return add_row(place,
                   CELLS(id, transfer->mint, transfer->source, transfer->destination,
                         transfer->amount, transfer->decimals, place->slot, place->block.time,
                         place->transaction.signature),
                   error);
}

static bool add_balance(Place *place, size_t account, Text before, Text after, Error *error) {
    const SolanaTransaction *transaction = &place->transaction;
    Text address = transaction->addresses[account];
    if (place->maker->dataset->kind != DATASET_SOLANA_BALANCES)
        return add_element(place, CELLS(address, before, after), error);
    return add_row(place,
                   CELLS(part_id(place, transaction_id(place), (int64_t)account), place->slot,
                         place->block.hash, place->block.time, place->index, transaction->signature,
                         address, before, after),
                   error);
}

static bool add_balances(Place *place, Error *error) {
    const SolanaTransaction *transaction = &place->transaction;
    JsonCursor pre = reply_elements(transaction->pre_balances);
    JsonCursor post = reply_elements(transaction->post_balances);
    for (size_t i = 0; transaction->has_meta && i < transaction->address_count; i++) {
        Text before, after;
        if (!json_next_element(&pre, &before) || !json_next_element(&post, &after))
            return error_set(error, "it has %zu accounts, but balances for only %zu",
                             transaction->address_count, i);
        if (!add_balance(place, i, before, after, error))
            return false;
    }
    return true;
}

// ---- A whole transaction

static Text list_addresses(Place *place) {
    buffer_append_byte(&place->list, '[');
    for (size_t i = 0; i < place->transaction.address_count; i++) {
        json_append_comma(&place->list);
        buffer_append(&place->list, place->transaction.addresses[i]);
    }
    return close_list(place);
}

static bool list_token_balances(Place *place, Text balances, Text *list, Error *error) {
    open_list(place, "pre_token_balances");
    JsonCursor cursor = reply_elements(balances);
    for (Text json; json_next_element(&cursor, &json);) {
        SolanaTokenBalance each;
        if (!solana_token_balance_read(&place->transaction, json, &each, error) ||
            !add_element(place,
                         CELLS(each.account, each.mint, each.owner, each.amount, each.decimals),
                         error))
            return false;
    }
    *list = close_list(place);
    list->size = balances.size ? list->size : 0;
    return true;
}

// The transaction's own row, with or without its instructions and token balances.
static bool add_whole_transaction(Place *place, Error *error) {
    const SolanaTransaction *transaction = &place->transaction;
    Text cells[DATASET_MAX_COLUMNS] = {transaction_id(place), place->index,
                                       place->slot,           place->block.hash,
                                       place->block.time,     list_addresses(place)};
    Text *next = cells + dataset_column(place->maker->dataset, "balance_changes");
    open_list(place, "balance_changes");
    if (!add_balances(place, error))
        return false;
    Text balances = close_list(place);
    *next++ = transaction->has_meta ? balances : NONE;

    bool is_full = place->maker->dataset->kind == DATASET_SOLANA_FULL_TRANSACTIONS;
    if (is_full && (!list_token_balances(place, transaction->pre_token_balances, next++, error) ||
                    !list_token_balances(place, transaction->post_token_balances, next++, error)))
        return false;
    *next++ = transaction->recent_block_hash;
    *next++ = transaction->signature;
    *next++ = place->failure;
    *next++ = place->status;
    *next++ = transaction->compute_units;
    *next++ = transaction->fee;
    *next++ = transaction->log_messages;
    if (is_full) {
        open_list(place, "instructions");
        if (!solana_transaction_walk(transaction, add_instruction, place, error))
            return false;
        *next = close_list(place);
    }
    return add_row(place, cells, error);
}

static bool add_transaction(Place *place, int64_t index, Text json, Error *error) {
    SolanaTransaction *transaction = &place->transaction;
    arena_reset(&place->maker->scratch);
    if (!solana_transaction_read(transaction, json, error))
        return false;
    place->index = number(place, index);
    place->status = !transaction->has_meta      ? NONE
                    : transaction->failure.size ? TEXT("0")
                                                : TEXT("1");
    place->failure = NONE;
    if (transaction->failure.size) {
        json_append_compact(&place->list, transaction->failure);
        Text compact = keep_list(place);
        json_append_string(&place->list, compact);
        place->failure = keep_list(place);
    }
    switch (place->maker->dataset->kind) {
    case DATASET_SOLANA_INSTRUCTIONS:
        return solana_transaction_walk(transaction, add_instruction, place, error);
    case DATASET_SOLANA_TOKEN_TRANSFERS:
        return solana_transfers_walk(transaction, add_transfer, place, error);
    case DATASET_SOLANA_BALANCES:
        return add_balances(place, error);
    default:
        return add_whole_transaction(place, error);
    }
}

// ---- A block

static bool add_transactions(Place *place, Error *error) {
    if (place->block.hash.size && json_kind(place->block.transactions) != JSON_KIND_ARRAY)
        return error_set(error, "the node left out the block's transactions");
    JsonCursor cursor = reply_elements(place->block.transactions);
    Text json;
    for (int64_t index = 0; json_next_element(&cursor, &json); index++)
        if (!add_transaction(place, index, json, error))
            return error_prefix(error, "transaction %" PRId64, index);
    return true;
}

static bool add_rewards(Place *place, Error *error) {
    JsonCursor cursor = reply_elements(place->block.rewards);
    Text reward;
    for (int64_t index = 0; json_next_element(&cursor, &reward); index++) {
        arena_reset(&place->maker->scratch);
        if (!add_row(place,
                     CELLS(part_id(place, place->slot, index), place->slot, place->block.hash,
                           place->block.time, reply_member(reward, "commission"),
                           reply_member(reward, "lamports"), reply_member(reward, "postBalance"),
                           reply_member(reward, "pubkey"), reply_member(reward, "rewardType")),
                     error))
            return false;
    }
    return true;
}

// The leader is whoever got the fees.
static Text find_fee_reward(const SolanaBlock *block) {
    JsonCursor cursor = reply_elements(block->rewards);
    for (Text reward; json_next_element(&cursor, &reward);)
        if (text_is_any_case(reply_text(reply_member(reward, "rewardType")), "Fee"))
            return reward;
    return TEXT("");
}

static bool add_block(Place *place, Error *error) {
    const SolanaBlock *block = &place->block;
    Text fee = find_fee_reward(block);
    arena_reset(&place->maker->scratch);
    return add_row(place,
                   CELLS(place->slot, place->slot, block->parent_slot, block->hash, block->time,
                         block->height, block->previous_hash,
                         number(place, (int64_t)reply_count(block->transactions)),
                         reply_member(fee, "lamports"), reply_member(fee, "pubkey"),
                         block->hash.size ? TEXT("false") : TEXT("true")),
                   error);
}

bool solana_rows_add_slot(RowMaker *maker, int64_t slot, Text block, Error *error) {
    char digits[sizeof "18446744073709551615"];
    char *end = digits + sizeof digits;
    Place place = {maker, solana_block_read(block),
                   .slot = text_between(number_write_digits(end, (uint64_t)slot), end)};
    DatasetKind kind = maker->dataset->kind;
    bool ok = kind == DATASET_SOLANA_BLOCKS    ? add_block(&place, error)
              : kind == DATASET_SOLANA_REWARDS ? add_rewards(&place, error)
                                               : add_transactions(&place, error);
    buffer_free(&place.list);
    return ok || error_prefix(error, "slot %" PRId64, slot);
}
