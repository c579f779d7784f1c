"""Words a node's figures: what its rows did, and apart from that what the tree estimates."""

import math
from collections.abc import Sequence

import numpy as np

from fasttree.display.values import grouped, percent, precise_percent, show, show_amount
from fasttree.export.conditions import Reader

_CLASSES_SHOWN = 3


def sizes_in_words(reader: Reader, nodes: Sequence[int]) -> list[str]:
    """Words the nodes' rows, and their weight if that differs."""
    sizes = [_counted(sum(float(reader.tree.node_rows[node]) for node in nodes), "row")]
    if reader.observed.is_weighted:
        sizes.append(f"weight {_amount(reader.observed.weights[list(nodes)].sum())}")
    return sizes


def _counted(amount: float, noun: str) -> str:
    return f"{_amount(amount)} {noun}{'s' * (_amount(amount) != '1')}"


def _amount(amount: float) -> str:
    return grouped(show_amount(round(amount) if amount >= 1000 else amount), 1000)


def events_in_words(reader: Reader, nodes: Sequence[int]) -> tuple[str, str, str]:
    """Words the positive class's events, rate and lift."""
    rate, events, lift = reader.observed.rate_events_lift(nodes)
    shown_lift = "-" if math.isnan(lift) else f"{lift:.2f}" if lift < 10 else f"{lift:.1f}"
    return _counted(events, "event"), precise_percent(rate), f"lift {shown_lift}"


def answer_in_words(reader: Reader, node: int) -> str:
    if not reader.tree.is_regression:
        return reader.class_names[reader.tree.node_answers[node]]
    # A shrunk prediction is off its rows' mean, and that distance limits the digits too.
    (mean, sd), label = reader.observed.mean_and_sd(node), reader.label(node)
    return _number_in_words(label, max(sd, abs(label - mean)))


def mean_in_words(reader: Reader, node: int) -> tuple[str, str]:
    """Words the mean of a node's rows, and their standard deviation."""
    mean, sd = reader.observed.mean_and_sd(node)
    return _number_in_words(mean, sd), f"sd {grouped(show(float(f'{sd:.3g}')))}"


def _number_in_words(mean: float, spread: float) -> str:
    """Rounds a mean to the digits that matter beside the spread of its rows."""
    digits = 3 + max(math.floor(math.log10(abs(mean) / spread)) + 1, 1) if mean and spread else 12
    return grouped(show(float(f"{mean:.{min(digits, 15)}g}")))


def tree_share(reader: Reader, nodes: Sequence[int], k: int) -> float:
    """Returns the tree's probability of class k, over these nodes together."""
    tree, nodes = reader.tree, list(nodes)
    if len(nodes) == 1:
        return float(tree.class_shares[nodes[0], k])
    return float(np.average(tree.class_shares[nodes, k], weights=tree.node_weights[nodes]))


def estimate_in_words(reader: Reader, nodes: Sequence[int]) -> list[str]:
    """Words the tree's probability of the class shown, unless it reads as the rows' share."""
    tree, observed, nodes = reader.tree, reader.observed, list(nodes)
    k, words = observed.positive, precise_percent
    if k is None:
        k, words = tree.node_answers[nodes[0]], percent
    estimate = words(tree_share(reader, nodes, k))
    name = "" if observed.positive is None else f"{reader.class_names[k]} "
    return [f"estimate {name}{estimate}"] * (estimate != words(observed.shares(nodes)[k]))


def facts_in_words(reader: Reader, nodes: Sequence[int], is_leaf: bool) -> str:
    """Words all figures of one node, or of sibling leaves that have one answer."""
    observed, size = reader.observed, ", ".join(sizes_in_words(reader, nodes))
    if reader.tree.is_regression:
        return "{}: mean {}, {}".format(size, *mean_in_words(reader, nodes[0]))
    if observed.positive is None:
        facts = f"{size}: {shares_in_words(reader, observed.shares(nodes).tolist())}"
    else:
        events, rate, lift = events_in_words(reader, nodes)
        facts = f"{size}: {reader.class_names[observed.positive]} {rate}, {events}"
        facts += f", {lift}" * (nodes[0] > 0)
    return "; ".join([facts, *(estimate_in_words(reader, nodes) if is_leaf else [])])


def shares_in_words(reader: Reader, shares: list[float]) -> str:
    """Lists the likeliest classes with their percentages, the largest first."""
    present = [k for k in reader.tree.preference.tolist() if shares[k] > 0]
    present.sort(key=lambda k: -round(shares[k], 10))
    parts = [f"{reader.class_names[k]} {percent(shares[k])}" for k in present[:_CLASSES_SHOWN]]
    return ", ".join(parts + ["..."] * (len(present) > _CLASSES_SHOWN))
