"""Reading the pipeline file, and saying what is wrong with it."""

import re

import pytest
from harness import rows, turbo

SOURCES = "sources:\n  src: {type: file, path: in.csv}\n"
SINKS = "sinks:\n  out: {type: print, from: t}\n"
CLEAN = f"""\
# Zoë's pipeline
{SOURCES}transforms:
  t:
    primary_key: id
    sql: |
      SELECT id, 'é' AS e -- a remark
      FROM src
{SINKS}"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "in.csv").write_text("id,n\n1,5\n")

    def run(text, *arguments):
        (tmp_path / "p.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return turbo("-f", "p.yaml", *arguments, cwd=tmp_path)

    return run


def refusal(done):
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    return done.stderr


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.rstrip(),
        f"---\n{CLEAN}...\n",
        CLEAN.replace("\n", "  \n\n"),
        "name: x\nresource_size: s\ndefinition:\n" + re.sub("(?m)^", "  ", CLEAN),
        "x-key: &key {primary_key: id}\n" + CLEAN.replace("primary_key: id", "<<: *key"),
        CLEAN.replace("primary_key: id", "primary_key: [id, e]"),
        "checkpoint_interval: 1 minute 30secs\n" + CLEAN,
    ],
    ids="crlf cr bom utf16 unended markers spaces definition merge list words".split(),
)
def test_every_way_of_saving_it_gives_the_same(run, text):
    done = run(text, "--quiet")
    assert rows(done) == [{"id": 1, "e": "é", "_gs_op": "i"}]
    assert done.stderr == ""


@pytest.mark.parametrize(
    "query",
    [
        "|\n      SELECT id,\n\n        'é' AS e, nn\n      FROM src",
        "|\n\n      SELECT id, nn FROM src",
        ">-\n      SELECT id,\n      nn FROM src",
        "SELECT id, nn FROM src",
        "SELECT id,\n      n, nn FROM src",
        "'SELECT ''it''''s'' AS s, nn FROM src'",
        '"SELECT \\"id\\",\\n nn FROM src"',
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_caret_is_under_the_mistake(run, query, newline):
    text = f"{SOURCES}transforms:\n  t:\n    primary_key: id\n    sql: {query}\n{SINKS}"
    message, excerpt, caret, hint = refusal(run(text.replace("\n", newline))).splitlines()
    line, column = map(int, re.match(r"error: p.yaml:(\d+):(\d+): ", message).groups())
    assert text.split("\n")[line - 1][column - 1 :].startswith("nn")
    assert excerpt[caret.index("^") :].startswith("nn")
    assert hint.startswith("hint: ")


def test_validate_reports_every_problem_at_once(run):
    done = run(
        """\
job: maybe
sources:
  src: {type: file, path: in.csv, fromat: csv}
  gone: {type: file, path: gone.csv}
  odd: {type: flie}
transforms:
  a:
    batch_size: lots
    sql: SELECT nope FROM src
  b: {primary_key: id, sql: SELECT id FROM gone ORDER BY id}
  c: {primary_key: idd, sql: SELECT id FROM src}
  fine: {primary_key: id, sql: SELECT id FROM odd}
sinks:
  d: {type: sqlite, from: fine}
  e: {type: print, from: fin}
""",
        "--validate",
    )
    found = re.findall(r"(?m)^(\w+): p.yaml:(\d+)\S* (.*)", refusal(done))
    wanted = [
        ("error", "1", "true or false"),
        ("warning", "3", "fromat"),
        ("error", "4", "gone.csv"),
        ("error", "5", "flie"),
        ("error", "7", "primary_key"),
        ("error", "8", "lots"),
        ("error", "9", "nope"),
        ("error", "10", "ORDER BY"),
        ("error", "11", "idd"),
        ("error", "14", "path"),
        ("error", "15", "'fin'"),
    ]
    assert [problem[:2] for problem in found] == [problem[:2] for problem in wanted]
    assert all(word in text for (*_, text), (*_, word) in zip(found, wanted, strict=True))
    for nearest in ("format", "file", "id", "fine"):
        assert f"did you mean '{nearest}'?" in done.stderr


def test_validate_writes_nothing_and_needs_no_secret(run, tmp_path):
    sinks = """\
  file: {type: file, from: t, path: out.csv}
  db: {type: sqlite, from: t, path: out.db}
  hook: {type: webhook, from: t, url: "http://127.0.0.1:1/", secret_name: UNSET}
