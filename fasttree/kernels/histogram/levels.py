"""Kernels that build the histograms of whole categorical columns, for the scan."""

import math

import numpy as np

from fasttree.arrays import (
    CODE_TYPES,
    N_SUMS,
    SUM,
    WEIGHT,
    Bytes,
    Bytes2D,
    Codes,
    Floats,
    Histogram,
    Ints,
    Ints2D,
    Ints3D,
    Layout,
    Mask,
)
from fasttree.kernels.core.cells import (
    ADDRESS,
    STRIDE,
    UINT8,
    UINT16,
    column_at,
    read_block,
    read_cell,
)
from fasttree.kernels.core.stats import weight_of
from fasttree.kernels.runtime.arrays import address_of, clear
from fasttree.kernels.runtime.decorators import inline, kernel
from fasttree.kernels.runtime.intrinsics import (
    at,
    bytes_at,
    match64,
    popcount,
    prefetch,
    read_uint8,
    read_uint16,
    read_uint32,
    transpose16,
)


@kernel()
def count_bytes(
    layout: Layout,
    labels: Bytes,
    first_row: int,
    vector_work: int,
    buffer: Bytes2D,
    masks: Ints2D,
    counts: Ints3D,
) -> int:
    """Writes counts[column, byte, class] for one-byte codes and labels, from `first_row` on.

    `counts` has a bin for every byte, so the levels need not be known beforehand. It is written up
    to the highest byte met, which is returned. `buffer` holds a block of 16 columns, if any is
    strided. `masks` has a row per class: a word for each 64 rows of a block, and one more.
    """
    n_classes, highest, block = counts.shape[2], -1, buffer.shape[1]
    most_levels = vector_work // (n_classes + 2)
    for start in range(0, len(labels), block):
        block_labels = labels[start : start + block]
        n, fetched_from, fetched_to = len(block_labels), 0, 0
        if most_levels > 0:
            _mask_classes(block_labels, masks)
        for j in range(len(layout)):
            column = column_at(layout, j)
            if column.stride != 1 and j >= fetched_to:
                fetched_from, fetched_to = _fetch(layout, j, first_row + start, n, buffer)
            codes = buffer[j - fetched_from if column.stride != 1 else 0][:n]
            # Counting leaves the memory idle, so the next codes are fetched meanwhile.
            if column.stride == 1:
                codes = bytes_at(column.address + first_row + start, n)
                ahead = layout[min(j + 1, len(layout) - 1), ADDRESS] + first_row + start
            else:  # Each column fetches a share of the next block.
                ahead = layout[0, ADDRESS] + (first_row + start + n) * column.stride + j * n
            lowest, stop, last = _levels_in(codes)
            if last > highest:
                _clear_codes(counts, highest + 1, last + 1)
                highest = last
            n_counted = 0
            if stop - lowest <= most_levels and most_levels > 0:
                _count_vector(codes, lowest, stop, last, ahead, masks, counts[j])
                n_counted = n // 64 * 64
            _count_scalar(codes[n_counted:], block_labels[n_counted:], ahead, counts[j])
    return highest


@inline
def _clear_codes(counts: Ints, start: int, stop: int) -> None:
    for j in range(len(counts)):
        for code in range(start, stop):
            clear(counts[j, code])


@inline
def _fetch(layout: Layout, j: int, first_row: int, n: int, buffer: Bytes) -> tuple[int, int]:
    """Copies a block of a strided column to the buffer, and returns the range of columns copied.

    In a row-major table, 15 neighbouring columns are copied with it.
    """
    first, n_columns = max(min(j, len(layout) - 16), 0), 16 if len(layout) >= 16 else 1
    stride = layout[j, STRIDE]
    for other in range(first, first + n_columns):
        if (
            layout[other, ADDRESS] - layout[j, ADDRESS] != other - j
            or layout[other, STRIDE] != stride
        ):
            n_columns = 1
    first = first if n_columns == 16 else j
    address = layout[first, ADDRESS] + first_row * stride
    n_transposed = n // 16 * 16 if n_columns == 16 else 0
    for row in range(0, n_transposed, 16):
        transpose16(address + row * stride, stride, address_of(buffer) + row, buffer.shape[1])
    for other in range(n_columns):
        for row in range(n_transposed, n):
            buffer[other, row] = read_uint8(address + other + row * stride)
    return first, first + n_columns


