"""Random tables rich in ties, gaps, skew and odd lengths, and thresholds that reach every path."""

from contextlib import contextmanager
from dataclasses import asdict, dataclass

import numpy as np
from hypothesis import strategies as st

from fasttree.tuning import TUNING
from tests.reference.scores import Row

AWKWARD = [
    "select",
    "it's",
    'a "q"',
    "back\\slash\\",
    "</script><img src=x>",
    "two\nlines\r",
    "\x1b[2J",
    "纹理",
    "prediction",
    "p0",
    "x'); DROP TABLE t; --",
    "$a$ %s {b} ? :c /* &amp;",
    "NULL",
]


@dataclass
class Case:
    columns: dict  # name to list of values; None is a gap
    numeric: list
    labels: list
    weights: list | None
    is_float32: bool = False

    @property
    def table(self):
        """The columns as a fit gets them. A float32 holds each of their numbers exactly."""
        return {
            name: np.array(values, np.float32) if numeric and self.is_float32 else values
            for (name, values), numeric in zip(self.columns.items(), self.numeric, strict=True)
        }

    @property
    def categorical(self):
        return [
            name for name, numeric in zip(self.columns, self.numeric, strict=True) if not numeric
        ]

    @property
    def cells(self):
        return list(zip(*self.columns.values(), strict=True))

    @property
    def rows(self):
        weights = self.weights or [1.0] * len(self.labels)
        rows = map(Row, self.cells, self.labels, weights)
        return [row for row in rows if row.weight > 0]

    def shuffled(self, seed):
        order = np.random.default_rng(seed).permutation(len(self.labels))

        def mixed(values):
            return values and [values[i] for i in order]

        columns = {name: mixed(values) for name, values in self.columns.items()}
        return Case(columns, self.numeric, mixed(self.labels), mixed(self.weights), self.is_float32)


def _skewed(rng, n_values, n_rows, skew):
    chances = skew ** np.arange(n_values)
    return rng.choice(n_values, n_rows, p=chances / chances.sum())


@st.composite
def cases(draw, max_rows=70, max_levels=6, gaps=True, max_columns=4):
    """Hypothesis picks a table's character; a seeded generator fills it in."""
    n_rows = draw(st.integers(1, 12) | st.integers(max_rows // 3, max_rows))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    skews = st.sampled_from([1.0, 1.0, 0.7, 0.2])
    columns, numeric, signal = {}, [], np.zeros(n_rows, int)
    for j in range(draw(st.integers(1, max_columns))):
        if j and draw(st.integers(0, 5)) == 0:  # a twin, so that whole columns tie
            columns[f"c{j}"] = columns[f"c{j - 1}"]
            numeric.append(numeric[-1])
            continue
        numeric.append(draw(st.booleans()))
        n_values = draw(
            st.sampled_from([1, 2, 5, 12, 200]) if numeric[-1] else st.integers(1, max_levels)
        )
        codes = _skewed(rng, n_values, n_rows, draw(skews))
        if draw(st.integers(0, 4)) == 0:
            codes.sort()
        signal += codes * 3 // n_values * draw(st.integers(0, 1))
        if numeric[-1]:
            values = (
                (codes - 3) * draw(st.sampled_from([1.0, 0.25, 2.0**-40, -(2.0**30)]))
            ).tolist()
        else:
            values = draw(st.sampled_from([codes.tolist(), [f"v{code}" for code in codes]]))
        holes = rng.random(n_rows) < (draw(st.sampled_from([0, 0, 0.1, 0.5])) if gaps else 0)
        columns[f"c{j}"] = [
            None if hole else value for hole, value in zip(holes, values, strict=True)
        ]

    n_classes = draw(st.sampled_from([1, 2, 2, 2, 3, 3, 7]))
    noise = _skewed(rng, n_classes, n_rows, draw(skews))
    labels = np.where(
        rng.random(n_rows) < draw(st.sampled_from([0.1, 0.5, 1])), noise, signal % n_classes
    )
    palette = draw(
        st.sampled_from([None, None, [0.1], [0, 1, 2], [0.1, 0.2, 0.3, 0.7], [0.01, 1, 30]])
    )
    weights = palette and [1.0, *rng.choice(palette, n_rows - 1).tolist()]
    return Case(columns, numeric, labels.tolist(), weights, draw(st.booleans()))


tunings = st.fixed_dictionaries(
    {
        "small_node_rows": st.sampled_from([0, 1, 4, 16, 1024]),
        "max_bins": st.sampled_from([1, 2, 4, 20, 255]),
        "sample_rows": st.sampled_from([3, 4096]),
        "fine_rows": st.sampled_from([1, 30_000]),
        "opened_share": st.sampled_from([0, 1 / 12]),
        "narrowed_items": st.sampled_from([1, 1, 512]),
        "batch_rows": st.sampled_from([1, 20, 1 << 18]),
        "fragment_bytes": st.sampled_from([1, 1 << 28]),
        "sorted_node_rows": st.sampled_from([0, 16, 1 << 18]),
        "sorted_scan_rows": st.sampled_from([0, 0, 4000]),
        "forest_bytes": st.sampled_from([0, 1 << 25]),
        "piece_cells": st.sampled_from([1, 1, 1 << 16]),
        "span_cells": st.sampled_from([7, 1 << 25]),
        "recounted_levels": st.sampled_from([0, 3, 32]),
        "vector_work": st.sampled_from([0, 20, 10_000]),
        "block_rows": st.sampled_from([64, 128, 1 << 16]),
        "thread_cells": st.sampled_from([1, 1 << 16]),
        "part_cells": st.sampled_from([0, 10, 60, 1 << 24]),
        "fetched_cells": st.sampled_from([0, 20, 1 << 22]),
        "grid_bins": st.sampled_from([0, 8, 256]),
        "histogram_counters": st.sampled_from([1, 1 << 22]),
    }
)


# With these, nearly every node is large, and its few bins are too coarse to settle the split.
large_node_tunings = st.builds(
    dict.__or__,
    tunings,
    st.fixed_dictionaries(
        {
            "small_node_rows": st.sampled_from([0, 4]),
            "max_bins": st.sampled_from([2, 4, 8]),
            "fine_rows": st.sampled_from([1, 20]),
        }
    ),
)


@contextmanager
def tuned(**sizes):
    before = asdict(TUNING)
    assert set(sizes) <= set(before)
    vars(TUNING).update(sizes)
    try:
        yield
    finally:
        vars(TUNING).update(before)
