"""Summarises a table's parts: finds the levels and classes, and counts categorical columns."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fasttree.arrays import MEAN, SQUARES, SUM, WEIGHT, AnyArray, Floats, Histogram, Ints, Stats
from fasttree.data.counts import Counts, begins_run
from fasttree.data.description import ColumnEncoding, Description
from fasttree.data.encode.categories import Levels
from fasttree.data.encode.numbers import WHOLE_IN_FLOAT64, Axis
from fasttree.data.encode.times import tick_length
from fasttree.data.numeric_text import may_be_numbers, numbers_in
from fasttree.data.target import Target, check_heaviest
from fasttree.data.values import Coded, Plain
from fasttree.errors import InputError
from fasttree.histogram.quantiles import ValueRuns
from fasttree.partitioned.encodings import check_alike, exact_values, joint_axis, united
from fasttree.partitioned.parts import Parts
from fasttree.partitioned.sources import EncodedPart
from fasttree.progress import begin
from fasttree.scores.repeats import are_whole
from fasttree.scores.statistics import count_categories

# A row of Column.histogram has the weight of each class, or WEIGHT and SUM, and then these two.
SQUARED_WEIGHT, MISSING_ROWS = -2, -1


@dataclass(frozen=True)
class Column:
    encoding: ColumnEncoding  # It has only the levels that are declared or have weight.
    histogram: Histogram  # It has a row for each level, if any, and one for missing values.
    is_blank: bool
    # This is the largest size of a time, in attoseconds. It is infinite if no float holds a value.
    reach: float = 0.0

    @property
    def needs_ranks(self) -> bool:
        """Tells whether no float holds the column's values."""
        unit = self.encoding.time_type if isinstance(self.encoding, Axis) else None
        return self.reach > WHOLE_IN_FLOAT64 * (tick_length(unit) if unit else 1)


@dataclass(frozen=True)
class TableSummary:
    names: list[str]
    has_names: bool
    target: str
    columns: list[Column]
    classes: Levels  # They are in level order.
    class_rows: Floats  # Each class has its number of rows, and of rows with weight.
    moments: Stats  # It is empty unless the target is numeric.
    n_rows: int  # Only the rows that have weight are counted.
    all_squares: float  # This is the sum of the squared weights.
    heaviest: float | None  # This is the largest weight, if there are any.
    has_whole_weights: bool
    is_categorical: bool  # The caller declared the target categorical,
    declared_categorical: Container[int]  # and these columns.
    target_runs: ValueRuns | None = None  # A scan keeps the values of a numeric target.

    @property
    def seen_classes(self) -> AnyArray:
        return self.classes.values[self.class_rows[:, 0] > 0]

    def places_of(self, classes: AnyArray) -> Ints:
        """Returns the position of each of some classes among the summary's."""
        clock = self.classes.clock
        known = Levels(self.classes.values, True, clock)
        return united(known, Levels(classes, True, clock), self.target)[2]


def merged_moments(first: Stats, second: Stats) -> Stats:
    """Combines stats that have (weight, mean, squares, rows) along their last axis."""
    both = first + second
    share = second[..., WEIGHT] / np.maximum(both[..., WEIGHT], 1e-300)
    step = second[..., MEAN] - first[..., MEAN]
    both[..., MEAN] = np.where(
        first[..., WEIGHT] > 0, first[..., MEAN] + step * share, second[..., MEAN]
    )
    both[..., SQUARES] += step * step * share * first[..., WEIGHT]
    return both


def summarise_table(parts: Parts, regression: bool) -> tuple[TableSummary, Description]:
    begin("Counting")
    summary = parts.fold(partial(summary_of, regression, parts.n_threads), merged)
    data = described(parts, summary, regression)
    assert summary is not None
    return summary, data


def described(parts: Parts, summary: TableSummary | None, regression: bool) -> Description:
    """Checks the summary of all parts, and settles the encodings."""
    if summary is None:
        raise InputError("The table has 0 rows. Pass at least one.")
    if summary.heaviest is not None:
        check_heaviest(summary.heaviest)
    _refuse_numbers_as_text(summary, regression)
    seen = np.flatnonzero(summary.class_rows[:, 0])
    classes = Coded(seen, summary.classes.values, True, summary.classes.clock)
    target = Target(Plain(np.zeros(1)) if regression else classes, summary.target)
    return Description(summary.names, summary.has_names, _encodings(parts, summary), target)


