"""Sends one repository's remediations to fix sessions."""

from collections.abc import Mapping

from codefix.crew import Crew
from codefix.git.mirror import Base
from codefix.jobs import Job
from cypherfix_core.errors import CypherFixError
from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.records.changes import Change, Origin
from cypherfix_core.records.findings import Finding, Kind
from cypherfix_core.records.remediations import Remediation


class Dispatch:
    def __init__(self, base: Base, findings: Mapping[str, Finding], crew: Crew) -> None:
        self.base = base
        self.crew = crew
        self._findings = findings
        self._secrets_at = tuple(
            finding.location
            for finding in findings.values()
            if finding.kind is Kind.SECRET
            and finding.repository == base.repository.name
            and finding.location
        )

    def job(self, remediation: Remediation, earlier: Change | None) -> Job:
        """A recipe costs nothing to run again, so only a model's earlier change is used."""
        findings = tuple(self._findings[key] for key in remediation.finding_ids)
        paid_for = earlier if earlier and earlier.origin is Origin.AGENT else None
        return Job(remediation, findings, self.base, self._secrets_at, earlier=paid_for)

    async def fix(self, job: Job) -> Change | Fix:
        """One session. If it breaks down, that is its own outcome and disturbs no other."""
        try:
            return await self.crew.fix(job)
        except CypherFixError as error:
            return Fix(job.remediation.id, Outcome.FAILED, str(error))
