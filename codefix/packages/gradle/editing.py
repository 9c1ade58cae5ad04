"""Changes the versions in Gradle's scripts, catalogs, properties and lockfiles, as text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from posixpath import basename

from codefix.packages.maven.tree import Dependency, is_released_with

LOCKFILE = "gradle.lockfile"

Texts = Mapping[str, str]  # decoded as Latin-1, which keeps every byte

_Q = "[\"']"
_NAME = r"[\w.-]++"
_VALUE = r"(?P<value>\$\{[^}\n]++\}|[\w.$+-]++)"
_VERSION = (
    r"\s*+,\s*+version(?P<ref>\.ref|\s*=\s*\{\s*ref)?\s*+[:=]\s*+"
    rf"(?:\{{\s*\w+\s*=\s*)?(?P<quote>{_Q})?"
)
_DECLARATIONS = tuple(
    re.compile(pattern + _VALUE)
    for pattern in (
        rf"(?P<quote>{_Q})(?P<group>{_NAME}):(?P<artifact>{_NAME}):",
        rf"module\s*+=\s*+{_Q}(?P<group>{_NAME}):(?P<artifact>{_NAME}){_Q}{_VERSION}",
        rf"group\s*+[:=]\s*+{_Q}(?P<group>{_NAME}){_Q}\s*+,\s*+"
        rf"name\s*+[:=]\s*+{_Q}(?P<artifact>{_NAME}){_Q}{_VERSION}",
        # A plug-in such as Spring Boot's brings the libraries of its own group and version.
        rf"\bid[\s(=]++{_Q}(?P<group>{_NAME}){_Q}\)?\s*+,?\s*+version(?P<ref>\.ref)?[\s(=]++(?P<quote>{_Q})?",
    )
)
_COMMENT = re.compile(r"^[ \t]*+(?://|#|/?\*).*", re.MULTILINE)


def with_version(texts: Texts, use: Dependency, version: str, release: str) -> Texts:
    """Sets the artifact's `version`, and the `release` of those that were released with it.

    A variable changes where it is defined, unless it would give others a version that is the
    artifact's alone.
    """
    places = {}
    for path, match in _declarations(texts):
        name = f"{match['group']}:{match.groupdict().get('artifact', '')}"
        for home, span, old in _sources(texts, path, match):
            is_literal = (home, span) == (path, match.span("value"))
            if (name, old) == (use.name, use.version) and (is_literal or version == release):
                places[home, span] = version
            elif is_released_with(use, name, old) and old != release:
                places.setdefault((home, span), release)
    changed = dict(texts)
    for (path, (start, end)), text in sorted(places.items(), reverse=True):
        changed[path] = changed[path][:start] + text + changed[path][end:]
    return changed


def _declarations(texts: Texts) -> Iterator[tuple[str, re.Match[str]]]:
    for path, text in texts.items():
        if path.endswith((".gradle", ".kts", ".toml", ".kt")):
            yield from ((path, m) for one in _DECLARATIONS for m in one.finditer(_code(text)))


def _sources(
    texts: Texts, path: str, match: re.Match[str]
) -> Iterator[tuple[str, tuple[int, int], str]]:
    """The literal itself, or each definition of the variable that stands in its place."""
    value, is_reference = match["value"], match.groupdict().get("ref")
    if match["quote"] and "$" not in value and not is_reference:
        yield path, match.span("value"), value
    elif words := [value] if is_reference else re.findall(r"\w++", value):
        definition = re.compile(
            rf"""(?<![\w-]){re.escape(words[-1])}{_Q}?\]?\s*+"""
            r"(?::\s*String\s*)?(?:[=:,]|by extra\()"
            rf"""\s*+(?:\{{\s*\w+\s*=\s*)?{_Q}?(\d[\w.+-]*+)"""
        )
        for home in [path] if is_reference else texts:
            yield from ((home, m.span(1), m[1]) for m in definition.finditer(_code(texts[home])))


def _code(text: str) -> str:
    return _COMMENT.sub(lambda comment: " " * len(comment[0]), text)


def with_constraints(script: str, wanted: Sequence[tuple[str, str]], *, is_managed: bool) -> str:
    """Each is a configuration and a "group:artifact:version". Groovy and Kotlin read it alike."""
    outer, inner = (
        ("dependencyManagement", "dependencies") if is_managed else ("dependencies", "constraints")
    )
    entries = dict.fromkeys(
        f'dependency("{artifact}")' if is_managed else f'add("{configuration}", "{artifact}")'
        for configuration, artifact in wanted
    )
    newline = "\r\n" if "\r\n" in script else "\n"
    step = match[1] if (match := re.search(r"\{\r?\n([ \t]+)\S", script)) else "    "
    opening = ["// Raised for security fixes.", f"{outer} {{", f"{step}{inner} {{", ""]
    lines = [*(step * 2 + entry for entry in entries), f"{step}}}", "}", ""]
    start, closing = newline.join(opening), newline.join(lines[-3:])
    if start in script and script.endswith(closing):
        return script.removesuffix(closing) + newline.join(lines)
    return script.rstrip("\r\n") + newline * 2 + start + newline.join(lines)


def locked(lockfile: bytes | None, name: str) -> list[str]:
    text = (lockfile or b"").decode("latin-1")
    return re.findall(rf"^{re.escape(name)}:([^=\s]+)=", text, re.MULTILINE)


def with_locked(texts: Texts, use: Dependency, version: str) -> Texts:
    """A range then resolves to this version, and not to its newest."""
    line = re.compile(rf"^{re.escape(f'{use.name}:{use.version}')}=", re.MULTILINE)
    return {
        path: line.sub(f"{use.name}:{version}=", text) if basename(path) == LOCKFILE else text
        for path, text in texts.items()
    }


def laid_out_like(old: bytes, new: bytes) -> bytes:
    """A lockfile with the heading and the line endings that it had."""
    heading = [line for line in old.splitlines() if line.startswith(b"#")]
    entries = [line for line in new.splitlines() if not line.startswith(b"#")]
    return (b"\r\n" if b"\r\n" in old else b"\n").join([*heading, *entries, b""])
