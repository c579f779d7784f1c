"""Checks everything that kernels and exports take for granted about a loaded tree."""

from itertools import chain

import numpy as np

from fasttree.arrays import MEAN, N_SUMS, AnyArray, Int32s, Records
from fasttree.criteria import CRITERIA
from fasttree.data.cleaning import Cleaning
from fasttree.data.schema import Feature
from fasttree.data.spelling.marks import STYLES
from fasttree.data.values import TIME_OF_DAY, UTC
from fasttree.kernels.core.records import LEAF, SHARED
from fasttree.tree.fitted import FittedTree
from fasttree.tree.origin import Origin


def require(holds: object, claim: str) -> None:
    if not np.all(holds):  # type: ignore[call-overload]
        raise ValueError(f"it is not true that {claim}")


def check_tree(tree: FittedTree) -> None:
    """Raises a ValueError that says what is wrong. It calls no kernel."""
    require(tree.criterion in CRITERIA, "the criterion is known")
    is_named = isinstance(tree.target, str) and isinstance(tree.has_names, bool)
    require(is_named, "the target has a name")
    names = {feature.name for feature in tree.features}
    require(len(names) == len(tree.features) > 0, "column names differ")
    if tree.cleaning is not None:
        _check_cleaning(tree.cleaning, [*tree.features, tree.target_feature])
    for feature in tree.features:
        _check_feature(feature)
    _check_shape(tree.nodes, len(tree.features))
    _check_tests(tree)
    _check_stats(tree)
    if tree.origin is not None:
        _check_origin(tree.origin, len(tree.classes), len(tree.features))
        require(
            all(tree.features[j].is_plain for j in tree.origin.whole), "whole columns are numeric"
        )


def _differ(values: AnyArray) -> bool:
    return len(set(values.tolist())) == len(values) and bool((values == values).all())


def _check_cleaning(cleaning: Cleaning, features: list[Feature]) -> None:
    texts = [*cleaning.missing_values, *cleaning.styles.values()]
    texts += [level for spellings in cleaning.spellings.values() for level in spellings.values()]
    require(set(map(type, texts)) <= {str}, "`cleaning` has only texts")
    years = cleaning.first_years.values()
    require([type(year) is int and 1000 <= year <= 9900 for year in years], "first_years are years")
    for feature in features:
        fitting = STYLES.get(feature.holds, list(chain(*STYLES.values())))
        style = cleaning.styles.get(feature.name, "")
        require(style in ("", *fitting), f"the style of column {feature.name!r} is known")


def _check_feature(feature: Feature) -> None:
    about = f"column {feature.name!r}"
    is_clock_known = feature.clock in ("", UTC, TIME_OF_DAY)
    require(isinstance(feature.name, str) and is_clock_known, f"{about} is described")
    require(feature.levels is None or _differ(feature.levels), f"the levels of {about} differ")
    time_type = feature.time_type
    require(time_type is None or time_type.kind in "mM", f"{about} has a type of time")
    if feature.cuts is not None:
        rise = feature.levels is None and (feature.cuts[:-1] < feature.cuts[1:]).all()
        require(rise, f"the cuts of {about} rise")
        kinds = "iufO" if time_type is None else time_type.kind
        require(feature.cuts.dtype.kind in kinds, f"the cuts of {about} are of its type")


def _tiles(starts: Int32s, lengths: Int32s, first: int, stop: int) -> bool:
    """Tells whether the runs cover each place from `first` up to `stop` exactly once."""
    order = np.argsort(starts)
    ends = first + lengths[order].astype(np.int64).cumsum()
    return np.array_equal(np.append(starts[order], stop), np.append(first, ends))


def _check_shape(nodes: Records, n_columns: int) -> None:
    require(len(nodes) > 0, "there is a root")
    columns = nodes["column"]
    require((columns >= LEAF) & (columns < n_columns), "every node tests a column that exists")
    is_leaf = columns == LEAF
    leaves, inner = nodes[is_leaf], nodes[~is_leaf]
    for field in ("first_child", "n_children", "missing_branch", "first_route", "n_routes"):
        require(leaves[field] == 0, "leaves have no branches")
    first_child, n_children = inner["first_child"], inner["n_children"]
    require((n_children >= 2) & (inner["n_routes"] >= 0), "other nodes have two children or more")
    require(first_child > np.flatnonzero(~is_leaf), "children come after their parents")
    require(_tiles(first_child, n_children, 1, len(nodes)), "each node has one parent")


