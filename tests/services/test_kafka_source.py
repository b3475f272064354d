import itertools
import json
import random
import re
import shutil
import threading
from contextlib import ExitStack

import pytest
from harness import PATIENCE_SECONDS, rows
from log_events.operations import MINUTES, operation
from pipelines.test_service import LISTEN, Service
from runs import (
    fail,
    postgres,
    printing,
    running,
    sql,
    stop,
    succeed,
    wait_until,
    webhook,
    write_nodes,
)
from services.kafka import QUICK, SASL_AUTHENTICATE, SASL_HANDSHAKE, Doorman


def pipeline(folder, sinks, transforms=None, runner="pipeline", interval="50ms", **options):
    source = {"type": "kafka", "topic": "t", "data_format": "json", "primary_key": "id"}
    source |= {"schema": {"id": "int64", "v": "string"}, "group_id": "g", "properties": QUICK}
    sources = {"src": source | options}
    return write_nodes(folder, sources, sinks, transforms, runner, checkpoint_interval=interval)


def first(count):
    return {"out": printing("src")["out"] | {"num_records_before_stop": count}}


def received(endpoint):
    return [row["id"] for request in endpoint.requests for row in request.json]


def test_headers_schema_metadata_and_dead_letters(tmp_path, kafka):
    kafka.create_topic("t", 1)
    kafka.produce("t", [{"v": "a", "id": 0, "unknown": 1}, "{oops", "", {"id": "x"}])
    for op in "xcrud":
        kafka.produce("t", [{"id": 1, "v": [1]}], op)
    options = {"include_metadata": True, "on_error": {"dead_letter": "bad.jsonl"}}
    found = rows(succeed(pipeline(tmp_path, first(5), **options), env=kafka.secret))
    assert all(row.pop("__kafka_timestamp") > 10**12 for row in found)
    expected = [(0, "a", 0, 0, "i"), *((1, "[1]", 0, 5 + n, op) for n, op in enumerate("iiud"))]
    assert [tuple(row.values()) for row in found] == expected
    bad = [json.loads(line)["reason"] for line in (tmp_path / "bad.jsonl").read_text().splitlines()]
    complaints = ["offset 1: the message is not JSON", "is empty", "column 'id'", "c, r, u or d"]
    assert all(complaint in reason for complaint, reason in zip(complaints, bad, strict=True))


@pytest.mark.parametrize("declared, ops", [({"_gs_op": "string"}, "duiud"), ({}, "iidudd")])
def test_a_declared_op_field_comes_before_the_header(tmp_path, kafka, declared, ops):
    kafka.create_topic("t", 1)
    kafka.produce("t", [{"id": 1, "_gs_op": op} for op in "du"])
    kafka.produce("t", [{"id": 1, "_gs_op": "i"}], "d")
    kafka.produce("t", [{"id": 1}], "u")
    kafka.produce("t", [{"id": 1, "_gs_op": op} for op in ("delete", None)], "d")
    options = {"schema": declared | {"id": "int64"}, "on_error": {"dead_letter": "bad.jsonl"}}
    path = pipeline(tmp_path, first(len(ops)), include_metadata=True, **options)
    assert "".join(row["_gs_op"] for row in rows(succeed(path, env=kafka.secret))) == ops
    if declared:
        assert "must be i, u or d, not 'delete'" in (tmp_path / "bad.jsonl").read_text()


@pytest.mark.parametrize("step", [SASL_HANDSHAKE, SASL_AUTHENTICATE])
def test_a_connection_cut_during_the_login_is_tried_again(tmp_path, step):
    with Doorman(cuts=[step] * 2) as broker:
        secret = {"bootstrapServers": broker.address, "securityProtocol": "SASL_PLAINTEXT"}
        secret |= {"saslMechanism": "PLAIN", "saslJaasUsername": "me", "saslJaasPassword": "x"}
        env = {"TURBO_SECRET_KAFKA": json.dumps(secret)}
        message = fail(pipeline(tmp_path, printing("src")), 2, env=env)
    assert not broker.cuts and "Login failed" in message.splitlines()[-1]


