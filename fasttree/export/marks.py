"""What a tree that was fitted on a file takes for a gap. Its deployed forms take the same."""

import re

from fasttree.data.schema import Feature
from fasttree.tree.tree import Tree


def gap_marks(tree: Tree) -> list[str]:
    return (
        list(dict.fromkeys(["", *tree.reading["missing_value"]]))
        if "missing_value" in tree.reading
        else []
    )


def numeric_marks(marks: list[str], feature: Feature) -> list[float]:
    """Those that can occur in this column as numbers, such as -999."""
    holds_numbers = (
        feature.time_type is None if feature.levels is None else feature.levels.dtype.kind in "iuf"
    )
    return [float(mark) for mark in marks if holds_numbers and re.fullmatch(r"-?\d+(\.\d+)?", mark)]


def text_marks(marks: list[str], feature: Feature) -> list[str]:
    """A typed file, such as Parquet, may have had one as a category."""
    levels = set() if feature.levels is None else set(feature.levels.tolist())
    return [mark for mark in marks if mark not in levels]
