"""The `file` sink: formats, publishing, faults and resuming."""

import csv
import gzip
import os
import resource
import stat
import subprocess

import pytest
from harness import SHELL, rows, run, turbo

INPUT = '{"n":1,"s":"a,\\"b\\"\\n","l":[1],"f":0.1}\n{"n":null,"s":"","l":null,"f":2}\n'
CSV = 'n,s,l,f\n1,"a,""b""\n",[1],0.1\n,"",,2.0\n'
MANY = "n,pad\n" + "".join(f"{n},{'x' * 100}\n" for n in range(20_000))


def limit_file_size(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@pytest.mark.parametrize(
    ("sink", "expected"),
    [
        ({"path": "out.csv"}, CSV),
        ({"path": "out.tsv"}, 'n\ts\tl\tf\n1\t"a,""b""\n"\t[1]\t0.1\n\t""\t\t2.0\n'),
        ({"path": "out", "format": "csv", "delimiter": ";"}, 'n;s;l;f\n1;"a,""b""\n";[1];0.1\n'),
        ({"path": "out.jsonl"}, INPUT.replace(":2}", ":2.0}")),
    ],
)
def test_formats(folder, sink, expected):
    assert folder.read(folder.put("in.jsonl", INPUT), sink=sink) == []
    assert (folder / sink["path"]).read_text().startswith(expected)


@pytest.mark.parametrize(("name", "program"), [("out.csv.gz", "gzip"), ("out.csv.zst", "zstd")])
def test_compression(folder, name, program):
    folder.read(folder.put("in.csv", MANY), sink={"path": name})
    assert subprocess.check_output([program, "-dc", folder / name], text=True) == MANY


def test_no_rows_still_make_a_file(folder):
    folder.read(folder.put("in.csv", "a,b\n"), sink={"path": "out.csv"})
    assert (folder / "out.csv").read_text() == "a,b\n"
    folder.read("in.csv", sink={"path": "out.jsonl.gz"})
    assert gzip.decompress((folder / "out.jsonl.gz").read_bytes()) == b""


def test_spreadsheet_keeps_text_as_text(folder):
    texts = ["=1+1", "@SUM(A1)", " -2", "+3", "007", "1e5", '="x"', "=1\n+1", "plain"]
    with (folder / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["=s", "wide", "small"], *([t, 10**29, -5] for t in texts)])
    sink = {"path": "out.csv", "spreadsheet": True}
    folder.read("in.csv", sink=sink, schema={"=s": "string"})
    with (folder / "out.csv").open(encoding="utf-8", newline="") as file:
        assert file.read(1) == "\ufeff"
        header, *written = csv.reader(file)
    assert header == ['="=s"', "wide", "small"]
    assert [row[0] for row in written] == [
        *(f'="{text}"' for text in texts[:6]),
        '="=""x"""',
        "'=1\n+1",
        "plain",
    ]
    assert written[0][1:] == [f'="{10**29}"', "-5"]


def test_spreadsheet_guards_variants_and_intervals(folder):
    folder.put("in.jsonl", f'{{"v": {10**29}, "i": "-1 day"}}\n{{"v": -5, "i": "1 day"}}\n')
    sink = {"path": "out.csv", "spreadsheet": True}
    folder.read("in.jsonl", sink=sink, schema={"v": "VARIANT", "i": "INTERVAL"})
    _, *written = csv.reader((folder / "out.csv").read_text("utf-8").splitlines())
    assert written == [[f'="{10**29}"', '="-1 days"'], ["-5", "1 days"]]


def test_an_old_file_keeps_its_link_and_permissions(folder):
    (folder / folder.put("real.csv", "old\n")).chmod(0o600)
    (folder / "out.csv").symlink_to("real.csv")
    folder.read(folder.put("in.jsonl", INPUT), sink={"path": "out.csv"})
    assert (folder / "real.csv").read_text() == CSV
    assert stat.S_IMODE((folder / "real.csv").stat().st_mode) == 0o600


