import gzip
import json
import random

import pytest
from runs import fail, sql, succeed, write
from services.clickhouse import PASSWORD

U256_MAX = 2**256 - 1


def sink(node="src", **options):
    return {"db": {"type": "clickhouse", "from": node, "table": "t", "primary_key": "id"} | options}


def change(op, key, value):
    return {"id": key, "v": value, "_gs_op": op}


def typed(folder, select, rows=({"id": 1},), **options):
    return write(
        folder, rows, sink("typed", **options), {"typed": sql(f"SELECT {select} FROM src")}
    )


def test_every_type_gets_its_column_and_keeps_its_value(tmp_path, clickhouse):
    instant = "2023-11-14 22:13:20"
    columns = [
        ("true", "Nullable(UInt8)", "1"),
        ("CAST(-7 AS TINYINT)", "Nullable(Int8)", "-7"),
        ("CAST(4294967295 AS INT UNSIGNED)", "Nullable(UInt32)", "4294967295"),
        ("18446744073709551615", "Nullable(UInt64)", "18446744073709551615"),
        ("CAST(0.5 AS REAL)", "Nullable(Float32)", "0.5"),
        ("CAST('NaN' AS DOUBLE)", "Nullable(Float64)", "nan"),
        ("CAST('9.999999999999997e-8' AS DOUBLE)", "Nullable(Float64)", "9.999999999999997e-8"),
        ("CAST('-12.25' AS DECIMAL(9,2))", "Nullable(Decimal(9, 2))", "-12.25"),
        (f"CAST('{'9' * 78}' AS DECIMAL(78,0))", "Nullable(String)", "9" * 78),
        (f"to_u256('{U256_MAX}')", "Nullable(UInt256)", str(U256_MAX)),
        (f"to_i256('{-(2**255)}')", "Nullable(Int256)", str(-(2**255))),
        ("decode('00ff5c09', 'hex')", "Nullable(String)", "00FF5C09", "hex(#)"),
        ("DATE '2024-02-29'", "Nullable(Date)", "2024-02-29"),
        ("to_timestamp_seconds(1700000000)", "Nullable(DateTime)", instant, "toString(#, 'UTC')"),
        ("to_timestamp_millis(1700000000123)", "Nullable(DateTime64(3))", f"{instant}.123",
         "toString(#, 'UTC')"),
        ("TIME '04:21:14'", "Nullable(String)", "04:21:14"),
        ("ARRAY['a', NULL]", "Array(Nullable(String))", "['a',NULL]"),
        (f"ARRAY[ARRAY[to_u256('{U256_MAX}')]]", "Array(Array(Nullable(UInt256)))",
         f"[[{U256_MAX}]]"),
        ("named_struct('n', 1, 'a b', ARRAY[true])",
         "Tuple(n Nullable(Int64), `a b` Array(Nullable(UInt8)))", "(1,[1])"),
        ("map(ARRAY['k'], ARRAY[DATE '2024-02-29'])", "Map(String, Nullable(Date))",
         "{'k':'2024-02-29'}"),
        ("CAST(NULL AS VARCHAR)", "Nullable(String)", None),
    ]  # fmt: skip
    select = ", ".join(f"{column[0]} AS c{i}" for i, column in enumerate(columns))
    succeed(typed(tmp_path, f"id, {select}"), env=clickhouse.secret)
    found = [(*column, "toString(#)")[3].replace("#", f"c{i}") for i, column in enumerate(columns)]
    assert clickhouse.rows(f"SELECT {', '.join(found)} FROM db.t") == [[c[2] for c in columns]]
    types = clickhouse.rows(f"SELECT type FROM system.columns WHERE database = '{clickhouse.name}'")
    assert types == [["Int64"], *([column[1]] for column in columns), ["UInt8"], ["DateTime"]]
    assert "ReplacingMergeTree(insert_time, is_deleted)" in clickhouse.run("SHOW CREATE db.t")


@pytest.mark.parametrize("append_only_mode", [True, False])
@pytest.mark.parametrize("deduplicate", [True, False])
def test_wide_numbers_lists_nulls_and_deletes_read_back_unchanged(
    tmp_path, clickhouse, append_only_mode, deduplicate
):
    chance, rows, last = random.Random(3), [], {}
    for _ in range(3000):
        amount = chance.choice([None, str(chance.getrandbits(256))])
        tags = [chance.choice([None, "", "it's"]) for _ in range(chance.randrange(1, 4))]
        rows.append(change(chance.choice("iiud"), chance.randrange(300), amount) | {"tags": tags})
        last[rows[-1]["id"]] = rows[-1]
    options = {"append_only_mode": append_only_mode, "deduplicate": deduplicate}
    for part in rows[:2000], rows[2000:]:
        path = typed(tmp_path, "id, to_u256(v) AS v, tags", part, **options)
        succeed(path, env=clickhouse.secret)
    kept = [
        [key, row["v"], row["tags"]] for key, row in sorted(last.items()) if row["_gs_op"] != "d"
    ]
    assert clickhouse.rows("SELECT id, toString(v), tags FROM db.t FINAL ORDER BY id") == kept


