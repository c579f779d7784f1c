"""A binned table, and the room that each thread reuses from node to node."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from fasttree.kernels import room
from fasttree.kernels.cells import FLOAT32, STORAGE
from fasttree.kernels.counted import Counting
from fasttree.kernels.forest import Forest
from fasttree.kernels.local import Local, Plan
from fasttree.kernels.opening import Opened
from fasttree.kernels.records import Choice, Scratch, Source
from fasttree.learn.recipe import Recipe
from fasttree.tuning import TUNING

T = TypeVar("T")


class Workspace:
    def __init__(self, source: Source, recipe: Recipe) -> None:
        self.source, self._n_classes, self._held = source, recipe.n_classes, threading.local()
        self._most_groups = int(recipe.n_codes.max()) + 1
        self.plan = _plan(source)

    def opened(self, n_rows: int) -> Opened:
        return self._at_least(
            "opened", n_rows, lambda n: room.opened_room(self.source, n, self._n_classes)
        )

    def scoring(self, n_rows: int) -> tuple[Scratch, Choice]:
        def make(n: int) -> tuple[Scratch, Choice]:
            n_groups, n_columns = min(self._most_groups, n), len(self.source.layout)
            scratch = room.scratch_room(n, n_groups, self._n_classes, n_columns)
            return scratch, room.choice_room(n_groups)

        return self._at_least("scoring", n_rows, make)

    def counting(self, n_rows: int, small_rows: int) -> Counting:
        n_groups = max(self._most_groups, 2)
        return self._at_least(
            "counting",
            n_rows,
            lambda n: room.counting_room(self.source, n, small_rows, n_groups, self._n_classes),
        )

    def local(self, n_rows: int, slack: int) -> Local:
        """Shared rows have no bound worth allocating, so they get `slack` times the usual."""
        return self._at_least(
            f"local {slack}",
            n_rows,
            lambda n: room.local_room(self.plan, n, self._n_classes, 2 * slack),
        )

    def forest(self, n_nodes: int) -> Forest:
        return self._at_least("forest", n_nodes, lambda n: room.forest_room(n, self._n_classes))

    def _at_least(self, name: str, size: int, make: Callable[[int], T]) -> T:
        held: dict[str, Any] = self._held.__dict__
        if name not in held or held[name][0] < size:
            held[name] = size, make(size)
        return held[name][1]


def _plan(source: Source) -> Plan:
    n_slots = np.diff(source.first_slot)
    counted = (source.layout[:, STORAGE] < FLOAT32) & source.single[source.first_slot[:-1]]
    counted &= n_slots <= TUNING.recounted_levels + 1
    return Plan(
        listed=np.flatnonzero(~counted),
        counted=np.flatnonzero(counted),
        list_of=np.cumsum(~counted) * ~counted,
        first_slot=np.concatenate([[0], np.cumsum(n_slots * counted)]),
    )
