"""Makes arrays that nobody can make writable again, because kernels trust those of a tree."""

import numpy as np

from fasttree.arrays import AnyArray


def frozen(array: AnyArray) -> AnyArray:
    """Returns a sealed copy, unless the array is sealed already."""
    if array.dtype == object:
        array = array.copy()
        array.flags.writeable = False
        return array
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    is_sealed = isinstance(owner, bytes) or (isinstance(owner, memoryview) and owner.readonly)
    if is_sealed and array.flags.c_contiguous and array.flags.aligned:
        return array.view()
    return _read_from(np.ascontiguousarray(array).view(np.uint8).tobytes(), array)


def sealed(array: AnyArray) -> AnyArray:
    """Does as `frozen` without a copy, for a new array in C order that nothing else refers to."""
    if array.base is not None and array.base.nbytes > 2 * array.nbytes:  # The rest must be freed.
        return frozen(array)
    return _read_from(array.reshape(-1).view(np.uint8).data.toreadonly(), array)


def _read_from(content: bytes | memoryview, like: AnyArray) -> AnyArray:
    return np.frombuffer(content, like.dtype).reshape(like.shape)
