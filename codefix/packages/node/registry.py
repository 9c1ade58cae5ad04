"""What the registry knows of a package's releases."""

import re
from collections import defaultdict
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
        self._known: defaultdict[str, dict[str, Release]] = defaultdict(dict)
        self._asked_from: dict[str, Version] = {}

    def since(self, copy: Copy, also: str = "") -> list[Release]:
        """The copy's own release and the later ones, in order. `also` may be a pre-release."""
        if not re.fullmatch(NAME, copy.name) or not parse_version(copy.version, "npm"):
            raise PackageError(f"{copy} is not a release on a registry", is_final=True)
        start, known = ordered(copy.version), self._known[copy.name]
        asked_from = self._asked_from.get(copy.name)
        early = [one for one in (copy.version, also) if "-" in one and one not in known]
        if asked_from is None or start < asked_from or early:
            found = self._view(copy.name, " || ".join([f">={start}", *early]))
            known |= {release.version: release for release in found}
            self._asked_from[copy.name] = min(start, asked_from or start)
        versions = (version for version in sorted(map(ordered, known)) if version >= start)
        return [known[version.text] for version in versions]

    def release(self, name: str, version: str) -> Release | None:
        """Among those that were asked for so far."""
        return self._known[name].get(version)

    def _view(self, name: str, wanted: str) -> list[Release]:
        # Without --force, npm obeys a `devEngines` that asks for another tool.
        options = ("--json", "--force", "--loglevel=error", "--workspaces=false")
        output = self._client.run("npm", "view", *options, "--", f"{name}@{wanted}", *_FIELDS)
        start = re.search(r"^[\[{]", output, re.MULTILINE)
        answer = f'{{"releases": {output[start.start() :] if start else []}}}'
        found = decode(f"the registry's {name}.json", answer, _Answer).releases
        return found if isinstance(found, list) else [found]


def ordered(version: str) -> Version:
    if (parsed := parse_version(version, "npm")) is None:
        raise PackageError(f"{version} is not a version")
    return parsed
