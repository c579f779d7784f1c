"""Writes docs/api.md from the docstrings. scripts/docs runs it.

griffe reads the signatures from the source, and griffe2md renders them. The objects and their
docstrings are taken from the imported package, because the public names load lazily and the
estimators complete their docstrings and methods at run time.
"""

import dataclasses
import inspect
import re
from pathlib import Path
from typing import Any

import griffe
from griffe2md import render_object_docs

import fasttree as ft
from fasttree.autotune.choices import Choices, LatestPeriod, SmallTree
from fasttree.data.schema import Feature
from fasttree.display.report import Report
from fasttree.export.explanation import Explanation
from fasttree.export.labels import Labels
from fasttree.export.rules import Rule, Rules
from fasttree.scores.evaluation import Evaluation

DOCS = Path(__file__).parent
PACKAGE = griffe.load("fasttree", search_paths=[DOCS.parent])
STYLE = {
    "inherited_members": False,
    "line_length": 96,
    "members": False,
    "show_bases": False,
    "show_signature_annotations": True,
    "summary": False,
}

INTRODUCTION = """\
# Python reference

<!-- scripts/docs writes this page from the docstrings. Edit those, and run it again. -->

This page lists everything that `import fasttree as ft` offers, and the objects that it returns.
If you are new to fasttree, start with the [tutorial](tutorial.md#the-same-in-python).
"""

# Each section has a title, an opening paragraph and its entries. An entry is a name in fasttree,
# or a class that is only returned.
SECTIONS: list[tuple[str, str, list[Any]]] = [
    (
        "Ranking columns",
        "[Scan](scan.md) explains the scores.",
        ["scan", "Scan", "scan_pairs", "SelectByInformation", "gain_scores"],
    ),
    (
        "Estimators",
        "They all have the [methods of the estimators](#methods-of-the-estimators). See also "
        "[the self-tuning tree](self-tuning.md), [Trees](trees.md) and [Pruning](pruning.md).",
        [
            "TreeClassifier",
            "TreeRegressor",
            "CARTClassifier",
            "CARTRegressor",
            "ID3Classifier",
            "C45Classifier",
        ],
    ),
    (
        "Fitted trees",
        "An estimator's `tree_` is a `Tree`, and so is a [saved model](saved-models.md).",
        ["Tree", "load"],
    ),
    (
        "Tables and files",
        "[Tables](tables.md) and [Files](files.md) say how values are understood.",
        ["read_table", "Dataset", "datasets.watermelon"],
    ),
    (
        "Scores of one column",
        "These follow the [textbook's formulas](scan.md#single-columns).",
        [
            "entropy",
            "gini",
            "conditional_entropy",
            "information_gain",
            "split_info",
            "gain_ratio",
            "gini_index",
        ],
    ),
    (
        "Returned objects",
        "You do not create these yourself. `why`, `scan_pairs`, `Scan.bins`, `Scan.counts` and "
        "`cv_table_` give a `Report`, "
        "`explain` an `Explanation`, `evaluate` an `Evaluation`, and `to_rules` gives `Rules`. "
        "`Labels` lists the keywords of the forms for people. `choices_` is a `Choices`, and "
        "`Tree.features` and `Dataset.schema` hold a `Feature` per column.",
        [
            Report,
            Explanation,
            Evaluation,
            Labels,
            Rules,
            Rule,
            Choices,
            LatestPeriod,
            SmallTree,
            Feature,
        ],
    ),
    ("Errors and warnings", "", ["InputError", "Notice"]),
]

# Members are listed by hand, since these classes also have some that only the package uses.
SHARED_WITH_TREE = (
    "explain why to_text to_rules to_svg to_html to_dot to_dict to_sql to_python to_onnx save"
)
MEMBERS = {
    "Scan": "bins counts to_html to_text to_pandas to_polars to_dicts",
    "SelectByInformation": "fit transform",
    "Tree": f"n_nodes n_leaves depth importances predict predict_proba apply {SHARED_WITH_TREE}",
    "Dataset": "schema encoded",
    "Report": "to_text to_pandas to_polars to_dicts",
    "Rules": "to_pandas to_polars to_dicts",
    "Feature": "kind",
}
ESTIMATOR_MEMBERS = (
    "fit predict predict_proba predict_log_proba apply decision_path get_depth get_n_leaves "
    "feature_importances_ cost_complexity_pruning_path"
)
WITHOUT_CONSTRUCTOR = {"Tree", "Scan", "Report", "Explanation", "Rules"}


