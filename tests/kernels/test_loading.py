"""Which machine code is loaded: the built kernels where they fit, and else the JIT's."""

import os
import platform
import re
import shutil
import subprocess
import sys

import pytest

import fasttree as ft
import workloads
from fasttree.kernels.runtime import files
from fasttree.kernels.runtime.processors import LEVELS, usable_levels
from tests.conftest import NO_NUMBA, ROOT

# It calls one small kernel, which calls helpers in other files.
PROGRAM = """
import sys
import numpy as np
from fasttree.kernels.grow.rows import summarise
from fasttree.kernels.core.records import NodeSamples
stats = np.zeros(4)
summarise(NodeSamples(np.array([0, 1, 2 << 32]), np.empty(0)), np.ones(2), np.empty(0), stats)
way = "compiled" if "numba" in sys.modules else "loaded" if "llvmlite" in sys.modules else "linked"
print(stats.tolist(), way)
"""
COUNTS = "[2.0, 0.0, 1.0, 3.0]"
LIBRARIES = [files.BUILT / f"{files.stem_of(level)}{files.LIBRARY}" for level in LEVELS]

needs_build = pytest.mark.skipif(
    not all(path.exists() for path in LIBRARIES),
    reason="needs `python -m fasttree.kernels.build --all` and a C compiler",
)


@pytest.fixture
def built(tmp_path):
    """The folder of built kernels, in a copy of the package."""
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "fasttree", tmp_path / "fasttree", ignore=ignored)
    return tmp_path / "fasttree" / "kernels" / "built"


