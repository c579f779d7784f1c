"""Compares the scan's intervals and information values with optbinning's."""

from collections.abc import Iterator
from statistics import median
from timeit import repeat
from typing import Any

import numpy as np
from scipy.special import xlogy

import fasttree as ft
from bench.flights import read_flights
from bench.information import SHAPES, sample
from bench.race import rows
from bench.report import duration


def columns(scale: float) -> Iterator[tuple[str, Any, Any]]:
    for name in ("slope", "U", "wave", "gaps"):
        yield name, *sample(SHAPES[name], False, 0.5, rows(200_000, scale), 0)
    known = read_flights().dropna(subset="arr_delay")
    known = known.sample(rows(len(known), scale), random_state=0)
    for name in ("sched_dep_time", "distance", "month"):
        yield f"flights, `{name}`", known[name].to_numpy(float), known["arr_delay"].to_numpy() > 15


def splits_of(bins: Any) -> Any:
    """Returns the limits as optbinning takes them, where a limit belongs to the bin above it."""
    found = [row for row in bins.to_dicts() if row["upper"] == row["upper"]]
    is_strict = [row["value"].startswith("< ") or row["value"].endswith(")") for row in found]
    limits = np.array([row["upper"] for row in found])
    return np.where(is_strict, limits, np.nextafter(limits, np.inf))


def held_out_gain(splits: Any, x: Any, y: Any, new_x: Any, new_y: Any) -> float:
    """Returns the bits of log loss that the bins' rates save on new rows."""
    bins, new_bins = (
        np.where(np.isnan(each), len(splits) + 1, np.searchsorted(splits, each, "right"))
        for each in (x, new_x)
    )
    rates = (np.bincount(bins, y) + 0.5) / (np.bincount(bins) + 1)
    found, base = (
        (xlogy(new_y, rate) + xlogy(~new_y, 1 - rate)).mean()
        for rate in (rates[new_bins], y.mean())
    )
    return float(found - base) / np.log(2)


def compared(name: str, x: Any, y: Any) -> list[str]:
    from optbinning import OptimalBinning

    def value_of(binning: Any) -> float:
        binning.binning_table.build()
        return binning.binning_table.iv

    (x, new_x), (y, new_y) = ((each[::2].copy(), each[1::2]) for each in (x, y))
    scan, theirs = ft.scan({"x": x}, y), OptimalBinning().fit(x, y)
    bins, ours = scan.bins("x"), scan["information_value"][0]
    splits = splits_of(bins)
    fixed = {"user_splits": splits, "user_splits_fixed": [True] * len(splits)}
    if 0 < bins["rate"].min() <= bins["rate"].max() < 1:  # optbinning ignores a bin of one class.
        on_our_bins = OptimalBinning(monotonic_trend=None, **fixed).fit(x, y)
        np.testing.assert_allclose(ours, value_of(on_our_bins), rtol=1e-10)
        np.testing.assert_allclose(
            bins["woe"][: len(splits) + 1],
            on_our_bins.binning_table.build()["WoE"][: len(splits) + 1].astype(float),
            atol=1e-10,
        )
    else:
        name += " (not checked)"
    seconds = [
        median(repeat(run, number=1, repeat=5))
        for run in (lambda: ft.scan({"x": x}, y).bins("x"), lambda: OptimalBinning().fit(x, y))
    ]
    gains = [held_out_gain(each, x, y, new_x, new_y) for each in (splits, theirs.splits)]
    return [
        name,
        f"{len(splits) + 1} / {len(theirs.splits) + 1}",
        f"{ours:.3f} / {value_of(theirs):.3f}",
        f"{gains[0]:.4f} / {gains[1]:.4f}",
        " / ".join(map(duration, seconds)),
    ]


def results(scale: float) -> str:
    header = ["Column", "Intervals", "Information value", "Bits saved on new rows", "Time"]
    lines = [header, ["---"] * 5, *(compared(*column) for column in columns(scale))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
