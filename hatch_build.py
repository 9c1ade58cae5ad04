"""Builds the web app into the wheel, where Node.js is at hand."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

STATIC = "cypherfix/api/static"
SECONDS = 600


class WebApp(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":  # `make webapp` builds it in place
            return
        self._scratch = tempfile.TemporaryDirectory()
        try:
            build_data["force_include"][str(self._build(Path(self._scratch.name)))] = STATIC
        except (OSError, subprocess.SubprocessError) as error:
            self.app.display_warning(f"The web app is left out, as it cannot be built: {error}")

    def _build(self, scratch: Path) -> Path:
        """In a copy, which leaves a checkout's own packages as they are."""
        source = scratch / "webapp"
        ignore = shutil.ignore_patterns("node_modules")
        shutil.copytree(Path(self.root, "webapp"), source, ignore=ignore)
        for command in (["ci", "--ignore-scripts", "--prefer-offline"], ["run", "build"]):
            subprocess.run(["npm", *command], cwd=source, check=True, timeout=SECONDS)
        return scratch / STATIC
