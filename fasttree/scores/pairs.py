"""Scores every pair of columns by what the two say about the target together."""

import math
from collections.abc import Iterator

import numpy as np

from fasttree.arrays import AnyArray, Bytes, Floats, Ints
from fasttree.data.adapters.arrays import object_array
from fasttree.data.dataset import Dataset
from fasttree.display.report import Report
from fasttree.display.values import counted, show
from fasttree.histogram.quantiles import ValueRuns
from fasttree.kernels.core.cells import N_LEVELS
from fasttree.kernels.scores.pairs import (
    INTERACTION,
    NO_MASKS,
    PairBuffers,
    PairTable,
    ScoredPairs,
    describe_columns,
    score_pairs,
)
from fasttree.progress import STATUS, begin
from fasttree.scores.drawing import page
from fasttree.scores.information import Estimator, no_memory
from fasttree.threads import map_spans, thread_map, threads_for
from fasttree.tuning import TUNING

_FEW_LEVELS, MOST_LEVELS = 13, 64  # A column keeps from so many to so many, by the rows.
_MOST_MASKED_LEVELS = 17
_MOST_BITS, _ROWS_PER_CELL = 3, 10
_PAIRS_AT_ONCE = 1 << 14
_TIE = 1e-11  # bits
_SCORES = "information", "interaction", "redundancy"


class Pairs(Report):
    """The pairs of columns that interact most, best first. docs/scan.md lists the fields."""

    def to_html(self) -> str:
        """Returns a page with the table."""
        return page("Pairs of columns", self._html(), [])

    def _bars(self) -> list[float]:
        interactions = self._fields["interaction"]
        return (interactions / (interactions.max(initial=0) or 1.0)).tolist()


