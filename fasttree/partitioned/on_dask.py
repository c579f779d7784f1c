"""Runs passes as Dask tasks. No task changes its inputs, so Dask can repeat a lost one."""

import math
import pickle
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

from fasttree.errors import needing_extra
from fasttree.partitioned.holding import held, unwrapped
from fasttree.partitioned.parts import Parts, Step, StopPass
from fasttree.tuning import TUNING

with needing_extra("dask", "A table in partitions"):
    import cloudpickle
    import dask

_MERGED_AT_ONCE = 8
_RESULT_SHARE = 1 / 256


class _Opaque:
    """Wraps a function, so that Dask does not look into it, and each process has it only once.

    It travels with every task. As a dependency, it would draw tasks away from their parts.
    """

    def __init__(self, name: str, function: Step | None, pickled: bytes = b"") -> None:
        self._name, self._function, self._pickled = name, function, pickled

    def __call__(self, *arguments: Any) -> Any:
        self._function = self._function or pickle.loads(self._pickled)
        return self._function(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        self._pickled = self._pickled or cloudpickle.dumps(self._function)
        return _received, (self._name, self._pickled)


_RECEIVED = WeakValueDictionary[str, _Opaque]()


def _received(name: str, pickled: bytes) -> _Opaque:
    return _RECEIVED.setdefault(name, _Opaque(name, None, pickled))


def tasks_of(name: str, function: Step, arguments: Sequence[Sequence[Any]]) -> list[Any]:
    """Makes a task for each list of arguments. Dask learns by the name how long they take."""
    key = f"fasttree-{name}-{uuid4().hex}"
    call = dask.delayed(_Opaque(key, function), name=key, pure=False)
    return [call(*each, dask_key_name=(key, i)) for i, each in enumerate(arguments)]


def _run(steps: Sequence[Step], n_own: int, last: Step, *inputs: Any) -> Any:
    """Makes a part of the first inputs by the steps, and passes it to `last` with the others."""
    own, others = [unwrapped(each) for each in inputs[:n_own]], inputs[n_own:]
    for step in steps:
        own = own if own[0] is None else [step(*own)]
    return None if own[0] is None else last(*own, *map(unwrapped, others))


def _keep(run: Step, most_bytes: float, *inputs: Any) -> Any:
    release_arrow_memory()
    return held(run(*inputs), most_bytes)


def release_arrow_memory() -> None:
    """Arrow keeps what earlier tasks have freed, which counts against the worker's limit."""
    if (pyarrow := sys.modules.get("pyarrow")) is not None:
        pyarrow.default_memory_pool().release_unused()


def _unless_stopped(step: Step, *inputs: Any) -> Any:
    """Passes a StopPass on as a result, since a worker would log it as a failure."""
    for each in inputs:
        if isinstance(each, StopPass):
            return each
    try:
        return step(*inputs)
    except StopPass as stop:
        return stop.with_traceback(None)


def _merge(merge: Step, *results: Any) -> Any:
    present = [result for result in results if result is not None]
    return reduce(merge, present) if present else None


def current_client() -> Any:
    if (distributed := sys.modules.get("distributed")) is None:
        return None
    try:
        return distributed.get_client()
    except ValueError:
        return None


@dataclass(frozen=True, eq=False)
class DaskParts(Parts):
    """Each pass takes one task for each part, which first applies `steps` to the part's inputs."""

    inputs: list[tuple[Any, ...]]
    steps: tuple[Step, ...] = ()
    order: Sequence[int] | None = None  # Results are merged in this order of the parts.

    @staticmethod
    def of(step: Step, *partitions: Sequence[Any]) -> "DaskParts":
        """Makes part i by calling `step` on item i of each sequence of partitions or values."""
        return DaskParts(list(zip(*partitions, strict=True)), (step,))

    def __len__(self) -> int:
        return len(self.inputs)

    @cached_property
    def memory_limits(self) -> list[float]:
        """Has each worker's limit in bytes. It is empty without a Client."""
        client = current_client()
        workers = client.scheduler_info(n_workers=-1)["workers"].values() if client else []
        return [worker["memory_limit"] or math.inf for worker in workers]

    @property
    def most_counters(self) -> int:
        """A worker must have room for dozens of results that wait to be merged."""
        most_bytes = _RESULT_SHARE * min(self.memory_limits, default=math.inf)
        return int(min(super().most_counters, most_bytes / 8 + 1))

    def by_worker(self) -> "DaskParts":
        """Returns these kept parts, but merges results where they arise and not in order."""
        if (client := current_client()) is None:
            return self
        keys = [task.key for (task,) in self.inputs]
        holders = client.who_has(sys.modules["distributed"].futures_of(self.inputs))
        order = sorted(range(len(keys)), key=lambda i: sorted(holders.get(keys[i], ())))
        return replace(self, order=order)

    def then(self, step: Step) -> "DaskParts":
        return replace(self, steps=(*self.steps, step))

    def kept(self, step: Step, *others: Parts, share: float | None = None) -> "DaskParts":
        """The results may fill this share of the workers' memory. Larger ones go to files."""
        share = TUNING.kept_cells_share if share is None else share
        most_bytes = share * sum(self.memory_limits) / max(len(self), 1) if share else 0.0
        run, arguments = self.applying(step, others)
        tasks = tasks_of("keep", partial(_keep, run, most_bytes), arguments)
        return DaskParts([(task,) for task in dask.persist(*tasks)])

    def fold[T](
        self, step: Callable[..., T], merge: Callable[[T, T], T], *others: Parts
    ) -> T | None:
        run, arguments = self.applying(step, others)
        arguments = arguments if self.order is None else [arguments[i] for i in self.order]
        tasks, n = tasks_of("pass", partial(_unless_stopped, run), arguments), _MERGED_AT_ONCE
        while len(tasks) > 1:
            groups = [tasks[i : i + n] for i in range(0, len(tasks), n)]
            tasks = tasks_of("merge", partial(_unless_stopped, partial(_merge, merge)), groups)
        result = tasks[0].compute() if tasks else None
        if isinstance(result, StopPass):
            raise result
        return result

    def applying(self, step: Step, others: Sequence[Any]) -> tuple[Step, list[tuple[Any, ...]]]:
        """Returns a function that runs `step`, and its arguments for each part.

        The `others` must be kept.
        """
        assert not any(other.steps for other in others)
        every = zip(self.inputs, *(other.inputs for other in others), strict=True)
        n_own = len(self.inputs[0]) if self.inputs else 0
        return partial(_run, self.steps, n_own, step), [sum(inputs, ()) for inputs in every]
