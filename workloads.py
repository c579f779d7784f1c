"""Generated tables, for the benchmarks and the tests.

Labels depend on the columns through interactions and carry noise, so a fully
grown tree is large and deep, as on real data.
"""

import numpy as np


def _labels(score, n_classes, rng):
    noisy = score / score.std() + 0.5 * rng.standard_normal(len(score), dtype=np.float32)
    if n_classes is None:  # a regression target
        return noisy
    cuts = np.quantile(noisy[:100_000], np.arange(1, n_classes) / n_classes)
    return np.searchsorted(cuts, noisy).astype(np.uint8)


def categorical(n_rows, n_columns, levels=(2, 3, 4, 5, 8), n_classes=2, seed=0):
    """Column-major uint8 codes; column j has levels[j % len(levels)] values."""
    rng = np.random.default_rng(seed)
    sizes = [levels[j % len(levels)] for j in range(n_columns)]
    X = np.empty((n_rows, n_columns), np.uint8, order="F")
    for j, size in enumerate(sizes):
        X[:, j] = rng.integers(0, size, n_rows, dtype=np.uint8)
    score = np.zeros(n_rows, np.float32)
    for j in range(min(n_columns - 1, 10)):
        effect = rng.standard_normal((sizes[j], sizes[j + 1])).astype(np.float32)
        score += effect[X[:, j], X[:, j + 1]]
    return X, _labels(score, n_classes, rng)


def numeric(n_rows, n_columns, n_classes=2, seed=0):
    """Row-major float32, nearly every value distinct; needs 8 columns or more."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns), dtype=np.float32)
    X[:, 1::4] = np.exp(X[:, 1::4])
    a, b, c, d, e, f, g, h = X[:, :8].T
    score = a * c + np.log(b) + np.sin(2 * d) + (e > 0.5) * np.sqrt(f) - np.abs(g - h)
    return X, _labels(score, n_classes, rng)


def rare(n_rows, seed=0, strength=1.0):
    """12 numbers. 2.6% of the rows are positive, and the risk rises with the first four."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 12))
    risk = strength * X[:, :4] @ [0.8, 0.6, 0.4, 0.3] + rng.logistic(size=n_rows)
    return X, risk > np.quantile(risk, 0.974)


def strings(n_rows, n_columns, seed=0):
    """A pandas frame of text columns with 2 to 200 values each, and text labels."""
    import pandas as pd
    import pyarrow as pa

    X, y = categorical(n_rows, n_columns, levels=(2, 3, 8, 30, 200), seed=seed)
    words = pa.array([f"值{code}_{'x' * (code % 7)}" for code in range(200)])
    table = pa.table({f"c{j}": words.take(X[:, j]) for j in range(n_columns)})
    return table.to_pandas(), pd.Series(np.array(["否", "是"])[y], name="label")
