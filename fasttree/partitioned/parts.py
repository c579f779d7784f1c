"""Runs passes over the parts of a table. An empty part is None, and no step sees it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any

from fasttree.tuning import TUNING

_MERGED_FIRST = 16
Step = Callable[..., Any]


class StopPass(Exception):
    """A step raises it to end a pass early. It reaches the caller, but is no failure."""


class Merging[T]:
    """Merges results in order. A few are merged before they join the rest, which may be long."""

    def __init__(self, merge: Callable[[T, T], T]) -> None:
        self._merge, self._n_added = merge, 0
        self._pending: list[T] = []

    def add(self, result: T) -> None:
        pending = self._pending
        pending.append(result)
        if self._n_added % _MERGED_FIRST:
            pending[-2:] = [self._merge(*pending[-2:])]
        self._n_added += 1
        if len(pending) == 2 and self._n_added % _MERGED_FIRST == 0:
            pending[:] = [self._merge(*pending)]

    def merged(self, later: "Merging[T]") -> "Merging[T]":
        both = Merging(self._merge)
        both.add(reduce(self._merge, self._pending + later._pending))
        return both

    def result(self) -> T | None:
        return reduce(self._merge, self._pending) if self._pending else None


class Parts(ABC):
    n_threads = 1  # A step may use this many on one part.
    pass_cost = 1  # It is worth so many times the usual memory to spare a pass.

    @property
    def most_counters(self) -> int:
        """The histograms of one pass should have no more than about so many."""
        return TUNING.histogram_counters * self.pass_cost

    @abstractmethod
    def then(self, step: Step) -> "Parts":
        """Returns parts to which `step` is applied anew in every pass."""

    @abstractmethod
    def kept(self, step: Step, *others: "Parts") -> "Parts":
        """Returns parts to which `step` is applied once, if there is somewhere to keep them."""

    @abstractmethod
    def fold[T](
        self, step: Callable[..., T], merge: Callable[[T, T], T], *others: "Parts"
    ) -> T | None:
        """Calls `step` on each part with its counterparts in `others`, and merges in order."""

    def accumulate[T](
        self, add: Callable[..., T], merge: Callable[[T, T], T], *others: "Parts"
    ) -> T | None:
        """Is like `fold`, but `add` first takes the total so far or None, and may write to it."""
        return self.fold(partial(add, None), merge, *others)


class Stream(Parts):
    """Reads its parts again for each pass, and holds one at a time."""

    pass_cost = 4

    def __init__(self, read: Callable[[], Iterator[Any]], n_threads: int) -> None:
        self.read, self.n_threads = read, n_threads

    def then(self, step: Step) -> "Stream":
        def read() -> Iterator[Any]:
            return (result for part in self.read() if (result := step(part)) is not None)

        return Stream(read, self.n_threads)

    def kept(self, step: Step, *others: Parts) -> "Stream":
        return self.then(step)

    def fold[T](
        self, step: Callable[..., T], merge: Callable[[T, T], T], *others: Parts
    ) -> T | None:
        merging = Merging(merge)
        for result in self.then(step).read():
            merging.add(result)
        return merging.result()

    def accumulate[T](
        self, add: Callable[..., T], merge: Callable[[T, T], T], *others: Parts
    ) -> T | None:
        total = None
        for part in self.read():
            total = add(total, part)
        return total
