"""Removes the training values that a tree does not need, since it may be handed to others."""

from dataclasses import replace

import numpy as np

from fasttree.arrays import AnyArray, Records
from fasttree.data.cleaning import Cleaning, Spellings
from fasttree.data.schema import Feature
from fasttree.kernels.tree.measures import find_tested_levels
from fasttree.tree.structure import copy_of


def without_unused_values(
    nodes: Records, features: tuple[Feature, ...], target: Feature, cleaning: Cleaning | None
) -> dict[str, object]:
    """Returns the fields of a tree that change when its unused values are removed.

    A column keeps its kind, the thresholds that nodes still have, and its levels if any is tested.
    """
    result, by_level = list(features), np.zeros(len(features), bool)
    if n_categorical := sum(feature.levels is not None for feature in features):
        find_tested_levels(nodes, n_categorical, by_level)
    if any(feature.cuts is not None for feature in features):
        nodes = copy_of(nodes)
    for j, feature in enumerate(features):
        if feature.levels is not None and not by_level[j]:
            result[j] = replace(feature, levels=np.empty(0, _empty_type(feature.levels)))
        elif feature.cuts is not None:
            tests = np.flatnonzero((nodes["column"] == j) & (nodes["threshold"] < np.inf))
            used, positions = np.unique(nodes["threshold"][tests], return_inverse=True)
            nodes["threshold"][tests] = positions
            result[j] = replace(feature, cuts=feature.cuts[used.astype(np.int64)])
    if cleaning is not None and cleaning.spellings:
        needed = {f.name: _irregular_spellings(f, cleaning) for f in (*result, target)}
        spellings = {name: texts for name, texts in needed.items() if texts}
        cleaning = replace(cleaning, spellings=spellings)
    return {"nodes": nodes, "features": tuple(result), "cleaning": cleaning}


def _empty_type(levels: AnyArray) -> np.dtype[np.generic]:
    """Drops the width from a text dtype, since it would reveal the length of the longest text."""
    return np.dtype(levels.dtype.kind) if levels.dtype.kind in "US" else levels.dtype


def _irregular_spellings(feature: Feature, cleaning: Cleaning) -> dict[str, str]:
    """Returns the spellings of a column's levels that the general rule would not find."""
    if feature.levels is None or feature.name not in cleaning.spellings:
        return {}
    levels = [level for level in feature.levels.tolist() if isinstance(level, str)]
    by_rule = Spellings(feature.name, levels, replace(cleaning, spellings={}))
    return {
        text: level
        for text, level in cleaning.spellings[feature.name].items()
        if level in by_rule.levels and by_rule.read(text) != level
    }
