"""Runs the command line inside the test's own process."""

import io

import polars as pl
from click.testing import CliRunner

from fasttree.cli.main import main


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def write(name, text):
    with open(name, "w", encoding="utf-8") as file:
        file.write(text)
    return name


def predictions(model, file, *options):
    result = run("predict", model, file, *options)
    assert result.exit_code == 0, result.stderr
    return pl.read_csv(io.StringIO(result.stdout), infer_schema=False)["prediction"].to_list()
