"""Each dataset against the node that serves it, and what is asked of that node."""

import json
import sys

import pytest
from evm import expected
from evm.anvil import (
    APPROVAL,
    COPY_INPUT,
    TRANSFER,
    TRANSFER_BATCH,
    TRANSFER_SINGLE,
    address,
    assemble,
    words,
)
from evm.provider import Provider, block_range, failure
from evm.sources import backfill, dataset, job, printer
from harness import rows, turbo
from runs import fail, printing, sql, succeed, write_nodes

DATASETS = {
    "raw_logs": expected.logs,
    "erc20_transfers": expected.erc20_transfers,
    "erc721_transfers": expected.erc721_transfers,
    "raw_blocks": expected.raw_blocks,
    "receipt_transactions": expected.raw_transactions,
}


def without(*methods):
    return lambda call, _: (
        failure(-32601, "Method not found") if call["method"] in methods else None
    )


@pytest.mark.parametrize("name", DATASETS)
def test_a_dataset_holds_what_its_node_does(history, tmp_path, name):
    wanted = DATASETS[name](history.blocks)
    assert len(wanted) > 10
    assert backfill(tmp_path, history.url, name) == wanted


def test_erc1155_has_a_row_for_each_item(node, tmp_path):
    def emit(topic, *data):
        return node.transaction(node.multi_token, words(topic, 9, 1, 2, *data))

    node.add_block(
        emit(TRANSFER_SINGLE, 7, 2**255),
        emit(TRANSFER_BATCH, 64, 160, 2, 11, 12, 2, 100, 200),
        emit(TRANSFER_BATCH, 64, 160, 2, 11, 12, 1, 100),  # lists of two lengths
        emit(TRANSFER_BATCH, 64, 2**200, 2**200),
        emit(TRANSFER_SINGLE, 7),
    )
    single, batch, *_ = expected.logs(expected.full_blocks(node))
    parties = words(1), words(2)
    assert backfill(tmp_path, node.url, "erc1155_transfers", last=2) == [
        expected.transfer(single, parties, token_id="7", amount=str(2**255)),
        expected.transfer(batch, parties, id=batch["id"] + "_1", token_id="11", amount="100"),
        expected.transfer(batch, parties, id=batch["id"] + "_2", token_id="12", amount="200"),
    ]


@pytest.mark.parametrize("lacking", [[], ["trace_block"]], ids=["trace_block", "callTracer"])
def test_traces(node, tmp_path, lacking):
    token, relayed = node.tokens[0], (0, 0, "CALLDATASIZE", 0)
    [quitter] = node.deploy(
        assemble(*COPY_INPUT, *relayed, 0, token, "GAS", "CALL", 0, 0, "REVERT")
    )
    [caller] = node.deploy(
        assemble(
            *COPY_INPUT,
            *(*relayed, 5, token, "GAS", "CALL"),
            *(*relayed, token, "GAS", "DELEGATECALL"),
            *(*relayed, 0, quitter, "GAS", "CALL"),
            *(0x33FF, 0, "MSTORE", 2, 30, 2, "CREATE"),  # CALLER SELFDESTRUCT
            *(*relayed, token, 9000, "STATICCALL"),  # which may not log
        )
    )
    data = words(TRANSFER, 1, 2, 3)
    node.add_block(node.transfer(1, 2, 3), node.transaction(caller, data, value="0x7"))
    with Provider(node) as provider:
        provider.rule = without(*lacking)
        traces = backfill(tmp_path, provider.url, "traces", last=4)

    block = expected.full_blocks(node)[4]
    sent = block["transactions"][1]["hash"]
    assert [row["trace_type"] for row in traces[:7]] == ["create"] * 6 + ["call"]
    assert (traces[4]["to_address"], traces[4]["output"]) == (
        quitter,
        node.call("eth_getCode", quitter, "latest"),
    )
    traces = traces[7:]
    child = traces[5]["to_address"]
    names = "trace_address trace_type call_type from_address to_address subtraces status".split()
    assert [[row[name] for name in names] for row in traces] == [
        ["", "call", "call", node.account, caller, 5, 1],
        ["0", "call", "call", caller, token, 0, 1],
        ["1", "call", "delegatecall", caller, token, 0, 1],
        ["2", "call", "call", caller, quitter, 1, 0],
        ["2,0", "call", "call", quitter, token, 0, 0],
        ["3", "create", None, caller, child, 1, 1],
        ["3,0", "suicide", None, child, caller, 0, 1],
        ["4", "call", "staticcall", caller, token, 0, 0],
    ]
    assert [traces[i]["value"] for i in (0, 1, 5, 6)] == ["7", "5", "2", "2"]
    assert [row["trace_address"] for row in traces if row["error"]] == ["2", "4"]
    assert [traces[i]["input"] for i in (1, 5)] == [data, "0x33ff"]
    assert traces[7]["gas"] == 9000 and 0 < traces[1]["gas_used"] < 9000
    assert traces[4]["id"] == f"trace_{block['hash']}_call_{sent}_2_0"
    shared = expected.place(block) | {"transaction_hash": sent, "transaction_index": 1}
    assert all(row | shared == row for row in traces)


