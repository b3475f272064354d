import json
import random

import pytest
from harness import PATIENCE_SECONDS
from runs import (
    FOLLOW,
    append,
    fail,
    postgres,
    running,
    sql,
    stop,
    succeed,
    wait_until,
    write,
)
from services.servers import PASSWORD

U256_MAX = 2**256 - 1


def change(op, key, value):
    return {"id": key, "v": value, "_gs_op": op}


def load(folder, database, rows, **options):
    path = write(folder, rows, {"db": postgres("src", **{"primary_key": "id"} | options)})
    succeed(path, env=database.secret)
    return database.rows("SELECT id, v FROM t ORDER BY id, v")


def test_every_type_gets_its_column_and_keeps_its_value(tmp_path, database):
    columns = [
        ("true", "boolean", "true"),
        ("CAST(-7 AS TINYINT)", "smallint", "-7"),
        ("CAST(7 AS INT)", "integer", "7"),
        ("CAST(4294967295 AS INT UNSIGNED)", "bigint", "4294967295"),
        ("18446744073709551615", "numeric(20,0)", "18446744073709551615"),
        ("CAST(0.5 AS REAL)", "real", "0.5"),
        ("CAST('NaN' AS DOUBLE)", "double precision", "NaN"),
        ("CAST('-inf' AS DOUBLE)", "double precision", "-Infinity"),
        ("CAST('-12.5' AS DECIMAL(9,2))", "numeric(9,2)", "-12.50"),
        (f"to_u256('{U256_MAX}')", "numeric(78,0)", str(U256_MAX)),
        ("to_i256('-5')", "numeric(78,0)", "-5"),
        ("decode('01ff', 'hex')", "bytea", "\\x01ff"),
        ("DATE '2024-02-29'", "date", "2024-02-29"),
        ("to_timestamp_millis(1700000000123)", "timestamp without time zone",
         "2023-11-14 22:13:20.123"),
        ("INTERVAL '1 month 2 days 3 hours'", "interval", "1 mon 2 days 03:00:00"),
        ("ARRAY['a', NULL]", "jsonb", '["a", null]'),
        ("named_struct('n', to_u256('1'))", "jsonb", '{"n": "1"}'),
        ("CAST(NULL AS VARCHAR)", "text", None),
    ]  # fmt: skip
    select = ", ".join(f"{column[0]} AS c{i}" for i, column in enumerate(columns))
    transforms = {"typed": sql(f"SELECT id, {select} FROM src")}
    path = write(tmp_path, [{"id": 1}], {"db": postgres("typed")}, transforms)
    for _ in "copied", "merged":
        succeed(path, env=database.secret)
        found = ", ".join(f"c{i}::text" for i in range(len(columns)))
        assert database.rows(f"SELECT {found} FROM t") == [[column[2] for column in columns]]
    types = database.rows(
        "SELECT format_type(atttypid, atttypmod) FROM pg_attribute"
        " WHERE attrelid = 't'::regclass AND attnum > 1 ORDER BY attnum"
    )
    assert types == [[column[1]] for column in columns]


def test_awkward_text_and_names_stay_text(tmp_path, database):
    texts = [
        "",
        "\\N",
        "\\.",
        "a\tb\nc\rd\\",
        "'; DROP TABLE t; --",
        "é😀" * 9,
        "12345678\0x",
        "\\u0000",
    ]
    name = 'it\'s "#$1"'
    rows = [{"id": i, name: text, "list": [text]} for i, text in enumerate(texts)]
    for deduplicate in True, True, False:
        sink = postgres(
            "src", 'T"; x', schema="New Schema", primary_key="id", deduplicate=deduplicate
        )
        succeed(write(tmp_path, rows, {"db": sink}), env=database.secret)
        stored = database.rows('SELECT * FROM "New Schema"."T""; x" ORDER BY id')
        clean = [text.replace("\0", "") for text in texts]
        assert stored == [[i, text, [text]] for i, text in enumerate(clean)]


def test_half_a_surrogate_pair_does_not_stall_the_sink(tmp_path, database):
    halves = "\ud83d|\ude00|\ud83d😀"
    succeed(
        write(tmp_path, [{"a": halves, "b": [halves]}], {"db": postgres("src")}),
        env=database.secret,
    )
    assert database.rows("TABLE t") == [["�|�|�😀", ["�|�|�😀"]]]


