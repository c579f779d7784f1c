"""Finds the best threshold of a single numeric column, for the scan that ranks columns."""

import math

from fasttree.arrays import CODE_TYPES, Histogram, Stats, Stats2D
from fasttree.kernels.core.criteria import NO_GAIN, node_context
from fasttree.kernels.core.records import BinnedData, NodeSamples, SplitParams
from fasttree.kernels.core.sorting import sort_entries
from fasttree.kernels.core.stats import add_item
from fasttree.kernels.runtime.decorators import kernel
from fasttree.kernels.split.best_split import SearchBuffers
from fasttree.kernels.split.bounds import bound_bins, floor_under
from fasttree.kernels.split.candidates import UNSIFTED, open_bins, score_opened


@kernel(binned=CODE_TYPES)
def best_threshold(
    binned: BinnedData,
    j: int,
    params: SplitParams,
    histogram: Histogram,
    stats: Stats,
    samples: NodeSamples,
    n_inexact: int,
    search: SearchBuffers,
    branches: Stats2D,
) -> bool:
    """Writes the split to `search.split`, and adds the stats below and above it to `branches`.

    Returns False, and writes nothing, if the column has fewer than two values.
    """
    _, _, node_bounds, candidates, scratch, split = search
    first, stop = binned.bin_offsets[j], binned.bin_offsets[j + 1]
    context, size = node_context(params, stats, n_inexact, True), len(stats) - 1
    bounds = node_bounds.bins[first:stop]
    assured = bound_bins(histogram[first:stop], params, context, NO_GAIN, candidates.sides, bounds)
    floor = floor_under(context, assured)
    n = open_bins(
        binned, j, histogram, samples, context, floor, False, UNSIFTED, node_bounds, candidates
    )
    values, entries, items = candidates.values[:n], candidates.entries[:n], candidates.items
    sort_entries(values, True, scratch.keys, entries)
    if score_opened(n, candidates, params, context, NO_GAIN, scratch, split)[0] == NO_GAIN:
        return False
    for item in range(n):
        if not math.isnan(values[item]):
            branch = 1 if values[item] > split.node[0]["threshold"] else 0
            label, weight = items.labels[item], items.weights[item]
            add_item(branches[branch], context.is_regression, label, weight, items.deviations[item])
            branches[branch, size] += items.sizes[item]
    return True
