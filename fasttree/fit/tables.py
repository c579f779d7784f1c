"""What a fit needs from its table, and how a table in memory provides it."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from fasttree.arrays import Floats, Ints
from fasttree.autotune.candidates import Shape
from fasttree.autotune.holding_out import Folds, deal_folds
from fasttree.data.cells import Cells, number_kinds
from fasttree.data.dataset import Dataset
from fasttree.data.description import Description
from fasttree.fit.weights import weigh_rows
from fasttree.grow.batches import Batch, root_nodes, store_of
from fasttree.grow.grower import Grower
from fasttree.grow.memory import memory_backend
from fasttree.grow.settings import Settings
from fasttree.kernels.core.records import NodeSamples
from fasttree.prune.folds import Dealer
from fasttree.scores.observations import (
    Observations,
    identifiers_of_groups,
    with_copies,
    with_groups,
)
from fasttree.scores.repeats import COUNTS, are_whole
from fasttree.scores.scanning import find_identifiers, unique_keys, weights_are_counts
from fasttree.search.refitting import Node
from fasttree.search.searching import searched_top, searched_tree


class TrainingTable(Protocol):
    has_weights: bool
    has_whole_weights: bool

    @property
    def data(self) -> Description: ...

    def weights_are_counts(self, settings: Settings, n_threads: int) -> bool: ...

    def class_sizes(self, are_counts: bool) -> Floats:
        """Returns the number of observations in each class."""

    def identifiers(self, settings: Settings, are_counts: bool, n_threads: int) -> dict[int, bool]:
        """Maps each column that looks like an identifier to whether it is left out."""

    def weighed(
        self, class_weights: Floats | None, reading: str, settings: Settings
    ) -> Observations:
        """Applies the class weights. A table in parts keeps the result on its workers."""

    def grouped(
        self,
        rows: Observations,
        identifiers: dict[int, bool],
        groups: Ints | None,
        settings: Settings,
        n_threads: int,
    ) -> tuple[Observations, dict[int, bool]]:
        """Adds the groups or copies that folds keep whole, and the identifiers that name those."""

    def has_counts(self, observations: Observations) -> bool: ...

    def number_kinds(self, columns: list[int], n_threads: int) -> Ints:
        """Tells whether these columns hold flags, whole numbers or fractions."""

    def shape(self, observations: Observations, regression: bool) -> Shape: ...

    def folds(self, observations: Observations, shape: Shape, seed: int) -> Folds:
        """Holds rows out for the self-tuning tree."""

    def with_values_hidden(self, columns: list[int]) -> "TrainingTable":
        """Returns a table in which these columns say only whether a value is missing."""

    def grower(
        self,
        observations: Observations,
        parts: Sequence[Observations],
        settings: Settings,
        seed: int,
        n_threads: int,
    ) -> Grower:
        """Starts one tree or, in memory, one for each of these `parts` of the observations."""


class MemoryTable:
    def __init__(self, data: Dataset, weights: Floats) -> None:
        """`weights` is empty when every row counts once."""
        self.data, self.weights = data, weights
        self.has_weights = len(weights) > 0
        self.has_whole_weights = self.has_weights and are_whole(weights)

    def weights_are_counts(self, settings: Settings, n_threads: int) -> bool:
        regression = settings.record.regression
        return weights_are_counts(self.data, self.weights, regression, settings.repeats, n_threads)

    def class_sizes(self, are_counts: bool) -> Floats:
        counts = (self.weights if are_counts else self.weights > 0) if self.has_weights else None
        target = self.data.target
        return np.bincount(target.labels, counts, len(target.classes)).astype(np.float64)

    def weighed(
        self, class_weights: Floats | None, reading: str, settings: Settings
    ) -> Observations:
        weights = weigh_rows(self.data, self.weights, class_weights, settings)
        if reading == COUNTS:
            return Observations(weights, self.weights, reading=reading)
        return Observations(weights, reading=reading)

    def identifiers(self, settings: Settings, are_counts: bool, n_threads: int) -> dict[int, bool]:
        keep, regression = self.data.names_of(settings.keep), settings.record.regression
        return find_identifiers(self.data, self.weights, regression, are_counts, keep, n_threads)

    def grouped(
        self,
        rows: Observations,
        identifiers: dict[int, bool],
        groups: Ints | None,
        settings: Settings,
        n_threads: int,
    ) -> tuple[Observations, dict[int, bool]]:
        data, regression = self.data, settings.record.regression
        if groups is None:
            left_out = [j for j in identifiers if identifiers[j]] + unique_keys(data, self.weights)
            rows = with_copies(rows, data, left_out, regression, settings.repeats, n_threads)
        else:
            rows = with_groups(rows, groups)
        if settings.record.self_tuning:
            keep = data.names_of(settings.keep)
            identifiers = identifiers_of_groups(rows, data, regression, keep) | identifiers
        return rows, dict(sorted(identifiers.items()))

    def has_counts(self, observations: Observations) -> bool:
        return len(observations.counts) > 0

    def number_kinds(self, columns: list[int], n_threads: int) -> Ints:
        cells, n_rows = self.data.cells, self.data.n_rows
        if self.has_weights and not self.weights.all():  # Rows without weight leave no trace.
            rows = np.flatnonzero(self.weights)
            taken = Cells([cells.column(j)[rows] for j in columns], 0)
            return number_kinds(taken.layout, len(rows), n_threads)
        return number_kinds(cells.layout[columns], n_rows, n_threads)

    def shape(self, observations: Observations, regression: bool) -> Shape:
        sizes = None if regression else self.class_sizes(self.has_counts(observations))
        return Shape.of(observations.size(self.data.n_rows), self.data.n_columns, sizes, True)

    def folds(self, observations: Observations, shape: Shape, seed: int) -> Folds:
        return deal_folds(Dealer(self.data, observations, shape.n_classes == 0), shape, seed)

    def with_values_hidden(self, columns: list[int]) -> "MemoryTable":
        return MemoryTable(self.data.with_values_hidden(columns), self.weights)

    def grower(
        self,
        observations: Observations,
        parts: Sequence[Observations],
        settings: Settings,
        seed: int,
        n_threads: int,
    ) -> Grower:
        backend, roots = memory_backend(self.data, observations, settings, n_threads, parts)
        if settings.splitter == "search":
            (root,) = roots
            search = searched_top if settings.record.self_tuning else searched_tree
            return Grower(backend, search(self.data.cells, backend, Node(*root, 0)))
        sizes = [len(samples.packed_rows) for samples, _ in roots]
        samples = (
            roots[0][0]
            if len(roots) == 1
            else NodeSamples(*map(np.concatenate, zip(*(each for each, _ in roots), strict=True)))
        )
        nodes = root_nodes(sizes, len(samples.fractions) == 0, seed)
        stats = np.array([each for _, each in roots])
        return Grower(backend, Batch.of_roots(backend.fit, store_of(samples), nodes, stats))
