"""Plain SQL in which SQLite itself would compute with a 256-bit value is refused, and no other."""

import random
import re

import pytest
from extension.python_host import in_python
from harness import sqlite

TABLES = """
CREATE TABLE t(id INTEGER PRIMARY KEY, k, a TEXT, b TEXT);
INSERT INTO t VALUES (1, 'x', '900', '3'), (2, 'x', '10000000000000000000000', '7');
CREATE TABLE stored(v BLOB, declared U256_TEXT, untyped);
INSERT INTO stored SELECT to_u256(a), to_u256(a), to_u256(a) FROM t;
CREATE VIEW wide AS SELECT id, to_u256(a) AS v FROM t;
CREATE VIEW halves AS SELECT to_u256(a) / 2 AS half FROM t;
CREATE VIRTUAL TABLE temp.q USING turbo_query('SELECT to_u256(a) AS amount FROM t');
CREATE TABLE log(x);
CREATE TRIGGER add_one AFTER INSERT ON log BEGIN UPDATE t SET b = to_u256(new.x) + 1; END;
"""

MIXED = "SELECT to_u256(a) AS v FROM t UNION ALL SELECT to_i256(-1)"

REFUSED = [
    *(f"SELECT to_u256(a) {op} to_u256(b) FROM t" for op in "+ - * / % & | << >> AND".split()),
    *(f"SELECT id FROM t WHERE to_u256(a) {op} 1000" for op in "= <> < <= > >= IS".split()),
    "SELECT u256_to_string(to_u256(a) / to_u256('1000000000000000000')) FROM t",
    "SELECT i256_to_string(i256_abs(to_i256(a) - to_i256(b))) FROM t",
    "SELECT 2 * (/* wei */ TO_U256([a])) FROM t",
    "SELECT -turbo_to_i256(a) FROM t",
    "SELECT u256_add(a, b) + 1 FROM t",
    "SELECT nvl(NULL, to_u256(a)) + 1 FROM t",
    "SELECT '5' < to_u256(a) FROM t",
    "SELECT to_u256(a) BETWEEN to_u256(1) AND 1000 FROM t",
    "SELECT to_u256(a) IN (1, 900) FROM t",
    "SELECT id FROM t WHERE to_u256(a) IN (1, 2, 3, 900)",
    "SELECT CASE to_u256(a) WHEN 900 THEN 1 END FROM t",
    "SELECT id FROM t WHERE to_u256(a)",
    "SELECT id FROM t WHERE id = to_u256(1)",
    "SELECT id FROM t WHERE to_u256(a) > b",
    "SELECT 1 FROM q WHERE amount > to_u256(1000)",
    "SELECT to_u256(a) > u256_to_string(b) FROM t",
    "SELECT to_u256(a) || ' wei' FROM t",
    *(f"SELECT CAST(to_u256(a) AS {name}) FROM t" for name in ["TEXT", "REAL", "DECIMAL(78,0)"]),
    *(f"SELECT {name}(to_u256(a)) FROM t" for name in "sum total avg group_concat abs".split()),
    "SELECT k, sum(DISTINCT to_u256(a)) FROM t GROUP BY k",
    "SELECT sum(to_u256(a)) OVER (ORDER BY id) FROM t",
    "SELECT sum(CASE WHEN id > 0 THEN to_u256(a) ELSE 0 END) FROM t",
    "SELECT coalesce(to_u256(a), 0) * 2 FROM t",
    "SELECT nullif(to_u256(a), 0) FROM t",
    "SELECT max(to_u256(a), 1000) FROM t",
    "SELECT max(to_u256(a)) - min(to_u256(a)) FROM t",
    "SELECT k FROM t GROUP BY k HAVING turbo_sum(to_u256(a)) > 1000",
    "SELECT (SELECT to_u256(a) FROM t) / 2",
    "SELECT to_u256(a) AS v FROM t WHERE v > 1000",
    "WITH c AS MATERIALIZED (SELECT to_u256(a) AS v FROM t) SELECT v / 2 FROM c",
    "SELECT sum(v) FROM (SELECT to_u256(a) AS v FROM t ORDER BY b LIMIT 5)",
    "SELECT v - lag(v) OVER (ORDER BY id) FROM wide",
    "SELECT * FROM halves",
    "CREATE TABLE made AS SELECT v + v FROM wide",
    "UPDATE stored SET v = v + to_u256(1)",
    "INSERT INTO log VALUES (1)",
    "SELECT to_u256(5) < to_i256(7)",
    "SELECT min(to_u256(5), to_i256(-1))",
    "SELECT greatest(to_u256(5), to_i256(7))",
    f"{MIXED} ORDER BY v",
    f"SELECT max(v) FROM ({MIXED})",
    "SELECT id FROM t ORDER BY iif(id = 1, to_u256(a), to_i256(b))",
]