@pytest.mark.parametrize("deduplicate", [True, False])
def test_changes_end_as_if_applied_one_by_one(tmp_path, database, deduplicate):
    chance, expected = random.Random(1), {}
    rows = [change(chance.choice("iiud"), chance.randrange(1000), n) for n in range(20000)]
    for row in rows:
        expected[row["id"]] = row
    kept = [[key, row["v"]] for key, row in sorted(expected.items()) if row["_gs_op"] != "d"]
    assert load(tmp_path, database, rows, deduplicate=deduplicate, batch_size=100) == kept


def test_a_key_twice_in_a_batch_of_inserts_keeps_the_last(tmp_path, database):
    assert load(tmp_path, database, [change("i", 1, 1), change("i", 1, 2)]) == [[1, 2]]


def test_on_conflict_nothing_keeps_a_stored_row_unless_it_was_deleted(tmp_path, database):
    load(tmp_path, database, [change("i", 1, 1), change("i", 2, 1)])
    rows = [change("i", 1, 2), change("d", 2, 1), change("i", 2, 2), change("i", 3, 2)]
    assert load(tmp_path, database, rows, on_conflict="nothing") == [[1, 1], [2, 2], [3, 2]]


def test_update_where_compares_the_new_row_with_the_stored(tmp_path, database):
    load(tmp_path, database, [change("i", 1, 5), change("i", 2, 5)])
    rows = [change("u", 1, 4), change("u", 2, 6)]
    assert load(tmp_path, database, rows, update_where={"v": ">"}) == [[1, 5], [2, 6]]


@pytest.mark.parametrize(
    "options, kept", [({"on_conflict": "nothing"}, 5), ({"update_where": {"v": ">"}}, 9)]
)
def test_a_key_s_earlier_rows_in_a_batch_count_where_they_matter(tmp_path, database, options, kept):
    rows = [change("i", 1, value) for value in (5, 9, 7)]
    assert load(tmp_path, database, rows, **options) == [[1, kept]]


def test_a_key_of_all_columns_is_inherited(tmp_path, database):
    rows = [change("i", 1, 1), change("i", 1, 2), change("i", 1, 2), change("d", 1, 1)]
    transforms = {"keyed": sql("SELECT * FROM src", key="id, v")}
    succeed(write(tmp_path, rows, {"db": postgres("keyed")}, transforms), env=database.secret)
    assert database.rows("SELECT * FROM t") == [[1, 2]]


def test_without_a_key_rows_are_appended(tmp_path, database):
    rows = [change("i", 1, 1), change("i", 1, 1), change("d", 1, 1)]
    done = succeed(write(tmp_path, rows, {"db": postgres("src")}), env=database.secret)
    assert "deletes are dropped" in done.stderr
    assert database.rows("SELECT * FROM t") == [[1, 1], [1, 1]]


def test_an_existing_table_may_have_other_columns_and_types(tmp_path, database):
    database.run("CREATE TABLE t (n serial, v numeric NOT NULL, id int UNIQUE, at date)")
    rows = [change("i", 1, str(U256_MAX))]
    assert load(tmp_path, database, rows) == load(tmp_path, database, rows) == [[1, U256_MAX]]


@pytest.mark.parametrize(
    "columns, complaint",
    [
        ("id bigint PRIMARY KEY", "no column 'v'"),
        ("id bigint, v numeric", 'no primary key or unique index on ("id")'),
        ("id bigint PRIMARY KEY, v float8", "'v' is double precision"),
        ("id bigint PRIMARY KEY, v date", "'v' is date"),
        ("id bigint PRIMARY KEY, v numeric, owner text NOT NULL", "'owner' is NOT NULL"),
    ],
)
def test_a_table_that_does_not_fit_is_reported_at_the_start(tmp_path, database, columns, complaint):
    database.run(f"CREATE TABLE t ({columns})")
    path = write(tmp_path, [change("i", 1, U256_MAX)], {"db": postgres("src", primary_key="id")})
    assert complaint in fail(path, 2, env=database.secret)


def send(folder, values):
    select = ", ".join(f"{value} AS c{i}" for i, value in enumerate(values))
    transforms = {"typed": sql(f"SELECT id, {select} FROM src")}
    return write(folder, [{"id": 1}], {"db": postgres("typed")}, transforms)


def test_a_number_that_its_column_would_round_stops_the_run(tmp_path, database):
    database.run("CREATE DOMAIN price AS real")
    for column, value, complaint in [
        ("float8", "9007199254740993", "would round 9007199254740993"),
        ("real", "-16777217", "would round -16777217"),
        ("price", "16777217", "would round 16777217"),
        ("float8", "CAST('1.000000000000000001' AS DECIMAL(38,18))", "would round 1.0000"),
        ("float8", f"'{U256_MAX}'", "would round 1157"),
        ("numeric(9,2)", "'1.005'", "1.005 has more than its 2 decimals"),
    ]:
        database.run(f"DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, c0 {column})")
        message = fail(send(tmp_path, [value]), 1, "--restart", env=database.secret)
        assert "column 'c0'" in message and complaint in message
        assert database.rows("SELECT * FROM t") == []


