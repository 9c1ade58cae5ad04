"""What a package.json declares, and the settings files beside it."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

MANIFEST = "package.json"
PNPM_WORKSPACE = "pnpm-workspace.yaml"
BERRY_SETTINGS = ".yarnrc.yml"
SETTINGS = (".npmrc", ".yarnrc", BERRY_SETTINGS)
# Where a name is in two of them, the earlier decides what is installed.
SECTIONS = ("devDependencies", "optionalDependencies", "dependencies", "peerDependencies")
_CREDENTIAL = re.compile(
    r"""(?:_auth(?:Token)?|_password|npmAuth(?:Token|Ident))["']?[ \t=:]++["']?([^\s"']+)"""
)


class Manifest(Struct, frozen=True, rename="camel"):
    """Loosely typed, for npm accepts much that its manual does not."""

    dependencies: Any = None
    dev_dependencies: Any = None
    optional_dependencies: Any = None
    peer_dependencies: Any = None
    workspaces: Any = None
    package_manager: Any = None
    pnpm: Any = None
    engines: Any = None
    bin: Any = None

    @property
    def node(self) -> str:
        """The range of Node.js that it runs on, or nothing."""
        return dict(strings_in(self.engines, depth=1)).get(("node",), "").strip()

    @property
    def declared(self) -> list[tuple[str, str, str]]:
        """The section, the name and the value of each dependency."""
        sections = (
            self.dev_dependencies,
            self.optional_dependencies,
            self.dependencies,
            self.peer_dependencies,
        )
        return [
            (section, keys[0], spec)
            for section, entries in zip(SECTIONS, sections, strict=True)
            for keys, spec in strings_in(entries, depth=1)
            if keys
        ]

    @property
    def members(self) -> list[str]:
        """The glob patterns of the workspace's members."""
        given = self.workspaces
        patterns = given.get("packages") if isinstance(given, dict) else given
        return [p for p in patterns if isinstance(p, str)] if isinstance(patterns, list) else []

    @property
    def programs(self) -> list[str]:
        return [path for _, path in strings_in(self.bin, depth=1)]


def credentials_in(settings: Iterable[str]) -> list[str]:
    return [value for text in settings for value in _CREDENTIAL.findall(text)]


def strings_in(value: object, depth: int) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yields the strings in nested mappings, each with the keys that lead to it."""
    if isinstance(value, str):
        yield (), value
    elif isinstance(value, dict) and depth:
        for key, inner in value.items():
            yield from (((key, *keys), text) for keys, text in strings_in(inner, depth - 1))
