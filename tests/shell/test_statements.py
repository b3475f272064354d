"""Keeping results: views, tables, files and a database."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess

import pytest
from harness import SHELL, TOP, query, rows, sqlite, turbo
from runs import succeed, wait_until, write
from terminal import Terminal

BIG = 2**200
VALUES = f"""SELECT to_u256('{BIG}') AS u, -1.50::DECIMAL(9, 2) AS d, 'a,"b' AS s, true AS b,
    DATE '2024-02-29' AS day, [{{n: to_i256(-5)}}] AS l, 0.1 AS r, NULL::BIGINT AS nothing"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "t.csv").write_text("k,n\na,1\nb,2\nb,3\n")

    def run(sql, *arguments, status=0):
        done = turbo(*arguments, "-c", sql, cwd=tmp_path)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout.splitlines()

    return run


def test_statements_run_in_turn_and_stop_at_an_error(tmp_path):
    done = turbo(
        "-c", "SELECT 1 AS a; SELECT ';' AS b;\n.mode jsonl\nSELECT 3 AS c;\nSELECT x; SELECT 5"
    )
    assert done.stdout == 'a\n1\nb\n;\n{"c":3}\n'
    assert done.returncode == 2 and "query:4:8: " in done.stderr


def test_a_view_follows_its_file_and_a_table_does_not(run, tmp_path):
    run("CREATE VIEW v AS SELECT sum(n) AS n FROM 't.csv'; CREATE TABLE t AS FROM v", "k.db")
    (tmp_path / "t.csv").write_text("k,n\na,10\n")
    assert run("SELECT v.n, t.n AS old FROM v, T", "k.db") == ["n,old", "10,6"]
    assert "there is no table called 'v'" in run("FROM v", status=2)


def test_a_table_keeps_its_types(run, tmp_path):
    run(f"CREATE TABLE t AS {VALUES}", "k.db")
    assert query("FROM t", "k.db", cwd=tmp_path) == query(VALUES)
    assert run("DESCRIBE t", "k.db") == run(f"DESCRIBE {VALUES}")
    assert run("DESCRIBE 't.csv'") == ["column_name,column_type", "k,VARCHAR", "n,BIGINT"]
    assert sqlite("SELECT u FROM t WHERE u > 9;", tmp_path / "k.db").stdout == f"{BIG}\n"


def test_a_pipelines_table_is_read_with_its_types(run, tmp_path):
    sink = {"out": {"type": "sqlite", "from": "src", "path": "k.db", "table": "t"}}
    succeed(write(tmp_path, [{"id": 1, "v": str(BIG)}], sink, schema={"v": "U256"}))
    assert run("SELECT v * 2 AS twice FROM t", "k.db") == ["twice", str(2 * BIG)]
    assert run(".tables", "k.db") == ["t"]


def test_replacing_and_dropping(run):
    run(
        "CREATE TABLE t AS FROM 't.csv'; CREATE VIEW v AS FROM t; CREATE TEMP VIEW w AS FROM t",
        "k.db",
    )
    run("CREATE OR REPLACE TABLE t AS SELECT k, sum(n) AS n FROM t GROUP BY k", "k.db")
    run("CREATE TABLE IF NOT EXISTS t AS SELECT 1; DROP VIEW IF EXISTS w", "k.db")
    assert "by zero" in run(
        "CREATE OR REPLACE TABLE t AS SELECT 1 / (n - 5) FROM t", "k.db", status=1
    )
    assert run("FROM v", "k.db") == ["k,n", "a,1", "b,5"]
    assert run(".tables", "k.db") == ["t", "v (view)"]
    assert "view v: there is no table called 't'" in run("DROP TABLE t; FROM v", "k.db", status=2)
    assert run("DROP VIEW v; CREATE TABLE v AS SELECT 1 AS x;\n.schema", "k.db") == [
        "v",
        "  x  BIGINT",
    ]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("CREATE VIEW v AS SELECT 2", "already a view called 'v'"),
        ("CREATE OR REPLACE TABLE V AS SELECT 2", "DROP VIEW removes it"),
        ("CREATE VIEW w AS FROM v; CREATE OR REPLACE VIEW v AS FROM w", "would read itself"),
        ("DROP TABLE v", "only a view"),
        ("DROP VIEW w", "no view called 'w'"),
        ("CREATE VIEW given AS SELECT 1", "--table"),
        ("CREATE TABLE _turbo_views AS SELECT 1", "reserved"),
        ("CREATE TABLE t (n INT)", "expected AS and a query"),
        ("CREATE TABLE t AS SELECT nothing", "query:2:26: unknown column"),
        ("COPY nothing TO 'x.csv'", "query:2:6: there is no table"),
        ("COPY v TO 'x.what'", "which format"),
        ("COPY v TO 'x.csv' (GZIP)", "expected FORMAT"),
        ("COPY v FROM 'x.csv'", "CREATE TABLE t AS"),
    ],
)
def test_refusals(sql, message, run):
    assert message in run(f"CREATE VIEW v AS SELECT 1;\n{sql}", "--table=given=t.csv", status=2)


