"""Makes a scan's first pass, which summarises the table and counts each numeric column finely."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fasttree.data.description import Description
from fasttree.data.target import are_amounts
from fasttree.histogram.quantiles import ValueRuns
from fasttree.partitioned.histograms import ColumnHistogram
from fasttree.partitioned.numeric_columns import NumericColumns
from fasttree.partitioned.parts import Merging, Parts, StopPass
from fasttree.partitioned.sources import EncodedPart
from fasttree.partitioned.summary import Column, TableSummary, described, merged, summary_of
from fasttree.progress import begin


class TargetIsAmount(StopPass):
    """The target was taken for classes, and has turned out to suit regression."""


class _Total(NamedTuple):
    summaries: Merging[TableSummary]
    numbers: NumericColumns


def count_table(
    parts: Parts, regression: bool, doubts: bool
) -> tuple[TableSummary, Description, list[ColumnHistogram]]:
    """Also returns the fine histogram of each numeric column.

    If it `doubts` that the target is classes, any sign of an amount raises TargetIsAmount.
    """
    begin("Counting")
    add = partial(_add, regression, doubts, parts.n_threads, parts.most_counters)
    total = parts.accumulate(add, partial(_merged_totals, doubts))
    summary = total.summaries.result() if total else None
    data = described(parts, summary, regression)
    assert total is not None and summary is not None  # noqa: PT018
    numeric = np.flatnonzero(data.is_numeric).tolist()
    holders = dict.fromkeys(numeric, total.numbers)
    if late := [j for j in numeric if j not in total.numbers.columns]:
        holders |= dict.fromkeys(late, _count_again(parts, summary, data, late))
    return summary, data, [holders[j].pop(j, data.target.classes) for j in numeric]


def _add(
    regression: bool,
    doubts: bool,
    n_threads: int,
    most_counters: int,
    total: _Total | None,
    part: EncodedPart,
) -> _Total:
    if doubts and part.data.target.is_amount:
        raise TargetIsAmount
    summary = summary_of(regression, n_threads, part)
    summaries = total.summaries if total else Merging(merged)
    runs = ValueRuns.of(part.data.target.values, part.weights) if regression else None
    summaries.add(replace(summary, target_runs=runs))
    numbers = NumericColumns.uncounted(summary, dict(enumerate(summary.columns)), most_counters)
    numbers = _merged_numbers(doubts, total.numbers, numbers) if total else numbers
    numbers.count(part, n_threads)
    return _Total(summaries, numbers)


def _merged_totals(doubts: bool, first: _Total, second: _Total) -> _Total:
    numbers = _merged_numbers(doubts, first.numbers, second.numbers)
    return _Total(first.summaries.merged(second.summaries), numbers)


def _merged_numbers(doubts: bool, first: NumericColumns, second: NumericColumns) -> NumericColumns:
    both = first.merged(second)
    is_settled = both.summary.classes.declared or both.summary.is_categorical
    if doubts and not is_settled and are_amounts(both.summary.seen_classes):
        raise TargetIsAmount
    return both


def _count_again(
    parts: Parts, summary: TableSummary, data: Description, late: list[int]
) -> NumericColumns:
    """Counts columns whose encoding was known only at the end of the first pass."""
    summary, n_threads, most_counters = (
        replace(summary, columns=[]),
        parts.n_threads,
        parts.most_counters,
    )
    columns = {j: Column(data.encodings[j], np.empty(0), is_blank=False) for j in late}

    def add(numbers: NumericColumns | None, part: EncodedPart) -> NumericColumns:
        numbers = numbers or NumericColumns.uncounted(summary, columns, most_counters)
        numbers.count(part, n_threads)
        return numbers

    numbers = parts.accumulate(add, NumericColumns.added)
    assert numbers is not None
    return numbers
