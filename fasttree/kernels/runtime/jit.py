"""Compiles a kernel at its first call, where no build fits, and keeps the code on disk."""

import logging
import os
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from fasttree.atomic import replacing
from fasttree.kernels.runtime import files, llvm
from fasttree.kernels.runtime.processors import usable_levels
from fasttree.kernels.runtime.signatures import Signature

_COMPILING = threading.Lock()  # A thread waits here for another that needs the same kernel.
_ADDRESSES: dict[str, int] = {}

if hasattr(os, "register_at_fork"):  # A child must not inherit a compiler that is half done.
    _release = _COMPILING.release
    os.register_at_fork(
        before=_COMPILING.acquire, after_in_parent=_release, after_in_child=_release
    )


def address_of(signature: Signature) -> int:
    with _COMPILING:
        if signature.symbol not in _ADDRESSES:
            _ADDRESSES[signature.symbol] = llvm.load(_objects(signature))(signature.symbol)
        return _ADDRESSES[signature.symbol]


def _objects(signature: Signature) -> list[bytes]:
    level = usable_levels()[0]
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("fasttree"))
    path = folder / files.stem_of(level) / f"{signature.symbol}{files.OBJECTS}"
    if not files.sources_have_changed() and (objects := files.read_objects(path)):
        return objects
    _explain_wait()
    from fasttree.kernels.runtime.compiler.entries import bitcode_of

    objects = [llvm.object_code(bitcode_of([signature]), level, for_linker=False)]
    if files.sources_have_changed():
        return objects
    with suppress(OSError):  # A full or read-only disk only costs the next process time.
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(files.sealed(objects))
    return objects


@cache
def _explain_wait() -> None:
    logging.getLogger("fasttree").warning(
        "fasttree is compiling the kernels that this work needs, which can take a minute. None "
        "were built for this processor, or their sources have changed. "
        "`python -m fasttree.kernels.build` builds them all."
    )
