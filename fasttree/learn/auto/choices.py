"""What a self-tuning tree chose, and how well it should do."""

from dataclasses import dataclass

from fasttree.export.display import counted, show


@dataclass(frozen=True)
class Choices:
    """
    Attributes:
        criterion: That it was grown by: "gini", "gain_ratio" or "squared_error".
        pruned_by: "error", or the impurity.
        shrinkage: How strongly, in rows, each prediction is drawn towards its parent's.
        ignored: The columns left out as identifiers.
        doubtful: Those that look like identifiers, but tell so much that the tree uses them.
        score: The accuracy, or R², on held-out rows.
        baseline: The same for a single leaf.
        validation: How rows were held out.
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

    def __str__(self) -> str:
        measure, answer = (
            ("R²", "mean") if self.criterion == "squared_error" else ("accuracy", "majority")
        )
        lines = [
            f"Chose {counted(self.n_leaves, 'leaf', 'leaves')}: grown by {self.criterion}, "
            f"pruned by {self.pruned_by}, shrinkage {self.shrinkage:g}.",
            f"Estimated {measure} {self.score:.3f}, {self.validation}. "
            f"The baseline, always the {answer}, scores {self.baseline:.3f}.",
        ]
        if self.ignored:
            lines.append(f"Left out as identifiers: {', '.join(map(show, self.ignored))}.")
        if self.doubtful:
            lines.append(
                f"It splits on {', '.join(map(show, self.doubtful))}, which may only number the "
                "rows. If so, drop that: the score would not hold."
            )
        return "\n".join(lines[:1] if self.score != self.score else lines)
