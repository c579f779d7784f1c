import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl
import psycopg
import pytest
from hypothesis import HealthCheck, settings

from fasttree.kernels.runtime.loading import built_kernels

pytest.register_assert_rewrite("tests.commands", "tests.comparing", "tests.export.engines")

ROOT = Path(__file__).parent.parent
# The folder of the public data sets. Without the variable, it is a path that is no folder.
REAL = Path(os.environ.get("FASTTREE_DATA") or os.devnull).absolute()
NO_DATA = "set FASTTREE_DATA to the folder of the public data sets"

# With built kernels, no test may compile: importing numba fails, here and in every child process.
NO_NUMBA = str(ROOT / "tests" / "no_numba")
if built_kernels():
    sys.path.insert(0, NO_NUMBA)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [NO_NUMBA, os.getenv("PYTHONPATH")]))

# Without them, the first example waits for the compiler, so there are no deadlines.
settings.register_profile(
    "fasttree",
    max_examples=int(os.environ.get("FASTTREE_EXAMPLES", "500")),
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("fasttree")


def real_sets(task="classification"):
    """The public data sets in the folder that FASTTREE_DATA names, as test parameters."""
    if not os.environ.get("FASTTREE_DATA"):
        return [pytest.param(None, marks=pytest.mark.skip(reason=NO_DATA))]
    index = json.loads((REAL / "index.json").read_text("utf-8"))
    return [
        pytest.param(info | {"name": name}, id=name)
        for name, info in index.items()
        if info["task"] == task
    ]


def read_real(info):
    text = dict.fromkeys(info["categorical"], pl.String)
    return pl.read_csv(REAL / info["file"], schema_overrides=text, infer_schema_length=None)


@pytest.fixture(scope="session")
def server():
    """A connection to a PostgreSQL of the tests' own. It skips the test if none is installed."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not programs:
        pytest.skip("needs Debian's package postgresql")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    user = "postgres" if os.geteuid() == 0 else None  # it will not run as root
    password = os.urandom(16).hex()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs[-1].with_name(program), "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "-U",
            "tests",
            "-A",
            "password",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-sync",
        )
        options = f"-h 127.0.0.1 -p {port} -k '' -F -c jit=off -c TimeZone=Asia/Shanghai"
        run("pg_ctl", "-o", options, "-l", "log", "start")
        try:
            address = {"host": "127.0.0.1", "port": port, "dbname": "postgres"}
            with psycopg.connect(
                **address, user="tests", password=password, autocommit=True
            ) as own:
                yield own
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(params=["embedded", "postgresql"])
def forms(request):
    """The engines that run a deployed tree. PostgreSQL may be absent, so it is its own case."""
    from tests.export import engines

    if request.param == "embedded":
        return engines.sqlite, engines.duck, engines.python, engines.check_onnx
    return (partial(engines.postgres, database=request.getfixturevalue("server")),)
