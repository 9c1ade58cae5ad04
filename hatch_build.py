"""Builds the web app into the wheel, where Node.js is at hand."""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

STATIC = "cypherfix/api/static"
FONT_LICENSE = "node_modules/@fontsource-variable/inter/LICENSE"
SECONDS = 600


class WebApp(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        if version == "editable":  # `make webapp` builds it in place
            return
        try:
            build_data["force_include"][str(self._build(Path(self._scratch.name)))] = STATIC
        except (OSError, subprocess.SubprocessError) as error:
            self.app.display_warning(f"The web app is left out: {error}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()

    def _build(self, scratch: Path) -> Path:
        """In a copy, which leaves a checkout's own packages as they are."""
        if subprocess.run(["sh", Path(self.root, "scripts/has-node")]).returncode:
            raise OSError("it needs npm and Node.js 20.19, 22.12 or newer")
        source = scratch / "webapp"
        ignore = shutil.ignore_patterns("node_modules")
        shutil.copytree(Path(self.root, "webapp"), source, ignore=ignore)
        install = ["ci", "--include=dev", "--ignore-scripts", "--prefer-offline", "--no-audit"]
        for command in (install, ["run", "build"]):
            subprocess.run(["npm", *command], cwd=source, check=True, timeout=SECONDS)
        # Vite lists the licences of what scripts import, and only a style sheet names the font.
        shutil.copy(source / FONT_LICENSE, scratch / STATIC / "license-inter.txt")
        return scratch / STATIC
