"""Compares `information` with scikit-learn's estimates, on columns whose information is known."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import entr, expit
from scipy.stats import norm

import fasttree as ft
from bench.race import rows

SIZES = {500: 20, 5000: 10, 50_000: 3, 1_000_000: 1}  # Each number of rows has so many seeds.
_GRID = (np.arange(4000) + 0.5) / 4000


class Shape(NamedTuple):
    """A uniform number u gives the column, and the signal that the target follows."""

    signal: Callable[[Any], Any]
    column: Callable[[Any], Any] = norm.ppf


def _tenths(u: Any) -> Any:
    return np.floor(10 * u) / 10


SHAPES = {
    "slope": Shape(norm.ppf),
    "band": Shape(lambda u: 2.0 * (np.abs(u - 0.45) < 0.15) - 1),
    "U": Shape(lambda u: 12 * (u - 0.5) ** 2 - 1, lambda u: u),
    "wave": Shape(lambda u: 1.4 * np.sin(8 * np.pi * u), lambda u: np.exp(norm.ppf(u))),
    "steps": Shape(lambda u: np.array([-1, 1, 0, 1.5])[np.searchsorted([0.2, 0.55, 0.83], u)]),
    "ties": Shape(lambda u: 1.4 * np.cos(9 * _tenths(u)), _tenths),
    "gaps": Shape(
        lambda u: np.where(u < 0.2, 1, 4 * u - 2.4), lambda u: np.where(u < 0.2, np.nan, u)
    ),
    "noise": Shape(np.zeros_like),
}


def sample(shape: Shape, regression: bool, strength: float, n_rows: int, seed: int) -> Any:
    generator = np.random.default_rng(seed)
    signal = strength * shape.signal(u := generator.random(n_rows))
    if regression:
        return shape.column(u), signal + generator.normal(size=n_rows)
    return shape.column(u), generator.random(n_rows) < expit(1.5 * signal)


def truth(shape: Shape, regression: bool, strength: float) -> float:
    """Integrates the target's entropy, less its entropy given the signal, in nats."""
    signal = strength * shape.signal(_GRID)
    if regression:
        targets, step = np.linspace(signal.min() - 8, signal.max() + 8, 2000, retstep=True)
        density = norm.pdf(targets[:, None] - signal).mean(axis=1)
        return float(entr(density).sum() * step - norm.entropy())
    rates = np.array([expit(1.5 * signal), expit(-1.5 * signal)])
    return float(entr(rates.mean(axis=1)).sum() - entr(rates).sum(axis=0).mean())


def errors(shape: Shape, regression: bool, n_rows: int, n_seeds: int) -> Any:
    """Returns a row of errors in bits for fasttree, and one for scikit-learn."""
    from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

    peer, found = mutual_info_regression if regression else mutual_info_classif, []
    for strength in (0.5, 1.5):
        known = truth(shape, regression, strength)
        for seed in range(n_seeds):
            x, y = sample(shape, regression, strength, n_rows, seed + int(100 * strength))
            ours = ft.scan(x[:, None], y, base=np.e)["information"][0]
            theirs = peer(np.nan_to_num(x, nan=-1.0)[:, None], y, random_state=0)[0]
            found.append([ours - known, theirs - known])
    return np.array(found).T / np.log(2)


def results(scale: float) -> str:
    sizes = {rows(n, scale): max(int(n_seeds * scale), 1) for n, n_seeds in SIZES.items()}
    lines = [["Target", "Shape", *(f"{n:,} rows" for n in sizes)], ["---"] * (len(sizes) + 2)]

    def add(target: str, name: str, pairs: Any) -> None:
        lines.append([target, name, *(f"{ours:.4f} / {theirs:.4f}" for ours, theirs in pairs)])

    for target, regression in (("Classes", False), ("Number", True)):
        found = {
            name: [errors(shape, regression, *size) for size in sizes.items()]
            for name, shape in SHAPES.items()
        }
        noise = found.pop("noise")
        sizes_of = {name: [np.abs(e).mean(axis=1) for e in each] for name, each in found.items()}
        for name, pairs in sizes_of.items():
            add(target, name, pairs)
        add(target, "**all seven**", np.mean(list(sizes_of.values()), axis=0))
        add(target, "noise, mean", [each.mean(axis=1) for each in noise])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
