"""Runs every race: the peers first, then fasttree, whose answer is checked before it is timed."""

import time
from functools import lru_cache
from typing import Any

import pytest

from bench import files, fits, scans
from bench.race import CHECKED_ROWS, Race, SelfTimed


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


RACES = {race.id: race for race in [*scans.RACES, *fits.RACES, *files.RACES]}
RACES |= {f"G1-{name}": tenfold(RACES[name]) for name in ("S1", "F1", "F3")}
_ENOUGH_SECONDS = 2.5  # for all the rounds of one runner


@lru_cache(maxsize=1)
def table_of(name: str, scale: float) -> tuple[tuple[Any, ...], list[Any]]:
    """A race's table, and a list for its peers' answers."""
    return RACES[name].table(scale), []


@pytest.mark.parametrize(
    ("race", "runner"),
    [
        pytest.param(race, runner, id=f"{race.id}:{runner}", marks=pytest.mark.row(race.id, runner))
        for race in RACES.values()
        for runner in [*race.peers, *race.limits, "fasttree"]
    ],
)
def test_race(benchmark: Any, scale: float, race: Race, runner: str) -> None:
    table, answers = table_of(race.id, scale)
    run = {**race.peers, **race.limits, "fasttree": race.ours}[runner]
    benchmark.group = race.id
    benchmark.extra_info.update(
        runner=runner, work=race.work, target=race.target, at_most=race.at_most
    )
    benchmark.extra_info["role"] = "rival" if runner == next(iter(race.peers)) else "other"

    if runner != "fasttree" and not race.id.startswith(("P", "G")):
        run(*race.table(scale / 1000))  # so that a peer which is run once does not pay for imports
    start = time.perf_counter()
    answer = run(*table)
    seconds = time.perf_counter() - start
    if runner == "fasttree":
        for theirs in answers:
            race.check(answer, theirs, *table)
        start = time.perf_counter()
        run(*table)
        seconds = time.perf_counter() - start
    elif runner in race.peers:
        answers.append(answer.answer if isinstance(answer, SelfTimed) else answer)

    if isinstance(answer, SelfTimed) or (
        seconds > _ENOUGH_SECONDS and runner != "fasttree"
    ):  # once is enough
        benchmark.extra_info["figure"] = (
            answer.seconds if isinstance(answer, SelfTimed) else seconds
        )
        benchmark.pedantic(lambda: None)
    else:
        benchmark.pedantic(
            run, table, rounds=min(max(int(_ENOUGH_SECONDS * min(scale, 1) / seconds), 3), 200)
        )
