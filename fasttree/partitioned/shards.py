"""A part of a table, encoded in the terms of the whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fasttree.arrays import Array
from fasttree.data.cells import Cells
from fasttree.data.description import Description
from fasttree.data.encode.categories import Levels
from fasttree.kernels.core.cells import N_LEVELS
from fasttree.kernels.core.records import LOW, NodeSamples
from fasttree.kernels.grow.partition import pack_rows
from fasttree.kernels.histogram.binning import read_rows
from fasttree.partitioned.encodings import translated
from fasttree.partitioned.parts import Parts
from fasttree.partitioned.sources import EncodedPart


@dataclass(frozen=True)
class Shard:
    """Every row has weight. `weights`, `targets` and `fractions` are empty where there are none."""

    cells: Cells
    labels: Array
    weights: Array
    targets: Array
    fractions: Array

    def __len__(self) -> int:
        return len(self.labels)

    def all_rows(self) -> NodeSamples:
        packed_rows = np.empty(len(self), np.int64)
        pack_rows(self.labels, np.empty(0), packed_rows)
        return NodeSamples(packed_rows, self.fractions)

    def take(self, rows: NodeSamples, columns: Sequence[int]) -> "Shard":
        own = rows.packed_rows & LOW
        cells = Cells(
            [self.cells.column(j).take(own) for j in columns],
            self.cells.layout[columns, N_LEVELS].tolist(),
        )
        labels, weights, targets = (
            array.take(own) if len(array) else array
            for array in (self.labels, self.weights, self.targets)
        )
        return Shard(cells, labels, weights, targets, rows.fractions)

    @staticmethod
    def joined(shards: Sequence["Shard"]) -> "Shard":
        layout = shards[0].cells.layout
        columns = [
            np.concatenate([shard.cells.column(j) for shard in shards]) for j in range(len(layout))
        ]
        fractions = [shard.fractions for shard in shards]
        if any(map(len, fractions)):
            fractions = [
                shard.fractions if len(shard.fractions) else np.ones(len(shard)) for shard in shards
            ]
        return Shard(
            Cells(columns, layout[:, N_LEVELS].tolist()),
            np.concatenate([shard.labels for shard in shards]),
            np.concatenate([shard.weights for shard in shards]),
            np.concatenate([shard.targets for shard in shards]),
            np.concatenate(fractions),
        )

    def sample(self, columns: Array, share: float) -> Array:
        """A row of values per column, from about this share of the rows."""
        rows = np.sort(
            np.random.default_rng(len(self)).integers(0, len(self), int(share * len(self)) + 1)
        )
        values = np.empty((len(columns), len(rows)))
        read_rows(self.cells.layout[columns], rows, values)
        return values


def shards_of(
    parts: Parts,
    data: Description,
    columns: Array,
    regression: bool,
    class_weights: Array | None = None,
) -> Parts:
    return parts.kept(partial(_aligned, data, columns.tolist(), regression, class_weights))


def _aligned(
    data: Description,
    columns: list[int],
    regression: bool,
    class_weights: Array | None,
    part: EncodedPart,
) -> Shard | None:
    own, weights = part.data, part.weights
    arrays = [translated(own.cells.column(j), own.encodings[j], data.encodings[j]) for j in columns]
    n_levels = [0 if data.is_numeric[j] else len(data.levels(j).values) for j in columns]
    labels, targets = (
        np.zeros(own.n_rows, np.uint8),
        own.target.values if regression else np.empty(0),
    )
    if not regression:
        labels = translated(
            own.target.labels, Levels(own.target.classes), Levels(data.target.classes)
        )
    if class_weights is not None:
        weights = class_weights[labels] * (weights if len(weights) else 1)
    shard = Shard(Cells(arrays, n_levels), labels, weights, targets, np.empty(0))
    if not weights.all():
        shard = shard.take(NodeSamples(np.flatnonzero(weights), np.empty(0)), range(len(columns)))
    return shard if len(shard) else None
