"""Compiles the kernels whenever the package is built or installed from source."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class KernelsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        if os.environ.get("FASTTREE_SKIP_BUILD"):
            return
        command = [sys.executable, "-B", "-m", "fasttree.kernels.build"]
        if version != "editable":
            # A wheel, or an image that it is installed in, may move to another processor.
            self._folder = TemporaryDirectory()
            command += ["--all", "--folder", self._folder.name]
            build_data["force_include"][self._folder.name] = "fasttree/kernels/built"
            # The code uses only Python's stable interface, so it suits every version.
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data |= {"pure_python": False, "tag": f"py3-none-{platform}"}
        # With these, numba would compile other code than was tested, or none.
        variables = {key: text for key, text in os.environ.items() if not key.startswith("NUMBA_")}
        subprocess.run(command, cwd=Path(self.root), env=variables, check=True)