def test_a_name_is_only_a_name(run):
    name = '"x""; DROP TABLE t; --\'"'
    script = (
        f'CREATE TABLE {name} AS SELECT 1 AS {name}; CREATE VIEW "\'" AS FROM {name}; FROM "\'"'
    )
    assert run(script)[1] == "1"


@pytest.mark.parametrize(
    "name", ["o.csv", "o.tsv", "o.jsonl", "o.csv.gz", "o.jsonl.zst", "o.parquet"]
)
def test_copy_writes_what_can_be_read_back(name, run):
    assert run(f"COPY (FROM 't.csv') TO '{name}'; FROM '{name}'") == run("FROM 't.csv'")


def test_copy_replaces_a_file_only_when_it_is_whole(run, tmp_path):
    run("COPY (SELECT 1 / (n - 3) FROM 't.csv') TO 't.csv'", status=1)
    run("COPY (SELECT n * 2 AS n, k FROM 't.csv') TO 't.csv' (HEADER false, DELIMITER ';')")
    assert (tmp_path / "t.csv").read_text() == "2;a\n4;b\n6;b\n"
    assert os.listdir(tmp_path) == ["t.csv"]


def test_once_and_read(run, tmp_path):
    (tmp_path / "a.sql").write_text(
        "\ufeff.once 'o put.txt'\r\nCREATE VIEW v AS SELECT 1 AS n;\r\nFROM v"
    )
    assert run(".read a.sql\nFROM v") == ["n", "1"]
    assert (tmp_path / "o put.txt").read_text() == "n\n1\n"
    (tmp_path / "b.sql").write_text("SELECT 1;\n\nSELECT x;")
    assert "b.sql:3:8: " in run(".read b.sql", status=2)
    (tmp_path / "c.sql").write_text(".read c.sql\n")
    assert "reads itself" in run(".read c.sql", status=2)


def test_checking_a_script_changes_nothing(run, tmp_path):
    script = "CREATE OR REPLACE TABLE t AS FROM 't.csv'; COPY (SELECT k FROM t) TO 'o.csv'"
    assert run(script, "new.db", "--validate") == []
    assert os.listdir(tmp_path) == ["t.csv"]
    run("CREATE TABLE t AS SELECT 1 AS x", "k.db")
    run(f"DROP TABLE t; {script}", "k.db", "--validate")
    assert run("FROM t", "k.db") == ["x", "1"]


def test_the_manuals_script(tmp_path):
    shutil.copy(TOP / "doc/examples/demo/logs.csv", tmp_path)
    [script] = re.findall(r"(?ms)^```sql\n(.*?)^```$", (TOP / "doc/shell.md").read_text())
    assert turbo(stdin=script, cwd=tmp_path).stderr == ""
    assert (tmp_path / "top.csv").read_text() == f"sender,sent\n0x{'00' * 20},{10**30}\n"


def test_only_a_database_is_opened(run, tmp_path):
    assert "t.csv is not a SQLite database" in run("SELECT 1", "t.csv", status=2)
    assert "secret" not in run("SELECT 1", "key=secret", status=2)
    assert os.listdir(tmp_path) == ["t.csv"]
    assert "is a SQLite database" in run(
        "CREATE TABLE t AS SELECT 1; FROM 'k.db'", "k.db", status=2
    )


def test_a_database_that_another_program_made(tmp_path):
    with sqlite3.connect(tmp_path / "k.db") as db:
        db.executescript(
            "CREATE TABLE t AS SELECT 7 AS n; CREATE VIEW v AS SELECT n + 1 AS m FROM t"
        )
    script = "CREATE OR REPLACE TABLE t AS SELECT n * 2 AS n FROM t; FROM v"
    assert rows(turbo("k.db", "--format=jsonl", "-c", script, cwd=tmp_path)) == [{"m": 15}]


