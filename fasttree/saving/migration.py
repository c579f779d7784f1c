"""Brings the document of an earlier format version up to the current one."""

from typing import Any

from fasttree.saving.checks import require


def from_version_1(document: dict[str, Any]) -> dict[str, Any]:
    """Converts version 1, which had `reading` in place of `cleaning`.

    Only the command line wrote it. Its `habits` were the styles that any column of the file showed.
    """
    reading = document.get("reading", {})
    has_lists = all(isinstance(texts, list) for texts in reading.values())
    require(has_lists, "`reading` has lists of texts")
    if not reading:
        return document | {"cleaning": None}

    def style(feature: dict[str, Any]) -> str:
        kind = feature["time_type"] or (feature["levels"] or {"type": "float"})["type"]
        if kind.startswith(("float", "int", "uint")):
            shown = {".", ","}.intersection(reading.get("habits", ()))
        elif kind.startswith("datetime"):
            shown = {"day-first", "month-first"}.intersection(reading.get("habits", ()))
        else:
            return ""
        return shown.pop() if len(shown) == 1 else ""

    styles = {feature["name"]: style(feature) for feature in document["features"]}
    classes = None if document["criterion"] == "squared_error" else document["classes"]
    styles[document["target"]] = style({"time_type": None, "levels": classes})
    missing_values = reading.get("missing_value", [])
    cleaning = {"missing_values": missing_values, "styles": styles, "spellings": {}}
    return document | {"cleaning": cleaning}
