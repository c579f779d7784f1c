"""Finds words that differ only in letter case or width. Short codes that do so are kept apart."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from unicodedata import is_normalized, normalize

_SHORT_WORDS = {"no", "ok", "on", "up", "ja", "si", "na"}
_ANSWERS = [{"y", "n"}, {"t", "f"}, {"m", "f"}]  # These count as words in a column of no others.
_LONGEST_CODE = 4


def case_variants(values: Iterable[str]) -> list[list[str]]:
    """Returns the spellings of each word that is written in more than one way."""
    return [spellings for spellings in words_among(values) if len(spellings) > 1]


def words_among(values: Iterable[str]) -> list[list[str]]:
    """Picks the values that are words, and groups those that differ only in case or width."""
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
        if any(map(str.isdigit, fold)) and any(map(is_irregular, spellings)):
            return False  # It is a key, such as aB3xZ.
        return sum(map(str.isalpha, fold)) > 2 or fold in _SHORT_WORDS or are_answers

    return [spellings for fold, spellings in by_fold.items() if is_word(fold, spellings)]


def usual_spellings(groups: list[list[str]], n_rows: Mapping[str, int]) -> dict[str, str]:
    """Maps each rarer spelling to the commonest one. A tie goes to the first in sorted order.

    Letters of normal width are preferred, since any tree recognises a word written in those.
    """
    usual: dict[str, str] = {}
    for spellings in groups:
        best = max(sorted(spellings), key=lambda text: (is_normalized("NFKC", text), n_rows[text]))
        usual |= {spelling: best for spelling in spellings if spelling != best}
    return usual
