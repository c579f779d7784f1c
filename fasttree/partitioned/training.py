"""A table on Dask, as the fit's pipeline takes it."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from operator import add
from typing import cast

import numpy as np

from fasttree.arrays import N_SUMS, WEIGHT, Floats, Ints
from fasttree.autotune.candidates import Shape
from fasttree.autotune.holding_out import NO_FOLDS, Folds, one_share
from fasttree.criteria import default_criterion
from fasttree.data.cells import number_kinds
from fasttree.errors import InputError
from fasttree.grow.batches import Batch, root_nodes
from fasttree.grow.context import FitContext
from fasttree.grow.grower import Grower
from fasttree.grow.settings import Settings
from fasttree.kernels.core.records import Partition
from fasttree.partitioned.backend import DaskBackend, Level, totals_of
from fasttree.partitioned.holding_out import Share, first_rows, scales_of
from fasttree.partitioned.on_dask import DaskParts
from fasttree.partitioned.parts import Parts
from fasttree.partitioned.scanning import gather_parts, numberings_in, sketch_of, weights_are_counts
from fasttree.partitioned.shards import Shard, shards_of
from fasttree.partitioned.summary import MISSING_ROWS, summarise_table
from fasttree.partitioned.workers import root_partition
from fasttree.scores.identifiers import flag_identifiers
from fasttree.scores.observations import Observations
from fasttree.scores.repeats import COPIES, COUNTS, ROWS
from fasttree.scores.scan import Scan
from fasttree.scores.scanning import flagged_in
from fasttree.tuning import TUNING


def check_settings(settings: Settings, has_validation_rows: bool) -> None:
    if settings.record.like_j48 or settings.splitter == "search":
        name = "C4.5" if settings.record.like_j48 else "splitter='search'"
        raise InputError(
            f"{name} cannot run on Dask. Use greedy CART or ID3, or a sample that fits in memory."
        )
    if settings.prune is not None or has_validation_rows:
        option = "X_val" if settings.prune is None else f"prune={settings.prune!r}"
        raise InputError(
            f"{option} cannot run on Dask. Limit the tree, or prune it by cp or ccp_alpha."
        )


class DaskTable:
    """Implements `TrainingTable`. Its parts are encoded parts until `weighed`, and then shards."""

    def __init__(self, parts: Parts, settings: Settings) -> None:
        assert isinstance(parts, DaskParts)
        self._parts, self._regression = parts, settings.record.regression
        self._summary, self.data = summarise_table(parts, self._regression)
        self.has_weights = self._summary.heaviest is not None
        self.has_whole_weights = self.has_weights and self._summary.has_whole_weights
        # Only the self-tuning tree sets these.
        self._has_counts, self._unique_keys = False, list[int]()
        self._copies_in: Ints | None = None
        self._scales, self._share = np.empty(0), Share(0.0, 0, None)

    @cached_property
    def _starts(self) -> DaskParts:
        return first_rows(self._parts)

    def weights_are_counts(self, settings: Settings, n_threads: int) -> bool:
        return weights_are_counts(
            self._parts, self._summary, self.data, self._regression, settings.repeats
        )

    def class_sizes(self, are_counts: bool) -> Floats:
        summary = self._summary
        sizes = summary.columns[0].histogram.sum(axis=0) if are_counts else summary.class_rows[:, 1]
        return sizes[summary.places_of(self.data.target.classes)]

    def identifiers(self, settings: Settings, are_counts: bool, n_threads: int) -> dict[int, bool]:
        data, summary, regression = self.data, self._summary, self._regression
        shards = shards_of(self._parts, data, np.arange(data.n_columns), regression)
        numberings = numberings_in(shards, data, regression)
        self._unique_keys = [j for j in numberings if numberings[j].is_unique]
        n_levels, n_known = np.zeros((2, data.n_columns), np.int64)
        for j in np.flatnonzero(~data.is_numeric).tolist():
            n_levels[j] = len(data.levels(j).values)
            n_known[j] = summary.n_rows - summary.columns[j].histogram[-1, MISSING_ROWS]
        flagged, _ = flag_identifiers(data, n_levels, n_known, numberings, self.has_weights)
        if not (suspects := np.flatnonzero(flagged).tolist()):
            return {}
        parts = self._parts.then(lambda part: replace(part, data=part.data.select(suspects)))
        job = default_criterion(regression), COUNTS if are_counts else ROWS, "category"
        scan = Scan(*gather_parts(parts, *job), keep=data.names_of(settings.keep))
        return flagged_in(scan, suspects, data)

    def weighed(
        self, class_weights: Floats | None, reading: str, settings: Settings
    ) -> Observations:
        if class_weights is not None and not class_weights.all():
            # It would change which levels are in use.
            raise InputError("A class weight of 0 cannot run on Dask. Filter those rows out.")
        columns = np.arange(self.data.n_columns)
        self._has_counts = reading == COUNTS and settings.record.self_tuning
        # The shards replace the parts, so that the workers can drop the first encoding.
        job = self.data, columns, self._regression, class_weights, self._has_counts
        self._parts = cast(DaskParts, shards_of(self._parts, *job)).kept(lambda shard: shard)
        self.has_weights |= class_weights is not None
        return Observations(np.empty(0), reading=reading)

    def grouped(
        self,
        rows: Observations,
        identifiers: dict[int, bool],
        groups: Ints | None,
        settings: Settings,
        n_threads: int,
    ) -> tuple[Observations, dict[int, bool]]:
        left_out = [j for j in identifiers if identifiers[j]] + self._unique_keys
        columns, repeats = np.setdiff1d(np.arange(self.data.n_columns), left_out), settings.repeats
        if len(columns) and (
            repeats == COPIES
            or (repeats == "auto" and sketch_of(self._parts, columns).has_copies())
        ):
            self._copies_in, rows = columns, replace(rows, reading=COPIES)
        return rows, identifiers

    def has_counts(self, observations: Observations) -> bool:
        return self._has_counts

    def number_kinds(self, columns: list[int], n_threads: int) -> Ints:
        def find(shard: Shard) -> Ints:
            return number_kinds(shard.cells.layout[columns], len(shard), 1)

        kinds = self._parts.fold(find, lambda one, other: np.maximum(one, other))
        assert kinds is not None
        return kinds

    def shape(self, observations: Observations, regression: bool) -> Shape:
        summary, sizes = self._summary, None if regression else self.class_sizes(self._has_counts)
        n_rows = summary.n_rows
        if self._has_counts:
            n_rows = int(summary.moments[WEIGHT] if sizes is None else sizes.sum())
        return Shape.of(n_rows, self.data.n_columns, sizes, False)

    def folds(self, observations: Observations, shape: Shape, seed: int) -> Folds:
        self._share = Share.of(self._summary.n_rows, shape.n_columns, seed, self._copies_in)
        held_out = self._share.held_out(self._parts, self._starts, self.data)
        if not 0 < held_out.counts.sum() < shape.n_rows:
            return NO_FOLDS
        return one_share(held_out, replace(observations, lacks_share=True))

    def with_values_hidden(self, columns: list[int]) -> "DaskTable":
        table = copy(self)
        if columns:
            table.data = copy(self.data)
            table.data.hide(columns)
            table._parts = self._parts.kept(lambda shard: shard.with_values_hidden(columns))
        table._scales = scales_of(table._parts, self._starts, self._summary.n_rows)
        return table

    def grower(
        self,
        observations: Observations,
        parts: Sequence[Observations],
        settings: Settings,
        seed: int,
        n_threads: int,
    ) -> Grower:
        data, shards = self.data, self._parts
        start = partial(root_partition, 1 + (N_SUMS if self._regression else len(data.classes)))
        if observations.lacks_share:
            rest, room = self._share.rest, TUNING.kept_rows_share
            partition = shards.kept(lambda *at: start(at[0], rest(*at)), self._starts, share=room)
        else:
            partition = shards.kept(start, share=TUNING.kept_rows_share)
        totals = totals_of(partition, self._regression)
        categorical = np.flatnonzero(~data.is_numeric).tolist()
        used_codes = {j: np.arange(len(data.levels(j).values), dtype=np.int64) for j in categorical}
        columns = self._summary.columns
        with_missing = np.array(
            [j for j in categorical if columns[j].histogram[-1, MISSING_ROWS]], np.int64
        )
        fit = FitContext.of(
            data, used_codes, with_missing, int(totals.starts[-1]), totals.stats[0], settings
        )
        if settings.record.self_tuning:
            fit = self._for_self_tuning(fit, partition)
        backend = DaskBackend(fit, shards, data.is_numeric, self.has_weights)
        root = root_nodes([fit.n_rows], not self._has_counts, seed)
        return Grower(backend, Batch.of_roots(fit, Level(partition), root, fit.stats[None]))

    def _for_self_tuning(self, fit: FitContext, partition: Parts) -> FitContext:
        def squares(shard: Shard, rows: Partition) -> float:
            return fit.sum_squared_weights(shard.weights, rows.samples)

        total = self._parts.fold(squares, add, partition) if self.has_weights else None
        return fit.for_self_tuning(self._scales, total or 0.0)
