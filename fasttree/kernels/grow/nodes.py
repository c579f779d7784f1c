"""The loop in which a team of threads grows the nodes of a table in memory.

Each thread takes a node from the queue. It grows a small node's whole subtree (subtree.py). A large
node it counts, splits and partitions, and puts the children in the queue. What needs Python is
*deferred*: a node that must have finer bins, or copies of the rows that it shares.
"""

from typing import Any, NamedTuple

from fasttree.arrays import MEAN, Floats, Ints, Stats
from fasttree.kernels.core.criteria import NO_GAIN
from fasttree.kernels.core.records import (
    COARSE_BINS,
    FINE_BINS,
    LEAF,
    NO_HISTOGRAM,
    BinnedData,
    NodeSamples,
    Partition,
    PendingNodes,
    RowStore,
    SplitParams,
)
from fasttree.kernels.core.team import is_interrupted
from fasttree.kernels.grow.children import add_children, shares_rows
from fasttree.kernels.grow.frontier import least_needed, priority_below
from fasttree.kernels.grow.node_buffer import N_NODES, NodeBuffer, reserve, store_split
from fasttree.kernels.grow.partition import PartitionBuffers, partition_node
from fasttree.kernels.grow.presorted import ColumnPlan, PresortedNode
from fasttree.kernels.grow.queue import (
    NodeQueue,
    claim_histogram,
    end_turn,
    free_histogram,
    histogram_of,
    put_nodes,
    set_priority,
    take_node,
)
from fasttree.kernels.grow.subtree import Donation, grow_subtree
from fasttree.kernels.histogram.nodes import (
    count_together,
    n_inexact,
    other_half,
    rows_at,
    samples_of,
)
from fasttree.kernels.runtime.decorators import helper, inline, kernel
from fasttree.kernels.runtime.threading import atomic_add
from fasttree.kernels.split.best_split import TOO_MANY, SearchBuffers, choose_split
from fasttree.kernels.split.candidates import NO_LIMIT

_MOST_SUBTRACTED = 16  # The histograms of more children would not all stay in the cache.


class Policy(NamedTuple):
    """The sizes at which nodes are treated differently. They never change the tree."""

    small_rows: int  # A node of at most so many rows is small.
    donated_rows: int  # A small node hands its descendants of at most this size to other threads.
    fine_rows: int  # A node passes its fine bins on to children of at least this size.
    # A node of at least `refined_rows` asks for fine bins if it would open over `opened_per_row`
    # cells for each row. It counts as having no fewer rows than `fewest_counted`.
    refined_rows: int
    opened_per_row: float
    fewest_counted: int


class ThreadBuffers(NamedTuple):
    search: SearchBuffers
    presorted: PresortedNode
    dividing: PartitionBuffers
    hand: PendingNodes  # It has the node that the thread is growing.
    children: PendingNodes
    starts: Ints  # These are the starts of the groups of one split.
    shares: Floats


@kernel(binned=[COARSE_BINS, FINE_BINS], coarse=[COARSE_BINS])
def grow_nodes(
    binned: BinnedData,
    coarse: BinnedData,
    plan: ColumnPlan,
    params: SplitParams,
    policy: Policy,
    store: RowStore,
    queue: NodeQueue,
    buffers: ThreadBuffers,
    grown: NodeBuffer,
) -> None:
    """Grows the queue's nodes, which are leaves of `grown`. Every thread of the team calls this.

    Large nodes are searched in `binned`. All else reads `coarse`, even if those bins are finer.
    """
    search, hand = buffers.search, buffers.hand
    while take_node(queue, search.team, search, hand):
        n_rows = grown.stats[hand[0]["position"], grown.stats.shape[1] - 1]
        if len(queue.frontier) and hand[0]["priority"] < least_needed(queue.frontier):
            free_histogram(queue, hand[0])
            had_room = True
        elif hand[0]["n_rows"] <= policy.small_rows:
            free_histogram(queue, hand[0])
            donation = Donation(policy.donated_rows, store, queue, buffers.children[:1])
            had_room = grow_subtree(
                coarse, plan, params, hand[0], donation, buffers.presorted, search, grown
            )
        else:
            n = _split(binned, coarse, params, policy, store, queue, buffers, grown)
            had_room = n >= 0
            for child in buffers.children[: max(n, 0)]:
                n_rows -= grown.stats[child["position"], grown.stats.shape[1] - 1]
            put_nodes(queue, search.team, buffers.children[: max(n, 0)], 1)
        atomic_add(queue.rows_done, 0, int(n_rows) if had_room else 0)
        end_turn(queue, search.team, hand, had_room)


