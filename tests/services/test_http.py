import json
import random
import re
import threading
import time
from urllib.parse import unquote

import pytest
from harness import PATIENCE_SECONDS, rows
from runs import (
    FOLLOW,
    fail,
    postgres,
    printing,
    running,
    sql,
    stop,
    succeed,
    wait_until,
    webhook,
    write,
)

TWO = [{"id": 1, "v": "a", "_gs_op": "i"}, {"id": 2, "v": None, "_gs_op": "d"}]


def handler(endpoint, node="src", **options):
    return {"type": "handler", "from": node, "url": endpoint.url, "primary_key": "id"} | options


def handled(folder, endpoint, data, **options):
    return write(folder, data, printing("h"), {"h": handler(endpoint, **options)})


def echo(request):
    return 200, request.body


def in_turn(*replies):
    remaining = iter(replies)
    return lambda request: next(remaining)


@pytest.mark.parametrize("version", [0, 1])
@pytest.mark.parametrize("one_row", [False, True])
def test_payload_shapes(tmp_path, endpoint, version, one_row):
    endpoint.answer = echo
    options = {"payload_version": version, "one_row_per_request": one_row, "parallelism": 1}
    assert rows(succeed(handled(tmp_path, endpoint, TWO, **options))) == TWO
    sent = [{"metadata": {"op": row["_gs_op"]}, "data": row} if version else row for row in TWO]
    assert [request.json for request in endpoint.requests] == (sent if one_row else [sent])


def test_values_are_sent_as_goldsky_sends_them_and_read_back(tmp_path, endpoint):
    endpoint.answer = echo
    typed = sql("""
        SELECT id, to_u256('5') AS u, CAST('1.5' AS DECIMAL(9,4)) AS d, decode('01ff', 'hex') AS b,
               to_timestamp_millis(1700000000123) AS t, ARRAY[1, 2] AS l FROM src""")
    nodes = {"typed": typed, "h": handler(endpoint, "typed")}
    echoed = rows(succeed(write(tmp_path, [{"id": 2**62 + 1}], printing("h"), nodes)))
    assert endpoint.requests[0].body == (
        b'[{"id":4611686018427387905,"u":"5","d":1.5000,"b":"01ff",'
        b'"t":"2023-11-14T22:13:20.123","l":[1,2],"_gs_op":"i"}]'
    )
    direct = write(tmp_path, [{"id": 2**62 + 1}], printing("typed"), {"typed": typed})
    assert echoed == rows(succeed(direct))


def test_headers_and_secret(tmp_path, endpoint):
    secret = {"type": "httpauth", "secretKey": "Authorization", "secretValue": "Bearer swordfish"}
    env = {"TURBO_SECRET_TOKEN": json.dumps(secret)}
    succeed(
        write(tmp_path, TWO, webhook(endpoint, headers={"X-N": 1}, secret_name="TOKEN")), env=env
    )
    headers = endpoint.requests[0].headers
    assert (headers["X-N"], headers["Authorization"]) == ("1", "Bearer swordfish")
    assert headers.get_all("Content-Type") == ["application/json"]
    clash = webhook(endpoint, headers={"authorization": "x"}, secret_name="TOKEN")
    assert "sets too" in fail(write(tmp_path, TWO, clash), 2, env=env)


def test_a_server_cannot_echo_what_the_url_hides(tmp_path, endpoint):
    def echo(request):
        return 401, f"{request.headers['Authorization']} {unquote(request.path)}".encode()

    endpoint.answer = echo
    url = endpoint.url.replace("//", "//me:hunter2@") + "/?key=sword%2Bfish"
    message = fail(write(tmp_path, TWO, webhook(endpoint, url=url)), 1)
    assert f"HTTP 401: Basic {'*' * 16} /?key={'*' * 10}" in message