@inline
def _mask_classes(labels: Bytes, masks: Ints) -> None:
    """Writes a bit per row to each class's mask, and the class's count to the mask's last word."""
    for k in range(len(masks)):
        total = 0
        for word in range(len(labels) // 64):
            masks[k, word] = match64(labels, word, k)
            total += popcount(masks[k, word])
        masks[k, masks.shape[1] - 1] = total


@inline
def _levels_in(codes: Bytes) -> tuple[int, int, int]:
    """Returns (lowest, stop, last), such that every code is in range(lowest, stop) or is `last`.

    The range is short for a block of a sorted column, and a missing value, 255, does not widen it.
    """
    lowest, last, wrapped = np.uint8(255), np.uint8(0), np.uint8(0)
    for i in range(len(codes)):
        lowest, last = min(lowest, codes[i]), max(last, codes[i])
        wrapped = max(wrapped, np.uint8((np.int64(codes[i]) + 1) & 255))
    return int(lowest), min(int(last), int(wrapped)), int(last)


@inline
def _count_vector(
    codes: Bytes, lowest: int, stop: int, last: int, ahead: int, masks: Ints, counts: Ints
) -> None:
    """Compares 64 codes at once, and counts the bits that are also in a class's mask.

    The counts of class 0 and of level `last` are found by subtraction. As many bytes as there are
    codes are prefetched from the address `ahead`, evenly over the work.
    """
    n_words, n_classes = len(codes) // 64, len(masks)
    matches, step = masks[0], 64 // max(int(np.int64(stop - lowest)), 1)
    for k in range(n_classes):
        counts[last, k] += masks[k, masks.shape[1] - 1]
    for level in range(lowest, stop):
        for word in range(n_words):
            matches[word] = match64(codes, word, level)
            prefetch(ahead)
            ahead += step
        others = 0
        for word in range(n_words):  # Kept apart from the comparing, these loops vectorise.
            others += popcount(matches[word])
        for k in range(1, n_classes):
            hits = 0
            for word in range(n_words):
                hits += popcount(matches[word] & masks[k, word])
            counts[level, k] += hits
            counts[last, k] -= hits
            others -= hits
        counts[level, 0] += others
        counts[last, 0] -= others


@inline
def _count_scalar(codes: Bytes, labels: Bytes, ahead: int, counts: Ints) -> None:
    n_whole = len(codes) // 64 * 64
    for first in range(0, n_whole, 64):
        prefetch(ahead + first)
        for i in range(64):
            counts[codes[at(first + i)], labels[at(first + i)]] += 1
    for i in range(n_whole, len(codes)):
        counts[codes[i], labels[i]] += 1


@kernel(labels=CODE_TYPES)
def count_column(
    layout: Layout, j: int, labels: Codes, weights: Floats, histogram: Histogram
) -> None:
    """Adds column j, with codes of any width, to `histogram`. Missing values take the last bin."""
    column, size = column_at(layout, j), histogram.shape[1] - 1
    if len(weights) == 0 and column.storage != UINT8:
        for row in range(len(labels)):
            address = column.address + row * column.stride
            level = read_uint16(address) if column.storage == UINT16 else read_uint32(address)
            histogram[at(min(level, len(histogram) - 1)), labels[row]] += 1.0
        for level in range(len(histogram)):
            histogram[level, size] = weight_of(histogram[level])
        return
    for row in range(len(labels)):
        code = read_cell(column, row)
        bin = at(len(histogram) - 1 if math.isnan(code) else int(code))
        weight = weights[row] if len(weights) else 1.0
        histogram[bin, labels[row]] += weight
        histogram[bin, size] += weight > 0.0


@kernel()
def sum_column(
    layout: Layout, j: int, deviations: Floats, weights: Floats, histogram: Histogram
) -> None:
    """Works as `count_column` does, for a numeric target. It leaves out the sum of squares."""
    column = column_at(layout, j)
    for row in range(len(deviations)):
        code = read_cell(column, row)
        stats = histogram[at(len(histogram) - 1 if math.isnan(code) else int(code))]
        weight = weights[row] if len(weights) else 1.0
        stats[WEIGHT] += weight
        stats[SUM] += weight * deviations[row]
        stats[N_SUMS] += weight > 0.0


@kernel()
def find_missing(layout: Layout, start: int, stop: int, values: Floats, found: Mask) -> None:
    """Marks the columns that have a missing value in these rows. `values` is a buffer."""
    for first in range(start, stop, len(values)):
        block = values[: stop - first]
        for j in range(len(layout)):
            if not found[j]:
                read_block(column_at(layout, j), first, block)
                n_missing = 0
                for i in range(len(block)):
                    n_missing += math.isnan(block[i])
                if n_missing:
                    found[j] = True


FLAGS, WHOLE, FRACTIONS = range(3)  # A numeric column has only 0 and 1, or whole numbers, or any.


@kernel()
def find_number_kinds(layout: Layout, start: int, stop: int, values: Floats, kinds: Ints) -> None:
    """Raises each column's kind to that of these rows. `values` is a buffer."""
    for first in range(start, stop, len(values)):
        block = values[: stop - first]
        for j in range(len(layout)):
            if kinds[j] != FRACTIONS:
                read_block(column_at(layout, j), first, block)
                n_fractions = n_others = 0
                for i in range(len(block)):
                    n_fractions += (np.floor(block[i]) < block[i]) | (abs(block[i]) > 2.0**52)
                    n_others += (block[i] < 0.0) | (block[i] > 1.0)
                kinds[j] = max(kinds[j], FRACTIONS if n_fractions else WHOLE if n_others else FLAGS)
