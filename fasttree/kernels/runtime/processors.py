"""The processor levels that kernels are compiled for, and which of them this machine can run."""

import os
from typing import NamedTuple

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

from fasttree.errors import check_choice


class Level(NamedTuple):
    name: str
    cpu: str  # LLVM knows the processor by this name,
    features: str  # and adds or removes these instructions.
    needs: tuple[str, ...] = ()  # NumPy must have found these features.


# Not every NumPy looks for these instructions, so no level may use them.
_UNCHECKED = "-bmi,-bmi2,-lzcnt,-movbe,-cx16,-sahf"
_AVX2 = ("SSE3", "SSSE3", "SSE41", "SSE42", "POPCNT", "AVX", "AVX2", "FMA3", "F16C")
# The first processors with AVX-512 lack its popcount, and slow down under it. They get AVX2.
_AVX512 = (*_AVX2, *(f"AVX512{part}" for part in ("F", "BW", "CD", "DQ", "VL", "VPOPCNTDQ")))
_X86_64 = [
    Level("avx512", "x86-64-v4", f"{_UNCHECKED},+avx512vpopcntdq,-prefer-256-bit", _AVX512),
    Level("avx2", "x86-64-v3", _UNCHECKED, _AVX2),
    Level("baseline", "x86-64", ""),
]

IS_X86 = bool(__cpu_features__.get("SSE2"))
# These are the levels of this machine's architecture, the fastest first.
LEVELS = _X86_64 if IS_X86 else [Level("baseline", "", "")]


def usable_levels() -> list[Level]:
    """Leaves out those that this machine cannot run, and any above FASTTREE_LEVEL."""
    names = [level.name for level in LEVELS]
    highest = os.environ.get("FASTTREE_LEVEL") or names[0]
    check_choice("FASTTREE_LEVEL", highest, names)
    allowed = LEVELS[names.index(highest) :]
    return [level for level in allowed if all(map(__cpu_features__.get, level.needs))]
