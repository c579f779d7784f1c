"""Columns that name the rows, and do not describe them."""

import numpy as np

from fasttree.data.dataset import Dataset
from fasttree.data.tally import Tally
from fasttree.kernels.jit import Array
from fasttree.scores.evidence import gather
from fasttree.scores.scan import Scan, has_own_values, numbers_rows

_FEWEST_ROWS = 10
_TELLING = 0.1  # of the target's impurity, beyond chance


def is_idle(scan: Scan) -> Array:
    """Per column: it is flagged, and says little about the target."""
    whole = scan.entropy if len(scan.classes) else scan.variance
    return scan["identifier"] & (scan["adjusted_gain"] < _TELLING * whole)


def find_identifiers(
    data: Dataset, weights: Array, regression: bool, n_threads: int
) -> dict[int, bool]:
    """The columns that the scan flags, and whether each is idle. Only likely ones are scanned."""
    n_rows = data.rows_with(weights)
    if n_rows < _FEWEST_ROWS or data.n_columns == 1:
        return {}
    suspects = [
        j
        for j, used in data.used_codes(weights, n_threads)[0].items()
        if has_own_values(len(used), n_rows)
    ]
    suspects += [
        j
        for j in np.flatnonzero(data.is_numeric).tolist()
        if (own := data.cells.column(j)[:_FEWEST_ROWS]).tolist() == own.round().tolist()
        and len(set(own.tolist())) == len(own)
        and numbers_rows(data.axis(j), Tally.of_column(data.cells.column(j), weights), n_rows)
    ]
    if not suspects:
        return {}
    part = data.select(suspects)
    scan = Scan(
        part, gather(part, weights, "squared_error" if regression else "entropy", n_threads)
    )
    found = zip(suspects, scan["identifier"], is_idle(scan).tolist(), strict=True)
    return {j: idle for j, is_flagged, idle in sorted(found) if is_flagged}
