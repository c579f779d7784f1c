"""Times fasttree beside its peers, or beside another revision of itself."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Any

from bench import report

ROOT = Path(__file__).parent.parent
RESULTS = ROOT / ".benchmarks" / "last.json"
CLEAR_SLOWDOWN = 1.2
TURNS = 2


def measure(options: list[str], package: Path = ROOT) -> dict[str, Any]:
    RESULTS.parent.mkdir(exist_ok=True)
    RESULTS.write_bytes(b"")
    command = [sys.executable, "-m", "pytest", "bench", "-q", "-rs", "--timeout=0", "-W", "ignore"]
    command += [
        "--benchmark-quiet",
        f"--benchmark-json={RESULTS}",
        "-o",
        f"pythonpath='{package}' .",
        # By default pytest would put this checkout first on the path, and so always time it.
        "--import-mode=append",
        f"--package={package}",
    ]
    failed = subprocess.run([*command, *options], cwd=ROOT, stdout=sys.stderr).returncode
    if not RESULTS.stat().st_size:
        sys.exit(failed or 1)
    return json.loads(RESULTS.read_text("utf-8")) | {"failed": failed}


def compare(revision: str, options: list[str]) -> bool:
    """Takes turns, so that a change in the machine's load meets both. True if nothing is slower."""
    best: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(
            ["git", "archive", revision, "fasttree"], cwd=ROOT, stdout=subprocess.PIPE
        )
        if archive.returncode:
            sys.exit(archive.returncode)
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
        if Path(folder, "fasttree", "kernels", "build.py").exists():
            subprocess.run([sys.executable, "-m", "fasttree.kernels.build"], cwd=folder, check=True)
        for side, package in [*enumerate([Path(folder), ROOT])] * TURNS:
            results = measure([*options, "--no-peers"], package)
            if results["failed"]:
                sys.exit(results["failed"])
            for result in results["benchmarks"]:
                pair = best.setdefault(result["group"], [float("inf")] * 2)
                pair[side] = min(
                    pair[side], result["extra_info"].get("figure", result["stats"]["min"])
                )
    for name, (old, new) in best.items():
        print(
            f"{name}: {new / old:.2f} times {revision}'s" + " SLOWER" * (new > CLEAR_SLOWDOWN * old)
        )
    return all(new <= CLEAR_SLOWDOWN * old for old, new in best.values())


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        help="rows such as S1 or F7, or a letter; all by default. "
        "Or `quality`, `small`, `information`, `binning`, `large` or `cores`",
    )
    parser.add_argument(
        "--scale", type=float, default=1.0, help="multiplies the rows of every table"
    )
    parser.add_argument(
        "--against", metavar="REV", help="fail if clearly slower than this revision"
    )
    parser.add_argument(
        "--data",
        metavar="FOLDER",
        type=Path,
        default=os.environ.get("FASTTREE_DATA") or None,
        help="the public data sets that `quality` needs; by default $FASTTREE_DATA",
    )
    parser.add_argument(
        "--write", action="store_true", help="put the results in bench/README.md and the docs"
    )
    arguments = parser.parse_args()
    if arguments.write and (arguments.scale != 1 or arguments.against):
        parser.error("--write records the peers at full size")
    if arguments.parts == ["quality"]:
        if arguments.data is None:
            parser.error(
                "quality needs the public data sets. Pass --data FOLDER, or set FASTTREE_DATA. "
                "bench/README.md says what the folder must hold."
            )
        from bench import quality

        print(table := quality.table(arguments.data, needs_peers=arguments.write))
        if arguments.write:
            report.replace_results(report.DOCS / "self-tuning.md", table)
        return
    if arguments.parts == ["small"]:
        from bench import small_trees

        print(table := small_trees.results(arguments.scale))
        if arguments.write:
            report.replace_results(report.DOCS / "self-tuning.md", table, "small")
        return
    if arguments.parts in (["information"], ["binning"]):
        module = import_module(f"bench.{arguments.parts[0]}")
        print(table := module.results(arguments.scale))
        if arguments.write:
            report.replace_results(report.DOCS / "information.md", table, arguments.parts[0])
        return
    if arguments.parts == ["large"]:
        from bench import large

        print(table := large.results(arguments.scale))
        if arguments.write:
            report.replace_results(report.RESULTS, table, "large")
        return
    if arguments.parts[:1] == ["cores"]:
        from bench import cores

        print(table := cores.speed_ups(arguments.scale, arguments.parts[1:]))
        if arguments.write:
            report.replace_results(report.DOCS / "performance.md", table, "cores")
        return
    options = [f"--scale={arguments.scale}", *(f"--part={part}" for part in arguments.parts)]
    if arguments.against:
        sys.exit(0 if compare(arguments.against, options) else 1)
    results = measure(options)
    rows = report.rows_of(results["benchmarks"])
    print(report.table(rows))
    if arguments.write:
        report.write(rows, results["machine_info"])
    sys.exit(results["failed"])  # only now: one failure must not lose the other rows


if __name__ == "__main__":
    main()
