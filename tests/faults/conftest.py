import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test works in a folder of its own, with a copy of the small files that went wrong."""
    shutil.copytree(Path(__file__).parent / "files", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
