"""A session's side of its campaign's desk. Whatever it tells is masked here."""

from collections.abc import Sequence
from typing import Protocol

from cypherfix_core.events import BlockDecided, Event, Phase, PhaseEntered
from cypherfix_core.masking import mask


class Owner(Protocol):
    """A `Desk`, as a session sees it from another process."""

    def report(self, *events: Event) -> None: ...

    def guidance(self, remediation_id: str) -> Sequence[str]: ...

    def decision(self, remediation_id: str, block_id: str) -> BlockDecided | None: ...

    def decide(self, decision: BlockDecided) -> bool: ...


class Narrator:
    def __init__(self, remediation_id: str, owner: Owner, secrets: Sequence[str]) -> None:
        self.id = remediation_id
        self.owner = owner
        self.secrets = tuple(secrets)
        self._heard = 0

    def mask(self, text: str) -> str:
        return mask(text, self.secrets)

    def report(self, *events: Event) -> None:
        self.owner.report(*events)

    def enter(self, phase: Phase, description: str) -> None:
        self.report(PhaseEntered(self.id, phase, self.mask(description)))

    def new_guidance(self) -> list[str]:
        given = self.owner.guidance(self.id)
        new, self._heard = given[self._heard :], len(given)
        return [self.mask(message) for message in new]
