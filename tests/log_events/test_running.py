"""Operations on endless input, and across interruptions."""

import json
import random
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from harness import PATIENCE_SECONDS, SHELL, turbo
from log_events.operations import (
    FIELDS,
    MINUTES,
    SUMMARY,
    event,
    files,
    operation,
    output,
    stream,
    table,
    view,
    write,
)
from runs import (
    FOLLOW,
    fail,
    json_lines,
    running,
    stop,
    succeed,
    wait_until,
    write_nodes,
)

COUNTS = f"SELECT window_start AS s, COUNT(*) AS c FROM {MINUTES} GROUP BY window_start, window_end"


def written(path):
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line)["attributes"] for line in lines]


def follow(folder, statements, tables, bounded=(), **keys):
    sources = files(folder, tables, mode=FOLLOW)
    for name in bounded:
        del sources[name]["mode"]
    sinks = {"out": {"type": "file", "from": "op", "path": "out.jsonl"}}
    transforms = {"op": operation(statements, tables, **keys)}
    return write_nodes(folder, sources, sinks, transforms, checkpoint_interval="50ms")


def append(folder, name, *events):
    with open(folder / f"{name}.jsonl", "a") as file:
        file.write(json_lines(events))


def test_a_window_comes_when_it_closes_and_an_open_one_outlives_a_stop(tmp_path):
    path = follow(tmp_path, COUNTS, {"logs": [event(0), event(64_998), event(1), event(64_999)]})
    out = tmp_path / "out.jsonl"
    with running(path) as process:
        wait_until(lambda: written(out), process)
        append(tmp_path, "logs", event(2))
        wait_until(lambda: "1 late row so far" in process.log.read_text(), process)
        stop(process)
    assert written(out) == [{"s": 0, "c": 2}]
    append(tmp_path, "logs", event(65_000), event(200_000))
    with running(path) as process:
        wait_until(lambda: len(written(out)) == 2, process)
        stop(process)
    assert written(out) == [{"s": 0, "c": 2}, {"s": 60_000, "c": 3}]


def test_a_window_on_the_clock_closes_by_itself(tmp_path):
    query = """SELECT COUNT(*) AS c, window_end AS e FROM TABLE(TUMBLE(TABLE timed, DESCRIPTOR(now),
               INTERVAL '0.2' SECOND)) GROUP BY window_start, window_end"""
    statements = [view("timed", "SELECT *, PROCTIME() AS now FROM logs"), output(query)]
    began = time.time() * 1000
    with running(follow(tmp_path, statements, {"logs": [event(5), event(None)]})) as process:
        wait_until(lambda: written(tmp_path / "out.jsonl"), process)
        [window] = written(tmp_path / "out.jsonl")
        assert window["c"] == 2 and began < window["e"] <= time.time() * 1000


def test_a_bounded_input_that_has_ended_holds_nothing_open(tmp_path):
    both = view("logs", "SELECT * FROM old UNION ALL SELECT * FROM live")
    tables = {"old": [event(0)], "live": [event(1), event(70_000)]}
    with running(follow(tmp_path, [both, output(COUNTS)], tables, bounded=["old"])) as process:
        wait_until(lambda: written(tmp_path / "out.jsonl") == [{"s": 0, "c": 2}], process)


def test_a_join_forgets_endless_input_only(tmp_path):
    query = "SELECT a.id AS x, b.message AS y FROM a JOIN b ON a.id = b.id"
    tables = {"a": [event(0, "old")], "b": [event(0, "old") | {"message": "at once"}]}
    for bounded, kept in (([], []), (["a"], [{"x": "old", "y": "later"}])):
        folder = tmp_path / str(len(bounded))
        folder.mkdir()
        tables["a"] = [event(0, "old"), event(0, "new")] if bounded else [event(0, "old")]
        out = folder / "out.jsonl"
        with running(follow(folder, query, tables, bounded, globalStateTtl="PT1S")) as process:
            wait_until(lambda out=out: written(out), process)
            time.sleep(1.3)
            later = [event(0, id) | {"message": "later"} for id in ("old", "new")]
            append(folder, "b", *later)
            append(folder, "a", event(0, "new"))
            wait_until(lambda out=out: written(out)[-1]["x"] == "new", process)
        assert written(out) == [{"x": "old", "y": "at once"}, *kept, {"x": "new", "y": "later"}]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("SELECT id, COUNT(*) AS c FROM logs GROUP BY id", "an aggregate without GROUP BY window"),
        (f"SELECT COUNT(*) AS c FROM {MINUTES} GROUP BY window_end", "an aggregate without"),
        ("SELECT a.id FROM logs a LEFT JOIN logs b ON a.id = b.id", "an outer join"),
        ("SELECT DISTINCT id FROM logs", "DISTINCT"),
        ("SELECT id FROM logs ORDER BY id", "ORDER BY"),
        ("SELECT RANK() OVER (ORDER BY severity) AS r FROM logs", "OVER"),
        ("SELECT id FROM logs WHERE id IN (SELECT message FROM logs)", "a subquery"),
        (
            "WITH j AS (SELECT a.* FROM logs a JOIN logs b ON a.id = b.id) "
            + COUNTS.replace("TABLE logs", "TABLE j"),
            "after a join with no bounds",
        ),
    ],
)
def test_what_needs_an_end_is_refused_without_one(query, words, tmp_path):
    message = fail(write(tmp_path, query, [event(0)], source={"mode": FOLLOW}), 2)
    assert words in message and "never does" in message
    succeed(write(tmp_path, query, [event(0)]))


