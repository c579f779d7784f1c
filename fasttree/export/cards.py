"""Decides what a picture says of each node, and in which colours."""

import unicodedata
from dataclasses import dataclass, field

import numpy as np
from rich.cells import cell_len, chop_cells

from fasttree.display.charts import BLUE, COLOURS
from fasttree.display.values import counted, percent, precise_percent
from fasttree.export.conditions import Reader
from fasttree.export.figures import (
    answer_in_words,
    estimate_in_words,
    events_in_words,
    mean_in_words,
    sizes_in_words,
)
from fasttree.export.outline import EMPTY, MORE, NODE, TRUNCATED, Entry, Outline

FONT_SIZE, LINE = 12, 15
FONTS = "Helvetica, Arial, 'Noto Sans CJK SC', sans-serif"
_OTHER, _RISK = "#999999", "#f4572e"
_PALE, _DEEP = 0.46, 0.94  # A fill has at most so much of a class's colour, or of _RISK.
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
    number: list[str] = field(default_factory=list)
    stands_out: bool = False  # No other leaf has a higher rate of the positive class.

    @property
    def lines(self) -> list[str]:
        return self.number + self.answer + self.facts

    @property
    def width(self) -> float:
        return max(widest(self.lines) + 12, 56)

    @property
    def height(self) -> float:
        return LINE * len(self.lines) + (18 if self.bars else 9)


class Cards:
    """Colour follows the positive class's rate or the mean, or else shows each node's class."""

    def __init__(self, reader: Reader, shown: Outline) -> None:
        self._reader, tree, observed = reader, reader.tree, reader.observed
        self._has_scale = tree.is_regression or observed.positive is not None
        if not self._has_scale:
            heaviest = np.sort(np.argsort(-observed.by_class[0], kind="stable")[: len(COLOURS)])
            self._colours = dict(zip(heaviest.tolist(), COLOURS, strict=False))
            self.legend = [(colour, reader.class_names[k]) for k, colour in self._colours.items()]
            if n_others := len(tree.classes) - len(heaviest):
                self.legend.append((_OTHER, counted(n_others, "other class", "other classes")))
            return
        self._values = observed.means()
        nodes = [entry.node for entry in shown.entries if entry.kind in (NODE, TRUNCATED)]
        low, high = (pick(nodes, key=self._values.__getitem__) for pick in (min, max))
        self._lowest, self._highest = self._values[low], self._values[high]
        self.legend = [
            (self._fill(node), self._headline(node)) for node in dict.fromkeys([low, high])
        ]

    def of(self, entry: Entry) -> Card:
        reader, node, test = self._reader, entry.node, wrapped(entry.test.removeprefix("= "))
        if entry.kind == MORE:
            return Card(test, ["..."], [], "#ffffff", [], 1.0, True)
        if entry.kind == EMPTY:
            return Card(
                test, wrapped(answer_in_words(reader, node)), ["no rows"], "#ffffff", [], 1.0, True
            )
        is_truncated, is_leaf = entry.kind == TRUNCATED, not reader.tree.nodes["n_children"][node]
        is_rate = reader.observed.positive is not None
        return Card(
            test=test,
            answer=wrapped(self._headline(node)),
            facts=self._facts(node, is_leaf) + ["splits further"] * is_truncated,
            fill=self._fill(node),
            bars=self._bars(node),
            thickness=1 + 9 * reader.observed.coverage([node]),
            is_dashed=is_truncated,
            number=[f"node {node}"],
            stands_out=is_rate
            and (is_leaf or is_truncated)
            and bool(self._lowest < self._values[node] == self._highest),
        )

    def _headline(self, node: int) -> str:
        reader, positive = self._reader, self._reader.observed.positive
        if reader.tree.is_regression:
            return f"mean {mean_in_words(reader, node)[0]}"
        if positive is None:
            return answer_in_words(reader, node)
        return f"{reader.class_names[positive]} {precise_percent(self._values[node])}"

    def _facts(self, node: int, is_leaf: bool) -> list[str]:
        reader, observed = self._reader, self._reader.observed
        size, answer = sizes_in_words(reader, [node]), answer_in_words(reader, node)
        if reader.tree.is_regression:
            mean, sd = mean_in_words(reader, node)
            return [sd, *size, *[f"predicts {answer}"] * (is_leaf and answer != mean)]
        estimate = wrapped("".join(estimate_in_words(reader, [node]))) if is_leaf else []
        if observed.positive is None:
            return [
                percent(observed.shares([node])[reader.tree.node_answers[node]]),
                *size,
                *estimate,
            ]
        events, _, lift = events_in_words(reader, [node])
        coverage = f"{precise_percent(observed.coverage([node]))} of all"
        facts = [*size, coverage, events, lift] if node else [*size, events]
        return facts + (wrapped(f"predicts {answer}") if is_leaf else []) + estimate

    def _bars(self, node: int) -> list[tuple[str, float]]:
        if self._has_scale:
            return []
        bars: dict[str, float] = {}
        shares = self._reader.observed.shares([node])
        for k in np.flatnonzero(shares >= 0.005).tolist():
            colour = self._colours.get(k, _OTHER)
            bars[colour] = bars.get(colour, 0.0) + float(shares[k])
        return [*bars.items()]

    def _fill(self, node: int) -> str:
        tree = self._reader.tree
        if self._has_scale:
            place = (self._values[node] - self._lowest) / (self._highest - self._lowest or 1.0)
            return _tint(BLUE, _PALE * place) if tree.is_regression else _tint(_RISK, _DEEP * place)
        answer, chance = tree.node_answers[node], 1 / max(len(tree.classes), 2)
        lead = (self._reader.observed.shares([node])[answer] - chance) / (1 - chance)
        return _tint(self._colours.get(int(answer), _OTHER), _PALE * max(lead, 0.0))


def _tint(colour: str, strength: float) -> str:
    """Mixes a colour with white. Black text is easy to read on any result."""
    channels = bytes.fromhex(colour[1:])
    part = 0.06 + strength
    return "#" + bytes(round(255 - (255 - channel) * part) for channel in channels).hex()


def wrapped(text: str) -> list[str]:
    """Breaks text into lines at spaces. Only a very long word is broken, so no number is."""
    lines: list[str] = []
    for word in text.split(" ") if text else ():
        if lines and (lines[-1] in ("<=", ">") or cell_len(f"{lines[-1]} {word}") <= _LINE_CELLS):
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
