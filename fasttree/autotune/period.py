"""Scores a tree that tests a date on the latest rows, as if they were still to come.

Random folds put each day on both sides, so their score says nothing about the next day.
"""

import math
from collections.abc import Callable

import numpy as np

from fasttree.arrays import AnyArray, Floats
from fasttree.autotune.choices import LatestPeriod
from fasttree.data.dataset import Dataset
from fasttree.display.values import python_values
from fasttree.scores.losses import ValueScores
from fasttree.scores.observations import Observations
from fasttree.scores.repeats import target_of
from fasttree.tree.fitted import FittedTree

_LATEST_SHARE = 0.2


def score_latest_period(
    tree: FittedTree,
    refit: Callable[[Observations], FittedTree],
    data: Dataset,
    observations: Observations,
) -> LatestPeriod | None:
    """Holds out the latest rows by the tree's most important date. Without one, returns None."""
    dates = [
        j
        for j in tree.tested_columns
        if (cuts := tree.features[j].cuts) is not None
        and cuts.dtype.kind == "M"
        and (tree.nodes["threshold"][tree.nodes["column"] == j] < np.inf).any()
    ]
    if not dates:
        return None
    j = max(dates, key=tree.importances.__getitem__)
    rows, times = observations.rows(data.n_rows), data.cells.column(j)
    rows = rows[~np.isnan(times[rows])]
    start = np.quantile(
        times[rows], 1 - _LATEST_SHARE, method="inverted_cdf", weights=observations.counts_of(rows)
    )
    start = times[rows][times[rows] > start].min(initial=times[rows].max())
    latest = rows[times[rows] >= start]
    earlier = refit(observations.without(latest, observations.counts_of(latest), data.n_rows))

    answers = earlier.node_answers[earlier.walker(data, 1).ends(latest)[0]]
    truths, weights = target_of(data, tree.is_regression)[latest], observations.weights_of(latest)
    score = _score(truths, answers, weights, tree.is_regression)
    root_answers = np.full(len(latest), earlier.node_answers[0])
    baseline = _score(truths, root_answers, weights, tree.is_regression)
    first_day = python_values(data.axis(j).exact_values(np.array([start])), data.axis(j).clock)[0]
    return LatestPeriod(data.names[j], first_day, score, baseline)


def _score(truths: AnyArray, answers: AnyArray, weights: Floats, regression: bool) -> float:
    if not regression:
        return float(np.average(truths == answers, weights=weights))
    r2 = ValueScores(0.0).add(truths, answers, weights).result()["r2"]
    return math.nan if r2 is None else float(r2)
