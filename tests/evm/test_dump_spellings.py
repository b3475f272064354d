"""Dumps as other tools spell them, which must give the rows that a node gives."""

import json
import random
import sqlite3
from contextlib import closing

import pytest
from evm import expected
from evm.anvil import TRANSFER, address, words
from evm.sources import dataset
from evm.test_dumps import (
    LOG,
    bare,
    check_logs,
    node_logs,
    read,
    read_with_a_stop,
    reply,
    split_log,
    write_csv,
    write_lines,
)
from harness import rows
from runs import succeed, write_nodes

HEX = "block_hash transaction_hash address contract_address data topic0 topic1 topic2 topic3 topics"


def respell(row, change):
    return {name: change(value) if name in HEX.split() else value for name, value in row.items()}


def without_prefix(text):
    return text.replace("0x", "").upper()


# ---- Cells


@pytest.mark.parametrize("marker", ["\\N", "<nil>", "NULL", "None"])
def test_a_marker_is_null(tmp_path, marker):
    log = split_log(LOG | {"address": address(1), "block_timestamp": 5, "transaction_index": 0})
    lacking = dict.fromkeys(["topic3", "block_timestamp", "transaction_index", "data"], marker)
    write_csv(tmp_path / "t.csv", [log | lacking])
    [row] = rows(read(tmp_path / "t.csv", "logs"))
    assert row["topics"] == LOG["topics"]
    assert row["block_timestamp"] is row["transaction_index"] is row["data"] is None

    write_csv(tmp_path / "t.csv", [LOG | {"topics": f"[{TRANSFER} {marker}]"}])
    assert rows(read(tmp_path / "t.csv", "logs"))[0]["topics"] == TRANSFER


@pytest.mark.parametrize("name", ["logs", "near.receipts"])
def test_a_marker_is_null_in_a_column_whose_type_is_inferred(tmp_path, name):
    fees = [4, "\\N", "<nil>"]
    write_csv(tmp_path / "t.csv", [LOG | {"id": n, "fee": fee} for n, fee in enumerate(fees)])
    done = read(tmp_path / "t.csv", name, "SELECT id, fee + 1 AS more FROM src")
    assert [row["more"] for row in rows(done)] == [5, None, None]


def test_a_dump_s_quotes_may_be_escaped(tmp_path):
    (tmp_path / "t.csv").write_text('id,note\na,"say \\"hi\\""\n')
    assert rows(read(tmp_path / "t.csv", "near.receipts", escape="\\"))[0]["note"] == 'say "hi"'


def test_a_checksummed_literal_matches_a_checksummed_dump(tmp_path):
    token = "0xdAC17F958D2ee523a2206206994597C13D831ec7"
    write_csv(tmp_path / "t.csv", [LOG | {"address": token}])
    done = read(tmp_path / "t.csv", "erc20_transfers", filter=f"address = '{token}'")
    assert [row["address"] for row in rows(done)] == [token.lower()]


@pytest.mark.parametrize("change", [without_prefix, str.upper])
def test_hex_in_any_case_with_or_without_0x(history, tmp_path, change):
    logs = expected.logs(history.blocks)
    assert "0x" in {log["data"] for log in logs}
    write_csv(tmp_path / "split.csv", [respell(split_log(log), change) for log in logs])
    check_logs(tmp_path / "split.csv", history.blocks)
    write_lines(tmp_path / "t.json", [respell(bare(log), change) for log in logs])
    check_logs(tmp_path / "t.json", history.blocks)


def test_topics_are_read_however_a_list_is_written(tmp_path):
    chance = random.Random(3)
    table, wanted = [], []
    for index in range(500):
        topics = [words(chance.getrandbits(256)) for _ in range(chance.randrange(5))]
        prefix, case = chance.choice(["0x", "", "\\x", "0X"]), chance.choice([str.lower, str.upper])
        quote, (left, right) = chance.choice(["", "'", '"']), chance.choice(["  ", "[]", "{}"])
        items = [quote + prefix + case(topic[2:]) + quote for topic in topics]
        items += ["null"] * chance.randrange(2)
        spelling = left + chance.choice([",", ", ", " "]).join(items) + right
        table.append(LOG | {"log_index": index, "topics": spelling})
        wanted.append(",".join(topics))
    write_csv(tmp_path / "t.csv", table)
    assert [row["topics"] for row in rows(read(tmp_path / "t.csv", "logs"))] == wanted


@pytest.mark.parametrize(
    "bad, cause",
    [
        ({"topic1": "Transfer"}, "'Transfer' is not 32 bytes of hex"),
        ({"topic1": words(1)[:-1] + "g"}, "is not 32 bytes of hex"),
        ({"topic1": "1"}, "'1' is not 32 bytes of hex"),
        ({"topic1": ""}, "topic1 is empty, but topic2 is not"),
        ({"data": "0xzz"}, "data: '0xzz' is not hex"),
        ({"data": "AAAF+w=="}, "data: 'AAAF+w==' is not hex"),
    ],
)
def test_what_is_not_hex_is_an_error(tmp_path, bad, cause):
    write_csv(tmp_path / "t.csv", [split_log(LOG), split_log(LOG) | bad])
    done = read(tmp_path / "t.csv", "logs")
    assert done.returncode == 1 and "t.csv:3" in done.stderr and cause in done.stderr, done.stderr


