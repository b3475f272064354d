"""The script transform, on the real JavaScriptCore and esbuild."""

import json
import random
import re
import signal
import subprocess
import textwrap
import time
from pathlib import Path

import pytest
import runs
from harness import BUILD, PATIENCE_SECONDS, SHELL, rows, run, turbo

NUMBERS = [{"id": n} for n in range(1, 6)]
SCRIPT_LINE = 9  # in the pipeline file


@pytest.fixture
def write(tmp_path):
    """Writes a pipeline that prints what a script makes of `given`. `types` are the input's."""

    def write(source, given=NUMBERS, types=None, language="js", **keys):
        (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in given))
        source_keys = {"type": "file", "path": "in.jsonl"} | ({"schema": types} if types else {})
        keys = {"type": "script", "from": "input", "primary_key": "id", "language": language} | keys
        (tmp_path / "pipeline.yaml").write_text(
            f"sources:\n  input: {json.dumps(source_keys)}\n"
            "sinks:\n  out: {type: print, from: scripted}\n"
            f"transforms:\n  scripted:\n    <<: {json.dumps(keys)}\n    script: |\n"
            + textwrap.indent(textwrap.dedent(source).strip(), " " * 6)
        )
        return tmp_path / "pipeline.yaml"

    return write


@pytest.fixture
def script(write):
    return lambda *arguments, **keys: turbo("-f", write(*arguments, **keys))


def values(done):
    return [tuple(value for name, value in row.items() if name != "_gs_op") for row in rows(done)]


def failure(done, status=1):
    assert done.returncode == status, done.stderr
    return done.stderr


# ---- The function


@pytest.mark.parametrize("language", ["javascript", "typescript"])
@pytest.mark.parametrize(
    "source",
    [
        "function process(row) { return other(row) }\nfunction other(row) { return {id: -row.id} }",
        "const sign = () => -1;\nconst invoke = (row) => ({id: sign() * row.id});",
        "function negate(row) { row.id *= -1; return row }",
        "function (row) { return {id: -row.id} } // with no name",
        "row => ({id: -row.id})",
    ],
)
def test_the_function_is_found(script, source, language):
    assert values(script(source, NUMBERS[:1], language=language)) == [(-1,)]


def test_a_struct_s_field_has_both_its_names(script):
    source = "({id, log}) => ({id, name: log?.event_signature, json: JSON.stringify(log)})"
    given = [{"id": 1, "log": {"name": "Swap"}}, {"id": 2, "log": None}]
    types = {"log": "STRUCT<name|event_signature VARCHAR>"}
    done = script(source, given, types, schema={"id": "int64", "json": "string", "name": "string"})
    assert values(done) == [(1, '{"name":"Swap"}', "Swap"), (2, "null", None)]


def test_a_nested_value_keeps_its_digits_unless_it_is_changed(write, tmp_path):
    path = write("(row) => { if (row.id == 2) row.v.n = String(row.v.n); return row }")
    wide = '{"n":123456789012345678901234,"d":0.12345678901234567890123}'
    lines = [f'{{"id":{i},"v":{v}}}\n' for i, v in enumerate(['"x"', wide, wide])]
    (tmp_path / "in.jsonl").write_text("".join(lines))
    done = turbo("-f", path)
    assert wide in done.stdout.splitlines()[1]
    assert rows(done)[2]["v"]["n"] == "123456789012345678901234"


def test_utf_8_is_decoded_and_encoded_as_python_does(script):
    chance = random.Random(1)
    pieces = [c.encode() for c in "a%é€😀"] + [bytes([b]) for b in b"\x80\xa0\xc0\xe0\xed\xf0\xf4"]
    samples = [b"".join(chance.choices(pieces, k=6))[: chance.randint(1, 12)] for _ in range(300)]
    given = [{"id": i, "raw": f"0x00{raw.hex()}"} for i, raw in enumerate(samples)]
    source = """({id, raw}) => {
        const text = new TextDecoder().decode(raw.subarray(1));
        return {id, raw: new TextEncoder().encode(text), text};
    }"""
    schema = {"id": "int64", "raw": "binary", "text": "string"}
    texts = [raw.decode(errors="replace") for raw in samples]
    assert values(script(source, given, {"raw": "binary"}, schema=schema)) == [
        (i, f"0x{text.encode().hex()}", text) for i, text in enumerate(texts)
    ]


