import itertools
import sqlite3
from contextlib import closing

import pytest
from harness import rows, sqlite, turbo
from runs import (
    FOLLOW,
    append,
    fail,
    printing,
    running,
    sql,
    stop,
    succeed,
    wait_until,
    webhook,
    write,
)

CHECK = sql("SELECT id FROM src WHERE dynamic_table_check('watched', who)")


class Memory:
    options = {"backend_type": "InMemory"}
    secret = None


class InPostgres:
    options = {"backend_type": "Postgres", "secret_name": "PG", "schema": "public"}

    def __init__(self, database):
        self.run, self.rows, self.secret = database.run, database.rows, database.secret


class InSqlite:
    options = {"backend_type": "SQLite", "path": "keys.db"}
    secret = None

    def __init__(self, folder):
        self.path = folder / "keys.db"

    def rows(self, statement):
        with closing(sqlite3.connect(self.path, isolation_level=None, timeout=60)) as db:
            return [list(row) for row in db.execute(statement)]

    run = rows


@pytest.fixture
def backend(request, tmp_path):
    if request.param == "postgres":
        return InPostgres(request.getfixturevalue("database"))
    return InSqlite(tmp_path) if request.param == "sqlite" else Memory()


stores = pytest.mark.parametrize("backend", ["postgres", "sqlite"], indirect=True)
backends = pytest.mark.parametrize("backend", ["memory", "postgres", "sqlite"], indirect=True)


def transforms(backend, **options):
    table = {"type": "dynamic_table", "backend_entity_name": "Watched"} | backend.options | options
    return {"watched": table, "kept": CHECK}


def ids(done):
    return [row["id"] for row in rows(done)]


@backends
@pytest.mark.parametrize("threads", ["1", "4"])
def test_a_check_sees_its_own_batch_and_earlier_ones_only(tmp_path, backend, threads):
    filler = [{"id": -1, "who": "nobody", "adds": None, "pad": "x" * 500}] * 10000
    data = [{"id": 1, "who": "a", "adds": None}, {"id": 2, "who": "late", "adds": "a"}, *filler]
    data += [
        {"id": 3, "who": "a"},
        {"id": 4, "who": None},
        {"id": 5, "who": "late", "adds": "late"},
    ]
    nodes = transforms(backend, sql="SELECT adds FROM src")
    path = write(tmp_path, data, printing("kept"), nodes)
    assert ids(succeed(path, "--threads", threads, env=backend.secret)) == [1, 3, 5]


@stores
def test_streamed_keys_are_stored_for_later_runs(tmp_path, backend):
    keys = ["", "NULL", 'a"b\\', "{c,d}", "é"]
    data = [{"id": i, "who": key, "_gs_op": "d"} for i, key in enumerate(keys * 2)]
    nodes = transforms(backend, sql="SELECT who FROM src")
    succeed(write(tmp_path, data, printing("kept"), nodes), env=backend.secret)
    stored = backend.rows("SELECT value FROM watched WHERE updated_at IS NOT NULL")
    assert sorted(stored) == sorted([key] for key in keys)
    data = [{"id": 1, "who": "É"}, {"id": 2, "who": "é"}]
    path = write(tmp_path, data, printing("kept"), transforms(backend))
    assert ids(succeed(path, env=backend.secret)) == [2]


@stores
def test_awkward_names_stay_text(tmp_path, backend):
    nodes = transforms(
        backend, sql="SELECT who FROM src", backend_entity_name='t"; x', column="#$1'"
    )
    path = write(tmp_path, [{"id": 1, "who": "'); --"}], printing("kept"), nodes)
    succeed(path, env=backend.secret)
    assert backend.rows('''SELECT "#$1'" FROM "t""; x"''') == [["'); --"]]


@stores
def test_outside_inserts_and_deletes_take_effect(tmp_path, backend, endpoint):
    backend.run("CREATE TABLE watched (address TEXT)")
    nodes = transforms(backend, column="address")
    nodes["kept"] = sql("SELECT id, dynamic_table_check('watched', who) AS hit FROM src")
    sinks = webhook(endpoint, "kept")
    path = write(tmp_path, [{"id": 0, "who": "a"}], sinks, nodes, mode=FOLLOW)
    numbers = itertools.count(1)

    def probe_gives(expected):
        append(tmp_path, [{"id": next(numbers), "who": "a"}])
        return endpoint.requests and endpoint.requests[-1].json[-1]["hit"] == expected

    with running(path, env=backend.secret) as runner:
        wait_until(lambda: probe_gives(False), runner)
        backend.run("INSERT INTO watched VALUES ('a')")
        wait_until(lambda: probe_gives(True), runner)
        backend.run("DELETE FROM watched")
        wait_until(lambda: probe_gives(False), runner)
        stop(runner)


