"""What a terminal shows while a chain is followed."""

import re

from evm.sources import dataset
from runs import write_nodes
from terminal import Terminal


def test_it_counts_the_blocks_behind_the_head(history, tmp_path):
    pace = {"max_batch_size": 5, "min_batch_interval": "80ms"}
    path = write_nodes(
        tmp_path,
        {"src": dataset("raw_blocks", max_block_range=5)},
        {"out": {"type": "blackhole", "from": "paced"}},
        {"paced": {"type": "throttle", "from": "src"} | pace},
    )
    with Terminal("-f", path, "--rpc", f"ethereum={history.url}", "--threads", 1) as terminal:
        terminal.wait_for("src is at the head")
    lags = [int(lag) for lag in re.findall(r"src is (\d+) blocks behind the head", terminal.shown)]
    assert lags and lags == sorted(lags, reverse=True) and lags[0] <= history.head()
