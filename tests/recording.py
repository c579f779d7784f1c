"""A pytest plugin that writes down which of fasttree's functions each test called.

It sees into kernels only when the JIT is off. FASTTREE_CALLS names the JSON file to write.
"""

import json
import os
import sys
import threading
from collections import defaultdict
from pathlib import Path

import pytest

CALLS = defaultdict(set)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    codes = set()

    def record(frame, event, argument):
        codes.add(frame.f_code)  # Returning None leaves the function's lines untraced.

    threading.settrace(record)
    sys.settrace(record)
    try:
        return (yield)
    finally:
        sys.settrace(None)
        threading.settrace(None)
        CALLS[item.originalname] |= {f"{code.co_filename}:{code.co_name}" for code in codes}


def pytest_sessionfinish():
    calls = {test: sorted(functions) for test, functions in CALLS.items()}
    Path(os.environ["FASTTREE_CALLS"]).write_text(json.dumps(calls))
