"""The sqlite sink, and --redirect."""

import sqlite3
from contextlib import closing

import pytest
from harness import rows, turbo
from pipelines.live import follow, following, table
from runs import append, fail, postgres, running, sql, stop, succeed, wait_until, write


def select(folder, statement):
    with closing(sqlite3.connect(folder / "out.db", isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def store(node="src", **options):
    return {"t": {"type": "sqlite", "from": node, "path": "out.db"} | options}


def changes(*triples):
    return [{"_gs_op": op, "id": key, "n": n} for op, key, n in triples]


def test_upserts_and_deletes_in_order(tmp_path):
    data = changes(("i", 1, 1), ("i", 2, 2), ("u", 1, 3), ("d", 2, 2), ("d", 3, 0), ("i", 3, 4))
    path = write(tmp_path, data, store(), primary_key="id")
    for _ in range(2):
        succeed(path)
        assert select(tmp_path, "SELECT * FROM t") == [(1, 3), (3, 4)]
        assert select(tmp_path, "SELECT name FROM sqlite_schema WHERE type = 'table'") == [("t",)]


def test_a_key_of_every_column(tmp_path):
    data = changes(("i", 1, 1), ("i", 1, 2), ("i", 1, 2), ("d", 1, 1))
    succeed(write(tmp_path, data, store(primary_key="n, id")))
    assert select(tmp_path, "SELECT * FROM t") == [(1, 2)]


def test_without_a_key_it_appends(tmp_path):
    done = succeed(write(tmp_path, changes(("i", 1, 1), ("i", 1, 1), ("d", 1, 1)), store()))
    assert select(tmp_path, "SELECT * FROM t") == [(1, 1), (1, 1)]
    assert "ignoring deletes" in done.stderr


def test_values_are_stored_exactly(tmp_path):
    wide = str(2**256 - 1)
    query = """SELECT id, to_u256(wide) AS u, CAST('1.50' AS DECIMAL(40,2)) AS d, '007' AS text,
        true AS b, [1, 2] AS list, decode('00ff', 'hex') AS bytes FROM src"""
    succeed(write(tmp_path, [{"id": 1, "wide": wide}], store("q"), {"q": sql(query)}))
    assert select(tmp_path, "SELECT * FROM t") == [(1, wide, "1.50", "007", 1, "[1,2]", b"\0\xff")]


def test_names_and_values_stay_text(tmp_path):
    odd = "x\"'; DROP TABLE t; --"
    succeed(write(tmp_path, [{odd: odd + "\0!"}], store(table=odd, primary_key=odd)))
    quoted = '"' + odd.replace('"', '""') + '"'
    assert select(tmp_path, f"SELECT {quoted} FROM {quoted}") == [(odd + "\0!",)]


@pytest.mark.parametrize(
    "columns, message",
    [
        ("id PRIMARY KEY", "does not fit"),
        ("id, n", "does not fit"),
        ("id PRIMARY KEY, n DECIMAL(78,0)", "may round digits"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(tmp_path, columns, message):
    select(tmp_path, f"CREATE TABLE t({columns})")
    assert message in fail(write(tmp_path, [{"id": 1, "n": 10**30}], store(primary_key="id")), 2)


@pytest.mark.parametrize("row, message", [(("i", None, 1), "is NULL"), (("x", 2, 1), "not 'x'")])
def test_a_row_that_does_not_fit_is_located(tmp_path, row, message):
    said = fail(write(tmp_path, changes(("i", 1, 1), row), store(primary_key="id")), 1)
    assert message in said and "in.jsonl:2" in said


def test_it_waits_for_another_writer(tmp_path):
    with closing(sqlite3.connect(tmp_path / "out.db", isolation_level=None)) as other:
        other.execute("CREATE TABLE other(x)")
        other.execute("BEGIN EXCLUSIVE")
        with running(write(tmp_path, [{"id": 1}], store())) as process:
            wait_until(lambda: "trying again" in process.log.read_text(), process)
            other.execute("COMMIT")
            assert process.wait() == 0
    assert select(tmp_path, "SELECT * FROM t") == [(1,)]


def production(folder):
    sinks = {
        "a": postgres("src", "transfers", primary_key="id"),
        "b": {"type": "file", "from": "src", "path": "out.csv"},
        "c": {"type": "s3_sink", "from": "src"},
    }
    path = write(folder, [{"id": 1}, {"id": 1}], sinks, on_error={"dead_letter": "bad.jsonl"})
    with open(folder / "in.jsonl", "a") as file:
        file.write("{broken\n")
    return path


def test_redirect_to_standard_output_writes_nothing_else(tmp_path):
    done = succeed(production(tmp_path), "--redirect", "-")
    assert rows(done) == [{"id": 1, "_gs_op": "i"}] * 6
    assert "would set aside" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "pipeline.yaml"]


def test_redirect_to_a_database_in_the_working_folder(tmp_path):
    here = tmp_path / "here"
    here.mkdir()
    assert turbo("-f", production(tmp_path), "--redirect", "out.db", cwd=here).returncode == 0
    counts = {name: len(select(here, f"SELECT * FROM {name}")) for name in ("transfers", "b", "c")}
    assert counts == {"transfers": 1, "b": 2, "c": 2}
    assert not (tmp_path / ".turbo").exists()


def test_an_existing_column_does_not_round_a_number(tmp_path):
    select(tmp_path, "CREATE TABLE t(spelt TEXT, real REAL)")
    succeed(write(tmp_path, [{"spelt": 0.1 + 0.2, "real": 2**60}], store()))
    assert select(tmp_path, "SELECT * FROM t") == [("0.30000000000000004", 2**60)]
    path = write(tmp_path, [{"spelt": 0.5, "real": 2**60 + 1}], store())
    assert f"would round {2**60 + 1}" in fail(path, 1)


def test_a_file_sink_may_not_write_over_a_database(tmp_path):
    sinks = {"a": {"type": "sqlite"}, "b": {"type": "file", "format": "csv"}}
    sinks = {name: sink | {"from": "src", "path": "k.db"} for name, sink in sinks.items()}
    assert "k.db is also written by a" in fail(write(tmp_path, [{"id": 1}], sinks), 2)


def test_a_stop_while_the_database_is_locked_is_no_failure(tmp_path):
    path = following(tmp_path, {"t": table("src")})
    follow(path, [2])
    with running(path) as runner, closing(sqlite3.connect(tmp_path / "out.db")) as db:
        wait_until(lambda: "resuming" in runner.log.read_text(), runner)
        db.execute("BEGIN IMMEDIATE")
        append(tmp_path, [{"id": 3}])
        wait_until(lambda: "locked" in runner.log.read_text(), runner)
        stop(runner)
    follow(path, [4])
    assert select(tmp_path, "SELECT id FROM t") == [(1,), (2,), (3,), (4,)]


def test_redirected_sinks_of_one_table_name_stay_apart(tmp_path):
    sinks = {name: postgres("src", schema=name, primary_key="id") for name in ("eth", "base")}
    succeed(write(tmp_path, [{"id": 1}], sinks), "--redirect", tmp_path / "out.db")
    assert select(tmp_path, "SELECT eth.id, base.id FROM eth, base") == [(1, 1)]
