"""Finds a kernel's machine code: among the built kernels, or else by the just-in-time compiler."""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

from fasttree.kernels.runtime import files
from fasttree.kernels.runtime.checks import Checks
from fasttree.kernels.runtime.processors import usable_levels
from fasttree.kernels.runtime.signatures import Signature

Entry = Callable[[tuple[Any, ...]], Any]

# An entry takes the tuple of arguments, the size of an object's header, and the address of the
# checks. It releases the GIL itself.
_PROTOTYPE = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_int64, ctypes.c_int64)
_HEADER = object.__basicsize__


def entry_of(signature: Signature) -> Entry:
    """Returns a function that checks a tuple of arguments, and runs the kernel on them."""
    if find := built_kernels():
        address = find(signature.symbol)
    else:
        from fasttree.kernels.runtime import jit

        address = jit.address_of(signature)
    function, checks = _PROTOTYPE(address), Checks(signature)
    return lambda arguments: function(arguments, _HEADER, checks.address)


@cache
def built_kernels() -> Callable[[str], int] | None:
    """Loads the fastest build that can run here, if any. Returns what finds a symbol's address."""
    for level in usable_levels():
        stem = files.stem_of(level)
        if (path := files.BUILT / f"{stem}{files.LIBRARY}").exists():
            library = ctypes.PyDLL(str(path))
            return lambda symbol: ctypes.cast(library[symbol], ctypes.c_void_p).value or 0
        if objects := files.read_objects(files.BUILT / f"{stem}{files.OBJECTS}"):
            from fasttree.kernels.runtime import llvm

            return llvm.load(objects)
    return None
