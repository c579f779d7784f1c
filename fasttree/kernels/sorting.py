"""A radix sort that fits its digits to the range of the keys, and a column's sorted entries."""

import math

from fasttree.kernels.intrinsics import at, bit_length, float_bits
from fasttree.kernels.jit import Array, helper, inline
from fasttree.kernels.records import GAP_RANK

# The rows of Scratch.keys. Each has room for every key, and for BUCKET_ROOM at least.
KEYS, ORDER, SPARE_KEYS, SPARE_ORDER, BUCKETS, PENDING = range(6)
N_KEY_ROWS = 6
_DIGIT_BITS = 11
BUCKET_ROOM = 2**_DIGIT_BITS + 2
_FEW = 16  # runs this short are left to insertion


@helper
def sort_keys(room: Array, n: int) -> None:
    """Sorts room[KEYS, :n], and room[ORDER, :n] with it. Equal keys keep their order."""
    keys, order, pending = room[KEYS], room[ORDER], room[PENDING]
    pending[0], pending[1] = 0, n
    n_pending = 2 if n > _FEW else 0
    while n_pending:
        n_pending -= 2
        start, stop = pending[n_pending], pending[n_pending + 1]
        n_buckets = _distribute(keys[start:stop], order[start:stop], room)
        first = start
        for bucket in range(n_buckets):
            end = start + room[BUCKETS, bucket]
            if end - first > _FEW:
                pending[n_pending], pending[n_pending + 1] = first, end
                n_pending += 2
            first = end
    for i in range(1, n):
        key, item, place = keys[i], order[i], i
        while place > 0 and keys[at(place - 1)] > key:
            keys[at(place)], order[at(place)] = keys[at(place - 1)], order[at(place - 1)]
            place -= 1
        keys[at(place)], order[at(place)] = key, item


@inline
def _distribute(keys: Array, order: Array, room: Array) -> int:
    """Groups keys by their leading digit. Leaves each bucket's end in room[BUCKETS]."""
    ends, spare_keys, spare_order = room[BUCKETS], room[SPARE_KEYS], room[SPARE_ORDER]
    low = high = keys[0]
    for i in range(len(keys)):
        spare_keys[i], spare_order[i] = keys[i], order[i]
        low, high = min(low, keys[i]), max(high, keys[i])
    if low == high:
        return 0
    range_bits = bit_length((high >> 1) - (low >> 1)) + 1  # halved, since high - low can overflow
    shift = max(range_bits - min(bit_length(len(keys)), _DIGIT_BITS), 0)
    base = low >> shift
    n_buckets = (high >> shift) - base + 1
    for bucket in range(n_buckets + 1):
        ends[bucket] = 0
    for i in range(len(keys)):
        ends[at((keys[i] >> shift) - base + 1)] += 1
    for bucket in range(n_buckets):
        ends[bucket + 1] += ends[bucket]
    for i in range(len(keys)):
        bucket = (spare_keys[i] >> shift) - base
        place = ends[at(bucket)]
        ends[at(bucket)] = place + 1
        keys[at(place)], order[at(place)] = spare_keys[i], spare_order[i]
    return n_buckets


@inline
def _ordered_bits(value: float) -> int:
    """An integer that sorts as the number does. -0.0 and 0.0 both give 0."""
    magnitude = float_bits(abs(value))
    return -magnitude if value < 0.0 else magnitude


@helper
def sort_entries(values: Array, numeric: bool, room: Array, entries: Array) -> None:
    """Writes an entry per value, in order. A category's rank is its code."""
    keys, order = room[KEYS], room[ORDER]
    n_known, first_gap = 0, len(values)
    for item in range(len(values)):
        value = values[item]
        if math.isnan(value):
            first_gap -= 1
            entries[first_gap] = GAP_RANK << 32 | item
        else:
            keys[at(n_known)] = _ordered_bits(value) if numeric else int(value)
            order[at(n_known)] = item
            n_known += 1
    sort_keys(room, n_known)
    rank, previous = 0, keys[0]
    for i in range(n_known):
        rank += 1 if keys[i] != previous else 0
        previous = keys[i]
        entries[i] = (rank if numeric else previous) << 32 | order[i]
