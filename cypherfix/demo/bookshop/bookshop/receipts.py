"""Receipts, left in a file for the printer."""

import tempfile
from pathlib import Path


def spool(text: str) -> str:
    path = tempfile.mktemp(suffix=".txt")
    Path(path).write_text(text)
    return path
