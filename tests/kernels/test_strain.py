"""Threads, processes, and a cache in trouble."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import fasttree as ft
import workloads
from tests.conftest import ROOT

# Compiles one small kernel, which calls helpers in other files.
PROGRAM = """
import numpy as np
from fasttree.kernels.grow.partition import summarise
from fasttree.kernels.core.records import NodeSamples
from fasttree.tuning import TUNING
TUNING.interpreted_seconds = 0
stats = np.zeros(4)
summarise(NodeSamples(np.array([0, 1, 2 << 32]), np.empty(0)), np.empty(0), np.empty(0), stats)
print(stats.tolist(), "loaded" if summarise.compiled.stats.cache_hits else "compiled")
"""
COUNTS = "[2.0, 0.0, 1.0, 3.0]"


def fit_and_predict(seed):
    X, y = workloads.numeric(30_000, 8, seed=seed % 2)
    return ft.CARTClassifier(max_depth=9).fit(X, y).predict_proba(X).tobytes()


def test_eight_threads_fit_and_predict_at_once():
    with ThreadPoolExecutor(8) as pool:
        assert (
            list(pool.map(fit_and_predict, range(16)))
            == [fit_and_predict(0), fit_and_predict(1)] * 8
        )


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    "method", [m for m in ("fork", "spawn") if m in multiprocessing.get_all_start_methods()]
)
def test_a_new_process_after_a_fit(method):
    expected = fit_and_predict(0)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(fit_and_predict, 0).result() == expected


@pytest.fixture
def start(tmp_path):
    """Starts the program on a copy of the package that has no cache."""
    shutil.copytree(
        ROOT / "fasttree", tmp_path / "fasttree", ignore=shutil.ignore_patterns("__pycache__")
    )
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("NUMBA")
    }

    def start(**variables):
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.Popen(
            command, cwd=tmp_path, env=environment | variables, stdout=subprocess.PIPE, text=True
        )

    return start


def output(process):
    return process.communicate()[0].strip()


def test_two_processes_compile_at_once(start):
    assert [output(process)[: len(COUNTS)] for process in [start(), start()]] == [COUNTS] * 2
    assert output(start()) == f"{COUNTS} loaded"


def test_no_folder_is_writable(start, tmp_path):
    blocked = tmp_path / "fasttree" / "kernels" / "grow" / "__pycache__"
    blocked.touch()  # a file where a folder must be stops root too
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert [output(start(**nowhere)) for _ in range(2)] == [f"{COUNTS} compiled"] * 2


@pytest.mark.parametrize(
    "damage",
    [lambda content: content[:100], lambda content: content[:900] + bytes(64) + content[964:]],
)
def test_a_damaged_cache_file_is_replaced(start, tmp_path, damage):
    output(start())
    (file,) = tmp_path.rglob("*.kernel")
    file.write_bytes(damage(file.read_bytes()))
    assert [output(start()), output(start())] == [f"{COUNTS} compiled", f"{COUNTS} loaded"]


def test_an_edit_to_a_helper_in_another_file_is_seen(start, tmp_path):
    output(start())
    helper = tmp_path / "fasttree" / "kernels" / "histogram" / "nodes.py"
    helper.write_text(
        helper.read_text().replace(
            "if len(samples.fractions) else 1.0", "if len(samples.fractions) else 2.0"
        )
    )
    assert output(start()) == "[4.0, 0.0, 2.0, 6.0] compiled"


def test_code_for_one_processor_is_not_loaded_for_another(start):
    runs = [output(start()), output(start(NUMBA_CPU_NAME="generic")), output(start())]
    assert runs == [f"{COUNTS} compiled", f"{COUNTS} compiled", f"{COUNTS} loaded"]