ACCEPTED = {
    "SELECT id FROM t WHERE to_u256(a) > to_u256(1000)": "2",
    "SELECT id FROM t WHERE to_u256(a) BETWEEN to_u256(1) AND to_u256(901) AND id + 1 > 1": "1",
    "SELECT id FROM t WHERE to_u256(a) IN (to_u256(1), to_u256(2), to_u256(900))": "1",
    "SELECT id FROM t WHERE to_u256(a) IN (SELECT v FROM stored) ORDER BY to_u256(a) DESC": "2 1",
    "SELECT count(*) FROM stored WHERE v > to_u256(901) AND declared > to_u256(901)": "1",
    "SELECT u256_to_string(untyped) FROM stored WHERE untyped = to_u256(900)": "900",
    "SELECT to_u256(1) = x'" + "00" * 31 + "01', to_u256(1) IS NULL, to_u256(1) = NULL": "1|0|",
    "SELECT substr(v, 1, 32) = to_u256(900) FROM stored": "1 0",
    "SELECT u256_to_string(to_u256(id * 2 + 1)) || ' wei' FROM t LIMIT 1": "3 wei",
    "SELECT to_int64(to_u256(b)) * 2, length(to_u256(a)) + 1 FROM t": "6|33 14|33",
    "SELECT count(to_u256(a)) + 1, u256_to_string(min(to_u256(a))) FROM t": "3|900",
    "SELECT sum(to_u256(a) > to_u256(1000)) FROM t": "1",
    "SELECT sum(CASE WHEN to_u256(a) IS NOT NULL THEN id ELSE 0 END) FROM t": "3",
    "SELECT length(CAST(to_u256(1) || to_u256(2) || to_u256(3) AS BLOB))": "96",
    "SELECT 'to_u256(a) + 1', typeof(to_u256(1)) -- sum(to_u256(a))\n": "to_u256(a) + 1|blob",
    "SELECT typeof(b) FROM (SELECT to_u256(b) AS b FROM t WHERE b + 0 > 5)": "blob",
    "SELECT id * 2 FROM wide WHERE v < to_u256(1000)": "2",
    "SELECT to_i256(to_u256(5)) > to_i256(-1)": "1",
    "SELECT n FROM (SELECT to_u256(1), 2 n UNION ALL SELECT to_i256(1), 1 ORDER BY 2)": "1 2",
    "SELECT rank() OVER (ORDER BY v DESC) + 1 FROM wide ORDER BY id": "3 2",
    """WITH RECURSIVE f(n, v) AS (SELECT 1, 1 UNION ALL SELECT n + 1, u256_mul(v, 10) FROM f
       WHERE v < to_u256(1000)) SELECT max(n) FROM f""": "4",
}


@pytest.mark.parametrize("statement", REFUSED)
def test_refused(statement):
    done = sqlite(f"{TABLES}{statement};")
    assert re.search(r"SQLite.*\nhint: .*turbo_query", done.stderr) and not done.stdout, done


@pytest.mark.parametrize("statement", ACCEPTED)
def test_accepted(statement):
    done = sqlite(f"{TABLES}{statement};")
    assert (" ".join(done.stdout.split()), done.stderr) == (ACCEPTED[statement], "")


