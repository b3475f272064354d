"""Writes pipelines into a folder, and runs them to the end or in the background."""

import json
import os
import subprocess
import time
from contextlib import contextmanager

from harness import PATIENCE_SECONDS, SHELL, turbo

FOLLOW = {"type": "continuous", "poll_interval": "20ms"}


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def write(folder, rows, sinks, transforms=None, **source):
    """A pipeline whose source `src` is a file of `rows`. JSON is YAML."""
    file, text = folder / "in.jsonl", json_lines(rows)
    if not file.is_file() or file.read_bytes() != text.encode():  # else a resume sees it changed
        file.write_text(text)
    sources = {"src": {"type": "file", "path": "in.jsonl"} | source}
    return write_nodes(folder, sources, sinks, transforms)


def write_nodes(folder, sources, sinks, transforms=None, name="pipeline", **settings):
    path = folder / f"{name}.yaml"
    nodes = {"sources": sources, "transforms": transforms or {}, "sinks": sinks}
    path.write_text(json.dumps(settings | nodes, indent=1, ensure_ascii=False))
    return path


def append(folder, rows):
    with open(folder / "in.jsonl", "a") as file:
        file.write(json_lines(rows))


def sql(query, key="id"):
    return {"type": "sql", "primary_key": key, "sql": query}


def printing(node):
    return {"out": {"type": "print", "from": node}}


def postgres(node, table="t", **options):
    sink = {"type": "postgres", "from": node, "secret_name": "PG", "schema": "public"}
    return sink | {"table": table} | options


def webhook(endpoint, node="src", **options):
    return {"hook": {"type": "webhook", "from": node, "url": endpoint.url} | options}


def succeed(path, *arguments, env=None):
    done = turbo("-f", path, *arguments, env=env)
    assert done.returncode == 0, done.stderr
    return done


def fail(path, status, *arguments, env=None):
    """What a run that must fail says."""
    done = turbo("-f", path, *arguments, env=env)
    assert done.returncode == status, done.stderr
    return done.stderr


@contextmanager
def running(path, *arguments, env=None, program=(SHELL,)):
    """A runner in the background, killed on leaving. Its messages gather in the pipeline's .log."""
    log = path.with_suffix(".log")
    with open(log, "a") as messages:
        command = [*program, "-f", path, *arguments]
        process = subprocess.Popen(command, stderr=messages, env=os.environ | (env or {}))
    process.log = log
    try:
        yield process
    finally:
        if "Sanitizer" in log.read_text():
            process.wait(PATIENCE_SECONDS)  # for the rest of its report
        process.kill()
        process.wait()
    assert "Sanitizer" not in log.read_text(), log.read_text()


def wait_until(condition, *processes, pause=0.02):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        for process in processes:
            assert process.poll() is None or condition(), process.log.read_text()
        assert time.monotonic() < deadline
        time.sleep(pause)


def stop(process):
    """Ends a runner in the orderly way."""
    process.terminate()
    assert process.wait(PATIENCE_SECONDS) == 0, process.log.read_text()
