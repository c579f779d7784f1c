"""Whole-array steps as plain loops: numba's own slice assignment may allocate."""

from fasttree.kernels.jit import Array, inline


@inline
def clear(values: Array) -> None:
    for k in range(len(values)):
        values[k] = 0


@inline
def copy(target: Array, values: Array) -> None:
    for k in range(len(values)):
        target[k] = values[k]


@inline
def add(target: Array, values: Array) -> None:
    for k in range(len(values)):
        target[k] += values[k]
