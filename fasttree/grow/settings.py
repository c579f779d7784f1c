"""Checks the options of a fit, and turns them into the kernels' parameters for one table."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from fasttree.arrays import Floats, Ints, Stats
from fasttree.criteria import CRITERIA, x_log_x
from fasttree.errors import InputError, check_choice
from fasttree.grow.algorithms import ALGORITHMS, Algorithm
from fasttree.kernels.core.limits import ROW_ROUNDING
from fasttree.kernels.core.records import SplitParams
from fasttree.scores.repeats import COPIES, COUNTS, ROWS
from fasttree.tree.origin import Origin

_UNLIMITED = 2**62
_MANY_VALUED = 0.3  # C4.5 leaves a column with this many levels per row out of the average gain.


def _is_whole(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and float(value) >= 0


def _is_share(value: Any) -> bool:
    return _is_number(value) and not isinstance(value, Integral) and 0 < value <= 1


_Check = tuple[Callable[[Any], bool], str]
_NOT_NEGATIVE: _Check = (_is_number, "0 or more")
_FLAG: _Check = (lambda v: isinstance(v, bool | np.bool_), "True or False")
_CHECKS: dict[str, _Check] = {
    "max_depth": (lambda v: v is None or _is_whole(v, 1), "None or a whole number from 1"),
    "min_samples_split": (
        lambda v: _is_whole(v, 2) or _is_share(v),
        "a whole number from 2, or a share of the rows between 0 and 1",
    ),
    "min_samples_leaf": (
        lambda v: _is_whole(v, 1) or _is_share(v),
        "a whole number from 1, or a share of the rows between 0 and 1",
    ),
    "min_weight_fraction_leaf": (lambda v: _is_number(v) and v <= 0.5, "from 0 to 0.5"),
    "max_leaf_nodes": (lambda v: v is None or _is_whole(v, 2), "None or a whole number from 2"),
    "min_impurity_decrease": _NOT_NEGATIVE,
    "max_features": (
        lambda v: v is None or _is_whole(v, 1) or _is_share(v) or str(v) in ("sqrt", "log2"),
        "None, 'sqrt', 'log2', a whole number from 1, or a share between 0 and 1",
    ),
    "random_state": (
        lambda v: (
            v is None
            or _is_whole(v, 0)
            or isinstance(v, np.random.RandomState | np.random.Generator)
        ),
        "None, a whole number or a NumPy generator",
    ),
    "ccp_alpha": _NOT_NEGATIVE,
    "cp": _NOT_NEGATIVE,
    "validation_fraction": (lambda v: _is_share(v) and v < 1, "between 0 and 1"),
    "cv_folds": (lambda v: _is_whole(v, 2), "a number of folds from 2"),
    "one_standard_error": _FLAG,
    "confidence": (lambda v: _is_share(v) and v <= 0.5, "above 0 and at most 0.5"),
    "subtree_raising": _FLAG,
    "keep": (lambda v: isinstance(v, Collection) and not isinstance(v, str), "a list of columns"),
}


@dataclass(frozen=True)
class Settings:
    """The options of a fit, which docs/trees.md and docs/pruning.md describe."""

    algorithm: str
    criterion: str | None = None
    splitter: str = "best"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    max_features: float | str | None = None
    random_state: Any = 0
    class_weight: Any = None
    ccp_alpha: float = 0.0
    cp: float = 0.0
    prune: str | None = None
    validation_fraction: float = 0.25
    cv_folds: int = 10
    one_standard_error: bool = False
    confidence: float = 0.25
    subtree_raising: bool = True
    repeats: str = "auto"
    keep: Collection[str | int] = ()
    searched_leaves: int | None = None  # The self-tuning tree searches for a top of this size.
    searched_share: float = 1.0  # The search for them samples at most this share of the rows.
    # If the sample weights are whole numbers, this says what one unit weighs in each class.
    unit_weights: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_choice("repeats", self.repeats, ("auto", COUNTS, ROWS, COPIES))
        if self.criterion is not None:
            check_choice("criterion", self.criterion, self.record.criteria)
        if self.prune is not None:
            by_errors = () if self.record.regression else ("pessimistic",)
            check_choice("prune", self.prune, ("pre", "post", *by_errors, "cv"))
        check_choice("splitter", self.splitter, ("best", "search"))
        for option, (is_valid, expected) in _CHECKS.items():
            if not is_valid(value := getattr(self, option)):
                raise InputError(f"{option} must be {expected}, not {value!r}.")
        if self.splitter == "search":
            self._check_search()

    def _check_search(self) -> None:
        if self.record.multiway:
            raise InputError("splitter='search' is for CART, whose splits have two branches.")
        if not (self.max_depth or self.max_leaf_nodes or self.searched_leaves):
            raise InputError(
                "splitter='search' finds the best tree of a given size. "
                "Set max_depth or max_leaf_nodes."
            )
        for option in ("max_features", "min_impurity_decrease"):
            if getattr(self, option):
                raise InputError(
                    f"{option} is for splitter='best', which takes one split at a time."
                )

    @property
    def record(self) -> Algorithm:
        return ALGORITHMS[self.algorithm]

    @property
    def impurity(self) -> str:
        return self._criterion[0]

    @property
    def _criterion(self) -> tuple[str, int]:
        return self.record.criteria[self.criterion or next(iter(self.record.criteria))]

    def origin(self) -> Origin:
        leaf = self.min_samples_leaf
        return Origin(
            self.algorithm,
            self.criterion,
            int(leaf) if isinstance(leaf, Integral) else float(leaf),
            float(self.min_weight_fraction_leaf),
            splitter=self.splitter,
        )

    def with_whole_weights(self, class_weights: Floats | None, n_classes: int) -> "Settings":
        units = [1.0] * n_classes if class_weights is None else class_weights.tolist()
        return replace(self, unit_weights=tuple(units))

    def draw_seed(self) -> int:
        """Returns a 32-bit seed. An integer `random_state` gives the same one every time."""
        state = self.random_state
        if isinstance(state, Integral):
            return int(state) % 2**32
        # None follows np.random.seed, as in scikit-learn.
        return int.from_bytes((np.random if state is None else state).bytes(4))

    def params(self, stats: Stats, total_weight: float, n_levels: Ints) -> SplitParams:
        """`stats` is the root's, and `n_levels` is 0 for a numeric column."""
        record, n_rows = self.record, int(stats[-1])
        split = _amount(self.min_samples_split, n_rows)
        leaf = _amount(self.min_samples_leaf, total_weight if record.like_j48 else n_rows)
        # Each split adds a leaf, so a limit on leaves limits the depth too.
        depth = min(self.max_depth or _UNLIMITED, (self.max_leaf_nodes or _UNLIMITED) - 1)
        averaged = np.ones(len(n_levels), bool)
        if record.like_j48 and (few := n_levels < _MANY_VALUED * n_rows - 1e-6).any():
            averaged = few
        # The lowest limits allow fractions of rows: 1.2 rows may split, and 0.2 be a leaf.
        # With whole weights ID3 adds up the units of weight, as it would the repeated rows.
        units = self.unit_weights if record.share_missing and not record.like_j48 else ()
        fewest = 0.0 if record.like_j48 or units else 1 + ROW_ROUNDING
        criterion = CRITERIA[self.impurity]
        leaf_weight = float(self.min_weight_fraction_leaf) * total_weight
        return SplitParams(
            criterion=criterion.code,
            is_regression=criterion.is_regression,
            selection=self._criterion[1],
            multiway=record.multiway,
            share_missing=record.share_missing,
            max_depth=int(depth),
            min_split_rows=split - ROW_ROUNDING if split > 2 else fewest,
            min_leaf_rows=leaf - ROW_ROUNDING if leaf > 1 and not record.like_j48 else 0.0,
            min_gain=float(self.min_impurity_decrease) * total_weight * criterion.cost_per_unit,
            max_features=self._n_features(len(n_levels)),
            min_leaf_weight=leaf_weight * (1 - ROW_ROUNDING),
            c45_weight=float(leaf) if record.like_j48 else 0.0,
            n_classes=int(np.count_nonzero(stats[:-1])),
            max_branches=min(int(self.max_leaf_nodes or _UNLIMITED), _UNLIMITED),
            averaged=averaged,
            unit_weights=np.array(units, np.float64),
            logs=x_log_x(n_rows if criterion.looks_up_logs else -1),
        )

    def _n_features(self, n_columns: int) -> int:
        wanted = self.max_features
        if isinstance(wanted, str):
            return max(int(math.sqrt(n_columns) if wanted == "sqrt" else math.log2(n_columns)), 1)
        if wanted is None or isinstance(wanted, Integral):
            return min(int(wanted or n_columns), n_columns)
        return max(int(wanted * n_columns), 1)


def _amount(limit: float, whole: float) -> int:
    return min(int(limit), _UNLIMITED) if isinstance(limit, Integral) else math.ceil(limit * whole)
