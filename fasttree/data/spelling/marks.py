"""The ways in which people write "no value" among numbers or dates, in lower case.

Among words these may be real values, so there only an empty cell is a gap.
"""

# Spaces that Unicode knows, and the invisible characters that editors leave.
SPACES = " \t\n\r\x0b\x0c\x1a\x85\xa0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"

# The ways in which one text can stand for two values.
STYLES = {"numbers": (".", ","), "dates": ("day-first", "month-first")}

_TYPED = {
    "?",
    "na",
    "n/a",
    "n.a.",
    "nan",
    "nat",
    "<na>",
    "null",
    "none",
    "nil",
    "missing",
    "\\n",
    "-",
    "--",
    "\u2013",
    "\u2014",
    ".",
}
_EXCEL_ERRORS = {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
MISSING_MARKS = frozenset(_TYPED | _EXCEL_ERRORS)
