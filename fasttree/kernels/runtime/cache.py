"""Keeps compiled kernels on disk, in the folder that numba would use.

numba's own cache misses an edit to a callee in another file, trusts a damaged file, and numbers
its files, so that two processes can swap them. Here a file is named by all that it depends on,
and carries a checksum.
"""

import hashlib
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from fasttree.atomic import replacing


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


_SOURCES = _digest(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
).hex()[:16]


class KernelCache(FunctionCache):  # type: ignore[misc]
    def has_any(self) -> bool:
        """Tells whether the kernel is cached for any processor or signature."""
        return any(Path(self.cache_path).glob(f"{self._py_func.__name__}.{_SOURCES}.*.kernel"))

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            content = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        if content[:32] != _digest(content[32:]):
            return None
        return self._impl.rebuild(context, pickle.loads(content[32:]))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not self._impl.check_cachable(result):
            return
        path, content = self._path(signature, result.codegen), dumps(self._impl.reduce(result))
        with suppress(OSError):  # A full disk only costs the next process time.
            for other in path.parent.glob(f"{self._py_func.__name__}.*.kernel"):
                if _SOURCES not in other.name:
                    other.unlink()
            with replacing(path) as file:
                file.write(_digest(content) + content)

    def _path(self, signature: Any, codegen: Any) -> Path:
        """Names the file by the sources, the argument types, the processor and the versions."""
        versions = numba.__version__, sys.implementation.cache_tag, numba.config.BOUNDSCHECK
        parts = [str(kind) for kind in signature], codegen.magic_tuple(), versions
        key = _digest(str(parts).encode()).hex()[:24]
        return Path(self.cache_path) / f"{self._py_func.__name__}.{_SOURCES}.{key}.kernel"
