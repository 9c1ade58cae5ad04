"""Harnesses in Python."""

from posixpath import dirname

from codefix.gate.attack.languages.interface import FOLDER, Build, Language
from codefix.packages.python import layout
from codefix.source.folders import Folder
from sandbox.interface import CHECKOUT

# It also runs in any Python that the harness starts. With PYTHONPATH alone, a project's
# `src/types.py` would hide the standard library's.
_SITECUSTOMIZE = """\
import os, sys

installs = [path for path in sys.path if path.endswith("-packages") and os.path.isdir(path)]
at = sys.path.index(installs[0]) if installs else len(sys.path)
sys.path[at:at] = {ahead!r}
sys.path += {behind!r}

# Installs are read-only, so those that came without bytecode would be compiled at every start.
folders = [os.path.join(path, name) for path in installs for name in os.listdir(path)]
packages = [folder for folder in folders if os.path.isfile(folder + "/__init__.py")]
if packages and not any(os.path.isdir(folder + "/__pycache__") for folder in packages):
    sys.pycache_prefix = {bytecode!r}
"""
_CHECK = "import sys; compile(open(sys.argv[1], 'rb').read(), sys.argv[1], 'exec')"


def _prepare(build: Build) -> None:
    root, reported = build.project.root, build.project.reported
    ahead, behind = list(layout.import_roots(root)), ["."]
    if reported and reported.endswith(".py"):
        # The folder that the reported file is imported from. A loose script's may hold a
        # `celery.py`, which is not meant to hide the package of that name.
        start = layout.discovery_start(Folder(root.tree, "."), reported)
        (behind if start == (dirname(reported) or ".") else ahead).append(start)
    startup = _SITECUSTOMIZE.format(
        ahead=[str(CHECKOUT / folder) for folder in dict.fromkeys(ahead)],
        behind=[str(CHECKOUT / folder) for folder in reversed(behind)],
        bytecode=str(FOLDER / "bytecode"),
    )
    build.env |= {
        "PYTHONPATH": dirname(build.write("python/sitecustomize.py", startup)),
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONUNBUFFERED": "1",
        # The order of a set, and the line number in a warning, would differ between two trees.
        "PYTHONHASHSEED": "0",
        "PYTHONWARNINGS": "ignore",
    }


def _compile(build: Build) -> tuple[str, ...]:
    build.require(build.place(".py", build.project.harness.source, "python3", "-ISc", _CHECK))
    return "python3", f"{build.project.inside / build.project.stem}.py"


LANGUAGE = Language(
    (".py",),
    _compile,
    sources=("python",),
    manifests=(
        *("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "manage.py"),
        *("requirements.txt", "requirements.in", "requirements/base.txt"),
    ),
    prepare=_prepare,
)
