"""Options that size the tables and pick rows."""

import os
from pathlib import Path
from typing import Any

import pytest

for variable in ("POLARS_MAX_THREADS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ[variable] = "2"


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--scale", type=float, default=1.0, help="multiplies the rows of every table")
    parser.addoption("--part", action="append", default=[], help="a row, or a letter for its kind")
    parser.addoption("--package", type=Path, help="the folder that fasttree must be loaded from")
    parser.addoption("--no-peers", action="store_true", help="time fasttree alone")


def pytest_configure(config: Any) -> None:
    import fasttree

    wanted, loaded = config.getoption("--package"), Path(fasttree.__file__).parents[1]
    if wanted and not loaded.samefile(wanted):
        raise pytest.UsageError(f"fasttree was loaded from {loaded}, and not from {wanted}.")
    config.addinivalue_line("markers", "row(id, runner): a figure in the table of results")


def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    def is_wanted(item: Any) -> bool:
        name, runner = item.get_closest_marker("row").args
        parts = config.getoption("--part")
        named = not parts or bool({name, name.split("-")[0], name[0]} & set(parts))
        return named and (runner == "fasttree" or not config.getoption("--no-peers"))

    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session")
def scale(request: Any) -> float:
    return request.config.getoption("--scale")
