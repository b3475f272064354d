"""Formats, folders, pipes and compression, through the `file` source."""

import csv
import gzip
import io
import json
import random
import re
import resource
import subprocess
from decimal import Decimal

import pytest
from harness import query, rows, turbo

CLEAN = "id,address,note\n1,0x00ab,Zoë\n2,0x1e10,b\n"
ROWS = [{"id": 1, "address": "0x00ab", "note": "Zoë"}, {"id": 2, "address": "0x1e10", "note": "b"}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


SAME_ROWS = {
    "clean.csv": CLEAN,
    "windows.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "unterminated.csv": CLEAN.rstrip(),
    "semicolons.csv": CLEAN.replace(",", ";"),
    "bars.csv": CLEAN.replace(",", "|"),
    "tabs.TSV": CLEAN.replace(",", "\t"),
    "stated.csv": "sep=:\n" + CLEAN.replace(",", ":"),
    "titled.csv": "Exported on Monday,,\n,,\n" + CLEAN,
    "commented.csv": "# made by a script\n# twice\n" + CLEAN,
    "gaps.csv": CLEAN.replace("\n", "\n\n,,\n"),
    "padded.csv": CLEAN.replace(",", ", "),
    "trailing-commas.csv": CLEAN.replace("\n", ",,\n"),
    "trailing-quotes.csv": CLEAN.replace("\n", ',""\n'),
    "trailing-blanks.csv": CLEAN.replace("\n", ",\n").replace(",", ", "),
    "quoted.csv": '"id","address","note"\n"1","0x00ab","Zoë"\n"2","0x1e10","b"\n',
    "joined.csv": "\ufeffid,address,note\n1,0x00ab,Zoë\n\ufeffid,address,note\n2,0x1e10,b\n",
    "csv-unnamed": CLEAN,
    "lines.jsonl": LINES,
    "windows.ndjson": "\ufeff" + LINES.replace("\n", "\r\n\r\n").rstrip(),
    "array.json": json.dumps(ROWS),
    "pretty.json": json.dumps(ROWS, indent=2),
    "jq.json": "".join(json.dumps(row, indent=2) + "\n" for row in ROWS),
    "typed.json": LINES.replace(", ", ",\n "),
    "broken-late.jsonl": LINES.replace('"id": 2, ', '"id":\n2\n,\n\n'),
    "broken-early.jsonl": LINES.replace('"id": 1, ', '"id": 1\r\n, '),
    "json-unnamed": LINES,
    "packed.csv.gz": gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
    "packed.jsonl.zst": zstd(LINES[:20].encode()) + zstd(LINES[20:].encode()),
}


@pytest.mark.parametrize("name", SAME_ROWS)
def test_however_it_was_saved(folder, name):
    assert folder.read(folder.put(name, SAME_ROWS[name])) == ROWS


@pytest.mark.parametrize("encoding", ["windows-1252", "UTF-16"])
def test_another_encoding_must_be_named(folder, encoding):
    folder.put("t.csv", CLEAN.encode(encoding))
    assert f"encoding: {encoding}" in folder.refusal("t.csv")
    assert folder.read("t.csv", encoding=encoding) == ROWS
    assert query("SELECT * FROM 't.csv'", "--encoding", encoding, cwd=folder.path) == ROWS


def test_types_are_inferred_without_losing_digits(folder):
    wide = str(2**256 - 1)
    folder.put("t.csv", f"a,b,c,d,e,f\n1,1,007,true,,-1\n2.5,{wide},120,FALSE,,{2**63 - 1}\n")
    assert folder.read("t.csv") == [
        {"a": 1.0, "b": "1", "c": "007", "d": True, "e": None, "f": -1},
        {"a": 2.5, "b": wide, "c": "120", "d": False, "e": None, "f": 2**63 - 1},
    ]


@pytest.mark.parametrize("seed", range(4))
def test_amounts_keep_their_digits(folder, seed):
    rng = random.Random(seed)
    scale = rng.choice([9, 18, 27])
    amounts = ["0.5", "7", "1e-7", "1.20025e+03"]
    amounts += [f"{rng.randrange(10**12)}.{rng.randrange(10**scale):0{scale}}" for _ in range(9)]
    expected = [Decimal(amount) for amount in amounts]
    folder.put("t.csv", "v\n" + "\n".join(amounts))
    assert [Decimal(row["v"]) for row in folder.read("t.csv")] == expected
    folder.put("t.jsonl", "".join(f'{{"v":{v},"in":[{{"v":{v}}}]}}\n' for v in amounts))
    read = folder.read("t.jsonl")
    assert [Decimal(row["v"]) for row in read] == expected
    assert [Decimal(row["in"][0]["v"]) for row in read] == expected


@pytest.mark.parametrize("form", ["%r", "%.6f", "%.15g", "%.17g", "%.18e", "%.20f"])
def test_floats_that_a_program_printed_stay_doubles(folder, form):
    rng = random.Random(1)
    printed = [form % (rng.uniform(-1, 1) * 10 ** rng.randrange(-9, 20)) for _ in range(2500)]
    folder.put("t.csv", "v,pad\n" + "".join(f"{v},{'x' * 500}\n" for v in printed))
    expected = [float(v) for v in printed]
    assert [row["v"] for row in folder.read("t.csv")] == expected
    assert [row["v"] for row in query("SELECT v FROM 't.csv'", cwd=folder.path)] == expected


def test_of_a_nested_key_that_repeats_the_last_counts(folder):
    many = ",".join(f'"k{n % 40}":{n}' for n in range(50))
    lines = [
        '{"s":{"a":1,"b":2},"l":[{"a":1}],"v":1}',
        '{"s":{"a":1,"b":2},"l":[{"a":1,"a":2,"a":3}],"v":{"x":{"y":1,"y":2}}}',
        '{"s":{"a":"one","b":2,"\\u0061":5},"l":[],"v":{' + many + "}}",
        '{"s":{"a":{"c":1,"c":2} , "a":6,"b":{},"b":null},"l":null,"v":[[{"":1,"":2}]]}',
    ] * 2
    folder.put("t.jsonl", "\n".join(lines))
    expected = [json.loads(line) for line in lines]
    assert folder.read("t.jsonl") == expected
    assert folder.read("t.jsonl", filter="s.a = 5") == [expected[2]] * 2
    folder.put("t.csv", 's\n"{""a"":1,""a"":2}"\n')
    assert folder.read("t.csv", schema={"s": "STRUCT<a INT>"}) == [{"s": {"a": 2}}]


def test_declared_types_overrule(folder):
    folder.put("t.csv", "n,At,v\n1,2024-08-21 04:21:14,0xff\n")
    expected = [{"n": "1", "At": "2024-08-21T04:21:14", "v": "255"}]
    assert folder.read("t.csv", schema={"n": "string", "at": "timestamp", "v": "U256"}) == expected
    flags = ["--schema", 'n TEXT, "At" TIMESTAMP, v U256, elsewhere INT']
    assert query("SELECT * FROM 't.csv'", *flags, cwd=folder.path) == expected
    assert "has no column 'm'" in folder.refusal("t.csv", schema={"m": "string"})


def test_a_json_key_is_declared_in_any_case(folder):
    folder.put("t.jsonl", '{"Amount":1.25}\n')
    assert folder.read("t.jsonl", schema={"amount": "DECIMAL(5,3)"}) == [{"Amount": "1.250"}]
    both = {"amount": "BIGINT", "Amount": "DOUBLE"}
    assert folder.read("t.jsonl", schema=both) == [{"Amount": 1.25, "amount": None}]


def test_a_number_is_the_time_that_a_cast_makes_of_it(folder):
    folder.put("t.jsonl", '{"s":1724214074,"ms":1724214074000}\n{"s":null}\n')
    assert folder.read("t.jsonl", schema={"s": "TIMESTAMP", "ms": "TIMESTAMP(3)"}) == [
        dict.fromkeys(["s", "ms"], time) for time in ("2024-08-21T04:21:14", None)
    ]
    assert "{'ms': 'TIMESTAMP(3)'}" in folder.refusal("t.jsonl", schema={"ms": "TIMESTAMP"})
    folder.put("t.jsonl", '{"s":[1724214074]}\n')
    assert "needs its unit" in folder.refusal("t.jsonl", schema={"s": "TIMESTAMP[]"})
    assert folder.read("t.jsonl", schema={"s": "TIMESTAMP(0)[]"}) == [
        {"s": ["2024-08-21T04:21:14"]}
    ]


def test_a_header_may_lack_its_second_name(folder):
    assert rows(folder.copy(folder.put("t.csv", "name,\nalice,x\nbob,z\n"))) == [
        {"name": "alice", "column_2": "x"},
        {"name": "bob", "column_2": "z"},
    ]


def test_one_column_may_hold_another_delimiter(folder):
    folder.put("t.csv", "sep=,\ntags\na|b\nc|d\n")
    assert folder.read("t.csv") == [{"tags": "a|b"}, {"tags": "c|d"}]


def test_odd_names(folder):
    folder.put("t.csv", ",a,a,A\n0,1,2,3\n")
    assert folder.read("t.csv") == [{"column_1": 0, "a": 1, "a_3": 2, "A": 3}]


def test_json_rows_may_differ_in_keys(folder):
    folder.put("t.jsonl", '{"a":1,"m":1}\n{"b":{"c":[2]},"m":"x"}\n{"b":null,"\\u0061":3}\n')
    assert folder.read("t.jsonl") == [
        {"a": 1, "m": 1, "b": None},
        {"a": None, "m": "x", "b": {"c": [2]}},
        {"a": 3, "m": None, "b": None},
    ]


def awkward_rows(count):
    rng = random.Random(1)
    pieces = ["a", "bc" * 40, '"', '""', ",", "\n", "\r\n", "é", "}", "]", "\\", '",\n"']
    made = [
        {"n": n, "text": "x" + "".join(rng.choices(pieces, k=rng.randrange(12)))}
        for n in range(count)
    ]
    made[count // 2]["text"] = "long\n" * 200_000
    return made


def as_csv(records, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]), **dialect)
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


