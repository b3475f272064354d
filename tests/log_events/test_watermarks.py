"""Watermarks over several files, wrong clocks, quiet streams and late rows."""

import json
import random
import sqlite3
import time
from contextlib import closing

import pytest
from harness import rows, turbo
from log_events.operations import (
    MINUTES,
    attributes,
    event,
    filtered,
    operation,
    output,
    results,
    view,
    write,
)
from runs import FOLLOW, json_lines, printing, running, stop, succeed, wait_until, write_nodes

COUNTS = f"SELECT window_start AS eventtimestamp, count(*) AS n FROM {MINUTES}"
COUNTS += " GROUP BY window_start, window_end"
MINUTE, YEAR = 60_000, 365 * 86_400_000


def add(path, times):
    with open(path, "a") as file:
        file.write(json_lines(event(time) for time in times))


def over_folder(folder, sinks=None, mode="bounded", **keys):
    (folder / "logs").mkdir(exist_ok=True)
    sources = {"logs": {"type": "file", "path": "logs", "mode": mode}}
    sinks = sinks or {"out": {"type": "file", "from": "op", "path": "out.jsonl"}}
    transforms = {"op": operation(COUNTS, **keys)}
    return write_nodes(folder, sources, sinks, transforms, checkpoint_interval="100ms")


def counted(folder):
    path = folder / "out.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line)["attributes"]["n"] for line in lines]


def test_one_sorted_file_for_each_host_loses_nothing(tmp_path):
    path = over_folder(tmp_path, printing("op"))
    for host in "abc":
        add(tmp_path / "logs" / f"{host}.jsonl", range(0, 5 * MINUTE, 1000))
    done = turbo("-f", path)
    assert attributes(done) == [{"n": 180}] * 5 and "late" not in done.stderr


def test_a_followed_file_that_is_behind_holds_its_windows_open(tmp_path):
    path = over_folder(tmp_path, mode=FOLLOW)
    fast, slow = tmp_path / "logs/a.jsonl", tmp_path / "logs/b.jsonl"
    add(fast, range(0, 5 * MINUTE, 1000))
    add(slow, range(0, 2 * MINUTE, 1000))
    for windows in (1, 4):
        with running(path) as process:
            wait_until(lambda windows=windows: len(counted(tmp_path)) >= windows, process)
            stop(process)
        assert counted(tmp_path) == [120] * windows
        add(slow, range(2 * MINUTE, 5 * MINUTE, 1000))


@pytest.mark.parametrize("wrong", [[YEAR], [900 * YEAR]])
@pytest.mark.parametrize("place", [0, 1, 100])
def test_an_event_from_the_future_makes_no_other_late(tmp_path, wrong, place):
    times = list(range(0, 3 * MINUTE, 1000))
    times[place:place] = wrong
    assert results(tmp_path, COUNTS, [event(time) for time in times])[:3] == [{"n": 60}] * 3


def test_a_burst_from_the_future_at_a_batchs_end_does_not_either(tmp_path):
    path = over_folder(tmp_path, mode=FOLLOW)
    log = tmp_path / "logs/a.jsonl"
    add(log, range(0, 2 * MINUTE, 1000))
    with running(path) as process:
        for windows, wrong in enumerate([[YEAR], [900 * YEAR] * 5], 1):
            wait_until(lambda windows=windows: len(counted(tmp_path)) == windows, process)
            add(log, wrong)
            time.sleep(0.1)
            add(log, range((windows + 1) * MINUTE, (windows + 2) * MINUTE, 1000))
        wait_until(lambda: len(counted(tmp_path)) == 3, process)
    assert counted(tmp_path) == [60] * 3