def _refuse_numbers_as_text(summary: TableSummary, regression: bool) -> None:
    """Refuses text that in memory would be read as numbers, since the parts are encoded already."""
    for j, column in enumerate(summary.columns):
        levels = column.encoding
        if isinstance(levels, Axis) or j in summary.declared_categorical:
            continue
        if not may_be_numbers(levels):
            continue
        histogram = column.histogram[:-1]
        weights = histogram[:, WEIGHT] if regression else histogram[:, :SQUARED_WEIGHT].sum(axis=1)
        n_rows = weights if summary.heaviest is None else weights**2 / histogram[:, SQUARED_WEIGHT]
        if numbers_in(levels.values, n_rows) is not None:
            raise InputError(
                f"Column {summary.names[j]!r} holds numbers as text. Convert it to numbers, as "
                "with dd.to_numeric(..., errors='coerce') or polars' cast(pl.Float64, "
                "strict=False); or name it as categorical."
            )


def _encodings(parts: Parts, summary: TableSummary) -> list[ColumnEncoding]:
    """Returns each column's encoding. Values that no float holds take another pass to rank."""
    encodings = [column.encoding for column in summary.columns]
    wide = {
        j: axis
        for j, axis in enumerate(encodings)
        if isinstance(axis, Axis) and summary.columns[j].needs_ranks
    }

    def distinct(part: EncodedPart) -> list[list[AnyArray]]:
        found: list[list[AnyArray]] = []
        for j, joint in wide.items():
            stored, axis = np.unique(part.data.cells.column(j)), part.data.encodings[j]
            if isinstance(axis, Axis) and stored[0] == stored[0]:
                found.append([exact_values(stored[stored == stored], axis, joint)])
            else:
                found.append([])
        return found

    def merge(first: list[list[AnyArray]], second: list[list[AnyArray]]) -> list[list[AnyArray]]:
        return [
            [np.unique(np.concatenate(a + b))] if a + b else []
            for a, b in zip(first, second, strict=True)
        ]

    listed = parts.fold(distinct, merge) if wide else None
    for (j, axis), (values,) in zip(wide.items(), listed or [], strict=True):
        encodings[j] = replace(axis, ranked=values)
    return encodings


def summary_of(regression: bool, n_threads: int, part: EncodedPart) -> TableSummary:
    data, weights, target = part.data, part.weights, part.data.target
    classes, class_rows = Levels(np.empty(0)), np.empty((0, 2))
    if not regression:
        target.require_classes()
    counts, moments, squares, all_squares = count_categories(data, weights, regression, n_threads)
    n_rows = data.rows_with(weights)
    if regression:
        place, totals = np.arange(2), np.array([moments[WEIGHT], 0.0])
    else:
        is_declared = target.levels.declared
        classes = target.levels if is_declared else Levels(target.classes, clock=target.clock)
        place = united(classes, Levels(target.classes, True, target.clock), target.name)[2]
        class_rows, totals = np.zeros((len(classes.values), 2)), np.zeros(len(classes.values))
        class_rows[place] = np.bincount(target.labels)[:, None]
        totals[place] = class_rows[place, 0]
        if len(weights):
            class_rows[place, 1] = np.bincount(target.labels, weights > 0)
            totals[place] = np.bincount(target.labels, weights)

    cells, squared = _by_column(counts), {} if squares is None else _by_column(squares)
    all_missing, columns = np.append(totals, [all_squares, n_rows])[None], []
    for j, encoding in enumerate(data.encodings):
        if isinstance(encoding, Axis):
            columns.append(_numeric(data.cells.column(j), encoding, all_missing))
            continue
        histogram = np.zeros((len(encoding.values) + 1, len(totals) + 2))
        span = cells.get(j, slice(0))
        histogram[counts.level[span], place[counts.label[span]]] = counts.weight[span]
        histogram[-1, MISSING_ROWS] = counts.n_missing.get(j, 0)
        if squares is not None and j in squared:
            histogram[squares.level[squared[j]], SQUARED_WEIGHT] = squares.weight[squared[j]]
        used = np.append(encoding.declared | histogram[:-1].any(axis=1), True)
        levels = replace(encoding, values=encoding.values[used[:-1]])
        columns.append(Column(levels, histogram[used], is_blank=not used[:-1].any()))
    heaviest = float(weights.max()) if len(weights) else None
    return TableSummary(
        data.names,
        data.has_names,
        target.name,
        columns,
        classes,
        class_rows,
        moments,
        n_rows,
        all_squares,
        heaviest,
        are_whole(weights),
        target.is_categorical,
        data.declared_categorical,
    )


