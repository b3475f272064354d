"""Writes and runs pipelines that have one sql-operation, called `op`."""

import random

from harness import rows, turbo
from runs import json_lines, printing, write_nodes

MINUTES = "TABLE(TUMBLE(TABLE logs, DESCRIPTOR(eventtimestamp), INTERVAL '1' MINUTE))"


def event(time, id="e", **attributes):
    return {"id": id, "eventtimestamp": time, "attributes": attributes}


def output(query, name="out", kind="LOG_EVENT"):
    return {"type": "sql_output", "outputName": name, "outputType": kind, "sqlQuery": query}


def view(name, query):
    return {"type": "sql_view", "tableName": name, "sqlQuery": query}


def operation(statements, inputs=("logs",), kind="LOG_EVENT", **keys):
    statements = [output(statements)] if isinstance(statements, str) else statements
    declared = dict.fromkeys(inputs, kind)
    return {"type": "sql-operation", "inputs": declared, "statements": statements} | keys


def files(folder, tables, **keys):
    for name, events in tables.items():
        (folder / f"{name}.jsonl").write_text(json_lines(events))
    return {name: {"type": "file", "path": f"{name}.jsonl"} | keys for name in tables}


def write(folder, statements, tables, source=None, **keys):
    """`tables` is the events of `logs`, or a map of them for each input."""
    tables = tables if isinstance(tables, dict) else {"logs": tables}
    sources = files(folder, tables, **(source or {}))
    return write_nodes(
        folder, sources, printing("op"), {"op": operation(statements, tables, **keys)}
    )


def attributes(done):
    return [row["attributes"] for row in rows(done)]


def results(folder, statements, tables, **keys):
    """The attributes of each event that comes out."""
    return attributes(turbo("-f", write(folder, statements, tables, **keys)))


def filtered(query, events):
    return turbo("--log-events", "-c", query, stdin=json_lines(events))


FIELDS = view(
    "v",
    "SELECT id, eventtimestamp, VARIANT_VALUE(attributes, '$.k', 'STRING') AS k,"
    " VARIANT_VALUE(attributes, '$.n', 'BIGINT') AS n FROM logs"
    " WHERE VARIANT_VALUE(attributes, '$.n', 'BIGINT') <> 0",
)


def stream(seed, count=1500, padding=400):
    """Several batches of events around 1970, some of them late. The view drops those with n = 0."""
    chance = random.Random(seed)
    time = -60_000
    for i in range(count):
        time += chance.choice([0, 50, 100, 250]) + 9000 * (chance.random() < 0.01)
        behind = chance.choice([0, 0, 0, 500, 1950, 2000, 2050, 4000, 20_000])
        values = {"k": chance.choice("abc"), "n": chance.randrange(8), "pad": "x" * padding}
        yield event(time - behind, f"{i:05}", **values)


def table(function, *seconds, partition=""):
    lengths = ", ".join(f"INTERVAL '{each}' SECOND" for each in seconds)
    return f"TABLE({function}(TABLE v {partition}, DESCRIPTOR(eventtimestamp), {lengths}))"


SUMMARY = """window_start AS s, window_end AS e, k, COUNT(*) AS c, SUM(n) AS total,
    MIN(id) AS first,
    MAX(n) FILTER (WHERE n < 8) AS most, COUNT(DISTINCT n) AS kinds, COLLECT(n) AS counts,
    GREPR_PERCENTILES(n, 0.5) AS median, ORDERED_ARRAY_AGG(id, 'DESC', n, 'ASC', id) AS ids,
    ROUND(VAR_POP(CAST(n AS DOUBLE)) * COUNT(*) * COUNT(*)) AS spread"""
