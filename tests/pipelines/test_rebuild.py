"""--rebuild, and the repair of a table whose database has lost transactions."""

import shutil
import signal

import pytest
from pipelines.live import follow, following, select, table
from runs import fail, running, sql, succeed, wait_until, webhook, write


def above(least):
    return {"q": sql(f"SELECT id FROM src WHERE id > {least}")}


def test_one_sink_is_filled_anew_and_the_others_get_nothing_twice(tmp_path, endpoint):
    sinks = {"t": table(), "u": table()} | webhook(endpoint)
    follow(following(tmp_path, sinks, above(0)), [2, 3])
    select(tmp_path, "CREATE VIEW v AS SELECT * FROM t")
    select(tmp_path, "CREATE INDEX descending ON t(id DESC)")
    follow(following(tmp_path, sinks, above(2)), [4], "--rebuild", "t")
    assert select(tmp_path, "SELECT * FROM v ORDER BY 1") == [(3,), (4,)]
    assert select(tmp_path, "SELECT count(*) FROM u") == [(4,)]
    assert [row["id"] for request in endpoint.requests for row in request.json] == [1, 2, 3, 4]
    names = {name for (name,) in select(tmp_path, "SELECT name FROM sqlite_schema")}
    assert "descending" in names and not any("rebuild" in name for name in names)


def slowly(folder, least, interval):
    """Appends to a table without a key, where a row that came twice would show."""
    paced = {
        "type": "throttle",
        "from": "src",
        "max_batch_size": 10,
        "min_batch_interval": interval,
    }
    path = following(folder, {"t": table("paced")}, {"paced": paced}, filter=f"id > {least}")
    path.write_text(path.read_text().replace("{", '{"checkpoint_interval": "50ms",', 1))
    return path


def side_rows(folder):
    names = select(folder, "SELECT name FROM sqlite_schema WHERE name GLOB '_turbo_rebuild_*'")
    return select(folder, f"SELECT count(*) FROM {names[0][0]}")[0][0] if names else 0


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_readers_see_the_old_rows_until_an_interrupted_rebuild_has_resumed(tmp_path, how):
    follow(slowly(tmp_path, 0, "1ms"), range(2, 501))
    with running(slowly(tmp_path, 100, "300ms"), "--rebuild", "t") as process:
        wait_until(lambda: side_rows(tmp_path) >= 30, process)
        process.send_signal(how)
        process.wait()
    assert select(tmp_path, "SELECT count(*) FROM t") == [(500,)]
    assert "resuming its rebuild" in follow(slowly(tmp_path, 100, "1ms"), [501])
    assert select(tmp_path, "SELECT id FROM t") == [(id,) for id in range(101, 502)]


def test_a_rebuild_that_fails_does_not_hold_up_the_run(tmp_path):
    follow(following(tmp_path, {"t": table()}, above(0)), [2])
    path = following(
        tmp_path, {"t": table()}, {"q": sql("SELECT id FROM src WHERE 9 / (id - 1) > 0")}
    )
    assert "division by zero" in fail(path, 1, "--rebuild", "t")
    follow(path, [3])
    assert select(tmp_path, "SELECT * FROM t") == [(1,), (2,), (3,)]


def test_after_a_complete_run_only_the_named_sinks_are_written(tmp_path, endpoint):
    sinks = {"t": table(), "f": {"type": "file", "from": "q", "path": "out.csv"}} | webhook(
        endpoint
    )
    rows = [{"id": 1}, {"id": 2}]
    succeed(write(tmp_path, rows, sinks, above(0)))
    succeed(write(tmp_path, rows, sinks, above(1)), "--rebuild", "t", "--rebuild", "f")
    assert select(tmp_path, "SELECT * FROM t") == [(2,)]
    assert select(tmp_path, "SELECT name FROM sqlite_schema WHERE type = 'table'") == [("t",)]
    assert (tmp_path / "out.csv").read_text() == "id\n2\n" and len(endpoint.requests) == 1


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["tt"], "did you mean 't'"),
        (["hook"], "cannot be replaced"),
        (["t", "--restart"], "does not go with"),
        (["t"], "nothing to catch up with"),
    ],
)
def test_what_cannot_be_rebuilt_is_refused(tmp_path, endpoint, arguments, message):
    path = following(tmp_path, {"t": table("src")} | webhook(endpoint))
    assert message in fail(path, 2, "--rebuild", *arguments)


