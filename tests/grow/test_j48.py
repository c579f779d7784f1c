"""400 random tables, against the output of Weka 3.9.7's J48."""

import gzip
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fasttree as ft
from tests.strategies import tuned

CASES = json.loads(gzip.decompress((Path(__file__).parent / "j48.json.gz").read_bytes()))


def table(case, rows):
    types = {
        name: pl.Enum(levels) if levels else pl.Float64 for name, levels in case["columns"].items()
    }
    return pl.DataFrame(rows, types, orient="row")


@pytest.mark.parametrize("small_node_rows", [1024, 3])
def test_probabilities_equal_wekas(small_node_rows):
    wrong = []
    for case in CASES:
        y = pl.Series(case["y"], dtype=pl.Enum(case["classes"]))
        with tuned(small_node_rows=small_node_rows):
            model = ft.C45Classifier(**case["options"]).fit(
                table(case, case["X"]), y, case["sample_weight"]
            )
        shares = model.predict_proba(table(case, case["X_new"]))
        if not np.allclose(shares, case["proba"], rtol=0, atol=1e-9):
            wrong.append((case["id"], case["options"], case["rules"]))
    assert (len(CASES), wrong) == (400, [])
