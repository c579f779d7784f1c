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
        nodes: A record per node (kernels.core.records.NODE). Node 0 is the root, siblings are
            neighbours, and a child comes after its parent.
        routes: The branch of each level, for the nodes that test a category.
        cleaning: What the fit did to its text, which is done to every table that the tree is
            given. None in a model of format version 1 that takes text exactly as it is.
        stats: Per node, its training weight in each class, and then its rows. A regression
            tree has the weight, the mean, the sum of squared deviations, and the rows.
        estimates: Per node, the class shares or the mean that it predicts, if those are not
            simply its own.
        origin: How the tree was grown.
    """

    def explain(self, row: Any) -> "Explanation":
        """The path of one row (a dict, a list or a table of one row), and what each step did."""
        from fasttree.export.explanation import explain

        return explain(self, row)

    def why(self, X: Any, y: Any = None, node: int = 0, sample_weight: Any = None) -> "Report":
        """Each column's best split and score at a node. Pass what the tree was fitted on."""
        from fasttree.why import competitor_splits

        return competitor_splits(self, node, X, y, sample_weight)

    def to_text(self, max_depth: Depth = "auto", numbers: bool = False) -> str:
        """The tree as indented lines, with each node's number if `numbers`.

        "auto" cuts a large tree at a depth, and long lists too. None shows everything.
        """
        from fasttree.export.text import to_text

        return to_text(self, max_depth, numbers)

    def to_rules(self, fold: bool = False) -> "Rules":
        """A rule per leaf. `fold` joins sibling leaves that predict the same."""
        from fasttree.export.rules import Rules

        return Rules(self, fold)

    def to_svg(self, max_depth: Depth = "auto") -> str:
        """A picture. `max_depth` is as in `to_text`."""
        from fasttree.export.svg import to_svg

        return to_svg(self, max_depth)

    def _repr_svg_(self) -> str:
        from fasttree.export.svg import NOTEBOOK_NODES, to_svg

        return to_svg(self, "auto", NOTEBOOK_NODES)

    def to_dot(self, max_depth: Depth = "auto") -> str:
        """Source for Graphviz. `max_depth` is as in `to_text`."""
        from fasttree.export.dot import to_dot

        return to_dot(self, max_depth)

    def to_html(self, max_depth: Depth = "auto") -> str:
        """A page that needs no network: the tree, its rules, importances and pruning curve."""
        from fasttree.export.page.document import to_html

        return to_html(self, max_depth)

    def to_sql(
        self,
        dialect: str = "sqlite",
        table: str = "t",
        probabilities: bool = True,
        keep: Sequence[str] = (),
    ) -> str:
        """A SELECT of the prediction, each class's probability, and the table's columns in `keep`.

        `dialect` is "sqlite", "duckdb" or "postgres".
        """
        from fasttree.export.sql.query import to_sql

        return to_sql(self, dialect, table, probabilities, keep)

    def to_python(self) -> str:
        """The source of a module with `predict(row)`, which needs only the standard library."""
        from fasttree.export.python.module import to_python

        return to_python(self)

    def to_onnx(self) -> Any:
        """An `onnx.ModelProto`. docs/deploying.md describes its inputs."""
        from fasttree.export.onnx_model.model import to_onnx

        return to_onnx(self)

    def to_dict(self) -> Any:
        """The tree as nested dicts, with predictions for leaves."""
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
