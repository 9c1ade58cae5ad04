"""Groups what was seen on running hosts: one piece of software, one setting, one endpoint."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import urlsplit

from cypherfix_core.records.findings import Finding, Kind
from triage.grouping.keys import Grouped, Key, problem_of
from triage.products import is_system_update, product_of

_SAME_TECHNOLOGY = dict.fromkeys(("apache", "apache http server", "httpd"), "apache httpd")
_EXPOSED_FILE_CWES = frozenset(f"CWE-{n}" for n in (425, 527, 530, 538, 541, 548, 552))
_ANY_HOST = ""
# A subject that begins with one of these stands for many checks, or for many addresses.
SYSTEM, PRODUCT, SITE = "(system)", "(product)", "(site)"


def group_hosts(findings: Iterable[Finding]) -> Grouped:
    groups: defaultdict[Key, list[Finding]] = defaultdict(list)
    unexplained = []
    for finding in findings:
        key = Key(finding.repository or "", finding.kind, _subject(finding))
        if key.kind is Kind.HOST and finding.cves and key.subject[0] != SYSTEM:
            unexplained.append((key, finding))
        else:
            groups[key].append(finding)
    # What names a product may belong to a technology, and what names only CVEs to either.
    for names_product in (True, False):
        if batch := [(k, f) for k, f in unexplained if (k.subject[0] == PRODUCT) is names_product]:
            software = _Software(groups)
            for key, finding in batch:
                groups[software.explaining(finding) or key].append(finding)
    yield from groups.items()


def endpoints(finding: Finding) -> list[str]:
    """The addresses at which a finding was seen, without scheme or query."""
    urls = (asset.url for asset in finding.assets if asset.type == "endpoint" and asset.url)
    return sorted({url.partition("?")[0].split("://", 1)[-1].rstrip("/") for url in urls})


def _subject(finding: Finding) -> tuple[str, ...]:
    match finding.kind:
        case Kind.HOST:
            return _on_host(finding)
        case Kind.CONFIGURATION:
            return (problem_of(finding),)
        case Kind.TECHNOLOGY if finding.package:
            name = finding.package.name.casefold()
            return _SAME_TECHNOLOGY.get(name, name), finding.package.version
        case Kind.ENDPOINT if urls := endpoints(finding):
            if _is_guessed_file(finding):
                return SITE, problem_of(finding), urls[0].partition("/")[0]
            return problem_of(finding), *urls
        case _:
            return (finding.id,)


def _is_guessed_file(finding: Finding) -> bool:
    """ZAP tries dozens of names for backups and the like, and one setting hides them all."""
    return finding.tool == "zap" and not _EXPOSED_FILE_CWES.isdisjoint(finding.cwes)


def _on_host(finding: Finding) -> tuple[str, ...]:
    if is_system_update(finding) and finding.assets:
        return SYSTEM, finding.assets[0].ip or finding.assets[0].name
    if product := product_of(finding):
        return PRODUCT, product.casefold()
    if cves := finding.cves:
        return tuple(sorted(set(cves)))
    if not finding.attack_path:
        return (problem_of(finding),)
    # What an attack achieved on one host says nothing of the cause on another.
    return (problem_of(finding), min(hosts)) if (hosts := _hosts(finding)) else (finding.id,)


def _hosts(finding: Finding) -> set[str]:
    hosts = set()
    for asset in finding.assets:
        hosts.add(asset.ip)
        hosts.add(_host_name(asset.url) if asset.url else asset.name)
    return {host for host in hosts if host}


@lru_cache(4096)
def _host_name(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None


class _Software:
    """Which software carries a CVE, on which hosts."""

    def __init__(self, groups: dict[Key, list[Finding]]) -> None:
        self._carriers: defaultdict[tuple[str, str, str], set[Key]] = defaultdict(set)
        for key, findings in groups.items():
            if key.kind is Kind.TECHNOLOGY or key.subject[0] in (SYSTEM, PRODUCT):
                for finding in findings:
                    hosts = (_ANY_HOST, *_hosts(finding))
                    for cve in finding.cves:
                        for host in hosts:
                            self._carriers[key.repository, cve, host].add(key)

    def explaining(self, finding: Finding) -> Key | None:
        """The one piece on the finding's host that carries all its CVEs, if there is one."""
        if not self._carriers:
            return None
        repository, hosts = finding.repository or "", _hosts(finding) or {_ANY_HOST}
        carriers = [
            {key for host in hosts for key in self._carriers.get((repository, cve, host), ())}
            for cve in finding.cves
        ]
        keys = set.intersection(*carriers)
        return keys.pop() if len(keys) == 1 else None
