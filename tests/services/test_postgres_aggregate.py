import random

import pytest
from runs import FOLLOW, append, fail, running, stop, succeed, wait_until, write
from services.models import aggregate, stored_totals, totals_after

BIG = 2**200


def totals(folder, rows, aggregate, **options):
    sink = {"type": "postgres_aggregate", "from": "src", "primary_key": "id", "secret_name": "PG"}
    sink |= {"schema": "public", "landing_table": "landing", "agg_table": "totals"}
    return write(folder, rows, {"db": sink | {"aggregate": aggregate} | options})


def changes(*triples):
    return [{"id": 1, "who": who, "n": n, "_gs_op": op} for op, who, n in triples]


def test_changes_show_in_every_function(tmp_path, database):
    rows = changes(
        *[("i", "a", 5), ("d", "a", 5), ("i", "a", 5)],
        *[("i", "b", BIG), ("i", "b", 1), ("i", "b", None), ("d", "b", 1), ("u", "b", 2)],
        *[("i", "c", BIG), ("i", "c", 1), ("i", "c", None), ("i", "c", 2), ("d", "c", 1)],
        ("i", None, None),
    )
    rows = [row | {"id": row["who"]} for row in rows]
    aggregate = {name: {"fn": name, "from": "n"} for name in ["sum", "avg", "min", "max"]}
    aggregate["rows"] = {"fn": "count"}
    path = totals(tmp_path, rows, aggregate, group_by={"account": {"from": "who", "type": "text"}})
    succeed(path, env=database.secret)
    found = database.rows(
        "SELECT account, sum, avg_sum, avg_count, min, max, rows FROM totals ORDER BY 1"
    )
    assert found == [
        ["a", 5, 5, 1, 5, 5, 1],
        ["b", 2, 2, 1, 2, 2, 1],
        ["c", BIG + 2, BIG + 2, 2, 2, BIG, 3],
        [None, None, None, 0, None, None, 1],
    ]


def test_totals_add_up_over_batches(tmp_path, database):
    rows = changes(*[("i", f"w{n % 3}" if n % 3 else None, str(n)) for n in range(90000)])
    aggregate = {
        "n": {"fn": "sum", "type": "numeric(78, 0)"},
        "top": {"fn": "max", "from": "n", "type": "int"},
    }
    path = totals(tmp_path, rows, aggregate, group_by={"who": None, "id": {}}, batch_size=1)
    succeed(path, env=database.secret)
    expected = [[sum(range(start, 90000, 3)), 89997 + start] for start in range(3)]
    assert database.rows("SELECT n, top FROM totals ORDER BY who NULLS FIRST") == expected


def test_without_groups_there_is_one_row_and_doubles_cancel(tmp_path, database):
    rows = changes(("i", "a", 0.1), ("i", "a", 1e30), ("d", "a", 1e30))
    succeed(totals(tmp_path, rows, {"n": {"fn": "sum"}}), env=database.secret)
    assert database.rows("TABLE totals") == [["value", 0.1]]


def test_a_fresh_run_does_not_add_to_earlier_totals(tmp_path, database):
    path = totals(tmp_path, changes(("i", "a", 5)), {"n": {"fn": "sum"}})
    succeed(path, env=database.secret)
    for _ in range(2):
        assert 'TRUNCATE "public"."totals"' in fail(path, 2, env=database.secret)
    database.run("TRUNCATE totals")
    succeed(path, env=database.secret)
    assert database.rows("TABLE totals") == [["value", 5]]


@pytest.mark.parametrize(
    "entry, complaint",
    [
        ({"fn": "median"}, "sum|count|avg|min|max"),
        ({"fn": "sum", "from": "m"}, "no column 'm'"),
        ({"fn": "sum", "type": "int); DROP TABLE t; --"}, "not the name of a Postgres type"),
        ({"fn": "sum", "type": "numbr"}, '"numbr" does not exist'),
    ],
)
def test_mistakes_are_found_before_any_row_moves(tmp_path, database, entry, complaint):
    path = totals(tmp_path, changes(("i", "a", 5)), {"n": entry})
    assert complaint in fail(path, 2, env=database.secret)


def test_awkward_names_and_groups_stay_text(tmp_path, database):
    name, group = 'it\'s "#$1"; --', "'); DROP TABLE totals; --\t\\"
    options = {"group_by": {name: {"from": "who"}}, "agg_table": 'T"; x', "schema": "a.b"}
    path = totals(
        tmp_path, changes(("i", group, 5)), {"#%s": {"fn": "avg", "from": "n"}}, **options
    )
    succeed(path, env=database.secret)
    assert database.rows('TABLE "a.b"."T""; x"') == [[group, 5, 1]]


def test_exact_totals_are_kept_as_floats_only_on_request(tmp_path, database):
    database.run("CREATE TABLE totals (key text PRIMARY KEY, total real)")

    def pipeline(**entry):
        sink = {"type": "postgres_aggregate", "from": "src", "secret_name": "PG"}
        sink |= {"agg_table": "totals", "aggregate": {"total": {"fn": "sum", "from": "n"} | entry}}
        return write(tmp_path, [{"n": 2}, {"n": 3}], {"db": sink})

    assert "accept that with `type: real`" in fail(pipeline(), 2, env=database.secret)
    succeed(pipeline(type="real"), env=database.secret)
    assert database.rows("SELECT total FROM totals") == [[5]]


def as_rows(changes):
    return [{"_gs_op": op, "id": key, "g": group, "v": value} for op, key, group, value in changes]


