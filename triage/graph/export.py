"""Reads a RedAmon project export, zipped or not, and loads it into the embedded engine."""

import json
import re
import zipfile
import zlib
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field

from cypherfix_core.errors import InputError
from cypherfix_core.records.findings import fingerprint
from cypherfix_core.records.repositories import Project
from triage.graph.queries import QUERY_NAMES, gc_paused, query_text
from triage.graph.redaction import SECRET_PROPERTIES, Redactor
from triage.graph.sources import SHARED_LABELS, SavedGraph

_NODES = "neo4j/nodes.json"
MAX_FILE_BYTES = 1 << 30  # after unzipping

_NODES_IN_ZIP = re.compile(r"(?P<folder>(?:[^/]+/)?)neo4j/nodes\.json")
_AGAIN = "export the project from RedAmon again"

T = TypeVar("T")


class Export(Struct, frozen=True):
    source: SavedGraph
    project: Project  # the tenant that the export is about, to be given to `run_query`


class Node(Struct, frozen=True, gc=False):
    labels: list[str]
    properties: dict[str, Any]
    id: str | int = field(name="_exportId")


class Relationship(Struct, frozen=True, gc=False):
    type: str
    start: str | int = field(name="startExportId")
    end: str | int = field(name="endExportId")


class _Settings(Struct, frozen=True):
    """All that is taken from project.json, which also holds tokens."""

    id: str = ""


def read_export(
    path: Path, wanted: Project | None
) -> tuple[list[Node], list[Relationship], Project]:
    """All that it holds, unmasked, and the tenant that it is about."""
    nodes = _parse(path, _NODES, list[Node])
    relationships = _parse(path, "neo4j/relationships.json", list[Relationship])
    if len({node.id for node in nodes}) < len(nodes):
        raise InputError(f"{path}: two nodes have the same _exportId; export the project again")
    return nodes, relationships, _tenant(path, nodes, wanted)


@gc_paused()
def load_export(
    path: Path,
    folder: Path,
    wanted: Project | None = None,
    on_read: Callable[[], object] = lambda: None,
) -> Export:
    """Saves the graph under the folder. `wanted` chooses when the export has several tenants.

    `on_read` is called once the export is known to be sound, with most of the work still to do.
    """
    from triage.graph import embedded  # slow to import, and `is_export` runs on every input

    nodes, relationships, project = read_export(path, wanted)
    on_read()

    # Only what a query names is saved, so a secret in any other property never reaches the disk.
    words = _vocabulary()
    redactor = Redactor(node.properties.get(name) for node in nodes for name in SECRET_PROPERTIES)
    positions: dict[str | int, int] = {}
    kept: list[embedded.Node] = []
    for node in nodes:
        if labels := _known_labels(tuple(node.labels)):
            positions[node.id] = len(kept)
            kept.append(embedded.Node(labels, redactor.properties(node.properties, words)))
    # An export leaves out the shared nodes that another project wrote, so an edge may dangle.
    edges = [
        embedded.Edge(positions[each.start], each.type, positions[each.end])
        for each in relationships
        if each.type in words and each.start in positions and each.end in positions
    ]
    del nodes, relationships, redactor  # the engine is about to make a copy of its own
    saved = embedded.save(kept, edges, folder / f"{fingerprint(path.resolve())}.kgl")
    return Export(saved, project)


@lru_cache
def _known_labels(labels: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(_vocabulary().intersection(labels), key=lambda x: (x == "Muted", x)))


@cache
def _vocabulary() -> frozenset[str]:
    texts = (re.sub(r"//.*", "", query_text(name)) for name in QUERY_NAMES)
    return frozenset(word for text in texts for word in re.findall(r"[A-Za-z]\w*", text))


def _tenant(path: Path, nodes: list[Node], wanted: Project | None) -> Project:
    owned = [node.properties for node in nodes if SHARED_LABELS.isdisjoint(node.labels)]
    tags = ((properties.get("project_id"), properties.get("user_id")) for properties in owned)
    pairs = {(p, u) for p, u in tags if isinstance(p, str) and isinstance(u, str)}
    tenants = {Project(*pair) for pair in pairs}
    if not owned:
        return wanted or Project("", "")
    if not tenants:
        raise InputError(f"{path}: no node has a project_id and a user_id; export it from RedAmon")
    if wanted in tenants:
        return wanted
    if len(tenants) == 1:
        return tenants.pop()
    exported = _parse(path, "project.json", _Settings, _Settings()).id
    for project_id in (wanted and wanted.id, exported):
        if len(matching := [tenant for tenant in tenants if tenant.id == project_id]) == 1:
            return matching[0]
    names = ", ".join(sorted(f"{tenant.id!r} of user {tenant.user!r}" for tenant in tenants)[:5])
    raise InputError(f"{path}: holds several projects ({names}); choose with --project and --user")


def is_export(path: Path) -> bool:
    """Whether this is an export's zip, or the very folder that it unzips to."""
    try:
        if path.is_dir():
            return (path / _NODES).is_file()
        with path.open("rb") as file:
            if file.read(4) != b"PK\x03\x04":
                return False
        with zipfile.ZipFile(path) as archive:
            return any(map(_NODES_IN_ZIP.fullmatch, _members(archive)))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return True  # most likely an export that was cut short, and reading it will say so
    except OSError:
        return False


def is_whole_export(path: Path) -> bool:
    """A zip that was cut short may have been any CI artifact, and is refused as one."""
    return is_export(path) and (path.is_dir() or zipfile.is_zipfile(path))


def _parse(path: Path, name: str, shape: type[T], default: T | None = None) -> T:
    """One JSON file of the export. Whatever the shape does not name is dropped."""
    try:
        content = _from_folder(path, name) if path.is_dir() else _from_zip(path, name)
        if content is not None:
            return msgspec.convert(json.loads(content), shape)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path}: the zip is damaged or cut short; {_AGAIN}") from error
    except RecursionError as error:
        raise InputError(f"{path}: {name} is nested too deeply; {_AGAIN}") from error
    except RuntimeError as error:
        problem = "the zip has a password or an unusual compression"
        raise InputError(f"{path}: {problem}; unzip it and give the folder") from error
    except OSError as error:
        raise InputError(f"{path}: cannot read {name}: {error.strerror or error}") from error
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {name} cannot be read ({error}); {_AGAIN}") from error
    if default is None:
        raise InputError(f"{path}: {name} is missing; {_AGAIN}")
    return default


def _from_folder(path: Path, name: str) -> bytes | None:
    if not (path / name).is_file():
        return None
    _check_size(path, name, (path / name).stat().st_size)
    return (path / name).read_bytes()


def _from_zip(path: Path, name: str) -> bytes | None:
    with zipfile.ZipFile(path) as archive:
        members = _members(archive)
        folders = [match["folder"] for match in map(_NODES_IN_ZIP.fullmatch, members) if match]
        if len(folders) > 1:
            raise InputError(f"{path}: holds {len(folders)} exports; unzip it and give one of them")
        member = members.get("".join(folders) + name)
        if member is None:
            return None
        _check_size(path, name, member.file_size)
        with archive.open(member) as file:
            return file.read(member.file_size + 1)  # bounded even if the stated size is a lie


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    # PowerShell 5 writes backslashes into the names.
    return {member.filename.replace("\\", "/"): member for member in archive.infolist()}


def _check_size(path: Path, name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        limit = f"{MAX_FILE_BYTES >> 20} MiB"
        raise InputError(f"{path}: {name} is larger than {limit}; read the graph with --neo4j")
