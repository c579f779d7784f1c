"""Words that differ only in letter case or width are one value. Short codes are not."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from unicodedata import is_normalized, normalize

_SHORT_WORDS = {"no", "ok", "on", "up", "ja", "si", "na"}
_ANSWERS = [{"y", "n"}, {"t", "f"}, {"m", "f"}]  # single letters, when the column has no others
_LONGEST_CODE = 4


def case_variants(values: Iterable[str]) -> list[list[str]]:
    """The groups of several spellings that are one word each."""
    return [spellings for spellings in words_among(values) if len(spellings) > 1]


def words_among(values: Iterable[str]) -> list[list[str]]:
    """The values that are words, in groups that differ only in letter case or width."""
    by_fold = defaultdict(list)
    for value in values:
        by_fold[normalize("NFKC", value).casefold()].append(value)
    groups = {fold: spellings for fold, spellings in by_fold.items() if len(spellings) > 1}

    def is_irregular(text: str) -> bool:
        return text not in (text.lower(), text.upper(), text.title(), text.capitalize())

    # hId beside hid, or AaBb beside aabb, shows that case carries meaning in this column.
    if any(
        len(fold) <= _LONGEST_CODE and any(map(is_irregular, group))
        for fold, group in groups.items()
    ):
        return []
    are_answers = any(by_fold.keys() <= answers for answers in _ANSWERS)

    def is_word(fold: str, spellings: list[str]) -> bool:
        if any(map(str.isdigit, fold)) and any(map(is_irregular, spellings)):  # a key such as aB3xZ
            return False
        return sum(map(str.isalpha, fold)) > 2 or fold in _SHORT_WORDS or are_answers

    return [spellings for fold, spellings in by_fold.items() if is_word(fold, spellings)]


def usual_spellings(groups: list[list[str]], n_rows: Mapping[str, int]) -> dict[str, str]:
    """Maps each other spelling to the commonest; of equals, to the first in order.

    Letters of normal width go first, since any tree knows a word in those.
    """
    usual: dict[str, str] = {}
    for spellings in groups:
        best = max(sorted(spellings), key=lambda own: (is_normalized("NFKC", own), n_rows[own]))
        usual |= {spelling: best for spelling in spellings if spelling != best}
    return usual