def test_a_failed_run_leaves_the_old_file(folder):
    folder.put("out.csv", "old\n")
    folder.refusal(folder.put("in.csv", MANY + "broken\n"), sink={"path": "out.csv"})
    assert [path.read_text() for path in folder.path.glob("out*")] == ["old\n"]


@pytest.mark.parametrize(
    ("sink", "message"),
    [
        ({"path": "out.txt"}, "does not say which format"),
        ({"path": "out.orc", "format": "orc"}, "not supported"),
        ({"path": "out.parquet.gz"}, "compressed within"),
        ({"path": "out.jsonl", "spreadsheet": True}, "is for CSV"),
        ({"path": "absent/out.csv"}, "cannot write to absent/out.csv: No such file"),
        ({"path": "./in.csv"}, "also read, by the source input"),
        ({"path": "/dev/full", "format": "csv"}, "No space left on device"),
    ],
)
def test_refusals(folder, sink, message):
    assert message in folder.refusal(folder.put("in.csv", "a,b\n1,2\n"), sink=sink)
    assert (folder / "in.csv").read_text() == "a,b\n1,2\n"


def test_a_read_only_folder(folder):
    (folder / "locked").mkdir(mode=0o555)
    arguments = folder.arguments(folder.put("in.csv", "a,b\n1,2\n"), {"path": "locked/out.csv"})
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    done = run([*unprivileged, SHELL, *arguments], cwd=folder.path)
    assert done.returncode and "cannot write to locked/out.csv: Permission denied" in done.stderr


def test_two_sinks_cannot_share_a_file(folder):
    sinks = {name: {"type": "file", "from": "input", "path": "out.csv"} for name in "ab"}
    assert "another sink" in folder.refusal(folder.put("in.csv", MANY), top={"sinks": sinks})


def test_a_closed_pipe_ends_the_run_quietly(folder):
    process = folder.start(folder.put("in.csv", MANY), {"stdout": subprocess.PIPE})
    process.stdout.readline()
    process.stdout.close()
    assert process.wait() == 1
    assert (folder / "messages").read_text() == ""


@pytest.fixture
def interrupted(folder):
    """The settings of a copy that has filled its disk after some checkpoints."""
    settings = {"sink": {"path": "out.csv"}, "top": {"checkpoint_interval": "0ms"}}
    folder.put("d/1.csv", "n,pad\n")
    folder.put("d/2.csv.gz", gzip.compress(MANY.encode(), 1))
    message = folder.refusal("d", options=limit_file_size(len(MANY) // 2), **settings)
    assert "cannot write to out.csv: File too large" in message
    assert not (folder / "out.csv").exists()
    return settings


def test_a_full_disk_loses_no_row(folder, interrupted):
    partial = folder / "out.csv.partial"
    partial.write_text(partial.read_text().replace("n,pad", "N,PAD") + "half a ro")
    folder.read("d", **interrupted)
    assert (folder / "out.csv").read_text() == MANY.replace("n,pad", "N,PAD")
    assert not partial.exists()


@pytest.mark.parametrize(
    ("name", "message"), [("d/3.csv", "has changed"), ("out.csv.partial", "cut short")]
)
def test_a_resume_notices_changes(folder, interrupted, name, message):
    folder.put(name, "n,pad\n")
    assert message in folder.refusal("d", **interrupted)
    folder.read("d", "--restart", **interrupted)
    assert (folder / "out.csv").read_text() == MANY


def test_a_lone_column_reads_back_whatever_it_holds(tmp_path):
    values = "(VALUES ('a|b'), ('c|d'), ('e|f')) v(t)"
    turbo("-c", f"COPY (SELECT * FROM {values}) TO 'one.csv'", cwd=tmp_path)
    done = turbo("--format", "jsonl", "-c", "SELECT * FROM 'one.csv'", cwd=tmp_path)
    assert rows(done) == [{"t": "a|b"}, {"t": "c|d"}, {"t": "e|f"}]
