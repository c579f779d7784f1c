"""Lets the threads that run one kernel help each other, without returning to Python.

A thread with a long loop cuts it into *pieces* and offers them. It works through them itself, and
idle threads take some. Nothing waits for a thread that has not begun, so a kernel finishes even if
only one thread of its team ever runs it.
"""

import ctypes
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from fasttree.arrays import Ints, Ints2D
from fasttree.kernels.runtime.decorators import helper, inline
from fasttree.kernels.runtime.threading import (
    acquire,
    atomic_add,
    atomic_read,
    atomic_swap,
    has_signal,
    lend,
    new_task,
    release,
    run_task,
)

_LINE = 16  # So many words keep what different threads write on different cache lines.
# These are the fields of Team.state. NEWS rises whenever a waiting thread may have work to do.
NEWS, N_BUSY, IS_INTERRUPTED = range(0, 3 * _LINE, _LINE)
# These are the fields of a member. It sleeps on its LOCK, and offers a TASK of N_PIECES.
_LOCK, _SLEEP, _TASK, _N_PIECES, _NEXT_PIECE, _N_HELPERS = range(6)
_UNHEARD_CELLS = _LINE
_AWAKE, IDLE, _WAITING_FOR_HELPERS = range(3)

_CELLS_BETWEEN_SIGNALS, _MICROSECONDS_BETWEEN_SIGNALS = 1 << 22, 50_000
_FOREVER, _NAP_MICROSECONDS, _MUTEX_SPINS = -1, 50, 2000

_new_lock = ctypes.PYFUNCTYPE(ctypes.c_int64)(("PyThread_allocate_lock", ctypes.pythonapi))
_free_lock = ctypes.PYFUNCTYPE(None, ctypes.c_int64)(("PyThread_free_lock", ctypes.pythonapi))


class Team(NamedTuple):
    """One thread's view of its team."""

    state: Ints
    members: Ints2D
    me: int = 0
    hears_signals: bool = False  # Only Python's main thread can.
    piece_cells: int = 1  # A piece of fewer cells is not worth offering.
    n_spins: int = 0  # A thread looks for news so many times before it sleeps.


def alone() -> Team:
    return Team(np.zeros(3 * _LINE, np.int64), np.zeros((1, 2 * _LINE), np.int64))


@contextmanager
def new_team(n_threads: int) -> Iterator[Team]:
    team = Team(alone().state, np.zeros((n_threads, 2 * _LINE), np.int64))
    locks = [_new_lock() for _ in range(n_threads if n_threads > 1 else 0)]
    try:
        for member, lock in enumerate(locks):
            team.members[member, _LOCK] = lock
            acquire(lock, 0)
        yield team
    finally:
        # After an interruption a thread may still use its lock, so the locks are then never freed.
        if not team.state[IS_INTERRUPTED]:
            for lock in locks:
                _free_lock(lock)


@contextmanager
def stopping_all(team: Team) -> Iterator[None]:
    """Makes the whole team give up if this thread meets an error."""
    try:
        yield
    except BaseException:
        team.state[IS_INTERRUPTED] = 1
        raise


