"""The result of a scan: every column's scores against the target, and their ranking."""

import math
from collections import defaultdict
from collections.abc import Collection
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from fasttree.arrays import MEAN, SQUARES, WEIGHT, AnyArray, Floats, Ints, Mask
from fasttree.criteria import is_regression
from fasttree.data.adapters.arrays import object_array
from fasttree.data.counts import MISSING
from fasttree.data.description import Description, find_column
from fasttree.data.thresholds import thresholds_between
from fasttree.display.report import Report
from fasttree.display.values import counted, python_values, shortened, show
from fasttree.scores.chance import Chance
from fasttree.scores.column_counts import ColumnCounts, information_values
from fasttree.scores.drawing import Charts, page
from fasttree.scores.formulas import (
    Branches,
    class_weights_in,
    impurity_of,
    nats_per_unit,
    score_classes,
    score_means,
)
from fasttree.scores.identifiers import TELLING, flag_identifiers
from fasttree.scores.information import Information
from fasttree.scores.repeats import COUNTS, ROWS
from fasttree.scores.statistics import ScanStatistics

_RANK_TIE = 1e-11  # Scores this close, as a share of the target's impurity, rank in column order.
_RANKED_BY = "adjusted_gini", "information", "adjusted_gain"
_MOST_CHARTS = 200
_READINGS = {"": "", COUNTS: " (the weights are counts)", ROWS: " (the weights are not counts)"}


