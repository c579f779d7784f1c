"""Accuracy, log loss and size of the default trees, on public data sets beside the checkout."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import fasttree as ft

REAL = Path(__file__).parents[2] / "shared" / "cases" / "real"
PEERS = {
    "r_c50": "C5.0",
    "weka_j48": "Weka J48",
    "sklearn_ccp_cv": "scikit-learn, `ccp_alpha` tuned",
    "sklearn": "scikit-learn",
    "ydf_cart": "YDF",
    "r_rpart": "rpart",
}
FURTHER_DEALS = 5


def judge(info: dict[str, Any], deal: int) -> tuple[float, float, float]:
    """Accuracy or R², log loss, and mean leaves. Deal 0 has the folds that the peers had."""
    text = dict.fromkeys(info["categorical"], pl.String)
    table = pl.read_csv(REAL / info["file"], schema_overrides=text, infer_schema_length=None)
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


def figures(index: dict[str, Any], deal: int) -> list[float]:
    classes, numbers = (
        np.array([judge(info, deal) for info in index.values() if info["task"] == task])
        for task in ("classification", "regression")
    )
    return [*classes[:, :2].mean(axis=0), np.median(classes[:, 2]), numbers[:, 0].mean()]


def table() -> str:
    if not REAL.is_dir():
        sys.exit(f"The data sets are not in {REAL}.")
    index, peers = (
        json.loads((REAL / name).read_text("utf-8")) for name in ("index.json", "peers.json")
    )
    further = np.mean([figures(index, deal) for deal in range(1, FURTHER_DEALS + 1)], axis=0)
    rows = {"**fasttree**": figures(index, 0)}
    for key, name in PEERS.items():
        own, numbers = (
            peers["means"]["classification"][key],
            peers["means"]["regression"].get(key, {}),
        )
        rows[name] = [own["accuracy"], own["log_loss"], own["median_leaves"], numbers.get("r2")]
    rows[f"fasttree, mean of {FURTHER_DEALS} other deals of the folds"] = list(further)
    lines = ["| Default tree | Accuracy | Log loss | Leaves | R² |", "|---" * 5 + "|"]
    for name, (accuracy, loss, leaves, r2) in rows.items():
        lines.append(
            f"| {name} | {accuracy:.4f} | {loss:.3f} | {leaves:.1f} | {f'{r2:.3f}' if r2 else ''} |"
        )
    return "\n".join(lines)
