"""What a Python install is to hold, as its manifests' `options` carry it."""

import msgspec
from msgspec import Struct

from codefix.packages.interface import Manifests


class LocalProject(Struct, frozen=True):
    """A project of the repository. Only its metadata is installed."""

    name: str
    version: str
    import_roots: tuple[str, ...]
    entry_points: dict[str, list[str]]


class Needs(Struct):
    requirements: list[str] = []
    constraints: list[str] = []
    own: list[LocalProject] = []
    sync: list[str] | None = None  # the options of `uv sync`, where there is a uv.lock
    pytest: bool = False
    problem: str = ""  # why the files cannot be installed


def needs_of(manifests: Manifests) -> Needs:
    return msgspec.json.decode(manifests.options[0], type=Needs)
