"""Followed logs whose files change their kind, their names or their neighbours."""

import gzip
import json
import lzma
import os
import time

import pytest
from runs import FOLLOW, running, sql, stop, succeed, wait_until, write_nodes


class Folder:
    def __init__(self, root):
        self.root, self.logs = root, root / "in"
        self.logs.mkdir()

    def define(self, path="in", transforms=None, **keys):
        source = {"type": "file", "path": path, "mode": FOLLOW | {"poll_interval": "20ms"}} | keys
        sink = {"type": "file", "from": [*(transforms or ["src"])][-1], "path": "out.jsonl"}
        self.pipeline = write_nodes(self.root, {"src": source}, {"out": sink}, transforms)
        return self.pipeline

    def add(self, name, text):
        with open(self.logs / name, "a") as file:
            file.write(text)

    def move(self, name, other):
        os.rename(self.logs / name, self.logs / other)

    def column(self, name="message"):
        out = self.root / "out.jsonl"
        lines = out.read_text().split("\n")[:-1] if out.exists() else []
        return [json.loads(line)[name] for line in lines]

    def until(self, last, runner, name="message"):
        wait_until(lambda: last in self.column(name), runner)

    def run_until(self, last, name="message"):
        with running(self.pipeline) as runner:
            self.until(last, runner, name)
            stop(runner)
        return self.column(name)


@pytest.fixture
def logs(tmp_path):
    return Folder(tmp_path)


def test_a_text_log_stays_one_when_a_file_begins_with_json(logs):
    logs.define("in/app.log", {"q": sql("SELECT message FROM src", "message")})
    logs.add("app.log", "text\n")
    logs.run_until("text")
    logs.move("app.log", "app.log.1")
    logs.add("app.log", '{"user":7}\nmore\n')
    assert logs.run_until("more") == ["text", '{"user":7}', "more"]


@pytest.mark.parametrize("is_later", [False, True])
def test_a_json_log_stays_one_when_a_file_begins_with_text(logs, is_later):
    logs.define(on_error={"dead_letter": "bad.jsonl"})
    logs.add("a.log", '{"level":"info","msg":"a"}\n')
    if is_later:
        logs.run_until("a", "msg")
    logs.add("b.log", 'starting\n{"level":"error","msg":"b"}\n')
    assert logs.run_until("b", "msg") == ["a", "starting", "b"]
    assert logs.column("level") == ["info", None, "error"]


def test_a_stray_table_does_not_hide_new_logs(logs):
    logs.add("a.log", "one\n")
    with running(logs.define()) as runner:
        logs.until("one", runner)
        logs.add("meta.json", "{}\n")
        wait_until(lambda: "not reading" in runner.log.read_text(), runner)
        logs.add("b.log", "two\n")
        logs.until("two", runner)
    assert logs.column() == ["one", "two"]


@pytest.mark.parametrize("name", ["app.log.old", "old"])
def test_a_log_keeps_its_format_under_any_name(logs, name):
    logs.define("in/app.log")
    logs.add("app.log", "one\ntwo\n")
    logs.run_until("two")
    logs.add("app.log", "three\n")
    logs.move("app.log", name)
    logs.add("app.log", "four\n")
    assert logs.run_until("four") == ["one", "two", "three", "four"]


def test_a_dated_copy_is_not_read_after_the_next_rotation(logs):
    logs.add("app.log", "one\n")
    with running(logs.define("in/app.log")) as runner:
        logs.until("one", runner)
        logs.add("app.log.20261231", "one\n")
        logs.move("app.log", "app.log.1")
        logs.add("app.log", "two\n")
        logs.until("two", runner)
    assert logs.column() == ["one", "two"]


def test_a_new_file_is_not_taken_for_a_deleted_one_that_began_alike(logs):
    logs.define()
    logs.add("mon.csv", "sku,n\nA,1\n")
    logs.run_until("A", "sku")
    (logs.logs / "mon.csv").unlink()
    logs.add("tue.csv", "sku,n\nA,1\nB,2\n")
    assert logs.run_until("B", "sku") == ["A", "A", "B"]


def test_the_last_line_of_a_log_that_is_moved_away_is_read(logs):
    logs.add("app.log", "one\nlast")
    with running(logs.define("in/app.log")) as runner:
        logs.until("one", runner)
        logs.move("app.log", "../away")
        logs.until("last", runner)


def test_a_compressed_log_that_goes_half_read_is_warned_of(logs):
    (logs.logs / "a.log.gz").write_bytes(gzip.compress(b"line\n" * 100_000))
    paced = {"type": "throttle", "from": "src", "max_batch_size": 500, "min_batch_interval": "50ms"}
    with running(logs.define(transforms={"paced": paced})) as runner:
        wait_until(lambda: len(logs.column()) > 1000, runner)
        stop(runner)
    (logs.logs / "a.log.gz").unlink()
    with running(logs.pipeline) as runner:
        wait_until(lambda: "before all of it was read" in runner.log.read_text(), runner)


def test_a_hole_of_any_size_is_passed_over(logs):
    with open(logs.logs / "app.log", "wb") as file:
        file.seek(2**40 + 5)
        file.write(b"one\n")
    with running(logs.define("in/app.log", format="lines")) as runner:
        logs.until("one", runner)
        time.sleep(0.1)
        logs.add("app.log", "two\n")
        logs.until("two", runner)
    assert logs.column() == ["one", "two"]


def test_archives_links_and_unfinished_files_are_left_out(logs):
    logs.add("app.log", "one\n")
    (logs.logs / "app.log.1.xz").write_bytes(lzma.compress(b"old\n"))
    (logs.logs / "latest.log").symlink_to("app.log")
    said = succeed(logs.define(format="lines", mode="bounded")).stderr
    assert logs.column() == ["one"] and "not reading" in said
    (logs.logs / "app.log.1.xz").rename(logs.logs / "app.log.partial")
    succeed(logs.define("in/*", format="lines", mode="bounded"))
    assert logs.column() == ["one"]


def test_a_partition_s_value_is_decoded(logs):
    (logs.logs / "at=10%3A00 a+b").mkdir()
    logs.add("at=10%3A00 a+b/x.csv", "id\n1\n")
    succeed(logs.define(mode="bounded"))
    assert logs.column("at") == ["10:00 a+b"]
