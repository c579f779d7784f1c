"""What only a whole process shows: the time to start, peak memory and the work of threads."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pytest

import fasttree
import workloads
from bench import cores, files
from bench.all_races import RACES

ROOT = Path(__file__).parent.parent
MELONS = str(ROOT / "examples" / "watermelon.csv")
# The package under test comes first, since it may be another revision's.
ENVIRONMENT = os.environ | {
    "PYTHONPATH": os.pathsep.join([str(Path(fasttree.__file__).parents[1]), str(ROOT)]),
    # pip writes an installed package's bytecode, so the first, untimed run may do so too.
    "PYTHONDONTWRITEBYTECODE": "",
    "PYTHONPYCACHEPREFIX": str(ROOT / ".benchmarks" / "bytecode"),
}

SCIKIT_LEARN_FIT = """
import pandas as pd
from sklearn.tree import DecisionTreeClassifier
table = pd.read_csv("table.csv")
X = pd.get_dummies(table.drop(columns="y"))
print(X.columns[DecisionTreeClassifier().fit(X, table["y"]).tree_.feature[0]])
"""
SCAN = "import numpy as np, fasttree as ft; print(ft.scan(np.load('X.npy'), np.load('y.npy')))"
PREDICT = """
import numpy as np, fasttree as ft
tree, row = ft.load("model.json"), np.load("X.npy")[:1]
print(tree.predict(row))
"""
SLOWEST_CALL = f"""{PREDICT}
import timeit
print(max(timeit.repeat(lambda: tree.predict(row), "gc.enable()", number=1, repeat=30_000)))
"""

PEAK = """
import re, sys, numpy as np
from pathlib import Path
from bench.all_races import RACES
def status(field):
    return 1024 * int(re.findall(field + r":\\s+(\\d+)", Path("/proc/self/status").read_text())[0])