@pytest.mark.parametrize("deduplicate, stored", [(True, [[2, 1]]), (False, [[1, 0], [2, 1]])])
def test_deduplicate_decides_what_is_sent(tmp_path, clickhouse, deduplicate, stored):
    clickhouse.run("CREATE TABLE db.t (id Int64, v Int64, is_deleted UInt8) ENGINE = Memory")
    rows = [change("i", 1, 1), change("d", 1, 2)]
    succeed(write(tmp_path, rows, sink(deduplicate=deduplicate)), env=clickhouse.secret)
    assert clickhouse.rows("SELECT v, is_deleted FROM db.t ORDER BY v") == stored


def test_awkward_text_and_names_stay_text(tmp_path, clickhouse):
    texts = ["", "\\N", "NULL", "a\tb\nc\rd\\", "'); DROP TABLE t; --", "é😀`", "a\0b"]
    name, table = "it's `;\\", "T`; x"
    options = {"table": table, "primary_key": [name], "append_only_mode": False}
    for op, chosen, left in ("i", texts, texts), ("d", texts[:-1], texts[-1:]):
        rows = [{name: text, "list": [text], "_gs_op": op} for text in chosen]
        succeed(write(tmp_path, rows, sink(**options)), env=clickhouse.secret)
        stored = clickhouse.rows("SELECT * FROM db.`T\\`; x`")
        assert sorted(stored) == sorted([text, [text]] for text in left)


def test_mutations_find_keys_of_any_type_and_number(tmp_path, clickhouse):
    select = f"id, to_u256('{U256_MAX}') - to_u256(id) AS u, to_timestamp_millis(id) AS t"
    for op, count in ("i", 3000), ("d", 2999):
        rows = [{"id": n, "_gs_op": op} for n in range(count)]
        path = typed(tmp_path, select, rows, primary_key="u, t", append_only_mode=False)
        succeed(path, env=clickhouse.secret)
    assert clickhouse.rows("SELECT id FROM db.t") == [[2999]]


def test_the_version_column_decides_and_types_can_be_overridden(tmp_path, clickhouse):
    options = {"version_column_name": "v", "schema_override": {"id": "UInt256 CODEC(ZSTD(3))"}}
    for version in 5, 4:
        rows = [change("i", U256_MAX, version)]
        succeed(write(tmp_path, rows, sink(**options)), env=clickhouse.secret)
    assert clickhouse.rows("SELECT * FROM db.t FINAL") == [[U256_MAX, 5, 0]]


def test_an_existing_table_takes_the_columns_that_it_has(tmp_path, clickhouse):
    clickhouse.run("CREATE TABLE db.t (n UInt8 DEFAULT 7, l String, id UInt32) ORDER BY id")
    for op, key in ("i", 1), ("i", 2), ("d", 1):
        path = write(tmp_path, [change(op, key, 0) | {"l": ["a"]}], sink())
        warnings = succeed(path, env=clickhouse.secret).stderr
    assert "no column 'v'" in warnings and "no column is_deleted" in warnings
    assert clickhouse.rows("SELECT * FROM db.t") == [[7, '["a"]', 2]]
    path = write(tmp_path, [change("i", 1, 0)], sink(primary_key="v"))
    assert "no column 'v' for the primary_key" in fail(path, 2, env=clickhouse.secret)


def test_values_that_fit_a_declared_column_keep_their_meaning(tmp_path, clickhouse):
    columns = [
        (f"{-(2**127)}", "Int128", str(-(2**127))),
        (f"to_u256('{2**128 - 1}')", "UInt128", str(2**128 - 1)),
        ("CAST(1.5 AS DECIMAL(9,3))", "Decimal(5, 1)", "1.5"),
        ("CAST(7 AS DECIMAL(9,3))", "SimpleAggregateFunction(max, UInt8)", "7"),
        ("ARRAY['255']", "Array(UInt8)", "[255]"),
        ("ARRAY[DATE '1950-01-01']", "Array(Date32)", "['1950-01-01']"),
        ("named_struct('a', 1, 'b, c', 300)", "Tuple(`b, c` UInt16, a UInt8)", "(300,1)"),
        ("ARRAY[named_struct('a', 1)]", "Array(String)", """['{"a":1}']"""),
    ]
    declared = ", ".join(f"c{i} {column[1]}" for i, column in enumerate(columns))
    clickhouse.run(f"CREATE TABLE db.t (id Int64, {declared}) ORDER BY id")
    select = ", ".join(f"{column[0]} AS c{i}" for i, column in enumerate(columns))
    succeed(typed(tmp_path, f"id, {select}"), env=clickhouse.secret)
    found = ", ".join(f"toString(c{i})" for i in range(len(columns)))
    assert clickhouse.rows(f"SELECT {found} FROM db.t") == [[column[2] for column in columns]]