def test_a_row_gives_none_one_or_many(script):
    source = "({id}) => id == 1 ? null : id == 2 ? {id} : id == 3 ? [{id}, null, {id: 30}] : []"
    assert values(script(source)) == [(2,), (3,), (30,)]


def test_declared_columns_are_sorted_and_the_op_is_the_inputs(script):
    done = script(
        "row => ({id: row.id, seen: row._gs_op, _gs_op: 'i', surplus: 1})",
        [{"id": 1, "_gs_op": "d"}],
        schema={"seen": "string", "id": "int32", "absent": "boolean"},
    )
    assert done.stdout == '{"absent":null,"id":1,"seen":"d","_gs_op":"d"}\n', done.stderr


def test_one_copy_sees_every_row_in_order(write):
    given = [{"id": n, "padding": "x" * 500} for n in range(8000)]
    source = "let count = 0; const invoke = (row) => ({id: row.id - count++})"
    path = write(source, given, parallelism=1, schema={"id": "int64"})
    assert values(turbo("-f", path, "--threads", 3)) == [(0,)] * len(given)


def test_parallel_copies_keep_the_order(write):
    given = [{"id": n, "padding": "x" * 500} for n in range(8000)]
    path = write("row => row", given, batch_size=77, schema={"id": "int64"})
    assert values(turbo("-f", path, "--threads", 3)) == [(n,) for n in range(len(given))]


def test_any_text_and_any_name_get_through(script):
    pick = random.Random(5).choices
    names = ["id", "__proto__", "constructor", 'a "b"', "${c}", "0"]
    alphabet = "abc" * 20 + '\0\n"\\é€\ufffd😀'
    given = [{name: "".join(pick(alphabet, k=size)) for name in names} for size in range(100)]
    source = "row => Object.fromEntries(Object.entries(row).map(([name, s]) => [name, s + '😀']))"
    assert values(script(source, given)) == [tuple(s + "😀" for s in row.values()) for row in given]


def test_the_console_is_standard_error(script):
    done = script("row => (console.log('got', row, 7n, '\\x1b[2J'), null)", NUMBERS[:1])
    assert (done.stdout, done.returncode) == ("", 0)
    assert 'got {"id":1,"_gs_op":"i"} 7 \\x1b[2J\n' in done.stderr


# ---- Values

# A column's type, a value in the file, and what the script sees.
INPUTS = [
    ("int64", 2**53 - 1, "number 9007199254740991"),
    ("int64", -(2**53) - 1, "bigint -9007199254740993"),
    ("uint64", 2**64 - 1, "bigint 18446744073709551615"),
    ("decimal(78,0)", 10**30 + 1, f"bigint {10**30 + 1}"),
    ("decimal(38,20)", "0.12345678901234567891", "number 0.12345678901234568"),
    ("u256", 2**255 + 1, f"string {2**255 + 1}"),
    ("float64", "NaN", "number NaN"),
    ("string", 'a\0"\u2028😀', 'string a\0"\u2028😀'),
    ("binary", "0x01ff", "object 1,255"),
    ("date32", "1970-01-03", "number 172800000"),
    ("timestamp", "1970-01-01T00:00:01.000500", "number 1000.5"),
    ("list<int64>", [1, 2**60 + 1], f"object 1,{2**60 + 1}"),
    ("variant", "12", "string 12"),
    ("boolean", None, "object null"),
]


