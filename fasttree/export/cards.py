"""Decides what a picture says of each node, and in which colours."""

import unicodedata
from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len, chop_cells

from fasttree.display.charts import BLUE, COLOURS
from fasttree.display.values import counted, percent, show
from fasttree.export.conditions import Reader
from fasttree.export.outline import EMPTY, MORE, TRUNCATED, Entry
from fasttree.export.wording import answer_in_words, spread_in_words, spread_of

FONT_SIZE, LINE = 12, 15
FONTS = "Helvetica, Arial, 'Noto Sans CJK SC', sans-serif"
_OTHER = "#999999"
_LINE_CELLS, _MOST_LINES = 20, 6


@dataclass(frozen=True)
class Card:
    """The box that stands for one node. Its texts are lists of lines."""

    test: list[str]  # It labels the edge that leads here.
    answer: list[str]
    facts: list[str]
    fill: str
    bars: list[tuple[str, float]]  # Each class has a colour and a share.
    thickness: float  # It is that of the edge that leads here.
    is_dashed: bool

    @property
    def width(self) -> float:
        return max(widest(self.answer + self.facts) + 12, 56)

    @property
    def height(self) -> float:
        return LINE * len(self.answer + self.facts) + (18 if self.bars else 9)


class Cards:
    def __init__(self, reader: Reader) -> None:
        self._reader, tree = reader, reader.tree
        if tree.is_regression:
            answers = tree.node_answers
            low, high = int(answers.argmin()), int(answers.argmax())
            self._lowest, self._span = answers[low], answers[high] - answers[low] or 1.0
            extremes = dict.fromkeys([low, high])
            self.legend = [(self._fill(node), answer_in_words(reader, node)) for node in extremes]
            return
        heaviest = np.sort(np.argsort(-tree.class_weights[0], kind="stable")[: len(COLOURS)])
        self._colours = dict(zip(heaviest.tolist(), COLOURS, strict=False))
        self.legend = [(colour, show(reader.classes[k])) for k, colour in self._colours.items()]
        if n_others := len(tree.classes) - len(heaviest):
            self.legend.append((_OTHER, counted(n_others, "other class", "other classes")))

    def of(self, entry: Entry) -> Card:
        tree, node, test = self._reader.tree, entry.node, wrapped(entry.test.removeprefix("= "))
        if entry.kind == MORE:
            return Card(test, ["..."], [], "#ffffff", [], 1.0, True)
        answer = wrapped(answer_in_words(self._reader, node))
        if entry.kind == EMPTY:
            return Card(test, answer, ["no rows"], "#ffffff", [], 1.0, True)
        bars: dict[str, float] = {}
        if tree.is_regression:
            quality = spread_in_words(spread_of(tree, node))
        else:
            shares = tree.class_shares[node]
            quality = percent(shares[tree.node_answers[node]])
            for k in np.flatnonzero(shares >= 0.005).tolist():
                colour = self._colours.get(k, _OTHER)
                bars[colour] = bars.get(colour, 0.0) + float(shares[k])
        is_truncated = entry.kind == TRUNCATED
        facts = [quality, counted(tree.node_rows[node], "row")] + ["splits further"] * is_truncated
        thickness = 1 + 9 * float(tree.node_rows[node] / tree.node_rows[0])
        return Card(test, answer, facts, self._fill(node), [*bars.items()], thickness, is_truncated)

    def _fill(self, node: int) -> str:
        """Returns a node's colour, which deepens as its confidence or predicted value rises."""
        tree = self._reader.tree
        answer = tree.node_answers[node]
        if tree.is_regression:
            return _tint(BLUE, (answer - self._lowest) / self._span)
        chance = 1 / max(len(tree.classes), 2)
        lead = (tree.class_shares[node, answer] - chance) / (1 - chance)
        return _tint(self._colours.get(int(answer), _OTHER), lead)


def _tint(colour: str, strength: float) -> str:
    """Mixes a colour with white, always enough for black text to be easy to read."""
    part = 0.06 + 0.46 * strength
    channels = bytes.fromhex(colour[1:])
    return "#" + bytes(round(255 - (255 - channel) * part) for channel in channels).hex()


def wrapped(text: str) -> list[str]:
    """Breaks text into lines at spaces. Only a very long word is broken, so no number is."""
    lines: list[str] = []
    for word in text.split(" ") if text else ():
        if lines and cell_len(f"{lines[-1]} {word}") <= _LINE_CELLS:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(word, 2 * _LINE_CELLS)
    if len(lines) > _MOST_LINES:  # The end is kept, since it says where missing values go.
        lines[_MOST_LINES - 3 : -2] = ["..."]
    return lines


def widest(lines: list[str]) -> float:
    """Estimates the widest line in pixels, generously, since the reader's font is not known."""
    return FONT_SIZE * max((sum(map(_ems, line)) for line in lines), default=0.0)


def _ems(character: str) -> float:
    if not character.isascii():
        return 0.0 if unicodedata.combining(character) else 1.3 if character > "\uffff" else 1.04
    if character in "mwMW@%":
        return 1.05
    if character in " ijl.,:;'|!":
        return 0.36
    return 0.5 if character in "frtI()-[]/" else 0.8 if character.isupper() else 0.68
