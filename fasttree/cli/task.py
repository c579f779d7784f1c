"""Whether a file's target is classes or numbers, and what was assumed about its columns."""

import polars as pl

from fasttree.cli.table import Training
from fasttree.cli.working import notify
from fasttree.data.dataset import Dataset
from fasttree.data.target import MOST_CLASSES
from fasttree.errors import InputError
from fasttree.export.display import counted, show
from fasttree.files.grid import nameless

_NAMES_SHOWN = 12


def is_measured(target: pl.Series) -> bool:
    target = nameless(target)
    return (
        target.dtype.is_numeric()
        and not target.dtype.is_integer()
        and not (target == target.round()).all()
    )


def suggests_regression(training: Training, can_regress: bool) -> bool:
    target = training.table[training.target]
    if training.target in training.categorical or not target.dtype.is_numeric():
        return False
    return is_measured(target) or (can_regress and target.n_unique() > MOST_CLASSES)


def as_dataset(training: Training, regression: bool) -> Dataset:
    table, name = training.table, training.target
    if not regression and is_measured(table[name]):
        if name not in training.categorical:
            raise InputError(
                f"The target {name!r} is continuous, and this needs "
                "classes. Name another --target, "
                f"or pass --categorical {name!r} if its values are the classes."
            )
        table = table.with_columns(table[name].cast(pl.String))
    return Dataset(table, name, training.categorical)


def report_assumptions(data: Dataset, regression: bool) -> None:
    name = data.target.name
    classes = (
        "" if regression else f", with {counted(len(data.target.classes), 'class', 'classes')}"
    )
    notify(
        f"{'Regression' if regression else 'Classification'} of {name!r}{classes}, on "
        f"{counted(data.n_rows, 'row')}."
    )
    by_kind: dict[str, list[str]] = {}
    for j, column in enumerate(data.names):
        kind = (
            "Categorical"
            if not data.is_numeric[j]
            else "Numeric"
            if data.axis(j).time_type is None
            else "Dates and times"
        )
        by_kind.setdefault(kind, []).append(show(column))
    for kind, names in by_kind.items():
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        notify(f"{kind}: {', '.join(names[:_NAMES_SHOWN])}{more}.")
