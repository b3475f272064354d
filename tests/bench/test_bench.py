"""The benchmark runs, and Turbo's decoding agrees with the peer that is written in Node."""

import re

from harness import TOP, run


def test_workloads_run_and_agree(tmp_path):
    workloads = "transfers|events|filter|redact|idl|script|postgres|mysql|kafka|chain"
    pattern = f"^({workloads})/(turbo|node|copy|load)"
    done = run([TOP / "tests/bench/run", pattern, "--rows=2000", "--runs=1", "--data", tmp_path])
    assert done.returncode == 0, done.stderr
    counts = [line.split("|")[6].strip() for line in done.stdout.splitlines()[2:]]
    assert len(counts) == 13 and "0" not in counts


def test_serial_shares(tmp_path):
    options = ["--serial", "--rows=2000", "--runs=1", "--data", tmp_path]
    done = run([TOP / "tests/bench/run", "^transfers/", *options])
    [line] = done.stdout.splitlines()[2:]
    source, transforms, sink, apart, overlapped = map(float, re.findall(r"[\d.]+", line))
    assert transforms == 0 < source + sink < 100
    assert 1 < apart <= overlapped <= 16
