"""Shows how the target differs among the branches or the intervals of one column."""

import math
from typing import Any

import numpy as np

from fasttree.arrays import MEAN, AnyArray, Floats, Floats2D, Ints
from fasttree.criteria import is_regression
from fasttree.data.adapters.arrays import object_array
from fasttree.data.counts import MISSING, begins_run
from fasttree.data.description import ColumnEncoding
from fasttree.data.encode.categories import Levels
from fasttree.data.encode.numbers import Axis
from fasttree.data.thresholds import thresholds_between
from fasttree.display.report import Report
from fasttree.display.values import python_values, shortened, show
from fasttree.errors import InputError
from fasttree.kernels.core.stats import TINY
from fasttree.scores.formulas import Branches, impurities, nats_per_unit
from fasttree.scores.statistics import ScanStatistics

_BLUR = 0.01  # An edge is printed to within this share of the way to the next.


def evidence(histogram: Floats2D, totals: Floats, half_row: float) -> tuple[Floats, Floats]:
    """Takes branches by two classes. Returns each one's weight of evidence for the first class,
    and its part of the information value. One that lacks a class gets half a row more of both.
    """
    totals = np.maximum(totals, half_row * 1e-12)  # No share may overflow.
    added = half_row * (np.minimum(*histogram.T) == 0)
    first, second = (np.maximum((histogram[:, k] + added) / totals[k], TINY) for k in (0, 1))
    weights = np.log(first) - np.log(second)
    return weights, (first - second) * weights


def information_values(statistics: ScanStatistics, branches: Branches, totals: Floats) -> Floats:
    def of(own: Branches) -> Floats:
        counts, histogram = own.counts, np.zeros((len(own.column), 2))
        histogram[own.is_first_cell.cumsum() - 1, counts.label] = counts.weight
        return own.per_column(evidence(histogram, totals, half_row)[1])

    if not totals.all():
        return np.zeros(branches.n_columns)
    assert statistics.information is not None
    half_row, intervals = statistics.row_weight(totals.sum()) / 2, statistics.information.intervals
    values = of(branches)
    if len(shaped := intervals.columns):
        values[shaped] = of(Branches(intervals.counts, branches.n_columns))[shaped]
    return values


