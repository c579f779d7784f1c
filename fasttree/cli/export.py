"""Implements `fasttree export`, which writes a saved model in another format."""

import sys
from pathlib import Path
from typing import Any, BinaryIO

import click

from fasttree.atomic import replacing
from fasttree.cli.options import (
    FORMAT_BY_ENDING,
    check_ending,
    check_output,
    model_argument,
    output_option,
)
from fasttree.cli.working import in_background, notify
from fasttree.errors import InputError

_OPTIONS = {
    "text": ("max_depth", "numbers"),
    "rules": ("fold",),
    "svg": ("max_depth",),
    "html": ("max_depth",),
    "dot": ("max_depth",),
    "sql": ("dialect", "table", "keep", "probabilities"),
    "python": (),
    "onnx": (),
}


@click.command()
@model_argument
@output_option("Write this file. [default: standard output]")
@click.option(
    "--format",
    "form",
    type=click.Choice(list(_OPTIONS)),
    help="[default: by the name after -o, or text]",
)
@click.option(
    "--max-depth", metavar="N|all", help="How deep to show. [default: a large tree is cut]"
)
@click.option("--numbers", is_flag=True, default=None, help="In text, number the nodes.")
@click.option(
    "--fold",
    is_flag=True,
    default=None,
    help="In rules, join sibling leaves that predict the same.",
)
@click.option(
    "--dialect",
    type=click.Choice(["sqlite", "duckdb", "postgres"]),
    help="Of SQL. [default: sqlite]",
)
@click.option("--table", metavar="NAME", help="The table that the SQL reads. [default: t]")
@click.option(
    "--keep",
    metavar="COLUMN",
    multiple=True,
    help="In SQL, also select this column. May be repeated.",
)
@click.option(
    "--probabilities/--no-probabilities", default=None, help="In SQL. [default: with them]"
)
def export(model: Path, output: Path | None, form: str | None, **options: Any) -> None:
    """Write a saved model for people to read, or for other systems to run.

    \b
    Examples:
      fasttree export model.json --format rules
      fasttree export model.json -o tree.html
      fasttree export model.json --format sql --dialect postgres --table loans --keep id
    """
    check_output(output, model)
    form = form or _format_for(output)
    check_ending(output, form)
    given = {name: value for name, value in options.items() if value not in (None, ())}
    for name in given.keys() - _OPTIONS[form]:
        raise click.UsageError(f"--{name.replace('_', '-')} does not apply to the format {form}.")
    if (depth := given.get("max_depth")) is not None:
        if depth != "all" and not depth.isdecimal():
            raise click.BadParameter("must be a whole number or all.", param_hint="--max-depth")
        given["max_depth"] = None if depth == "all" else int(depth)

    def work() -> Any:
        from fasttree.model import load

        result = getattr(load(model), f"to_{form}")(**given)
        if form == "rules" and output and output.suffix.lower() in (".csv", ".tsv", ".parquet"):
            return result.to_polars()
        if form == "onnx":
            return result.SerializeToString()
        return (str(result).removesuffix("\n") + "\n").encode()

    content = in_background(work)
    if output is None:
        _write(content, sys.stdout.buffer, form)
        return
    if isinstance(content, bytes):
        with replacing(output) as file:
            _write(content, file, form)
    else:
        from fasttree.io.writing import write_table

        write_table([content], output)
    notify(f"Wrote {output}.")


def _format_for(output: Path | None) -> str:
    ending = output.suffix.lower() if output else ""
    form = "text" if ending in ("", ".txt") else FORMAT_BY_ENDING.get(ending)
    if form not in _OPTIONS:
        raise InputError(
            f"{ending} cannot be written. End the name with .txt, .svg, .html, .dot, .sql, .py, "
            ".onnx or .csv, or pass --format."
        )
    return form


def _write(content: bytes, file: BinaryIO, form: str) -> None:
    from fasttree.display.values import UNSAFE

    if file.isatty() and form == "onnx":
        raise InputError("ONNX is not text. Name a file for it with -o.")
    if file.isatty() and UNSAFE.search(content.decode().replace("\n", "")):
        raise InputError("A column's name would act on the terminal. Name a file with -o.")
    file.write(content)
