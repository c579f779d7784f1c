import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Debian's package chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