@backends
@pytest.mark.parametrize("is_killed", [False, True])
def test_keys_survive_an_interruption(tmp_path, backend, endpoint, is_killed):
    nodes = transforms(backend, sql="SELECT who FROM src WHERE id = 1")
    sinks = webhook(endpoint, "kept")
    path = write(tmp_path, [{"id": 1, "who": "a"}], sinks, nodes, mode=FOLLOW)

    def seen():
        return {row["id"] for request in endpoint.requests for row in request.json}

    with running(path, env=backend.secret) as runner:
        wait_until(seen, runner)
        if not is_killed:
            stop(runner)
    append(tmp_path, [{"id": 2, "who": "b"}, {"id": 3, "who": "a"}])
    with running(path, env=backend.secret) as runner:
        wait_until(lambda: 3 in seen(), runner)
        stop(runner)
    assert seen() == {1, 3}


@stores
def test_redirect_works_on_a_copy(tmp_path, backend):
    data = [{"id": 1, "who": "streamed"}, {"id": 2, "who": "stored"}]
    nodes = transforms(backend, sql="SELECT who FROM src WHERE id = 1")
    path = write(tmp_path, data, printing("kept"), nodes)
    assert ids(succeed(path, "--redirect", "-", env=backend.secret)) == [1]
    backend.run("CREATE TABLE watched (value TEXT PRIMARY KEY)")
    backend.run("INSERT INTO watched VALUES ('stored')")
    assert ids(succeed(path, "--redirect", "-", env=backend.secret)) == [1, 2]
    assert backend.rows("SELECT * FROM watched") == [["stored"]]


@stores
def test_a_table_without_the_column_is_refused(tmp_path, backend):
    backend.run("CREATE TABLE watched (address TEXT)")
    path = write(tmp_path, [{"id": 1, "who": "value"}], printing("kept"), transforms(backend))
    assert "value" in fail(path, 2, env=backend.secret)


@pytest.mark.parametrize("select, complaint", [("id", "must be text"), ("who, id", "one column")])
def test_the_query_gives_one_text_column(tmp_path, select, complaint):
    nodes = transforms(Memory, sql=f"SELECT {select} FROM src")
    assert complaint in fail(write(tmp_path, [{"id": 1, "who": "a"}], printing("kept"), nodes), 2)


def test_a_list_matches_if_any_key_does(tmp_path):
    data = [{"id": 1, "who": ["a"]}, {"id": 2, "who": []}, {"id": 3, "who": ["b", None, "a"]}]
    nodes = transforms(Memory, sql="SELECT who[1] FROM src WHERE id = 1")
    assert ids(succeed(write(tmp_path, data, printing("kept"), nodes))) == [1, 3]


def test_plain_sqlite_looks_in_the_connection():
    done = sqlite("""
        CREATE TABLE a (note, value TEXT COLLATE NOCASE); INSERT INTO a VALUES ('x', 'key');
        CREATE TABLE "b""c" (address); INSERT INTO "b""c" VALUES ('key');
        CREATE TEMP VIEW loop AS SELECT dynamic_table_check('loop', 'x') || '' AS value;
        SELECT dynamic_table_check('a', 'key'), dynamic_table_check('a', 'KEY'),
               dynamic_table_check('a', 'x'), dynamic_table_check('a', NULL),
               dynamic_table_check('b"c', 'key'), dynamic_table_check('b"c', 'value');
        SELECT dynamic_table_check('nope', 'x');
        SELECT * FROM loop;
    """)
    assert done.stdout == "1|0|0||1|0\n"
    assert "no such table: nope" in done.stderr and "nested more than" in done.stderr


def test_a_misspelt_table_is_found_before_any_row_moves(tmp_path):
    transforms = {
        "pools": {"type": "dynamic_table", "backend_type": "InMemory", "sql": "SELECT id FROM src"},
        "t": sql("SELECT id FROM src WHERE dynamic_table_check('pool', id)"),
    }
    path = write(tmp_path, [{"id": "a"}], printing("t"), transforms)
    assert "did you mean 'pools'" in fail(path, 2, "--validate")


def in_memory(query):
    return {"type": "dynamic_table", "backend_type": "InMemory", "sql": query}


def test_a_piece_that_adds_no_key_sees_those_of_earlier_batches(tmp_path):
    nodes = {
        "wide": {"type": "throttle", "from": "src", "min_batch_interval": "0"},
        "made": sql("SELECT id, 'k' AS who FROM wide WHERE id = 1500"),
        "watched": in_memory("SELECT who FROM made"),
        "missed": sql(
            "SELECT id FROM wide WHERE id > 1500 AND NOT dynamic_table_check('watched', 'k')"
        ),
    }
    data = [{"id": i, "pad": "x" * 100} for i in range(20000)]
    sinks = printing("missed") | {"rest": {"type": "blackhole", "from": "made"}}
    assert ids(succeed(write(tmp_path, data, sinks, nodes), "--threads", "4")) == []


