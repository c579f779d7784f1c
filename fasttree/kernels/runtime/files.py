"""Names the files of machine code, so that code built from other sources is never found."""

import hashlib
import marshal
import platform
import sys
from pathlib import Path

from fasttree.kernels.runtime.processors import Level

_PACKAGE = Path(__file__).parents[2]
BUILT = _PACKAGE / "kernels" / "built"
LIBRARY = ".so"  # The system loads this, in under a millisecond.
OBJECTS = ".objects"  # This holds object files that were not linked, for llvmlite to load.
_CHECKSUM_BYTES = 32


# These are the files that a kernel takes code, a type or a constant from.
_SOURCES = [_PACKAGE / "arrays.py", _PACKAGE / "criteria.py"] + [
    path
    for path in sorted((_PACKAGE / "kernels").rglob("*.py"))
    if path.stem.isidentifier()  # Editors leave files such as .#cells.py.
]


def _modified_times() -> list[int]:
    try:
        return [path.stat().st_mtime_ns for path in _SOURCES]
    except FileNotFoundError:
        return []


# Both are taken before any kernel is imported, so that they describe what this process runs.
_TIMES = _modified_times()
_HASH = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:16]


def sources_have_changed() -> bool:
    """Tells whether this process may have a mixture of sources, which no file's name describes."""
    return _modified_times() != _TIMES


def stem_of(level: Level) -> str:
    return f"{_HASH}-{sys.platform}-{platform.machine()}-{level.name}"


def sealed(objects: list[bytes]) -> bytes:
    """Joins object files and appends a checksum, since LLVM would run a damaged one."""
    content = marshal.dumps(objects, 2)
    return content + hashlib.sha256(content).digest()


def read_objects(path: Path) -> list[bytes]:
    """Returns the object files that were sealed, or none if the file is missing or damaged."""
    try:
        whole = path.read_bytes()
    except OSError:
        return []
    content, checksum = whole[:-_CHECKSUM_BYTES], whole[-_CHECKSUM_BYTES:]
    return marshal.loads(content) if hashlib.sha256(content).digest() == checksum else []
