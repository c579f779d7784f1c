"""Implements `fasttree scan`, which ranks a file's columns."""

from pathlib import Path
from typing import Any

import click

from fasttree.cli.options import (
    check_output,
    column_options,
    file_options,
    json_option,
    output_option,
    repeats_option,
    scheduler_option,
    table_argument,
    task_option,
)
from fasttree.cli.working import in_background, notify
from fasttree.errors import InputError
from fasttree.progress import begin

_PAGES, _TABLES = (".html", ".htm"), (".csv", ".tsv", ".parquet")
_PAIRS_SHOWN = 20


@click.command()
@table_argument
@column_options
@click.option(
    "--criterion",
    type=click.Choice(["entropy", "gini"]),
    help="For classes: it picks each numeric cut, and gini also ranks. [default: entropy]",
)
@click.option(
    "--missing",
    type=click.Choice(["category", "scale"]),
    default="category",
    show_default=True,
    help="Gaps are a value of their own, or scale the gain down as in the textbook.",
)
@task_option
@repeats_option("counts", "rows")
@click.option("--pairs", is_flag=True, help="Rank pairs of columns by what they add together.")
@click.option(
    "--top",
    type=click.IntRange(1),
    metavar="N",
    help="Show so many. [default: all columns, or 20 pairs]",
)
@output_option(
    "Write a report with charts to a .html file, or the table to .csv, .tsv or .parquet."
)
@click.option("--wide", is_flag=True, help="Print every field, and no bars.")
@click.option(
    "--stream/--no-stream", default=None, help="Read in batches. [default: if the file is large]"
)
@scheduler_option
@json_option
@file_options
def scan(
    as_json: bool,
    wide: bool,
    pairs: bool,
    top: int | None,
    output: Path | None,
    stream: bool | None,
    scheduler: str | None,
    task: str | None,
    criterion: str | None,
    missing: str,
    repeats: str,
    **reading: Any,
) -> None:
    """Rank a file's columns by what they say about the target.

    \b
    Examples:
      fasttree scan melons.csv
      fasttree scan loans.xlsx --target defaulted --drop name -o report.html
      fasttree scan genes.csv --pairs
    """
    check_output(output, reading["file"])
    if output and (as_json or output.suffix.lower() not in _PAGES + _TABLES):
        raise InputError("-o writes .html, .csv, .tsv or .parquet. Redirect text or --json with >.")
    not_for_pairs = {
        "--weight": reading["weight"],
        "--stream": stream,
        "--scheduler": scheduler,
        "--criterion gini": criterion == "gini",
        "--missing scale": missing == "scale",
    }
    for option in filter(not_for_pairs.get, not_for_pairs) if pairs else ():
        raise click.UsageError(f"{option} does not apply to --pairs.")
    as_classes = task == "classification"
    keep = [*reading["keep"], *reading["categorical"]]
    shared: dict[str, Any] = {"repeats": repeats, "keep": keep}

    def criterion_for(is_amount: bool) -> str:
        regression = task == "regression" or (is_amount and not criterion)
        return "squared_error" if regression else criterion or "entropy"

    def scanned() -> Any:
        from fasttree.api.scanning import scan, scan_pairs
        from fasttree.criteria import is_regression
        from fasttree.loading.in_parts import LargeTraining
        from fasttree.loading.task import as_dataset, suggests_regression
        from fasttree.loading.training import open_training

        with open_training(
            **reading, as_classes=as_classes, stream=False if pairs else stream, scheduler=scheduler
        ) as training:
            if isinstance(training, LargeTraining):
                chosen = criterion_for(training.has_fractions or training.has_many_numbers)
                roles = training.parts_of(training.used), training.target, training.categorical
                return scan(*roles, missing, chosen, training.weight, **shared)
        begin("Scanning")
        chosen = criterion_for(suggests_regression(training, True))
        data = as_dataset(training, is_regression(chosen))
        if pairs:
            return scan_pairs(data, top=top or _PAIRS_SHOWN, criterion=chosen)
        return scan(
            data, missing=missing, criterion=chosen, sample_weight=training.weights, **shared
        )

    def work() -> str:
        from fasttree.display.json_text import to_json

        result = scanned() if pairs else _shown_columns(scanned(), top, as_json)
        if output:
            _write(result, output)
            return ""
        return to_json(result.to_dicts()) if as_json else result.to_text() if wide else str(result)

    text = in_background(work)
    if output:
        notify(f"Wrote {output}.")
    else:
        click.echo(text)


def _shown_columns(result: Any, top: int | None, as_json: bool) -> Any:
    import numpy as np

    from fasttree.loading.columns import set_aside
    from fasttree.scores.observations import READINGS

    names = result["column"]
    hidden = np.isin(names, set_aside(dict.fromkeys(names[result.numbers_rows], True), len(names)))
    hidden[result.ranked()[top or len(names) :]] = True
    if as_json and result.repeats:  # JSON lacks the title, which says this otherwise.
        notify(READINGS[result.repeats])
    return result.without(hidden)


def _write(result: Any, output: Path) -> None:
    from fasttree.atomic import replacing
    from fasttree.io.writing import write_table

    if output.suffix.lower() in _TABLES:
        write_table([result.to_polars()], output)
        return
    with replacing(output) as file:
        file.write(result.to_html().encode())
