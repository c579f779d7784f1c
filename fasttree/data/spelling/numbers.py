"""Numbers as people write them."""

import polars as pl

CODE = r"^[+-]?0\d+$"  # a leading zero belongs to the value, as in a postcode
CURRENCIES = "$€£¥"
_MONEY = f"[{CURRENCIES}]"


def _digits(point: str) -> str:
    """A number without its sign or exponent. Python, polars and databases all read this pattern."""
    group = "," if point == "." else "[.]"
    thousands = "|".join(f"(?:{mark}[0-9]{{3}})+" for mark in (group, " ", "'"))
    lakhs = f"(?:{group}[0-9]{{2}})+{group}[0-9]{{3}}"
    whole = f"(?:[1-9][0-9]{{0,2}}(?:{thousands}|{lakhs})|[0-9]+)"
    return f"(?:{whole}(?:[{point}][0-9]*)?|[{point}][0-9]+)"


def amount_pattern(point: str) -> str:
    """The commoner spellings, for the exports: with an exponent, a currency or a percent sign."""
    return f"^[+-]?(?:{_MONEY} ?)?{_digits(point)}(?:[eE][+-]?[0-9]+| ?[%{CURRENCIES}])?$"


_PATTERNS = {
    point: f"^[+-]?(?:{_digits(point)}(?:[eE][+-]?[0-9]+)?|(?i:inf|infinity))$" for point in ".,"
}


def bare(texts: pl.Series) -> pl.Series:
    """With plain digits, signs and spaces, and without currency signs or percent signs."""
    texts = texts.str.normalize("NFKC").str.replace_many(["\u2212", "\u2019"], ["-", "'"])
    texts = texts.str.replace(rf"^\(({_MONEY}? ?[\d., ]*\d)\)$", "-$1")  # as accountants write it
    return texts.str.replace(rf"^([+-]?){_MONEY} ?", "$1").str.replace(rf" ?(%|{_MONEY})$", "")


def parse_numbers(texts: pl.Series, decimal: str) -> pl.Series:
    """Null where a text is no number with that decimal mark. Integers, if all are."""
    digits = bare(texts)
    digits = digits.set(~digits.str.contains(_PATTERNS[decimal]).fill_null(True), None)
    digits = digits.str.replace_all(rf"[ '{',' if decimal == '.' else '.'}]", "").str.replace(
        ",", ".", literal=True
    )
    is_percent = texts.str.contains("[%\uff05]$").fill_null(False) & ~digits.str.contains(
        "[a-zA-Z]"
    ).fill_null(True)
    if is_percent.any():
        digits = (digits + "e-2").zip_with(is_percent, digits)
    whole = digits.str.replace(r"\.0*$", "")
    for kind in (pl.Int64, pl.Int128):  # so that no two large integers merge
        if (integers := whole.cast(kind, strict=False)).null_count() == digits.null_count():
            return integers
    return digits.cast(pl.Float64, strict=False)


def mixes_units(texts: pl.Series) -> bool:
    """Dollars beside euros, or percentages beside other numbers than 0, cannot be compared."""
    texts = texts.str.normalize("NFKC")
    is_percent = texts.filter(texts.str.contains("[1-9]")).str.ends_with("%")
    return is_percent.n_unique() > 1 or texts.str.extract(f"({_MONEY})").drop_nulls().n_unique() > 1
