"""Divides a column of numbers into classes of about equal weight, whole or from its parts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fasttree.arrays import AnyArray, Bytes, Floats, Ints
from fasttree.data.counts import begins_run
from fasttree.kernels.histogram.placing import place_values
from fasttree.kernels.histogram.quantiles import NUDGE

_MOST_RUNS = 1 << 16


def ordered_bits(bits: AnyArray) -> Ints:
    """Turns the bits of floats into integers that are in the floats' order, and back."""
    return bits ^ (bits >> 63 & 2**63 - 1)


class Quantiles(NamedTuple):
    """Class numbers rise with the values, and merge in pairs to give half as many classes."""

    lows: Floats  # Each class that has rows starts at such a value,
    numbers: Bytes  # and has such a number.
    class_weights: Floats

    def labels_of(self, values: Floats) -> Bytes:
        places = np.zeros(len(values), np.uint8)
        place_values(values, np.append(np.nextafter(self.lows[1:], -np.inf), np.inf), places)
        return self.numbers.take(places)


@dataclass(frozen=True)
class ValueRuns:
    """Values that agree in all but their last `shift` bits form a run.

    The shift is the least that leaves few enough runs, so it does not depend on a table's parts.
    """

    lows: Floats
    weights: Floats
    shift: int

    @staticmethod
    def of(values: AnyArray, weights: Floats) -> "ValueRuns":
        """The values must not be NaN. Empty `weights` count each once."""
        values = values.astype(np.float64) + 0.0  # -0.0 has other bits than 0.0.
        if len(weights):
            return ValueRuns._of_unsorted(values[weights > 0], weights[weights > 0], 0)
        values.sort()
        return ValueRuns._of_sorted(values, weights, 0)

    def merged(self, other: "ValueRuns") -> "ValueRuns":
        both = np.append(self.lows, other.lows), np.append(self.weights, other.weights)
        return ValueRuns._of_unsorted(*both, max(self.shift, other.shift))

    @staticmethod
    def _of_unsorted(values: Floats, weights: Floats, shift: int) -> "ValueRuns":
        order = values.argsort()
        return ValueRuns._of_sorted(values[order], weights[order], shift)

    @staticmethod
    def _of_sorted(values: Floats, weights: Floats, shift: int) -> "ValueRuns":
        keys = ordered_bits(values.view(np.int64))
        changes = (keys[1:] ^ keys[:-1]).view(np.uint64)
        if len(changes) >= _MOST_RUNS:
            shift = max(shift, int(np.partition(changes, -_MOST_RUNS)[-_MOST_RUNS]).bit_length())
        starts = np.flatnonzero(np.append(True, changes >= 1 << shift)[: len(values)])
        if len(weights):
            return ValueRuns(values[starts], np.add.reduceat(weights, starts), shift)
        return ValueRuns(values[starts], np.diff(starts, append=len(values)).astype(float), shift)

    def quantiles(self, n_bits: int) -> Quantiles:
        """A run gets the step in which it starts, or its middle one if it fills a whole step."""
        steps = self.weights * ((1 << n_bits) / self.weights.sum())
        places = steps.cumsum() - steps / (1 + (steps >= 1 - NUDGE))
        numbers = np.minimum(places + NUDGE, (1 << n_bits) - 1).astype(np.uint8)
        is_first = begins_run(numbers)
        class_weights: AnyArray = np.bincount(numbers, self.weights, 1 << n_bits)
        return Quantiles(self.lows[is_first], numbers[is_first], class_weights)
