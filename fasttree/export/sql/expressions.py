"""A tree as one SQL expression, nested no deeper than SQLite's parser allows.

The functions here call themselves once per level of nesting, or of halving, and not per node.
"""

from fasttree.export.regions import Path, narrowed
from fasttree.export.sql.dialects import chained
from fasttree.export.sql.predicates import Predicates

_MOST_CASES, _MOST_SUMS = 10, 4  # one inside another
_FLAT_NODES = 24


class Expressions:
    def __init__(self, predicates: Predicates) -> None:
        self._predicates, tree = predicates, predicates.reader.tree
        self._parents, self._sizes = tree.parents.tolist(), [1] * tree.n_nodes
        for node in range(tree.n_nodes - 1, 0, -1):
            self._sizes[self._parents[node]] += self._sizes[node]
        self._branches = list(map(predicates.reader.branches, range(tree.n_nodes)))

    def choice(self, answers: list[str]) -> str:
        """For a tree in which each row has one leaf. `answers` has a literal per node."""
        settled: list[str | None] = list(answers)  # a subtree's answer, if it has only one
        for node in reversed(range(len(answers))):
            if below := {settled[child] for _, child in self._branches[node] if child is not None}:
                settled[node] = below.pop() if len(below) == 1 else None
        return self._case(0, settled, 1)

    def _case(self, node: int, settled: list[str | None], nesting: int) -> str:
        if (answer := settled[node]) is not None:
            return answer
        whens, otherwise = self._whens(node, settled, nesting, "")
        indent = "\n" + "  " * nesting
        lines = "".join(f"{indent}  {line}" for line in [*whens, f"ELSE {otherwise}"])
        return f"CASE{lines}{indent}END"

    def _whens(
        self, node: int, settled: list[str | None], nesting: int, prefix: str
    ) -> tuple[list[str], str]:
        """Only the smaller side of a split nests. The larger goes on in the same CASE."""
        whens = []
        while (otherwise := settled[node]) is None:
            (_, child, region), (_, node, _) = sorted(
                (0 if settled[child] else self._sizes[child], child, region)
                for region, child in self._branches[node]
                if child is not None
            )
            test = prefix + self._predicates.passes(region)
            if nesting < _MOST_CASES:
                whens.append(f"WHEN {test} THEN {self._case(child, settled, nesting + 1)}")
            else:
                inner, answer = self._whens(child, settled, nesting, f"{test} AND ")
                whens += [*inner, f"WHEN {test} THEN {answer}"]
        return whens, otherwise

    def blend(self, shares: list[float], node: int = 0, nesting: int = 1) -> str:
        """For a tree that shares gaps: each node's share where rows stop, times their portion.

        A large subtree is summed inside its own term, so that most rows skip it.
        """
        size, levels_left = self._sizes[node], _MOST_SUMS - nesting
        largest_inner = size ** (levels_left / (levels_left + 1)) if size > _FLAT_NODES else 1
        terms = []
        waiting: list[tuple[int, Path, bool]] = [(node, {}, False)]
        while waiting:
            own, path, stops = waiting.pop()
            if stops or not self._branches[own]:
                value = self._predicates.dialect.share(shares[own]) if shares[own] else ""
            elif self._sizes[own] <= largest_inner:
                value = self.blend(shares, own, nesting + 1)
                value = value and f"({value})"
            else:
                waiting += [
                    (own if child is None else child, narrowed(path, region), child is None)
                    for region, child in reversed(self._branches[own])
                ]
                continue
            if value:
                terms.append(self._term(path, value))
        return chained(terms, "\n" + "  " * (nesting + 1) + "+ ")

    def _term(self, path: Path, value: str) -> str:
        test = chained([self._predicates.passes(region) for region in path.values()], " AND ")
        portions = [self._predicates.portion(r) for r in path.values() if 0 < r.gaps < 1]
        product = " * ".join([value, chained(portions, " * ")]) if portions else value
        return f"CASE WHEN {test} THEN {product} ELSE 0 END"
