"""Writes a remediation's title, description, evidence and solution from its findings."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cypherfix_core.records.findings import Finding, Kind, Signal
from cypherfix_core.records.remediations import Complexity, RemediationType
from triage.advice import ADVICE, Advice
from triage.prose import cut, listed, sentences
from triage.upgrades import lowest_upgrade

_NAME_LENGTH = 100
_TITLE_LENGTH = 300
_FINDINGS_SHOWN = 20
_EVIDENCE_LENGTH = 1500  # of each finding


class WriteUp(NamedTuple):
    title: str
    description: str
    solution: str
    type: RemediationType
    category: str
    complexity: Complexity


def write_up(kind: Kind, findings: Sequence[Finding]) -> WriteUp:
    """The findings are those of one remediation, the worst first."""
    lead = next(finding for finding in findings if finding.kind is kind)
    return _WRITERS[kind](lead, findings)


def evidence(findings: Sequence[Finding]) -> str:
    """Where each finding is, who reported it, and what they saw."""
    entries = []
    for finding in findings[:_FINDINGS_SHOWN]:
        source = finding.tool + ("" if finding.rule in finding.title else f" {finding.rule}")
        heading = f"{cut(finding.title, _TITLE_LENGTH)} ({source})"
        place = str(finding.location or listed(_assets([finding])))
        seen = cut(finding.evidence.rstrip(), _EVIDENCE_LENGTH)
        entries.append(f"{place}: {heading}\n{seen}" if place else f"{heading}\n{seen}")
    if (rest := len(findings) - _FINDINGS_SHOWN) > 0:
        entries.append(f"... and {rest} more")
    return "\n\n".join(entry.rstrip() for entry in entries)


def _code(lead: Finding, findings: Sequence[Finding]) -> WriteUp:
    advice = _advice(lead, findings)
    lines = sorted({f.location.line for f in findings if f.location and f.location.line})
    at = f" at line{'s' * (len(lines) > 1)} {listed(map(str, lines))}" if lines else ""
    return WriteUp(
        advice.name + (f" in {lead.location.path}" if lead.location else ""),
        sentences(advice.risk, f"Reported by {_tools(findings)}{at}."),
        advice.fix,
        RemediationType.CODE_FIX,
        advice.category,
        advice.complexity,
    )


def _endpoint(lead: Finding, findings: Sequence[Finding]) -> WriteUp:
    advice = _advice(lead, findings)
    places = listed(_assets(findings))
    return WriteUp(
        advice.name + (f" at {lead.assets[0].name}" if lead.assets else ""),
        sentences(advice.risk, f"Seen in the running application by {_tools(findings)}."),
        sentences(places and f"Start from the code that answers {places}.", advice.fix),
        RemediationType.CODE_FIX,
        advice.category,
        advice.complexity,
    )


def _dependency(lead: Finding, findings: Sequence[Finding]) -> WriteUp:
    name, where = _software(lead), f" in {lead.location.path}" if lead.location else ""
    upgrade = lowest_upgrade([finding.package for finding in findings if finding.package])
    fixable = {_advisory(f) for f in findings if f.package and f.package.fixed_versions}
    unfixed = listed(name for name in map(_advisory, findings) if name not in fixable)
    if upgrade:
        title = f"Upgrade {name} to {upgrade.version}{where}"
        solution = sentences(
            f"Upgrade {name} to {upgrade.version}, the lowest version with every reported fix, "
            "and refresh the lock file if there is one.",
            "This is a new major version: read its changelog first." * upgrade.is_major,
            unfixed and f"No fixed version is reported for {unfixed}.",
        )
        complexity = Complexity.MEDIUM if upgrade.is_major else Complexity.LOW
    else:
        named = listed(fix for f in findings if f.package for fix in f.package.fixed_versions)
        title = f"Vulnerable dependency {name}{where}"
        solution = sentences(
            f"The reports name these fixed versions: {named}. Upgrade to one that clears them all."
            if named
            else "No fixed version is reported. Look for a later release or a workaround in the "
            "advisory, or replace the package.",
            _given(findings),
        )
        complexity = Complexity.MEDIUM if named else Complexity.HIGH
    description = _advisories(lead, findings)
    kind = RemediationType.DEPENDENCY_UPDATE
    return WriteUp(title, description, solution, kind, "dependency", complexity)


def _technology(lead: Finding, findings: Sequence[Finding]) -> WriteUp:
    name, hosts = _software(lead), listed(_assets(findings))
    return WriteUp(
        f"Upgrade {name}{_on(findings)}",
        _advisories(lead, findings),
        sentences(
            f"Upgrade {name}{hosts and f' on {hosts}'} to a supported release that fixes "
            f"{listed(map(_advisory, findings))}, then restart it and scan again.",
            _given(findings),
        ),
        RemediationType.DEPENDENCY_UPDATE,
        "dependency",
        Complexity.MEDIUM,
    )


def _secret(lead: Finding, findings: Sequence[Finding]) -> WriteUp:
    holder = lead.assets[0].name if lead.assets else ""
    where = lead.location.path if lead.location else holder
    if lead.location and holder and not lead.repository:
        where += f" of {holder}"
    advice = ADVICE.get(lead.weakness)
    name = advice.name if advice and not lead.assets else _name(lead)
    title, reported = name + (where and f" in {where}"), f"Reported by {_tools(findings)}."
    if not any(Signal.SECRET_EXPOSED in finding.signals for finding in findings):
        return WriteUp(
            title,
            f"This is not known to be a credential, but it may not belong here. {reported}",
            "If it is a credential, revoke it and read its replacement from the environment or a "
            "secret store. Otherwise remove it, or dismiss this if it may be public.",
            RemediationType.CODE_FIX,
            "exposure",
            Complexity.LOW,
        )
    return WriteUp(
        title,
        f"Everyone who can read this, or an earlier copy of it, has the credential. {reported}",
        "1. Issue a new credential and revoke this one: deleting it leaves it in the history.\n"
        "2. Read the new one from the environment or a secret store, and remove the old one.\n"
        "3. Look in the provider's access log for use that was not yours.",
        RemediationType.SECRET_ROTATION,
        "secret",
        Complexity.MEDIUM,
    )


def _configuration(lead: Finding, findings: Sequence[Finding]) -> WriteUp:
    solution = _given(findings) or "Correct the setting on each host, then scan again."
    kind = RemediationType.CONFIG_CHANGE
    title, description = _name(lead) + _on(findings), _seen(findings)
    return WriteUp(title, description, solution, kind, "misconfiguration", Complexity.LOW)


def _certificate(lead: Finding, findings: Sequence[Finding]) -> WriteUp:
    solution = (
        "Get a new certificate from an authority that your clients trust, install it on every "
        "host that serves this one, and automate its renewal."
    )
    kind = RemediationType.INFRASTRUCTURE
    return WriteUp(_name(lead), _seen(findings), solution, kind, "certificate", Complexity.LOW)


def _host(lead: Finding, findings: Sequence[Finding]) -> WriteUp:
    advice, cves = ADVICE.get(lead.weakness), listed(lead.cves)
    if cves:
        fix = f"Find the software that has {cves} and install its vendor's fix."
    else:
        fix = advice.fix if advice else "Use the evidence to find the cause, and remove it."
    return WriteUp(
        _name(lead) + _on(findings),
        _seen(findings),
        _given(findings) or f"{fix} Until then, limit who can reach the service.",
        RemediationType.INFRASTRUCTURE,
        advice.category if advice else "vulnerability",
        Complexity.MEDIUM,
    )


_WRITERS: dict[Kind, Callable[[Finding, Sequence[Finding]], WriteUp]] = {
    Kind.CODE: _code,
    Kind.ENDPOINT: _endpoint,
    Kind.DEPENDENCY: _dependency,
    Kind.IMAGE: _technology,
    Kind.TECHNOLOGY: _technology,
    Kind.SECRET: _secret,
    Kind.CONFIGURATION: _configuration,
    Kind.CERTIFICATE: _certificate,
    Kind.HOST: _host,
}


def _advice(lead: Finding, findings: Sequence[Finding]) -> Advice:
    """Ours for a weakness that we know, else the scanner's own words."""
    return ADVICE.get(lead.weakness) or Advice(
        _name(lead),
        "vulnerability",
        Complexity.MEDIUM,
        lead.description or lead.title,
        _given(findings)
        or f"Remove the cause at each place; {lead.tool} documents it as {lead.rule}.",
    )


