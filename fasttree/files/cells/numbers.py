"""Numbers as people write them."""

import polars as pl

CODE = r"^[+-]?0\d+$"  # a leading zero belongs to the value, as in a postcode
_MONEY = r"[$€£¥]"


def _pattern(point: str, group: str) -> str:
    thousands = "|".join(rf"(?:{mark}\d{{3}})+" for mark in (group, " ", "'"))
    lakhs = rf"(?:{group}\d\d)+{group}\d{{3}}"
    whole = rf"(?:[1-9]\d{{0,2}}(?:{thousands}|{lakhs})|\d+)"
    return rf"^[+-]?(?:(?:{whole}(?:{point}\d*)?|{point}\d+)(?:[eE][+-]?\d+)?|(?i:inf|infinity))$"


_PATTERNS = {".": _pattern(r"\.", ","), ",": _pattern(",", r"\.")}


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
