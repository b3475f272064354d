"""turbo_query's bound values."""

import re

from extension.python_host import in_python
from harness import TOP, sqlite


def test_each_scan_has_its_own_values():
    program = """
        db.execute("CREATE TABLE t(k TEXT, v U256_TEXT)")
        db.executemany("INSERT INTO t VALUES (?, ?)", [("0x01", str(2**200)), ("it's", "7")])
        db.execute('''CREATE VIRTUAL TABLE temp.q USING turbo_query(
            'SELECT sum(v) + $3::BIGINT AS n FROM t WHERE v >= $1 AND k IN (SELECT $2)')''')
        for values in [(str(2**200), b"\\x01", 1), *((n, "it's", 2) for n in (7, 8, None))]:
            print(db.execute("SELECT * FROM q(?, ?, ?)", values).fetchall())
        nested = "SELECT a.n, b.n FROM q(0, ?1, 1) a, q(0, ?1, a.n) b"
        print(db.execute(nested, ["it's"]).fetchall())"""
    wanted = [[(str(2**200 + 1),)], [("9",)], [(None,)], [(None,)], [("8", "15")]]
    assert in_python(program) == list(map(str, wanted))


def test_a_missing_value_is_named():
    script = "CREATE VIRTUAL TABLE temp.q USING turbo_query('SELECT $2'); SELECT * FROM q(1);"
    assert "needs a value for $2" in sqlite(script).stderr


def test_the_manuals_example():
    [program] = re.findall(r"(?ms)^```python\n(.*?)^```$", (TOP / "doc/extension.md").read_text())
    assert in_python(program) == [f"0xab {2**200 - 10**60}"]


def test_a_table_whose_query_no_longer_compiles_can_be_dropped(tmp_path):
    database = tmp_path / "x.db"
    make = "CREATE TABLE r(a INT); CREATE VIRTUAL TABLE q USING turbo_query('SELECT a FROM r');"
    sqlite(make + " DROP TABLE r;", database=database)
    assert "no such table: r" in sqlite("SELECT * FROM q;", database=database).stderr
    assert sqlite("DROP TABLE q;", database=database).returncode == 0
