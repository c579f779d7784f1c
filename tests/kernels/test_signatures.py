"""A kernel refuses any call that its machine code was not compiled for."""

import sys
import threading

import numpy as np
import pytest

from fasttree.kernels.build import all_signatures
from fasttree.kernels.core.records import NODE, ROUTE, NodeSamples
from fasttree.kernels.encode.text import recode
from fasttree.kernels.grow.rows import summarise
from fasttree.kernels.prune.complexity import weakest_links
from fasttree.kernels.prune.shrinking import shrink
from fasttree.kernels.runtime.loading import entry_of

ROWS, NONE = np.array([0, 1, 2 << 32]), np.empty(0)


def test_the_declared_types_are_taken_also_read_only():
    rows, stats = ROWS.copy(), np.zeros(4)
    rows.flags.writeable = False
    before = sys.getrefcount(rows)
    assert summarise(NodeSamples(rows, NONE), NONE, NONE, stats) is None
    assert stats.tolist() == [2, 0, 1, 3]
    assert sys.getrefcount(rows) == before


@pytest.mark.parametrize(
    "rows",
    [
        ROWS.astype(np.int32),
        ROWS.astype(np.uint64),
        ROWS.astype(np.float64),
        ROWS.astype(ROWS.dtype.newbyteorder()),
        ROWS[::2],
        ROWS[::-1],
        ROWS[None],
        ROWS[0],
        np.array(0),
        ROWS.tolist(),
        None,
    ],
)
def test_another_dtype_layout_or_shape_is_named(rows):
    stats = np.zeros(4)
    with pytest.raises(TypeError, match=r"summarise needs samples.packed_rows to be a 1-D .*int64"):
        summarise(NodeSamples(rows, NONE), NONE, NONE, stats)
    assert not stats.any()


def test_other_records_tuples_and_numbers_of_arguments():
    with pytest.raises(TypeError, match="nodes to be"):
        weakest_links(np.zeros(1, ROUTE), NONE, NONE, np.empty((3, 1), np.int64))
    with pytest.raises(TypeError, match="links to be a 2-D"):
        weakest_links(np.zeros(1, NODE), NONE, NONE, np.empty((3, 2), np.int64).T)
    with pytest.raises(TypeError, match="samples to be of type NodeSamples"):
        summarise((ROWS, NONE), NONE, NONE, np.zeros(4))
    with pytest.raises(TypeError, match="arguments to be 4 in number"):
        summarise(NodeSamples(ROWS, NONE), NONE, NONE)


def test_scalars():
    stats, parents, found = np.array([[1.0, 3.0, 4.0]]), np.array([-1]), np.empty((1, 2))
    shrink(stats, parents, np.False_, 0, found)
    assert found.tolist() == [[0.25, 0.75]]
    with pytest.raises(TypeError, match="is_regression to be of type bool"):
        shrink(stats, parents, 0.0, 0.0, found)
    with pytest.raises(TypeError, match="strength to be of type float"):
        shrink(stats, parents, False, "0", found)
    with pytest.raises(OverflowError):
        shrink(stats, parents, False, 10**400, found)


def test_a_dtype_picks_among_the_signatures():
    codes, result = np.array([1, 0], np.uint16), np.empty(2, np.uint32)
    recode(codes, np.array([70_000, 5], np.uint32), result)
    assert result.tolist() == [5, 70_000]
    with pytest.raises(TypeError, match=r"not compiled for .*int64"):
        recode(codes, np.array([7, 5]), result)
    with pytest.raises(TypeError, match="result to be a 1-D array of uint8"):
        recode(codes, np.array([7, 5], np.uint8), result)
    with pytest.raises(TypeError, match="codes to be"):
        recode([1, 0], result, result)


def test_every_argument_of_every_kernel_is_checked():
    signatures = all_signatures()
    assert len({signature.symbol for signature in signatures}) == len(signatures) > 50

    def made(parameters, i, spoiled):
        kind, size, dtype = parameters[i][3:]
        if kind is np.ndarray:
            return np.empty([0] * size, np.complex64 if i == spoiled else dtype)
        if i == spoiled:
            return None
        fields = [made(parameters, k, spoiled) for k in children(parameters, i)]
        return kind(*fields) if i else tuple(fields)

    def children(parameters, i):
        return [k for k, parameter in enumerate(parameters) if k and parameter.parent == i]

    for signature in signatures:
        entry = entry_of(signature)
        for i, parameter in list(enumerate(signature.parameters))[1:]:
            with pytest.raises(TypeError, match=f" {'.'.join(parameter.path)} to be"):
                entry(made(signature.parameters, 0, i))


def test_a_kernel_lets_other_threads_run():
    """This thread can see the kernel's output half written only if the kernel released the GIL."""
    codes, result = np.zeros(50_000_000, np.uint8), np.zeros(50_000_000, np.uint8)
    was_seen = False
    for _ in range(100):
        result[[0, -1]] = 0
        thread = threading.Thread(target=recode, args=(codes, np.ones(1, np.uint8), result))
        thread.start()
        while thread.is_alive():
            was_seen |= result[[0, -1]].tolist() == [1, 0]
        if was_seen:
            break
    assert was_seen