@pytest.fixture
def start(built, tmp_path):
    """Starts a program on that copy, with numba at hand and an empty cache."""
    paths = [path for path in os.getenv("PYTHONPATH", "").split(os.pathsep) if path != NO_NUMBA]
    usual = {"PYTHONPATH": os.pathsep.join(paths), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def start(*command, **variables):
        return subprocess.Popen(
            command or [sys.executable, "-B", "-c", PROGRAM],
            cwd=tmp_path,
            env=os.environ | usual | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start


@pytest.fixture
def unbuilt(built):
    shutil.rmtree(built, ignore_errors=True)


def output(process):
    printed, errors = process.communicate()
    assert process.returncode == 0, errors
    assert ("is compiling the kernels" in errors) == printed.endswith("compiled\n")
    return printed.strip()


@needs_build
def test_built_kernels_need_no_compiler_and_write_nothing(start, tmp_path):
    assert output(start()) == f"{COUNTS} linked"
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("file", ["kernels/histogram/nodes.py", "arrays.py", "criteria.py"])
def test_code_from_before_an_edit_is_not_loaded(start, tmp_path, file):
    output(start())
    source = tmp_path / "fasttree" / file
    edited = source.read_text("utf-8").replace("fractions) else 1.0", "fractions) else 2.0")
    source.write_text(f"{edited}\n", "utf-8")
    counts = "[4.0, 0.0, 2.0, 6.0]" if "nodes" in file else COUNTS
    assert [output(start()), output(start())] == [f"{counts} compiled", f"{counts} loaded"]


def test_an_edit_while_a_process_runs_leaves_no_stale_code(start, unbuilt):
    edit = """
from pathlib import Path
source = Path("fasttree/kernels/histogram/nodes.py")
source.write_text(source.read_text().replace("fractions) else 1.0", "fractions) else 2.0"))
stats ="""
    editing = start(sys.executable, "-B", "-c", PROGRAM.replace("\nstats =", edit))
    assert [output(editing), output(start())] == [
        f"{COUNTS} compiled",
        "[4.0, 0.0, 2.0, 6.0] compiled",
    ]


@needs_build
def test_a_damaged_library_and_an_editors_files_are_passed_over(start, built):
    (built.parent / "core" / ".#cells.py").symlink_to("nowhere")
    for library in LIBRARIES[:-1]:
        (built / library.name).write_bytes(b"")
    assert output(start()) == f"{COUNTS} linked"


def test_two_processes_compile_at_once(start, unbuilt):
    assert [output(process)[: len(COUNTS)] for process in [start(), start()]] == [COUNTS] * 2
    assert output(start()) == f"{COUNTS} loaded"


def test_no_folder_is_writable(start, unbuilt, tmp_path):
    (tmp_path / "cache").touch()  # A file where a folder must be stops root too.
    assert [output(start()) for _ in range(2)] == [f"{COUNTS} compiled"] * 2


@pytest.mark.parametrize(
    "damage",
    [lambda content: content[:100], lambda content: content[:900] + b"?" * 64 + content[964:]],
)
def test_a_damaged_cache_file_is_replaced(start, unbuilt, tmp_path, damage):
    output(start())
    (file,) = tmp_path.rglob(f"*{files.OBJECTS}")
    file.write_bytes(damage(file.read_bytes()))
    assert [output(start()), output(start())] == [f"{COUNTS} compiled", f"{COUNTS} loaded"]


@needs_build
@pytest.mark.skipif(len(usable_levels()) < 2, reason="needs a processor with several levels")
def test_code_for_a_higher_level_is_never_loaded(start, built):
    (built / LIBRARIES[-1].name).unlink()
    lowest = {"FASTTREE_LEVEL": "baseline"}
    runs = [output(start()), output(start(**lowest)), output(start(**lowest))]
    assert runs == [f"{COUNTS} {way}" for way in ("linked", "compiled", "loaded")]


@needs_build
@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"),
    reason="needs Debian's package qemu-user",
)
@pytest.mark.parametrize(("processor", "level"), [("Nehalem", "baseline"), ("Haswell", "avx2")])
def test_an_older_processor_picks_its_level_and_can_run_it(start, processor, level):
    """QEMU 7.2 gets the gathers of NumPy's argsort wrong, so nothing here sorts."""
    program = f"""
import numpy as np, fasttree as ft
codes = (np.arange(8_192) % 4).astype(np.uint8)
print(round(ft.information_gain(codes, codes), 9), "{level}.so" in open("/proc/self/maps").read())
"""
    command = "qemu-x86_64", "-cpu", processor, sys.executable, "-c", program
    assert output(start(*command, OPENBLAS_CORETYPE="Nehalem")) == "2.0 True"


def build_without_a_c_compiler(start, built):
    """It also replaces a damaged file, and ignores a setting that would leave no kernels."""
    built.mkdir()
    (built / f"{files.stem_of(usable_levels()[0])}{files.OBJECTS}").write_bytes(b"damaged")
    variables = {"CC": "no-such-compiler", "NUMBA_DISABLE_JIT": "1"}
    output(start(sys.executable, "-m", "fasttree.kernels.build", **variables))
    assert [path.suffix for path in built.iterdir()] == [files.OBJECTS]


def test_a_build_of_a_few_kernels_without_a_c_compiler(start, unbuilt, built):
    source, whole = built.parent / "build.py", "for kernel in KERNELS for"
    few = "for kernel in KERNELS if kernel.function.__name__ in ('summarise', 'shrink') for"
    assert whole in source.read_text()
    source.write_text(source.read_text().replace(whole, few))
    build_without_a_c_compiler(start, built)
    assert output(start(PYTHONPATH=NO_NUMBA)) == f"{COUNTS} loaded"


@pytest.mark.timeout(600)
@pytest.mark.skipif(not os.getenv("FASTTREE_SLOW"), reason="takes minutes: set FASTTREE_SLOW=1")
def test_a_whole_build_without_a_c_compiler(start, unbuilt, built):
    build_without_a_c_compiler(start, built)
    fit = "-m", "fasttree", "fit", str(ROOT / "examples" / "penguins.csv")
    expected = subprocess.check_output([sys.executable, *fit], cwd=ROOT, text=True).strip()
    assert output(start(sys.executable, *fit, PYTHONPATH=NO_NUMBA)) == expected


@needs_build
@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF symbols")
@pytest.mark.parametrize("library", LIBRARIES, ids=[level.name for level in LEVELS])
def test_built_kernels_call_only_python_and_the_c_library(library):
    listing = subprocess.check_output(["nm", "-Du", library], text=True)
    names = {name for name in re.findall(r" U (\S+)", listing) if not name.startswith("Py")}
    in_c = {
        "ceil",
        "floor",
        "rint",
        "sqrt",
        "exp",
        "log",
        "log10",
        "log1p",
        "pow",
        "nextafter",
        "memset",
        "memcpy",
    }
    assert {"log"} <= {name.partition("@")[0] for name in names} <= in_c


@needs_build
@pytest.mark.parametrize("work", ["ft.load('model.json').predict(X)", "ft.scan(X, X[:, 0] > 0)"])
def test_little_is_imported_besides_numpy(start, tmp_path, work):
    ft.CARTClassifier(max_depth=3).fit(*workloads.numeric(200, 8)).tree_.save(
        tmp_path / "model.json"
    )
    program = f"""
import sys, numpy as np
before = set(sys.modules)
import fasttree as ft
X = np.sin(np.arange(400.0)).reshape(-1, 8)
{work}
print(*sorted({{name.partition(".")[0] for name in set(sys.modules) - before}}))
"""
    imported = set(output(start(sys.executable, "-c", program)).split()) - sys.stdlib_module_names
    assert imported <= {"fasttree", "lazy_loader", "numpy", "rich"}