"""
    done = run(CLEAN + sinks, "--validate")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "the pipeline is valid\n")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "p.yaml"]


def test_an_unread_node_is_a_warning(run):
    done = run(CLEAN.replace("from: t", "from: src"))
    assert len(rows(done)) == 1 and "warning: p.yaml:5: nothing reads 't'" in done.stderr


@pytest.mark.parametrize("style", [">\n     ", ""])
def test_a_comment_that_hides_joined_lines_is_a_warning(run, style):
    text = CLEAN.replace("sql: |\n     ", f"sql: {style}")
    warning = r"warning: p.yaml:\d:\d+: .* this comment hides"
    assert re.search(warning, run(text, "--validate").stderr)
    harmless = text.replace(" -- a remark", ", '--' AS d").replace(
        "FROM src", "FROM src -- it's all"
    )
    assert run(harmless, "--quiet").stderr == ""


def test_a_comma_that_cuts_a_value_short_is_a_warning(run):
    done = run(CLEAN.replace("from: t", "from: t, primary_key: id, e"))
    assert "quote a value that holds a comma" in done.stderr


def test_a_dataset_that_no_source_takes_is_a_warning(run):
    assert "no source is called 'scr'" in run(CLEAN, "--dataset", "scr=in.csv").stderr
    assert "warning" not in run(CLEAN, "--dataset", "src=in.csv").stderr


def laughs(first, levels):
    lines = [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 10)}]" for i in range(1, levels)]
    return "\n".join([f"a0: &a0 {first}", *lines])


REFUSALS = {
    "empty": ("# nothing\n", "p.yaml is empty"),
    "no map": ("- a\n", "a pipeline is a map"),
    "no sinks": (SOURCES, "has no sinks"),
    "list": (f"sources:\n  - name: src\n{SINKS}", "map from a name"),
    "tab": (CLEAN.replace("  t:", "\tt:"), r"(?s)p.yaml:5:1: .*not tabs"),
    "colon": (CLEAN.replace("sql: |", "sql: SELECT 'a: b'"), r"(?s)p.yaml:7:.*quote a value"),
    "latin-1": (CLEAN.encode("latin-1"), r"(?s)p.yaml:1: .*UTF-8"),
    "no-break space": (CLEAN.replace("  ", "\xa0\xa0"), r"(?s)p.yaml:3:.*no-break space"),
    "twice": (CLEAN + "  out: {type: blackhole, from: t}\n", "p.yaml:12: 'out' is given twice"),
    "s2": (CLEAN.replace("print", "s2_sink"), r"(?s)Goldsky's sink type 's2_sink'.*--redirect"),
    "dash": (CLEAN.replace("src", "my-src"), 'quote a name that holds .-.: "my-src"'),
    "key twice": (CLEAN.replace("primary_key: id", "primary_key: id, ID"), "has 'ID' twice"),
    "no space": (SOURCES + "sinks:\n  out:\n    type:print\n", "a space after each colon"),
    "twins": (CLEAN.replace("  t:", "  src:"), "also the name of the source on line 3"),
    "two documents": (f"{CLEAN}---\n{CLEAN}", "one pipeline"),
    "cycle": (CLEAN.replace("FROM src", "FROM t"), "cycle"),
    "name": ("name: ../x\n" + CLEAN, "must not be empty or hold a '/'"),
    "duration": ("checkpoint_interval: 5.5\n" + CLEAN, "a duration such as"),
    "endless job": (
        "job: true\n" + CLEAN.replace("in.csv", "in.csv, mode: continuous"),
        "never ends",
    ),
    "recursive alias": ("a: &a [*a]", "no anchor"),
    "deep": ("[" * 100_000, "nested more than 64 deep"),
    "deep by aliases": (
        "a0: &a0 x\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}]\n" for i in range(100)),
        "nested more than 64 deep",
    ),
    "many aliases": (laughs("x", 30), "more than 1000000 values"),
    "long aliases": (laughs("x" * 100_000, 5), "more than 1000000 values"),
    "many nodes": (
        SOURCES
        + "sinks:\n"
        + "".join(f"  s{i}: {{type: print, from: src}}\n" for i in range(1000)),
        "at most 1000 nodes",
    ),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refusals(run, name):
    text, pattern = REFUSALS[name]
    assert re.search(pattern, refusal(run(text)))


def test_a_file_without_end_is_refused():
    assert "larger than 32 MiB" in refusal(turbo("-f", "/dev/zero"))


def test_explain_draws_the_graph(run):
    both = "  u: {primary_key: id, sql: SELECT id FROM t UNION ALL SELECT id FROM src}\n"
    text = CLEAN.replace(SINKS, both + SINKS + "  rest: {type: blackhole, from: u}\n")
    graph, *nodes = run(text, "--explain").stdout.split("\n\n")
    assert graph.splitlines() == [
        "src (file source)",
        "├─ t (sql transform)",
        "│  ├─ u (sql transform)",
        "│  │  └─ rest (blackhole sink)",
        "│  └─ out (print sink)",
        "└─ u (see under t)",
    ]
    assert re.match(r"t \(sql transform\), keyed by id\n +id +BIGINT\n +e +VARCHAR\n", nodes[1])
    assert "SELECT" in nodes[1]


@pytest.mark.parametrize(
    "keys", ["type: kafka, topic: t", "type: hybrid", "type: file, path: s3://b/, format: parquet"]
)
def test_any_source_can_be_fed_from_a_file(run, keys):
    for bound, count in (4, 1), (5, 0):
        text = CLEAN.replace("type: file, path: in.csv", f"{keys}, filter: n > {bound}")
        done = run(text, "--dataset", "src=in.csv", "--quiet")
        assert (rows(done), done.stderr) == ([{"id": 1, "e": "é", "_gs_op": "i"}] * count, "")


def test_a_second_merge_key_is_refused(run):
    done = run("x: &x {primary_key: id}\n" + CLEAN.replace("primary_key: id", "<<: *x\n    <<: *x"))
    assert "'<<' is given twice" in done.stderr
