"""A decision tree, exported from fasttree. It needs only the standard library.

`predict(row)` takes a dict by column name, or a list in the order of the training columns.
"""

import contextlib
import datetime
import decimal
import numbers
import re
import unicodedata
from typing import Any

# Where the tree goes.
COLUMNS: dict[int, tuple[str, str, list[Any]]] = {}
N_COLUMNS = 0
CLASSES: list[Any] = []
PREFERENCE: list[int] = []
SPACES = ""
WORDS: dict[int, Any] = {}
PATTERNS: dict[int, Any] = {}
MISSING_VALUES: list[str] = []
MISSING_MARKS: list[str] = []
NODES: list[Any] = []
# Where the tree ends.


def predict(row: Any) -> Any:
    """Predicts the row's class or value."""
    blended = _blend(row)
    if not CLASSES:
        return blended[0]
    enough = max(blended) - 1e-10
    return next(CLASSES[k] for k in PREFERENCE if blended[k] >= enough)


def predict_proba(row: Any) -> list[float]:
    """Predicts the row's probability of each class, in the order of CLASSES."""
    if not CLASSES:
        raise ValueError("A regression tree has no classes. Use predict.")
    return _blend(row)


def apply(row: Any) -> int:
    """Returns the number of the node at which the row's path ends, or at which it is shared."""
    node = 0
    while NODES[node][0] is not None:
        column, test, children, missing_branch = NODES[node][:4]
        value = _read(row, column)
        branch = missing_branch if value is None else _branch(value, test, missing_branch)
        if branch is None:
            break
        node = children[branch]
    return node


def _blend(row: Any) -> list[float]:
    """Averages the estimates of the nodes where the row stops, weighted by its portion in each."""
    blended, reached = [0.0] * (len(CLASSES) or 1), [(0, 1.0)]
    for node, portion in reached:
        column, test, children, missing_branch, weight, estimates = NODES[node]
        if column is not None:
            value = _read(row, column)
            if value is None and missing_branch is None:
                reached += [(child, portion * (NODES[child][4] / weight)) for child in children]
                continue
            branch = missing_branch if value is None else _branch(value, test, missing_branch)
            if branch is not None:
                reached.append((children[branch], portion))
                continue
        for k, estimate in estimates.items():
            blended[k] += portion * estimate
    return blended


def _branch(value: Any, test: Any, missing_branch: Any) -> Any:
    if isinstance(test, dict):
        return test.get(value, missing_branch)
    if isinstance(test, float) and isinstance(value, decimal.Decimal):
        value = float(value)
    return int(test is not None and value > test)


def _read(row: Any, column: int) -> Any:
    """Returns a cell as the tree tests it: None if it is missing, and nanoseconds for any time."""
    name, expected, missing_marks = COLUMNS[column]
    if hasattr(row, "keys"):
        value = row[name]
    elif len(row) == N_COLUMNS:
        value = row[column]
    else:
        raise ValueError(f"The row has {len(row)} values, and the tree takes {N_COLUMNS}.")
    if column in WORDS and (isinstance(value, str) or type(value).__name__.startswith("bool")):
        value = _word(value, *WORDS[column])
    elif column in PATTERNS and isinstance(value, str):
        value = _parsed(value.strip(SPACES), PATTERNS[column], expected)
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    if hasattr(value, "dtype"):  # It is a NumPy scalar.
        if value.dtype.kind in "mM" and isinstance(value.item(), int):
            nanoseconds = value.astype(f"{value.dtype.kind}8[ns]").item()
            return None if nanoseconds in missing_marks else nanoseconds
        value = value.item()
    found, plain = _plain(value)
    if expected and found != expected:
        raise TypeError(
            f"Column {name!r} must hold {expected}, or None for a missing value, not {value!r}."
        )
    if plain in missing_marks:
        return None
    return plain if expected else value


def _word(value: Any, exact: Any, trimmed: Any, letters: Any, lowered: Any) -> Any:
    if value in exact or not isinstance(value, str):
        return exact.get(value, value)
    text = value.strip(SPACES)
    if text in trimmed:
        return trimmed[text]
    return lowered.get("".join(letters.get(letter, letter) for letter in text), text)


def _parsed(text: str, styles: Any, expected: str) -> Any:
    """Reads a number or date, or None if missing. Text with no reading, or two, stays text."""
    if text in MISSING_VALUES or text.lower() in MISSING_MARKS:
        return None
    readings = set()
    for rewrites, pattern in styles:
        rewritten = unicodedata.normalize("NFKC", text)
        for old, new in rewrites:
            rewritten = re.sub(old, new, rewritten)
        if found := re.fullmatch(pattern, rewritten.rstrip()):
            with contextlib.suppress(ValueError):
                readings.add(_number(found[0]) if expected == "numbers" else _date(found))
    return readings.pop() if len(readings) == 1 else text


def _number(digits: str) -> Any:
    whole = re.fullmatch(r"([+-]?\d+)(\.0*)?", digits)
    return int(whole[1]) if whole else float(digits)


def _date(parts: Any) -> datetime.datetime:
    month, hour, fraction = parts["month"], int(parts["hour"] or 0), parts["fraction"] or ""
    if fraction[6:].strip("0"):
        raise ValueError("Python's dates have no nanoseconds.")
    if not month.isdigit():
        month = "janfebmaraprmayjunjulaugsepoctnovdec".index(month[:3].lower()) // 3 + 1
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    zone = None
    if parts["zone"]:
        offset = re.sub("[A-Za-z]+", "+00", parts["zone"]).replace(":", "").ljust(5, "0")
        zone = datetime.datetime.strptime(offset, "%z").tzinfo
    day = int(parts["year"]), int(month), int(parts["day"])
    minute, second = int(parts["minute"] or 0), int(parts["second"] or 0)
    return datetime.datetime(*day, hour, minute, second, int(fraction[:6].ljust(6, "0")), zone)


def _plain(value: Any) -> tuple[str, Any]:
    """Returns the kind of a value, and the value itself or, for a time, its nanoseconds."""
    # Only pandas' times have these.
    nanoseconds = getattr(value, "nanosecond", 0) + getattr(value, "nanoseconds", 0)
    if isinstance(value, datetime.datetime):
        zone = None if value.utcoffset() is None else datetime.timezone.utc  # noqa: UP017
        kind = "dates with a time zone" if zone else "dates"
        span = value - datetime.datetime(1970, 1, 1, tzinfo=zone)
    elif isinstance(value, datetime.date):
        kind, span = "dates", value - datetime.date(1970, 1, 1)
    elif isinstance(value, datetime.time):
        day = datetime.datetime.min
        kind, span = "times of day", datetime.datetime.combine(day, value, None) - day
    elif isinstance(value, datetime.timedelta):
        kind, span = "durations", value
    else:
        kinds = {"text": str, "bytes": bytes, "numbers": numbers.Number}
        return next((kind for kind in kinds if isinstance(value, kinds[kind])), ""), value
    microseconds = (span.days * 86400 + span.seconds) * 10**6 + span.microseconds
    return kind, microseconds * 1000 + nanoseconds
