"""Information, intervals and pairs from their definitions, on lists. None is a missing value."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations


def x_log_x(x):
    return x * math.log(x) if x else 0.0


def cost(labels):
    return x_log_x(len(labels)) - sum(map(x_log_x, Counter(labels).values()))


def shuffled(n_drawn, labels):
    """Returns what a branch of so many rows gains by chance, and how many classes it has."""
    n, gain, n_filled = len(labels), 0.0, 0.0
    for size in Counter(labels).values():
        for k in range(1, min(n_drawn, size) + 1):
            odds = math.comb(size, k) * math.comb(n - size, n_drawn - k) / math.comb(n, n_drawn)
            gain, n_filled = gain + odds * k * math.log(k * n / n_drawn / size), n_filled + odds
    return gain, n_filled


def net_gain(codes, labels):
    """Returns the gain of all rows net of chance, and that chance."""
    branches = [[y for x, y in zip(codes, labels, strict=True) if x == code] for code in set(codes)]
    gain, n_filled = map(sum, zip(*(shuffled(len(own), labels) for own in branches), strict=True))
    chance = gain * len(set(zip(codes, labels, strict=True))) / n_filled
    return cost(labels) - sum(map(cost, branches)) - chance, chance


def quantile_bins(values, n_bits):
    counts = Counter(value for value in values if value is not None)
    steps = {value: Fraction(n << n_bits, counts.total()) for value, n in counts.items()}
    bins, passed, previous, bin = {None: None}, 0, 0, 0
    for value in sorted(counts):
        bin += int(passed) > previous or steps[value] >= 1
        bins[value], previous, passed = bin, int(passed), passed + steps[value]
    return [bins[value] for value in values]


def target_classes(values, n_bits):
    def class_of(value):
        below, own = sum(other < value for other in values), values.count(value)
        middle = Fraction(own, 2) if own << n_bits >= len(values) else 0
        return int((below + middle) * (1 << n_bits) / len(values))

    return list(map(class_of, values))


def stands_out(net, chance):
    return net > 0.1 * chance + math.sqrt(3 * max(2 * chance, 1)) + 1.5


def information(x, y, is_numeric, regression):
    """Returns the nats of a row, and whether they stand out. It holds for up to 500 rows or so."""
    n, targets = len(y), [y]
    if regression:
        n_bits = max(int(math.log2(n / 8)), 1)
        finest = target_classes(y, n_bits)
        targets = [[label >> shift for label in finest] for shift in reversed(range(n_bits))]
    n_bins = n * (4 if regression else len(set(y))) / 32
    n_bits = max(math.ceil(math.log2(min(n_bins, 64))), 2)
    columns = [quantile_bins(x, bits + 1) for bits in range(n_bits)] if is_numeric else [x]
    found = {
        (i, k): net_gain(column, labels)
        for i, column in enumerate(columns)
        for k, labels in enumerate(targets)
    }

    def is_tested(i, k):
        n_cells = min(2 << i, len(set(columns[-1]) - {None}) or 1) * (2 << k)
        return not is_numeric or len(targets) == 1 or i == k == 0 or n_cells <= n / 4

    if not any(stands_out(*found[key]) for key in found if is_tested(*key)):
        return found[0, 0][0] / n, False
    merits = {key: net - c / 2 - math.sqrt(max(c, 0.5)) for key, (net, c) in found.items()}
    i, k = next(key for key in found if merits[key] > max(merits.values()) - 1e-7)
    net, coarser = found[i, k][0], found[max(i - 1, 0), max(k - 1, 0)][0]
    return min(net + max(net - coarser, 0) / 3, max(net for net, _ in found.values())) / n, True


def pairs(columns, y):
    """Maps each pair of categorical columns to its information, interaction and redundancy."""
    unit, alone = len(y) * math.log(2), [net_gain(column, y)[0] for column in columns]
    found = {}
    for (a, first), (b, second) in combinations(enumerate(columns), 2):
        joint = net_gain(list(zip(first, second, strict=True)), y)[0]
        scores = joint, joint - alone[a] - alone[b], net_gain(first, second)[0]
        found[a, b] = [score / unit for score in scores]
    return found
