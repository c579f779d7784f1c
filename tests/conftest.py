import json
import os
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, settings

from fasttree.tuning import TUNING

# Small tables are here to test the compiled code. tests/kernels/ has the tests of the other way.
TUNING.interpreted_seconds = 0.0

ROOT = Path(__file__).parent.parent
REAL = ROOT.parent / "shared" / "cases" / "real"

# The first example waits for the compiler, so there are no deadlines.
settings.register_profile(
    "fasttree",
    max_examples=int(os.environ.get("FASTTREE_EXAMPLES", "500")),
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("fasttree")


def real_sets(task="classification"):
    """The public data sets beside the checkout, as test parameters."""
    if not REAL.is_dir():
        return [pytest.param(None, marks=pytest.mark.skip(reason="the real data sets are absent"))]
    index = json.loads((REAL / "index.json").read_text("utf-8"))
    return [
        pytest.param(info | {"name": name}, id=name)
        for name, info in index.items()
        if info["task"] == task
    ]


def read_real(info):
    text = dict.fromkeys(info["categorical"], pl.String)
    return pl.read_csv(REAL / info["file"], schema_overrides=text, infer_schema_length=None)
