import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def server():
    """A connection to a PostgreSQL of the tests' own, or None if it is not installed."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not programs:
        yield None
        return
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


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Debian's package chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
