"""Whenever the runner or Postgres dies, the sinks end up as if nothing had happened."""

import itertools
import random
import sqlite3
import threading
import time
from contextlib import closing

from harness import PATIENCE_SECONDS
from runs import (
    json_lines,
    postgres,
    running,
    sql,
    succeed,
    wait_until,
    webhook,
    write_nodes,
)

KILLS = 50
ROWS = 12000


def prepare(folder, endpoint, rows_per_millisecond):
    """Two sources, one of them in pieces, into every sink that promises anything. Rows are padded,
    so that they make many batches."""
    folder.mkdir()
    chance, serials = random.Random(6), itertools.count()
    for source in "left", "right":
        changes = (
            {"serial": next(serials), "id": f"{source}{chance.randrange(2000)}", "pad": "x" * 1500,
             "n": chance.randrange(10**6), "_gs_op": chance.choice("iiud")}
            for _ in range(ROWS // 2)
        )  # fmt: skip
        (folder / f"{source}.jsonl").write_text(json_lines(changes))
    select = "SELECT serial, id, n, n % 7 AS bucket FROM"
    transforms = {
        "paced": {"type": "throttle", "from": "left", "max_batch_size": 10 * rows_per_millisecond,
                  "min_batch_interval": "10ms"},
        "both": sql(f"{select} paced UNION ALL {select} \"right\""),
    }  # fmt: skip
    totals = {
        "type": "postgres_aggregate",
        "from": "both",
        "secret_name": "PG",
        "agg_table": "totals",
    }
    totals |= {
        "group_by": {"bucket": {}},
        "aggregate": {"n": {"fn": "sum"}, "rows": {"fn": "count"}},
    }
    sinks = webhook(endpoint, "both") | {
        "file": {"type": "file", "from": "both", "path": "out.csv"},
        "sqlite": {
            "type": "sqlite",
            "from": "both",
            "path": "out.db",
            "table": "t",
            "batch_size": 70,
        },
        "postgres": postgres("both", batch_size=110),
        "totals": totals | {"batch_size": 50},
    }
    sources = {name: {"type": "file", "path": f"{name}.jsonl"} for name in ("left", "right")}
    return write_nodes(folder, sources, sinks, transforms, checkpoint_interval="40ms")


def results(folder, database):
    with closing(sqlite3.connect(folder / "out.db")) as db:
        stored = db.execute("SELECT * FROM t ORDER BY id").fetchall()
    tables = [database.rows(f"TABLE {name} ORDER BY 1") for name in ("t", "totals")]
    return (folder / "out.csv").read_text(), stored, *tables


def test_fifty_kills_and_postgres_restarts_change_nothing(tmp_path, database, endpoint):
    succeed(prepare(tmp_path / "calm", endpoint, ROWS), env=database.secret)
    expected = results(tmp_path / "calm", database)
    assert all(expected)
    database.run("DROP TABLE t, totals")

    seen, may_finish = set(), threading.Event()

    # However slow this test's own thread is, no run that is to be killed can finish first.
    def answer(request):
        serials = {row["serial"] for row in request.json}
        if ROWS // 2 - 1 in serials and not may_finish.is_set():
            return 503, b""
        seen.update(serials)
        return 200, b""

    endpoint.answer = answer
    path = prepare(tmp_path / "stormy", endpoint, 3)
    chance = random.Random(7)

    def await_progress(runner, goal):
        count = len(endpoint.requests)
        wait_until(lambda: len(endpoint.requests) > count and len(seen) > goal, runner, pause=0.001)

    for kill, goal in enumerate(sorted(chance.sample(range(ROWS * 3 // 5), KILLS))):
        with running(path, "--threads", str(chance.randrange(1, 5)), env=database.secret) as runner:
            await_progress(runner, goal)
            if kill % 20 == 5:
                database.server.crash()
                database.server.start()
                await_progress(runner, min(len(seen), ROWS * 4 // 5))
            time.sleep(chance.random() / 200)
            assert runner.poll() is None, runner.log.read_text()
        runner.log.unlink()
    may_finish.set()
    with running(path, env=database.secret) as runner:
        assert runner.wait(PATIENCE_SECONDS) == 0, runner.log.read_text()

    assert results(tmp_path / "stormy", database) == expected
    assert seen == set(range(ROWS))
