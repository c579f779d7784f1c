"""Hypothesis meets the reference on every path that a large node can take.

The comparisons run with the JIT off. Then every call can be recorded, and NumPy checks the bounds
that kernels do not.
"""

import ast
import json
import os
import subprocess
import sys

from tests.conftest import ROOT

GROWING = [
    "grow/grower.py",
    "grow/batches.py",
    "grow/memory.py",
    "kernels/grow/*.py",
    "kernels/split/*.py",
    "kernels/histogram/nodes.py",
]
# The scan, `why` and Dask use these, and have comparisons of their own.
NOT_IN_A_FIT_IN_MEMORY = {"mark_promising", "partition_nodes", "add_split", "list_children"}
NOT_IN_A_FIT_IN_MEMORY |= {"score_alone", "grow_stumps"}
# Only the self-tuning tree uses these, and it has no plain reference.
SELF_TUNING = {"margin_between", "_subset_penalty", "_gain_of_missing", "_split_cost"}
SELF_TUNING |= {"penalty_for_levels"}
SEARCH = {"finished"}  # tests/search/ compares it with a reference of its own.


def functions_in(pattern):
    """Those of a Protocol have nothing but a docstring, and are left out."""
    return {
        f"{path}:{node.name}"
        for path in (ROOT / "fasttree").glob(pattern)
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.FunctionDef)
        and node.body[bool(ast.get_docstring(node)) :]
        and node.name not in NOT_IN_A_FIT_IN_MEMORY | SELF_TUNING | SEARCH
    }


def test_every_step_of_growing_is_compared_with_the_reference(tmp_path):
    command = [sys.executable, "-m", "pytest", "-q", "tests/grow/test_against_reference.py"]
    command += ["-p", "no:cacheprovider", "-p", "tests.recording"]
    # The first does not meet the reference, and trying all subsets of 12 levels takes too long.
    command += ["-k", "not row_order and not (many_level and 12)"]
    # With CI set, hypothesis draws the same examples on every run.
    variables = {"NUMBA_DISABLE_JIT": "1", "FASTTREE_EXAMPLES": "300", "CI": "true"}
    variables["FASTTREE_CALLS"] = str(tmp_path / "calls.json")
    result = subprocess.run(
        command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout

    calls = json.loads((tmp_path / "calls.json").read_text())
    of_scans = functions_in("kernels/split/scanning.py") | functions_in("kernels/split/sparse.py")
    expected = set().union(*map(functions_in, GROWING)) - of_scans
    assert len(expected) > 80
    assert sorted(name.rpartition(":")[2] for name in expected.difference(*calls.values())) == []
    for test in ("test_c45", "test_validation_pruning", "test_cost_complexity_pruning"):
        assert functions_in("kernels/grow/nodes.py") <= set(calls[test])