def _advisories(lead: Finding, findings: Sequence[Finding]) -> str:
    names = dict.fromkeys(map(_advisory, findings))
    count = "1 advisory" if len(names) == 1 else f"{len(names)} advisories"
    worst = lead.description and f"\n\n{_advisory(lead)}: {cut(lead.description, 600)}"
    return f"{_software(lead)} is affected by {count}: {listed(names)}.{worst}"


def _seen(findings: Sequence[Finding]) -> str:
    said = next((finding.description for finding in findings if finding.description), "")
    hosts = listed(_assets(findings))
    return sentences(said, f"Reported by {_tools(findings)}{hosts and f' on {hosts}'}.")


def _given(findings: Sequence[Finding]) -> str:
    return next((finding.solution for finding in findings if finding.solution), "")


def _software(finding: Finding) -> str:
    package = finding.package
    return f"{package.name} {package.version}".strip() if package else _name(finding)


def _advisory(finding: Finding) -> str:
    return (*finding.cves, *finding.advisories, _name(finding))[0]


def _name(finding: Finding) -> str:
    """The first sentence of the title, which for some scanners is a whole paragraph."""
    sentence = " ".join((finding.title or finding.rule).split()).partition(". ")[0]
    return cut(sentence.removesuffix("."), _NAME_LENGTH)


def _assets(findings: Sequence[Finding]) -> list[str]:
    return sorted({asset.name for finding in findings for asset in finding.assets})


def _on(findings: Sequence[Finding]) -> str:
    names = _assets(findings)
    return f" on {len(names)} hosts" if len(names) > 1 else "".join(f" on {n}" for n in names)


def _tools(findings: Sequence[Finding]) -> str:
    return listed(sorted({finding.tool for finding in findings}))
