"""Turns the parts of a table into shards, which all share the whole table's encodings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fasttree.arrays import AnyArray, Floats, Ints
from fasttree.data.cells import Cells
from fasttree.data.description import Description
from fasttree.data.encode.categories import Levels
from fasttree.kernels.core.cells import N_LEVELS
from fasttree.kernels.core.records import LOW, NodeSamples
from fasttree.kernels.grow.rows import pack_rows
from fasttree.kernels.histogram.binning import read_rows
from fasttree.partitioned.encodings import translated
from fasttree.partitioned.parts import Parts
from fasttree.partitioned.sources import EncodedPart


@dataclass(frozen=True)
class Shard:
    """Rows that all have weight. `weights`, `targets` and `fractions` are empty if unused."""

    cells: Cells
    labels: AnyArray  # They number the classes.
    weights: Floats
    targets: Floats
    fractions: Floats

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def row_bytes(self) -> int:
        columns = map(self.cells.column, range(len(self.cells.layout)))
        arrays = *columns, self.labels, self.weights, self.targets
        return sum(array.itemsize for array in arrays if len(array))

    def all_rows(self) -> NodeSamples:
        packed_rows = np.empty(len(self), np.int64)
        pack_rows(self.labels, np.empty(0), 0, packed_rows)
        return NodeSamples(packed_rows, self.fractions)

    def take(self, rows: NodeSamples, columns: Sequence[int]) -> "Shard":
        positions = rows.packed_rows & LOW
        arrays = [self.cells.column(j).take(positions) for j in columns]
        cells = Cells(arrays, self.cells.layout[columns, N_LEVELS].tolist())
        weights = self.weights.take(positions) if len(self.weights) else self.weights
        targets = self.targets.take(positions) if len(self.targets) else self.targets
        return Shard(cells, self.labels.take(positions), weights, targets, rows.fractions)

    def rows_at(self, positions: Ints, fractions: Floats) -> "Shard":
        return self.take(NodeSamples(positions, fractions), range(len(self.cells.layout)))

    def with_values_hidden(self, columns: list[int]) -> "Shard":
        return replace(self, cells=self.cells.with_values_hidden(columns))

    @staticmethod
    def joined(shards: Sequence["Shard"]) -> "Shard":
        layout = shards[0].cells.layout
        columns = [
            np.concatenate([shard.cells.column(j) for shard in shards]) for j in range(len(layout))
        ]
        return Shard(
            Cells(columns, layout[:, N_LEVELS].tolist()),
            np.concatenate([shard.labels for shard in shards]),
            np.concatenate([shard.weights for shard in shards]),
            np.concatenate([shard.targets for shard in shards]),
            joined_fractions([shard.fractions for shard in shards], list(map(len, shards))),
        )

    def sample(self, columns: Ints, share: float) -> Floats:
        """Returns a row of values for each column, from about this share of the rows."""
        generator = np.random.default_rng(len(self))
        rows = np.sort(generator.integers(0, len(self), int(share * len(self)) + 1))
        values = np.empty((len(columns), len(rows)))
        read_rows(self.cells.layout[columns], rows, values)
        return values


def joined_fractions(fractions: Sequence[Floats], sizes: Sequence[int]) -> Floats:
    """Joins the fractions of groups of rows. A group that has none has whole rows."""
    if not any(map(len, fractions)):
        return np.empty(0)
    return np.concatenate(
        [each if len(each) else np.ones(n) for each, n in zip(fractions, sizes, strict=True)]
    )


def shards_of(
    parts: Parts,
    data: Description,
    columns: Ints,
    regression: bool,
    class_weights: Floats | None = None,
    are_counts: bool = False,
) -> Parts:
    """If the weights `are_counts`, they become the shards' fractions."""
    job = data, columns.tolist(), regression, class_weights, are_counts
    return parts.then(partial(_aligned, *job))


def _aligned(
    data: Description,
    columns: list[int],
    regression: bool,
    class_weights: Floats | None,
    are_counts: bool,
    part: EncodedPart,
) -> Shard | None:
    local, cells, weights = part.data, part.data.cells, part.weights
    arrays = [translated(cells.column(j), local.encodings[j], data.encodings[j]) for j in columns]
    n_levels = [0 if data.is_numeric[j] else len(data.levels(j).values) for j in columns]
    if regression:
        labels, targets = np.zeros(local.n_rows, np.uint8), local.target.values
    else:
        classes = Levels(local.target.classes), Levels(data.target.classes)
        labels, targets = translated(local.target.labels, *classes), np.empty(0)
    kept = None if weights.all() else np.flatnonzero(weights)
    counts, weights = (weights, np.empty(0)) if are_counts else (np.empty(0), weights)
    if class_weights is not None:
        weights = class_weights[labels] * (weights if len(weights) else 1)
    shard = Shard(Cells(arrays, n_levels), labels, weights, targets, counts)
    if kept is not None:
        shard = shard.rows_at(kept, counts[kept] if are_counts else counts)
    return shard if len(shard) else None
