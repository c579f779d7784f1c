"""Lists the ways in which the self-tuning tree tries to grow."""

import math
from dataclasses import dataclass, replace
from numbers import Integral

from fasttree.arrays import Floats
from fasttree.grow.settings import Settings

_STURDY_LEAF = 7  # In a leaf of this many rows, an outlier of the target does little harm.
_RATIO_CELLS = 2_000_000  # Gain ratio needs every column's best split, which is slow beyond this.
_MOST_COUNTS = 1 << 21  # The leaves of a tree grown on Dask have at most so many class counts.
_RARE_SHARE = 0.1  # Rows outside the majority class are rare if they make up less than this.
_FEWEST_RARE = 10  # With fewer of them, no leaf can estimate their rate.
_RARE_LEAF = 0.6  # A leaf then expects so many times the square root of their number.
_RARE_STRENGTHS = 2, 12  # Its shrinkage is worth so many of them.
_FEWEST_SEARCHED_ROWS = 1001  # On fewer, a search mostly fits noise.
_MOST_SEARCHED_CLASSES = 32  # With more, a few leaves cannot even name them all.
_FEWEST_SEARCHED, _MOST_SEARCHED = 8, 24  # The searched top of a tree has so many leaves.
_SEARCHED_SHARE = 0.3  # Each of several folds searches on this share of its rows, to save time.
_VAST_LEAVES = 1000
_MOST_SEARCHED_IN_ALL = 64  # A tree that is limited to so many leaves is searched whole.


@dataclass(frozen=True)
class Candidate:
    settings: Settings
    strengths: tuple[float, ...] = (0.5, 1.0, 2.0)  # Its size is judged with this much shrinkage.

    @property
    def further_strengths(self) -> tuple[float, ...]:
        """These are tried once the size is settled, as they would hide what needless leaves cost.

        Classes always get some shrinkage, so that no probability is 0.
        """
        stronger = [self.strengths[-1] * factor for factor in (2, 4, 16)]
        return (*stronger, 0.0) if self.settings.record.regression else tuple(stronger)


@dataclass(frozen=True)
class Shape:
    """What is known of a table before any tree is grown."""

    n_rows: int  # Counts are written out.
    n_columns: int
    n_classes: int  # It is 0 for a numeric target,
    minority: float  # and this is 1. Otherwise it is the share of rows outside the largest class.
    is_in_memory: bool

    @staticmethod
    def of(n_rows: int, n_columns: int, class_sizes: Floats | None, is_in_memory: bool) -> "Shape":
        if class_sizes is None:
            return Shape(n_rows, n_columns, 0, 1.0, is_in_memory)
        minority = float(1 - class_sizes.max() / class_sizes.sum())
        return Shape(n_rows, n_columns, len(class_sizes), minority, is_in_memory)

    @property
    def has_rare_class(self) -> bool:
        return 0 < self.minority < _RARE_SHARE and self.n_rows * self.minority >= _FEWEST_RARE


def greedy_candidates(settings: Settings, shape: Shape) -> list[Candidate]:
    fewest = 0 if shape.is_in_memory else shape.n_rows * max(shape.n_classes, 4) // _MOST_COUNTS
    if fewest > _fewest_rows(settings, shape):
        settings = replace(settings, min_samples_leaf=fewest)
    if settings.record.regression:
        sizes = [1, _STURDY_LEAF] if settings.min_samples_leaf == 1 else [settings.min_samples_leaf]
        settings = replace(settings, criterion="squared_error")
        return [Candidate(replace(settings, min_samples_leaf=n)) for n in sizes]
    names = ["gini", "gain_ratio"][: 2 if shape.n_rows * shape.n_columns <= _RATIO_CELLS else 1]
    names = ["entropy"] if shape.has_rare_class else names
    names = [settings.criterion] if settings.criterion else names
    candidates = [Candidate(replace(settings, criterion=name)) for name in names]
    if shape.has_rare_class:
        # Evidence then comes from the rare rows, so leaves and shrinkage are measured in those.
        fewest = int(_RARE_LEAF * math.sqrt(shape.n_rows / shape.minority))
        fewest = max(fewest, _fewest_rows(settings, shape))
        sturdy = replace(candidates[0].settings, min_samples_leaf=fewest)
        candidates.insert(
            0, Candidate(sturdy, tuple(round(n / shape.minority) for n in _RARE_STRENGTHS))
        )
    return candidates


def _fewest_rows(settings: Settings, shape: Shape) -> int:
    limit = settings.min_samples_leaf
    return int(limit) if isinstance(limit, Integral) else math.ceil(limit * shape.n_rows)


def may_search(settings: Settings, shape: Shape) -> bool:
    return (
        shape.is_in_memory
        and shape.n_rows >= _FEWEST_SEARCHED_ROWS
        and shape.n_classes <= _MOST_SEARCHED_CLASSES
        and (settings.max_leaf_nodes or 0) <= _MOST_SEARCHED_IN_ALL
    )


def with_search(greedy: Candidate, n_leaves: float, n_folds: int) -> Candidate:
    """Returns a candidate that searches for the top of its tree, which had so many leaves."""
    size = min(max(round(n_leaves), _FEWEST_SEARCHED), _MOST_SEARCHED)
    settings = replace(greedy.settings, splitter="search", searched_leaves=size)
    if n_folds > 1:
        settings = replace(settings, searched_share=_SEARCHED_SHARE)
    # A slightly better top does not repay growing a vast tree again, so the top must win alone.
    if n_folds == 1 and n_leaves > _VAST_LEAVES:
        settings = replace(settings, max_leaf_nodes=size)
    return replace(greedy, settings=settings)
