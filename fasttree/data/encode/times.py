"""Holds dates and durations as whole ticks of a unit that does not depend on the library."""

import datetime as dt
from typing import Any

import numpy as np

from fasttree.arrays import Codes, Objects, Times
from fasttree.data.values import TIME_OF_DAY, UTC
from fasttree.errors import InputError

_SECOND = 10**18
_ATTOSECONDS = {"D": 86_400 * _SECOND} | {
    unit: _SECOND // 1000**n for n, unit in enumerate(["s", "ms", "us", "ns", "ps", "fs", "as"])
}
_TIME_TYPES = (dt.date, dt.time, dt.timedelta, np.datetime64, np.timedelta64)


def is_time(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "mM"


def tick_length(dtype: np.dtype[Any]) -> int:
    """Returns the length of the type's unit in attoseconds, so that units compare exactly."""
    return _ATTOSECONDS[np.datetime_data(dtype)[0]]


def coarsened(times: Times) -> Times:
    """Converts times to the longest unit, up to a day, in which all of them are whole."""
    kind = times.dtype.kind
    unit, count = np.datetime_data(times.dtype)
    if unit not in _ATTOSECONDS or count != 1:
        times = times.astype(f"{kind}8[{unit if unit in _ATTOSECONDS else 's'}]")
    ticks, tick = times.view(np.int64), tick_length(times.dtype)
    for unit, length in _ATTOSECONDS.items():
        factor = length // tick
        if factor == 1:
            break
        # A few values rule out most units, and spare a pass over the rest.
        if factor < 2**63 and not (ticks[:64] % factor).any() and not (ticks % factor).any():
            return (ticks // factor).view(f"{kind}8[{unit}]")
    return times


def middles(low: Times, high: Times) -> Times:
    """Returns midpoints, rounded down in the longest unit in which both ends are whole."""
    tick, step = tick_length(low.dtype), np.ones(len(low), np.int64)
    first, last = low.view(np.int64), high.view(np.int64)
    for length in reversed(_ATTOSECONDS.values()):
        if 1 < (factor := length // tick) < 2**63:
            step[(first % factor == 0) & (last % factor == 0)] = factor
    return coarsened((whole_middles(first // step, last // step) * step).view(low.dtype))


def whole_middles(low: Codes, high: Codes) -> Codes:
    return low // 2 + high // 2 + (low & high & 1)  # The plain sum could overflow.


def is_time_type(kind: type) -> bool:
    return issubclass(kind, _TIME_TYPES) or kind.__name__ == "Period"  # Period is a pandas type.


def unfolded(times: list[Any]) -> list[Any]:
    """Moves times of a repeated daylight-saving hour to UTC, where Python tells them apart."""
    return [
        time.astimezone(dt.UTC) if getattr(time, "fold", 0) and _clock_of(time) == UTC else time
        for time in times
    ]


def times_from_objects(objects: Objects, name: str) -> tuple[Times, str]:
    """Converts distinct Python dates, times or durations to NumPy, and returns their clock too."""
    clocks = set(map(_clock_of, objects))
    times = [_numpy_time(value) for value in objects]
    if len(clocks) > 1 or len(set(map(type, times))) > 1:
        raise InputError(
            f"Column {name!r} mixes kinds of time: with and without a time zone, or dates and "
            "durations. Convert it to one kind."
        )
    joined = np.array(times)
    if len({time.dtype for time in times}) > 1:  # NumPy overflows silently in the finest unit.
        for time, converted in zip(times, joined, strict=True):
            if converted.astype(time.dtype) != time:
                raise InputError(
                    f"Column {name!r} has {time}, which does not fit in {joined.dtype}, as its "
                    "most precise value needs. Round the column to microseconds."
                )
    return joined, clocks.pop()


def _clock_of(value: Any) -> str:
    if isinstance(value, dt.time):
        return TIME_OF_DAY
    return UTC if isinstance(value, dt.datetime) and value.utcoffset() is not None else ""


def _numpy_time(value: Any) -> Any:
    if hasattr(value, "to_timestamp"):
        value = value.to_timestamp()
    if hasattr(value, "to_numpy"):  # pandas keeps nanoseconds, which the standard types lose.
        return value.to_numpy()
    if isinstance(value, dt.datetime) and value.utcoffset() is not None:
        value = value.astimezone(dt.UTC).replace(tzinfo=None)
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value, tzinfo=None) - dt.datetime.min
    is_date = isinstance(value, dt.date | np.datetime64)
    return np.datetime64(value) if is_date else np.timedelta64(value)