LARGE = {
    "t.csv": as_csv,
    "t.csv.gz": lambda records: gzip.compress(as_csv(records).encode(), 1),
    "t.jsonl": lambda records: "".join(json.dumps(record) + "\n" for record in records),
    "t.json": json.dumps,
    "t.json.zst": lambda records: zstd(json.dumps(records, indent=1).encode()),
}


@pytest.mark.parametrize("name", LARGE)
def test_rows_keep_their_order_across_chunks_and_threads(folder, name):
    expected = awkward_rows(20_000)
    assert folder.read(folder.put(name, LARGE[name](expected)), "--threads", "5") == expected


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONE])
def test_a_csv_may_escape_its_quotes(folder, quoting):
    expected = awkward_rows(10_000)
    folder.put("t.csv", as_csv(expected, escapechar="\\", doublequote=False, quoting=quoting))
    assert folder.read("t.csv", escape="\\") == expected


def test_an_escape_before_another_character_is_literal(folder):
    folder.put("t.csv", 'n,"a\\"b"\n1,"C:\\new ""x"" \\\\"\n')
    assert folder.read("t.csv", escape="\\") == [{"n": 1, 'a"b': 'C:\\new "x" \\'}]


def test_the_shell_names_its_own_flag_for_an_escape(folder):
    folder.put("t.csv", 'n,w\n1,"say \\"hi\\""\n')
    sql = "SELECT w FROM 't.csv'"
    assert "--escape '\\'" in turbo("-c", sql, cwd=folder.path).stderr
    assert query(sql, "--escape", "\\", cwd=folder.path) == [{"w": 'say "hi"'}]


