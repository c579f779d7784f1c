"""Splits one node by each column in turn, to show what competed for it."""

from fasttree.arrays import Floats2D, Histogram
from fasttree.kernels.core.criteria import NO_GAIN
from fasttree.kernels.core.records import COARSE_BINS, BinnedData, Partition, RowStore, SplitParams
from fasttree.kernels.grow.children import shares_rows
from fasttree.kernels.grow.node_buffer import N_NODES, NodeBuffer, store_split
from fasttree.kernels.grow.nodes import ThreadBuffers
from fasttree.kernels.grow.partition import partition_node
from fasttree.kernels.runtime.decorators import kernel
from fasttree.kernels.split.best_split import score_alone


@kernel(binned=[COARSE_BINS])
def grow_stumps(
    binned: BinnedData,
    params: SplitParams,
    histogram: Histogram,
    store: RowStore,
    first: int,
    buffers: ThreadBuffers,
    grown: NodeBuffer,
    scores: Floats2D,
) -> None:
    """Gives leaf i of `grown` the best split of column first + i, if it has a legal one.

    Those leaves have the stats of the rows in the store's front. scores[i] gets the gain and the
    split cost, which need `params` to select by a ratio.
    """
    search, samples = buffers.search, store.front
    for i in range(len(scores)):
        j = first + i
        stats = grown.stats[i]
        scores[i, 0], scores[i, 1] = score_alone(
            binned, params, histogram, stats, samples, j, search
        )
        if scores[i, 0] == NO_GAIN:
            continue
        start, n_groups = grown.used[N_NODES], search.split.node[0]["n_children"] + 1
        store_split(search.split, i, grown)
        # The children's weights say where a missing value would go.
        starts, stats = buffers.starts[: n_groups + 1], grown.stats[start : start + n_groups]
        node, shares = grown.nodes[i], shares_rows(binned, histogram, search.split)
        groups = Partition(store.back, starts, stats)
        partition_node(binned, node, grown.routes, shares, samples, buffers.dividing, groups)
