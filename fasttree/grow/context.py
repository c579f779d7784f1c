"""What is the same for all rows of one fit, wherever they are."""

from dataclasses import dataclass

import numpy as np

from fasttree.arrays import Array
from fasttree.data.description import Description
from fasttree.errors import InputError
from fasttree.grow.best_first import Frontier
from fasttree.grow.settings import Settings
from fasttree.kernels.core.records import Partition, SplitParams
from fasttree.tree.structure import weights_of

# Sharing gaps among a node's branches may make this many rows: a floor, or a multiple of the table.
_MOST_SHARED_ROWS, _MOST_SHARED_TABLES = 50_000_000, 20


@dataclass(frozen=True)
class FitContext:
    settings: Settings
    params: SplitParams
    names: list[str]
    stats: Array  # of the root
    n_codes: Array  # per column: the highest code in use, plus one
    with_missing: Array  # the categorical columns that have gaps
    is_binary: bool

    @staticmethod
    def of(
        data: Description,
        used_codes: dict[int, Array],
        with_missing: Array,
        stats: Array,
        settings: Settings,
    ) -> "FitContext":
        n_codes, n_levels = np.zeros((2, data.n_columns), np.int64)
        for j, codes in used_codes.items():
            n_codes[j], n_levels[j] = codes[-1] + 1 if len(codes) else 0, len(codes)
        params = settings.params(
            stats, float(weights_of(stats[None], settings.impurity)[0]), n_levels
        )
        is_binary = not settings.record.multiway or n_levels.max() <= 2
        return FitContext(settings, params, data.names, stats, n_codes, with_missing, is_binary)

    @property
    def n_classes(self) -> int:
        return len(self.stats) - 1

    def frontier(self) -> Frontier | None:
        most = self.settings.max_leaf_nodes
        return Frontier(most - 1, self.settings.impurity) if most and self.is_binary else None

    def check_sharing(self, children: Partition, column: int) -> None:
        n_shared = int(children.starts[-1] - children.starts[-2])
        n_growing = int(np.count_nonzero(children.grows)) if n_shared else 0
        if n_shared * n_growing > max(_MOST_SHARED_ROWS, _MOST_SHARED_TABLES * self.stats[-1]):
            raise InputError(
                f"Splitting on column {self.names[column]!r} would share {n_shared} rows with "
                f"gaps among {n_growing} branches, which makes too many rows to grow a tree on. "
                "Drop the column if it is an identifier, fill its gaps, or use CART."
            )
