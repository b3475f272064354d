"""--test and --update."""

import json

import pytest
from harness import turbo
from runs import postgres, sql, write_nodes

KAFKA = {"type": "kafka", "topic": "orders", "secret_name": "KAFKA", "data_format": "json"}
TOTALS = "SELECT id, to_u256(price) * quantity AS total FROM orders WHERE quantity > 0"


def check(folder, tests, *arguments, transforms=None, sources=None):
    """The status and the output. Nothing may be left behind."""
    transforms = transforms or {"totals": sql(TOTALS)}
    sinks = {"table": postgres(list(transforms)[-1])}
    write_nodes(folder, sources or {"orders": KAFKA}, sinks, transforms)
    text = tests if isinstance(tests, str) else json.dumps({"tests": tests}, indent=1)
    (folder / "tests.yaml").write_bytes(text.encode())
    before = set(folder.iterdir())
    command = "-f", "pipeline.yaml", "--test", "tests.yaml", *arguments
    done = turbo(*command, cwd=folder, env={"TMPDIR": str(folder)})
    assert set(folder.iterdir()) == before
    return done.returncode, done.stdout + done.stderr


def orders(*quantities):
    return [{"id": i + 1, "price": 10, "quantity": n} for i, n in enumerate(quantities)]


def case(given, expect, **keys):
    return {"name": "case", "given": {"orders": given}, "expect": expect} | keys


def test_rows_at_any_node(tmp_path):
    expect = {
        "orders": [{"id": 3}, {"id": 2}, {"id": 1}],
        "totals": [{"total": "20"}, {"total": 20}],
        "table": [{"id": 1, "total": 20}, {"id": 3, "total": 20}],
    }
    cases = [case(orders(2, 0, 2), expect), case([], {"table": []})]
    assert check(tmp_path, cases) == (0, "ok      case\nok      case\n2 passed, 0 failed\n")
    assert check(tmp_path, cases, "--quiet") == (0, "")


DIFFERENCES = [
    ([{"id": 1, "total": 11}, {"id": 2, "total": 20}], {}, '- total: "11"\n    + total: "10"'),
    ([{"id": 1}], {}, "a row was not expected:\n      id: 2"),
    ([{"id": 1}, {"id": 2}, {"id": 2}], {}, "a row is missing:\n      id: 2"),
    ([{"id": 1, "total": 10}, {"id": 2}], {}, "- total: null"),
    ([{"id": 1, "_gs_op": "d"}, {"id": 2}], {}, '- _gs_op: "d"'),
    ([{"id": 1.4}, {"id": 2}], {}, "- id: 1.4"),
    ([{"id": 2}, {"id": 1}], {"ordered": True}, "another order"),
    ([], {}, "expected 0 rows, got 2"),
    (None, {}, "does not say which rows to expect"),
    ([{"totl": 1}], {}, "did you mean 'total'"),
]


@pytest.mark.parametrize("rows, keys, shown", DIFFERENCES, ids=range(len(DIFFERENCES)))
def test_a_failure_shows_the_difference(tmp_path, rows, keys, shown):
    status, said = check(tmp_path, [case(orders(1, 2), {"totals": rows}, **keys)])
    assert status == 1 and shown in said and said.endswith("0 passed, 1 failed\n"), said


def test_a_value_is_read_by_its_type_but_not_rounded(tmp_path):
    text = """SELECT id, CAST(1.5 AS DECIMAL(5,2)) AS d, to_timestamp(0) AS t,
              {'n': to_u256(1), 'l': [true]} AS s, MAP {'a': 1, 'b': 2} AS m FROM orders"""
    row = {"d": 1.5, "t": "1970-01-01 00:00:00", "s": {"l": [True], "n": 1}, "m": {"b": 2, "a": 1}}
    for wrong, status in ({}, 0), ({"d": 1.501}, 1), ({"s": {"l": [True], "n": 2}}, 1):
        tests = [case(orders(1), {"t": [row | wrong]})]
        assert check(tmp_path, tests, transforms={"t": sql(text)})[0] == status


