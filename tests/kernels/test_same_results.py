"""Kernels give the same results to the bit at every processor level, and as plain Python."""

import os
import subprocess
import sys
from functools import cache

import pytest

from fasttree.kernels.runtime import files
from fasttree.kernels.runtime.processors import usable_levels
from tests.conftest import ROOT


def outcomes(*arguments, **variables):
    command = [sys.executable, "-m", "tests.kernels.outcomes", *arguments]
    output = subprocess.check_output(command, cwd=ROOT, env=os.environ | variables, text=True)
    return output.splitlines()


@cache
def expected():
    return outcomes("300", "large")


def test_with_the_jit_off():
    assert outcomes("300", NUMBA_DISABLE_JIT="1") == expected()[: 5 * 300]


@pytest.mark.parametrize("level", usable_levels()[1:], ids=lambda level: level.name)
def test_at_a_lower_level(level):
    if not any(files.BUILT.glob(f"{files.stem_of(level)}.*")):
        pytest.skip("needs `python -m fasttree.kernels.build --all`")
    assert outcomes("300", "large", FASTTREE_LEVEL=level.name) == expected()
