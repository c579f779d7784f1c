import json

import pytest
from click.testing import CliRunner

import fasttree as ft
from fasttree.cli.main import main
from tests.conftest import ROOT

MELONS = str(ROOT / "examples" / "watermelon.csv")


def run(*arguments):
    return CliRunner().invoke(main, arguments)


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("fit", MELONS, "--algorithm", "id3", "-o", "model.json")
    return ft.load("model.json")


@pytest.mark.parametrize("form", ["text", "rules", "svg", "html", "dot", "sql", "python"])
def test_each_format_is_the_librarys(tree, form):
    printed = run("export", "model.json", "--format", form).stdout
    assert printed.rstrip() == str(getattr(tree, f"to_{form}")()).rstrip()


def test_the_format_follows_the_name_of_the_file(tree, tmp_path):
    assert run("export", "model.json", "-o", "tree.onnx").exit_code == 0
    assert (tmp_path / "tree.onnx").read_bytes() == tree.to_onnx().SerializeToString()


def test_options(tree):
    sql = run("export", "model.json", "--format=sql", "--dialect=duckdb", "--table=m", "--keep=id")
    assert sql.stdout.rstrip() == tree.to_sql("duckdb", "m", keep=["id"])
    assert "Cut at depth 1" in run("export", "model.json", "--max-depth=1").stdout
    assert "does not apply" in run("export", "model.json", "--fold").stderr
    assert "would be lost" in run("export", "model.json", "-o", "model.json").stderr


def test_why(tree):
    best = json.loads(run("why", "model.json", MELONS, "--node=2", "--json").stdout)[0]
    assert (best["column"], best["split"], best["chosen"]) == ("密度", "<= 0.3815", True)
    assert best["gain"] == pytest.approx(0.7642, abs=1e-4)
