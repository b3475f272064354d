"""What a backfill asks of its nodes: pushdown, the cache, dynamic tables and several URLs."""

import json
import sqlite3
import time
from contextlib import closing

import pytest
from evm import expected
from evm.anvil import Anvil, address, words
from evm.provider import Provider, Refusal, block_range, failure
from evm.sources import backfill, dataset, job, printer, with_keys
from harness import rows, turbo
from runs import fail, printing, running, sql, wait_until, write_nodes


def without_timestamps(call, answer):
    for log in answer["result"] if call["method"] == "eth_getLogs" else []:
        del log["blockTimestamp"]


def asked_blocks(provider):
    return {int(tag, 16) for tag, _ in provider.asked("eth_getBlockByNumber") if tag != "latest"}


def test_either_party_goes_to_the_node(provider, history, tmp_path):
    wallet = address(3)
    query = f"SELECT * FROM src WHERE sender = '{wallet}' OR recipient = '{wallet}'"
    wanted = expected.erc20_transfers(history.blocks)
    wanted = [row for row in wanted if wallet in (row["sender"], row["recipient"])]
    assert backfill(tmp_path, provider.url, "erc20_transfers", query) == wanted != []
    filters = [one for [one] in provider.asked("eth_getLogs") if "topics" in one]
    assert {json.dumps(one["topics"][1:]) for one in filters} == {
        json.dumps([[words(3)]]),
        json.dumps([None, [words(3)]]),
    }


def test_headers_are_fetched_only_for_rows_that_survive(provider, history, tmp_path):
    provider.rule = without_timestamps
    everything = expected.erc20_transfers(history.blocks[:111])
    wanted = [row for row in everything if int(row["amount"]) < 1000]
    query = "SELECT * FROM src WHERE amount < 1000"
    assert backfill(tmp_path, provider.url, "erc20_transfers", query, last=110) == wanted
    ends = {block_range(call)[-1] for call in provider.calls if block_range(call)}
    ends |= {0, 1}  # these show whether the node has pruned the start
    assert asked_blocks(provider) - ends == {row["block_number"] for row in wanted} - ends


@pytest.mark.parametrize("name", ["logs", "transactions"])
def test_nothing_final_is_fetched_twice(provider, history, tmp_path, name):
    provider.rule = without_timestamps
    first = backfill(tmp_path, provider.url, name, last=110)
    provider.calls = []
    assert backfill(tmp_path, provider.url, name, last=110) == first
    assert len(provider.calls) == 3  # the id, the head, and the cache's anchor
    for path in sorted((tmp_path / ".turbo/cache").iterdir())[::2]:
        path.write_bytes(path.read_bytes()[:-9] + b"damage...")
    assert backfill(tmp_path, provider.url, name, last=110) == first


def test_only_what_the_cache_lacks_is_fetched(provider, history, tmp_path):
    def run(*tokens):
        provider.calls = []
        query = f"SELECT * FROM src WHERE address IN ({', '.join(map(repr, tokens))})"
        wanted = [log for log in expected.logs(history.blocks[:111]) if log["address"] in tokens]
        assert backfill(tmp_path, provider.url, "logs", query, last=110) == wanted
        return {each for [one] in provider.asked("eth_getLogs") for each in one.get("address", [])}

    assert run(*history.tokens) == set(history.tokens)
    assert run(history.tokens[0]) == set()
    assert run(history.tokens[1], history.nft) == {history.nft}


def test_the_cache_serves_no_other_chain_and_no_orphan(tmp_path, node):
    def amounts(chain):
        found = backfill(tmp_path, chain.url, "erc20_transfers", last=2, reorg_depth=0)
        return [row["amount"] for row in found]

    with Anvil() as twin:
        node.add_block(node.transfer(1, 2, 5))
        twin.add_block(twin.transfer(1, 2, 6))
        assert (amounts(node), amounts(twin), amounts(node)) == (["5"], ["6"], ["5"])
    node.reorg(1, node.transfer(1, 2, 7))
    assert amounts(node) == ["7"]


