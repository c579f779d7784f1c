"""Runs every race: the peers first, then fasttree, whose answer is checked before it is timed."""

import time
from functools import lru_cache, partial
from itertools import count
from statistics import median
from typing import Any

import pytest

from bench.all_races import RACES
from bench.race import Race, Runner, SelfTimed

_QUICK_SECONDS = 4.0  # what takes longer is timed once
_TURNS, _TURN_SECONDS = 7, 0.5


@lru_cache(maxsize=1)
def table_of(name: str, scale: float) -> tuple[tuple[Any, ...], list[Any], list[Runner]]:
    """A race's table, a list for its peers' answers, and one for a rival that is to take turns."""
    return RACES[name].table(scale), [], []


@pytest.mark.parametrize(
    ("race", "runner"),
    [
        pytest.param(race, runner, id=f"{race.id}:{runner}", marks=pytest.mark.row(race.id, runner))
        for race in RACES.values()
        for runner in [*race.peers, *race.limits, "fasttree"]
    ],
)
def test_race(benchmark: Any, scale: float, race: Race, runner: str) -> None:
    table, answers, quick_rival = table_of(race.id, scale)
    run = {**race.peers, **race.limits, "fasttree": race.ours}[runner]
    benchmark.group = race.id
    benchmark.extra_info.update(
        runner=runner, work=race.work, target=race.target, at_most=race.at_most
    )
    benchmark.extra_info["role"] = "rival" if runner == next(iter(race.peers)) else "other"

    if runner == "fasttree":
        start = time.perf_counter()
        answer = run(*table)
        seconds = time.perf_counter() - start
        for theirs in answers:
            race.check(answer, theirs, *table)
        if seconds <= _QUICK_SECONDS:  # The first call is no guide to the others.
            seconds = seconds_of(partial(run, *table))
        time_in_turns(benchmark, partial(run, *table), seconds, quick_rival, scale)
        return

    if not race.id.startswith(("P", "G")):
        run(*race.table(scale / 1000))  # so that a peer which is run once does not pay for imports
    start = time.perf_counter()
    answer = run(*table)
    seconds = time.perf_counter() - start
    is_self_timed = isinstance(answer, SelfTimed)
    if runner in race.peers:
        answers.append(answer.answer if is_self_timed else answer)
    is_quick = not is_self_timed and seconds <= _QUICK_SECONDS
    if is_quick and benchmark.extra_info["role"] == "other":
        benchmark.pedantic(run, table, rounds=max(rounds_for(seconds, scale), 3))
        return
    if is_quick:
        quick_rival.append(partial(run, *table))
    benchmark.extra_info["figure"] = answer.seconds if is_self_timed else seconds
    benchmark.pedantic(lambda: None)


def seconds_of(run: Runner) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def rounds_for(seconds: float, scale: float) -> int:
    """In one turn."""
    return min(max(int(_TURN_SECONDS * min(scale, 1) / seconds), 1), 50)


def time_in_turns(
    benchmark: Any, ours: Runner, seconds: float, rival: list[Runner], scale: float
) -> None:
    """Takes turns with the rival, if there is one, so that a change in load meets both."""
    per_turn, rival_times = rounds_for(seconds, scale), []
    n_turns = _TURNS if scale >= 1 and seconds <= _QUICK_SECONDS else 1
    rounds = count()

    def before_round() -> None:
        if next(rounds) % per_turn == 0 and rival:
            rival_times.append(seconds_of(rival[0]))
            n_more = rounds_for(rival_times[0], scale) - 1
            rival_times.extend(seconds_of(rival[0]) for _ in range(n_more))

    benchmark.pedantic(ours, setup=before_round, rounds=per_turn * n_turns)
    if rival_times:
        benchmark.extra_info["rival_figure"] = median(rival_times)