def test_a_quiet_file_stops_holding_back_and_a_quiet_stream_emits_what_is_past(tmp_path):
    path = over_folder(tmp_path, mode=FOLLOW, idleTimeout="PT1S")
    add(tmp_path / "logs/quiet.jsonl", [0, 1])
    add(tmp_path / "logs/busy.jsonl", [2, MINUTE, 2 * MINUTE])
    with running(path) as process:
        wait_until(lambda: len(counted(tmp_path)) == 3, process)
        soon = int(time.time() * 1000) + 5 * MINUTE
        add(tmp_path / "logs/busy.jsonl", [3 * MINUTE, 3 * MINUTE + 1, soon])
        wait_until(lambda: len(counted(tmp_path)) == 4, process)
        time.sleep(1.5)
        stop(process)
    assert counted(tmp_path) == [3, 1, 1, 2] and "late" not in process.log.read_text()


def test_a_window_of_a_quiet_stream_reaches_a_table_once_across_a_kill(tmp_path):
    add(tmp_path / "logs.jsonl", [0, 1])
    sources = {"logs": {"type": "file", "path": "logs.jsonl", "mode": FOLLOW}}
    sinks = {"t": {"type": "sqlite", "from": "op", "path": "out.db", "batch_size": 1}}
    transforms = {"op": operation(COUNTS, idleTimeout="PT1S")}
    path = write_nodes(tmp_path, sources, sinks, transforms, checkpoint_interval="1h")

    def starts():
        with closing(sqlite3.connect(tmp_path / "out.db", timeout=60)) as db:
            has_table = db.execute("SELECT 1 FROM sqlite_schema WHERE name = 't'").fetchall()
            return db.execute("SELECT eventtimestamp FROM t").fetchall() if has_table else []

    for minute in (0, 1):
        with running(path) as process:
            wait_until(lambda minute=minute: (minute * MINUTE,) in starts(), process)
        add(tmp_path / "logs.jsonl", [MINUTE])
    assert starts() == [(0,), (MINUTE,)]


def test_late_rows_go_to_the_dead_letter_file_and_the_metrics(tmp_path):
    events = [event(0), event(2 * MINUTE), event(1, "tardy"), event(2 * MINUTE)]
    path = write(tmp_path, COUNTS, events, on_error={"dead_letter": "bad.jsonl"})
    succeed(path, "--metrics", tmp_path / "m.prom")
    (line,) = map(json.loads, (tmp_path / "bad.jsonl").open())
    assert line["record"]["id"] == "tardy" and "late" in line["reason"]
    late = [line for line in (tmp_path / "m.prom").open() if line.startswith("turbo_rows_late")]
    assert sum(int(line.split()[-1]) for line in late) == 1


@pytest.mark.parametrize(
    "query, warning",
    [
        ("SELECT *, 'x' AS message FROM logs", "'message' is ignored"),
        ("SELECT *, 'x' AS message FROM (SELECT * FROM logs)", "'message' is ignored"),
        ("SELECT 'x' AS `attributes.k`, * FROM logs", "name the column `k`"),
        ("SELECT TO_TIMESTAMP(id) AS eventtimestamp FROM logs", "get the present time"),
        ("SELECT 'x' AS message, *, 'y' AS k FROM logs", None),
        ("SELECT *, 'x' AS message FROM (SELECT id FROM logs)", None),
    ],
)
def test_what_does_not_do_as_it_seems_to_gets_a_warning(query, warning):
    done = filtered(query, [event(5, k="secret")])
    assert done.returncode == 0 and (warning in done.stderr if warning else not done.stderr)


def test_an_operation_gets_the_last_windows_of_another(tmp_path):
    add(tmp_path / "logs.jsonl", range(0, 3 * MINUTE, 10_000))
    transforms = {
        "first": operation(COUNTS),
        "op": operation("SELECT count(*) AS n FROM first", ["first"]),
    }
    sources = {"logs": {"type": "file", "path": "logs.jsonl"}}
    path = write_nodes(tmp_path, sources, printing("op"), transforms)
    assert attributes(turbo("-f", path)) == [{"n": 3}]


