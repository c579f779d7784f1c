"""What a fit needs from its table, and how a table in memory provides it."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from fasttree.arrays import Floats
from fasttree.data.dataset import Dataset
from fasttree.data.description import Description
from fasttree.fit.weights import weigh_rows
from fasttree.grow.batches import Batch, root_nodes, store_of
from fasttree.grow.grower import Grower
from fasttree.grow.memory import memory_backend
from fasttree.grow.settings import Settings
from fasttree.kernels.core.records import NodeSamples
from fasttree.scores.observations import Observations
from fasttree.scores.repeats import COUNTS, are_whole
from fasttree.scores.scanning import weights_are_counts
from fasttree.search.refitting import Node
from fasttree.search.searching import searched_tree


class TrainingTable(Protocol):
    has_weights: bool
    has_whole_weights: bool

    @property
    def data(self) -> Description: ...

    def weights_are_counts(self, settings: Settings, n_threads: int) -> bool: ...

    def class_sizes(self, are_counts: bool) -> Floats:
        """Returns the number of observations in each class."""

    def weighed(
        self, class_weights: Floats | None, reading: str, settings: Settings
    ) -> Observations:
        """Applies the class weights. A table in parts keeps the result on its workers."""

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
            return Grower(backend, searched_tree(self.data.cells, backend, Node(*root, 0)))
        sizes = [len(samples.packed_rows) for samples, _ in roots]
        samples = (
            roots[0][0]
            if len(roots) == 1
            else NodeSamples(*map(np.concatenate, zip(*(each for each, _ in roots), strict=True)))
        )
        nodes = root_nodes(sizes, len(samples.fractions) == 0, seed)
        stats = np.array([each for _, each in roots])
        return Grower(backend, Batch.of_roots(backend.fit, store_of(samples), nodes, stats))