def test_a_long_query_shows_progress_and_can_be_cancelled(tmp_path):
    os.mkfifo(tmp_path / "slow.csv")
    pipe = os.open(tmp_path / "slow.csv", os.O_RDWR)
    os.write(pipe, b"n\n1\n")
    with Terminal("--threads=2", cwd=tmp_path, env={"HOME": str(tmp_path)}) as terminal:
        terminal.wait_for("turbo> ")
        terminal.type("CREATE TABLE t AS SELECT count(*) FROM 'slow.csv';\n")
        terminal.wait_for("running for 1 s")
        terminal.type("\x03")
        terminal.wait_for("interrupted")
        terminal.type(".tables\n")
        terminal.wait_for("'slow.csv'\r\nturbo> ")
    os.close(pipe)


def test_a_folder_s_columns_are_found_again_for_each_statement(tmp_path):
    (tmp_path / "e").mkdir()
    script = """COPY (SELECT 1 AS a) TO 'e/p.parquet'; FROM 'e' LIMIT 0;
        COPY (SELECT 2 AS a, 'x' AS b) TO 'e/p.parquet'; COPY 'e' TO 'e.csv'"""
    turbo("-c", script, cwd=tmp_path)
    assert (tmp_path / "e.csv").read_text() == "a,b\n2,x\n"


def test_the_open_database_is_neither_overwritten_nor_hidden(tmp_path):
    turbo("c.db", "-c", "CREATE TABLE t AS SELECT 1 AS a", cwd=tmp_path)
    done = turbo("c.db", "-c", "COPY t TO './c.db' (FORMAT csv)", cwd=tmp_path)
    assert "is the open database" in done.stderr
    done = turbo("c.db", "--table", "t=x.csv", "-c", "FROM t", cwd=tmp_path)
    assert "has a 't' already" in done.stderr


@pytest.mark.parametrize(
    "script, status", [("DROP TABLE t; CREATE TABLE t AS SELECT 2", 0), ("DROP TABLE t; FROM t", 2)]
)
def test_a_dry_run_remembers_what_it_has_dropped(tmp_path, script, status):
    turbo("c.db", "-c", "CREATE TABLE t AS SELECT 1 AS a", cwd=tmp_path)
    assert turbo("c.db", "--validate", stdin=script, cwd=tmp_path).returncode == status
    assert turbo("c.db", "-c", "FROM t", cwd=tmp_path).returncode == 0


def test_a_long_statement_may_have_semicolons_in_its_strings():
    values = ",\n".join(f"('a;b {i}') -- ;" + "\n" for i in range(10_000))
    done = turbo("--format", "jsonl", stdin=f"SELECT count(*) AS n FROM (VALUES {values}) t(x);")
    assert done.stdout == '{"n":10000}\n'


def test_a_signal_leaves_no_partial_file(tmp_path):
    copy = "COPY (SELECT * FROM range(100000) a(x), range(100000) b(y)) TO 'out.csv'"
    with subprocess.Popen([SHELL, "-c", copy], cwd=tmp_path) as process:
        wait_until(lambda: any(file.stat().st_size for file in tmp_path.iterdir()), process)
        process.terminate()
    assert process.returncode == -signal.SIGTERM and not list(tmp_path.iterdir())


def test_numbers_in_a_variant_keep_their_digits(tmp_path):
    texts = ["1.000000000000000001", "1.000000000000000002", "1", "9007199254740993.0", '"x"']
    (tmp_path / "v.jsonl").write_text("".join(f'{{"v":{text}}}\n' for text in texts))
    query = """SELECT count(DISTINCT v) AS kinds, max(try_cast(v AS BIGINT)) AS most,
        count(nullif(v, to_u256(1))) AS others FROM 'v.jsonl'"""
    done = turbo("--format", "jsonl", "-c", query, cwd=tmp_path)
    assert done.stdout == '{"kinds":5,"most":9007199254740993,"others":4}\n'


def test_log_events_refuse_the_options_of_files():
    done = turbo("--log-events", "--encoding", "latin1", "-c", "SELECT * FROM logs")
    assert "--encoding does not go with --log-events" in done.stderr