def test_a_bad_message_stops_the_run_and_is_named(tmp_path, kafka):
    kafka.create_topic("t", 1)
    kafka.produce("t", [{"id": 1}, "[]"])
    path = pipeline(tmp_path, printing("src"))
    assert "t, partition 0, offset 1: a row must be" in fail(path, 1, env=kafka.secret)


def test_offsets_are_committed_only_once_the_sinks_have_the_rows(tmp_path, kafka, endpoint):
    kafka.create_topic("t", 1)
    kafka.produce("t", [{"id": 1}])
    path = pipeline(tmp_path, webhook(endpoint))
    with running(path, env=kafka.secret) as runner:
        wait_until(lambda: endpoint.requests, runner)
        stop(runner)

    endpoint.answer = lambda request: (503, b"")
    kafka.produce("t", [{"id": 2}])
    with running(path, env=kafka.secret) as runner:
        wait_until(lambda: len(endpoint.requests) > 4, runner)
    assert set(received(endpoint)[1:]) == {2}

    # Another machine, with no state.
    path = pipeline(tmp_path, first(1), runner="other")
    assert [row["id"] for row in rows(succeed(path, env=kafka.secret))] == [2]


def test_latest_skips_the_past_but_not_a_pause(tmp_path, kafka, endpoint):
    kafka.create_topic("t", 2)
    kafka.produce("t", [{"id": -n} for n in range(1, 20)])
    path = pipeline(tmp_path, webhook(endpoint), starting_offsets="latest")
    with running(path, env=kafka.secret) as runner:
        wait_until(lambda: kafka.produce("t", [{"id": 0}]) or len(endpoint.requests) > 1, runner)
        stop(runner)
    kafka.produce("t", [{"id": n} for n in range(1, 20)])
    with running(path, env=kafka.secret) as runner:
        wait_until(lambda: set(received(endpoint)) == set(range(20)), runner)


def test_a_trial_stays_out_of_the_group(tmp_path, kafka):
    kafka.create_topic("t", 1)
    kafka.produce("t", [{"id": 1}])
    path = pipeline(tmp_path, first(1))
    succeed(path, env=kafka.secret)
    with running(
        path, "--redirect", tmp_path / "trial.db", "--inspect", "src", env=kafka.secret
    ) as trial:
        wait_until(lambda: '"id":1' in trial.log.read_text(), trial)
        stop(trial)


def test_a_stuck_sink_keeps_its_place_in_the_group(tmp_path, kafka, endpoint):
    kafka.create_topic("t", 1)
    kafka.produce("t", [{"id": 1}])
    session_has_passed = threading.Event()
    endpoint.answer = lambda request: (session_has_passed.wait(PATIENCE_SECONDS), (200, b""))[1]
    with running(pipeline(tmp_path, webhook(endpoint)), env=kafka.secret) as runner:
        wait_until(lambda: endpoint.requests, runner)
        threading.Timer(1.5 * QUICK["session.timeout.ms"] / 1000, session_has_passed.set).start()
        kafka.produce("t", [{"id": 2}])
        wait_until(lambda: 2 in received(endpoint), runner)
        stop(runner)
    assert received(endpoint) == [1, 2]
    assert runner.log.read_text().count("reading partition") == 1


def test_a_runner_flushes_before_it_gives_partitions_up(tmp_path, kafka, database):
    """Left in its sink, the old rows would overwrite the next owner's newer ones in the end."""
    kafka.create_topic("t", 2)
    kafka.produce("t", [{"id": n, "v": "old"} for n in range(20)])
    sinks = {"db": postgres("src", batch_flush_interval="1h")}
    lazy = pipeline(tmp_path, sinks, runner="lazy", interval="1h")
    env = kafka.secret | database.secret
    with running(lazy, "--inspect", "src", env=env) as holder:
        wait_until(lambda: "old" in holder.log.read_text(), holder)
        with running(pipeline(tmp_path, sinks), env=env) as newcomer:
            wait_until(lambda: partitions(newcomer), holder, newcomer)
            kafka.produce("t", [{"id": n, "v": "new"} for n in range(20)])
            wait_until(lambda: ["new"] in database.rows("SELECT v FROM t"), holder, newcomer)
            newer = database.rows("SELECT id FROM t WHERE v = 'new'")
            stop(newcomer)
        stop(holder)
    assert not any(key in newer for key in database.rows("SELECT id FROM t WHERE v = 'old'"))