def test_a_check_sees_keys_from_the_end_of_a_large_result(tmp_path):
    nodes = {
        "wide": sql("SELECT id, who, repeat('x', 1000000) AS pad FROM src"),
        "watched": in_memory("SELECT who FROM wide WHERE id = 9"),
        "kept": sql("SELECT id FROM wide WHERE dynamic_table_check('watched', who)"),
    }
    path = write(tmp_path, [{"id": i, "who": "a"} for i in range(10)], printing("kept"), nodes)
    assert ids(succeed(path)) == list(range(10))


def test_a_computed_name_cannot_reach_a_table_too_early(tmp_path):
    def run(*names, looks_in="parents"):
        tables = {
            "parents": in_memory("SELECT who FROM src"),
            "watched": in_memory("SELECT who FROM src WHERE dynamic_table_check(name, who)"),
        }
        nodes = {name: tables[name] for name in names} | {"kept": CHECK}
        data = [{"id": 1, "who": "a", "name": looks_in}]
        return turbo("-f", write(tmp_path, data, printing("kept"), nodes))

    assert ids(run("parents", "watched")) == [1]
    assert "'parents' is checked before it has" in run("watched", "parents").stderr
    assert "'watched' is checked before it has" in run("watched", looks_in="watched").stderr


@pytest.mark.parametrize("order", [list, reversed])
def test_a_table_is_filled_before_the_table_that_checks_it(tmp_path, order):
    tables = [
        ("parents", in_memory("SELECT who FROM src WHERE id = 1")),
        ("watched", in_memory("SELECT who FROM src WHERE dynamic_table_check('parents', parent)")),
    ]
    data = [{"id": 1, "who": "a", "parent": "-"}, {"id": 2, "who": "b", "parent": "a"}]
    path = write(tmp_path, data, printing("kept"), dict(order(tables)) | {"kept": CHECK})
    assert ids(succeed(path)) == [2]


@pytest.mark.parametrize("rest", ["src WHERE dynamic_table_check('watched', who)", "kept"])
def test_a_table_whose_keys_depend_on_itself_is_refused(tmp_path, rest):
    nodes = transforms(Memory, sql=f"SELECT CAST(id AS VARCHAR) FROM {rest}")
    path = write(tmp_path, [{"id": 1, "who": "a"}], printing("kept"), nodes)
    assert "checking 'watched' makes a cycle" in fail(path, 2, "--validate")


def test_a_table_takes_no_dead_letter(tmp_path):
    nodes = transforms(Memory, sql="SELECT who FROM src", on_error={"dead_letter": "bad.jsonl"})
    path = write(tmp_path, [{"id": 1, "who": "a"}], printing("kept"), nodes)
    assert "cannot set rows aside" in fail(path, 2, "--validate")


def test_a_store_that_fails_does_not_make_rows_bad(tmp_path, endpoint):
    backend, bad = InSqlite(tmp_path), tmp_path / "bad.jsonl"
    nodes = transforms(backend)
    nodes["kept"] = sql("SELECT id, dynamic_table_check('watched', who) AS hit FROM src")
    nodes["kept"]["on_error"] = {"dead_letter": bad.name}
    row = {"id": 1, "who": "a"}
    path = write(tmp_path, [row], webhook(endpoint, "kept"), nodes, mode=FOLLOW)

    def probe_has_failed():
        append(tmp_path, [row])
        return runner.poll() is not None or bad.read_text()

    with running(path) as runner:
        wait_until(lambda: endpoint.requests, runner)
        backend.run("DROP TABLE watched")
        wait_until(probe_has_failed)
        assert (runner.poll(), bad.read_text()) == (1, "")
    assert "no such table" in runner.log.read_text()


@pytest.mark.parametrize("key", ["x" * 3000, "a\0b"], ids=["long", "nul"])
def test_a_key_that_postgres_cannot_hold_can_be_left_out(tmp_path, database, key):
    backend = InPostgres(database)
    data = [{"id": 1, "who": "a"}, {"id": 2, "who": key}]
    path = write(tmp_path, data, printing("kept"), transforms(backend, sql="SELECT who FROM src"))
    assert "leave such keys out" in fail(path, 1, env=backend.secret)
    mended = transforms(backend, sql="SELECT who FROM src WHERE length(who) = 1")
    assert ids(succeed(write(tmp_path, data, printing("kept"), mended), env=backend.secret)) == [1]
