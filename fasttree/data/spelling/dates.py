"""Parses dates and times of day as people write them."""

import re
from collections.abc import Collection
from itertools import pairwise, product

import polars as pl

from fasttree.data.spelling.marks import FIRST_YEAR

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAMED = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    r"sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
_CLOCK = (
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)? ?(?P<half>[ap]m)?"
)
ISO_PATTERN = (
    rf"(?i)^(?P<year>\d{{4}})-(?P<month>\d{{1,2}}|[a-z]+)-(?P<day>\d{{1,2}})"
    rf"(?:(?:T|,? ){_CLOCK} ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$"
)
_END = r"($|[T, ].*)"
_YEAR = r"((?:1[6-9]|2[01])\d\d)"  # Beside only a month, other numbers are likely codes.
# These are quick to compile and to test. Any normalised text that can be parsed matches them.
_STARTS_MONTH = f"(?i-u:{'|'.join(_MONTHS)})"
STARTS_WITH_NAME = f"^(?:{_STARTS_MONTH}|(?i-u:mon|tue|wed|thu|fri|sat|sun))[A-Za-z]*[-/., ]"
MAY_BE_DATE = (
    f"{STARTS_WITH_NAME}|^[0-9]{{1,4}}(?i-u:st|nd|rd|th)?[-/. 年] ?"
    f"(?:[0-9]{{1,2}}(?:[^0-9]|$)|[0-9]{{4}}$|{_STARTS_MONTH})"
)
MAY_BE_TIME = "^[0-9]{1,2}:[0-9]{2}"

# polars parses these shapes many times faster than `rewrites` does. Its formats are lax, so each
# comes with a strict pattern.
_DAYS = {
    "[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}": "%Y-%m-%d",
    "[0-9]{4}/[0-9]{1,2}/[0-9]{1,2}": "%Y/%m/%d",
    "[0-9]{1,2}[.][0-9]{1,2}[.][0-9]{4}": "%d.%m.%Y",
    "[0-9]{1,2}/[0-9]{1,2}/[0-9]{4}": "{}/%Y",
}
_MINUTES = "[0-9]{1,2}:[0-5][0-9]"
_CLOCKS = {"": ""} | {
    between + _MINUTES + pattern + zone: between + form + zone
    for between, zone in product(" T", ("", "Z"))
    for pattern, form in [
        ("", "%H:%M"),
        (":[0-5][0-9]", "%H:%M:%S"),
        (":[0-5][0-9][.][0-9]{1,6}", "%H:%M:%S%.f"),
    ]
}
_SHAPES = {day + clock: _DAYS[day] + _CLOCKS[clock] for day, clock in product(_DAYS, _CLOCKS)}


def parse_dates(texts: pl.Series, day_first: bool) -> pl.Series:
    """Parses dates, with null for any other text. `day_first` decides what 01/02/2024 means."""
    parts = parse_moments(texts, day_first)
    return as_dates(parts, bool(parts["is_zoned"].any()), FIRST_YEAR)


def parse_moments(texts: pl.Series, day_first: bool) -> pl.DataFrame:
    """Returns a row for each text, in which `micros` is null unless the text is a date.

    `micros` and `nanos` add up to the time since 1970, in UTC if it `is_zoned`. `short_year` is the
    year if that has two digits.
    """
    left = texts.to_frame("text").with_row_index().drop_nulls()
    found = [left.clear().select("index", *_moment_columns(pl.lit(None), False))]
    while len(left):
        first = left["text"][0]
        shape = next((shape for shape in _SHAPES if re.fullmatch(shape, first)), None)
        if shape is None:
            found.append(_by_rewriting(left, day_first))
            break
        form = _SHAPES[shape].format("%d/%m" if day_first else "%m/%d")
        fits = left["text"].str.contains(f"^{shape}$")
        moments = pl.col("text").str.to_datetime(form, time_unit="us", strict=False, cache=False)
        found.append(left.filter(fits).select("index", *_moment_columns(moments, "Z" in form)))
        left = left.filter(~fits)
    parts = pl.concat(found)
    if len(found) == 2 and len(parts) == len(texts):
        return parts.drop("index")
    places = pl.repeat(None, len(texts), dtype=pl.UInt32, eager=True)
    return parts.drop("index")[places.scatter(parts["index"], pl.int_range(len(parts), eager=True))]


def _moment_columns(
    moments: pl.Expr,
    is_zoned: pl.Expr | bool,
    nanos: pl.Expr | None = None,
    short_year: pl.Expr | None = None,
) -> list[pl.Expr]:
    return [
        moments.cast(pl.Int64).alias("micros"),
        (pl.lit(0) if nanos is None else nanos).cast(pl.Int16).alias("nanos"),
        (pl.lit(is_zoned) if isinstance(is_zoned, bool) else is_zoned).alias("is_zoned"),
        (pl.lit(None) if short_year is None else short_year).cast(pl.Int16).alias("short_year"),
    ]


def _by_rewriting(texts: pl.DataFrame, day_first: bool) -> pl.DataFrame:
    *spellings, last_century, this_century = rewrites(day_first)
    text = pl.col("text").str.normalize("NFKC")
    for pattern, replacement in spellings:
        text = text.str.replace(pattern, replacement)
    iso = pl.col("text").str.replace(*last_century).str.replace(*this_century)
    parts = iso.str.strip_chars_end().str.extract_groups(ISO_PATTERN).alias("parts")
    month = pl.col("month").str.to_lowercase().str.head(3)
    month = month.replace(_MONTHS, list(map(str, range(1, 13))))
    day = pl.format("{}-{}-{}", "year", month.str.zfill(2), pl.col("day").str.zfill(2))
    fraction = pl.col("fraction").fill_null("").str.pad_end(9, "0")
    zone = pl.col("zone").str.replace(r"(?i)^[a-z]+$", "+00").str.replace(":", "")
    zone = zone.str.pad_end(5, "0").fill_null("+0000")
    stamps = pl.format("{}T{}.{}", day, _clock(), fraction.str.head(6)) + zone
    columns = _moment_columns(
        stamps.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%z", time_unit="us", strict=False),
        pl.col("zone").is_not_null(),
        fraction.str.tail(3).str.to_integer(strict=False),
        pl.col("text").str.extract(r"^~([0-9]{2})"),
    )
    return texts.with_columns(text).with_columns(parts).unnest("parts").select("index", *columns)


