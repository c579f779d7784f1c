"""Writes a tree as one HTML file, with its script and styles inside."""

import base64
import hashlib
import json
from html import escape
from importlib.resources import files
from string import Template

import numpy as np

from fasttree.display.charts import curve_chart, html_table
from fasttree.display.values import Depth, counted, percent, show
from fasttree.export.cards import Cards, widest, wrapped
from fasttree.export.conditions import Reader
from fasttree.export.outline import Outline, outline
from fasttree.export.rules import Rules
from fasttree.tree.complexity import error_in_words, error_measure, pruning_path
from fasttree.tree.fitted import FittedTree
from fasttree.tree.origin import Curve

_MOST_NODES, _MOST_RULES, _MOST_COLUMNS = 20_000, 10_000, 30


def to_html(tree: FittedTree, max_depth: Depth) -> str:
    reader = Reader(tree)
    shown, deck = outline(reader, max_depth, _MOST_NODES), Cards(reader)
    page, script = (
        files("fasttree.export.page").joinpath(name).read_text("utf-8")
        for name in ("page.html", "tree.js")
    )
    sizes = counted(tree.node_rows[0], "row"), counted(tree.n_leaves, "leaf", "leaves")
    return Template(page).substitute(
        title=escape(show(tree.target)),
        summary=escape(" ".join([f"{', '.join(sizes)}, depth {tree.depth}.", *shown.notes])),
        legend="".join(
            f'<span><i style="background:{colour}"></i>{escape(name)}</span> '
            for colour, name in deck.legend
        ),
        importances=_importances(tree),
        curve=_curve(tree),
        rules=_rules(tree, shown),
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
            "number": entry.node,
            "parent": entry.parent,
            "test": column + card.test,
            "bars": [(colour, round(share, 3)) for colour, share in card.bars],
            "thickness": round(card.thickness, 1),
            "width": round(max(card.width, widest(column + card.test) + 4)),
            "height": card.height,
        }
        nodes.append(vars(card) | fields)
    return json.dumps(nodes, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _importances(tree: FittedTree) -> str:
    shares = tree.importances
    used = np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares), _MOST_COLUMNS)]
    if len(used) == 0:
        return "<p>No split lowers the impurity.</p>"
    rows = [[show(tree.features[j].name), percent(shares[j])] for j in used]
    header = ["column", "share of the fall in impurity"]
    return html_table(header, rows, [0], (shares[used] / shares.max()).tolist())


def _curve(tree: FittedTree) -> str:
    curve, rows = tree.origin.curve if tree.origin else None, "held-out"
    if curve is None:
        path, rows = pruning_path(tree, error_measure(tree)), "training"
        curve = Curve(error_in_words(tree), path.n_leaves.tolist(), path.risks.tolist())
    caption = f"The {curve.measure} on {rows} rows, of the best subtree of each size."
    return f"<p>{escape(caption)}</p>{curve_chart(curve, tree.n_leaves)}"


def _rules(tree: FittedTree, shown: Outline) -> str:
    if tree.n_leaves > max(_MOST_RULES, len(shown.entries)):
        return f"<p>{tree.n_leaves} rules are too many for a page. Export them as rules.</p>"
    rules = Rules(tree, fold=False)
    ranked = sorted([*rules, *rules.fallbacks], key=lambda rule: -rule.coverage)
    return "\n".join(
        f'<p class="rule"><b>{rule.node}</b>{escape(rule.text)}</p>' for rule in ranked
    )
