"""From a file to a saved model, its predictions and its score."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest

import fasttree as ft
from tests.commands import run, write
from tests.samples import MELONS


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_fit_says_what_it_assumed_and_saves():
    result = run("fit", MELONS, "-o", "model.json")
    assert "Classification of '好瓜', with 2 classes, on 17 rows" in result.stderr
    assert "Numeric: 密度, 含糖率." in result.stderr
    assert result.stdout.startswith(ft.load("model.json").to_text() + "\n\nChose ")
    assert "always the majority, scores 0.529" in result.stdout
    assert "classic trees: cart" in run("fit", MELONS, "--cp=0.1", "--algorithm=auto").stderr
    assert "variance" in run("scan", MELONS, "--target", "密度").stdout
    assert "Regression of '密度'" in run("fit", MELONS, "--target", "密度").stderr
    assert (
        "with 17 classes"
        in run("fit", MELONS, "--target", "密度", "--task", "classification").stderr
    )
    assert (
        "--task classification"
        in run("fit", MELONS, "--target", "密度", "--algorithm", "id3").stderr
    )
    assert "cv_error" in run("fit", MELONS, "--prune", "cv").stderr


def test_predict_keeps_rows_and_cells_and_uses_the_models_types():
    run(
        "fit",
        write("a.csv", "zip,size,y\n01000,1.50,Low\n1000,2,High\n1000,9,Low\nN1,2,Low\n"),
        "--algorithm",
        "id3",
        "-o",
        "model.json",
    )
    result = run(
        "predict",
        "model.json",
        write("b.csv", "note;size;zip\n=1+1;2,0;1000\n-5;NA;01000\n;2;777\n"),
        "--probabilities",
    )
    assert result.stdout.splitlines() == [
        "note,size,zip,prediction,probability_High,probability_Low",
        '\'=1+1,"2,0",1000,High,1.0,0.0',
        "-5,NA,01000,Low,0.0,1.0",
        ",2,777,Low,0.25,0.75",
    ]
    assert "1 of 3 rows had values that the tree never saw, in 'zip'" in result.stderr
    assert (
        "'size' has 'big' in line 2, but the tree needs numbers"
        in run("predict", "model.json", write("c.csv", "zip,size\n1,big\n")).stderr
    )
    assert "no column 'size'" in run("predict", "model.json", write("d.csv", "zip,n\n1,2\n")).stderr


def test_predict_matches_letter_case_and_defuses_labels_and_names():
    run("fit", write("a.csv", "a,y\nYes,=cmd\nNo,@x\n"), "-o", "model.json")
    run(
        "predict",
        "model.json",
        write("b.csv", "a,+b,prediction\nYES,1,p\nno,2,q\n"),
        "-o",
        "out.csv",
    )
    assert pl.read_csv("out.csv").to_dict(as_series=False) == {
        "a": ["YES", "no"],
        "'+b": [1, 2],
        "prediction": ["p", "q"],
        "prediction_": ["'=cmd", "'@x"],
    }


def test_a_model_from_python_reads_files():
    ft.CARTClassifier().fit({"flag": [True, False]}, [1, 0]).save("named.json")
    assert (
        run("predict", "named.json", write("a.csv", "flag\nFALSE\ntrue\n")).stdout
        == "flag,prediction\nFALSE,0\ntrue,1\n"
    )
    ft.CARTRegressor().fit([[0, 0], [0, 1]], [0.5, 2]).save("bare.json")
    assert (
        run("predict", "bare.json", write("b.csv", "p,q\n5,1\n")).stdout
        == "p,q,prediction\n5,1,2.0\n"
    )


def test_no_input_is_overwritten():
    text = "a,y\nu,A\nv,B\n"
    run("fit", write("a.csv", text), "-o", "model.json")
    os.link("a.csv", "twin.csv")
    for command in [
        ("predict", "model.json", "a.csv", "-o", "twin.csv"),
        ("predict", "model.json", "a.csv", "-o", "model.json"),
        ("fit", "a.csv", "-o", "./a.csv"),
    ]:
        result = run(*command)
        assert (result.exit_code, "would be lost" in result.stderr) == (1, True)
    assert pl.read_csv("a.csv").write_csv() == text
    assert ft.load("model.json").n_leaves == 2


def test_evaluate_classes():
    run("fit", write("a.csv", "a,y\nu,A\nu,A\nv,B\n"), "-o", "model.json")
    write("b.csv", "a,y,w\nu,A,1\nu,B,1\nv,B,4\nv,C,2\nv,,1\n")
    assert run("evaluate", "model.json", "b.csv").stdout.splitlines()[:7] == [
        "Accuracy 0.5000 on 4 rows. Always answering A scores 0.2500.",
        "Log loss 9.6373. For B: AUC 0.5000, KS 0.0000.",
        "",
        "actual \\ predicted  A  B  C",
        "A                   1  0  0",
        "B                   1  1  0",
        "C                   0  1  0",
    ]
    result = json.loads(run("evaluate", "model.json", "b.csv", "--weight", "w", "--json").stdout)
    assert result["accuracy"] == 5 / 8
    assert result["classes"][1] == {
        "class": "B",
        "support": 5,
        "precision": 4 / 6,
        "recall": 4 / 5,
        "f1": 8 / 11,
    }


def test_evaluate_regression():
    run("fit", write("a.csv", "a,w,y\nu,3,1.5\nv,1,3.5\n"), "--weight", "w", "-o", "model.json")
    result = json.loads(
        run("evaluate", "model.json", write("b.csv", "a,y\nu,1.5\nv,5.5\n"), "--json").stdout
    )
    assert (result["r2"], result["rmse"], result["mae"], result["baseline"]) == (0.5, 2**0.5, 1, 2)


def test_standard_input():
    command = [sys.executable, "-m", "fasttree", "scan", "-", "--json"]
    result = subprocess.run(
        command, input=MELONS.read_text("utf-8").encode("gbk"), capture_output=True, check=True
    )
    assert json.loads(result.stdout)[0]["column"] == "纹理"
    assert b"\x1b" not in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_sees_progress_and_ctrl_c_ends_a_long_fit():
    import pty

    x = np.arange(600_000)  # the class alternates, so each split takes off one row
    pl.DataFrame({"x": x / 2, "y": x % 2}).write_parquet("long.parquet")
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "fasttree", "fit", "long.parquet", "-o", "model.json"]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        seen = b""
        while b"Growing" not in seen:
            seen += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        deadline = time.monotonic() + 30  # against a hang; the fit itself would take minutes
        while b"Interrupted" not in seen and time.monotonic() < deadline:
            seen += os.read(screen, 4096)
        assert process.wait(30) == 130
    os.close(screen)
    assert b"Traceback" not in seen
    assert os.listdir() == ["long.parquet"]


def test_names_that_look_like_patterns():
    write("a.csv", "^a.*$,*,^y$\n1,u,A\n2,v,B\n3,v,B\n")
    assert run("fit", "a.csv", "--keep", "^a.*$", "-o", "model.json").exit_code == 0
    assert run("predict", "model.json", "a.csv").stdout.startswith(
        "^a.*$,*,^y$,prediction\n1,u,A,A"
    )
    assert run("evaluate", "model.json", "a.csv").stdout.startswith("Accuracy 1.0000")


def test_a_row_of_units_and_names_in_another_case():
    result = run(
        "fit",
        write("a.csv", "n,Size,Y\n,,\n-,-,\n1,5.5,A\n2,9.5,B\n3,5.5,A\n"),
        "--target",
        "y",
        "-o",
        "model.json",
    )
    assert "'n' only numbers the rows" in result.stderr
    assert run("evaluate", "model.json", write("b.csv", "SIZE,y\n9,B\n5,A\n")).stdout.startswith(
        "Accuracy 1.0000"
    )


def test_a_model_remembers_how_its_file_was_read():
    text = "p;y\n1,5;lo\n900,5;lo\n1.500,5;hi\n2.500,5;hi\n-999;hi\n"
    run("fit", write("a.csv", text), "--missing-value", "-999", "-o", "model.json")
    assert (
        run("predict", "model.json", write("b.csv", "p\n2.500\n-999\n")).stdout
        == "p,prediction\n2.500,hi\n-999,hi\n"
    )


def test_classes_that_look_like_fractions_stay_as_written():
    write("a.csv", "x,y\n1,0.5\n2,0.5\n8,1.50\n9,1.50\n")
    run("fit", "a.csv", "--task", "classification", "-o", "model.json")
    assert run("evaluate", "model.json", "a.csv").stdout.startswith("Accuracy 1.0000")
    assert (
        "Name a column of numbers"
        in run("scan", write("b.csv", "x,w,y\n1,u,A\n"), "--weight", "w").stderr
    )
