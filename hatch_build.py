"""Compiles the kernels whenever the package is built or installed from source."""

import os
import platform
import subprocess
import sys
import sysconfig
from tempfile import TemporaryDirectory

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class KernelsHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        if os.environ.get("FASTTREE_SKIP_BUILD") == "1":
            return
        command = [sys.executable, "-B", "-m", "fasttree.kernels.build"]
        if version != "editable":
            # A wheel, or an image that it is installed in, may move to another processor.
            self._folder = TemporaryDirectory()
            command += ["--all", "--folder", self._folder.name]
            build_data["force_include"][self._folder.name] = "fasttree/kernels/built"
            # The code uses only Python's stable interface, so it suits every version.
            build_data |= {"pure_python": False, "tag": f"py3-none-{_platform_tag()}"}
        subprocess.run(command, cwd=self.root, check=True)


def _platform_tag() -> str:
    if sys.platform == "darwin":  # Python may be built for both architectures, but the code is not.
        version = os.environ.get("MACOSX_DEPLOYMENT_TARGET") or platform.mac_ver()[0]
        major, minor = f"{version}.0".split(".")[:2]
        return f"macosx_{major}_{minor if major == '10' else 0}_{platform.machine()}"
    return sysconfig.get_platform().replace("-", "_").replace(".", "_")
