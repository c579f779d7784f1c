"""Writes JSON of any depth. The standard encoder recurses, and a tree can be 5,000 deep."""

import json
import math
from typing import Any

from fasttree.display.values import UNSAFE


def to_json(value: Any) -> str:
    """Returns the value as JSON. NaN becomes null; infinities and unknown types become text."""
    parts: list[str] = []
    waiting: list[tuple[str, Any]] = [("", value)]
    closing = object()
    while waiting:
        prefix, item = waiting.pop()
        parts.append(prefix)
        if isinstance(item, dict | list):
            if isinstance(item, dict):
                brackets, keys, members = "{}", [f"{_key(k)}: " for k in item], [*item.values()]
            else:
                brackets, keys, members = "[]", [""] * len(item), item
            pairs = [(", " * (i > 0) + keys[i], member) for i, member in enumerate(members)]
            parts.append(brackets[0])
            waiting += [(brackets[1], closing), *reversed(pairs)]
        elif item is not closing:
            parts.append(_scalar(item))
    return "".join(parts)


def _scalar(value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        value = None if math.isnan(value) else str(value)
    text = json.dumps(value, ensure_ascii=False, default=str)
    return UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)  # A terminal may show it.


def _key(value: Any) -> str:
    text = _scalar(value)
    return text if text.startswith('"') else f'"{text}"'
