"""Defines the options of `fasttree fit`, and prints its result."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from fasttree.cli.options import (
    FORMAT_BY_ENDING,
    check_ending,
    check_output,
    column_options,
    file_options,
    json_option,
    output_option,
    positive_option,
    repeats_option,
    scheduler_option,
    table_argument,
    task_option,
)
from fasttree.cli.working import in_background, notify

_PRUNING = ("prune", "cp", "ccp_alpha", "confidence", "one_standard_error")
_LEARNING = (
    "criterion",
    "splitter",
    "max_depth",
    "max_leaf_nodes",
    "min_samples_split",
    "min_samples_leaf",
    "class_weight",
    *_PRUNING,
    "random_state",
    "repeats",
)


@click.command()
@table_argument
@output_option("Save the model here, for `predict` and `evaluate`.")
@column_options
@task_option
@click.option(
    "--algorithm",
    type=click.Choice(["auto", "id3", "c4.5", "cart"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="auto tunes itself. It and cart split in two; id3 and c4.5 give each value a branch.",
)
@click.option(
    "--criterion",
    type=click.Choice(["entropy", "gain_ratio", "gini"]),
    help="The score of a split.",
)
@click.option(
    "--splitter",
    type=click.Choice(["best", "search"]),
    help="For cart. search seeks the fewest errors within --max-depth or --max-leaf-nodes.",
)
@click.option("--max-depth", type=click.IntRange(1), metavar="N", help="The most tests on a path.")
@click.option("--max-leaf-nodes", type=click.IntRange(2), metavar="N", help="The most leaves.")
@click.option(
    "--min-samples-split",
    type=click.IntRange(2),
    metavar="N",
    help="The fewest rows in a node that is split.",
)
@click.option(
    "--min-samples-leaf", type=click.IntRange(1), metavar="N", help="The fewest rows in a leaf."
)
@click.option("--class-weight", type=click.Choice(["balanced"]), help="Weigh every class the same.")
@click.option(
    "--prune",
    type=click.Choice(["none", "pre", "post", "pessimistic", "cv"]),
    help="[default: pessimistic for c4.5, otherwise none]",
)
@click.option("--one-standard-error", is_flag=True, help="With --prune cv, prefer a smaller tree.")
@click.option("--confidence", type=float, help="Of pessimistic pruning. [default: 0.25]")
@click.option("--cp", type=float, help="Prune at rpart's price of a leaf.")
@click.option("--ccp-alpha", type=float, help="Prune at scikit-learn's price of a leaf.")
@click.option(
    "--seed",
    "random_state",
    type=click.IntRange(0),
    metavar="N",
    help="For held-out rows and folds.",
)
@click.option("--groups", metavar="COLUMN", help="Hold rows with the same value out together.")
@repeats_option("counts", "rows", "copies")
@click.option(
    "--validate",
    type=click.Path(exists=True, dir_okay=False),
    metavar="FILE",
    help="Tune or prune on this file's rows, and report the score on them.",
)
@click.option(
    "--prefer", metavar="CLASS", multiple=True, help="This class wins ties. May be repeated."
)
@positive_option
@scheduler_option
@json_option
@file_options
def fit(
    output: Path | None,
    task: str | None,
    algorithm: str,
    scheduler: str | None,
    positive: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Grow a decision tree on a file, and print it.

    \b
    Examples:
      fasttree fit melons.csv --algorithm id3
      fasttree fit loans.xlsx --target defaulted --max-leaf-nodes 8 -o model.json
    """
    check_output(output, *filter(None, [options["file"], options["validate"]]))
    check_ending(output, FORMAT_BY_ENDING[".json"])
    learning = {name: value for name in _LEARNING if (value := options.pop(name)) is not None}
    classic = [name.replace("_", "-") for name in _PRUNING if learning.get(name)]
    classic += ["criterion entropy"] * (learning.get("criterion") == "entropy")
    classic += ["splitter"] * ("splitter" in learning)
    if classic and algorithm == "auto":
        if click.get_current_context().get_parameter_source("algorithm") != ParameterSource.DEFAULT:
            raise click.UsageError(f"--{classic[0]} is for the classic trees: cart, id3 and c4.5.")
        algorithm = "cart"
        notify(f"--{classic[0]} is for the classic trees, so the algorithm is cart.")
    if algorithm == "c4.5":
        learning = {"min_samples_leaf": 2, "prune": "pessimistic"} | learning
    if learning.get("prune") == "none":
        del learning["prune"]

    def work() -> str:
        from fasttree.cli.training import fit_file
        from fasttree.display.json_text import to_json
        from fasttree.model import as_model
        from fasttree.scores.observations import READINGS
        from fasttree.tree.observed import Observed

        result, validated = fit_file(algorithm, task, scheduler, learning, **options)
        if result.cv_table is not None:
            notify(f"Cross-validation:\n{result.cv_table}")
        if result.choices is None and result.reading:
            notify(READINGS[result.reading])
        model = as_model(result.tree)
        if positive is not None:
            model = model.with_origin(positive=Observed(model, positive).positive)
        if output is not None:
            model.save(output)
        report = str(result.choices or validated or "")
        if not as_json:
            return f"{model.to_text()}\n\n{report}".rstrip()
        if report:
            notify(report)
        return to_json(model.to_dict())

    click.echo(in_background(work))
    if output is not None:
        notify(f"Saved the model in {output}.")
