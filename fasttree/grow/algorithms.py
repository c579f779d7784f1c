"""Describes each algorithm as a record that the grower reads."""

from collections.abc import Mapping
from dataclasses import dataclass

from fasttree.kernels.core.records import BY_C45, BY_GAIN, BY_RATIO


@dataclass(frozen=True)
class Algorithm:
    # Each criterion has an impurity and a way to pick a column. The first is the default.
    criteria: Mapping[str, tuple[str, int]]
    multiway: bool = False
    share_missing: bool = False
    regression: bool = False
    # As in C4.5, leaves are limited by weight, thresholds are training values, and a
    # subtree that mends no training error is collapsed.
    like_j48: bool = False
    # It picks its own criterion and size. Subsets are charged for their levels, ties go to the
    # widest margin, and thresholds are round.
    self_tuning: bool = False


ALGORITHMS = {
    "id3": Algorithm(
        {
            "entropy": ("entropy", BY_GAIN),
            "gain_ratio": ("entropy", BY_RATIO),
            "gini": ("gini", BY_GAIN),
        },
        multiway=True,
        share_missing=True,
    ),
    "c4.5": Algorithm(
        {"gain_ratio": ("entropy", BY_C45)}, multiway=True, share_missing=True, like_j48=True
    ),
    "cart": Algorithm(
        {
            "gini": ("gini", BY_GAIN),
            "entropy": ("entropy", BY_GAIN),
            "log_loss": ("entropy", BY_GAIN),
        }
    ),
    "cart regression": Algorithm({"squared_error": ("squared_error", BY_GAIN)}, regression=True),
    "auto": Algorithm(
        {
            "gini": ("gini", BY_GAIN),
            "gain_ratio": ("entropy", BY_RATIO),
            "entropy": ("entropy", BY_GAIN),
        },
        self_tuning=True,
    ),
    "auto regression": Algorithm(
        {"squared_error": ("squared_error", BY_GAIN)}, regression=True, self_tuning=True
    ),
}
