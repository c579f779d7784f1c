"""Ranks a table's columns by what they say about a target, and grows single decision trees."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fasttree import datasets
    from fasttree.api import gain_scores, scan
    from fasttree.data.dataset import Dataset
    from fasttree.errors import InputError, Notice
    from fasttree.estimators.classifiers import C45Classifier, CARTClassifier, ID3Classifier
    from fasttree.estimators.regressors import CARTRegressor
    from fasttree.estimators.selector import SelectByInformation
    from fasttree.estimators.self_tuning import TreeClassifier, TreeRegressor
    from fasttree.files.reading import read_table
    from fasttree.saving.model_file import load
    from fasttree.scores.metrics import (
        conditional_entropy,
        entropy,
        gain_ratio,
        gini,
        gini_index,
        information_gain,
        split_info,
    )
    from fasttree.scores.scan import Scan
    from fasttree.tree.tree import Tree

__version__ = "0.1.0"

__all__ = [
    "C45Classifier",
    "CARTClassifier",
    "CARTRegressor",
    "Dataset",
    "ID3Classifier",
    "InputError",
    "Notice",
    "Scan",
    "SelectByInformation",
    "Tree",
    "TreeClassifier",
    "TreeRegressor",
    "conditional_entropy",
    "datasets",
    "entropy",
    "gain_ratio",
    "gain_scores",
    "gini",
    "gini_index",
    "information_gain",
    "load",
    "read_table",
    "scan",
    "split_info",
]

# Names load on first use: numba takes a moment to import, and scikit-learn several.
_HOMES = {
    "CARTClassifier": "estimators.classifiers",
    "C45Classifier": "estimators.classifiers",
    "CARTRegressor": "estimators.regressors",
    "Dataset": "data.dataset",
    "ID3Classifier": "estimators.classifiers",
    "InputError": "errors",
    "Scan": "scores.scan",
    "Tree": "tree.tree",
    "Notice": "errors",
    "SelectByInformation": "estimators.selector",
    "TreeClassifier": "estimators.self_tuning",
    "TreeRegressor": "estimators.self_tuning",
    "gain_scores": "api",
    "load": "saving.model_file",
    "read_table": "files.reading",
    "scan": "api",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'fasttree' has no attribute {name!r}")
    if name == "datasets":
        return import_module("fasttree.datasets")
    value = getattr(import_module(f"fasttree.{_HOMES.get(name, 'scores.metrics')}"), name)
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return list(__all__)
