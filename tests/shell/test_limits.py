"""Past each limit of doc/limits.md there is a clear refusal, in little memory.

The limits on a query's shape, on pipeline files, scripts and HTTP are tested with their subjects.
unit/limits_test.c has the largest.
"""

import gzip
import json
import re
import resource
import zlib

import pytest
from harness import SHELL, host_environment, rows, run, turbo
from services.servers import Endpoint

MIB = 1 << 20


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (768 * MIB, 768 * MIB))


# A sanitizer reserves terabytes of addresses, so only a plain build can be capped.
CAP = {} if host_environment() else {"preexec_fn": cap_memory}


def capped(*arguments, **options):
    return turbo(*arguments, **CAP, **options)


def assert_refused(done, message):
    assert done.returncode in (1, 2) and re.search(message, done.stderr), done.stderr[:1000]


def word(number):
    return f"{number:064x}"


def event(parameter, data):
    topic = f"_gs_keccak256('E({parameter})')"
    return f"evm_log_decode('event E({parameter})', {topic}, '0x{data}')"


LONG = "repeat('a', 1000000)"
EXPRESSIONS = {
    "replace": (f"replace({LONG}, 'a', {LONG})", "256 MiB"),
    "regexp_replace": (f"regexp_replace({LONG}, 'a', {LONG})", "256 MiB"),
    "array_to_string": (f"array_to_string(range(1000), {LONG})", "256 MiB"),
    "array_resize": ("array_resize([1], 1000000000000)", "256 MiB"),
    "generate_series": ("generate_series(1, 9000000000000000000)", "256 MiB"),
    "json": ("parse_json(repeat('[', 257) || repeat(']', 257))", "nested too deeply"),
    "json path": ("json_value('{}', '$' || repeat('.a', 257))", "more than 256 parts"),
    "json filter": ("json_value('{}', '$[?' || repeat('(', 99999))", "more than 256 parts"),
    "type": (f"CAST(NULL AS INT{'[]' * 65})", "nested more than 64"),
    "list": ("[" * 65 + "1" + "]" * 65, "nested more than 64"),
    "decimal": ("CAST(1 AS DECIMAL(101))", "100"),
    "year": ("make_date(1000000, 1, 1)", "invalid date"),
    "pattern": ("regexp_like('a', repeat('(a{99})', 99999))", "invalid regular expression"),
    "base58": ("_gs_from_base58(repeat('z', 360000))", "359077"),
    "base": ("_gs_conv_base(repeat('1', 65537), 2, 3)", "more than 65536 digits"),
    "abi": (event("uint8" + "[]" * 33, ""), "nested more than 32"),
    "lists": (", ".join(f"unnest([{i}]) AS c{i}" for i in range(25)), "at most 24 lists"),
    "query": (f"'{'a' * 16 * MIB}'", "16 MiB"),
}


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_expression(name):
    expression, message = EXPRESSIONS[name]
    assert_refused(capped(stdin=f"SELECT {expression};"), message)


def test_just_below_the_limits():
    sql = f"""SELECT is_json(repeat('[', 256) || repeat(']', 256)) AS json,
        json_exists('{{}}', '$' || repeat('.a', 256)) AS path,
        length(repeat('a', {64 * MIB})) AS size,
        {event("uint8" + "[]" * 30, word(32) + word(0))}.name AS event"""
    assert rows(capped("--format", "jsonl", stdin=sql)) == [
        {"json": True, "path": False, "size": 64 * MIB, "event": "E"}
    ]


def test_a_log_that_inflates_is_null():
    """Every offset of a level leads to the one list below, so 20 kB would be 100^6 values."""
    level = word(100) + word(100 * 32) * 100
    data = word(32) + level * 6 + word(1) + word(7)
    sql = f"SELECT {event('uint8' + '[]' * 7, data)} AS log"
    assert rows(capped("--format", "jsonl", stdin=sql)) == [{"log": None}]


