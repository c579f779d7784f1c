"""Brings together what each job needs from every part, by Dask's shuffle.

That takes a few tasks for each part and for each job, and not one for each pair of them.
"""

import math
import pickle
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

from fasttree.errors import needing_extra
from fasttree.partitioned.holding import Folder
from fasttree.partitioned.on_dask import DaskParts, current_client, release_arrow_memory, tasks_of
from fasttree.partitioned.parts import Parts, Step
from fasttree.threads import spans

with needing_extra("dask", "A table in partitions"):
    import dask
    import dask.dataframe as dd
    import pandas as pd
    import pyarrow as pa

_FEW_JOBS = 2  # Up to so many are shuffled in memory, which starts sooner.
_SHUFFLED_SHARE = 0.1  # One shuffle moves up to about this share of the workers' memory.
_CONFIGURING = threading.Lock()  # Dask's settings are shared by all threads.


def gather(
    parts: DaskParts, jobs: Sequence[tuple[Step, Step]], n_bytes: float, *others: Parts
) -> list[Any]:
    """For each job (take, finish), calls `take` on every part and `finish` on the results.

    Those come in the order of the parts, without any that are None. They have `n_bytes` in all.
    """
    # Dask buffers up to 1 GiB on each worker, whatever its limit.
    n_shuffles = int(n_bytes / (_SHUFFLED_SHARE * (sum(parts.memory_limits) or math.inf))) + 1
    return [
        result
        for start, stop in spans(len(jobs), n_shuffles)
        for result in _shuffled(parts, jobs[start:stop], others)
    ]


def _shuffled(
    parts: DaskParts, jobs: Sequence[tuple[Step, Step]], others: Sequence[Parts]
) -> list[Any]:
    run, arguments = parts.applying(partial(_take_all, [take for take, _ in jobs]), others)
    numbered = [(number, *inputs) for number, inputs in enumerate(arguments)]
    frames = tasks_of("take", partial(_frame_of_part, run), numbered)
    table = dd.from_delayed(frames, _frame({}, 0), verify_meta=False)
    method = "tasks" if len(jobs) <= _FEW_JOBS else "p2p" if current_client() else "disk"
    # Hashing would put several jobs in one partition. These divisions give each its own.
    table = table.set_index("job", divisions=list(range(len(jobs) + 1)), shuffle_method=method)
    # Dask would leave the files of its local shuffle until the process ends.
    folder = Folder() if method == "disk" else None
    with _CONFIGURING, dask.config.set({"temporary-directory": folder.path} if folder else {}):
        partitions = table.to_delayed()
    tasks = [
        tasks_of("finish", partial(_finish, finish), [(partition,)])[0]
        for (_, finish), partition in zip(jobs, partitions, strict=True)
    ]
    return list(dask.compute(*tasks))


def _take_all(takes: list[Step], *parts: Any) -> dict[int, bytes]:
    results = ((job, take(*parts)) for job, take in enumerate(takes))
    return {job: pickle.dumps(result, 5) for job, result in results if result is not None}


def _frame_of_part(run: Step, number: int, *inputs: Any) -> Any:
    return _frame(run(*inputs) or {}, number)


def _frame(pickles: dict[int, bytes], part: int) -> Any:
    """Has a row for each job, with all that it takes from the part in one cell."""
    taken = pd.arrays.ArrowExtensionArray(pa.array(list(pickles.values()), pa.large_binary()))
    jobs = pd.Series(list(pickles), dtype="int64")
    return pd.DataFrame({"job": jobs, "part": part, "taken": taken})


def _finish(finish: Step, frame: Any) -> Any:
    release_arrow_memory()
    taken = pa.array(frame["taken"])
    order = frame["part"].to_numpy().argsort().tolist()
    return finish([pickle.loads(taken[i].as_buffer()) for i in order])
