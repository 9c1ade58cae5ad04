"""Finds and parses the files of a project export, zipped or not."""

import json
import re
import zipfile
import zlib
from pathlib import Path
from typing import TypeVar

import msgspec

from cypherfix_core.errors import InputError

NODES = "neo4j/nodes.json"
MAX_FILE_BYTES = 1 << 30  # after unzipping

_NODES_IN_ZIP = re.compile(r"(?P<folder>(?:[^/]+/)?)neo4j/nodes\.json")
_AGAIN = "export the project from RedAmon again"

T = TypeVar("T")


def holds_graph(path: Path) -> bool:
    try:
        if path.is_dir():
            return (path / NODES).is_file()
        with path.open("rb") as file:
            if file.read(4) != b"PK\x03\x04":
                return False
        with zipfile.ZipFile(path) as archive:
            return any(map(_NODES_IN_ZIP.fullmatch, _members(archive)))
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return True  # most likely an export that was cut short, and reading it will say so
    except OSError:
        return False


def parse(path: Path, name: str, shape: type[T], default: T | None = None) -> T:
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
