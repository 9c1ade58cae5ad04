"""Manuscripts that authors upload."""

import subprocess


def word_count(path: str) -> int:
    output = subprocess.check_output(f"wc -w {path}", shell=True, text=True)
    return int(output.split()[0])
