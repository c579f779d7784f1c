"""Scales the workloads, and reports each peer's time as a multiple of fasttree's."""

from collections import defaultdict

import pytest

_TIMES: dict[str, dict[str, float]] = defaultdict(dict)


def pytest_addoption(parser):
    parser.addoption("--scale", type=float, default=1.0, help="multiplies the rows of every table")


@pytest.fixture(scope="session")
def scale(request):
    return request.config.getoption("--scale")


@pytest.fixture
def timed(benchmark):
    """Times a function whose answer has been checked, which also warmed it up."""

    def run(group, name, function, rounds):
        benchmark.group = group
        benchmark.pedantic(function, rounds=rounds)
        if benchmark.stats:
            _TIMES[group][name] = benchmark.stats.stats.median

    return run


def pytest_terminal_summary(terminalreporter):
    for group, times in _TIMES.items():
        for peer, seconds in times.items():
            if peer != "fasttree" and "fasttree" in times:
                ratio = seconds / times["fasttree"]
                terminalreporter.write_line(f"{group}: {ratio:.1f}x as fast as {peer}")
