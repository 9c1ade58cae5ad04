"""Lists the packages that a manifest or a lockfile names, each with its line."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from posixpath import basename
from typing import NamedTuple

from cypherfix_core.errors import PackageError
from cypherfix_core.lockfiles import pom
from cypherfix_core.lockfiles.decoding import decode_toml
from cypherfix_core.lockfiles.go_mod import GoMod
from cypherfix_core.lockfiles.javascript.npm import NpmLock
from cypherfix_core.lockfiles.javascript.pnpm import PnpmLock
from cypherfix_core.lockfiles.javascript.yarn import YarnLock
from cypherfix_core.lockfiles.requirements import lines_of

NPM_LOCKFILES = ("npm-shrinkwrap.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock")

_REQUIREMENTS = re.compile(r"requirements[^/]*+(?<=\.txt)$|(?:^|/)requirements/[^/]++(?<=\.txt)$")
_JSON_KEY = re.compile(r'"([^"\n]++)"\s*+:\s*+\{')
_YAML_KEY = re.compile(r"""^  ['"]?(\S.*?)['"]?:(?: \{\})?$""", re.MULTILINE)
_TOML_NAME = re.compile(r'^ *+name = "([^"\n]++)"', re.MULTILINE)


class Entry(NamedTuple):
    name: str
    version: str  # a range in a requirements file or package.json; empty when it is not written
    line: int
    is_development: bool = False


def lists_packages(path: str, ecosystem: str) -> bool:
    is_known = basename(path) in _READERS.get(ecosystem, ())
    return is_known or (ecosystem == "PyPI" and bool(_REQUIREMENTS.search(path)))


def entries_in(path: str, text: str, ecosystem: str) -> list[Entry]:
    """Raises `PackageError` for a file that cannot be parsed."""
    return list(_READERS[ecosystem].get(basename(path), _requirements)(path, text))


def _npm(path: str, text: str) -> Iterator[Entry]:
    lock, line_of = NpmLock(path, text), _key_lines(_JSON_KEY, text)
    shipped = {str(copy) for key, copy in lock.copies.items() if not lock.is_development(key)}
    for key, copy in lock.copies.items():
        line = line_of(lock.as_written(key))
        yield Entry(copy.name, copy.version, line, is_development=str(copy) not in shipped)


def _pnpm(path: str, text: str) -> Iterator[Entry]:
    lock, line_of = PnpmLock(path, text), _key_lines(_YAML_KEY, text)
    development = lock.development()
    for key, copy in lock.copies.items():
        yield Entry(copy.name, copy.version, line_of(key), is_development=copy in development)


def _yarn(path: str, text: str) -> Iterator[Entry]:
    line_at = _offset_lines(text)
    for entry in YarnLock(path, text).entries:
        if copy := entry.copy:
            yield Entry(copy.name, copy.version, line_at(entry.start))


def _toml(path: str, text: str) -> Iterator[Entry]:
    packages, line_of = decode_toml(path, text).get("package"), _key_lines(_TOML_NAME, text)
    for package in packages if isinstance(packages, list) else ():
        match package:
            case {"name": str(name), "version": str(version)}:
                yield Entry(name, version, line_of(name))


def _requirements(_: str, text: str) -> Iterator[Entry]:
    line_at = _offset_lines(text)
    for line in lines_of(text):
        if requirement := line.requirement:
            yield Entry(requirement.name, str(requirement.specifier), line_at(line.start))


def _go(_: str, text: str) -> Iterator[Entry]:
    module = GoMod(text)
    for path, version in [*module.requirements.items(), *module.built()]:
        if version:
            yield Entry(path, version, module.line_of(path, version))


def _pom(path: str, text: str) -> Iterator[Entry]:
    if not (root := pom.parse(text.encode())).tag:
        raise PackageError(f"{path} cannot be parsed; mend it first")
    line_at = _offset_lines(text.encode().decode("latin-1"))  # an element's offset counts bytes
    for element in sorted(root.walk(), key=lambda one: one.start):
        if artifact := element.first("artifactId"):
            name = f"{element.text('groupId')}:{element.text('artifactId')}"
            version = element.text("version")
            is_literal = re.fullmatch(r"[\w.-]+", version)
            yield Entry(name, version if is_literal else "", line_at(artifact.start))


def _matches(pattern: str, _: str, text: str) -> Iterator[Entry]:
    """For the lockfiles that no upgrade reads, and for a package.json that has none."""
    line_at = _offset_lines(text)
    for match in re.finditer(pattern, text, re.MULTILINE):
        yield Entry(match[1], match[2], line_at(match.start(1)))


def _offset_lines(text: str) -> Callable[[int], int]:
    return partial(bisect, [0, *(end.end() for end in re.finditer("\n", text))])


def _key_lines(pattern: re.Pattern[str], text: str) -> Callable[[str], int]:
    """Parsers keep the order of keys but not their lines, so each call takes a key's next line."""
    line_at, lines = _offset_lines(text), defaultdict(list)
    for match in reversed(list(pattern.finditer(text))):
        lines[match[1]].append(line_at(match.start()))
    return lambda key: lines[key].pop() if lines[key] else 1


_READERS: dict[str, dict[str, Callable[[str, str], Iterable[Entry]]]] = {
    "PyPI": {
        **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock"), _toml),
        "Pipfile.lock": partial(_matches, r'"([\w.-]++)": \{[^{}]*?"version": "==([^"]++)"'),
    },
    "npm": {
        **dict.fromkeys(("package-lock.json", "npm-shrinkwrap.json"), _npm),
        "pnpm-lock.yaml": _pnpm,
        "yarn.lock": _yarn,
        "package.json": partial(_matches, r'"((?:@[\w.~-]++/)?[\w.~-]++)": ?"([\d~^<>=*][^"]*+)"'),
    },
    "Go": {"go.mod": _go},
    "crates.io": {"Cargo.lock": _toml},
    "Maven": {
        "pom.xml": _pom,
        "gradle.lockfile": partial(_matches, r"^([\w.-]++:[\w.-]++):([^=\s]++)="),
    },
    "RubyGems": {"Gemfile.lock": partial(_matches, r"^    (\S++) \((\d[\w.]*+)")},
    "Packagist": {
        "composer.lock": partial(_matches, r'"name": "([^"]++)",\s*+"version": "([^"]++)"')
    },
}
