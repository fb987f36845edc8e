"""Has make build the library and the command for a wheel. The Makefile is the one description."""

import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Make(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.folder = tempfile.TemporaryDirectory()
        # An editable package is imported from the checkout, so its library must lie there too.
        is_editable = version == "editable"
        package = Path(self.root, "bindings/python/peaktag") if is_editable else self.folder.name
        native = Path(package, "native")
        command = ["make", "python-native", f"BUILD={self.folder.name}/build", f"NATIVE={native}"]
        if subprocess.run(command, cwd=self.root, check=False).returncode != 0:
            raise SystemExit("peaktag could not be built: the cause is above")
        platform = sysconfig.get_platform().replace("-", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        if not is_editable:
            build_data["force_include"][str(native)] = "peaktag/native"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.folder.cleanup()
