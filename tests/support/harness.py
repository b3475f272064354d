"""Runs the built programs as a user would."""

import json
import os
import subprocess
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TURBO_BUILD", TOP / "build")).resolve()
SHELL = BUILD / "turbo-shell"
EXTENSION = BUILD / "turbo"

# Only a hang takes this long.
PATIENCE_SECONDS = 120


def run(command, stdin="", env=None, **options):
    """Runs a command to its end. A crash or a sanitizer's report fails the test."""
    done = subprocess.run(
        [str(part) for part in command],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=PATIENCE_SECONDS,
        env=os.environ | (env or {}),
        **options,
    )
    assert done.returncode >= 0, f"killed by signal {-done.returncode}: {done.stderr}"
    assert "Sanitizer" not in done.stderr and "runtime error:" not in done.stderr, done.stderr
    return done


def turbo(*arguments, **options):
    """Runs turbo-shell."""
    return run([SHELL, *arguments], **options)


def host_environment():
    """What a program needs to load the extension: a sanitized one needs its runtime first."""
    runtime = os.environ.get("TURBO_SANITIZER_RUNTIME")
    # GCC 12's runtime misreads a loaded library's thread-local block if that happens to lie 16
    # bytes into a page, and its search for leaks then crashes. It has no need to track the block.
    return {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "intercept_tls_get_addr=0"} if runtime else {}


def sqlite(script, database=":memory:", **options):
    """Runs a script in the stock sqlite3 shell, with the extension loaded."""
    command = [os.environ.get("TURBO_SQLITE3", "sqlite3"), "-batch", "-init", os.devnull, database]
    return run(command, f".load {EXTENSION}\n{script}\n", host_environment(), **options)


def rows(done):
    """The JSON Lines that a successful run printed."""
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.split("\n") if line]


def query(sql, *arguments, **options):
    """The rows of a query in the Turbo dialect."""
    return rows(turbo("--format", "jsonl", *arguments, "-c", sql, **options))
