"""What a tree remembers of its fit. Prediction needs none of it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Curve:
    """The error on held-out rows at each size that pruning tried."""

    measure: str
    n_leaves: list[int]
    errors: list[float]


@dataclass(frozen=True)
class Origin:
    """Enough to score a node's splits again as the fit did."""

    algorithm: str
    criterion: str | None
    min_samples_leaf: float
    min_weight_fraction_leaf: float
    class_weights: list[float] | None = None
    curve: Curve | None = None
    hidden: list[int] = field(default_factory=list)  # identifiers, tested only for being missing
    has_counts: bool = False  # the weights were grown as repeated rows
