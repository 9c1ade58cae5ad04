"""What pyproject.toml, setup.cfg and setup.py say of a project, read without running anything."""

import ast
import configparser
import re
from collections.abc import Iterator
from posixpath import basename

from msgspec import Struct
from packaging.utils import canonicalize_name

from codefix.packages.interface import PackageError
from codefix.packages.python import ranges
from codefix.packages.python.requirements import TextFile
from codefix.packages.tables import Table, table, tables
from cypherfix_core.lockfiles.decoding import decode_toml
from cypherfix_core.python_parser import parsing_python

PROJECT_FILES = ("pyproject.toml", "setup.cfg", "setup.py")
MAIN = ""


class ProjectMetadata(Struct, frozen=True):
    name: str = ""
    version: str = ""
    extras: dict[str, list[str]] = {}  # with what it always needs under MAIN
    groups: dict[str, list[str]] = {}  # a group that is included stands as "[name]"
    entry_points: dict[str, list[str]] = {}
    python: str = ""  # the range that it supports


def read_project(document: TextFile) -> ProjectMetadata:
    readers = {"pyproject.toml": _from_pyproject, "setup.cfg": _from_cfg, "setup.py": _from_script}
    return readers[basename(document.path)](document)


def toml_of(document: TextFile) -> Table:
    return decode_toml(document.path, document.text)


def strings(data: object) -> list[str]:
    items = data.splitlines() if isinstance(data, str) else data
    if not isinstance(items, list | tuple):
        return []
    lines = (one.partition(" #")[0].strip() for one in items if isinstance(one, str))
    return [line for line in lines if line and not line.startswith("#")]


def _from_pyproject(document: TextFile) -> ProjectMetadata:
    data = toml_of(document)
    project, poetry = table(data, "project"), table(data, "tool", "poetry")
    extras = _lists(table(project, "optional-dependencies"))
    extras[MAIN] = strings(project.get("dependencies"))
    groups = {
        name: strings(items) + [f"[{one.get('include-group')}]" for one in tables(items)]
        for name, items in table(data, "dependency-groups").items()
    }
    groups.setdefault("dev", []).extend(strings(table(data, "tool", "uv").get("dev-dependencies")))
    groups["dev"] += poetry_requirements(table(poetry, "dev-dependencies"))
    for name, group in table(poetry, "group").items():
        groups.setdefault(name, []).extend(poetry_requirements(table(group, "dependencies")))
    main = table(poetry, "dependencies")
    extras[MAIN] += poetry_requirements({k: v for k, v in main.items() if not _is_optional(v)})
    for extra, names in table(poetry, "extras").items():
        wanted = set(map(canonicalize_name, strings(names)))
        chosen = {name: how for name, how in main.items() if canonicalize_name(name) in wanted}
        extras.setdefault(extra, []).extend(poetry_requirements(chosen))
    points = table(poetry, "plugins") | table(project, "entry-points")
    points["console_scripts"] = table(poetry, "scripts") | table(project, "scripts")
    entry_points = {
        group: [f"{name} = {to}" for name, to in table(named).items() if isinstance(to, str)]
        for group, named in points.items()
    }
    about = poetry | project
    python = _word(project, "requires-python") or _word(main, "python")
    return ProjectMetadata(
        _word(about, "name"), _word(about, "version"), extras, groups, entry_points, python
    )


def _is_optional(how: object) -> bool:
    return any(one.get("optional") for one in tables(how))


def poetry_requirements(dependencies: Table) -> Iterator[str]:
    for name, ways in dependencies.items():
        for how in [] if name == "python" else tables(ways) or [{"version": ways}]:
            extras = ",".join(strings(how.get("extras")))
            named = f"{name}[{extras}]" if extras else name
            if "path" in how:
                yield f"{how['path']}{named.removeprefix(name)}"
            elif "git" in how:
                revision = how.get("rev") or how.get("tag") or how.get("branch")
                yield f"{named} @ {git_address(how['git'], revision, how)}{_poetry_marker(how)}"
            elif "url" in how:
                yield f"{named} @ {how['url']}{_poetry_marker(how)}"
            else:
                yield f"{named}{ranges.standard(_word(how, 'version'))}{_poetry_marker(how)}"


def git_address(url: object, revision: object, how: Table) -> str:
    folder = f"#subdirectory={how['subdirectory']}" if how.get("subdirectory") else ""
    return f"git+{str(url).removeprefix('git+')}{f'@{revision}' if revision else ''}{folder}"


def _poetry_marker(how: Table) -> str:
    pythons = [*filter(None, map(_python_marker, re.split(r"\|+", _word(how, "python"))))]
    parts = [f"({' or '.join(pythons)})"] if len(pythons) > 1 else pythons
    parts += [f"sys_platform == '{how['platform']}'"] if "platform" in how else []
    parts += [f"({how['markers']})"] if "markers" in how else []
    return f" ; {' and '.join(parts)}" if parts else ""


def _python_marker(written: str) -> str:
    clauses = re.findall(r"([=!<>~]+)([^,]+)", ranges.standard(written))
    return " and ".join(f"{ranges.python_variable(to)} {sign} '{to}'" for sign, to in clauses)


def _from_cfg(document: TextFile) -> ProjectMetadata:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(document.text.removeprefix("\ufeff"))
    except configparser.Error:
        raise PackageError(f"{document.path} is not a valid configuration file") from None
    data = {name: dict(section) for name, section in parser.items()}
    nested = {key: table(data, f"options.{key}") for key in ("extras_require", "entry_points")}
    return _from_setuptools(table(data, "metadata") | table(data, "options") | nested)


def _from_script(document: TextFile) -> ProjectMetadata:
    try:
        with parsing_python():
            module = ast.parse(document.encode(document.text))
    except (SyntaxError, ValueError, RecursionError):
        return ProjectMetadata()
    known: Table = {}
    for node in module.body:
        if isinstance(node, ast.Assign) and isinstance(name := node.targets[0], ast.Name):
            known[name.id] = _value(node.value, known)
    for call in ast.walk(module):
        if isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] == "setup":
            return _from_setuptools({str(k.arg): _value(k.value, known) for k in call.keywords})
    return ProjectMetadata()


def _value(node: ast.expr | None, known: Table) -> object:
    """As much of it as is written out."""
    match node:
        case ast.Constant(value):
            return value
        case ast.Name(name):
            return known.get(name)
        case ast.List(items) | ast.Tuple(items):
            return [_value(item, known) for item in items]
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return {str(_value(key, known)): _value(value, known) for key, value in pairs}
        case ast.BinOp(left, ast.Add(), right):
            sides = (_value(left, known), _value(right, known))
            return [item for side in sides if isinstance(side, list) for item in side]
    return None


def _from_setuptools(given: Table) -> ProjectMetadata:
    extras = _lists(table(given, "extras_require"))
    extras[MAIN] = strings(given.get("install_requires"))
    for key in [key for key in extras if key.startswith(":")]:  # an old way to write a marker
        extras[MAIN] += [f"{one} ; {key[1:]}" for one in extras.pop(key)]
    groups = {"test": strings(given.get("tests_require"))}
    points = _lists(table(given, "entry_points"))
    name, version, python = (_word(given, key) for key in ("name", "version", "python_requires"))
    return ProjectMetadata(name, version, extras, groups, points, python)


def _lists(data: Table) -> dict[str, list[str]]:
    return {name: strings(items) for name, items in data.items()}


def _word(data: Table, key: str) -> str:
    return value if isinstance(value := data.get(key), str) else ""