@pytest.mark.parametrize(
    "select, override, complaint",
    [
        ("id, 256 AS v", {"v": "UInt8"}, "256"),
        (f"id, '{2**256}' AS v", {"v": "Nullable(UInt256)"}, "column 'v'"),
        ("id, DATE '1969-12-31' AS v", {}, "1970 to 2148"),
        ("id, ARRAY[to_timestamp_seconds(5000000000)] AS v", {}, "1970 to 2105"),
        (f"id, {2**127} AS v", {"v": "Int128"}, "outside the range of Int128"),
        ("id, -1 AS v", {"v": "UInt128"}, "-1"),
        ("id, ARRAY[ARRAY[256]] AS v", {"v": "Array(Array(UInt8))"}, "256"),
        ("id, map(ARRAY[256], ARRAY[1]) AS v", {"v": "Map(UInt8, Int64)"}, "256"),
        ("id, named_struct('a', 1.5e0, 'b', 256) AS v", {"v": "Tuple(Float64, UInt8)"}, "256"),
        ("id, 9007199254740993 AS v", {"v": "Float64"}, "would round 9007199254740993"),
        ("id, ARRAY['16777217'] AS v", {"v": "Array(Float32)"}, "would round 16777217"),
        ("id, 256e0 AS v", {"v": "UInt8"}, "256"),
        ("id, CAST(1.999 AS DECIMAL(9,3)) AS v", {"v": "Decimal32(2)"}, "more than its 2 decimals"),
        ("id, DATE '2120-01-01' AS v", {"v": "DateTime"}, "1970 to 2105"),
        ("id, DATE '2280-01-01' AS v", {"v": "DateTime64(9)"}, "1900 to 2261"),
        ("id, '2200-01-01' AS v", {"v": "Date"}, "1970 to 2148"),
        ("id, ARRAY[to_timestamp_millis(-1)] AS v", {"v": "Array(DateTime)"}, "1970 to 2105"),
        ("nullif(id, 1) AS id", {}, "a key cannot be NULL"),
        ("id, 'x' AS v", {"v": "Float64"}, "Code: "),
    ],
)
def test_a_value_that_would_change_stops_the_run(tmp_path, clickhouse, select, override, complaint):
    path = typed(tmp_path, select, schema_override=override)
    assert complaint in fail(path, 1, env=clickhouse.secret)
    assert clickhouse.rows("SELECT id FROM db.t") == []


@pytest.mark.parametrize(
    "options, complaint",
    [
        ({"schema_override": {"w": "UInt8"}}, "no column 'w'"),
        ({"schema_override": {"v": "UInt8) ENGINE = Log --"}}, "not the name of a ClickHouse type"),
        ({"schema_override": {"v": "UInt8, w UInt8"}}, "not the name of a ClickHouse type"),
        ({"version_column_name": "w"}, "no column 'w'"),
        ({"compression_level": 10}, "from 0 to 9"),
        ({"compression_level": -1}, "compression_level"),
    ],
)
def test_mistakes_are_found_offline(tmp_path, options, complaint):
    assert complaint in fail(write(tmp_path, [change("i", 1, 1)], sink(**options)), 2, "--validate")


def relayed(clickhouse, endpoint):
    """The secret for reaching the database through `endpoint`."""
    secret = {"url": endpoint.url, "username": "turbo", "password": PASSWORD}
    return {"TURBO_SECRET_CLICKHOUSE": json.dumps(secret | {"databaseName": clickhouse.name})}


def test_a_deduplication_window_does_not_skip_a_value_that_returns(tmp_path, clickhouse):
    clickhouse.run(
        "CREATE TABLE db.t (id Int64, v Int64, is_deleted UInt8) ENGINE = ReplacingMergeTree"
        " ORDER BY id SETTINGS non_replicated_deduplication_window = 100"
    )
    for value in 500, 0, 500:
        succeed(write(tmp_path, [change("i", 1, value)], sink()), env=clickhouse.secret)
    assert clickhouse.rows("SELECT v FROM db.t FINAL") == [[500]]