def test_an_input_that_has_ended_behind_a_throttle_holds_nothing_back(tmp_path):
    add(tmp_path / "old.jsonl", [0])
    add(tmp_path / "logs.jsonl", range(0, 3 * MINUTE, 10_000))
    sources = {
        "old": {"type": "file", "path": "old.jsonl"},
        "logs": {"type": "file", "path": "logs.jsonl", "mode": FOLLOW},
    }
    both = view("v", "SELECT * FROM logs UNION ALL SELECT * FROM paced")
    counts = output(COUNTS.replace("TABLE logs", "TABLE v"))
    transforms = {
        "paced": {
            "type": "throttle",
            "from": "old",
            "max_batch_size": 9,
            "min_batch_interval": "1ms",
        },
        "op": operation([both, counts], ["logs", "paced"], idleTimeout="PT0S"),
    }
    sinks = {"out": {"type": "file", "from": "op", "path": "out.jsonl"}}
    with running(write_nodes(tmp_path, sources, sinks, transforms)) as runner:
        wait_until(lambda: counted(tmp_path) == [7, 6], runner)


def test_a_stack_trace_does_not_make_the_rest_of_a_log_late():
    lines = json_lines(event(time) for time in range(0, 5 * MINUTE, 1000)).splitlines(True)
    lines[100:100] = ["Error: boom\n", "    at main (app.js:1)\n"]
    done = turbo("--log-events", "-c", COUNTS, stdin="".join(lines))
    assert attributes(done) == [{"n": 60}] * 5 + [{"n": 2}]


def test_a_rebuilt_sink_gets_the_windows_that_were_given_when_quiet(tmp_path):
    sinks = {name: {"type": "file", "from": "op", "path": f"{name}.jsonl"} for name in ("out", "b")}
    path = over_folder(tmp_path, sinks, FOLLOW, idleTimeout="PT1S")
    add(tmp_path / "logs" / "a.jsonl", [0, 1000])
    with running(path) as runner:
        wait_until(lambda: counted(tmp_path) == [2], runner)
        stop(runner)
    add(tmp_path / "logs" / "a.jsonl", [5 * MINUTE])
    with running(path, "--rebuild", "out") as runner:
        wait_until(lambda: counted(tmp_path)[-1:] == [1], runner)
    assert counted(tmp_path) == [2, 1]


def test_the_time_of_a_stop_does_not_count_towards_the_ttl(tmp_path):
    query = "SELECT 1 AS n FROM logs a JOIN logs b ON a.id = b.id AND a.message < b.message"
    sinks = {"out": {"type": "file", "from": "op", "path": "out.jsonl"}}
    sinks["clock"] = {"type": "file", "from": "logs", "path": "clock.jsonl"}
    sources = {"logs": {"type": "file", "path": "logs.jsonl", "mode": FOLLOW}}
    path = write_nodes(tmp_path, sources, sinks, {"op": operation(query, globalStateTtl="PT5S")})
    clock = tmp_path / "clock.jsonl"
    for message, pause in ("first", 5), ("second", 0):
        with open(tmp_path / "logs.jsonl", "a") as file:
            file.write(json_lines([event(0) | {"message": message}]))
        with running(path) as runner:
            wait_until(lambda text=message: clock.exists() and text in clock.read_text(), runner)
            stop(runner)
        time.sleep(pause)
    assert counted(tmp_path) == [1]


def test_files_in_any_order_give_their_windows_in_order(tmp_path):
    path = over_folder(tmp_path, printing("op"))
    minutes = list(range(600))
    random.Random(1).shuffle(minutes)
    for name, part in ("a", minutes[:300]), ("b", sorted(minutes[300:])):
        add(tmp_path / "logs" / f"{name}.jsonl", [minute * MINUTE for minute in part])
    add(tmp_path / "logs" / "c.jsonl", range(0, 600 * MINUTE, MINUTE))
    done = turbo("-f", path)
    assert [row["eventtimestamp"] // MINUTE for row in rows(done)] == sorted(minutes)
    assert attributes(done) == [{"n": 2}] * 600


def test_group_by_refuses_a_position_past_the_last_item():
    done = filtered("SELECT severity, count(*) AS n FROM logs GROUP BY 1, 7", [])
    assert "past the last item" in done.stderr