def _by_column(counts: Counts) -> dict[int, slice]:
    starts = np.flatnonzero(begins_run(counts.column)).tolist()
    spans = map(slice, starts, [*starts[1:], None])
    return dict(zip(counts.column[starts].tolist(), spans, strict=False))


def _numeric(stored: AnyArray, axis: Axis, all_missing: Histogram) -> Column:
    is_blank = bool(stored[0] != stored[0] and np.isnan(stored).all())
    reach = 0.0
    if axis.ranked is not None:
        reach = np.inf
    elif axis.time_type is not None and not is_blank:
        reach = float(np.nanmax(np.abs(stored))) * tick_length(axis.time_type)
    return Column(replace(axis, ranked=None), all_missing, is_blank, reach)


def merged(first: TableSummary, second: TableSummary) -> TableSummary:
    if first.names != second.names:
        raise InputError(
            f"Parts of the table have different columns: {first.names} and {second.names}."
        )
    classes, *places = united(first.classes, second.classes, first.target)
    class_rows = np.zeros((len(classes.values), 2))
    for place, side in zip(places, (first, second), strict=True):
        class_rows[place] += side.class_rows
    moments = merged_moments(first.moments, second.moments) if len(first.moments) else first.moments

    def widened(summary: TableSummary, place: Ints, histogram: Histogram) -> Histogram:
        """Restates a part's histogram in the joint classes, or about the joint mean."""
        if len(moments):
            histogram = histogram.copy()
            histogram[:, SUM] += histogram[:, WEIGHT] * (summary.moments[MEAN] - moments[MEAN])
            return histogram
        wide = np.zeros((len(histogram), len(classes.values) + 2))
        wide[:, place], wide[:, -2:] = histogram[:, :-2], histogram[:, -2:]
        return wide

    columns = [
        joint_column(
            replace(a, histogram=widened(first, places[0], a.histogram)),
            replace(b, histogram=widened(second, places[1], b.histogram)),
            first.names[j],
        )
        for j, (a, b) in enumerate(zip(first.columns, second.columns, strict=True))
    ]
    return replace(
        first,
        columns=columns,
        classes=classes,
        class_rows=class_rows,
        moments=moments,
        n_rows=first.n_rows + second.n_rows,
        all_squares=first.all_squares + second.all_squares,
        heaviest=None if first.heaviest is None else max(first.heaviest, second.heaviest or 0.0),
        has_whole_weights=first.has_whole_weights and second.has_whole_weights,
        target_runs=first.target_runs
        and second.target_runs
        and first.target_runs.merged(second.target_runs),
    )


def joint_column(first: Column, second: Column, name: str) -> Column:
    if first.is_blank or second.is_blank:
        # pandas cannot tell the type of a part that has only missing values, and says numbers.
        blank, full = sorted(
            (first, second), key=lambda side: (not side.is_blank, isinstance(side.encoding, Levels))
        )
        histogram = full.histogram.copy()
        histogram[-1] += blank.histogram[-1]
        return replace(full, histogram=histogram)
    a, b = first.encoding, second.encoding
    if isinstance(a, Axis) and isinstance(b, Axis):
        reach = max(first.reach, second.reach)
        return Column(joint_axis(a, b, name), first.histogram + second.histogram, False, reach)
    check_alike(a, b, name)
    assert isinstance(a, Levels) and isinstance(b, Levels)  # noqa: PT018
    levels, *places = united(a, b, name)
    histogram = np.zeros((len(levels.values) + 1, first.histogram.shape[1]))
    for place, side in zip(places, (first, second), strict=True):
        histogram[np.append(place, -1)] += side.histogram
    return Column(levels, histogram, False)
