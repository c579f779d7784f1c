"""`fasttree why`."""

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


@click.command()
@model_argument
@file_argument
@click.option(
    "--node",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="As `export --numbers` shows it. [default: the root]",
)
@weight_option
@json_option
@file_options
def why(
    model: Path, file: str, node: int, weight: str | None, as_json: bool, **reading: Any
) -> None:
    """Score every column's best split at one node. FILE is the one that the model was fitted on.

    \b
    Examples:
      fasttree why model.json melons.csv
      fasttree why model.json melons.csv --node 2
    """

    def work() -> str:
        import polars as pl

        from fasttree.cli.table import labelled_rows, name_in, read_for
        from fasttree.data.schema import Feature
        from fasttree.export.json_text import to_json
        from fasttree.files.options import ReadOptions
        from fasttree.files.reading import read_grid
        from fasttree.saving.model_file import load

        tree, options = load(model), ReadOptions(**reading)
        grid = read_grid(file, options, verbatim=True)
        target = name_in(grid.cells.columns, tree.target)
        further = [Feature(target, None if tree.is_regression else tree.classes)]
        further += [Feature(weight)] if weight else []
        X, table = read_for(tree, grid, options, further, every=True)
        columns = X | {feature.name: table[feature.name] for feature in further}
        table, weights = labelled_rows(pl.DataFrame(columns), target, weight, grid)
        rivals = tree.why(table, target, node, weights)
        return to_json(rivals.to_dicts()) if as_json else str(rivals)

    click.echo(in_background(work))
