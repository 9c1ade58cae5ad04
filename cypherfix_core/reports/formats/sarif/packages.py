"""Find the packages that a SARIF result names. The standard has no field for one."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from cypherfix_core.records.findings import Package
from cypherfix_core.reports.formats.packages import advised_versions
from cypherfix_core.reports.formats.sarif.rules import plain, texts_at
from cypherfix_core.reports.formats.sarif.schema import Result, Rule
from cypherfix_core.reports.vocabulary.ecosystems import (
    ecosystem_named,
    ecosystem_of_file,
    go_import,
    package_of,
)
from cypherfix_core.reports.vocabulary.package_urls import is_of_a_system, package_at

_MESSAGES = (
    re.compile(r"Package: (?P<name>.+)\nInstalled Version: (?P<version>[!-~]*)"),  # Trivy
    re.compile(r"Package '(?P<name>[^']+)@(?P<version>[^'@]*+)' is vulnerable"),  # OSV-Scanner
    re.compile(  # Grype
        r"An? \w+ vulnerability in \S+ package: (?P<name>[^,]++), version (?P<version>\S++)"
    ),
)
_GRYPE_SYSTEM = re.compile(r"An? \w+ vulnerability in (?:deb|apk|rpm|alpm|portage) package: ")
# Snyk describes a rule as "(CVE-2020-1747) pyyaml@5.3".
_SNYK_PACKAGE = re.compile(r"(?:\([^)]*+\) )?(?P<name>@?[^@\s]++)@(?P<version>\S++)")
_SNYK_SYSTEM = re.compile(
    r"SNYK-(?:LINUX|ALPINE|DEBIAN|UBUNTU|RHEL|CENTOS|AMZN|ORACLE|SLES|ROCKY|ALMA|WOLFI|CHAINGUARD)"
)
_GO_PATHS = re.compile(r"Your code [^(]*+\(([^)]++)\)")  # govulncheck
_URL = re.compile(r"\bpkg:[^\s'\"`()<>,;|]++")
_LABELLED = re.compile(r"^[ \t]*+([A-Za-z ]{1,30}+):[ \t]*+(\S.*+)", re.MULTILINE)
# A row of OSV-Scanner's table under that heading: advisory, package, versions.
_FIXES_HEADING = "### Fixed Versions"
_FIXES_ROW = re.compile(r"^\| \S++ \| (\S++) \| ([^|\n]++)\|$", re.MULTILINE)

# Keys of properties and labels of lines, in lower case and with their letters alone.
_NAMES = ("packagename", "pkgname", "package", "componentname", "component", "dependency")
_VERSIONS = ("installedversion", "packageversion", "componentversion", "currentversion", "version")
_ECOSYSTEMS = ("ecosystem", "packagemanager", "packagetype", "componentorigin", "type")
_FIXES = ("fixedversion", "fixedversions", "fixversion", "fixversions", "fixedin")


class Named(Struct, frozen=True):
    package: Package
    is_of_system: bool = False


class Clues(Struct, frozen=True):
    """Where a result may name its package."""

    result: Result
    rule: Rule
    message: str
    path: str
    file_properties: Mapping[str, Any]

    def as_known_tools_write(self) -> list[Named]:
        if self.rule.id.startswith("SNYK-"):
            match = _SNYK_PACKAGE.fullmatch(plain(self.rule.full_description))
        else:
            text = "\n".join(" ".join(line.split()) for line in self.message.strip().splitlines())
            match = next(filter(None, (pattern.match(text) for pattern in _MESSAGES)), None)
        if not match:
            return []
        is_of_system = self.rule.name == "OsPackageVulnerability" or bool(
            _GRYPE_SYSTEM.match(self.message) or _SNYK_SYSTEM.match(self.rule.id)
        )
        tagged = filter(None, map(ecosystem_named, texts_at(self.rule.properties, "tags")))
        ecosystem = ecosystem_of_file(self.path) or next(tagged, "")
        return [Named(self._package(ecosystem, match["name"], match["version"]), is_of_system)]

    def as_govulncheck_writes(self) -> list[Named]:
        """A call ends in a module and its version. Otherwise there are only import paths."""
        ends = (stack.frames[-1].module for stack in self.result.stacks or () if stack.frames)
        modules = [(name, version) for name, _, version in (one.partition("@") for one in ends)]
        if not modules and (listed := _GO_PATHS.match(self.message)):
            paths = listed[1].replace(",", " ").split()
            modules = [(go_import(path), "") for path in paths if path != "and"]
        return [Named(package_of("Go", *module)) for module in dict.fromkeys(modules) if module[0]]

    def by_url_or_label(self) -> list[Named]:
        for texts in self._places_of_urls():
            urls = (url.rstrip(".") for text in texts for url in _URL.findall(text))
            named = {
                Named(self._package(one.ecosystem, one.name, one.version), is_of_a_system(url)): 0
                for url in urls
                if (one := package_at(url)) and one.version
            }
            if named:
                return list(named)
        fields = self._fields()
        name, version = _first(fields, _NAMES), _first(fields, _VERSIONS)
        ecosystem = ecosystem_named(_first(fields, _ECOSYSTEMS)) or ecosystem_of_file(self.path)
        return [Named(self._package(ecosystem, name, version))] if name and version else []

    def _places_of_urls(self) -> Iterator[list[str]]:
        """The result's own come first: a rule may be shared by several packages."""
        locations = self.result.locations or ()
        logical = (one for location in locations for one in location.logical_locations or ())
        yield [one.fully_qualified_name or one.name or "" for one in logical]
        for bag in (self.result.properties, self.file_properties):
            yield _urls_in(bag)
        yield _URL.findall(self.message)[:1]  # any others are what needs it, or what mends it
        yield _urls_in(self.rule.properties)

    def _fields(self) -> dict[str, str]:
        """The properties, and the lines such as "Fixed version: 1.2", of the result or its rule."""
        pairs: list[tuple[str, str]] = []
        for text, bag in (
            (plain(self.rule.help), self.rule.properties),
            (self.message, self.result.properties),
        ):
            pairs += reversed(_LABELLED.findall(text))
            pairs += [(key, ", ".join(texts_at(bag, key))) for key in bag or ()]
        return {re.sub("[^a-z]", "", key.lower()): value.strip() for key, value in pairs if value}

    def _package(self, ecosystem: str, name: str, version: str) -> Package:
        advice = plain(self.rule.help)
        _, heading, table = advice.rpartition(_FIXES_HEADING)
        if stated := _first(self._fields(), _FIXES):
            fixes = [stated] if re.search(r"\d", stated) else []  # or "not fixed"
        elif heading:
            fixes = [fix for its, fix in _FIXES_ROW.findall(table) if its.lower() == name.lower()]
        else:
            fixes = advised_versions(f"{self.message}\n{advice}", name)
        return package_of(ecosystem, name, version, fixes)


def _first(fields: Mapping[str, str], keys: tuple[str, ...]) -> str:
    return next((fields[key] for key in keys if key in fields), "")


def _urls_in(bag: Mapping[str, Any] | None) -> list[str]:
    """Those of the first property that has any."""
    values = ([one for one in texts_at(bag, key) if one.startswith("pkg:")] for key in bag or ())
    return next(filter(None, values), [])
