import json
import subprocess
import sys

import pytest

from tests.commands import run
from tests.samples import BOOK, MELONS


@pytest.fixture
def csv(tmp_path):
    def write(text):
        path = tmp_path / "table [1].csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def scanned(*arguments):
    return {row["column"]: row for row in json.loads(run("scan", *arguments, "--json").stdout)}


def test_fit_sets_the_row_numbers_aside_and_grows_the_books_tree():
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "fasttree",
        "fit",
        MELONS,
        "--algorithm",
        "id3",
        "--json",
    ]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert json.loads(result.stdout) == BOOK["trees"]["4.8"]["tree"]
    assert "Column '编号' only numbers the rows" in result.stderr
    assert "sklearn" not in result.stderr


def test_help_does_not_wait_for_numba():
    command = [sys.executable, "-X", "importtime", "-m", "fasttree", "fit", "--help"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert "Examples:" in result.stdout
    assert "numpy" not in result.stderr


def test_scan_as_json():
    rows = scanned(MELONS)
    assert next(iter(rows)) == "纹理"
    assert (rows["纹理"]["threshold"], rows["密度"]["threshold"]) == (None, 0.3815)
    assert rows["纹理"]["gain"] == pytest.approx(BOOK["figures"]["2.0 Gain(D,纹理)"]["value"])


def test_options_choose_the_columns():
    rows = scanned(
        MELONS, "--target", "触感", "--drop", "好瓜", "--keep", "编号", "--categorical", "密度"
    )
    assert {"好瓜", "触感"}.isdisjoint(rows)
    assert (rows["编号"]["kind"], rows["密度"]["levels"]) == ("numeric", 17)
    assert run("fit", MELONS, "--max-depth", 1).stdout.count("─") == 2


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("n,a,y\n3,u,A\n1,v,B\n2,u,A\n", ["a"]),
        (",a,y\n0,u,A\n1,v,B\n2,u,A\n", ["a"]),
        ("a,ID,y\nu,107,A\nv,230,B\nu,15,A\n", ["a"]),
        ("a,rank,y\nu,3,A\nv,1,B\nu,2,A\n", ["a", "rank"]),
        ("year,a,y\n2001,u,A\n2002,v,B\n2003,u,A\n", ["a", "year"]),
        ("x,y\n1,A\n2,B\n3,A\n", ["x"]),
    ],
)
def test_only_row_numbers_are_set_aside(csv, text, kept):
    assert sorted(scanned(csv(text))) == kept


def test_cells_keep_their_meaning(csv):
    rows = scanned(
        csv(
            "zip,word,n,day,at,y\n01000,NA,1.5,2024-01-01,2024-01-01T10:00:00Z,A \n"
            "1000,None, ? ,2024-01-03,2024-01-01T13:00:00+01:00,B\n\n01000,,2,2024-01-01,,A\n"
        )
    )
    summary = {name: (row["kind"], row["levels"], row["missing"]) for name, row in rows.items()}
    assert summary["zip"] == ("categorical", 2, 0)
    assert summary["word"] == ("categorical", 2, 1)
    assert summary["n"] == ("numeric", 2, 1)
    assert (rows["day"]["threshold"], rows["at"]["threshold"]) == (
        "2024-01-02",
        "2024-01-01T11:00:00Z",
    )


def test_rows_without_a_target_are_left_out_and_counted(csv):
    result = run("fit", csv("a,y\nu,A\nv,\nw,B\n"))
    assert "Left out 1 of 3 rows" in result.stderr
    assert result.stdout.startswith("y  (2 rows")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", [], "is empty"),
        ("a,y\n", [], "0 rows"),
        ("a,a,y\n1,2,A\n", [], "named 'a'"),
        ("a,y\n1,A\n2,B,3\n", [], "Line 3 of"),
        ("a,y\n1,A\n", ["--target", "z"], "no column 'z' for --target. The columns are 'a', 'y'"),
        ("a,y\n1,A\n", ["--target", "y", "--drop", "y"], "'y' is the target"),
        ("a,y\n1,0.5\n2,1.5\n", ["--criterion", "gini"], "'y' is continuous"),
    ],
)
def test_errors_are_one_line(csv, text, options, message):
    result = run("scan", csv(text), *options)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr
