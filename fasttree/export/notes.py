"""The footnotes that every form for people has."""

from fasttree.export.conditions import Reader
from fasttree.export.wording import has_gaps


def footnotes(reader: Reader) -> list[str]:
    return _on_other_values(reader) + _on_figures(reader)


def _on_other_values(reader: Reader) -> list[str]:
    """Says where a value goes that no condition names."""
    tree = reader.tree
    is_by_rows = not reader.observed.is_weighted and reader.observed.class_weights is None
    amount = "rows" if is_by_rows else "weight in the fit"
    if reader.shares_missing:
        return [f"A missing value goes down every branch, in proportion to the {amount}."]
    notes = []
    if not all(has_gaps(reader, j) for j in tree.tested_columns):
        notes += [
            f"Where no condition names missing values, they take the branch with more {amount}."
        ]
    notes += ["A new level counts as missing."] * bool(tree.nodes["n_routes"].any())
    return [" ".join(notes)] * bool(notes)


def _on_figures(reader: Reader) -> list[str]:
    tree, notes = reader.tree, []
    if reader.observed.is_weighted:
        notes.append(
            f"The {'means' if tree.is_regression else 'shares'} go by weight, not by rows."
        )
    if 0 in (class_weights := reader.observed.class_weights or []):
        notes.append("The rows of a class with weight 0 are left out.")
    causes = ["weigh the classes"] * bool(class_weights)
    causes += ["are drawn towards the parent's"] * (tree.estimates is not None and tree.n_nodes > 1)
    if causes:
        what = "predictions" if tree.is_regression else "answers and estimates"
        notes.append(
            f"The figures are the training rows' own. The tree's {what} {' and '.join(causes)}."
        )
    return notes
