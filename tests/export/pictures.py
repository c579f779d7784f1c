"""Reads what a picture says."""

from xml.etree import ElementTree


def words_in(svg):
    return "".join(
        text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")
    ).replace(" ", "")
