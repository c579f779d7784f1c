"""Parses dates and times of day as people write them."""

import polars as pl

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


def parse_dates(texts: pl.Series, day_first: bool) -> pl.Series:
    """Parses dates, with null for any other text. `day_first` decides what 01/02/2024 means."""
    parts = _year_first(texts, day_first).str.extract_groups(ISO_PATTERN).struct.unnest()
    month = pl.col("month").str.to_lowercase().str.head(3)
    month = month.replace(_MONTHS, list(map(str, range(1, 13))))
    day = pl.format("{}-{}-{}", "year", month.str.zfill(2), pl.col("day").str.zfill(2))
    fraction = pl.col("fraction").fill_null("0")
    zone = pl.col("zone").str.replace(r"(?i)^[a-z]+$", "+00").str.replace(":", "")
    zone = zone.str.pad_end(5, "0").fill_null("+0000")
    stamps = parts.select(pl.format("{}T{}.{}", day, _clock(), fraction) + zone).to_series()
    is_fine = (parts["fraction"].str.strip_chars_end("0").str.len_bytes() > 6).any()
    moments = stamps.str.to_datetime(
        "%Y-%m-%dT%H:%M:%S%.f%z", time_unit="ns" if is_fine else "us", strict=False
    )
    if parts["zone"].is_not_null().any():
        # A time without a zone cannot be compared with those that have one.
        return moments.set(parts["zone"].is_null(), None)
    moments = moments.dt.replace_time_zone(None)
    return moments.dt.date() if (moments.dt.truncate("1d") == moments).all() else moments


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


def rewrites(day_first: bool) -> list[tuple[str, str]]:
    """Lists the patterns and replacements that turn each spelling into year-month-day.

    A two-digit year is first marked with a ~.
    """
    either = "$2-$1" if day_first else "$1-$2"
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
        (r"^~(69|[7-9]\d)", "19${1}"),  # The century changes at 69, as in POSIX.
        (r"^~", "20"),
    ]


def _year_first(texts: pl.Series, day_first: bool) -> pl.Series:
    texts = texts.str.normalize("NFKC")
    for pattern, replacement in rewrites(day_first):
        texts = texts.str.replace(pattern, replacement)
    return texts.str.strip_chars_end()