@helper
def _split(
    binned: BinnedData,
    coarse: BinnedData,
    params: SplitParams,
    policy: Policy,
    store: RowStore,
    queue: NodeQueue,
    buffers: ThreadBuffers,
    grown: NodeBuffer,
) -> int:
    """Splits the node in hand, and writes the nodes that follow to `buffers.children`.

    Returns their number, or -1 if `grown` is full.
    """
    node, search, children = buffers.hand[0], buffers.search, buffers.children
    samples, stats = samples_of(store, node), grown.stats[node["position"]]
    inexact = n_inexact(binned, samples)
    # Only whole counts subtract exactly. Weighted ones would leave a residue that breaks ties.
    may_subtract = inexact == 0 and not params.is_regression
    if is_interrupted(search.team, node["n_rows"] * len(binned.layout)):
        return 0
    if node["histogram"] == NO_HISTOGRAM:
        _count(binned, samples, stats, may_subtract, node, queue, buffers)
    histogram = queue.pool.histograms[histogram_of(queue, search.team, node)]
    most_opened = _most_opened(policy, node)
    column = choose_split(
        binned,
        params,
        histogram,
        stats,
        samples,
        inexact,
        node["seed"],
        most_opened,
        NO_GAIN,
        search,
    )
    if column in (TOO_MANY, LEAF):
        free_histogram(queue, node)
        node["is_deferred"] = node["is_fine"] = True
        children[0] = node
        return 1 if column == TOO_MANY else 0

    n_groups = search.split.node[0]["n_children"] + 1
    if not reserve(grown, n_groups, search.split.node[0]["n_routes"]):
        return -1
    first, starts = grown.used[N_NODES], buffers.starts[: n_groups + 1]
    store_split(search.split, node["position"], grown)
    start = other_half(store, node["start"])
    divided = rows_at(store, start, node["n_rows"], node["is_whole"])
    groups = Partition(divided, starts, grown.stats[first : first + n_groups])
    split, shares = grown.nodes[node["position"]], shares_rows(binned, histogram, search.split)
    if partition_node(coarse, split, grown.routes, shares, samples, buffers.dividing, groups):
        start = node["start"]
    for group in range(len(starts)):
        starts[group] += start
    n = add_children(params, node, node["position"], first, groups, buffers.shares, children)
    if len(queue.frontier):
        priority = priority_below(node["priority"], params.criterion, stats, groups.stats)
        set_priority(queue, search.team, children[:n], priority)

    largest = 0
    for i in range(n):
        child = children[i]
        child["is_fine"] = node["is_fine"] and child["n_rows"] >= policy.fine_rows
        leaves_fine = node["is_fine"] and policy.small_rows < child["n_rows"] < policy.fine_rows
        child["is_deferred"] = child["n_shared"] > 0 or leaves_fine
        largest = i if child["n_rows"] > children[largest]["n_rows"] else largest
    if largest:  # The smaller children are taken first, so that few nodes wait.
        children[n] = children[0]
        children[0], children[largest] = children[largest], children[n]
    if n and node["histogram"] != NO_HISTOGRAM:
        _subtract(binned, policy, store, queue, first, groups, children[:n], buffers)
    free_histogram(queue, node)
    return n


@inline
def _most_opened(policy: Policy, node: Any) -> int:
    if node["n_rows"] < policy.refined_rows:
        return NO_LIMIT
    return int(policy.opened_per_row * max(node["n_rows"], policy.fewest_counted))


@helper
def _count(
    binned: BinnedData,
    samples: NodeSamples,
    stats: Stats,
    is_kept: bool,
    node: Any,
    queue: NodeQueue,
    buffers: ThreadBuffers,
) -> None:
    """Counts into a histogram that the node keeps, if it should and one is free."""
    search = buffers.search
    node["histogram"] = claim_histogram(queue, search.team) if is_kept else NO_HISTOGRAM
    histogram = queue.pool.histograms[histogram_of(queue, search.team, node)]
    count_together(binned, samples, stats[MEAN], search, histogram)


@inline
def _needs_histogram(policy: Policy, parent: Any, child: Any) -> bool:
    is_large = child["n_rows"] > policy.small_rows
    return bool(is_large and child["is_whole"] and child["is_fine"] == parent["is_fine"])


@inline
def _subtract(
    binned: BinnedData,
    policy: Policy,
    store: RowStore,
    queue: NodeQueue,
    first: int,
    groups: Partition,
    children: PendingNodes,
    buffers: ThreadBuffers,
) -> None:
    """Turns the parent's histogram into its largest child's, if the others are quicker counted."""
    parent, largest, n_branches = buffers.hand[0], children[0], len(groups.stats) - 1
    n_needed = 0
    for child in children:
        n_needed += child["n_rows"] if _needs_histogram(policy, parent, child) else 0
    is_less_work = parent["n_rows"] - largest["n_rows"] < n_needed
    if not (_needs_histogram(policy, parent, largest) and is_less_work):
        return
    if n_branches > min(2 * len(children), _MOST_SUBTRACTED):
        return
    remainder = queue.pool.histograms[parent["histogram"]]
    for branch in range(n_branches):
        if first + branch == largest["position"]:
            continue
        start, sibling, is_kept = groups.starts[branch], buffers.children[len(children)], False
        for child in children:
            if child["position"] == first + branch:
                sibling, is_kept = child, _needs_histogram(policy, parent, child)
        samples = rows_at(store, start, groups.starts[branch + 1] - start, True)
        _count(binned, samples, groups.stats[branch], is_kept, sibling, queue, buffers)
        counted = queue.pool.histograms[histogram_of(queue, buffers.search.team, sibling)]
        for k in range(remainder.size):
            remainder.flat[k] -= counted.flat[k]
    largest["histogram"], parent["histogram"] = parent["histogram"], NO_HISTOGRAM
