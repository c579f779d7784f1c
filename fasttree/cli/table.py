"""What the commands share: from a file and its options to a Dataset."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from fasttree.data.dataset import Dataset

Command = Callable[..., Any]


def notify(message: str) -> None:
    click.echo(f"Note: {message}", err=True)


def table_options(command: Command) -> Command:
    def columns(name: str, text: str) -> Callable[[Command], Command]:
        return click.option(name, metavar="COLUMN", multiple=True, help=f"{text} May be repeated.")

    options = [
        click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path)),
        click.option(
            "--target", metavar="COLUMN", help="The column to explain. [default: the last]"
        ),
        columns("--drop", "Leave a column out."),
        columns("--keep", "Use a column although it seems to number the rows."),
        columns("--categorical", "Take a column's numbers as categories."),
        click.option("--json", "as_json", is_flag=True, help="Print the result as JSON."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def load(
    file: Path,
    target: str | None,
    drop: tuple[str, ...],
    keep: tuple[str, ...],
    categorical: tuple[str, ...],
) -> "Dataset":
    from fasttree.data.dataset import Dataset
    from fasttree.data.tables import unknown_column
    from fasttree.errors import InputError
    from fasttree.files.csv import read_csv
    from fasttree.files.row_numbers import numbers_the_rows

    table = read_csv(file, categorical)
    names = table.columns
    target = names[-1] if target is None else target
    given = {"--target": [target], "--drop": drop, "--keep": keep, "--categorical": categorical}
    for option, columns in given.items():
        for name in columns:
            if name not in names:
                raise unknown_column(name, f"for {option}", names)
    if target in drop:
        raise InputError(
            f"{target!r} is the target, so it cannot be dropped. Name another with --target."
        )

    used = [name for name in names if name != target and name not in drop]
    for name in list(used):
        asked_for = name in keep or name in categorical or len(used) == 1
        if not asked_for and numbers_the_rows(table[name], is_first=name == names[0]):
            used.remove(name)
            notify(f"Column {name!r} only numbers the rows, so it is set aside. --keep uses it.")
    labelled = table[target].is_not_null()
    if not labelled.all():
        notify(
            f"Left out {table[target].null_count()} of {len(table)} rows that have no {target!r}."
        )
    table = table[[*used, target]].filter(labelled)
    return Dataset(table, target, [name for name in categorical if name in used])
