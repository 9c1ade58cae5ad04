"""Finds the hosts that a manifest, a lockfile or a package tool's settings download from.

An address that is spelled oddly is kept as it is spelled, so it never passes for a usual one.
"""

import re
import tomllib
from collections.abc import Callable, Iterator
from functools import partial
from posixpath import basename
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from codefix.packages.interface import PackageError
from codefix.packages.python.projects import read_project
from codefix.packages.python.requirements import TextFile, is_requirements_file, load
from cypherfix_core.lockfiles.decoding import decode
from cypherfix_core.lockfiles.go_mod import GoMod
from cypherfix_core.lockfiles.requirements import lines_of

_Reader = Callable[[TextFile], Iterator[str]]  # of the lines that could hold an address

_URL = re.compile(r"(?i)(?::[/\\]{2}|\b(?:https?|ftp):(?![/\\]{2})[/\\]?)(?=([^/?#]*))")
_SSH = re.compile(r"(?<![\w./:-])[\w.-]+@([\w-]+(?:\.[\w-]+)+):[\w/~]")
_SERVER_SETTING = re.compile(r"(?i)(?:registry(?:Server)?|proxy)[\"']?\s*=\s*([^\s:]*[$\\].*)")
# It names an index. The crates come from another host, and the forge's other users are strangers.
_CARGO_INDEX = re.compile(r"\bregistry\+\w+://([^\s)]+)")
_FORGES = {
    "github": "github.com",
    "gist": "gist.github.com",
    "gitlab": "gitlab.com",
    "bitbucket": "bitbucket.org",
}
_NPM_SHORTHAND = re.compile(rf"\s*(?:({'|'.join(_FORGES)}):.*|\w[\w.-]*/[\w.-]+(?:#.*)?)\s*", re.I)
_NPM_SPECS = re.compile(r"(?m)^(?!patched)(\w*[dD]ependencies|overrides|resolutions|catalogs?)\n")
_ESCAPE = re.compile(r"\\(?:u00|x|U000000)([0-7][0-9a-fA-F])|\\(?=/)")
_COMMENT = re.compile(r"^\s*(?:[#;]|//(?!\S*:))")
_COMPILED_BY = re.compile(r"(?m)^#\s+(?:pip-compile|uv pip compile|uv export)\b.*")
_SETUPTOOLS_LINKS = re.compile(r"(?:dependency.links|index.url|find.links)\W*=(?:.*\n[ \t]+)*.*")
_POM_PROSE = re.compile(
    r"url|name|description|scm|licenses|developers|contributors|organization|mailingLists"
    r"|(issue|ci|distribution)Management"
)


def names_downloads(path: str) -> bool:
    return _reader(path) is not None


def download_hosts(path: str, content: bytes) -> set[str]:
    """Returns the hosts, with any port. A file of unknown name is read as requirements."""
    document = TextFile(path, content.decode(errors="replace"), "utf-8")
    try:
        document = load(lambda _: content, path)
        lines = list((_reader(path) or _requirements)(document))
    except (PackageError, ValueError, RecursionError, ParseError):  # Its tool may be less strict.
        lines = list(_plain(document))
    return {host for line in lines for text in {line, unquote(line)} for host in _hosts_in(text)}


def _hosts_in(line: str) -> Iterator[str]:
    yield from _CARGO_INDEX.findall(line)
    line = _CARGO_INDEX.sub("", line)
    for authority in _URL.findall(line):
        words = (authority if "\\" in authority else authority.rpartition("@")[2]).split()
        if words and (host := words[0].rstrip("\"',;)]>").lower()):
            yield host.removesuffix(":443")
    yield from (host.lower() for host in _SSH.findall(line))
    yield from _SERVER_SETTING.findall(line)  # put together from variables or escapes


def _plain(document: TextFile) -> Iterator[str]:
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else "", document.text)
    return (line for line in re.split(r"[\r\n]", text) if not _COMMENT.match(line))


def _requirements(document: TextFile) -> Iterator[str]:
    yield from (line.text for line in lines_of(document.text))
    yield from _COMPILED_BY.findall(document.text)  # An upgrade takes its indexes from there.


def _setuptools(document: TextFile) -> Iterator[str]:
    project = read_project(document)
    yield from (line for lines in project.extras.values() for line in lines)
    yield from _SETUPTOOLS_LINKS.findall(document.text)


