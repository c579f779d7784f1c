"""Notes what long work is doing, for the command line to show."""

from dataclasses import dataclass


@dataclass
class Status:
    stage: str = ""
    share_done: float | None = None


STATUS = Status()


def begin(stage: str) -> None:
    STATUS.stage, STATUS.share_done = stage, None
