"""Parses numbers as people write them: with thousands marks, currencies and percent signs."""

import polars as pl

CODE = r"^[+-]?0\d+$"  # A leading zero belongs to the value, as in a postcode.
CURRENCIES = "$€£¥"
_MONEY = f"[{CURRENCIES}]"
# This is quick to compile and to test. Any normalised text that can be parsed matches it.
_SIGN = f"[ -@{CURRENCIES}\u2212\u2019]"
MAY_BE_NUMBER = f"^{_SIGN}*(?:[0-9]{_SIGN}*(?:[eE]{_SIGN}+)?|(?i-u:inf|infinity){_SIGN}*)$"


def _digits(point: str) -> str:
    """Returns a pattern for an unsigned decimal that Python, polars and databases all accept."""
    group = "," if point == "." else "[.]"
    thousands = "|".join(f"(?:{mark}[0-9]{{3}})+" for mark in (group, " ", "'"))
    lakhs = f"(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    whole = f"(?:[1-9][0-9]{{0,2}}(?:{thousands}|{lakhs})|[0-9]+)"
    return f"(?:{whole}(?:[{point}][0-9]*)?|[{point}][0-9]+)"


def amount_pattern(point: str) -> str:
    """Returns the exports' pattern for a number with an exponent, currency or percent sign."""
    return f"^[+-]?(?:{_MONEY} ?)?{_digits(point)}(?:[eE][+-]?[0-9]+| ?[%{CURRENCIES}])?$"


def _pattern(point: str) -> str:
    """A number with an exponent has no thousands, so 1.234e5 is not in doubt."""
    scientific = f"(?:[0-9]+[{point}]?[0-9]*|[{point}][0-9]+)[eE][+-]?[0-9]+"
    return f"^[+-]?(?:{_digits(point)}|{scientific}|(?i:inf|infinity))$"


def _bare(texts: pl.Series) -> pl.Series:
    """Normalises digits, signs and spaces, and removes currency signs and percent signs."""
    texts = texts.str.normalize("NFKC").str.replace_many(["\u2212", "\u2019"], ["-", "'"])
    texts = texts.str.replace(rf"^\(({_MONEY}? ?[\d., ]*\d)\)$", "-$1")  # In accounts, (5) is -5.
    return texts.str.replace(rf"^([+-]?){_MONEY} ?", "$1").str.replace(rf" ?(%|{_MONEY})$", "")


def parse_numbers(texts: pl.Series, decimal: str) -> pl.Series:
    """Parses numbers with this decimal mark, as integers if all are. Other text becomes null."""
    if (integers := texts.cast(pl.Int64, strict=False)).null_count() == texts.null_count():
        return integers
    digits = _bare(texts)
    digits = digits.set(~digits.str.contains(_pattern(decimal)).fill_null(True), None)
    thousands = "[ ',]" if decimal == "." else "[ '.]"
    digits = digits.str.replace_all(thousands, "").str.replace(",", ".", literal=True)
    has_letters = digits.str.contains("[a-zA-Z]").fill_null(True)
    is_percent = texts.str.contains("[%\uff05]$").fill_null(False) & ~has_letters
    if is_percent.any():
        digits = (digits + "e-2").zip_with(is_percent, digits)
    whole = digits.str.replace(r"\.0*$", "")
    for kind in (pl.Int64, pl.Int128):  # As floats, two large integers could merge.
        if (integers := whole.cast(kind, strict=False)).null_count() == digits.null_count():
            return integers
    return digits.cast(pl.Float64, strict=False)
