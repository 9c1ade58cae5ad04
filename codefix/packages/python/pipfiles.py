"""Reads Pipfile and Pipfile.lock, and writes the lockfile as Pipenv does."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator

from packaging.markers import default_environment
from packaging.utils import canonicalize_name

from codefix.packages.interface import PackageError
from codefix.packages.python import ranges
from codefix.packages.python.entries import PinnedRelease
from codefix.packages.python.projects import git_address, strings, toml_of
from codefix.packages.python.requirements import TextFile
from codefix.packages.tables import Table, table, tables

SETTINGS = ("source", "requires", "scripts", "pipfile", "pipenv")
USUAL_CATEGORIES = {"packages": "default", "dev-packages": "develop"}


class Pipfile:
    def __init__(self, document: TextFile) -> None:
        self.data = toml_of(document)
        names = (name for name in (*USUAL_CATEGORIES, *self.data) if name not in SETTINGS)
        self.categories = {USUAL_CATEGORIES.get(one, one): table(self.data, one) for one in names}

    def digest(self, sources: object, spell: Callable[[str], str] = str) -> str:
        """What the lockfile records of it. Later Pipenvs spell each name in its normal form."""
        about = {
            "sources": self.data.get("source", sources),
            "requires": table(self.data, "requires"),
        }
        listed = {
            category: {spell(name): how for name, how in packages.items()}
            for category, packages in self.categories.items()
        }
        text = json.dumps(
            {"_meta": about} | listed, sort_keys=True, separators=(",", ":"), default=str
        )
        return hashlib.sha256(text.encode()).hexdigest()


class PipfileLock:
    def __init__(self, document: TextFile) -> None:
        self.document = document
        try:
            self._data = json.loads(document.text.removeprefix("\ufeff"))
        except (ValueError, RecursionError):
            raise PackageError(f"{document.path} is not valid JSON") from None
        if not (meta := table(self._data, "_meta")):
            raise PackageError(f"{document.path} is not a lockfile of Pipenv")
        self.meta = meta
        self.categories = {one: table(self._data, one) for one in self._data if one != "_meta"}

    def together(self, category: str = "default") -> Table:
        """A category's entries, and those of the usual two that it lacks."""
        found = (self.categories.get(one, {}) for one in ("develop", "default", category))
        return {canonicalize_name(name): how for each in found for name, how in each.items()}

    def encoded(self) -> bytes:
        text = self.document.text
        indent = re.search(r"\n([ \t]+)", text)
        new = json.dumps(self._data | self.categories, indent=indent and indent[1], sort_keys=True)
        return self.document.encode(
            new.replace("\n", self.document.newline) + text[len(text.rstrip()) :]
        )


def pins(entries: Table) -> Iterator[PinnedRelease]:
    """Those that come from an index."""
    for name, how in entries.items():
        version = ranges.exact(str(table(how).get("version", "")))
        if version and not _address(how):
            extras = frozenset(strings(how.get("extras")))
            hashes = tuple(strings(how.get("hashes")))
            yield PinnedRelease(canonicalize_name(name), version, extras, marker_of(how), hashes)


def set_markers(entries: Table, package: str, needed: str, python: str | None) -> None:
    """As Pipenv has them: where the release is needed, and the oldest Python that it supports."""
    parts = [f"({needed})" if python and " or " in needed else needed] if needed else []
    if python:
        parts.append(f"{ranges.python_variable(python)} >= '{python}'")
    for entry in (how for name, how in entries.items() if canonicalize_name(name) == package):
        entry.pop("markers", None)
        if parts:
            entry["markers"] = " and ".join(parts)


def requirement_lines(entries: Table) -> Iterator[str]:
    """In pip's notation, for a category of either file."""
    for name, given in entries.items():
        how = table(given) or {"version": given}
        extras = f"[{','.join(strings(how['extras']))}]" if how.get("extras") else ""
        marker = f" ; {marker_of(how)}" if marker_of(how) else ""
        if "://" in (address := _address(how)):
            yield f"{name}{extras} @ {address}{marker}"
        elif address:
            yield address + extras
        else:
            hashes = "".join(f" --hash={one}" for one in strings(how.get("hashes")))
            yield f"{name}{extras}{ranges.standard(str(how.get('version', '')))}{marker}{hashes}"


def index_lines(sources: object) -> list[str]:
    # uv asks the extra ones first, so a private package is not taken from a namesake on PyPI.
    in_order = sorted(tables(sources), key=lambda one: one.get("name") != "pypi")
    # Old Pipfiles name PyPI by a former address, which only redirects.
    urls = (str(one.get("url", "")).replace("//pypi.python.", "//pypi.") for one in in_order)
    valid = [url for url in urls if re.fullmatch(r"\S+://\S+", url)]
    return [f"--{'extra-' if place else ''}index-url {url}" for place, url in enumerate(valid)]


def _address(how: Table) -> str:
    if "git" in how:
        return git_address(how["git"], how.get("ref"), how)
    return str(how.get("path") or how.get("file") or "")


def marker_of(how: Table) -> str:
    parts = [f"{key} {how[key]}" for key in default_environment() if key in how]
    parts += [str(how["markers"])] if how.get("markers") else []
    return " and ".join(f"({one})" for one in parts)
