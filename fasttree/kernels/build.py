"""Compiles every kernel ahead of time. The package's build runs this, and so can you."""

import argparse
import importlib
import os
import pkgutil
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Future, ProcessPoolExecutor, wait
from multiprocessing import get_context
from pathlib import Path

from fasttree import kernels
from fasttree.atomic import replacing
from fasttree.kernels.runtime import files
from fasttree.kernels.runtime.loading import load
from fasttree.kernels.runtime.processors import LEVELS, Level, usable_levels
from fasttree.kernels.runtime.signatures import KERNELS, Signature
from fasttree.threads import thread_count

# The kernels of these stages share large helpers, so they form one part. The rest form the other.
_SEARCH_STAGES = (
    "fasttree.kernels.grow",
    "fasttree.kernels.search.refitting",
    "fasttree.kernels.split",
)
_REPORT_SECONDS = 3  # pip's spinner turns only when a line is printed.


def all_signatures() -> list[Signature]:
    for module in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}."):
        if not module.name.startswith(("fasttree.kernels.runtime", "fasttree.kernels.build")):
            importlib.import_module(module.name)
    return [signature for kernel in KERNELS for signature in kernel.signatures()]


def build(folder: Path, levels: list[Level]) -> None:
    """Makes sure that the folder has code for these levels, and none from other sources."""
    folder.mkdir(parents=True, exist_ok=True)
    for level in LEVELS:
        for path in folder.glob(f"*-{level.name}.*"):
            if path.stem != files.stem_of(level):
                path.unlink()
    levels = [level for level in levels if not load(folder, level)]
    if not levels:
        return
    _report(f"Compiling fasttree's kernels for {', '.join(level.name for level in levels)}.")
    if not (links := _can_link()):
        _report("There is no C compiler to link with, so llvmlite will load the code.")
    compiled = _compiled(levels, links)
    if files.sources_have_changed():
        sys.exit("The kernels' sources changed while they were compiled. Build them again.")
    for level, objects in compiled.items():
        suffix = files.LIBRARY if links else files.OBJECTS
        content = _linked(objects) if links else files.sealed(objects)
        with replacing(folder / f"{files.stem_of(level)}{suffix}") as file:
            file.write(content)


def _compiled(levels: list[Level], for_linker: bool) -> dict[Level, list[bytes]]:
    """Translates each part once, and then optimises it for each level, on all cores."""
    from fasttree.kernels.runtime.llvm import object_code

    start = time.monotonic()

    def result(future: Future[bytes], stage: str) -> bytes:
        while wait([future], _REPORT_SECONDS).not_done:
            _report(f"{time.monotonic() - start:4.0f} s: {stage}")
        return future.result()

    objects: dict[Level, list[Future[bytes]]] = {level: [] for level in levels}
    n_workers = min(thread_count(-1), 2 * len(levels))
    with ProcessPoolExecutor(n_workers, get_context("spawn")) as pool:
        for part in [pool.submit(_bitcode, is_search) for is_search in (False, True)]:
            bitcode = result(part, "translating")
            for level in levels:
                objects[level].append(pool.submit(object_code, bitcode, level, for_linker))
        return {
            level: [result(part, f"optimising for {level.name}") for part in parts]
            for level, parts in objects.items()
        }


def _bitcode(is_search: bool) -> bytes:
    from fasttree.kernels.runtime.compiler.entries import bitcode_of

    def is_wanted(signature: Signature) -> bool:
        return signature.kernel.function.__module__.startswith(_SEARCH_STAGES) == is_search

    return bitcode_of(list(filter(is_wanted, all_signatures())))


def _can_link() -> bool:
    """Links an empty library, since a compiler may be installed without the files that it needs."""
    from fasttree.kernels.runtime.llvm import empty_object

    try:
        return os.name == "posix" and bool(_linked([empty_object()]))
    except (OSError, subprocess.CalledProcessError):
        return False


def _linked(objects: list[bytes]) -> bytes:
    """Returns a shared library. It finds Python's functions in the process that loads it."""
    with tempfile.TemporaryDirectory() as folder:
        names = [f"{i}.o" for i in range(len(objects))]
        for name, code in zip(names, objects, strict=True):
            Path(folder, name).write_bytes(code)
        command = [*shlex.split(os.environ.get("CC", "cc")), "-shared", *names, "-lm"]
        command += ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
        subprocess.run([*command, "-o", "kernels.so"], cwd=folder, check=True)
        return Path(folder, "kernels.so").read_bytes()


def _report(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m fasttree.kernels.build", description=__doc__)
    parser.add_argument(
        "--all", action="store_true", help="build every processor level, not just this machine's"
    )
    parser.add_argument("--folder", type=Path, default=files.BUILT, help="where the code goes")
    arguments = parser.parse_args()
    # With numba's settings, the workers would compile other code than was tested, or none.
    for name in [name for name in os.environ if name.startswith("NUMBA_")]:
        del os.environ[name]
    try:
        build(arguments.folder, LEVELS if arguments.all else usable_levels()[:1])
    except OSError as error:
        sys.exit(f"The kernels could not be built: {error}")


if __name__ == "__main__":
    main()
