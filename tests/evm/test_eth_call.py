"""_gs_eth_call, against a real node."""

import itertools

import pytest
from evm.anvil import COPY_INPUT, Anvil, address, assemble
from evm.provider import Provider, Refusal, failure
from harness import query, rows, sqlite, turbo
from runs import printing, sql, write

ECHO = assemble(*COPY_INPUT, 4, "CALLDATASIZE", "SUB", 4, "RETURN")
NUMBER = bytes([0x43]) + assemble(0, "MSTORE", 32, 0, "RETURN")


@pytest.fixture(scope="module")
def node():
    with Anvil() as node:
        node.echo, node.number, node.failing = node.deploy(ECHO, NUMBER, assemble(0, 0, "REVERT"))
        node.mine(3)
        yield node


def call(url, function, contract, *more):
    return f"_gs_eth_call('{url}', '{function}', '{contract}'{''.join(f', {m}' for m in more)})"


def value(*arguments):
    return query(f"SELECT {call(*arguments)} AS v")[0]["v"]


@pytest.mark.parametrize(
    "types, values",
    [
        ("(address,bool,bytes2)", [address(171), "true", "ab01"]),
        ("(uint256,int8,int256,uint8)", [str(2**256 - 1), "-128", str(-(2**255)), "255"]),
        ("(string,bytes,uint8,string)", ["é" * 20, "ff" * 32, "1", ""]),
        ("(uint8[2],string[],(bool,bytes)[])", ["[1,2]", '["a","b"]', '[[true,"01"],[false,""]]']),
    ],
)
def test_arguments_come_back_as_they_went(node, types, values):
    assert value(node.url, f"f{types}{types}", node.echo, values) == values


def test_the_request_is_the_one_that_erc_20_defines(node):
    with Provider(node) as provider:
        value(provider.url, "balanceOf(address)(uint256)", node.echo, [address(7)], 3, "true", 500)
        data = "0x70a08231" + "7".zfill(64)
        assert provider.asked("eth_call") == [[{"to": node.echo, "data": data}, "0x3"]]


def test_typed_arguments_blocks_and_failures(node):
    assert value(node.url, "f(uint256)(uint256)", node.echo, "[to_u256(5)]") == ["5"]
    assert value(node.url, "function f() view returns (uint)", node.number, "[]", 3) == ["3"]
    assert value(node.url, "f()(uint)", node.number) == [str(node.head())]
    assert value(node.url, "f()(uint)", node.failing) is None
    assert value(node.url, "f()(uint)", address(99)) is None
    assert value(node.url, "f(uint)(uint)", node.echo, "[NULL]") is None


@pytest.mark.parametrize(
    "function, more, status, cause",
    [
        ("f(uint8)", ["[256]"], 1, "'256' is not a value of uint8"),
        ("f(uint256)", ["[-1]"], 1, "'-1' is not a value of uint256"),
        ("f(int8)", ["[128]"], 1, "'128' is not a value of int8"),
        ("f(address)", [["0x01"]], 1, "not a value of address"),
        ("f(uint8,uint8)", ["[1]"], 1, "not a value of (uint8,uint8)"),
        ("f(unit)", [], 2, "unknown type 'unit'"),
    ],
)
def test_what_cannot_be_asked(node, function, more, status, cause):
    url = f"{node.url}/?key=hunter2hunter2"
    done = turbo("-c", f"SELECT {call(url, function, node.echo, *more)}")
    assert done.returncode == status and cause in done.stderr, done.stderr
    assert "hunter2" not in done.stderr


@pytest.mark.parametrize("code", ["fe", "600056", "01"], ids=["invalid", "bad jump", "underflow"])
def test_a_contract_that_halts_gives_null(node, code):
    node.call("anvil_setCode", address(1000), "0x" + code)
    assert value(node.url, "f()(uint)", address(1000)) is None


def test_other_nodes_words(node):
    with Provider(node) as provider:
        said = iter(["Too Many Requests", "block not found", "invalid jump destination"])
        provider.rule = lambda *_: failure(-32015, "VM execution error", data=next(said))
        assert value(provider.url, "f()(uint)", node.number) is None and len(provider.calls) == 3


@pytest.mark.parametrize("padding", [267, 590])
def test_a_long_message_is_not_cut_within_the_key(node, padding):
    with Provider(node) as provider:
        provider.rule = lambda *_: failure(-32000, "." * padding + "k3y" * 20)
        done = turbo("-c", "SELECT " + call(f"{provider.url}/{'k3y' * 20}", "f()", node.number))
        assert "the node says" in done.stderr and "k3y" not in done.stderr


def test_a_batch_asks_each_question_once_and_waits_out_a_limit(node, tmp_path):
    with Provider(node) as provider:
        count = itertools.count()
        provider.rule = lambda *_: None if next(count) else failure(-32005, "request rate limited")
        asking = call(provider.url, "f(uint)(uint)", node.echo, "ARRAY[id % 2]", 3)
        transforms = {"t": sql(f"SELECT {asking}[1] AS odd FROM src")}
        path = write(tmp_path, [{"id": n} for n in range(4)], printing("t"), transforms)
        assert turbo("-f", path, "--validate").returncode == 0 and not provider.calls
        assert [row["odd"] for row in rows(turbo("-f", path))] == ["0", "1", "0", "1"]
        assert len(provider.calls) == 3


def test_a_pipeline_sends_its_calls_in_batches(node, tmp_path):
    with Provider(node) as provider:
        late = iter([{"result": None}, {"result": None}, failure(-32000, "block is out of range")])
        provider.rule = lambda call, _: (
            next(late, None) if call["params"][0]["data"].endswith("07") else None
        )
        asking = call(provider.url, "f(uint)(uint)", node.echo, "ARRAY[id]", 3)
        transforms = {"t": sql(f"SELECT {asking}[1] AS n FROM src")}
        path = write(tmp_path, [{"id": n} for n in range(120)], printing("t"), transforms)
        assert [row["n"] for row in rows(turbo("-f", path))] == [str(n) for n in range(120)]
        assert len(provider.calls) == 123 and len(provider.requests) == 6


def test_a_stored_view_cannot_call_it(node):
    asking = call(node.url, "f()(uint)", node.number, "'[]'", 3)
    done = sqlite(f"SELECT {asking};\nCREATE VIEW v AS SELECT {asking};\nSELECT * FROM v;")
    assert done.stdout == '["3"]\n' and "unsafe use" in done.stderr


def test_a_rate_limit_does_not_end_the_batches(node, tmp_path):
    refusals = iter([Refusal(429)] * 3)

    def gate(_):
        if refusal := next(refusals, None):
            raise refusal

    with Provider(node) as provider:
        provider.gate = gate
        asking = call(provider.url, "f(uint)(uint)", node.echo, "ARRAY[id]", 3)
        transforms = {"t": sql(f"SELECT {asking}[1] AS n FROM src")}
        path = write(tmp_path, [{"id": n} for n in range(120)], printing("t"), transforms)
        assert len(rows(turbo("-f", path))) == 120 and len(provider.requests) == 6
