"""The public Tree: a fitted tree with every way to read, export and save it.

Each method imports its module when it is called, so that loading a model to predict stays quick.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from fasttree.display.values import Depth
from fasttree.errors import InputError
from fasttree.export.labels import Labels
from fasttree.tree.fitted import FittedTree

if TYPE_CHECKING:
    from fasttree.display.report import Report
    from fasttree.export.explanation import Explanation
    from fasttree.export.rules import Rules
    from fasttree.scores.evaluation import Evaluation


class Tree(FittedTree):
    """A fitted decision tree. It needs neither the training table nor scikit-learn.

    Attributes:
        classes: The class labels, sorted. The columns of `predict_proba` follow them.
            A regression tree has none.
        features: The name, kind and levels of each training column. A column whose levels no
            node tests has none.
        target: The name of the target.
        criterion: The impurity: "gini", "entropy" or "squared_error".
        nodes: A record per node, of the dtype NODE in kernels/core/records.py. Node 0 is the root,
            siblings are neighbours, and a child comes after its parent.
        routes: The branch of each level, for the nodes that test a category.
        cleaning: How the fit cleaned its text. Every table that the tree is given is cleaned in
            the same way. It is None in a model of format version 1 that takes text as it is.
        stats: Per node, its training weight in each class, and then its rows. A regression
            tree has the weight, the mean, the sum of squared deviations, and the rows.
        estimates: Per node, the class shares or the mean that it predicts. It is None unless they
            differ from those of the node's training rows, as they do after shrinkage.
        origin: How the tree was grown.
    """

    def explain(self, row: Any) -> "Explanation":
        """Traces one row (a dict, a list or a table of one row) down the tree, step by step."""
        from fasttree.export.explanation import explain

        return explain(self, row)

    def why(self, X: Any, y: Any = None, node: int = 0, sample_weight: Any = None) -> "Report":
        """Scores each column's best split at a node. Pass the data that the tree was fitted on."""
        from fasttree.why import competitor_splits

        return competitor_splits(self, node, X, y, sample_weight)

    def evaluate(
        self, X: Any, y: Any = None, sample_weight: Any = None, positive: Any = None
    ) -> "Evaluation":
        """Scores the tree on new rows, and sets each leaf's figures beside those from training.

        Args:
            X: The table, which must be in memory.
            y: The true values, or the name of their column. By default that is the target's.
            sample_weight: The weight of each row.
            positive: The class of interest. The default is the rarer of two.
        """
        from fasttree.scores.evaluation import evaluate

        return evaluate(self, X, y, sample_weight, positive)

    def pruned(self, nodes: Any) -> Self:
        """Returns a new tree in which these nodes are leaves. Its nodes are numbered anew.

        Args:
            nodes: A list of the numbers that the pictures show, or a mask with a flag per node.
        """
        nodes = np.atleast_1d(np.array(nodes))
        is_mask = nodes.dtype == bool and nodes.shape == (self.n_nodes,)
        are_numbers = nodes.dtype.kind in "iu" and ((nodes >= 0) & (nodes < self.n_nodes)).all()
        if nodes.size and not (is_mask or are_numbers):
            raise InputError(
                f"The nodes to prune must be numbers from 0 to {self.n_nodes - 1}, "
                f"not {nodes[:10].tolist()}."
            )
        return super().pruned(nodes if nodes.size else np.empty(0, np.int64))

    def to_text(
        self, max_depth: Depth = "auto", numbers: bool = False, **labels: Unpack[Labels]
    ) -> str:
        """Returns the tree as indented lines.

        Args:
            max_depth: How deep to show. "auto" shortens a large tree and long lists of levels.
                None shows everything.
            numbers: Whether to show each node's number.
            **labels: `positive`, `title`, `feature_names` and `class_names`: see `Labels`.
        """
        from fasttree.export.text import to_text

        return to_text(self, max_depth, numbers, labels)

    def to_rules(self, fold: bool = False, **labels: Unpack[Labels]) -> "Rules":
        """Returns a rule per leaf. `fold` joins sibling leaves that predict the same."""
        from fasttree.export.rules import Rules

        return Rules(self, fold, labels)

    def to_svg(self, max_depth: Depth = "auto", **labels: Unpack[Labels]) -> str:
        """Returns a picture of the tree, as SVG. The arguments are as in `to_text`."""
        from fasttree.export.svg import draw

        return draw(self, max_depth, labels).svg

    def _repr_svg_(self) -> str:
        from fasttree.export.svg import NOTEBOOK_NODES, draw

        return draw(self, "auto", {}, NOTEBOOK_NODES).svg

    def to_png(self, max_depth: Depth = "auto", **labels: Unpack[Labels]) -> bytes:
        """Returns that picture as the bytes of a PNG file. It needs the extra `pictures`."""
        from fasttree.export.rendering import to_png
        from fasttree.export.svg import draw

        return to_png(*draw(self, max_depth, labels))

    def to_pdf(self, max_depth: Depth = "auto", **labels: Unpack[Labels]) -> bytes:
        """Returns that picture as the bytes of a PDF file. It needs the extra `pictures`."""
        from fasttree.export.rendering import to_pdf

        return to_pdf(self.to_svg(max_depth, **labels))

    def to_dot(self, max_depth: Depth = "auto", **labels: Unpack[Labels]) -> str:
        """Returns the tree as source for Graphviz. The arguments are as in `to_text`."""
        from fasttree.export.dot import to_dot

        return to_dot(self, max_depth, labels)

    def to_html(self, max_depth: Depth = "auto", **labels: Unpack[Labels]) -> str:
        """Returns a self-contained page with the tree, its rules, importances and pruning curve."""
        from fasttree.export.page.document import to_html

        return to_html(self, max_depth, labels)

    def to_sql(
        self,
        dialect: str = "sqlite",
        table: str = "t",
        probabilities: bool = True,
        keep: Sequence[str] = (),
        node: bool = False,
    ) -> str:
        """Returns a SELECT that predicts for each row of a database table.

        Args:
            dialect: "sqlite", "duckdb", "postgres", "mysql", "spark", "bigquery", "snowflake" or
                "sqlserver".
            table: The name of the table that the query reads.
            probabilities: Whether to select each class's probability as well.
            keep: Columns of the table to select as well.
            node: Whether to select the number of the row's leaf as well, as `apply` gives it.
        """
        from fasttree.export.sql.query import to_sql

        return to_sql(self, dialect, table, probabilities, keep, node)

    def to_python(self) -> str:
        """Returns the source of a module whose `predict(row)` needs only the standard library."""
        from fasttree.export.python.module import to_python

        return to_python(self)

    def to_onnx(self) -> Any:
        """Returns the tree as an `onnx.ModelProto`. docs/deploying.md describes its inputs."""
        from fasttree.export.onnx_model.model import to_onnx

        return to_onnx(self)

    def to_dict(self) -> Any:
        """Returns the tree as nested dicts, in which a leaf is its prediction."""
        from fasttree.export.nested import to_dict

        return to_dict(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the tree as JSON, for `fasttree.load`. A failure leaves any old file as it was."""
        from fasttree.saving.model_file import save

        save(self, path)


def as_model(tree: FittedTree) -> Tree:
    return Tree(**tree.__getstate__())


def load(path: str | os.PathLike[str]) -> Tree:
    """Reads a tree that `Tree.save` wrote. The file is checked whole, and no code in it is run."""
    from fasttree.saving.model_file import read_model

    return as_model(read_model(path))