def test_calls_may_nest_as_deep_as_the_evm_allows(node, tmp_path):
    """Gas runs out long before that on this node, so its trace is replaced."""
    depth, failing = 1025, 700
    frame = {"type": "CALL", "input": "0x01"}
    for level in reversed(range(depth - 1)):
        calls = [{"type": "STATICCALL", "calls": []}, frame]
        frame = {"type": "CALL", "calls": calls, "gas": hex(level)}
        frame |= {"error": "execution reverted"} if level == failing else {}

    def rule(call, answer):
        if call["method"] == "debug_traceBlockByHash" and len(answer["result"]) == 1:
            return {"result": [{"result": frame}]}
        return without("trace_block")(call, answer)

    node.add_block(node.transfer(1, 2, 3))
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(5 * depth)  # for the provider's JSON
    with Provider(node) as provider:
        provider.rule = rule
        traces = backfill(tmp_path, provider.url, "traces", last=2)
    sys.setrecursionlimit(limit)

    traces = [row for row in traces if row["block_number"] == 2]
    assert len(traces) == 2 * depth - 1
    names = "trace_address gas subtraces status".split()
    assert [[row[name] for name in names] for row in traces[:-1:2]] == [
        [",".join("1" * level), level, 2, int(level < failing)] for level in range(depth - 1)
    ]
    assert (traces[-1]["input"], traces[-1]["status"]) == ("0x01", 0)


def test_a_node_without_traces_is_named(provider, tmp_path):
    provider.rule = without("trace_block", "debug_traceBlockByHash")
    done = job(tmp_path, provider.url, "traces")
    assert done.returncode == 1 and "traces need a node that has trace_block" in done.stderr


def test_receipts_are_fetched_one_by_one_where_they_must_be(provider, history, tmp_path):
    provider.rule = without("eth_getBlockReceipts")
    assert backfill(tmp_path, provider.url, "transactions") == expected.raw_transactions(
        history.blocks
    )


def test_receipts_are_fetched_only_for_their_columns(provider, tmp_path):
    assert backfill(tmp_path, provider.url, "transactions", "SELECT id, value FROM src", last=9)
    assert not provider.asked("eth_getBlockReceipts")
    queries = "SELECT * FROM src", "SELECT id, receipt_status FROM q0"
    found = backfill(tmp_path, provider.url, "transactions", *queries, last=9)
    assert {row["receipt_status"] for row in found} == {1}


def test_blocks_are_fetched_for_timestamps_only_if_those_are_read(provider, history, tmp_path):
    def old_node(call, answer):
        for log in answer["result"] if call["method"] == "eth_getLogs" else []:
            del log["blockTimestamp"]

    provider.rule = old_node
    backfill(tmp_path, provider.url, "logs", "SELECT id, data FROM src", last=110)
    assert len(provider.asked("eth_getBlockByNumber")) <= len(provider.asked("eth_getLogs")) + 5
    assert backfill(tmp_path, provider.url, "logs") == expected.logs(history.blocks)


def test_the_filter_goes_to_the_node(provider, history, tmp_path):
    token = history.tokens[0]
    condition = f"address = '{token}' AND topics LIKE '{APPROVAL}%'"
    found = backfill(
        tmp_path, provider.url, "logs", filter=f"{condition} AND block_number BETWEEN 20 AND 90"
    )
    assert len(found) > 3 and found == [
        log for log in expected.logs(history.blocks[20:91]) if log["topics"].startswith(APPROVAL)
    ]
    # One call without the filter shows that the node has not pruned the first block.
    calls = [call for call in provider.calls if block_range(call) not in (range(0), range(20, 21))]
    for [wanted] in (call["params"] for call in calls):
        assert (wanted["address"], wanted["topics"]) == ([token], [[APPROVAL]])
    assert sorted(block for call in calls for block in block_range(call)) == [*range(20, 91)]


