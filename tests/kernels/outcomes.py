"""Prints a line for each of many scans and fits, by which two ways to run kernels are compared.

The argument is the number of small tables. With `large`, tables that fill wide vectors follow.
"""

import hashlib
import math
import sys
import warnings

import numpy as np

import fasttree as ft
import workloads
from tests.strategies import tuned

LARGEST = sys.float_info.max
EXTREMES = [-math.inf, -LARGEST, -1e200, -1.0, -5e-324, -0.0, 0.0, 1e-310, 1e300, LARGEST, math.inf]
LEARNERS = [
    ft.ID3Classifier(max_depth=5),
    ft.ID3Classifier(criterion="gain_ratio", prune="pre"),
    ft.ID3Classifier(prune="post", max_depth=5),
    ft.C45Classifier(),
    ft.CARTClassifier(criterion="entropy", max_features=2, random_state=1),
    ft.CARTClassifier(prune="cv"),
    ft.CARTRegressor(min_samples_leaf=2),
    ft.TreeClassifier(),
    ft.TreeRegressor(),
    ft.CARTClassifier(splitter="search", max_depth=2),
    ft.CARTRegressor(splitter="search", max_leaf_nodes=4),
]


def small_table(seed):
    """Python raises where machine code overflows, so these have extreme values and weights."""
    rng = np.random.default_rng(seed)
    n_rows = rng.integers(2, 40)
    columns = {
        "extreme": rng.choice(rng.choice([*EXTREMES, math.nan], rng.integers(2, 8)), n_rows),
        "usual": np.where(rng.random(n_rows) < 0.1, math.nan, rng.normal(size=n_rows).round(1)),
        "level": rng.choice([None, *"abcdef"][seed % 2 : rng.integers(3, 8)], n_rows),
    }
    palettes = [None, None, [0, 1, 2], [0.1, 0.7], [1e-299, 1e-150, 1e-20, 1, 1e49]]
    weights = (palette := palettes[seed % 5]) and [1.0, *rng.choice(palette, n_rows - 1)]
    return ft.Dataset(columns, rng.integers(0, rng.integers(2, 5), n_rows)), weights


def show(name, work, *arguments):
    try:
        content = b"".join(array.tobytes() for array in work(*arguments))
    except ft.InputError as error:  # There may be too few rows to hold any out.
        content = str(error).encode()
    print(name, hashlib.sha256(content).hexdigest()[:16])


def scanned(data, weights, criterion):
    scan = ft.scan(data, criterion=criterion, sample_weight=weights)
    fields = "information", "gain", "adjusted_gain", "missing"
    assert all(np.isfinite(scan[field]).all() for field in fields)
    return [np.asarray(scan[field], float) for field in fields]


def paired(data):
    return [ft.scan_pairs(data)[field] for field in ("interaction", "redundancy")]


def fitted(data, weights, learner):
    tree = learner.fit(data, sample_weight=weights).tree_
    return [tree.nodes, tree.routes, tree.stats, tree.predict(data)]


def show_all(name, data, weights, learners):
    for criterion in ("entropy", "gini", "squared_error"):
        show(f"{name} {criterion}", scanned, data, weights, criterion)
    show(f"{name} pairs", paired, data)
    for learner in learners:
        show(f"{name} {type(learner).__name__}", fitted, data, weights, learner)


def main(n_small, *large):
    warnings.simplefilter("ignore")
    for seed in range(int(n_small)):
        with tuned(**{"small_node_rows": 4, "max_bins": 8} if seed % 4 == 0 else {}):
            show_all(seed, *small_table(seed), [LEARNERS[seed % len(LEARNERS)]])
    if large:
        X, y = workloads.categorical(40_000, 20, levels=(2, 3, 8, 40))
        show_all("codes", ft.Dataset(X, y, "all"), None, LEARNERS[:7])
        show_all("rows of codes", ft.Dataset(np.ascontiguousarray(X), y, "all"), None, [])
        show_all("numbers", ft.Dataset(*workloads.numeric(40_000, 8)), None, LEARNERS)


if __name__ == "__main__":
    main(*sys.argv[1:])
