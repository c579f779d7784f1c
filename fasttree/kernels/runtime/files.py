"""Names the files of machine code, so that code built from other sources is never found."""

import hashlib
import marshal
from functools import cache
from pathlib import Path

from fasttree.kernels.runtime.processors import Level

_PACKAGE = Path(__file__).parents[2]
BUILT = _PACKAGE / "kernels" / "built"
LIBRARY = ".so"  # The system loads this, in under a millisecond.
OBJECTS = ".objects"  # This holds object files that were not linked, for llvmlite to load.
_CHECKSUM_BYTES = 32


@cache
def _fingerprint() -> str:
    """Hashes every file that a kernel takes code, a type or a constant from."""
    paths = [*sorted((_PACKAGE / "kernels").rglob("*.py")), _PACKAGE / "arrays.py"]
    paths.append(_PACKAGE / "criteria.py")
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]


def stem_of(level: Level) -> str:
    return f"{_fingerprint()}-{level.name}"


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
