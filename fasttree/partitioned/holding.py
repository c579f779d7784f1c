"""Holds a part between passes: in memory, or in a temporary file that is mapped for each step.

A step then reads only the pages that it needs, and the system may drop any of them.
"""

import mmap
import os
import pickle
import shutil
import sys
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from fasttree.atomic import scratch_prefix

_ALIGNMENT = 64


class Folder:
    """A temporary folder that is private to the user, and removed when nothing refers to it."""

    def __init__(self) -> None:
        self.path = tempfile.mkdtemp(prefix=scratch_prefix(), dir=_scratch_space())
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


_SHARED = weakref.WeakValueDictionary[tuple[str, str], Folder]()


def _scratch_space() -> str:
    """Returns a worker's own folder, which Dask removes even if the worker is killed."""
    if (distributed := sys.modules.get("distributed")) is not None:
        with suppress(ValueError):
            return str(distributed.get_worker().local_directory)
    return tempfile.gettempdir()


class _File:
    def __init__(self) -> None:
        key = _scratch_space(), scratch_prefix()
        self._folder = _SHARED[key] = _SHARED.get(key) or Folder()
        handle, self.path = tempfile.mkstemp(dir=self._folder.path)
        os.close(handle)
        weakref.finalize(self, _remove, self.path)

    def mapped(self) -> memoryview:
        with open(self.path, "rb") as stream:
            mapping = _Mapping(stream.fileno(), 0, access=mmap.ACCESS_COPY)
        mapping.file = self
        return memoryview(mapping)


def _remove(path: str) -> None:
    with suppress(OSError):
        Path(path).unlink()


class _Mapping(mmap.mmap):
    file: _File


class _Pickled:
    """A value's pickle, with its arrays left where they are."""

    def __init__(self, value: Any) -> None:
        buffers: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(value, 5, buffer_callback=buffers.append)
        self.pieces = [memoryview(rest), *(buffer.raw() for buffer in buffers)]
        self.size = sum(piece.nbytes for piece in self.pieces)


class InMemory:
    """Tells Dask the size of its value, by which Dask places tasks and spills."""

    def __init__(self, value: Any, size: int) -> None:
        self.value, self._size = value, size

    def __sizeof__(self) -> int:
        return self._size


class InFile:
    """Takes its value along if Dask moves it to another worker."""

    def __init__(self, pickled: _Pickled) -> None:
        file = _File()
        self._places: list[tuple[_File, slice]] = []
        with open(file.path, "wb") as stream:
            for piece in pickled.pieces:
                if (place := _place_of(piece)) is None:
                    stream.write(bytes(-stream.tell() % _ALIGNMENT))
                    place = file, slice(stream.tell(), stream.tell() + stream.write(piece))
                self._places.append(place)

    @property
    def value(self) -> Any:
        contents = {file: file.mapped() for file in {file for file, _ in self._places}}
        first, *buffers = (contents[file][span] for file, span in self._places)
        # A step's result may refer to a short array, which must not keep the whole file mapped.
        copies = [bytearray(each) if len(each) < mmap.PAGESIZE else each for each in buffers]
        return pickle.loads(first, buffers=copies)

    def __reduce__(self) -> tuple[Any, ...]:
        return held, (self.value, 0)


def _place_of(piece: memoryview) -> tuple[_File, slice] | None:
    """Finds an array that lies in a file already, and so need not be written again."""
    owner: Any = piece
    while isinstance(owner, memoryview | np.ndarray):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    if not isinstance(owner, _Mapping):
        return None
    first, start = (np.frombuffer(each, np.uint8).ctypes.data for each in (owner, piece))
    return owner.file, slice(start - first, start - first + piece.nbytes)


def held(value: Any, most_bytes: float) -> InMemory | InFile:
    """Keeps a value in memory if it has no more than so many bytes."""
    pickled = _Pickled(value)
    return InMemory(value, pickled.size) if pickled.size <= most_bytes else InFile(pickled)


def unwrapped(part: Any) -> Any:
    return part.value if isinstance(part, InMemory | InFile) else part
