"""Parquet in pipelines and queries: pushdown, folders, damage, resuming, and turbo_sink."""

import json
import random
import re
import shutil
from decimal import Decimal

import pytest
from harness import BUILD, TOP, query, rows, run, sqlite, turbo
from runs import FOLLOW, json_lines, printing, running, sql, succeed, wait_until, write_nodes

NUMBERS = {"id": "int64()", "name": "string()"}


def numbers(first, end):
    return [{"id": i, "name": f"n{i:05}"} for i in range(first, end)]


def chunks_of(arrow, path):
    return [group["columns"] for group in arrow.describe(path)["row_groups"]]


def spoil(path, *chunks):
    contents = bytearray(path.read_bytes())
    for chunk in chunks:
        start = chunk["dictionary_page_offset"] or chunk["data_page_offset"]
        contents[start : start + 16] = b"\xff" * 16
    path.write_bytes(contents)


def in_pipeline(path, select):
    source = {"t": {"type": "file", "path": path.name}}
    done = turbo("-f", write_nodes(path.parent, source, printing("q"), {"q": sql(select)}))
    return [{name: row[name] for name in row if name != "_gs_op"} for row in rows(done)]


def in_query(path, select, *flags):
    return query(select.replace("FROM t", f"FROM '{path}'"), *flags)


def in_sqlite(path, select):
    table = f"CREATE VIRTUAL TABLE temp.t USING turbo_source(path='{path}');"
    done = sqlite(f"{table}\n.mode json\n{select};")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout or "[]")


# ---- Reading


@pytest.mark.parametrize("ask", [in_pipeline, in_query, in_sqlite])
def test_what_is_not_needed_is_not_read(folder, arrow, ask):
    path = folder / "in.parquet"
    table = [row | {"unused": "x", "side": "ace"[row["id"] % 3]} for row in numbers(0, 300)]
    types = NUMBERS | {"unused": "string()", "side": "string()"}
    arrow.write(path, types, table, row_group_size=100)
    first, second, third = chunks_of(arrow, path)
    spoil(path, *first[:3], second[2], *third[:3])
    assert ask(path, "SELECT id, name FROM t WHERE id >= 100 AND id < 103") == numbers(100, 103)
    assert ask(path, "SELECT id, name FROM t WHERE name = 'n00199'") == numbers(199, 200)
    assert ask(path, "SELECT id, unused FROM t WHERE side = 'b'") == []
    assert "in.parquet: column 'id': the Parquet file is damaged" in folder.refusal(path.name)


