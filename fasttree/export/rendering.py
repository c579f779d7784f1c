"""Turns the SVG of a tree into a PNG or a PDF."""

from fasttree.errors import InputError, needing_extra

with needing_extra("pictures", "Writing PNG or PDF"):
    import vl_convert

_SCALE = 3  # pixels to one of the SVG's, which keeps text sharp on a projector
_LONGEST_SIDE, _MOST_PIXELS = 32_000, 1 << 27


def to_png(svg: str, width: int, height: int) -> bytes:
    scale = min(
        _SCALE, _LONGEST_SIDE / max(width, height), (_MOST_PIXELS / (width * height)) ** 0.5
    )
    if scale < 1:
        raise InputError("The tree is too large for a PNG. Lower max_depth, or write SVG or PDF.")
    return bytes(vl_convert.svg_to_png(svg, scale=scale))


def to_pdf(svg: str) -> bytes:
    return bytes(vl_convert.svg_to_pdf(svg))
