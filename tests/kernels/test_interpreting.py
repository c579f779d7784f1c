"""A tiny table's kernels run as plain Python, and must answer as the compiled ones do."""

import math
import os
import subprocess
import sys
from unittest.mock import Mock, patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree as ft
import workloads
from fasttree.kernels.runtime import jit
from fasttree.kernels.runtime.interpreting import INTERPRETER, Interpreter, OutOfTime
from tests.conftest import ROOT
from tests.strategies import cases, tuned

LARGEST = sys.float_info.max
EXTREMES = [-math.inf, -LARGEST, -1e200, -1.0, -5e-324, -0.0, 0.0, 1e-310, 1e300, LARGEST, math.inf]
LEARNERS = [
    ft.ID3Classifier(),
    ft.ID3Classifier(criterion="gain_ratio", prune="pre"),
    ft.ID3Classifier(prune="post"),
    ft.C45Classifier(),
    ft.CARTClassifier(criterion="entropy", max_features=2, random_state=1),
    ft.CARTClassifier(prune="cv"),
    ft.CARTRegressor(min_samples_leaf=2),
    ft.TreeClassifier(),
    ft.TreeRegressor(),
]


def both_ways(work):
    def outcome():
        try:
            return work()
        except ft.InputError as error:  # such as too few rows to hold any out
            return str(error)

    with tuned(interpreted_seconds=math.inf):
        interpreted = INTERPRETER.run(outcome, ())
    return interpreted, outcome()


@st.composite
def tables(draw):
    """Python raises where compiled code overflows, so many have extreme values and weights."""
    case = draw(cases(max_rows=40))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    columns, weights = dict(case.columns), case.weights
    for name in sorted(set(columns) - set(case.categorical)):
        if draw(st.booleans()):
            palette = rng.choice(EXTREMES, draw(st.integers(2, 8)))
            columns[name] = [cell and float(rng.choice(palette)) for cell in columns[name]]
    if draw(st.integers(0, 3)) == 0:
        weights = [1.0, *rng.choice([1e-299, 1e-150, 1e-20, 1, 1e49], len(case.labels) - 1)]
    return ft.Dataset(columns, case.labels, case.categorical), weights


@settings(max_examples=settings.default.max_examples // 2)
@given(tables(), st.sampled_from(["entropy", "gini", "squared_error"]))
def test_the_same_scan(table, criterion):
    data, weights = table
    interpreted, compiled = both_ways(
        lambda: ft.scan(data, criterion=criterion, sample_weight=weights)
    )
    for field in compiled:
        np.testing.assert_array_equal(interpreted[field], compiled[field])


@settings(max_examples=settings.default.max_examples // 2)
@given(tables(), st.sampled_from(LEARNERS))
def test_the_same_tree_and_predictions(table, learner):
    data, weights = table

    def fit():
        tree = learner.fit(data, sample_weight=weights).tree_
        return tree.nodes.tobytes(), tree.stats.tobytes(), tree.predict(data).tolist()

    interpreted, compiled = both_ways(fit)
    assert interpreted == compiled


def test_a_large_call_or_the_time_spent_ends_it():
    with tuned(interpreted_seconds=4.0, interpreted_work=10):
        interpreter = Interpreter()
        assert [interpreter.accepts(work) for work in (10, 11, 1)] == [True, False, False]
    with tuned(interpreted_seconds=1e-9):
        interpreter = Interpreter()
        assert interpreter.accepts(1)
        assert interpreter.run(sum, (range(1000),)) == 499_500
        assert not interpreter.accepts(1)


@pytest.mark.parametrize("learner", [ft.CARTClassifier(), ft.C45Classifier()])
@pytest.mark.parametrize("share", [0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
def test_a_call_that_runs_out_of_time_starts_again_compiled(monkeypatch, learner, share):
    """By then, counting and pruning have changed the arrays that they start from."""
    X, y = workloads.numeric(120, 8)

    def fit(n_allowed):
        interpreter, looks = Interpreter(), []

        def check_time():
            looks.append(interpreter.is_running)
            if interpreter.is_running and len(looks) > n_allowed:
                raise OutOfTime

        monkeypatch.setattr(interpreter, "check_time", check_time)
        monkeypatch.setattr(jit, "INTERPRETER", interpreter)
        return learner.fit(X, y).to_dict(), looks

    def run_as_if_not_compiled(kernel, arguments, run=jit.Kernel.run):
        compiled = Mock(wraps=kernel.compiled, overloads={})
        with patch.object(kernel, "compiled", compiled):
            return run(kernel, arguments)

    with tuned(small_node_rows=4, max_bins=8):
        expected = learner.fit(X, y).to_dict()
        monkeypatch.setattr(jit.Kernel, "run", run_as_if_not_compiled)
        with tuned(interpreted_seconds=math.inf, interpreted_work=math.inf):
            n_allowed = int(share * len(fit(math.inf)[1]))
            tree, looks = fit(n_allowed)
    assert any(looks[n_allowed:])
    assert tree == expected


@pytest.mark.parametrize(
    ("program", "compiles"),
    [
        ("ft.scan(melons, '好瓜'); ft.C45Classifier().fit(melons, '好瓜').predict(melons)", False),
        ("ft.TreeClassifier().fit(melons, '好瓜').to_svg()", False),
        ("ft.CARTRegressor().fit([[str(n % 12)] for n in range(24)], list(range(24)))", False),
        ("ft.entropy([0, 1] * 50_000)", True),
    ],
)
def test_only_a_larger_table_waits_for_the_compiler(tmp_path, program, compiles):
    start = "import fasttree as ft; ft.tuning.TUNING.interpreted_seconds = 1e9"
    start = f"import fasttree.tuning; {start}; melons = ft.datasets.watermelon('3.0')"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-c", f"{start}; {program}"], cwd=ROOT, env=environment, check=True
    )
    assert any(tmp_path.rglob("*.kernel")) == compiles


def test_a_cached_kernel_is_loaded_only_once_its_share_of_the_time_is_spent(tmp_path):
    program = """
import fasttree as ft
from fasttree.kernels.histogram.levels import count_bytes
from fasttree.tuning import TUNING
TUNING.interpreted_seconds = 1e9
for TUNING.cached_share in (0.5, 0.0):
    ft.scan([["a"], ["b"]], [0, 1])
    print(len(count_bytes.compiled.overloads))
TUNING.interpreted_seconds = 0.0
ft.scan([["a"], ["b"]], [0, 1])
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    cold, warm = (
        subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, env=environment).split()
        for _ in range(2)
    )
    assert (cold, warm) == ([b"0", b"0"], [b"0", b"1"])
