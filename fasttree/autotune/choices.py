"""What a self-tuning tree chose, and how well it should do."""

import math
from dataclasses import dataclass

from fasttree.criteria import is_regression
from fasttree.display.values import counted, show
from fasttree.scores.observations import READINGS


@dataclass(frozen=True)
class LatestPeriod:
    """How the tree does on the rows from `start` on, when it is grown on the earlier ones."""

    column: str
    start: str
    score: float
    baseline: float


@dataclass(frozen=True)
class SmallTree:
    """How the tree does on held-out rows, when it is pruned to fit on a slide."""

    n_leaves: int
    score: float
    log_loss: float | None


@dataclass(frozen=True)
class Choices:
    """The report of a self-tuning tree.

    Attributes:
        n_leaves: The number of leaves in the chosen tree.
        criterion: What the tree was grown by: "gini", "gain_ratio", "entropy" or "squared_error".
        min_samples_leaf: The fewest rows that a leaf was allowed.
        pruned_by: What the tree was pruned by: "squared_error", or a sum such as "error + gini".
        shrinkage: How strongly, in rows, a small node's prediction is drawn towards its parent's.
        ignored: The identifiers, whose values are left out. A node may test for a missing one.
        doubtful: The columns that look like identifiers, but tell so much that the tree uses them.
        score: The accuracy, or R², on held-out rows.
        baseline: The same score for a single leaf.
        validation: How rows were held out.
        repeats: What one observation is: "counts", "rows", "copies" or "groups". It is "" for a
            table without weights, copies or groups.
        latest: If the tree tests a date, its score on the latest fifth of the rows.
        splitter: "search" if the top of the tree was found by search, and otherwise "best".
        small: If the tree has over 12 leaves, the size and score of one that has up to 8.
        auc: With two classes, the area under the ROC curve on held-out rows. Otherwise None.
        log_loss: If one class has over two thirds of the weight, the log loss there, or else None.
        baseline_log_loss: The same for a single leaf.
        weighs_classes: Whether class weights count in these scores.
    """

    n_leaves: int
    criterion: str
    min_samples_leaf: float
    pruned_by: str
    shrinkage: float
    ignored: tuple[str, ...]
    doubtful: tuple[str, ...]
    score: float
    baseline: float
    validation: str
    repeats: str
    latest: LatestPeriod | None
    splitter: str
    small: SmallTree | None
    auc: float | None
    log_loss: float | None
    baseline_log_loss: float | None
    weighs_classes: bool

    def __str__(self) -> str:
        regression = is_regression(self.criterion)
        measure, answer = ("R²", "mean") if regression else ("accuracy", "majority")
        if self.weighs_classes:
            measure, answer = "class-weighted accuracy", "heaviest class"
        grown_by = self.criterion + " with search" * (self.splitter == "search")
        lines = [
            f"Chose {counted(self.n_leaves, 'leaf', 'leaves')}: grown by {grown_by}, "
            f"shrinkage {self.shrinkage:g}.",
            f"Estimated {measure} {self.score:.3f}, {self.validation}. "
            f"The baseline, always the {answer}, scores {self.baseline:.3f}.",
        ]
        if self.log_loss is not None:
            lines.append(
                f"One class prevails, so judge it by log loss: {self.log_loss:.4f}, "
                f"where the baseline has {self.baseline_log_loss:.4f}."
            )
        if self.auc is not None:
            lines.append(f"Its AUC is {self.auc:.3f}, where chance has 0.5.")
        if (small := self.small) is not None:
            figure = f"score about {small.score:.3f}"
            if small.log_loss is not None:
                figure = f"have a log loss of about {small.log_loss:.4f}"
            lines.append(
                f"With {small.n_leaves} leaves it would {figure}. For that, "
                f"pass max_leaf_nodes={small.n_leaves} or --max-leaf-nodes {small.n_leaves}."
            )
        if (latest := self.latest) is not None:
            lines.append(
                f"It tests {show(latest.column)}. Grown on the rows before {latest.start}, it has "
                f"{measure} {latest.score:.3f} on the later ones, where the baseline scores "
                f"{latest.baseline:.3f}."
            )
        if self.repeats:
            lines.append(READINGS[self.repeats])
        if self.ignored:
            lines.append(
                "Left out as identifiers, but for whether they are missing: "
                f"{', '.join(map(show, self.ignored))}."
            )
        if self.doubtful:
            lines.append(
                f"It splits on {', '.join(map(show, self.doubtful))}, which differs in nearly "
                "every row, as a year or a rank may. Drop it if it only names the rows."
            )
        return "\n".join(lines[:1] if math.isnan(self.score) else lines)
