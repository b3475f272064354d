"""Through a provider's limits and faults, every row still comes exactly once."""

import gzip
import itertools
import time
import zlib

import pytest
from evm import expected
from evm.anvil import address, words
from evm.provider import Provider, Refusal, block_range, failure
from evm.sources import backfill, dataset, job, printer
from harness import rows, turbo


def refuse(call, status, code, message, **more):
    answer = failure(code, message, **more)
    if status == 200:
        return answer
    raise Refusal(status, {"jsonrpc": "2.0", "id": call["id"]} | answer)


@pytest.fixture
def check(provider, history, tmp_path):
    def run(name="logs", wanted=expected.logs, **keys):
        assert backfill(tmp_path, provider.url, name, **keys) == wanted(history.blocks)
        assert provider.interventions > 0

    return run


RANGE_CAPS = {
    "Infura": (200, -32602, "range 1000000 exceeds limit of 10000"),
    "Alchemy": (400, -32600, "You can make eth_getLogs requests with up to a 500 block range."),
    "QuickNode": (413, -32614, "eth_getLogs is limited to a 10,000 range"),
    "BSC": (200, -32000, "exceed maximum block range: 5000"),
    "Coinbase": (200, -32005, "please limit the query to at most 1000 blocks"),
    "Chainstack": (200, -32602, "Block range limit exceeded"),
    "large": (200, -32000, "block range is too large"),
    "wide": (200, -32000, "block range is too wide"),
    "max": (200, -32000, "Max range: 800"),
}
SIZE_CAPS = {
    "Infura": (
        200,
        -32005,
        "query returned more than 10000 results. Try with this block range [0x0, 0x7].",
    ),
    "Alchemy": (400, -32602, "Log response size exceeded. Try a 2K block range."),
    "reth": (200, -32602, "query exceeds max results 20000, retry with the range 0-7"),
    "Arbitrum": (200, -32000, "logs matched by query exceeds limit of 10000"),
    "other": (200, -32000, "response too large"),
}
PASSING_FAULTS = {
    "Alchemy": (429, 429, "Your app has exceeded its compute units per second capacity."),
    "Infura": (200, -32005, "project ID request rate limited"),
    "QuickNode": (429, -32007, "15/second request limit reached - reduce calls"),
    "credits": (200, -32012, "credits limited to 300"),
    "header": (200, -32000, "header not found"),
    "gateway": (502, -32603, "Bad Gateway"),
}


@pytest.mark.parametrize("name", RANGE_CAPS)
def test_a_cap_on_the_range(provider, check, name):
    provider.rule = lambda call, _: (
        refuse(call, *RANGE_CAPS[name]) if len(block_range(call)) > 3 else None
    )
    check()
    assert provider.interventions <= 4, "the cap is learnt"


@pytest.mark.parametrize("name", SIZE_CAPS)
def test_a_cap_on_the_results(provider, check, name):
    def rule(call, answer):
        if block_range(call) and len(answer["result"]) > 6:
            return refuse(call, *SIZE_CAPS[name])

    provider.rule = rule
    check()


@pytest.mark.parametrize("has_block_receipts", [True, False])
@pytest.mark.parametrize("depth", [10, 200], ids=["by range", "by hash"])
def test_a_silent_cap_within_one_block(provider, history, tmp_path, depth, has_block_receipts):
    """The receipts of one block have 1,500 logs more, and eth_getLogs stops at 1,000."""
    wanted = expected.logs(history.blocks)
    block = history.blocks[wanted[0]["block_number"]]
    last = [log for receipt in block["receipts"] for log in receipt["logs"]][-1]
    more = [last | {"logIndex": hex(int(last["logIndex"], 16) + 1 + i)} for i in range(1500)]

    def swell(logs):
        return [each for log in logs for each in ([log, *more] if log == last else [log])]

    def swell_receipt(receipt):
        return receipt | {"logs": swell(receipt["logs"])}

    def rule(call, answer):
        match call["method"]:
            case "eth_getLogs":
                return {"result": swell(answer["result"])[:1000]}
            case "eth_getTransactionReceipt":
                return {"result": swell_receipt(answer["result"])}
            case "eth_getBlockReceipts" if has_block_receipts:
                return {"result": [swell_receipt(receipt) for receipt in answer["result"]]}
            case "eth_getBlockReceipts":
                return failure(-32601, "Method not found")

    provider.rule = rule
    ids = [row["id"] for row in backfill(tmp_path, provider.url, "logs", reorg_depth=depth)]
    assert len(ids) == len(set(ids)) == len(wanted) + len(more)


