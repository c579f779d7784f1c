"""Runs a command's long work, with its notices, its progress, and Ctrl-C."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import Any

import click

from fasttree.atomic import remove_temporary_files
from fasttree.progress import STATUS, begin

_QUIET_SECONDS, _TICK_SECONDS = 1.0, 0.1
_INTERRUPTED = 130


def notify(message: str) -> None:
    click.echo(f"Note: {message}", file=sys.stderr)  # The progress bar may have replaced stderr.


def in_background[T](
    work: Callable[[], T], stage: str = "Reading", shows_progress: bool = True
) -> T:
    """Runs `work` on another thread, since Python cannot hear Ctrl-C inside compiled code."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    begin(stage)
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = lambda message, *_, **__: notify(str(message))
        threading.Thread(target=run, daemon=True).start()
        if wait([future], _QUIET_SECONDS).not_done and shows_progress and sys.stderr.isatty():
            _show_progress(future)
        return future.result()


@contextmanager
def interruptible() -> Iterator[None]:
    """Lets Ctrl-C, `kill` or a closed terminal end the process at once, with no file left over."""
    is_main = threading.current_thread() is threading.main_thread()
    names = ("SIGTERM", "SIGHUP") if is_main else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        for number in (signal.SIGINT, *numbers):  # A second signal must not stop the clean-up.
            signal.signal(number, signal.SIG_IGN)
        remove_temporary_files()
        with suppress(OSError):
            click.echo("\nInterrupted.", err=True)
        os._exit(_INTERRUPTED)  # A normal exit would wait for the work.
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _show_progress(future: Future[Any]) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        while wait([future], _TICK_SECONDS).not_done:
            stage, share = STATUS.stage, STATUS.share_done
            bar.tasks[0].total = None if share is None else 1.0
            bar.update(task, description=stage, completed=min(share or 0.0, 0.99))
