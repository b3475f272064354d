// One of Goldsky's datasets, served from a dump or from the user's own node.
//
//     sources:
//       transfers:
//         type: dataset
//         dataset_name: ethereum.erc20_transfers
//         start_at: latest
#include "pipeline/sources/dataset/source.h"

#include "ext/codec/number.h"
#include "pipeline/connector/unbound.h"

#include <stdlib.h>

enum { MAX_REORG_DEPTH = 100000 };

// ---- What the pipeline demands of a column

void dataset_source_ask(const Node *node, const Node *table, DatasetScan *scan) {
    for (size_t i = 0; scan->dataset && i < scan->dataset->count; i++) {
        const DatasetColumn *column = &scan->dataset->columns[i];
        scan->demands[i] = source_demand(node, table, text_of(column->name));
        scan->demands[i].is_read |=
            column->synonym && source_demand(node, table, text_of(column->synonym)).is_read;
    }
}

void dataset_source_push_down(Node *node) {
    dataset_source_ask(node, NULL, &dataset_source_of(node)->scan);
}

bool dataset_source_set_key(Node *node, Error *error) {
    size_t *id = arena_new(node->arena, size_t);
    if (!id)
        return error_set_memory(error);
    *id = schema_find(node->schema, TEXT("id"), false);
    node->key = (PrimaryKey){id, *id != SIZE_MAX};
    return true;
}

// ---- The engine as the chain's host

static void warn(void *node, const char *message) {
    node_warn(node, "%s", message);
}

static void inform(void *node, const char *message) {
    node_inform(node, "%s", message);
}

static bool is_stopping(void *node) {
    return node_is_stopping(node);
}

static bool sleep_for(void *node, int64_t milliseconds) {
    return node_sleep(node, milliseconds);
}

static void set_progress(void *node, uint64_t done, uint64_t total) {
    source_set_progress(node, done, total);
}

// ---- Keys

static bool read_start(const Node *node, DatasetSource *source, Error *error) {
    Text start = text_of(source->start_at);
    source->scan.first = text_is_any_case(start, "latest") ? BLOCK_LATEST : 0;
    if (source->scan.first == BLOCK_LATEST || text_is_any_case(start, "earliest"))
        return true;
    const Config *where = config_get(node->config, "start_at");
    if (!number_parse_integer(start, &source->scan.first) || source->scan.first < 0)
        return config_error(where, error,
                            "start_at must be earliest, latest or a block number, not '%.*s'",
                            TEXT_BRIEF(start));
    node_note_extension(node, where, "a block number as start_at");
    return true;
}

static bool read_range(const Node *node, DatasetSource *source, Error *error) {
    bool has_start = config_get(node->config, "start_block");
    bool has_end = config_get(node->config, "end_block");
    bool is_solana = source->scan.dataset && dataset_is_solana(source->scan.dataset);
    source->scan.first = is_solana ? BLOCK_LATEST : 0;
    source->scan.last = is_solana && has_end ? source->end_block : BLOCK_NEVER;
    if (source->start_at && !read_start(node, source, error))
        return false;
    if (is_solana && has_start)
        source->scan.first = source->start_block;
    if (!is_solana && (has_start || has_end))
        node_warn(node, "as on Goldsky, start_block and end_block are ignored except on Solana; "
                        "write `filter: block_number BETWEEN a AND b`");
    if (source->scan.first > source->scan.last)
        return config_error(config_get(node->config, "end_block"), error,
                            "end_block is before the start");
    if (source->scan.reorg_depth > MAX_REORG_DEPTH)
        return config_error(config_get(node->config, "reorg_depth"), error,
                            "reorg_depth may be at most %d", MAX_REORG_DEPTH);
    if (source->scan.timeout == 0)
        return config_error(config_get(node->config, "timeout"), error, "timeout must be above 0");
    if (source->scan.max_block_range == 0)
        return config_error(config_get(node->config, "max_block_range"), error,
                            "max_block_range must be above 0");
    if (!config_get(node->config, "block_ranges"))
        return true;
    error_format(error, "block_ranges is not supported");
    error_format_hint(error, "write a source for each range, with start_block and end_block");
    return config_locate(config_get(node->config, "block_ranges"), error);
}

static bool find_dataset(Node *node, Text table, Error *error) {
    DatasetSource *source = node->self;
    Text chain = source->scan.chain;
    bool is_edge = text_is(chain, "edge") && text_consume(&table, TEXT("evm."));
    if (is_edge)
        source->scan.dataset = dataset_find_edge(table);
    if (is_edge && source->scan.dataset && !dataset_is_from_logs(source->scan.dataset))
        node_warn(node, "Goldsky does not publish the columns of %s, so it has those of raw_%.*s",
                  source->scan.name, TEXT_ARGS(table));
    if (!is_edge && (source->rpc_url || source->chain_id || source->chain_slug)) {
        node_warn(node,
                  "rpc_url, chain_id and chain_slug are ignored except for edge.evm datasets");
        source->rpc_url = source->chain_id = source->chain_slug = NULL;
    }
    if (source->scan.dataset)
        return true;
    *error = (Error){0};
    dataset_suggest(chain, table, error);
    return false;
}

