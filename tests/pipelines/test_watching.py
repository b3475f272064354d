"""The live line, log lines, --inspect, --stats and --metrics."""

import json
import re
import subprocess

from runs import (
    fail,
    printing,
    running,
    sql,
    stop,
    succeed,
    wait_until,
    write,
)
from terminal import Terminal

ROWS = [{"id": i, "pad": "x" * 1000} for i in range(3000)]
ERASE = "\r\x1b[K"


def slow(folder, sink="blackhole", rows_a_second=1000):
    pace = {"max_batch_size": rows_a_second // 20, "min_batch_interval": "50ms"}
    transforms = {"paced": {"type": "throttle", "from": "src"} | pace}
    return write(folder, ROWS, {"out": {"type": sink, "from": "paced"}}, transforms)


def test_the_live_line_shows_pace_and_time_left(tmp_path):
    with Terminal("-f", slow(tmp_path), "--threads", 1) as terminal:
        terminal.wait_for(" left")
        terminal.type("\x03")
        assert terminal.finish() == 0
    *live, last = terminal.shown.replace("^C", "").split(ERASE)
    line = r"[\d,]+ rows read, [\d,]+ written, [\d,]+ rows/s, \d+%, \d+:\d\d left"
    assert any(re.fullmatch(line, text) for text in live)
    assert last.startswith("stopped: ") and last.count("\n") == 1


def test_the_live_line_fits_a_narrow_terminal(tmp_path):
    with Terminal("-f", slow(tmp_path), columns=20) as terminal:
        terminal.wait_for(ERASE)
    assert len(terminal.shown.split(ERASE)[0]) == 19


def test_there_is_no_live_line_among_rows_or_when_quiet(tmp_path):
    with Terminal("-f", slow(tmp_path, "print", 6000)) as terminal:
        assert terminal.finish() == 0
    assert "rows/s" not in terminal.shown and "done: 3,000 rows read" in terminal.shown
    with Terminal(
        "-f", slow(tmp_path, "print", 6000), "--quiet", stdout=subprocess.DEVNULL
    ) as quiet:
        assert quiet.finish() == 0
    assert quiet.shown == ""


def test_colour_is_for_terminals_that_want_it():
    for env, is_coloured in (({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)):
        with Terminal("--nonsense", env=env) as terminal:
            assert terminal.finish() == 2
        assert "error" in terminal.shown and ("\x1b" in terminal.shown) == is_coloured


def test_elsewhere_progress_is_plain_lines(tmp_path):
    with running(slow(tmp_path, rows_a_second=100)) as process:
        wait_until(lambda: "rows/s" in process.log.read_text(), process)
        stop(process)
    assert re.fullmatch(r"([\w ,/%:]+\n)+stopped: [ -~]+\n", process.log.read_bytes().decode())


def test_a_message_does_not_pass_on_control_characters(tmp_path):
    transforms = {"t": sql("SELECT CAST(id AS INT) AS id FROM src")}
    message = fail(write(tmp_path, [{"id": "\x1b[2J\x9b"}], printing("t"), transforms), 1)
    assert "[2J" in message and "\x1b" not in message and "\x9b" not in message


def chain(folder):
    transforms = {
        "even": sql("SELECT id, pad FROM src WHERE id % 2 = 0"),
        'say "when"': sql("SELECT id FROM even WHERE id < 10"),
    }
    return write(folder, ROWS, {"out": {"type": "blackhole", "from": 'say "when"'}}, transforms)


def test_inspect_samples_a_node(tmp_path):
    done = succeed(chain(tmp_path), "--inspect", "even", "--quiet", "--threads", 1)
    samples = [json.loads(line.removeprefix("even: ")) for line in done.stderr.splitlines()]
    assert [row["id"] for row in samples[:5]] == [0, 2, 4, 6, 8] and len(samples) < 100
    assert done.stdout == ""
    assert "did you mean 'even'?" in fail(chain(tmp_path), 2, "--inspect", "evn")


def test_inspect_samples_what_a_sink_takes(tmp_path):
    done = succeed(chain(tmp_path), "--inspect", "out", "--quiet")
    assert done.stderr.startswith('out: {"id":0,"_gs_op":"i"}\n')


def test_stats_count_each_node(tmp_path):
    lines = succeed(chain(tmp_path), "--stats", "--quiet").stderr.splitlines()
    assert [re.split(r"  +", re.sub(r" +\d+\.\d+ .*", "", line)) for line in lines[1:]] == [
        ["src", "file", "3,000"],
        ["even", "sql", "3,000", "1,500"],
        ['say "when"', "sql", "1,500", "5"],
        ["out", "blackhole", "5"],
    ]


def test_stats_show_the_slow_node(tmp_path):
    lines = succeed(slow(tmp_path, rows_a_second=6000), "--stats").stderr.splitlines()
    assert max(lines, key=lambda line: line.count("#")).startswith("paced ")


def metrics(path):
    samples = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    pattern = r'(\w+)\{pipeline="pipeline",node="((?:[^"\\]|\\.)*)"(?:,\w+="\w+")+\} ([\d.]+)'
    found = (re.fullmatch(pattern, line).groups() for line in samples)
    return {(name, node): float(value) for name, node, value in found}


def test_metrics_hold_the_same_figures(tmp_path):
    succeed(chain(tmp_path), "--metrics", tmp_path / "turbo.prom")
    figures = metrics(tmp_path / "turbo.prom")
    assert figures["turbo_rows_in_total", r"say \"when\""] == 1500
    assert figures["turbo_rows_out_total", r"say \"when\""] == 5
    assert figures["turbo_busy_seconds_total", "even"] > 0
    assert figures["turbo_serial_seconds_total", "even"] == 0
    assert (
        0
        < figures["turbo_serial_seconds_total", "src"]
        < figures["turbo_busy_seconds_total", "src"]
    )
    assert figures["turbo_source_position", "src"] == (tmp_path / "in.jsonl").stat().st_size


def test_metrics_are_kept_while_it_runs(tmp_path):
    file = tmp_path / "turbo.prom"
    path = write(tmp_path, ROWS, {"out": {"type": "blackhole", "from": "src"}}, mode="continuous")
    with running(path, "--metrics", file) as process:
        wait_until(
            lambda: file.exists() and metrics(file)["turbo_rows_in_total", "out"] == 3000, process
        )
        stop(process)


def test_metrics_that_cannot_be_written_are_a_warning(tmp_path):
    done = succeed(chain(tmp_path), "--metrics", tmp_path / "missing" / "turbo.prom")
    assert done.stderr.count("warning: cannot write") == 1


def test_metrics_do_not_replace_another_file(tmp_path):
    path, source = chain(tmp_path), tmp_path / "in.jsonl"
    before = source.read_text()
    assert "other than metrics" in succeed(path, "--metrics", source).stderr
    assert source.read_text() == before


def test_metrics_replace_only_a_plain_file(tmp_path):
    link = tmp_path / "link"
    link.symlink_to(tmp_path / "elsewhere")
    assert "not a plain file" in succeed(chain(tmp_path), "--metrics", link).stderr
    assert link.is_symlink()
