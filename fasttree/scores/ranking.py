"""Measures how well a tree's probabilities rank the rows: AUC, KS and a gains table."""

from typing import Any, NamedTuple

import numpy as np

from fasttree.arrays import Floats

_MOST_BANDS, _BANDS = 20, 10  # With more different probabilities, the table has deciles.


class Ranking(NamedTuple):
    """The rows at each different score, from the highest down."""

    scores: Floats
    rows: Floats
    events: Floats  # This is the weight of the positive class,
    others: Floats  # and this that of all others.

    @staticmethod
    def of(scores: Floats, rows: Floats, events: Floats, others: Floats) -> "Ranking":
        # Scores that differ only by rounding are tied.
        distinct, position = np.unique(-scores.round(14), return_inverse=True)
        sums = [np.bincount(position, each).astype(np.float64) for each in (rows, events, others)]
        return Ranking(-distinct, *sums)

    def merged(self, other: "Ranking") -> "Ranking":
        return Ranking.of(*map(np.append, self, other))

    @property
    def has_both(self) -> bool:
        return bool(self.events.sum() and self.others.sum())

    @property
    def auc(self) -> float | None:
        """The chance that an event scores above another row, with a tie counting as half."""
        if not self.has_both:
            return None
        above = (self.events.cumsum() - self.events / 2) / self.events.sum()
        return float(above @ self.others / self.others.sum())

    @property
    def ks(self) -> float | None:
        """Kolmogorov and Smirnov's distance between the scores of events and of other rows."""
        if not self.has_both:
            return None
        events, others = (each.cumsum() / each.sum() for each in (self.events, self.others))
        return float(np.abs(events - others).max())

    def gains(self) -> list[dict[str, Any]]:
        """Returns bands of scores. Rows with one score always stay in one band."""
        weights, band = self.events + self.others, np.arange(len(self.scores))
        if len(band) > _MOST_BANDS:
            band = ((weights.cumsum() - weights / 2) / weights.sum() * _BANDS).astype(np.int64)
        starts = np.flatnonzero(np.diff(band, prepend=-1))
        rows, events, weights = (
            np.add.reduceat(a, starts) for a in (self.rows, self.events, weights)
        )
        with np.errstate(invalid="ignore"):
            fields = {
                "probability": np.minimum.reduceat(self.scores, starts),
                "rows": rows,
                "events": events,
                "rate": events / weights,
                "lift": events / weights / (events.sum() / weights.sum()),
                "share_so_far": weights.cumsum() / weights.sum(),
                "events_so_far": events.cumsum() / events.sum(),
            }
        return as_dicts(fields)


def as_dicts(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns a dict for each row of these columns, with None for NaN."""
    columns = [[None if v != v else v for v in values.tolist()] for values in fields.values()]
    return [dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True)]