def best_pairs(data: Dataset, regression: bool, top: int, n_threads: int) -> Pairs:
    begin("Scanning pairs")
    n_rows, n_pairs = data.n_rows, math.comb(data.n_columns, 2)
    target = data.target
    classes = _quantiles(target.values, _bits_for(n_rows, 4)) if regression else target.labels
    labels, n_classes = _commonest(classes, MOST_LEVELS)
    table = _coded(data, labels, n_classes, n_threads)
    estimator = Estimator(table.class_rows.astype(np.float64), n_rows)

    def buffers() -> PairBuffers:
        shuffles, n_levels = estimator.shuffles(), int(np.diff(table.first_level).max())
        between = shuffles._replace(
            class_sizes=np.empty((1, MOST_LEVELS)),
            n_classes=np.empty(1, np.int64),
            remembered=no_memory(0, 1),
        )
        counts, sums = np.empty((n_levels**2, n_classes)), np.empty((n_levels, n_levels))
        return PairBuffers(counts, sums, np.empty(MOST_LEVELS), shuffles, between)

    def describe(start: int, stop: int) -> None:
        describe_columns(table, start, stop, buffers())

    map_spans(describe, data.n_columns, n_rows, n_threads)
    unit, best = n_rows * math.log(2), ScoredPairs(np.empty((0, 2), np.int64), np.empty((0, 3)))
    bar, waiting = -math.inf, list[ScoredPairs]()

    def score(block: tuple[int, int, int]) -> ScoredPairs:
        found = ScoredPairs(np.empty((block[2], 2), np.int64), np.empty((block[2], 3)))
        n_found = score_pairs(table, *block, bar, buffers(), found)
        return ScoredPairs(found.columns[:n_found].copy(), found.scores[:n_found].copy())

    n_threads, n_done = threads_for(n_pairs * (n_rows // 16 + 256), n_threads), 0
    for blocks in _rounds(data.n_columns, n_rows + MOST_LEVELS**2, n_threads):
        waiting += thread_map(score, blocks, n_threads)
        n_done += sum(block[2] for block in blocks)
        STATUS.done, STATUS.total = (n_done,), n_pairs
        if n_done == n_pairs or sum(len(found.scores) for found in waiting) >= top:
            columns, scores = map(np.concatenate, zip(best, *waiting, strict=True))
            # Rounding leaves pairs that tie in the order of their columns.
            order = np.argsort(-np.rint(scores[:, INTERACTION] / unit / _TIE), kind="stable")[:top]
            best, waiting = ScoredPairs(columns[order], scores[order]), []
            bar = best.scores[-1, INTERACTION] - _TIE * unit if len(order) == top else bar
    names, scores = object_array(data.names), best.scores / unit
    fields = {"first": names[best.columns[:, 0]], "second": names[best.columns[:, 1]]}
    fields |= zip(_SCORES, np.where(np.abs(scores) > _TIE, scores, 0.0).T, strict=True)
    shown = f"the best {len(scores)} of " * (len(scores) < n_pairs)
    title = f"{show(data.target.name)}: {counted(n_rows, 'row')}, {shown}{counted(n_pairs, 'pair')}"
    return Pairs(fields, set(_SCORES), np.arange(len(scores)), title)


def _rounds(
    n_columns: int, cells_each: int, n_threads: int
) -> Iterator[list[tuple[int, int, int]]]:
    """Yields blocks for the threads, as a first pair and a length. Ctrl-C is heard between them."""
    most = min(max(8 * TUNING.span_cells // cells_each, 1), _PAIRS_AT_ONCE)
    n_left, a, b, size = math.comb(n_columns, 2), 0, 1, 256
    while n_left:
        blocks: list[tuple[int, int, int]] = []
        # The first blocks are short, since all their pairs pass the bar.
        size = min(2 * size, most, -(-n_left // n_threads))
        while n_left and len(blocks) < 4 * n_threads:
            blocks.append((a, b, length := min(size, n_left)))
            n_left, b = n_left - length, b + length
            while n_left and b >= n_columns:
                a, b = a + 1, b - n_columns + a + 2
        yield blocks


def _bits_for(n_rows: int, n_classes: int) -> int:
    """A pair of numeric columns gets as many quantiles as leave enough rows to a cell."""
    return min(max(int(math.log2(n_rows / (_ROWS_PER_CELL * n_classes)) / 2), 1), _MOST_BITS)


def _quantiles(values: AnyArray, n_bits: int) -> Bytes:
    """A column of no more values than quantiles keeps them all. Missing values come last."""
    is_missing = np.isnan(values)
    if is_missing.all():
        return np.zeros(len(values), np.uint8)
    runs = ValueRuns.of(values[~is_missing], np.empty(0))
    lows = runs.lows if len(runs.lows) <= 1 << n_bits else runs.quantiles(n_bits).lows
    codes = is_missing * np.uint8(len(lows))
    for low in lows[1:]:
        codes += values >= low
    return codes


def _commonest(codes: AnyArray, most: int) -> tuple[Bytes, int]:
    """Numbers the levels that occur. If they are over `most`, the rarest become one."""
    sizes = np.bincount(codes)
    n_levels = min(int(np.count_nonzero(sizes)), most)
    if n_levels == len(sizes):
        return codes.astype(np.uint8, copy=False), n_levels
    used = np.argsort(-sizes, kind="stable")[:n_levels]
    numbers = np.full(len(sizes), n_levels - 1, np.uint8)
    numbers[used] = np.arange(len(used))
    return numbers.take(codes), n_levels


def _coded(data: Dataset, labels: Bytes, n_classes: int, n_threads: int) -> PairTable:
    class_rows = np.bincount(labels)
    class_words = np.append(0, (-(-class_rows // 64)).cumsum())
    rows_of = np.split(labels.argsort(kind="stable"), class_rows.cumsum()[:-1])
    codes = np.full((data.n_columns, 64 * class_words[-1]), 255, np.uint8)
    n_bits = _bits_for(data.n_rows, min(n_classes, 4))
    # With more levels, a pair's cells would be so empty that luck would outrank real interactions.
    most_levels = min(max(math.isqrt(data.n_rows // _ROWS_PER_CELL), _FEW_LEVELS), MOST_LEVELS)

    def code(j: int) -> int:
        cells = np.ascontiguousarray(data.cells.column(j))
        if data.is_numeric[j]:
            cells = _quantiles(cells, n_bits)
        elif (n_levels := int(data.cells.layout[j, N_LEVELS])) < cells.max():
            cells = np.minimum(cells, n_levels)
        cells, n_levels = _commonest(cells, most_levels)
        for start, rows in zip(64 * class_words, rows_of, strict=False):
            cells.take(rows, out=codes[j, start : start + len(rows)], mode="clip")
        return n_levels

    n_threads = threads_for(data.n_rows * data.n_columns, n_threads if data.n_rows > 10_000 else 1)
    n_levels: Ints = np.array(thread_map(code, range(data.n_columns), n_threads))
    is_masked = n_levels <= _MOST_MASKED_LEVELS
    n_masks = (n_levels - 1) * is_masked
    margins: Floats = np.zeros((n_levels.sum(), n_classes))
    return PairTable(
        codes,
        class_words,
        class_rows,
        np.append(0, n_levels.cumsum()),
        np.where(is_masked, n_masks.cumsum() - n_masks, NO_MASKS),
        margins,
        np.empty((n_masks.sum(), class_words[-1]), np.int64),
        np.empty(data.n_columns),
        TUNING.words_per_row,
    )
