"""Divides a large node's rows among its children."""

import numpy as np

from fasttree.kernels.cells import N_LEVELS
from fasttree.kernels.impurity import TINY
from fasttree.kernels.jit import Array
from fasttree.kernels.partition import partition
from fasttree.kernels.records import SHARED, Choice, Family, Roots, Rows, Source
from fasttree.kernels.selection import child_seed

NO_ROWS = Rows(np.empty(0, np.int64), np.empty(0))


def shares_rows(source: Source, table: Array, choice: Choice) -> bool:
    node = choice.node[0]
    return bool(
        node["missing_branch"] == SHARED
        and table[source.first_slot[node["column"] + 1] - 1, -1] > 0
    )


def divide(source: Source, choice: Choice, shares: bool, rows: Rows, n_classes: int) -> Family:
    """The family is still to be settled."""
    n_children = int(choice.node["n_children"][0])
    family = Family(
        rows=Rows(np.empty_like(rows.members), np.empty_like(rows.fractions)),
        starts=np.zeros(n_children + 2, np.int64),
        stats=np.zeros((n_children + 1, n_classes + 1)),
        shares=np.ones(n_children),
        grows=np.empty(n_children, bool),
    )
    n_codes = int(source.layout[choice.node["column"][0], N_LEVELS]) + 1
    by_code, groups = np.empty(max(n_codes, 256), np.int32), np.empty(len(rows.members), np.int32)
    partition(source, choice, shares, rows, by_code, groups, family)
    return family


def roots_of(family: Family, branches: Array, depth: int, parent_seed: int) -> Roots:
    starts, fields = family.starts, np.full((len(branches), 4), depth)
    fields[:, 0], fields[:, 1] = starts[branches], starts[branches + 1]
    fields[:, 3] = child_seed(parent_seed, branches)  # type: ignore[arg-type]
    shared = part_of(family.rows, starts[-2], starts[-1])
    return Roots(family.rows, fields, family.stats[branches], shared, family.shares[branches])


def part_of(rows: Rows, start: int, stop: int) -> Rows:
    return Rows(rows.members[start:stop], rows.fractions[start:stop])


def with_shared(own: Rows, shared: Rows, share: float) -> Rows:
    """A large node's own rows, then those that it shares. Siblings keep one copy until now."""
    if len(shared.members) == 0:
        return own
    portions = np.maximum(fractions_of(shared) * share, TINY)
    return Rows(
        np.concatenate([own.members, shared.members]), np.concatenate([fractions_of(own), portions])
    )


def fractions_of(rows: Rows) -> Array:
    return rows.fractions if len(rows.fractions) else np.ones(len(rows.members))
