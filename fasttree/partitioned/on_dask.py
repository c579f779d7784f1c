"""Runs passes as Dask tasks. No task changes its inputs, so Dask can repeat a lost one."""

import sys
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeVar
from uuid import uuid4

from fasttree.errors import needing_extra
from fasttree.partitioned.holding import Folder, InMemory, unwrapped
from fasttree.partitioned.parts import Parts, Step

with needing_extra("dask", "A table in partitions"):
    import dask

T = TypeVar("T")
_MERGED_AT_ONCE = 8


class _Opaque:
    """Wraps a function, so that Dask does not look into it and sends it to each worker once."""

    def __init__(self, function: Step) -> None:
        self.function = function


def _shipped(function: Step) -> Any:
    return dask.delayed(_Opaque(function), name=f"fasttree-step-{uuid4().hex}", traverse=False)


def _task(function: Step, *arguments: Any) -> Any:
    return dask.delayed(function, pure=False)(*arguments)


def _apply(step: _Opaque, *parts: Any) -> Any:
    opened = list(map(unwrapped, parts))
    return None if opened[0] is None else step.function(*opened)


def _keep(step: _Opaque, hold: _Opaque, *parts: Any) -> Any:
    return hold.function(_apply(step, *parts))


def _merge(merge: _Opaque, *results: Any) -> Any:
    present = [result for result in results if result is not None]
    return reduce(merge.function, present) if present else None


def _finish(finish: _Opaque, *taken: Any) -> Any:
    return finish.function([result for result in taken if result is not None])


def _has_client() -> bool:
    if (distributed := sys.modules.get("distributed")) is None:
        return False
    try:
        distributed.get_client()
    except ValueError:
        return False
    return True


class DaskParts(Parts):
    def __init__(self, tasks: Sequence[Any], folder: Folder | None = None) -> None:
        """`folder` has the files that the tasks read, and must outlive them."""
        self._tasks, self._folder = list(tasks), folder

    @staticmethod
    def of(step: Step, *partitions: Sequence[Any]) -> "DaskParts":
        """Makes part i by calling `step` on item i of each sequence of partitions or values."""
        shipped = _shipped(step)
        return DaskParts([_task(_apply, shipped, *args) for args in zip(*partitions, strict=True)])

    def __len__(self) -> int:
        return len(self._tasks)

    def then(self, step: Step) -> "DaskParts":
        return DaskParts(self._applied(step, ()), self._folder)

    def kept(self, step: Step, *others: Parts) -> "DaskParts":
        folder = None if _has_client() else Folder()
        steps = _shipped(step), _shipped(InMemory if folder is None else folder.writer())
        tasks = [_task(_keep, *steps, *args) for args in self._beside(others)]
        return DaskParts(dask.persist(*tasks), folder)

    def fold(self, step: Callable[..., T], merge: Callable[[T, T], T], *others: Parts) -> T | None:
        tasks, shipped, n = self._applied(step, others), _shipped(merge), _MERGED_AT_ONCE
        while len(tasks) > 1:
            tasks = [_task(_merge, shipped, *tasks[i : i + n]) for i in range(0, len(tasks), n)]
        return tasks[0].compute() if tasks else None

    def gather(self, jobs: Sequence[tuple[Step, Step]], *others: Parts) -> list[Any]:
        """For each job (take, finish), calls `take` on every part and `finish` on the results."""
        tasks = [
            _task(_finish, _shipped(finish), *self._applied(take, others)) for take, finish in jobs
        ]
        return list(dask.compute(*tasks))

    def _applied(self, step: Step, others: Sequence[Parts]) -> list[Any]:
        shipped = _shipped(step)
        return [_task(_apply, shipped, *args) for args in self._beside(others)]

    def _beside(self, others: Sequence[Any]) -> list[tuple[Any, ...]]:
        return list(zip(self._tasks, *(other._tasks for other in others), strict=True))
