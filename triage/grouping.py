"""Decides which findings one change would fix."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

from cypherfix_core.records.findings import Finding, Kind, Package

_PYTHON_MANIFEST = re.compile(r"requirements.*\.(txt|in)$|(pyproject\.toml|(poetry|uv)\.lock)$")
_SAME_TECHNOLOGY = dict.fromkeys(("apache", "apache http server", "httpd"), "apache httpd")


class Key(NamedTuple):
    """What the findings of one remediation have in common."""

    repository: str
    kind: Kind
    subject: tuple[str, ...]

    def __str__(self) -> str:
        parts = (self.repository, self.kind, *self.subject)
        return "|".join(part.replace("%", "%25").replace("|", "%7C") for part in parts)


def group(findings: Iterable[Finding]) -> dict[Key, list[Finding]]:
    """Puts every finding in exactly one group. The order of the findings decides nothing."""
    groups: defaultdict[Key, list[Finding]] = defaultdict(list)
    secret_lines: defaultdict[tuple[str, str, int], list[Finding]] = defaultdict(list)
    on_hosts = []
    for finding in findings:
        place = finding.location
        if finding.kind is Kind.SECRET and place and place.line and not _foreign(finding):
            secret_lines[finding.repository or "", place.path, place.line].append(finding)
        elif finding.kind is Kind.HOST and finding.cves:
            on_hosts.append(finding)
        else:
            groups[_key(finding)].append(finding)
    groups.update(_secrets(secret_lines))
    technologies = _Technologies(groups)
    for finding in on_hosts:
        groups[technologies.explaining(finding) or _key(finding)].append(finding)
    return dict(groups)


def endpoints(finding: Finding) -> list[str]:
    """The addresses at which a finding was seen, without scheme or query."""
    urls = (asset.url for asset in finding.assets if asset.type == "endpoint" and asset.url)
    return sorted({url.partition("?")[0].split("://", 1)[-1].rstrip("/") for url in urls})


def _key(finding: Finding) -> Key:
    return Key(finding.repository or "", finding.kind, _subject(finding))


def _subject(finding: Finding) -> tuple[str, ...]:
    problem = finding.weakness or f"{finding.tool}:{finding.rule}"
    path = finding.location.path if finding.location else ""
    match finding.kind:
        case Kind.CODE:
            return path, problem
        case Kind.DEPENDENCY if finding.package:
            # A manifest holds one ecosystem, and not every scanner names it.
            return path or finding.package.ecosystem, _package_name(finding.package, path)
        case Kind.TECHNOLOGY if finding.package:
            name = finding.package.name.casefold()
            return _SAME_TECHNOLOGY.get(name, name), finding.package.version
        case Kind.ENDPOINT if urls := endpoints(finding):
            return problem, *urls
        case Kind.CONFIGURATION:
            return (problem,)
        case Kind.HOST if finding.cves:
            return tuple(sorted(set(finding.cves)))
        case Kind.HOST if hosts := _hosts(finding):
            return problem, min(hosts)
        case _:
            return (finding.id,)


def _package_name(package: Package, manifest: str) -> str:
    if package.ecosystem == "PyPI" or (not package.ecosystem and _PYTHON_MANIFEST.search(manifest)):
        return re.sub(r"[-_.]+", "-", package.name).lower()
    return package.name


def _foreign(finding: Finding) -> bool:
    """Whether it names a repository that the project does not list."""
    return not finding.repository and any(asset.type == "repository" for asset in finding.assets)


def _secrets(
    lines: dict[tuple[str, str, int], list[Finding]],
) -> Iterator[tuple[Key, list[Finding]]]:
    """One line is one secret. It is known by its masked text, so that its key survives a move."""
    seen: Counter[tuple[str, str, str]] = Counter()
    for (repository, path, _), findings in sorted(lines.items()):
        texts = [f.location.code for f in findings if f.location and f.location.code]
        text = min(texts or [finding.rule for finding in findings])
        seen[repository, path, text] += 1
        subject = path, text, str(seen[repository, path, text])
        yield Key(repository, Kind.SECRET, subject), findings


def _hosts(finding: Finding) -> set[str]:
    hosts = set()
    for asset in finding.assets:
        hosts.add(asset.ip)
        hosts.add(_host_name(asset.url) if asset.url else asset.name)
    return {host for host in hosts if host}


def _host_name(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None


class _Technologies:
    """Which technologies carry a CVE, on which hosts."""

    _ANY_HOST = ""

    def __init__(self, groups: dict[Key, list[Finding]]) -> None:
        self._carriers: defaultdict[tuple[str, str, str], set[Key]] = defaultdict(set)
        for key, findings in groups.items():
            if key.kind is Kind.TECHNOLOGY:
                for finding in findings:
                    for host in (self._ANY_HOST, *_hosts(finding)):
                        for cve in finding.cves:
                            self._carriers[key.repository, cve, host].add(key)

    def explaining(self, finding: Finding) -> Key | None:
        """The one technology on the finding's host that carries all its CVEs, if there is one."""
        repository, hosts = finding.repository or "", _hosts(finding) or {self._ANY_HOST}
        carriers = [
            {key for host in hosts for key in self._carriers.get((repository, cve, host), ())}
            for cve in finding.cves
        ]
        keys = set.intersection(*carriers)
        return keys.pop() if len(keys) == 1 else None
