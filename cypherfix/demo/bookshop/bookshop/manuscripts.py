"""Manuscripts that authors upload."""

import subprocess
from pathlib import Path


def word_count(path: Path) -> int:
    output = subprocess.check_output(f"wc -w {path}", shell=True, text=True)
    return int(output.split()[0])