@pytest.mark.parametrize("cap", [200, 256, 333])
def test_a_silent_cap_of_any_size(provider, history, tmp_path, cap):
    """Each log is there 20 times."""

    def rule(call, answer):
        if call["method"] == "eth_getLogs":
            logs = [
                log | {"logIndex": hex(20 * int(log["logIndex"], 16) + i)}
                for log in answer["result"]
                for i in range(20)
            ]
            return {"result": logs[:cap]}

    provider.rule = rule
    found = backfill(tmp_path, provider.url, "logs", "SELECT id FROM src")
    assert (
        len(found) == len({row["id"] for row in found}) == 20 * len(expected.logs(history.blocks))
    )


@pytest.mark.parametrize("name", ["logs", "erc721_transfers"])
def test_a_node_that_has_pruned_its_logs_is_not_believed(provider, history, tmp_path, name):
    provider.rule = lambda call, _: {"result": []} if call["method"] == "eth_getLogs" else None
    start = next(log["block_number"] for log in expected.logs(history.blocks[10:])) - 3
    found = backfill(tmp_path, provider.url, name, start_at=start)
    assert found == getattr(expected, name)(history.blocks[start:])


@pytest.mark.parametrize(
    "message", ["Please specify an address in your request", "query returned more than 10 results"]
)
def test_a_node_need_not_give_unwanted_logs(provider, history, tmp_path, message):
    """Its blooms promise anything, so that each empty answer is checked."""

    def rule(call, answer):
        if call["method"] == "eth_getBlockByNumber":
            return {"result": answer["result"] | {"logsBloom": "0x0" + "f" * 511}}
        if call["method"] != "eth_getLogs":
            return None
        return None if "address" in call["params"][0] else failure(-32701, message)

    provider.rule = rule
    wanted = f"SELECT * FROM src WHERE address = '{history.multi_token}'"
    assert backfill(tmp_path, provider.url, "logs", wanted) == []
    assert any("address" not in params[0] for params in provider.asked("eth_getLogs"))


@pytest.mark.parametrize(
    "status, message, times",
    [(503, "Service temporarily not available", 1), (504, "timeout", 6)],
)
def test_a_busy_status_outranks_the_words(provider, history, tmp_path, status, message, times):
    def rule(call, _):
        if call["params"][:1] == ["0x0"] and provider.interventions < times:
            return refuse(call, status, -32000, message)

    provider.rule = rule
    found = backfill(tmp_path, provider.url, "blocks", last=0)
    assert found == expected.raw_blocks(history.blocks[:1]) and provider.interventions == times


def test_a_long_message_is_not_cut_within_the_key(provider, tmp_path):
    key = "k3y0f7h3u53r"
    provider.rule = lambda call, _: failure(-32601, "." * 590 + key)
    done = job(tmp_path, f"{provider.url}/v2/{key}", "logs")
    assert done.returncode and "...***" in done.stderr and "k3y" not in done.stderr


def test_a_reply_over_8_mib_is_asked_for_in_parts(provider, check):
    """Only the size tells it apart from a true answer of no logs."""

    def rule(call, _):
        if len(block_range(call)) > 3 and 2 in block_range(call):
            return {"result": [], "padding": " " * (8 << 20)}

    provider.rule = rule
    check()


def test_a_single_block_may_be_larger(provider, check):
    def rule(call, answer):
        if 2 in block_range(call):
            return {"result": answer["result"], "padding": " " * (8 << 20)}

    provider.rule = rule
    check()


@pytest.mark.parametrize("name", PASSING_FAULTS)
def test_a_fault_that_passes(provider, check, name):
    count = itertools.count(1)
    provider.rule = lambda call, _: (
        refuse(call, *PASSING_FAULTS[name]) if next(count) % 23 == 0 else None
    )
    check()


@pytest.mark.parametrize(
    "reply", [(), (200, b'[{"jsonrpc":"2.0","id":0,"resu'), (200, b"[]"), (503, b"<html>")]
)
def test_cut_connections_and_broken_replies(provider, check, reply):
    count = itertools.count(1)

    def gate(calls):
        if next(count) % 6 == 0:
            raise Refusal(*reply)

    provider.gate = gate
    check()