def test_sifting_changes_no_result(folder, arrow):
    dice = random.Random(5)
    kinds = {
        "int32()": (lambda n: n - 20, lambda n: n - 20),
        "uint32()": (lambda n: n * 10**8, lambda n: n * 10**8),
        "uint64()": (lambda n: n * 4 * 10**17, lambda n: n * 4 * 10**17),
        "decimal128(9, 1)": (lambda n: Decimal(n - 20) / 10, lambda n: (n - 20) / 10),
        "date32()": (lambda n: n % 28, lambda n: f"DATE '1970-01-{n % 28 + 1:02}'"),
        "timestamp('ms')": (lambda n: n * 1000, lambda n: f"'1970-01-01 00:00:{n:02}'"),
        "string()": (lambda n: chr(110 + n), lambda n: f"'{chr(110 + n)}'"),
    }
    types = {f"c{i}": kind for i, kind in enumerate(kinds)}
    table = [
        {
            name: None if 60 <= i < 80 or dice.random() < 0.1 else make(i // 5 + dice.randint(0, 1))
            for name, (make, _) in zip(types, kinds.values(), strict=True)
        }
        for i in range(200)
    ]
    path = folder / "in.parquet"
    arrow.write(path, types, table, row_group_size=20, store_decimal_as_integer=True)
    counts = [
        f"SELECT count(*) AS n FROM t WHERE {name} {sign} {literal(dice.randint(0, 41))}"
        for name, (_, literal) in zip(types, kinds.values(), strict=True)
        for sign in ["=", "<>", "<", "<=", ">", ">="] * 2
    ]
    sifted = in_query(path, " UNION ALL ".join(counts))
    assert sifted == in_query(path, " UNION ALL ".join(counts), "--no-pushdown")
    assert len(sifted) == len(counts) and len({row["n"] for row in sifted}) > 20


@pytest.mark.parametrize("threads", ["1", "7"])
def test_pages_are_shared_among_threads(folder, arrow, threads):
    table = [row | {"list": [row["id"]] * (row["id"] % 3)} for row in numbers(0, 30000)]
    types = NUMBERS | {"list": "list_(int32())"}
    arrow.write(folder / "in.parquet", types, table, row_group_size=19000)
    assert folder.read("in.parquet", "--threads", threads) == table


def test_it_is_known_by_its_magic(folder, arrow):
    (folder / "export").mkdir()
    for i in range(2):
        arrow.write(folder / f"export/00000000000{i}", NUMBERS, numbers(i, i + 1))
    assert folder.read("export/000000000001") == numbers(1, 2)
    assert folder.read("export") == folder.read("export", format="parquet") == numbers(0, 2)
    assert folder.read(folder.put("names", "PAR1,PAR2\n1,2\n")) == [{"PAR1": 1, "PAR2": 2}]


def test_the_files_of_a_folder_may_differ(folder, arrow):
    parts = [
        (
            {"n": "int32()", "s": "struct([('a', int8())])", "day": "null()"},
            {"n": 1, "s": {"a": 2}},
        ),
        ({"n": "int8()", "unseen": "bool_()"}, None),
        ({"s": "struct([('b', string())])", "N": "uint64()"}, {"N": 2**64 - 1, "s": {"b": "x"}}),
    ]
    for i, (types, row) in enumerate(parts):
        (folder / f"in/day={i}").mkdir(parents=True)
        arrow.write(folder / f"in/day={i}/part.parquet", types, [row] if row else [])
    assert folder.read("in") == [
        {"n": "1", "s": {"a": 2, "b": None}, "day": None, "unseen": None},
        {"n": str(2**64 - 1), "s": {"a": None, "b": "x"}, "day": "2", "unseen": None},
    ]


def test_a_column_of_the_last_file_is_found(folder, arrow):
    arrow.write(folder / "a.parquet", NUMBERS, numbers(0, 9000))
    arrow.write(folder / "b.parquet", {"late": "int8()"}, [{"late": 1}])
    assert query(f"SELECT count(*) n, sum(late) s FROM '{folder.path}'") == [{"n": 9001, "s": 1}]


def test_declared_types_convert_exactly_or_fail(folder, arrow):
    types = {"word": "binary(32)", "old": "binary()", "real": "float64()", "text": "string()"}
    row = {"word": b"\xff" * 32, "old": b"caf\xc3\xa9", "real": 2.0**53 - 1, "text": "12"}
    arrow.write(folder / "in.parquet", types, [row, row | {"real": 2.0**53 + 2}])
    schema = {"word": "U256", "old": "VARCHAR", "real": "BIGINT", "text": "INT"}
    message = folder.refusal("in.parquet", schema=schema)
    assert "in.parquet, row 2: column 'real'" in message and "rounded" in message

    done = folder.copy("in.parquet", schema=schema, on_error={"dead_letter": "dead.jsonl"})
    assert rows(done) == [{"word": str(2**256 - 1), "old": "café", "real": 2**53 - 1, "text": 12}]
    assert "9007199254740994" in (folder / "dead.jsonl").read_text()


def test_no_digits_are_lost_between_files(folder, arrow):
    arrow.write(folder / "a.parquet", {"n": "float64()"}, [{"n": 0.5}])
    arrow.write(folder / "b.parquet", {"n": "int64()"}, [{"n": 3}, {"n": 2**53 + 1}])
    assert "b.parquet, row 2: column 'n': 9007199254740993 would lose" in folder.refusal(
        "*.parquet"
    )


def test_a_far_time_from_spark(folder, arrow):
    far = [{"at": 253402300799 * 10**6}]
    path = folder / "in.parquet"
    arrow.write(path, {"at": "timestamp('us')"}, far, use_deprecated_int96_timestamps=True)
    assert "TIMESTAMP(6)" in folder.refusal(path.name)
    assert folder.read(path.name, schema={"at": "TIMESTAMP(6)"}) == [{"at": "9999-12-31T23:59:59"}]


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda file: file[:-9], "cut short"),
        (lambda file: b"", "cut short"),
        (lambda file: b"id,name\n1,a\n2,b\n", "is not a Parquet file"),
        (lambda file: b"PARE" + file[4:-4] + b"PARE", "is encrypted"),
        (lambda file: file[:-8] + b"\xff\xff\xff\x7fPAR1", "footer is longer than the file"),
        (lambda file: file[:-60] + file[-8:], "is damaged"),
        (lambda file: file.replace(b"n00007", b"n00008", 1), "does not match its checksum"),
    ],
)
def test_damage(folder, arrow, change, message):
    path = folder / "in.parquet"
    arrow.write(path, NUMBERS, numbers(0, 20), compression="none", write_page_checksum=True)
    path.write_bytes(change(path.read_bytes()))
    said = folder.refusal(path.name)
    assert message in said and "in.parquet" in said