def as_dates(parts: pl.DataFrame, is_zoned: bool, first_year: int) -> pl.Series:
    """Turns what `parse_moments` gave into the simplest type that holds it."""
    micros, years = parts["micros"], parts["short_year"]
    if is_zoned:  # A time without a zone cannot be compared with those that have one.
        micros = micros.set(~parts["is_zoned"].fill_null(True), None)
    moments = micros.cast(pl.Datetime("us", "UTC" if is_zoned else None))
    if first_year != FIRST_YEAR and years.count():
        shift = full_year(years, first_year) - full_year(years, FIRST_YEAR)
        moments = moments.dt.offset_by(shift.fill_null(0).cast(pl.String) + "y")
    if parts["nanos"].sum():
        return moments.dt.cast_time_unit("ns") + parts["nanos"].cast(pl.Duration("ns"))
    if is_zoned or (micros.drop_nulls().to_numpy() % 86_400_000_000).any():
        return moments
    return moments.cast(pl.Date)


def full_year[Years: (int, pl.Series)](short_year: Years, first_year: int) -> Years:
    return (short_year - first_year) % 100 + first_year


def likeliest_first_year(short_years: Collection[int]) -> int:
    """Chooses the hundred years in which two-digit years stay closest together.

    They begin in the middle of the widest gap between the years. The gap at which POSIX changes the
    century counts double, and the latest year is read as POSIX reads it.
    """
    years = sorted(full_year(year, FIRST_YEAR) for year in short_years)
    gaps = [(2 * (years[0] + 100 - years[-1]), years[-1], years[0] + 100)]
    gaps += [(later - earlier, earlier, later) for earlier, later in pairwise(years)]
    _, latest, following = max(gaps)
    return (latest + following + 1) // 2 - 100


def parse_times(texts: pl.Series) -> pl.Series:
    """Parses times of day, with null for any other text."""
    parts = texts.str.extract_groups(rf"(?i)^{_CLOCK}$").struct.unnest()
    clock = pl.when(pl.col("hour").is_not_null()).then(
        pl.format("{}.{}", _clock(), pl.col("fraction").fill_null("0"))
    )
    return parts.select(clock).to_series().str.to_time("%H:%M:%S%.f", strict=False)


def _clock() -> pl.Expr:
    hour = pl.col("hour").cast(pl.Int32, strict=False).fill_null(0)
    is_pm = pl.col("half").str.to_lowercase() == "pm"
    hour = pl.when(is_pm.is_null()).then(hour).otherwise(hour % 12 + 12 * is_pm.cast(pl.Int32))
    minute, second = pl.col("minute").fill_null("00"), pl.col("second").fill_null("00")
    return pl.format("{}:{}:{}", hour.cast(pl.String).str.zfill(2), minute, second)


def rewrites(day_first: bool, first_year: int = FIRST_YEAR) -> list[tuple[str, str]]:
    """Lists the patterns and replacements that turn each spelling into year-month-day.

    A two-digit year is marked with a ~, and the last two rewrites give it its century.
    """
    either = "$2-$1" if day_first else "$1-$2"
    century, earliest = divmod(first_year, 100)
    return [
        (_WEEKDAY, ""),
        (r"^(\d{4})年(\d{1,2})月(\d{1,2})[日号] ?", "$1-$2-$3 "),
        (r"^(\d{4})[/.](\d{1,2})[/.](\d{1,2})" + _END, "$1-$2-$3$4"),
        # Dates with dots always put the day first.
        (r"^(\d{1,2})\. ?(\d{1,2})\. ?(\d{4})" + _END, "$3-$2-$1$4"),
        (r"^(\d\d)\.(\d\d)\.(\d\d)" + _END, "~$3-$2-$1$4"),
        (r"^(\d{1,2})[/-](\d{1,2})[/-](\d{4})" + _END, f"$3-{either}$4"),
        (r"^(\d{1,2})/(\d{1,2})/(\d\d)" + _END, f"~$3-{either}$4"),
        (rf"(?i)^(\d{{1,2}})(?:st|nd|rd|th|\.)?[ /-]{_NAMED},?[ /-](\d{{4}}){_END}", "$3-$2-$1$4"),
        (rf"(?i)^(\d{{1,2}})[ /-]{_NAMED}[ /-](\d\d){_END}", "~$3-$2-$1$4"),
        (rf"(?i)^{_NAMED} (\d{{1,2}})(?:st|nd|rd|th)?,? (\d{{4}}){_END}", "$3-$1-$2$4"),
        # A month stands for its first day.
        (rf"^{_YEAR}(?:[/-](\d\d)|年(\d{{1,2}})月)$", "$1-$2$3-1"),
        (rf"^(\d\d)[/-]{_YEAR}$", "$2-$1-1"),
        (rf"(?i)^{_NAMED},?[ /-]{_YEAR}$", "$2-$1-1"),
        (rf"(?i)^{_YEAR}[ /-]{_NAMED}$", "$1-$2-1"),
        (rf"^~({earliest // 10}[{earliest % 10}-9]|[^0-{earliest // 10}]\d)", f"{century}${{1}}"),
        (r"^~", str(century + 1)),
    ]