def test_a_dump_and_a_source_that_is_left_out(tmp_path):
    (tmp_path / "dump.csv").write_text("id;price;quantity\n1;10;3\n")
    file = {"type": "file", "path": "missing.csv", "mode": "continuous"}
    logs = {"type": "dataset", "dataset_name": "base.raw_logs", "start_at": "latest"}
    text = f"{TOTALS} UNION ALL SELECT n, m FROM other UNION ALL SELECT log_index, 1 FROM logs"
    tests = [case("dump.csv", {"t": [{"id": 1, "total": 30}]})]
    sources = {"orders": file, "other": file, "logs": logs}
    status, said = check(tmp_path, tests, transforms={"t": sql(text)}, sources=sources)
    assert status == 0, said


def test_nothing_reaches_the_network(tmp_path, endpoint):
    call = f"_gs_eth_call('{endpoint.url}', 'f(uint8)(uint256)', '0xAB', [id], 7)[1]"
    table = {"type": "dynamic_table", "backend_type": "Postgres", "secret_name": "PG"}
    transforms = {
        "seen": table | {"sql": "SELECT CAST(id AS VARCHAR) FROM orders WHERE quantity = 2"},
        "known": sql(
            f"SELECT id, {call} AS n FROM orders "
            "WHERE dynamic_table_check('seen', CAST(id AS VARCHAR))"
        )
        | {"on_error": "stop"},
        "slow": {
            "type": "throttle",
            "from": "known",
            "max_batch_size": 1,
            "min_batch_interval": "1h",
        },
        "asked": {"type": "handler", "from": "slow", "url": endpoint.url, "primary_key": "id"}
        | {"secret_name": "TOKEN"},
    }
    calls = [{"arguments": [1], "reverts": True}, {"contract": "0xab", "block": 7, "returns": [9]}]
    expect = {"slow": [{"id": 1, "n": None}, {"id": 2, "n": 9}], "table": [{"id": 5}]}
    whole = case(orders(1, 2, 3), expect, keys={"seen": [1]}, calls=calls)
    whole["replies"] = {"asked": [{"id": 5}]}
    status, said = check(tmp_path, [whole], transforms=transforms)
    assert status == 0, said
    for key, cause in ("calls", "function: f, contract: 0xAB"), ("replies", "no reply"):
        status, said = check(tmp_path, [whole | {key: None}], transforms=transforms)
        assert status == 1 and cause in said, said

    fetching = {"t": sql(f"SELECT id, fetch_abi('{endpoint.url}') AS abi FROM orders")}
    tests = [case(orders(1), {"t": [{"abi": "[]"}]})]
    assert "does not use the network" in check(tmp_path, tests, transforms=fetching)[1]
    (tmp_path / "abi.json").write_text("[]")
    text = json.dumps({"tests": tests, "abis": {endpoint.url: "abi.json"}})
    assert check(tmp_path, text, transforms=fetching)[0] == 0
    assert not endpoint.requests


MISTAKES = [
    ("tests: []", 2, "there are no tests"),
    ([{"name": "a", "expected": {}}], 2, "did you mean 'expect'"),
    ([{"given": {}}], 2, "needs a name"),
    ([{"name": "a", "calls": [{"function": "f"}]}], 2, "either `returns"),
    ([{"name": "a", "given": {"order": []}}], 1, "did you mean 'orders'"),
    ([case(orders(1), {"total": []})], 1, "did you mean 'totals'"),
    ([case(orders(1), {"table": []}, keys={"x": []})], 1, "no dynamic table called 'x'"),
    ([case([{"id": 1, "price": "x", "quantity": 1}], {"table": []})], 1, "to_u256"),
    ([{"name": "a", "given": {"orders": orders(1)}}], 1, "does not say which rows"),
]


@pytest.mark.parametrize("tests, status, cause", MISTAKES, ids=[one[2] for one in MISTAKES])
def test_a_mistake_never_passes(tmp_path, tests, status, cause):
    found = check(tmp_path, tests)
    assert found[0] == status and cause in found[1], found[1]


