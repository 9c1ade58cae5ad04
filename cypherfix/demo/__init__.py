"""The demo's material: a small vulnerable web shop, and a graph export about it."""

import shutil
import sys
from pathlib import Path

from codefix.git.command import IDENTITY, git
from cypherfix_core.records.repositories import Repository
from sandbox.folders import remove_tree

EXPORT = Path(__file__).with_name("export")


def create_bookshop(folder: Path) -> Repository:
    """Makes the shop's git repository afresh. Its tests need only what CypherFix has installed."""
    remove_tree(folder)
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(__file__).with_name("bookshop"), folder, ignore=ignore)
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "--message=Open the bookshop", env=IDENTITY)
    venv = sys.prefix if sys.prefix != sys.base_prefix else None
    return Repository(name=str(folder), url=str(folder), venv=venv)
