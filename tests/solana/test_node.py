"""Solana's datasets, from a server that replays getBlock replies and fails as Agave does."""

import json
import signal
import sqlite3
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import SHELL, rows, turbo
from solana_samples import (
    SYSTEM,
    TOKEN,
    TOKEN_2022,
    instruction,
    packed,
    token_balance,
    transaction,
)

SKIPPED = "Slot {} was skipped, or missing due to ledger jump to recent snapshot"
NOT_YET = "Block not available for slot {}"


class RefusalError(Exception):
    """A JSON-RPC error: its code and message."""


class Node(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.blocks = {}
        self.lost = set()  # the slots of blocks that it calls skipped
        self.failures = {}  # for a slot, what it says before it gives the block
        self.asked = []

    def add(self, slot, transactions=(), **members):
        parent = max(self.blocks, default=slot - 1)
        block = {"blockhash": f"hash{slot}", "previousBlockhash": f"hash{parent}"}
        block |= {"parentSlot": parent, "blockHeight": len(self.blocks), "blockTime": 60 * slot}
        self.blocks = self.blocks | {slot: block | {"transactions": transactions} | members}

    def get_block(self, slot, options):
        self.asked.append(options)
        if self.failures.get(slot):
            raise RefusalError(*self.failures[slot].pop(0))
        if slot > max(self.blocks):
            raise RefusalError(-32004, NOT_YET.format(slot))
        if slot not in self.blocks or slot in self.lost:
            raise RefusalError(-32007, SKIPPED.format(slot))
        block = dict(self.blocks[slot])
        if not options["rewards"]:
            block.pop("rewards", None)
        transactions = block.pop("transactions")
        if options["transactionDetails"] == "signatures":
            block["signatures"] = [each["transaction"]["signatures"][0] for each in transactions]
        elif options["transactionDetails"] == "full":
            newest = max([0, *{each["version"] for each in transactions or []} - {"legacy"}])
            if newest > options["maxSupportedTransactionVersion"]:
                raise RefusalError(-32015, f"Transaction version ({newest}) is not supported by…")
            block["transactions"] = transactions
        return block

    def answer(self, call):
        *numbers, options = call["params"]
        assert options["commitment"] == "finalized"
        methods = {
            "getSlot": lambda: max(self.blocks),
            "getBlock": lambda slot: self.get_block(slot, options),
            "getBlocksWithLimit": lambda first, count: [
                slot for slot in self.blocks if slot >= first and slot not in self.lost
            ][:count],
        }
        try:
            return {"id": call["id"], "result": methods[call["method"]](*numbers)}
        except RefusalError as refusal:
            code, message = refusal.args
            return {"id": call["id"], "error": {"code": code, "message": message}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        calls = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.answer
        reply = list(map(answer, calls)) if isinstance(calls, list) else answer(calls)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def node():
    with serving(Node()) as server:
        yield server


@pytest.fixture
def arguments(node, tmp_path):
    def arguments(dataset, sinks=None, **keys):
        source = {"type": "dataset", "dataset_name": f"solana.{dataset}", "poll_interval": "10ms"}
        sinks = {"out": {"type": "print", "from": "chain", "batch_size": 1}} | (sinks or {})
        path = tmp_path / "pipeline.yaml"
        path.write_text(json.dumps({"sources": {"chain": source | keys}, "sinks": sinks}))
        return ["-f", path, "--rpc", f"solana=http://127.0.0.1:{node.server_port}"]

    return arguments


@pytest.fixture
def read(arguments):
    def read(dataset, first=100, last=100):
        found = rows(turbo(*arguments(dataset, start_block=first, end_block=last)))
        assert all(row.pop("_gs_op") == "i" for row in found)
        return found

    return read


def columns(found, names):
    return [tuple(row[name] for name in names.split()) for row in found]


# ---- The rows of each dataset

# A program moves tokens between accounts 1, 2 and 5 to 7. The last two live for just a moment.
SWAP = transaction(
    "swap",
    ["payer", "wallet", "pool", "exchange", TOKEN],
    [instruction(4, [1, 2, 0], packed("BQ", 3, 2**64 - 1)), instruction(3, [5, 8], "")],
    version=0,
    loadedAddresses={"writable": ["vault", "brief", "briefer"], "readonly": ["gold", TOKEN_2022]},
    innerInstructions=[
        {
            "index": 1,
            "instructions": [
                instruction(9, [5, 8, 6, 3], packed("BQB", 12, 70, 2)),
                instruction(9, [7, 8], packed("B32x", 18)),
                instruction(9, [6, 7, 0], packed("BQ", 3, 7)),
                instruction(3, [1, 2, 0], packed("BQ", 3, 1)),
            ],
        }
    ],
    preTokenBalances=[token_balance(2, "silver", 0, 9), token_balance(5, "gold", 70, 2)],
    postTokenBalances=[token_balance(2, "silver", 2**64 - 1, 9)],
)
FAILED = transaction(
    "failed",
    ["payer", "wallet", TOKEN],
    [instruction(2, [1, 1, 0], packed("BQ", 3, 5))],
    version=1,
    err={"InstructionError": [0, {"Custom": 1}]},
)
ANCIENT = transaction("ancient", ["payer", SYSTEM], []) | {"meta": None}
FAILURE = '{"InstructionError":[0,{"Custom":1}]}'
REWARDS = [
    {"pubkey": "voter", "lamports": -3, "postBalance": 9, "rewardType": "Rent", "commission": 5},
    {
        "pubkey": "leader",
        "lamports": 25,
        "postBalance": 99,
        "rewardType": "Fee",
        "commission": None,
    },
]
PLACE = {"block_slot": 100, "block_hash": "hash100", "block_timestamp": "1970-01-01T01:40:00"}


@pytest.fixture
def block(node):
    node.add(100, [SWAP, FAILED, ANCIENT], rewards=REWARDS)


def test_blocks(node, block, read):
    node.add(102, blockTime=None)
    first, skipped, empty = read("blocks", 100, 102)
    assert first == {
        "id": "100",
        "slot": 100,
        "parent_slot": 99,
        "hash": "hash100",
        "timestamp": "1970-01-01T01:40:00",
        "height": 0,
        "previous_block_hash": "hash99",
        "transaction_count": 3,
        "leader_reward": 25,
        "leader": "leader",
        "skipped": False,
    }
    known = {"id": "101", "slot": 101, "transaction_count": 0, "skipped": True}
    assert skipped == dict.fromkeys(first) | known
    assert columns([empty], "parent_slot timestamp leader skipped") == [(100, None, None, False)]
    assert {options["transactionDetails"] for options in node.asked} == {"signatures"}


def test_transactions(block, read):
    swap, failed, ancient = read("transactions")
    assert failed == PLACE | {
        "id": "100_1",
        "index": 1,
        "accounts": ["payer", "wallet", TOKEN],
        "balance_changes": [
            {"account": "payer", "before": 10**10, "after": 10**10 - 5000},
            {"account": "wallet", "before": 10**10 + 1, "after": 10**10 + 1},
            {"account": TOKEN, "before": 10**10 + 2, "after": 10**10 + 2},
        ],
        "recent_block_hash": "recent",
        "signature": "failed",
        "err": FAILURE,
        "status": 0,
        "compute_units_consumed": 150,
        "fee": 5000,
        "log_messages": ["a log"],
    }
    assert swap["accounts"][4:] == [TOKEN, "vault", "brief", "briefer", "gold", TOKEN_2022]
    assert columns([swap, ancient], "err status fee") == [(None, 1, 5000), (None, None, None)]
    assert ancient["balance_changes"] is None


def test_instructions(block, read):
    found = read("instructions")
    assert columns(found, "id parent_index index program_id accounts") == [
        ("100_0_0", None, 0, TOKEN, ["wallet", "pool", "payer"]),
        ("100_0_1", None, 1, "exchange", ["vault", "gold"]),
        ("100_0_1_0", 1, 0, TOKEN_2022, ["vault", "gold", "brief", "exchange"]),
        ("100_0_1_1", 1, 1, TOKEN_2022, ["briefer", "gold"]),
        ("100_0_1_2", 1, 2, TOKEN_2022, ["brief", "briefer", "payer"]),
        ("100_0_1_3", 1, 3, "exchange", ["wallet", "pool", "payer"]),
        ("100_1_0", None, 0, TOKEN, ["wallet", "wallet", "payer"]),
    ]
    rest = {"data": packed("BQ", 3, 5), "status": 0, "err": FAILURE, "signature": "failed"}
    assert found[-1].items() >= (PLACE | rest).items()


def test_tx_signature_is_the_signature(block, read, node):
    query = "SELECT tx_signature FROM solana.instructions WHERE block_slot = 100"
    rpc = f"solana=http://127.0.0.1:{node.server_port}"
    done = turbo("--rpc", rpc, "--format", "jsonl", "-c", query)
    assert columns(rows(done), "tx_signature") == columns(read("instructions"), "signature")


def test_transactions_with_instructions(block, read):
    found = read("transactions_with_instructions")
    assert [each for row in found for each in row.pop("instructions")] == [
        row | {"tx_fee": 5000, "tx_index": int(row["id"][4])} for row in read("instructions")
    ]
    pool = {"account": "pool", "mint": "silver", "owner": "owner", "decimals": 9}
    vault = {"account": "vault", "mint": "gold", "owner": "owner", "decimals": 2}
    assert [(row.pop("pre_token_balances"), row.pop("post_token_balances")) for row in found] == [
        ([pool | {"amount": 0}, vault | {"amount": 70}], [pool | {"amount": 2**64 - 1}]),
        (None, None),
        (None, None),
    ]
    assert found == read("transactions")


def test_token_transfers(block, read):
    found = read("token_transfers")
    assert columns(found, "id token_mint_address from_token_account to_token_account") == [
        ("100_0_0", "silver", "wallet", "pool"),
        ("100_0_1_0", "gold", "vault", "brief"),
        ("100_0_1_2", "gold", "brief", "briefer"),
    ]
    assert columns(found, "amount decimals") == [(2**64 - 1, 9), (70, 2), (7, 2)]
    assert set(columns(found, "block_slot block_timestamp signature")) == {
        (100, PLACE["block_timestamp"], "swap")
    }


def test_the_transfers_in_a_batch(node, read):
    """Each part is the number of its accounts, the size of its data, and the data."""
    parts = packed(
        "B BBBQ BBB32x BBBQB BBBQ", 255, 3, 9, 3, 5, 2, 33, 18, 4, 10, 12, 6, 2, 3, 9, 3, 7
    )
    batch = instruction(6, [1, 2, 0, 3, 5, 1, 5, 2, 0, 3, 4, 0], parts)
    keys = ["payer", "wallet", "pool", "brief", "briefer", "gold", TOKEN]
    meta = {
        "innerInstructions": [{"index": 1, "instructions": [batch]}],
        "preTokenBalances": [token_balance(1, "gold", 11, 2)],
    }
    node.add(100, [transaction("many", keys, [batch, instruction(0, [], "")], **meta)])
    found = read("token_transfers")
    assert columns(found, "id from_token_account to_token_account amount") == [
        (f"100_0_{place}_b{part}", *rest)
        for place in ("0", "1_0")
        for part, *rest in [
            (0, "wallet", "pool", 5),
            (2, "wallet", "pool", 6),
            (3, "brief", "briefer", 7),
        ]
    ]
    assert set(columns(found, "token_mint_address decimals")) == {("gold", 2)}


@pytest.mark.parametrize("parts", [(1,), (0, 2, 17), (2, 1, 17), (0, 0)])
def test_a_batch_that_cannot_have_run_stops_the_run(node, arguments, parts):
    batch = instruction(1, [0], packed(f"{1 + len(parts)}B", 255, *parts))
    node.add(100, [transaction("a", ["b", TOKEN], [batch])])
    done = turbo(*arguments("token_transfers", start_block=100, end_block=100))
    assert done.returncode == 1 and "transaction 0: its token Batch" in done.stderr, done.stderr


@pytest.mark.parametrize("recorded, warnings", [([], 0), (None, 1)])
def test_missing_inner_instructions_are_warned_of(node, arguments, recorded, warnings):
    for slot in 100, 101:
        node.add(slot, [FAILED, transaction("a", ["b"], [], innerInstructions=recorded)])
    done = turbo(*arguments("token_transfers", start_block=100, end_block=101))
    assert done.returncode == 0 and done.stderr.count("did not record the inner") == warnings


def test_a_transaction_may_have_256_accounts(node, read):
    node.add(100, [transaction("a", ["b"] * 256, [instruction(255, [255], "")])])
    assert len(read("native_balances")) == 256


def test_a_block_without_its_transactions_is_not_taken_for_empty(node, arguments):
    node.add(100, None)
    done = turbo(*arguments("transactions", start_block=100, end_block=100))
    assert done.returncode == 1 and "slot 100: the node left out" in done.stderr, done.stderr


def test_native_balances(block, read):
    found = read("native_balances")
    assert len(found) == 10 + 3
    payer = {"id": "100_1_0", "tx_index": 1, "signature": "failed", "account": "payer"}
    assert found[10] == PLACE | payer | {"amount_before": 10**10, "amount_after": 10**10 - 5000}


def test_rewards(node, block, read):
    found = read("rewards")
    assert columns(found, "id pub_key lamports post_balance reward_type commission") == [
        ("100_0", "voter", -3, 9, "Rent", 5),
        ("100_1", "leader", 25, 99, "Fee", None),
    ]
    assert found[0].items() >= PLACE.items()
    assert {options["transactionDetails"] for options in node.asked} == {"none"}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (transaction("a", ["b"], [instruction(1, [], "")]), "none with the index '1'"),
        (transaction("a", ["b"], [], postBalances=[]), "balances for only 0"),
        (transaction("a", ["b"], [], fee="dear"), "fee: "),
        (transaction("a", ["b"] * 257, []), "more than 256 accounts"),
        (SWAP | {"transaction": ["AQID", "base64"]}, "not in the json encoding"),
        (transaction("a", ["b"], [], version=2), "Transaction version (2) is not supported"),
    ],
)
def test_what_cannot_be_read_stops_the_run(node, arguments, bad, cause):
    node.add(100, [SWAP, bad])
    done = turbo(*arguments("transactions_with_instructions", start_block=100, end_block=100))
    assert (done.returncode, done.stdout) == (1, "") and cause in done.stderr, done.stderr