class Scan(Report):
    """The scores of every column of a table.

    `scan["gain"]` is an array in column order, as is every field that docs/scan.md lists.
    Printing it, `to_text`, `to_pandas`, `to_polars` and `to_dicts` rank the columns, best first.

    Attributes:
        target: The name of the target.
        classes: The target's values, sorted. A numeric target has none.
        entropy: The entropy of the classes, or NaN for a numeric target.
        gini: The Gini impurity of the classes, or NaN for a numeric target.
        variance: The variance of a numeric target, or NaN for classes.
        repeats: "counts" if the weights were read as counts, "rows" if not, or "" without weights.
        left_out: For each column, whether it is an identifier that a self-tuning tree leaves out.
    """

    def __init__(
        self,
        data: Description,
        statistics: ScanStatistics,
        missing: str = "category",
        base: float = 2,
        keep: Collection[str] = (),
    ) -> None:
        self.target, self._names, self._encodings = data.target.name, data.names, data.encodings
        self._statistics, self._base, self.repeats = statistics, base, statistics.repeats
        self.entropy = self.gini = self.variance = math.nan
        regression = is_regression(statistics.criterion)
        self.classes = np.empty(0) if regression else data.classes
        branches = Branches(statistics.counts, data.n_columns)
        score = self._of_means if regression else self._of_classes
        scores, summary = score(branches, missing)

        if statistics.information is not None:
            scores = self._with_information(scores, branches, statistics.information)

        levels = np.bincount(branches.column[branches.is_known], minlength=data.n_columns)
        n_missing = _missing_rows(statistics, data.n_columns)
        is_weighted = statistics.all_squares != statistics.n_rows or statistics.repeats == COUNTS
        identifier, self.left_out = flag_identifiers(
            data, levels, statistics.n_rows - n_missing, statistics.numberings, is_weighted
        )
        if (identifier & ~self.left_out).any():
            # Whether a value is missing may well matter, so only the known values are judged.
            of_known = score(branches, "scale")[0] if n_missing.any() else scores
            self.left_out |= identifier & self.says_little(of_known["adjusted_gain"])
        if keep:
            self.left_out &= ~np.isin(data.names, list(keep))
        fields = {
            "column": object_array(data.names),
            "kind": object_array(["categorical", "numeric"])[data.is_numeric.view(np.uint8)],
            "levels": levels,
            "missing": n_missing,
            "threshold": _thresholds(data, statistics),
            **scores,
            "identifier": identifier,
        }
        # In a table that is sorted by class a row's number gains everything, and predicts nothing.
        self.numbers_rows = self.left_out & data.is_numeric
        by = next(field for field in _RANKED_BY if field in scores)
        self._merit = scores[by] * ~self.numbers_rows
        if regression:  # Bins cannot tell the closest fits apart, but the variance can.
            order = ranking(-scores["adjusted_gain"], self.variance)
            order = order[ranking(-self._merit[order], 1.0)]
        else:
            order = ranking(-self._merit, self.gini if by == "adjusted_gini" else self.entropy)
        order = order[np.argsort(self.numbers_rows[order], kind="stable")]
        rows = counted(statistics.n_rows, "row") + _READINGS[statistics.repeats]
        super().__init__(fields, set(scores), order, f"{show(self.target)}: {rows}, {summary}")

    def says_little(self, gains: Floats) -> Mask:
        """Tells for each gain whether it is only a small share of the target's impurity."""
        return gains < TELLING * (self.entropy if len(self.classes) else self.variance)

    def ranked(self) -> Ints:
        """Returns the positions of the columns, best first."""
        return self._order.copy()

    def without(self, hidden: Mask) -> "Scan":
        """Returns a copy that leaves the columns in this mask out of its ranking."""
        scan = copy(self)
        scan._order = self._order[~hidden[self._order]]
        return scan

    def _with_information(
        self, scores: dict[str, Floats], branches: Branches, found: Information
    ) -> dict[str, Floats]:
        information, statistics = found.nats / nats_per_unit(self._base), self._statistics
        if len(self.classes):
            # One threshold at just the right place may say more than any bins of equal weight.
            adjusted, shaped = scores["adjusted_gain"], found.intervals.columns
            best = np.maximum(information[shaped], adjusted[shaped])
            # Only `adjusted_gain` allows for weights that differ by class.
            replaced = statistics.numeric if found.has_even_weights else slice(None)
            information[replaced], information[shaped] = adjusted[replaced], best
        scores = {"information": information, **scores}
        if len(self.classes) == 2:
            totals = self._class_weights
            scores["information_value"] = information_values(statistics, branches, totals)
        return scores

    def _of_classes(self, branches: Branches, missing: str) -> tuple[dict[str, Floats], str]:
        class_weights = class_weights_in(branches.counts, len(self.classes))
        self._class_weights = class_weights
        self.entropy, self.gini = impurity_of(class_weights, self._base)
        scores, weights = score_classes(branches, class_weights, missing, self._base)
        chance = Chance(self._statistics, branches, weights, missing)
        by_chance = chance.of_entropy(class_weights, self._statistics.class_rows) / nats_per_unit(
            self._base
        )
        adjusted = {"adjusted_gain": _beyond_chance(scores["gain"], by_chance, self.entropy)}
        if self._statistics.criterion == "gini":
            fall = self.gini - scores["gini_index"]
            by_chance = chance.of_gini(class_weights)
            adjusted["adjusted_gini"] = _beyond_chance(fall, by_chance, self.gini)
        classes = counted(len(self.classes), "class", "classes")
        return adjusted | scores, f"{classes}, entropy {self.entropy:.4f}, Gini {self.gini:.4f}"

    def _of_means(self, branches: Branches, missing: str) -> tuple[dict[str, Floats], str]:
        moments = self._statistics.moments
        self.variance = float(moments[SQUARES] / moments[WEIGHT])
        scores, weights = score_means(branches, moments, missing)
        chance = Chance(self._statistics, branches, weights, missing)
        by_chance = chance.of_variance(self.variance)
        adjusted = {"adjusted_gain": _beyond_chance(scores["gain"], by_chance, self.variance)}
        return adjusted | scores, f"mean {moments[MEAN]:.6g}, variance {self.variance:.6g}"

    def counts(self, column: str | int) -> Report:
        """Returns the class counts of a column's values, with their totals, entropy and Gini.

        A numeric column has the two sides of its best threshold. Missing values come last, as None.
        For a numeric target, each value has its total and its mean.
        """
        return self._column(column, False).with_impurities(self._base)

    def bins(self, column: str | int, positive: Any = None) -> Report:
        """Returns a column's levels or intervals, with their rows and how the target differs.

        Classes have their counts, and a numeric target its `mean`. Two classes also have the `rate`
        of one, and the weight of evidence against it, `woe`. Missing values come last, as None.

        Args:
            column: The column's name or position.
            positive: The class whose rate is shown. By default it is 1 or True, or else the rarer.
        """
        return self._column(column, True).with_rates(positive)

    def _column(self, column: str | int, by_intervals: bool) -> ColumnCounts:
        j = find_column(column, self._names)
        return ColumnCounts(j, self._encodings[j], self.classes, self._statistics, by_intervals)

    def to_html(self) -> str:
        """Returns a page with the ranking, and a chart and the bins of each of the best columns."""
        columns, charts = self._charted()
        sections = [
            (
                show(self._names[j]),
                charts.of(column, 360, 120),
                column.with_rates()._html(_MOST_CHARTS),
            )
            for j, column in zip(self._order.tolist(), columns, strict=False)
        ]
        return page(f"What the columns say about {show(self.target)}", self._repr_html_(), sections)

    def _charted(self) -> tuple[list[ColumnCounts], Charts]:
        columns = [self._column(j, True) for j in self._order[:_MOST_CHARTS].tolist()]
        return columns, Charts(columns, self.classes, show(self.target))

    def _repr_html_(self) -> str:
        columns, charts = self._charted()
        drawn = [charts.of(column, 160, 24) for column in columns]
        return self._html(None, drawn, charts.legend)

    def _shown(self, field: str, row: dict[str, Any]) -> str:
        if field != "threshold" or not isinstance(row[field], float) or math.isnan(row[field]):
            return super()._shown(field, row)
        return show(shortened(row[field], *self._cut_of[row["column"]]))

    @cached_property
    def _cut_of(self) -> dict[str, list[float]]:
        names = map(self._names.__getitem__, self._statistics.numeric.tolist())
        return dict(zip(names, self._statistics.cuts.tolist(), strict=True))

    def _brief(self) -> list[str]:
        """Returns the fields that are worth their width on a terminal."""
        left_out = {"conditional_entropy", "conditional_variance", "split_info", "kind"}
        left_out |= {"adjusted_gain", "information_value"}
        left_out |= {field for field in ("missing", "identifier") if not self[field].any()}
        left_out |= {"threshold"} if (self["kind"] == "categorical").all() else set()
        return [field for field in self if field not in left_out]

    def _bars(self) -> list[float]:
        merit = self._merit[self._order]
        return (merit / (merit[0] if merit[0] > 0 else 1.0)).tolist()


