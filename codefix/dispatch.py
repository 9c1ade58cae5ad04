"""Sends one repository's remediations to fix sessions."""

import asyncio
from collections.abc import Mapping
from functools import cached_property

from codefix.crew import Crew
from codefix.git.mirror import Base
from codefix.jobs import Job
from cypherfix_core.errors import CypherFixError
from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.records.changes import Change, Origin
from cypherfix_core.records.findings import Finding, Kind, Location
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.records.repositories import Repository


class Dispatch:
    def __init__(
        self,
        repository: Repository,
        fetched: Base | None,
        findings: Mapping[str, Finding],
        crew: Crew,
    ) -> None:
        self.repository = repository
        self.crew = crew
        self._fetched = fetched
        self._findings = findings

    async def base(self) -> Base:
        """Fetched once, when it is first needed. Raises if it cannot be."""
        return self._fetched or await asyncio.shield(self._fetching)

    async def job(self, remediation: Remediation, earlier: Change | None) -> Job:
        """A recipe costs nothing to run again, so only a model's earlier change is used."""
        findings = tuple(self._findings[key] for key in remediation.finding_ids)
        paid_for = earlier if earlier and earlier.origin is Origin.AGENT else None
        return Job(remediation, findings, await self.base(), self._secrets_at, earlier=paid_for)

    async def fix(self, job: Job) -> Change | Fix:
        """One session. If it breaks down, that is its own outcome and disturbs no other."""
        try:
            return await self.crew.fix(job)
        except CypherFixError as error:
            return Fix(job.remediation.id, Outcome.FAILED, str(error))

    @cached_property
    def _fetching(self) -> asyncio.Task[Base]:
        return asyncio.create_task(self.crew.fetch(self.repository))

    @cached_property
    def _secrets_at(self) -> tuple[Location, ...]:
        return tuple(
            finding.location
            for finding in self._findings.values()
            if finding.kind is Kind.SECRET
            and finding.repository == self.repository.name
            and finding.location
        )
