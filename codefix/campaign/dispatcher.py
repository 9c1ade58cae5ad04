"""Sends one repository's remediations to fix sessions."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from msgspec.structs import replace

from codefix.campaign.executor import Executor
from codefix.git.base import Base
from codefix.packages.placing import placed
from codefix.publishing.text import BranchChange
from codefix.session.jobs import CompetingPullRequest, Job
from cypherfix_core.errors import CypherFixError, DiedError
from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.records.changes import Change, Check, Origin, Revision, Verdict
from cypherfix_core.records.findings import Finding, Kind, Location
from cypherfix_core.records.options import FixOptions, Mode
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.records.repositories import Repository
from cypherfix_core.store.findings import Findings
from cypherfix_core.waiting import waiting

TRIES = 4  # of a session whose actor dies; the repository itself may be what kills it
MOST_COMPETITORS = 10  # each costs a fetch


class Dispatcher:
    def __init__(
        self,
        repository: Repository,
        fetched: Base | None,
        secrets_at: Sequence[Location],
        findings: Findings,
        executor: Executor,
        options: FixOptions,
    ) -> None:
        self.repository = repository
        self._base = fetched
        self._secrets_at = tuple(secrets_at)
        self._findings = findings
        self._executor = executor
        self._options = options
        self._mode = options.mode

    async def base(self) -> Base:
        """Fetched once, when it is first needed. Raises if it cannot be."""
        if self._base is None:
            return await asyncio.shield(self._first_fetch)
        return self._base

    async def refresh(self) -> Base:
        """The base as it is now, from which later sessions start too."""
        with waiting(f"the fetch of {self.repository.name}"):
            self._base = await self._executor.fetch(self.repository, self._base)
        return self._base

    async def fix(self, remediation: Remediation, earlier: Change | None) -> Change | Fix:
        """Raises if the base cannot be fetched, or the session breaks down."""
        job = self._job(remediation, await self.base(), earlier)
        job = replace(
            job, may_use_model=not self._options.spares(remediation), may_ask_for_harness=True
        )
        job = replace(job, competitors=await self._competing_with(job))
        return await self._session(replace(job, asks_each_edit=self._mode is Mode.EACH_EDIT))

    async def revise(
        self, remediation: Remediation, change: Change, revision: Revision
    ) -> Change | Fix:
        job = self._job(remediation, await self.base(), change)
        feedback = self._options.feedback
        return await self._run(
            replace(job, revision=revision, feedback=feedback, may_use_model=True)
        )

    async def redo(
        self, remediation: Remediation, base: Base, change: Change, beneath: tuple[Change, ...]
    ) -> Change | Fix:
        """On a newer base, or on top of other changes."""
        job = self._job(remediation, base, change)
        # In other modes, a model would write lines that no reviewer has seen.
        may_use_model = self._mode is Mode.PUBLISH and not self._options.spares(remediation)
        return await self._run(replace(job, beneath=beneath, may_use_model=may_use_model))

    async def upgrade(
        self, remediation: Remediation, base: Base, beneath: tuple[Change, ...]
    ) -> Change | Fix:
        job = replace(self._job(remediation, base, None), beneath=beneath, defers_gate=True)
        if self._mode is not Mode.PUBLISH_ACCEPTED:
            job = replace(job, competitors=await self._competing_with(job))
        return await self._run(job)

    async def check_together(
        self,
        stack: Sequence[BranchChange],
        base: Base,
        beneath: tuple[Change, ...],
        *,
        confirms: bool,
    ) -> Verdict | None:
        jobs = [self._job(entry.remediation, base, None) for entry in stack]
        job = replace(
            jobs[-1],
            findings=tuple(finding for one in jobs for finding in one.findings),
            beneath=beneath,
            to_check=tuple(entry.change for entry in stack),
            confirms_failure=confirms,
        )
        return (await self._run(job)).verdict

    def _job(self, remediation: Remediation, base: Base, earlier: Change | None) -> Job:
        """A recipe costs nothing to run again, so only what a model wrote is used again."""
        job = new_job(self._findings, remediation, base, self._secrets_at)
        if earlier is None:
            return job
        paid_for = earlier if earlier.origin is Origin.AGENT else None
        return replace(
            job, earlier=paid_for, harnesses=earlier.harnesses, revision=earlier.revision
        )

    async def _competing_with(self, job: Job) -> tuple[CompetingPullRequest, ...]:
        """The open pull requests that name the package which a job would upgrade."""
        names = {f.package.name for f in job.findings if f.package and f.kind is Kind.DEPENDENCY}
        if not names or not self.repository.slug:
            return ()
        try:
            with waiting("the forge"):
                are_open = await asyncio.shield(self._competitors)
        except CypherFixError:  # at worst an upgrade is made twice, and publishing says why
            return ()
        competing = [pull for pull in are_open if any(map(pull.mentions, names))]
        return tuple(competing[:MOST_COMPETITORS])

    async def _run(self, job: Job) -> Change | Fix:
        """One session. If it breaks down, only its own fix fails."""
        try:
            return await self._session(job)
        except CypherFixError as error:
            return Fix(job.remediation.id, Outcome.FAILED, str(error))

    async def _session(self, job: Job) -> Change | Fix:
        if refusal := await asyncio.shield(self._refusal):
            return Fix(job.remediation.id, Outcome.STOPPED, refusal)  # `resume` takes it up
        for tries in range(1, TRIES + 1):
            try:
                result = await self._executor.fix(job)
                return result if isinstance(result, Change) else result.as_fix(job.remediation.id)
            except DiedError as error:
                reason = f"{error}, {tries} times"
        raise CypherFixError(reason)

    async def try_merged(self, branches: Sequence[str]) -> Check:
        base = await self.base()
        merged = await self._executor.merge(base, branches)
        if isinstance(merged, Check):
            return merged
        try:
            return await self._executor.try_merged(base, merged, self._secrets_at)
        except DiedError:
            return await self._executor.try_merged(base, merged, self._secrets_at)

    async def _check_access(self) -> str:
        """Why no session should be paid for. Changes that were made already are simply tried."""
        is_local = self.repository.url.startswith(("/", "file://"))
        if is_local or self._mode in (Mode.DRY_RUN, Mode.PUBLISH_ACCEPTED):
            return ""
        try:
            with waiting("the forge"):
                await self._executor.check_access(await self.base())
        except CypherFixError as error:
            return str(error)
        return ""

    @cached_property
    def _refusal(self) -> asyncio.Task[str]:
        return asyncio.create_task(self._check_access())

    @cached_property
    def _first_fetch(self) -> asyncio.Task[Base]:
        return asyncio.create_task(self.refresh())

    @cached_property
    def _competitors(self) -> asyncio.Task[list[CompetingPullRequest]]:
        assert self._base is not None
        return asyncio.create_task(self._executor.competitors(self._base))


def new_job(
    findings: Findings, remediation: Remediation, base: Base, secrets_at: Sequence[Location]
) -> Job:
    stored = {one.id: one for one in findings.get(remediation.finding_ids)}
    in_order = [stored[key] for key in remediation.finding_ids if key in stored]
    return Job(remediation, placed(in_order), base, tuple(secrets_at))


def places_of_secrets(findings: Iterable[Finding]) -> defaultdict[str | None, list[Location]]:
    """By repository."""
    places = defaultdict[str | None, list[Location]](list)
    for finding in findings:
        if finding.kind is Kind.SECRET and finding.location:
            places[finding.repository].append(finding.location)
    return places
