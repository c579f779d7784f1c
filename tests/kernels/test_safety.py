"""Kernels check no bounds. With the JIT off NumPy checks every index for them."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import fasttree as ft
import workloads
from tests.conftest import ROOT


def test_the_reference_tests_pass_with_the_jit_off():
    """tests/grow/test_paths.py does the same for the other tests of growing."""
    files = ["tests/scores/test_against_reference.py"]
    growing = "test_row_order_threads_and_thresholds_change_nothing"
    files += [f"tests/grow/test_against_reference.py::{growing}"]
    files += ["tests/scores/test_information.py::test_every_route_gives_one_result"]
    files += ["tests/data/test_text.py::test_objects_in_any_order_of_memory"]
    files += [f"tests/partitioned/test_same_answers.py::test_{name}" for name in ("scans", "trees")]
    files += ["tests/search/test_search.py::test_two_levels_are_optimal"]
    files += ["tests/search/test_search.py::test_it_keeps_the_limits_and_never_loses_to_greed"]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        *files,
        "-k",
        "not many_level",
    ]
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "FASTTREE_EXAMPLES": "60"}
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("n_levels", [3, 300])
def test_codes_changed_after_encoding_read_as_gaps(n_levels):
    codes = (np.arange(5000) % n_levels).astype(np.int8 if n_levels == 3 else np.int16)
    column = pd.Categorical.from_codes(codes, range(n_levels), validate=False)
    y = (np.arange(5000) % 2).astype(np.uint8)
    data = ft.Dataset({"x": column}, y)
    assert np.shares_memory(data.encoded(0), codes)
    codes[:100], y[:] = np.iinfo(codes.dtype).max, 200
    assert ft.scan(data)["missing"][0] == 100
    assert ft.CARTClassifier().fit(data).tree_.class_weights[0].tolist() == [2500, 2500]


def test_a_dataset_keeps_its_arrays_alive():
    X, y = workloads.numeric(200_000, 8)
    data, expected = ft.Dataset(X.copy(), y), ft.scan(X, y)["gain"]
    np.full(X.shape, np.nan, X.dtype)  # would reuse the memory
    assert (ft.scan(data)["gain"] == expected).all()
