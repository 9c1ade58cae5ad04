"""Makes the findings of one upgrade agree on which package, in which file, they are about."""

from collections.abc import Sequence

from msgspec.structs import replace

from cypherfix_core.aliases import Aliases
from cypherfix_core.records.findings import Finding, Kind


def placed(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """One that names no manifest takes that of the others, and each gains its advisory's name."""
    upgrades = [f for f in findings if f.kind is Kind.DEPENDENCY and f.package]
    lead = next((finding for finding in upgrades if finding.location), None)
    if lead is None:
        return tuple(findings)
    aliases = Aliases(finding.advisories for finding in upgrades)
    joined = {finding.id: _beside(lead, finding, aliases) for finding in upgrades}
    return tuple(joined.get(finding.id, finding) for finding in findings)


def _beside(lead: Finding, finding: Finding, aliases: Aliases) -> Finding:
    names = tuple(dict.fromkeys(finding.advisories + aliases.identity(finding.advisories)))
    return replace(finding, location=finding.location or lead.location, advisories=names)