@pytest.mark.parametrize(
    "name, value", [("X-A", "1\r\nX-B: swordfish"), ("X-A: 1\nX-B", "swordfish")]
)
def test_no_line_break_reaches_a_header(tmp_path, endpoint, name, value):
    path = write(tmp_path, TWO, webhook(endpoint, headers={name: value}))
    assert "header" in fail(path, 2, "--validate")
    env = {"TURBO_SECRET_TOKEN": json.dumps({"secretKey": name, "secretValue": value})}
    message = fail(write(tmp_path, TWO, webhook(endpoint, secret_name="TOKEN")), 2, env=env)
    assert "header" in message and "swordfish" not in message
    path = write(
        tmp_path, TWO, webhook(endpoint, url=f"{endpoint.url}/ HTTP/1.1\r\n{name}: {value}")
    )
    assert "URL" in fail(path, 2) and not endpoint.requests


def test_transient_failures_are_retried(tmp_path, endpoint):
    endpoint.answer = in_turn(None, (429, b"", {"Retry-After": "1"}), (503, b""), (204, b""))
    done = succeed(write(tmp_path, TWO, webhook(endpoint)))
    assert [request.json for request in endpoint.requests] == [TWO] * 4
    assert "trying again in 1.0 s" in done.stderr


@pytest.mark.parametrize("status, is_handler", [(404, False), (404, True), (200, True)])
def test_a_refusal_stops_the_run_and_no_key_is_shown_or_kept(
    tmp_path, endpoint, status, is_handler
):
    def tattle(request):
        return status, {"no route": request.path, "for": request.headers["X-Key"]}

    endpoint.answer = tattle
    options = {"url": endpoint.url + "/hook?key=swordfish-1", "secret_name": "TOKEN"}
    env = {"TURBO_SECRET_TOKEN": json.dumps({"secretKey": "X-Key", "secretValue": "swordfish-2"})}
    sinks = printing("h") if is_handler else webhook(endpoint, **options)
    transforms = {"h": handler(endpoint, **options)} if is_handler else {}
    message = fail(write(tmp_path, TWO, sinks, transforms, mode=FOLLOW), 1, env=env)
    assert "no route" in message and "swordfish" not in message
    state = b"".join(file.read_bytes() for file in (tmp_path / ".turbo").iterdir())
    assert state and b"swordfish" not in state


def test_a_url_may_change_before_a_resume(tmp_path, endpoint):
    endpoint.answer = echo
    for count, key in enumerate(["stale", "fresh"], 1):
        url = f"{endpoint.url}/?key={key}"
        nodes = {"h": handler(endpoint, url=url)}
        path = write(tmp_path, TWO[:count], webhook(endpoint, "h", url=url), nodes, mode=FOLLOW)
        with running(path) as runner:
            wait_until(lambda due=2 * count: len(endpoint.requests) >= due, runner)
            stop(runner)
    sent = [(request.path.split("=")[1], request.json) for request in endpoint.requests]
    assert sent == [("stale", TWO[:1])] * 2 + [("fresh", TWO[1:])] * 2


def test_skip_on_error_drops_refused_rows(tmp_path, endpoint):
    endpoint.answer = in_turn((500, b""), (200, b""))
    sinks = webhook(endpoint, skip_on_error=True, one_row_per_request=True)
    assert "dropped" in succeed(write(tmp_path, TWO, sinks)).stderr
    assert len(endpoint.requests) == 2


def test_an_endpoint_that_hangs_is_timed_out_and_does_not_hold_up_a_stop(tmp_path, endpoint):
    mended = threading.Event()
    endpoint.answer = lambda request: (mended.wait(PATIENCE_SECONDS), echo(request))[1]
    path = write(tmp_path, TWO, webhook(endpoint, timeout_ms=1000))
    with running(path) as runner:
        wait_until(lambda: f"{endpoint.url}: Timeout was reached" in runner.log.read_text(), runner)
        runner.terminate()
        assert runner.wait(PATIENCE_SECONDS) == 0
    assert f"gave up waiting for {endpoint.url}" in runner.log.read_text()
    mended.set()
    endpoint.requests = []
    succeed(path)
    assert endpoint.requests[-1].json == TWO


