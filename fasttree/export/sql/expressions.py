"""Writes a tree as one SQL expression, nested no deeper than SQLite and SQL Server allow.

The functions here call themselves once per level of nesting, or of halving, and not per node.
"""

from fasttree.export.regions import Path, narrowed
from fasttree.export.sql.dialects import chained
from fasttree.export.sql.predicates import Predicates

_MOST_CASES, _MOST_SUMS = 10, 4  # This many may stand one inside another.
_FLAT_NODES = 24


class Expressions:
    def __init__(self, predicates: Predicates) -> None:
        self._predicates, tree = predicates, predicates.reader.tree
        self._parents, self._sizes = tree.parents.tolist(), [1] * tree.n_nodes
        for node in range(tree.n_nodes - 1, 0, -1):
            self._sizes[self._parents[node]] += self._sizes[node]
        self._branches = list(map(predicates.reader.branches, range(tree.n_nodes)))

    def choice(self, answers: list[str]) -> str:
        """Writes a CASE that picks among `answers`, a literal per node, if no row is shared."""
        settled: list[str | None] = list(answers)  # It has each subtree's only answer, or None.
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
        """Returns the WHENs and ELSE of a subtree. Only the smaller side of a split nests."""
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

    def end(self) -> str:
        """Writes the node at which a row's path ends, in a tree that shares rows.

        A node comes after its descendants, and so gets the rows that go no further.
        """
        whens: list[str] = []
        waiting: list[tuple[int, Path]] = [(0, {})]
        while waiting:
            node, path = waiting.pop()
            tests = [self._predicates.known(region) or "1 = 0" for region in path.values()]
            whens.append(f"WHEN {chained(tests, ' AND ')} THEN {node}" if node else "ELSE 0")
            waiting += [
                (child, narrowed(path, region))
                for region, child in self._branches[node]
                if child is not None
            ]
        return "\n    ".join(["CASE", *reversed(whens)]) + "\n  END"

    def blend(self, shares: list[float], node: int = 0, nesting: int = 1) -> str:
        """Writes the sum, over the nodes where a row stops, of their share times its portion.

        This serves a tree that shares rows with missing values among branches. A large subtree is
        summed inside a term of its own, so that most rows skip it.
        """
        size, levels_left = self._sizes[node], _MOST_SUMS - nesting
        largest_inner = size ** (levels_left / (levels_left + 1)) if size > _FLAT_NODES else 1
        terms = []
        waiting: list[tuple[int, Path, bool]] = [(node, {}, False)]
        while waiting:
            current, path, stops = waiting.pop()
            if stops or not self._branches[current]:
                value = self._predicates.dialect.share(shares[current]) if shares[current] else ""
            elif self._sizes[current] <= largest_inner:
                value = self.blend(shares, current, nesting + 1)
                value = value and f"({value})"
            else:
                waiting += [
                    (current if child is None else child, narrowed(path, region), child is None)
                    for region, child in reversed(self._branches[current])
                ]
                continue
            if value:
                terms.append(self._term(path, value))
        return chained(terms, "\n" + "  " * (nesting + 1) + "+ ")

    def _term(self, path: Path, value: str) -> str:
        test = chained([self._predicates.passes(region) for region in path.values()], " AND ")
        portions = [self._predicates.portion(r) for r in path.values() if 0 < r.missing_share < 1]
        product = " * ".join([value, chained(portions, " * ")]) if portions else value
        return f"CASE WHEN {test} THEN {product} ELSE 0 END"
