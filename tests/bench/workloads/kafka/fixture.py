"""A new mock cluster, with the logs in a topic."""

from contextlib import contextmanager

from runs import succeed, write_nodes
from services.kafka import Cluster

# The mock keeps only about 4 MB of each.
ROWS_PER_PARTITION = 5000


@contextmanager
def surround(folder):
    with open(folder / "logs.csv", "rb") as logs:
        rows = sum(1 for _ in logs) - 1
    pipeline = folder / "turbo.yaml"
    pipeline.write_text(pipeline.read_text().replace("ROWS", str(rows)))
    sources = {"logs": {"type": "file", "path": "logs.csv", "primary_key": "id"}}
    sinks = {"topic": {"type": "kafka", "from": "logs", "topic": "logs", "data_format": "json"}}
    cluster = Cluster()
    try:
        cluster.create_topic("logs", rows // ROWS_PER_PARTITION + 1)
        succeed(write_nodes(folder, sources, sinks, name="feed"), env=cluster.secret)
        yield cluster.secret
    finally:
        cluster.stop()
