"""Joins, groups and subqueries are computed outside SQLite, on all threads, and spill to disk. None
of that may show: --no-pushdown leaves the whole query to SQLite, as one statement."""

import json
import random
import re

import pytest
from harness import TOP, sqlite, turbo

WORDS = ["a", "A", "b", "", "n\0ul", "é", None]
FILLER = "-" * 1500  # so that a few hundred rows are several batches
SETTINGS = [["--threads", "1"], ["--threads", "4"], ["--threads", "3", "--memory", "1MiB"]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path, rng = tmp_path_factory.mktemp("parallel"), random.Random(1)
    for name, count in [("a", 700), ("b", 90), ("c", 12)]:
        rows = [
            {
                "id": i,
                "k": rng.choice([*range(-3, 40), None]),
                "w": rng.choice(WORDS),
                "r": rng.choice([0.5, -2.25, 1e30, 0.1, None]),
                "l": rng.sample(range(6), rng.randrange(3)),
                "pad": f"{i}{FILLER}",
            }
            for i in range(count)
        ]
        (path / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def answers(queries, folder, *flags):
    """The lines of each query's result."""
    script = "".join(f"{query}; SELECT 'end' AS mark;\n" for query in queries)
    tables = [f"--table={name}={name}.jsonl" for name in "abc"]
    done = turbo("--format", "jsonl", *tables, *flags, stdin=script, cwd=folder)
    results = done.stdout.split('{"mark":"end"}\n')[:-1]
    assert done.returncode == 0, f"{queries[len(results)]}: {done.stderr}"
    return [result.splitlines() for result in results]


def check(queries, folder, arrange=list):
    plain = answers(queries, folder, "--no-pushdown")
    first, *others = (answers(queries, folder, *flags) for flags in SETTINGS)
    for i, query in enumerate(queries):
        assert arrange(first[i]) == arrange(plain[i]), query
        assert all(other[i] == first[i] for other in others), query
    return plain


def test_groups_are_sqlites_in_value_and_in_order(folder):
    aggregates = [
        "count(*)",
        "count(w)",
        "count(DISTINCT w)",
        "count(DISTINCT l)",
        "count(DISTINCT pad)",
        "min(w)",
        "max(pad)",
        "max(to_i256(k))",
        "sum(k)",
        "sum(r)",
        "avg(to_u256(id))",
        "corr(k, id)",
        "bool_or(k > 30)",
        "first_value(w)",
        "last_value(pad)",
        "array_agg(id)",
        "md5(string_agg(pad, w))",
        "array_agg(DISTINCT w ORDER BY w DESC)",
        "median(k)",
        "sum(k) FILTER (WHERE w = 'a')",
        "var_pop(r) FILTER (WHERE id < 0)",
        "max(k * INTERVAL '1 hour')",
    ]
    keys = ["k", "w", "r", "l", "k % 2 = 0", "to_i256(k)", "pad", "k::DECIMAL(9, 2)", "NULL"]
    rng, queries = random.Random(2), []
    for aggregate in aggregates:
        queries.append(f"SELECT {aggregate} AS x FROM a WHERE id > {rng.choice([5, 5, 9999])}")
        chosen = "".join(f"{key} AS k{i}, " for i, key in enumerate(rng.sample(keys, 2)))
        other = rng.choice(aggregates)
        queries.append(f"SELECT {chosen}{aggregate} AS x, {other} AS y FROM a GROUP BY 1, 2")
    queries += [
        "SELECT DISTINCT w, l FROM a",
        "SELECT 1 AS one FROM a HAVING count(*) > 0",
        "SELECT count(*) FROM (SELECT max(k) FROM a)",
        "SELECT n, count(*) FROM (SELECT k, count(*) AS n FROM a GROUP BY k) GROUP BY n",
        "SELECT e, sum(id) FROM a, UNNEST(l) u(e) GROUP BY e",
        "SELECT k, array_agg(id) FROM (SELECT * FROM b UNION ALL SELECT * FROM a) GROUP BY k",
        "SELECT w, array_agg(id) FROM (SELECT * FROM a ORDER BY k, id LIMIT 50) GROUP BY w",
        "SELECT k, w FROM a EXCEPT SELECT k, w FROM b EXCEPT SELECT k, w FROM c",
        "SELECT k FROM a INTERSECT SELECT k FROM b INTERSECT SELECT k FROM c",
        "SELECT w FROM a UNION SELECT upper(w) FROM b",
        "SELECT id, pad FROM a WHERE k > 3 LIMIT 300 OFFSET 200",
        "SELECT id, lag(id) OVER (PARTITION BY k) FROM a",
    ]
    assert sum(map(len, check(queries, folder))) > 3000


def test_every_aggregate_of_nothing_but_nulls_is_sqlites(folder):
    """After only NULL rows, SQLite asks an accumulator for its result; the executor does not."""
    manual = (TOP / "doc/functions.md").read_text().split("\n## Aggregates")[1].split("\n## ")[0]
    queries = []
    for call, source, columns in re.findall(
        r"`(\w+\(.*\)) FROM (\(VALUES.*\) t\((.*?)\))`", manual
    ):
        nulls = ", ".join(f"nullif({name}, {name}) AS {name}" for name in columns.split(", "))
        queries.append(f"SELECT {call} AS x FROM (SELECT {nulls} FROM c, {source})")
    assert len(check(queries, folder)) > 40


def make_condition(rng, left, right):
    terms = [
        "{0}.k = {1}.k",
        "{1}.id = {0}.k + 1",
        "{0}.k = {1}.k AND lower({0}.w) = lower({1}.w)",
        "{0}.k IS NOT DISTINCT FROM {1}.k AND {0}.r IS NOT DISTINCT FROM {1}.r",
        "{0}.pad = {1}.pad",
        "{0}.l = {1}.l AND {0}.id % 7 = {1}.id % 11",
        "{0}.k = {1}.k AND {0}.id < {1}.id",
        "{1}.k <> 0 AND {0}.id = 100 / {1}.k",
        "{0}.k = {1}.k AND {0}.w = 'a' AND {1}.w <> 'b'",
        "to_i256({0}.k) = {1}.id",
        "{0}.id + {1}.id < 4",
    ]
    return rng.choice(terms).format(*rng.sample([left, right], 2))


def test_joins_give_sqlites_rows(folder):
    rng, queries = random.Random(3), []
    kinds = ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
    for i in range(24):
        x, y = rng.sample("ab", 2)
        where = rng.choice(["", "", "WHERE a.id % 2 = 0", "WHERE b.w IS NULL", "WHERE c.id > 2"])
        queries.append(
            f"SELECT a.id, b.id AS b, c.w FROM {x} {kinds[i % 4]} {y} ON a.id < 9999 AND "
            f"{make_condition(rng, 'a', 'b')} {rng.choice(kinds)} c ON "
            f"{make_condition(rng, rng.choice('ab'), 'c')} {where}"
        )
    queries += [
        "SELECT a.id, b.id AS b FROM a, b, c WHERE a.k = c.k AND c.id = b.k",
        "SELECT b.id, c.id AS c FROM b, c, UNNEST(b.l) u(e) WHERE e = c.id",
        "SELECT e, b.id FROM UNNEST(range(50)) u(e) FULL JOIN b ON e = b.k",
        "SELECT e, b.id FROM b LEFT JOIN UNNEST(range(20)) u(e) ON e = b.k",
        "SELECT k, b.id FROM b FULL JOIN c USING (k) WHERE EXISTS (FROM a WHERE a.id = c.id)",
        "SELECT b.id, c.id AS c FROM b RIGHT JOIN c ON b.k = (SELECT min(k) FROM a) + c.id",
        "SELECT a.id, c.id AS c FROM a CROSS JOIN c WHERE a.id % 100 = 0",
        "WITH s AS (SELECT k, count(*) AS n FROM a GROUP BY k)"
        " SELECT x.k, y.n FROM s x JOIN s y ON x.n = y.k",
    ]
    assert sum(map(len, check(queries, folder, sorted))) > 3000


def test_subqueries_give_sqlites_rows_in_its_order(folder):
    tests = [
        "k IN (SELECT k FROM c)",
        "k NOT IN (SELECT k FROM b)",
        "k NOT IN (SELECT k FROM c WHERE k IS NOT NULL)",
        "k IN (SELECT k FROM c WHERE id < 0)",
        "l IN (SELECT l FROM c)",
        "3 IN (SELECT k FROM b)",
        "(k IN (SELECT k FROM c)) IN (SELECT k > 0 FROM b)",
        "k IN (SELECT id FROM b WHERE upper(b.w) = upper(a.w))",
        "EXISTS (FROM b WHERE b.k = a.k + 1)",
        "NOT EXISTS (FROM b, c WHERE b.k = c.k AND c.id = a.k)",
        "EXISTS (FROM c WHERE c.k > a.k AND EXISTS (FROM b WHERE b.k = a.k AND b.id = c.id))",
        "EXISTS (SELECT 1 / (id - 1) FROM c)",
        "EXISTS (SELECT k FROM c WHERE c.k = a.k INTERSECT SELECT k FROM b)",
        "(SELECT count(*) FROM b WHERE b.k = a.k)",
        "(SELECT max(e) FROM UNNEST(a.l) u(e) JOIN c ON c.id = e)",
        "(SELECT w FROM b WHERE b.k = a.k ORDER BY id DESC LIMIT 1)",
        "k - (SELECT avg(k) FROM b)",
        "CASE WHEN id < 0 THEN (SELECT k FROM b) END",
    ]
    check([f"SELECT id, {test} AS x FROM a" for test in tests], folder)


def test_the_switch_leaves_the_query_in_one_statement(folder):
    sql = "SELECT count(*) FROM 'a.jsonl' a JOIN 'b.jsonl' b ON lower(a.w) = lower(b.w)"
    split, plain = (
        turbo("--explain", "--threads=2", "-c", sql, *flag, cwd=folder).stdout
        for flag in ([], ["--no-pushdown"])
    )
    assert "turbo_lookup" in split and "on all threads" in split and "count(1)" not in split
    assert "turbo_lookup" not in plain and "on all threads" not in plain and "count(1)" in plain


@pytest.mark.parametrize("flags", SETTINGS[:2])
def test_the_first_error_is_reported_unless_a_limit_comes_before_it(flags, folder):
    def run(sql):
        return turbo(*flags, "-c", sql.format("1 / (id % 200 - 199)"), cwd=folder)

    for sql in ("SELECT {} FROM 'a.jsonl'", "SELECT sum({}) FROM 'a.jsonl'"):
        assert "a.jsonl:200: " in run(sql).stderr
    assert run("SELECT {} FROM 'a.jsonl' LIMIT 199").returncode == 0
    assert "more than one row" in run("SELECT (SELECT k FROM 'b.jsonl')").stderr


def test_only_a_query_past_the_limit_needs_the_disk(folder):
    sql = "SELECT count(DISTINCT pad) FROM 'a.jsonl'"
    missing = {"TMPDIR": str(folder / "missing")}
    assert turbo("-c", sql, cwd=folder, env=missing).stdout.split()[-1] == "700"
    done = turbo("-c", sql, "--memory", "1MiB", cwd=folder, env=missing)
    assert done.returncode == 1 and "set TMPDIR" in done.stderr


def test_a_shared_stage_is_computed_once():
    sql = "WITH t AS (SELECT n, uuid() AS u FROM '-') SELECT count(*) FROM t x JOIN t y USING (u)"
    assert turbo("-c", sql, stdin="n\n1\n2\n").stdout.split()[-1] == "2"


def test_turbo_query_looks_rows_up_afresh_for_each_scan():
    script = """CREATE TABLE t(k TEXT); INSERT INTO t VALUES ('a'), ('A');
        CREATE VIRTUAL TABLE temp.q USING turbo_query(
            'SELECT count(*) AS n FROM t x FULL JOIN t y ON lower(x.k) = lower(y.k)');
        SELECT * FROM q; INSERT INTO t VALUES (NULL); SELECT * FROM q x, q y;"""
    assert sqlite(script).stdout.split() == ["4", "6|6"]


def test_a_long_list_of_constants_keeps_its_elements():
    items = [*(f"'k{i}'" for i in range(250)), "NULL", "upper('z')"]
    sql = f"""SELECT l[i] AS item, array_has([{", ".join(items)}], l[i]) AS has
        FROM (SELECT [{", ".join(items)}, 'other'] AS l), UNNEST([100, 101, 251, 252, 253]) u(i)"""
    assert turbo("-c", sql).stdout.split() == [
        "item,has",
        "k99,true",
        "k100,true",
        ",",
        "Z,true",
        "other,false",
    ]


def test_the_scan_decodes_as_sqlite_would_have_it_done(tmp_path):
    logs = (TOP / "doc/examples/demo/logs.csv").read_text().splitlines(keepends=True)
    (tmp_path / "a.csv").write_text(logs[0] + "".join(logs[1:]) * 200)
    event = "event Transfer(address indexed from, address indexed to, uint256 value)"
    decoded = f"(SELECT *, evm_log_decode('{event}', topics, data) AS evt FROM 'a.csv')"
    queries = [
        f"SELECT evt.event_params[1], count(*) FROM {decoded} WHERE evt IS NOT NULL GROUP BY 1",
        f"SELECT block_number, evt FROM {decoded} WHERE evt IS NULL OR block_number > 100",
        f"SELECT upper(evt.name), evt.event_params[3] FROM {decoded} WHERE evt.name = 'Transfer'",
        f"SELECT p, evt.name FROM {decoded}, UNNEST(evt.event_params) u(p) WHERE evt IS NOT NULL",
        f"SELECT evt FROM {decoded} WHERE block_number % 2 = 0 AND evt IS NOT NULL ORDER BY 1",
    ]
    assert all(check(queries, tmp_path))
    pushed, plain = (
        turbo("--explain", "-c", queries[0], *flag, cwd=tmp_path).stdout
        for flag in ([], ["--no-pushdown"])
    )
    assert "turbo_call" not in pushed and "turbo_call('evm_log_decode" in plain
