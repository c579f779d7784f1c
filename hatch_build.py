"""Compiles the kernels whenever the package is built or installed from source."""

import os
import platform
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
            build_data |= {"pure_python": False, "tag": f"py3-none-{_platform_tag()}"}
        # With these, numba would compile other code than was tested, or none.
        variables = {key: text for key, text in os.environ.items() if not key.startswith("NUMBA_")}
        subprocess.run(command, cwd=Path(self.root), env=variables, check=True)


def _platform_tag() -> str:
    if sys.platform == "darwin":  # Python may be built for both architectures, but the code is not.
        version = os.environ.get("MACOSX_DEPLOYMENT_TARGET") or platform.mac_ver()[0]
        return f"macosx_{version.partition('.')[0]}_0_{platform.machine()}"
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")