A, B = address(0xA), address(0xB)
SIGNATURE = "Transfer(address,address,uint256)"
TO_A, TO_BOTH, TO_TRANSFER = {"address": [A]}, {"address": [A, B]}, {"topics": [[TRANSFER]]}
TO_SECOND = {"topics": [None, [TRANSFER]]}
PARAMETERS = "(address indexed a, address indexed b, uint256 n)"
ABI = f"event Transfer{PARAMETERS}\nevent Approval{PARAMETERS}"
DECODED = f"(SELECT *, evm_log_decode('{ABI}', topics, data) AS e FROM src)"
TYPED = f"evm_event('{ABI}', 'Transfer', topics, data)"
DEMANDS = [
    (f"SELECT id FROM src WHERE address IN ('{A}', lower('{B.upper()}'))", TO_BOTH),
    (f"SELECT id FROM src s WHERE '{A}' = lower(s.address) OR s.address = '{B}'", TO_BOTH),
    (f"SELECT id FROM src WHERE SPLIT_INDEX(topics, ',', 0) = '{TRANSFER}'", TO_TRANSFER),
    (f"SELECT id FROM src WHERE topics[1] = _gs_keccak256('{SIGNATURE}')", TO_TRANSFER),
    (f"WITH t AS (SELECT id, address AS a FROM src) SELECT id FROM t WHERE a = '{A}'", TO_A),
    (f"SELECT id FROM (SELECT *, 1 AS one FROM src) WHERE address = '{A}' AND one > 0", TO_A),
    (f"SELECT * FROM src; SELECT id FROM q0 WHERE address = '{A}'", TO_A),
    (
        f"SELECT id FROM src WHERE address = '{A}'"
        f" UNION ALL SELECT id FROM src WHERE address = '{B}'",
        TO_BOTH,
    ),
    (f"SELECT id FROM src WHERE address = '{A}' UNION ALL SELECT id FROM src", {}),
    (f"SELECT id FROM src WHERE address = '{A}' OR log_index = 0", {}),
    (f"SELECT id FROM src WHERE NOT address = '{A}' AND address NOT IN ('{B}')", {}),
    (f"SELECT id FROM src WHERE topics LIKE '{TRANSFER[:10]}%'", {}),
    (f"SELECT id FROM src WHERE topics LIKE '%{TRANSFER}%'", {}),
    (f"SELECT id FROM src WHERE topics[2] = '{TRANSFER}'", TO_SECOND),
    (f"SELECT id FROM src WHERE SPLIT_INDEX(topics, ',', 1) = '{TRANSFER}'", TO_SECOND),
    (f"SELECT id FROM src WHERE topics LIKE '{'_' * 66},{TRANSFER}%'", {}),
    (f"SELECT id FROM {DECODED} WHERE e.event_signature = 'Transfer'", TO_TRANSFER),
    (f"SELECT id FROM {DECODED} WHERE e IS NOT NULL", {"topics": [[APPROVAL, TRANSFER]]}),
    (f"SELECT id FROM {DECODED} WHERE topics LIKE '0xddf252ad%' AND e IS NOT NULL", TO_TRANSFER),
    (f"SELECT id FROM {DECODED} WHERE topics LIKE '0xddf252ad%'", {}),
    (f"SELECT id FROM {DECODED} WHERE e IS NULL OR e.name = 'Transfer'", {}),
    (f"SELECT id FROM {DECODED} WHERE coalesce(e.name, 'Transfer') = 'Transfer'", {}),
    (f"SELECT id FROM src WHERE {TYPED}.n > 5", TO_TRANSFER),
    (f"SELECT id FROM src WHERE {TYPED}.b = '{A}'", {"topics": [[TRANSFER], None, [words(A)]]}),
    (f"SELECT id FROM (SELECT id, data AS address FROM src) WHERE address = '{A}'", {}),
    (f"SELECT id FROM (SELECT * REPLACE (data AS address) FROM src) WHERE address = '{A}'", {}),
    (
        f"SELECT id FROM (SELECT id, data FROM src) t(id, address) WHERE address = '{A}'",
        {},
    ),
    (
        "SELECT id FROM (SELECT id, address FROM src UNION ALL SELECT id, data FROM src)"
        f" WHERE address = '{A}'",
        {},
    ),
]


