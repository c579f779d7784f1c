"""Runs the examples in the manual, and checks its links and the names in its reference.

A page runs from top to bottom in a folder of its own. A `pycon` block is a doctest. In an `sh`
block every fasttree command must succeed, and a `text` block that comes next must be exactly what
the last of them printed.
"""

import doctest
import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import fasttree as ft
from fasttree.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [
    *sorted(ROOT.glob("*.md")),
    *sorted((ROOT / "docs").rglob("*.md")),
    ROOT / "bench" / "README.md",
    ROOT / "examples" / "README.md",
]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^(?:fasttree|scripts/run) (.+)$", re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def run_commands(block):
    """What the block's last fasttree command printed, or None if it has none."""
    printed = None
    for command in COMMAND.findall(block):
        result = CliRunner().invoke(main, shlex.split(command, comments=True))
        assert result.exit_code == 0, f"{command}\n{result.output}"
        printed = result.stdout
    return printed


def run_python(block, names, page, line):
    """Runs a doctest, and returns the names that it leaves. Output may not be shortened."""
    test = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), line)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert runner.run(test, clear_globs=False).failed == 0
    return test.globs


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    """The anchors of a page's headings, as GitHub makes them."""
    found = []
    for heading in re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        found.append(f"{anchor}-1" if anchor in found else anchor)
    return found


@each_page
def test_examples_print_what_is_shown(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    text, names, printed = page.read_text("utf-8"), {}, None
    for match in BLOCK.finditer(text):
        language, block = match.groups()
        if language == "text" and printed is not None:
            assert block == printed
        if ">>> " in block:
            names = run_python(block, names, page, text.count("\n", 0, match.start(2)))
        printed = run_commands(block) if language == "sh" else None
    for picture in tmp_path.glob("*.svg"):  # a picture that an example writes is the one on show
        assert picture.read_text("utf-8") == (page.parent / picture.name).read_text("utf-8")


@each_page
def test_links_lead_somewhere_in_the_repository(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = (page.parent / path).resolve() if path else page
        assert target.exists()
        assert target.is_relative_to(ROOT.resolve())
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = prose(ROOT / "README.md")
    assert [p.name for p in (ROOT / "docs").glob("*.md") if f"(docs/{p.name})" not in readme] == []


def test_the_reference_has_every_public_name():
    """If this fails, add the name to docs/make_api.py and run scripts/docs."""
    names = {*ft.__all__, *(f"datasets.{name}" for name in ft.datasets.__all__)} - {"datasets"}
    headings = re.findall(r"^### `(.+)`$", prose(ROOT / "docs" / "api.md"), re.MULTILINE)
    assert names - set(headings) == set()
