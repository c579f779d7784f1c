"""Notes what long work is doing, for the command line to show."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any


@dataclass
class Status:
    stage: str = ""
    done: Any = ()  # Its one element rises towards `total`, even while a kernel runs.
    total: float = 1.0

    @property
    def share_done(self) -> float | None:
        return self.done[0] / self.total if len(self.done) else None


STATUS = Status()


def begin(stage: str) -> None:
    STATUS.stage, STATUS.done = stage, ()


def counted[T](items: Iterable[T], total: int) -> Iterator[T]:
    """Yields the items, and notes the share of them that has been dealt with."""
    done = [0]
    STATUS.done, STATUS.total = done, max(total, 1)
    for item in items:
        yield item
        done[0] += 1
