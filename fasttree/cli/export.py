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
    positive_option,
)
from fasttree.cli.working import in_background, notify
from fasttree.errors import InputError

_LABELS = ("positive", "title", "feature_names", "class_names")
_OPTIONS = {
    "text": ("max_depth", "numbers", *_LABELS),
    "rules": ("fold", *_LABELS),
    **dict.fromkeys(("svg", "png", "pdf", "html", "dot"), ("max_depth", *_LABELS)),
    "sql": ("dialect", "table", "keep", "probabilities", "node"),
    "python": (),
    "onnx": (),
    "model": (),
}
_BINARY = ("png", "pdf", "onnx")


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
@click.option(
    "--prune-at",
    type=click.IntRange(0),
    metavar="NODE",
    multiple=True,
    help="First make this node a leaf. May be repeated.",
)
@positive_option
@click.option("--title", metavar="TEXT", help="The heading. [default: the target's name]")
@click.option(
    "--feature-name",
    "feature_names",
    nargs=2,
    metavar="COLUMN NAME",
    multiple=True,
    help="Show a column under this name. May be repeated.",
)
@click.option(
    "--class-name",
    "class_names",
    nargs=2,
    metavar="CLASS NAME",
    multiple=True,
    help="Show a class under this name. May be repeated.",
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
    type=click.Choice(
        ["sqlite", "duckdb", "postgres", "mysql", "spark", "bigquery", "snowflake", "sqlserver"]
    ),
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
@click.option("--node", is_flag=True, default=None, help="In SQL, also select the leaf's number.")
def export(
    model: Path, output: Path | None, form: str | None, prune_at: tuple[int, ...], **options: Any
) -> None:
    """Write a saved model for people to read, or for other systems to run.

    \b
    Examples:
      fasttree export model.json --format rules
      fasttree export model.json -o tree.png --title "Who defaults?" --prune-at 9
      fasttree export model.json --format sql --dialect postgres --table loans --keep id
    """
    check_output(output, model)
    form = form or _format_for(output)
    check_ending(output, form)
    given = {name: value for name, value in options.items() if value not in (None, ())}
    for name in given.keys() - _OPTIONS[form]:
        option = name.replace("_names", "_name").replace("_", "-")
        raise click.UsageError(f"--{option} does not apply to the format {form}.")
    given |= {name: dict(given[name]) for name in ("feature_names", "class_names") if name in given}
    if form == "model" and output is None:
        raise click.UsageError("A model needs a file. Name one with -o.")
    if (depth := given.get("max_depth")) is not None:
        if depth != "all" and not depth.isdecimal():
            raise click.BadParameter("must be a whole number or all.", param_hint="--max-depth")
        given["max_depth"] = None if depth == "all" else int(depth)

    def work() -> Any:
        from fasttree.model import load

        tree = load(model).pruned(prune_at) if prune_at else load(model)
        if form == "model" and output:
            return tree.save(output)
        result = getattr(tree, f"to_{form}")(**given)
        if form == "rules" and output and output.suffix.lower() in (".csv", ".tsv", ".parquet"):
            return result.to_polars()
        if form in _BINARY:
            return result.SerializeToString() if form == "onnx" else result
        return (str(result).removesuffix("\n") + "\n").encode()

    content = in_background(work)
    if output is None:
        _write(content, sys.stdout.buffer, form)
        return
    if isinstance(content, bytes):
        with replacing(output) as file:
            _write(content, file, form)
    elif content is not None:
        from fasttree.io.writing import write_table

        write_table([content], output)
    notify(f"Wrote {output}.")


def _format_for(output: Path | None) -> str:
    ending = output.suffix.lower() if output else ""
    form = "text" if ending in ("", ".txt") else FORMAT_BY_ENDING.get(ending)
    if form not in _OPTIONS:
        raise InputError(
            f"{ending} cannot be written. End the name with .txt, .svg, .png, .pdf, .html, .dot, "
            ".sql, .py, .onnx, .csv or .json, or pass --format."
        )
    return form


def _write(content: bytes, file: BinaryIO, form: str) -> None:
    from fasttree.display.values import UNSAFE

    if file.isatty() and form in _BINARY:
        raise InputError(f"{form.upper()} is not text. Name a file for it with -o.")
    if file.isatty() and UNSAFE.search(content.decode().replace("\n", "")):
        raise InputError("A column's name would act on the terminal. Name a file with -o.")
    file.write(content)
