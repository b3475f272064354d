"""Editing a pipeline between two runs."""

import pytest
from pipelines.live import follow, following, select, table
from runs import (
    FOLLOW,
    append,
    fail,
    json_lines,
    running,
    sql,
    succeed,
    wait_until,
    write,
    write_nodes,
)

DOUBLE = "SELECT id, id * 2 AS n FROM src"


def test_comments_layout_and_ignored_keys_are_no_change(tmp_path):
    follow(following(tmp_path, {"t": table()}, {"q": sql(DOUBLE)}), [2])
    query = sql("select id, -- the key\n  ID*2 as n /* twice */ FROM src;", ["id"])
    path = following(tmp_path, {"t": table(batch_size=5)}, {"q": query | {"description": "x"}})
    said = follow(path, [3])
    assert "resuming" in said and "changed" not in said and "new" not in said


def test_a_comment_does_not_stop_a_bounded_run_from_resuming(tmp_path):
    rows = [{"id": i, "pad": "x" * 400} for i in range(4000)]
    query = "SELECT id, 1 / (id - 3000) AS n FROM src"
    fail(write(tmp_path, rows, {"t": table()}, {"q": sql(query)}), 1)
    mended = sql(query + " -- 3000 is bad") | {"on_error": {"dead_letter": "bad.jsonl"}}
    assert "resuming" in succeed(write(tmp_path, rows, {"t": table()}, {"q": mended})).stderr
    assert select(tmp_path, "SELECT count(*) FROM t") == [(3999,)]


def test_an_edit_applies_from_where_the_run_was_and_adds_its_column(tmp_path):
    follow(following(tmp_path, {"t": table()}, {"q": sql(DOUBLE)}), [2])
    path = following(
        tmp_path, {"t": table()}, {"q": sql("SELECT id, id * 3 AS n, 7 AS m FROM src")}
    )
    said = follow(path, [3])
    assert "q: it has changed, and the change applies from" in said and "--rebuild t" in said
    assert select(tmp_path, "SELECT * FROM t") == [(1, 2, None), (2, 4, None), (3, 9, 7)]
    assert "changed" not in follow(path, [4])


def test_a_table_of_the_users_own_is_not_altered(tmp_path):
    select(tmp_path, "CREATE TABLE t(id PRIMARY KEY)")
    said = fail(following(tmp_path, {"t": table()}, {"q": sql(DOUBLE)}), 2)
    select(tmp_path, said.partition("hint: ")[2])
    follow(tmp_path / "pipeline.yaml", [2])
    assert select(tmp_path, "SELECT * FROM t") == [(1, 2), (2, 4)]


def test_a_new_sink_starts_from_now_and_a_removed_one_is_forgotten(tmp_path):
    follow(following(tmp_path, {"t": table()}, {"q": sql(DOUBLE)}), [2])
    said = follow(following(tmp_path, {"u": table()}, {"q": sql(DOUBLE)}), [3])
    assert "u: it is new" in said and "--rebuild u" in said and "sink t is gone" in said
    assert select(tmp_path, "SELECT id FROM u") == [(3,)]


def test_a_changed_abi_file_is_an_edit(tmp_path):
    query = sql("SELECT id, evm_log_decode(fetch_abi('abi.json'), '', '').name AS n FROM src")
    path = following(tmp_path, {"t": table()}, {"q": query})
    for id, name in enumerate("AAB", 2):
        (tmp_path / "abi.json").write_text(f'["event {name}()"]')
        assert ("q: it has changed" in follow(path, [id])) == (name == "B")


def test_a_source_cannot_keep_its_position_in_another_file(tmp_path):
    follow(following(tmp_path, {}), [2])
    (tmp_path / "other.jsonl").write_text('{"id": 1}\n')
    assert "new name" in fail(following(tmp_path, {}, path="other.jsonl"), 2)


def windows(minutes):
    query = f"""SELECT count(*) AS n FROM TABLE(TUMBLE(TABLE src, DESCRIPTOR(eventtimestamp),
                INTERVAL '{minutes}' MINUTES)) GROUP BY window_start, window_end"""
    output = {"type": "sql_output", "outputName": "n", "outputType": "LOG_EVENT", "sqlQuery": query}
    return {"w": {"type": "sql-operation", "inputs": {"src": "LOG_EVENT"}, "statements": [output]}}


def test_open_windows_do_not_change_their_meaning(tmp_path):
    sinks = {"out": {"type": "file", "from": "w", "path": "out.jsonl"}}
    (tmp_path / "in.jsonl").write_text('{"id": "1", "eventtimestamp": 5}\n')
    with_time = {"schema": {"id": "string", "eventtimestamp": "int64"}}
    path = following(tmp_path, sinks, windows(1), **with_time)
    follow_events(path, 2, 10)
    said = fail(following(tmp_path, sinks, windows(2), **with_time), 2)
    assert "'w' has changed" in said and "open windows" in said

    follow_events(path, 3, 70_000, "--rebuild", "out")
    follow_events(path, 4, 500_000)
    assert '"attributes":{"n":3}' in (tmp_path / "out.jsonl").read_text()