def _go(document: TextFile) -> Iterator[str]:
    """Required modules come from the proxy. See `go_module_hosts`."""
    replacements = GoMod(document.text).replacements
    return (f"://{one.new}" for one in replacements if one.new_version)


def go_module_hosts(content: bytes) -> set[str]:
    """Returns the hosts of the modules that a go.mod requires."""
    return {path.split("/")[0] for path in GoMod(content.decode(errors="replace")).requirements}


def _pom(document: TextFile) -> Iterator[str]:
    def name(element: Element) -> str:
        return element.tag.rpartition("}")[2]

    parts = [one for one in fromstring(document.text) if not _POM_PROSE.fullmatch(name(one))]
    elements = [element for part in parts for element in part.iter()]
    values = {name(one): one.text or "" for e in elements if name(e) == "properties" for one in e}
    for element in elements:
        text = re.sub(r"\$\{(.+?)\}", lambda f: values.get(f[1], f[0]), element.text or "")
        yield f"registry={text.strip()}" if name(element) == "url" else text


def _structured(matters: str, document: TextFile) -> Iterator[str]:
    """`matters` matches the start of the keys that lead to a value, each on a line of its own."""
    path, text = document.path, document.text
    is_toml = not path.endswith((".json", ".yaml", ".yml"))
    data = tomllib.loads(text) if is_toml else decode(path, text, dict[str, Any])
    wanted = re.compile(matters)
    for keys, value in _strings(data, ""):
        if wanted.match(keys):
            is_spec = not is_toml and _NPM_SPECS.search(keys)
            if is_spec and (short := _NPM_SHORTHAND.fullmatch(value)):
                value = f"://{_FORGES[(short[1] or 'github').lower()]}"
            *above, last = ["", *keys.splitlines()]
            yield from above
            yield last + "=" + re.sub(r"[\t\r\n]", "", value)  # as parsers of addresses do


def _strings(data: object, keys: str) -> Iterator[tuple[str, str]]:
    if isinstance(data, str):
        yield keys, data
    elif isinstance(data, list):
        for item in data:
            yield from _strings(item, keys)
    elif isinstance(data, dict):
        for key, value in data.items():
            yield from _strings(value, f"{keys}{' '.join(str(key).split())}\n")


_READERS: dict[str, _Reader] = {
    r"package\.(json|yaml)": partial(
        _structured,
        r"(\w*[dD]ependencies|overrides|resolutions|pnpm|packageManager|workspaces|catalogs?)\n",
    ),
    r"package-lock\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|\.yarnrc\.yml": partial(
        _structured, r"(?!packages\n.*\n(funding|deprecated|license)\n)"
    ),
    r"pyproject\.toml": partial(
        _structured,
        r"(project\n.*dependencies|dependency-groups|build-system|tool\n(uv|pdm|hatch\nenvs"
        r"|pip-tools|poetry\n(.*dependencies|group|source|requires-plugins)))\n",
    ),
    r"(uv|poetry|pdm|Cargo)\.lock|uv\.toml|poetry\.toml|Pipfile|Cargo\.toml|config(\.toml)?": (
        partial(
            _structured, r"(?!(workspace\n)?package\n(description|homepage|repository|doc.*)\n)"
        )
    ),
    r"composer\.json": partial(_structured, r"repositories\n"),
    r"setup\.(py|cfg)": _setuptools,
    r"go\.(mod|work)": _go,
    r"pom\.xml": _pom,
    r"yarn\.lock|\.(npm|yarn)rc|\.pnpmfile\.cjs|bunfig\.toml|pip\.(conf|ini)|Pipfile\.lock"
    r"|(maven|jvm)\.config|(maven|gradle)-wrapper\.properties|(build|settings)\.gradle(\.kts)?"
    r"|Gemfile(\.lock)?|composer\.lock|(?i:nuget\.config)|\.gitmodules": _plain,
}


def _reader(path: str) -> _Reader | None:
    name = basename(path)
    if name.startswith("config") and not path.removesuffix(name).endswith(".cargo/"):
        return _requirements if is_requirements_file(path) else None
    if path.endswith((".mvn/settings.xml", ".mvn/extensions.xml")):
        return _pom
    named = (reader for pattern, reader in _READERS.items() if re.fullmatch(pattern, name))
    return next(named, _requirements if is_requirements_file(path) else None)
