"""Records how a tree was fitted. Prediction needs none of this."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Curve:
    """The error on held-out rows at each size that pruning tried."""

    measure: str
    n_leaves: list[int]
    errors: list[float]


@dataclass(frozen=True)
class Origin:
    """The facts of a fit that are needed to score a node's splits again, and word its tests."""

    algorithm: str
    criterion: str | None
    min_samples_leaf: float
    min_weight_fraction_leaf: float
    class_weights: list[float] | None = None
    curve: Curve | None = None
    # These columns are identifiers, which the tree only tests for being missing.
    hidden: list[int] = field(default_factory=list)
    has_counts: bool = False  # The fit took each weight as a number of repeated rows.
    splitter: str = "best"
    # These tested columns had missing values at some test. It is None in a model that is too old.
    with_missing: list[int] | None = None
    whole: list[int] = field(default_factory=list)  # These had only whole numbers,
    flags: list[int] = field(default_factory=list)  # and these only 0 and 1.
    positive: int | None = None  # The class at this position was named as the one of interest.