def test_a_number_that_reads_back_fits_a_float(tmp_path, database):
    columns = [
        ("float8", "9007199254740992", "9.007199254740992e+15"),
        ("real", "-16777216", "-1.6777216e+07"),
        ("real", "0", "0"),
        ("real", "CAST('0.1' AS DECIMAL(38,18))", "0.1"),
        ("float8", "' 1.25e300'", "1.25e+300"),
        ("float8", "'NaN'", "NaN"),
        ("float8", "CAST(NULL AS BIGINT)", None),
        ("real", "CAST(16777217 AS DOUBLE)", "1.6777216e+07"),
        ("numeric(9,2)", "'1.500'", "1.50"),
    ]
    declared = ", ".join(f"c{i} {column[0]}" for i, column in enumerate(columns))
    database.run(f"CREATE TABLE t (id int PRIMARY KEY, {declared})")
    succeed(send(tmp_path, [column[1] for column in columns]), env=database.secret)
    found = ", ".join(f"c{i}::text" for i in range(len(columns)))
    assert database.rows(f"SELECT {found} FROM t") == [[column[2] for column in columns]]


@pytest.mark.parametrize("half", ["date", "time"])
def test_a_timestamp_does_not_fit_half_of_one(tmp_path, database, half):
    database.run(f"CREATE TABLE t (at {half})")
    rows = [{"at": "2024-08-21 04:21:14"}]
    path = write(tmp_path, rows, {"db": postgres("src")}, schema={"at": "timestamp"})
    assert "cannot hold every TIMESTAMP" in fail(path, 2, env=database.secret)


@pytest.mark.parametrize("key, stored", [("id", [[1, 2]]), (None, [[1, 1], [1, 2]])])
def test_a_table_may_have_row_level_security(tmp_path, database, key, stored):
    database.run(f"""
        CREATE TABLE t (id bigint {"PRIMARY KEY" if key else ""}, v bigint);
        ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY everyone ON t USING (true);
        DROP ROLE IF EXISTS guest; CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}';
        GRANT ALL ON SCHEMA public TO guest; GRANT ALL ON t TO guest
    """)
    database.secret = {"TURBO_SECRET_PG": database.url.replace("turbo:", "guest:")}
    assert (
        load(tmp_path, database, [change("i", 1, 1), change("i", 1, 2)], primary_key=key) == stored
    )


def test_a_row_that_the_table_refuses_stops_the_run(tmp_path, database):
    database.run("CREATE TABLE t (id bigint PRIMARY KEY, v smallint)")
    path = write(tmp_path, [change("i", 1, 70000)], {"db": postgres("src", primary_key="id")})
    assert "70000" in fail(path, 1, env=database.secret)


@pytest.mark.parametrize(
    "options, complaint",
    [
        ({"update_where": {"w": ">"}}, "no column 'w'"),
        ({"update_where": {"v": "> 0 OR"}}, "update_where takes"),
        ({"table": "t" * 64}, "63 bytes"),
    ],
)
def test_mistakes_are_found_offline(tmp_path, options, complaint):
    path = write(tmp_path, [change("i", 1, 1)], {"db": postgres("src", **options)})
    assert complaint in fail(path, 2, "--validate")


def test_a_secret_may_be_json(tmp_path, database):
    secret = {"type": "jdbc", "protocol": "postgresql", "host": "127.0.0.1", "user": "turbo"}
    secret |= {"port": database.server.port, "databaseName": database.name, "password": PASSWORD}
    database.secret = {"TURBO_SECRET_PG": json.dumps(secret)}
    assert load(tmp_path, database, [change("i", 1, 1)]) == [[1, 1]]


@pytest.mark.parametrize("password", ["swordfish", "swordfish%", "x@swordfish", "x/swordfish"])
def test_no_message_shows_a_password(tmp_path, database, password):
    path = write(tmp_path, [change("i", 1, 1)], {"db": postgres("src")})
    secret = {"TURBO_SECRET_PG": database.url.replace(PASSWORD, password)}
    assert "swordfish" not in fail(path, 2, env=secret)