def _missing_rows(statistics: ScanStatistics, n_columns: int) -> Ints:
    counts, n_missing = statistics.counts, np.zeros(n_columns, np.int64)
    if statistics.repeats != COUNTS:
        n_missing[list(counts.n_missing)] = list(counts.n_missing.values())
        return n_missing
    cells = counts.level == MISSING
    if is_regression(statistics.criterion):
        cells &= counts.label == WEIGHT
    weights = np.bincount(counts.column[cells], counts.weight[cells], n_columns)
    return np.rint(weights).astype(np.int64)


def _beyond_chance(gain: Floats, chance: Floats, whole: float) -> Floats:
    adjusted = gain - np.minimum(chance, whole)
    return np.where(np.abs(adjusted) > 1e-13 * whole, adjusted, 0.0)


def _thresholds(data: Description, statistics: ScanStatistics) -> AnyArray:
    """Returns each column's threshold or NaN, as objects if some threshold is not a float."""
    has_cut = ~np.isnan(statistics.cuts[:, 0])
    columns, cuts = statistics.numeric[has_cut], statistics.cuts[has_cut]
    by_axis: dict[int, Any] = defaultdict(list)
    if len(columns) and len(set(map(id, data.encodings))) == 1:  # So it is in a matrix.
        by_axis[0] = np.arange(len(columns))
    for place, j in enumerate(() if by_axis else columns.tolist()):
        by_axis[id(data.encodings[j])].append(place)
    axes = [data.axis(columns[places[0]]) for places in by_axis.values()]
    thresholds = np.full(
        data.n_columns, np.nan, float if all(axis.is_plain for axis in axes) else object
    )
    for axis, places in zip(axes, by_axis.values(), strict=True):
        found = thresholds_between(axis, *cuts[places].T)
        thresholds[columns[places]] = (
            found if axis.is_plain else object_array(python_values(found, axis.clock))
        )
    return thresholds


def ranking(impurity: Floats, of_target: float) -> Ints:
    """Returns the order, lowest first. Values that differ only by rounding stay in column order."""
    order = np.argsort(impurity)
    run = np.cumsum(np.diff(impurity[order], prepend=0.0) > _RANK_TIE * of_target)
    return np.sort(run * len(order) + order) % len(order)
