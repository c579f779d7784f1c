"""Writes a tree's tests as SQL conditions on its cleaned columns."""

import math
from collections import defaultdict

from fasttree.errors import InputError
from fasttree.export.conditions import Reader
from fasttree.export.regions import Members, Region
from fasttree.export.sql.dialects import Dialect


class Predicates:
    def __init__(self, reader: Reader, dialect: Dialect) -> None:
        self.reader, self.dialect, tree = reader, dialect, reader.tree
        self.names: dict[int, str] = {}
        self._values: dict[int, list[str]] = {}
        spellings = defaultdict(list)
        for feature in tree.features:
            spellings[dialect.as_compared(feature.name)].append(feature.name)
        for j in tree.tested_columns:
            feature = tree.features[j]
            if (twins := spellings[dialect.as_compared(feature.name)])[1:]:
                raise InputError(
                    f"{dialect.name} takes the columns {twins[0]!r} and {twins[1]!r} for one. "
                    "Rename one of them, and fit again."
                )
            name = feature.name  # SQLite renames a subquery's column that is called true or false.
            while name.lower() in ("true", "false") or (
                name != feature.name and name.lower() in spellings
            ):
                name += "_"
            self.names[j] = dialect.identifier(name)
            if (values := feature.cuts if feature.levels is None else feature.levels) is not None:
                self._values[j] = dialect.values(feature, values)

    def passes(self, region: Region) -> str:
        """Writes a condition that is true if any portion of a row passes, or else false or NULL."""
        name, known = self.names[region.column], self.known(region)
        if not region.missing_share:
            return known or "1 = 0"
        return f"({known} OR {name} IS NULL)" if known else f"{name} IS NULL"

    def portion(self, region: Region) -> str:
        share = self.dialect.share(region.missing_share)
        return f"CASE WHEN {self.names[region.column]} IS NULL THEN {share} ELSE 1 END"

    def known(self, region: Region) -> str:
        """Writes the condition on values that are not missing. It is empty if none passes."""
        j, name = region.column, self.names[region.column]
        if isinstance(region, Members):
            if region.negated and not region.levels:
                return f"{name} IS NOT NULL"
            listed = ", ".join(self._values[j][level] for level in sorted(region.levels))
            return listed and f"{name} {'NOT IN' if region.negated else 'IN'} ({listed})"
        if not region.has_values:
            return ""
        ends = [(">", region.low), ("<=", None if region.high == math.inf else region.high)]
        parts = [
            f"{name} {sign} {self._threshold(j, end)}" for sign, end in ends if end is not None
        ]
        return " AND ".join(parts) or f"{name} IS NOT NULL"

    def _threshold(self, j: int, stored: float) -> str:
        return self._values[j][int(stored)] if j in self._values else self.dialect.number(stored)