# ---- Slots


def add_blocks(node, slots):
    for slot in slots:
        node.add(slot, [transaction(f"in {slot}", ["payer", SYSTEM], [])])


def test_each_block_comes_once_through_gaps_and_failures(node, read):
    slots = [slot for slot in range(90, 700) if slot % 7 and not 200 < slot < 450]
    add_blocks(node, slots)
    node.failures = {
        101: [(-32007, SKIPPED.format(101))],
        150: [(-32004, NOT_YET.format(150)), (-32005, "Node is behind by 42 slots")],
        500: [(-32019, "Failed to query long-term storage; please try again")],
        601: [(-32014, "Block status not yet available for slot 601")],
    }
    found = read("transactions", 98, 602)
    assert [row["block_slot"] for row in found] == [slot for slot in slots if 98 <= slot <= 602]
    assert not any(node.failures.values())


def start(arguments):
    return subprocess.Popen(
        [SHELL, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


@pytest.mark.parametrize("last", [101, 103])
def test_a_lost_block_is_not_taken_for_a_skipped_slot(node, arguments, last):
    add_blocks(node, range(100, 104))
    node.lost = {101}
    with start(arguments("transactions", start_block=100, end_block=last)) as runner:
        warning = runner.stderr.readline()
        node.lost = set()
        printed = runner.stdout.readlines()
    assert "slot 101 has a block, but the node lacks it" in warning
    assert [json.loads(line)["block_slot"] for line in printed] == list(range(100, last + 1))


def test_a_block_that_the_node_has_dropped_stops_the_run(node, arguments):
    add_blocks(node, [100])
    gone = "Block 100 cleaned up, does not exist on node. First available block: 5000"
    node.failures = {100: [(-32001, gone)] * 100}
    done = turbo(*arguments("transactions", start_block=100))
    assert done.returncode == 1 and gone in done.stderr


def test_it_follows_from_the_latest_slot_and_resumes(node, arguments, tmp_path):
    table = {"type": "sqlite", "from": "chain", "path": "out.db", "table": "t", "batch_size": 1}

    def follow(until, then):
        with start(arguments("transactions", {"table": table})) as runner:
            try:
                for line in runner.stdout:
                    slot = json.loads(line)["block_slot"]
                    if slot == until:
                        break
                    add_blocks(node, then.pop(slot, []))
            finally:
                runner.send_signal(signal.SIGKILL)

    add_blocks(node, [98, 100])
    follow(105, {100: [101, 104], 104: [105]})
    add_blocks(node, [107, 108])
    follow(110, {108: [110]})
    with sqlite3.connect(tmp_path / "out.db") as db:
        stored = [slot for (slot,) in db.execute("SELECT block_slot FROM t ORDER BY 1")]
    assert stored[:6] == [100, 101, 104, 105, 107, 108]


def test_a_spare_gives_the_block_that_the_first_node_has_lost(node, arguments):
    with serving(Node()) as spare:
        for each in node, spare:
            add_blocks(each, range(100, 104))
        node.lost = {101}
        url = f"solana=http://127.0.0.1:{spare.server_port}"
        done = turbo(*arguments("transactions", start_block=100, end_block=103), "--rpc", url)
    assert [row["block_slot"] for row in rows(done)] == [100, 101, 102, 103]
