"""The Python project that a file is part of: its code, its Python and its dependencies."""

import re
import tomllib
from collections.abc import Iterator
from functools import cached_property
from posixpath import basename, dirname

from cypherfix_core.file_roles import is_shipped
from cypherfix_core.records.repositories import Tree

Version = tuple[int, ...]

_MANIFEST = re.compile(r"pyproject\.toml|setup\.(py|cfg)|Pipfile|requirements[\w.-]*\.(txt|in)")
_NUMBER = r"(\d+(?:\.\d+){0,2})"
_PYTHON_RANGE = re.compile(r"^\s*(?:requires-python|python_requires|python)\s*=(.*)", re.MULTILINE)
_FLOOR = re.compile(rf"(?:>=?|==|~=?|\^|^\s*[\"'])\s*{_NUMBER}")
_RUNTIMES = {
    r"\.python-version|runtime\.txt": rf"^(?:python-)?{_NUMBER}",
    r"Dockerfile.*": rf"(?i)^FROM\s+(?:\S+\s+)?(?:\S+/)?python:{_NUMBER}",
}
_LATEST_PATCH = 99


class Project:
    def __init__(self, path: str, tree: Tree) -> None:
        self._tree = tree
        self._folders = list(_folders_of(path))

    @cached_property
    def code(self) -> dict[str, str]:
        """Its shipped Python files, without those of a project inside it or beside it."""
        paths = self._tree.paths
        roots = {
            dirname(path)
            for path in paths
            if basename(path) == "manage.py" or _MANIFEST.fullmatch(basename(path))
        }
        own = next((folder for folder in self._folders if folder in roots), "")
        return {
            path: self._read(path)
            for path in sorted(paths)
            if path.endswith(".py")
            and is_shipped(path)
            and next((folder for folder in _folders_of(path) if folder in roots), "") == own
        }

    def file_with(self, pattern: str) -> str | None:
        """A file of its code in which the pattern matches, outside a comment."""
        regex = re.compile(pattern, re.MULTILINE)
        for path, text in self.code.items():
            for match in regex.finditer(text):
                if "#" not in text[text.rfind("\n", 0, match.start()) + 1 : match.start()]:
                    return path
        return None

    @cached_property
    def oldest_python(self) -> Version | None:
        """Of those that it says it supports, or else that it says it runs on."""
        for folder in self._folders:
            manifests = self._texts(folder, _MANIFEST.pattern)
            ranges = (one for text in manifests for one in _PYTHON_RANGE.findall(text))
            if floors := [_version(one) for text in ranges for one in _FLOOR.findall(text)]:
                return min(floors)
            used = [
                (*_version(number), _LATEST_PATCH)[:3]  # "3.11" is whichever 3.11 is newest
                for names, pattern in _RUNTIMES.items()
                for text in self._texts(folder, names)
                for number in re.findall(pattern, text, re.MULTILINE)
            ]
            if used:
                return min(used)
        return None

    def oldest(self, package: str) -> Version | None:
        """The lowest version that it needs to run: empty for any, and none if it needs none."""
        asked = re.compile(rf"(?im)^{package}(?:\[.*?\])?(?![\w.-])([^;#\n]*)")
        for folder in self._folders:
            listed = [*self._texts(folder, r"requirements\.(txt|in)")]
            listed += map(_dependencies, self._texts(folder, r"pyproject\.toml|Pipfile"))
            if listed := list(filter(None, listed)):
                floors = map(_FLOOR.search, asked.findall("\n".join(listed)))
                return min((_version(one[1]) if one else () for one in floors), default=None)
        return None

    def _texts(self, folder: str, names: str) -> Iterator[str]:
        for path in self._tree.paths:
            if dirname(path) == folder and re.fullmatch(names, basename(path)):
                yield self._read(path)

    def _read(self, path: str) -> str:
        return (self._tree.read(path) or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _dependencies(toml: str) -> str:
    """As lines of a requirements file. Optional ones and those for development are left out."""
    try:
        data = tomllib.loads(toml)
        table = data.get("tool", {}).get("poetry", {}).get("dependencies", data.get("packages", {}))
        plain = (f"{name} '{wanted}" for name, wanted in table.items() if isinstance(wanted, str))
        return "\n".join([*data.get("project", {}).get("dependencies", ()), *plain])
    except (ValueError, TypeError, AttributeError):
        return ""


def _folders_of(path: str) -> Iterator[str]:
    """The nearest first."""
    while path:
        yield (path := dirname(path))


def _version(number: str) -> Version:
    return tuple(map(int, number.split(".")))
