"""Sends one repository's remediations to fix sessions."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from codefix.crew import Crew
from codefix.git.mirror import Base
from codefix.jobs import Job, Rival
from codefix.packages.placing import placed
from cypherfix_core.errors import CypherFixError, DiedError
from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.records.changes import Change, Check, Origin
from cypherfix_core.records.findings import Finding, Kind, Location
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.records.repositories import Repository
from cypherfix_core.store.findings import Findings

TRIES = 4  # of a session whose actor dies; the repository itself may be what kills it
MOST_RIVALS = 10  # each costs a fetch


class Dispatch:
    def __init__(
        self,
        repository: Repository,
        fetched: Base | None,
        secrets_at: Sequence[Location],
        findings: Findings,
        crew: Crew,
    ) -> None:
        self.repository = repository
        self.crew = crew
        self._base = fetched
        self._secrets_at = tuple(secrets_at)
        self._findings = findings

    async def base(self) -> Base:
        """Fetched once, when it is first needed. Raises if it cannot be."""
        if self._base is None:
            self._base = await asyncio.shield(self._first_fetch)
        return self._base

    async def refresh(self) -> Base:
        """The base as it is now, from which later sessions start too."""
        self._base = await self.crew.fetch(self.repository, self._base)
        return self._base

    def job(self, remediation: Remediation, base: Base, earlier: Change | None) -> Job:
        """A recipe costs nothing to run again, so only a model's earlier change is used."""
        stored = {one.id: one for one in self._findings.get(remediation.finding_ids)}
        findings = placed([stored[key] for key in remediation.finding_ids if key in stored])
        paid_for = earlier if earlier and earlier.origin is Origin.AGENT else None
        return Job(remediation, findings, base, self._secrets_at, earlier=paid_for)

    async def rivals(self, job: Job) -> tuple[Rival, ...]:
        """The open pull requests that name the package which a job would upgrade."""
        names = {f.package.name for f in job.findings if f.package and f.kind is Kind.DEPENDENCY}
        if not names or not self.repository.slug:
            return ()
        try:
            are_open = await asyncio.shield(self._rivals)
        except CypherFixError:  # at worst an upgrade is made twice, and publishing says why
            return ()
        return tuple(rival for rival in are_open if any(map(rival.mentions, names)))[:MOST_RIVALS]

    async def fix(self, job: Job) -> Change | Fix:
        """One session. If it breaks down, that is its own outcome and disturbs no other."""
        for tries in range(1, TRIES + 1):
            try:
                return await self.crew.fix(job)
            except DiedError as error:
                reason = f"{error}, {tries} times"
            except CypherFixError as error:
                reason = str(error)
                break
        return Fix(job.remediation.id, Outcome.FAILED, reason)

    async def try_merged(self, branches: Sequence[str]) -> Check:
        base = await self.base()
        merged = await self.crew.merge(base, branches)
        if isinstance(merged, Check):
            return merged
        try:
            return await self.crew.try_merged(base, merged, self._secrets_at)
        except DiedError:
            return await self.crew.try_merged(base, merged, self._secrets_at)

    @cached_property
    def _first_fetch(self) -> asyncio.Task[Base]:
        return asyncio.create_task(self.crew.fetch(self.repository, None))

    @cached_property
    def _rivals(self) -> asyncio.Task[list[Rival]]:
        assert self._base is not None
        return asyncio.create_task(self.crew.rivals(self._base))


def places_of_secrets(findings: Iterable[Finding]) -> defaultdict[str | None, list[Location]]:
    """By repository."""
    places = defaultdict[str | None, list[Location]](list)
    for finding in findings:
        if finding.kind is Kind.SECRET and finding.location:
            places[finding.repository].append(finding.location)
    return places