@pytest.mark.parametrize("save", [reply, list])
def test_null_topics_and_a_time_of_zero(history, tmp_path, save):
    first, second = node_logs(history.blocks)[:2]
    saved = save([first | {"topics": None}, second | {"blockTimestamp": "0x0"}])
    (tmp_path / "t.json").write_text(json.dumps(saved))
    first, second = expected.logs(history.blocks)[:2]
    assert rows(read(tmp_path / "t.json", "logs")) == [
        first | {"topics": ""},
        second | {"block_timestamp": None},
    ]


# ---- Two logs with one index


def twin(amount, **columns):
    return LOG | {"data": words(amount), "transaction_hash": words(1)} | columns


@pytest.mark.parametrize("name", ["logs", "erc20_transfers"])
def test_logs_with_one_index_all_reach_a_keyed_sink(tmp_path, name):
    other = twin(5, transaction_hash=words(2))
    table = [twin(5), twin(7, log_index=3), other, twin(6), twin(5), other, twin(5, block_number=2)]
    write_csv(tmp_path / "t.csv", table)
    done = read(tmp_path / "t.csv", name, "SELECT id FROM src")
    ids = ["log_1_2", "log_1_3", "log_1_2_r2", "log_1_2_r3", "log_1_2", "log_1_2_r2", "log_2_2"]
    assert [row["id"] for row in rows(done)] == ids
    assert done.stderr.count("different logs with one block and log_index") == 1

    sinks = {"out": {"type": "sqlite", "from": "src", "path": "out.db", "table": "t"}}
    path = write_nodes(tmp_path, {"src": dataset(name)}, sinks)
    succeed(path, "--dataset", f"src={tmp_path / 't.csv'}")
    with closing(sqlite3.connect(tmp_path / "out.db")) as database:
        assert {id for (id,) in database.execute("SELECT id FROM t")} == set(ids)


def test_a_removed_log_has_the_id_that_it_had(history, tmp_path):
    log = node_logs(history.blocks)[0]
    logs = [log, log | {"transactionHash": words(1)}]
    write_lines(tmp_path / "t.json", [reply(logs), reply([logs[1] | {"removed": True}])])
    first, second, removed = rows(read(tmp_path / "t.json", "logs"))
    assert second["id"] == first["id"] + "_r2" and removed == second | {"_gs_op": "d"}


