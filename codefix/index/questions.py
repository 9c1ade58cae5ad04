"""What the index can be asked. Each is also the arguments of a tool."""

from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta, Struct


class Symbols(Struct, frozen=True):
    """Lists the classes, functions and methods of one file, with their lines."""

    file_path: str


class FindDefinition(Struct, frozen=True):
    """Finds where a class, function, method or constant is defined."""

    symbol: str
    scope: Annotated[str, Meta(description="Only below this directory.")] = "."


class FindReferences(Struct, frozen=True):
    """Finds where a name is used, leaving out its definitions, comments and strings."""

    symbol: str
    file_path: Annotated[str, Meta(description="Only in this file or directory.")] = "."


class RepoMap(Struct, frozen=True):
    """Outlines the files that matter most to the finding, ranked by how code refers to code."""

    max_tokens: Annotated[int, Meta(ge=1)] = 2000
    focus_paths: Annotated[
        tuple[str, ...], Meta(description="Lean toward these, in place of the finding's files.")
    ] = ()


Question = Symbols | FindDefinition | FindReferences | RepoMap

# The files that one session has changed so far; None for one that it deleted.
Overlay = Mapping[str, bytes | None]
