"""The self-tuning tree: grows candidates, and lets held-out rows pick among their subtrees."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fasttree.arrays import Floats, Ints
from fasttree.autotune.candidates import (
    Candidate,
    Shape,
    greedy_candidates,
    may_search,
    with_search,
)
from fasttree.autotune.choices import Choices
from fasttree.autotune.estimates import Estimates, estimates_of, held_out_auc
from fasttree.autotune.holding_out import Fold, Folds
from fasttree.autotune.period import score_latest_period
from fasttree.autotune.picking import (
    Pick,
    best_strength,
    pick_tree,
    shows_signal,
    sizes_of,
    total_losses,
)
from fasttree.autotune.trials import ALPHAS, Trial, leaf_from, pruned_by, shrunk, sizes_by_alpha
from fasttree.data.dataset import Dataset
from fasttree.data.description import Description
from fasttree.grow.settings import Settings
from fasttree.scores.observations import Observations
from fasttree.threads import thread_map, threads_for
from fasttree.tree.fitted import FittedTree
from fasttree.tuning import TUNING

# It grows the observations' tree or, if some parts of them are listed, a forest with one for each.
GrowTree = Callable[[Observations, list[Observations], Settings, int], FittedTree]

_TINY_ROWS = 10  # With fewer, held-out rows cannot tell one tree from another.
_TESTED_ROWS = 30  # With fewer, a tree need only beat a single leaf, however narrowly.
_TINY_ALPHA = 1.0
_FEW_CLASSES, _BYTES_PER_ROW_AND_CLASS = 8, 16
_PASSES = 16  # A trial takes about as long as reading its table so many times.
_FIRST_FOLDS = 2  # Search is given up if it falls behind on so many folds.


class _Verdict(NamedTuple):
    candidate: Candidate
    alpha: int
    shrinkage: float
    losses: Floats | None  # They are summed over the held-out rows, by alpha and kind.
    auc: float | None = None


class Tuner:
    def __init__(
        self,
        grow: GrowTree,
        observations: Observations,
        shape: Shape,
        settings: Settings,
        n_threads: int,
    ) -> None:
        self._grow, self._observations, self._shape = grow, observations, shape
        self._settings, self._n_threads = settings, n_threads

    def tune(
        self, data: Description, identifiers: dict[int, bool], held: Folds, has_given: bool
    ) -> tuple[FittedTree, Choices]:
        """Returns the best tree and a report.

        `identifiers` maps each column that looks like one to whether it is left out. If the caller
        `has_given` validation rows, they are those `held` out.
        """
        observations, (folds, how_held) = self._observations, held
        verdict = self._verdict(folds, has_given)
        settings = replace(verdict.candidate.settings, searched_share=1.0)
        held_out = [fold.held_out for fold in folds]

        def finished(tree: FittedTree, leaf_alphas: Ints) -> FittedTree:
            tree = tree.pruned(leaf_alphas <= verdict.alpha)
            if not verdict.shrinkage:
                return tree
            estimates = shrunk(tree.stats, tree.parents, tree.is_regression, verdict.shrinkage)
            return tree.replace(estimates=estimates)

        def refit(rest: Observations) -> FittedTree:
            tree = self._grow(rest, [], settings, self._n_threads)
            return finished(tree, leaf_from(tree))

        tree = self._grow(observations, [], settings, self._n_threads)
        leaf_alphas = leaf_from(tree, self._n_threads)
        estimates = Estimates()
        if verdict.losses is not None:
            sizes = sizes_by_alpha(tree, leaf_alphas)
            estimates = estimates_of(tree, held_out, verdict.losses, sizes, verdict.alpha)
            tree = tree.with_origin(curve=estimates.curve)
        tree = finished(tree, leaf_alphas)

        tested = [j for j in identifiers if j in tree.tested_columns]
        return tree, Choices(
            n_leaves=tree.n_leaves,
            criterion=str(settings.criterion),
            splitter=settings.splitter,
            min_samples_leaf=settings.min_samples_leaf,
            pruned_by=" + ".join(pruned_by(tree)),
            shrinkage=float(verdict.shrinkage),
            ignored=tuple(data.names[j] for j in identifiers if identifiers[j]),
            doubtful=tuple(data.names[j] for j in tested if not identifiers[j]),
            score=estimates.score,
            baseline=estimates.baseline,
            validation=how_held,
            repeats=observations.reading,
            latest=score_latest_period(tree, refit, data, observations)
            if isinstance(data, Dataset)
            else None,
            small=estimates.small,
            auc=0.5 if tree.n_leaves == 1 and verdict.auc is not None else verdict.auc,
            log_loss=estimates.log_loss,
            baseline_log_loss=estimates.baseline_log_loss,
            weighs_classes=bool(tree.origin and tree.origin.class_weights),
        )

    def _verdict(self, folds: list[Fold], has_given: bool) -> _Verdict:
        shape, candidates = self._shape, greedy_candidates(self._settings, self._shape)
        if not folds or (shape.n_rows < _TINY_ROWS and not has_given):
            return self._untuned(candidates[0], folds)
        is_short = shape.n_rows < _TESTED_ROWS
        if is_short:  # Stronger shrinkage would flatten the tree.
            candidates = [Candidate(each.settings, each.strengths[:1]) for each in candidates]
        candidate, chosen, pick = self._winner(candidates, folds)
        further = () if is_short else candidate.further_strengths
        strengths = (*candidate.strengths, *further)
        reviews = [trial.review(pick.alpha, strengths[pick.strength], further) for trial in chosen]
        losses = np.sum([review.losses for review in reviews], axis=0)
        alpha, strength = pick.alpha, best_strength(losses[pick.alpha], strengths)
        held_out = [fold.held_out for fold in folds]
        is_tested = (held_out[0].counts.sum() if len(folds) == 1 else shape.n_rows) >= _TESTED_ROWS
        tested = reviews
        if pick.sparing_alpha != alpha:
            tested = [
                trial.review(pick.sparing_alpha, strengths[pick.strength], ()) for trial in chosen
            ]
        if is_tested and not shows_signal(held_out, tested, shape.n_classes == 0):
            alpha = len(ALPHAS) - 1
        auc = held_out_auc(held_out, reviews) if shape.n_classes == 2 else None
        return _Verdict(candidate, alpha, strengths[strength], losses[:, strength], auc)

    def _winner(
        self, candidates: list[Candidate], folds: list[Fold]
    ) -> tuple[Candidate, list[Trial], Pick]:
        """Tries the greedy candidates, and then the best of them with search."""
        trials = [self._trials(each, folds) for each in candidates]
        judge = partial(total_losses, has_rare_class=self._shape.has_rare_class)
        pick = pick_tree(trials, self._shape)
        if may_search(self._settings, self._shape):
            greedy = trials[pick.candidate]
            n_leaves = sizes_of(greedy)[pick.alpha]
            searched = with_search(candidates[pick.candidate], n_leaves, len(folds))
            first = self._trials(searched, folds[:_FIRST_FOLDS])
            # `_trials` grows those folds apart from the rest.
            n_before = accumulate((len(trial.folds) for trial in greedy), initial=0)
            on_first = [each for each, n in zip(greedy, n_before, strict=False) if n < _FIRST_FOLDS]
            if judge(first).min() < judge(on_first).min():
                candidates = [*candidates, searched]
                trials.append(first + self._trials(searched, folds[_FIRST_FOLDS:]))
                pick = pick_tree(trials, self._shape)
        return candidates[pick.candidate], trials[pick.candidate], pick

    def _untuned(self, candidate: Candidate, folds: list[Fold]) -> _Verdict:
        """Takes fixed settings for a tiny table, whose folds only estimate the score."""
        losses = [trial.losses[:, 0] for trial in self._trials(candidate, folds)]
        alpha = int(np.searchsorted(ALPHAS, _TINY_ALPHA))
        shrinkage = 0.0 if candidate.settings.record.regression else candidate.strengths[0]
        return _Verdict(candidate, alpha, shrinkage, np.sum(losses, axis=0) if folds else None)

    def _trials(self, candidate: Candidate, folds: list[Fold]) -> list[Trial]:
        """Tries a candidate on the folds, whose trees are grown in forests."""
        shape, settings = self._shape, candidate.settings
        # With many classes the trees' stats outweigh all else, so only a few exist at a time.
        tree_bytes = _BYTES_PER_ROW_AND_CLASS * shape.n_rows * shape.n_classes
        tree_bytes = tree_bytes if shape.n_classes > _FEW_CLASSES else 1
        keeps = 2 * tree_bytes * len(folds) <= TUNING.forest_bytes
        size = max(TUNING.forest_bytes // tree_bytes, 1)
        # These take one tree at a time.
        if settings.max_leaf_nodes or settings.splitter == "search":
            size = 1
        n_first = _FIRST_FOLDS if may_search(settings, shape) else 0
        forests = [
            some[start : start + size]
            for some in (folds[:n_first], folds[n_first:])
            for start in range(0, len(some), size)
        ]
        outer = 1
        if size == 1 and (keeps or settings.splitter == "search"):
            outer = threads_for(
                _PASSES * shape.n_rows * shape.n_columns, min(self._n_threads, len(forests))
            )
        inner = self._n_threads // outer

        def run(forest: list[Fold]) -> Trial:
            held_out, rests = map(list, zip(*forest, strict=True))
            is_alone = len(folds) == 1 or settings.splitter == "search"
            whole, parts = (rests[0], []) if is_alone else (self._observations, rests)
            grow = partial(self._grow, whole, parts, settings, inner)
            return Trial(grow, held_out, candidate.strengths, keeps, inner)

        return thread_map(run, forests, outer)