def test_ids_stay_apart_across_chunks_and_a_resume(tmp_path):
    (tmp_path / "saved").mkdir()
    for i in range(20):
        table = [twin(i, block_number=i // 10, log_index=index) for index in range(1000)]
        write_csv(tmp_path / f"saved/{i:02}.csv", table)
    assert [row["id"] for row in read_with_a_stop(tmp_path, "logs")] == [
        f"log_{i // 10}_{index}" + (f"_r{i % 10 + 1}" if i % 10 else "")
        for i in range(20)
        for index in range(1000)
    ]


# ---- cryo


def wide(name, digits):
    number = int(digits)
    return {f"{name}_binary": words(number), f"{name}_string": digits, f"{name}_f64": float(number)}


def omit(row, *names):
    return {name: row[name] for name in row if name not in names}


@pytest.mark.parametrize(
    "name, column, cryo", [("erc20", "amount", "value"), ("erc721", "token_id", "token_id")]
)
def test_cryo_s_transfers(history, tmp_path, name, column, cryo):
    wanted = getattr(expected, f"{name}_transfers")(history.blocks)
    table = [
        omit(bare(row, address="erc20", sender="from_address", recipient="to_address"), column)
        | wide(cryo, row[column])
        for row in wanted
    ]
    only_binary = [
        omit(row, f"{cryo}_string") | {f"{cryo}_binary": row[f"{cryo}_binary"][2:]} for row in table
    ]
    for each in table, only_binary:
        write_csv(tmp_path / "t.csv", each)
        assert rows(read(tmp_path / "t.csv", f"{name}_transfers")) == wanted


def test_cryo_s_transactions(history, tmp_path):
    wanted = expected.raw_transactions(history.blocks)
    names = {"hash": "transaction_hash", "gas": "gas_limit", "receipt_gas_used": "gas_used"}
    table = [
        omit(bare(row, **names, block_timestamp="timestamp"), "value", "receipt_status")
        | wide("value", row["value"])
        | {"success": str(row["receipt_status"] == 1).lower()}
        for row in wanted
    ]
    write_csv(tmp_path / "t.csv", table)
    assert rows(read(tmp_path / "t.csv", "transactions")) == wanted

    query = (
        "SELECT id, gas_used + 1 AS more, receipt_gas_used, receipt_status FROM src WHERE success"
    )
    row = rows(read(tmp_path / "t.csv", "transactions", query))[0]
    assert (row["more"], row["receipt_status"]) == (int(row["receipt_gas_used"]) + 1, 1)


# ---- Traces

# The path, type, call type, error and status of each.
CALLS = [
    ("", "call", "call", None, 1),
    ("0", "call", "delegatecall", None, 1),
    ("1", "call", "callcode", "Reverted", 0),
    ("1,0", "call", "staticcall", None, 0),
    ("10", "create", None, None, 1),
    ("10,0", "suicide", None, None, 1),
]
PARTIES = {"from_address": address(1), "to_address": address(2), "value": "7"}


def trace(path, kind, call_type, error, status):
    place = {"block_number": 9, "transaction_hash": words(3), "transaction_index": 0}
    trace_id = f"{kind}_{words(3)}_{path.replace(',', '_')}"
    row = {"id": f"trace_9_{trace_id}", "trace_id": trace_id, "input": "0x01", "output": "0x02"}
    row |= {"trace_address": path, "trace_type": kind, "call_type": call_type, "reward_type": None}
    return row | place | PARTIES | {"error": error, "status": status, "gas": 5, "gas_used": 4}


def reward(index):
    row = trace("", "reward", None, None, 1)
    row |= dict.fromkeys(["transaction_hash", "transaction_index", "from_address"])
    row |= {"reward_type": "block", "trace_id": f"reward_9_{index}"}
    return row | {"id": f"trace_9_reward_9_{index}"}


def cryo_trace(row):
    creates, rewards = row["trace_type"] == "create", row["trace_type"] == "reward"
    words = {"delegatecall": "delegate_call", "callcode": "call_code", "staticcall": "static_call"}
    kept = "block_number", "transaction_hash", "transaction_index", "error"
    return {name: row[name] for name in kept} | {
        "action_from": row["to_address" if rewards else "from_address"],
        "action_to": None if creates or rewards else row["to_address"],
        "action_value": row["value"],
        "action_gas": row["gas"],
        "action_input": None if creates else row["input"],
        "action_call_type": words.get(row["call_type"], row["call_type"]),
        "action_init": row["input"] if creates else None,
        "action_reward_type": "reward" if rewards else None,
        "action_type": row["trace_type"],
        "result_gas_used": row["gas_used"],
        "result_output": None if creates else row["output"],
        "result_code": row["output"] if creates else None,
        "result_address": row["to_address"] if creates else None,
        "trace_address": row["trace_address"].replace(",", "_"),
    }


def check_traces(path, wanted):
    found = rows(read(path, "traces"))
    assert [{name: row[name] for name in wanted[0]} for row in found] == wanted


def test_cryo_s_traces(tmp_path):
    wanted = [reward(0), reward(1), *(trace(*call) for call in CALLS)]
    write_csv(tmp_path / "t.csv", [cryo_trace(row) for row in wanted])
    check_traces(tmp_path / "t.csv", wanted)


def test_a_call_without_its_callers_has_no_status(tmp_path):
    write_csv(tmp_path / "t.csv", [cryo_trace(trace(*CALLS[i])) for i in (0, 3, 1)])
    assert [row["status"] for row in rows(read(tmp_path / "t.csv", "traces"))] == [1, None, 1]


def test_a_resumed_run_remembers_the_call_that_failed(tmp_path):
    (tmp_path / "saved").mkdir()
    write_csv(tmp_path / "saved/00.csv", [cryo_trace(trace("", "call", "call", "Reverted", 0))])
    for i in range(1, 21):
        calls = [trace(str(1000 * i + n), "call", "call", None, 0) for n in range(1000)]
        write_csv(tmp_path / f"saved/{i:02}.csv", [cryo_trace(call) for call in calls])
    assert [row["status"] for row in read_with_a_stop(tmp_path, "traces")] == ["0"] * 20_001


def without_hash(row):
    ids = {name: row[name].replace(words(3), "9_0") for name in ("id", "trace_id")}
    return row | ids | {"transaction_hash": None}


def test_ethereum_etl_s_table_of_geth_traces(tmp_path):
    wanted = [without_hash(trace(*call)) for call in CALLS]
    table = [bare(row) | {"status": None, "trace_id": None} for row in wanted]
    table[4]["trace_type"] = "create2"
    write_csv(tmp_path / "t.csv", table)
    check_traces(tmp_path / "t.csv", wanted)


def test_ethereum_etl_s_call_frames(tmp_path):
    def frame(kind, *calls, **members):
        parties = {"from": address(1), "to": address(2), "value": "0x7", "gas": "0x5"}
        data = {"gasUsed": "0x4", "input": "0x01", "output": "0x02"}
        return {"type": kind, "calls": calls} | parties | data | members

    failing = frame("CALLCODE", frame("STATICCALL"), error="Reverted")
    top = frame("CALL", frame("DELEGATECALL"), failing, frame("CREATE2", frame("SELFDESTRUCT")))
    blocks = [(8, []), (9, [top])]
    write_lines(
        tmp_path / "t.json",
        [{"type": "geth_trace", "block_number": n, "transaction_traces": all} for n, all in blocks],
    )
    wanted = [without_hash(trace(path.replace("10", "2"), *rest)) for path, *rest in CALLS]
    check_traces(tmp_path / "t.json", wanted)
