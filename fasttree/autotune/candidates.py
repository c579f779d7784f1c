"""Lists the ways in which the self-tuning tree tries to grow."""

import math
from dataclasses import dataclass, replace
from numbers import Integral

from fasttree.arrays import Floats
from fasttree.grow.settings import Settings

_STURDY_LEAF = 7  # In a leaf of this many rows, an outlier of the target does little harm.
_RATIO_CELLS = 2_000_000  # Gain ratio needs every column's best split, which is slow beyond this.
_RARE_SHARE = 0.15  # Rows outside the majority class are rare if they make up less than this.
_RARE_LEAF = 0.7  # A leaf then expects so many times the square root of their number.
_FEWEST_SEARCHED_ROWS = 1001  # On fewer, a search mostly fits noise.
_MOST_SEARCHED_CLASSES = 32  # With more, a few leaves cannot even name them all.
_FEWEST_SEARCHED, _MOST_SEARCHED = 8, 24  # The searched top of a tree has so many leaves.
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


def greedy_candidates(settings: Settings, shape: Shape) -> list[Candidate]:
    if settings.record.regression:
        sizes = [1, _STURDY_LEAF] if settings.min_samples_leaf == 1 else [settings.min_samples_leaf]
        settings = replace(settings, criterion="squared_error")
        return [Candidate(replace(settings, min_samples_leaf=n)) for n in sizes]
    names = ["gini", "gain_ratio"][: 2 if shape.n_rows * shape.n_columns <= _RATIO_CELLS else 1]
    candidates = [
        Candidate(replace(settings, criterion=name))
        for name in ([settings.criterion] if settings.criterion else names)
    ]
    if 0 < shape.minority < _RARE_SHARE:
        # Evidence then comes from the rare rows, so leaves and shrinkage are measured in those.
        fewest = int(_RARE_LEAF * math.sqrt(shape.n_rows / shape.minority))
        fewest = max(fewest, _fewest_rows(settings, shape))
        sturdy = replace(
            settings, criterion=settings.criterion or "entropy", min_samples_leaf=fewest
        )
        candidates.append(Candidate(sturdy, (round(1 / shape.minority), round(6 / shape.minority))))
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


def with_search(greedy: Candidate, n_leaves: float) -> Candidate:
    """Returns a candidate that searches for the top of its tree, which had so many leaves."""
    size = min(max(round(n_leaves), _FEWEST_SEARCHED), _MOST_SEARCHED)
    return replace(
        greedy, settings=replace(greedy.settings, splitter="search", searched_leaves=size)
    )