@pytest.mark.parametrize("most, message", [(1, "Invalid request"), (3, "batch size too large")])
def test_a_cap_on_batches(provider, check, most, message):
    def gate(calls):
        if len(calls) > most:
            raise Refusal(200, {"jsonrpc": "2.0", "id": None} | failure(-32600, message))

    provider.gate = gate
    check("transactions", expected.raw_transactions)
    check()


def test_the_wait_that_a_provider_asks_for_is_kept(provider, check):
    times = []

    def rule(call, _):
        times.append(time.monotonic())
        if len(times) == 1:
            return failure(-32005, "request rate limited", data={"rate": {"backoff_seconds": 1}})

    provider.rule = rule
    check()
    assert times[1] - times[0] >= 1


def test_max_block_range(provider, tmp_path):
    backfill(tmp_path, provider.url, "logs", max_block_range=3)
    assert max(len(block_range(call)) for call in provider.calls) == 3


def test_a_lagging_server_s_empty_range_is_not_believed(provider, check):
    """Every fifth request goes to a server that has only 30 blocks."""
    count, is_lagging = itertools.count(), False

    def gate(calls):
        nonlocal is_lagging
        is_lagging = next(count) % 5 == 4

    def rule(call, answer):
        result = answer["result"]
        if call["method"] == "eth_chainId":
            return None
        if is_lagging and call["method"] == "eth_getLogs":
            return {"result": [log for log in result if int(log["blockNumber"], 16) < 30]}
        if is_lagging and int(result["number"], 16) >= 30:
            return {"result": None}

    provider.gate, provider.rule = gate, rule
    check()


def once_for_each_call(spoil):
    """A rule that spoils the first answer that has logs, by range and by hash. Of a range, only
    the last block's hash is known to us, so the answer must have logs of that block."""
    seen = set()

    def rule(call, answer):
        if call["method"] == "eth_getLogs" and answer["result"]:
            blocks = block_range(call)
            is_at_end = not blocks or int(answer["result"][-1]["blockNumber"], 16) == blocks[-1]
            if is_at_end and (kind := bool(blocks)) not in seen:
                seen.add(kind)
                return {"result": spoil(answer["result"])}

    return rule


SPOILERS = {
    "twice": lambda logs: logs + logs[-1:],
    "reversed": lambda logs: logs[::-1],
    "other block": lambda logs: [log | {"blockNumber": "0xfff"} for log in logs],
    "other fork": lambda logs: [log | {"blockHash": words(1)} for log in logs],
    "removed": lambda logs: [log | {"removed": True} for log in logs],
    "no list": lambda logs: {"logs": logs},
    "no logs": lambda logs: [1, None, "x"],
}


@pytest.mark.parametrize("name", SPOILERS)
def test_inconsistent_logs_are_fetched_again(provider, check, name):
    provider.rule = once_for_each_call(SPOILERS[name])
    check()


@pytest.mark.parametrize(
    "name, wanted", [("logs", expected.logs), ("erc20_transfers", expected.erc20_transfers)]
)
def test_a_new_block_s_logs_may_be_late(provider, check, name, wanted):
    count = itertools.count()

    def rule(call, answer):
        if call["method"] == "eth_getLogs" and not block_range(call) and answer["result"]:
            return {"result": []} if next(count) < 3 else None

    provider.rule = rule
    check(name, wanted)


def test_late_receipts_are_fetched_again(provider, check):
    spoilers = iter(
        [
            lambda all: None,
            lambda all: all[:-1],
            lambda all: [one | {"blockHash": words(1)} for one in all],
        ]
    )

    def rule(call, answer):
        if call["method"] == "eth_getBlockReceipts" and call["params"] == ["0x78"]:
            return (spoil := next(spoilers, None)) and {"result": spoil(answer["result"])}

    provider.rule = rule
    check("transactions", expected.raw_transactions)
    assert provider.interventions == 3


def test_a_block_that_cannot_be_had_stops_the_run_there(provider, history, tmp_path):
    refusal = failure(-32005, "query returned more than 10000 results")
    block = next(log["block_number"] for log in expected.logs(history.blocks[50:]))

    def rule(call, _):
        if block in block_range(call):
            return refusal
        return failure(-32601, "Method not found") if "Receipt" in call["method"] else None

    provider.rule = rule
    done = job(tmp_path, provider.url, "logs")
    assert done.returncode == 1 and f"block {block} need its receipts" in done.stderr
    assert done.stdout.count("\n") <= len(expected.logs(history.blocks[:block]))
    provider.rule = lambda call, _: None
    rest = job(tmp_path, provider.url, "logs")
    ids = {line.split('"')[3] for line in (done.stdout + rest.stdout).splitlines()}
    assert ids == {log["id"] for log in expected.logs(history.blocks)}