@pytest.mark.parametrize("batch", [7, 10000])
def test_random_changes_end_as_if_applied_one_by_one(tmp_path, database, batch):
    pick = random.Random(batch).choice
    changes = [
        (pick("iiudd"), pick(range(12)), pick([None, 1, 2]), pick([None, 1, 2, 3]))
        for _ in range(300)
    ]
    paced = {
        "type": "throttle",
        "from": "src",
        "max_batch_size": batch,
        "min_batch_interval": "1ms",
    }
    sinks = {"db": aggregate("paced", primary_key="id", batch_size=1)}
    succeed(write(tmp_path, as_rows(changes), sinks, {"paced": paced}), env=database.secret)
    assert stored_totals(database) == totals_after(changes)


def test_without_a_key_a_delete_goes_by_its_values_and_an_update_is_refused(tmp_path, database):
    rows = as_rows([("i", 1, 1, 5), ("i", 2, 1, 9), ("d", 3, 1, 9), ("d", 4, 2, 3)])
    succeed(write(tmp_path, rows, {"db": aggregate("src")}), env=database.secret)
    assert stored_totals(database) == {1: [5, 1, 5, 5, 1], 2: [-3, -1, None, None, -1]}
    path = write(tmp_path, as_rows([("u", 1, 1, 5)]), {"db": aggregate("src", "other")})
    assert "give the sink a primary_key" in fail(path, 1, env=database.secret)


class Followed:
    def __init__(self, folder, database, first):
        self.folder, self.database = folder, database
        sinks = {"db": aggregate("src", primary_key="id", batch_flush_interval="10ms")}
        self.path = write(folder, first, sinks, mode=FOLLOW)

    def expect(self, runner, changes, totals):
        append(self.folder, as_rows(changes))
        database = self.database
        wait_until(lambda: database.has("totals") and stored_totals(database) == totals, runner)


def ledgers(database):
    return database.rows("SELECT tablename FROM pg_tables WHERE tablename ~ '^_turbo_ledger'")


def test_plain_inserts_need_no_ledger(tmp_path, database):
    followed = Followed(tmp_path, database, [{"id": 1, "g": 1, "v": 5}])
    with running(followed.path, env=database.secret) as runner:
        followed.expect(runner, [], {1: [5, 1, 5, 5, 1]})
        assert not ledgers(database)


def test_what_keys_added_outlives_a_rebuild_but_not_truncate(tmp_path, database):
    followed = Followed(tmp_path, database, as_rows([("i", 1, 1, 5), ("i", 2, 1, 9)]))
    with running(followed.path, env=database.secret) as runner:
        followed.expect(runner, [], {1: [14, 2, 5, 9, 2]})
        stop(runner)
    with running(followed.path, "--rebuild=db", env=database.secret) as runner:
        followed.expect(runner, [("u", 2, 1, 6)], {1: [11, 2, 5, 6, 2]})
        assert len(ledgers(database)) == 1
        database.run("TRUNCATE totals")
        followed.expect(runner, [("d", 1, 1, 5), ("u", 2, 1, 7)], {1: [7, 1, 7, 7, 1]})


def test_totals_that_are_older_than_their_ledger_go_on(tmp_path, database):
    followed = Followed(tmp_path, database, as_rows([("i", 1, 1, 5), ("i", 2, 1, 9)]))
    with running(followed.path, env=database.secret) as runner:
        followed.expect(runner, [], {1: [14, 2, 5, 9, 2]})
        stop(runner)
    database.run(f"DROP TABLE {ledgers(database)[0][0]}")
    with running(followed.path, env=database.secret) as runner:
        followed.expect(runner, [("i", 3, 1, 20)], {1: [34, 3, 5, 20, 3]})
        followed.expect(runner, [("u", 3, 1, 7)], {1: [21, 3, 5, 9, 3]})
        assert "--rebuild" not in runner.log.read_text()
        followed.expect(runner, [("d", 1, 1, 5), ("u", 2, 1, 1)], {1: [17, 2, 1, 9, 2]})
        assert "--rebuild db" in runner.log.read_text()


@pytest.mark.parametrize("declared, status", [("DECIMAL(10,3)", 2), ("VARCHAR", 1)])
def test_a_column_that_would_round_a_sum_is_refused(tmp_path, database, declared, status):
    database.run("CREATE TABLE totals (key text PRIMARY KEY, total numeric(20,2))")
    sink = {"type": "postgres_aggregate", "from": "src", "secret_name": "PG", "schema": "public"}
    sink |= {"agg_table": "totals", "aggregate": {"total": {"fn": "sum", "from": "n"}}}
    sinks = {"db": sink | {"primary_key": "id", "landing_table": "landing"}}
    path = write(tmp_path, [{"id": 1, "n": "0.004"}], sinks, schema={"n": declared})
    assert "'total'" in fail(path, status, env=database.secret)


def test_a_nan_that_could_not_be_taken_back_stops_the_run(tmp_path, database):
    sink = {"type": "postgres_aggregate", "from": "src", "secret_name": "PG", "schema": "public"}
    sink |= {"agg_table": "totals", "aggregate": {"total": {"fn": "sum", "from": "n"}}}
    sinks = {"db": sink | {"primary_key": "id", "landing_table": "landing"}}
    path = write(tmp_path, changes(("i", "a", "NaN")), sinks, schema={"n": "DOUBLE"})
    assert "is not finite" in fail(path, 1, env=database.secret)
