"""The public Tree: a fitted tree with every way to read, export and save it.

Each method imports its module when it is called, so that loading a model to predict stays quick.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fasttree.display.values import Depth
from fasttree.tree.fitted import FittedTree

if TYPE_CHECKING:
    from fasttree.display.report import Report
    from fasttree.export.explanation import Explanation
    from fasttree.export.rules import Rules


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

    def to_text(self, max_depth: Depth = "auto", numbers: bool = False) -> str:
        """Returns the tree as indented lines.

        Args:
            max_depth: How deep to show. "auto" shortens a large tree and long lists of levels.
                None shows everything.
            numbers: Whether to show each node's number.
        """
        from fasttree.export.text import to_text

        return to_text(self, max_depth, numbers)

    def to_rules(self, fold: bool = False) -> "Rules":
        """Returns a rule per leaf. `fold` joins sibling leaves that predict the same."""
        from fasttree.export.rules import Rules

        return Rules(self, fold)

    def to_svg(self, max_depth: Depth = "auto") -> str:
        """Returns a picture of the tree, as SVG. `max_depth` is as in `to_text`."""
        from fasttree.export.svg import to_svg

        return to_svg(self, max_depth)

    def _repr_svg_(self) -> str:
        from fasttree.export.svg import NOTEBOOK_NODES, to_svg

        return to_svg(self, "auto", NOTEBOOK_NODES)

    def to_dot(self, max_depth: Depth = "auto") -> str:
        """Returns the tree as source for Graphviz. `max_depth` is as in `to_text`."""
        from fasttree.export.dot import to_dot

        return to_dot(self, max_depth)

    def to_html(self, max_depth: Depth = "auto") -> str:
        """Returns a self-contained page with the tree, its rules, importances and pruning curve."""
        from fasttree.export.page.document import to_html

        return to_html(self, max_depth)

    def to_sql(
        self,
        dialect: str = "sqlite",
        table: str = "t",
        probabilities: bool = True,
        keep: Sequence[str] = (),
    ) -> str:
        """Returns a SELECT that predicts for each row of a database table.

        Args:
            dialect: "sqlite", "duckdb" or "postgres".
            table: The name of the table that the query reads.
            probabilities: Whether to select each class's probability as well.
            keep: Columns of the table to select as well.
        """
        from fasttree.export.sql.query import to_sql

        return to_sql(self, dialect, table, probabilities, keep)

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