# Well-typed expressions: N stands for a number, and W for a U256.
FORMS = {
    "N": "N + N; N * N; (N > N); (W > W); (W = W); (W IS NULL); length(W); coalesce(N, N); abs(N);"
    " (W IN (W, W, W)); (N IN (N, N, N)); (W BETWEEN W AND W); iif(N, N, N); max(N, N); NOT N;"
    " CASE W WHEN W THEN N ELSE N END; (SELECT sum(n) FROM c WHERE W > W); CAST(N AS INT)",
    "W": "to_u256(abs(N)); u256_add(W, W); coalesce(W, W); iif(N, W, W); max(W, W); nullif(W, W);"
    " CASE WHEN N THEN W END; (SELECT max(w) FROM c WHERE N); (SELECT W FROM c ORDER BY W)",
}
LEAVES = {"N": ["n", "1", "2"], "W": ["w", "to_u256(n)", "to_u256(7)"]}
SOURCES = [
    "(SELECT id, to_u256(b) FROM t)",
    "MATERIALIZED (SELECT id, v FROM wide ORDER BY v)",
    "(SELECT id, to_u256(b) FROM t UNION ALL SELECT 5, to_u256(6))",
    "(SELECT DISTINCT id, v FROM wide LIMIT 9)",
]
QUERIES = [
    "SELECT N, hex(W) FROM c WHERE N ORDER BY W, N LIMIT 3",
    "SELECT sum(N) + 1, hex(max(W)) FROM c GROUP BY W HAVING min(W) > to_u256(1)",
    "SELECT sum(N) OVER (PARTITION BY W ORDER BY N), hex(lag(W) OVER (ORDER BY W)) FROM c",
    "SELECT N, hex(W) FROM c LEFT JOIN stored ON v = W UNION SELECT N, hex(W) FROM c ORDER BY 2",
]


def test_no_well_typed_statement_is_refused():
    generator = random.Random(1)

    def expand(text, depth):
        def choose(match):
            if depth == 0 or generator.random() < 0.3:
                return generator.choice(LEAVES[match[0]])
            return f"({expand(generator.choice(FORMS[match[0]].split(';')), depth - 1)})"

        return re.sub(r"\b[NW]\b", choose, text)

    statements = [
        f"WITH c(n, w) AS {generator.choice(SOURCES)} {expand(generator.choice(QUERIES), 2)};"
        for _ in range(500)
    ]
    done = sqlite(TABLES + "\n".join(statements))
    assert done.stdout and not done.stderr


ATTEMPT = f"""
db.executescript({TABLES!r})

def attempt(sql, *parameters):
    try:
        print(db.execute(sql, parameters).fetchall())
    except sqlite3.OperationalError as error:
        print("refused" if "turbo_query" in str(error) else error)
"""


def test_only_the_statement_at_fault_is_refused_while_others_are_open():
    program = """
sound = db.execute("SELECT u256_to_string(to_u256(b)) FROM t, stored")
faulty = db.execute("SELECT 1 UNION ALL SELECT 2 UNION ALL SELECT to_u256(1) + 1")
attempt("SELECT u256_to_string(u256_add(1, 2))")
attempt("SELECT to_u256(a) + 1 FROM t")
print(len(sound.fetchall()))
try:
    faulty.fetchall()
except sqlite3.OperationalError:
    print("refused")
"""
    assert in_python(ATTEMPT + program) == ["[('3',)]", "refused", "4", "refused"]


def test_a_parameter_counts_as_what_it_is_bound_to_in_each_run():
    program = """
for limit in [(1000).to_bytes(32, "big")] * 3 + [1000, "1000", None]:
    attempt("SELECT id FROM t WHERE to_u256(a) > ?", limit)
"""
    assert in_python(ATTEMPT + program) == ["[(2,)]"] * 3 + ["refused", "refused", "[]"]


def test_a_statement_is_examined_again_when_its_view_changes():
    program = """
for body in ["to_u256(1) > to_u256(2)", "to_u256(1) > 2", "to_u256(3) > to_u256(2)"]:
    db.executescript(f"DROP VIEW halves; CREATE VIEW halves AS SELECT {body}")
    for _ in range(3):
        attempt("SELECT * FROM halves")
"""
    assert in_python(ATTEMPT + program) == ["[(0,)]"] * 3 + ["refused"] * 3 + ["[(1,)]"] * 3


def test_neither_more_rows_nor_more_runs_mean_more_examinations():
    # SQLite asks the authorizer about a function each time that it compiles a call to it.
    program = """
compiled = []
db.set_authorizer(lambda action, _, name, *rest: compiled.append(name) or sqlite3.SQLITE_OK)
db.execute("SELECT max(to_u256(x.id)) FROM t x, t y, t z").fetchall()
db.executemany("INSERT INTO stored(v) VALUES (to_i256(?))", [(n,) for n in range(50)])
print(compiled.count("to_u256"), compiled.count("to_i256"))
"""
    assert in_python(ATTEMPT + program) == ["2 3"]


def test_a_function_that_the_host_has_redefined_is_its_own_affair():
    program = """
db.create_function("abs", 1, lambda value: int.from_bytes(value, "big"))
attempt("SELECT abs(to_u256(5))")
"""
    assert in_python(ATTEMPT + program) == ["[(5,)]"]