def test_what_the_script_sees(script):
    types = {f"c{i}": kind for i, (kind, _, _) in enumerate(INPUTS)}
    given = [{"id": 0} | {f"c{i}": value for i, (_, value, _) in enumerate(INPUTS)}]
    source = f"row => {list(types)}.map(name => ({{id: `${{typeof row[name]}} ${{row[name]}}`}}))"
    done = script(source, given, types, schema={"id": "string"})
    assert values(done) == [(seen,) for _, _, seen in INPUTS]

    # However JavaScript had to round them, values that are left alone come out as they went in.
    path = script("row => ({...row})", given, types).args[2]
    through = turbo("-f", path).stdout
    Path(path).write_text(Path(path).read_text().replace("from: scripted", "from: input"))
    assert through == turbo("-f", path).stdout != ""


# A column's type, what the script returns, and what is printed.
OUTPUTS = [
    ("string", "10n ** 30n", str(10**30)),
    ("string", "({a: [1n]})", '{"a":["1"]}'),
    ("string", "'\\ud800'", "\ufffd"),
    ("int64", "2n ** 62n + 1n", 2**62 + 1),
    ("int64", "'12'", 12),
    ("u256", "2n ** 256n - 1n", str(2**256 - 1)),
    ("decimal", "0.1 + 0.2", "0.300000000"),
    ("float64", "1e21", 1e21),
    ("bytes", "Uint8Array.of(1, 255)", "0x01ff"),
    ("date32", "new Date(86400000)", "1970-01-02"),
    ("timestamp", "1500", "1970-01-01T00:00:01.500"),
    ("list<int64>", "[1, 2n ** 60n]", [1, 2**60]),
    ("boolean", "undefined", None),
]


def test_what_the_script_returns(script):
    schema = {f"c{i:02}": kind for i, (kind, _, _) in enumerate(OUTPUTS)} | {"id": "int8"}
    members = ", ".join(f"c{i:02}: {code}" for i, (_, code, _) in enumerate(OUTPUTS))
    done = script(f"row => ({{{members}}})", NUMBERS[:1], schema=schema)
    assert values(done) == [(*(printed for _, _, printed in OUTPUTS), None)]


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        ("int8", "128"),
        ("int64", "1.5"),
        ("int64", "2 ** 60 + 1"),
        ("u256", "1e21 + 1"),
        ("decimal(78,0)", "2 ** 53"),
        ("u256", "-1n"),
        ("list<int64>", "['a']"),
    ],
)
def test_a_value_that_does_not_fit_is_an_error(script, kind, code):
    done = script(f"row => ({{id: {code}}})", schema={"id": kind})
    assert re.search(r"id = 1 from .*in.jsonl:1: the script's column 'id'", failure(done))


# ---- Failures


@pytest.mark.parametrize("language", ["js", "ts"])
def test_a_throw_names_the_line_and_the_row(script, language):
    types = "interface Row {\n  id: number\n}" if language == "ts" else "\n\n"
    source = f"// Refuses three.\n{types}\nfunction invoke(row) {{\n"
    source += "  if (row.id == 3)\n    throw new Error('bad luck');\n  return row;\n}"
    message = failure(script(source, language=language))
    assert f"pipeline.yaml:{SCRIPT_LINE + 6}:" in message
    assert re.search(r"line 7 of the script: the row with id = 3 .*Error: bad luck", message)


@pytest.mark.parametrize(
    ("source", "language", "complaint"),
    [
        ("function invoke(row) {\n  return row +;\n}", "js", "line 2 of the script: SyntaxError"),
        ("function invoke(row) {\n  return row +;\n}", "ts", "line 2 of the script: SyntaxError"),
        ("function a() {}\nfunction b() {}", "js", "must define a function named invoke"),
        ("const fs = require('fs')", "js", "require"),
    ],
)
def test_a_bad_script_is_refused_before_any_row(write, source, language, complaint):
    assert complaint in failure(turbo("-f", write(source, language=language), "--validate"), 2)


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("row => {}", "returned undefined"),
        ("row => 5", "returned 5"),
        ("async row => row", "must be synchronous"),
        ("function invoke(row) { return [invoke(row)] }", "Maximum call stack"),
        ("row => ({id: row.id + 1n})", r"convert with BigInt\(x\)"),
    ],
)
def test_a_bad_result_stops_the_run(script, source, complaint):
    assert re.search(complaint, failure(script(source)))


