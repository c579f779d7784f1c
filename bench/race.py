"""What a benchmark is: one piece of work, done by fasttree and by its peers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

CHECKED_ROWS = 100_000  # on which two trees are compared
Runner = Callable[..., Any]  # takes the table's parts


class SelfTimed(NamedTuple):
    """The answer of a peer that reports its own time."""

    answer: Any
    seconds: float


@dataclass(frozen=True)
class Race:
    id: str
    work: str
    table: Callable[[float], tuple[Any, ...]]  # from the scale of its rows
    ours: Runner
    peers: Mapping[str, Runner]  # the target is against the first
    check: Callable[..., None]  # takes our answer, a peer's, and the table's parts
    target: float | None
    at_most: bool = False  # the target limits our time over the peer's, and not the reverse
    limits: Mapping[str, Runner] = field(default_factory=dict)  # timed, with no answer to check


def rows(n: int, scale: float) -> int:
    return max(int(n * scale), min(n, 2000))
