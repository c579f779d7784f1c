"""A radix sort that fits its digits to the range of the keys, and a column's sorted entries."""

import math

import numpy as np

from fasttree.arrays import Floats, Ints
from fasttree.kernels.core.records import LOW, MISSING_RANK
from fasttree.kernels.runtime.arrays import clear, copy
from fasttree.kernels.runtime.decorators import helper, inline
from fasttree.kernels.runtime.intrinsics import at, bit_length, float_bits

# The rows of Scratch.keys. Each can hold every key, and N_BUCKET_KEYS at least.
KEYS, ORDER, SPARE_KEYS, SPARE_ORDER, BUCKETS, PENDING = range(6)
N_KEY_ROWS = 6
_DIGIT_BITS = 11
N_BUCKET_KEYS = 2**_DIGIT_BITS + 2
_FEW = 16  # Runs this short are left to insertion sort.


@helper
def sort_keys(buffers: Ints, n: int) -> None:
    """Sorts buffers[KEYS, :n], and buffers[ORDER, :n] with it. Equal keys keep their order."""
    keys, order, pending = buffers[KEYS], buffers[ORDER], buffers[PENDING]
    pending[0], pending[1] = 0, n
    n_pending = 2 if n > _FEW else 0
    while n_pending:
        n_pending -= 2
        start, stop = pending[n_pending], pending[n_pending + 1]
        n_buckets = _distribute(keys[start:stop], order[start:stop], buffers)
        first = start
        for bucket in range(n_buckets):
            end = start + buffers[BUCKETS, bucket]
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
def _distribute(keys: Ints, order: Ints, buffers: Ints) -> int:
    """Groups keys by leading digit, into buckets that end at buffers[BUCKETS]. Returns how many."""
    ends, spare_keys, spare_order = buffers[BUCKETS], buffers[SPARE_KEYS], buffers[SPARE_ORDER]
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
    """Returns an integer that sorts as the number does. -0.0 and 0.0 both give 0."""
    magnitude = float_bits(abs(value))
    return -magnitude if value < 0.0 else magnitude


@helper
def sort_entries(values: Floats, numeric: bool, buffers: Ints, entries: Ints) -> None:
    """Writes rank << 32 | position for each value, in order. A category's rank is its code.

    Values are first ordered by their place on a fine, even grid, which needs no comparisons.
    Only those that share a place are then sorted exactly.
    """
    n, first_missing, low, high, are_whole = 0, len(values), math.inf, -math.inf, True
    for item in range(len(values)):
        value = values[item]
        if math.isnan(value):
            first_missing -= 1
            entries[first_missing] = MISSING_RANK << 32 | item
        else:
            low, high = value if value < low else low, value if value > high else high
            are_whole &= value == np.floor(value)
            entries[at(n)] = item
            n += 1
    if are_whole and 0.0 <= high - low < min(4 * n, 2**_DIGIT_BITS):
        _order_whole(
            values, low, int(high - low) + 1, 0 if numeric else int(low), entries[:n], buffers
        )
        return
    if n > _FEW and 0.0 < high - low < math.inf:
        _order_on_grid(values, low, high, entries[:n], buffers)
    i, previous = 1, values[entries[0] & LOW] if n else 0.0
    while i < n:
        value = values[entries[at(i)] & LOW]
        if value < previous:  # Values that share a place on the grid are out of order.
            start, place = i, entries[at(i)] >> 32
            while start > 0 and entries[at(start - 1)] >> 32 == place:
                start -= 1
            while i + 1 < n and entries[at(i + 1)] >> 32 == place:
                i += 1
            _sort_run(values, entries[start : i + 1], buffers)
            value = values[entries[at(i)] & LOW]
        i, previous = i + 1, value
    rank, previous = 0, low
    for i in range(n):
        item = entries[i] & LOW
        rank += 1 if values[item] != previous else 0
        previous = values[item]
        entries[i] = (rank if numeric else int(previous)) << 32 | item


@inline
def _order_whole(
    values: Floats, low: float, n_ranks: int, first_rank: int, entries: Ints, buffers: Ints
) -> None:
    """Sorts whole numbers in a short range by counting. Ranks may then have gaps."""
    starts, spare = buffers[BUCKETS][:n_ranks], buffers[SPARE_KEYS]
    clear(starts)
    for i in range(len(entries)):
        offset = int(values[at(entries[i])] - low)
        spare[i] = offset << 32 | entries[i]
        starts[at(offset)] += 1
    passed = 0
    for offset in range(n_ranks):
        starts[offset], passed = passed, passed + starts[offset]
    for i in range(len(entries)):
        target = starts[at(spare[i] >> 32)]
        entries[at(target)], starts[at(spare[i] >> 32)] = spare[i] + (first_rank << 32), target + 1


@inline
def _order_on_grid(values: Floats, low: float, high: float, entries: Ints, buffers: Ints) -> None:
    """Orders entries by their place on the grid, with a counting sort on each of its two digits."""
    bits = min((bit_length(len(entries)) + 7) // 2, _DIGIT_BITS)
    n_digits = 1 << bits
    lows, highs, spare = buffers[BUCKETS], buffers[PENDING], buffers[SPARE_KEYS]
    scale = min((n_digits * n_digits - 1) / (high - low), 1e300)
    for digit in range(n_digits):
        lows[digit] = highs[digit] = 0
    for i in range(len(entries)):
        place = min(int((values[at(entries[i])] - low) * scale), n_digits * n_digits - 1)
        entries[i] |= place << 32
        lows[at(place & n_digits - 1)] += 1
        highs[at(place >> bits)] += 1
    n_low = n_high = 0
    for digit in range(n_digits):
        lows[digit], n_low = n_low, n_low + lows[digit]
        highs[digit], n_high = n_high, n_high + highs[digit]
    for i in range(len(entries)):
        entry = entries[i]
        digit, target = at(entry >> 32 & n_digits - 1), lows[at(entry >> 32 & n_digits - 1)]
        spare[at(target)], lows[digit] = entry, target + 1
    for i in range(len(entries)):
        entry = spare[i]
        digit, target = at(entry >> 32 + bits), highs[at(entry >> 32 + bits)]
        entries[at(target)], highs[digit] = entry, target + 1


@inline
def _sort_run(values: Floats, entries: Ints, buffers: Ints) -> None:
    if len(entries) > _FEW:
        for i in range(len(entries)):
            buffers[KEYS, i] = _ordered_bits(values[entries[i] & LOW])
            buffers[ORDER, i] = entries[i]
        sort_keys(buffers, len(entries))
        copy(entries, buffers[ORDER][: len(entries)])
        return
    for i in range(1, len(entries)):
        entry, place = entries[i], i
        while place > 0 and values[entries[at(place - 1)] & LOW] > values[entry & LOW]:
            entries[at(place)] = entries[at(place - 1)]
            place -= 1
        entries[at(place)] = entry