static bool configure(Node *node, Error *error) {
    DatasetSource *source = node->self;
    Text table = text_of(source->scan.name), chain;
    text_split(&table, '.', &chain);
    source->scan.chain = chain;
    source->scan.dataset = dataset_find(chain, table);
    source->scan.host = (ChainHost){node, warn, inform, is_stopping, sleep_for, set_progress};
    if (!read_range(node, source, error))
        return false;

    source->scan.location = source_bound_path(node, source->scan.name);
    if (source->scan.location) {
        source_delegate(node, &dataset_from_dump);
        return true;
    }
    if (!find_dataset(node, table, error))
        return source_check_unbound(node, source->scan.name, error);
    source_delegate(node, &dataset_from_node);
    return dataset_source_find_urls(node, error);
}

#define MEMBER(name) offsetof(DatasetSource, name)

static const Key keys[] = {
    {"dataset_name", KEY_TEXT, MEMBER(scan.name), .is_required = true, .is_identity = true,
     .help = "CHAIN.DATASET, such as ethereum.raw_logs."},
    {"start_at", KEY_TEXT, MEMBER(start_at), .help = "earliest, latest or a block number."},
    {"start_block", KEY_COUNT, MEMBER(start_block), .help = "Solana: the first slot."},
    {"end_block", KEY_COUNT, MEMBER(end_block), .help = "Solana: the last slot."},
    {"confirmations", KEY_COUNT, MEMBER(scan.confirmations), .is_tuning = true, .fallback = "0",
     .is_extension = true, .help = "How many blocks to stay behind the head."},
    {"reorg_depth", KEY_COUNT, MEMBER(scan.reorg_depth), .is_tuning = true, .fallback = "128",
     .is_extension = true, .help = "How many of the newest blocks can be retracted."},
    {"max_block_range", KEY_COUNT, MEMBER(scan.max_block_range), .is_tuning = true,
     .fallback = "100000", .is_extension = true, .help = "The most blocks in one eth_getLogs."},
    {"poll_interval", KEY_DURATION, MEMBER(scan.poll_interval), .is_tuning = true, .fallback = "1s",
     .is_extension = true, .help = "How often to ask the node for new blocks."},
    {"timeout", KEY_DURATION, MEMBER(scan.timeout), .is_tuning = true, .fallback = "60s",
     .is_extension = true, .help = "How long the node may take over one request."},
    {"max_calls_per_second", KEY_COUNT, MEMBER(rate), .is_tuning = true, .is_extension = true,
     .help = "The most JSON-RPC calls a second, for all sources of the chain together."},
    {"secret_name", KEY_TEXT, MEMBER(secret_name), .is_tuning = true, .is_extension = true,
     .help = "The secret that holds the node's Authorization header, or another."},
    {"trust_node", KEY_BOOLEAN, MEMBER(scan.trusts_node), .is_tuning = true, .is_extension = true,
     .help = "Take the node's logs, receipts and traces without holding them against its blocks."},
    {"rpc_url", KEY_TEXT, MEMBER(rpc_url), .is_tuning = true, .help = "edge.evm: the node's URL."},
    {"chain_id", KEY_TEXT, MEMBER(chain_id), .is_identity = true,
     .help = "edge.evm: the chain, by its id."},
    {"chain_slug", KEY_TEXT, MEMBER(chain_slug), .is_identity = true,
     .help = "edge.evm: the chain, by its name."},
    {"encoding", KEY_TEXT, MEMBER(scan.encoding), .is_extension = true,
     .help = "A dump's encoding, if it is not UTF-8."},
    {"escape", KEY_TEXT, MEMBER(scan.escape), .is_extension = true,
     .help = "What escapes a quote in a CSV dump, such as a backslash."},
    {"schema", KEY_SCHEMA, MEMBER(scan.schema), .is_extension = true,
     .help = "Types for those of a dump's columns that are not an EVM dataset's own."},
    {"version", KEY_IGNORED},
    {"in_order", KEY_IGNORED},
    {"block_ranges", KEY_IGNORED},
    {0},
};

const SourceType dataset_source = {
    .node.role = ROLE_SOURCE,
    .node.name = "dataset",
    .node.help = "A Goldsky dataset, from a dump (--dataset) or a node (--rpc).",
    .node.keys = keys,
    .node.size = sizeof(DatasetSource),
    .node.configure = configure,
    .reads_files = true,
};