def test_an_endless_loop_is_stopped(script):
    done = script("row => { while (row.id == 4); return row }", timeout="300ms")
    assert re.search("id = 4 .*timed out(?s:.*)raise `timeout`", failure(done))


def test_a_memory_hog_is_stopped(script):
    source = """row => {
        for (const kept = []; row.id == 2; ) kept.push(Array(1e5).fill(1.5));
        return row;
    }"""
    done = script(source, memory_limit=200, timeout="1m")
    assert re.search("id = 2 .*memory limit of 200 MiB", failure(done))


@pytest.mark.parametrize("parallelism", [1, 2])
def test_bad_rows_can_be_set_aside(script, tmp_path, parallelism):
    source = """
        let calls = 0;
        function invoke({id}) {
          calls++;
          if (id == 2) throw new Error('bad luck');
          return id == 4 ? [{id}, {id: 'four', calls}, {id}] : {id, calls};
        }"""
    done = script(
        source,
        schema={"calls": "int8", "id": "int8"},
        on_error={"dead_letter": "bad.jsonl"},
        parallelism=parallelism,
    )
    assert values(done) == [(1, 1), (3, 3), (5, 5)]
    thrown, misfit = map(json.loads, (tmp_path / "bad.jsonl").read_text().splitlines())
    assert (thrown["record"]["id"], misfit["record"]["id"]) == (2, 4)
    assert "bad luck" in thrown["reason"] and "four" in misfit["reason"]


# ---- The sandbox


def test_the_filter_denies_files_sockets_and_processes():
    done = run([BUILD / "tests/pipelines/sandbox_test"])
    assert done.returncode == 0, done.stdout + done.stderr


def is_running(process):
    try:
        return "State:\tZ" not in (process / "status").read_text()
    except OSError:
        return False


def test_a_script_runs_confined_and_dies_with_the_runner(write):
    path = write("row => { console.log('looping'); for (;;); }", timeout="1h", parallelism=1)
    with subprocess.Popen([SHELL, "-f", path], stderr=subprocess.PIPE, text=True) as runner:
        try:
            assert "looping\n" in runner.stderr
            [child] = Path(f"/proc/{runner.pid}/task/{runner.pid}/children").read_text().split()
            process = Path("/proc", child)
            assert (process / "environ").read_bytes() == b""
            for thread in (process / "task").iterdir():
                assert "Seccomp:\t2" in (thread / "status").read_text()
        finally:
            runner.send_signal(signal.SIGKILL)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while is_running(process):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_run_resumes_with_higher_limits(tmp_path):
    def write(**limits):
        script = {"type": "script", "from": "src", "language": "js", "script": "row => row"}
        nodes = {"s": script | {"primary_key": "id"} | limits}
        return runs.write(tmp_path, NUMBERS, runs.printing("s"), nodes, mode=runs.FOLLOW)

    for limits, sign in ({}, '"id":5'), ({"timeout": "1m", "memory_limit": 2000}, "resuming"):
        with runs.running(write(**limits), "--inspect", "s") as process:
            runs.wait_until(lambda s=sign, p=process: s in p.log.read_text(), process)
            runs.stop(process)


@pytest.mark.parametrize(
    "result, declared", [("[N]", "int64[]"), ("{a: 1e20, b: [N]}", "struct<a float64, b u256[]>")]
)
def test_a_nested_number_must_be_exact_too(script, result, declared):
    def returning(number):
        source = f"row => ({{id: row.id, v: {result.replace('N', number)}}})"
        return script(source, NUMBERS[:1], schema={"id": "int64", "v": declared})

    assert str(2**60) in json.dumps(rows(returning("2n ** 60n")))
    assert "past 2^53" in returning("2 ** 60").stderr