def test_a_json_value_may_span_lines_anywhere(folder):
    rng = random.Random(2)
    expected = [{"n": n, "l": [{"s": "}" * rng.randrange(90)}, {"s": "{"}]} for n in range(20_000)]
    lines = [json.dumps(expected[0])]
    for row in expected[1:]:
        tokens = re.findall(r'"[^"]*"|\d+|\S', json.dumps(row))
        lines.append("".join(token + rng.choice(["", "", "\n", " \r\n "]) for token in tokens))
    content = "\n".join(lines)
    assert folder.read(folder.put("t.jsonl", content)) == expected
    assert folder.read("-", options={"stdin": content}) == expected


@pytest.mark.parametrize("content", [CLEAN, LINES, json.dumps(ROWS)])
def test_standard_input(folder, content):
    assert folder.read("-", options={"stdin": content}) == ROWS


def test_a_pipe_streams(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    process = folder.start("-", options=pipes)
    process.stdin.write("n,word\n")
    for n in range(3):
        process.stdin.write(f"{n},w\n")
        assert json.loads(process.stdout.readline()) == {"n": n, "word": "w"}
    process.stdin.close()
    assert process.wait() == 0


def test_a_folder_is_read_in_natural_order(folder):
    folder.put("d/day=2/part-10.csv", "b,A\nz,4\n")
    folder.put("d/day=2/part-9.csv.gz", gzip.compress(b"a;b\n3;y\n"))
    folder.put("d/day=1/part.csv", "a,b\n1,w\n2,x\n")
    for ignored in "_SUCCESS", ".hidden.csv", "late.csv.partial":
        folder.put(f"d/{ignored}", "no,rows\nof,ours\n")
    folder.put("d/empty.csv", "")
    expected = [{"a": n + 1, "b": "wxyz"[n], "day": n // 2 + 1} for n in range(4)]
    assert folder.read("d") == expected
    assert folder.read("d/*/part*.csv") == expected[:2] + expected[3:]


def test_a_partition_may_be_null(folder):
    folder.put("d/day=1/part.csv", "a,b\n1,w\n")
    folder.put("d/day=__HIVE_DEFAULT_PARTITION__/part.csv", "a,b\n2,x\n")
    assert [row["day"] for row in folder.read("d")] == [1, None]


@pytest.mark.parametrize("header", ["a,b,B", "a,B,b"])
def test_a_further_column_in_another_letter_case_is_not_dropped(folder, header):
    folder.put("d/1.csv", "a,b\n1,2\n")
    folder.put("d/2.csv", f"{header}\n3,4,5\n")
    assert "2.csv has the column 'B'" in folder.refusal("d")


@pytest.mark.parametrize("inside, end", [("\r", "\n"), ("\r", "\r\n"), ("\n", "\r")])
def test_a_break_within_a_name_is_not_the_line_ending(folder, inside, end):
    folder.put("t.csv", f'"a{inside}b","c""{inside}d"{end}1,2{end}3,4')
    assert [list(row.values()) for row in folder.read("t.csv")] == [[1, 2], [3, 4]]


def test_joined_json_files_may_each_have_a_byte_order_mark(folder):
    assert folder.read(folder.put("t.jsonl", f"\ufeff{LINES}" * 2)) == ROWS * 2
    for whole in (ROWS, ROWS[0]):
        joined = folder.put("t.json", f"\ufeff{json.dumps(whole, indent=2)}\n" * 2)
        assert folder.read(joined) == (ROWS if whole is ROWS else [whole]) * 2


def test_a_blank_before_a_quote_is_named(folder):
    assert "no blank before" in folder.refusal(folder.put("t.csv", 'a, b\n1, "x, y"\n'))


def test_two_stars_stand_for_any_number_of_folders(folder):
    for n, name in enumerate(["d/0.csv", "d/a/1.csv", "d/a/b/2.csv", "d/a/b/3.log", "e/b/4.csv"]):
        folder.put(name, f"n,m\n{n},0\n")
    found = {"d/**/*.csv": [0, 1, 2], "**/b/*.csv": [2, 4], "*/**/*.log": [3]}
    for pattern, expected in found.items():
        assert [row["n"] for row in folder.read(pattern, format="csv")] == expected
    done = folder.copy("d/**")
    assert done.stdout.count("\n") == 3 and "not reading d/a/b/3.log" in done.stderr


def test_many_files_need_few_descriptors(folder):
    for n in range(300):
        folder.put(f"d/{n}.csv", f"n,m\n{n},0\n")
    options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))}
    assert [row["n"] for row in folder.read("d", options=options)] == list(range(300))


