"""Passes over the parts of a table. A part that has no rows is None, and no function sees it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, TypeVar

T = TypeVar("T")
_MERGED_FIRST = 16
Step = Callable[..., Any]


class Parts(ABC):
    n_threads = 1  # that a function may use on one part

    @abstractmethod
    def then(self, step: Step) -> "Parts":
        """Each part is changed whenever it is needed."""

    @abstractmethod
    def kept(self, step: Step, *others: "Parts") -> "Parts":
        """Each part is changed once, if there is anywhere to keep it."""

    @abstractmethod
    def fold(
        self, step: Callable[..., T], merge: Callable[[T, T], T], *others: "Parts"
    ) -> T | None:
        """Merges, in order, what `step` makes of each part and of its like in `others`."""


class Stream(Parts):
    """Reads its parts again for each pass, and holds one at a time."""

    def __init__(self, read: Callable[[], Iterator[Any]], n_threads: int) -> None:
        self.read, self.n_threads = read, n_threads

    def then(self, step: Step) -> "Stream":
        return Stream(
            lambda: (own for part in self.read() if (own := step(part)) is not None), self.n_threads
        )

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
