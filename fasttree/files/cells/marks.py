"""The ways in which people write "no value" among numbers or dates, in lower case.

Among words these may be real values, so there only an empty cell is a gap.
"""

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
GAP_MARKS = frozenset(_TYPED | _EXCEL_ERRORS)