def test_a_quiet_stream_is_flushed_and_survives_a_lost_connection(tmp_path, database):
    sinks = {"db": postgres("src", primary_key="id", batch_flush_interval="50ms")}
    path = write(tmp_path, [change("i", 1, 1)], sinks, mode=FOLLOW)
    with running(path, env=database.secret) as runner:
        wait_until(lambda: database.has("t") and database.rows("TABLE t") == [[1, 1]], runner)
        database.run(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
            " WHERE application_name = 'turbo'"
        )
        append(tmp_path, [change("u", 1, 2)])
        wait_until(lambda: database.rows("TABLE t") == [[1, 2]], runner)
        stop(runner)


def test_a_locked_table_does_not_hold_up_a_stop_or_lose_a_row(tmp_path, database):
    sinks = {"db": postgres("src", primary_key="id", batch_flush_interval="50ms")}
    path = write(tmp_path, [change("i", 1, 1)], sinks, mode=FOLLOW)
    with running(path, env=database.secret) as runner:
        wait_until(lambda: database.has("t") and database.rows("TABLE t"), runner)
        with database.transaction("LOCK TABLE t"):
            append(tmp_path, [change("i", 2, 2)])
            wait_until(lambda: database.rows("SELECT 1 FROM pg_locks WHERE NOT granted"), runner)
            runner.terminate()
            assert runner.wait(PATIENCE_SECONDS) == 0
    assert "gave up waiting for Postgres" in runner.log.read_text()
    assert PASSWORD.encode() not in b"".join(f.read_bytes() for f in tmp_path.glob(".turbo/*"))
    with running(path, env=database.secret) as runner:
        wait_until(lambda: len(database.rows("TABLE t")) == 2, runner)


def test_a_run_is_not_resumed_into_a_table_that_was_dropped(tmp_path, database):
    sinks = {"db": postgres("src", batch_flush_interval="50ms")}
    path = write(tmp_path, [change("i", 1, 1)], sinks, mode=FOLLOW)
    with running(path, env=database.secret) as runner:
        wait_until(lambda: database.has("t") and database.rows("TABLE t"), runner)
        stop(runner)
    database.run("DROP TABLE t")
    for _ in range(2):
        assert "are gone" in fail(path, 2, env=database.secret)


def test_years_before_1_and_past_9999(tmp_path, database):
    seconds = [2**40 - 1, -62135596800, -62135596801, -(10**11)]
    rows = [{"id": id, "at": at} for id, at in enumerate(seconds)]
    query = {"q": sql("SELECT id, at, CAST(at AS DATE) AS day FROM src")}
    path = write(tmp_path, rows, {"db": postgres("q")}, query, schema={"at": "TIMESTAMP(0)"})
    succeed(path, env=database.secret)
    found = database.rows("SELECT extract(epoch FROM at), day = at::date FROM t ORDER BY id")
    assert found == [[at, True] for at in seconds]


@pytest.mark.parametrize("key, stored", [("id", [[1, 2]]), (None, [[1, 1], [1, 2]])])
def test_the_table_may_be_an_updatable_view(tmp_path, database, key, stored):
    database.run(f"""
        CREATE TABLE base (n bigint {"PRIMARY KEY" if key else ""}, v bigint);
        CREATE VIEW t AS SELECT n AS id, v FROM base
    """)
    rows = [change("i", 1, 1), change("i", 1, 2)]
    assert load(tmp_path, database, rows, primary_key=key) == stored
    succeed(tmp_path / "pipeline.yaml", "--rebuild=db", env=database.secret)
    assert database.rows("TABLE base ORDER BY v") == stored


def test_text_keeps_its_meaning_in_a_timestamp_or_a_date(tmp_path, database):
    database.run("CREATE TABLE t (id bigint PRIMARY KEY, v timestamp, day date)")
    rows = [{"id": 1, "v": "2024-01-01T10:00:00+05:00", "day": "2024-01-01"}]
    load(tmp_path, database, rows)
    assert database.rows("SELECT v::text FROM t") == [["2024-01-01 05:00:00"]]
    path = write(tmp_path, [rows[0] | {"day": "2024-01-01 10:00:00"}], {"db": postgres("src")})
    assert "would lose the time" in fail(path, 1, env=database.secret)


@pytest.mark.parametrize("column, ticks", [(None, 100), ("timestamp(0)", 10**6)])
def test_a_time_in_a_key_is_not_rounded(tmp_path, database, column, ticks):
    if column:
        database.run(f"CREATE TABLE t (id {column} PRIMARY KEY)")
    query = {"q": sql("SELECT to_timestamp_nanos(id) AS id FROM src")}
    succeed(write(tmp_path, [{"id": 10**9}], {"db": postgres("q")}, query), env=database.secret)
    path = write(tmp_path, [{"id": ticks}], {"db": postgres("q")}, query)
    assert "two rows could become one" in fail(path, 1, env=database.secret)
