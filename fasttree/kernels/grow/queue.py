"""The nodes that wait to be grown, which all threads of a team add to and take from."""

from typing import Any, NamedTuple

from fasttree.arrays import Floats, Floats3D, Ints
from fasttree.kernels.core.records import NO_HISTOGRAM, PendingNodes
from fasttree.kernels.core.team import (
    IDLE,
    N_BUSY,
    NEWS,
    Team,
    announce,
    help_others,
    is_interrupted,
    lock,
    unlock,
    wait,
)
from fasttree.kernels.grow.frontier import note_split
from fasttree.kernels.runtime.decorators import helper, inline
from fasttree.kernels.runtime.threading import atomic_add, atomic_read, atomic_swap

# These are the fields of NodeQueue.counts. IS_FULL says that some buffer was too small.
_MUTEX, N_WAITING, N_DEFERRED, IS_FULL, N_COUNTS = range(5)
_WINDOW = 256  # A thread chooses among so many of the newest nodes.


class HistogramPool(NamedTuple):
    """Each thread has `n_each` histograms: a spare one, and the rest to give to waiting nodes."""

    histograms: Floats3D
    n_each: int
    is_taken: Ints


class NodeQueue(NamedTuple):
    """Waiting nodes fill `nodes` from the front. Those deferred to Python fill it from the back."""

    nodes: PendingNodes
    counts: Ints
    pool: HistogramPool
    frontier: Floats  # See frontier.py.
    rows_done: Ints  # Its one element counts the rows that have reached a leaf.


@helper
def take_node(queue: NodeQueue, team: Team, own: Any, hand: PendingNodes) -> bool:
    """Moves a node to hand[0] and marks the thread as busy. Returns False when no more will come.

    Meanwhile the thread helps the others, with `own` as its buffers.
    """
    n_cells = 0
    while True:
        news, must_stop = atomic_read(team.state, NEWS), is_interrupted(team, n_cells)
        lock(team, queue.counts, _MUTEX)
        is_found = queue.counts[N_WAITING] > 0 and not (must_stop or queue.counts[IS_FULL])
        if is_found:
            _remove_best(queue, team.me, hand)
        n_busy = atomic_add(team.state, N_BUSY, 1 if is_found else 0)
        unlock(queue.counts, _MUTEX)
        if is_found:
            return True
        if n_busy == 0:
            announce(team, len(team.members))
            return False
        n_cells = team.piece_cells  # An idle thread has time to listen for Ctrl-C.
        if not help_others(team, own):
            wait(team, news, IDLE)


@inline
def _remove_best(queue: NodeQueue, me: int, hand: PendingNodes) -> None:
    """Takes the thread's own newest node, whose rows are in its cache, or else the largest.

    Best-first growth takes that of the highest priority.
    """
    nodes, best = queue.nodes, queue.counts[N_WAITING] - 1
    queue.counts[N_WAITING] = last = best
    for i in range(last, max(last - _WINDOW, -1), -1):
        if len(queue.frontier):
            best = i if nodes[i]["priority"] > nodes[best]["priority"] else best
        elif nodes[i]["thread"] == me:
            best = i
            break
        elif nodes[i]["n_rows"] > nodes[best]["n_rows"]:
            best = i
    hand[0] = nodes[best]
    for i in range(best, last):
        nodes[i] = nodes[i + 1]


@helper
def put_nodes(queue: NodeQueue, team: Team, nodes: PendingNodes, n_kept: int) -> None:
    """Adds nodes, and wakes a thread for each but the `n_kept` that this one will soon take."""
    lock(team, queue.counts, _MUTEX)
    for i in range(len(nodes)):
        nodes[i]["thread"] = team.me
        if nodes[i]["is_deferred"]:
            queue.counts[N_DEFERRED] += 1
            queue.nodes[len(queue.nodes) - queue.counts[N_DEFERRED]] = nodes[i]
        else:
            queue.nodes[queue.counts[N_WAITING]] = nodes[i]
            queue.counts[N_WAITING] += 1
    unlock(queue.counts, _MUTEX)
    if len(nodes) > n_kept and atomic_read(team.state, N_BUSY) < len(team.members):
        announce(team, len(nodes) - n_kept)


@inline
def set_priority(queue: NodeQueue, team: Team, children: PendingNodes, priority: float) -> None:
    """Takes note of a split, and gives its priority to its children."""
    for child in children:
        child["priority"] = priority
    lock(team, queue.counts, _MUTEX)
    note_split(queue.frontier, priority)
    unlock(queue.counts, _MUTEX)


@inline
def end_turn(queue: NodeQueue, team: Team, hand: PendingNodes, had_room: bool) -> None:
    """Marks the thread as no longer busy. Without room, it puts its node back and stops all."""
    if not had_room:
        atomic_swap(queue.counts, IS_FULL, 1)
        put_nodes(queue, team, hand, 1)
    atomic_add(team.state, N_BUSY, -1)


@inline
def claim_histogram(queue: NodeQueue, team: Team) -> int:
    """Returns the position of a free histogram, or NO_HISTOGRAM."""
    for position in range(team.me * queue.pool.n_each + 1, (team.me + 1) * queue.pool.n_each):
        if not atomic_swap(queue.pool.is_taken, position, 1):
            return position
    return NO_HISTOGRAM


@inline
def histogram_of(queue: NodeQueue, team: Team, node: Any) -> int:
    """Returns the position of the node's histogram, or else of the thread's spare one."""
    return team.me * queue.pool.n_each if node["histogram"] == NO_HISTOGRAM else node["histogram"]


@inline
def free_histogram(queue: NodeQueue, node: Any) -> None:
    if node["histogram"] != NO_HISTOGRAM:
        atomic_swap(queue.pool.is_taken, node["histogram"], 0)
        node["histogram"] = NO_HISTOGRAM
