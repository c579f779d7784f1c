"""What long work is doing. The library only notes it here; the command line shows it."""

from dataclasses import dataclass


@dataclass
class Status:
    stage: str = ""
    share_done: float | None = None
    compiling: int = 0  # kernels that are being compiled now


STATUS = Status()


def begin(stage: str) -> None:
    STATUS.stage, STATUS.share_done = stage, None
