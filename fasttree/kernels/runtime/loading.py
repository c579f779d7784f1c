"""Finds a kernel's machine code: among the built kernels, or else by the just-in-time compiler."""

import ctypes
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from fasttree.kernels.runtime import files
from fasttree.kernels.runtime.checks import Checks
from fasttree.kernels.runtime.processors import Level, usable_levels
from fasttree.kernels.runtime.signatures import Signature

Entry = Callable[[tuple[Any, ...]], Any]
Finder = Callable[[str], int]  # It gives the address of a symbol.

# An entry takes the tuple of arguments, the size of an object's header, and the address of the
# checks. It releases the GIL itself.
_PROTOTYPE = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_int64, ctypes.c_int64)
_HEADER = object.__basicsize__


def entry_of(signature: Signature) -> Entry:
    """Returns a function that checks a tuple of arguments, and runs the kernel on them."""
    if not files.sources_have_changed() and (find := built_kernels()):
        address = find(signature.symbol)
    else:
        from fasttree.kernels.runtime import jit

        address = jit.address_of(signature)
    if not address:
        raise RuntimeError(f"{signature.symbol} could not be loaded. Install fasttree again.")
    function, checks = _PROTOTYPE(address), Checks(signature)
    header, address_of_checks = ctypes.c_int64(_HEADER), ctypes.c_int64(checks.address)
    function.checks = checks  # type: ignore[attr-defined]  # This keeps them alive.
    return lambda arguments: function(arguments, header, address_of_checks)


@cache
def built_kernels() -> Finder | None:
    """Loads the fastest build that can run here, if there is one."""
    return next(filter(None, (load(files.BUILT, level) for level in usable_levels())), None)


def load(folder: Path, level: Level) -> Finder | None:
    """Returns None if the level's code is missing or damaged, or needs another C library."""
    stem = files.stem_of(level)
    with suppress(OSError):
        library = ctypes.PyDLL(str(folder.absolute() / f"{stem}{files.LIBRARY}"))
        return lambda symbol: ctypes.cast(library[symbol], ctypes.c_void_p).value or 0
    if objects := files.read_objects(folder / f"{stem}{files.OBJECTS}"):
        from fasttree.kernels.runtime import llvm

        return llvm.load(objects)
    return None
