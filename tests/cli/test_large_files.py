"""A file read in parts gives what it gives when read whole."""

import datetime as dt
import gzip
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

from fasttree.cli.main import main
from tests.strategies import tuned

N = 600


def run(*arguments):
    with tuned(part_cells=4000, piece_bytes=3000):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def messy():
    rng = np.random.default_rng(0)
    x, days = rng.normal(size=N).round(4), rng.integers(0, 900, N)
    return pl.DataFrame(
        {
            "id": range(1, N + 1),
            "x": [None if i % 17 == 0 else value for i, value in enumerate(x.tolist())],
            "count": rng.integers(0, 10_000, N),
            "day": [f"{dt.date(2022, 1, 1) + dt.timedelta(int(k)):%d/%m/%Y}" for k in days],
            "answer": ["Yes", " no", "yes", "yes "] * (N // 4 - 1) + ["YES", "no", "?", "好的回答"],
            "code": ["1000", "20"] * (N // 2 - 1) + ["01000", "20"],
            "few": rng.choice(["1", "2.5", "NA"], N),
            "note": [f'line {i // 3}\n"quoted", too' for i in range(N)],
            "y": [
                None if i % 50 == 0 else "ab"[int(k)] for i, k in enumerate((x > 0) ^ (days > 700))
            ],
        }
    )


def save(table, folder, kind):
    path = folder / f"table.{kind}"
    if kind == "parquet":
        table.write_parquet(path)
        return path
    text = (
        table.write_csv(separator=";", decimal_comma=True) if kind == "txt" else table.write_csv()
    )
    content = f"A title\n\n{text}".encode("utf-16" if kind == "txt" else "utf-8")
    path.write_bytes(gzip.compress(content) if kind == "gz" else content)
    return path


@pytest.mark.parametrize(
    "options", [[], ["--target=x", "--weight=count"], ["--categorical=count", "--drop=note"]]
)
@pytest.mark.parametrize("kind", ["csv", "gz", "txt", "parquet"])
def test_scan(tmp_path, kind, options):
    path = save(messy(), tmp_path, kind)
    whole, streamed = (
        run("scan", path, "--json", *options, way) for way in ("--no-stream", "--stream")
    )
    assert "'id' only numbers the rows" in streamed.stderr
    for ours, theirs in zip(json.loads(streamed.stdout), json.loads(whole.stdout), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-12)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_fit_in_temporary_files(tmp_path, kind):
    command = (
        "fit",
        save(messy(), tmp_path, kind),
        "--algorithm=cart",
        "--max-depth=4",
        "--drop=note",
    )
    assert run(*command, "--scheduler=local").stdout == run(*command).stdout != ""
    assert "held-out rows" in run(*command[:2], "--scheduler=local").stdout
    assert "cannot run on Dask" in run(*command[:2], "--algorithm=c4.5", "--scheduler=local").stderr


def test_a_folder_and_a_large_file_are_streamed_unasked(tmp_path, monkeypatch):
    path = save(messy(), tmp_path, "parquet")
    expected = run("scan", path).stdout
    monkeypatch.setattr("fasttree.io.loader.Loaded.whole", None)
    with tuned(whole_file_cells=100):
        assert run("scan", path).stdout == run("scan", tmp_path).stdout == expected != ""


def test_errors_far_into_the_file(tmp_path):
    lines = ["x,y", *(f"{i % 9},{i % 2}" for i in range(5000))]
    for line, message in (("1,0,7", "Line 4001 of"), ("oops,0", "'x' has 'oops'")):
        (tmp_path / "t.csv").write_text("\n".join([*lines[:4000], line, *lines[4000:]]))
        assert message in run("scan", tmp_path / "t.csv", "--stream").stderr


def same_both_ways(path, *options):
    whole, streamed = (
        run("scan", path, "--json", *options, way) for way in ("--no-stream", "--stream")
    )
    for ours, theirs in zip(json.loads(streamed.stdout), json.loads(whole.stdout), strict=True):
        assert ours == pytest.approx(theirs, abs=1e-12)


def test_what_shows_only_late_in_a_file(tmp_path):
    start = dt.datetime(2024, 1, 1)
    lines = [
        f"{i * 7 if i > 900 else ''},{start + dt.timedelta(minutes=20 * i):%d/%m/%Y %H:%M},"
        f"{'0' * (i == 1400)}{i // 2},{i % 5 // 3}"
        for i in range(1500)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["late,at,code,y", *lines]))
    same_both_ways(tmp_path / "t.csv")


def test_folders_as_other_programs_write_them(tmp_path):
    folder = tmp_path / "run=7" / "table"
    frames = [
        pd.DataFrame({"t": ["a", "b"], "y": np.array([0, 1], np.int32)}, index=[5, 9]),
        pd.DataFrame({"t": [np.nan] * 3, "y": [0, 1, 1]}, index=[1, 7, 3]),
    ]
    for k, frame in enumerate(frames):
        (folder / f"k={k}").mkdir(parents=True)
        frame.to_parquet(folder / f"k={k}" / "0.parquet")
    rows = json.loads(run("scan", folder, "--target=y", "--json").stdout)
    assert {row["column"]: (row["levels"], row["missing"]) for row in rows} == {
        "t": (2, 3),
        "k": (2, 0),
    }
    same_both_ways(folder / "k=1" / "0.parquet")
    assert run("scan", folder / "k=1" / "0.parquet").stdout.startswith("y: ")
    frames[0].assign(z=1).to_parquet(folder / "k=1" / "1.parquet")
    assert "has the column 'z'" in run("scan", folder).stderr


@pytest.fixture
def model(tmp_path):
    (tmp_path / "fit.csv").write_text("x,y\n" + "".join(f"{i},{'ab'[i > 4]}\n" for i in range(10)))
    run("fit", tmp_path / "fit.csv", "--algorithm=cart", "--keep=x", "-o", tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.mark.parametrize("last", ["plain", "北京"])
def test_predict_writes_every_batch(tmp_path, model, last):
    rows = [(str(i % 10), "plain") for i in range(3000)] + [("4.75", last)]
    pl.DataFrame(rows, ["x", "note"], orient="row").write_csv(tmp_path / "new.csv")
    expected = [(x, note, "ab"[float(x) > 4.5]) for x, note in rows]
    for name in ("out.csv", "out.parquet"):
        run("predict", model, tmp_path / "new.csv", "-o", tmp_path / name)
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == expected
    assert pl.read_csv(tmp_path / "out.csv", infer_schema=False).rows() == expected
    start = b"x," if last.isascii() else b"\xef\xbb\xbfx,"
    assert (tmp_path / "out.csv").read_bytes().startswith(start)


def test_a_late_error_in_predict_leaves_the_old_output(tmp_path, model):
    (tmp_path / "new.csv").write_text("x,note\n" + "1,a\n" * 3000 + "oops,a\n")
    (tmp_path / "out.csv").write_text("old")
    result = run("predict", model, tmp_path / "new.csv", "-o", tmp_path / "out.csv")
    assert "'oops' in line 3002" in result.stderr
    assert (tmp_path / "out.csv").read_text() == "old"