class ColumnCounts:
    """With `by_intervals`, a numeric column has its intervals, and otherwise two sides."""

    def __init__(
        self,
        j: int,
        encoding: ColumnEncoding,
        classes: AnyArray,
        statistics: ScanStatistics,
        by_intervals: bool,
    ) -> None:
        self._statistics, self._classes = statistics, python_values(classes)
        self._is_regression = is_regression(statistics.criterion)
        counts, edges = statistics.counts, statistics.cuts[statistics.numeric == j]
        if by_intervals and statistics.information:
            intervals = statistics.information.intervals
            for i in np.flatnonzero(intervals.columns == j):
                counts, edges = intervals.counts, intervals.edges[i, : intervals.n_intervals[i] - 1]
        cells = counts.column == j
        level, self._label, self._weight = (
            field[cells] for field in (counts.level, counts.label, counts.weight)
        )
        self._is_new = begins_run(level)
        levels = level[self._is_new]
        self.histogram = np.zeros((len(levels), 2 if self._is_regression else len(classes)))
        self.histogram[self._is_new.cumsum() - 1, self._label] = self._weight
        self.totals = self.histogram[:, 0] if self._is_regression else self.histogram.sum(axis=1)
        known, self.is_ordered = levels[levels != MISSING], isinstance(encoding, Axis)
        self._limits: list[Any] = []
        if isinstance(encoding, Levels):
            self.values = python_values(encoding.values[known], encoding.clock)
        elif len(known) < 2:
            self.values = ["any"] * len(known)
        else:
            self._limits = [_value_at(encoding, *edge) for edge in edges.tolist()]
            self.values = _intervals(self._limits, edges, encoding.is_plain)
        self.values += [None] * (len(levels) - len(known))

    @property
    def means(self) -> Floats:
        return self._statistics.moments[MEAN] + self.histogram[:, 1] / self.totals

    def with_impurities(self, base: float) -> Report:
        if self._is_regression:
            return self._report({}, {"total": self.totals, "mean": self.means}, {"mean"})
        total, entropy, gini = impurities(self._weight, self._is_new.nonzero()[0])
        last = {"total": total, "entropy": entropy / nats_per_unit(base), "gini": gini}
        return self._report({}, last, {"entropy", "gini"})

    def with_rates(self, positive: Any = None) -> Report:
        first: dict[str, AnyArray] = {"rows": self.totals}
        if self.is_ordered:
            limits = self._limits + [math.nan] * (len(self.values) - len(self._limits))
            are_floats = all(isinstance(limit, float) for limit in limits)
            first["upper"] = np.array(limits) if are_floats else object_array(limits)
        if len(self._classes) != 2:
            if positive is not None:
                raise InputError("`positive` needs a target of two classes. Leave it out.")
            return self._report(
                first, {"mean": self.means} if self._is_regression else {}, {"mean"}
            )
        k, totals = self.position_of(positive), self.histogram.sum(axis=0)
        half_row = self._statistics.row_weight(totals.sum()) / 2
        weights = evidence(self.histogram, np.where(totals > 0, totals, np.nan), half_row)[0]
        last = {
            "rate": self.histogram[:, k] / self.totals,
            "woe": (weights if k else -weights) + 0.0,
        }
        title = f"The rate is the share of {show(self._classes[k])}."
        return self._report(first, last, set(last), title)

    def position_of(self, positive: Any) -> int:
        """By default the class of interest is 1 or True, or else the rarer one."""
        if positive is None:
            totals = self.histogram.sum(axis=0)
            return int(self._classes == [0, 1] or totals[1] <= totals[0])
        if positive not in self._classes:
            raise InputError(f"There is no class {positive!r}. The classes are {self._classes}.")
        return self._classes.index(positive)

    def _report(
        self,
        first: dict[str, AnyArray],
        last: dict[str, AnyArray],
        scores: set[str],
        title: str = "",
    ) -> Report:
        fields = {"value": object_array(self.values), **first}
        for value, weights in zip(self._classes, self.histogram.T, strict=False):
            name = str(value)
            while name in fields or name in last:
                name = f"class {name}"
            fields[name] = weights
        order: Ints = np.arange(len(self.values))
        return _CountsReport(fields | last, scores & set(last), order, title, "upper" in first)


class _CountsReport(Report):
    def __init__(
        self,
        fields: dict[str, AnyArray],
        scores: set[str],
        order: Ints,
        title: str,
        has_upper: bool,
    ) -> None:
        super().__init__(fields, scores, order, title)
        self._has_upper = has_upper

    def _brief(self) -> list[str]:
        return [field for field in self if field != "upper" or not self._has_upper]


def _value_at(axis: Axis, below: float, above: float) -> Any:
    """Returns an edge in the column's own type. It is the one value that is known, or between."""
    if math.isnan(below) or math.isnan(above):
        stored = np.array([above if math.isnan(below) else below]) + 0.0
        found = stored.astype(np.float32) if axis.from_float32 else stored
        found = found if axis.is_plain else axis.exact_values(stored)
    else:
        found = thresholds_between(axis, np.array([below]) + 0.0, np.array([above]))
    return python_values(found, axis.clock)[0]


def _intervals(limits: list[Any], edges: Floats2D, is_plain: bool) -> list[str]:
    texts, is_strict = list(map(show, limits)), np.isnan(edges[:, 0]).tolist()
    for i, (limit, (below, above)) in enumerate(zip(limits, edges.tolist(), strict=True)):
        if is_plain and (math.isnan(below) or math.isnan(above)):
            apart = [abs(limit - other) for other in limits if other != limit]
            reach = _BLUR * min(apart, default=abs(limit))
            below, above = limit - reach, limit + reach
        texts[i] = show(shortened(limit, below, above)) if is_plain else texts[i]
    labels = [f"{'<' if is_strict[0] else '<='} {texts[0]}"]
    for i in range(1, len(texts)):
        if limits[i - 1] == limits[i] and is_strict[i - 1]:
            labels.append(f"= {texts[i]}")
            continue
        opening, closing = "[" if is_strict[i - 1] else "(", ")" if is_strict[i] else "]"
        labels.append(f"{opening}{texts[i - 1]}, {texts[i]}{closing}")
    return [*labels, f"{'>=' if is_strict[-1] else '>'} {texts[-1]}"]