def test_an_instruction_that_inflates_is_null():
    empty = {"array": ["u8", 0]}
    argument = {"name": "a", "type": {"array": [{"array": [empty, 10**9]}, 10**9]}}
    idl = {"instructions": [{"name": "go", "discriminator": [1], "args": [argument]}]}
    sql = f"SELECT _gs_decode_instruction_data('{json.dumps(idl)}', '2') AS decoded"
    assert rows(capped("--format", "jsonl", "-c", sql)) == [{"decoded": None}]


@pytest.mark.parametrize(
    "name, start", [("a.csv.gz", b'a\n1\n"'), ("a.jsonl.gz", b'{"a":1}\n{"a":"')]
)
def test_a_record_that_never_ends(tmp_path, name, start):
    (tmp_path / name).write_bytes(gzip.compress(start) + gzip.compress(b"x" * MIB) * 2000)
    done = capped("-c", f"SELECT count(*) FROM '{name}'", cwd=tmp_path)
    assert_refused(done, r":[23]: a record is longer than 64 MiB")


def test_a_script_line_that_never_ends():
    assert_refused(run(["sh", "-c", 'exec "$0" </dev/zero', SHELL], **CAP), "16 MiB")


@pytest.mark.parametrize(
    "kind, limit", [("handler", 64 * MIB), ("node", 256 * MIB), ("call", 16 * MIB)]
)
def test_a_reply_that_inflates(tmp_path, kind, limit):
    packer = zlib.compressobj(wbits=31)
    first, block = (packer.compress(b" " * MIB) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "ab")
    bomb = first + block * 2000
    (tmp_path / "in.csv").write_text("id\n1\n")
    with Endpoint() as endpoint:
        endpoint.answer = lambda request: (200, bomb, {"Content-Encoding": "gzip"})
        pipeline = {"sinks": {"out": {"type": "print", "from": "a"}}}
        if kind == "node":
            pipeline["sources"] = {"a": {"type": "dataset", "dataset_name": "ethereum.raw_logs"}}
        elif kind == "call":
            call = f"_gs_eth_call('{endpoint.url}', 'f()(uint8)', '0x{'1' * 40}')"
            pipeline["sources"] = {"s": {"type": "file", "path": "in.csv"}}
            pipeline["transforms"] = {
                "a": {"sql": f"SELECT {call} AS v FROM s", "primary_key": "id"}
            }
        else:
            pipeline["sources"] = {"in": {"type": "file", "path": "in.csv"}}
            pipeline["transforms"] = {
                "a": {"type": "handler", "from": "in", "url": endpoint.url, "primary_key": "id"}
            }
        (tmp_path / "p.yaml").write_text(json.dumps(pipeline))
        done = capped("-f", "p.yaml", env={"TURBO_RPC_ETHEREUM": endpoint.url}, cwd=tmp_path)
        endpoint.shutdown()
    assert_refused(done, f"over {limit // MIB} MiB")


FLINK = {
    "windows": (
        "SELECT count(*) AS n FROM TABLE(HOP(TABLE logs, DESCRIPTOR(eventtimestamp), "
        "INTERVAL '1' SECOND, INTERVAL '2' DAY)) GROUP BY window_start, window_end",
        "more than 100000 windows",
    ),
    "keys": (
        "SELECT count(*) AS n FROM logs GROUP BY " + ",".join(f"severity+{i}" for i in range(65)),
        "at most 64 keys",
    ),
    "sets": (
        "SELECT count(*) AS n FROM logs GROUP BY "
        f"CUBE ({', '.join(f'severity + {i}' for i in range(11))})",
        "more than 1024 grouping sets",
    ),
    "index": ("SELECT VARIANT_BUILD('$.a[65536]', 1) AS attributes FROM logs", "limit of 65535"),
}


@pytest.mark.parametrize("name", FLINK)
def test_log_events(name):
    sql, message = FLINK[name]
    assert_refused(capped("--log-events", "-c", sql, stdin='{"id":"a"}\n'), message)
