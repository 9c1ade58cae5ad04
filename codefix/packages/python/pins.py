"""Finds the ranges that manifests give a package, and raises them with no other byte changed."""

import re
from collections.abc import Callable, Iterable, Iterator
from posixpath import basename

from msgspec import Struct
from packaging.utils import canonicalize_name

from codefix.packages.interface import PackageError, Workdir
from codefix.packages.python import ranges
from codefix.packages.python.pipfiles import SETTINGS
from codefix.packages.python.projects import PROJECT_FILES, read_project, strings, toml_of
from codefix.packages.python.requirements import TextFile, load
from codefix.packages.tables import table
from cypherfix_core.lockfiles.requirements import lines_of

_CLAUSE = r"[=!<>~]+[\s\\]*[\w.!+*-]+"
_REQUIREMENT = re.compile(
    rf"(?P<name>\w[\w.-]*)\s*(?:\[[^\]]*\])?[\s\\(]*(?P<range>{_CLAUSE}(?:\s*,[\s\\]*{_CLAUSE})*)?"
)
_TOML_SECTION = re.compile(r"^[ \t]*\[+([^\]\n=]+)\]+[ \t]*(?:#.*)?\r?$", re.MULTILINE)
_POETRY_SECTION = re.compile(r"tool\.poetry\.(?:dev-|group\..+\.)?dependencies(?:\.(.+))?")
_PIPFILE_SECTION = re.compile(rf"(?!(?:{'|'.join(SETTINGS)})\b)[\w-]+(?:\.(.+))?")
_TABLE_ENTRY = re.compile(
    r"""^[ \t]*["']?(?P<name>[\w.-]+)["']?[ \t]*=[ \t]*"""
    r"""(?:["'](?P<range>[^"'\n]*)|(?P<tables>\{.*|\[(?s:.*?)\}[\s,]*\]))""",
    re.MULTILINE,
)
_TABLE_VERSION = re.compile(r"""\bversion\s*=\s*["'](?P<range>[^"'\n]*)""")


class WrittenRange(Struct, frozen=True, order=True):
    start: int
    range: str  # as it is written


def pins_in(document: TextFile, package: str) -> list[WrittenRange]:
    name = canonicalize_name(package)
    if basename(document.path) in PROJECT_FILES:
        return sorted({*_in_project(document, name), *_in_tables(document, name, _POETRY_SECTION)})
    if basename(document.path) == "Pipfile":
        return sorted(_in_tables(document, name, _PIPFILE_SECTION))
    return list(_in_requirements(document, name))


def ranges_of(workdir: Workdir, paths: Iterable[str], package: str) -> list[str]:
    return [pin.range for path in paths for pin in pins_in(load(workdir.read, path), package)]


def raise_pins(
    workdir: Workdir, paths: Iterable[str], package: str, target_for: Callable[[str], str | None]
) -> list[str]:
    """`target_for` gives a range's new floor, or None to leave it. Returns notes for a reviewer."""
    notes = []
    for path in paths:
        document = load(workdir.read, path)
        text = document.text
        for pin in reversed(pins_in(document, package)):
            if target := target_for(pin.range):
                new = ranges.raised(pin.range, target)
                text = text[: pin.start] + new + text[pin.start + len(pin.range) :]
                if "<" in pin.range and not ranges.admits(pin.range, target):
                    notes.append(f"{path} held {package} to `{pin.range}`, which is now `{new}`.")
        if text != document.text:
            workdir.write(path, document.encode(text))
    return notes


def _in_requirements(document: TextFile, name: str) -> Iterator[WrittenRange]:
    for line in lines_of(document.text):
        found = _REQUIREMENT.match(line.written)
        if not found or canonicalize_name(found["name"]) != name:
            continue
        if (requirement := line.requirement) is None:
            raise PackageError(f"the line for {name} in {document.path} is not a valid requirement")
        if requirement.url:
            raise PackageError(f"{document.path} takes {name} from an address, not by version")
        if found["range"]:
            yield WrittenRange(line.start + found.start("range"), found["range"])


def _in_project(document: TextFile, name: str) -> Iterator[WrittenRange]:
    project = read_project(document)
    lists = [*project.extras.values(), *project.groups.values()]
    if document.path.endswith(".toml"):
        uv = table(toml_of(document), "tool", "uv")
        lists += [strings(uv.get(f"{kind}-dependencies")) for kind in ("constraint", "override")]
    for found in (_REQUIREMENT.match(one) for items in lists for one in items):
        if found and found["range"] and canonicalize_name(found["name"]) == name:
            whole = rf"""^[ \t]*#.*|(?<![\w.-])({re.escape(found[0])})(?=[ \t)]*(?:["';#\r]|$))"""
            for place in re.finditer(whole, document.text, re.MULTILINE):
                if place[1]:
                    yield WrittenRange(place.start() + found.start("range"), found["range"])


def _in_tables(document: TextFile, name: str, sections: re.Pattern[str]) -> Iterator[WrittenRange]:
    text = document.text
    headings = list(_TOML_SECTION.finditer(text))
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        if not (section := sections.fullmatch(heading[1].strip())):
            continue
        span = heading.end(), following.start() if following else len(text)
        found: list[re.Match[str]] = []
        if section[1] is None:
            for entry in _TABLE_ENTRY.finditer(text, *span):
                if canonicalize_name(entry["name"]) == name:
                    inner = entry["tables"] and _TABLE_VERSION.finditer(text, *entry.span())
                    found += inner or [entry]
        elif canonicalize_name(section[1].strip("\"'")) == name:
            found += _TABLE_VERSION.finditer(text, *span)
        yield from (WrittenRange(one.start("range"), one["range"]) for one in found)