def test_log_events_answers_before_its_input_ends():
    command = [SHELL, "--log-events", "-c", COUNTS]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        process.stdin.write(json_lines([event(0), event(70_000)]))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["attributes"] == {"s": 0, "c": 1}
        rest, _ = process.communicate(timeout=PATIENCE_SECONDS)
    assert json.loads(rest)["attributes"] == {"s": 60_000, "c": 1}


@pytest.mark.parametrize("query", ["SELECT nope FROM logs", "SELEC 1"])
def test_a_wrong_query_over_lines_of_text_is_the_only_error(query):
    done = turbo("--log-events", "-c", query, stdin="hello\n")
    assert (done.returncode, done.stderr.count("error:")) == (2, 1)
    assert query in done.stderr


GROUPS = "GROUP BY window_start, window_end, k"
RESUMED = {
    "hop": f"SELECT {SUMMARY} FROM {table('HOP', 2, 6)} {GROUPS}",
    "cumulate": f"SELECT {SUMMARY} FROM {table('CUMULATE', 2, 10)} {GROUPS}",
    "session": f"SELECT {SUMMARY} FROM {table('SESSION', 1, partition='PARTITION BY k')} {GROUPS}",
    "whole": "SELECT k, COUNT(DISTINCT id) AS c, GREPR_PERCENTILES(n, 0.3) AS p FROM v GROUP BY k",
    "held": "SELECT DISTINCT k, n FROM v",
    "over": """SELECT id AS one, MIN(n) OVER w AS least, LAG(n) OVER w AS before FROM v
        WINDOW w AS (PARTITION BY k ORDER BY eventtimestamp ROWS 5 PRECEDING)""",
    "kinds": """SELECT id AS one, COUNT(DISTINCT n) OVER (ORDER BY eventtimestamp ROWS 9 PRECEDING)
        AS kinds FROM v""",
    "join": """SELECT a.id AS x, b.id AS y FROM v a LEFT JOIN v b ON a.k = b.k AND a.n = b.n
        AND b.eventtimestamp > a.eventtimestamp
        AND b.eventtimestamp < a.eventtimestamp + INTERVAL '3' SECOND""",
}


def every_stage(folder, pace):
    """Each query into a file and a table. The throttle makes the run last, and cuts its batches."""
    folder.mkdir()
    sources = files(folder, {"raw": list(stream(6, 3000, 1000))})
    statements = [FIELDS, *(output(query, name) for name, query in RESUMED.items())]
    transforms = {
        "logs": {
            "type": "throttle",
            "from": "raw",
            "max_batch_size": 40,
            "min_batch_interval": pace,
        },
        "op": operation(statements, watermarkDelay="PT2S"),
    }
    sinks = {}
    for name in RESUMED:
        sinks[name] = {"type": "file", "from": f"op.{name}", "path": f"{name}.jsonl"}
        sinks[f"{name}_rows"] = {
            "type": "sqlite",
            "from": f"op.{name}",
            "path": "out.db",
            "batch_size": 300,
        }
    return write_nodes(folder, sources, sinks, transforms, checkpoint_interval="150ms")


def stored(folder, name):
    with closing(sqlite3.connect(folder / "out.db")) as db:
        return [json.loads(row) for (row,) in db.execute(f"SELECT attributes FROM {name}_rows")]


def test_a_run_that_is_killed_gives_the_same_rows(tmp_path):
    calm, rough = tmp_path / "calm", tmp_path / "rough"
    succeed(every_stage(calm, "1ms"), "--threads", 1)
    path, chance = every_stage(rough, "20ms"), random.Random(7)
    partial = rough / "over.jsonl.partial"
    for past in sorted(chance.sample(range((calm / "over.jsonl").stat().st_size * 2 // 3), 6)):
        with running(path, "--threads", str(chance.randint(1, 3))) as process:
            wait_until(
                lambda past=past: partial.exists() and partial.stat().st_size > past, process
            )
    assert "resuming" in succeed(path).stderr
    for name in RESUMED:
        wanted = written(calm / f"{name}.jsonl")
        assert wanted and written(rough / f"{name}.jsonl") == wanted, name
        assert stored(rough, name) == wanted, name


def test_a_stop_after_so_many_rows_gives_no_open_window(tmp_path):
    events = [event(i, pad="x" * 400) for i in range(5000)]
    query = f"SELECT COUNT(*) AS n FROM {MINUTES} GROUP BY window_start, window_end"
    sinks = {
        "peek": {"type": "print", "from": "logs", "num_records_before_stop": 1},
        "counts": {"type": "file", "from": "op", "path": "out.jsonl"},
    }
    path = write_nodes(tmp_path, files(tmp_path, {"logs": events}), sinks, {"op": operation(query)})
    succeed(path, "--threads", "1")
    assert (tmp_path / "out.jsonl").read_text() == ""
