"""A campaign: many fix sessions at once, then review or publishing, repository by repository."""

import asyncio
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from codefix.crew import Crew
from codefix.delivery import Delivery
from codefix.dispatch import Dispatch
from codefix.git.mirror import Base
from codefix.ledger import LEASE_SECONDS, Ledger
from codefix.options import Mode
from cypherfix_core.events import Phase, PhaseEntered
from cypherfix_core.records.campaigns import Fix, Outcome, Stage, Staged
from cypherfix_core.records.changes import Change
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.store import Store


class Plan(Struct, frozen=True):
    id: str
    remediation_ids: tuple[str, ...]
    settled: tuple[Fix, ...]  # those of them that get no session
    bases: tuple[Base, ...]
    mode: Mode
    redo: bool = False


class Campaign:
    def __init__(self, plan: Plan, store: Store, crew: Crew) -> None:
        self._plan = plan
        self._store = store
        self._crew = crew
        self._ledger = Ledger(store, plan.id, dry_run=plan.mode is Mode.DRY_RUN)
        self._earlier = store.changes.all()

    async def run(self) -> None:
        """Cancelling this stops the campaign."""
        renewal = asyncio.create_task(self._renew_claims())
        try:
            claimed = self._ledger.open(self._plan.remediation_ids)
            for fix in self._plan.settled:
                if fix.remediation_id in claimed:
                    claimed.remove(fix.remediation_id)
                    self._ledger.end(fix)
            remediations = [one.remediation for one in self._store.remediations.get(claimed)]
            findings = self._store.findings.all()
            async with asyncio.TaskGroup() as repositories:
                for base in self._plan.bases:
                    its = [one for one in remediations if one.repository == base.repository.name]
                    dispatch = Dispatch(base, findings, self._crew)
                    repositories.create_task(self._fix_repository(dispatch, its))
        finally:
            renewal.cancel()
            self._ledger.close()

    async def _fix_repository(
        self, dispatch: Dispatch, remediations: Sequence[Remediation]
    ) -> None:
        results = await asyncio.gather(*(self._fix(dispatch, one) for one in remediations))
        if accepted := {change.remediation_id for change in results if change}:
            await Delivery(dispatch, self._store, self._ledger, self._plan.mode).run(accepted)

    async def _fix(self, dispatch: Dispatch, remediation: Remediation) -> Change | None:
        """Returns the change if it is to be published."""
        key, mode = remediation.id, self._plan.mode
        earlier = self._earlier.get(key)
        if earlier and mode is Mode.PUBLISH_ACCEPTED:
            return earlier.change

        job = dispatch.job(remediation, earlier.change if earlier and not self._plan.redo else None)
        change = await dispatch.fix(
            replace(job, may_use_model=True, asks_each_edit=mode is Mode.EACH_EDIT)
        )
        if isinstance(change, Fix):
            self._end_without_change(change)
            return None

        if mode is Mode.DRY_RUN:
            outcome, reason = Outcome.SKIPPED, f"dry run; {change.standing}"
        elif mode in (Mode.PUBLISH, Mode.EACH_EDIT) or (earlier and _was_accepted(earlier, change)):
            self._ledger.stage(change, Stage.ACCEPTED)
            self._ledger.log(PhaseEntered(key, Phase.CHECKED, "waiting to be published"))
            return change
        else:
            self._ledger.stage(change, Stage.AWAITING_REVIEW)
            outcome, reason = Outcome.AWAITING_REVIEW, change.standing
        self._ledger.end(Fix(key, outcome, reason, change.verdict, change.diff))
        return None

    def _end_without_change(self, fix: Fix) -> None:
        earlier = self._earlier.get(fix.remediation_id)
        is_out = earlier and earlier.stage is Stage.PUBLISHED  # so others can conflict with it
        if (is_out and fix.outcome is not Outcome.NO_FIX) or fix.outcome is Outcome.STOPPED:
            self._ledger.end(fix)
        else:
            self._ledger.withdraw(fix)

    async def _renew_claims(self) -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS / 3)
            self._ledger.renew()


def _was_accepted(earlier: Staged, change: Change) -> bool:
    """Consent carries over to a change of the very same lines, wherever they now are."""
    same = _changed_lines(earlier.change) == _changed_lines(change)
    return same and earlier.stage is not Stage.AWAITING_REVIEW


def _changed_lines(change: Change) -> list[bytes]:
    return [
        line for line in change.patch.split(b"\n") if not line.startswith((b" ", b"@@", b"index"))
    ]
