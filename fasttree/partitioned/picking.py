"""Counts or fetches the cells in some intervals, for many nodes and columns in one pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fasttree.arrays import AnyArray, Floats, Floats2D, Ints, Records, UInt32s
from fasttree.data.cells import Cells
from fasttree.histogram.counting import NO_SAMPLES
from fasttree.histogram.grid import empty_bins
from fasttree.kernels.core.records import BinnedData, NodeSamples, RowStore
from fasttree.kernels.histogram.grid import GREATEST, LEAST
from fasttree.kernels.histogram.picking import Intervals, PickedCells, PickingBuffers, pick_cells
from fasttree.partitioned.shards import Shard, joined_fractions
from fasttree.threads import spans, thread_map

_BLOCK_ROWS, _N_FLAGS = 2048, 1 << 15
_NOTHING = PickedCells(NO_SAMPLES, np.empty(0), np.empty(0, np.uint32), np.empty(0, np.int64))


class NodeRows(NamedTuple):
    """Says where the rows of some nodes are in one shard."""

    shard: Shard
    binned: BinnedData
    store: RowStore
    nodes: Records


class Request(NamedTuple):
    """Asks for the cells of one node and column that lie in some intervals."""

    node: int
    column: int
    mean: float
    lows: Floats
    highs: Floats


class FetchedCells(NamedTuple):
    """What one shard sends for a range of the requests."""

    values: Floats
    intervals: UInt32s
    labels: AnyArray  # This and the next three describe each cell's row, as in a Shard.
    weights: Floats
    targets: Floats
    fractions: Floats
    first_request: int
    starts: Ints  # Each request's cells start here.


@dataclass(frozen=True)
class Picking:
    """A pass. Its steps take a part and its counterparts, as `locate` does."""

    locate: Callable[..., NodeRows]
    wanted: Intervals
    n_threads: int

    @staticmethod
    def of(
        locate: Callable[..., NodeRows], requests: Sequence[Request], n_threads: int
    ) -> "Picking":
        wanted = Intervals(
            np.array([request.node for request in requests], np.int64),
            np.array([request.column for request in requests], np.int64),
            np.array([request.mean for request in requests], np.float64),
            np.cumsum([0, *(len(request.lows) for request in requests)]),
            np.concatenate([np.empty(0), *(request.lows for request in requests)]),
            np.concatenate([np.empty(0), *(request.highs for request in requests)]),
        )
        return Picking(locate, wanted, n_threads)

    def count(self, n_stats: int, bins: Floats2D | None, *parts: Any) -> Floats2D:
        """Adds a part's cells to the bounded stats of the intervals."""
        total = empty_bins(len(self.wanted.lows), n_stats) if bins is None else bins
        rows = self.locate(*parts)
        self._on_threads(lambda span: self._pick(rows, span, total, _NOTHING))
        return total

    def fetch(self, *parts: Any) -> list[FetchedCells]:
        rows = self.locate(*parts)

        def fetch_span(span: tuple[int, int]) -> FetchedCells:
            capacity, n = -1, len(rows.shard)
            while n > capacity:  # Seldom are there more cells than rows.
                capacity = n
                fractions = np.empty(n if len(rows.store.front.fractions) else 0)
                samples = NodeSamples(np.empty(n, np.int64), fractions)
                counts = np.empty(span[1] - span[0], np.int64)
                picked = PickedCells(samples, np.empty(n), np.empty(n, np.uint32), counts)
                n = self._pick(rows, span, np.empty((0, 0)), picked)
            taken = rows.shard.take(NodeSamples(samples.packed_rows[:n], fractions[:n].copy()), [])
            return FetchedCells(
                picked.values[:n].copy(),
                picked.intervals[:n].copy(),
                *(taken.labels, taken.weights, taken.targets, taken.fractions),
                span[0],
                np.append(0, counts.cumsum()),
            )

        return self._on_threads(fetch_span)

    def _on_threads(self, work: Callable[[tuple[int, int]], Any]) -> list[Any]:
        return thread_map(work, spans(len(self.wanted.nodes), self.n_threads), self.n_threads)

    def _pick(
        self, rows: NodeRows, span: tuple[int, int], bins: Floats2D, picked: PickedCells
    ) -> int:
        places, positions = np.empty((2, _BLOCK_ROWS), np.int32)
        flags = np.empty(_N_FLAGS, np.uint8)
        buffers = PickingBuffers(flags, np.empty(_BLOCK_ROWS), places, positions)
        job = rows.binned, rows.store, rows.nodes, self.wanted
        return pick_cells(*job, *span, buffers, bins, picked)


def merged_bins(first: Floats2D, second: Floats2D) -> Floats2D:
    with np.errstate(invalid="ignore", over="ignore"):
        both = first + second
    both[:, LEAST] = np.minimum(first[:, LEAST], second[:, LEAST])
    both[:, GREATEST] = np.maximum(first[:, GREATEST], second[:, GREATEST])
    return both


def cells_of(fetched: list[FetchedCells], start: int, stop: int) -> tuple[Shard, UInt32s]:
    """Joins the rows of a range of the requests. Also returns the interval of each."""
    pieces = []
    for piece in fetched:
        first_request, starts = piece.first_request, piece.starts
        first, last = max(start - first_request, 0), min(stop - first_request, len(starts) - 1)
        if first < last:
            span = slice(starts[first], starts[last])
            pieces.append([array[span] for array in piece[:-2]])
    *fields, fractions = zip(*pieces, strict=True)
    values, intervals, labels, weights, targets = map(np.concatenate, fields)
    whole = joined_fractions(fractions, list(map(len, fields[0])))
    return Shard(Cells([values], 0), labels, weights, targets, whole), intervals
