"""Finds the level that a text stands for, in an ONNX graph.

ONNX can neither trim text nor lower its case without a locale, but it has regular expressions.
One expression per bit of the level's code says whether that bit is set.
"""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from fasttree.data.cleaning import Spellings
from fasttree.data.spelling.marks import SPACES
from fasttree.export.onnx_model.graph import DOUBLE, Graph

_LONGEST_PATTERN = 20_000  # It is in characters. onnxruntime limits an expression's memory.


def codes_by_spelling(
    graph: Graph, texts: str, spellings: Spellings, code_of: dict[str | None, int]
) -> str:
    """Adds the steps that give each text's code, or 0. `code_of[None]` marks a missing value."""
    variants = defaultdict(list)
    for variant, letter in spellings.letters.items():
        variants[letter].append(variant)
    patterns = [(_escaped(key), level) for key, level in spellings.trimmed.items()]
    patterns += [
        ("".join(f"[{_escaped([letter, *variants[letter]])}]" for letter in key), level)
        for key, level in spellings.lowered.items()
    ]
    spaces, codes = f"[{_escaped(SPACES)}]*", graph.constant(0.0)
    for bit in range(max(code_of.values()).bit_length()):
        chosen = [pattern for pattern, level in patterns if code_of[level] >> bit & 1]
        batch = np.cumsum(list(map(len, chosen))) // _LONGEST_PATTERN
        is_set = graph.constant(False)
        for part in np.split(np.array(chosen, object), np.flatnonzero(np.diff(batch)) + 1):
            if len(part):
                pattern = f"{spaces}(?:{'|'.join(part)}){spaces}"
                matches = graph.add("RegexFullMatch", texts, pattern=pattern)
                is_set = graph.add("Or", is_set, matches)
        value = graph.add("Mul", graph.add("Cast", is_set, to=DOUBLE), graph.constant(2.0**bit))
        codes = graph.add("Add", codes, value)
    return codes


def _escaped(letters: Iterable[str]) -> str:
    """Escapes letters in a form that Python's and onnxruntime's regular expressions both read."""
    return "".join(
        f"\\x{ord(letter):02x}" if letter.isascii() and not letter.isalnum() else letter
        for letter in letters
    )
