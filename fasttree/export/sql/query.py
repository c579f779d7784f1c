"""Writes a tree as a SELECT."""

from collections.abc import Sequence
from itertools import zip_longest

from fasttree.display.values import of_one_type, show
from fasttree.export.conditions import Reader
from fasttree.export.sql.columns import ColumnReader
from fasttree.export.sql.dialects import Dialect
from fasttree.export.sql.expressions import Expressions
from fasttree.export.sql.predicates import Predicates
from fasttree.kernels.core.records import CLASS_TIE
from fasttree.tree.fitted import FittedTree

_FEW_NODES = 15


def to_sql(
    tree: FittedTree, dialect: str, table: str, probabilities: bool, keep: Sequence[str], node: bool
) -> str:
    reader, sql = Reader(tree), Dialect(dialect)
    predicates = Predicates(reader, sql)
    expressions = Expressions(predicates)
    kept = _kept_by_alias([keep] if isinstance(keep, str) else keep, tree)

    source = _inputs(tree, sql, table, predicates.names, kept)

    end = ""
    if node:
        end = (
            expressions.end()
            if reader.shares_missing
            else expressions.choice(list(map(str, range(tree.n_nodes))))
        )
    labels = of_one_type(reader.classes)
    literals, opening = list(map(sql.literal, labels)), ""
    by_class = [] if tree.is_regression else tree.class_shares.T.tolist()
    if tree.is_regression:
        prediction = expressions.choice(list(map(sql.number, tree.node_answers.tolist())))
        shares = []
    elif not reader.shares_missing:
        prediction = expressions.choice([literals[k] for k in tree.node_answers.tolist()])
        shares = [expressions.choice([*map(sql.share, row)]) for row in by_class if probabilities]
    else:
        shares = [f"p{k}" for k in range(len(labels))]
        sums = [f"{expressions.blend(row) or 0} AS p{k}" for k, row in enumerate(by_class)]
        sums, end = sums + [f"{end} AS last_node"] * node, "last_node"
        name = "shares" + "_" * (table.lower() == "shares")
        opening = (
            f"WITH {name} AS {sql.syntax.materialized}(\n{_select([*sums, *kept], source)}\n)\n"
        )
        source = f"(SELECT *, {sql.greatest(shares)} - {CLASS_TIE} AS enough FROM {name}) AS ranked"
        whens = [f"WHEN p{k} >= enough THEN {literals[k]}" for k in tree.preference.tolist()]
        prediction = "\n    ".join(["CASE", *whens]) + "\n  END"
    if tree.is_regression or isinstance(labels[0], float):
        prediction = sql.cast(prediction, "DOUBLE")

    values, names = [prediction], ["prediction"]
    if probabilities:
        values += [sql.cast(share, "DOUBLE") for share in shares]
        names += [f"probability_{show(label)}" for label in labels]
    values, names = values + [end] * node, names[: len(values)] + ["node"] * node
    names = sql.distinct_names(list(map(sql.output_name, names)), list(kept.values()))
    outputs = [
        f"{value} AS {sql.identifier(name)}" for value, name in zip(values, names, strict=True)
    ]
    outputs += [f"{alias} AS {sql.identifier(name)}" for alias, name in kept.items()]
    return opening + _select(outputs, source)


def _inputs(
    tree: FittedTree, sql: Dialect, table: str, names: dict[int, str], kept: dict[str, str]
) -> str:
    """Writes a subquery of the tested columns, cleaned and under `names`, and the `kept` ones."""
    source = ".".join(map(sql.identifier, table.split("."))) + " AS source"
    readers = {j: ColumnReader(sql, tree.features[j], tree.cleaning, f"column_{j}") for j in names}
    # The names are qualified, since SQLite takes a quoted name that it does not know for text.
    raw = [f"source.{sql.identifier(tree.features[j].name)} AS column_{j}" for j in names]
    raw += [f"source.{sql.identifier(name)} AS {alias}" for alias, name in kept.items()]
    if not raw:
        return source
    query = _select(raw, source)
    for steps in zip_longest(*(reader.steps for reader in readers.values())):
        added = [f"{expression} AS {name}" for name, expression in filter(None, steps)]
        query = _select(["*", *added], f"({query}) AS cells")
    values = [f"{readers[j].value} AS {name}" for j, name in names.items()]
    query = _select([*values, *kept], f"({query}) AS cells")
    # Without an offset, these databases clean a column again wherever a node tests it.
    offset = {"sqlite": "\nLIMIT -1 OFFSET 0", "postgres": "\nOFFSET 0"}.get(sql.name, "")
    is_costly = any(reader.steps for reader in readers.values()) and tree.n_nodes > _FEW_NODES
    return f"(\n{query}{offset * is_costly}\n) AS inputs"


def _select(columns: list[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"


def _kept_by_alias(keep: Sequence[str], tree: FittedTree) -> dict[str, str]:
    """Gives each kept column an alias that clashes with no other column inside the query."""
    prefix = "kept_"
    while any(feature.name.lower().startswith(prefix) for feature in tree.features):
        prefix += "_"
    return {f"{prefix}{i}": name for i, name in enumerate(keep)}
