"""Holds a part between passes: on a worker, or in a temporary file that is memory-mapped."""

import mmap
import os
import pickle
import shutil
import tempfile
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

from fasttree.atomic import scratch_prefix

_ALIGNMENT = 64


class InMemory:
    """Tells Dask the size of its value, by which Dask places tasks and spills."""

    def __init__(self, value: Any) -> None:
        buffers: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(value, 5, buffer_callback=buffers.append)
        self.value = value
        self._size = len(rest) + sum(buffer.raw().nbytes for buffer in buffers)

    def __sizeof__(self) -> int:
        return self._size


class _InFile:
    def __init__(self, folder: str, value: Any) -> None:
        buffers: list[pickle.PickleBuffer] = []
        rest = memoryview(pickle.dumps(value, 5, buffer_callback=buffers.append))
        handle, self._path = tempfile.mkstemp(dir=folder)
        self._spans = []
        with os.fdopen(handle, "wb") as file:
            for part in (rest, *(buffer.raw() for buffer in buffers)):
                file.write(bytes(-file.tell() % _ALIGNMENT))
                self._spans.append(slice(file.tell(), file.tell() + file.write(part)))

    @property
    def value(self) -> Any:
        with open(self._path, "rb") as file:
            content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        first, *buffers = (content[span] for span in self._spans)
        return pickle.loads(first, buffers=buffers)


class Folder:
    """A temporary folder that is private to the user, and removed when nothing refers to it."""

    def __init__(self) -> None:
        self.path = tempfile.mkdtemp(prefix=scratch_prefix())
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def writer(self) -> Callable[[Any], Any]:
        return partial(_InFile, self.path)


def unwrapped(part: Any) -> Any:
    return part.value if isinstance(part, InMemory | _InFile) else part
