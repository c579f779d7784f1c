"""No row or file is lost, and no value leaks."""

import datetime as dt
import errno
import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fasttree as ft
from tests.commands import predictions, run, write

COMMAND = [sys.executable, "-m", "fasttree"]
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and terminals")


@pytest.fixture
def model():
    run("fit", write("train.csv", "a,b,y\n1.5,u,P\n6.5,v,Q\n"), "-o", "model.json")
    return "model.json"


@pytest.mark.parametrize("learner", [ft.TreeClassifier(), ft.CARTClassifier(cp=0.05)])
def test_a_model_holds_no_values_that_it_does_not_test(learner):
    rng = np.random.default_rng(0)
    X = {
        "size": rng.random(2000),
        "born": [
            dt.date(1900, 1, 1) + dt.timedelta(k) for k in rng.integers(0, 9999, 2000).tolist()
        ],
        "town": rng.choice(["secret town", "secret city"], 2000),
    }
    y = (X["size"] > 0.5) ^ (rng.random(2000) < 0.1)
    if isinstance(learner, ft.TreeClassifier):
        X["mail"] = [f"secret{i}@example.org" for i in range(2000)]
    learner.fit(X, y).save("model.json")
    tree = ft.load("model.json")
    assert tree.tested_columns == (0,)
    assert b"secret" not in Path("model.json").read_bytes() + pickle.dumps(learner)
    assert tree.features[1].cuts is None or len(tree.features[1].cuts) == 0
    assert str(tree.why(X, y)) == str(learner.why(X, y))


def test_nor_the_spellings_of_a_files_other_columns():
    spellings = ["secret", "SECRET", "\uff53ecret"]
    rows = [f"{k},{spellings[k % 3]}word{k % 2},{'PQ'[k > 50]}" for k in range(20, 80)]
    run("fit", write("a.csv", "\n".join(["age,note,y", *rows])), "-o", "model.json")
    assert "word" not in Path("model.json").read_text("utf-8")


def test_predict_writes_a_row_for_each_row(model):
    assert predictions(model, write("t.csv", "a,b\n1.5,u\n,\n\n6.5,v\n,\n\n")) == list("PQQQ")
    assert predictions(model, write("t.csv", "brand,a\nShell,1\nBP,2\nTotal,3\n")) == list("PPP")


@pytest.mark.parametrize(("last", "n_rows"), [("Total,4.5,u", 4), ("Total,6,", 3), ("Total,,", 3)])
def test_only_a_row_that_adds_up_is_a_total(last, n_rows, recwarn):
    table = ft.read_table(write("t.csv", f"brand,a,b\nShell,1,u\nBP,2,v\nEsso,3,u\n{last}\n"))
    assert (len(table), len(recwarn)) == (n_rows, 1)
    assert ("is kept" if n_rows == 4 else "is left out") in str(recwarn[0].message)


@pytest.mark.parametrize("last", ["100%", "3.3%"])
def test_a_total_of_rounded_parts_or_an_average_is_left_out(last):
    rows = "".join(f"r{i},3.3%\n" for i in range(30))
    with pytest.warns(UserWarning, match="is left out"):
        assert len(ft.read_table(write("t.csv", f"region,share\n{rows}Total,{last}\n"))) == 30


@needs_posix
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_writing_to_standard_output_appends(model, name):
    with open(write("log", "earlier\n"), "a") as log:
        subprocess.run([*COMMAND, "export", model, "-o", name], stdout=log, check=True)
    assert Path("log").read_text("utf-8") == f"earlier\n{ft.load(model).to_text()}\n"


@needs_posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_an_interrupted_write_leaves_nothing(model, name):
    pl.DataFrame({"a": np.arange(5_000_000) / 7}).write_parquet("many.parquet")
    os.mkdir("out")
    command = [*COMMAND, "predict", model, "many.parquet", "--probabilities", "-o", "out/p.csv"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not os.listdir("out") and process.poll() is None:
            time.sleep(0.002)
        process.send_signal(getattr(signal, name))
        assert process.wait() == 130
    assert os.listdir("out") == []


@pytest.mark.parametrize(
    "command",
    [
        ["export", "model.json", "-o", "tree.jpg"],
        ["export", "model.json", "-o", "tree.xyz"],
        ["export", "model.json", "--format=text", "-o", "tree.pdf"],
        ["export", "model.json", "--format=sql", "-o", "tree.svg"],
        ["fit", "train.csv", "-o", "tree.onnx"],
    ],
)
def test_a_file_holds_what_its_name_says(model, command):
    result = run(*command)
    assert (result.exit_code, "End the name with" in result.stderr) == (1, True)
    assert not os.path.exists(command[-1])


def test_a_table_of_rules_needs_no_format(model):
    run("export", model, "-o", "rules.csv")
    assert len(pl.read_csv("rules.csv")) == 2


@needs_posix
def test_a_terminal_is_shown_escapes(model):
    import pty

    write("t.csv", "a,\x1b]0;name\x07\n1,\x1b[2J\x9b\n")
    screen, terminal = pty.openpty()
    subprocess.run([*COMMAND, "predict", model, "t.csv"], stdout=terminal, check=True)
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert shown.splitlines() == [rb"a,\x1b]0;name\x07,prediction", rb"1,\x1b[2J\x9b,P"]
    assert "\x1b[2J" in run("predict", model, "t.csv").stdout_bytes.decode()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("name", ["full.parquet", "full.csv"])
def test_a_full_disk_is_one_message(model, name):
    pl.DataFrame({"a": np.arange(100_000) / 7}).write_parquet("many.parquet")
    os.symlink("/dev/full", name)
    result = run("predict", model, "many.parquet", "-o", name)
    assert (result.exit_code, result.stderr) == (
        1,
        f"Error: {name}: {os.strerror(errno.ENOSPC)}.\n",
    )