def test_other_flags_are_refused(tmp_path):
    assert "--restart does not go with --test" in check(tmp_path, [], "--restart")[1]
    assert "needs --test" in turbo("-f", "pipeline.yaml", "--update").stderr


# ---- --update

BEFORE = """\
# Kept.
tests:
- name: one node has changed
  given: &given
    orders: [{id: 1, price: 10, quantity: 2}]
  expect:
    totals:
    - {total: 1}
    - total: 2

    # Kept too.
    table: [{id: 1}]  # right as it is
- expect: {orders: [],
           table: [{id: 2}]}
  name: between braces
  given: *given
- name: nothing expected yet
  given: *given"""

AFTER = """\
# Kept.
tests:
- name: one node has changed
  given: &given
    orders: [{id: 1, price: 10, quantity: 2}]
  expect:
    totals:
      - total: "20"

    # Kept too.
    table: [{id: 1}]  # right as it is
- expect:
    orders:
      - id: 1
        price: 10
        quantity: 2
    table:
      - id: 1
  name: between braces
  given: *given
- name: nothing expected yet
  given: *given
  expect:
    table:
      - id: 1
        total: "20"
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_update_rewrites_only_what_has_changed(tmp_path, newline):
    status, said = check(tmp_path, BEFORE.replace("\n", newline), "--update")
    assert status == 0 and said.endswith("0 passed, 3 updated, 0 failed\n"), said
    assert (tmp_path / "tests.yaml").read_bytes().decode() == AFTER.replace("\n", newline)


def test_update_records_any_value(tmp_path):
    text = """SELECT id, 'é "#: ' || chr(133) || chr(8232) || chr(127) || chr(10) AS "a: b",
              'null' AS s, 1e300 AS f, [NULL, 0.5] AS l, 0x01 AS b, 'd' AS _gs_op FROM orders"""
    tests = "tests:\n  - name: a\n    given: {orders: [{id: 1}]}\n"
    assert check(tmp_path, tests, "--update", transforms={"t": sql(text)})[0] == 0
    recorded = (tmp_path / "tests.yaml").read_text()
    assert (
        '_gs_op: "d"' in recorded and check(tmp_path, recorded, transforms={"t": sql(text)})[0] == 0
    )


UNRECORDABLE = [
    ("tests: [{name: a, given: {orders: [{id: 1}]}}]", "1", "on a line of its own"),
    ("tests:\n- name: a\n  given: {orders: [{id: 1}]}\n", "uuid()", "would not come again"),
]


@pytest.mark.parametrize("tests, value, cause", UNRECORDABLE, ids=["flow", "volatile"])
def test_update_leaves_the_file_if_it_cannot_be_right(tmp_path, tests, value, cause):
    transforms = {"t": sql(f"SELECT id, {value} AS v FROM orders")}
    status, said = check(tmp_path, tests, "--update", transforms=transforms)
    assert status == 2 and cause in said, said
    assert (tmp_path / "tests.yaml").read_text() == tests


def test_update_leaves_anchors_and_block_scalars_alone(tmp_path):
    tests = """\
x-base: &base
  given: {orders: [{id: 1}]}
  expect:
    t: [{id: 7}]
tests:
  - name: a
    <<: *base
    description: |
      see
      # 12
"""
    transforms = {"t": sql("SELECT id FROM orders")}
    status, said = check(tmp_path, tests, "--update", transforms=transforms)
    assert status == 0, said
    assert (tmp_path / "tests.yaml").read_text().startswith(tests + "    expect:\n")


def test_a_date_does_not_pass_for_a_time(tmp_path):
    tests = "tests:\n- name: a\n  given: {orders: [{id: 1}]}\n  expect: {t: [{day: DAY}]}\n"
    transforms = {"t": sql("SELECT id, DATE '2024-01-01' AS day FROM orders")}
    for day, status in ("2024-01-01", 0), ("2024-01-01T12:00:00", 1):
        assert check(tmp_path, tests.replace("DAY", day), transforms=transforms)[0] == status
