"""Decides whether a file's target is classes or numbers, and reports what was assumed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from fasttree.arrays import Floats
from fasttree.data.cleaning import Cleaning
from fasttree.data.dataset import Dataset
from fasttree.data.target import MOST_CLASSES
from fasttree.display.values import counted, python_values, show
from fasttree.errors import InputError
from fasttree.io.grid import nameless
from fasttree.io.options import notice

_NAMES_SHOWN = 12


@dataclass(frozen=True)
class Training:
    """A file's labelled rows, in memory."""

    table: pl.DataFrame
    target: str
    categorical: list[str]
    weights: Floats | None
    groups: pl.Series | None
    cleaning: Cleaning


def is_measured(target: pl.Series) -> bool:
    """Tells whether a column holds numbers with fractions."""
    target = nameless(target)
    is_inexact = target.dtype.is_numeric() and not target.dtype.is_integer()
    return is_inexact and not (target == target.round()).all()


def suggests_regression(training: Training, can_regress: bool) -> bool:
    target = training.table[training.target]
    if training.target in training.categorical or not target.dtype.is_numeric():
        return False
    return is_measured(target) or (can_regress and target.n_unique() > MOST_CLASSES)


def as_dataset(training: Training, regression: bool, prefer: Sequence[str] = ()) -> Dataset:
    """Encodes the table. The classes in `prefer` win ties, in that order."""
    table, name = training.table, training.target
    if not regression and is_measured(table[name]):
        if name not in training.categorical:
            raise InputError(
                f"The target {name!r} is continuous, and this needs "
                "classes. Name another --target, "
                f"or pass --categorical {name!r} if its values are the classes."
            )
        table = table.with_columns(table[name].cast(pl.String))
    data = Dataset(table, name, training.categorical)
    if prefer:
        data.target.prefer([_class_named(data, name) for name in prefer])
    styles = {**training.cleaning.styles, **data.cleaning.styles}
    data.cleaning = replace(training.cleaning, styles=styles)
    return data


def _class_named(data: Dataset, name: str) -> int:
    names = list(map(show, python_values(data.target.classes)))
    if name not in names:
        raise InputError(
            f"There is no class {name!r} for --prefer. The classes are {names[:_NAMES_SHOWN]}."
        )
    return names.index(name)


def report_assumptions(data: Dataset, regression: bool) -> None:
    task = f"{'Regression' if regression else 'Classification'} of {data.target.name!r}"
    if not regression:
        task += f", with {counted(len(data.target.classes), 'class', 'classes')}"
    notice(f"{task}, on {counted(data.n_rows, 'row')}.")
    by_kind: dict[str, list[str]] = {}
    for j, column in enumerate(data.names):
        kind = "Categorical"
        if data.is_numeric[j]:
            kind = "Numeric" if data.axis(j).time_type is None else "Dates and times"
        by_kind.setdefault(kind, []).append(show(column))
    for kind, names in by_kind.items():
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        notice(f"{kind}: {', '.join(names[:_NAMES_SHOWN])}{more}.")
