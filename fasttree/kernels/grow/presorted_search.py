"""Chooses the split of a small node, by trying every threshold of its sorted lists."""

from typing import NamedTuple

from fasttree.kernels.core.cells import column_at, is_numeric, read_cell
from fasttree.kernels.core.criteria import NO_GAIN, NodeContext, tolerance
from fasttree.kernels.core.records import (
    BY_GAIN,
    LEAF,
    LOW,
    BinnedData,
    Scratch,
    SplitInfo,
    SplitParams,
)
from fasttree.kernels.core.team import is_interrupted, share_out
from fasttree.kernels.grow.presorted import (
    ColumnPlan,
    PresortedNode,
    Span,
    cells_to_share,
    list_at,
    recount,
)
from fasttree.kernels.runtime.decorators import helper, inline
from fasttree.kernels.split.best_split import SearchBuffers
from fasttree.kernels.split.bounds import floor_under
from fasttree.kernels.split.columns import (
    NO_COLUMN,
    draw_columns,
    margin_between,
    select_column,
)
from fasttree.kernels.split.multiway import score_branches
from fasttree.kernels.split.subsets import group_entries, group_histogram, score_groups
from fasttree.kernels.split.sweeps import prepare_deviations, sweeps_deviations
from fasttree.kernels.split.thresholds import score_thresholds

_LONG_COLUMN = 1 << 14  # With so many rows times classes, Ctrl-C is heard between columns.


class PresortedSearch(NamedTuple):
    """The arguments of `grow_subtree` that are needed to choose a split."""

    binned: BinnedData
    plan: ColumnPlan
    params: SplitParams
    presorted: PresortedNode
    scratch: Scratch
    split: SplitInfo


@inline
def choose_presorted(
    search: PresortedSearch, context: NodeContext, seed: int, span: Span, own: SearchBuffers
) -> int:
    """Writes the best split to `search.split`, and returns its column or LEAF."""
    binned, plan, params, presorted, scratch, split = search
    node_items, gains = presorted.arena[list_at(span, 0)], scratch.gains
    if context.is_regression:
        for item in node_items:
            presorted.items.deviations[item] = presorted.targets[item] - context.mean
    recount(node_items, context, presorted)
    if len(plan.listed) and sweeps_deviations(params, context):
        prepare_deviations(node_items, presorted.items, context, scratch)
    by_gain, column, written = params.selection == BY_GAIN, LEAF, LEAF
    breaks_ties, n_cells = len(params.scales) > 0, cells_to_share(len(node_items), plan)
    n_counts = len(node_items) * scratch.sums.shape[1]
    is_long = n_counts >= _LONG_COLUMN
    is_shared = len(own.team.members) > 1 and n_cells >= 2 * own.team.piece_cells
    for draw in range(draw_columns(seed, params.max_features, scratch.draws)):
        best = NO_GAIN
        if is_shared:
            share_out(
                own.team, len(gains), n_cells, _score_piece, (search, context, span, draw), own
            )
        for j in range(0 if is_shared else len(gains)):
            gains[j] = NO_GAIN
            is_pure = best >= context.whole_gain - tolerance(context, best) / 2
            if scratch.draws[j] != draw or (is_pure and not breaks_ties):
                continue
            if is_long and is_interrupted(own.team, n_counts):
                return LEAF
            if params.multiway and plan.list_of[j] == 0:  # Only the winner's routes are needed.
                histogram = presorted.histogram[plan.bin_offsets[j] : plan.bin_offsets[j + 1]]
                gains[j], scratch.split_costs[j] = score_branches(
                    histogram, len(histogram) - 1, params, context, scratch.sums[0]
                )
                best = max(best, gains[j]) if by_gain else best
                continue
            to_beat = floor_under(context, best) if breaks_ties else best
            gains[j], scratch.split_costs[j] = _score(search, j, context, to_beat, span)
            if gains[j] > to_beat and breaks_ties and is_numeric(binned.layout, j):
                below, above = values_beside(binned, j, split, presorted)
                scratch.margins[j] = margin_between(below, above, params.scales[j])
            if by_gain and gains[j] > to_beat:
                best, written = max(best, gains[j]), j
        column = select_column(scratch, params, context)
        if column != NO_COLUMN:
            break
    if column >= 0 and column != written:  # Scoring the winner again writes its split.
        _score_fully(search, column, context, span)
    split.node[0]["column"] = column = max(column, LEAF)
    return column


@helper
def _score_piece(
    job: tuple[PresortedSearch, NodeContext, Span, int], own: SearchBuffers, j: int
) -> None:
    """Scores one column as C4.5 does, for which no column need beat another."""
    (binned, plan, params, presorted, scores, _), context, span, draw = job
    scores.gains[j] = NO_GAIN
    if scores.draws[j] == draw and not is_interrupted(own.team, span.stop - span.start):
        search = PresortedSearch(binned, plan, params, presorted, own.scratch, own.split)
        scores.gains[j], scores.split_costs[j] = _score_fully(search, j, context, span)


@helper
def _score_fully(
    search: PresortedSearch, j: int, context: NodeContext, span: Span
) -> tuple[float, float]:
    return _score(search, j, context, NO_GAIN, span)


@inline
def values_beside(
    binned: BinnedData, j: int, split: SplitInfo, presorted: PresortedNode
) -> tuple[float, float]:
    """Returns column j's values on either side of the split's threshold."""
    column = column_at(binned.layout, j)
    below, above = presorted.rows[split.cut[0] & LOW], presorted.rows[split.cut[1] & LOW]
    return read_cell(column, below), read_cell(column, above)


@inline
def _score(
    search: PresortedSearch, j: int, context: NodeContext, to_beat: float, span: Span
) -> tuple[float, float]:
    """Returns column j's gain and split cost. Writes its split if the gain exceeds `to_beat`."""
    binned, plan, params, presorted, scratch, split = search
    number, items = plan.list_of[j], presorted.items
    entries = presorted.arena[list_at(span, number)]
    if is_numeric(binned.layout, j):
        return score_thresholds(entries, items, params, context, to_beat, scratch, split)
    if number:
        n_groups = group_entries(entries, items, context.is_regression, scratch)
    else:
        histogram = presorted.histogram[plan.bin_offsets[j] : plan.bin_offsets[j + 1]]
        n_groups = group_histogram(histogram, scratch)
    return score_groups(n_groups, params, context, to_beat, scratch, split)