def docstring_of(value: Any, source: Any) -> griffe.Docstring:
    """The docstring as it is at run time, without the types that the signature already shows."""
    docstring = griffe.Docstring(inspect.getdoc(value) or "", parent=source)
    sections = docstring.parse("google", warnings=False)
    for i, section in enumerate(sections):
        if isinstance(section.value, list):
            for item in section.value:
                if isinstance(item, griffe.DocstringElement) and section.kind.value != "raises":
                    item.annotation = None
                    item.description = " ".join(item.description.split())
        if section.kind is griffe.DocstringSectionKind.attributes:
            # griffe2md would link each attribute to a heading that this page does not have.
            sections[i] = griffe.DocstringSectionParameters(section.value, "Attributes:")
    docstring.parsed = sections
    return docstring


def render(name: str, value: Any, level: int) -> str:
    """The heading, signature and docstring of one class, function or property."""
    value = getattr(value, "fget", None) or getattr(value, "func", value)  # of a property
    source = PACKAGE[f"{value.__module__.removeprefix('fasttree.')}.{value.__qualname__}"]
    source.docstring = docstring_of(value, source)
    style = STYLE | {"merge_init_into_class": name not in WITHOUT_CONSTRUCTOR}
    _, _, body = render_object_docs(source, style).strip().partition("\n")
    if dataclasses.is_dataclass(value):  # its constructor is its list of fields
        fields = ", ".join(f"`{field.name}`" for field in dataclasses.fields(value))
        body = re.sub(r"```python\n.*?```", f"Fields: {fields}.", body, count=1, flags=re.DOTALL)
    return f"{'#' * level} `{name}`\n{body}\n"


def render_entry(entry: Any) -> list[str]:
    name, value = name_of(entry), entry
    if isinstance(entry, str):
        value = ft
        for part in entry.split("."):
            value = getattr(value, part)
    members = MEMBERS.get(name, "").split()
    return [render(name, value, 3), *(render(f"{name}.{m}", getattr(value, m), 4) for m in members)]


def estimator_methods() -> list[str]:
    links = ", ".join(link(f"Tree.{name}", name) for name in SHARED_WITH_TREE.split())
    return [
        "### Methods of the estimators\n",
        "Only classifiers have `predict_proba` and `predict_log_proba`. Every classifier's `score` "
        "is like `TreeClassifier`'s, and every regressor's like `TreeRegressor`'s. A fitted "
        f"estimator also has these methods of its `tree_`: {links}.\n",
        *(render(name, getattr(ft.CARTClassifier, name), 4) for name in ESTIMATOR_MEMBERS.split()),
        render("TreeClassifier.score", ft.TreeClassifier.score, 4),
        render("TreeRegressor.score", ft.TreeRegressor.score, 4),
    ]


def name_of(entry: Any) -> str:
    return entry if isinstance(entry, str) else entry.__name__


def link(heading: str, text: str = "") -> str:
    return f"[`{text or heading}`](#{heading.lower().replace('.', '')})"


def page() -> str:
    index = ["| Topic | Names |", "|---|---|"]
    parts = []
    for title, opening, entries in SECTIONS:
        index.append(f"| {title} | {', '.join(link(name_of(entry)) for entry in entries)} |")
        parts += [f"## {title}\n", f"{opening}\n"]
        for entry in entries:
            parts += render_entry(entry)
        if title == "Estimators":
            parts += estimator_methods()
    text = "\n".join([INTRODUCTION, *index, "", *parts])
    # `scan` and `Scan` have the same anchor, so the second gets a number.
    text = text.replace("[`Scan`](#scan)", "[`Scan`](#scan-1)")
    return re.sub(r"\n{3,}", "\n\n", text).rstrip() + "\n"


if __name__ == "__main__":
    (DOCS / "api.md").write_text(page(), "utf-8")