def test_a_webhook_sends_a_backlog_of_batches_at_once(tmp_path, endpoint):
    in_flight, most = set(), []

    def answer(request):
        in_flight.add(id(request))
        most.append(len(in_flight))
        time.sleep(0.2)
        in_flight.remove(id(request))
        return 200, b""

    endpoint.answer = answer
    succeed(write(tmp_path, [{"id": n, "pad": "x" * 10000} for n in range(300)], webhook(endpoint)))
    assert max(most) > 1 and sum(len(request.json) for request in endpoint.requests) == 300


def test_requests_overlap(tmp_path, endpoint):
    everyone = threading.Barrier(4, timeout=PATIENCE_SECONDS)
    endpoint.answer = lambda request: (everyone.wait(), echo(request))[1]
    data = [{"id": n, "_gs_op": "i"} for n in range(8)]
    assert rows(succeed(handled(tmp_path, endpoint, data, one_row_per_request=True))) == data


@pytest.mark.parametrize("options", [{"one_row_per_request": True}, {"batch_size": 3}])
def test_each_keys_rows_arrive_in_order_despite_retries(tmp_path, endpoint, options):
    chance, accepted = random.Random(2), []

    def answer(request):
        if chance.random() < 0.05:
            return 500, b""
        accepted.extend(request.json if "batch_size" in options else [request.json])
        return 200, b""

    endpoint.answer = answer
    data = [{"id": chance.randrange(30), "n": n, "_gs_op": "u"} for n in range(300)]
    succeed(write(tmp_path, data, webhook(endpoint, primary_key="id", **options)))
    assert sorted(accepted, key=lambda row: row["id"]) == sorted(data, key=lambda row: row["id"])


def test_at_most_256_requests_are_in_flight(tmp_path, endpoint):
    path = write(tmp_path, TWO, webhook(endpoint, parallelism=257))
    assert "from 1 to 256" in fail(path, 2, "--validate")


def test_an_array_holds_at_most_2000_rows(tmp_path, endpoint):
    succeed(write(tmp_path, [{"id": n} for n in range(4500)], webhook(endpoint)))
    sizes = [len(request.json) for request in endpoint.requests]
    assert sum(sizes) == 4500 and max(sizes) <= 2000


def test_the_reply_replaces_the_rows(tmp_path, endpoint):
    reply = [{"_gs_op": "u", "z": 1.5, "id": "k", "v": "gone", "a": ["x"], "unknown": 1}]
    endpoint.answer = in_turn((200, reply))
    override = {"z": "Float64", "v": None, "id": "Utf8", "m": "Int64", "a": "List(Utf8)"}
    (row,) = rows(succeed(handled(tmp_path, endpoint, TWO, schema_override=override)))
    assert list(row.items()) == [
        ("id", "k"),
        ("a", ["x"]),
        ("m", None),
        ("z", 1.5),
        ("_gs_op", "u"),
    ]


def test_a_delete_stays_a_delete_if_the_reply_does_not_say(tmp_path, endpoint):
    endpoint.answer = in_turn((200, [{"id": 1, "v": "a"}, {"id": 2}]))
    assert rows(succeed(handled(tmp_path, endpoint, TWO))) == TWO


@pytest.mark.parametrize(
    "reply, complaint",
    [
        (b"<html>", "not JSON"),
        (b"", "not JSON"),
        ({"ok": True}, "expected an array"),
        ([1, 2], "must be a JSON object"),
        ([{"id": "x"}, {"id": 2}], "column 'id'"),
        ([{"id": 1, "_gs_op": "x"}], "must be i, u or d"),
        ([{"id": 1}], "cannot be matched"),
    ],
)
def test_a_bad_reply_stops_the_run(tmp_path, endpoint, reply, complaint):
    endpoint.answer = in_turn((200, reply))
    assert complaint in fail(handled(tmp_path, endpoint, TWO), 1)