def test_a_pipe_is_refused(folder, arrow):
    arrow.write(folder / "in.parquet", NUMBERS, numbers(0, 2))
    contents = (folder / "in.parquet").read_bytes().decode(errors="surrogateescape")
    assert "cannot be a pipe" in folder.refusal("-", options={"stdin": contents})


def test_a_followed_file_waits_for_its_footer(folder, arrow):
    (folder / "in").mkdir()
    arrow.write(folder / "in/a.parquet", NUMBERS, numbers(0, 2))
    arrow.write(folder / "b", NUMBERS | {"more": "int8()"}, numbers(2, 4))
    arrow.write(folder / "c", NUMBERS, numbers(4, 5))
    whole = (folder / "b").read_bytes()
    folder.put("in/b.parquet", whole[:50])
    process = folder.start("in", mode=FOLLOW, sink={"path": "out.jsonl"})
    folder.wait_for("out.jsonl", "n00001")
    with open(folder / "in/b.parquet", "ab") as file:
        file.write(whole[50:])
    folder.wait_for("out.jsonl", "n00003")
    process.terminate()
    process.wait()
    assert "column 'more', which is left out" in (folder / "messages").read_text()
    (folder / "c").rename(folder / "in/c.parquet")
    folder.start("in", mode=FOLLOW, sink={"path": "out.jsonl"})
    lines = folder.wait_for("out.jsonl", "n00004").splitlines()
    assert [json.loads(line) for line in lines] == numbers(0, 5)


# ---- Writing


def test_a_run_from_and_to_parquet_is_resumed(tmp_path, arrow):
    types = NUMBERS | {"list": "list_(int32())"}
    table = [row | {"list": [row["id"]] * (row["id"] % 3)} for row in numbers(0, 6000)]
    arrow.write(tmp_path / "in.parquet", types, table, data_page_size=500, row_group_size=5000)

    def pipeline(rate):
        slow = {
            "type": "throttle",
            "from": "src",
            "max_batch_size": rate,
            "min_batch_interval": "10ms",
        }
        source = {"type": "file", "path": "in.parquet"}
        sink = {"type": "file", "from": "slow", "path": "out.parquet"}
        return write_nodes(
            tmp_path, {"src": source}, {"out": sink}, {"slow": slow}, checkpoint_interval="50ms"
        )

    partial, size = tmp_path / "out.parquet.partial", 4
    for is_orderly in True, False, True:
        with running(pipeline(5)) as process:
            for _ in range(2):
                wait_until(lambda: partial.exists() and partial.stat().st_size > size, process)  # noqa: B023
                size = partial.stat().st_size
            if is_orderly:
                process.terminate()
                process.wait()
    assert "resuming" in succeed(pipeline(5000)).stderr
    assert arrow.read(tmp_path / "out.parquet", types) == table


def test_statistics_and_row_groups(folder, arrow):
    folder.put("in.csv", "id,name\n" + "".join(f"{i},\n" for i in range(-5, 200000)))
    assert folder.copy("in.csv", sink={"path": "out.parquet"}).returncode == 0
    (first, first_names), (second, _) = chunks_of(arrow, folder / "out.parquet")
    cut = first["num_values"] - 5
    bounds = [(each["statistics"]["min"], each["statistics"]["max"]) for each in (first, second)]
    assert bounds == [(-5, cut - 1), (cut, 199999)]
    assert first_names["statistics"]["null_count"] == first["num_values"]
    assert first["total_compressed_size"] < first["total_uncompressed_size"] / 2