def is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@inline
def pieces_for(team: Team, n_cells: int, fewest_cells: int) -> int:
    """Returns how many pieces to cut this much work into: a few for each idle thread."""
    n_idle = len(team.members) - max(atomic_read(team.state, N_BUSY), 1)
    n_pieces = min(2 * (n_idle + 1), n_cells // max(team.piece_cells, fewest_cells))
    return max(n_pieces, 1) if n_idle else 1


@inline
def span_of(piece: int, n_pieces: int, length: int) -> tuple[int, int]:
    return length * piece // n_pieces, length * (piece + 1) // n_pieces


@helper
def share_out(
    team: Team, n_pieces: int, n_cells: int, function: Callable[..., None], shared: Any, own: Any
) -> None:
    """Calls function(shared, own, piece) for every piece. All of them together have `n_cells`.

    `own` stands for the buffers of whichever thread runs the piece, as it passes them to
    `help_others`. It may be None if the function needs none.
    """
    n_wanted = min(len(team.members), n_pieces, n_cells // team.piece_cells) - 1
    _run_pieces(team, n_pieces, n_wanted, new_task(function, shared, own), lend(own))


@helper
def _run_pieces(team: Team, n_pieces: int, n_wanted: int, task: int, own: int) -> None:
    if n_wanted <= 0:
        for piece in range(n_pieces):
            run_task(task, own, piece)
        return
    mine = team.members[team.me]
    atomic_swap(mine, _N_PIECES, n_pieces)
    atomic_swap(mine, _NEXT_PIECE, 0)
    atomic_swap(mine, _TASK, task)
    announce(team, n_wanted)
    _take_pieces(mine, task, own)
    atomic_swap(mine, _TASK, 0)
    while True:
        news = atomic_read(team.state, NEWS)
        if atomic_read(mine, _N_HELPERS) == 0:
            return
        wait(team, news, _WAITING_FOR_HELPERS)


@inline
def _take_pieces(member: Ints, task: int, own: int) -> None:
    piece = atomic_add(member, _NEXT_PIECE, 1)
    while piece < member[_N_PIECES]:
        run_task(task, own, piece)
        piece = atomic_add(member, _NEXT_PIECE, 1)


@helper
def help_others(team: Team, own: Any) -> bool:
    """Takes pieces that another thread offers, and tells whether there were any."""
    for step in range(1, len(team.members)):
        other = team.members[(team.me + step) % len(team.members)]
        if atomic_read(other, _NEXT_PIECE) >= atomic_read(other, _N_PIECES):
            continue
        atomic_add(other, _N_HELPERS, 1)  # The task stays alive for as long as this is above 0.
        task = atomic_read(other, _TASK)
        if task:
            _take_pieces(other, task, lend(own))
        if atomic_add(other, _N_HELPERS, -1) == 1:
            atomic_add(team.state, NEWS, 1)
            _wake(other, _WAITING_FOR_HELPERS)
        if task:
            return True
    return False


@helper
def announce(team: Team, n_wanted: int) -> None:
    """Tells the others of new work, and wakes up to `n_wanted` of those that are idle."""
    atomic_add(team.state, NEWS, 1)
    for member in range(len(team.members)):
        if n_wanted > 0 and _wake(team.members[member], IDLE):
            n_wanted -= 1


@inline
def _wake(member: Ints, reason: int) -> bool:
    """Whoever marks a sleeper as awake releases its lock, so that is done only once."""
    if atomic_read(member, _SLEEP) != reason or atomic_swap(member, _SLEEP, _AWAKE) == _AWAKE:
        return False
    release(member[_LOCK])
    return True


@helper
def wait(team: Team, news: int, reason: int) -> None:
    """Sleeps until it is woken, unless NEWS has moved on from `news`."""
    for _ in range(team.n_spins):
        if atomic_read(team.state, NEWS) != news:
            return
    if team.hears_signals and reason == IDLE:
        _listen(team)
    mine = team.members[team.me]
    atomic_swap(mine, _SLEEP, reason)
    if atomic_read(team.state, NEWS) != news and atomic_swap(mine, _SLEEP, _AWAKE) != _AWAKE:
        return
    patience = _MICROSECONDS_BETWEEN_SIGNALS if team.hears_signals else _FOREVER
    while not acquire(mine[_LOCK], patience):
        _listen(team)


@helper
def lock(team: Team, words: Ints, mutex: int) -> None:
    """Takes the mutex words[mutex]. It is held so briefly that trying again beats sleeping."""
    n_tries = 0
    while atomic_read(words, mutex) or atomic_swap(words, mutex, 1):
        n_tries += 1
        if n_tries > _MUTEX_SPINS:  # Its holder may have lost its core to this thread.
            acquire(team.members[team.me, _LOCK], _NAP_MICROSECONDS)


@inline
def unlock(words: Ints, mutex: int) -> None:
    atomic_swap(words, mutex, 0)


@inline
def is_interrupted(team: Team, n_cells: int) -> bool:
    """Tells whether to give up because of Ctrl-C, given the size of the work that comes next."""
    if team.hears_signals:
        team.members[team.me, _UNHEARD_CELLS] += n_cells
        if team.members[team.me, _UNHEARD_CELLS] >= _CELLS_BETWEEN_SIGNALS:
            _listen(team)
    return atomic_read(team.state, IS_INTERRUPTED) != 0


@helper
def _listen(team: Team) -> None:
    team.members[team.me, _UNHEARD_CELLS] = 0
    if not atomic_read(team.state, IS_INTERRUPTED) and has_signal():
        atomic_swap(team.state, IS_INTERRUPTED, 1)
