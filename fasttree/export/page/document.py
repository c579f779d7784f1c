"""Writes a tree as one HTML file, with its script and styles inside."""

import base64
import hashlib
import json
import math
from html import escape
from importlib.resources import files
from string import Template

import numpy as np

from fasttree.display.charts import curve_chart, html_table
from fasttree.display.values import Depth, counted, grouped, percent, precise_percent, show
from fasttree.export.cards import Cards, widest, wrapped
from fasttree.export.conditions import Reader
from fasttree.export.figures import sizes_in_words
from fasttree.export.labels import Labels
from fasttree.export.outline import Outline, outline
from fasttree.export.rules import Rule, Rules
from fasttree.tree.complexity import (
    error_in_words,
    error_measure,
    has_prevailing_class,
    pruning_path,
)
from fasttree.tree.fitted import FittedTree
from fasttree.tree.origin import Curve

_MOST_NODES, _MOST_RULES, _MOST_COLUMNS = 20_000, 10_000, 30
_HEADINGS = {"accuracy": "right"}


def to_html(tree: FittedTree, max_depth: Depth, labels: Labels) -> str:
    reader = Reader(tree, labels)
    shown = outline(reader, max_depth, _MOST_NODES)
    deck = Cards(reader, shown)
    page, script = (
        files("fasttree.export.page").joinpath(name).read_text("utf-8")
        for name in ("page.html", "tree.js")
    )
    sizes = *sizes_in_words(reader, [0]), counted(tree.n_leaves, "leaf", "leaves")
    return Template(page).substitute(
        title=escape(reader.title),
        summary=escape(" ".join([f"{', '.join(sizes)}, depth {tree.depth}.", *shown.notes])),
        legend="".join(
            f'<span><i style="background:{colour}"></i>{escape(name)}</span> '
            for colour, name in deck.legend
        ),
        importances=_importances(reader),
        curve=_curve(tree),
        rules=_rules(tree, shown, labels),
        nodes=_nodes(shown, deck),
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _nodes(shown: Outline, deck: Cards) -> str:
    """Returns the cards as JSON with no "<", so that no text can end the element that holds it."""
    nodes = []
    for entry in shown.entries:
        card, column = deck.of(entry), wrapped(entry.column)
        fields = {
            "id": entry.node if card.number else None,
            "condition": f"{entry.column} {entry.test}".strip(),
            "parent": entry.parent,
            "test": column + card.test,
            "bars": [(colour, round(share, 3)) for colour, share in card.bars],
            "thickness": round(card.thickness, 1),
            "width": round(max(card.width, widest(column + card.test) + 4)),
            "height": card.height,
        }
        nodes.append(vars(card) | fields)
    return json.dumps(nodes, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _importances(reader: Reader) -> str:
    shares = reader.tree.importances
    used = np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares), _MOST_COLUMNS)]
    if len(used) == 0:
        return "<p>No split lowers the impurity.</p>"
    rows = [[reader.column_names[j], percent(shares[j])] for j in used]
    header = ["column", "share of the fall in impurity"]
    return html_table(header, rows, [0], (shares[used] / shares.max()).tolist())


def _curve(tree: FittedTree) -> str:
    curve, rows = tree.origin.curve if tree.origin else None, "held-out"
    if curve is None:
        # Where one class prevails, most splits mend no error, and only the impurity shows them.
        measure = tree.criterion if has_prevailing_class(tree) else error_measure(tree)
        words = error_in_words(tree) if measure == error_measure(tree) else f"impurity ({measure})"
        path, rows = pruning_path(tree, measure), "training"
        curve = Curve(words, path.n_leaves.tolist(), path.risks.tolist())
    weighted = ", with the classes weighted" * bool(tree.origin and tree.origin.class_weights)
    caption = f"The {curve.measure} on {rows} rows{weighted}, of the best subtree of each size."
    return f"<p>{escape(caption)}</p>{curve_chart(curve, tree.n_leaves)}"


def _rules(tree: FittedTree, shown: Outline, labels: Labels) -> str:
    """Returns a table whose rows have their figures as data, for the script to sort by."""
    if tree.n_leaves > max(_MOST_RULES, len(shown.entries)):
        return f"<p>{tree.n_leaves} rules are too many for a page. Export them as rules.</p>"
    rules = Rules(tree, False, labels)
    names = ["node", *rules.figures]
    by = "rate" if "rate" in names else "coverage"

    def cell(rule: Rule, name: str) -> str:
        if math.isnan(value := getattr(rule, name)):
            return '<span data-value="-Infinity"></span>'
        is_share = name in ("coverage", "confidence", "accuracy", "rate")
        text = (
            precise_percent(value)
            if is_share
            else grouped(show(float(f"{value:.3g}" if abs(value) < 100 else round(value))), 1000)
        )
        return f'<span data-value="{value!r}">{text}</span>'

    def row(rule: Rule) -> str:
        cells, words = "".join(cell(rule, name) for name in names), rule.text.rpartition("  (")[0]
        return f'<div class="rule" tabindex="0">{cells}<p>{escape(words)}</p></div>'

    ranked = sorted(rules, key=lambda rule: -getattr(rule, by)) + rules.fallbacks
    buttons = "".join(
        f'<button aria-pressed="{str(name == by).lower()}">{_HEADINGS.get(name, name)}</button>'
        for name in names
    )
    return f'<div id="sort">{buttons}</div><div id="rules">{"".join(map(row, ranked))}</div>'
