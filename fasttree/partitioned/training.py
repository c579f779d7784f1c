"""A table on Dask, as the fit's pipeline takes it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fasttree.arrays import N_SUMS, Floats
from fasttree.errors import InputError
from fasttree.grow.batches import Batch, root_nodes
from fasttree.grow.context import FitContext
from fasttree.grow.grower import Grower
from fasttree.grow.settings import Settings
from fasttree.partitioned.backend import DaskBackend, Level, totals_of
from fasttree.partitioned.on_dask import DaskParts
from fasttree.partitioned.parts import Parts
from fasttree.partitioned.scanning import weights_are_counts
from fasttree.partitioned.shards import shards_of
from fasttree.partitioned.summary import MISSING_ROWS, summarise_table
from fasttree.partitioned.workers import root_partition
from fasttree.scores.observations import Observations
from fasttree.tuning import TUNING


def check_settings(settings: Settings, has_validation_rows: bool) -> None:
    if settings.record.self_tuning or settings.record.like_j48:
        name = "C4.5" if settings.record.like_j48 else "The self-tuning tree"
        raise InputError(
            f"{name} cannot run on Dask. Use CART or ID3, or a sample that fits in memory."
        )
    if settings.prune is not None or has_validation_rows:
        option = "X_val" if settings.prune is None else f"prune={settings.prune!r}"
        raise InputError(
            f"{option} cannot run on Dask. Limit the tree, or prune it by cp or ccp_alpha."
        )


class DaskTable:
    def __init__(self, parts: Parts, settings: Settings) -> None:
        self._parts, self._regression = parts, settings.record.regression
        self._summary, self.data = summarise_table(parts, self._regression)
        self.has_weights = self._summary.heaviest is not None
        self.has_whole_weights = self.has_weights and self._summary.has_whole_weights

    def weights_are_counts(self, settings: Settings, n_threads: int) -> bool:
        return weights_are_counts(
            self._parts, self._summary, self.data, self._regression, settings.repeats
        )

    def class_sizes(self, are_counts: bool) -> Floats:
        summary = self._summary
        sizes = summary.columns[0].histogram.sum(axis=0) if are_counts else summary.class_rows[:, 1]
        return sizes[summary.places_of(self.data.target.classes)]

    def weighed(
        self, class_weights: Floats | None, reading: str, settings: Settings
    ) -> Observations:
        if class_weights is not None and not class_weights.all():
            # It would change which levels are in use.
            raise InputError("A class weight of 0 cannot run on Dask. Filter those rows out.")
        columns = np.arange(self.data.n_columns)
        # The shards replace the parts, so that the workers can drop the first encoding.
        shards = shards_of(self._parts, self.data, columns, self._regression, class_weights)
        self._parts = shards.kept(lambda shard: shard)
        self.has_weights |= class_weights is not None
        return Observations(np.empty(0), reading=reading)

    def grower(
        self,
        observations: Observations,
        parts: Sequence[Observations],
        settings: Settings,
        seed: int,
        n_threads: int,
    ) -> Grower:
        data, shards = self.data, self._parts
        assert isinstance(shards, DaskParts)
        n_stats = 1 + (N_SUMS if self._regression else len(data.classes))
        partition = shards.kept(partial(root_partition, n_stats), share=TUNING.kept_rows_share)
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
        backend = DaskBackend(fit, shards, data.is_numeric, self.has_weights)
        root = root_nodes([fit.n_rows], True, seed)
        return Grower(backend, Batch.of_roots(fit, Level(partition), root, fit.stats[None]))