def test_bounds_hold_every_value(folder, arrow):
    schema = {
        "long": "VARCHAR",
        "wide": "DECIMAL(30,0)",
        "big": "uint64",
        "zero": "DOUBLE",
        "nan": "DOUBLE",
    }
    table = [
        {"long": "a" + "é" * 99, "wide": "-2", "big": 2**64 - 1, "zero": 0.0, "nan": "NaN"},
        {"long": "b" + "é" * 99, "wide": "1", "big": 1, "zero": 0.0, "nan": 1.0},
    ]
    folder.put("in.jsonl", json_lines(table))
    assert folder.copy("in.jsonl", schema=schema, sink={"path": "out.parquet"}).returncode == 0
    (chunks,) = chunks_of(arrow, folder / "out.parquet")
    bounds = [(each["statistics"]["min"], each["statistics"]["max"]) for each in chunks]
    assert repr(bounds) == repr(
        [
            ("a" + "é" * 63, "c"),
            (Decimal(-2), Decimal(1)),
            (1, 2**64 - 1),
            (-0.0, 0.0),
            (None, None),
        ]
    )


def test_no_member_is_lost(folder):
    folder.put("in.jsonl", '{"s": {"a": 1}}\n{"s": {"a": 1, "b": 2}}\n')
    said = folder.refusal("in.jsonl", schema={"s": "STRUCT<a INT>"}, sink={"path": "out.parquet"})
    assert "in.jsonl:2: column 's': the member \"b\" is not in its type" in said


def test_turbo_sink_adds_to_its_file(tmp_path, arrow):
    path, database = tmp_path / "out.parquet", tmp_path / "db"
    types = {"id": "int64()", "amount": "string()"}
    table = (
        f"CREATE VIRTUAL TABLE o USING turbo_sink(path='{path}', columns='id BIGINT, amount U256');"
    )
    many = "INSERT INTO o SELECT value, value FROM generate_series(1, 20000);"
    undone = "BEGIN; INSERT INTO o VALUES (-1, 1); ROLLBACK;"
    assert sqlite(table, database).stderr == "" and arrow.read(path, types) == []
    assert sqlite(f"{many} {undone} INSERT INTO o VALUES (0, '{2**255}');", database).stderr == ""
    expected = [{"id": i, "amount": str(i)} for i in range(1, 20001)]
    assert arrow.read(path, types) == [*expected, {"id": 0, "amount": str(2**255)}]

    arrow.write(path, NUMBERS, numbers(0, 3))
    before = path.read_bytes()
    assert "other columns" in sqlite("INSERT INTO o VALUES (1, 1);", database).stderr
    assert path.read_bytes() == before
    assert "needs the type of the column 'id'" in sqlite(table.replace(" BIGINT", "")).stderr


def test_copy(tmp_path, arrow):
    path = tmp_path / "out.parquet"
    select = (
        "SELECT id, 'n' || lpad(id::TEXT, 5, '0') AS name FROM unnest(range(0, 50000)) AS t(id)"
    )
    done = turbo("-c", f"COPY ({select}) TO '{path}'")
    assert done.returncode == 0, done.stderr
    assert arrow.read(path, NUMBERS) == numbers(0, 50000)


def test_the_manual(folder):
    pipeline, command = re.findall(
        r"(?ms)^```\w+\n(.*?)^```$", (TOP / "doc/parquet.md").read_text()
    )[:2]
    shutil.copy(TOP / "doc/examples/demo/logs.csv", folder.path)
    succeed(folder / folder.put("p.yaml", pipeline))
    assert run(["sh", "-c", f"{BUILD}/{command}"], cwd=folder.path).stdout == "n\n2\n"


def test_a_declared_date_does_not_drop_the_time_of_day(folder, tmp_path):
    turbo("-c", "COPY (SELECT TIMESTAMP '2024-01-01 10:00:00' AS t) TO 't.parquet'", cwd=tmp_path)
    assert "would lose the time of day" in folder.refusal("t.parquet", schema={"t": "DATE"})
