"""The options that say how a tree is presented to people."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from fasttree.display.values import show
from fasttree.errors import InputError

Names = Mapping[Any, str] | Sequence[str]


class Labels(TypedDict, total=False):
    """The keywords that `to_text`, `to_rules` and the pictures take.

    Attributes:
        positive: The class of interest, whose rate is shown. The default is the rarer of two.
        title: The heading. The default is the target's name.
        feature_names: Names to show for the columns: a dict for some of them, or a list for all.
        class_names: The same for the classes, in the order of `classes`.
    """

    positive: Any
    title: str | None
    feature_names: Names | None
    class_names: Names | None


def check_keywords(labels: Labels) -> None:
    for keyword in labels.keys() - Labels.__optional_keys__:
        raise TypeError(f"There is no keyword {keyword!r}.")


def shown_names(option: str, own: list[Any], names: Names | None) -> list[str]:
    """Returns the name to show for each of these columns or classes."""
    if names is None:
        return list(map(show, own))
    if not isinstance(names, Mapping):
        if isinstance(names, str) or len(names) != len(own):
            raise InputError(f"{option} must be a dict, or a list of {len(own)} names.")
        return list(map(show, names))
    by_text = {str(key): name for key, name in names.items()}  # The command line has only text.
    known, texts = set(own), set(map(str, own))
    for key in names:
        if key not in known and str(key) not in texts:
            raise InputError(f"{option} has {key!r}, but the tree has only {own[:20]}.")
    return [show(names.get(each, by_text.get(str(each), each))) for each in own]
