"""The first pass: the table's levels and classes, with the counts of its categorical columns."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fasttree.cluster.meanings import check_alike, exact_values, joint_axis, united
from fasttree.cluster.parts import Parts
from fasttree.cluster.sources import Local
from fasttree.data.categories import Levels
from fasttree.data.counts import Counts, begins_run
from fasttree.data.description import Description, Meaning
from fasttree.data.numbers import WHOLE_IN_FLOAT64, Axis
from fasttree.data.numeric_text import may_be_numbers, numbers_in
from fasttree.data.target import ContinuousTarget, Target, are_amounts, check_heaviest
from fasttree.data.times import tick_length
from fasttree.data.values import Coded, Plain
from fasttree.errors import InputError
from fasttree.kernels.jit import Array
from fasttree.kernels.records import MEAN, SQUARES, SUM, WEIGHT
from fasttree.progress import begin
from fasttree.scores.evidence import count_categories
from fasttree.scores.repeats import are_whole

SQUARED_WEIGHT, GAP_ROWS = -2, -1  # of a row in Column.table, after the classes or WEIGHT and SUM


@dataclass(frozen=True)
class Column:
    meaning: Meaning  # with only the levels that are declared, or in a row with weight
    table: Array  # a row per level, and one for gaps. A numeric column has just the last
    is_blank: bool
    reach: float = 0.0  # the largest size of a time, in attoseconds; infinite if no float holds it


@dataclass(frozen=True)
class Census:
    names: list[str]
    has_names: bool
    target: str
    columns: list[Column]
    classes: Levels  # in level order
    class_rows: Array  # per class: its rows, and those of them that have weight
    moments: Array  # the stats of a numeric target
    n_rows: int  # that have weight
    all_squares: float
    heaviest: float | None  # None if there are no weights
    has_whole_weights: bool
    is_categorical: bool  # the caller said so of the target
    declared_categorical: Container[int]  # and of these columns


def merged_moments(first: Array, second: Array) -> Array:
    """Of stats that are (weight, mean, squares, rows) along their last axis."""
    both = first + second
    share = second[..., WEIGHT] / np.maximum(both[..., WEIGHT], 1e-300)
    step = second[..., MEAN] - first[..., MEAN]
    both[..., MEAN] = np.where(
        first[..., WEIGHT] > 0, first[..., MEAN] + step * share, second[..., MEAN]
    )
    both[..., SQUARES] += step * step * share * first[..., WEIGHT]
    return both


def take_census(parts: Parts, regression: bool, doubts: bool = False) -> tuple[Census, Description]:
    """If it `doubts` that the target is classes, any sign of an amount raises ContinuousTarget."""
    begin("Counting")
    census = parts.fold(partial(_of_part, regression, doubts, parts.n_threads), _merged)
    if census is None:
        raise InputError("The table has 0 rows. Pass at least one.")
    if census.heaviest is not None:
        check_heaviest(census.heaviest)
    _refuse_numbers_as_text(census, regression)
    seen = np.flatnonzero(census.class_rows[:, 0])
    is_settled = census.classes.declared or census.is_categorical
    if doubts and not is_settled and are_amounts(census.classes.values[seen]):
        raise ContinuousTarget
    classes = Coded(seen, census.classes.values, True, census.classes.clock)
    target = Target(Plain(np.zeros(1)) if regression else classes, census.target)
    return census, Description(census.names, census.has_names, _meanings(parts, census), target)


def _refuse_numbers_as_text(census: Census, regression: bool) -> None:
    """In memory such a column is read as numbers. Here its parts are encoded already."""
    for j, column in enumerate(census.columns):
        levels = column.meaning
        if (
            isinstance(levels, Axis)
            or j in census.declared_categorical
            or not may_be_numbers(levels)
        ):
            continue
        table = column.table[:-1]
        weights = table[:, WEIGHT] if regression else table[:, :SQUARED_WEIGHT].sum(axis=1)
        n_rows = weights if census.heaviest is None else weights**2 / table[:, SQUARED_WEIGHT]
        if numbers_in(levels.values, n_rows) is not None:
            raise InputError(
                f"Column {census.names[j]!r} holds numbers as text. Convert it to numbers, as with "
                "dd.to_numeric(..., errors='coerce') or polars' cast(pl.Float64, strict=False); "
                "or name it as categorical."
            )


def _meanings(parts: Parts, census: Census) -> list[Meaning]:
    """A column whose values no float holds needs another pass, to list them."""
    meanings = [column.meaning for column in census.columns]
    wide = {
        j: axis
        for j, axis in enumerate(meanings)
        if isinstance(axis, Axis)
        and census.columns[j].reach
        > WHOLE_IN_FLOAT64 * (tick_length(axis.time_type) if axis.time_type else 1)
    }

    def distinct(local: Local) -> list[list[Array]]:
        found = []
        for j, joint in wide.items():
            stored, own = np.unique(local.data.cells.column(j)), local.data.meanings[j]
            is_known = isinstance(own, Axis) and stored[0] == stored[0]
            found.append(
                [exact_values(stored[stored == stored], local.data.axis(j), joint)]
                if is_known
                else []
            )
        return found

    def merge(first: list[list[Array]], second: list[list[Array]]) -> list[list[Array]]:
        return [
            [np.unique(np.concatenate(a + b))] if a + b else []
            for a, b in zip(first, second, strict=True)
        ]

    listed = parts.fold(distinct, merge) if wide else None
    for (j, axis), (values,) in zip(wide.items(), listed or [], strict=True):
        meanings[j] = replace(axis, ranked=values)
    return meanings


def _of_part(regression: bool, doubts: bool, n_threads: int, local: Local) -> Census:
    data, weights, target = local.data, local.weights, local.data.target
    classes, class_rows = Levels(np.empty(0)), np.empty((0, 2))
    if doubts and target.is_amount:
        raise ContinuousTarget
    if not regression:
        target.require_classes()
    counts, moments, squares, all_squares = count_categories(data, weights, regression, n_threads)
    n_rows = data.rows_with(weights)
    if regression:
        place, totals = np.arange(2), np.array([moments[WEIGHT], 0.0])
    else:
        classes = (
            target.levels if target.levels.declared else Levels(target.classes, clock=target.clock)
        )
        place = united(classes, Levels(target.classes, True, target.clock), target.name)[2]
        class_rows, totals = np.zeros((len(classes.values), 2)), np.zeros(len(classes.values))
        class_rows[place] = np.bincount(target.labels)[:, None]
        totals[place] = class_rows[place, 0]
        if len(weights):
            class_rows[place, 1] = np.bincount(target.labels, weights > 0)
            totals[place] = np.bincount(target.labels, weights)

    cells, squared = _by_column(counts), {} if squares is None else _by_column(squares)
    all_gaps, columns = np.append(totals, [all_squares, n_rows])[None], []
    for j, meaning in enumerate(data.meanings):
        if isinstance(meaning, Axis):
            columns.append(_numeric(data.cells.column(j), meaning, all_gaps))
            continue
        table, own = np.zeros((len(meaning.values) + 1, len(totals) + 2)), cells.get(j, slice(0))
        table[counts.level[own], place[counts.label[own]]] = counts.weight[own]
        table[-1, GAP_ROWS] = counts.n_missing.get(j, 0)
        if squares is not None and j in squared:
            table[squares.level[squared[j]], SQUARED_WEIGHT] = squares.weight[squared[j]]
        used = np.append(meaning.declared | table[:-1].any(axis=1), True)
        is_blank = not used[:-1].any()
        columns.append(
            Column(replace(meaning, values=meaning.values[used[:-1]]), table[used], is_blank)
        )
    heaviest = float(weights.max()) if len(weights) else None
    return Census(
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
    return dict(
        zip(counts.column[starts].tolist(), map(slice, starts, [*starts[1:], None]), strict=False)
    )


def _numeric(stored: Array, axis: Axis, all_gaps: Array) -> Column:
    is_blank = bool(stored[0] != stored[0] and np.isnan(stored).all())
    reach = 0.0
    if axis.ranked is not None:
        reach = np.inf
    elif axis.time_type is not None and not is_blank:
        reach = float(np.nanmax(np.abs(stored))) * tick_length(axis.time_type)
    return Column(replace(axis, ranked=None), all_gaps, is_blank, reach)


def _merged(first: Census, second: Census) -> Census:
    if first.names != second.names:
        raise InputError(
            f"Parts of the table have different columns: {first.names} and {second.names}."
        )
    classes, *places = united(first.classes, second.classes, first.target)
    class_rows = np.zeros((len(classes.values), 2))
    for place, own in zip(places, (first, second), strict=True):
        class_rows[place] += own.class_rows
    moments = merged_moments(first.moments, second.moments) if len(first.moments) else first.moments

    def widened(census: Census, place: Array, table: Array) -> Array:
        """In the joint classes, or about the joint mean."""
        if len(moments):
            table = table.copy()
            table[:, SUM] += table[:, WEIGHT] * (census.moments[MEAN] - moments[MEAN])
            return table
        wide = np.zeros((len(table), len(classes.values) + 2))
        wide[:, place], wide[:, -2:] = table[:, :-2], table[:, -2:]
        return wide

    columns = [
        _joint_column(
            replace(a, table=widened(first, places[0], a.table)),
            replace(b, table=widened(second, places[1], b.table)),
            name,
        )
        for a, b, name in zip(first.columns, second.columns, first.names, strict=True)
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
    )


def _joint_column(first: Column, second: Column, name: str) -> Column:
    if first.is_blank or second.is_blank:
        # pandas cannot tell the type of a part that has only gaps, and that reads as numbers.
        blank, full = sorted(
            (first, second), key=lambda own: (not own.is_blank, isinstance(own.meaning, Levels))
        )
        table = full.table.copy()
        table[-1] += blank.table[-1]
        return replace(full, table=table)
    a, b = first.meaning, second.meaning
    if isinstance(a, Axis) and isinstance(b, Axis):
        return Column(
            joint_axis(a, b, name),
            first.table + second.table,
            False,
            max(first.reach, second.reach),
        )
    check_alike(a, b, name)
    assert isinstance(a, Levels) and isinstance(b, Levels)  # noqa: PT018
    levels, *places = united(a, b, name)
    table = np.zeros((len(levels.values) + 1, first.table.shape[1]))
    for place, own in zip(places, (first, second), strict=True):
        table[np.append(place, -1)] += own.table
    return Column(levels, table, False)