def test_an_older_server_gets_the_new_setting_once_it_is_upgraded(tmp_path, clickhouse, endpoint):
    inserts = []

    def relay(request):
        if request.body.startswith(b"INSERT"):
            inserts.append(request.body)
        elif b"system.settings" in request.body and not inserts:
            return 200, b""
        return clickhouse.server.post(request.body)

    endpoint.answer = relay
    rows = [change("i", key, "x" * 1000) for key in range(3000)]
    succeed(write(tmp_path, rows, sink(batch_size=1)), env=relayed(clickhouse, endpoint))
    before, *after = [b"deduplicate_insert" in insert for insert in inserts]
    assert not before and after and all(after)


@pytest.mark.parametrize(
    "compression, level, shrinks",
    [("gzip", 9, True), ("gzip", 0, False), ("zstd", 0, True), ("lz4", 6, True)],
)
def test_compression(tmp_path, clickhouse, endpoint, compression, level, shrinks):
    endpoint.answer = lambda request: clickhouse.server.post(request.body, dict(request.headers))
    text = "é" * 100_000
    sinks = sink(compression=compression, compression_level=level)
    succeed(write(tmp_path, [change("i", 1, text)], sinks), env=relayed(clickhouse, endpoint))
    assert clickhouse.rows("SELECT v FROM db.t") == [[text]]
    insert = endpoint.requests[-1]
    assert insert.headers["Content-Encoding"] == compression
    assert (len(insert.body) < len(text)) == shrinks


def test_gzip_and_retries(tmp_path, clickhouse, endpoint):
    failures = [None, (503, b"no upstream"), (500, b"Code: 252. DB::Exception: Too many parts")]

    def relay(request):
        if gzip.decompress(request.body).startswith(b"INSERT") and failures:
            return failures.pop()
        return clickhouse.server.post(request.body, dict(request.headers))

    endpoint.answer = relay
    env = {"TURBO_SECRET_CH": relayed(clickhouse, endpoint)["TURBO_SECRET_CLICKHOUSE"]}
    succeed(
        write(tmp_path, [change("i", 1, 2)], sink(compression="gzip", secret_name="CH")), env=env
    )
    assert not failures and clickhouse.rows("SELECT id, v FROM db.t") == [[1, 2]]


@pytest.mark.parametrize("password", ["swordfish", "swordfish%", "x@swordfish", "1/swordfish"])
def test_no_message_shows_a_password(tmp_path, clickhouse, password):
    url = f"http://turbo:{password}@127.0.0.1:{clickhouse.server.port}/{clickhouse.name}"
    path = write(tmp_path, [change("i", 1, 1)], sink())
    assert "swordfish" not in fail(path, 2, env={"TURBO_SECRET_CLICKHOUSE": url})


def test_only_a_table_that_turbo_created_gains_a_column(tmp_path, clickhouse):
    succeed(write(tmp_path, [{"id": 1}], sink()), env=clickhouse.secret)
    succeed(write(tmp_path, [{"id": 2, "v": 3, "w": "x"}], sink()), env=clickhouse.secret)
    assert clickhouse.rows("SELECT v, w FROM db.t ORDER BY id") == [[None, None], [3, "x"]]
    clickhouse.run("ALTER TABLE db.t MODIFY COMMENT ''")
    done = succeed(write(tmp_path, [{"id": 3, "x": 3}], sink()), env=clickhouse.secret)
    assert "ADD COLUMN IF NOT EXISTS `x` Nullable(Int64)" in done.stderr


def test_the_highest_version_wins_within_a_batch_too(tmp_path, clickhouse):
    rows = [{"id": 1, "version": 5}, {"id": 1, "version": 3}]
    succeed(write(tmp_path, rows, sink(version_column_name="version")), env=clickhouse.secret)
    assert clickhouse.rows("SELECT toString(version) FROM db.t FINAL") == [["5"]]


def test_a_key_that_the_table_would_merge_is_refused(tmp_path, clickhouse):
    rows = [{"id": 1, "part": 1}, {"id": 1, "part": 2}]
    succeed(write(tmp_path, rows, sink()), env=clickhouse.secret)
    path = write(tmp_path, rows, sink(primary_key="id, part"))
    assert "not ordered by 'part'" in fail(path, 2, env=clickhouse.secret)


def test_a_time_in_a_key_is_not_cut_short(tmp_path, clickhouse):
    options = {"schema_override": {"id": "DateTime"}}
    query = "to_timestamp_millis(id) AS id"
    succeed(typed(tmp_path, query, [{"id": 2000}], **options), env=clickhouse.secret)
    said = fail(typed(tmp_path, query, [{"id": 2001}], **options), 1, env=clickhouse.secret)
    assert "two rows could become one" in said
