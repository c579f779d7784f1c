"""Implements what the tree estimators share: fitting, predicting, scoring and exporting."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, ClassVar, Concatenate, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from fasttree.api import fitting
from fasttree.arrays import AnyArray, Floats, Ints
from fasttree.data.matching import read_truths
from fasttree.errors import InputError
from fasttree.fit.pipeline import Validation
from fasttree.grow.settings import Settings
from fasttree.model import Tree, as_model
from fasttree.tree.complexity import pruning_path

_OPTIONS = {
    "splitter": "'best' is greedy. 'search' seeks the least training error within the limits.",
    "max_depth": "The most tests on a path; None for no limit.",
    "min_samples_split": "The fewest rows in a node that is split, or their share of all rows.",
    "min_samples_leaf": "The fewest rows in a leaf, or their share of all rows.",
    "min_weight_fraction_leaf": "The least weight in a leaf, as a share of all weight.",
    "max_leaf_nodes": "Grow best first, up to this many leaves.",
    "min_impurity_decrease": "The least fall in impurity, times the node's share of the weight.",
    "max_features": "Columns drawn at random per node: a number, a share, 'sqrt' or 'log2'.",
    "class_weight": "'balanced', or a dict of each class's weight.",
    "prune": "None; 'pre' or 'post', on validation rows; 'cv'; for classes also 'pessimistic'.",
    "ccp_alpha": "The penalty per leaf in cost-complexity pruning, in impurity as in scikit-learn.",
    "cp": "The penalty per leaf as rpart gives it: as a share of the root's error.",
    "validation_fraction": "The share held out by 'pre' and 'post' when `fit` gets no X_val.",
    "cv_folds": "The folds of prune='cv', which leaves its table in `cv_table_`.",
    "one_standard_error": "'cv' takes the smallest tree within one standard error of the best.",
    "confidence": "The confidence level of 'pessimistic' pruning. A smaller one prunes more.",
    "subtree_raising": "'pessimistic' pruning may replace a node by its largest branch.",
    "repeats": "What one observation is: 'counts', 'rows', 'copies', or 'auto' to find out.",
    "keep": "Columns to use although they look like identifiers.",
    "categorical": "'auto' (text, booleans and category types), 'all', or further columns.",
    "random_state": "Seeds held-out rows, folds and max_features.",
    "n_jobs": "The number of threads; -1 uses all available cores.",
}


def _of_tree[**P, R](method: Callable[Concatenate[Tree, P], R]) -> Callable[Concatenate[Any, P], R]:
    """Turns a method of Tree into a method of a fitted estimator."""

    @wraps(method)
    def forward(self: Any, /, *arguments: P.args, **options: P.kwargs) -> R:
        return method(self._fitted(), *arguments, **options)

    return forward


class _Estimator(BaseEstimator):  # type: ignore[misc]
    _algorithm: ClassVar[str]
    n_jobs: int | None
    tree_: Tree

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Appends the shared options to a subclass's docstring, which must end in its `Args:`."""
        super().__init_subclass__(**kwargs)
        if "_algorithm" in vars(cls) and cls.__doc__:
            names = inspect.signature(cls.__init__).parameters
            lines = [f"    {name}: {_OPTIONS[name]}" for name in names if name in _OPTIONS]
            cls.__doc__ = "\n".join([inspect.cleandoc(cls.__doc__), *lines])

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Stores each argument of `__init__` untouched under its name, as scikit-learn requires."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        groups: Any = None,
    ) -> Self:
        """Grows and prunes the tree.

        Args:
            X: The table, or a Dataset.
            y: The target, or the name of the column of X that holds it. A Dataset has its own.
            sample_weight: The weight of each row.
            X_val: Validation rows, for prune="pre" and "post" and for a tree that tunes itself.
            y_val: Their target, unless X_val has it.
            groups: A value per row, or the name of a column of X, which is then not tested.
                Rows with the same value are held out together.
        """
        if X_val is None and y_val is not None:
            raise InputError("y_val was passed without X_val. Pass both.")
        if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=2)
        validation = None if X_val is None else Validation(X_val, y_val)
        fit = fitting.fit(
            X, y, self._settings(), self.categorical, sample_weight, validation, groups, self.n_jobs
        )
        tree = as_model(fit.tree)
        names = [feature.name for feature in tree.features]
        learned = {
            "tree_": tree,
            "n_features_in_": len(tree.features),
            "feature_names_in_": np.array(names, object) if tree.has_names else None,
            "classes_": None if tree.is_regression else tree.classes.copy(),
            "cv_table_": fit.cv_table,
            "choices_": fit.choices,
            "repeats_": fit.reading or None,
        }
        for name, value in learned.items():
            self.__dict__.pop(name, None)
            if value is not None:
                setattr(self, name, value)
        return self

    def cost_complexity_pruning_path(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Returns the `ccp_alphas` at which the full tree shrinks, and the `impurities` at each."""
        settings = replace(self._settings(), ccp_alpha=0.0, cp=0.0, prune=None)
        settings = replace(settings, algorithm=settings.algorithm.replace("auto", "cart"))
        tree = fitting.fit(X, y, settings, self.categorical, sample_weight, n_jobs=self.n_jobs).tree
        path = pruning_path(tree, tree.criterion)
        return Bunch(ccp_alphas=path.alphas, impurities=path.risks, n_leaves=path.n_leaves)

    def predict(self, X: Any) -> AnyArray:
        """Predicts each row's class or value."""
        return self._tree_for(X).predict(X, self.n_jobs)

    def apply(self, X: Any) -> Ints:
        """Returns the node at which each row's path ends, as `Tree.apply` does."""
        return self._tree_for(X).apply(X, self.n_jobs)

    def decision_path(self, X: Any) -> Any:
        """Returns a sparse matrix of rows by nodes, with a 1 wherever any part of a row passes."""
        walker = self._tree_for(X).walker(X, self.n_jobs)
        reached, _, starts = walker.visits(
            np.arange(walker.n_rows), self.tree_.parents, self.tree_.depths
        )
        shape = (walker.n_rows, self.tree_.n_nodes)
        ones = np.ones(len(reached), np.int64)
        paths = csr_matrix((ones, reached, starts), shape)
        paths.sort_indices()
        return paths

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the fall in impurity."""
        return self._fitted().importances

    def get_depth(self) -> int:
        """Returns the number of tests on the longest path from the root."""
        return self._fitted().depth

    def get_n_leaves(self) -> int:
        """Returns the number of leaves."""
        return self._fitted().n_leaves

    explain, why, save = _of_tree(Tree.explain), _of_tree(Tree.why), _of_tree(Tree.save)
    to_text, to_dict = _of_tree(Tree.to_text), _of_tree(Tree.to_dict)
    to_rules, to_svg = _of_tree(Tree.to_rules), _of_tree(Tree.to_svg)
    to_html, to_dot = _of_tree(Tree.to_html), _of_tree(Tree.to_dot)
    to_sql, to_python = _of_tree(Tree.to_sql), _of_tree(Tree.to_python)
    to_png, to_pdf = _of_tree(Tree.to_png), _of_tree(Tree.to_pdf)
    to_onnx, evaluate = _of_tree(Tree.to_onnx), _of_tree(Tree.evaluate)

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """In a notebook, a fitted estimator shows its tree in place of scikit-learn's diagram."""
        if not hasattr(self, "tree_"):
            return super()._repr_mimebundle_(**options)
        svg = self.tree_._repr_svg_()
        # A notebook prefers HTML, and would take scikit-learn's if there were none here.
        html = f'<div style="overflow-x:auto">{svg.replace("$", "<tspan>$</tspan>")}</div>'
        return {"text/plain": repr(self), "image/svg+xml": svg, "text/html": html}

    def _settings(self) -> Settings:
        names = Settings.__dataclass_fields__.keys() & self.__dict__.keys()
        return Settings(self._algorithm, **{name: self.__dict__[name] for name in names})

    def _fitted(self) -> Tree:
        if not hasattr(self, "tree_"):
            check_is_fitted(self)
        return self.tree_

    def _tree_for(self, X: Any) -> Tree:
        """Returns the fitted tree. The error for a wrong width has scikit-learn's wording."""
        tree = self._fitted()
        if isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] != len(tree.features):
            raise InputError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting "
                f"{len(tree.features)} features as input. Pass the columns that it was fitted on."
            )
        return tree

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    def predict_proba(self, X: Any) -> Floats:
        """Predicts each row's probability of each class, in the order of `classes_`."""
        return self._tree_for(X).predict_proba(X, self.n_jobs)

    def predict_log_proba(self, X: Any) -> Floats:
        """Returns the natural logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Returns the accuracy on these rows. `y` is as in `fit`."""
        tree = self._tree_for(X)
        truths = read_truths(tree.target, tree.classes, X, y, tree.cleaning)
        answers = tree.answers(X, self.n_jobs)
        return float(accuracy_score(truths, answers, sample_weight=sample_weight))


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Returns R² on these rows. `y` is as in `fit`."""
        tree = self._fitted()
        truths = read_truths(tree.target, None, X, y, tree.cleaning)
        return float(r2_score(truths, self.predict(X), sample_weight=sample_weight))
