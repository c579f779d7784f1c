"""Each peer grows one tree, with two threads allowed, and returns a function that predicts."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from bench.race import CHECKED_ROWS, SelfTimed

WEKA = Path("/usr/share/java/weka.jar")  # Debian's package weka
Array = Any


# Squared error on 0 and 1 orders splits as Gini does, so the boosters fit a regression tree.
def lightgbm(X: Array, y: Array, categorical: bool = False, n_threads: int = 2) -> Any:
    model = lightgbm_model(X, y, categorical, n_threads)
    return lambda rows: model.predict(rows) > 0.5


def lightgbm_model(X: Array, y: Array, categorical: bool = False, n_threads: int = 2) -> Any:
    library = pytest.importorskip("lightgbm")
    options = {"objective": "regression", "max_depth": 10, "num_leaves": 1024, "learning_rate": 1}
    options |= {"min_data_in_leaf": 1, "num_threads": n_threads, "verbose": -1}
    data = library.Dataset(
        X, y, categorical_feature=list(range(X.shape[1])) if categorical else "auto"
    )
    return library.train(options, data, num_boost_round=1)


def xgboost(X: Array, y: Array, max_depth: int = 10, categorical: bool = False) -> Any:
    library = pytest.importorskip("xgboost")
    types = {"feature_types": ["c"] * X.shape[1], "enable_categorical": True} if categorical else {}
    options = {"max_depth": max_depth, "eta": 1, "lambda": 0, "min_child_weight": 0, "nthread": 2}
    model = library.train(options, library.QuantileDMatrix(X, y, nthread=2, **types), 1)
    return lambda rows: model.predict(library.DMatrix(rows, **types)) > 0.5


def ydf(X: Array, y: Array, max_depth: int = 10, categorical: bool = False) -> Any:
    library = pytest.importorskip("ydf")
    kind = library.Semantic.CATEGORICAL if categorical else library.Semantic.NUMERICAL

    def named(rows: Array) -> dict[str, Array]:
        return {f"c{j}": column for j, column in enumerate(rows.T)}

    learner = library.CartLearner(
        label="y",
        features=[(name, kind) for name in named(X)],
        max_depth=max_depth + 1 if max_depth else -1,  # it counts the root
        min_examples=1,
        validation_ratio=0.0,
        num_threads=2,
    )
    model = learner.train(named(X) | {"y": y}, verbose=0)
    return lambda rows: model.predict(named(rows)) > 0.5


def intelex(X: Array, y: Array) -> Any:
    forest = pytest.importorskip("sklearnex.ensemble").RandomForestClassifier
    return forest(n_estimators=1, bootstrap=False, max_features=None, n_jobs=2).fit(X, y).predict


def scikit_learn(X: Array, y: Array, max_depth: int | None = None) -> Any:
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier(max_depth=max_depth).fit(X, y).predict


def scikit_learn_on_codes(X: Array, y: Array) -> Any:
    from sklearn.tree import DecisionTreeClassifier

    every_column = list(range(X.shape[1]))
    return DecisionTreeClassifier(max_depth=10, categorical_features=every_column).fit(X, y).predict


_C50 = """
table <- read.csv("table.csv", colClasses = c(rep("{kind}", {n_columns}), "factor"))
model <- C50::C5.0(table[-ncol(table)], table[[ncol(table)]])
writeLines(as.character(predict(model, head(table, {n_checked}))), "predicted.txt")
cat(model$output)
"""


def c50(X: Array, y: Array) -> SelfTimed:
    """Its own time, which leaves out R's, and its predictions for the first training rows."""
    probe = ["Rscript", "-e", "library(C50)"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("C5.0 needs R's package C50, such as conda-forge's r-c50")
    kind = "numeric" if X.dtype.kind == "f" else "factor"
    program = _C50.format(kind=kind, n_columns=X.shape[1], n_checked=CHECKED_ROWS)
    with tempfile.TemporaryDirectory() as folder:
        _frame(X, y).write_csv(Path(folder, "table.csv"))
        output = subprocess.run(
            ["Rscript", "-"], input=program, cwd=folder, capture_output=True, text=True, check=True
        ).stdout
        predicted = np.loadtxt(Path(folder, "predicted.txt"), int)
    seconds = float(re.findall(r"Time: ([\d.]+) secs", output)[0])
    return SelfTimed(lambda rows: predicted[: len(rows)], seconds)


def _frame(X: Array, y: Array) -> Any:
    import polars as pl  # `bench cores` runs without it.

    return pl.DataFrame({f"c{j}": column for j, column in enumerate([*X.T, y])})


def j48(X: Array, y: Array) -> SelfTimed:
    """Its own time to build the model, and its accuracy on the training rows."""
    if not (WEKA.exists() and shutil.which("java")):
        pytest.skip("J48 needs Debian's package weka")

    def kind(column: Array) -> str:
        return (
            "numeric"
            if column.dtype.kind == "f"
            else "{" + ",".join(map(str, np.unique(column))) + "}"
        )

    frame = _frame(X, y)
    with tempfile.NamedTemporaryFile(suffix=".arff") as file:
        lines = [
            "@relation t",
            *(f"@attribute {column.name} {kind(column.to_numpy())}" for column in frame),
            "@data\n",
        ]
        file.write(("\n".join(lines) + frame.write_csv(include_header=False)).encode())
        file.flush()
        command = [
            "java",
            "-Xmx12g",
            "-cp",
            str(WEKA),
            "weka.classifiers.trees.J48",
            "-no-cv",
            "-t",
            file.name,
        ]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    seconds = float(re.findall(r"Time taken to build model: ([\d.]+)", output)[0])
    return SelfTimed(
        int(re.findall(r"Correctly Classified Instances\s+(\d+)", output)[0]) / len(y), seconds
    )
