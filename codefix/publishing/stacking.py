"""Makes one project's upgrades on top of one another, tests them once, and bisects on failure."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from codefix.git.base import Base
from codefix.publishing.interface import Sessions
from codefix.publishing.text import BranchChange
from cypherfix_core.prose import counted
from cypherfix_core.records.changes import Change, Result, Verdict, digests
from cypherfix_core.records.remediations import Remediation


class UpgradeStack:
    """Whatever it leaves out is for a session of its own, which then says what is wrong."""

    def __init__(
        self,
        sessions: Sessions,
        base: Base,
        beneath: tuple[Change, ...] = (),
        is_wanted: Callable[[str], bool] = lambda _: True,
        *,
        is_shared: bool = True,
    ) -> None:
        """A shared stack leaves out the upgrades that stand alone."""
        self._is_shared = is_shared
        self._sessions = sessions
        self._base = base
        self._beneath = beneath
        self._is_wanted = is_wanted

    async def build(
        self,
        remediations: Sequence[Remediation],
        stored: Callable[[str, tuple[Change, ...]], Change | None] = lambda *_: None,
    ) -> list[BranchChange]:
        """The upgrades that passed the gate together, in order.

        `stored` gives a remediation's change if it has one that was made on top of these very ones.
        """
        stack: list[BranchChange] = []
        verdicts: dict[int, Verdict] = {}  # by how many of the stack passed
        left = list(remediations)
        while left:
            for remediation in filter(lambda one: self._is_wanted(one.id), left):
                below = self._state(stack)
                change = stored(remediation.id, below) or await self._sessions.upgrade(
                    remediation, self._base, below
                )
                if isinstance(change, Change) and self._takes(change):
                    stack.append(BranchChange(remediation, change))
            if self._was_tested(stack):
                return stack
            passing = await self._passing(stack, verdicts)
            left = [entry.remediation for entry in stack[passing + 1 :]]
            del stack[passing:]
        return self._with_evidence(stack, verdicts)

    def _takes(self, change: Change) -> bool:
        return change.is_shared_upgrade if self._is_shared else change.is_tool_upgrade

    async def _passing(self, stack: Sequence[BranchChange], verdicts: dict[int, Verdict]) -> int:
        """How many pass, from the bottom. The one above them is what fails."""
        good, bad, size = max(verdicts, default=0), len(stack) + 1, len(stack)
        while good < size:
            verdict = await self._sessions.check_together(
                stack[:size], self._base, self._beneath, confirms=size == len(stack)
            )
            if verdict and not verdict.failure:
                good, verdicts[size] = size, verdict
            else:
                bad = size
            size = (good + bad) // 2
        return good

    def _was_tested(self, stack: Sequence[BranchChange]) -> bool:
        """Whether their stored verdicts are true of this very stack."""
        state = digests(self._state(stack))
        return all(entry.change.together in ((), state) for entry in stack) and all(
            entry.change.verdict.checks for entry in stack
        )

    def _with_evidence(
        self, stack: Sequence[BranchChange], verdicts: Mapping[int, Verdict]
    ) -> list[BranchChange]:
        if not stack:
            return []
        verdict, state = _shared(verdicts[len(stack)], len(stack) - 1), digests(self._state(stack))
        return [
            replace(entry, change=replace(entry.change, verdict=verdict, together=state))
            for entry in stack
        ]

    def _state(self, stack: Sequence[BranchChange]) -> tuple[Change, ...]:
        return *self._beneath, *(entry.change for entry in stack)


def _shared(verdict: Verdict, others: int) -> Verdict:
    if not others:
        return verdict
    note = f" (together with {counted(others, 'other upgrade')})"
    checks = tuple(
        replace(check, detail=check.detail + note)
        if check.name in ("rescan", "tests") and check.result is Result.PASSED
        else check
        for check in verdict.checks
    )
    reason = verdict.reason + note if verdict.verified else verdict.reason
    return replace(verdict, checks=checks, reason=reason)
