"""The scan of a table in parts. Categorical columns take one pass, and numeric ones a few more."""

import math
from functools import partial

import numpy as np

from fasttree.cluster.census import GAP_ROWS, SQUARED_WEIGHT, Census, take_census
from fasttree.cluster.meanings import united
from fasttree.cluster.parts import Parts
from fasttree.cluster.search import Question, all_of, prepare, recount
from fasttree.cluster.shards import Shard, shards_of
from fasttree.cluster.slots import Slots
from fasttree.data.categories import Levels
from fasttree.data.counts import Counts
from fasttree.data.description import Description
from fasttree.data.tally import Tally
from fasttree.data.target import ContinuousTarget
from fasttree.kernels.jit import Array
from fasttree.progress import begin
from fasttree.scores.evidence import CRITERIA, Evidence
from fasttree.scores.numeric import Cuts, scan_rules
from fasttree.tuning import TUNING


def gather_parts(parts: Parts, criterion: str) -> tuple[Description, Evidence]:
    try:
        census, data = take_census(parts, criterion == "squared_error", doubts=criterion == "auto")
    except ContinuousTarget:
        if criterion != "auto":
            raise
        return gather_parts(parts, "squared_error")
    regression, criterion = criterion == "squared_error", criterion.replace("auto", "entropy")
    order = np.arange(2) if regression else class_order(census, data)
    tables, squares = [], []
    for j in np.flatnonzero(~data.is_numeric).tolist():
        table = census.columns[j].table
        tables.append(Counts.of_table(j, table[:, [*order, GAP_ROWS]], regression))
        squares.append(Counts.of_table(j, table[:, [SQUARED_WEIGHT, GAP_ROWS]]))

    cuts = Cuts()
    if data.is_numeric.any():
        totals = census.columns[0].table.sum(axis=0)
        stats = census.moments if regression else np.append(totals[order], census.n_rows)
        cuts = _cut_columns(parts, census, data, stats, criterion)
    return data, Evidence(
        criterion,
        census.n_rows,
        Counts.joined(tables + cuts.tables),
        cuts.beside,
        cuts.tallies,
        census.moments,
        None if census.heaviest is None else Counts.joined(squares),
        census.all_squares,
    )


def class_order(census: Census, data: Description) -> Array:
    """The position among the census's classes of each of the target's."""
    clock = census.classes.clock
    known = Levels(census.classes.values, True, clock)
    return united(known, Levels(data.target.classes, True, clock), census.target)[2]


def _cut_columns(
    parts: Parts, census: Census, data: Description, stats: Array, criterion: str
) -> Cuts:
    begin("Finding the cuts")
    columns = np.flatnonzero(data.is_numeric)
    shards = shards_of(parts, data, columns, criterion == "squared_error")
    # As in memory, only bins of about the square root of the rows can rule out most of pure noise.
    n_bins = min(8 * math.isqrt(census.n_rows), TUNING.fetched_cells // (len(columns) * len(stats)))
    n_bins = max(n_bins, TUNING.max_bins)
    found = shards.fold(partial(_survey, n_bins / census.n_rows), _merged_surveys)
    assert found is not None
    samples, tallies = np.hstack(found[0]), found[1]

    inexact = 0 if census.heaviest is None else census.n_rows
    unknown = Slots(*[np.empty(0)] * 3)
    questions = [
        Question(all_of, [i], np.ones(1, bool), [unknown], stats, inexact)
        for i in range(len(columns))
    ]
    recount(
        [
            (question, {0: _edges(sample)})
            for question, sample in zip(questions, samples, strict=True)
        ],
        shards,
    )
    prepare(questions, scan_rules(CRITERIA[criterion]), shards)

    cuts = Cuts(tallies=dict(zip(columns.tolist(), tallies, strict=True)))
    for j, question in zip(columns.tolist(), questions, strict=True):
        source, table, rows = question.source()
        cuts.add(
            j, source, 0, CRITERIA[criterion], (table, stats, rows, inexact), question.rooms(source)
        )
    return cuts


def _survey(share: float, shard: Shard) -> tuple[list[Array], list[Tally]]:
    columns = np.arange(len(shard.cells.layout))
    tallies = [Tally.of_column(shard.cells.column(j), np.empty(0)) for j in columns.tolist()]
    return [shard.sample(columns, min(share, 1.0))], tallies


def _merged_surveys(
    first: tuple[list[Array], list[Tally]], second: tuple[list[Array], list[Tally]]
) -> tuple[list[Array], list[Tally]]:
    return first[0] + second[0], list(map(Tally.merged, first[1], second[1]))


def _edges(sample: Array) -> Array:
    """A value that repeats gets a bin to itself."""
    values, counts = np.unique(sample[sample == sample], return_counts=True)
    with np.errstate(over="ignore", under="ignore"):
        return np.unique(
            np.concatenate([values, np.nextafter(values[counts > 1], -np.inf), [np.inf]])
        )
