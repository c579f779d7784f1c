"""`fasttree evaluate`."""

from pathlib import Path
from typing import Any

import click

from fasttree.cli.options import (
    file_argument,
    file_options,
    json_option,
    model_argument,
    weight_option,
)
from fasttree.cli.working import in_background
from fasttree.errors import InputError
from fasttree.progress import begin


@click.command()
@model_argument
@file_argument
@click.option("--target", metavar="COLUMN", help="The true values. [default: the model's target]")
@weight_option
@json_option
@file_options
def evaluate(
    model: Path, file: str, target: str | None, weight: str | None, as_json: bool, **reading: Any
) -> None:
    """Score a saved model on a file that has the true values.

    \b
    Examples:
      fasttree evaluate model.json held_out.csv
      fasttree evaluate model.json held_out.csv --target outcome --json
    """

    def work() -> str:
        from fasttree.export.json_text import to_json
        from fasttree.scores.evaluation import describe

        result = _judged(model, file, target, weight, reading)
        return to_json(result) if as_json else describe(result)

    click.echo(in_background(work))


def _judged(
    model: Path, file: str, target: str | None, weight: str | None, reading: dict[str, Any]
) -> dict[str, Any]:
    import numpy as np

    from fasttree.cli.table import labelled_rows, name_in, read_for, report_unseen
    from fasttree.data.matching import read_truths
    from fasttree.data.schema import Feature
    from fasttree.export.display import python_values
    from fasttree.files.options import ReadOptions
    from fasttree.files.reading import read_grid
    from fasttree.saving.model_file import load
    from fasttree.scores.evaluation import judge_classes, judge_values

    tree, options = load(model), ReadOptions(**reading)
    grid, target = read_grid(file, options, verbatim=True), target or tree.target
    target = name_in(grid.cells.columns, target)
    classes = None if tree.is_regression else tree.classes
    X, table = read_for(
        tree, grid, options, [Feature(target, classes), *([Feature(weight)] if weight else [])]
    )
    begin("Predicting")
    report_unseen(tree, X)
    position = " ".join(table.columns) + " row"  # a name that no column has
    table, weights = labelled_rows(table.with_row_index(position), target, weight, grid)
    weights = np.ones(len(table)) if weights is None else weights
    if not weights.any():
        raise InputError(f"The weight {weight!r} is 0 in every row. Give some row more.")
    answers, truths = (
        tree.answers(X)[table[position].to_numpy()],
        read_truths(target, classes, table, target),
    )
    if classes is None:
        return judge_values(truths, answers, float(tree.node_answers[0]), weights)
    unknown = table[target].filter(truths < 0).to_list()
    new = {label: len(classes) + k for k, label in enumerate(sorted(set(unknown)))}
    truths[truths < 0] = [new[label] for label in unknown]
    return judge_classes(
        truths, answers, int(tree.node_answers[0]), [*python_values(classes), *new], weights
    )
