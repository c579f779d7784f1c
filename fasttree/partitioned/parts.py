"""Runs passes over the parts of a table. An empty part is None, and no step sees it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any, TypeVar

T = TypeVar("T")
_MERGED_FIRST = 16
Step = Callable[..., Any]


class StopPass(Exception):
    """A step raises it to end a pass early. It reaches the caller, but is no failure."""


class Parts(ABC):
    n_threads = 1  # A step may use this many on one part.
    pass_cost = 1  # It is worth so many times the usual memory to spare a pass.

    @property
    def most_result_bytes(self) -> float:
        """A step should return no more than about this for each part."""
        return math.inf

    @abstractmethod
    def then(self, step: Step) -> "Parts":
        """Returns parts to which `step` is applied anew in every pass."""

    @abstractmethod
    def kept(self, step: Step, *others: "Parts") -> "Parts":
        """Returns parts to which `step` is applied once, if there is somewhere to keep them."""

    @abstractmethod
    def fold(
        self, step: Callable[..., T], merge: Callable[[T, T], T], *others: "Parts"
    ) -> T | None:
        """Calls `step` on each part with its counterparts in `others`, and merges in order."""

    def accumulate(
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

    def fold(self, step: Callable[..., T], merge: Callable[[T, T], T], *others: Parts) -> T | None:
        # A few parts are merged before they join the rest, since that summary may be long.
        pending: list[T] = []
        for n, result in enumerate(self.then(step).read()):
            pending.append(result)
            if n % _MERGED_FIRST:
                pending[-2:] = [merge(*pending[-2:])]
            if len(pending) == 2 and (n + 1) % _MERGED_FIRST == 0:
                pending = [merge(*pending)]
        return reduce(merge, pending) if pending else None

    def accumulate(
        self, add: Callable[..., T], merge: Callable[[T, T], T], *others: Parts
    ) -> T | None:
        total = None
        for part in self.read():
            total = add(total, part)
        return total
