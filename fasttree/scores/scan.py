"""Scores every column of a Dataset against its target."""

from typing import Any

import numpy as np

from fasttree.data.arrays import object_array
from fasttree.data.categories import Levels
from fasttree.data.counts import GAP, Counts, count_levels
from fasttree.data.dataset import Dataset, find_column
from fasttree.errors import check_choice
from fasttree.export.display import counted, python_values, show
from fasttree.export.report import Report
from fasttree.kernels.jit import Array
from fasttree.kernels.records import ENTROPY, GINI
from fasttree.scores.formulas import (
    MISSING_POLICIES,
    impurities,
    impurity_of,
    nats_per_unit,
    score_columns,
)
from fasttree.scores.numeric import cut_columns

CRITERIA = {"entropy": ENTROPY, "gini": GINI}
_SCORES = ("conditional_entropy", "gain", "split_info", "gain_ratio", "gini_index")
_RANK_TIE = 1e-11  # scores this close, as a share of the target's impurity, rank in column order


class Scan(Report):
    """The scores of every column of a table.

    `scan["gain"]` is an array in column order; so are column, kind, levels, missing, threshold,
    conditional_entropy, split_info, gain_ratio and gini_index. Printing it, `to_pandas`,
    `to_polars` and `to_dicts` rank the columns, best first.

    Attributes:
        target: The name of the target.
        classes: Its values, sorted.
        entropy: Its entropy.
        gini: Its Gini impurity.
    """

    def __init__(
        self,
        data: Dataset,
        weights: Array,
        missing: str,
        criterion: str,
        base: float,
        n_threads: int,
    ) -> None:
        check_choice("missing", missing, MISSING_POLICIES)
        check_choice("criterion", criterion, CRITERIA)
        nats_per_unit(base)
        self.target, self.classes = data.target.name, data.classes
        self._names, self._meanings, self._n_rows, self._base = (
            data.names,
            data.meanings,
            data.n_rows,
            base,
        )

        labels, n_classes = data.target.labels, len(self.classes)
        categorical = np.flatnonzero(~data.is_numeric)
        by_level = count_levels(data.cells, categorical, labels, n_classes, weights, n_threads)
        by_cut, cuts = cut_columns(data, CRITERIA[criterion], weights, n_threads)
        self._counts = counts = Counts.joined([by_level, *by_cut])

        first = counts.column == 0  # any column's table holds every row
        class_weights = np.bincount(counts.label[first], counts.weight[first], n_classes)
        self.entropy, self.gini = impurity_of(class_weights, base)
        scores = score_columns(counts, class_weights, data.n_columns, missing, base)
        n_missing = np.zeros(data.n_columns, np.int64)
        n_missing[list(counts.n_missing)] = list(counts.n_missing.values())
        fields = {
            "column": object_array(data.names),
            "kind": object_array(["categorical", "numeric"])[data.is_numeric.view(np.uint8)],
            "levels": scores["levels"],
            "missing": n_missing,
            "threshold": _thresholds(data, cuts),
        }
        whole = self.gini if criterion == "gini" else self.entropy
        self._merit = whole - scores["gini_index" if criterion == "gini" else "conditional_entropy"]
        title = (
            f"{show(self.target)}: {counted(data.n_rows, 'row')}, "
            f"{counted(len(self.classes), 'class', 'classes')}, "
            f"entropy {self.entropy:.4f}, Gini {self.gini:.4f}"
        )
        fields |= {name: scores[name] for name in _SCORES}
        super().__init__(fields, set(_SCORES), _ranking(-self._merit, whole), title)

    def counts(self, column: str | int) -> Report:
        """One column's values by classes, with each value's total, entropy and Gini impurity.

        A numeric column has the two sides of its best cut. Gaps come last, as the value None.
        """
        j = find_column(column, self._names)
        own = self._counts.column == j
        level, label, weight = (
            self._counts.level[own],
            self._counts.label[own],
            self._counts.weight[own],
        )
        is_new = np.diff(level, prepend=-2) != 0
        branch, levels = np.cumsum(is_new) - 1, level[is_new]
        table = np.zeros((len(self.classes), len(levels)))
        table[label, branch] = weight
        total, entropy, gini = impurities(branch, weight, len(levels))

        values = self._values(j, levels[levels != GAP]) + [None] * int(levels[-1] == GAP)
        fields = {"value": object_array(values)}
        last = {"total": total, "entropy": entropy / nats_per_unit(self._base), "gini": gini}
        for value, weights in zip(python_values(self.classes), table, strict=True):
            name = str(value)
            while name in fields or name in last:
                name = f"class {name}"
            fields[name] = weights
        return Report(fields | last, {"entropy", "gini"}, np.arange(len(levels)))

    def _values(self, j: int, levels: Array) -> list[Any]:
        meaning = self._meanings[j]
        if isinstance(meaning, Levels):
            return python_values(meaning.values[levels], meaning.clock)
        if len(levels) < 2:
            return ["any"] * len(levels)
        threshold = show(self._fields["threshold"][j])
        return [f"<= {threshold}", f"> {threshold}"]

    def _brief(self) -> list[str]:
        """What fits on a terminal."""
        left_out = {"conditional_entropy", "split_info", "kind"}
        left_out |= {"missing"} if not self["missing"].any() else set()
        left_out |= {"threshold"} if (self["kind"] == "categorical").all() else set()
        return [field for field in self if field not in left_out]

    def _bars(self) -> list[float]:
        merit = self._merit[self._order]
        return (merit / (merit[0] if merit[0] > 0 else 1.0)).tolist()


def _thresholds(data: Dataset, cuts: dict[int, Array]) -> Array:
    """Floats, with NaN where there is no cut; objects if some threshold is not a float."""
    plain = all(data.axis(j).is_plain for j in cuts)
    thresholds = np.full(data.n_columns, np.nan, float if plain else object)
    for j, cut in cuts.items():
        thresholds[j] = python_values(cut, data.axis(j).clock)[0]
    return thresholds


def _ranking(impurity: Array, of_target: float) -> Array:
    """Lowest first. A run of values that differ by rounding alone stays in column order."""
    order = np.argsort(impurity)
    run = np.cumsum(np.diff(impurity[order], prepend=0.0) > _RANK_TIE * of_target)
    return order[np.lexsort((order, run))]