def explained(path):
    done = succeed(path, "--explain")
    return done.stdout + done.stderr


def pushed(path):
    members = explained(path).split('"toBlock":…')[1].split("\n")[0]
    return json.loads("{" + members.lstrip(","))


def test_only_safe_conditions_go_to_the_node(tmp_path):
    for queries, wanted in DEMANDS:
        assert pushed(printer(tmp_path, dataset("logs"), *queries.split(";"))) == wanted, queries


def test_every_reader_has_a_say(tmp_path):
    readers = {name: sql(f"SELECT id FROM src WHERE address = '{name}'") for name in (A, B)}
    sinks = {f"to_{name}": {"type": "blackhole", "from": name} for name in readers}
    sources = {"src": dataset("logs")}
    assert pushed(write_nodes(tmp_path, sources, sinks, readers)) == TO_BOTH
    assert pushed(write_nodes(tmp_path, sources, sinks | printing("src"), readers)) == {}


def test_block_bounds(tmp_path):
    for condition, wanted in [
        ("block_number > 5 AND 9 > block_number", "block 6 to 8\n"),
        ("block_number IN (7, 3) OR block_number = 12", "block 3 to 12\n"),
        ("block_number >= 5 OR log_index = 1", "block 0\n"),
        ("block_number <> 5 AND block_number < 7.5 AND block_number + 1 < 4", "block 0\n"),
        ("block_number NOT BETWEEN 5 AND 7", "block 0\n"),
    ]:
        assert wanted in explained(printer(tmp_path, dataset("logs", filter=condition))), condition


def test_start_at(history, tmp_path):
    def numbers(**keys):
        return [row["number"] for row in backfill(tmp_path, history.url, "blocks", **keys)]

    assert numbers(start_at=117) == [117, 118, 119, 120]
    assert numbers(start_at="latest") == [120]
    assert numbers(start_at="latest", confirmations=5, last=115) == [115]
    assert numbers(start_at="earliest", last=1) == [0, 1]
    assert (
        "nothing to read" in job(tmp_path, history.url, "blocks", start_at="latest", last=5).stderr
    )


def test_the_url_may_come_from_the_environment(history, tmp_path):
    path = printer(tmp_path, dataset("scroll_mainnet.blocks", filter="number = 3", reorg_depth=9))
    [block] = rows(turbo("-f", path, env={"TURBO_RPC_SCROLL_MAINNET": history.url}))
    assert block["hash"] == history.blocks[3]["hash"]


def test_mistakes_are_found_before_any_request(provider, tmp_path):
    for source, top, wanted in [
        (dataset("logs"), {"job": True}, "filter: block_number <="),
        (dataset("logs", start_at="soon"), {}, "earliest, latest or a block number"),
        (dataset("erc20_transfer"), {}, "did you mean 'erc20_transfers'"),
        (dataset("base.logs"), {}, "--dataset base.logs=PATH, or a node with --rpc base=URL"),
        (dataset("stellar_mainnet.ledgers"), {}, "--dataset src=PATH"),
    ]:
        path = printer(tmp_path, source, **top)
        assert wanted in fail(path, 2, "--rpc", f"ethereum={provider.url}")
    assert not provider.calls


def test_validate_knows_the_columns_with_nothing_bound(tmp_path):
    source = dataset("erc20_transfers")
    succeed(
        printer(tmp_path, source, "SELECT id, amount * 2 AS twice FROM src", job=True), "--validate"
    )
    assert "amount" in fail(printer(tmp_path, source, "SELECT id, amont FROM src"), 2, "--validate")


@pytest.mark.parametrize("items", ["evt.*", "* EXCEPT (address), evt.*"])
def test_an_event_s_field_is_not_taken_for_the_log_s_column(tmp_path, items):
    decoded = "SELECT *, evm_event('event Added(address indexed address)', topics, data) AS evt"
    query = f"""WITH d AS ({decoded} FROM src), e AS (SELECT {items} FROM d)
        SELECT 1 AS id FROM e WHERE address = '{A}'"""
    assert "address" not in pushed(printer(tmp_path, dataset("logs"), query))
