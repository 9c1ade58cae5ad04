"""What the registry knows of a package's releases."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from posixpath import dirname
from typing import Any

from msgspec import Struct

from codefix.packages.interface import PackageError
from codefix.packages.javascript.client import SCRIPTS, Client
from codefix.packages.javascript.manifest import Manifest, strings_in
from cypherfix_core.lockfiles.decoding import decode
from cypherfix_core.lockfiles.javascript.graph import Copy
from cypherfix_core.lockfiles.javascript.ranges import NAME
from cypherfix_core.versions import Version, parse_version

_DEEPEST_EXPORT = 8
_BROUGHT = ("dependencies", "optionalDependencies")
_UNKNOWN_PACKAGE = ("E401", "E403", "E404")
_REPOSITORY = re.compile(r"([\w.-]+/[\w.-]+?)(?:\.git)?/?(?:#.*)?$")


class Release(Manifest, frozen=True, rename="camel"):
    version: str = ""
    type: Any = None
    main: Any = None
    exports: Any = None
    repository: Any = None
    deprecated: Any = None

    @property
    def peers(self) -> dict[str, str]:
        """Without those that it also brings along."""
        own = {name for section, name, _ in self.declared if section in _BROUGHT}
        named = strings_in(self.peer_dependencies, depth=1)
        return {keys[0]: spec for keys, spec in named if keys and keys[0] not in own}

    @property
    def source(self) -> str:
        """The owner and the name of the repository that it is made from, or nothing."""
        given = dict(strings_in(self.repository, depth=1))
        address = (given.get(()) or given.get(("url",), ""))[:500].partition("/tree/")[0]
        return found[1].lower() if (found := _REPOSITORY.search(address)) else ""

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
    releases: list[Release] = []
    error: str = ""
    message: str = ""


_FIELDS = (
    *("version", "type", "main", "exports", "engines", "repository", "deprecated"),
    *("dependencies", "optionalDependencies", "peerDependencies"),
)
_AT_ONCE = 200  # their names are one argument of a command


class Registry:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._known: defaultdict[str, dict[str, Release]] = defaultdict(dict)
        self._asked_from: dict[str, Version] = {}
        self._errors: dict[str, PackageError] = {}
        self._brief: dict[tuple[str, str], Release | None] = {}

    def since(self, copy: Copy, also: str = "") -> list[Release]:
        """The copy's own release and the later ones, in order. `also` may be a pre-release."""
        if not is_release(copy):
            raise PackageError(f"{copy} is not a release on a registry", is_final=True)
        self.fetch_since([copy], also)
        if error := self._errors.get(copy.name):
            raise error
        start, known = ordered(copy.version), self._known[copy.name]
        versions = (version for version in sorted(map(ordered, known)) if version >= start)
        return [known[version.text] for version in versions]

    def fetch_since(self, copies: Iterable[Copy], also: str = "") -> None:
        """Prepares `since` for all of them, with one command."""
        wanted = []
        for copy in filter(is_release, copies):
            start, asked_from = ordered(copy.version), self._asked_from.get(copy.name)
            known = self._known[copy.name]
            early = [one for one in (copy.version, also) if "-" in one and one not in known]
            if asked_from is None or start < asked_from or early:
                wanted.append((copy.name, " || ".join([f">={start}", *early])))
                self._asked_from[copy.name] = min(start, asked_from or start)
        for (name, _), found in self._look_up(wanted, is_full=True):
            self._known[name] |= {release.version: release for release in found}

    def known(self, name: str, version: str) -> Release | None:
        """Looks a release up among those that `since` has fetched."""
        return self._known[name].get(version)

    def release(self, name: str, version: str) -> Release | None:
        """None if the registry lacks it. It may have only what an install needs to know."""
        self.fetch([Copy(name, version)])
        return self.known(name, version) or self._brief.get((name, version))

    def fetch(self, copies: Iterable[Copy]) -> None:
        """Prepares `release` for all of them, with one command."""
        wanted = {
            (copy.name, copy.version)
            for copy in filter(is_release, copies)
            if copy.version not in self._known[copy.name]
        }
        for key, found in self._look_up(sorted(wanted - self._brief.keys()), is_full=False):
            self._brief[key] = next(iter(found), None)

    def _look_up(
        self, wanted: Sequence[tuple[str, str]], *, is_full: bool
    ) -> Iterator[tuple[tuple[str, str], list[Release]]]:
        client = self._client
        for start in range(0, len(wanted), _AT_ONCE):
            some, script = wanted[start : start + _AT_ONCE], client.script("releases.cjs")
            plan = {"wanted": some, "fields": _FIELDS, "isFull": is_full, "folder": dirname(script)}
            client.run("node", script, json.dumps(plan), env={"npm_config_workspaces": "false"})
            for index, (name, versions) in enumerate(some):
                text = client.text(f"{SCRIPTS}/{index}.json")
                answer = decode(f"the registry's {name}.json", text, _Answer)
                if answer.error:
                    said = client.masked(answer.message)[:300]
                    self._errors[name] = PackageError(f"npm failed to look up {name}: {said}")
                    if answer.error not in _UNKNOWN_PACKAGE:
                        raise self._errors[name]
                yield (name, versions), answer.releases


def is_release(copy: Copy) -> bool:
    return bool(re.fullmatch(NAME, copy.name) and parse_version(copy.version, "npm"))


def ordered(version: str) -> Version:
    if (parsed := parse_version(version, "npm")) is None:
        raise PackageError(f"{version} is not a version")
    return parsed
