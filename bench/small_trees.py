"""The self-tuning tree's size and score on large public tables, and its AUC on a rare class."""

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import fasttree as ft
import workloads
from bench import real
from bench.race import rows

_DEALS, _SEEDS, _NEW_ROWS = 3, 20, 50_000


def _on_public_table(table: real.RealTable, scale: float) -> str:
    (X, y), figures = real.scaled(table, scale), []
    learner = ft.TreeRegressor if real.is_amount(y) else ft.TreeClassifier
    for deal in range(_DEALS if scale >= 1 else 1):
        is_new = np.random.default_rng(deal).permutation(len(y)) % 5 == 0
        models = [learner(max_leaf_nodes=n).fit(X[~is_new], y[~is_new]) for n in (None, 8)]
        figures.append([models[0].get_n_leaves(), *(m.score(X[is_new], y[is_new]) for m in models)])
    leaves, score, small_score = np.mean(figures, axis=0)
    measure = "R²" if real.is_amount(y) else "Accuracy"
    name = f"{table.source}, `{table.target}`"
    return f"| {name} | {measure} | {leaves:,.0f} | {score:.4f} | {small_score:.4f} |"


def _with_rare_class(n_rows: int, scale: float) -> str:
    plain = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=8, min_samples_leaf=0.05, random_state=0
    )
    (new, truths), figures = workloads.rare(rows(_NEW_ROWS, scale), seed=_SEEDS), []
    for seed in range(_SEEDS if scale >= 1 else 1):
        models = [
            m.fit(*workloads.rare(rows(n_rows, scale), seed)) for m in (ft.TreeClassifier(), plain)
        ]
        scores = [roc_auc_score(truths, model.predict_proba(new)[:, 1]) for model in models]
        figures.append([models[0].get_n_leaves(), *scores])
    leaves, ours, theirs = np.mean(figures, axis=0)
    return f"| {n_rows:,} | {leaves:.0f} | {ours:.3f} | {theirs:.3f} |"


def results(scale: float) -> str:
    lines = [
        "| Table and target | Measure | Leaves | Score | With `max_leaf_nodes=8` |",
        "|---" * 5 + "|",
    ]
    lines += [
        _on_public_table(real.TABLES[name], scale) for name in real.TABLES if name != "military"
    ]
    lines += [
        "",
        "| Rows, of which 2.6% are positive | Leaves | AUC | scikit-learn's AUC |",
        "|---" * 4 + "|",
    ]
    return "\n".join(lines + [_with_rare_class(n, scale) for n in (3000, 5000, 20_000, 60_000)])
