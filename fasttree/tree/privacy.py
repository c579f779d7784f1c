"""Takes out of a tree the training values that it does not need: it may be handed to others."""

from dataclasses import replace

import numpy as np

from fasttree.arrays import Array
from fasttree.data.cleaning import Cleaning, Spellings
from fasttree.data.schema import Feature


def without_unused_values(
    nodes: Array, features: tuple[Feature, ...], target: Feature, cleaning: Cleaning | None
) -> dict[str, object]:
    """The fields of a Tree that change. A column keeps its kind, and its levels only if some node
    tests them. It keeps only the thresholds that nodes still have.
    """
    nodes, result = nodes.view(np.uint8).copy().view(nodes.dtype), list(features)
    by_level = set(np.unique(nodes["column"][nodes["n_routes"] > 0]).tolist())
    for j, feature in enumerate(features):
        if feature.levels is not None and j not in by_level:
            result[j] = replace(feature, levels=np.empty(0, _empty_type(feature.levels)))
        elif feature.cuts is not None:
            tests = np.flatnonzero((nodes["column"] == j) & (nodes["threshold"] < np.inf))
            used, positions = np.unique(nodes["threshold"][tests], return_inverse=True)
            nodes["threshold"][tests] = positions
            result[j] = replace(feature, cuts=feature.cuts[used.astype(np.int64)])
    if cleaning is not None and cleaning.spellings:
        needed = {own.name: _irregular_spellings(own, cleaning) for own in (*result, target)}
        cleaning = replace(cleaning, spellings={name: own for name, own in needed.items() if own})
    return {"nodes": nodes, "features": tuple(result), "cleaning": cleaning}


def _empty_type(levels: Array) -> np.dtype[np.generic]:
    """Even the length of the longest text is a fact about the rows."""
    return np.dtype(levels.dtype.kind) if levels.dtype.kind in "US" else levels.dtype


def _irregular_spellings(feature: Feature, cleaning: Cleaning) -> dict[str, str]:
    """Those of the column's levels that the general rule would not find."""
    if feature.levels is None or feature.name not in cleaning.spellings:
        return {}
    levels = [level for level in feature.levels.tolist() if isinstance(level, str)]
    by_rule = Spellings(feature.name, levels, replace(cleaning, spellings={}))
    return {
        text: level
        for text, level in cleaning.spellings[feature.name].items()
        if level in by_rule.levels and by_rule.read(text) != level
    }
