"""Defines the arguments and options that several commands share, and checks output names."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fasttree.errors import InputError

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


FORMAT_BY_ENDING = {
    ".json": "model",
    ".svg": "svg",
    ".png": "png",
    ".pdf": "pdf",
    ".html": "html",
    ".htm": "html",
    ".dot": "dot",
    ".gv": "dot",
    ".sql": "sql",
    ".py": "python",
    ".onnx": "onnx",
    ".rules": "rules",
    ".csv": "rules",
    ".tsv": "rules",
    ".parquet": "rules",
    ".text": "text",
    ".python": "python",
}
_FOREIGN_ENDINGS = {
    *(".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".eps", ".ps"),
    *(".doc", ".docx", ".xls", ".xlsx", ".ppt", ".pptx", ".xml", ".pmml"),
    *(".pkl", ".pickle", ".joblib", ".gz", ".zip"),
}


def _together(*decorators: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _repeated(name: str, metavar: str, text: str) -> Decorator:
    return click.option(name, metavar=metavar, multiple=True, help=f"{text} May be repeated.")


model_argument = click.argument(
    "model", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
file_argument = click.argument(
    "file", type=click.Path(exists=True, dir_okay=False, allow_dash=True)
)
table_argument = click.argument("file", type=click.Path(exists=True, allow_dash=True))
scheduler_option = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Work on a Dask cluster, or in temporary files with `local`.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
task_option = click.option(
    "--task",
    type=click.Choice(["classification", "regression"]),
    help="[default: by the target's values]",
)
weight_option = click.option("--weight", metavar="COLUMN", help="The column of each row's weight.")

column_options = _together(
    click.option("--target", metavar="COLUMN", help="The column to explain. [default: the last]"),
    _repeated("--drop", "COLUMN", "Leave a column out."),
    _repeated("--keep", "COLUMN", "Use a column although it looks like an identifier."),
    _repeated("--categorical", "COLUMN", "Take a column's values as categories."),
    _repeated("--numeric", "COLUMN", "Take a column's values as numbers, leading zeros or not."),
    weight_option,
)
file_options = _together(
    click.option("--sheet", help="Of a workbook: its name, or its number from 1."),
    click.option("--encoding", help="Of a text file, such as gbk. [default: detected]"),
    click.option(
        "--delimiter", help="The character between cells, or tab, or space. [default: detected]"
    ),
    click.option(
        "--header-row",
        type=click.IntRange(0),
        metavar="N",
        help="The row with the names; 0 for none.",
    ),
    click.option(
        "--ragged", type=click.Choice(["skip", "pad"]), help="For rows of the wrong length."
    ),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if it is in doubt."
    ),
    click.option(
        "--dates", type=click.Choice(["day-first", "month-first"]), help="If that is in doubt."
    ),
    click.option(
        "--first-year",
        type=click.IntRange(1000, 9900),
        metavar="YEAR",
        help="The earliest that a two-digit year can be.",
    ),
    _repeated("--missing-value", "TEXT", "Read this text as missing."),
)


def repeats_option(*readings: str) -> Decorator:
    return click.option(
        "--repeats",
        type=click.Choice(["auto", *readings]),
        default="auto",
        help="What one observation is: a unit of weight (counts), a row"
        + ", or a row with its copies" * ("copies" in readings)
        + ". [default: by the table]",
    )


def output_option(text: str) -> Decorator:
    return click.option(
        "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help=text
    )


positive_option = click.option(
    "--positive", metavar="CLASS", help="The class whose rate is shown. [default: the rarer of two]"
)


def check_output(output: Path | None, *inputs: str | Path) -> None:
    """Refuses an output that has no folder or would replace an input, before any work is done."""
    if output is None:
        return
    if not output.resolve().parent.is_dir():
        raise InputError(f"There is no folder {output.parent}. Make it, or write somewhere else.")
    for source in inputs:
        if output.is_file() and _is_same(output, source):
            raise InputError(
                f"{output} is an input of this command, and would be lost. Pick another name."
            )


def check_ending(output: Path | None, form: str) -> None:
    """Refuses a name that promises another format than the one to be written."""
    ending = output.suffix.lower() if output else ""
    if FORMAT_BY_ENDING.get(ending, form) != form or ending in _FOREIGN_ENDINGS:
        fitting = next((name for name, held in FORMAT_BY_ENDING.items() if held == form), ".txt")
        held = "a model in JSON" if form == "model" else form
        raise InputError(
            f"{output} would hold {held}, which its name does not say. End the name with {fitting}."
        )


def _is_same(output: Path, source: str | Path) -> bool:
    try:
        return os.path.samestat(output.stat(), os.fstat(0) if source == "-" else os.stat(source))
    except OSError:
        return False