@pytest.mark.parametrize("reply", [(422, b"no"), (200, [{"id": 1}, {"id": "x"}])])
def test_a_dead_letter_file_takes_the_rows_of_a_bad_reply(tmp_path, endpoint, reply):
    endpoint.answer = lambda request: reply if request.json == TWO[:1] else echo(request)
    path = handled(tmp_path, endpoint, TWO, batch_size=1, on_error={"dead_letter": "bad.jsonl"})
    assert rows(succeed(path)) == TWO[1:]
    assert json.loads((tmp_path / "bad.jsonl").read_text())["record"] == TWO[0]


def test_columns_that_only_queries_name_are_read_as_text(tmp_path, endpoint):
    endpoint.answer = in_turn((200, [{"id": 1, "score": 7, "tags": {"a": 1}, "_gs_op": "i"}]))
    nodes = {
        "h": handler(endpoint),
        "scored": sql("SELECT h.* FROM h WHERE CAST(h.score AS INT) > 5"),
        "paced": {"type": "throttle", "from": "scored"},
        "last": sql(
            "WITH t AS (SELECT tags AS alias, nmae FROM paced) SELECT alias, nmae FROM t", "alias"
        ),
    }
    done = succeed(write(tmp_path, TWO, printing("last"), nodes))
    assert rows(done) == [{"alias": '{"a": 1}', "nmae": None, "_gs_op": "i"}]
    assert re.findall(r"a query reads '(.*?)'", done.stderr) == ["nmae"]
    nodes["h"]["schema_override"] = {"tags": None}
    assert "unknown column 'tags'" in fail(write(tmp_path, TWO, printing("last"), nodes), 2)


def test_a_handler_still_runs_under_redirect(tmp_path, endpoint):
    endpoint.answer = echo
    path = write(tmp_path, TWO, {"db": postgres("h")}, {"h": handler(endpoint)})
    done = succeed(path, "--redirect", "-")
    assert rows(done) == TWO and "still calls" in done.stderr


def test_sql_handler_sql_postgres(tmp_path, endpoint, database):
    statuses = iter([429, 500, 200, 500, 200, 429])

    def enrich(request):
        enriched = [row | {"enriched_data": f"log {row['log_index']}"} for row in request.json]
        return next(statuses, 200), enriched

    endpoint.answer = enrich
    logs = [
        {"log_index": n, "address": f"0x{n % 2}a", "transaction_hash": hex(n), "block_timestamp": n}
        for n in range(10000)
    ]
    nodes = {
        "filtered": sql("SELECT * FROM src WHERE address = lower('0x1A')", "log_index"),
        "enriched": handler(endpoint, "filtered", primary_key="log_index"),
        "all": sql("SELECT * FROM enriched", "log_index"),
        "final": sql(
            'SELECT transaction_hash, enriched_data, block_timestamp FROM "all"', "log_index"
        ),
    }
    succeed(write(tmp_path, logs, {"db": postgres("final")}, nodes), env=database.secret)
    stored = database.rows("SELECT * FROM t ORDER BY log_index")
    assert stored == [[hex(n), f"log {n}", n, n] for n in range(1, 10000, 2)]


def test_throttle_cuts_batches_and_drops_nothing(tmp_path, endpoint):
    data = [{"id": n, "_gs_op": "iud"[n % 3]} for n in range(25)]
    paced = {"type": "throttle", "from": "src", "max_batch_size": 10, "min_batch_interval": "20ms"}
    succeed(write(tmp_path, data, webhook(endpoint, "paced"), {"paced": paced}))
    assert [request.json for request in endpoint.requests] == [data[:10], data[10:20], data[20:]]
