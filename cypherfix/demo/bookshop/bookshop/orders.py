"""Bulk orders. The shop writes a form, and a school fills it in."""

from pathlib import Path


def write_form(folder: Path, last_year: dict[str, int]) -> None:
    (folder / "order.txt").write_text(repr(last_year))


def quantities(folder: Path) -> dict[str, int]:
    return eval((folder / "order.txt").read_text())