def test_no_message_shows_the_key(provider, tmp_path):
    def gate(calls):
        raise Refusal(401, b"unknown key k3y0f7h3u53r")

    provider.gate = gate
    done = job(tmp_path, provider.url + "/v2/k3y0f7h3u53r", "logs")
    assert done.returncode == 2 and "HTTP 401" in done.stderr and "k3y" not in done.stderr


def test_a_value_that_is_no_number_stops_the_run(provider, tmp_path):
    provider.rule = once_for_each_call(lambda logs: [logs[0] | {"transactionIndex": "0xzz"}])
    done = job(tmp_path, provider.url, "logs")
    assert done.returncode == 1 and "transaction_index: '0xzz' is not a number" in done.stderr


def test_a_node_that_hangs_at_the_start_is_given_up(endpoint, tmp_path):
    endpoint.answer = lambda request: time.sleep(20)
    done = job(tmp_path, endpoint.url, "logs", timeout="1s")
    assert done.returncode == 1 and f"{endpoint.url}: eth_getBlockByNumber" in done.stderr
    assert "no reply within 1 s" in done.stderr and len(endpoint.requests) == 1


@pytest.mark.parametrize("name, wanted", [("logs", expected.logs), ("blocks", expected.raw_blocks)])
def test_a_node_that_hangs_later_is_asked_again(provider, history, tmp_path, name, wanted):
    count = itertools.count()
    provider.answer = lambda request: (
        time.sleep(20) if next(count) == 3 else provider.relay(request)
    )
    done = job(tmp_path, provider.url, name, timeout="2s")
    assert rows(done) == wanted(history.blocks) and "no reply within 2 s" in done.stderr


def test_a_reply_over_256_mib_stops_the_run(provider, tmp_path):
    packer = zlib.compressobj(wbits=31)
    start, more = (
        packer.compress(b" " * 2**20) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2)
    )

    def gate(calls):
        if calls[0]["params"][:1] == ["0x0"]:
            raise Refusal(200, start + more * 256, {"Content-Encoding": "gzip"})

    provider.gate = gate
    done = job(tmp_path, provider.url, "blocks", last=0)
    assert done.returncode == 1 and '["0x0",false]: the reply is over 256 MiB' in done.stderr
    assert provider.interventions == 1


def test_a_node_that_is_away_for_a_while_is_waited_for(provider, history, tmp_path):
    outage = iter([False] * 3 + [True] * 8)

    def gate(calls):
        if next(outage, False):
            raise Refusal()

    provider.gate = gate
    done = job(tmp_path, provider.url, "logs")
    assert rows(done) == expected.logs(history.blocks) and "trying again" in done.stderr


def test_a_reply_that_is_too_large_is_split(provider, check):
    body = gzip.compress(b"[" + b" " * (8 << 20) + b"]", 1)

    def gate(calls):
        if block_range(calls[-1]) and not provider.interventions:
            raise Refusal(200, body, {"Content-Encoding": "gzip"})

    provider.gate = gate
    check()
    assert any(len(block_range(call)) == 2 and block_range(call)[0] < 16 for call in provider.calls)


@pytest.mark.parametrize(
    "reply, cause",
    [
        (b"<html>", "not JSON-RPC"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"id":0,"result":{"number":"0x1"}}', "did not give that block"),
    ],
    ids=["page", "deep", "partial"],
)
def test_what_is_no_node_is_refused(endpoint, tmp_path, reply, cause):
    endpoint.answer = lambda request: (200, reply)
    done = job(tmp_path, endpoint.url, "logs")
    assert done.returncode and cause in done.stderr


