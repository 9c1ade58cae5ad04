"""Shows each edit as a block, and waits for a person's decision where one is needed."""

import time
from collections.abc import Iterable

from msgspec.structs import replace

from codefix.session.reporter import Reporter
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import BlockDecided, BlockProposed, Phase
from cypherfix_core.records.blocks import Block, BlockStatus
from cypherfix_core.records.campaigns import Outcome, SessionOutcome

APPROVAL_SECONDS = 300.0
POLL_SECONDS = 0.1


class UnansweredError(CypherFixError):
    """Silence is never consent, so this ends the session."""


class Approval:
    def __init__(self, reporter: Reporter, *, of_each_edit: bool) -> None:
        self._reporter = reporter
        self._is_needed = of_each_edit

    def show(self, block: Block) -> None:
        status = BlockStatus.PENDING if self._is_needed else BlockStatus.ACCEPTED
        self._reporter.report(BlockProposed(self._reporter.id, replace(block, status=status)))

    def objection(self, block: Block) -> str | None:
        """Waits for the decision on a block that was shown. None means that it is accepted."""
        if not self._is_needed:
            return None
        self._reporter.enter(Phase.AWAITING_APPROVAL, f"waiting for a word on {block.file_path}")
        decision = self._wait(block.block_id)
        if decision.by is None:
            raise UnansweredError(f"nobody decided on the edit to {block.file_path} in time")
        self._reporter.enter(Phase.IMPLEMENTING_FIX, "going on")
        if decision.accepted:
            return None
        return self._reporter.mask(decision.reason) or "no reason was given"

    def rejection(self, blocks: Iterable[Block]) -> SessionOutcome | None:
        """Shows the blocks of a change that comes whole, up to the first that is rejected."""
        for block in blocks:
            self.show(block)
            if objection := self.objection(block):
                reason = f"needs a person: the edit to {block.file_path} was rejected: {objection}"
                return SessionOutcome(Outcome.SKIPPED, reason)
        return None

    def _wait(self, block_id: str) -> BlockDecided:
        key, log = self._reporter.id, self._reporter.log
        deadline = time.monotonic() + APPROVAL_SECONDS
        while (decision := log.decision(key, block_id)) is None:
            if time.monotonic() > deadline:
                log.decide(BlockDecided(key, block_id, False, "no answer in time", by=None))
            time.sleep(POLL_SECONDS)
        return decision
