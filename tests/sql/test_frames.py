"""The aggregates that keep their rows give, over any frame, what Python does of the same rows."""

import random
import statistics

import pytest
from harness import query


def percentile(values, fraction):
    position = fraction * (len(values) - 1)
    below, *rest = sorted(values)[int(position) :]
    return below + (position % 1 and (rest[0] - below) * (position % 1))


AGGREGATES = {
    "median(x::DOUBLE)": statistics.median,
    "median(x::DECIMAL(9, 1))": lambda values: f"{statistics.median(values):.1f}",
    "percentile_cont(x, 0.25)": lambda values: percentile(values, 0.25),
    "percentile_cont(x, 1)": max,
    "median(DISTINCT x::DOUBLE)": lambda values: statistics.median(set(values)),
    "sum(DISTINCT x)": lambda values: sum(set(values)),
    "string_agg(x, ',')": lambda values: ",".join(map(str, values)),
    "string_agg(x, ',' ORDER BY x)": lambda values: ",".join(map(str, sorted(values))),
}


@pytest.mark.parametrize(("before", "after"), [(0, 0), (1, 0), (7, 3), (999, 0), (0, 999)])
def test_frame(before, after):
    chance = random.Random(before)
    values = [chance.randrange(-20, 20) if chance.random() < 0.8 else None for _ in range(150)]
    table = ", ".join(f"({i}, {'NULL' if x is None else x})" for i, x in enumerate(values))
    got = query(
        f"SELECT {', '.join(f'{call} OVER w' for call in AGGREGATES)} FROM (VALUES {table}) t(i, x)"
        f" WINDOW w AS (ORDER BY i ROWS BETWEEN {before} PRECEDING AND {after} FOLLOWING)"
    )
    assert len(got) == len(values)
    for i, row in enumerate(got):
        frame = [x for x in values[max(i - before, 0) : i + after + 1] if x is not None]
        assert list(row.values()) == [of(frame) if frame else None for of in AGGREGATES.values()]