def partitions(runner):
    """Those that it last said it was reading."""
    lists = re.findall(r"reading partitions? of t: (.*)", runner.log.read_text())
    return set(re.findall(r"\d+", lists[-1])) if lists else set()


def share_evenly(*runners):
    shares = [partitions(runner) for runner in runners]
    return len(set().union(*shares)) == 6 and {len(share) for share in shares} == {6 // len(shares)}


def test_runners_share_a_topic_while_one_dies_and_another_joins(tmp_path, kafka, database):
    kafka.create_topic("t", 6)
    chance, versions, expected = random.Random(5), itertools.count(), {}

    def produce_some():
        op = chance.choice("cuud")
        changes = [{"id": chance.randrange(2000), "v": f"v{next(versions)}"} for _ in range(100)]
        kafka.produce("t", changes, op)
        expected.update({row["id"]: None if op == "d" else row["v"].upper() for row in changes})

    def produce_until(condition, *runners):
        wait_until(lambda: produce_some() or condition(), *runners, pause=0.1)

    with ExitStack() as stack:

        def start(name):
            transforms = {"loud": sql("SELECT id, upper(v) AS v FROM src")}
            sinks = {"db": postgres("loud", batch_flush_interval="100ms")}
            path = pipeline(tmp_path, sinks, transforms, runner=name, interval="700ms")
            return stack.enter_context(running(path, env=kafka.secret | database.secret))

        a, b, victim = start("a"), start("b"), start("victim")
        produce_until(lambda: share_evenly(a, b, victim), a, b, victim)
        writers = "SELECT sink FROM _turbo_positions WHERE commits > 3"
        produce_until(lambda: len(database.rows(writers)) == 3, a, b, victim)
        victim.kill()
        produce_until(lambda: share_evenly(a, b), a, b)
        late = start("late")
        produce_until(lambda: share_evenly(a, b, late), a, b, late)

        table = [[key, value] for key, value in sorted(expected.items()) if value]
        wait_until(lambda: database.rows("SELECT * FROM t ORDER BY id") == table, a, b, late)
        for runner in a, b, late:
            runner.terminate()
        assert [runner.wait(PATIENCE_SECONDS) for runner in (a, b, late)] == [0, 0, 0]
    assert database.rows("SELECT * FROM t ORDER BY id") == table


@pytest.mark.parametrize(
    "options, complaint",
    [
        ({"data_format": None}, "take their columns from the registry"),
        ({"schema": None}, "need a `schema`"),
        ({"properties": {"enable.auto.commit": True}}, "cannot be set here"),
    ],
)
def test_mistakes_are_found_offline(tmp_path, options, complaint):
    assert complaint in fail(pipeline(tmp_path, printing("src"), **options), 2, "--validate")


def test_state_that_runners_cannot_share_is_warned_of(tmp_path):
    seen = {"type": "dynamic_table", "backend_type": "InMemory", "sql": "SELECT v FROM kept"}
    path = pipeline(tmp_path, printing("kept"), {"kept": sql("SELECT * FROM src"), "seen": seen})
    assert "seen: if several runners" in succeed(path, "--validate").stderr


def test_a_window_is_warned_of(tmp_path):
    query = f"SELECT COUNT(*) AS n FROM {MINUTES} GROUP BY window_start, window_end"
    counts = operation(query.replace("TABLE logs", "TABLE src"), ["src"])
    schema = {"id": "string", "eventtimestamp": "int64"}
    path = pipeline(tmp_path, printing("counts"), {"counts": counts}, schema=schema)
    assert "windows and joins see only" in succeed(path, "--validate").stderr


def test_a_window_waits_for_a_partition_that_is_behind(tmp_path, kafka):
    """Each partition is in order, but the first starts an hour after the second has ended."""
    kafka.create_topic("t", 3)
    for partition, minutes in enumerate([[*range(70, 80), 200], [*range(10), 200], []]):
        for minute in minutes:
            event = json.dumps({"id": "e", "eventtimestamp": 1_700_000_040_000 + minute * 60_000})
            kafka.kcat("-P", "-t", "t", "-p", partition, stdin=f"{event}\n" * 3)
    query = f"SELECT COUNT(*) AS n FROM {MINUTES} GROUP BY window_start, window_end"
    counts = operation(query.replace("TABLE logs", "TABLE src"), ["src"])
    sinks = {"out": printing("counts")["out"] | {"num_records_before_stop": 20}}
    schema = {"id": "string", "eventtimestamp": "int64"}
    path = pipeline(tmp_path, sinks, {"counts": counts}, schema=schema, batch_size=2)
    assert [row["attributes"]["n"] for row in rows(succeed(path, env=kafka.secret))] == [3] * 20


def test_an_outage_is_waited_out_and_does_not_hold_up_a_stop(tmp_path, kafka, endpoint):
    kafka.create_topic("t", 1)
    with running(pipeline(tmp_path, webhook(endpoint), interval="1h"), env=kafka.secret) as runner:
        for key in 1, 2:
            kafka.come_up()
            kafka.produce("t", [{"id": key}])
            wait_until(lambda key=key: key in received(endpoint), runner)
            kafka.go_down()
            wait_until(lambda: "Connection refused" in runner.log.read_text(), runner)
        stop(runner)
    assert "cannot commit offsets" in runner.log.read_text()


def test_a_broker_that_hangs_does_not_hold_up_a_stop(tmp_path, kafka, endpoint):
    kafka.create_topic("t", 1)
    kafka.produce("t", [{"id": 1}])
    properties = QUICK | {"session.timeout.ms": 600_000}
    path = pipeline(tmp_path, webhook(endpoint), interval="1h", properties=properties)
    with running(path, env=kafka.secret) as runner:
        wait_until(lambda: endpoint.requests, runner)
        kafka.delay(600_000)
        runner.terminate()
        assert runner.wait(30) == 0
    assert "cannot commit offsets" in runner.log.read_text()


def test_a_throttle_keeps_its_rate_through_a_stop(tmp_path, kafka, endpoint):
    kafka.create_topic("t", 1)
    kafka.produce("t", [{"id": n} for n in range(900)])
    slow = {"type": "throttle", "from": "src", "max_batch_size": 2, "min_batch_interval": "1s"}
    path = pipeline(tmp_path, webhook(endpoint, "slow"), {"slow": slow})
    with running(path, env=kafka.secret) as runner:
        wait_until(lambda: endpoint.requests, runner)
        stop(runner)
    assert "without waiting" not in runner.log.read_text() and len(received(endpoint)) < 100


def test_health_shows_an_outage_of_an_idle_topic_and_its_end(tmp_path, kafka):
    kafka.create_topic("t", 1)
    with running(pipeline(tmp_path, printing("src")), *LISTEN, env=kafka.secret) as runner:
        service = Service(runner)
        service.await_answer("/ready", 200)
        kafka.go_down()
        service.await_answer("/ready", 503, "no broker answers")
        kafka.come_up()
        service.await_answer("/ready", 200)


def test_latest_reads_all_of_a_topic_that_it_has_waited_for(tmp_path, kafka):
    often = QUICK | {"topic.metadata.refresh.interval.ms": "200"}
    path = pipeline(tmp_path, first(2), starting_offsets="latest", properties=often)
    with running(path, env=kafka.secret) as runner:
        wait_until(lambda: "waiting for it" in runner.log.read_text(), runner)
        # The mock creates a topic once any client names it, so `create_topic` might be too late.
        kafka.produce("t", [{"id": 1}, {"id": 2}])
        assert runner.wait(PATIENCE_SECONDS) == 0


def test_files_keep_the_rows_that_the_group_has_passed(tmp_path, kafka):
    def run(id, sinks):
        kafka.produce("t", [{"id": id}])
        succeed(pipeline(tmp_path, first(1) | sinks), env=kafka.secret)

    kafka.create_topic("t", 1)
    lake = {"lake": {"type": "file", "from": "src", "path": "lake/", "format": "jsonl"}}
    single = {"single": {"type": "file", "from": "src", "path": "single.jsonl"}}
    run(1, lake | single)
    run(2, single)
    run(3, lake | single)
    parts = sorted((tmp_path / "lake").iterdir())
    assert [json.loads(part.read_text())["id"] for part in parts] == [1, 3]
    shutil.rmtree(tmp_path / ".turbo")
    assert "would overwrite" in fail(pipeline(tmp_path, single), 2, env=kafka.secret)
