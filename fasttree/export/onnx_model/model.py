"""Converts a tree to ONNX. A TreeEnsemble finds each row's node, and a Gather its answers.

ONNX cannot share a row with a missing value among branches. Such a row is sent to a node that does
not exist, so that the Gather fails: the model refuses, and never answers differently.
"""

import json
import math
from typing import Any

import numpy as np

from fasttree.errors import InputError
from fasttree.export.conditions import Reader
from fasttree.export.onnx_model.graph import DOUBLE, INT64, Graph, tensor
from fasttree.export.onnx_model.inputs import FIRST_CODE, encoded
from fasttree.export.regions import Members, Range
from fasttree.kernels.core.records import SHARED
from fasttree.tree.fitted import FittedTree

_AT_MOST, _EQUAL, _MEMBER = 0, 4, 6  # These are TreeEnsemble's codes for its comparisons.
Target = tuple[bool, int]  # It says whether this is a leaf, and which leaf or test it is.


def to_onnx(tree: FittedTree) -> Any:
    try:
        return _model(tree)
    except UnicodeEncodeError as error:
        raise InputError(
            f"ONNX cannot hold the text {error.object!r}. Clean it, and fit again."
        ) from None


def _model(tree: FittedTree) -> Any:
    reader, graph = Reader(tree), Graph([feature.name for feature in tree.features])
    tested = list(tree.tested_columns) or [0]  # Even a single leaf needs an input to count rows.
    if not tree.has_names and all(feature.is_plain for feature in tree.features):
        whole = graph.input("X", DOUBLE, "NaN for a missing value", len(tree.features))
        values = graph.add("Gather", whole, graph.constant(tested), axis=1)
    else:
        axis = graph.constant([1])
        columns = [
            graph.add("Unsqueeze", encoded(graph, tree.features[j], tree.cleaning), axis)
            for j in tested
        ]
        values = graph.add("Concat", *columns, axis=1)
    is_missing = graph.add("Cast", graph.add("IsNaN", values), to=DOUBLE)
    inputs = graph.add("Concat", values, is_missing, axis=1)
    found = graph.add("TreeEnsemble", inputs, **_Ensemble(reader, tested).attributes())
    nodes = graph.add("Cast", graph.add("Squeeze", found, graph.constant([1])), to=INT64)

    name = "prediction"
    if tree.is_regression:
        graph.output(name, nodes, tree.node_answers)
        return graph.model({})
    kinds = set(map(type, reader.classes))
    is_numeric = len(kinds) == 1 and kinds <= {bool, int, float}
    if not is_numeric or (labels := np.array(reader.classes)).dtype == object:
        labels = np.array(list(map(str, reader.classes)), object)
    graph.output(name, nodes, labels[tree.node_answers])
    graph.output("probabilities", nodes, tree.class_shares)
    return graph.model({"classes": json.dumps(labels.tolist())})


class _Ensemble:
    """Rewrites a tree as the binary tests of a TreeEnsemble.

    Its input has a column per tested feature, and then one more for each that marks missing values.
    """

    def __init__(self, reader: Reader, tested: list[int]) -> None:
        self._reader, tree = reader, reader.tree
        self._place = {j: place for place, j in enumerate(tested)}
        self._tests: list[tuple[int, int, float, bool, list[int], Target, Target]] = []
        self._leaves: list[int] = []
        self._targets: dict[int, Target] = {}
        for node in reversed(range(tree.n_nodes)):
            is_leaf = not tree.nodes["n_children"][node]
            self._targets[node] = self._leaf(node) if is_leaf else self._split(node)
        if not self._tests:
            self._test(0, _AT_MOST, 0.0, self._targets[0], self._leaf(0))

    def _leaf(self, node: int) -> Target:
        self._leaves.append(node)
        return True, len(self._leaves) - 1

    def _test(
        self,
        place: int,
        mode: int,
        value: float,
        yes: Target,
        no: Target,
        takes_missing: bool = False,
        members: frozenset[int] = frozenset(),
    ) -> Target:
        self._tests.append((place, mode, value, takes_missing, sorted(members), yes, no))
        return False, len(self._tests) - 1

    def _split(self, node: int) -> Target:
        tree, branches = self._reader.tree, self._reader.branches(node)
        region = branches[0].region
        place, shares = self._place[region.column], tree.nodes["missing_branch"][node] == SHARED
        targets = [self._targets[child] for _, child in branches if child is not None]
        if tree.nodes["threshold"][node] == math.inf:
            return self._test(place + len(self._place), _AT_MOST, 0.5, targets[0], targets[1])
        if isinstance(region, Range):
            takes_missing = region.missing_share == 1
            top = self._test(place, _AT_MOST, region.high, targets[0], targets[1], takes_missing)
        elif not shares:
            members = frozenset(level + FIRST_CODE for level in region.levels)
            top = self._test(place, _MEMBER, 0.0, targets[0], targets[1], members=members)
        else:
            levels = [
                min(r.levels) + FIRST_CODE for r, _ in branches[:-1] if isinstance(r, Members)
            ]
            top = self._search(place, node, levels, targets)
        if not shares:
            return top
        return self._test(place + len(self._place), _AT_MOST, 0.5, top, self._leaf(tree.n_nodes))

    def _search(self, place: int, node: int, levels: list[int], targets: list[Target]) -> Target:
        """Adds a binary search for a node's branch per level. Other levels stop at the node."""
        runs = [
            (level, self._test(place, _EQUAL, level, target, self._leaf(node)))
            for level, target in zip(levels, targets, strict=True)
        ]
        while len(runs) > 1:
            pairs = [
                (high, self._test(place, _AT_MOST, low, left, right))
                for (low, left), (high, right) in zip(runs[::2], runs[1::2], strict=False)
            ]
            runs = pairs + runs[2 * len(pairs) :]
        return runs[0][1]

    def attributes(self) -> dict[str, Any]:
        """Returns the operator's attributes, with the tests depth first, as runtimes read them."""
        order, waiting = [], [len(self._tests) - 1]
        while waiting:
            order.append(waiting.pop())
            waiting += [i for is_leaf, i in self._tests[order[-1]][:4:-1] if not is_leaf]
        number = {old: new for new, old in enumerate(order)}
        places, modes, values, takes_missing, members, *sides = zip(
            *(self._tests[i] for i in order), strict=True
        )
        attributes = {
            "n_targets": 1,
            "tree_roots": [0],
            "nodes_featureids": places,
            "nodes_modes": tensor(modes, np.uint8),
            "nodes_splits": tensor(values, np.float64),
            "nodes_missing_value_tracks_true": list(map(int, takes_missing)),
            "leaf_targetids": [0] * len(self._leaves),
            "leaf_weights": tensor(self._leaves, np.float64),
        }
        for word, targets in zip(("true", "false"), sides, strict=True):
            attributes[f"nodes_{word}leafs"] = [int(is_leaf) for is_leaf, _ in targets]
            attributes[f"nodes_{word}nodeids"] = [
                i if is_leaf else number[i] for is_leaf, i in targets
            ]
        if listed := [value for codes in members if codes for value in (*codes, np.nan)]:
            attributes["membership_values"] = tensor(listed, np.float64)
        return attributes
