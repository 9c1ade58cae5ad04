"""Runs the host's ripgrep in a checkout, ignoring any configuration that the checkout has."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from cypherfix_core.llm.tools import ToolError
from sandbox.programs import find_program, trusted_folders

SECONDS = 30


def ripgrep(
    arguments: Sequence[str], folder: Path, seconds: float, stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes] | None:
    """Returns None if ripgrep is not installed."""
    if (program := find_program("rg", trusted_folders())) is None:
        return None
    try:
        return subprocess.run(
            [program, "--no-config", *arguments],
            cwd=folder,
            env={},
            input=stdin,
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise ToolError(f"The search took over {SECONDS} s. Look in a smaller folder.") from None
