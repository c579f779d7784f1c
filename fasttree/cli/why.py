"""Implements `fasttree why`, which shows the splits that competed at a node."""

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
        from fasttree.display.json_text import to_json
        from fasttree.io.formats import open_table
        from fasttree.io.options import ReadOptions
        from fasttree.io.words import with_usual_spellings
        from fasttree.loading.columns import all_labelled_rows
        from fasttree.loading.scoring import read_whole, sources_for, weight_feature
        from fasttree.model import load

        tree, options = load(model), ReadOptions(**reading)
        target, further = tree.target, [tree.target_feature, *weight_feature(weight)]
        with open_table(file, options, is_whole=True) as opened:
            sources = sources_for(tree, opened, further, every=True)
            cells = read_whole(opened, sources, tree.cleaning, options)
            if tree.cleaning is not None and target in tree.cleaning.styles:
                # The model has no levels of the columns that it does not test, so their spellings
                # are merged again, as they were in the fit.
                cells = with_usual_spellings(cells)
            table, weights = all_labelled_rows(cells, target, weight, opened)
        competitors = tree.why(table, target, node, weights)
        return to_json(competitors.to_dicts()) if as_json else str(competitors)

    click.echo(in_background(work))
