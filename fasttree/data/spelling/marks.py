"""Lists the ways in which people write "no value" among numbers or dates, in lower case.

Among words these may be real values, so there only an empty cell or a question mark is missing.
"""

# Cells are trimmed of Unicode's spaces, and of the invisible characters that editors leave.
SPACES = " \t\n\r\x0b\x0c\x1a\x85\xa0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"

# A column's style decides what an ambiguous text, such as 1,234 or 01/02/2024, stands for.
STYLES = {"numbers": (".", ","), "dates": ("day-first", "month-first")}

# Unless a column shows otherwise, two-digit years fall in the century from this one, as in POSIX.
FIRST_YEAR = 1969

_WORDS = {"na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "nil", "missing", "\\n"}
_SIGNS = {"?", "-", "--", "\u2013", "\u2014", "."}
_EXCEL_ERRORS = {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
MISSING_MARKS = frozenset(_WORDS | _SIGNS | _EXCEL_ERRORS)
