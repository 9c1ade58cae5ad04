"""Shows each edit as a block, and waits for a person's word on it where one is needed."""

import time

from msgspec.structs import replace

from codefix.narrator import Narrator
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import BlockDecided, BlockProposed, Phase
from cypherfix_core.records.blocks import Block, BlockStatus

APPROVAL_SECONDS = 300.0
POLL_SECONDS = 0.1


class UnansweredError(CypherFixError):
    """Silence is never consent, so this ends the session."""


class Approval:
    def __init__(self, narrator: Narrator, *, of_each_edit: bool) -> None:
        self._narrator = narrator
        self._is_needed = of_each_edit

    def show(self, block: Block) -> None:
        status = BlockStatus.PENDING if self._is_needed else BlockStatus.ACCEPTED
        self._narrator.report(BlockProposed(self._narrator.id, replace(block, status=status)))

    def objection(self, block: Block) -> str | None:
        """Waits for the decision on a block that was shown. None means that it is accepted."""
        if not self._is_needed:
            return None
        self._narrator.enter(Phase.AWAITING_APPROVAL, f"waiting for a word on {block.file_path}")
        decision = self._wait(block.block_id)
        if decision.by is None:
            raise UnansweredError(f"nobody decided on the edit to {block.file_path} in time")
        self._narrator.enter(Phase.IMPLEMENTING_FIX, "going on")
        if decision.accepted:
            return None
        return self._narrator.mask(decision.reason) or "no reason was given"

    def _wait(self, block_id: str) -> BlockDecided:
        key, owner = self._narrator.id, self._narrator.owner
        deadline = time.monotonic() + APPROVAL_SECONDS
        while (decision := owner.decision(key, block_id)) is None:
            if time.monotonic() > deadline:
                owner.decide(BlockDecided(key, block_id, False, "no answer in time", by=None))
            time.sleep(POLL_SECONDS)
        return decision
