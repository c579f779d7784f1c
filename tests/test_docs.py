"""Runs the examples in the README and the docs."""

import doctest
import re
import shlex

import pytest
from click.testing import CliRunner

from fasttree.cli.main import main
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = re.compile(r"^(?:fasttree|scripts/run) (.+)$", re.MULTILINE)


def pages_with(pattern):
    return [
        pytest.param(page, id=page.name)
        for page in PAGES
        if re.search(pattern, page.read_text("utf-8"))
    ]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", pages_with(">>>"))
def test_python_examples(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    result = doctest.testfile(str(page), module_relative=False, optionflags=flags, encoding="utf-8")
    assert (result.failed, result.attempted > 0) == (0, True)


@pytest.mark.parametrize("page", pages_with("```sh"))
def test_commands_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    commands = COMMAND.findall("".join(blocks(page, "sh")))
    results = [
        CliRunner().invoke(main, shlex.split(command, comments=True)) for command in commands
    ]
    assert [result.exit_code for result in results] == [0] * len(commands)
    assert set(blocks(page, "text")) <= {result.stdout for result in results}


@pytest.mark.parametrize("page", pages_with(r"\]\("))
def test_links_lead_somewhere(page):
    for target in re.findall(r"(?<!\x22)\]\((?!https?:)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists()
