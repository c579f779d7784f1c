"""Counts and scores pairs of columns.

The rows are sorted by class, and each class starts a new word of 64 rows. So where a column has a
mask of bits for each level, two levels are counted in all classes by one pass of popcounts.
"""

from typing import NamedTuple

from fasttree.arrays import Bytes2D, Floats, Floats2D, Ints, Ints2D
from fasttree.kernels.runtime.arrays import clear
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.intrinsics import at, match64, popcount
from fasttree.kernels.scores.information import Shuffles, net_of_table

INFORMATION, INTERACTION, REDUNDANCY = range(3)
NO_MASKS = -1
_ROWS_PER_LOOP = 8  # Starting a loop of popcounts takes as long as counting so many rows.


class PairTable(NamedTuple):
    codes: Bytes2D  # It has a row for each column. A missing value is a level.
    class_words: Ints  # Each class starts at this word,
    class_rows: Ints  # and has so many rows.
    first_level: Ints  # Each column's levels start here in `margins`,
    first_mask: Ints  # and here in `masks`, which leaves out its last level.
    margins: Floats2D  # It counts the classes in each level.
    masks: Ints2D
    alone: Floats  # It has each column's own gain, net of chance.
    words_per_row: float  # So many words are counted in the time that a row takes.


class PairBuffers(NamedTuple):
    counts: Floats2D  # It has a row of classes for each pair of levels,
    sums: Floats2D  # and this has their sums.
    totals: Floats
    shuffles: Shuffles
    between: Shuffles  # Its classes are the levels of the second column, and are written here.


class ScoredPairs(NamedTuple):
    columns: Ints2D
    scores: Floats2D  # They are in nats for all rows together.


@kernel()
def describe_columns(table: PairTable, start: int, stop: int, buffers: PairBuffers) -> None:
    """Writes the margins, masks and own gains of a range of the columns."""
    for j in range(start, stop):
        codes, margins = (
            table.codes[j],
            table.margins[table.first_level[j] : table.first_level[j + 1]],
        )
        for k in range(len(table.class_rows)):
            for code in codes[64 * table.class_words[k] :][: table.class_rows[k]]:
                margins[at(code), k] += 1.0
        for level in range(0 if table.first_mask[j] == NO_MASKS else len(margins) - 1):
            for word in range(table.masks.shape[1]):
                table.masks[table.first_mask[j] + level, word] = match64(codes, word, level)
        table.alone[j] = _net(margins, buffers.shuffles, buffers.totals)


@kernel()
def score_pairs(
    table: PairTable,
    a: int,
    b: int,
    n_pairs: int,
    bar: float,
    buffers: PairBuffers,
    found: ScoredPairs,
) -> int:
    """Scores so many pairs from (a, b) on, and writes those whose interaction reaches `bar`."""
    n_found, n_classes = 0, len(table.class_rows)
    for _ in range(n_pairs):
        n_a = table.first_level[a + 1] - table.first_level[a]
        n_b = table.first_level[b + 1] - table.first_level[b]
        counts = buffers.counts[: n_a * n_b]
        n_loops, n_words = (n_a - 1) * (n_b - 1), table.masks.shape[1]
        work = n_loops * (n_words / table.words_per_row + _ROWS_PER_LOOP * n_classes)
        if min(table.first_mask[a], table.first_mask[b]) != NO_MASKS and work < 64 * n_words:
            _count_bits(table, a, b, n_a, n_b, counts)
        else:
            _count_rows(table, a, b, n_b, counts)
        joint = _net(counts, buffers.shuffles, buffers.totals)
        interaction = joint - table.alone[a] - table.alone[b]
        if interaction >= bar:
            found.columns[n_found, 0], found.columns[n_found, 1] = a, b
            scores = found.scores[n_found]
            scores[INFORMATION], scores[INTERACTION] = joint, interaction
            scores[REDUNDANCY] = _between(counts, n_a, n_b, buffers)
            n_found += 1
        b += 1
        if b == len(table.alone):
            a, b = a + 1, a + 2
    return n_found


@helper
def _net(counts: Floats2D, shuffles: Shuffles, totals: Floats) -> float:
    return net_of_table(counts[:-1], counts[len(counts) - 1], shuffles, 0, totals)[0]


@inline
def _count_bits(table: PairTable, a: int, b: int, n_a: int, n_b: int, counts: Floats2D) -> None:
    """Each column's last level is found by subtraction."""
    of_a, of_b = table.margins[table.first_level[a] :], table.margins[table.first_level[b] :]
    for k in range(len(table.class_rows)):
        start, stop = table.class_words[k], table.class_words[k + 1]
        for v in range(n_b):
            counts[(n_a - 1) * n_b + v, k] = of_b[v, k]
        for u in range(n_a - 1):
            first, rest = table.masks[table.first_mask[a] + u, start:stop], of_a[u, k]
            for v in range(n_b - 1):
                second, hits = table.masks[table.first_mask[b] + v, start:stop], 0
                for word in range(len(first)):
                    hits += popcount(first[word] & second[word])
                counts[u * n_b + v, k], rest = hits, rest - hits
                counts[(n_a - 1) * n_b + v, k] -= hits
            counts[u * n_b + n_b - 1, k] = rest
            counts[n_a * n_b - 1, k] -= rest


@inline
def _count_rows(table: PairTable, a: int, b: int, n_b: int, counts: Floats2D) -> None:
    for cell in range(len(counts)):
        clear(counts[cell])
    for k in range(len(table.class_rows)):
        start = 64 * table.class_words[k]
        first, second = table.codes[a, start:], table.codes[b, start:]
        for row in range(table.class_rows[k]):
            counts[at(first[row] * n_b + second[row]), k] += 1.0


@helper
def _between(counts: Floats2D, n_a: int, n_b: int, buffers: PairBuffers) -> float:
    sums, between = buffers.sums, buffers.between
    clear(between.class_sizes[0])
    clear(between.remembered[0, 0])
    between.n_classes[0] = n_b
    for u in range(n_a):
        for v in range(n_b):
            sums[u, v] = 0.0
            for count in counts[u * n_b + v]:
                sums[u, v] += count
            between.class_sizes[0, v] += sums[u, v]
    return net_of_table(sums[: n_a - 1], sums[n_a - 1, :n_b], between, 0, buffers.totals)[0]
