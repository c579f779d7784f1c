"""Every race, by its id."""

from typing import Any

from bench import files, fits, real, scans, search, shapes, unusual
from bench.race import CHECKED_ROWS, Race


def tenfold(race: Race) -> Race:
    """G1: the same work on ten times the rows, against the usual size."""

    def check(large: Any, small: Any, usual: Any, tenfold: Any) -> None:
        if callable(large):
            X, y = usual[0][:CHECKED_ROWS], usual[1][:CHECKED_ROWS]
            assert (small(X) == y).mean() > 0.6
            assert (large(tenfold[0][: len(y)]) == tenfold[1][: len(y)]).mean() > 0.6
        else:
            scans.same_gains(large, None, *tenfold)

    return Race(
        f"G1-{race.id}",
        f"{race.id} with ten times the rows",
        lambda scale: (race.table(scale), race.table(10 * scale)),
        lambda usual, large: race.ours(*large),
        {race.id: lambda usual, large: race.ours(*usual)},
        check,
        13,
        at_most=True,
    )


RACES = {
    race.id: race
    for module in (scans, shapes, fits, files, real, unusual, search)
    for race in module.RACES
}
RACES |= {f"G1-{name}": tenfold(RACES[name]) for name in ("S1", "F1", "F3")}
