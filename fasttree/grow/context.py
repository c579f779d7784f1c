"""Holds what is the same for all rows of one fit, wherever they are."""

from dataclasses import dataclass, replace

import numpy as np

from fasttree.arrays import Floats, Ints, Records, Stats
from fasttree.data.description import Description
from fasttree.errors import InputError
from fasttree.grow.settings import Settings
from fasttree.kernels.core.records import LOW, NodeSamples, SplitParams
from fasttree.limits import check_levels
from fasttree.tree.structure import weights_of

# Sharing missing values among branches may make this many rows, or so many times the table's.
_MOST_SHARED_ROWS, _MOST_SHARED_TABLES = 50_000_000, 20


@dataclass(frozen=True)
class FitContext:
    settings: Settings
    params: SplitParams
    names: list[str]
    n_rows: int  # Only the rows that have weight are counted.
    stats: Stats  # These are the root's.
    used_codes: dict[int, Ints]  # Each categorical column has the levels that occur.
    n_codes: Ints  # Each column has its highest code in use, plus one.
    with_missing: Ints  # These are the categorical columns that have missing values.
    is_binary: bool

    @staticmethod
    def of(
        data: Description,
        used_codes: dict[int, Ints],
        with_missing: Ints,
        n_rows: int,
        stats: Stats,
        settings: Settings,
    ) -> "FitContext":
        n_codes, n_levels = np.zeros((2, data.n_columns), np.int64)
        for j, codes in used_codes.items():
            n_codes[j], n_levels[j] = codes[-1] + 1 if len(codes) else 0, len(codes)
        check_levels(data.names[n_levels.argmax()], int(n_levels.max()), len(stats) - 1)
        weight = float(weights_of(stats[None], settings.impurity)[0])
        is_binary = not settings.record.multiway or n_levels.max() <= 2
        return FitContext(
            settings=settings,
            params=settings.params(stats, weight, n_levels),
            names=data.names,
            n_rows=n_rows,
            stats=stats,
            used_codes=used_codes,
            n_codes=n_codes,
            with_missing=with_missing,
            is_binary=bool(is_binary),
        )

    def for_self_tuning(self, scales: Floats, squared_weights: float) -> "FitContext":
        """Adds the scales that break ties, and the penalty for levels.

        `squared_weights` comes from `sum_squared_weights`. Uneven weights let chance gain more, by
        the factor that survey statistics calls the design effect.
        """
        design_effect = round(max(squared_weights / self.stats[-1], 1.0), 6)
        return replace(
            self, params=self.params._replace(scales=scales, level_penalty=design_effect)
        )

    def sum_squared_weights(self, weights: Floats, samples: NodeSamples) -> float:
        """Sums over some rows, with weights that are scaled to a mean of 1 at the root."""
        counts = samples.fractions if len(samples.fractions) else 1.0
        if len(weights) == 0:
            return 0.0
        mean = weights_of(self.stats[None], self.settings.impurity)[0] / self.stats[-1]
        return float((counts * (weights[samples.packed_rows & LOW] / mean) ** 2).sum())

    @property
    def n_classes(self) -> int:
        return len(self.stats) - 1

    @property
    def most_groups(self) -> int:
        """A column has at most so many groups of rows: its levels, and its missing values."""
        return int(self.n_codes.max()) + 1

    def new_frontier(self) -> Floats:
        """kernels/grow/frontier.py explains it."""
        n_splits = (self.settings.max_leaf_nodes or 1) - 1
        return np.full(n_splits if self.is_binary and n_splits <= self.n_rows else 0, -np.inf)

    def check_sharing(self, children: Records, splits: Records) -> None:
        """Refuses a split whose shared rows would multiply beyond what memory can hold."""
        children = children[children["n_shared"] > 0]
        if len(children) == 0:
            return
        n_copies = np.bincount(children["parent"], children["n_shared"])
        if n_copies.max() > max(_MOST_SHARED_ROWS, _MOST_SHARED_TABLES * self.stats[-1]):
            siblings = children[children["parent"] == n_copies.argmax()]
            raise InputError(
                f"Splitting on column {self.names[splits['column'][n_copies.argmax()]]!r} would "
                f"share {siblings['n_shared'][0]} rows with missing values among {len(siblings)} "
                "branches, which makes too many rows to grow a tree on. "
                "Drop the column if it is an identifier, fill its missing values, or use CART."
            )