def pools(folder, filler, last, **table):
    """Account 99 puts its recipients in the table, whose keys' transfers are printed."""
    source = dataset("erc20_transfers", filter=f"block_number <= {last}", reorg_depth=2)
    table = table or {"backend_type": "InMemory"}
    if filler:
        table["sql"] = f"SELECT recipient FROM {filler} WHERE sender = '{address(99)}'"
    transforms = {
        "pools": {"type": "dynamic_table"} | table,
        "t": sql("SELECT id, amount FROM src WHERE dynamic_table_check('pools', sender)"),
    }
    sources = {"src": source} | ({filler: source} if filler else {})
    return with_keys(write_nodes(folder, sources, printing("t"), transforms), job=True)


@pytest.mark.parametrize("filler", ["src", "factory"])
def test_a_check_sees_the_keys_of_its_block_and_earlier_ones(tmp_path, node, filler):
    """In each block a pool is created, and the last one, itself and the next one send."""
    for pool in range(11, 23):
        senders = [node.transfer(pool + i, 1, 10 * pool + 1 + i) for i in (-1, 0, 1)]
        node.add_block(*senders, node.transfer(99, pool, 0))
    wanted = [str(10 * pool + i) for pool in range(11, 23) for i in (0, 1)][1:]
    with Provider(node) as provider:
        path = pools(tmp_path, filler, node.head())
        found = rows(turbo("-f", path, "--rpc", f"ethereum={provider.url}"))
    assert [row["amount"] for row in found] == wanted
    ranges = [
        one for [one] in provider.asked("eth_getLogs") if "fromBlock" in one and "topics" in one
    ]
    assert ranges and all(one["topics"][1] for one in ranges)


def test_a_key_from_outside_has_what_was_fetched_ahead_fetched_again(tmp_path, node):
    for amount in range(12):
        node.add_block(node.transfer(1, 9, amount), node.transfer(2, 9, 100 + amount))
    node.mine(2)

    def watch(key):
        with closing(sqlite3.connect(tmp_path / "keys.db", isolation_level=None)) as db:
            db.execute("CREATE TABLE IF NOT EXISTS pools(value TEXT PRIMARY KEY)")
            db.execute("INSERT INTO pools VALUES (?)", [key])

    def add_a_key_meanwhile(calls):
        if any(13 in block_range(call) for call in calls):
            provider.gate = lambda calls: None
            watch(address(2))
            time.sleep(1)  # for the table to be read again

    watch(address(1))
    with Provider(node) as provider:
        provider.gate = add_a_key_meanwhile
        path = pools(tmp_path, None, 13, backend_type="SQLite", path="keys.db")
        found = rows(turbo("-f", path, "--rpc", f"ethereum={provider.url}"))
    amounts = [int(row["amount"]) for row in found]
    assert [amount for amount in amounts if amount < 100] == list(range(12)) and 111 in amounts


def test_a_url_that_fails_or_lags_is_set_aside(provider, history, tmp_path):
    def refuse_ranges(calls):
        if any(map(block_range, calls)):
            raise Refusal(503)

    old_head = {"result": history.call("eth_getBlockByNumber", "0x2", False)}
    provider.gate = refuse_ranges
    with Provider(history) as lagging:
        lagging.rule = lambda call, _: old_head if "latest" in call["params"] else None
        urls = f"{lagging.url} {provider.url} {history.url}"
        assert backfill(tmp_path, urls, "logs") == expected.logs(history.blocks)
        assert provider.interventions > 0 and not lagging.asked("eth_getLogs")


def test_another_public_chain_is_refused(provider, history, tmp_path):
    provider.rule = lambda call, _: (
        {"result": hex(8453)} if call["method"] == "eth_chainId" else None
    )
    path = printer(tmp_path, dataset("logs"))
    assert "serves base (chain id 8453)" in fail(path, 2, "--rpc", f"ethereum={provider.url}")
    urls = "--rpc", f"ethereum={history.url}", "--rpc", f"ethereum={provider.url}"
    assert "another URL serves 31337" in fail(path, 2, *urls)


