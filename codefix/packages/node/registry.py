"""What the registry knows of a package's releases."""

import re
from typing import Any

from msgspec import Struct

from codefix.packages.interface import PackageError
from codefix.packages.node.client import Client
from codefix.packages.node.documents import decode
from codefix.packages.node.graph import Copy
from codefix.packages.node.manifest import Manifest, strings_in
from codefix.packages.node.ranges import NAME
from cypherfix_core.versions import Version, parse_version

_DEEPEST_EXPORT = 8


class Release(Manifest, frozen=True, rename="camel"):
    version: str = ""
    type: Any = None
    main: Any = None
    exports: Any = None

    def spec_of(self, alias: str) -> str | None:
        return next((spec for _, name, spec in self.declared if name == alias), None)

    @property
    def is_esm_only(self) -> bool:
        """Whether `require` finds no CommonJS in it."""
        entries = list(strings_in(self.exports or self.main or "index.js", _DEEPEST_EXPORT))
        modules = (".mjs", ".js") if self.type == "module" else (".mjs",)
        return bool(entries) and not any(
            "require" in keys or not ("import" in keys or file.endswith((*modules, ".json", ".ts")))
            for keys, file in entries
        )


class _Answer(Struct, frozen=True):
    releases: list[Release] | Release


_FIELDS = (
    *("name", "version", "type", "main", "exports"),
    *("dependencies", "optionalDependencies", "peerDependencies"),
)


class Registry:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._known: dict[tuple[str, str], list[Release]] = {}

    def since(self, copy: Copy, also: str = "") -> list[Release]:
        """The copy's own release and the later ones, in order. `also` may name a pre-release."""
        wanted = f">={copy.version}" + (f" || {also}" if "-" in also else "")
        if (copy.name, wanted) not in self._known:
            self._known[copy.name, wanted] = self._view(copy, wanted)
        return self._known[copy.name, wanted]

    def release(self, name: str, version: str) -> Release | None:
        """Among those that were asked for so far."""
        lists = (releases for (its, _), releases in self._known.items() if its == name)
        return next((one for found in lists for one in found if one.version == version), None)

    def _view(self, copy: Copy, wanted: str) -> list[Release]:
        if not re.fullmatch(NAME, copy.name) or not parse_version(copy.version, "npm"):
            raise PackageError(f"{copy} is not a release on a registry", is_final=True)
        # Without --force, npm obeys a `devEngines` that asks for another tool.
        options = ("--json", "--force", "--loglevel=error", "--workspaces=false")
        output = self._client.run("npm", "view", *options, "--", f"{copy.name}@{wanted}", *_FIELDS)
        start = re.search(r"^[\[{]", output, re.MULTILINE)
        answer = f'{{"releases": {output[start.start() :] if start else []}}}'
        found = decode(f"the registry's {copy.name}.json", answer, _Answer).releases
        releases = found if isinstance(found, list) else [found]
        return sorted(releases, key=lambda release: ordered(release.version))


def ordered(version: str) -> Version:
    if (parsed := parse_version(version, "npm")) is None:
        raise PackageError(f"{version} is not a version")
    return parsed
