"""What only a whole process shows: T1 and T2, the time to start, and M1, the peak memory."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pytest

import fasttree
import workloads
from bench.all_races import RACES

ROOT = Path(__file__).parent.parent
MELONS = str(ROOT / "examples" / "watermelon.csv")
# The package under test comes first, since it may be another revision's.
ENVIRONMENT = os.environ | {
    "PYTHONPATH": os.pathsep.join([str(Path(fasttree.__file__).parents[1]), str(ROOT)])
}

PEAK = """
import re, sys, numpy as np
from pathlib import Path
from bench.all_races import RACES
from fasttree.tuning import TUNING
TUNING.interpreted_seconds = 0.0
def status(field):
    return 1024 * int(re.findall(field + r":\\s+(\\d+)", Path("/proc/self/status").read_text())[0])
race, X, y = RACES[sys.argv[1]], np.load(sys.argv[2]), np.load(sys.argv[3])
race.ours(*race.table(0.02)[:2])
Path("/proc/self/clear_refs").write_text("5")
before = status("VmRSS")
race.ours(X, y)
print(status("VmHWM") - before)
"""


def python(*arguments: Any, **variables: str) -> str:
    command = [sys.executable, "-P", *map(str, arguments)]
    return subprocess.run(
        command, env=ENVIRONMENT | variables, capture_output=True, encoding="utf-8", check=True
    ).stdout


def case(name: str, runner: str, *values: Any) -> Any:
    return pytest.param(*values, id=f"{name}:{runner}", marks=pytest.mark.row(name, runner))


@pytest.mark.parametrize(
    ("runner", "arguments"),
    [
        case("T1", "import sklearn.tree", "`import sklearn.tree`", ["-c", "import sklearn.tree"]),
        case("T1", "fasttree", "fasttree", ["-m", "fasttree", "fit", MELONS]),
    ],
)
def test_warm_start(benchmark: Any, runner: str, arguments: list[str]) -> None:
    assert ("纹理" in python(*arguments)) == (runner == "fasttree")
    benchmark.group = "T1"
    benchmark.extra_info.update(runner=runner, role="rival", target=1.5, at_most=True)
    benchmark.extra_info["work"] = "`fasttree fit` on the melons, whole process"
    benchmark.pedantic(python, arguments, rounds=5)


@pytest.mark.parametrize(
    ("command", "target"),
    [case("T1-fit", "fasttree", "fit", 25), case("T1-scan", "fasttree", "scan", 8)],
)
def test_cold_start(benchmark: Any, tmp_path: Path, command: str, target: int) -> None:
    benchmark.group = f"T1-{command}"
    benchmark.extra_info.update(runner="fasttree", target=target, at_most=True)
    benchmark.extra_info["work"] = f"`fasttree {command}` on the melons, nothing compiled"
    assert "纹理" in benchmark.pedantic(
        python, ["-m", "fasttree", command, MELONS], {"NUMBA_CACHE_DIR": str(tmp_path)}
    )


@pytest.mark.parametrize(
    "command", [case(f"T2-{name}", "fasttree", name) for name in ("fit", "scan")]
)
def test_compilation(benchmark: Any, tmp_path: Path, command: str) -> None:
    """The melons are too few to be compiled for. This is the wait that a larger table has, once."""
    benchmark.group = f"T2-{command}"
    benchmark.extra_info.update(runner="fasttree", target=None, at_most=True)
    benchmark.extra_info["work"] = f"`fasttree {command}` on 50,000 rows, nothing compiled"
    (X, y), file = workloads.numeric(50_000, 8), tmp_path / "table.csv"
    columns = {f"x{j}": column for j, column in enumerate(X.T)}
    pl.DataFrame(columns | {"text": np.where(X[:, 0] > 0, "a", "b"), "y": y}).write_csv(file)
    assert "x1" in benchmark.pedantic(
        python, ["-m", "fasttree", command, file], {"NUMBA_CACHE_DIR": str(tmp_path)}
    )
    assert any(tmp_path.rglob("*.kernel"))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("name", "target"),
    [
        case(f"M1-{name}", "fasttree", name, target)
        for name, target in [("S1", 0.1), ("F1", 1), ("F6", 4)]
    ],
)
def test_peak_memory(
    benchmark: Any, tmp_path: Path, scale: float, name: str, target: float
) -> None:
    benchmark.group = f"M1-{name}"
    X, y = RACES[name].table(scale)[:2]
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "y.npy", y)
    peak = int(
        benchmark.pedantic(python, ["-c", PEAK, name, tmp_path / "X.npy", tmp_path / "y.npy"])
    )
    for file in tmp_path.iterdir():
        file.unlink()
    benchmark.extra_info.update(
        runner="fasttree", target=target, at_most=True, figure=peak, input_bytes=X.nbytes + y.nbytes
    )
    benchmark.extra_info["work"] = f"Peak memory of {name}, beyond the input"
    assert peak >= 0