def _check_tests(tree: FittedTree) -> None:
    inner, routes = tree.nodes[tree.nodes["column"] != LEAF], tree.routes
    level_counts = np.array([-1 if f.levels is None else len(f.levels) for f in tree.features])
    n_levels = level_counts[inner["column"]]
    shares = inner["missing_branch"] == SHARED
    is_binary = (inner["n_children"] == 2) & np.isin(inner["missing_branch"], [0, 1])
    require(
        is_binary | (shares & (not tree.is_regression)), "missing values go to a branch that exists"
    )
    n_levels[(inner["threshold"] == np.inf) & ~shares] = -1  # "Is missing" suits any column.
    require((inner["n_routes"] > 0) == (n_levels >= 0), "categories, and only they, have routes")

    numeric = inner[n_levels < 0]
    is_complete = (numeric["n_children"] == 2) & ~np.isnan(numeric["threshold"])
    require(is_complete, "a cut has a threshold and two sides")
    numeric = numeric[numeric["threshold"] != np.inf]
    for j in np.flatnonzero(np.bincount(numeric["column"])):
        feature, thresholds = tree.features[j], numeric["threshold"][numeric["column"] == j]
        if feature.cuts is not None or feature.time_type is not None:
            listed = np.arange(0 if feature.cuts is None else len(feature.cuts))
            is_listed = np.isin(thresholds, listed)
            require(is_listed, f"the thresholds of column {feature.name!r} are among its cuts")

    order = np.flatnonzero(n_levels >= 0)
    order = order[np.argsort(inner["first_route"][order])]
    first_route, n_routes = inner["first_route"][order], inner["n_routes"][order]
    require(_tiles(first_route, n_routes, 0, len(routes)), "each route has one node")
    owner, level, branch = np.repeat(order, n_routes), routes["level"], routes["branch"]
    require((level >= 0) & (level < n_levels[owner]), "routes name levels that exist")
    require((np.diff(level) > 0) | (np.diff(owner) != 0), "a node's routes are in level order")
    n_branches = inner["n_children"][owner]
    require((branch >= 0) & (branch < n_branches), "routes name branches that exist")
    in_turn = branch == np.arange(len(routes)) - inner["first_route"][owner]
    complete = (inner["n_routes"] == inner["n_children"])[owner]
    require((in_turn & complete) | ~shares[owner], "a branch per level has each level in turn")


def _check_stats(tree: FittedTree) -> None:
    stats, n_classes = tree.stats, len(tree.classes)
    require((n_classes == 0) == tree.is_regression and _differ(tree.classes), "the classes differ")
    is_permutation = np.array_equal(np.sort(tree.preference), np.arange(n_classes))
    require(is_permutation, "the preference lists each class once")
    require(stats.shape == (tree.n_nodes, (n_classes or N_SUMS) + 1), "each node has its stats")
    amounts = np.delete(stats, MEAN, axis=1) if tree.is_regression else stats
    are_finite = (np.abs(stats) < 1e300).all()
    require(are_finite and (amounts >= 0).all(), "stats are finite, and weights not negative")
    require(tree.node_weights > 0, "each node has weight")
    if (estimates := tree.estimates) is not None:
        require(estimates.shape == (tree.n_nodes, n_classes or 1), "each node has its estimates")
        require(np.abs(estimates) < 1e300, "estimates are finite")
        require(
            tree.is_regression or ((estimates >= 0).all() and np.allclose(estimates.sum(1), 1)),
            "a node's estimates are shares",
        )


def _are_amounts(values: object) -> bool:
    return isinstance(values, list) and all(
        type(value) in (int, float) and 0 <= value < 1e300 for value in values
    )


def _check_origin(origin: Origin, n_classes: int, n_columns: int) -> None:
    require(
        origin.positive is None
        or (type(origin.positive) is int and 0 <= origin.positive < n_classes),
        "the positive class exists",
    )
    for columns in (origin.hidden, origin.with_missing or [], origin.whole, origin.flags):
        require(
            isinstance(columns, list)
            and all(type(j) is int and 0 <= j < n_columns for j in columns),
            "the columns that the origin lists exist",
        )
    require(
        isinstance(origin.algorithm, str)
        and isinstance(origin.splitter, str)
        and isinstance(origin.has_counts, bool)
        and isinstance(origin.criterion, str | None)
        and _are_amounts([origin.min_samples_leaf, origin.min_weight_fraction_leaf]),
        "the origin has the options of a fit",
    )
    if (weights := origin.class_weights) is not None:
        require(_are_amounts(weights) and len(weights) == n_classes, "each class has a weight")
    if (curve := origin.curve) is not None:
        require(
            isinstance(curve.measure, str)
            and _are_amounts(curve.errors)
            and _are_amounts(curve.n_leaves)
            and len(curve.errors) == len(curve.n_leaves)
            and min(curve.n_leaves, default=0) >= 1,
            "the curve has an error for each size",
        )
