"""Pruning by trying each change and measuring the whole tree again. It alters the tree in place."""

from tests.reference.scores import IMPURITIES, Row, first_best
from tests.reference.trees import predict


def inner_nodes(root):
    """In fasttree's order: depth first, with siblings together."""

    def below(node):
        children = node.children if node.split else []
        return children + [lower for child in children for lower in below(child)]

    return [node for node in [root, *below(root)] if node.split]


def n_leaves(node):
    return sum(map(n_leaves, node.children)) if node.split else 1


def risk(node, measure):
    total = sum(node.weights.values())
    if measure == "error":
        return total - max(node.weights.values())
    return total * IMPURITIES[measure]([Row((), *pair) for pair in node.weights.items()])


def subtree_risk(node, measure):
    return (
        sum(subtree_risk(child, measure) for child in node.children)
        if node.split
        else risk(node, measure)
    )


def loss(root, rows, classes):
    """`classes` is None for regression."""
    answers = [(predict(root, row.cells, classes), row) for row in rows]
    return sum(
        row.weight * (answer != row.label if classes else (answer - row.label) ** 2)
        for answer, row in answers
    )


def change_if_better(root, node, split, rows, classes):
    before, held = loss(root, rows, classes), node.split
    node.split = split
    if not loss(root, rows, classes) < before - 1e-11:
        node.split = held


def post_prune(root, rows, classes):
    for node in reversed(inner_nodes(root)):
        change_if_better(root, node, None, rows, classes)


def pre_prune(root, rows, classes):
    splits = [(node, node.split) for node in inner_nodes(root)]
    for node, _ in splits:
        node.split = None
    for node, split in splits:
        change_if_better(root, node, split, rows, classes)


def prune_weakest_links(root, price, measure):
    def price_of(node):
        saved = risk(node, measure) - subtree_risk(node, measure)
        return saved / (n_leaves(node) - 1) / sum(root.weights.values())

    while root.split and price_of(weakest := min(inner_nodes(root), key=price_of)) <= price:
        weakest.split = None


def keep_best(root, max_leaves, measure):
    splits = {id(node): node.split for node in inner_nodes(root)}
    for node in inner_nodes(root):
        node.split = None

    def gain(node):
        return risk(node, measure) - sum(risk(child, measure) for child in node.children)

    offers = [root]
    while offers := [
        n for n in offers if id(n) in splits and n_leaves(root) + len(n.children) - 1 <= max_leaves
    ]:
        best = first_best(offers, gain, 1e-13 * risk(root, measure))
        best.split = splits.pop(id(best))
        offers += best.children