race, X, y = RACES[sys.argv[1]], np.load(sys.argv[2]), np.load(sys.argv[3])
run = race.peers.get(sys.argv[4], race.ours)
run(*race.table(0.02)[:2])
Path("/proc/self/clear_refs").write_text("5")
before = status("VmRSS")
run(X, y)
print(status("VmHWM") - before)
"""
COMMAND_PEAK = """
import re, sys
from pathlib import Path
from fasttree.cli.main import main
main(sys.argv[1:], standalone_mode=False)
print(1024 * int(re.findall(r"VmHWM:\\s+(\\d+)", Path("/proc/self/status").read_text())[0]))
"""


def python(*arguments: Any, **variables: str) -> str:
    command = [sys.executable, "-P", *map(str, arguments)]
    return subprocess.run(
        command, env=ENVIRONMENT | variables, capture_output=True, encoding="utf-8", check=True
    ).stdout


def case(name: str, runner: str, *values: Any) -> Any:
    return pytest.param(*values, id=f"{name}:{runner}", marks=pytest.mark.row(name, runner))


@pytest.fixture(scope="module")
def inputs(tmp_path_factory: Any) -> Path:
    folder, (X, y) = tmp_path_factory.mktemp("inputs"), workloads.numeric(20_000, 8)
    columns = {f"x{j}": column for j, column in enumerate(X.T)}
    table = pl.DataFrame(columns | {"text": np.where(X[:, 0] > 0, "a", "b"), "y": y})
    table.write_csv(folder / "table.csv")
    X, y = workloads.numeric(5_000, 28)
    np.save(folder / "X.npy", X)
    np.save(folder / "y.npy", y)
    fasttree.CARTClassifier(max_depth=10).fit(X, y).tree_.save(folder / "model.json")
    return folder


@pytest.fixture
def just_installed(inputs: Path, tmp_path: Path, monkeypatch: Any) -> Iterator[Callable[..., str]]:
    """Runs Python beside the inputs, with no cache, and makes sure that it compiled nothing."""
    monkeypatch.chdir(inputs)
    yield partial(python, NUMBA_CACHE_DIR=str(tmp_path))
    assert not any(tmp_path.rglob("*.objects"))


class Start(NamedTuple):
    """A whole process of fasttree's, and its peer's. `answer` is a part of what ours prints."""

    work: str
    arguments: list[str]
    answer: str
    peer: str
    peer_program: str
    target: float
    at_most: bool = True


_NUMPY = "`import numpy`", "import numpy"
STARTS = {
    "T1": Start(
        "`fasttree fit` on the melons, whole process",
        ["-m", "fasttree", "fit", MELONS],
        "纹理",
        *("`import sklearn.tree`", "import sklearn.tree"),
        target=1.5,
    ),
    "T3": Start(
        "`fasttree fit` on a CSV of 20,000 rows, just installed",
        ["-m", "fasttree", "fit", "table.csv"],
        "x1 <=",
        *("pandas and scikit-learn", SCIKIT_LEARN_FIT),
        target=1.5,
        at_most=False,
    ),
    "T4": Start("Import, and scan `numeric(5000, 28)`", ["-c", SCAN], "\nx1 ", *_NUMPY, 2.5),
    "T5": Start("Import, load a model and predict a row", ["-c", PREDICT], "[", *_NUMPY, 2.5),
}


@pytest.mark.parametrize(
    ("name", "runner"),
    [
        case(name, runner, name, runner)
        for name, start in STARTS.items()
        for runner in (start.peer, "fasttree")
    ],
)
def test_start(benchmark: Any, just_installed: Callable[..., str], name: str, runner: str) -> None:
    start, is_ours = STARTS[name], runner == "fasttree"
    arguments = start.arguments if is_ours else ["-c", start.peer_program]
    assert start.answer in just_installed(*arguments) or not is_ours
    benchmark.group = name
    benchmark.extra_info.update(
        runner=runner, role="rival", target=start.target, at_most=start.at_most, work=start.work
    )
    benchmark.pedantic(just_installed, arguments, rounds=7)


@pytest.mark.row("T5-stall", "fasttree")
def test_slowest_call(benchmark: Any, just_installed: Callable[..., str]) -> None:
    benchmark.group = "T5-stall"
    slowest = float(benchmark.pedantic(just_installed, ["-c", SLOWEST_CALL]).split()[-1])
    benchmark.extra_info.update(runner="fasttree", target=0.05, at_most=True, figure=slowest)
    benchmark.extra_info["work"] = "The slowest of the next 30,000 predictions"
    assert slowest > 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("row", "name", "target"),
    [
        case(row, "fasttree", row, name, target)
        for row, name, target in [
            ("M1-S1", "S1", 0.1),
            ("M1-F1", "F1", 1),
            ("M1-F6", "F6", 4),
            ("U5-200-memory", "U5-200", 3),
            ("U5-2000-memory", "U5-2000", 3),
        ]
    ],
)
def test_peak_memory(
    benchmark: Any, tmp_path: Path, scale: float, row: str, name: str, target: float
) -> None:
    benchmark.group, paths = row, [tmp_path / "X.npy", tmp_path / "y.npy"]
    X, y = RACES[name].table(scale)[:2]
    np.save(paths[0], X)
    np.save(paths[1], y)
    peak = int(benchmark.pedantic(python, ["-c", PEAK, name, *paths, "fasttree"]))
    against = "the input,", X.nbytes + y.nbytes
    if row.startswith("U"):
        (peer,) = RACES[name].peers
        against = peer, max(int(python("-c", PEAK, name, *paths, peer)), 1)
    for path in paths:
        path.unlink()
    benchmark.extra_info.update(runner="fasttree", target=target, at_most=True, figure=peak)
    benchmark.extra_info.update(against=against, in_bytes=True)
    benchmark.extra_info["work"] = f"Peak memory of {name}, beyond the input"
    assert peak >= 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    "name", [case(f"{name}-memory", "fasttree", name) for name in ("L4", "L4-tenfold")]
)
def test_memory_of_predict(benchmark: Any, scale: float, name: str) -> None:
    benchmark.group = f"{name}-memory"
    path, folder = RACES[name].table(scale)
    with folder:
        peak = int(benchmark.pedantic(python, ["-c", COMMAND_PEAK, *files.predict_arguments(path)]))
    benchmark.extra_info.update(runner="fasttree", target=1, at_most=True, figure=peak)
    benchmark.extra_info.update(against=("the limit,", 600e6), in_bytes=True)
    benchmark.extra_info["work"] = f"Peak memory of {name}, whole process"
    assert peak > 0


@cache
def shares_of(work: str, scale: float) -> dict[str, float]:
    return json.loads(python("-m", "bench.cores", work, scale))


@pytest.mark.parametrize(
    ("work", "kind", "what", "target"),
    [
        case(f"{kind}-{work}", "fasttree", work, kind, what, target)
        for kind, what, target in [
            ("N1", "Processor time", 1.2),
            ("N2", "Processor time outside kernels", 0.05),
            ("N3", "Time with at most one kernel running", 0.03),
        ]
        for work in cores.WORKS
    ],
)
def test_threads(
    benchmark: Any, scale: float, work: str, kind: str, what: str, target: float
) -> None:
    benchmark.group = f"{kind}-{work}"
    seconds = benchmark.pedantic(shares_of, [work, scale])
    benchmark.extra_info.update(runner="fasttree", target=target, at_most=True)
    benchmark.extra_info.update(figure=seconds[kind], against=("one thread", seconds["alone"]))
    benchmark.extra_info["work"] = f"{what}, {work} on {cores.N_THREADS} threads"
    assert seconds[kind] > 0