def test_a_database_that_is_back_at_an_older_commit_gets_the_missing_rows(tmp_path, endpoint):
    path = following(tmp_path, {"t": table("src")} | webhook(endpoint))
    follow(path, [2])
    shutil.copy(tmp_path / "out.db", tmp_path / "backup.db")
    follow(path, [3, 4])
    shutil.copy(tmp_path / "backup.db", tmp_path / "out.db")
    assert "has lost the last" in follow(path, [5])
    assert select(tmp_path, "SELECT * FROM t") == [(id,) for id in range(1, 6)]
    assert sum(len(request.json) for request in endpoint.requests) == 5


def test_a_batch_too_large_for_memory_is_still_one_transaction(tmp_path):
    query = "SELECT n AS id, repeat('x', 400) AS pad, 1 / (n - last) AS q FROM"
    query += " (SELECT last, unnest(range(100000)) AS n FROM src)"
    fail(write(tmp_path, [{"last": 99999}], {"t": table()}, {"q": sql(query)}), 1)
    assert select(tmp_path, "SELECT count(*) FROM t") == [(0,)]
    succeed(write(tmp_path, [{"last": -1}], {"t": table()}, {"q": sql(query)}))
    assert select(tmp_path, "SELECT count(*), sum(id) FROM t") == [(100000, sum(range(100000)))]


def test_setting_bad_rows_aside_after_a_failure_repeats_nothing(tmp_path):
    query = "SELECT id, 'a' AS side, 1 AS n FROM src"
    query += " UNION ALL SELECT id, 'b', 10 / (id - 35000) FROM src"
    select(tmp_path, "CREATE TABLE t(id, side, n, PRIMARY KEY (id, side))")
    select(
        tmp_path, "CREATE TRIGGER once BEFORE UPDATE ON t BEGIN SELECT raise(ABORT, 'twice'); END"
    )
    rows = [{"id": id} for id in range(40000)]
    fail(write(tmp_path, rows, {"t": table()}, {"q": sql(query, "id, side")}), 1)
    lenient = sql(query, "id, side") | {"on_error": {"dead_letter": "bad.jsonl"}}
    succeed(write(tmp_path, rows, {"t": table()}, {"q": lenient}))
    assert select(tmp_path, "SELECT count(*) FROM t GROUP BY side") == [(39999,), (39999,)]


def test_a_table_that_is_checked_by_a_computed_name_is_rebuilt_too(tmp_path):
    transforms = {
        "w": {"type": "dynamic_table", "backend_type": "InMemory", "sql": "SELECT k FROM src"},
        "q": sql("SELECT id FROM src WHERE dynamic_table_check(name, k)"),
    }
    path = write(tmp_path, [{"id": 1, "k": "a", "name": "w"}], {"t": table()}, transforms)
    succeed(path, "--rebuild", "t")
    assert select(tmp_path, "SELECT id FROM t") == [(1,)]


def test_a_table_that_two_sinks_write_is_not_rebuilt(tmp_path):
    sinks = {"a": table("src", table="t"), "b": table(table="t"), "c": table()}
    path = write(tmp_path, [{"id": 1}], sinks, {"q": sql("SELECT id + 1 AS id FROM src")})
    assert "shares its table with 'b'" in fail(path, 2, "--rebuild", "a")
    succeed(path, "--rebuild", "c")


def test_a_sink_that_came_late_is_not_repaired_with_earlier_rows(tmp_path):
    (tmp_path / "old.jsonl").write_text('{"id": 1}\n')
    follow(following(tmp_path, {}, path="[io]*.jsonl"), [2])
    path = following(tmp_path, {"t": table("src")}, path="[io]*.jsonl")
    follow(path, [3])
    shutil.copy(tmp_path / "out.db", tmp_path / "behind.db")
    follow(path, [4])
    shutil.copy(tmp_path / "behind.db", tmp_path / "out.db")
    assert "--rebuild t" in fail(path, 2)


@pytest.mark.parametrize("arguments", [(), ("--rebuild", "t", "--rebuild", "f")])
def test_a_run_that_failed_between_two_finishes_is_finished(tmp_path, arguments):
    paced = {"type": "throttle", "from": "src", "max_batch_size": 1, "min_batch_interval": "300ms"}
    sinks = {"t": table("paced"), "f": {"type": "file", "from": "paced", "path": "out.csv"}}
    path = write(tmp_path, [{"id": id} for id in range(5)], sinks, {"paced": paced})
    with running(path, *arguments) as runner:
        wait_until(lambda: list(tmp_path.glob("out.csv.*")), runner)
        (tmp_path / "out.csv").mkdir()
        assert runner.wait() == 1
    (tmp_path / "out.csv").rmdir()
    succeed(path)
    assert select(tmp_path, "SELECT count(*) FROM t") == [(5,)]
    assert (tmp_path / "out.csv").read_text().split() == ["id", *"01234"]
