"""Accuracy, log loss and size of the default trees, on a folder of public data sets."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import fasttree as ft

TASKS = ("classification", "regression")
PEERS = {
    "r_c50": "C5.0",
    "weka_j48": "Weka J48",
    "sklearn_ccp_cv": "scikit-learn, `ccp_alpha` tuned",
    "sklearn": "scikit-learn",
    "ydf_cart": "YDF",
    "r_rpart": "rpart",
}
FURTHER_DEALS = 5


def judge(folder: Path, info: dict[str, Any], deal: int) -> tuple[float, float, float]:
    """Accuracy or R², log loss, and mean leaves. Deal 0 has the folds that the peers had."""
    text = dict.fromkeys(info["categorical"], pl.String)
    table = pl.read_csv(folder / info["file"], schema_overrides=text, infer_schema_length=None)
    folds, y = (
        np.random.default_rng(deal).permutation(len(table)) % 5,
        table[info["target"]].to_numpy(),
    )
    regression, leaves = info["task"] == "regression", 0.0
    predicted, chances = np.empty(len(y), float if regression else y.dtype), np.ones(len(y))
    for held in (folds == fold for fold in range(5)):
        learner = ft.TreeRegressor() if regression else ft.TreeClassifier()
        tree = learner.fit(table.filter(~held), info["target"]).tree_
        predicted[held], leaves = tree.predict(table.filter(held)), leaves + tree.n_leaves / 5
        if not regression:
            chances[held] = (
                tree.predict_proba(table.filter(held)) * (tree.classes == y[held, None])
            ).sum(1)
    score = 1 - np.mean((predicted - y) ** 2) / y.var() if regression else np.mean(predicted == y)
    return score, -np.log(np.clip(chances, 1e-6, 1)).mean(), leaves


def figures(folder: Path, index: dict[str, Any], deal: int) -> list[float]:
    classes, numbers = (
        np.array([judge(folder, info, deal) for info in index.values() if info["task"] == task])
        for task in TASKS
    )
    return [*classes[:, :2].mean(axis=0), np.median(classes[:, 2]), numbers[:, 0].mean()]


def require(folder: Path, names: list[str]) -> None:
    if absent := [name for name in names if not (folder / name).is_file()]:
        sys.exit(
            f"{folder.absolute()} lacks {', '.join(absent)}. "
            "bench/README.md says what the folder must hold."
        )


def peer_rows(folder: Path) -> dict[str, list[float]]:
    """The peers' recorded figures, if the folder has them."""
    if not (folder / "peers.json").is_file():
        return {}
    means, rows = json.loads((folder / "peers.json").read_text("utf-8"))["means"], {}
    for key, name in PEERS.items():
        classes, r2 = means["classification"][key], means["regression"].get(key, {}).get("r2")
        rows[name] = [classes["accuracy"], classes["log_loss"], classes["median_leaves"], r2]
    return rows


def table(folder: Path, needs_peers: bool = False) -> str:
    """The table of docs/self-tuning.md, for the data sets in a folder."""
    require(folder, ["index.json", "peers.json"] if needs_peers else ["index.json"])
    index = json.loads((folder / "index.json").read_text("utf-8"))
    require(folder, [info["file"] for info in index.values()])
    if {info["task"] for info in index.values()} != set(TASKS):
        sys.exit(f"{folder / 'index.json'} must list sets of both tasks: {' and '.join(TASKS)}.")
    deals = [figures(folder, index, deal) for deal in range(FURTHER_DEALS + 1)]
    rows = {"**fasttree**": deals[0], **peer_rows(folder)}
    rows[f"fasttree, mean of {FURTHER_DEALS} other deals of the folds"] = list(
        np.mean(deals[1:], axis=0)
    )
    lines = ["| Default tree | Accuracy | Log loss | Leaves | R² |", "|---" * 5 + "|"]
    for name, (accuracy, loss, leaves, r2) in rows.items():
        lines.append(
            f"| {name} | {accuracy:.4f} | {loss:.3f} | {leaves:.1f} | {f'{r2:.3f}' if r2 else ''} |"
        )
    return "\n".join(lines)
