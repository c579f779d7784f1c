"""Writes a file whole or not at all, and removes temporary files after an interruption."""

import os
import re
import secrets
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import BinaryIO

_PROCESS = secrets.token_hex(4)
_DESCRIPTOR = re.compile(r"/(?:dev|proc/(\d+)(?:/task/\d+)?)/fd/(\d+)")
_MOST_LINKS = 40

_drafts: set[Path] = set()
_is_abandoned = threading.Event()


def scratch_prefix() -> str:
    """Returns the prefix by which an interruption finds this process's temporary folders."""
    return f"fasttree-{_PROCESS}-{os.getpid()}-"


@contextmanager
def scratch_folder() -> Iterator[Callable[[], Path]]:
    """Yields a function that returns a private folder. The folder is made when first asked for."""
    with ExitStack() as stack:
        yield cache(lambda: Path(stack.enter_context(TemporaryDirectory(prefix=scratch_prefix()))))


def remove_temporary_files() -> None:
    """Cleans up for a process that is about to exit without waiting for its threads."""
    _is_abandoned.set()
    for draft in list(_drafts):
        draft.unlink(missing_ok=True)
    for folder in Path(gettempdir()).glob(f"{scratch_prefix()}*"):
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yields a file that takes the place of `path` only once it is complete and on disk."""
    try:
        with _opened(path) as file:
            yield file
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    descriptor = _descriptor_at(path)
    if descriptor is not None or (os.path.exists(path) and not os.path.isfile(path)):
        # A pipe or a device cannot be replaced, and the shell may be appending to an open file.
        with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")
    _drafts.add(draft)
    try:
        if _is_abandoned.is_set():
            raise KeyboardInterrupt
        with open(draft, "x+b") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
        _drafts.discard(draft)


def _descriptor_at(path: str | os.PathLike[str]) -> int | None:
    """Returns the file descriptor that a name such as /dev/stdout stands for, if there is one."""
    place = Path(path).absolute()
    for _ in range(_MOST_LINKS):
        place = place.parent.resolve() / place.name
        if (found := _DESCRIPTOR.fullmatch(str(place))) and found[1] in (None, str(os.getpid())):
            return int(found[2])
        if not place.is_symlink():
            break
        place = place.parent / place.readlink()
    return None