def follow_events(path, id, time, *arguments):
    with open(path.parent / "in.jsonl", "a") as file:
        file.write(f'{{"id": "{id}", "eventtimestamp": {time}}}\n')
    follow(path, [f"{id},{time}"], *arguments, is_added=True)


@pytest.mark.parametrize("how", ["DELETE FROM t", "DROP TABLE t"])
def test_a_table_that_lost_its_rows_is_not_continued_but_can_be_rebuilt(tmp_path, how):
    path = following(tmp_path, {"t": table()}, {"q": sql(DOUBLE)})
    follow(path, [2])
    select(tmp_path, how)
    assert "--rebuild t" in fail(path, 2)
    follow(path, [3], "--rebuild", "t")
    assert select(tmp_path, "SELECT n FROM t") == [(2,), (4,), (6,)]


def test_a_refused_restart_leaves_the_run_as_it_was(tmp_path):
    follow(following(tmp_path, {"t": table()}, {"q": sql(DOUBLE)}), [2])
    select(tmp_path, "CREATE TABLE unfit(other NOT NULL)")
    sinks = {"t": table(), "z": table(table="unfit")}
    fail(following(tmp_path, sinks, {"q": sql(DOUBLE)}), 2, "--restart")
    path = following(tmp_path, {"t": table()}, {"q": sql(DOUBLE)})
    assert "resuming" in follow(path, [3])
    assert (tmp_path / "clock.csv").read_text().split() == ["id", "1", "2", "3"]
    (tmp_path / "clock.csv").unlink()
    assert "stale" in follow(path, [4], "--restart")


def test_one_input_is_not_appended_twice(tmp_path):
    path = write(tmp_path, [{"id": 1}], {"t": table("src")})
    succeed(path)
    assert "--rebuild t" in fail(path, 2)
    succeed(write(tmp_path, [{"id": 2}], {"t": table("src")}))
    assert select(tmp_path, "SELECT * FROM t") == [(1,), (2,)]
    select(tmp_path, "DELETE FROM t")
    succeed(path)
    succeed(path, "--rebuild", "t")
    assert select(tmp_path, "SELECT * FROM t") == [(2,)]
    fail(path, 2)


def test_a_source_may_take_the_name_of_one_that_was_removed(tmp_path):
    for name, ids in ("blue", range(1, 101)), ("green", [200]), ("blue", [301, 302]):
        (tmp_path / f"{ids[0]}.jsonl").write_text(json_lines({"id": id} for id in ids))
        source = {name: {"type": "file", "path": f"{ids[0]}.jsonl", "mode": FOLLOW}}
        clock = {"type": "file", "from": name, "path": "clock.csv"}
        path = write_nodes(tmp_path, source, {"t": table(name), "clock": clock})
        follow(path, ids, is_added=True)
    assert select(tmp_path, "SELECT count(*), max(id) FROM t") == [(103, 302)]


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_constant_that_is_added_to_a_dynamic_table_counts(tmp_path, is_killed):
    def watching(*keys):
        listed = " UNION ALL ".join(f"SELECT '{key}' AS id" for key in keys)
        transforms = {
            "listed": sql(listed),
            "w": {"type": "dynamic_table", "backend_type": "InMemory"},
            "q": sql("SELECT id FROM src WHERE dynamic_table_check('w', CAST(id AS VARCHAR))"),
        }
        transforms["w"]["sql"] = "SELECT id FROM listed"
        sinks = {"t": table(), "keys": {"type": "file", "from": "listed", "path": "keys.csv"}}
        return following(tmp_path, sinks, transforms)

    follow(watching(2), [2, 3])
    path = watching(2, 5)
    if is_killed:
        with running(path) as runner:
            append(tmp_path, [{"id": 4}])
            wait_until(lambda: "4" in (tmp_path / "clock.csv").read_text(), runner)
    follow(path, [5, 6])
    assert select(tmp_path, "SELECT id FROM t") == [(2,), (5,)]
    assert (tmp_path / "keys.csv").read_text() == "id\n2\n"


def test_a_renamed_file_sink_does_not_overwrite_its_rows(tmp_path):
    sink = {"type": "file", "from": "src", "path": "out.csv"}
    follow(following(tmp_path, {"old": sink}), [2])
    assert "would overwrite" in fail(following(tmp_path, {"new": sink}), 2)
    assert (tmp_path / "out.csv").read_text() == "id\n1\n2\n"


def test_an_interrupted_run_refuses_the_removal_of_a_filter(tmp_path):
    rows = [{"id": i, "pad": "x" * 400} for i in range(4000)]
    query = {"q": sql("SELECT id, 1 / (id - 3000) AS n FROM src")}
    fail(write(tmp_path, rows, {"t": table()}, query, filter="id % 2 = 0"), 1)
    assert "has changed" in fail(write(tmp_path, rows, {"t": table()}, query), 2)
