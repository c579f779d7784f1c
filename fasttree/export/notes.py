"""The footnotes that every form for people has."""

from fasttree.export.conditions import Reader
from fasttree.export.wording import has_gaps


def footnotes(reader: Reader) -> list[str]:
    return _on_other_values(reader) + _on_figures(reader)


def _on_other_values(reader: Reader) -> list[str]:
    """Says where a value goes that no condition names."""
    tree = reader.tree
    if reader.shares_missing:
        return ["A missing value goes down every branch, in proportion to the rows."]
    has_levels = bool(tree.nodes["n_routes"].any())
    if all(has_gaps(reader, j) for j in tree.tested_columns):
        return ["A new level goes where missing values go."] * has_levels
    is_by_rows = not reader.observed.is_weighted and reader.observed.weights is tree.node_weights
    branch = "more rows" if is_by_rows else "more weight in the fit"
    note = f"Where no condition names missing values, they take the branch with {branch}."
    return [note + " A new level goes with them." * has_levels]


def _on_figures(reader: Reader) -> list[str]:
    tree, notes = reader.tree, []
    if reader.observed.is_weighted:
        notes.append(
            f"The {'means' if tree.is_regression else 'shares'} go by weight, not by rows."
        )
    causes = ["weigh the classes"] * bool(tree.origin and tree.origin.class_weights)
    causes += ["are drawn towards the parent's"] * (tree.estimates is not None and tree.n_nodes > 1)
    if causes:
        what = "predictions" if tree.is_regression else "answers and estimates"
        notes.append(
            f"The figures are the training rows' own. The tree's {what} {' and '.join(causes)}."
        )
    return notes
