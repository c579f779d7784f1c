"""The processor levels that kernels are compiled for, and which of them this machine can run."""

from typing import NamedTuple

from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]


class Level(NamedTuple):
    name: str
    cpu: str  # LLVM knows the processor by this name,
    features: str  # and adds or removes these instructions.
    needs: tuple[str, ...] = ()  # NumPy must have found these features.


# Not every NumPy looks for these instructions, so no level may use them.
_UNCHECKED = "-bmi,-bmi2,-lzcnt,-movbe,-cx16,-sahf"
_AVX2 = ("SSE3", "SSSE3", "SSE41", "SSE42", "POPCNT", "AVX", "AVX2", "FMA3", "F16C")
_AVX512 = (*_AVX2, "AVX512F", "AVX512BW", "AVX512CD", "AVX512DQ", "AVX512VL")
_X86_64 = [
    Level("avx512", "x86-64-v4", _UNCHECKED, _AVX512),
    Level("avx2", "x86-64-v3", _UNCHECKED, _AVX2),
    Level("baseline", "x86-64", ""),
]

# These are the levels of this machine's architecture, the fastest first.
LEVELS = _X86_64 if __cpu_features__["SSE2"] else [Level("baseline", "", "")]


def usable_levels() -> list[Level]:
    """Leaves out those that the processor, the system or NPY_DISABLE_CPU_FEATURES rules out."""
    return [level for level in LEVELS if all(__cpu_features__[name] for name in level.needs)]