def test_dataset_replaces_the_path(folder):
    folder.put("other.jsonl", LINES)
    assert folder.read("absent.csv", "--dataset", "input=other.jsonl", format="csv") == ROWS


def test_filter(folder):
    assert folder.read(folder.put("t.csv", CLEAN), filter="id > 1") == ROWS[1:]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("w = 'a'", [1, 5]),
        ("w = 'a' AND n > 1", [5]),
        ("w = 'b' OR w = 'a'", [1, 2, 5]),
        ("w = 'b' OR v = 'x'", [1, 2, 4]),
        ("w IN ('b', 'a', 'b')", [1, 2, 5]),
        ("w = ''", []),
    ],
)
def test_a_filter_on_text_keeps_the_order(folder, condition, expected):
    folder.put("t.csv", "n,w,v\n1,a,x\n2,b,x\n3,,y\n4,A,x\n5,a,y\n")
    assert [row["n"] for row in folder.read("t.csv", filter=condition)] == expected


def test_operations_pass_through(folder):
    folder.put("t.csv", "id,_gs_op\n1,i\n1,d\n")
    assert folder.read("t.csv") == [{"id": 1, "_gs_op": "i"}, {"id": 1, "_gs_op": "d"}]


def test_a_query_may_scan_a_file_twice(folder):
    folder.put("t.csv", CLEAN)
    sql = "SELECT a.id, b.note FROM t a JOIN t b ON a.id <> b.id ORDER BY 1"
    done = turbo("--table", "t=t.csv", "--format", "jsonl", "-c", sql, cwd=folder.path)
    assert rows(done) == [{"id": 1, "note": "b"}, {"id": 2, "note": "Zoë"}]