@pytest.mark.parametrize("wants_address", [False, True])
def test_a_range_that_begins_among_pruned_blocks_is_not_believed(
    provider, history, tmp_path, wants_address
):
    def rule(call, answer):
        if call["method"] != "eth_getLogs":
            return None
        if wants_address and "address" not in call["params"][0]:
            return failure(-32701, "Please specify an address in your request")
        return {
            "result": [log for log in answer["result"] if int(log["blockNumber"], 16) >= start + 2]
        }

    token = history.tokens[0]
    logs = [log for log in expected.logs(history.blocks[10:]) if log["address"] == token]
    blocks = {log["block_number"] for log in logs}
    start = min(block for block in blocks if block + 2 in blocks)
    provider.rule = rule
    query = f"SELECT * FROM src WHERE address = '{token}'"
    found = backfill(tmp_path, provider.url, "logs", query, start_at=start)
    assert found == [log for log in logs if log["block_number"] >= start]


def test_a_spare_has_a_silent_cap_of_its_own(provider, history, tmp_path):
    def padded(call, answer):
        logs = answer["result"] if call["method"] == "eth_getLogs" else []
        return [
            log | {"logIndex": hex(20 * int(log["logIndex"], 16) + i)}
            for log in logs
            for i in range(20)
        ]

    def first(call, answer):
        if block_range(call) and block_range(call)[0] > 40:
            raise Refusal(503)
        return {"result": logs} if (logs := padded(call, answer)) else None

    provider.rule = first
    source = dataset("logs", filter="block_number <= 100", reorg_depth=10, max_block_range=20)
    with Provider(history) as spare:
        spare.rule = lambda *both: {"result": logs[:250]} if (logs := padded(*both)) else None
        urls = [part for each in (provider, spare) for part in ("--rpc", f"ethereum={each.url}")]
        found = rows(turbo("-f", printer(tmp_path, source, job=True), *urls))
    assert len(found) == 20 * len(expected.logs(history.blocks[:101]))


@pytest.mark.parametrize(
    "name, method", [("traces", "trace_block"), ("transactions", "eth_getBlockReceipts")]
)
def test_a_lone_transaction_s_details_may_be_late(provider, history, tmp_path, name, method):
    whole, count = backfill(tmp_path, history.url, name, start_at=120), itertools.count()
    provider.rule = lambda call, _: (
        {"result": []} if call["method"] == method and next(count) < 5 else None
    )
    assert backfill(tmp_path, provider.url, name, start_at=120) == whole != []


def test_traces_of_only_the_first_transaction_are_fetched_again(provider, history, tmp_path):
    number = next(
        i for i, block in enumerate(history.blocks) if len(block["transactions"]) > 2 and i > 5
    )
    keys = {"start_at": number, "last": number}
    cuts = iter([1])

    def rule(call, answer):
        if call["method"] == "trace_block":
            return {"result": answer["result"][: next(cuts, None)]}

    provider.rule = rule
    found = backfill(tmp_path, provider.url, "traces", **keys)
    assert len({row["transaction_hash"] for row in found}) > 2


def test_what_was_taken_on_trust_is_not_cached(provider, history, tmp_path):
    provider.rule = lambda call, _: {"result": []} if call["method"] == "eth_getLogs" else None
    assert backfill(tmp_path, provider.url, "logs", trust_node=True) == []
    assert backfill(tmp_path, history.url, "logs") == expected.logs(history.blocks)


@pytest.mark.parametrize("status", [403, 404, 429])
def test_one_refusal_by_a_proxy_is_waited_out(provider, check, status):
    refusals = iter(
        [Refusal(status, failure(-32005, "limit exceeded") if status == 429 else b"no")]
    )

    def gate(calls):
        if any(map(block_range, calls)) and (refusal := next(refusals, None)):
            raise refusal

    provider.gate = gate
    check()
    asked = [block_range(call) for call in provider.calls if block_range(call)]
    assert asked[0] == asked[1]


def test_the_chain_s_id_is_asked_for_until_it_comes(provider, tmp_path):
    answers = iter([failure(-32005, "rate limit")])
    provider.rule = lambda call, _: (
        next(answers, {"result": "0x2105"}) if call["method"] == "eth_chainId" else None
    )
    assert "serves base" in job(tmp_path, provider.url, "logs").stderr


def test_under_a_rate_logs_still_come_with_their_header(provider, history, tmp_path):
    def gate(calls):
        is_range = any(len(block_range(call)) > 1 for call in calls)
        provider.interventions += is_range and calls[0]["method"] != "eth_getBlockByNumber"

    provider.gate = gate
    query = f"SELECT * FROM src WHERE sender = '{address(3)}' OR recipient = '{address(3)}'"
    assert backfill(
        tmp_path, provider.url, "erc20_transfers", query, last=30, max_calls_per_second=25
    )
    assert provider.interventions == 0
