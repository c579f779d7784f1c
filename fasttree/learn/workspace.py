"""The room that each thread reuses from node to node."""

import threading

import numpy as np

from fasttree.kernels import room
from fasttree.kernels.cells import FLOAT32, STORAGE
from fasttree.kernels.jit import Array
from fasttree.kernels.local import Local, Plan
from fasttree.kernels.opening import Opened
from fasttree.kernels.records import Choice, Scratch, Source
from fasttree.kernels.subtree import Forest
from fasttree.tuning import TUNING


class _Held(threading.local):
    large: tuple[Opened, Scratch, Choice]
    small: tuple[Local, Scratch, Choice, Forest]
    large_rows = small_rows = batch_rows = 0
    slack = 1  # shared rows make blocks and nodes beyond any bound that is worth allocating


class Workspace:
    def __init__(self, source: Source, n_codes: Array, n_classes: int) -> None:
        self._source, self._n_classes, self._held = source, n_classes, _Held()
        self._most_groups = int(n_codes.max()) + 1
        self.plan = _plan(source)

    def for_large(self, n_rows: int) -> tuple[Opened, Scratch, Choice]:
        held = self._held
        if n_rows > held.large_rows:
            held.large_rows = n_rows
            opened = room.opened_room(self._source, n_rows, self._n_classes)
            held.large = (opened, *self._for_scoring(n_rows))
        return held.large

    def for_small(self, n_rows: int, batch_rows: int) -> tuple[Local, Scratch, Choice, Forest]:
        """For nodes of up to `n_rows` each, and `batch_rows` in all."""
        held = self._held
        if n_rows > held.small_rows or batch_rows > held.batch_rows:
            held.small_rows = max(n_rows, held.small_rows)
            held.batch_rows = max(batch_rows, held.batch_rows)
            self._allocate_small()
        return held.small

    def enlarge_small(self) -> None:
        self._held.slack *= 2
        self._allocate_small()

    def _allocate_small(self) -> None:
        held = self._held
        held.small = (
            room.local_room(self.plan, held.small_rows, self._n_classes, 2 * held.slack),
            *self._for_scoring(held.small_rows),
            room.forest_room(held.slack * (3 * held.batch_rows + 2), self._n_classes),
        )

    def _for_scoring(self, n_rows: int) -> tuple[Scratch, Choice]:
        n_groups, n_columns = min(self._most_groups, n_rows), len(self._source.layout)
        scratch = room.scratch_room(n_rows, n_groups, self._n_classes, n_columns)
        return scratch, room.choice_room(n_groups)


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
