"""The result of a scan: every column's scores against the target, and their ranking."""

import math
from collections import defaultdict
from collections.abc import Collection
from copy import copy
from typing import Any

import numpy as np

from fasttree.arrays import MEAN, SQUARES, WEIGHT, AnyArray, Floats, Ints, Mask
from fasttree.criteria import is_regression
from fasttree.data.adapters.arrays import object_array
from fasttree.data.counts import MISSING, begins_run
from fasttree.data.dataset import find_column
from fasttree.data.description import Description
from fasttree.data.encode.categories import Levels
from fasttree.data.thresholds import thresholds_between
from fasttree.display.report import Report
from fasttree.display.values import counted, python_values, show
from fasttree.scores.chance import Chance
from fasttree.scores.formulas import (
    Branches,
    class_weights_in,
    impurities,
    impurity_of,
    nats_per_unit,
    score_classes,
    score_means,
)
from fasttree.scores.identifiers import TELLING, flag_identifiers
from fasttree.scores.repeats import COUNTS, ROWS
from fasttree.scores.statistics import ScanStatistics

_RANK_TIE = 1e-11  # Scores this close, as a share of the target's impurity, rank in column order.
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
        self._merit = scores.get("adjusted_gini", scores["adjusted_gain"]) * ~self.numbers_rows
        impurity = {"entropy": self.entropy, "gini": self.gini}
        order = ranking(-self._merit, impurity.get(statistics.criterion, self.variance))
        order = order[np.argsort(self.numbers_rows[order], kind="stable")]
        rows = counted(statistics.n_rows, "row") + _READINGS[statistics.repeats]
        super().__init__(fields, set(scores), order, f"{show(self.target)}: {rows}, {summary}")

    def says_little(self, gains: Floats) -> Mask:
        """Tells for each gain whether it is only a small share of the target's impurity."""
        return gains < TELLING * (self.entropy if len(self.classes) else self.variance)

    def without(self, hidden: Mask) -> "Scan":
        """Returns a copy that leaves the columns in this mask out of its ranking."""
        scan = copy(self)
        scan._order = self._order[~hidden[self._order]]
        return scan

    def _of_classes(self, branches: Branches, missing: str) -> tuple[dict[str, Floats], str]:
        class_weights = class_weights_in(branches.counts, len(self.classes))
        self.entropy, self.gini = impurity_of(class_weights, self._base)
        scores, weights = score_classes(branches, class_weights, missing, self._base)
        chance = Chance(self._statistics, branches, weights, missing)
        by_chance = chance.of_entropy(class_weights) / nats_per_unit(self._base)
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
        j, counts = find_column(column, self._names), self._statistics.counts
        cells = counts.column == j
        level, label, weight = counts.level[cells], counts.label[cells], counts.weight[cells]
        is_new = begins_run(level)
        branch, levels = np.cumsum(is_new) - 1, level[is_new]
        values = self._values(j, levels[levels != MISSING]) + [None] * int(levels[-1] == MISSING)
        fields: dict[str, AnyArray] = {"value": object_array(values)}
        if is_regression(self._statistics.criterion):
            means = self._statistics.moments[MEAN] + weight[1::2] / weight[::2]
            fields |= {"total": weight[::2], "mean": means}
            return Report(fields, {"mean"}, np.arange(len(levels)))

        histogram = np.zeros((len(self.classes), len(levels)))
        histogram[label, branch] = weight
        total, entropy, gini = impurities(weight, is_new.nonzero()[0])
        last = {"total": total, "entropy": entropy / nats_per_unit(self._base), "gini": gini}
        for value, weights in zip(python_values(self.classes), histogram, strict=True):
            name = str(value)
            while name in fields or name in last:
                name = f"class {name}"
            fields[name] = weights
        return Report(fields | last, {"entropy", "gini"}, np.arange(len(levels)))

    def _values(self, j: int, levels: Ints) -> list[Any]:
        encoding = self._encodings[j]
        if isinstance(encoding, Levels):
            return python_values(encoding.values[levels], encoding.clock)
        if len(levels) < 2:
            return ["any"] * len(levels)
        threshold = show(self._fields["threshold"][j])
        return [f"<= {threshold}", f"> {threshold}"]

    def _brief(self) -> list[str]:
        """Returns the fields that are worth their width on a terminal."""
        left_out = {"conditional_entropy", "conditional_variance", "split_info", "kind"}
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
    by_axis = defaultdict(list)  # The columns of a matrix all have the same.
    for place, j in enumerate(columns.tolist()):
        by_axis[id(data.encodings[j])].append(place)
    axes = [data.axis(columns[places[0]]) for places in by_axis.values()]
    thresholds = np.full(
        data.n_columns, np.nan, float if all(axis.is_plain for axis in axes) else object
    )
    for axis, places in zip(axes, by_axis.values(), strict=True):
        found = thresholds_between(axis, *cuts[places].T)
        thresholds[columns[places]] = (
            found.tolist() if axis.is_plain else object_array(python_values(found, axis.clock))
        )
    return thresholds


def ranking(impurity: Floats, of_target: float) -> Ints:
    """Returns the order, lowest first. Values that differ only by rounding stay in column order."""
    order = np.argsort(impurity)
    run = np.cumsum(np.diff(impurity[order], prepend=0.0) > _RANK_TIE * of_target)
    return np.sort(run * len(order) + order) % len(order)
