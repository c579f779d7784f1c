"""Implements `fasttree scan`, which ranks a file's columns."""

from typing import Any

import click

from fasttree.cli.options import (
    column_options,
    file_options,
    json_option,
    repeats_option,
    scheduler_option,
    table_argument,
    task_option,
)
from fasttree.cli.working import in_background, notify
from fasttree.progress import begin


@click.command()
@table_argument
@column_options
@click.option(
    "--criterion",
    type=click.Choice(["entropy", "gini"]),
    help="For classes: it ranks the columns and picks each numeric cut. [default: entropy]",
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
      fasttree scan loans.xlsx --target defaulted --drop name --json
    """

    as_classes = task == "classification"
    keep = [*reading["keep"], *reading["categorical"]]
    shared: dict[str, Any] = {"repeats": repeats, "keep": keep}

    def criterion_for(is_amount: bool) -> str:
        regression = task == "regression" or (is_amount and not criterion)
        return "squared_error" if regression else criterion or "entropy"

    def scanned() -> Any:
        from fasttree.api.scanning import scan
        from fasttree.criteria import is_regression
        from fasttree.loading.in_parts import LargeTraining
        from fasttree.loading.task import as_dataset, suggests_regression
        from fasttree.loading.training import open_training

        with open_training(
            **reading, as_classes=as_classes, stream=stream, scheduler=scheduler
        ) as training:
            if isinstance(training, LargeTraining):
                chosen = criterion_for(training.has_fractions or training.has_many_numbers)
                roles = training.parts_of(training.used), training.target, training.categorical
                return scan(*roles, missing, chosen, training.weight, **shared)
        begin("Scanning")
        chosen = criterion_for(suggests_regression(training, True))
        data = as_dataset(training, is_regression(chosen))
        return scan(
            data, missing=missing, criterion=chosen, sample_weight=training.weights, **shared
        )

    def work() -> str:
        import numpy as np

        from fasttree.display.json_text import to_json
        from fasttree.loading.columns import set_aside
        from fasttree.scores.observations import READINGS

        result = scanned()
        names = result["column"]
        numbers = set_aside(dict.fromkeys(names[result.numbers_rows], True), len(names))
        result = result.without(np.isin(names, numbers))
        if as_json and result.repeats:  # JSON lacks the title, which says this otherwise.
            notify(READINGS[result.repeats])
        return to_json(result.to_dicts()) if as_json else result.to_text() if wide else str(result)

    click.echo(in_background(work))
