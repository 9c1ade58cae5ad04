"""Runs the host's ripgrep in a checkout, which has no say in what runs or how."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from cypherfix_core.llm.tools import ToolError
from sandbox.programs import find_program, trusted_folders

SECONDS = 30


def ripgrep(
    arguments: Sequence[str], folder: Path, seconds: float, stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes] | None:
    """None where it is not installed."""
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
