"""Pipelines that start at a dataset."""

import json

from harness import rows, turbo
from runs import printing, sql, write_nodes


def dataset(name, **keys):
    name = name if "." in name else f"ethereum.{name}"
    return {"type": "dataset", "dataset_name": name, "poll_interval": "20ms"} | keys


def printer(folder, source, *queries, **top):
    """A pipeline that prints its source `src`, or the last of the queries q0, q1, …"""
    transforms = {f"q{i}": sql(query) for i, query in enumerate(queries)}
    path = write_nodes(folder, {"src": source}, printing(["src", *transforms][-1]), transforms)
    return with_keys(path, **top)


def with_keys(path, **top):
    path.write_text(json.dumps(json.loads(path.read_text()) | top, indent=1))
    return path


def job(folder, url, name, *queries, last=120, **keys):
    """Runs over the blocks up to `last`, of which the newest ten are not final."""
    column = "number" if "blocks" in name else "block_number"
    source = dataset(name, filter=f"{column} <= {last}", reorg_depth=10) | keys
    return turbo("-f", printer(folder, source, *queries, job=True), "--rpc", f"ethereum={url}")


def backfill(*arguments, **keys):
    return rows(job(*arguments, **keys))