def test_the_secret_goes_to_the_first_host_and_calls_keep_the_rate(provider, history, tmp_path):
    source = dataset("blocks", filter="number < 20", secret_name="NODE", max_calls_per_second=40)
    with Provider(history) as spare:
        urls = "--rpc", f"ethereum={provider.url}", "--rpc", f"ethereum={spare.url}"
        path, began = printer(tmp_path, source, job=True), time.monotonic()
        assert len(rows(turbo("-f", path, *urls, env={"TURBO_SECRET_NODE": "Bearer k3y"}))) == 20
        assert time.monotonic() - began > 0.5
        assert {each.headers.get("Authorization") for each in provider.requests} == {"Bearer k3y"}
        assert {each.headers.get("Authorization") for each in spare.requests} == {None}


def test_logs_with_a_block_hash_of_their_own(provider, history, tmp_path):
    def rule(call, answer):
        if call["method"] in ("eth_getLogs", "eth_getBlockReceipts"):
            own = [one | {"blockHash": words(one["blockNumber"])} for one in answer["result"]]
            return {"result": own}

    provider.rule = rule
    found = backfill(tmp_path, provider.url, "logs", "SELECT id, data FROM src")
    assert [row["data"] for row in found] == [log["data"] for log in expected.logs(history.blocks)]


ODDITIES = {
    "null for none": lambda wanted, logs: {"result": logs or None},
    "few addresses": lambda wanted, logs: (
        failure(-32602, "exceed max addresses") if len(wanted.get("address", [])) > 1 else None
    ),
    "no blockHash": lambda wanted, logs: (
        failure(-32602, "invalid argument 0") if "blockHash" in wanted else None
    ),
}


@pytest.mark.parametrize("name", ODDITIES)
def test_odd_answers_to_eth_get_logs(provider, history, tmp_path, name):
    provider.rule = lambda call, answer: (
        ODDITIES[name](call["params"][0], answer["result"])
        if call["method"] == "eth_getLogs"
        else None
    )
    query = f"SELECT * FROM src WHERE address IN {tuple(history.tokens)}"
    wanted = [log for log in expected.logs(history.blocks) if log["address"] in history.tokens]
    assert backfill(tmp_path, provider.url, "logs", query) == wanted and provider.interventions


def test_a_repeated_log_index_and_a_wide_number(provider, history, tmp_path):
    def rule(call, answer):
        if call["method"] == "eth_getLogs":
            return {"result": [log | {"logIndex": "0x0"} for log in answer["result"]]}
        if call["method"] == "eth_getBlockByNumber":
            return {"result": answer["result"] | {"gasLimit": hex(2**64)}}

    provider.rule = rule
    ids = {row["id"] for row in backfill(tmp_path, provider.url, "logs")}
    assert len(ids) == len(expected.logs(history.blocks))
    assert len(backfill(tmp_path, provider.url, "blocks", "SELECT id FROM src", last=3)) == 4
    assert "gas_limit" in job(tmp_path, provider.url, "blocks", last=3).stderr


def test_edge_logs(history, tmp_path):
    source = dataset("edge.evm.logs", rpc_url=history.url, filter="block_number <= 9")
    found = rows(turbo("-f", printer(tmp_path, source, job=True)))
    assert found == [
        log | {"id": log["id"][4:], "topics": log["topics"].split(","), "removed": False}
        for log in expected.logs(history.blocks[:10])
    ]


def test_a_long_scan_without_a_filter_is_announced(provider, tmp_path):
    provider.rule = lambda call, answer: (
        {"result": answer["result"] | {"number": hex(10**7)}}
        if "latest" in call["params"]
        else None
    )
    path = printer(tmp_path, dataset("erc20_transfers"))
    with running(path, "--rpc", f"ethereum={provider.url}", "--redirect", "-") as runner:
        wait_until(lambda: "no condition can go to the node" in runner.log.read_text(), runner)
