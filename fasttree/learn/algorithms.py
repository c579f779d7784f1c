"""Each algorithm is a record. With the caller's limits it becomes the rules that kernels read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from fasttree.errors import InputError, check_choice
from fasttree.kernels.records import ENTROPY, GINI, Rules

_UNLIMITED = 2**62
_ROW_ROUNDING = 1e-9  # fractions of rows that add up to a whole number may miss it by this much


@dataclass(frozen=True)
class Algorithm:
    criteria: Mapping[str, int]  # the first is the default
    multiway: bool
    share_missing: bool


ALGORITHMS = {
    "id3": Algorithm({"entropy": ENTROPY, "gini": GINI}, multiway=True, share_missing=True),
    "cart": Algorithm(
        {"gini": GINI, "entropy": ENTROPY, "log_loss": ENTROPY}, multiway=False, share_missing=False
    ),
}


@dataclass(frozen=True)
class Settings:
    """The options of a fit. They mean what they mean in scikit-learn."""

    algorithm: str
    criterion: str | None = None
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_impurity_decrease: float = 0.0

    def rules(self, n_rows: int, total_weight: float) -> Rules:
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        algorithm = ALGORITHMS[self.algorithm]
        name = next(iter(algorithm.criteria)) if self.criterion is None else self.criterion
        check_choice("criterion", name, algorithm.criteria)
        criterion = algorithm.criteria[name]

        depth: Any = _UNLIMITED if self.max_depth is None else self.max_depth
        if not _is_whole(depth) or depth < 1:
            raise InputError(f"max_depth must be None or a whole number from 1, not {depth!r}.")
        decrease: Any = self.min_impurity_decrease
        if not isinstance(decrease, Real) or not float(decrease) >= 0:
            raise InputError(f"min_impurity_decrease must be 0 or more, not {decrease!r}.")
        split = _row_limit("min_samples_split", self.min_samples_split, 2, n_rows)
        leaf = _row_limit("min_samples_leaf", self.min_samples_leaf, 1, n_rows)
        return Rules(
            criterion=criterion,
            multiway=algorithm.multiway,
            share_missing=algorithm.share_missing,
            max_depth=min(int(depth), _UNLIMITED),
            # At their lowest the limits let fractions be: 1.2 rows may split, and 0.2 be a leaf.
            min_split_rows=split - _ROW_ROUNDING if split > 2 else 1 + _ROW_ROUNDING,
            min_leaf_rows=leaf - _ROW_ROUNDING if leaf > 1 else 0.0,
            min_gain=float(decrease) * total_weight * (math.log(2) if criterion == ENTROPY else 1),
        )


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _row_limit(option: str, value: Any, least: int, n_rows: int) -> int:
    if _is_whole(value) and value >= least:
        return int(value)
    if isinstance(value, Real) and not isinstance(value, Integral) and 0 < float(value) <= 1:
        return max(math.ceil(float(value) * n_rows), least)
    raise InputError(
        f"{option} must be a whole number from {least}, or a share of the rows between 0 and 1, "
        f"not {value!r}."
    )
